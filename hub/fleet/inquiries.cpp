#include "hub/fleet/inquiries.h"

#include <format>

#include "common/base/text.h"

namespace berth::hub {

using enum protocol::PartNoted::How;

Result<Inquiries::Cancel> Inquiries::Ask(protocol::Inquiry inquiry, Reader reader) {
  if (open_.size() == protocol::kInquiriesAtOnceMax) {
    return Error{Code::kBusy, std::format("{} logs are open on this worker already",
                                          protocol::kInquiriesAtOnceMax)};
  }
  const int64_t id = inquiry.id = ++last_id_;
  open_[id] = {std::move(reader)};
  send_(std::move(inquiry));
  return Cancel(lifetime_.Guard([this, id] {
    if (open_.erase(id) > 0) send_(protocol::PartNoted{id, kUnwanted});
  }));
}

Status Inquiries::Receive(protocol::AnswerPart part) {
  const int64_t id = part.id;
  send_(protocol::PartNoted{id, kReceived});
  const auto found = open_.find(id);
  if (found == open_.end()) return {};
  if (std::ssize(found->second.parts) >= protocol::kPartsNotTakenMax)
    return Invalid("it has sent more of an answer than the hub asked for");
  found->second.parts.push_back(std::move(part));
  Pass(id);
  return {};
}

void Inquiries::Pass(int64_t id) {
  Open& open = open_.at(id);
  if (open.being_read || open.parts.empty()) return;
  protocol::AnswerPart& part = open.parts.front();
  if (part.last && part.bytes.empty()) {
    const auto ended = open_.extract(id);
    return ended.mapped().reader.on_end(part.outcome);
  }
  open.being_read = true;
  // A copy, as the reader may call the inquiry off.
  std::function(open.reader.on_part)(std::exchange(part.bytes, {}),
                                     lifetime_.Guard([this, id] { OnTaken(id); }));
}

void Inquiries::OnTaken(int64_t id) {
  const auto found = open_.find(id);
  if (found == open_.end()) return;
  Open& open = found->second;
  open.being_read = false;
  if (!open.parts.front().last) {
    open.parts.pop_front();
    send_(protocol::PartNoted{id, kTaken});
  }
  Pass(id);
}

void Inquiries::EndAll(const Error& cause) {
  for (const auto& [id, open] : std::exchange(open_, {})) open.reader.on_end(cause);
}

}  // namespace berth::hub
