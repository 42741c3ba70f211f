#include "hub/manifests/devices.h"

#include "common/base/names.h"
#include "common/base/text.h"
#include "hub/manifests/unsupported.h"

namespace berth::hub {

ClaimTemplate ReadClaimTemplate(const ObjectKey& key, const Field& spec) {
  spec.Required().Only({"metadata", "spec"});
  spec["spec"].Required().Only({"devices"});
  spec["spec"]["devices"].Only({"requests", "constraints", "config"});
  ClaimTemplate claim{key.ns, key.name};
  for (const Field& request : spec["spec"]["devices"]["requests"].Items(32)) {
    request.Only({"name", "exactly", "firstAvailable"});
    if (request["firstAvailable"].present()) {
      claim.fault = "has firstAvailable, so its devices cannot be counted beforehand";
      continue;
    }
    const Field exactly = request["exactly"].Required();
    const std::string device_class =
        exactly["deviceClassName"].Required().String(CheckDnsSubdomain);
    const bool all = exactly["allocationMode"].OneOf({"ExactCount", "All"}) == "All";
    // It only looks at devices, which others may still have.
    if (exactly["adminAccess"].Bool()) continue;
    if (all)
      claim.fault = "has the allocationMode All, so its devices cannot be counted beforehand";
    claim.devices[device_class] +=
        std::min<int64_t>(exactly["count"].Int(1, INT64_MAX, 1), INT32_MAX);
  }
  return claim;
}

std::vector<std::string> ReadClaims(const Field& pod_spec) {
  std::vector<std::string> templates;
  for (const Field& claim : pod_spec["resourceClaims"].Items(64)) {
    if (claim["resourceClaimName"].present()) {
      claim["resourceClaimName"].Fail(
          "a shared claim cannot be charged to one job; use resourceClaimTemplateName");
    }
    templates.push_back(claim["resourceClaimTemplateName"].Required().String(CheckDnsSubdomain));
  }
  return templates;
}

std::map<std::string, std::string> ReadDeviceClassMappings(const Field& list) {
  std::map<std::string, std::string> mappings;
  for (const Field& item : list.Items()) {
    item.Only({"name", "deviceClassNames", "sources"});
    Unsupported(item["sources"]);
    const std::string resource = item["name"].Required().String(CheckQualifiedName);
    if (resource == "pods") item["name"].Fail("is the count of a job's pods");
    for (const Field& one : item["deviceClassNames"].Required().Items()) {
      if (!mappings.emplace(one.Required().String(CheckDnsSubdomain), resource).second)
        one.Fail(Quote(one.String()) + " is mapped twice");
    }
  }
  return mappings;
}

}  // namespace berth::hub
