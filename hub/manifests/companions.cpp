#include "hub/manifests/companions.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>

#include "common/base/names.h"
#include "common/crypto/bytes.h"
#include "common/jobs/job_object.h"
#include "common/protocol/messages.h"
#include "hub/manifests/keys.h"

namespace berth::hub {
namespace {

using enum Reference::Kind;

Status CheckDataKey(std::string_view key) {
  const auto allowed = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  if (!key.empty() && key.size() <= 253 && key != "." && !key.starts_with("..") &&
      std::ranges::all_of(key, allowed))
    return {};
  return Invalid("must be a file's name, of letters, digits, '-', '_' and '.'");
}

Status CheckBase64(std::string_view text) {
  return DecodeBase64(text) ? Status() : Invalid("must be base64");
}

// With each, whether the pod cannot start without it.
std::map<Reference, bool> ReferencesOf(const Json& pod_spec) {
  std::map<Reference, bool> required;
  const auto note = [&](Reference::Kind kind, const Json& source, const char* key = "name") {
    const std::string& name = source[key].string();
    // Each cluster publishes its own under that name, a moment after it makes a namespace.
    if (name.empty() || name == "kube-root-ca.crt" || !CheckDnsSubdomain(name)) return;
    bool& is_required = required[{kind, name}];
    is_required = is_required || !source["optional"].boolean();
  };
  bool driver_may_make_secrets = false;
  for (const Json& volume : pod_spec["volumes"].items()) {
    note(kConfigMap, volume["configMap"]);
    note(kSecret, volume["secret"], "secretName");
    note(kVolumeClaim, volume["persistentVolumeClaim"], "claimName");
    for (const Json& source : volume["projected"]["sources"].items()) {
      note(kConfigMap, source["configMap"]);
      note(kSecret, source["secret"]);
    }
    driver_may_make_secrets = driver_may_make_secrets || !volume["csi"].is_null();
  }
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : pod_spec[list].items()) {
      for (const Json& variable : container["env"].items()) {
        note(kConfigMap, variable["valueFrom"]["configMapKeyRef"]);
        note(kSecret, variable["valueFrom"]["secretKeyRef"]);
      }
      for (const Json& source : container["envFrom"].items()) {
        note(kConfigMap, source["configMapRef"]);
        note(kSecret, source["secretRef"]);
      }
    }
  }
  // A kubelet tries without one that is missing.
  for (const Json& secret : pod_spec["imagePullSecrets"].items())
    note(kSecret, Json::Object({{"name", secret["name"]}, {"optional", true}}));

  for (const Json& claim : pod_spec["resourceClaims"].items())
    note(kClaimTemplate, claim, "resourceClaimTemplateName");
  for (auto& [reference, is_required] : required)
    is_required = is_required && !(reference.kind == kSecret && driver_may_make_secrets);
  return required;
}

}  // namespace

void CheckConfigMap(const Field& object) {
  object.Only({"apiVersion", "kind", "metadata", "data", "binaryData", "immutable"});
  object["data"].StringMap(CheckDataKey);
  object["binaryData"].StringMap(CheckDataKey, CheckBase64);
  object["immutable"].Bool();
}

bool IsToPropagate(const Json& object) {
  return object["metadata"]["labels"][kPropagateLabel].string() == "true";
}

std::vector<Companion> CompanionsOfJob(const Json& job) {
  std::map<Reference, bool> required;
  for (const PodSetSite& site : PodSetSitesOf(job)) {
    for (const auto& [reference, is_required] : ReferencesOf(site.pod_template.In(job)["spec"]))
      required[reference] = required[reference] || is_required;
  }
  if (JobKindOf(job).is_volcano()) {
    for (const Json& volume : job["spec"]["volumes"].items()) {
      const std::string& claim = volume["volumeClaimName"].string();
      if (CheckDnsSubdomain(claim)) required[{kVolumeClaim, claim}] = true;
    }
  }
  std::vector<Companion> companions;
  companions.reserve(required.size());
  for (const auto& [reference, is_required] : required)
    companions.push_back({reference, nullptr, is_required});
  return companions;
}

Copy CopyToPropagate(Json object) {
  if (!IsToPropagate(object) && object["kind"].string() != kReferenceKindNames[kClaimTemplate])
    return nullptr;
  object.Erase("metadata");
  return std::make_shared<const std::string>(object.Dump());
}

std::vector<Companion> CompanionsWithCopies(const Json& job,
                                            const std::function<Copy(const Reference&)>& find) {
  std::vector<Companion> companions = CompanionsOfJob(job);
  size_t bytes = 0;
  for (Companion& companion : companions) {
    Copy copy = find(companion.object);
    companion.too_large = copy && bytes + copy->size() > protocol::kCopiesBytesMax;
    if (!copy || companion.too_large) continue;
    bytes += copy->size();
    companion.manifest = std::move(copy);
  }
  return companions;
}

}  // namespace berth::hub
