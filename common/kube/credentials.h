#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "common/kube/kubeconfig.h"
#include "common/net/event_loop.h"

namespace berth {

struct Credential {
  std::string authorization;  // The header's value, or empty.
  std::string certificate;
  std::string private_key;

  bool operator==(const Credential&) const = default;
};

// Keeps the credential of a ClusterAccess current: files are read again every minute, and a plugin
// is run, off the loop's thread, when its last answer is about to expire.
class CredentialSource {
 public:
  using Done = std::move_only_function<void(const Result<Credential>&)>;

  CredentialSource(EventLoop& loop, ClusterAccess access);

  // May call `done` at once. Callers that ask during one run of the plugin share its answer.
  void Get(Done done);

  // The server refused `used`. Unless it has been replaced already, the next Get fetches it anew.
  void Invalidate(const Credential& used);

 private:
  Result<Credential> ReadFiles() const;
  void RunPlugin();
  void OnPluginOutput(const Result<std::string>& output);

  EventLoop& loop_;
  ClusterAccess access_;
  Result<Credential> current_ = Credential();
  Instant fresh_until_;  // By the wall clock, as a plugin's expiry is.
  std::vector<Done> waiting_;
  Lifetime lifetime_;
  std::jthread plugin_thread_;
};

}  // namespace berth
