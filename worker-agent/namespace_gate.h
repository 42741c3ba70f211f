#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "worker-agent/cluster_api.h"

namespace berth::agent {

// Where an agent may make Jobs.
struct NamespaceRule {
  enum class Kind {
    // In `default`, in a namespace that it creates, and in one that is labelled or listed.
    kOptIn,
    kAny,       // Wherever its credential may. It creates a missing namespace if it can.
    kExisting,  // In any that exists.
  };

  Kind kind = Kind::kOptIn;
  std::set<std::string> listed;
};

// The agent's last word on where Jobs are made. It never changes or deletes a namespace.
class NamespaceGate {
 public:
  NamespaceGate(const ClusterApi& api, std::string hub_id, NamespaceRule rule)
      : api_(api), hub_id_(std::move(hub_id)), rule_(std::move(rule)) {}

  // Done once the namespace exists and may be used; it may call `done` at once. A yes is remembered
  // for a few seconds. A refusal always comes from a fresh read, and names the remedy.
  void Open(const std::string& ns, OperationDone done);

 private:
  void Read(const std::string& ns);
  void Create(const std::string& ns);
  OperationResult Judge(const std::string& ns, const Json& object) const;
  void Answer(const std::string& ns, const OperationResult& result);

  const ClusterApi& api_;
  std::string hub_id_;
  NamespaceRule rule_;
  std::map<std::string, Instant> open_until_;
  std::map<std::string, std::vector<OperationDone>> waiting_;
};

}  // namespace berth::agent
