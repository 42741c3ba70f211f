#include <format>

#include "common/base/text.h"
#include "hub/cli/commands.h"
#include "hub/cli/follow.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"
#include "hub/cli/terminal.h"
#include "hub/manifests/keys.h"

namespace berth::cli {
namespace {

constexpr Duration kExplainAfter = 3s;

struct Lingering {
  Target target;
  std::string uid;
};

std::string WhyItLingers(const Target& target, const Json& object) {
  if (target.kind->kind == hub::Kind::kClusterQueue ||
      target.kind->kind == hub::Kind::kVolcanoQueue)
    return "it stays until its running jobs have ended";
  if (target.kind->kind == hub::Kind::kResourceFlavor)
    return "it stays while a ClusterQueue names it";
  if (target.kind->kind == hub::Kind::kWorker) {
    return "it stays until its agent has removed Berth's Jobs, unless --force is given";
  }
  return object["metadata"]["annotations"][hub::kReasonAnnotation].string();
}

Status AwaitGone(HubClient& hub, const Lingering& lingering, std::optional<Instant> deadline,
                 const std::function<void(const std::string&)>& show) {
  const Target& target = lingering.target;
  std::optional<std::string> why;  // Set while the object is there.
  Timer explain(hub.client().loop());
  explain.Start(kExplainAfter, [&] {
    if (why && !Progress::IsShown())
      PrintToStderr(Printable(std::format("waiting for {} to go: {}", target.Text(), *why)));
  });
  const Follower follower{
      .on_object =
          [&](const Json& object, bool deleted) {
            if (object["metadata"]["uid"].string() != lingering.uid) return;
            why = deleted ? std::nullopt : std::optional(WhyItLingers(target, object));
            show(why.value_or(""));
          },
      .on_caught_up = [&] { return why ? std::nullopt : std::optional(Status()); }};
  const std::optional<Status> outcome = Follow(hub, target, deadline, follower);
  if (outcome) return *outcome;
  return Unavailable(
      std::format("timed out waiting for {} to go: {}", target.Text(), why.value_or("")));
}

}  // namespace

Status Delete(HubClient& hub, const Options& options) {
  // As in kubectl, a timeout of zero means none.
  const Result<Duration> timeout = ParseDuration(options.timeout);
  const bool endless = timeout && *timeout == Duration::zero();
  BERTH_ASSIGN(const auto deadline, DeadlineFor(endless ? "" : options.timeout));
  BERTH_ASSIGN(const std::vector<Target> objects, ResolveObjects(hub, options));

  // Every deletion starts before any is waited for, because one may be waiting for another.
  Failures failures;
  std::vector<Lingering> lingering;
  for (const Target& object : objects) {
    const Result<Json> answer = hub.Call(
        {"DELETE", WithQuery(object.ObjectPath(), {{"force", options.force ? "true" : ""}})});
    if (answer) {
      Print(std::format("{} {} deleted", object.kind->QualifiedName(), Quote(object.name)));
      if (!(*answer)["gone"].boolean()) lingering.push_back({object, (*answer)["uid"].string()});
      continue;
    }
    const Code code = answer.error().code;
    // One that a list showed may have expired since.
    const bool missing_is_fine =
        options.ignore_not_found || options.all || !options.selector.empty();
    if (code != Code::kNotFound || !missing_is_fine)
      failures.Add(WithSuggestion(hub, object, answer.error()));
    if (code != Code::kNotFound && code != Code::kConflict) return failures.last();
  }
  if (!options.wait) return failures.last();
  Progress progress(hub.client().loop());
  for (size_t i = 0; i < lingering.size(); ++i) {
    const auto show = [&](const std::string& why) {
      progress.Set(std::format("{} of {} gone; waiting for {}: {}",
                               objects.size() - lingering.size() + i, objects.size(),
                               lingering[i].target.Text(), why));
    };
    const Status gone = AwaitGone(hub, lingering[i], deadline, show);
    if (!gone) failures.Add(gone.error());
  }
  return failures.last();
}

}  // namespace berth::cli
