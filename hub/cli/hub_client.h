#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/kube/client.h"
#include "hub/cli/targets.h"

namespace berth::cli {

// The hub's API, for a program that does one thing at a time.
class HubClient {
 public:
  // --config, $BERTH_CONFIG, or admin.conf in the hub's default folder.
  static Path ConfigFile(const Options& options);
  // --token or --kubeconfig replaces that file's credential. If it has none, a plugin takes
  // kubectl's.
  static Result<std::unique_ptr<HubClient>> Open(const Options& options);

  // An error means that the hub did not answer.
  Result<ApiResponse> Send(ApiRequest request);
  Result<Json> Call(ApiRequest request) { return SuccessOf(Send(std::move(request))); }

  // Visits the target's one object, or every page of its list.
  Status ForEach(const Target& target, const std::function<void(const Json&)>& visit);

  // Says that it is the hub that could not be reached.
  Error Explain(const Error& error) const;

  KubeClient& client() { return *client_; }
  const std::string& authority() const { return authority_; }

 private:
  std::string authority_;
  EventLoop loop_;
  std::unique_ptr<KubeClient> client_;
};

}  // namespace berth::cli
