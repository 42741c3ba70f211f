#pragma once

#include <array>
#include <deque>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/jobs/job_kind.h"
#include "hub/model/objects.h"

namespace berth::hub {

inline constexpr std::string_view kKueue = "kueue.x-k8s.io/v1beta2";
inline constexpr std::string_view kKueueV1beta1 = "kueue.x-k8s.io/v1beta1";

inline constexpr std::string_view kVolcanoQueueApi = "scheduling.volcano.sh/v1beta1";
inline constexpr std::string_view kVolcanoFlowApi = "flow.volcano.sh/v1alpha1";

// The names that one kind of object goes by.
struct KindInfo {
  Kind kind;
  std::string_view name;  // As KindNameOf gives it, and the ledger has it.
  std::string_view api_version;
  std::string_view plural;  // As in the hub's URLs.
  bool namespaced;
  std::array<std::string_view, 3> short_names;
  const JobKind* job = nullptr;  // If it is a kind of job.

  // As a manifest and an API server have them. They differ from those above only for Volcano's Job.
  std::string_view written() const { return job != nullptr ? job->written : name; }
  std::string_view cluster_plural() const { return job != nullptr ? job->plural : plural; }
  std::string_view group() const;
  // As kubectl prints it: "job.batch".
  std::string QualifiedName() const;
};

// From a list of descriptions of kinds of job. Refuses one that has the name of any other kind.
std::vector<JobKind> ReadMoreKinds(const Field& list);
// In place of AddJobKinds, and on the same terms.
void AddKinds(std::vector<JobKind> kinds);

const std::deque<KindInfo>& AllKinds();
const KindInfo& InfoOf(Kind kind);

// Each gives null if there is none.
const KindInfo* KindNamed(std::string_view name);
const KindInfo* KindWithPlural(std::string_view plural);
// Any spelling that kubectl takes: "Job", "jobs", "job.batch", "cq".
const KindInfo* KindTypedAs(std::string_view word);

// Where an API server keeps the object; with no name, its collection.
std::string ClusterPathOf(const ObjectKey& key);

// Job "train" in namespace "ml"
std::string Describe(const ObjectKey& key);
Error NotFound(const ObjectKey& key);

}  // namespace berth::hub
