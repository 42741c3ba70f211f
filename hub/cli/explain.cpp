#include <format>

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "hub/cli/commands.h"
#include "hub/cli/job_report.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"
#include "hub/cli/terminal.h"
#include "hub/model/queue_names.h"

namespace berth::cli {
namespace {

constexpr size_t kWorkersExplainedMax = 30;

std::string QueueText(const Json& queue) {
  return std::format("{} {}", queue["kind"].string(), queue["name"].string());
}

void PrintStanding(const Target& job, const Json& facts) {
  const std::string& state = facts["state"].string();
  const std::string& worker = facts["worker"].string();
  const std::string& reason = facts["reason"].string();
  Print(std::format("{} is {}{}", Printable(job.Text()),
                    Tinted(Printable(state), TintOfStatus(state)),
                    worker.empty() ? "" : " on " + Printable(WorkerText(worker))));
  Table table("  ");
  if (!reason.empty()) table.Add({"Why:", reason});
  std::vector<std::string> queues;
  if (!facts["localQueue"].is_null())
    queues.push_back("LocalQueue " + facts["localQueue"].string());
  if (!facts["queue"].is_null()) queues.push_back(QueueText(facts["queue"]));
  table.Add({"Queue:", Join(queues, ", of ")});
  const std::string& its_class = facts["priorityClass"].string();
  table.Add(
      {"Priority:", facts["priority"].Dump() + (its_class.empty() ? "" : " (" + its_class + ")")});
  if (const Json& position = facts["position"]; !position.is_null()) {
    const int64_t ahead = position["inClusterQueue"].integer();
    const int64_t own = position["inLocalQueue"].integer();
    table.Add({"Place:",
               std::format("{} of {} waiting{}", ahead + 1, facts["pending"].integer(),
                           own == ahead ? "" : std::format("; {} in its LocalQueue", own + 1))});
    std::vector<std::string> names;
    for (const Json& entry : facts["ahead"].items()) names.push_back(JobText(entry));
    if (ahead > std::ssize(names))
      names.push_back(std::format("and {} more", ahead - std::ssize(names)));
    if (!names.empty()) table.Add({"Ahead:", Join(names, ", ")});
  }
  table.Add({"Age:", AgeOf(facts["creationTimestamp"])});
  table.Flush();
}

void PrintBlock(const std::string& title, Table::Row headings, std::vector<Table::Row> rows) {
  if (!rows.empty()) Print("");
  PrintSection(title, std::move(headings), std::move(rows));
}

void PrintQuota(const Json& facts) {
  std::vector<Table::Row> needs;
  for (const Json& need : facts["quota"].items()) {
    const std::string& flavor = need["flavor"].string();
    const std::string& shortfall = need["short"].string();
    needs.push_back({flavor == hub::kFleetFlavor ? "-" : flavor, need["resource"].string(),
                     need["needed"].string(), need["free"].string(), need["limit"].string(),
                     !need["unsuitable"].is_null() ? "ruled out: " + need["unsuitable"].string()
                     : shortfall == "0"            ? "-"
                                                   : shortfall});
  }
  PrintBlock("Quota", {"FLAVOR", "RESOURCE", "NEEDED", "FREE", "LIMIT", "SHORT BY"},
             std::move(needs));

  std::vector<Table::Row> queues;
  int64_t jobs = 0;
  for (const Json& share : facts["heldByQueues"].items()) {
    jobs += share["jobs"].integer();
    const std::string borrowed = UsageText(share["borrowed"]);
    queues.push_back({share["queue"]["name"].string(), share["jobs"].Dump(),
                      UsageText(share["usage"]), borrowed.empty() ? "-" : borrowed});
  }
  PrintBlock("Queues that hold what is short", {"QUEUE", "JOBS", "HOLDS", "BORROWED"},
             std::move(queues));

  std::vector<Table::Row> holders;
  for (const Json& holder : facts["heldByJobs"].items()) {
    holders.push_back({JobText(holder), holder["queue"]["name"].string(), holder["priority"].Dump(),
                       holder["kept"].boolean() ? "starting" : AgeOf(holder["since"]),
                       UsageText(holder["usage"])});
  }
  const std::string title =
      jobs > std::ssize(holders)
          ? std::format("The largest {} of their {} jobs", holders.size(), jobs)
          : "Their jobs";
  PrintBlock(title, {"JOB", "QUEUE", "PRIORITY", "FOR", "HOLDS"}, std::move(holders));
}

void PrintWorkers(const Json& facts) {
  std::vector<Table::Row> rows;
  for (const char* fit : {"Now", "ByGrowing", "Soon", "Later", "Never"}) {
    for (const Json& worker : facts["workers"].items()) {
      if (worker["fit"].string() == fit)
        rows.push_back({worker["name"].string(), worker["message"].string()});
    }
  }
  const size_t more = rows.size() - std::min(rows.size(), kWorkersExplainedMax);
  rows.resize(rows.size() - more);
  PrintBlock("Workers", {"WORKER", "VERDICT"}, std::move(rows));
  if (more > 0) Print(std::format("  and {} more, which -o json lists", more));
}

void PrintRemedies(const Json& facts) {
  if (facts["remedies"].items().empty()) return;
  Print("\n" + Tinted("What would let it start:", Tint::kBold));
  for (const Json& remedy : facts["remedies"].items()) {
    const std::string& command = remedy["command"].string();
    Print(Printable("  - " + remedy["text"].string() + (command.empty() ? "" : ":")));
    if (!command.empty()) Print("      " + Printable(command));
  }
}

}  // namespace

Status Explain(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const Target job, ResolveJob(hub, options, options.words));
  BERTH_ASSIGN(const Json facts, hub.Call({.target = job.ObjectPath("/explanation")}));
  if (!options.output.empty()) {
    Print(options.output == "json" ? facts.DumpIndented() : Trim(DumpYaml(facts)));
    return {};
  }
  PrintStanding(job, facts);
  PrintQuota(facts);
  PrintWorkers(facts);
  PrintRemedies(facts);
  // It may have its quota, and still not run.
  if (!facts["worker"].is_null() && hub::IsJob(job.kind->kind)) {
    Print("");
    PrintPods(hub, job);
  }
  return {};
}

}  // namespace berth::cli
