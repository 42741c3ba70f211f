#pragma once

#include "common/kube/watcher.h"
#include "common/net/http_server.h"

namespace berth::hub {

// Where the API server says how those behind it can know it, and the key of its authority there.
inline constexpr std::string_view kFrontProxyMap = "extension-apiserver-authentication";
inline constexpr std::string_view kFrontProxyAuthority = "requestheader-client-ca-file";

// The management cluster's API server, as it passes on its users' requests for an aggregated API.
// It shows a certificate of its own, and names the user in headers.
class FrontProxy {
 public:
  explicit FrontProxy(KubeClient& client) : client_(client) {}

  // From now on, the server takes it as a guest.
  void Start(TlsContextPtr server);

  // For a guest's request. Gives Kubernetes' UserInfo.
  Result<Json> Identify(Exchange& exchange) const;

 private:
  void Follow(const Json& data);
  std::vector<std::string> Listed(std::string_view key) const;

  KubeClient& client_;
  TlsContextPtr server_;
  Json data_;
  std::optional<Watcher> watcher_;
};

}  // namespace berth::hub
