// Many agents in one process, for the benchmarks. Each joins and links as berth-agent does, and has
// its session, reconciler and capacity tracker; only its cluster is simulated. A line on standard
// output gives the counts whenever they change.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <print>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/system/clock.h"
#include "common/system/files.h"
#include "integration/simulated_fleet/cluster.h"
#include "worker-agent/hub_link.h"
#include "worker-agent/join.h"
#include "worker-agent/session.h"

namespace berth::fleet {
namespace {

// Nothing outlives the process.
class NoVault : public agent::Vault {
 public:
  Result<std::string> Read(const std::string& file) const override {
    return Error{Code::kNotFound, "there is no " + file};
  }
  void Write(const std::string& /*file*/, const std::string& /*text*/, Done done) override {
    done({});
  }
  std::string Place() const override { return "memory"; }
};

struct Joined {
  agent::Identity identity;
  std::string key;
};

class Agent {
 public:
  Agent(EventLoop& loop, Joined joined, const Cluster::Options& options, Counts& counts)
      : loop_(loop),
        counts_(counts),
        identity_(std::move(joined.identity)),
        reconciler_(RandomSeed()),
        capacity_({identity_.hub_id, identity_.worker}),
        cluster_({identity_.hub_id, identity_.worker}, options, reconciler_, capacity_, counts),
        timer_(loop),
        link_(
            loop, vault_, identity_, std::move(joined.key),
            {[this] { OnOpen(); }, std::bind_front(&Agent::OnMessage, this), [this] { OnClosed(); },
             [&loop](const Error& cause) {
               std::println(stderr, "dismissed: {}", cause.Text());
               loop.Stop();
             }}) {}

 private:
  void OnOpen() {
    session_.emplace(reconciler_, Now(), Status(), &capacity_);
    PumpSoon();
  }

  void OnMessage(protocol::HubMessage message) {
    const bool is_welcome = std::holds_alternative<protocol::Welcome>(message);
    const Status status = session_->Receive(Now(), std::move(message));
    if (!status) return link_.Drop(status.error());
    if (is_welcome) ++counts_.linked;
    PumpSoon();
  }

  void OnClosed() {
    if (session_->welcomed()) --counts_.linked;
    session_.reset();
  }

  void PumpSoon() {
    if (std::exchange(pump_posted_, true)) return;
    loop_.Post([this] {
      pump_posted_ = false;
      Pump();
    });
  }

  void Pump() {
    const Instant now = Now();
    if (const Status heard = session_ ? session_->CheckHubIsHeard(now) : Status(); !heard)
      link_.Drop(heard.error());
    cluster_.Advance(now);
    Instant wake_at = cluster_.NextEnd();
    if (session_) {
      for (const protocol::AgentMessage& message : session_->TakeOutbox(now)) link_.Send(message);
      wake_at = std::min(wake_at, session_->NextWake());
    }
    timer_.Start(wake_at - now, [this] { Pump(); });
  }

  EventLoop& loop_;
  Counts& counts_;
  NoVault vault_;
  agent::Identity identity_;
  agent::Reconciler reconciler_;
  agent::CapacityTracker capacity_;
  Cluster cluster_;
  std::optional<agent::Session> session_;
  Timer timer_;
  bool pump_posted_ = false;
  agent::HubLink link_;
};

Result<std::vector<Joined>> JoinAll(EventLoop& loop, const std::string& tokens_file) {
  BERTH_ASSIGN(const std::string tokens, ReadFile(tokens_file));
  NoVault vault;
  std::vector<Joined> all;
  for (const std::string& token : Split(Trim(tokens), '\n')) {
    BERTH_ASSIGN(std::string key, agent::LoadOrCreateKey(loop, vault));
    BERTH_ASSIGN(agent::Identity identity, agent::Establish(loop, vault, {token}, key));
    all.push_back({std::move(identity), std::move(key)});
  }
  return all;
}

// Only until an agent is dismissed.
Status Run(const std::string& tokens_file, const Cluster::Options& options) {
  EventLoop loop;
  BERTH_ASSIGN(std::vector<Joined> all, JoinAll(loop, tokens_file));
  Counts counts;
  std::deque<Agent> agents;
  for (Joined& joined : all) agents.emplace_back(loop, std::move(joined), options, counts);
  Timer timer(loop);
  std::function<void(Counts)> tell = [&](const Counts& told) {
    if (counts != told) {
      std::println("counts {} {} {} {}", counts.linked, counts.created, counts.finished,
                   counts.removed);
      std::ignore = std::fflush(stdout);
    }
    timer.Start(50ms, [&tell, now = counts] { tell(now); });
  };
  tell({.linked = -1});
  loop.Run();
  return Unavailable("an agent was dismissed");
}

}  // namespace
}  // namespace berth::fleet

int main(int argc, char** argv) {
  std::string tokens_file;
  berth::fleet::Cluster::Options options;
  int64_t run_ms = 0;
  CLI::App app("Runs an agent with a simulated cluster for each join token.", "simulated_fleet");
  app.add_option("--tokens", tokens_file, "A file with one on each line")->required();
  app.add_option("--nodes", options.nodes, "In each cluster")
      ->required()
      ->check(CLI::PositiveNumber);
  app.add_option("--cpus", options.cpus_a_node, "Of each node")->required();
  app.add_option("--run-ms", run_ms, "How long each pod runs")->required();
  CLI11_PARSE(app, argc, argv);
  options.run_time = berth::Duration(run_ms);
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  std::println(stderr, "{}", berth::fleet::Run(tokens_file, options).error().Text());
  return 1;
}
