#pragma once

#include "common/json/json.h"
#include "integration/simulation/scheduler.h"

namespace berth::sim {

// A resource is a plural and a group, as in these.
inline constexpr const char* kJobs = "jobs.batch";
inline constexpr const char* kPods = "pods.";

using ObjectPtr = std::shared_ptr<const Json>;

std::string ResourceOf(const Json& object);
const std::string& NameOf(const Json& object);
bool HasEnded(const Json& pod);
// It has neither ended, nor is held back by a gate.
bool IsLive(const Json& pod);

struct Writer {
  std::string name;
  bool is_berth = false;
  bool is_late = false;  // It had given up on the call, or died.
};

struct Change {
  std::string resource;
  ObjectPtr before;  // Null for a creation.
  ObjectPtr after;   // For a deletion, its last state.
  bool is_deletion = false;
  Writer writer;
};

// A cluster's objects, with Kubernetes' rules for versions, finalizers and deletion.
class Store {
 public:
  using Objects = std::map<std::string, ObjectPtr>;  // By NAMESPACE/NAME.

  void OnChange(std::function<void(const Change&)> listener);

  // Null if it has that name already.
  ObjectPtr Create(const std::string& resource, Json object, const Writer& writer);
  // Replaces the object of that name, or creates it.
  ObjectPtr Put(const std::string& resource, Json object, const Writer& writer);
  // `policy` is a propagationPolicy.
  void Delete(const std::string& resource, const Json& object, std::string_view policy,
              const Writer& writer);

  ObjectPtr Find(const std::string& resource, const std::string& ns, const std::string& name) const;
  // A copy, so that the store may be changed while it is walked.
  std::vector<ObjectPtr> List(const std::string& resource) const;
  std::vector<std::pair<std::string, ObjectPtr>> ListAll() const;
  int64_t version() const { return version_; }

 private:
  ObjectPtr Write(const std::string& resource, ObjectPtr before, Json object, const Writer& writer);

  std::map<std::string, Objects> resources_;
  int64_t version_ = 1;
  std::vector<std::function<void(const Change&)>> listeners_;
};

}  // namespace berth::sim
