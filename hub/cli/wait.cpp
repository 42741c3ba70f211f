#include <format>
#include <map>

#include "common/base/text.h"
#include "hub/cli/commands.h"
#include "hub/cli/follow.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"
#include "hub/cli/terminal.h"
#include "hub/manifests/keys.h"

namespace berth::cli {
namespace {

// What --for asks. An empty type asks for deletion.
struct Goal {
  std::string type;
  std::string status = "true";

  static Result<Goal> Parse(const std::string& text) {
    if (Lower(text) == "delete") return Goal();
    const std::vector<std::string> parts = Split(text, '=');
    if (Lower(parts[0]) != "condition" || parts.size() < 2 || parts.size() > 3 ||
        parts[1].empty()) {
      return Invalid("--for must be delete, condition=TYPE or condition=TYPE=VALUE, not " +
                     Quote(text));
    }
    return Goal{parts[1], parts.size() == 3 ? Lower(parts[2]) : "true"};
  }

  // Nothing while it may yet be met. Unlike kubectl, this gives up on a job that has ended
  // otherwise.
  std::optional<Status> Judge(const Json& object, bool deleted) const {
    if (type.empty()) return deleted ? std::optional(Status()) : std::nullopt;
    if (Lower(ConditionOf(object, type)["status"].string()) == status) return Status();
    // Volcano's kinds have a phase in place of conditions.
    if (Lower(object["status"]["state"]["phase"].string()) == Lower(type) && status == "true")
      return Status();
    // Each kind has its own word for success, and Complete will do for all.
    const Json& notes = object["metadata"]["annotations"];
    const std::string& state = notes[hub::kStateAnnotation].string();
    if ((state == "Complete" || state == "Failed") && Lower(type) == Lower(state) &&
        status == "true")
      return Status();
    if (const Json& failed = ConditionOf(object, "Failed"); failed["status"].string() == "True") {
      return Invalid("has failed: " + failed["message"].string());
    }
    if (state == "Failed") return Invalid("has failed: " + notes[hub::kReasonAnnotation].string());
    if (state == "Complete" || ConditionOf(object, "Complete")["status"].string() == "True")
      return Invalid("has completed");
    if (deleted) return Invalid("was deleted");
    return std::nullopt;
  }

  std::string Obstacle(const Json& object) const {
    const Json& notes = object["metadata"]["annotations"];
    const std::string& state = notes[hub::kStateAnnotation].string();
    const std::string& reason = notes[hub::kReasonAnnotation].string();
    if (state.empty()) return ConditionOf(object, type)["message"].string();
    return std::format("it is {}{}{}", state, reason.empty() ? "" : ": ", reason);
  }
};

// Waits for the objects that the target has when it is first listed.
Status WaitFor(HubClient& hub, const Target& target, const Goal& goal,
               std::optional<Instant> deadline, Failures& failures) {
  std::map<std::string, std::string> awaited;  // By UID: what to say if time runs out.
  bool listed = false;
  bool found = false;
  const auto on_object = [&](const Json& object, bool deleted) {
    const std::string& uid = object["metadata"]["uid"].string();
    if (listed && !awaited.contains(uid)) return;
    found = true;
    const std::string name = target.Of(object).Text();
    const std::optional<Status> verdict = goal.Judge(object, deleted);
    if (!verdict) {
      const std::string obstacle = goal.Obstacle(object);
      awaited[uid] = obstacle.empty() ? name : std::format("{}\n  {}", name, obstacle);
      return;
    }
    awaited.erase(uid);
    if (verdict->has_value()) return Print(name + " condition met");
    failures.Add(Invalid(std::format("{} {}", name, verdict->error().message)));
  };
  Progress progress(hub.client().loop());
  const auto on_caught_up = [&] {
    listed = true;
    if (awaited.size() == 1)
      progress.Set("waiting for " + Join(Split(awaited.begin()->second, '\n'), ":"));
    if (awaited.size() > 1) progress.Set("waiting for " + Count(std::ssize(awaited), "object"));
    return awaited.empty() ? std::optional(Status()) : std::nullopt;
  };
  BERTH_TRY(Follow(hub, target, deadline, {on_object, on_caught_up}).value_or(Status()));

  for (const auto& [uid, words] : awaited) {
    failures.Add(Unavailable("timed out waiting for the condition on " + words));
  }
  if (!found && !goal.type.empty()) {
    const std::string object = hub::Describe({target.kind->kind, target.ns, target.name});
    failures.Add(target.name.empty()
                     ? Invalid("no matching resources found")
                     : WithSuggestion(hub, target, Invalid(object + " is not found")));
  }
  return {};
}

}  // namespace

Status Wait(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const Goal goal, Goal::Parse(options.condition));
  BERTH_ASSIGN(const auto deadline, DeadlineFor(options.timeout.empty() ? "30s" : options.timeout));
  BERTH_ASSIGN(const std::vector<Target> targets, ResolveDeliberateTargets(hub, options));
  Failures failures;
  for (const Target& target : targets) {
    const Status followed = WaitFor(hub, target, goal, deadline, failures);
    if (followed) continue;
    failures.Add(followed.error());
    break;
  }
  return failures.last();
}

}  // namespace berth::cli
