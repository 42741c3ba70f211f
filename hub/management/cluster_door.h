#pragma once

#include "hub/management/management.h"

namespace berth::hub {

// What became of a request's objects. With a rejection, `applied` has those that were stored all
// the same.
struct ApplyOutcome {
  std::vector<Applied> applied;
  std::optional<Rejection> rejection;
};

// Changes made through the hub's API, on a hub that has a management cluster. What that cluster is
// the truth for is written there, and the engine has it by the time of the answer. A user's writes
// go under their own token, so that the cluster's policies and audit see them; with an empty
// `authorization` they go under the hub's.
class ClusterDoor {
 public:
  using Done = std::function<void(const Status&)>;

  // `as_user` must have no credential of its own.
  ClusterDoor(Management& management, KubeClient& as_user)
      : management_(management), as_user_(as_user) {}

  // Every object is tried in a dry run before any is stored. Direct jobs are stored last.
  void Apply(std::vector<Manifest> manifests, bool dry_run, const std::string& authorization,
             std::function<void(ApplyOutcome)> done);
  // For anything but a direct job.
  void Delete(const ObjectKey& key, bool force, const std::string& authorization, const Done& done);

  // A merge patch.
  void Patch(const ObjectKey& key, const Json& patch, const std::string& authorization,
             const Done& done);

  void EnsureWorker(const std::string& name, const Done& done);
  // Writes the worker's credential from the engine to its Worker object.
  void SaveEnrollment(const std::string& name, const Done& done);

 private:
  struct Application;
  using ApplicationPtr = std::shared_ptr<Application>;

  Status CompleteDirectJob(Manifest& manifest) const;
  void Continue(const ApplicationPtr& application);
  void OnApplied(const ApplicationPtr& application, const Result<ApiResponse>& answer);
  std::optional<Rejection> ApplyJobs(Application& application, bool dry_run) const;
  void Call(ApiRequest request, const std::string& authorization, ApiDone done);
  void Absorb(Kind kind, const Json& object);

  Management& management_;
  KubeClient& as_user_;
  Lifetime lifetime_;
};

}  // namespace berth::hub
