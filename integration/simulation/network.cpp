#include "integration/simulation/network.h"

#include "common/base/text.h"
#include "worker-agent/cluster_api.h"

namespace berth::sim {
namespace {

Network*& TheNetwork() {
  static Network* network = nullptr;
  return network;
}

}  // namespace

void Pipe::Send(std::function<void()> arrival) {
  if (!is_open()) return;
  const Duration latency = Net().Latency(from_, to_->machine->name);
  queue_.emplace_back(Sim().now() + latency, std::move(arrival));
  if (queue_.size() == 1) DeliverAfter(latency);
}

void Pipe::DeliverAfter(Duration delay) {
  Sim().After(delay, to_, [this, self = shared_from_this()] {
    if (is_cut_) return queue_.clear();
    if (Sim().now() < not_before_) return DeliverAfter(not_before_ - Sim().now());
    if (!Net().Reaches(from_, to_->machine->name)) return DeliverAfter(Roll().Between(1s, 3s));
    const std::function<void()> arrival = std::move(queue_.front().second);
    queue_.pop_front();
    if (!queue_.empty()) DeliverAfter(queue_.front().first - Sim().now());
    arrival();
  });
}

void Exchange::Write(std::string bytes) const {
  back->Send([take = on_data, bytes = std::move(bytes)] { take(bytes); });
}

void Exchange::End(Result<HttpResponse> outcome) const {
  back->Send([take = on_end, outcome = std::move(outcome)] { take(outcome); });
}

std::pair<std::shared_ptr<Wire>, std::shared_ptr<Wire>> Wire::Between(const ProcessPtr& a,
                                                                      const ProcessPtr& b) {
  const auto first = std::make_shared<Wire>();
  const auto second = std::make_shared<Wire>();
  first->out = std::make_shared<Pipe>(a->machine->name, b);
  second->out = std::make_shared<Pipe>(b->machine->name, a);
  first->peer = second;
  second->peer = first;
  return {first, second};
}

void Wire::Write(std::string bytes, Done /*done*/) {
  const auto arrival = [to = peer, bytes = std::move(bytes)] {
    const std::shared_ptr<Wire> end = to.lock();
    if (end && end->on_message) std::function(end->on_message)(bytes);
  };
  out->Send(arrival);
  const std::string& here = Sim().running()->machine->name;
  if (std::exchange(has_written, true) && Net().IsRough(here, here) && Roll().OneIn(8))
    out->Send(arrival);
}

void Wire::Close() {
  on_message = nullptr;
  on_closed = nullptr;
  out->Send([to = peer] {
    const std::shared_ptr<Wire> end = to.lock();
    if (end && end->on_closed) std::exchange(end->on_closed, nullptr)();
  });
}

Network& Net() { return *TheNetwork(); }

Network::Network() { TheNetwork() = this; }
Network::~Network() { TheNetwork() = nullptr; }

void Network::Listen(const std::string& host, std::function<void(const ExchangePtr&)> serve) {
  servers_[host] = std::move(serve);
}

// A request that is on its way lands whether or not its caller still waits, or lives.
void Network::Call(const std::string& host, const ExchangePtr& exchange) {
  Duration delay = Latency(exchange->caller, host);
  bool loses_answer = false;
  if (IsRough(exchange->caller, host)) {
    switch (Roll().Between(1, 30)) {
      case 1:
        return;
      case 2:
        return exchange->End(HttpResponse{429, {{"Retry-After", "1"}}, "{}"});
      case 3:
        return exchange->End(HttpResponse{500, {}, "{}"});
      case 4:
        delay = Roll().Between(
            1s, exchange->request.target.contains(agent::kCreateTimeoutQuery) ? 25s : 60s);
        break;
      case 5:
        // A proxy gives up, and the server does not.
        exchange->End(HttpResponse{504, {}, "{}"});
        delay = Roll().Between(0s, 10s);
        break;
      case 6:
        loses_answer = true;
        break;
      default:
        break;
    }
  }
  Sim().After(delay, [this, host, exchange, loses_answer] {
    if (!Reaches(exchange->caller, host)) return;
    servers_.at(host)(exchange);
    if (loses_answer) exchange->back->Cut();
  });
}

void Network::Partition(const std::string& a, const std::string& b, Duration time) {
  parted_until_[{a, b}] = parted_until_[{b, a}] = Sim().now() + time;
}

void Network::Roughen(const std::string& machine, Duration time) {
  rough_until_[machine] = Sim().now() + time;
}

void Network::Heal() {
  parted_until_.clear();
  rough_until_.clear();
}

bool Network::Reaches(const std::string& a, const std::string& b) const {
  const auto found = parted_until_.find({a, b});
  return found == parted_until_.end() || found->second <= Sim().now();
}

bool Network::IsRough(const std::string& a, const std::string& b) const {
  return std::ranges::any_of(rough_until_, [&](const auto& entry) {
    return entry.second > Sim().now() && (entry.first == a || entry.first == b);
  });
}

Duration Network::Latency(const std::string& a, const std::string& b) const {
  return IsRough(a, b) && Roll().OneIn(6) ? Roll().Between(0s, 4s) : Roll().Between(1ms, 20ms);
}

}  // namespace berth::sim
