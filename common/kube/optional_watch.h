#pragma once

#include <memory>
#include <set>

#include "common/kube/watcher.h"

namespace berth {

// Asks a cluster now and then which APIs it has, for as long as any is wanted.
class Discovery {
 public:
  static constexpr Duration kAskEvery = 3s;

  explicit Discovery(KubeClient& client) : client_(client), timer_(client.loop()) {}

  // Calls `then` once the cluster lists that group and version.
  void Await(std::string api_version, std::function<void()> then);
  // For when those who waited are gone.
  void ForgetAll() { awaited_.clear(); }

 private:
  void Ask();
  void OnAnswer(const Result<Json>& groups);

  KubeClient& client_;
  std::multimap<std::string, std::function<void()>> awaited_;
  Timer timer_;
  Lifetime lifetime_;
};

// A Watcher of a kind that the cluster may not serve, or may only come to. Such a kind is shown as
// an empty list that is healthy. Only the collection's own answer says so: an API server that has
// just started may list too few APIs.
class OptionalWatch {
 public:
  struct Options {
    std::string api_version;
    Watcher::Options watch;
    // Then that is no fault either, and says nothing of which objects exist.
    bool may_be_forbidden = false;
  };

  OptionalWatch(KubeClient& client, Discovery& discovery, Options options,
                Watcher::Handlers handlers);

  bool served() const { return served_; }
  bool forbidden() const { return forbidden_; }
  // Looks now, if it is waiting for the kind to appear.
  void LookAgain();
  std::string resource_version() const { return watcher_ ? watcher_->resource_version() : ""; }

 private:
  void Start();
  void OnHealth(const Status& status);

  KubeClient& client_;
  Discovery& discovery_;
  Options options_;
  Watcher::Handlers handlers_;
  std::unique_ptr<Watcher> watcher_;
  bool served_ = false;
  bool absent_ = false;
  bool forbidden_ = false;
  bool awaits_discovery_ = false;
  Lifetime lifetime_;
};

}  // namespace berth
