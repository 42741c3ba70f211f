// Core: what would become of jobs that have not been submitted. They are put in line for real,
// their turns are rehearsed, and they are taken out again.

#include <format>

#include "common/base/text.h"
#include "hub/core/round_host.h"

namespace berth::hub {

// It answers as a round's host would, and keeps nothing.
class Core::RehearsalHost : public RoundHost {
 public:
  using RoundHost::RoundHost;

  Room LookForRoom(const Request& request) override {
    spot_ = core_.FindSpot(core_.jobs_.at(request.place.job), &request.queue, request.admission,
                           request.returns_to);
    return spot_.room;
  }
  void KeepCleared(const Request& /*request*/, const std::string& worker,
                   std::span<const ObjectId> /*leaving*/) override {
    spot_ = {.choice = {worker}};
  }
  bool KeepWhatIsBeingFreed(const Request& /*request*/) override { return false; }
  void KeepFound(const Request& /*request*/) override {}
  void NoteUnplaced(const Request& /*request*/) override {}

  const Spot& spot() const { return spot_; }
};

std::vector<Forecast> Core::Foresee(std::vector<WorkloadSpec> jobs) {
  // Beyond any real job's, so that each is after those of its priority and age.
  const ObjectId first_id = INT64_MAX - std::ssize(jobs);
  // Before the jobs are added, as they must not stay in it.
  if (std::ranges::any_of(jobs, [](const WorkloadSpec& job) { return !job.after->empty(); }))
    IndexByName();
  std::vector<std::pair<Place, size_t>> order;
  for (size_t i = 0; i < jobs.size(); ++i) {
    WorkloadSpec& spec = jobs[i];
    spec.id = first_id + static_cast<ObjectId>(i);
    spec.uid = std::format("foreseen {}", i);
    spec.shape = shapes_.Share(spec.shape);
    Job& job = jobs_[spec.id];
    job.spec = spec;
    CountDevices(job);
    std::optional<Ticket> ticket = TicketOf(job);
    std::erase_if(spec.after.Edit(), [&](const std::string& entry) {
      const std::vector<const Workload*> found = PredecessorsBy(job, entry);
      return !found.empty() && std::ranges::all_of(found, [](const Workload* one) {
        return one->progress->outcome == Outcome::kSucceeded;
      });
    });
    if (ticket && !spec.after->empty()) {
      ticket->obstacle = {
          Wait::Cause::kNone,
          std::format("it is queued once {} succeeded",
                      Join(*spec.after, " and ") + (spec.after->size() == 1 ? " has" : " have"))};
    }
    if (ticket) queues_.Enqueue(*std::move(ticket));
    order.emplace_back(Place{TermsOf(job, {}, now_).priority, 0, spec.created_at, spec.id}, i);
  }
  std::ranges::sort(order, [](const auto& a, const auto& b) { return a.first < b.first; });

  std::vector<Forecast> forecasts(jobs.size());
  // So that each finds the workers as those before it would leave them.
  const auto occupy = [&](size_t i, int64_t sign) {
    const Forecast& forecast = forecasts[i];
    if (forecast.worker.empty()) return;
    const Admission& admission = *forecast.prospect.admission;
    workers_.AddLoad(forecast.worker, {sign, sign * admission.pods(), 0});
    if (!HeedsRoom(jobs_.at(jobs[i].id), admission)) return;
    placer_.SetAttempt(forecast.worker, {jobs[i].uid, 1},
                       sign > 0 ? GangOf(*jobs[i].shape, admission) : Gang());
  };
  {
    QueueSet::Rehearsal rehearsal(queues_);
    RehearsalHost host(*this);
    for (const auto& [place, i] : order) {
      const bool has_turn = deciding_ && !workers_.awaits_reports() && IsWaiting(place.job);
      Prospect prospect = has_turn ? rehearsal.Play(place.job, host) : Prospect();
      forecasts[i] = ForecastOf(jobs_.at(place.job), std::move(prospect), host.spot());
      if (forecasts[i].prospect.admission) queues_.Dequeue(place.job);
      if (jobs.size() > 1) occupy(i, 1);
    }
  }
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (jobs.size() > 1) occupy(i, -1);
    queues_.Dequeue(jobs[i].id);
    claimants_.erase(jobs[i].id);
    jobs_.erase(jobs[i].id);
  }
  queues_.TakeChanges();
  return forecasts;
}

Forecast Core::ForecastOf(const Job& job, Prospect prospect, const Spot& spot) const {
  if (!prospect.admission)
    return {.wait = WhyWaiting(job.spec.id), .position = queues_.PositionOf(job.spec.id)};
  Forecast forecast{std::move(prospect), spot.choice.worker};
  AdmissionPtr& admission = forecast.prospect.admission;
  forecast.checks = queues_.checks().ToPass(*queues_.ClusterQueueOf(job.spec), admission.get());
  admission = AsPlaced(job, spot.choice, admission);
  return forecast;
}

}  // namespace berth::hub
