// The commands that change one thing about jobs or queues.

#include <format>

#include "common/base/spelling.h"
#include "common/base/text.h"
#include "hub/cli/commands.h"
#include "hub/cli/follow.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"
#include "hub/cli/terminal.h"

namespace berth::cli {
namespace {

enum class Takes { kJobs, kQueues, kEither };

bool IsQueue(hub::Kind kind) {
  return kind == hub::Kind::kClusterQueue || kind == hub::Kind::kLocalQueue ||
         kind == hub::Kind::kVolcanoQueue;
}

// A ClusterQueue's name, or else a LocalQueue's, or else that of one of Volcano's.
Result<Target> ResolveQueue(HubClient& hub, const Options& options, const std::string& name) {
  using enum hub::Kind;
  for (const hub::Kind kind : {kClusterQueue, kLocalQueue, kVolcanoQueue}) {
    Target queue{&hub::InfoOf(kind), kind == kLocalQueue ? options.ns_or_default() : "", name};
    BERTH_ASSIGN(const ApiResponse answer, hub.Send({.target = queue.ObjectPath()}));
    if (answer.succeeded()) return queue;
  }
  std::vector<std::string> names;
  for (const hub::Kind kind : {kClusterQueue, kLocalQueue, kVolcanoQueue}) {
    for (std::string& one :
         SomeNamesOf(hub, {&hub::InfoOf(kind), kind == kLocalQueue ? options.ns_or_default() : ""}))
      names.push_back(std::move(one));
  }
  return Error{Code::kNotFound, "there is no queue " + Quote(name) + DidYouMean(name, names)};
}

// As kubectl names objects; or by bare names, of jobs if it takes those.
Result<std::vector<Target>> ObjectsToEdit(HubClient& hub, const Options& options, Takes takes) {
  const std::vector<std::string>& words = options.words;
  const bool picks = options.all || !options.selector.empty();
  const bool names_kind = !words.empty() && (words.size() > 1 || picks) &&
                          hub::KindTypedAs(Split(words[0], ',')[0]) != nullptr;
  std::vector<Target> objects;
  if (words.empty() || names_kind || words[0].contains("/")) {
    Options named = options;
    if (words.empty() && picks) named.words = {takes == Takes::kQueues ? "clusterqueues" : "jobs"};
    if (named.words.empty() && named.files.empty()) return Invalid("give a name, -l or --all");
    BERTH_ASSIGN(objects, ResolveObjects(hub, named));
  } else if (picks) {
    return Invalid("a name cannot be given together with -l or --all");
  } else {
    for (const std::string& name : words) {
      Result<Target> one = takes == Takes::kQueues ? ResolveQueue(hub, options, name)
                                                   : ResolveJob(hub, options, {&name, 1});
      if (!one && takes == Takes::kEither) {
        const Result<Target> queue = ResolveQueue(hub, options, name);
        const auto suggests = [](const Error& error) { return error.message.ends_with('?'); };
        if (queue || (suggests(queue.error()) && !suggests(one.error()))) one = queue;
      }
      BERTH_ASSIGN(objects.emplace_back(), std::move(one));
    }
  }
  for (const Target& object : objects) {
    const hub::Kind kind = object.kind->kind;
    if (IsQueue(kind) ? takes != Takes::kJobs : hub::IsQueued(kind) && takes != Takes::kQueues)
      continue;
    const char* const advice = kind == hub::Kind::kWorker ? "; for a worker, see `berthctl worker`"
                               : IsQueue(kind)            ? "; for a queue, see `berthctl hold`"
                               : hub::IsQueued(kind)      ? "; for a job, see `berthctl suspend`"
                                                          : "";
    return Invalid(std::format("{} is not a {}{}", object.Text(),
                               takes == Takes::kQueues ? "queue" : "job", advice));
  }
  return objects;
}

// Among many, a job that has ended meanwhile is no error.
Status PostToEach(HubClient& hub, const Options& options, const std::vector<Target>& objects,
                  const std::function<std::string(const Target&)>& path_of,
                  std::string_view outcome) {
  Failures failures;
  for (const Target& object : objects) {
    const Result<Json> answer = hub.Call({"POST", path_of(object)});
    if (answer) {
      Print(std::format("{} {}", object.Text(),
                        (*answer)["changed"].boolean() ? outcome : "unchanged"));
      continue;
    }
    const Code code = answer.error().code;
    const bool is_about_it = code == Code::kNotFound || code == Code::kConflict;
    if (is_about_it && (options.all || !options.selector.empty())) {
      PrintToStderr(Printable("skipped: " + answer.error().Text()));
      continue;
    }
    failures.Add(WithSuggestion(hub, object, answer.error()));
    if (!is_about_it) break;
  }
  return failures.last();
}

std::string StopPath(const char* policy, const Target& queue) {
  return WithQuery(queue.ObjectPath("/stop"), {{"policy", policy}});
}

Status AwaitEmpty(HubClient& hub, const Target& queue, std::optional<Instant> deadline) {
  Json latest;
  Progress progress(hub.client().loop());
  const auto left = [&] { return Count(latest["status"]["reservingWorkloads"].integer(), "job"); };
  const Follower follower{
      .on_object = [&](const Json& object, bool deleted) { latest = deleted ? Json() : object; },
      .on_caught_up = [&]() -> std::optional<Status> {
        if (latest["status"]["reservingWorkloads"].integer() == 0) return Status();
        if (latest["spec"]["stopPolicy"].string() != "HoldAndDrain")
          return Status(Error{Code::kConflict, queue.Text() + " was resumed meanwhile"});
        progress.Set(std::format("draining {}: {} left", queue.Text(), left()));
        return std::nullopt;
      }};
  if (const std::optional<Status> outcome = Follow(hub, queue, deadline, follower)) return *outcome;
  return Unavailable(std::format("timed out waiting for {}, which goes on draining: {} left",
                                 queue.Text(), left()));
}

}  // namespace

Status Suspend(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const auto jobs, ObjectsToEdit(hub, options, Takes::kJobs));
  return PostToEach(
      hub, options, jobs, [](const Target& job) { return job.ObjectPath("/suspend"); },
      "suspended");
}

Status Resume(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const auto objects, ObjectsToEdit(hub, options, Takes::kEither));
  const auto path_of = [](const Target& one) {
    return IsQueue(one.kind->kind) ? StopPath("None", one) : one.ObjectPath("/resume");
  };
  return PostToEach(hub, options, objects, path_of, "resumed");
}

Status SetPriority(HubClient& hub, const Options& options) {
  Options rest = options;
  rest.words.pop_back();
  if (rest.words.empty() && rest.selector.empty() && !rest.all && rest.files.empty())
    return Invalid("give the job, and then a WorkloadPriorityClass");
  BERTH_ASSIGN(const auto jobs, ObjectsToEdit(hub, rest, Takes::kJobs));
  if (std::ranges::any_of(jobs, [](const Target& job) { return !hub::IsJob(job.kind->kind); }))
    return Invalid("a Workload's priority is in its spec; change it with kubectl");
  const std::string& name = options.words.back();
  const auto path_of = [&](const Target& job) {
    return WithQuery(job.ObjectPath("/priority"), {{"class", name}});
  };
  return PostToEach(hub, rest, jobs, path_of, Printable("has priority " + name));
}

Status Hold(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const auto queues, ObjectsToEdit(hub, options, Takes::kQueues));
  return PostToEach(hub, options, queues, std::bind_front(StopPath, "Hold"), "held");
}

Status DrainQueues(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const auto deadline, DeadlineFor(options.timeout));
  BERTH_ASSIGN(const auto queues, ObjectsToEdit(hub, options, Takes::kQueues));
  BERTH_TRY(
      PostToEach(hub, options, queues, std::bind_front(StopPath, "HoldAndDrain"), "draining"));
  for (size_t i = 0; options.wait && i < queues.size(); ++i) {
    BERTH_TRY(AwaitEmpty(hub, queues[i], deadline));
    Print(queues[i].Text() + " drained");
  }
  return {};
}

}  // namespace berth::cli
