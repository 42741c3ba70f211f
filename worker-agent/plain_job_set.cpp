#include "worker-agent/plain_job_set.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/jobs/job_object.h"
#include "common/jobs/job_set.h"
#include "common/kube/object.h"

namespace berth::agent {
namespace {

std::string Key(std::string_view name) { return std::format("jobset.sigs.k8s.io/{}", name); }

const std::string& NameOf(const Json& object) { return object["metadata"]["name"].string(); }

const Json::Items& PartsOf(const Json& job_set) {
  return job_set["spec"]["replicatedJobs"].items();
}

int64_t ReplicasOf(const Json& part) {
  return part["replicas"].is_int() ? part["replicas"].integer() : 1;
}

std::string TextOr(const Json& text, const std::string& absent) {
  return text.string().empty() ? absent : text.string();
}

std::string SubdomainOf(const Json& job_set) {
  return TextOr(job_set["spec"]["network"]["subdomain"], NameOf(job_set));
}

bool HasHostNames(const Json& job_set) {
  return job_set["spec"]["network"]["enableDNSHostnames"] != Json(false);
}

std::set<std::string> TextsIn(const Json& list) {
  std::set<std::string> texts;
  for (const Json& item : list.items()) texts.insert(item.string());
  return texts;
}

std::string MemberNameIn(const Json& labels, const std::string& job_set) {
  return std::format("{}-{}-{}", job_set, labels[Key("replicatedjob-name")].string(),
                     labels[Key("job-index")].string());
}

// They go on the Job and on its pods, both as labels and as annotations.
Labels IdentityOf(const GroupStep::Seat& seat, const Recorded& recorded, const Json& record) {
  const Json& set = recorded.job;
  const Json& part = PartsOf(set)[seat.part];
  const std::string group = TextOr(part["groupName"], "default");
  int64_t all = 0;
  int64_t all_before = 0;
  int64_t in_group = 0;
  int64_t in_group_before = 0;
  for (const Json& other : PartsOf(set)) {
    if (&other == &part) std::tie(all_before, in_group_before) = std::pair(all, in_group);
    all += ReplicasOf(other);
    if (TextOr(other["groupName"], "default") == group) in_group += ReplicasOf(other);
  }
  using std::to_string;
  Labels identity{{Key("jobset-name"), NameOf(set)},
                  {Key("jobset-uid"), UidOf(record)},
                  {Key("replicatedjob-name"), part["name"].string()},
                  {Key("replicatedjob-replicas"), to_string(ReplicasOf(part))},
                  {Key("job-index"), to_string(seat.index)},
                  {Key("global-replicas"), to_string(all)},
                  {Key("job-global-index"), to_string(all_before + seat.index)},
                  {Key("group-name"), group},
                  {Key("group-replicas"), to_string(in_group)},
                  {Key("job-group-index"), to_string(in_group_before + seat.index)},
                  {Key("restart-attempt"), to_string(recorded.state.restarts)}};
  identity[Key("job-key")] = Hex(Sha1(std::format("{}/{}", set["metadata"]["namespace"].string(),
                                                  MemberNameIn(identity, NameOf(set)))));
  if (const Json& coordinator = set["spec"]["coordinator"]; !coordinator.is_null()) {
    identity[Key("coordinator")] = std::format(
        "{}-{}-{}-{}.{}", NameOf(set), coordinator["replicatedJob"].string(),
        coordinator["jobIndex"].integer(), coordinator["podIndex"].integer(), SubdomainOf(set));
  }
  return identity;
}

Json ConditionOfOutcome(const GroupState& state, Instant since) {
  if (state.outcome == Outcome::kSucceeded)
    return Condition("Completed", true, "AllJobsCompleted", "it has succeeded", since);
  const auto [reason, detail] = [&]() -> std::pair<const char*, std::string> {
    if (state.cause == GroupState::Cause::kRule)
      return {"FailJobSetFailurePolicyAction", ", and the rule " + state.rule + " ends the JobSet"};
    if (state.cause == GroupState::Cause::kOutOfRestarts)
      return {"ReachedMaxRestarts", ", and no restart is left"};
    return {"FailedJobs", ""};
  }();
  return Condition("Failed", true, reason, std::format("Job {} failed{}", state.failed_job, detail),
                   since);
}

Json ConditionOfRestart(const GroupState& state, bool all_started, Instant since) {
  const char* const type = "RestartingJobSet";
  if (state.outcome != Outcome::kNone) {
    const bool succeeded = state.outcome == Outcome::kSucceeded;
    return Condition(type, false, succeeded ? "JobSetCompleted" : "JobSetFailed", "", since);
  }
  if (all_started) return Condition(type, false, "JobsReady", "", since);
  return Condition(type, true,
                   state.rule.empty() ? "DefaultFailurePolicy" : "FailurePolicy_" + state.rule,
                   std::format("Job {} failed", state.failed_job), since);
}

bool StartsInOrder(const Json& job_set) {
  return job_set["spec"]["startupPolicy"]["startupPolicyOrder"].string() == "InOrder";
}

Group GroupOf(const Json& job_set) {
  const Json& success = job_set["spec"]["successPolicy"];
  const Json& failure = job_set["spec"]["failurePolicy"];
  Group group{.success_parts = TextsIn(success["targetReplicatedJobs"]),
              .one_success_is_enough = success["operator"].string() == "Any"};
  for (const Json& item : PartsOf(job_set)) {
    Group::Part part{item["name"].string(), static_cast<int32_t>(ReplicasOf(item))};
    for (size_t earlier = 0; earlier < group.parts.size(); ++earlier) {
      const int32_t all = group.parts[earlier].replicas;
      if (StartsInOrder(job_set)) part.needs.push_back({earlier, all});
      for (const Json& need : item["dependsOn"].items()) {
        if (need["name"].string() == group.parts[earlier].name)
          part.needs.push_back({earlier, all, need["status"].string() == "Complete"});
      }
    }
    group.parts.push_back(std::move(part));
  }
  if (!failure.is_null())
    group.restarts_max = static_cast<int32_t>(failure["maxRestarts"].integer());
  for (const Json& item : failure["rules"].items()) {
    using enum Group::Rule::Action;
    const std::string& action = item["action"].string();
    const std::set<std::string> patterns = TextsIn(item["onJobFailureMessagePatterns"]);
    group.rules.push_back(
        {TextOr(item["name"], std::format("failurePolicyRule{}", group.rules.size())),
         action == "FailJobSet"      ? kFail
         : action == "RestartJobSet" ? kRestart
                                     : kRestartUncounted,
         TextsIn(item["targetReplicatedJobs"]),
         TextsIn(item["onJobFailureReasons"]),
         {patterns.begin(), patterns.end()}});
  }
  return group;
}

Json JobOfSet(const GroupStep::Seat& seat, const Recorded& recorded, const Json& record) {
  const Json& set = recorded.job;
  const Json& pattern = PartsOf(set)[seat.part]["template"];
  const Labels identity = IdentityOf(seat, recorded, record);
  Json job = OwnedBy(record, "batch/v1", "Job", MemberNameIn(identity, NameOf(set)));
  Json& spec = job.At("spec") = pattern["spec"];
  // A Job that went by itself would be made, and run, again.
  spec.Erase("ttlSecondsAfterFinished");
  spec.Erase("suspend");
  if (spec["completionMode"].is_null()) spec.At("completionMode") = "Indexed";
  Json& pod = spec.At("template").At("spec");
  pod.At("restartPolicy") = TextOr(pod["restartPolicy"], "OnFailure");
  if (HasHostNames(set)) pod.At("subdomain") = SubdomainOf(set);
  for (const char* map : {"labels", "annotations"}) {
    job.At("metadata").At(map) = pattern["metadata"][map];
    for (const auto& [key, value] : identity) {
      job.At("metadata").At(map).At(key) = value;
      spec.At("template").At("metadata").At(map).At(key) = value;
    }
  }
  return job;
}

Json ServiceFor(const Json& job_set, const Json& record) {
  if (!HasHostNames(job_set)) return {};
  return HeadlessService(record, SubdomainOf(job_set), {{Key("jobset-name"), NameOf(job_set)}},
                         job_set["spec"]["network"]["publishNotReadyAddresses"] != Json(false));
}

std::optional<Member> ReadJobOfSet(const Json& job) {
  const Json& labels = job["metadata"]["labels"];
  if (NameOf(job) != MemberNameIn(labels, labels[Key("jobset-name")].string())) return std::nullopt;
  return MemberOf(job, labels[Key("replicatedjob-name")], labels[Key("job-index")],
                  labels[Key("restart-attempt")]);
}

Json StatusOfJobSet(const Group& group, const GroupState& state, Instant since,
                    const Members& members, bool starts_in_order) {
  Json status = Json::Object({{"restarts", state.restarts}});
  if (state.counted_restarts > 0) status.At("restartsCountTowardsMax") = state.counted_restarts;
  const std::vector<PartCounts> counts = CountParts(group, state, members);
  bool all_started = true;
  for (size_t i = 0; i < counts.size(); ++i) {
    all_started = all_started && counts[i].started() >= group.parts[i].replicas;
    status.At("replicatedJobsStatus")
        .Push(Json::Object({{"name", group.parts[i].name},
                            {"active", counts[i].active},
                            {"ready", counts[i].ready},
                            {"succeeded", counts[i].succeeded},
                            {"failed", counts[i].failed},
                            {"suspended", 0}}));
  }
  const bool finished = state.outcome != Outcome::kNone;
  if (starts_in_order && (all_started || !finished)) {
    const std::string type = all_started ? "StartupPolicyCompleted" : "StartupPolicyInProgress";
    status.At("conditions").Push(Condition(type, true, "InOrder" + type, "", since));
  }
  if (state.restarts > 0)
    status.At("conditions").Push(ConditionOfRestart(state, all_started, since));
  if (!finished) return status;
  const Json verdict = ConditionOfOutcome(state, since);
  status.At("terminalState") = verdict["type"];
  status.At("conditions").Push(verdict);
  return status;
}

Dialect::Viewer ViewerOf(const Json& job_set) {
  return [outline = OutlineOfJobSet(job_set), in_order = StartsInOrder(job_set)](
             const Group& group, const GroupState& state, Instant since, const Members& members) {
    GroupView view{StatusOfJobSet(group, state, since, members, in_order)};
    view.pods = TallyPodsOfJobSet(outline, view.status);
    return view;
  };
}

Status Check(const Json& job_set) {
  if (const std::string field = FieldThatNeedsController(job_set); !field.empty())
    return Invalid(field + " needs JobSet's own controller");
  Status sound;
  CheckJobSet(Field(job_set, sound));
  return sound;
}

}  // namespace

const Dialect kJobSetDialect{.kind = "JobSet",
                             .record_prefix = kJobSetRecordPrefix,
                             .check = Check,
                             .group_of = GroupOf,
                             .viewer_of = ViewerOf,
                             .job_for = JobOfSet,
                             .service_for = ServiceFor,
                             .fixtures_for = [](const Json&, const Json&) { return Json::Items(); },
                             .member_name_in = MemberNameIn,
                             .read_member = ReadJobOfSet};

}  // namespace berth::agent
