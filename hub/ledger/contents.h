#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "common/base/result.h"
#include "hub/model/records.h"

// What goes into the ledger, and what comes back at start.
namespace berth::hub {

// What the hub keeps in memory about each object that exists.
struct ObjectFacts {
  ObjectId id = 0;
  std::string uid;
  int64_t generation = 1;
  uint64_t digest = 0;
  uint64_t fixed_digest = 0;
  bool deleting = false;
  Instant created_at;
};

struct WorkerCredential {
  std::string token_digest;
  Instant token_expires_at;
  bool token_spent = false;
  std::string key_digest;     // Empty until an agent has joined.
  std::string cluster_marks;  // For a worker by kubeconfig; empty until its cluster has answered.

  bool joined() const { return !key_digest.empty() || !cluster_marks.empty(); }
  bool operator==(const WorkerCredential&) const = default;
};

enum class Role { kViewer, kUser, kAdmin, kChecker };
inline constexpr auto kRoleNames = NamesOf<Role>("viewer", "user", "admin", "checker");

struct UserToken {
  std::string name;
  std::string digest;
  Role role = Role::kViewer;
  std::set<std::string> namespaces;  // Empty for all.
  Instant created_at;
  std::optional<Instant> expires_at;
};

struct ObjectSaved {
  ObjectKey key;
  ObjectFacts entry;
  Instant at;
  Labels labels;
  std::string manifest;
  std::optional<WorkloadSpec> workload;
};

// Its status has changed, so watchers must hear of it.
struct ObjectTouched {
  ObjectId id = 0;
};

struct ObjectDeleting {
  ObjectId id = 0;
  Instant at;
};

struct ObjectDeleted {
  ObjectId id = 0;
  Instant at;
};

struct CredentialSaved {
  ObjectId worker = 0;
  WorkerCredential credential;
};

struct TokenSaved {
  UserToken token;
};

struct TokenRevoked {
  std::string name;
};

struct ClusterBound {
  std::string uid;
};

using Write = std::variant<Record, ObjectSaved, ObjectTouched, ObjectDeleting, ObjectDeleted,
                           CredentialSaved, TokenSaved, TokenRevoked, ClusterBound>;

struct Batch {
  std::vector<Write> writes;
  std::vector<ObjectId> manifests_wanted;
  int64_t workloads_version = 0;  // Kept only with some write.
};

using Manifests = std::map<ObjectId, std::string>;

struct Snapshot {
  struct Config {
    ObjectKey key;
    ObjectFacts entry;
    std::string manifest;
    std::optional<WorkerCredential> credential;
    std::string status;  // A JobFlow's.
  };
  struct Job {
    ObjectFacts entry;
    Workload workload;
    std::string finished_on;  // The worker of its last attempt, if it has finished.
  };

  ObjectId last_object_id = 0;
  std::string cluster_uid;
  int64_t workloads_version = 0;
  std::vector<Config> config;
  std::map<Kind, size_t> job_counts;  // Of its jobs and Workloads.
  // Gives those a few thousand at a time, oldest first, the deleted too; and then none. It reads
  // the ledger, which must stay open until then, and take no commit.
  std::move_only_function<Result<std::vector<Job>>()> next_jobs = [] { return std::vector<Job>(); };
  std::vector<Stray> strays;
  std::vector<ConsumptionSaved> consumptions;
  std::vector<UserToken> tokens;
  bool outdated = false;  // The ledger cannot know this; whoever opened it says.
};

}  // namespace berth::hub
