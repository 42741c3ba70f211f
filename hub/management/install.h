#pragma once

#include "common/json/json.h"
#include "common/net/url.h"
#include "hub/management/settings.h"

// What the hub needs in its management cluster, as manifests.
namespace berth::hub {

// Where the API server finds the hub, and how it knows it.
struct WebhookEndpoint {
  std::string url;
  std::string authority;
  // If it has a name, the API server calls this Service of the hub's namespace, and not `url`.
  std::string service;
  uint16_t service_port = 0;  // With no Service, that of `url`.
  std::string ns;

  bool operator==(const WebhookEndpoint&) const = default;
};

// Of any of the objects below.
std::string PathOfInstalled(const Json& object);

Json::Items CustomResourceDefinitions(const WebhookEndpoint& hub, const ClusterSettings& settings);
// The validating one, and then the mutating one: no job is queued before it is also guarded.
Json::Items WebhookConfigurations(const WebhookEndpoint& hub, const ClusterSettings& settings);

inline constexpr std::string_view kVisibilityGroup = "visibility.kueue.x-k8s.io";
inline constexpr std::string_view kVisibilityVersions[] = {"v1beta2", "v1beta1"};
inline constexpr std::string_view kVisibilityService = "berth-visibility";

// The API server checks the hub's certificate against this name, wherever the hub is.
std::string VisibilityHostIn(const ClusterSettings& settings);
// An APIService takes no URL, so a hub with no Service gets one that is another name for its host.
Json VisibilityService(const Url& hub, const ClusterSettings& settings);
Json::Items VisibilityApiServices(const WebhookEndpoint& hub, const ClusterSettings& settings);

}  // namespace berth::hub
