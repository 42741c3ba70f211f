#pragma once

#include <memory>

#include "worker-agent/cluster_api.h"
#include "worker-agent/remote_job.h"

namespace berth::agent {

// Sees to the objects that a job needs beside it. It changes and deletes only copies that it has
// made, and passes over a kind that it may not read. It must outlive its calls.
class Companions {
 public:
  Companions(const ClusterApi& api, const Owner& owner) : api_(api), owner_(owner) {}

  // Done once each copy is there and up to date, and nothing that is required is missing.
  void Supply(const Order& order, OperationDone done);
  // Done once none of them is there as a copy.
  void Collect(const Order& order, OperationDone done);

 private:
  struct Errand;
  using ErrandPtr = std::shared_ptr<Errand>;

  void SupplyNext(const ErrandPtr& errand);
  void Copy(const ErrandPtr& errand, const Json& existing);
  void CollectNext(const ErrandPtr& errand);
  Result<Json> MarkedCopy(const Companion& companion, const std::string& ns) const;

  const ClusterApi& api_;
  const Owner& owner_;
};

}  // namespace berth::agent
