#include "hub/api/checkup.h"

#include <format>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/kube/object.h"
#include "common/system/clock.h"
#include "hub/management/install.h"

namespace berth::hub {
namespace {

constexpr uintmax_t kDiskLowBytes = uintmax_t{1} << 30;
constexpr size_t kJobsExaminedMax = 500;
constexpr size_t kFindingsOfACheckMax = 10;

class Findings {
 public:
  void Ok(std::string_view check, const std::string& message) { Add(check, "ok", message, ""); }
  void Warn(std::string_view check, const std::string& message, const std::string& remedy) {
    Add(check, "warning", message, remedy);
  }
  void Fail(std::string_view check, const std::string& message, const std::string& remedy) {
    Add(check, "failed", message, remedy);
  }
  // Only if nothing has been said against it.
  void OtherwiseOk(std::string_view check, const std::string& message) {
    if (!counts_.contains(check)) Ok(check, message);
  }

  Json Shown() && {
    for (const auto& [check, count] : std::exchange(counts_, {})) {
      if (count <= kFindingsOfACheckMax) continue;
      Warn(check, std::format("and {} more", count - kFindingsOfACheckMax),
           "mend those above first");
    }
    return Json::Object({{"checks", std::move(items_)}});
  }

 private:
  void Add(std::string_view check, std::string_view verdict, const std::string& message,
           const std::string& remedy) {
    if (++counts_[check] > kFindingsOfACheckMax) return;
    items_.push_back(Json::Object(
        {{"check", check}, {"verdict", verdict}, {"message", message}, {"remedy", remedy}}));
  }

  Json::Items items_;
  std::map<std::string_view, size_t> counts_;
};

std::string Size(uintmax_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  return mebibytes < 1024 ? std::format("{:.1f} MiB", mebibytes)
                          : std::format("{:.1f} GiB", mebibytes / 1024);
}

void CheckLedger(const Services& services, Findings& findings) {
  const LedgerReading ledger = services.monitor.ReadLedger();
  if (const Status keeping_up = services.engine.CheckKeepingUp(); !keeping_up) {
    findings.Fail("ledger", "its disk is not keeping up with changes",
                  "submit more slowly, or put the hub's data folder on a faster disk");
  }
  if (ledger.disk_free_bytes && *ledger.disk_free_bytes < kDiskLowBytes) {
    findings.Warn("ledger", std::format("its disk has only {} left", Size(*ledger.disk_free_bytes)),
                  "make room: the hub stops when it cannot commit");
  }
  findings.OtherwiseOk("ledger", std::format("{}, with {} free on its disk", Size(ledger.bytes),
                                             Size(ledger.disk_free_bytes.value_or(0))));
}

void CheckCluster(const Services& services, Findings& findings) {
  const Status reach = services.cluster->management.keeping().view.health();
  const Status& webhooks = services.cluster->webhooks.answering();
  if (!reach) {
    findings.Fail("cluster",
                  "the hub cannot follow its management cluster: " + reach.error().Text(),
                  "see that its API server is up, and that the hub has the rights of its chart");
  } else if (!webhooks) {
    findings.Fail(
        "cluster", webhooks.error().Text(),
        "start the hub with --install, and an --advertise-url that the API server reaches");
  }
  findings.OtherwiseOk("cluster", "the management cluster is in reach, and calls the webhooks");
  if (services.election == nullptr) return;
  const Election& election = *services.election;
  const std::string standing = std::format("{} leads, with {} standing by", election.leader().id,
                                           Count(election.standbys(), "replica"));
  if (const int64_t direct =
          election.has_peers() ? services.engine.core().CountUnfinishedDirectJobs() : 0;
      direct > 0) {
    return findings.Fail(
        "replicas", std::format("a failover would leave {} behind", Count(direct, "direct job")),
        "run one replica until none is left");
  }
  if (election.standbys() + 1 < election.settings().replicas) {
    return findings.Warn("replicas",
                         std::format("{}, of {} in all", standing, election.settings().replicas),
                         "see that the others run, or lower berth.replicas");
  }
  findings.Ok("replicas", standing);
}

void CheckCertificates(const Services& services, Findings& findings) {
  for (const auto& [which, facts] : services.monitor.ReadCertificates()) {
    if (WallClock() < facts.AtTenths(9)) continue;
    findings.Warn(
        "certificate",
        std::format("the hub's {} certificate expires at {}", which, FormatTime(facts.expires_at)),
        which == "public" ? "renew the one in --tls-dir" : "see `berthctl ca status`");
  }
}

// `service` is the answer to a request for its APIService.
void CheckVisibility(const Result<Json>& service, Findings& findings) {
  const Json status = service ? (*service)["status"] : Json();
  const Json& available = FindCondition(status, "Available");
  if (available["status"].string() == "True")
    return findings.Ok("visibility", "the management cluster serves the visibility API");
  if (service) {
    return findings.Fail("visibility",
                         "the API server cannot reach the visibility API, which holds up the "
                         "deletion of namespaces: " +
                             available["message"].string(),
                         "give the hub an --advertise-url that it reaches, or turn off the feature "
                         "gate VisibilityOnDemand");
  }
  findings.Warn("visibility", "kubectl cannot read the visibility API: " + service.error().Text(),
                "start the hub with --install, on an API server that has the --requestheader "
                "flags; or turn off the feature gate VisibilityOnDemand");
}

void CheckWorker(const WorkerReading& worker, const Core& core, Findings& findings) {
  const WorkerState& state = worker.state;
  const auto about = [&](std::string_view words) {
    return std::format("{} {}", Quote(worker.name), words);
  };
  const std::string why = std::format("for {}{}{}", FormatAge(Now() - state.since),
                                      state.message.empty() ? "" : ": ", state.message);
  const bool by_agent = state.source == WorkerSource::kAgent;
  if (state.reach == Reach::kNotJoined) {
    return findings.Warn(
        "workers", about("has not joined"),
        std::format("start its agent with the token from `berthctl worker add {}`", worker.name));
  }
  if (state.reach != Reach::kReady) {
    const bool agent_is_away = by_agent && state.reach != Reach::kClusterDown;
    return findings.Fail(
        "workers",
        about((state.reach == Reach::kLost ? "is lost, and has been away " : "has been away ") +
              why),
        std::format("{}; if it is gone for good, `berthctl worker remove {} --force`",
                    agent_is_away ? "see that its agent runs, and can reach the hub"
                                  : "see that its API server is up, and takes the credential",
                    worker.name));
  }
  if (state.settings.cordoned) {
    findings.Warn(
        "workers", about(state.WhyNotFree()),
        std::format("when it is to take jobs again, `berthctl worker uncordon {}`", worker.name));
  }
  if (!worker.nodes) {
    findings.Warn("workers", about("is sent jobs blindly, as " + core.RoomOf(worker.name).blind()),
                  "give its agent the rights of its chart, and the cluster some nodes");
  } else if (*worker.nodes == 0 && !state.settings.autoscaled) {
    findings.Warn(
        "workers", about("has no node that is ready"),
        std::format("if nodes come on demand, `berthctl worker set {} --autoscaled`", worker.name));
  }
  if (state.agent_version != Version()) {
    findings.Warn(
        "workers",
        about(std::format("has agent {}, and the hub is {}", state.agent_version, Version())),
        "upgrade the older one");
  }
  if (worker.strays > 0) {
    findings.Warn(
        "workers",
        about(std::format("has {} that the ledger does not know", Count(worker.strays, "job"))),
        std::format("`berthctl describe worker {}` lists them", worker.name));
  }
}

void CheckWorkers(const Services& services, Findings& findings) {
  const std::vector<WorkerReading> workers = services.monitor.ReadWorkers();
  // The worst first, as only so many are listed.
  for (const bool ready : {false, true}) {
    for (const WorkerReading& worker : workers) {
      if ((worker.state.reach == Reach::kReady) == ready)
        CheckWorker(worker, services.engine.core(), findings);
    }
  }
  if (workers.empty() && services.cluster == nullptr)
    findings.Fail("workers", "there is none, so no job can run", "`berthctl worker add NAME`");
  findings.OtherwiseOk("workers", workers.empty()
                                      ? "there is none, so jobs run in the management cluster"
                                      : Count(std::ssize(workers), "worker") + ", all ready");
}

void CheckQueues(const Core& core, Findings& findings) {
  int64_t count = 0;
  for (const QueueReading& queue : core.queues().Survey(/*with_locals=*/true)) {
    if (queue.is_cohort) continue;
    ++count;
    // Of Volcano's, a parent takes no jobs itself, and one that is closed speaks for those below.
    const std::string closed =
        IsStandIn(queue.name) ? core.queues().ClosedBy(VolcanoQueueOf(queue.name)) : "";
    if (closed.empty() ? queue.name == queue.parent && IsStandIn(queue.name)
                       : StandInFor(closed) != queue.name)
      continue;
    const std::string argument = IsStandIn(queue.name) ? "queue/" + VolcanoQueueOf(queue.name)
                                                       : "clusterqueue/" + queue.name;
    if (queue.inactive_reason == "Stopped") {
      findings.Warn("queues", queue.inactive_message,
                    std::format("when it is to admit jobs again, `berthctl resume {}`", argument));
    } else if (!queue.inactive_reason.empty() && queue.inactive_reason != "Terminating") {
      findings.Fail("queues", queue.inactive_message, "make what it names, or edit the queue");
    } else if (!core.queues().FindQueue(queue.name)->namespace_selector) {
      findings.Warn("queues", DescribeQueue(queue.name) + " admits no namespace",
                    "give it a namespaceSelector; {} admits all");
    } else if (queue.locals.empty()) {
      findings.Warn("queues",
                    DescribeQueue(queue.name) + " has no LocalQueue, so no job can use it",
                    "make one in each namespace that is to");
    }
  }
  if (count == 0) {
    findings.Fail(
        "queues", "there is none, so no job can be admitted",
        "apply a ResourceFlavor, a ClusterQueue and a LocalQueue, as in docs/examples/queue.yaml");
  }
  findings.OtherwiseOk("queues", Count(count, "queue") + ", all active");
}

void CheckJobs(const Engine& engine, const Sight& sight, Findings& findings) {
  const Roster::Page page = engine.roster().Find(
      {.kinds = sight.kinds(),
       .takes = [&](const Roster::Queue& queue, Kind kind) { return sight.Covers(kind, queue.ns); },
       .states = {JobState::kPending}},
      INT64_MAX, kJobsExaminedMax);
  int64_t stuck = 0;
  const WorkloadSpec* example = nullptr;
  for (const Roster::Found& found : page.jobs) {
    const Wait wait = engine.core().WhyWaiting(found.job->spec.id);
    using enum Wait::Cause;
    if (wait.cause != kMisconfigured && wait.cause != kExceedsMaxQuota &&
        wait.cause != kNoMatchingFlavor && !wait.message.starts_with("no worker could ever"))
      continue;
    ++stuck;
    example = &found.job->spec;
  }
  const std::string among = page.more_before
                                ? std::format("the newest {} that wait", page.jobs.size())
                                : std::format("{} waiting", page.jobs.size());
  if (example == nullptr)
    return findings.Ok("jobs", page.jobs.empty() ? "none waits" : among + ", none of them stuck");
  findings.Warn("jobs", std::format("{} of {} can never start as things are", stuck, among),
                std::format("`berthctl explain -n {} {}/{}`", example->object.ns,
                            Lower(example->object.kind), example->object.name));
}

void ReplyWithVisibility(ClusterSide* cluster, const Call& call, Findings findings) {
  if (cluster == nullptr || !cluster->management.keeping().settings.installs_visibility ||
      !cluster->management.keeping().view.health())
    return call.Reply(std::move(findings).Shown());
  cluster->management.client().Call(
      {.target = std::format("/apis/apiregistration.k8s.io/v1/apiservices/{}.{}",
                             kVisibilityVersions[0], kVisibilityGroup),
       .deadline = 5s},
      [call, findings = std::move(findings)](Result<ApiResponse> answer) mutable {
        CheckVisibility(SuccessOf(std::move(answer)), findings);
        call.Reply(std::move(findings).Shown());
      });
}

}  // namespace

Status RunCheckup(const Services& services, const Call& call) {
  const Permission on_queues = PermissionTo("list", {Kind::kClusterQueue});
  const Permission on_workers = PermissionTo("list", {Kind::kWorker});
  Sight::Find(services, call, "", call.Namespace(), [=, &services](const Sight& sight) {
    services.WithWhatIsAllowed(
        call, {on_queues, on_workers}, [=, &services](const std::set<Permission>& allowed) {
          Findings findings;
          if (allowed.contains(on_workers)) {
            CheckLedger(services, findings);
            CheckCertificates(services, findings);
            if (services.cluster != nullptr) CheckCluster(services, findings);
            CheckWorkers(services, findings);
          }
          if (allowed.contains(on_queues)) CheckQueues(services.engine.core(), findings);
          if (sight.kinds().empty()) {
            findings.Warn("jobs",
                          "you may not list the jobs of namespace " + Quote(call.Namespace()),
                          "name yours with -n, or ask an admin for the right");
          } else {
            CheckJobs(services.engine, sight, findings);
          }
          ReplyWithVisibility(allowed.contains(on_workers) ? services.cluster : nullptr, call,
                              std::move(findings));
          return Status();
        });
    return Status();
  });
  return {};
}

}  // namespace berth::hub
