// Core: the checks that ProvisioningRequests answer. Which requests should exist follows from a
// job's reservations, which are in the ledger. Any other that an agent reports is removed.

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "hub/core/core.h"
#include "hub/model/provisioning.h"

namespace berth::hub {
namespace {

const Admission& AdmissionOf(const Workload& job, const Variant& variant) {
  return variant.reservation ? *variant.reservation : *job.wanted()->admission;
}

const CheckState& CheckOf(const Variant& variant, const std::string& name) {
  return *std::ranges::find(variant.checks, name, &CheckState::name);
}

std::vector<PodSetUpdate> UpdatesFor(const Shape& shape, const ProvisioningConfig& config,
                                     const Report& report) {
  PodSetUpdate update{
      .annotations = {{"autoscaling.x-k8s.io/consume-provisioning-request", report.object.name},
                      {"autoscaling.x-k8s.io/provisioning-class-name", config.class_name}}};
  for (const auto& [key, detail] : config.selectors_from_details) {
    const auto found = report.provision.details.find(detail);
    if (found != report.provision.details.end() && CheckLabelValue(found->second))
      update.node_selector[key] = found->second;
  }
  std::vector<PodSetUpdate> updates;
  for (const PodSet& pods : shape) {
    update.pod_set = pods.name;
    if (config.Manages(pods.requests)) updates.push_back(update);
  }
  return updates;
}

void Fail(CheckState& check, const ProvisioningConfig& config) {
  check.verdict =
      check.retries < config.retries_max ? CheckVerdict::kRetry : CheckVerdict::kRejected;
  check.retry_after =
      std::min(config.backoff_base * (1 << std::min(check.retries, 20)), config.backoff_max);
}

}  // namespace

bool Core::NeedsRequest(const Job& job, const std::string& check) const {
  const ProvisioningConfig* const config = queues_.checks().ProvisioningOf(check);
  return config != nullptr && std::ranges::any_of(*job.spec.shape, [&](const PodSet& pods) {
           return pods.needed() > 0 && config->Manages(pods.requests);
         });
}

bool Core::NeedsRequests(const Job& job, const ClusterQueue* queue,
                         const Admission& admission) const {
  return queue != nullptr && !queue->checks.empty() &&
         std::ranges::any_of(queues_.checks().ToPass(*queue, &admission),
                             [&](const std::string& check) { return NeedsRequest(job, check); });
}

// Passes the checks that need no request, and takes back a reservation whose requests could lead
// nowhere.
void Core::FollowProviders(Job& job) {
  for (Variant& variant : job.EditVariants()) {
    if (!variant.reservation) continue;
    bool needs_any = false;
    for (const CheckState& check : variant.checks) {
      if (queues_.checks().ProvisioningOf(check.name) == nullptr ||
          check.verdict != CheckVerdict::kPending)
        continue;
      if (NeedsRequest(job, check.name)) {
        needs_any = true;
      } else {
        NoteAnswer(job, variant.flavor,
                   {check.name, CheckVerdict::kReady, "it asks for none of the managed resources"});
      }
    }
    const std::string provider = variant.reservation->provider;
    if (provider.empty()) {
      if (needs_any)
        Withdraw(job, variant, {"OutOfSync"}, "its queue has come to need a ProvisioningRequest");
      continue;
    }
    const WorkerState* const worker = workers_.Find(provider);
    if (worker != nullptr && worker->reach != Reach::kLost && !worker->leaving &&
        !worker->retiring && !worker->settings.cordoned)
      continue;
    Withdraw(job, variant, {kByWorker, "WorkerClosed"},
             std::format("its nodes were to be on worker {}, which {}", Quote(provider),
                         worker != nullptr ? worker->WhyNotFree() : "is gone"));
  }
}

// False if the admission has none.
bool Core::FailRequests(Job& job, const Admission& admission, const std::string& why) {
  const Variant* const variant = job.progress->FindVariant(admission.variant);
  if (admission.provider.empty() || variant == nullptr) return false;
  for (CheckState check : variant->checks) {
    if (!NeedsRequest(job, check.name)) continue;
    Fail(check, *queues_.checks().ProvisioningOf(check.name));
    check.message = why;
    NoteAnswer(job, admission.variant, std::move(check));
    return true;
  }
  return false;
}

size_t Core::CountRequestsOn(const std::string& worker) const {
  size_t count = 0;
  for (const auto& [id, requests] : requests_)
    count += std::ranges::count(requests, worker, &Request::worker);
  return count;
}

void Core::SettleRequests(const Job& job) {
  std::vector<Request> wanted;
  for (const Variant& variant : job.progress->variants) {
    if (!job.HoldsQuotaBy(variant)) continue;
    const Admission& admission = AdmissionOf(job, variant);
    Resources promised = variant.reservation && !admission.provider.empty()
                             ? TotalOf(GangOf(*job.spec.shape, admission))
                             : Resources();
    for (const CheckState& check : variant.checks) {
      if (workers_.Find(admission.provider) == nullptr || !NeedsRequest(job, check.name)) continue;
      wanted.push_back({admission.provider,
                        RequestIdOf(job.spec.uid, variant.flavor, check.name, admission.round),
                        variant.flavor, check.name, std::exchange(promised, {})});
    }
  }
  const auto entry = requests_.extract(job.spec.id);
  const std::vector<Request> before = entry ? std::move(entry.mapped()) : std::vector<Request>();
  if (!wanted.empty()) requests_[job.spec.id] = wanted;
  if (wanted == before) return;
  for (const Request& request : before) {
    if (workers_.Find(request.worker) == nullptr) continue;
    placer_.Promise(request.worker, request.promised, -1);
    if (std::ranges::count(wanted, request.id, &Request::id) > 0) continue;
    const ObjectRef object = RequestObjectOf(job.spec.object, request.id);
    OrderRemoval(request.worker, request.id, object, TemplatesOf(object, job.spec.shape->size()));
  }
  for (const Request& request : wanted) {
    placer_.Promise(request.worker, request.promised, 1);
    if (std::ranges::count(before, request.id, &Request::id) == 0) OrderRequest(job, request);
  }
}

// A check that is Ready is not requested again.
void Core::OrderRequest(const Job& job, const Request& request) {
  const WorkerState& worker = *workers_.Find(request.worker);
  const Variant& variant = *job.progress->FindVariant(request.flavor);
  const ProvisioningConfig* const config = queues_.checks().ProvisioningOf(request.check);
  if (worker.reach != Reach::kReady || !variant.reservation || config == nullptr ||
      CheckOf(variant, request.check).verdict != CheckVerdict::kPending)
    return;
  effects_.dispatches.push_back({request.worker,
                                 worker.epoch,
                                 {Order::Action::kRun, request.id,
                                  RequestObjectOf(job.spec.object, request.id), job.spec.door},
                                 job.spec.id,
                                 variant.reservation,
                                 std::make_shared<const ProvisioningConfig>(*config)});
}

void Core::OrderRequestsOn(const std::string& worker) {
  for (const auto& [id, requests] : requests_) {
    for (const Request& request : requests) {
      if (request.worker == worker) OrderRequest(jobs_.at(id), request);
    }
  }
}

void Core::ObserveRequest(const std::string& worker, const Report& report) {
  const std::string uid = JobUidOfRequest(report.id);
  Job* const job = FindByUid(uid);
  if (job != nullptr && requests_.contains(job->spec.id)) {
    for (const Request& request : std::vector(requests_.at(job->spec.id))) {
      if (request.id != report.id || request.worker != worker) continue;
      FollowRequest(*job, request, report);
      return Settle(*job);
    }
  }
  if (report.presence != Presence::kGone) RemoveUnlessInUse(worker, report.id, report.object);
}

// A job that the ledger has lost, or has had to adopt, may be running on those nodes. And while the
// management cluster is out of reach, the request may be another hub's.
void Core::RemoveUnlessInUse(const std::string& worker, const AttemptId& id,
                             const ObjectRef& object) {
  const std::string uid = JobUidOfRequest(id);
  Job* const job = FindByUid(uid);
  const Attempt* const running = job != nullptr ? job->wanted() : nullptr;
  const bool is_adopted = running != nullptr && HoldsQuota(running->state) &&
                          running->place() == worker && running->admission->round == 0;
  const auto& strays = berths_.at(worker).strays;
  const auto stray = strays.lower_bound({uid});
  const bool is_stray =
      stray != strays.end() && stray->first.job_uid == uid && stray->second.holds_quota;
  const bool is_direct = job != nullptr && job->spec.door == Door::kDirect;
  if (is_adopted || is_stray || (settings_.has_cluster && !cluster_in_reach_ && !is_direct)) {
    spared_requests_[uid].insert({{worker, id}, object});
  } else {
    OrderRemoval(worker, id, object);
  }
}

void Core::ReviewSparedRequests(const std::string& job_uid) {
  const auto entry = spared_requests_.extract(job_uid);
  if (!entry) return;
  Job* const job = FindByUid(job_uid);
  const auto known = job != nullptr ? requests_.find(job->spec.id) : requests_.end();
  for (const auto& spared : entry.mapped()) {
    const auto& [worker, id] = spared.first;
    const auto is_it = [&at = spared.first](const Request& one) {
      return std::pair(one.worker, one.id) == at;
    };
    const bool is_wanted = known != requests_.end() && std::ranges::any_of(known->second, is_it);
    if (!is_wanted && berths_.contains(worker)) RemoveUnlessInUse(worker, id, spared.second);
  }
}

void Core::FollowRequest(Job& job, const Request& request, const Report& report) {
  using enum Provision::State;
  const ProvisioningConfig* const config = queues_.checks().ProvisioningOf(request.check);
  if (config == nullptr) return;
  if (report.presence == Presence::kGone) return OrderRequest(job, request);
  if (report.presence == Presence::kVanished)
    return OrderRemoval(request.worker, request.id, report.object);

  const Variant& variant = *job.progress->FindVariant(request.flavor);
  CheckState check = CheckOf(variant, request.check);
  const Provision::State state = report.provision.state;
  const bool refused = report.presence == Presence::kRefused;
  const bool was_ready = check.verdict == CheckVerdict::kReady;
  std::string_view says =
      report.presence == Presence::kPresent ? kRequestIsCreated : "is being created";
  if (refused || state == kFailed || (state == kBookingExpired && variant.reservation)) {
    says = refused ? "was refused" : state == kFailed ? "has failed" : "has lost its booking";
    Fail(check, *config);
  } else if (state == kCapacityRevoked) {
    says = "has had its capacity revoked";
    check.verdict = CheckVerdict::kRejected;
  } else if (was_ready) {
    return;
  } else if (state != kPending) {
    says = "is provisioned";
    check.verdict = CheckVerdict::kReady;
    check.updates = UpdatesFor(*job.spec.shape, *config, report);
  }
  const std::string& words =
      report.presence == Presence::kPresent ? report.provision.message : report.message;
  const bool was_created = check.message.contains(kRequestIsCreated);
  check.message = Truncate(
      std::format("ProvisioningRequest {}{} {}{}{}", Quote(report.object.name),
                  request.worker == kHomeWorker ? "" : " on worker " + Quote(request.worker), says,
                  words.empty() ? "" : ": ", Printable(words)),
      1000);
  if (says == kRequestIsCreated && !was_created)
    Tell(job, "ProvisioningRequestCreated", check.message);
  NoteAnswer(job, request.flavor, std::move(check));
}

}  // namespace berth::hub
