#pragma once

#include <deque>

#include "hub/management/agenda.h"
#include "hub/management/objects.h"

namespace berth::hub {

// What an Event says.
struct Notice {
  enum class Weight { kRoutine, kRoutineWarning, kNotable, kWarning };

  Weight weight = Weight::kRoutine;
  std::string reason;
  std::string message;

  bool operator==(const Notice&) const = default;
};

// Kubernetes Events, written last and at most once. In a burst the routine ones are dropped.
class EventRecorder {
 public:
  static constexpr int64_t kRoutineBurst = 60;
  static constexpr Duration kRoutineEvery = 200ms;
  static constexpr size_t kQueuedMax = 1000;

  explicit EventRecorder(Agenda& agenda) : agenda_(agenda) {}

  void Record(const Json& object, const Notice& notice);
  std::optional<Step> Plan();

 private:
  Agenda& agenda_;
  std::deque<ApiRequest> queued_;
  Instant paid_until_;  // Each routine Event takes kRoutineEvery of the time up to now.
};

}  // namespace berth::hub
