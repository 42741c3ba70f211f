#include "hub/management/pod_group.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/jobs/job_object.h"
#include "common/kube/object.h"
#include "hub/management/workload_reading.h"
#include "hub/management/workload_status.h"
#include "hub/manifests/keys.h"
#include "worker-agent/remote_job.h"

namespace berth::hub {
namespace {

using Move = PodMove::Kind;
using enum Notice::Weight;

// "ROLE/UID,ROLE/UID", with the start of each UID.
constexpr std::string_view kSuccessesAnnotation = "berth.dev/succeeded-pods";
constexpr std::string_view kLastTryAnnotation = "berth.dev/last-try";
constexpr const char* kGroupIsFull = "its group has all the pods that it was admitted for";

// Pods have the same role if admission and the scheduler cannot tell them apart.
std::string RoleOf(const Json& spec) {
  Json needs = Json::Array();
  for (const char* key : {"nodeSelector", "affinity", "tolerations", "priority", "runtimeClassName",
                          "overhead", "resources", "resourceClaims"})
    needs.Push(spec[key]);
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : spec[list].items())
      needs.Push(Json::Array({list, container["resources"], container["restartPolicy"]}));
  }
  return Hex(Sha256(needs.Dump())).substr(0, 8);
}

// A pod that is told to stop may well exit with 0.
bool EndedBeforeItsDeletion(const Json& pod) {
  const Json& metadata = pod["metadata"];
  const Instant deleted_at = ParseTime(metadata["deletionTimestamp"].string()).value_or(Instant()) -
                             metadata["deletionGracePeriodSeconds"].integer() * 1s;
  return std::ranges::all_of(pod["status"]["containerStatuses"].items(), [&](const Json& one) {
    return ParseTime(one["state"]["terminated"]["finishedAt"].string()) <= deleted_at;
  });
}

// How a Workload's pods stand.
class Census {
 public:
  Census(const QueuedPods& pods, const Json& workload) : workload_(workload) {
    const Json& annotations = workload["metadata"]["annotations"];
    for (std::string& success : Split(annotations[kSuccessesAnnotation].string(), ',')) {
      if (!success.empty()) successes_.insert(std::move(success));
    }
    last_try_ = !annotations[kLastTryAnnotation].is_null();
    for (const Json& pod_set : workload["spec"]["podSets"].items()) {
      wanted_[pod_set["name"].string()] = static_cast<int32_t>(pod_set["count"].integer());
      size_ += pod_set["count"].integer();
    }
    for (const auto& [name, pod] : pods) Count(pod);
    const auto age = [](const QueuedPod* pod) { return std::tie(pod->created_at, pod->name); };
    std::ranges::sort(waiting_, {}, age);
    std::ranges::sort(live_, {}, age);
    for (const std::string& success : successes_)
      ++succeeded_[success.substr(0, success.find('/'))];
  }

  std::string WhyNotWhole() const {
    if (ShowsQuota(workload_) || (!waiting_.empty() && waiting_[0]->goes_ahead)) return "";
    std::map<std::string, int32_t> has = succeeded_;
    for (const QueuedPod* pod : waiting_) ++has[pod->role];
    int64_t missing = 0;
    for (const auto& [role, count] : wanted_) missing += std::max(count - has[role], 0);
    if (missing == 0) return "";
    return std::format("it lacks {} of its {}", missing, berth::Count(size_, "pod"));
  }

  // In this order: what has ended is recorded before its finalizer goes, and nothing starts while
  // anything is to stop.
  PodMove Next(const QueuedPods& pods, bool may_start, Instant now) const {
    const bool ours = IsWorkloadOfPods(workload_) && !IsDeleting(workload_);
    const bool open = ours && !IsTrue(workload_["status"], "Finished");
    if (open && has_news_) return Record();
    if (const Outcome outcome = open ? OutcomeOfAll() : Outcome::kNone; outcome != Outcome::kNone)
      return Finish(outcome, now);
    for (const auto& [name, pod] : pods) {
      if (pod.has_finalizer && pod.ended) return {Move::kDropFinalizer, &pod};
    }
    const bool admitted = open && ShowsQuota(workload_) && !ShowsReservation(workload_) &&
                          !IsTrue(workload_["status"], "Evicted");
    for (const QueuedPod* pod : live_) {
      if (!pod->deleting && !(admitted && IsOwn(*pod))) return Stop(*pod);
    }
    if (admitted && !pods.empty()) return Run(may_start, now);
    if (!live_.empty()) return {};
    if (workload_.is_null()) return Form();
    if (!ours) return Complain("a Workload that the hub did not make has its group's name");
    const Json& end = FindCondition(workload_["status"], "Finished");
    if (end["reason"].string() == kDependencyFailed && !waiting_.empty()) {
      // One that has a controller would only be made again.
      return {waiting_[0]->has_controller ? Move::kNone : Move::kDelete,
              waiting_[0],
              {kWarning, std::string(kDependencyFailed), end["message"].string()}};
    }
    if (pods.empty() || (!open && !waiting_.empty())) return {Move::kDeleteWorkload};
    if (open && ShowsQuota(workload_) && !ShowsReservation(workload_)) return Vacate(now);
    // Some have been replaced by pods of another role.
    if (open && successes_.empty() && !WhyNotWhole().empty() && Form().kind == Move::kMakeWorkload)
      return {Move::kDeleteWorkload};
    return {};
  }

 private:
  bool IsOwn(const QueuedPod& pod) const {
    return !pod.started_under.empty() && pod.started_under == UidOf(workload_);
  }

  void Count(const QueuedPod& pod) {
    if (pod.waits()) waiting_.push_back(&pod);
    if (pod.is_live()) live_.push_back(&pod);
    if (!pod.ended || !IsOwn(pod)) return;
    if (!pod.in_group) own_outcome_ = pod.outcome;
    if (!pod.in_group || pod.serves) return;
    if (pod.is_last_try && !std::exchange(last_try_, true)) has_news_ = true;
    if (pod.outcome == Outcome::kSucceeded &&
        successes_.insert(pod.role + "/" + pod.uid.substr(0, 8)).second)
      has_news_ = true;
  }

  Outcome OutcomeOfAll() const {
    if (own_outcome_ != Outcome::kNone) return own_outcome_;
    if (!live_.empty()) return Outcome::kNone;
    if (std::ssize(successes_) >= size_) return Outcome::kSucceeded;
    return last_try_ && waiting_.empty() ? Outcome::kFailed : Outcome::kNone;
  }

  PodMove Record() const {
    Json annotations = Json::Object({{std::string(kSuccessesAnnotation), Join(successes_, ",")}});
    if (last_try_) annotations.At(kLastTryAnnotation) = "true";
    return {.kind = Move::kAnnotateWorkload, .change = std::move(annotations)};
  }

  PodMove Finish(Outcome outcome, Instant now) const {
    const int64_t succeeded = own_outcome_ == Outcome::kSucceeded ? 1 : std::ssize(successes_);
    Json status = workload_["status"];
    SetCondition(
        status,
        Condition("Finished", true, kOutcomeNames[outcome],
                  std::format("{} of its {} succeeded", succeeded, berth::Count(size_, "pod"))),
        now);
    return {.kind = Move::kWriteStatus, .change = std::move(status)};
  }

  PodMove Stop(const QueuedPod& pod) const {
    const Json& status = workload_["status"];
    std::string why = "its Workload was deleted";
    if (IsOwn(pod) && !IsDeleting(workload_)) why = "its Workload holds no quota";
    if (IsOwn(pod) && IsTrue(status, "Evicted"))
      why = FindCondition(status, "Evicted")["message"].string();
    if (pod.started_under.empty()) why = "its scheduling gate was taken off without admission";
    return {Move::kDelete, &pod, {kNotable, "Stopped", why}};
  }

  PodMove Vacate(Instant now) const {
    Json status = workload_["status"];
    status.Erase("admission");
    SetPodsReady(status, Readiness::kStarting, now);
    return {.kind = Move::kWriteStatus, .change = std::move(status)};
  }

  PodMove Complain(std::string why) const {
    if (waiting_.empty()) return {};
    return {Move::kNone, waiting_[0], {kWarning, "ErrWorkloadCompose", std::move(why)}};
  }

  PodMove Form() const {
    if (waiting_.empty()) return {};
    const QueuedPod& first = *waiting_[0];
    for (const QueuedPod* pod : waiting_) {
      if (pod->queue == first.queue && pod->group_size == first.group_size) continue;
      return Complain(std::format("pods {} and {} differ in their queue, or in their group's size",
                                  Quote(first.name), Quote(pod->name)));
    }
    PodMove move{Move::kMakeWorkload, &first};
    if (first.goes_ahead) {
      move.roles[first.role] = {&first, first.group_size};
      return move;
    }
    if (std::ssize(waiting_) < first.group_size)
      return Complain(
          std::format("it waits until all {} pods of its group exist", first.group_size));
    for (int32_t i = 0; i < first.group_size; ++i)
      ++move.roles.try_emplace(waiting_[i]->role, PodRole{waiting_[i]}).first->second.count;
    if (move.roles.size() <= kPodSetsMax) return move;
    return Complain(std::format("its group has more than {} different sorts of pod", kPodSetsMax));
  }

  // A pod that is being deleted keeps its place until it has ended, and its successor waits.
  PodMove Run(bool may_start, Instant now) const {
    std::map<std::string, int32_t> free = wanted_;
    std::map<std::string, int32_t> being_freed;
    int64_t ready = std::ssize(successes_);
    for (const auto& [role, count] : succeeded_) free[role] -= count;
    for (const QueuedPod* pod : live_) {
      --free[pod->role];
      if (pod->deleting) ++being_freed[pod->role];
      if (pod->ready && !pod->deleting) ++ready;
    }
    for (size_t i = live_.size(); i-- > 0;) {
      const QueuedPod* const pod = live_[i];
      if (!pod->deleting && free[pod->role] + being_freed[pod->role] < 0)
        return {Move::kDelete, pod, {kWarning, "ExcessPodDeleted", kGroupIsFull}};
    }
    PodMove otherwise;
    for (size_t i = 0; may_start && i < waiting_.size(); ++i) {
      const QueuedPod* const pod = waiting_[i];
      const bool belongs =
          wanted_.contains(pod->role) && pod->queue == workload_["spec"]["queueName"].string();
      if (belongs && free[pod->role] > 0)
        return {Move::kStart, pod, {kRoutine, "Started", "its Workload is admitted"}};
      if (belongs && being_freed[pod->role]-- > 0) continue;
      const char* const why =
          belongs ? kGroupIsFull
                  : "its group was admitted for no pod with this queue and these needs";
      if (!pod->has_controller) return {Move::kDelete, pod, {kWarning, "ExcessPodDeleted", why}};
      // It would only be made again.
      otherwise = {Move::kNone, pod, {kWarning, "ExcessPod", why}};
    }
    Json status = workload_["status"];
    SetPodsReady(status, ReadinessAfter(ready >= size_), now);
    SetReclaimable(status, succeeded_);
    if (status == workload_["status"]) return otherwise;
    return {.kind = Move::kWriteStatus, .change = std::move(status)};
  }

  Readiness ReadinessAfter(bool ready) const {
    const Readiness was =
        kReadinessNames.Find(FindCondition(workload_["status"], "PodsReady")["reason"].string())
            .value_or(Readiness::kStarting);
    return NextReadiness(was, ready);
  }

  const Json& workload_;
  std::map<std::string, int32_t> wanted_;  // By role.
  int64_t size_ = 0;
  std::vector<const QueuedPod*> waiting_;  // Oldest first.
  std::vector<const QueuedPod*> live_;     // Likewise.
  std::set<std::string> successes_;
  std::map<std::string, int32_t> succeeded_;  // By role.
  Outcome own_outcome_ = Outcome::kNone;      // Of a pod by itself.
  bool last_try_ = false;
  bool has_news_ = false;  // That the Workload has yet to record.
};

}  // namespace

const std::string& GroupOfPod(const Json& metadata) {
  const std::string& label = metadata["labels"][kPodGroupKey].string();
  return label.empty() ? metadata["annotations"][kPodGroupKey].string() : label;
}

bool IsGated(const Json& pod) {
  return std::ranges::any_of(pod["spec"]["schedulingGates"].items(), [](const Json& gate) {
    return gate["name"].string() == kSchedulingGate;
  });
}

QueuedPod QueuedPod::Read(const Json& pod, const QueuedPod* before) {
  const Json& metadata = pod["metadata"];
  const Json& labels = metadata["labels"];
  const auto noted = [&](const char* key) -> const std::string& {
    return metadata["annotations"][std::format("kueue.x-k8s.io/{}", key)].string();
  };
  const std::string& phase = pod["status"]["phase"].string();
  QueuedPod read{.name = metadata["name"].string(),
                 .uid = UidOf(pod),
                 .created_at = CreationTimeOf(pod),
                 .queue = labels[kQueueLabel].string(),
                 .role = "main",
                 .in_group = !GroupOfPod(metadata).empty(),
                 .started_under = labels[agent::kJobUidLabel].string(),
                 .is_kueues = labels[kQueuedPodLabel].is_null(),
                 .gated = IsGated(pod),
                 .deleting = IsDeleting(pod),
                 .ready = IsTrue(pod["status"], "Ready"),
                 .has_finalizer = HasFinalizer(pod, kPodFinalizer),
                 .has_controller = !ControllerOf(pod).is_null()};
  // With no grace period left, only a finalizer keeps it.
  read.ended = IsFinalPhase(phase) ||
               (read.deleting && metadata["deletionGracePeriodSeconds"].integer() == 0);
  if (before != nullptr && before->uid == read.uid && (before->ended || before->deleting)) {
    read.outcome = before->outcome;
    read.deleting = read.deleting || before->deleting;
  } else if (!read.deleting || EndedBeforeItsDeletion(pod)) {
    read.outcome = kOutcomeNames.Find(phase).value_or(Outcome::kNone);
  }
  if (!read.in_group) return read;
  read.role = read.gated ? RoleOf(pod["spec"]) : labels[agent::kPodSetLabel].string();
  // The hub starts a pod only in its own role, so these labels are someone else's doing.
  if (!read.gated && before != nullptr && before->uid == read.uid && !before->is_kueues &&
      (before->role != read.role || (!before->gated && before->started_under.empty())))
    read.started_under.clear();
  read.group_size = static_cast<int32_t>(std::clamp<int64_t>(
      ParseInt(metadata["annotations"][kPodGroupSizeAnnotation].string()).value_or(1), 1,
      kPodGroupSizeMax));
  read.serves = noted("pod-group-serving") == "true";
  read.goes_ahead = noted("pod-group-fast-admission") == "true";
  read.is_last_try = noted("retriable-in-group") == "false";
  return read;
}

bool IsWorkloadOfPods(const Json& workload) {
  return IsPartOfBerth(workload) &&
         (ControllerOf(workload)["kind"].string() == "Pod" ||
          !workload["metadata"]["annotations"][kGroupWorkloadAnnotation].is_null());
}

std::string PodSetFor(const std::string& role, const Json& workload) {
  const Json::Items& pod_sets = workload["spec"]["podSets"].items();
  if (std::ranges::count(pod_sets, role, [](const Json& one) { return one["name"].string(); }) > 0)
    return role;
  for (const Json& pod_set : pod_sets) {
    if (RoleOf(pod_set["template"]["spec"]) == role) return pod_set["name"].string();
  }
  return role;
}

std::string WhyGroupIsNotWhole(const QueuedPods& pods, const Json& workload) {
  return Census(pods, workload).WhyNotWhole();
}

PodMove NextPodMove(const QueuedPods& pods, const Json& workload, bool may_start, Instant now) {
  return Census(pods, workload).Next(pods, may_start, now);
}

}  // namespace berth::hub
