#pragma once

#include <deque>

#include "common/net/http.h"
#include "common/net/stream.h"
#include "integration/simulation/scheduler.h"

namespace berth::sim {

// One direction of a connection. Like TCP it keeps the order, and delivers nothing across a
// partition until that has healed.
class Pipe : public std::enable_shared_from_this<Pipe> {
 public:
  Pipe(std::string from, ProcessPtr to) : from_(std::move(from)), to_(std::move(to)) {}

  void Send(std::function<void()> arrival);
  void Stall(Duration time) { not_before_ = std::max(not_before_, Sim().now() + time); }
  // Nothing more arrives, not even what is on its way.
  void Cut() { is_cut_ = true; }
  bool is_open() const { return !is_cut_ && to_->is_alive; }

 private:
  void DeliverAfter(Duration delay);

  std::string from_;
  ProcessPtr to_;
  std::deque<std::pair<Instant, std::function<void()>>> queue_;
  Instant not_before_;
  bool is_cut_ = false;
};
using PipePtr = std::shared_ptr<Pipe>;

// An HTTP call, as its server has it.
struct Exchange {
  HttpRequest request;
  std::string caller;  // A machine.
  PipePtr back;        // It is closed once the caller no longer waits.
  std::function<void(std::string_view)> on_data;
  std::function<void(Result<HttpResponse>)> on_end;

  void Write(std::string bytes) const;
  void End(Result<HttpResponse> outcome) const;
};
using ExchangePtr = std::shared_ptr<const Exchange>;

// One end of a connection for a WebSocket, which takes it as its stream.
struct Wire : Stream {
  // The first end is for `a`.
  static std::pair<std::shared_ptr<Wire>, std::shared_ptr<Wire>> Between(const ProcessPtr& a,
                                                                         const ProcessPtr& b);

  void Read(std::span<char> /*into*/, ReadDone /*done*/) override { std::abort(); }
  void Write(std::string bytes, Done done) override;
  void Close() override;

  PipePtr out;
  std::weak_ptr<Wire> peer;
  std::function<void(std::string_view)> on_message;
  std::function<void()> on_closed;
  bool has_written = false;
};

class Network {
 public:
  Network();
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  void Listen(const std::string& host, std::function<void(const ExchangePtr&)> serve);
  void Call(const std::string& host, const ExchangePtr& exchange);

  void Partition(const std::string& a, const std::string& b, Duration time);
  // Meanwhile what goes to or from the machine may be slow, lost, repeated or refused.
  void Roughen(const std::string& machine, Duration time);
  void Heal();

  bool Reaches(const std::string& a, const std::string& b) const;
  bool IsRough(const std::string& a, const std::string& b) const;
  Duration Latency(const std::string& a, const std::string& b) const;

 private:
  std::map<std::string, std::function<void(const ExchangePtr&)>> servers_;
  std::map<std::pair<std::string, std::string>, Instant> parted_until_;
  std::map<std::string, Instant> rough_until_;
};

// The one that exists.
Network& Net();

}  // namespace berth::sim
