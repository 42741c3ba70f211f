#pragma once

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_kind.h"
#include "common/json/yaml.h"
#include "common/kube/object.h"
#include "common/testing/results.h"
#include "worker-agent/group_tracker.h"

namespace berth::agent {

inline Owner East() { return {"hub", "east"}; }

// It plays the cluster, for the job ml/s. Every step is worked out by a new tracker, as if the
// agent had restarted.
class TestGroup {
 public:
  TestGroup(const char* api_version, const char* kind, const std::string& yaml) {
    Json manifest = Must(ParseDocument(yaml));
    manifest.At("apiVersion") = api_version;
    manifest.At("kind") = kind;
    manifest.At("metadata").At("namespace") = "ml";
    manifest.At("metadata").At("name") = "s";
    const ObjectRef object{api_version, std::string(KindNameOf(manifest)), "ml", "s"};
    record =
        RecordOf(Must(MarkedManifest(
                     East(), {.id = {"uid", 1}, .object = object, .manifest = manifest.Dump()})),
                 "key");
    record.At("metadata").At("namespace") = "ml";
    record.At("metadata").At("uid") = "record";
    Settle();
  }

  RemoteJob Shown() const {
    GroupTracker tracker(East());
    tracker.ObserveRecord(record, false);
    for (const auto& [name, job] : jobs) tracker.ObserveJob(job, false);
    tracker.EndJobList();
    return tracker.TakeChanged().at(0);
  }
  Json Status() const { return Must(Json::Parse(Shown().status)); }

  // Jobs that are deleted stay until Collect.
  void Settle() {
    for (auto next = Shown().advance; next; next = Shown().advance) Take(next->step);
  }

  void Collect(const std::string& name = "") {
    std::erase_if(jobs, [&](const auto& entry) {
      return IsDeleting(entry.second) && (name.empty() || entry.first == name);
    });
    Settle();
  }

  void Set(const std::string& name, const std::string& status) {
    jobs.at(name).At("status") = Must(ParseDocument(status));
    Settle();
  }
  void Ready(const std::string& name) { Set(name, "{active: 1, ready: 1}"); }
  void Succeed(const std::string& name) {
    Set(name, "conditions: [{type: Complete, status: 'True'}]");
  }
  void Fail(const std::string& name, const char* reason = "BackoffLimitExceeded",
            const char* message = "") {
    Set(name,
        std::format("conditions: [{{type: Failed, status: 'True', reason: {}, message: '{}'}}]",
                    reason, message));
  }
  // Its pod fails. One that just fails has no pod left, as after an eviction.
  void Exit(const std::string& name, int code, bool job_goes_on = false) {
    exit_codes_[UidOf(jobs.at(name))] = std::to_string(code);
    job_goes_on ? Set(name, "{failed: 1}") : Fail(name);
  }

  // Of those that are not being deleted.
  std::string Names() const {
    std::vector<std::string> names;
    for (const auto& [name, job] : jobs) {
      if (!IsDeleting(job)) names.push_back(name);
    }
    return Join(names, " ");
  }

  Json record;
  std::map<std::string, Json> jobs;
  Json::Items fixtures;
  int jobs_made = 0;

 private:
  void Take(const GroupStep& step) {
    const Recorded recorded = ReadRecord(record).value();
    GroupState state = step.record.value_or(recorded.state);
    for (const std::string& uid : step.examine) state.findings[uid] = exit_codes_[uid];
    if (step.make_fixtures) {
      for (Json& one : DialectOf(KindNameOf(recorded.job))->fixtures_for(recorded.job, record))
        fixtures.push_back(std::move(one));
      state.has_fixtures = true;
    }
    if (state != recorded.state) WriteState(state, Instant(), record);
    for (const auto& [name, uid] : step.remove)
      jobs.at(name).At("metadata").At("deletionTimestamp") = "9";
    for (const GroupStep::Seat& seat : step.create) {
      Json job = JobFor(seat, recorded, record);
      job.At("metadata").At("uid") = std::to_string(++jobs_made);
      const std::string name = job["metadata"]["name"].string();
      if (!jobs.emplace(name, std::move(job)).second) throw std::runtime_error(name + " exists");
    }
  }

  Labels exit_codes_;  // By the Job's UID.
};

}  // namespace berth::agent
