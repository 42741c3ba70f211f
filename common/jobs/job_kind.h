#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "common/json/path.h"

// The kinds of job, as schema/job-kinds.yaml describes them. docs/kinds.md has the format.
namespace berth {

inline constexpr std::string_view kVolcanoJobApi = "batch.volcano.sh/v1alpha1";
// Berth's name for Volcano's Job, in the ledger, the protocol and messages.
inline constexpr std::string_view kVolcanoJob = "VolcanoJob";

// Berth's name for the kind of an object, or of an owner reference. No two kinds share one.
std::string_view KindNameOf(const Json& object);

// Something that an object may show: a condition that is True, or one of some values at a path.
struct Sign {
  std::string condition;
  JsonPath path;
  Json::Items values;
  bool negated = false;

  bool IsShownBy(const Json& object) const;
};
using Signs = std::vector<Sign>;

// True if there are none.
bool ShowsAll(const Json& object, const Signs& signs);

struct JobKind {
  // The largest of some numbers.
  struct Factor {
    std::vector<JsonPath> paths;
    int64_t least = -1;
  };
  struct PodSetRule {
    JsonPath at;
    bool each = false;  // `at` is a list or a map, with a pod set in each of its items.
    std::string name;
    Signs when;
    // The rest are paths within the item.
    JsonPath name_from;
    JsonPath pod_template;
    std::optional<JsonPath> job_spec;
    std::vector<Factor> factors;  // Of its count.
    Signs has_sidecar_when;
    Json sidecar_requests;  // Of a container that the kind's controller adds.
  };
  struct Default {
    JsonPath path;
    Json value;
    Signs when;
  };
  struct Refusal {
    Sign sign;
    std::string because;
  };

  size_t index = 0;  // In JobKinds().
  std::string api_version;
  std::string name;     // As KindNameOf gives it.
  std::string written;  // As a manifest has it.
  std::string plural;
  // Each of these five is empty if the kind has no such field.
  JsonPath suspend;
  JsonPath managed_by;
  JsonPath ttl;
  JsonPath priority_class;
  JsonPath message;
  std::string controller;  // The value of managedBy that means the kind's own controller.
  std::vector<PodSetRule> pod_sets;
  std::vector<Default> defaults;
  std::vector<Refusal> refusals;
  Signs ready;
  Signs suspended;
  Signs succeeded;  // With none, it never does.
  Signs failed;
  Signs needs_no_quota;  // With none, it always does.
  Json description;      // As it was given.

  bool is_job() const { return index == 0; }
  bool is_job_set() const { return index == 1; }
  bool is_volcano() const { return index == 2; }
  std::string_view group() const;
  // "RayJob.v1.ray.io"
  std::string FullName() const;
  // With no namespace, that of the whole cluster.
  std::string Collection(std::string_view ns = "") const;
};

// Those that are compiled in, and then those that have been added.
const std::deque<JobKind>& JobKinds();
// Null if there is none. An empty `api_version` matches any.
const JobKind* FindJobKind(std::string_view name, std::string_view api_version = "");
// The object must be of one.
const JobKind& JobKindOf(const Json& object);

// From a list of descriptions. Refuses a name or a plural that another kind has.
std::vector<JobKind> ReadJobKinds(const Field& list);
// For the rest of the process's life. Call it before there is a second thread.
void AddJobKinds(std::vector<JobKind> kinds);

}  // namespace berth
