#include "hub/cli/job_report.h"

#include <format>

#include "common/base/text.h"
#include "hub/cli/columns.h"
#include "hub/cli/output.h"
#include "hub/model/queue_names.h"
#include "hub/model/workload.h"

namespace berth::cli {
namespace {

constexpr size_t kPodsListedMax = 50;

Table::Row RowOfPod(const Json& pod) {
  int64_t containers = 0;
  int64_t ready = 0;
  int64_t restarts = 0;
  for (const Json& container : pod["containers"].items()) {
    restarts += container["restarts"].integer();
    if (container["init"].boolean()) continue;
    ++containers;
    if (container["ready"].boolean()) ++ready;
  }
  const std::string& node = pod["node"].string();
  return {pod["name"].string(),           std::format("{}/{}", ready, containers),
          pod["status"].string(),         std::to_string(restarts),
          node.empty() ? "<none>" : node, AgeOf(pod["creationTimestamp"])};
}

}  // namespace

std::string UsageText(const Json& by_flavor) {
  std::vector<std::string> parts;
  for (const auto& [flavor, amounts] : by_flavor.members())
    parts.push_back((flavor == hub::kFleetFlavor ? "" : flavor + ": ") + PairsOf(amounts));
  return Join(parts, "; ");
}

std::string JobText(const Json& entry) {
  const Json& job = entry["job"];
  if (job.is_null()) return "<not yours to see>";
  const std::string& kind = job["kind"].string();
  return std::format("{}/{}{}", job["namespace"].string(), job["name"].string(),
                     kind == "Job" ? "" : " (" + kind + ")");
}

std::string WorkerText(const std::string& worker) {
  return worker == hub::kHomeWorker ? "the management cluster" : "worker " + worker;
}

void PrintHistory(const Json& history) {
  std::vector<Table::Row> attempts;
  for (const Json& attempt : history["attempts"].items()) {
    attempts.push_back({attempt["number"].Dump(), attempt["worker"].string(),
                        attempt["state"].string(), AgeOf(attempt["startTime"]),
                        UsageText(attempt["usage"]), attempt["note"].string()});
  }
  PrintSection("Attempts", {"#", "WORKER", "STATE", "AGE", "QUOTA", "NOTE"}, std::move(attempts));

  std::vector<Table::Row> events;
  for (const Json& e : history["events"].items()) {
    events.push_back(
        {e["type"].string(), e["reason"].string(), AgeOf(e["time"]), e["message"].string()});
  }
  PrintSection("Events", {"TYPE", "REASON", "AGE", "MESSAGE"}, std::move(events));
}

void PrintPods(HubClient& hub, const Target& job) {
  const Result<Json> pods = hub.Call({.target = job.ObjectPath("/pods")});
  if (!pods) return Print(Printable("Pods cannot be shown: " + pods.error().Text()));
  // Those that are not well come first, as a long list is cut short.
  std::vector<Table::Row> rows;
  for (const bool well : {false, true}) {
    for (const Json& pod : (*pods)["items"].items()) {
      const std::string& status = pod["status"].string();
      if ((status == "Running" || status == "Succeeded") == well) rows.push_back(RowOfPod(pod));
    }
  }
  const size_t more = rows.size() - std::min(rows.size(), kPodsListedMax);
  rows.resize(rows.size() - more);
  PrintSection(Printable("Pods on " + WorkerText((*pods)["worker"].string())),
               {"NAME", "READY", "STATUS", "RESTARTS", "NODE", "AGE"}, std::move(rows));
  if (more > 0)
    Print(std::format("  and {}{} more", (*pods)["truncated"].boolean() ? "over " : "", more));

  std::vector<Table::Row> warnings;
  for (const Json& warning : (*pods)["warnings"].items()) {
    const int64_t count = warning["count"].integer();
    warnings.push_back(
        {warning["object"].string(), warning["reason"].string(),
         warning["message"].string() + (count > 1 ? std::format(" (x{})", count) : "")});
  }
  PrintSection("Warnings", {"OBJECT", "REASON", "MESSAGE"}, std::move(warnings));
}

void PrintForecast(const Json& forecast) {
  const auto say = [](const std::string& line) { Print("  " + Printable(line)); };
  if (!forecast["admitted"].boolean()) {
    const int64_t ahead = forecast["position"]["inClusterQueue"].integer();
    return say(std::format("would wait{}: {}", ahead > 0 ? ", behind " + Count(ahead, "job") : "",
                           forecast["reason"].string()));
  }
  std::vector<std::string> checks;
  for (const Json& check : forecast["checks"].items()) checks.push_back(Quote(check.string()));
  const bool waits = forecast["afterOthersStop"].boolean() && forecast["preempts"].is_null();
  const std::string usage = UsageText(forecast["usage"]);
  say(std::format("would run on {}, with {}{}{}{}", WorkerText(forecast["worker"].string()),
                  Count(forecast["pods"].integer(), "pod"), usage.empty() ? "" : " (" + usage + ")",
                  checks.empty() ? "" : ", once it passes AdmissionCheck " + Join(checks, " and "),
                  waits ? ", once jobs that are stopping have gone" : ""));
  for (const Json& victim : forecast["preempts"].items()) {
    const std::string& worker = victim["worker"].string();
    say(std::format("would preempt {}, of priority {}{}",
                    victim["job"].is_null() ? "a job that is not yours to see" : JobText(victim),
                    victim["priority"].integer(),
                    worker.empty() ? "" : ", on " + WorkerText(worker)));
  }
}

}  // namespace berth::cli
