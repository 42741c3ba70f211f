#pragma once

#include <optional>
#include <string>

#include "common/base/result.h"
#include "common/protocol/attempt.h"

// What the hub asks an agent on a user's behalf. An answer comes in parts, over the agent's link.
namespace berth::protocol {

inline constexpr size_t kAnswerPartBytesMax = size_t{32} << 10;
// An agent sends no more parts of one answer than this before the hub has passed one on. So a slow
// reader holds back the pod's log, and nothing piles up.
inline constexpr int kPartsNotTakenMax = 4;
// Nor more of all its answers before the hub has received one. So however many logs flood, a report
// or a heartbeat has only this many parts before it on the link.
inline constexpr int kPartsInFlightMax = 4;
inline constexpr size_t kInquiriesAtOnceMax = 256;  // Of one agent.

// As Kubernetes' PodLogOptions.
struct LogOptions {
  std::string pod;
  std::string container;
  bool follow = false;
  bool timestamps = false;
  bool previous = false;
  std::optional<int64_t> tail_lines;
  std::optional<int64_t> since_seconds;
  std::string since_time;

  bool operator==(const LogOptions&) const = default;
};

struct Inquiry {
  int64_t id = 0;
  AttemptId attempt;
  ObjectRef object;
  // For a job that runs in place, whose pods have no marks. Only the hub's own agent heeds it.
  std::string selector;
  // With none, the answer is the attempt's pods and the warnings about them, as JSON text.
  std::optional<LogOptions> log;

  bool operator==(const Inquiry&) const = default;
};

struct AnswerPart {
  int64_t id = 0;
  std::string bytes;  // A log's first says that it is open, and may have none.
  bool last = false;
  Status outcome;  // With the last.
};

// The hub's word on a part that it has had.
struct PartNoted {
  enum class How { kReceived, kTaken, kUnwanted };

  int64_t id = 0;
  How how = How::kReceived;  // With kUnwanted, the inquiry is over.
};
inline constexpr auto kHowNotedNames = NamesOf<PartNoted::How>("Received", "Taken", "Unwanted");

}  // namespace berth::protocol
