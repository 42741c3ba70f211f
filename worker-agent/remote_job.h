#pragma once

#include <optional>
#include <string>

#include "common/json/json.h"
#include "common/protocol/attempt.h"
#include "worker-agent/operation.h"

// The marks that Berth puts on what it makes in a cluster, and what it reads back.
namespace berth::agent {

inline constexpr std::string_view kHubLabel = "berth.dev/hub";
inline constexpr std::string_view kWorkerLabel = "berth.dev/worker";
inline constexpr std::string_view kJobUidLabel = "berth.dev/job-uid";
inline constexpr std::string_view kAttemptLabel = "berth.dev/attempt";
inline constexpr std::string_view kReceiptAnnotation = "berth.dev/receipt";
// On a companion's copy: its own NAMESPACE/NAME, which tells it from a copy that a user has made of
// it.
inline constexpr std::string_view kCopyAnnotation = "berth.dev/copy";
// On the pods of a job that has several pod sets: the index of theirs.
inline constexpr std::string_view kPodSetLabel = "berth.dev/pod-set";
// What stands for a job that runs as plain Jobs.
inline constexpr std::string_view kRecordKind = "ConfigMap";

// Whose objects an agent looks after. Two hubs, or two workers, may share one cluster.
struct Owner {
  std::string hub_id;
  std::string worker;
  Selector nodes;  // Its pods go only to these.

  // Nothing unless these labels, of a Job or a pod, mark it as this owner's.
  std::optional<AttemptId> AttemptOf(const Json& labels) const;
  void Mark(Json& labels) const;
  void Mark(Json& labels, const AttemptId& id, Door door) const;
  bool HasMarked(const Json& labels) const;
  std::string LabelSelector() const;
  std::string LabelSelector(const AttemptId& id) const;
};

// A job or ProvisioningRequest that this agent made, without the bulk of it.
struct RemoteJob {
  AttemptId id;
  ObjectRef object;
  std::string remote_uid;
  bool deleting = false;
  Outcome outcome = Outcome::kNone;
  int32_t succeeded = 0;
  bool has_pods = false;  // Active or terminating. Of any kind but Job: all of them, and ready.
  bool had_pods = false;
  std::string status;
  std::string receipt;
  PodTally pods;
  Provision provision;
  Duration fence_after{};
  std::vector<Reference> companions;
  std::string seen_as = "Job";
  bool in_doubt = false;  // Only its marks are known for now.
  std::shared_ptr<const Advance> advance;
};

// The Job controller could not create a pod.
struct PodTrouble {
  std::string job_remote_uid;
  std::string message;
  bool lasting = false;  // Waiting will not help.
  bool fresh = false;    // It happened just now, and was not found in a list.
  std::string job_name;

  struct OfMember {
    AttemptId attempt;
    bool has_pods = false;
    bool had_pods = false;
  };
  std::optional<OfMember> member;  // If the Job is one of a JobSet's, or of a Volcano job's.
};

// The agent's allow-list: the kinds of job that it knows, and ProvisioningRequests.
bool MayMake(const ObjectRef& object);
// It may run as plain Jobs.
bool IsGroup(const ObjectRef& object);

// The order's manifest, marked on the object and on its pod templates. Refuses a kind that is not
// on the allow-list, and a manifest that names another object than the order does.
Result<Json> MarkedManifest(const Owner& owner, const Order& order);

// Where the API server keeps objects of a kind on the allow-list, or of one that they need. With no
// namespace, those of the whole cluster.
std::string CollectionOf(std::string_view kind, std::string_view ns = "");

std::vector<Reference> CompanionsOf(const Order& order);

// Nothing unless this owner made it. A user's renamed copy of one does not count. Of a record it
// gives only the marks.
std::optional<RemoteJob> ReadRemote(const Owner& owner, std::string_view kind, const Json& object);

// These two are for a batch/v1 Job.
Outcome OutcomeOfRemoteJob(const Json& job);
bool HasHadPods(const Json& status);

// From a FailedCreate Event.
PodTrouble ReadPodTrouble(const Json& event, bool fresh);

// True for a refusal that the cluster lifts by itself, such as a full ResourceQuota.
bool IsPassingRefusal(std::string_view message);

}  // namespace berth::agent
