#include "hub/server/flags.h"

#include <unistd.h>

#include <array>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "hub/management/install.h"

namespace berth::hub {
namespace {

Result<Url> UrlFlag(std::string_view name, const std::string& text, const Url& absent) {
  if (text.empty()) return absent;
  Result<Url> url = Url::Parse(text);
  // Kubernetes gives a pod's IPv6 address without its brackets.
  const size_t colon = text.rfind(':');
  if (!url && text.starts_with("https://") && colon > 8 && colon != std::string::npos)
    url = Url::Parse(std::format("[{}]{}", text.substr(8, colon - 8), text.substr(colon)));
  if (url && url->scheme == "https" && url->path.empty()) return url;
  return Invalid(std::format("{} must be like https://HOST:PORT, not {}", name, Quote(text)));
}

}  // namespace

Result<ClusterAccess> FindManagementCluster(const Flags& flags, Settings& settings) {
  if (!flags.in_cluster) return LoadKubeconfig({flags.kubeconfig}, "");
  BERTH_ASSIGN(ClusterAccess access, LoadInCluster());
  if (!settings.names_namespace) {
    BERTH_ASSIGN(const std::string own, ReadFile(access.token_file.parent_path() / "namespace"));
    settings.cluster.ns = Trim(own);
  }
  return access;
}

Result<Addresses> AddressesOf(const Flags& flags, const Url& listening,
                              const ClusterSettings& settings) {
  Addresses addresses{.local = listening};
  Url from_outside = listening;
  if (listening.host == "0.0.0.0" || listening.host == "::") {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    from_outside.host = name.data();
    addresses.local.host = listening.host == "::" ? "::1" : "127.0.0.1";
  }
  BERTH_ASSIGN(addresses.advertised, UrlFlag("--advertise-url", flags.advertise_url, from_outside));
  BERTH_ASSIGN(addresses.peer, UrlFlag("--peer-url", flags.peer_url, from_outside));
  addresses.hosts = {addresses.advertised.host, addresses.local.host, "127.0.0.1", "::1",
                     VisibilityHostIn(settings)};
  addresses.service_port = addresses.advertised.port;
  if (flags.service.empty()) return addresses;
  const Result<Url> service = Url::ParseListenAddress(flags.service);
  if (!service || !CheckDnsLabel(service->host))
    return Invalid("--service must be NAME:PORT, not " + Quote(flags.service));
  addresses.service = service->host;
  addresses.service_port = service->port;
  addresses.hosts.push_back(std::format("{}.{}.svc", service->host, settings.ns));
  return addresses;
}

}  // namespace berth::hub
