#include "hub/management/workload_status.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/kube/object.h"
#include "hub/manifests/checks.h"
#include "hub/manifests/workload.h"
#include "hub/model/provisioning.h"

namespace berth::hub {
namespace {

class StatusWriter {
 public:
  StatusWriter(Json& status, const Standing& standing, Instant now)
      : status_(status), standing_(standing), now_(now) {}

  void Write() {
    const bool newly_evicted = CountEvictions();
    if (newly_evicted || (standing_.stopping && !IsTrue(status_, "Evicted"))) SetEvicted();
    if (standing_.admission) {
      // It was admitted anew before its eviction was ever written, and its time starts again.
      if (newly_evicted && !standing_.stopping) SetWaiting();
      if (!standing_.stopping) SetAdmitted();
    } else if (standing_.outcome == Outcome::kNone) {
      SetWaiting();
    }
    if (standing_.outcome == Outcome::kNone) {
      ListChecks(newly_evicted);
      SetRequeueState();
      SetPods();
    }
    if (standing_.outcome != Outcome::kNone && !IsTrue(status_, "Finished")) {
      Set("Finished", true, kOutcomeNames[standing_.outcome], standing_.outcome_message);
    }
  }

 private:
  void Set(std::string_view type, bool holds, std::string_view reason, const std::string& message) {
    SetCondition(status_, Condition(type, holds, reason, Truncate(message, 8192)), now_);
  }

  bool Has(std::string_view type) const { return !FindCondition(status_, type).is_null(); }

  // True if any count has risen. None falls, as a ledger that was lost counts from nothing.
  bool CountEvictions() {
    if (!standing_.evictions) return false;
    bool risen = false;
    Json::Items& list = status_.At("schedulingStats").At("evictions").MutableItems();
    for (const auto& counted : standing_.evictions->counts) {
      const EvictionReason& why = counted.first;
      auto item = std::ranges::find_if(list, [&](const Json& one) {
        return one["reason"].string() == why.reason && one["underlyingCause"].string() == why.cause;
      });
      if (item == list.end()) {
        item = list.insert(item,
                           Json::Object({{"reason", why.reason}, {"underlyingCause", why.cause}}));
      }
      if ((*item)["count"].integer() >= counted.second) continue;
      item->At("count") = counted.second;
      risen = true;
    }
    return risen;
  }

  void SetEvicted() {
    const Evictions why = standing_.evictions && !standing_.evictions->last.reason.empty()
                              ? *standing_.evictions
                              : Evictions{{"OutOfSync"}, "it was changed as it was admitted"};
    const bool names_cause = why.last.reason == "Deactivated" && !why.last.cause.empty();
    Set("Evicted", true, why.last.reason + (names_cause ? "DueTo" + why.last.cause : ""),
        why.message);
    if (why.last.reason == "Preempted") Set("Preempted", true, why.last.cause, why.message);
  }

  void SetRequeued() {
    const Json evicted = FindCondition(status_, "Evicted");
    const std::string& reason = evicted["reason"].string();
    if (!IsTrue(status_, "Evicted")) return;
    if (!standing_.active) {
      Set("Requeued", false, "Deactivated", "it is deactivated");
    } else if (reason.starts_with("Deactivated")) {
      Set("Requeued", true, "Reactivated", "it was activated again");
    } else if (standing_.wait.cause == Wait::Cause::kBackingOff ||
               (standing_.wait.cause == Wait::Cause::kSuspended && reason.ends_with("Stopped"))) {
      Set("Requeued", false, reason, evicted["message"].string());
    } else if (reason.ends_with("QueueStopped")) {
      Set("Requeued", true, reason.substr(0, reason.rfind("Stopped")) + "Restarted",
          "its queue was started again");
    } else if (reason == "PodsReadyTimeout" || (reason == "AdmissionCheck" && standing_.evictions &&
                                                standing_.evictions->last.cause.empty())) {
      Set("Requeued", true, "BackoffFinished", "it is in line again");
    } else {
      Set("Requeued", true, reason, evicted["message"].string());
    }
  }

  void SetAdmitted() {
    if (standing_.is_kueues && !status_["admission"].is_null()) return;
    const Admission& admission = *standing_.admission;
    SetRequeued();
    for (const char* type : {"Evicted", "Preempted"}) {
      if (!IsTrue(status_, type)) continue;
      Set(type, false, "QuotaReserved",
          "Previously: " + FindCondition(status_, type)["message"].string());
    }
    status_.Erase("resourceRequests");
    status_.At("admission") = WorkloadAdmissionOf(admission);
    Set("QuotaReserved", true, "QuotaReserved",
        "Quota reserved in ClusterQueue " + admission.cluster_queue);
    if (standing_.reserved_only) {
      Set("Admitted", false, "UnsatisfiedAdmissionChecks",
          standing_.wait.cause == Wait::Cause::kNoWorker ? standing_.wait.message
                                                         : "not all its checks are Ready");
      return SetCheck("Pending", "");
    }
    Set("Admitted", true, "Admitted", "Admitted by ClusterQueue " + admission.cluster_queue);
    status_.At("clusterName") = standing_.worker.empty() ? Json() : Json(standing_.worker);
    SetCheck("Ready", standing_.worker.empty() ? "it runs in the management cluster"
                                               : "it is sent to worker " + Quote(standing_.worker));
    SetTimeRun();
  }

  void SetWaiting() {
    status_.Erase("admission");
    status_.Erase("clusterName");
    status_.Erase("nominatedClusterNames");
    SetRequeued();
    const Wait& wait = standing_.wait;
    Set("QuotaReserved", false, kWaitCauseNames[wait.cause],
        wait.message.empty() ? "it is about to be looked at" : wait.message);
    if (Has("Admitted")) Set("Admitted", false, "NoReservation", "it has no quota");
    SetCheck("Pending", "");
    SetTimeRun();
    status_.Erase("resourceRequests");
    for (const auto& [pod_set, totals] : standing_.requests) {
      Json item = Json::Object({{"name", pod_set}});
      for (const auto& [resource, amount] : totals)
        item.At("resources").At(resource) = FormatAmount(resource, amount);
      status_.At("resourceRequests").Push(std::move(item));
    }
  }

  // A controller's answer stands until the next eviction.
  void ListChecks(bool reset) {
    if (!standing_.checks) {
      if (reset) status_.Erase("admissionChecks");
      return;
    }
    Json::Items& items = status_.At("admissionChecks").MutableItems();
    std::erase_if(items, [&](const Json& item) {
      const std::string& name = item["name"].string();
      return name != standing_.check &&
             std::ranges::count(*standing_.checks, name, &CheckState::name) == 0;
    });
    for (const CheckState& check : *standing_.checks) {
      const auto item = std::ranges::find(items, check.name,
                                          [](const Json& one) { return one["name"].string(); });
      if (standing_.own_checks.contains(check.name)) {
        Json shown = CheckStateToJson(check);
        const bool same = item != items.end() && (*item)["state"] == shown["state"];
        shown.At("lastTransitionTime") = same ? (*item)["lastTransitionTime"] : FormatTime(now_);
        (item != items.end() ? *item : items.emplace_back()) = std::move(shown);
        continue;
      }
      if (item != items.end() && !reset) continue;
      Json fresh =
          CheckStateToJson({.name = check.name,
                            .message = item != items.end() ? "Reset after an eviction" : "",
                            .retries = check.retries});
      fresh.At("lastTransitionTime") = FormatTime(now_);
      item != items.end() ? static_cast<void>(*item = std::move(fresh))
                          : items.push_back(std::move(fresh));
    }
    if (items.empty()) status_.Erase("admissionChecks");
  }

  void SetRequeueState() {
    if (!standing_.evictions) return;
    const Evictions& evictions = *standing_.evictions;
    status_.Erase("requeueState");
    if (evictions.requeues > 0) status_.At("requeueState").At("count") = evictions.requeues;
    if (evictions.requeue_at)
      status_.At("requeueState").At("requeueAt") = FormatTime(*evictions.requeue_at);
  }

  void SetPods() {
    if (standing_.readiness) SetPodsReady(status_, *standing_.readiness, now_);
    if (standing_.reclaimable) SetReclaimable(status_, *standing_.reclaimable);
  }

  void SetTimeRun() {
    const int64_t seconds = std::min<int64_t>(standing_.ran_for / 1s, INT32_MAX);
    const char* const key = "accumulatedPastExecutionTimeSeconds";
    if (seconds > 0 || !status_[key].is_null()) status_.At(key) = seconds;
  }

  void SetCheck(const char* state, const std::string& message) {
    if (standing_.check.empty()) return;
    Json::Items& checks = status_.At("admissionChecks").MutableItems();
    auto check = std::ranges::find_if(
        checks, [&](const Json& one) { return one["name"].string() == standing_.check; });
    if (check == checks.end())
      check = checks.insert(check, Json::Object({{"name", standing_.check}}));
    if ((*check)["state"].string() != state) check->At("lastTransitionTime") = FormatTime(now_);
    check->At("state") = state;
    check->At("message") = message;
  }

  Json& status_;
  const Standing& standing_;
  Instant now_;
};

std::vector<Notice> NoticesOfChecks(const Json& before, const Json& after,
                                    const std::set<std::string>& own_checks) {
  std::vector<Notice> notices;
  for (const Json& check : after["admissionChecks"].items()) {
    const std::string& name = check["name"].string();
    if (!own_checks.contains(name)) continue;
    Json was;
    for (const Json& earlier : before["admissionChecks"].items()) {
      if (earlier["name"] == check["name"]) was = earlier;
    }
    const std::string& message = check["message"].string();
    if (check["state"].string() == "Ready" && was["state"] != check["state"]) {
      notices.push_back({Notice::Weight::kNotable, "AdmissionCheckUpdated",
                         std::format("AdmissionCheck {} is Ready: {}", name, message)});
    } else if (message.contains(kRequestIsCreated) &&
               !was["message"].string().contains(kRequestIsCreated)) {
      notices.push_back({Notice::Weight::kNotable, "ProvisioningRequestCreated", message});
    }
  }
  return notices;
}

}  // namespace

Json WorkloadStatusFor(Json status, const Standing& standing, Instant now) {
  StatusWriter(status, standing, now).Write();
  return status;
}

void SetPodsReady(Json& status, Readiness readiness, Instant now) {
  const bool ready = IsReady(readiness);
  SetCondition(
      status,
      Condition("PodsReady", ready, kReadinessNames[readiness],
                ready ? "all its pods are ready, or have succeeded" : "not all its pods are ready"),
      now);
}

void SetReclaimable(Json& status, const std::map<std::string, int32_t>& by_pod_set) {
  status.Erase("reclaimablePods");
  for (const auto& [name, count] : by_pod_set) {
    if (count > 0)
      status.At("reclaimablePods").Push(Json::Object({{"name", name}, {"count", count}}));
  }
}

std::vector<Notice> NoticesBetween(const Json& before, const Json& after,
                                   const std::set<std::string>& own_checks) {
  using enum Notice::Weight;
  std::vector<Notice> notices = NoticesOfChecks(before, after, own_checks);
  const auto stats = [](const Json& status) {
    return status["schedulingStats"]["evictions"].items();
  };
  bool evicted = false;
  for (const Json& count : stats(after)) {
    if (std::ranges::count(stats(before), count) > 0) continue;
    evicted = true;
    const std::string& cause = count["underlyingCause"].string();
    std::string message = FindCondition(after, "Evicted")["message"].string();
    if (message.starts_with("Previously: ")) message.erase(0, message.find(' ') + 1);
    const std::string& reason = count["reason"].string();
    const bool names_cause =
        !cause.empty() && reason != "Preempted" && reason != "PodsReadyTimeout";
    notices.push_back(
        {kNotable, "EvictedDueTo" + reason + (names_cause ? "DueTo" + cause : ""), message});
    if (reason == "Preempted") notices.push_back({kNotable, reason, message});
  }
  const Json& quota = FindCondition(after, "QuotaReserved");
  const auto has_become = [&](const char* type) {
    return IsTrue(after, type) && !IsTrue(after, "Evicted") && (evicted || !IsTrue(before, type));
  };
  if (has_become("QuotaReserved"))
    notices.push_back({kRoutine, "QuotaReserved", quota["message"].string()});
  if (has_become("Admitted")) {
    notices.push_back({kRoutine, "Admitted", FindCondition(after, "Admitted")["message"].string()});
  } else if (quota["status"].string() == "False" &&
             quota["reason"] != FindCondition(before, "QuotaReserved")["reason"]) {
    notices.push_back({kRoutineWarning, quota["reason"].string(), quota["message"].string()});
  }
  return notices;
}

}  // namespace berth::hub
