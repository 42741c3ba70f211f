#include "hub/cli/follow.h"

#include <format>
#include <map>

#include "common/kube/watcher.h"
#include "common/system/clock.h"
#include "hub/cli/output.h"

namespace berth::cli {

// However short the timeout, the hub has this long for each page of the first list.
constexpr Duration kFirstAnswerGrace = 5s;

std::optional<Status> Follow(HubClient& hub, const Target& target, std::optional<Instant> deadline,
                             const Follower& follower) {
  EventLoop& loop = hub.client().loop();
  Timer timer(loop);
  std::optional<Status> outcome;
  bool listed_once = false;
  bool out_of_touch = false;
  std::map<std::string, std::string> last_seen;  // By UID, as text, which takes less room.
  std::map<std::string, std::string> not_listed_again;

  const auto catch_up = [&] {
    if (!outcome) outcome = follower.on_caught_up();
    if (outcome) loop.Stop();
  };
  const auto await_answer = [&] {
    if (!deadline) return;
    timer.Start(std::max(*deadline - Now(), kFirstAnswerGrace), [&] {
      outcome = hub.Explain(Unavailable("timed out"));
      loop.Stop();
    });
  };
  Watcher::Handlers handlers;
  handlers.on_list_start = [&] { not_listed_again.merge(std::exchange(last_seen, {})); };
  handlers.on_object = [&](Watcher::Change change, const Json& object) {
    if (outcome) return;
    const std::string& uid = object["metadata"]["uid"].string();
    const bool deleted = change == Watcher::Change::kDeleted;
    if (!listed_once) await_answer();
    // A watch may say that an object has left a selector which it never matched.
    if (deleted && !last_seen.contains(uid) && object["metadata"]["deletionTimestamp"].is_null())
      return;
    not_listed_again.erase(uid);
    last_seen[uid] = object.Dump();
    if (deleted) last_seen.erase(uid);
    follower.on_object(object, deleted);
    if (change != Watcher::Change::kListed) catch_up();
  };
  handlers.on_list_end = [&] {
    for (const auto& [uid, text] : std::exchange(not_listed_again, {})) {
      follower.on_object(*Json::Parse(text), /*deleted=*/true);
    }
    if (!std::exchange(listed_once, true) && deadline) {
      timer.Start(*deadline - Now(), [&] { loop.Stop(); });
    }
    catch_up();
  };
  handlers.on_health = [&](const Status& health) {
    if (!health && !listed_once) {
      const bool answered =
          health.error().code == Code::kInvalid || health.error().code == Code::kForbidden;
      outcome = answered ? health : hub.Explain(health.error());
      return loop.Stop();
    }
    if (!std::exchange(out_of_touch, !health) && !health) {
      PrintToStderr("warning: the hub does not answer; trying again");
    }
  };
  await_answer();
  const Watcher watcher(hub.client(), {.target = target.ListPath(), .page_size = 500}, handlers);
  loop.Run();
  return outcome;
}

Result<std::optional<Instant>> DeadlineFor(const std::string& timeout) {
  if (timeout.empty() || timeout.starts_with('-')) return std::optional<Instant>();
  const Result<Duration> duration = ParseDuration(timeout);
  if (!duration) return duration.error().In("--timeout");
  return std::optional(Now() + *duration);
}

Result<Duration> ParseAge(const std::string& text) {
  const std::optional<int64_t> days =
      text.ends_with('d') ? ParseInt(text.substr(0, text.size() - 1)) : std::nullopt;
  const Result<Duration> age =
      days && *days > 0 && *days < 10'000 ? Duration(*days * 24h) : ParseDuration(text);
  if (age) return *age;
  return Invalid(std::format("--since: {} must be like 10m, 12h or 30d", Quote(text)));
}

}  // namespace berth::cli
