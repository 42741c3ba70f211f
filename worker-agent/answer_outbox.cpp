#include "worker-agent/answer_outbox.h"

#include <algorithm>

namespace berth::agent {

using protocol::kAnswerPartBytesMax;

void AnswerOutbox::Append(int64_t id, std::string_view bytes) {
  const auto found = answers_.find(id);
  if (found == answers_.end()) return;
  Answer& answer = found->second;
  answer.unsent.erase(0, std::exchange(answer.sent, 0)).append(bytes);
  answer.has_news = true;
}

void AnswerOutbox::Finish(int64_t id, Status outcome) {
  const auto found = answers_.find(id);
  if (found == answers_.end()) return;
  found->second.outcome = std::move(outcome);
  found->second.has_news = true;
}

void AnswerOutbox::Note(const protocol::PartNoted& noted) {
  using enum protocol::PartNoted::How;
  if (noted.how == kReceived) in_flight_ = std::max(in_flight_ - 1, 0);
  if (noted.how == kUnwanted) answers_.erase(noted.id);
  const auto found = answers_.find(noted.id);
  if (noted.how == kTaken && found != answers_.end())
    found->second.not_taken = std::max(found->second.not_taken - 1, 0);
}

bool AnswerOutbox::IsFull(int64_t id) const {
  const auto found = answers_.find(id);
  return found != answers_.end() &&
         found->second.unsent.size() - found->second.sent >= kAnswerPartBytesMax;
}

std::vector<protocol::AnswerPart> AnswerOutbox::TakeParts() {
  const auto is_due = [](const auto& entry) {
    return entry.second.has_news && entry.second.not_taken < protocol::kPartsNotTakenMax;
  };
  std::vector<protocol::AnswerPart> parts;
  for (; in_flight_ < protocol::kPartsInFlightMax; ++in_flight_) {
    auto next = std::ranges::find_if(answers_.upper_bound(last_served_), answers_.end(), is_due);
    if (next == answers_.end()) next = std::ranges::find_if(answers_, is_due);
    if (next == answers_.end()) break;
    auto& [id, answer] = *next;
    last_served_ = id;
    protocol::AnswerPart& part = parts.emplace_back(
        protocol::AnswerPart{id, answer.unsent.substr(answer.sent, kAnswerPartBytesMax)});
    answer.sent += part.bytes.size();
    answer.has_news = answer.sent < answer.unsent.size();
    ++answer.not_taken;
    if (answer.has_news || !answer.outcome) continue;
    part.last = true;
    part.outcome = *answer.outcome;
    answers_.erase(next);
  }
  return parts;
}

}  // namespace berth::agent
