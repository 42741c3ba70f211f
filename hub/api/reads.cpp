#include "hub/api/reads.h"

#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "hub/api/present.h"

namespace berth::hub {
namespace {

constexpr int64_t kPageSizeDefault = 500;
constexpr int64_t kPageSizeMax = 1000;

// Where a list has got to. Every page gives the first one's revision, for a watch to start from.
struct PageToken {
  LedgerReader::Position after;
  std::optional<int64_t> revision;

  std::string Encode() const {
    return Base64Url(std::format("{}/{}/{}", revision.value(), after.first, after.second));
  }

  static Result<PageToken> Decode(const std::string& text) {
    if (text.empty()) return PageToken();
    const std::vector<std::string> parts = Split(DecodeBase64(text).value_or(""), '/');
    if (parts.size() != 3 || !ParseInt(parts[0])) {
      return Invalid("the parameter continue must be as the previous page gave it");
    }
    return PageToken{{parts[1], parts[2]}, ParseInt(parts[0])};
  }
};

Result<Filter> FilterOf(const Call& call) {
  Filter filter{call.kind->kind, call.Text("namespace")};
  BERTH_ASSIGN(filter.labels, Selector::Parse(call.Text("labelSelector")));
  for (const std::string& term : Split(call.Text("fieldSelector"), ',')) {
    if (term.empty()) continue;
    const std::string_view field = Trim(std::string_view(term).substr(0, term.find('=')));
    const std::string value(Trim(term.substr(term.rfind('=') + 1)));
    if (!term.contains("=") || value.empty() ||
        (field != "metadata.name" && field != "metadata.namespace")) {
      return Invalid(std::format(
          "fieldSelector {}: only metadata.name=NAME and metadata.namespace=NAME are supported",
          Quote(term)));
    }
    std::string& wanted = field == "metadata.name" ? filter.name : filter.ns;
    if (!wanted.empty() && wanted != value)
      return Invalid(std::format("{} is given two values", field));
    wanted = value;
  }
  if (!call.kind->namespaced) filter.ns.clear();
  return filter;
}

}  // namespace

Reads::Reads(EventLoop& loop, Engine& engine, LedgerReader reader, LedgerReader for_long_reads)
    : loop_(loop),
      engine_(engine),
      reader_(std::move(reader)),
      long_reader_(std::move(for_long_reads)) {}

Reads::~Reads() = default;

void Reads::StartReads() {
  constexpr size_t kReadingMax = 4;
  constexpr size_t kBytesHeldMax = size_t{64} << 20;
  for (; !waiting_.empty() && reading_ < kReadingMax && bytes_held_ < kBytesHeldMax;
       waiting_.pop_front()) {
    ++reading_;
    waiting_.front()();
  }
}

void Reads::SendWhenDurable(size_t bytes, std::move_only_function<void()> send) {
  bytes_held_ += bytes;
  engine_.AfterCommit([this, bytes, send = std::move(send)] mutable {
    bytes_held_ -= bytes;
    send();
    StartReads();
  });
}

void Reads::ReplyWhenDurable(const Call& call, const Json& answer) {
  HttpResponse response = JsonResponse(answer);
  const size_t bytes = response.body.size();
  SendWhenDurable(bytes, [exchange = call.exchange, response = std::move(response)]() mutable {
    exchange->Reply(std::move(response));
  });
}

Result<Permission> Reads::PermissionFor(const Call& call) {
  if (!call.name.empty()) return PermissionTo("get", call.Key());
  BERTH_ASSIGN(const Filter filter, FilterOf(call));
  BERTH_ASSIGN(const bool watch, call.Flag("watch"));
  return PermissionTo(watch ? "watch" : "list", {filter.kind, filter.ns, filter.name});
}

Status Reads::Get(const Call& call) {
  Offload([key = call.Key()](LedgerReader& reader) { return reader.Get(key); },
          [this, call = call](const Result<StoredObject>& object) {
            if (!object) return call.Reply(object.error());
            ReplyWhenDurable(call, Present(*object, engine_.core()));
          });
  return {};
}

Status Reads::History(const Call& call) {
  Offload([key = call.Key()](LedgerReader& reader) { return reader.HistoryOf(key); },
          [call = call](const Result<LedgerReader::History>& history) {
            if (!history) return call.Reply(history.error());
            call.Reply(PresentHistory(*history));
          });
  return {};
}

Status Reads::ListOrWatch(const Call& call) {
  BERTH_ASSIGN(Filter filter, FilterOf(call));
  BERTH_ASSIGN(const bool watch, call.Flag("watch"));
  return watch ? StartWatch(call, std::move(filter)) : List(call, filter);
}

Status Reads::List(const Call& call, const Filter& filter) {
  BERTH_ASSIGN(const PageToken token, PageToken::Decode(call.Text("continue")));
  BERTH_ASSIGN(const int64_t limit, call.Number("limit", 1, kPageSizeDefault));
  Offload(
      [filter, token, limit](LedgerReader& reader) {
        return reader.List(filter, token.after, std::min(limit, kPageSizeMax));
      },
      [this, call = call, token](const Result<LedgerReader::Page>& page) {
        if (!page) return call.Reply(page.error());
        const int64_t revision = token.revision.value_or(page->revision);
        Json list = Json::Object({{"apiVersion", call.kind->api_version},
                                  {"kind", std::format("{}List", call.kind->written())},
                                  {"items", Json::Array()}});
        list.At("metadata").At("resourceVersion") = std::to_string(revision);
        if (page->more_after) {
          list.At("metadata").At("continue") = PageToken{*page->more_after, revision}.Encode();
        }
        for (const StoredObject& object : page->objects) {
          list.At("items").Push(Present(object, engine_.core()));
        }
        ReplyWhenDurable(call, list);
      });
  return {};
}

}  // namespace berth::hub
