#include "hub/cli/logs.h"

#include <format>
#include <map>
#include <set>

#include "common/base/spelling.h"
#include "common/base/text.h"
#include "common/kube/object.h"
#include "common/system/clock.h"
#include "hub/cli/commands.h"
#include "hub/cli/follow.h"
#include "hub/cli/log_feed.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"
#include "hub/cli/terminal.h"
#include "hub/manifests/keys.h"

namespace berth::cli {
namespace {

// The hub lets one user have a few more.
constexpr size_t kLogsFollowedMax = 100;
constexpr int kFailuresMax = 3;

using FeedKey = std::pair<std::string, std::string>;  // A pod, and its container.

std::vector<std::string> NamesAmong(const Json& list) {
  std::vector<std::string> names;
  for (const Json& item : list.items()) names.push_back(item["name"].string());
  return names;
}

Error NoSuch(const std::string& what, const std::string& name, const Json& list) {
  const std::vector<std::string> names = NamesAmong(list);
  const std::string guess = DidYouMean(name, names);
  return Invalid(
      std::format("{} {}{}", what, Quote(name),
                  guess.empty() ? "; it has " + Truncate(Join(names, ", "), 500) : guess));
}

Result<Json::Items> ContainersOf(const Json& pod, const LogFlags& flags) {
  const Json::Items& all = pod["containers"].items();
  if (flags.all_containers) return all;
  const Json container_name = flags.container.empty() ? pod["defaultContainer"] : flags.container;
  const auto found =
      std::ranges::find(all, container_name, [](const Json& one) { return one["name"]; });
  if (found != all.end()) return Json::Items{*found};
  return NoSuch(std::format("pod {} has no container", Quote(pod["name"].string())),
                flags.container, pod["containers"]);
}

// One that waits to be restarted has the log of its last run.
bool HasLog(const Json& pod, const Json& container) {
  const std::string& status = pod["status"].string();
  return container["state"].string() != "Waiting" || container["restarts"].integer() > 0 ||
         (pod["phase"].string() == "Running" &&
          (status == "CrashLoopBackOff" || status == "OOMKilled"));
}

bool HasEnded(const Json& pod) { return IsFinalPhase(pod["phase"].string()); }

class LogReader {
 public:
  LogReader(HubClient& hub, Target job, LogFlags flags, Query range)
      : hub_(hub),
        job_(std::move(job)),
        flags_(std::move(flags)),
        range_(std::move(range)),
        progress_(hub.client().loop()) {}

  Status ReadOnce() {
    BERTH_ASSIGN(const Json pods, hub_.Call({.target = job_.ObjectPath("/pods")}));
    if (pods["items"].items().empty()) {
      const std::string& why = pods["message"].string();
      return Invalid(std::format("{} has no pods{}{}\n  `berthctl explain` says more, and -f waits",
                                 job_.Text(), why.empty() ? "" : ": ", why));
    }
    BERTH_TRY(ListFeeds(pods));
    Failures failures;
    for (LogFeed* feed : in_order_) {
      Status outcome;
      for (int breaks = 0; breaks <= kFailuresMax; ++breaks) {
        feed->Open();
        while (feed->is_open()) hub_.client().loop().Run();
        outcome = feed->TakeOutcome();
        if (outcome || !feed->has_begun()) break;
      }
      feed->Flush();
      if (!outcome) failures.Add(outcome.error());
    }
    return failures.last();
  }

  Status Follow(std::optional<Instant> deadline) {
    const Instant began = Now();
    const auto after = [&](Duration time) {
      return std::min(Now() + time, deadline.value_or(Instant::max()));
    };
    for (Duration pause = 100ms; !deadline || Now() < *deadline;) {
      const Result<bool> is_over = LookAtJob();
      if (is_over && *is_over) break;
      Status trouble = is_over ? Status() : is_over.error();
      // One pod's log says by its end when to look again. With more, others may yet start.
      if (CountOpen() > 0) RunUntil(after(mixes() ? std::min<Duration>(Now() - began, 5s) : 24h));
      pause = std::min<Duration>(2 * pause, 2s);
      for (LogFeed* feed : in_order_) {
        const Status outcome = feed->TakeOutcome();
        // If its pod is gone, the next look shows that.
        if (!outcome && (outcome.error().code != Code::kNotFound || has_ended_)) trouble = outcome;
        if (!feed->TakeNews()) continue;
        pause = 100ms;
        has_warned_of_trouble_ = false;
      }
      if (!trouble) BERTH_TRY(PutUpWith(trouble.error()));
      for (const Instant rested = after(pause); Now() < rested;) RunUntil(rested);
    }
    return {};
  }

 private:
  bool mixes() const { return flags_.all_pods || flags_.all_containers; }

  // True once there is nothing more to wait for.
  Result<bool> LookAtJob() {
    BERTH_ASSIGN(const Json job, hub_.Call({.target = job_.ObjectPath()}));
    const std::string& uid = job["metadata"]["uid"].string();
    if (!uid_.empty() && uid_ != uid) return Error{Code::kNotFound, job_.Text() + " was replaced"};
    uid_ = uid;
    const Json& notes = job["metadata"]["annotations"];
    const std::string& state = notes[hub::kStateAnnotation].string();
    has_ended_ = state == "Complete" || state == "Failed";
    BERTH_ASSIGN(const Json pods, hub_.Call({.target = job_.ObjectPath("/pods")}));
    if (has_ended_ && feeds_.empty() && pods["items"].items().empty())
      return Invalid(std::format("{} has no pods: {}", job_.Text(), pods["message"].string()));
    BERTH_TRY(ListFeeds(pods));
    has_looked_ = true;

    size_t open = CountOpen();
    for (LogFeed* feed : in_order_) {
      if (feed->is_open() || !feed->has_more()) continue;
      if (open++ < kLogsFollowedMax) feed->Open();
    }
    if (open > kLogsFollowedMax)
      Tell("many", std::format("warning: following {} of {} logs; the rest come as those end",
                               kLogsFollowedMax, open));
    progress_.Set(open > 0 ? "" : WhatItWaitsFor(state, notes, pods));
    return open == 0 && (has_ended_ || chosen_is_over_);
  }

  std::string WhatItWaitsFor(const std::string& state, const Json& notes, const Json& pods) {
    const Json::Items& warnings = pods["warnings"].items();
    const std::string why =
        warnings.empty() ? notes[hub::kReasonAnnotation].string()
                         : warnings[0]["reason"].string() + ": " + warnings[0]["message"].string();
    std::string words =
        std::format("{} is {}{}{}", job_.Text(), state, why.empty() ? "" : ": ", why);
    if (!Progress::IsShown() && !why.empty() && feeds_.empty()) Tell(state, "waiting: " + words);
    return words;
  }

  void UpdateFeeds(const Json& pods) {
    std::map<FeedKey, Json> containers;
    for (const Json& pod : pods.items()) {
      for (const Json& container : pod["containers"].items())
        containers[{pod["name"].string(), container["name"].string()}] = container;
    }
    for (auto& [key, feed] : feeds_) feed.See(containers[key]);
  }

  Status ListFeeds(const Json& pods) {
    if (pods["truncated"].boolean()) {
      Tell("truncated", std::format("warning: the job has more pods than the {} that can be listed",
                                    pods["items"].items().size()));
    }
    UpdateFeeds(pods["items"]);
    if (!flags_.all_pods) BERTH_TRY(ChoosePod(pods["items"]));
    Status lacking;
    bool any_has_it = false;
    for (const Json& pod : pods["items"].items()) {
      if (!flags_.all_pods && pod["name"].string() != chosen_) continue;
      // The pods of a job need not be alike.
      const Result<Json::Items> containers = ContainersOf(pod, flags_);
      any_has_it = any_has_it || containers;
      if (!containers) lacking = containers.error();
      for (size_t i = 0; containers && i < containers->size(); ++i) {
        // If it alone is asked for, the kubelet says why it has no log.
        if (HasLog(pod, (*containers)[i]) || !(flags_.follow || mixes()))
          AddFeed(pod["name"].string(), (*containers)[i]);
      }
    }
    return any_has_it ? Status() : lacking;
  }

  void AddFeed(const std::string& pod, const Json& container) {
    const std::string& name = container["name"].string();
    if (feeds_.contains({pod, name})) return;
    // --tail and --since are not for a log that began after berthctl did.
    Query query = has_looked_ ? Query() : range_;
    query.insert({{"pod", pod},
                  {"container", name},
                  {"follow", flags_.follow ? "true" : ""},
                  {"previous", flags_.previous ? "true" : ""}});
    const bool prefixed = flags_.prefix.value_or(mixes());
    const LogLines lines({prefixed ? Printable(std::format("[{}/{}] ", pod, name)) : "",
                          flags_.timestamps, IsTerminal(stdout)});
    LogFeed& feed =
        feeds_.try_emplace({pod, name}, hub_, job_.ObjectPath("/log"), query, lines).first->second;
    feed.See(container);
    in_order_.push_back(&feed);
  }

  // The first that runs, or else the newest. If it fails or is taken away, another.
  Status ChoosePod(const Json& pods) {
    const Json::Items& all = pods.items();
    const auto name_of = [](const Json& pod) { return pod["name"].string(); };
    if (chosen_.empty() && !flags_.pod.empty() && !all.empty()) {
      if (std::ranges::count(all, flags_.pod, name_of) == 0)
        return NoSuch("the job has no pod", flags_.pod, pods);
      chosen_ = flags_.pod;
    }
    const auto chosen = std::ranges::find(all, chosen_, name_of);
    const std::string phase = chosen != all.end() ? (*chosen)["phase"].string() : "Failed";
    chosen_is_over_ =
        !chosen_.empty() && (phase == "Succeeded" || (phase == "Failed" && !flags_.pod.empty()));
    const auto is_busy = [](const LogFeed* feed) { return feed->is_open() || feed->has_more(); };
    if (phase != "Failed" || !flags_.pod.empty() || std::ranges::any_of(in_order_, is_busy))
      return {};

    const Json* const next = BestOf(all);
    if (next == nullptr) return {};
    if (!chosen_.empty()) {
      Tell(name_of(*next), "going on with pod " + name_of(*next));
    } else if (all.size() > 1) {
      Tell(name_of(*next), std::format("showing {}, one of {} pods; see --all-pods and --pod",
                                       name_of(*next), all.size()));
    }
    passed_over_.insert(chosen_ = name_of(*next));
    for (const Json& pod : all) {
      if (HasEnded(pod)) passed_over_.insert(name_of(pod));
    }
    return {};
  }

  const Json* BestOf(const Json::Items& pods) const {
    const Json* best = nullptr;
    for (const Json& pod : pods) {
      const Result<Json::Items> containers = ContainersOf(pod, flags_);
      const bool has_log =
          !containers || std::ranges::any_of(*containers, std::bind_front(HasLog, pod));
      if (passed_over_.contains(pod["name"].string()) || (flags_.follow && !has_log)) continue;
      if (best == nullptr || ((*best)["phase"].string() != "Running" && has_log)) best = &pod;
    }
    return best;
  }

  // An outage passes, once the job has been seen. After its end, there is a limit to the wait.
  Status PutUpWith(const Error& error) {
    if (has_ended_ && ++failures_after_end_ > kFailuresMax) return error;
    if (error.code == Code::kConflict) return {};  // A container is between two runs.
    if (uid_.empty() || (error.code != Code::kUnavailable && error.code != Code::kBusy))
      return error;
    if (!std::exchange(has_warned_of_trouble_, true))
      PrintToStderr(Printable("warning: " + Split(error.message, '\n')[0] + "; trying again"));
    return {};
  }

  // Or until a read ends.
  void RunUntil(Instant time) {
    EventLoop& loop = hub_.client().loop();
    Timer timer(loop);
    timer.Start(std::max(time - Now(), Duration()), [&loop] { loop.Stop(); });
    loop.Run();
  }

  // Once for each subject.
  void Tell(const std::string& subject, const std::string& words) {
    if (told_.insert(subject).second) PrintToStderr(Printable(words));
  }

  size_t CountOpen() const { return std::ranges::count_if(in_order_, &LogFeed::is_open); }

  HubClient& hub_;
  Target job_;
  LogFlags flags_;
  Query range_;
  Progress progress_;
  std::string uid_;
  bool has_looked_ = false;
  bool has_ended_ = false;
  int failures_after_end_ = 0;
  std::map<FeedKey, LogFeed> feeds_;
  std::vector<LogFeed*> in_order_;
  std::string chosen_;
  bool chosen_is_over_ = false;
  std::set<std::string> passed_over_;
  bool has_warned_of_trouble_ = false;
  std::set<std::string> told_;
};

Result<Query> RangeOf(const LogFlags& flags) {
  Query range{{"tailLines", flags.tail < 0 ? "" : std::to_string(flags.tail)}};
  if (flags.since.empty()) return range;
  if (ParseTime(flags.since)) {
    range["sinceTime"] = flags.since;
    return range;
  }
  const Result<Duration> age = ParseAge(flags.since);
  if (!age) return age.error();
  range["sinceSeconds"] =
      std::to_string(std::max(std::chrono::ceil<std::chrono::seconds>(*age), 1s).count());
  return range;
}

}  // namespace

Status PrintLogs(HubClient& hub, const Target& job, const LogFlags& flags,
                 std::optional<Instant> deadline) {
  BERTH_ASSIGN(Query range, RangeOf(flags));
  LogReader reader(hub, job, flags, std::move(range));
  return flags.follow ? reader.Follow(deadline) : reader.ReadOnce();
}

Status Logs(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const Target job, ResolveJob(hub, options, options.words));
  if (!hub::IsJob(job.kind->kind))
    return Invalid("a Workload's pods are in the management cluster; use `kubectl logs`");
  return PrintLogs(hub, job, options.logs);
}

}  // namespace berth::cli
