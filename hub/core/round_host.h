#pragma once

#include "hub/core/core.h"

namespace berth::hub {

// The core, as a round of admission sees it.
class Core::RoundHost : public Host {
 public:
  explicit RoundHost(Core& core) : core_(core) {}

  Room LookForRoom(const Request& request) override {
    spot_ = core_.SeekSpot(core_.jobs_.at(request.place.job), &request.queue, request.admission,
                           request.returns_to);
    return spot_.room;
  }

  void Give(Grant grant) override { core_.Grant(std::move(grant), spot_); }
  bool CanEvict(ObjectId job) override { return core_.CanEvict(core_.jobs_.at(job)); }

  void KeepFound(const Request& request) override {
    if (!HeedsRoom(request)) return;
    const Wish wish = WishOf(request);
    if (auto clearing = core_.placer_.Clear(wish, spot_.choice.worker, {}, {}))
      core_.placer_.Keep(wish, spot_.choice.worker, std::move(clearing->nodes), core_.now_);
  }

  bool KeepWhatIsBeingFreed(const Request& request) override {
    return HeedsRoom(request) && core_.placer_.KeepWhatIsBeingFreed(WishOf(request), core_.now_);
  }

  std::vector<std::string> WorkersToClear(const Request& request) override {
    if (!HeedsRoom(request)) return {};
    return core_.placer_.WorkersToClear(WishOf(request));
  }

  std::string_view WorkerOf(ObjectId job, HoldId hold) override {
    const Attempt* const attempt = core_.jobs_.at(job).charged();
    if (attempt == nullptr || attempt->hold != hold) return {};
    return attempt->place();
  }

  std::optional<std::vector<size_t>> Clear(const Request& request, const std::string& worker,
                                           std::span<const ObjectId> leaving,
                                           std::span<const ObjectId> candidates) override {
    auto clearing =
        core_.placer_.Clear(WishOf(request), worker, AttemptsOf(leaving), AttemptsOf(candidates));
    return clearing ? std::optional(std::move(clearing->taken)) : std::nullopt;
  }

  void KeepCleared(const Request& request, const std::string& worker,
                   std::span<const ObjectId> leaving) override {
    const Wish wish = WishOf(request);
    core_.placer_.Keep(wish, worker,
                       core_.placer_.Clear(wish, worker, AttemptsOf(leaving), {}).value().nodes,
                       core_.now_);
  }

  void NoteUnplaced(const Request& request) override {
    core_.KeepNodesIfDue(core_.jobs_.at(request.place.job), &request.queue, request.admission);
  }

 protected:
  bool HeedsRoom(const Request& request) const {
    return Core::HeedsRoom(core_.jobs_.at(request.place.job), request.admission);
  }

  Wish WishOf(const Request& request) const {
    return core_.WishOf(core_.jobs_.at(request.place.job), &request.queue, request.admission);
  }

  std::vector<AttemptId> AttemptsOf(std::span<const ObjectId> jobs) const {
    std::vector<AttemptId> ids;
    ids.reserve(jobs.size());
    for (const ObjectId id : jobs) {
      const Job& job = core_.jobs_.at(id);
      ids.push_back({job.spec.uid, job.charged()->number});
    }
    return ids;
  }

  Core& core_;
  Spot spot_;
};

}  // namespace berth::hub
