#include "hub/model/provisioning.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"

namespace berth::hub {

AttemptId RequestIdOf(const std::string& job_uid, const std::string& flavor,
                      const std::string& check, int32_t round) {
  uint32_t digest = 2166136261;  // FNV-1a.
  for (const char c : std::format("{} {} {}", job_uid, flavor, check))
    digest = (digest ^ static_cast<unsigned char>(c)) * 16777619;
  return {std::format("{}.{:08x}", job_uid, digest), std::max(round, 1)};
}

std::string JobUidOfRequest(const AttemptId& request) {
  return request.job_uid.substr(0, request.job_uid.rfind('.'));
}

// Short enough to be a label's value.
ObjectRef RequestObjectOf(const ObjectRef& job, const AttemptId& request) {
  std::string name = job.name.substr(0, 40);
  std::ranges::replace(name, '.', '-');
  return {std::string(kAutoscalingApi), "ProvisioningRequest", job.ns,
          std::format("{}-{}-{}", name, request.job_uid.substr(request.job_uid.rfind('.') + 1),
                      request.number)};
}

std::vector<Reference> TemplatesOf(const ObjectRef& request, size_t pod_sets) {
  std::vector<Reference> templates;
  templates.reserve(pod_sets);
  for (size_t i = 0; i < pod_sets; ++i)
    templates.push_back({Reference::Kind::kPodTemplate, std::format("{}-{}", request.name, i)});
  return templates;
}

}  // namespace berth::hub
