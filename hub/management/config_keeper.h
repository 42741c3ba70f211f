#pragma once

#include <map>

#include "hub/management/keeping.h"

namespace berth::hub {

// Keeps queues, flavors, workers and the rest of the configuration. An object that the hub cannot
// honour counts as deleted, and its status says why.
class ConfigKeeper {
 public:
  // How long a worker whose object was deleted has to clear its cluster, before it is revoked.
  static constexpr Duration kClearingTime = 1min;

  explicit ConfigKeeper(const Keeping& keeping) : keeping_(keeping) {}

  // With `first`, an object that is being deleted is kept until FinishFirstImport, so that the jobs
  // which use it can be charged to it in between.
  void Import(const ObjectKey& key, bool first);
  void FinishFirstImport();
  // Revokes the workers that have had their time to leave. False if none is leaving.
  bool HurryLeavers();

  std::optional<Step> Plan(const ObjectKey& key) const;
  // A Worker's status.enrollment, from the engine.
  Json EnrollmentOf(const std::string& worker) const;

 private:
  void ImportWorker(const ObjectKey& key, const Json& object, Manifest manifest);
  void Drop(const ObjectKey& key, bool first);
  bool IsByKubeconfig(const ObjectKey& key) const;
  Json StatusFor(const ObjectKey& key, const Json& object) const;

  const Keeping& keeping_;
  std::map<ObjectKey, std::string> faults_;
  std::vector<ObjectKey> deleting_at_first_;
  std::map<std::string, std::string> enrolled_uids_;  // Workers whose enrollment has been read.
  std::map<std::string, Instant> leavers_;
};

}  // namespace berth::hub
