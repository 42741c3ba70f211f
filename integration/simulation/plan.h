#pragma once

#include <vector>

#include "common/jobs/job_kind.h"
#include "hub/server/settings.h"

// What a seed's users want, and its manifests.
namespace berth::sim {

inline constexpr const char* kNamespace = "ml";
inline constexpr const char* kHome = "home";  // The management cluster.
// Every pod asks for one CPU. These are the most that the two queues, which share a cohort, are
// given.
inline constexpr int kQuotaMax = 6;
inline constexpr int kBorrowingLimit = 3;
inline constexpr const char* kQueues[] = {"a", "b"};

enum class Shape { kEmbedded, kDispatching, kReplicated, kStandalone };
inline constexpr auto kShapeNames =
    NamesOf<Shape>("embedded", "dispatching", "replicated", "standalone");

struct QueuePlan {
  std::string name;
  int quota = kQuotaMax;
  std::string stop_policy = "None";
  bool is_strict = false;
  bool preempts = false;
  bool provisions = false;
};

struct JobPlan {
  std::string id;  // No other job ever has it, though one may have its name.
  std::string name;
  const JobKind* kind = nullptr;  // Null for plain pods.
  Door door = Door::kDirect;
  std::string queue;
  hub::LossPolicy on_loss = hub::LossPolicy::kRequeue;
  int pods = 1;
  int seconds = 1;
  bool fails = false;
  bool is_urgent = false;
  bool has_ttl = false;
  bool has_settings = false;  // A ConfigMap that travels with it.
  bool shrinks = false;
  bool is_active = true;
  std::string after;

  bool ever_ends() const { return kind == nullptr || !kind->succeeded.empty(); }
};

hub::Settings SettingsFor(Shape shape);

// All but the queues and the workers.
std::vector<Json> CommonConfig();
std::vector<Json> ManifestsOf(const QueuePlan& queue);
Json WorkerManifest(const std::string& name, const Json& spec);
// One, but for a group of pods. Those of the cluster's door are as its webhook would leave them.
std::vector<Json> ManifestsOf(const JobPlan& job, bool is_dispatched);

}  // namespace berth::sim
