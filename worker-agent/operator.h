#pragma once

#include <set>
#include <string>

#include "worker-agent/cluster_api.h"
#include "worker-agent/companions.h"
#include "worker-agent/group_record.h"
#include "worker-agent/namespace_gate.h"
#include "worker-agent/remote_job.h"

namespace berth::agent {

// Carries out operations as calls to the cluster's API. It deletes only what it has just read and
// found to be its own, and only under that object's UID. It must outlive its calls.
class Operator {
 public:
  Operator(ClusterApi api, Owner owner, NamespaceRule namespaces);

  // Calls `done` once, perhaps from inside this call.
  void Run(Operation operation, OperationDone done);

  // Jobs are made only from a record that was sealed with this, as others may write ConfigMaps too.
  void SetRecordKey(std::string key) { record_key_ = std::move(key); }

 private:
  // One operation, as it goes from call to call.
  struct Errand {
    Operation operation;
    OperationDone done;

    const Order& order() const { return operation.order; }
    const ObjectRef& object() const { return operation.order.object; }
    void DoneIf(bool is_done) const;
    void TryAgain(const Result<ApiResponse>& failed) const;
  };
  using ErrandPtr = std::shared_ptr<const Errand>;
  // `found` is null if nothing has the name.
  using ObjectFound = std::function<void(const Json& found, bool is_this_attempt)>;
  using PartsFound = std::function<void(const Json::Items& parts)>;
  struct Muster;

  // operator.cpp
  void Create(const ErrandPtr& errand);
  void Post(const ErrandPtr& errand, std::string_view kind, std::string body);
  void ExplainConflict(const ErrandPtr& errand);
  // The attempt's object, or else its record.
  void Find(const ErrandPtr& errand, ObjectFound then);
  void FindAs(const ErrandPtr& errand, std::string_view kind, ObjectFound then);

  // removing.cpp
  void AwaitPods(const ErrandPtr& errand);
  void Remove(const ErrandPtr& errand);
  void RemoveObject(const ErrandPtr& errand);
  void Sweep(const ErrandPtr& errand, std::vector<std::string_view> kinds,
             const std::string& stranger_uid);
  void FindParts(const ErrandPtr& errand, std::string_view kind, const std::string& other_filter,
                 const std::string& stranger_uid, PartsFound then);
  // Each is given by its metadata. `then` is called unless one fails.
  void Delete(const ErrandPtr& errand, std::string_view kind, Json::Items objects,
              const std::function<void()>& then);

  // advancing.cpp
  void Advance(const ErrandPtr& errand);
  void Record(const ErrandPtr& errand, Json record, const GroupState& state) const;
  void Examine(const ErrandPtr& errand, const std::shared_ptr<const Muster>& muster);
  void CreateFixtures(const ErrandPtr& errand, const std::shared_ptr<const Muster>& muster,
                      Json::Items left);
  void CreateService(const ErrandPtr& errand, const std::shared_ptr<const Muster>& muster);
  void CreateMembers(const ErrandPtr& errand, const std::shared_ptr<const Muster>& muster,
                     size_t next);

  ClusterApi api_;
  Owner owner_;
  std::string record_key_;
  NamespaceGate gate_;
  Companions companions_{api_, owner_};
};

}  // namespace berth::agent
