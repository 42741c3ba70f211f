#include "hub/api/explanation.h"

#include "hub/api/present.h"
#include "hub/api/remedies.h"
#include "hub/engine/status.h"
#include "hub/manifests/keys.h"

namespace berth::hub {
namespace {

constexpr size_t kJobsAheadNamedMax = 5;
constexpr size_t kHoldersNamedMax = 10;
constexpr auto kFitNames = NamesOf<Fit>("Now", "ByGrowing", "Soon", "Later", "Never");

Json PresentPosition(const Position& position) {
  return Json::Object(
      {{"inClusterQueue", position.in_cluster_queue}, {"inLocalQueue", position.in_local_queue}});
}

// One that the caller may not see is still listed, without its name.
Json WithFacts(Json name, Json facts) {
  if (!name.is_null()) facts.At("job") = std::move(name);
  return facts;
}

void AddLine(const Workload& job, const Core& core, const Sight& sight, Json& shown) {
  const ClusterQueue* const queue = core.queues().ClusterQueueOf(job.spec);
  if (!job.spec.in_volcano_queue) shown.At("localQueue") = job.spec.queue;
  if (queue == nullptr) return;
  const ObjectKey key{Kind::kClusterQueue, "", queue->name};
  shown.At("queue") = PresentQueueName(queue->name);
  const std::optional<Position> position = core.queues().PositionOf(job.spec.id);
  if (!position) return;
  shown.At("position") = PresentPosition(*position);
  shown.At("pending") = core.StatusOfQueue(key).pending;
  const size_t named = std::min(position->in_cluster_queue, kJobsAheadNamedMax);
  const std::vector<PendingEntry> ahead = core.queues().PendingIn(key, 0, named).value();
  for (const PendingEntry& entry : ahead) {
    shown.At("ahead").Push(
        WithFacts(sight.Name(core, entry.job), Json::Object({{"priority", entry.priority}})));
  }
}

void AddQuota(const QuotaPicture& picture, const Core& core, const Sight& sight, Json& shown) {
  for (const QuotaPicture::Need& need : picture.needs) {
    const auto say = [&](Quantity amount) { return FormatAmount(need.what.resource, amount); };
    Json item = Json::Object({{"flavor", need.what.flavor},
                              {"resource", need.what.resource},
                              {"needed", say(need.wanted)},
                              {"free", say(need.free)},
                              {"limit", say(need.reach)},
                              {"short", say(need.shortfall())}});
    if (!need.unsuitable.empty()) item.At("unsuitable") = need.unsuitable;
    shown.At("quota").Push(std::move(item));
  }
  for (const QuotaPicture::Share& share : picture.shares) {
    shown.At("heldByQueues")
        .Push(Json::Object({{"queue", PresentQueueName(share.queue)},
                            {"jobs", share.jobs},
                            {"usage", PresentUsage(share.used)},
                            {"borrowed", PresentUsage(share.borrowed)}}));
  }
  for (const QuotaPicture::Holding& holding : picture.holdings) {
    shown.At("heldByJobs")
        .Push(WithFacts(sight.Name(core, holding.job),
                        Json::Object({{"queue", PresentQueueName(holding.queue)},
                                      {"priority", holding.priority},
                                      {"since", FormatTime(holding.since)},
                                      {"usage", PresentUsage(holding.used)},
                                      {"kept", holding.is_kept}})));
  }
}

Json ExplanationOf(Engine& engine, const StoredObject& stored, const Sight& sight) {
  const Core& core = engine.core();
  const Json notes = Present(stored, core)["metadata"]["annotations"];
  Json shown = Json::Object({{"state", notes[kStateAnnotation]},
                             {"reason", notes[kReasonAnnotation].string()},
                             {"creationTimestamp", FormatTime(stored.created_at)}});
  for (const char* list : {"ahead", "quota", "heldByQueues", "heldByJobs", "workers", "remedies"})
    shown.At(list) = Json::Array();
  if (!notes[kWorkerAnnotation].is_null()) shown.At("worker") = notes[kWorkerAnnotation];
  const Workload* const job = core.FindJob(stored.id);
  if (job == nullptr) return shown;
  shown.At("priority") = PriorityOf(job->spec, core);
  if (!job->spec.priority_class.empty()) shown.At("priorityClass") = job->spec.priority_class;
  AddLine(*job, core, sight, shown);
  const JobState state = StateOf(*job);
  if (state > JobState::kChecking) return shown;

  const Situation situation{*job, core.WhyWaiting(stored.id),
                            core.queues().PictureOf(stored.id, kHoldersNamedMax),
                            core.VerdictsOn(stored.id)};
  shown.At("cause") = kWaitCauseNames[situation.wait.cause];
  AddQuota(situation.quota, core, sight, shown);
  for (const WorkerVerdict& verdict : situation.workers) {
    shown.At("workers").Push(Json::Object(
        {{"name", verdict.worker}, {"fit", kFitNames[verdict.fit]}, {"message", verdict.words}}));
  }
  for (const Remedy& remedy : RemediesFor(situation, engine)) {
    Json item = Json::Object({{"text", remedy.text}});
    if (!remedy.command.empty()) item.At("command") = remedy.command;
    shown.At("remedies").Push(std::move(item));
  }
  return shown;
}

}  // namespace

Status Explain(const Services& services, const Call& call) {
  const auto answer = [&services, call](const Sight& sight) -> Status {
    services.reads.Offload([key = call.Key()](LedgerReader& reader) { return reader.Get(key); },
                           [&services, call, sight](const Result<StoredObject>& stored) {
                             if (!stored) return call.Reply(stored.error());
                             services.ReplyWhenDurable(
                                 call, ExplanationOf(services.engine, *stored, sight));
                           });
    return {};
  };
  services.IfMayRead(call, {PermissionTo("get", call.Key())}, [&services, call, answer] {
    Sight::Find(services, call, "", call.Namespace(), answer);
    return Status();
  });
  return {};
}

Json PresentForecast(const Forecast& forecast, const Core& core, const Sight& sight) {
  const Prospect& prospect = forecast.prospect;
  Json shown = Json::Object({{"admitted", prospect.admission != nullptr}});
  if (!prospect.admission) {
    shown.At("reason") = forecast.wait.message;
    if (forecast.position) shown.At("position") = PresentPosition(*forecast.position);
    return shown;
  }
  shown.At("queue") = PresentQueueName(prospect.admission->cluster_queue);
  shown.At("worker") = forecast.worker.empty() ? kHomeWorker : forecast.worker;
  shown.At("pods") = prospect.admission->pods();
  shown.At("usage") = PresentUsage(prospect.admission->usage);
  shown.At("afterOthersStop") = prospect.waits_for_others_to_stop;
  for (const std::string& check : forecast.checks) shown.At("checks").Push(check);
  for (const ObjectId id : prospect.victims) {
    const Workload& victim = *core.FindJob(id);
    Json facts = Json::Object({{"priority", PriorityOf(victim.spec, core)}});
    if (const Attempt* const attempt = victim.charged()) {
      facts.At("queue") = PresentQueueName(attempt->admission->cluster_queue);
      facts.At("worker") = PlaceToShow(*attempt);
    }
    shown.At("preempts").Push(WithFacts(sight.Name(core, id), std::move(facts)));
  }
  return shown;
}

}  // namespace berth::hub
