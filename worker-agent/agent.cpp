#include "worker-agent/agent.h"

#include "common/crypto/bytes.h"
#include "common/system/clock.h"

namespace berth::agent {
namespace {

constexpr Duration kCleanUpAfterDismissal = 2min;

}  // namespace

Agent::Agent(KubeClient& cluster, const Options& options, Ports ports)
    : loop_(cluster.loop()),
      cluster_(cluster),
      options_(options),
      ports_(std::move(ports)),
      reconciler_(RandomSeed()),
      capacity_(options.owner),
      operator_(ApiOf(cluster), options.owner, options.namespaces),
      monitor_(cluster, options.owner, options.makes_do, reconciler_, capacity_, MonitorHandlers()),
      wake_timer_(loop_) {
  if (options.reports_capacity) ReportCapacity();
}

ClusterApi Agent::ApiOf(KubeClient& cluster) {
  return {[this, &cluster](ApiRequest request, ApiDone done) {
            cluster.Call(std::move(request), lifetime_.Guard(std::move(done)));
          },
          Now, [this](std::string_view kind) { return monitor_.Serves(kind); }};
}

ClusterMonitor::Handlers Agent::MonitorHandlers() {
  return {.check_cluster = ports_.check_cluster,
          .on_health_change =
              [this] {
                ports_.on_health(monitor_.health());
                if (session_) session_->SetClusterHealth(monitor_.health());
                PumpSoon();
              },
          .on_observation = [this] { PumpSoon(); }};
}

void Agent::OnLinkOpen() {
  session_.emplace(reconciler_, Now(), monitor_.health(), &capacity_, &newest_term_);
  desk_.emplace(cluster_, options_.owner, options_.heeds_selectors, [this] { PumpSoon(); });
  const auto knows_users_of = [this](Reference::Kind kind) {
    return monitor_.health() &&
           (kind != Reference::Kind::kPodTemplate || monitor_.Watches("ProvisioningRequest"));
  };
  sweeper_.emplace(cluster_, options_.owner, reconciler_, knows_users_of, [this] { PumpSoon(); });
  PumpSoon();
}

void Agent::OnLinkClosed() {
  session_.reset();
  desk_.reset();
  sweeper_.reset();
}

void Agent::OnMessage(protocol::HubMessage message) {
  if (const auto* welcome = std::get_if<protocol::Welcome>(&message)) {
    monitor_.Expect(welcome->kinds);
    operator_.SetRecordKey(welcome->record_key);
  }
  if (const auto* inquiry = std::get_if<protocol::Inquiry>(&message)) desk_->Receive(*inquiry);
  if (const auto* noted = std::get_if<protocol::PartNoted>(&message)) desk_->Receive(*noted);
  const Status status = session_->Receive(Now(), std::move(message));
  if (!status) ports_.drop_link(status.error());
  PumpSoon();
}

void Agent::Leave(std::function<void()> done) {
  on_left_ = std::move(done);
  // No one will be here to raise the fences later.
  reconciler_.SetKnownToHubAt(Instant());
  leave_at_ = Now() + kCleanUpAfterDismissal;
  PumpSoon();
}

// Once after a run of events, so that their reports share a message.
void Agent::PumpSoon() {
  if (std::exchange(pump_posted_, true)) return;
  loop_.Post(lifetime_.Guard([this] {
    pump_posted_ = false;
    Pump();
  }));
}

void Agent::Pump() {
  const Instant now = Now();
  if (session_) {
    if (const Status heard = session_->CheckHubIsHeard(now); !heard)
      ports_.drop_link(heard.error());
  }
  monitor_.ShowGroups();
  // With no one to tell, it must still let go of what has gone. A new link is told everything.
  if (!session_ || !session_->welcomed() || !monitor_.health()) capacity_.TakeChanges();
  for (Operation& operation : reconciler_.TakeOperations(now)) {
    const AttemptId id = operation.order.id;
    const std::string made =
        operation.kind == Operation::Kind::kCreate ? operation.order.object.kind : "";
    operator_.Run(std::move(operation), [this, id, made](const OperationResult& result) {
      if (result.verdict == OperationResult::Verdict::kDone && made == "ProvisioningRequest")
        monitor_.LookFor(made);
      reconciler_.Complete(Now(), id, result);
      PumpSoon();
    });
  }
  Instant wake_at = reconciler_.NextOperationAt().value_or(Instant::max());
  if (session_) {
    for (protocol::AgentMessage& message : session_->TakeOutbox(now))
      ports_.send(std::move(message));
    for (protocol::AnswerPart& part : desk_->TakeParts()) ports_.send(std::move(part));
    wake_at = std::min(wake_at, session_->NextWake());
  }
  if (on_left_) {
    if (now >= leave_at_ || !reconciler_.has_removals())
      return loop_.Post(std::exchange(on_left_, nullptr));
    wake_at = std::min(wake_at, leave_at_);
  }
  wake_timer_.Start(wake_at - now, [this] { Pump(); });
}

}  // namespace berth::agent
