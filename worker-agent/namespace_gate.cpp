#include "worker-agent/namespace_gate.h"

#include <format>

#include "common/base/text.h"
#include "worker-agent/remote_job.h"

namespace berth::agent {

using Verdict = OperationResult::Verdict;

namespace {

constexpr Duration kRemembered = 3s;
constexpr std::string_view kAllowLabel = "berth.dev/allow";

}  // namespace

void NamespaceGate::Open(const std::string& ns, OperationDone done) {
  std::erase_if(open_until_, [now = api_.now()](const auto& entry) { return entry.second <= now; });
  if (rule_.kind == NamespaceRule::Kind::kExisting || open_until_.contains(ns)) return done({});
  std::vector<OperationDone>& waiting = waiting_[ns];
  waiting.push_back(std::move(done));
  if (waiting.size() == 1) Read(ns);
}

void NamespaceGate::Read(const std::string& ns) {
  api_.call({.target = "/api/v1/namespaces/" + ns}, [this, ns](const Result<ApiResponse>& answer) {
    if (answer && answer->status == 404) return Create(ns);
    if (answer && rule_.kind == NamespaceRule::Kind::kAny) return Answer(ns, {});
    const bool found = answer && answer->succeeded();
    Answer(ns, found ? Judge(ns, answer->body) : VerdictOnFailure(answer));
  });
}

void NamespaceGate::Create(const std::string& ns) {
  if (ns.starts_with("kube-") && !rule_.listed.contains(ns)) {
    return Answer(ns, {Verdict::kRefused, "namespaces named kube-... are kept for Kubernetes"});
  }
  const Labels labels{{std::string(kHubLabel), hub_id_},
                      {"pod-security.kubernetes.io/enforce", "baseline"}};
  const Json object =
      Json::Object({{"apiVersion", "v1"},
                    {"kind", "Namespace"},
                    {"metadata", Json::Object({{"name", ns}, {"labels", labels}})}});
  api_.call({"POST", "/api/v1/namespaces", object.Dump()},
            [this, ns](const Result<ApiResponse>& answer) {
              const bool made = answer && answer->succeeded();
              Answer(ns, made ? OperationResult() : VerdictOnFailure(answer));
            });
}

OperationResult NamespaceGate::Judge(const std::string& ns, const Json& object) const {
  const Json& labels = object["metadata"]["labels"];
  if (ns == "default" || rule_.listed.contains(ns) || labels[kHubLabel].string() == hub_id_ ||
      labels[kAllowLabel].string() == "true") {
    return {};
  }
  return {
      Verdict::kRefused,
      std::format("namespace {} exists there and is not open to Berth; that cluster's admin can "
                  "run `kubectl label namespace {} {}=true`, or list it in the agent's "
                  "--namespaces",
                  Quote(ns), ns, kAllowLabel)};
}

void NamespaceGate::Answer(const std::string& ns, const OperationResult& result) {
  if (result.verdict == Verdict::kDone) open_until_[ns] = api_.now() + kRemembered;
  const auto waiting = waiting_.extract(ns);
  for (const OperationDone& done : waiting.mapped()) done(result);
}

}  // namespace berth::agent
