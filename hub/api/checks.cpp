#include "hub/api/checks.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "hub/manifests/checks.h"
#include "hub/manifests/workload.h"

namespace berth::hub {
namespace {

// It changes with each reservation, and is never the same for two jobs of one name.
std::string ReservationIdOf(const Workload& job, const Variant& variant) {
  return std::format("{}/{}/{}", job.spec.uid, variant.flavor, variant.round);
}

Result<CheckAnswered> Match(const Engine& engine, const ObjectKey& key,
                            const std::string& reservation, const CheckState& check) {
  const Workload* const job = engine.FindJob(key);
  if (job == nullptr) return NotFound(key);
  if (job->spec.door != Door::kDirect) {
    return Error{Code::kConflict,
                 "this job is in the management cluster; answer on its Workload's status"};
  }
  if (engine.core().queues().checks().Provisions(check.name))
    return Error{Code::kInvalid, "only its ProvisioningRequest answers this check", "name"};
  for (const PodSetUpdate& update : check.updates) {
    if (std::ranges::count(*job->spec.shape, update.pod_set, &PodSet::name) > 0) continue;
    return Error{Code::kInvalid, std::format("the job has no pod set {}", Quote(update.pod_set)),
                 "podSetUpdates"};
  }
  for (const Variant& variant : job->progress->variants) {
    if (ReservationIdOf(*job, variant) != reservation || !job->HoldsQuotaBy(variant)) continue;
    if (std::ranges::count(variant.checks, check.name, &CheckState::name) > 0)
      return CheckAnswered{job->spec.id, variant.flavor, variant.round, check};
    return Error{Code::kInvalid, std::format("this reservation has no check {}", Quote(check.name)),
                 "name"};
  }
  return Error{Code::kConflict,
               "the job does not have this reservation now; read its status.admissionChecks again",
               "reservation"};
}

}  // namespace

Status AnswerCheck(const Services& services, const Call& call) {
  BERTH_TRY(services.engine.CheckKeepingUp());
  BERTH_ASSIGN(const Json body, ParseDocument(call.exchange->request().body));
  Status status;
  const Field root(body, status);
  // The last two are there if the controller sends back the item that it read.
  root.Only({"name", "reservation", "state", "message", "requeueAfterSeconds", "podSetUpdates",
             "retryCount", "admission"});
  CheckState check = ReadCheckState(root);
  check.retries = 0;
  const std::string reservation = root["reservation"].Required().String();
  BERTH_TRY(status);

  const ObjectKey key = call.Key();
  services.IfAllowed(
      call, {PermissionOnChecks(key.ns)}, {"check", call.kind->name, key.ns, key.name},
      [&services, call, key, reservation, check] {
        Result<CheckAnswered> answer = Match(services.engine, key, reservation, check);
        if (!answer) return services.ReplyWhenDurable(call, answer.error());
        services.engine.Handle(*std::move(answer));
        services.audit.Record(call.caller,
                              {{"check", call.kind->name, key.ns, key.name,
                                std::format("{}: {}", check.name, kVerdictNames[check.verdict])}});
        services.ReplyWhenDurable(call, Json::Object());
      });
  return {};
}

Json PresentChecks(const Workload& job) {
  Json list;
  for (const Variant& variant : job.progress->variants) {
    if (!job.HoldsQuotaBy(variant)) continue;
    for (const CheckState& check : variant.checks) {
      Json item = CheckStateToJson(check);
      item.At("reservation") = ReservationIdOf(job, variant);
      item.At("admission") = WorkloadAdmissionOf(variant.reservation ? *variant.reservation
                                                                     : *job.wanted()->admission);
      list.Push(std::move(item));
    }
  }
  return list;
}

}  // namespace berth::hub
