#pragma once

#include <functional>
#include <set>

#include "common/kube/optional_watch.h"
#include "hub/management/object_store.h"

namespace berth::hub {

// One kind of the management cluster's objects, kept current by a watch.
class Collection {
 public:
  struct Options {
    std::string api_version;
    std::string kind;
    std::string path;
    // Which objects are worth their memory. One that has been kept stays, whatever it becomes.
    std::function<bool(const Json&)> keeps = [](const Json&) { return true; };
    Discovery* discovery = nullptr;  // For a kind that the cluster may not serve.
    bool ignored = false;            // It is not watched, and stays empty.
  };

  // `on_news` runs after any change of an object or of health.
  Collection(KubeClient& client, Options options, std::function<void()> on_news);

  // As Watcher's least_version, with 0 for none. Call it before the loop next runs.
  void ListFirstAsOf(std::function<int64_t()> least) { least_version_ = std::move(least); }

  const ObjectStore& objects() const { return store_; }
  Json Get(const Name& name) const { return store_.Get(name); }
  std::shared_ptr<const Json> Peek(const Name& name) const { return store_.Peek(name); }
  // An error unless it has been listed, and its watch is open.
  const Status& health() const { return health_; }
  // The answer to a write of the hub's own.
  void Wrote(const Json& object);

  void MarkChanged(const Name& name) { changed_.insert(name); }
  // Those that have changed or gone since the last call, oldest first.
  std::vector<Name> TakeChanged();

 private:
  Watcher::Handlers Handlers();
  void OnObject(Watcher::Change change, const Json& object);
  Json WithType(Json object) const;

  Options options_;
  std::function<void()> on_news_;
  std::function<int64_t()> least_version_ = [] { return 0; };
  ObjectStore store_;
  std::set<Name> changed_;
  Status health_;
  // Unless it is ignored, it has one of these.
  std::optional<Watcher> watcher_;
  std::optional<OptionalWatch> optional_watch_;
};

}  // namespace berth::hub
