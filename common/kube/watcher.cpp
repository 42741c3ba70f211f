#include "common/kube/watcher.h"

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/json/pruning.h"
#include "common/system/clock.h"

namespace berth {
namespace {

constexpr size_t kEventBytesMax = size_t{16} << 20;
constexpr Duration kHealthyStream = 1s;  // One that ends sooner is not opened again at once.

// Besides 410, a server that has been restored says that our place is ahead of its own.
bool NeedsList(const Error& error) {
  return error.code == Code::kExpired || error.message.contains("Too large resource version");
}

}  // namespace

Watcher::Watcher(KubeClient& client, Options options, Handlers handlers)
    : client_(client),
      options_(std::move(options)),
      handlers_(std::move(handlers)),
      timer_(client.loop()),
      backoff_(100ms, 5s, RandomSeed()) {
  timer_.Start(0ms, [this] { Resume(); });
}

Watcher::~Watcher() { client_.Cancel(call_); }

void Watcher::Resume() {
  if (!resource_version_.empty()) return Watch();
  handlers_.on_list_start();
  List("");
}

void Watcher::ResumeLater() {
  timer_.Start(backoff_.Next(), [this] { Resume(); });
}

void Watcher::List(const std::string& page_token) {
  const std::string least =
      options_.least_version ? std::exchange(options_.least_version, nullptr)() : "";
  const Query query{{"limit", std::to_string(options_.page_size)},
                    {"continue", page_token},
                    {"resourceVersion", least},
                    {"resourceVersionMatch", least.empty() ? "" : "NotOlderThan"}};
  call_ = client_.Call({.target = WithQuery(options_.target, query), .deadline = 60s},
                       [this](Result<ApiResponse> page) { OnPage(SuccessOf(std::move(page))); });
}

void Watcher::OnPage(const Result<Json>& page) {
  if (!page || (*page)["metadata"]["resourceVersion"].string().empty()) {
    const Error error = page ? Unavailable("the answer is not a list") : page.error();
    if (!NeedsList(error)) handlers_.on_health(error);
    return ResumeLater();
  }
  const Json& metadata = (*page)["metadata"];
  // The server makes the next page while this one is handled.
  const std::string& next = metadata["continue"].string();
  if (!next.empty()) List(next);
  for (const Json& item : (*page)["items"].items()) handlers_.on_object(Change::kListed, item);
  if (!next.empty()) return;
  resource_version_ = metadata["resourceVersion"].string();
  handlers_.on_list_end();
  Watch();
}

void Watcher::Watch() {
  const int64_t least = std::max<int64_t>(1, options_.watch_time / 1s);
  const auto jitter = static_cast<int64_t>(RandomSeed() % (least / 2 + 1));
  const Query query{{"watch", "true"},
                    {"allowWatchBookmarks", "true"},
                    {"resourceVersion", resource_version_},
                    {"timeoutSeconds", std::to_string(least + jitter)}};
  opened_at_.reset();
  partial_line_.clear();
  call_ = client_.Stream(
      {.target = WithQuery(options_.target, query)},
      [this](std::string_view bytes) { OnBytes(bytes); },
      [this](Result<ApiResponse> end) {
        const Result<Json> outcome = SuccessOf(std::move(end));
        OnStreamEnd(outcome ? Status() : outcome.error());
      });
}

void Watcher::OnBytes(std::string_view bytes) {
  timer_.Start(2 * options_.watch_time,
               [this] { OnStreamEnd(Unavailable("the watch fell silent")); });
  if (!opened_at_) {
    opened_at_ = Now();
    handlers_.on_health({});
  }
  for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    const std::string line = std::exchange(partial_line_, {}).append(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
    if (const Status status = OnEvent(line); !status) return OnStreamEnd(status);
  }
  partial_line_ += bytes;
  if (partial_line_.size() > kEventBytesMax) OnStreamEnd(Error{Code::kExpired, "event too large"});
}

Status Watcher::OnEvent(std::string_view line) {
  if (Trim(line).empty()) return {};
  const Result<Json> event = ParsePruned(line);
  // Resuming would bring the same line again.
  if (!event) return Error{Code::kExpired, event.error().message};
  const std::string& type = (*event)["type"].string();
  const Json& object = (*event)["object"];
  if (type == "ERROR") {
    return ApiResponse{static_cast<int>(object["code"].integer()), object}.AsError();
  }
  if (type == "ADDED") handlers_.on_object(Change::kAdded, object);
  if (type == "MODIFIED") handlers_.on_object(Change::kModified, object);
  if (type == "DELETED") handlers_.on_object(Change::kDeleted, object);
  resource_version_ = object["metadata"]["resourceVersion"].string();
  return {};
}

void Watcher::OnStreamEnd(const Status& status) {
  client_.Cancel(call_);
  timer_.Cancel();
  if (!status && NeedsList(status.error())) {
    resource_version_.clear();
  } else if (!status && !opened_at_) {
    handlers_.on_health(status);
  }
  if (!opened_at_ || Now() - *opened_at_ < kHealthyStream) return ResumeLater();
  backoff_.Reset();
  Resume();
}

}  // namespace berth
