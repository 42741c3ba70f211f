#include "hub/cli/columns.h"

#include <cmath>
#include <format>

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/jobs/job_set.h"
#include "hub/cli/output.h"
#include "hub/manifests/keys.h"

namespace berth::cli {
namespace {

std::string Or(const Json& text, std::string_view absent) {
  return text.string().empty() ? std::string(absent) : text.string();
}

std::string Number(const Json& value) { return std::to_string(value.integer()); }

std::string Completions(const Json& job) {
  const Json& spec = job["spec"];
  const std::string done = Number(job["status"]["succeeded"]);
  if (spec["completions"].is_int()) return done + "/" + Number(spec["completions"]);
  return done + (spec["parallelism"].integer() > 1 ? "/1 of " + Number(spec["parallelism"]) : "/1");
}

Columns::List ProgressOf(hub::Kind kind, const Json& job) {
  const Json& status = job["status"];
  if (kind == hub::Kind::kJob)
    return {{"ACTIVE", Number(status["active"])}, {"COMPLETIONS", Completions(job)}};
  int64_t pods = 0;
  if (FindJobKind(KindNameOf(job)) != nullptr) {
    for (const PodSetSite& site : PodSetSitesOf(job)) pods += site.count;
  }
  if (kind == hub::Kind::kVolcanoJob) {
    return {{"PHASE", status["state"]["phase"].string()},
            {"RUNNING", std::format("{}/{}", status["running"].integer(), pods)},
            {"SUCCEEDED", Number(status["succeeded"])},
            {"FAILED", Number(status["failed"])},
            {"RETRIES", Number(status["retryCount"])}};
  }
  if (kind != hub::Kind::kJobSet) return {{"PODS", std::to_string(pods)}};
  int64_t jobs = 0;
  for (const JobSetOutline::Part& part : OutlineOfJobSet(job).parts) jobs += part.replicas;
  const auto of_all = [&](const char* count) {
    int64_t sum = 0;
    for (const Json& part : status["replicatedJobsStatus"].items())
      sum += std::clamp<int64_t>(part[count].integer(), 0, INT32_MAX);
    return std::format("{}/{}", sum, jobs);
  };
  return {{"PODS", std::to_string(pods)},
          {"READY", of_all("ready")},
          {"SUCCEEDED", of_all("succeeded")},
          {"RESTARTS", Number(status["restarts"])}};
}

Columns JobColumns(hub::Kind kind, const Json& job, bool wide) {
  const Json& labels = job["metadata"]["labels"];
  const Json& notes = job["metadata"]["annotations"];
  const Json own = kind == hub::Kind::kVolcanoJob ? job["spec"] : Json();
  Columns columns{{{"QUEUE", Or(labels[hub::kQueueLabel], Or(own["queue"], hub::kDefaultQueue))},
                   {"STATUS", notes[hub::kStateAnnotation].string()},
                   {"WORKER", Or(notes[hub::kWorkerAnnotation], "<none>")}}};
  for (auto& column : ProgressOf(kind, job)) columns.narrow.push_back(std::move(column));
  if (wide) {
    columns.last = {
        {"PRIORITY", Or(labels[hub::kPriorityLabel], Or(own["priorityClassName"], "<none>"))},
        {"ATTEMPT", Or(notes[hub::kAttemptAnnotation], "<none>")},
        {"REASON", notes[hub::kReasonAnnotation].string()}};
  }
  return columns;
}

std::string UsageOf(const Json& queue) {
  std::vector<std::string> parts;
  for (const Json& flavor : queue["status"]["flavorsUsage"].items()) {
    for (const Json& resource : flavor["resources"].items()) {
      parts.push_back(std::format("{}:{}={}", flavor["name"].string(), resource["name"].string(),
                                  resource["total"].string()));
    }
  }
  return Join(parts, ",");
}

Columns QueueColumns(Columns::List::value_type first, const Json& queue, bool wide) {
  const Json& active = ConditionOf(queue, "Active");
  Columns columns{
      {std::move(first),
       {"STATUS", active["status"].string() == "True" ? "Active" : Or(active["reason"], "Deleted")},
       {"PENDING", Number(queue["status"]["pendingWorkloads"])},
       {"ADMITTED", Number(queue["status"]["admittedWorkloads"])}}};
  if (wide) columns.last = {{"USAGE", UsageOf(queue)}};
  return columns;
}

Columns ClusterQueueColumns(const Json& queue, bool wide) {
  const Json& spec = queue["spec"];
  Columns columns =
      QueueColumns({"STRATEGY", Or(spec["queueingStrategy"], "BestEffortFIFO")}, queue, wide);
  if (wide) columns.last.insert(columns.last.begin(), {"COHORT", Or(spec["cohortName"], "<none>")});
  return columns;
}

// "used/capacity" of the resources that are picked, in so many units.
std::string UseOf(const Json& status, bool (*picks)(const std::string&), double unit = 1,
                  std::string_view suffix = "") {
  const auto sum = [&](const Json& amounts) {
    double total = 0;
    for (const auto& [resource, text] : amounts.members()) {
      const Result<Quantity> amount = Quantity::Parse(text.string());
      if (picks(resource) && amount) total += amount->Approximately() / unit;
    }
    return std::round(total * 10) / 10;
  };
  const double capacity = sum(status["capacity"]);
  return capacity == 0 ? "-"
                       : std::format("{}/{}{}", FormatReal(sum(status["used"])),
                                     FormatReal(capacity), suffix);
}

Columns WorkerColumns(const Json& worker, bool wide) {
  const Json& status = worker["status"];
  const Json& ready = ConditionOf(worker, "Ready");
  const Json& notes = worker["metadata"]["annotations"];
  const bool leaving = !ready.is_null() && (!worker["metadata"]["deletionTimestamp"].is_null() ||
                                            !notes[hub::kRetiringAnnotation].is_null());
  std::string jobs = Number(status["jobs"]);
  if (status["unknownJobCount"].is_int())
    jobs += " (" + Number(status["unknownJobCount"]) + " unknown)";
  const Json& spec = worker["spec"];
  const std::string closed = leaving ? ",Removing"
                             : spec["drain"].boolean()
                                 ? (status["jobs"].integer() > 0 ? ",Draining" : ",Drained")
                             : spec["unschedulable"].boolean() ? ",Cordoned"
                                                               : "";
  const bool in_touch =
      ready["reason"].string() == "Ready" || ready["reason"].string() == "ClusterUnreachable";
  const Json& contact = status["lastContactTime"];
  Columns columns{
      {{"STATUS", Or(ready["reason"], "Deleted") + closed},
       {"JOBS", jobs},
       {"PODS", Number(status["pods"])},
       {"NODES", status["nodes"].is_int() ? Number(status["nodes"]) : "<unknown>"},
       {"CPU", UseOf(status, [](const std::string& name) { return name == "cpu"; })},
       {"MEMORY",
        UseOf(
            status, [](const std::string& name) { return name == "memory"; }, 1 << 30, "Gi")},
       {"GPU", UseOf(status, [](const std::string& name) { return name.ends_with("/gpu"); })},
       {"VERSION", Or(status["agentVersion"], "<none>")},
       {"CONTACT", !contact.is_null() ? AgeOf(contact) + " ago"
                   : in_touch         ? "now"
                                      : "<none>"}}};
  if (wide) {
    columns.last = {{"PRIORITY", Number(spec["priority"])},
                    {"AUTOSCALED", spec["autoscaled"].boolean() ? "yes" : "no"},
                    {"SOURCE", Or(notes[hub::kSourceAnnotation], "Agent")},
                    {"LABELS", PairsOf(worker["metadata"]["labels"])},
                    {"REASON", Or(ready["message"], status["capacityUnknown"].string())}};
  }
  return columns;
}

Columns ActiveColumns(const Json& object, bool wide) {
  const Json& active = ConditionOf(object, "Active");
  Columns columns{{{"STATUS", Or(active["reason"], "Deleted")}}};
  if (wide) columns.last = {{"REASON", active["message"].string()}};
  return columns;
}

Columns WorkloadColumns(const Json& workload, bool wide) {
  const Json& notes = workload["metadata"]["annotations"];
  Columns columns{{{"QUEUE", Or(workload["spec"]["queueName"], "<none>")},
                   {"STATUS", notes[hub::kStateAnnotation].string()}}};
  if (wide) columns.last = {{"REASON", notes[hub::kReasonAnnotation].string()}};
  return columns;
}

std::string DevicesOf(const Json& claim_template) {
  std::vector<std::string> parts;
  for (const Json& request : claim_template["spec"]["devices"]["requests"].items()) {
    const Json& exactly = request["exactly"];
    const bool counted = !exactly.is_null() && exactly["allocationMode"].string() != "All";
    parts.push_back(std::format("{}={}", Or(exactly["deviceClassName"], request["name"].string()),
                                !counted                    ? "?"
                                : exactly["count"].is_int() ? Number(exactly["count"])
                                                            : "1"));
  }
  return Join(parts, ",");
}

std::string NamesIn(const Json& list, std::string_view key = "") {
  std::vector<std::string> names;
  for (const Json& item : list.items()) names.push_back((key.empty() ? item : item[key]).string());
  return Join(names, ",");
}

Columns VolcanoQueueColumns(const Json& queue, bool wide) {
  const Json& spec = queue["spec"];
  const Json& status = queue["status"];
  const bool is_root = queue["metadata"]["name"].string() == "root";
  Columns columns{{{"PARENT", Or(spec["parent"], is_root ? "<none>" : "root")},
                   {"STATE", Or(status["state"], "Deleted")},
                   {"WEIGHT", std::to_string(std::max<int64_t>(spec["weight"].integer(), 1))},
                   {"PENDING", Number(status["pending"])},
                   {"RUNNING", Number(status["running"])}}};
  if (wide) {
    columns.last = {{"PRIORITY", Number(spec["priority"])},
                    {"USAGE", PairsOf(status["allocated"])}};
  }
  return columns;
}

Columns FlowColumns(const Json& flow, bool wide) {
  const Json& status = flow["status"];
  Columns columns{{{"STATUS", Or(status["state"]["phase"], "Pending")},
                   {"COMPLETED", std::format("{}/{}", status["completedJobs"].items().size(),
                                             flow["spec"]["flows"].items().size())},
                   {"RUNNING", std::to_string(status["runningJobs"].items().size())}}};
  if (wide) columns.last = {{"REASON", status["state"]["message"].string()}};
  return columns;
}

}  // namespace

Columns ColumnsOf(hub::Kind kind, const Json& object, bool wide) {
  const Json& spec = object["spec"];
  if (hub::IsJob(kind)) return JobColumns(kind, object, wide);
  switch (kind) {
    case hub::Kind::kClusterQueue:
      return ClusterQueueColumns(object, wide);
    case hub::Kind::kLocalQueue:
      return QueueColumns({"CLUSTERQUEUE", spec["clusterQueue"].string()}, object, wide);
    case hub::Kind::kWorker:
      return WorkerColumns(object, wide);
    case hub::Kind::kPriorityClass:
      return {{{"VALUE", Number(object["value"])}}};
    case hub::Kind::kResourceFlavor:
      return {{{"NODE LABELS", PairsOf(spec["nodeLabels"])}}};
    case hub::Kind::kCohort:
      return {{{"PARENT", Or(spec["parentName"], "<none>")}}};
    case hub::Kind::kAdmissionCheck:
    case hub::Kind::kMultiKueueCluster:
      return ActiveColumns(object, wide);
    case hub::Kind::kMultiKueueConfig:
      return {{{"WORKERS", NamesIn(spec["clusters"])}}};
    case hub::Kind::kWorkload:
      return WorkloadColumns(object, wide);
    case hub::Kind::kTopology:
      return {{{"LEVELS", NamesIn(spec["levels"], "nodeLabel")}}};
    case hub::Kind::kProvisioningConfig:
      return {{{"CLASS", spec["provisioningClassName"].string()}}};
    case hub::Kind::kConfigMap:
      return {
          {{"DATA", std::to_string(object["data"].members().size() +
                                   object["binaryData"].members().size())},
           {"PROPAGATED",
            object["metadata"]["labels"][hub::kPropagateLabel].string() == "true" ? "yes" : "no"}}};
    case hub::Kind::kVolcanoQueue:
      return VolcanoQueueColumns(object, wide);
    case hub::Kind::kJobTemplate:
      return {{{"QUEUE", Or(spec["queue"], hub::kDefaultQueue)},
               {"TASKS", NamesIn(spec["tasks"], "name")}}};
    case hub::Kind::kJobFlow:
      return FlowColumns(object, wide);
    case hub::Kind::kClaimTemplate:
      return {{{"DEVICES", DevicesOf(spec)}}};
    default:
      break;
  }
  return {{{"LABELS", PairsOf(object["metadata"]["labels"])}}};
}

std::string PairsOf(const Json& map) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : map.members()) pairs.push_back(key + "=" + value.string());
  return pairs.empty() ? "<none>" : Join(pairs, ",");
}

}  // namespace berth::cli
