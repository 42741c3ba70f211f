// Operator: taking the next step of a job that runs as plain Jobs.

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_kind.h"
#include "common/kube/object.h"
#include "worker-agent/operator.h"

namespace berth::agent {

using Verdict = OperationResult::Verdict;

// So that a removal, which waits for this operation, need not wait for thousands of Jobs.
constexpr size_t kMembersAtATime = 100;

namespace {

// The first that is not zero. A pod that failed with none, as by its deadline, has 0.
int64_t ExitCodeOf(const Json& pod) {
  for (const char* list : {"containerStatuses", "initContainerStatuses"}) {
    for (const Json& container : pod["status"][list].items()) {
      if (const int64_t code = container["state"]["terminated"]["exitCode"].integer(); code != 0)
        return code;
    }
  }
  return 0;
}

}  // namespace

struct Operator::Muster {
  Json record;
  Recorded recorded;

  const Dialect& dialect() const { return *DialectOf(KindNameOf(recorded.job)); }
};

// The step was worked out from watches, which may lag. It is void if the record has changed since.
void Operator::Advance(const ErrandPtr& errand) {
  FindAs(errand, kRecordKind, [this, errand](const Json& record, bool is_this_attempt) {
    const auto& [version, step] = *errand->operation.advance;
    std::optional<Recorded> recorded = is_this_attempt ? ReadRecord(record) : std::nullopt;
    if (!recorded || record["metadata"]["resourceVersion"].string() != version)
      return errand->done({});
    if (step.record) return Record(errand, record, *step.record);
    if (!step.remove.empty()) {
      Json::Items jobs;
      for (const auto& [name, uid] : step.remove)
        jobs.push_back(Json::Object({{"name", name}, {"uid", uid}}));
      return Delete(errand, "Job", std::move(jobs), [errand] { errand->done({}); });
    }
    const auto muster = std::make_shared<const Muster>(Muster{record, *std::move(recorded)});
    if (!step.examine.empty()) return Examine(errand, muster);
    if (record_key_.empty())
      return errand->done({Verdict::kNotYet, "the agent has yet to hear from the hub"});
    if (!IsSealed(record, record_key_))
      return errand->done({Verdict::kRefused, "its record there has been altered"});
    if (!step.make_fixtures) return CreateService(errand, muster);
    CreateFixtures(errand, muster, muster->dialect().fixtures_for(muster->recorded.job, record));
  });
}

void Operator::Record(const ErrandPtr& errand, Json record, const GroupState& state) const {
  WriteState(state, api_.now(), record);
  const std::string path =
      CollectionOf(kRecordKind, errand->object().ns) + "/" + record["metadata"]["name"].string();
  api_.call({"PUT", path, record.Dump()}, [errand](const Result<ApiResponse>& answer) {
    Succeeded(answer) || HasStatus(answer, 409) ? errand->done({}) : errand->TryAgain(answer);
  });
}

// A Job fails in the same way whether its pod has failed or was taken from it.
void Operator::Examine(const ErrandPtr& errand, const std::shared_ptr<const Muster>& muster) {
  const std::string target = std::format("{}?labelSelector={}&fieldSelector=status.phase=Failed",
                                         CollectionOf("Pod", errand->object().ns),
                                         owner_.LabelSelector(errand->order().id));
  api_.call({.target = target}, [this, errand, muster](const Result<ApiResponse>& answer) {
    if (!Succeeded(answer)) return errand->TryAgain(answer);
    const std::set<std::string>& jobs = errand->operation.advance->step.examine;
    GroupState state = muster->recorded.state;
    for (const std::string& uid : jobs) state.findings[uid] = "";
    for (const Json& pod : answer->body["items"].items()) {
      const std::string& uid = ControllerOf(pod)["uid"].string();
      if (!jobs.contains(uid) || IsDeleting(pod) || IsTrue(pod["status"], "DisruptionTarget"))
        continue;
      state.findings[uid] = std::to_string(ExitCodeOf(pod));
    }
    Record(errand, muster->record, state);
  });
}

void Operator::CreateFixtures(const ErrandPtr& errand, const std::shared_ptr<const Muster>& muster,
                              Json::Items left) {
  if (left.empty()) {
    GroupState state = muster->recorded.state;
    state.has_fixtures = true;
    return Record(errand, muster->record, state);
  }
  const Json fixture = std::move(left.back());
  left.pop_back();
  api_.call({"POST", CollectionOf(fixture["kind"].string(), errand->object().ns), fixture.Dump()},
            [this, errand, muster, left = std::move(left)](const Result<ApiResponse>& answer) {
              Succeeded(answer) || HasStatus(answer, 409) ? CreateFixtures(errand, muster, left)
                                                          : errand->done(VerdictOnFailure(answer));
            });
}

// One that exists will do, whoever made it, as it would for the kind's own controller. It is looked
// for first, as a full ResourceQuota is reported before a name that is taken.
void Operator::CreateService(const ErrandPtr& errand, const std::shared_ptr<const Muster>& muster) {
  const Json service = muster->dialect().service_for(muster->recorded.job, muster->record);
  if (service.is_null()) return CreateMembers(errand, muster, 0);
  const std::string collection = CollectionOf("Service", errand->object().ns);
  const auto go_on = [this, errand, muster](const Result<ApiResponse>& answer) {
    Succeeded(answer) || HasStatus(answer, 409) ? CreateMembers(errand, muster, 0)
                                                : errand->done(VerdictOnFailure(answer));
  };
  api_.call({.target = collection +
                       "?fieldSelector=metadata.name=" + service["metadata"]["name"].string()},
            [this, go_on, collection, service](const Result<ApiResponse>& answer) {
              if (!Succeeded(answer) || !answer->body["items"].items().empty())
                return go_on(answer);
              api_.call({"POST", collection, service.Dump()}, go_on);
            });
}

void Operator::CreateMembers(const ErrandPtr& errand, const std::shared_ptr<const Muster>& muster,
                             size_t next) {
  const std::vector<GroupStep::Seat>& seats = errand->operation.advance->step.create;
  if (next == std::min(seats.size(), kMembersAtATime)) return errand->done({});
  const Json job = JobFor(seats[next], muster->recorded, muster->record);
  const std::string collection = CollectionOf("Job", errand->object().ns);
  const std::string name = job["metadata"]["name"].string();
  const auto look_at_namesake = [this, errand, muster, next,
                                 name](const Result<ApiResponse>& answer) {
    if (!Succeeded(answer)) return errand->TryAgain(answer);
    const Json& other = answer->body;
    const std::optional<AttemptId> attempt = owner_.AttemptOf(other["metadata"]["labels"]);
    if (attempt == errand->order().id) return CreateMembers(errand, muster, next + 1);
    errand->done({attempt || IsDeleting(other) ? Verdict::kRefusedForNow : Verdict::kRefused,
                  std::format("a Job named {} already exists there in namespace {}", Quote(name),
                              Quote(errand->object().ns)),
                  attempt});
  };
  api_.call({"POST", collection + std::string(kCreateTimeoutQuery), job.Dump()},
            [this, errand, muster, next, look_at_namesake,
             path = collection + "/" + name](const Result<ApiResponse>& answer) {
              if (HasStatus(answer, 409)) return api_.call({.target = path}, look_at_namesake);
              Succeeded(answer) ? CreateMembers(errand, muster, next + 1)
                                : errand->done(VerdictOnFailure(answer));
            });
}

}  // namespace berth::agent
