#include "hub/model/workload.h"
#include <algorithm>
#include <tuple>

namespace berth::hub {

ObjectKey WorkloadSpec::key() const {
  return {is_bare() ? Kind::kWorkload : kind, object.ns, object.name};
}

bool WorkloadSpec::SameAs(const WorkloadSpec& other) const {
  const auto parts = [](const WorkloadSpec& s) {
    return std::tie(s.id, s.uid, s.door, s.venue, s.object, s.queue, s.priority_class, s.priority,
                    *s.shape, s.ttl_after_finished, s.max_execution_time, s.active, s.obstacle,
                    s.on_worker_lost, s.references, s.in_volcano_queue, s.ends_if_evicted,
                    s.owns_volumes, s.after, s.priority_is_fixed);
  };
  return parts(*this) == parts(other);
}

const Attempt* Workload::wanted() const {
  const auto found = std::ranges::find_if(attempts, IsWanted, &Attempt::state);
  return found == attempts.end() ? nullptr : &*found;
}

const Attempt* Workload::charged() const {
  const auto found = std::ranges::find_if(attempts, HoldsQuota, &Attempt::state);
  return found == attempts.end() ? nullptr : &*found;
}

const Variant* Progress::FindVariant(std::string_view flavor) const {
  const auto found = std::ranges::find(variants, flavor, &Variant::flavor);
  return found == variants.end() ? nullptr : &*found;
}

bool Progress::has_reservation() const {
  return std::ranges::any_of(variants,
                             [](const Variant& one) { return one.reservation != nullptr; });
}

bool Workload::HoldsQuotaBy(const Variant& variant) const {
  const Attempt* const attempt = wanted();
  return variant.reservation || (attempt != nullptr && !progress->finished() &&
                                 attempt->admission->variant == variant.flavor);
}

JobState StateOf(const Progress& progress, const Attempt* latest, bool active) {
  using enum JobState;
  if (progress.deleting_since) return progress.deleted_at ? kDeleted : kTerminating;
  if (progress.finished()) return progress.outcome == Outcome::kSucceeded ? kComplete : kFailed;
  switch (latest != nullptr ? latest->state : AttemptState::kGone) {
    case AttemptState::kReserved:
      return kReserved;
    case AttemptState::kDispatched:
      return kDispatched;
    case AttemptState::kRunning:
      return kRunning;
    case AttemptState::kStopping:
      return kStopping;
    default:
      if (progress.has_reservation()) return kChecking;
      return active && !progress.deactivated ? kPending : kSuspended;
  }
}

}  // namespace berth::hub
