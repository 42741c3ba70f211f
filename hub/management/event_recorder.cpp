#include "hub/management/event_recorder.h"

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/system/clock.h"

namespace berth::hub {

void EventRecorder::Record(const Json& object, const Notice& notice) {
  if (queued_.size() == kQueuedMax) return;
  using enum Notice::Weight;
  if (notice.weight == kRoutine || notice.weight == kRoutineWarning) {
    const Instant due =
        std::max(paid_until_, Now() - kRoutineBurst * kRoutineEvery) + kRoutineEvery;
    if (due > Now()) return;
    paid_until_ = due;
  }
  const Name name = Name::Of(object);
  const std::string now = FormatTime(WallClock());
  const Json event = Json::Object(
      {{"metadata", Json::Object({{"name", name.name.substr(0, 200) + "." + Hex(RandomBytes(8))}})},
       {"involvedObject", Json::Object({{"apiVersion", object["apiVersion"]},
                                        {"kind", object["kind"]},
                                        {"namespace", name.ns},
                                        {"name", name.name},
                                        {"uid", UidOf(object)}})},
       {"type",
        notice.weight == kWarning || notice.weight == kRoutineWarning ? "Warning" : "Normal"},
       {"reason", notice.reason},
       {"message", Truncate(notice.message, 1000)},
       {"source", Json::Object({{"component", "berth-hub"}})},
       {"firstTimestamp", now},
       {"lastTimestamp", now},
       {"count", 1}});
  queued_.push_back({"POST", "/api/v1/namespaces/" + name.ns + "/events", event.Dump()});
  agenda_.Add({Lane::kEvents});
}

std::optional<Step> EventRecorder::Plan() {
  if (queued_.empty()) return std::nullopt;
  Step step{std::move(queued_.front()), [](const Result<Json>& /*answer*/) { return Status(); }};
  queued_.pop_front();
  return step;
}

}  // namespace berth::hub
