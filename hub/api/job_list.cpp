#include "hub/api/job_list.h"

#include <format>

#include "common/base/text.h"
#include "hub/api/present.h"
#include "hub/api/sight.h"

namespace berth::hub {
namespace {

constexpr int64_t kPageSizeDefault = 50;
constexpr int64_t kPageSizeMax = 500;

Result<std::set<JobState>> StatesOf(const Call& call) {
  std::set<JobState> states;
  for (const std::string& word : Split(call.Text("state"), ',')) {
    if (word.empty()) continue;
    const std::optional<JobState> state = kJobStateNames.Find(word);
    if (!state) {
      return Invalid(std::format("there is no state {}; the states are {}", Quote(word),
                                 Join(kJobStateNames.names, ", ")));
    }
    states.insert(*state);
  }
  return states;
}

// `queue` may name the LocalQueue, its ClusterQueue, or one of Volcano's.
Result<Roster::Filter> FilterOf(const Call& call, const Core& core, const Sight& sight) {
  Roster::Filter filter{.kinds = sight.kinds(),
                        .worker = call.Text("worker"),
                        .part_of_name = Lower(call.Text("search"))};
  filter.is_whole_name = !call.Text("name").empty();
  if (filter.is_whole_name) filter.part_of_name = call.Text("name");
  BERTH_ASSIGN(filter.states, StatesOf(call));
  const std::string ns = call.Text("namespace");
  if (filter.kinds.empty()) {
    return Error{Code::kForbidden, std::format("{} may not {}", Quote(call.caller.name),
                                               PermissionTo("list", {Kind::kJob, ns}).Text())};
  }
  if (const std::string word = call.Text("kind"); !word.empty()) {
    const KindInfo* const kind = KindTypedAs(word);
    if (kind == nullptr || !IsQueued(kind->kind))
      return Invalid(Quote(word) + " is no kind of job");
    std::erase_if(filter.kinds, [&](Kind one) { return one != kind->kind; });
  }
  filter.takes = [&core, &sight, ns, name = call.Text("queue")](const Roster::Queue& queue,
                                                                Kind kind) {
    if ((!ns.empty() && queue.ns != ns) || !sight.Covers(kind, queue.ns)) return false;
    if (name.empty() || queue.name == name) return true;
    const ClusterQueue* const its = core.queues().ClusterQueueOf(queue.ns, queue.name);
    return !queue.is_volcanos && its != nullptr && its->name == name;
  };
  return filter;
}

std::string ReasonOf(const Workload& job, const Core& core) {
  if (job.progress->finished()) return job.progress->failure;
  const Attempt* const attempt = job.charged();
  if (attempt == nullptr) return core.WhyWaiting(job.spec.id).message;
  const WorkerState* const worker = core.FindWorker(attempt->worker);
  if (worker == nullptr || worker->reach == Reach::kReady) return attempt->note;
  return std::format("its worker is {}", kReachNames[worker->reach]);
}

Json PresentRow(const Roster::Found& found, const Core& core) {
  const Workload& job = *found.job;
  int64_t pods = 0;
  for (const PodSet& set : *job.spec.shape) pods += set.count;
  Json row = PresentJobName(job.spec);
  row.At("queue") = job.spec.queue;
  row.At("state") = kJobStateNames[StateOf(job)];
  row.At("worker") = found.worker;
  row.At("priority") = PriorityOf(job.spec, core);
  row.At("pods") = pods;
  row.At("creationTimestamp") = FormatTime(job.spec.created_at);
  row.At("reason") = ReasonOf(job, core);
  return row;
}

Status Answer(const Services& services, const Call& call, const Sight& sight) {
  const Core& core = services.engine.core();
  BERTH_ASSIGN(const Roster::Filter filter, FilterOf(call, core, sight));
  BERTH_ASSIGN(const int64_t limit, call.Number("limit", 0, kPageSizeDefault));
  BERTH_ASSIGN(const int64_t before, call.Number("continue", 1, INT64_MAX));
  const Roster::Page page =
      services.engine.roster().Find(filter, before, std::min(limit, kPageSizeMax));
  Json shown = Json::Object({{"items", Json::Array()}});
  for (const Roster::Found& found : page.jobs) shown.At("items").Push(PresentRow(found, core));
  if (page.more_before) shown.At("continue") = std::to_string(*page.more_before);
  for (size_t i = 0; page.counts && i < static_cast<size_t>(JobState::kDeleted); ++i)
    shown.At("counts").At(kJobStateNames.names.at(i)) = page.counts->at(i);
  services.ReplyWhenDurable(call, std::move(shown));
  return {};
}

}  // namespace

Status ListRoster(const Services& services, const Call& call) {
  const std::string ns = call.Text("namespace");
  Sight::Find(services, call, ns, ns,
              [&services, call](const Sight& sight) { return Answer(services, call, sight); });
  return {};
}

}  // namespace berth::hub
