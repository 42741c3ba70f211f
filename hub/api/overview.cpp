#include "hub/api/overview.h"

#include <climits>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/system/clock.h"
#include "hub/api/present.h"
#include "hub/api/sight.h"

namespace berth::hub {
namespace {

// As text for people, and as a number for a chart.
Json Amount(std::string_view resource, Quantity amount) {
  return Json::Object(
      {{"text", FormatAmount(resource, amount)}, {"value", amount.Approximately()}});
}

void AddHeadcount(const Headcount& jobs, Json& shown) {
  shown.At("pending") = jobs.pending;
  shown.At("reserving") = jobs.reserving;
  shown.At("admitted") = jobs.admitted;
}

Json PresentQueue(const QueueReading& queue, const Sight& sight) {
  Json shown = PresentQueueName(queue.name, queue.is_cohort);
  shown.At("depth") = queue.depth;
  shown.At("hasChildren") = queue.is_cohort;
  if (!queue.parent.empty()) shown.At("parent") = PresentQueueName(queue.parent, true);
  shown.At("status") = queue.inactive_reason.empty() ? "Active" : queue.inactive_reason;
  if (!queue.inactive_message.empty()) shown.At("message") = queue.inactive_message;
  AddHeadcount(queue.jobs, shown);
  Json::Items& quotas = shown.At("quota").MutableItems();
  for (const auto& [what, quota] : queue.quotas) {
    // Each of Volcano's has an entry for every resource of the fleet.
    if (what.flavor == kFleetFlavor && quota.nominal.is_zero() && quota.reserved.is_zero())
      continue;
    const auto amount = std::bind_front(Amount, what.resource);
    const Quantity over = queue.parent.empty() ? Quantity() : quota.reserved - quota.nominal;
    quotas.push_back(Json::Object({{"flavor", PresentFlavor(what.flavor)},
                                   {"resource", what.resource},
                                   {"nominal", amount(quota.nominal)},
                                   {"used", amount(quota.reserved)},
                                   {"borrowed", amount(std::max(over, Quantity()))},
                                   {"limit", amount(quota.reach)}}));
  }
  Json::Items& locals = shown.At("localQueues").MutableItems();
  for (const LocalReading& local : queue.locals) {
    if (local.ns.empty() || !sight.CoversAnyIn(local.ns)) continue;
    Json& item = locals.emplace_back(Json::Object({{"namespace", local.ns},
                                                   {"name", local.name},
                                                   {"stopped", local.stopped},
                                                   {"usage", PresentUsage(local.reserved)}}));
    AddHeadcount(local.jobs, item);
  }
  return shown;
}

// With `only`, that queue or cohort and what is within it.
Json PresentQueues(const Core& core, const Sight& sight, const Json& only) {
  std::vector<QueueReading> queues = core.queues().Survey(/*with_locals=*/true);
  // One of Volcano's that has children is shown as its cohort, whose sums include its own jobs.
  const auto is_own_child = [](const QueueReading& one) {
    return one.name == one.parent && IsStandIn(one.name);
  };
  for (const QueueReading& child : queues) {
    if (!is_own_child(child) || core.queues().ClosedBy(VolcanoQueueOf(child.name)).empty())
      continue;
    QueueReading& cohort = *std::ranges::find(queues, child.name, &QueueReading::name);
    cohort.inactive_reason = child.inactive_reason;
    cohort.inactive_message = child.inactive_message;
  }
  Json shown = Json::Array();
  int depth_of_only = only.is_null() ? -1 : INT_MAX;
  for (const QueueReading& queue : queues) {
    if (is_own_child(queue)) continue;
    if (queue.depth <= depth_of_only) {
      if (depth_of_only != INT_MAX) break;
      if (PresentQueueName(queue.name, queue.is_cohort) != only) continue;
      depth_of_only = queue.depth;
    }
    shown.Push(PresentQueue(queue, sight));
  }
  return shown;
}

Json PresentWorker(const WorkerReading& worker) {
  const WorkerState& state = worker.state;
  Json shown = Json::Object({{"name", worker.name},
                             {"status", kReachNames[state.reach]},
                             {"since", FormatTime(state.since)},
                             {"message", state.message},
                             {"cordoned", state.settings.cordoned},
                             {"draining", state.settings.drains},
                             {"jobs", state.load.jobs},
                             {"pods", state.load.pods},
                             {"agentVersion", state.agent_version},
                             {"labels", state.settings.labels},
                             {"capacity", Json::Array()}});
  if (worker.nodes) shown.At("nodes") = *worker.nodes;
  for (const auto& [resource, total] : worker.capacity) {
    if (total.is_zero()) continue;
    const Quantity free = std::max(AmountOf(worker.free, resource), Quantity());
    shown.At("capacity")
        .Push(Json::Object({{"resource", resource},
                            {"total", Amount(resource, total)},
                            {"used", Amount(resource, total - free)},
                            {"free", Amount(resource, free)}}));
  }
  return shown;
}

Json PresentSeries(const Trends::Series& series) {
  Json shown = Json::Object({{"now", Now().time_since_epoch().count()},
                             {"quota", Json::Array()},
                             {"points", Json::Array()}});
  for (const FlavorResource& what : series.quotas) {
    shown.At("quota").Push(
        Json::Object({{"flavor", PresentFlavor(what.flavor)}, {"resource", what.resource}}));
  }
  for (const Trends::Point& point : series.points) {
    Json item = Json::Object({{"at", point.at.time_since_epoch().count()},
                              {"pending", point.pending},
                              {"reserving", point.reserving},
                              {"used", Json::Array()},
                              {"nominal", Json::Array()}});
    for (size_t i = 0; i < series.quotas.size(); ++i) {
      const Trends::Amounts amounts =
          i < point.amounts.size() ? point.amounts[i] : Trends::Amounts();
      item.At("used").Push(double{amounts.reserved});
      item.At("nominal").Push(double{amounts.nominal});
    }
    shown.At("points").Push(std::move(item));
  }
  return shown;
}

}  // namespace

Status ShowOverview(const Services& services, const Call& call) {
  const Permission on_queues = PermissionTo("list", {Kind::kClusterQueue});
  const Permission on_workers = PermissionTo("list", {Kind::kWorker});
  const std::string part = call.Text("part");
  if (!part.empty() && part != "queues" && part != "workers")
    return Invalid("the parameter part must be queues or workers, not " + Quote(part));
  Json only;
  if (!call.Text("name").empty())
    only = Json::Object({{"kind", call.Text("kind")}, {"name", call.Text("name")}});
  Sight::Find(services, call, "", call.Namespace(), [=, &services](const Sight& sight) {
    services.WithWhatIsAllowed(
        call, {on_queues, on_workers}, [=, &services](const std::set<Permission>& allowed) {
          Json shown = Json::Object();
          if (allowed.contains(on_queues) && part != "workers")
            shown.At("queues") = PresentQueues(services.engine.core(), sight, only);
          if (allowed.contains(on_workers) && part != "queues") {
            Json::Items& workers = shown.At("workers").MutableItems();
            for (const WorkerReading& worker : services.monitor.ReadWorkers())
              workers.push_back(PresentWorker(worker));
          }
          services.ReplyWhenDurable(call, std::move(shown));
          return Status();
        });
    return Status();
  });
  return {};
}

Status ShowTrends(const Services& services, const Call& call) {
  services.IfMayRead(call, {PermissionTo("list", {Kind::kClusterQueue})}, [&services, call] {
    const Trends& trends = services.monitor.trends();
    const std::string kind = call.Text("kind");
    const std::string name = kind == "Queue" ? StandInFor(call.Text("name")) : call.Text("name");
    const Trends::Series* series = trends.Find(name, kind == "Cohort" || kind == "Queue");
    if (series == nullptr && kind == "Queue") series = trends.Find(name, false);
    call.Reply(PresentSeries(series != nullptr ? *series : Trends::Series()));
    return Status();
  });
  return {};
}

Status ShowMetrics(const Services& services, const Call& call) {
  services.IfMayRead(call, {{.verb = "get", .path = "/metrics"}}, [&services, call] {
    services.reads.OffloadLong(
        [scrape = services.monitor.Read()](LedgerReader& /*reader*/) { return scrape.Text(); },
        [exchange = call.exchange](std::string& text) {
          exchange->Reply({200, {{"Content-Type", "text/plain; version=0.0.4"}}, std::move(text)});
        });
    return Status();
  });
  return {};
}

Status ShowSelf(const Services& services, const Call& call) {
  const Caller& caller = call.caller;
  Json shown = Json::Object({{"user", caller.name},
                             {"credential", kCallerKindNames[caller.kind]},
                             {"version", Version()},
                             {"time", FormatTime(WallClock())},
                             {"hasManagementCluster", services.cluster != nullptr}});
  if (caller.kind == Caller::Kind::kToken) {
    const UserToken& token = caller.token;
    shown.At("role") = kRoleNames[token.role];
    shown.At("namespaces") = Json::Items(token.namespaces.begin(), token.namespaces.end());
    if (token.expires_at) shown.At("expiresAt") = FormatTime(*token.expires_at);
  }
  call.Reply(shown);
  return {};
}

}  // namespace berth::hub
