#include <format>

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "hub/cli/columns.h"
#include "hub/cli/commands.h"
#include "hub/cli/flow_graph.h"
#include "hub/cli/job_report.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"
#include "hub/cli/terminal.h"
#include "hub/manifests/keys.h"

namespace berth::cli {
namespace {

// "NODE LABELS" becomes "Node labels:".
std::string Caption(const std::string& heading) {
  if (heading == "CLUSTERQUEUE") return "ClusterQueue:";
  return heading.substr(0, 1) + Lower(heading.substr(1)) + ":";
}

void PrintSummary(const Target& target, const Json& object) {
  const Json& metadata = object["metadata"];
  Table table;
  table.Add({"Name:", metadata["name"].string()});
  if (target.kind->namespaced) table.Add({"Namespace:", metadata["namespace"].string()});
  table.Add({"Labels:", PairsOf(metadata["labels"])});
  for (const auto& [caption, key] : {std::pair("Created:", "creationTimestamp"),
                                     std::pair("Deleting since:", "deletionTimestamp")}) {
    if (metadata[key].is_null()) continue;
    table.Add({caption, std::format("{} ({} ago)", metadata[key].string(), AgeOf(metadata[key]))});
  }
  const Columns columns = ColumnsOf(target.kind->kind, object, /*wide=*/true);
  for (const Columns::List* list : {&columns.narrow, &columns.last}) {
    for (const auto& [heading, value] : *list) {
      const bool shown_elsewhere = heading == "USAGE" || heading == "LABELS" || heading == "CPU" ||
                                   heading == "MEMORY" || heading == "GPU";
      if (!value.empty() && !shown_elsewhere) table.Add({Caption(heading), value});
    }
  }
  if (!object["status"]["kinds"].is_null()) {
    std::vector<std::string> kinds = {"Job"};
    for (const Json& kind : object["status"]["kinds"].items()) kinds.push_back(kind.string());
    table.Add({"Serves:", Join(kinds, ", ")});
  }
  if (hub::IsJob(target.kind->kind)) {
    const Json& status = object["status"];
    if (target.kind->kind == hub::Kind::kJob) {
      table.Add({"Pods:", std::format("{} active ({} ready) / {} succeeded / {} failed",
                                      status["active"].integer(), status["ready"].integer(),
                                      status["succeeded"].integer(), status["failed"].integer())});
    }
    if (const Json& notes = metadata["annotations"]; !notes[hub::kPositionAnnotation].is_null()) {
      const std::string& position = notes[hub::kPositionAnnotation].string();
      const bool in_volcano_queue = target.kind->kind == hub::Kind::kVolcanoJob &&
                                    metadata["labels"][hub::kQueueLabel].is_null();
      table.Add({"Jobs ahead:",
                 in_volcano_queue
                     ? position + " in its Queue"
                     : std::format("{} in its LocalQueue, {} in its ClusterQueue",
                                   notes[hub::kLocalPositionAnnotation].string(), position)});
    }
    if (!status["startTime"].is_null()) table.Add({"Started:", status["startTime"].string()});
    if (!status["completionTime"].is_null())
      table.Add({"Completed:", status["completionTime"].string()});
  }
  table.Flush();
}

void PrintConditions(const Json& object) {
  std::vector<Table::Row> rows;
  for (const Json& c : object["status"]["conditions"].items()) {
    rows.push_back(
        {c["type"].string(), c["status"].string(), c["reason"].string(), c["message"].string()});
  }
  PrintSection("Conditions", {"TYPE", "STATUS", "REASON", "MESSAGE"}, std::move(rows));
}

// A JobSet counts Jobs, and Kubeflow's kinds count pods.
void PrintReplicas(const Json& job) {
  std::vector<Table::Row> rows;
  const auto add = [&](const std::string& name, const Json& counts) {
    Table::Row& row = rows.emplace_back(1, name);
    for (const char* count : {"active", "succeeded", "failed"})
      row.push_back(std::to_string(counts[count].integer()));
  };
  for (const Json& counts : job["status"]["replicatedJobsStatus"].items())
    add(counts["name"].string(), counts);
  for (const auto& [name, counts] : job["status"]["replicaStatuses"].members()) add(name, counts);
  PrintSection("Replicas", {"NAME", "ACTIVE", "SUCCEEDED", "FAILED"}, std::move(rows));
}

void PrintTasks(const Json& job) {
  std::vector<Table::Row> rows;
  for (const Json& task : job["spec"]["tasks"].items()) {
    const std::string& name = task["name"].string();
    Table::Row& row =
        rows.emplace_back(Table::Row{name, std::to_string(task["replicas"].integer())});
    for (const char* phase : {"Pending", "Running", "Succeeded", "Failed"})
      row.push_back(
          std::to_string(job["status"]["taskStatusCount"][name]["phase"][phase].integer()));
  }
  PrintSection("Tasks", {"NAME", "REPLICAS", "PENDING", "RUNNING", "SUCCEEDED", "FAILED"},
               std::move(rows));
}

void PrintShares(const Json& queue) {
  const Json& status = queue["status"];
  std::vector<Table::Row> rows;
  for (const auto& [resource, limit] : status["limit"].members()) {
    const Json& deserved = queue["spec"]["deserved"][resource];
    rows.push_back(
        {resource, status["allocated"][resource].string(),
         status["reservation"]["resource"][resource].string(),
         deserved.is_string() || deserved.is_null() ? deserved.string() : deserved.Dump(),
         limit.string()});
  }
  PrintSection("Usage", {"RESOURCE", "ALLOCATED", "GUARANTEED", "DESERVED", "LIMIT"},
               std::move(rows));
}

void PrintGraph(const Json& flow) {
  Print(Tinted("Steps:", Tint::kBold));
  for (const std::string& line : DrawFlow(flow)) Print("  " + line);
}

void PrintChecks(const Json& job) {
  std::vector<Table::Row> rows;
  for (const Json& check : job["status"]["admissionChecks"].items()) {
    rows.push_back({check["name"].string(), check["state"].string(), check["reservation"].string(),
                    check["message"].string()});
  }
  PrintSection("Admission checks", {"NAME", "STATE", "RESERVATION", "MESSAGE"}, std::move(rows));
}

std::string QuotaOf(const Json& queue, const Json& flavor_name, const Json& resource_name) {
  for (const Json& group : queue["spec"]["resourceGroups"].items()) {
    for (const Json& flavor : group["flavors"].items()) {
      for (const Json& resource : flavor["resources"].items()) {
        if (flavor["name"] != flavor_name || resource["name"] != resource_name) continue;
        const Json& quota = resource["nominalQuota"];
        return quota.is_string() ? quota.string() : quota.Dump();
      }
    }
  }
  return "0";
}

void PrintUsage(const Target& target, const Json& queue) {
  const bool has_quota = target.kind->kind == hub::Kind::kClusterQueue;
  std::vector<Table::Row> rows;
  for (const Json& flavor : queue["status"]["flavorsReservation"].items()) {
    for (const Json& resource : flavor["resources"].items()) {
      rows.push_back({flavor["name"].string(), resource["name"].string(),
                      resource["total"].string(),
                      has_quota ? QuotaOf(queue, flavor["name"], resource["name"]) : "",
                      resource["borrowed"].string()});
    }
  }
  PrintSection("Usage",
               {"FLAVOR", "RESOURCE", "USED", has_quota ? "QUOTA" : "",
                queue["spec"]["cohortName"].string().empty() ? "" : "BORROWED"},
               std::move(rows));
}

void PrintCapacity(const Json& worker) {
  const Json& status = worker["status"];
  Json all = status["capacity"];
  for (const auto& [resource, amount] : worker["spec"]["ceiling"].members()) all.At(resource);
  std::vector<Table::Row> rows;
  for (const auto& [resource, capacity] : all.members()) {
    const Json& ceiling = worker["spec"]["ceiling"][resource];
    rows.push_back({resource, status["used"][resource].string(), capacity.string(),
                    ceiling.is_string() || ceiling.is_null() ? ceiling.string() : ceiling.Dump()});
  }
  PrintSection("Capacity", {"RESOURCE", "USED", "ALLOCATABLE", "CEILING"}, std::move(rows));
}

void PrintUnknownJobs(const Json& worker) {
  std::vector<Table::Row> rows;
  for (const Json& job : worker["status"]["unknownJobs"].items()) {
    rows.push_back({job["namespace"].string(), job["name"].string(), job["clusterQueue"].string(),
                    job["holdsQuota"].boolean() ? "yes" : "no"});
  }
  PrintSection("Jobs that the ledger does not know (delete them on the worker when done with)",
               {"NAMESPACE", "NAME", "CLUSTERQUEUE", "HOLDS QUOTA"}, std::move(rows));
}

void PrintSpec(const Json& object) {
  if (object["spec"].members().empty()) return;
  Print(Tinted("Spec:", Tint::kBold));
  for (const std::string& line : Split(Trim(DumpYaml(object["spec"])), '\n')) Print("  " + line);
}

Status DescribeOne(HubClient& hub, const Target& target, const Json& object) {
  PrintSummary(target, object);
  const hub::Kind kind = target.kind->kind;
  if (kind == hub::Kind::kVolcanoJob) PrintTasks(object);
  if (kind == hub::Kind::kVolcanoQueue) PrintShares(object);
  if (kind == hub::Kind::kJobFlow) PrintGraph(object);
  PrintReplicas(object);
  PrintConditions(object);
  PrintChecks(object);
  PrintUsage(target, object);
  PrintCapacity(object);
  PrintUnknownJobs(object);
  if (kind == hub::Kind::kResourceFlavor || kind == hub::Kind::kProvisioningConfig ||
      kind == hub::Kind::kJobTemplate)
    PrintSpec(object);
  if (!hub::IsQueued(kind)) return {};
  if (hub::IsJob(kind)) PrintPods(hub, target.Of(object));
  BERTH_ASSIGN(const Json history, hub.Call({.target = target.Of(object).ObjectPath("/history")}));
  PrintHistory(history);
  return {};
}

}  // namespace

Status Describe(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const std::vector<Target> targets, ResolveTargets(hub, options));
  Failures failures;
  bool found = false;
  for (const Target& target : targets) {
    const Status status = hub.ForEach(target, [&](const Json& object) {
      if (std::exchange(found, true)) Print("");
      if (const Status one = DescribeOne(hub, target, object); !one) failures.Add(one.error());
    });
    if (!status) failures.Add(WithSuggestion(hub, target, status.error()));
    if (!status && status.error().code != Code::kNotFound) break;
  }
  if (!found && failures.last()) PrintNothingFound(targets[0]);
  return failures.last();
}

}  // namespace berth::cli
