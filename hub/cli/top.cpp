#include <cmath>
#include <format>

#include "common/base/text.h"
#include "hub/cli/commands.h"
#include "hub/cli/output.h"

namespace berth::cli {
namespace {

// "[#####     ]  50%"
std::string Gauge(const Json& used, const Json& of) {
  constexpr int64_t kWidth = 10;
  if (of["value"].real() <= 0) return "-";
  const double share = used["value"].real() / of["value"].real();
  const auto filled = static_cast<size_t>(std::ceil(std::clamp(share, 0.0, 1.0) * kWidth));
  return std::format("[{:<{}}] {:>3.0f}%", std::string(filled, '#'), kWidth, share * 100);
}

// The object's own cells stand only beside the first of its lines.
void AddLines(Table& table, Table::Row own, const std::vector<Table::Row>& lines) {
  if (lines.empty()) table.Add(own);
  for (const Table::Row& line : lines) {
    Table::Row row = std::exchange(own, Table::Row(own.size()));
    row.insert(row.end(), line.begin(), line.end());
    table.Add(std::move(row));
  }
}

void PrintQueues(const Json& queues) {
  Table table;
  table.Add({"QUEUE", "STATUS", "PENDING", "ADMITTED", "FLAVOR", "RESOURCE", "USED", "QUOTA", "USE",
             "BORROWED"});
  for (const Json& queue : queues.items()) {
    std::vector<Table::Row> lines;
    for (const Json& quota : queue["quota"].items()) {
      const std::string& flavor = quota["flavor"].string();
      const std::string& borrowed = quota["borrowed"]["text"].string();
      lines.push_back({flavor.empty() ? "-" : flavor, quota["resource"].string(),
                       quota["used"]["text"].string(), quota["nominal"]["text"].string(),
                       Gauge(quota["used"], quota["nominal"]), borrowed == "0" ? "-" : borrowed});
    }
    const std::string indent(2 * std::clamp<int64_t>(queue["depth"].integer(), 0, 64), ' ');
    AddLines(table,
             {indent + queue["name"].string(),
              queue["kind"].string() == "Cohort" ? "(cohort)" : queue["status"].string(),
              queue["pending"].Dump(), queue["admitted"].Dump()},
             lines);
  }
  table.Flush();
}

void PrintCapacities(const Json& workers) {
  Table table;
  table.Add({"WORKER", "STATUS", "JOBS", "NODES", "RESOURCE", "USED", "CAPACITY", "USE", "FREE"});
  for (const Json& worker : workers.items()) {
    std::vector<Table::Row> lines;
    for (const Json& one : worker["capacity"].items()) {
      const std::string& resource = one["resource"].string();
      if (resource == "pods" || resource == "ephemeral-storage") continue;
      lines.push_back({resource, one["used"]["text"].string(), one["total"]["text"].string(),
                       Gauge(one["used"], one["total"]), one["free"]["text"].string()});
    }
    const char* const closed = worker["draining"].boolean()   ? ",Draining"
                               : worker["cordoned"].boolean() ? ",Cordoned"
                                                              : "";
    AddLines(table,
             {worker["name"].string(), worker["status"].string() + closed, worker["jobs"].Dump(),
              worker["nodes"].is_int() ? worker["nodes"].Dump() : "<unknown>"},
             lines);
  }
  table.Flush();
}

}  // namespace

Status Top(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(
      const Json overview,
      hub.Call({.target = WithQuery("/v1/overview", {{"namespace", options.ns_or_default()}})}));
  Json shown = Json::Object();
  for (const char* part : {"queues", "workers"}) {
    const bool is_named =
        !options.words.empty() && std::string_view(part).starts_with(options.words[0]);
    if (!is_named && !options.words.empty()) continue;
    if (!overview[part].is_null()) shown.At(part) = overview[part];
  }
  if (shown.members().empty())
    return Error{Code::kForbidden, "you may not list the hub's ClusterQueues or its workers"};
  if (options.output == "json") {
    Print(shown.DumpIndented());
    return {};
  }
  bool printed = false;
  for (const auto& [part, items] : shown.members()) {
    if (items.items().empty()) {
      PrintToStderr("There are no " + part);
      continue;
    }
    if (std::exchange(printed, true)) Print("");
    part == "queues" ? PrintQueues(items) : PrintCapacities(items);
  }
  return {};
}

}  // namespace berth::cli
