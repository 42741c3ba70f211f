// Reads: watches.

#include <format>

#include "common/kube/api.h"
#include "hub/api/present.h"
#include "hub/api/reads.h"

namespace berth::hub {
namespace {

constexpr Duration kBookmarkAfter = 15s;
// Between reads, so that a busy hub does not read the ledger once a commit for every watcher.
constexpr Duration kRest = 10ms;
constexpr int64_t kTimeoutSecondsMax = int64_t{365} * 24 * 3600;
// Resuming checks the caller again.
constexpr int64_t kRevocableSecondsMax = 60;

std::string EventLine(std::string_view type, Json object) {
  Json event = Json::Object({{"type", type}});
  event.At("object") = std::move(object);
  return event.Dump() + "\n";
}

}  // namespace

class Reads::Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(Reads& reads, ExchangePtr exchange, Filter filter, LedgerReader::Cursor cursor)
      : reads_(reads),
        exchange_(std::move(exchange)),
        filter_(std::move(filter)),
        cursor_(cursor),
        caught_up_to_(cursor.after),
        rest_(reads.loop_),
        quiet_(reads.loop_),
        timeout_(reads.loop_) {}

  void Start(Duration timeout, bool bookmarks) {
    bookmarks_ = bookmarks;
    timeout_.Start(timeout, [this] {
      ending_ = true;
      Wake();
    });
    exchange_->StartStream({200, {{"Content-Type", "application/x-ndjson"}}},
                           lifetime_.Guard([this] { Leave(); }));
    Send("");
  }

  void Wake() {
    behind_ = true;
    if (!std::exchange(working_, true)) Read();
  }

 private:
  void Read() {
    behind_ = false;
    reads_.Offload(
        [filter = filter_, cursor = cursor_](LedgerReader& reader) {
          return reader.ChangesSince(filter, cursor);
        },
        lifetime_.Guard([this](const Result<LedgerReader::Changes>& read) { OnRead(read); }));
  }

  void OnRead(const Result<LedgerReader::Changes>& changes) {
    if (!changes) {
      ended_ = true;
      return Send(EventLine("ERROR", StatusObjectOf(changes.error())));
    }
    std::string lines;
    for (const StoredObject& object : changes->objects) {
      const bool gone = object.deleted_at || !filter_.labels.Matches(object.labels);
      const char* const arrival = object.created_revision > caught_up_to_ ? "ADDED" : "MODIFIED";
      lines += EventLine(gone ? "DELETED" : arrival, Present(object, reads_.engine_.core()));
    }
    cursor_ = changes->next;
    behind_ = behind_ || changes->more;
    if (!changes->more) caught_up_to_ = cursor_.after;
    ended_ = ending_;
    if (bookmarks_ && !changes->more && (ended_ || !quiet_.running())) {
      const Json metadata = Json::Object({{"resourceVersion", std::to_string(cursor_.after)}});
      lines += EventLine("BOOKMARK", Json::Object({{"metadata", metadata}}));
    }
    if (lines.empty()) return Continue();
    const size_t bytes = lines.size();
    reads_.SendWhenDurable(bytes,
                           lifetime_.Guard([this, lines = std::move(lines)] { Send(lines); }));
  }

  void Send(const std::string& lines) {
    quiet_.Start(kBookmarkAfter, [this] { Wake(); });
    exchange_->SendChunk(lines, lifetime_.Guard([this] { Continue(); }));
  }

  void Continue() {
    if (ended_) {
      exchange_->EndStream();
      return Leave();
    }
    rest_.Start(kRest, [this] {
      working_ = behind_;
      if (working_) Read();
    });
  }

  void Leave() { reads_.watches_.erase(shared_from_this()); }

  Reads& reads_;
  ExchangePtr exchange_;
  Filter filter_;
  LedgerReader::Cursor cursor_;
  int64_t caught_up_to_;  // The client has had every object that was created up to here.
  bool bookmarks_ = false;
  bool working_ = true;  // Reading, sending or resting.
  bool behind_ = true;   // There may be more to read.
  bool ending_ = false;  // The next read is the last.
  bool ended_ = false;
  Timer rest_;
  Timer quiet_;
  Timer timeout_;
  Lifetime lifetime_;
};

Status Reads::StartWatch(const Call& call, Filter filter) {
  BERTH_ASSIGN(const int64_t after, call.Number("resourceVersion", 0, 0));
  BERTH_ASSIGN(const int64_t seconds, call.Number("timeoutSeconds", 1, kTimeoutSecondsMax));
  BERTH_ASSIGN(const bool bookmarks, call.Flag("allowWatchBookmarks"));
  constexpr size_t kWatchesMax = 1024;
  constexpr int64_t kWatchesOfOneUserMax = 256;
  const auto is_theirs = [&call](const auto& entry) { return entry.second == call.caller.name; };
  if (std::ranges::count_if(watches_, is_theirs) >= kWatchesOfOneUserMax)
    return Error{Code::kBusy,
                 std::format("you have {} watches open, which is the limit", kWatchesOfOneUserMax)};
  if (watches_.size() >= kWatchesMax)
    return Error{Code::kBusy,
                 std::format("the hub has {} watches open, which is the limit", kWatchesMax)};
  const LedgerReader::Cursor cursor{after, after > 0 ? std::optional(after) : std::nullopt,
                                    after > 0};
  const auto watch = std::make_shared<Watch>(*this, call.exchange, std::move(filter), cursor);
  watches_.emplace(watch, call.caller.name);
  const bool revocable = call.caller.kind != Caller::Kind::kAdmin;
  watch->Start(std::min(seconds, revocable ? kRevocableSecondsMax : kTimeoutSecondsMax) * 1s,
               bookmarks);
  return {};
}

void Reads::WakeWatches() {
  for (const auto& [watch, user] : watches_) watch->Wake();
}

}  // namespace berth::hub
