// The commands by which an operator runs the fleet.

#include <format>

#include "common/base/text.h"
#include "hub/cli/commands.h"
#include "hub/cli/follow.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"
#include "hub/cli/terminal.h"

namespace berth::cli {
namespace {

Target WorkerNamed(const std::string& name) {
  return {.kind = &hub::InfoOf(hub::Kind::kWorker), .name = name};
}

Status Patch(HubClient& hub, const std::string& worker, const Json& patch,
             std::string_view outcome) {
  const Result<Json> answer = hub.Call(MergePatch(WorkerNamed(worker).ObjectPath(), patch));
  if (!answer) return WithSuggestion(hub, WorkerNamed(worker), answer.error());
  Print(std::format("{} {}", WorkerNamed(worker).Text(), outcome));
  return {};
}

Status PatchSpecs(HubClient& hub, const Options& options, const Json& spec,
                  std::string_view outcome) {
  Failures failures;
  for (const std::string& worker : options.words) {
    const Status patched = Patch(hub, worker, Json::Object({{"spec", spec}}), outcome);
    if (!patched) failures.Add(patched.error());
  }
  return failures.last();
}

// As a merge patch, from KEY=VALUE to set one and KEY- to remove one.
Result<Json> ChangesIn(std::span<const std::string> words) {
  Json changes = Json::Object();
  for (const std::string& word : words) {
    const size_t sign = word.find('=');
    if (sign == std::string::npos && !word.ends_with('-'))
      return Invalid(std::format("{} must be KEY=VALUE, or KEY- to remove it", Quote(word)));
    const bool sets = sign != std::string::npos;
    changes.At(word.substr(0, sets ? sign : word.size() - 1)) =
        sets ? Json(word.substr(sign + 1)) : Json();
  }
  return changes;
}

Status AwaitDrained(HubClient& hub, const Target& worker, std::optional<Instant> deadline) {
  Json latest;
  std::string told;
  Progress progress(hub.client().loop());
  const auto what_is_left = [&] {
    const Json& ready = ConditionOf(latest, "Ready");
    return std::format(
        "{} still there{}", Count(latest["status"]["jobs"].integer(), "job"),
        ready["status"].string() == "True" ? "" : ", and it is " + ready["reason"].string());
  };
  const Follower follower{
      .on_object = [&](const Json& object, bool deleted) { latest = deleted ? Json() : object; },
      .on_caught_up = [&]() -> std::optional<Status> {
        if (latest["status"]["jobs"].integer() == 0) return Status();
        if (!latest["spec"]["drain"].boolean())
          return Status(Error{Code::kConflict, worker.Text() + " was uncordoned meanwhile"});
        progress.Set(std::format("draining {}: {}", worker.Text(), what_is_left()));
        if (std::exchange(told, what_is_left()) != what_is_left() && !Progress::IsShown())
          PrintToStderr(Printable("waiting: " + told));
        return std::nullopt;
      }};
  if (const std::optional<Status> outcome = Follow(hub, worker, deadline, follower))
    return *outcome;
  return Unavailable(std::format("timed out waiting for {}, which goes on draining: {}",
                                 worker.Text(), what_is_left()));
}

}  // namespace

Status CordonWorkers(HubClient& hub, const Options& options) {
  return PatchSpecs(hub, options, Json::Object({{"unschedulable", true}}), "cordoned");
}

Status UncordonWorkers(HubClient& hub, const Options& options) {
  return PatchSpecs(hub, options, Json::Object({{"unschedulable", Json()}, {"drain", Json()}}),
                    "uncordoned");
}

// All are cordoned first, so that no job moves from one of them to another.
Status DrainWorkers(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const auto deadline, DeadlineFor(options.timeout));
  BERTH_TRY(CordonWorkers(hub, options));
  BERTH_TRY(PatchSpecs(hub, options, Json::Object({{"drain", true}}), "draining"));
  if (!options.wait) return {};
  for (const std::string& name : options.words) {
    BERTH_TRY(AwaitDrained(hub, WorkerNamed(name), deadline));
    Print(WorkerNamed(name).Text() + " drained");
  }
  return {};
}

Status LabelWorker(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const Json labels, ChangesIn(std::span(options.words).subspan(1)));
  return Patch(hub, options.words[0],
               Json::Object({{"metadata", Json::Object({{"labels", labels}})}}), "labelled");
}

Status SetWorker(HubClient& hub, const Options& options) {
  Json spec;
  if (options.priority) spec.At("priority") = *options.priority;
  if (options.autoscaled) spec.At("autoscaled") = *options.autoscaled;
  if (!options.ceiling.empty()) {
    BERTH_ASSIGN(spec.At("ceiling"), ChangesIn(options.ceiling));
  }
  if (spec.is_null()) return Invalid("give --priority, --autoscaled or --ceiling");
  return PatchSpecs(hub, options, spec, "configured");
}

Status Release(HubClient& hub, const Options& options) {
  Failures failures;
  for (const std::string& word : options.words) {
    const size_t slash = word.find('/');
    const hub::KindInfo* const kind =
        FindKind(hub, slash == std::string::npos ? "job" : word.substr(0, slash));
    if (kind == nullptr || !hub::IsJob(kind->kind))
      return Invalid(std::format("{} is not a job", Quote(word)));
    const Target job{kind, options.ns_or_default(),
                     slash == std::string::npos ? word : word.substr(slash + 1)};
    const Result<Json> answer = hub.Call({"POST", job.ObjectPath("/release")});
    answer ? Print(job.Text() + " released") : failures.Add(answer.error());
  }
  return failures.last();
}

}  // namespace berth::cli
