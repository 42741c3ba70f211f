#pragma once

#include <map>
#include <vector>

#include "common/protocol/inquiry.h"

namespace berth::agent {

// The answers that are on their way to the hub over one link. It sends their parts in turn, and no
// faster than the hub notes them. It has no socket or clock.
class AnswerOutbox {
 public:
  void Open(int64_t id) { answers_.try_emplace(id); }
  // These two do nothing once the hub has called the answer off.
  void Append(int64_t id, std::string_view bytes);
  void Finish(int64_t id, Status outcome);
  void Note(const protocol::PartNoted& noted);

  std::vector<protocol::AnswerPart> TakeParts();

  bool IsOpen(int64_t id) const { return answers_.contains(id); }
  // Whoever appends to it should wait.
  bool IsFull(int64_t id) const;
  size_t size() const { return answers_.size(); }

 private:
  struct Answer {
    std::string unsent;
    size_t sent = 0;  // Of `unsent`, which is cut down only now and then.
    bool has_news = false;
    std::optional<Status> outcome;
    int not_taken = 0;
  };

  std::map<int64_t, Answer> answers_;
  int64_t last_served_ = 0;
  int in_flight_ = 0;
};

}  // namespace berth::agent
