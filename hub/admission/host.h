#pragma once

#include <span>

#include "hub/admission/waiting_line.h"

namespace berth::hub {

// What a round asks of the world outside the queues.
class Host {
 public:
  // A job, as it would be admitted.
  struct Request {
    const Demand& demand;
    const ClusterQueue& queue;
    const Admission& admission;
    Place place;
    size_t returns_to = SIZE_MAX;  // So many of the workers that it avoids will do.
  };

  enum class Room {
    kFound,
    kSoon,  // It may have some in a moment, with no one evicted.
    kNone,
    kNoWorker,  // None takes any job of this queue that goes the same way.
  };

  struct Grant {
    ObjectId job = 0;
    const ClusterQueue* queue = nullptr;
    AdmissionPtr admission;
    bool preempted_for = false;
  };

  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  // Is there somewhere for it to run now?
  virtual Room LookForRoom(const Request& request) = 0;
  // For the last request that found room. It must charge the admission, and dequeue the job or
  // enqueue it anew. It may release quota, but must not touch another job's ticket.
  virtual void Give(Grant grant) = 0;
  // Could an order to stop reach this job now?
  virtual bool CanEvict(ObjectId job) = 0;

  // A host that always has room may leave the rest out.

  // For the last request that found room, which must first wait for victims' quota.
  virtual void KeepFound(const Request& /*request*/) {}
  // True if jobs that are stopping anyway will leave room for this one, which is then kept for it.
  virtual bool KeepWhatIsBeingFreed(const Request& /*request*/) { return false; }
  // Where evicting could help, best first.
  virtual std::vector<std::string> WorkersToClear(const Request& /*request*/) { return {}; }
  // Empty unless this hold is of pods on a worker.
  virtual std::string_view WorkerOf(ObjectId /*job*/, HoldId /*hold*/) { return {}; }
  // The fewest of `candidates`, by index and from as early in them as will do, that must go with
  // `leaving` for the job to fit the worker. Nothing if all would not do. All must be on it.
  virtual std::optional<std::vector<size_t>> Clear(const Request& /*request*/,
                                                   const std::string& /*worker*/,
                                                   std::span<const ObjectId> /*leaving*/,
                                                   std::span<const ObjectId> /*candidates*/) {
    return std::nullopt;
  }
  // The room that `leaving` will make is for this job.
  virtual void KeepCleared(const Request& /*request*/, const std::string& /*worker*/,
                           std::span<const ObjectId> /*leaving*/) {}
  // It has quota, and no way to room.
  virtual void NoteUnplaced(const Request& /*request*/) {}
};

}  // namespace berth::hub
