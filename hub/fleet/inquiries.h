#pragma once

#include <deque>
#include <functional>
#include <map>

#include "common/net/event_loop.h"
#include "common/protocol/messages.h"

namespace berth::hub {

// The hub's end of the inquiries on one link, without the socket. An answer goes to its reader one
// part at a time, and the agent is let send more only as the reader takes them.
class Inquiries {
 public:
  struct Reader {
    // Call `taken` when ready for more, though not from inside this call. It may outlive the link.
    std::function<void(const std::string& bytes, std::function<void()> taken)> on_part;
    std::function<void(const Status&)> on_end;  // Once, last of all.
  };
  // Calls the inquiry off, so that its reader hears no more. It may outlive the link.
  using Cancel = std::function<void()>;

  explicit Inquiries(std::function<void(protocol::HubMessage)> send) : send_(std::move(send)) {}

  // It gives the inquiry its id.
  Result<Cancel> Ask(protocol::Inquiry inquiry, Reader reader);
  // An error means that the agent has sent more than it may.
  Status Receive(protocol::AnswerPart part);
  // The link has ended.
  void EndAll(const Error& cause);

 private:
  struct Open {
    Reader reader;
    std::deque<protocol::AnswerPart> parts;
    bool being_read = false;
  };

  void Pass(int64_t id);
  void OnTaken(int64_t id);

  std::function<void(protocol::HubMessage)> send_;
  int64_t last_id_ = 0;
  std::map<int64_t, Open> open_;
  Lifetime lifetime_;
};

}  // namespace berth::hub
