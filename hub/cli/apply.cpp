#include <format>

#include "common/base/text.h"
#include "hub/cli/commands.h"
#include "hub/cli/job_report.h"
#include "hub/cli/output.h"
#include "hub/cli/sources.h"
#include "hub/cli/terminal.h"

namespace berth::cli {
namespace {

Error ExplainRefusal(const ApiResponse& refusal, const std::vector<Source>& sources,
                     const Options& options) {
  const Json& details = refusal.body["details"];
  const int64_t index = details["index"].is_int() ? details["index"].integer() : -1;
  Error error = index >= 0 && index < std::ssize(sources)
                    ? sources[index].Blame(
                          {Code::kInvalid, details["cause"].string(), details["field"].string()})
                    : refusal.AsError().In(Join(options.files, ", "));
  if (const int64_t applied = details["applied"].integer(); applied > 0) {
    error.message +=
        std::format("\n  the management cluster had taken {} by then; no job was applied",
                    Count(applied, "object"));
  } else if (sources.size() > 1) {
    error.message += "\n  nothing was applied";
  }
  return error;
}

}  // namespace

Status Apply(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const std::vector<Source> sources, ReadSources(options));
  std::string body;
  for (const Source& source : sources) body.append(source.object.Dump()).append("\n");
  const bool dry_run = options.dry_run != "none";
  const Query query{{"namespace", options.ns_or_default()}, {"dryRun", dry_run ? "true" : ""}};
  Progress progress(hub.client().loop());
  progress.Set("applying " + Count(std::ssize(sources), "object"));
  BERTH_ASSIGN(const ApiResponse answer,
               hub.Send({"POST", WithQuery("/v1/apply", query), std::move(body), 2min}));
  if (!answer.succeeded()) return ExplainRefusal(answer, sources, options);

  for (const Json& result : answer.body["results"].items()) {
    const hub::KindInfo* const kind = FindKind(hub, result["kind"].string());
    const std::string name = std::format(
        "{}/{}", kind != nullptr ? kind->QualifiedName() : Lower(result["kind"].string()),
        result["name"].string());
    for (const Json& warning : result["warnings"].items()) {
      PrintToStderr(Printable(std::format("warning: {}: {}", name, warning.string())));
    }
    if (options.output == "name") {
      Print(name);
      continue;
    }
    Print(std::format("{} {}{}", name, result["result"].string(),
                      dry_run ? " (server dry run)" : ""));
    if (!result["forecast"].is_null()) PrintForecast(result["forecast"]);
  }
  if (const Json& why = answer.body["noForecast"]; !why.is_null())
    PrintToStderr(
        Printable("note: the hub cannot say where the jobs would run, as " + why.string()));
  return {};
}

}  // namespace berth::cli
