#include "common/jobs/job_set.h"

#include <re2/re2.h>

#include <algorithm>
#include <format>
#include <map>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/jobs/job_object.h"

namespace berth {
namespace {

constexpr std::string_view kExclusiveAnnotation = "alpha.jobset.sigs.k8s.io/exclusive-topology";
constexpr size_t kLabelMax = 63;

using Parts = std::map<std::string, Field>;  // The replicated jobs, by name.

int64_t ReplicasOf(const Field& part) { return part["replicas"].Int(0, INT32_MAX, 1); }

bool IsIndexed(const Field& job_spec) {
  return job_spec["completionMode"].OneOf({"Indexed", "NonIndexed"}) != "NonIndexed";
}

void CheckTargets(const Field& list, const Parts& parts) {
  for (const Field& target : list.Items()) {
    if (!parts.contains(target.String()))
      target.Fail(std::format("there is no replicated job {}", Quote(target.String())));
  }
}

// `earlier` has those that come before it.
void CheckPart(const std::string& set, const Field& part, const Parts& earlier, bool in_order) {
  const Field job = part["template"].Required()["spec"].Required();
  const int64_t completions = job["completions"].Int(0, INT32_MAX);
  std::string longest = std::format("{}-{}-{}", set, part["name"].String(),
                                    std::max<int64_t>(ReplicasOf(part) - 1, 0));
  if (IsIndexed(job) && completions > 0) longest += std::format("-{}-xxxxx", completions - 1);
  if (longest.size() > kLabelMax) {
    part["name"].Fail(std::format("makes names such as {}, and the limit is {} characters",
                                  Quote(longest), kLabelMax));
  }
  part["name"].Expect(CheckHostLabel(longest));
  if (!part["groupName"].String().empty()) part["groupName"].String(CheckHostLabel);
  job["template"]["spec"]["restartPolicy"].OneOf({"Never", "OnFailure"});
  for (const Field& need : part["dependsOn"].Items()) {
    need["status"].Required().OneOf({"Ready", "Complete"});
    if (in_order) need.Fail("cannot be used together with the startupPolicy InOrder");
    if (!earlier.contains(need["name"].Required().String()))
      need["name"].Fail("must name a replicated job that is listed before this one");
  }
}

void CheckFailurePolicy(const Field& policy, const Parts& parts) {
  policy["maxRestarts"].Int(0, INT32_MAX);
  policy["restartStrategy"].OneOf({"Recreate", "BlockingRecreate", "InPlaceRestart"});
  for (const Field& rule : policy["rules"].Items()) {
    const std::string name = rule["name"].String();
    if (!name.empty() && !RE2::FullMatch(name, "[A-Za-z]([A-Za-z0-9_,:]{0,126}[A-Za-z0-9_])?"))
      rule["name"].Fail("must be a letter, and then at most 127 letters, digits and _");
    rule["action"].Required().OneOf({"FailJobSet", "RestartJobSet",
                                     "RestartJobSetAndIgnoreMaxRestarts", "RestartJob",
                                     "RestartJobAndIgnoreMaxRestarts"});
    for (const Field& reason : rule["onJobFailureReasons"].Items()) {
      reason.OneOf({"BackoffLimitExceeded", "DeadlineExceeded", "FailedIndexes",
                    "MaxFailedIndexesExceeded", "PodFailurePolicy"});
    }
    for (const Field& pattern : rule["onJobFailureMessagePatterns"].Items()) {
      if (const RE2 compiled(pattern.String(), RE2::Quiet); !compiled.ok())
        pattern.Fail("is not a regular expression: " + compiled.error());
    }
    CheckTargets(rule["targetReplicatedJobs"], parts);
  }
}

void CheckCoordinator(const Field& coordinator, const Parts& parts, const std::string& set,
                      const std::string& subdomain) {
  const auto part = parts.find(coordinator["replicatedJob"].Required().String());
  if (part == parts.end()) return coordinator["replicatedJob"].Fail("names no replicated job");
  const Field job = part->second["template"]["spec"];
  const int64_t completions = job["completions"].Int(0, INT32_MAX);
  if (!IsIndexed(job) || completions == 0 || ReplicasOf(part->second) == 0)
    return coordinator.Fail("must be in an Indexed job that sets completions");
  const std::string address =
      std::format("{}-{}-{}-{}.{}", set, part->first,
                  coordinator["jobIndex"].Int(0, ReplicasOf(part->second) - 1),
                  coordinator["podIndex"].Int(0, completions - 1), subdomain);
  coordinator.Expect(CheckLabelValue(address));
}

// The path of the first key that is not one of these; empty if there is none.
std::string OtherKey(const Json& object, const std::string& path,
                     std::initializer_list<std::string_view> keys) {
  for (const auto& [key, value] : object.members()) {
    const bool is_set = !value.is_null() && value != Json::Array();
    if (is_set && std::ranges::count(keys, key) == 0) return std::format("{}.{}", path, key);
  }
  return "";
}

}  // namespace

void CheckJobSet(const Field& job_set) {
  const Field spec = job_set["spec"];
  std::string name = job_set["metadata"]["name"].String();
  if (name.empty()) name = job_set["metadata"]["generateName"].String() + "xxxxx";
  const bool in_order =
      spec["startupPolicy"]["startupPolicyOrder"].OneOf({"AnyOrder", "InOrder"}) == "InOrder";
  Parts parts;
  for (const Field& part : spec["replicatedJobs"].Items()) {
    CheckPart(name, part, parts, in_order);
    parts.emplace(part["name"].String(), part);
  }
  const Field network = spec["network"];
  network["enableDNSHostnames"].Bool();
  network["publishNotReadyAddresses"].Bool();
  const bool names_subdomain = !network["subdomain"].String().empty();
  const std::string subdomain =
      names_subdomain ? network["subdomain"].String(CheckHostLabel) : name;
  spec["successPolicy"]["operator"].OneOf({"All", "Any"});
  CheckTargets(spec["successPolicy"]["targetReplicatedJobs"], parts);
  CheckFailurePolicy(spec["failurePolicy"], parts);
  if (spec["coordinator"].present()) CheckCoordinator(spec["coordinator"], parts, name, subdomain);
}

std::string FieldThatNeedsController(const Json& job_set) {
  const Json& spec = job_set["spec"];
  const Json& failure = spec["failurePolicy"];
  std::vector<std::string> found = {
      OtherKey(spec, "spec",
               {"replicatedJobs", "network", "successPolicy", "failurePolicy", "startupPolicy",
                "suspend", "coordinator", "managedBy", "ttlSecondsAfterFinished"}),
      OtherKey(spec["network"], "spec.network",
               {"enableDNSHostnames", "subdomain", "publishNotReadyAddresses"}),
      OtherKey(spec["successPolicy"], "spec.successPolicy", {"operator", "targetReplicatedJobs"}),
      OtherKey(spec["startupPolicy"], "spec.startupPolicy", {"startupPolicyOrder"}),
      OtherKey(spec["coordinator"], "spec.coordinator", {"replicatedJob", "jobIndex", "podIndex"}),
      OtherKey(failure, "spec.failurePolicy", {"maxRestarts", "restartStrategy", "rules"})};
  if (failure["restartStrategy"].string() == "InPlaceRestart")
    found.emplace_back("the restartStrategy InPlaceRestart");
  for (const Json& rule : failure["rules"].items()) {
    found.push_back(OtherKey(rule, "spec.failurePolicy.rules[]",
                             {"name", "action", "onJobFailureReasons",
                              "onJobFailureMessagePatterns", "targetReplicatedJobs"}));
    const std::string& action = rule["action"].string();
    if (!action.contains("JobSet")) found.push_back("the action " + action);
  }
  const auto look_for_exclusion = [&](const Json& object) {
    if (!object["metadata"]["annotations"][kExclusiveAnnotation].is_null())
      found.push_back(std::format("the annotation {}", kExclusiveAnnotation));
  };
  look_for_exclusion(job_set);
  for (const Json& part : spec["replicatedJobs"].items()) {
    found.push_back(OtherKey(part, "spec.replicatedJobs[]",
                             {"name", "groupName", "template", "replicas", "dependsOn"}));
    look_for_exclusion(part["template"]);
  }
  int64_t jobs = 0;
  for (const JobSetOutline::Part& part : OutlineOfJobSet(job_set).parts) jobs += part.replicas;
  if (jobs > kPlainJobsMax) found.push_back(std::format("more than {} Jobs", kPlainJobsMax));
  std::erase(found, "");
  return found.empty() ? "" : found[0];
}

JobSetOutline OutlineOfJobSet(const Json& job_set) {
  Status checked_before;
  const Field spec(job_set["spec"], checked_before);
  JobSetOutline outline{.restarts_max = spec["failurePolicy"]["maxRestarts"].Int(0, INT32_MAX)};
  for (const Field& rule : spec["failurePolicy"]["rules"].Items()) {
    if (rule["action"].String().ends_with("IgnoreMaxRestarts")) outline.restarts_max = INT64_MAX;
  }
  for (const Field& part : spec["replicatedJobs"].Items()) {
    std::set<size_t> follows;
    for (const Field& need : part["dependsOn"].Items()) {
      const auto other =
          std::ranges::find(outline.parts, need["name"].String(), &JobSetOutline::Part::name);
      if (other == outline.parts.end()) continue;
      follows.insert(other->follows.begin(), other->follows.end());
      if (need["status"].String() == "Complete") follows.insert(other - outline.parts.begin());
    }
    // JobSet's controller makes again a Job that its TTL has deleted.
    if (part["template"]["spec"]["ttlSecondsAfterFinished"].present())
      outline.restarts_max = INT64_MAX;
    outline.parts.push_back({part["name"].String(), static_cast<int32_t>(ReplicasOf(part)),
                             static_cast<int32_t>(PodsAtOnce(part["template"]["spec"])),
                             std::move(follows)});
  }
  return outline;
}

PodTally TallyPodsOfJobSet(const JobSetOutline& outline, const Json& status) {
  std::map<std::string, Json> by_name;
  for (const Json& shown : status["replicatedJobsStatus"].items())
    by_name[shown["name"].string()] = shown;
  PodTally tally{.ready = true};
  bool may_restart = status["restartsCountTowardsMax"].integer() < outline.restarts_max;
  bool any_done = false;
  std::vector<bool> completed;
  for (const JobSetOutline::Part& part : outline.parts) {
    const Json& shown = by_name[part.name];
    const int64_t done = std::clamp<int64_t>(shown["succeeded"].integer(), 0, part.replicas);
    const int64_t ready = std::clamp<int64_t>(shown["ready"].integer(), 0, part.replicas);
    // One that waits for an earlier one to complete is not expected to be ready.
    const bool waits_its_turn =
        std::ranges::any_of(part.follows, [&](size_t earlier) { return !completed[earlier]; });
    tally.ready = tally.ready && (waits_its_turn || done + ready >= part.replicas);
    tally.left.push_back(static_cast<int32_t>(
        std::min<int64_t>((part.replicas - done) * part.pods_each, INT32_MAX)));
    // A restart is counted while the counts of the run that it ends are still shown.
    may_restart = may_restart || shown["failed"].integer() > 0;
    any_done = any_done || done > 0;
    completed.push_back(done == part.replicas);
  }
  if (may_restart || !any_done) tally.left.clear();
  return tally;
}

}  // namespace berth
