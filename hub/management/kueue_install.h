#pragma once

#include "common/kube/blocking_calls.h"
#include "hub/management/objects.h"

// What an installation of Kueue has put in a cluster, beside its users' objects.
namespace berth::hub {

// On a CRD that was Kueue's.
inline constexpr std::string_view kTakenOverAnnotation = "berth.dev/taken-over";

struct KueueInstall {
  std::vector<std::string> webhook_paths;  // Of its configurations.
  std::string ns;                          // Empty if they do not say.
  bool reviews_flavors = false;

  // `configurations` are the cluster's, of both sorts, each with its kind and apiVersion.
  static KueueInstall FindIn(const Json::Items& configurations);
};

// None if the caller may not list them.
Result<Json::Items> ListWebhookConfigurations(BlockingCalls& calls);

// Empty if nothing shows that its controller runs, or is meant to.
Result<std::string> WhyKueueIsLive(BlockingCalls& calls, const KueueInstall& kueue);

struct KueueConfig {
  std::string about;  // Its ConfigMap.
  std::string text;   // Empty if there is none.
};

Result<KueueConfig> FindKueueConfig(BlockingCalls& calls, const std::string& ns);

// Adds to a CRD the fields that only the `installed` one has, so that the API server goes on
// keeping them. Gives those of the stored version, as paths.
std::vector<std::string> KeepFieldsOf(const Json& installed, Json& definition);

// Labels or annotations, less those by which Helm, Argo CD, Flux, cert-manager or a selector would
// take their object for Kueue's.
Json WithoutKueuesMarks(Json map);

}  // namespace berth::hub
