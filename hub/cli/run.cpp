#include <format>

#include "common/base/quantity.h"
#include "common/base/spelling.h"
#include "common/base/text.h"
#include "common/json/yaml.h"
#include "hub/cli/commands.h"
#include "hub/cli/follow.h"
#include "hub/cli/job_report.h"
#include "hub/cli/logs.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"
#include "hub/cli/terminal.h"
#include "hub/manifests/keys.h"

namespace berth::cli {
namespace {

Result<Json> Pairs(const std::vector<std::string>& words, std::string_view flag) {
  Json pairs = Json::Object();
  for (const std::string& word : words) {
    const size_t sign = word.find('=');
    if (sign == 0 || sign == std::string::npos)
      return Invalid(std::format("{}: {} must be NAME=VALUE", flag, Quote(word)));
    pairs.At(word.substr(0, sign)) = word.substr(sign + 1);
  }
  return pairs;
}

// A job in a queue that does not exist would only wait, which is never what is meant here.
Result<std::string> ChooseQueue(HubClient& hub, const std::string& ns, const std::string& given) {
  std::vector<std::string> names;
  const Status listed =
      hub.ForEach({&hub::InfoOf(hub::Kind::kLocalQueue), ns},
                  [&](const Json& queue) { names.push_back(queue["metadata"]["name"].string()); });
  std::string queue_name = given.empty() ? std::string(hub::kDefaultQueue) : given;
  if (!listed && listed.error().code != Code::kForbidden) return listed.error();
  if (!listed || std::ranges::count(names, queue_name) > 0) return queue_name;
  if (names.empty())
    return Invalid(
        std::format("namespace {} has no LocalQueue; an admin makes one, or use -n", Quote(ns)));
  if (given.empty() && names.size() == 1) return names[0];
  if (given.empty()) return Invalid("say which LocalQueue with --queue: " + Join(names, ", "));
  const std::string guess = DidYouMean(given, names);
  return Invalid(std::format("namespace {} has no LocalQueue {}{}", Quote(ns), Quote(given),
                             guess.empty() ? "; it has " + Join(names, ", ") : guess));
}

Result<Json> ContainerFor(const RunFlags& flags) {
  Json container = Json::Object({{"name", "main"}, {"image", flags.image}});
  if (!flags.command.empty())
    container.At("command") = Json::Items(flags.command.begin(), flags.command.end());
  for (const std::string& word : flags.env) {
    BERTH_ASSIGN(const Json pair, Pairs({word}, "--env"));
    const auto& [name, value] = pair.members().at(0);
    container.At("env").Push(Json::Object({{"name", name}, {"value", value}}));
  }
  BERTH_ASSIGN(Json requests, Pairs(flags.requests, "--request"));
  if (requests["cpu"].is_null()) requests.At("cpu") = flags.cpu;
  if (!flags.memory.empty()) requests.At("memory") = flags.memory;
  if (flags.gpus > 0) requests.At("nvidia.com/gpu") = std::to_string(flags.gpus);
  Json& resources = container.At("resources");
  for (const auto& [resource, amount] : requests.members()) {
    if (const Result<Quantity> valid = Quantity::Parse(amount.string()); !valid)
      return valid.error().In(resource);
    // Kubernetes takes a device only with a limit. Spare CPU is better used than left idle.
    if (resource != "cpu") resources.At("limits").At(resource) = amount;
  }
  resources.At("requests") = std::move(requests);
  return container;
}

Result<Json> JobFor(HubClient& hub, const Options& options) {
  const RunFlags& flags = options.run;
  Json job = Json::Object({{"apiVersion", "batch/v1"}, {"kind", "Job"}});
  Json& metadata = job.At("metadata");
  metadata.At(options.words.empty() ? "generateName" : "name") =
      options.words.empty() ? "run-" : options.words[0];
  metadata.At("namespace") = options.ns_or_default();
  BERTH_ASSIGN(Json labels, Pairs(flags.labels, "--label"));
  BERTH_ASSIGN(const Json container, ContainerFor(flags));
  BERTH_ASSIGN(labels.At(hub::kQueueLabel), ChooseQueue(hub, options.ns_or_default(), flags.queue));
  if (!flags.priority.empty()) {
    const Target named{&hub::InfoOf(hub::Kind::kPriorityClass), "", flags.priority};
    const Result<Json> found = hub.Call({.target = named.ObjectPath()});
    if (!found && found.error().code == Code::kNotFound)
      return WithSuggestion(hub, named, found.error());
    labels.At(hub::kPriorityLabel) = flags.priority;
  }
  metadata.At("labels") = std::move(labels);

  Json& spec = job.At("spec");
  spec = Json::Object(
      {{"parallelism", flags.pods}, {"completions", flags.pods}, {"backoffLimit", flags.retries}});
  if (flags.pods > 1) spec.At("completionMode") = "Indexed";
  spec.At("template").At("spec") =
      Json::Object({{"restartPolicy", "Never"}, {"containers", Json::Array({container})}});
  return job;
}

// Gives the result of applying it.
Result<Json> Submit(HubClient& hub, const Json& job, bool dry_run) {
  const Target named{&hub::InfoOf(hub::Kind::kJob), job["metadata"]["namespace"].string(),
                     job["metadata"]["name"].string()};
  // Applying it again would run nothing, and pass the old job's outcome off as new.
  const Error exists = Invalid(
      named.Text() + " exists already; delete it, or leave out the name to have one made up");
  if (!named.name.empty() && hub.Call({.target = named.ObjectPath()})) return exists;
  BERTH_ASSIGN(
      const ApiResponse answer,
      hub.Send({"POST", WithQuery("/v1/apply", {{"dryRun", dry_run ? "true" : ""}}), job.Dump()}));
  const Json& details = answer.body["details"];
  if (!details.is_null())
    return Error{Code::kInvalid, details["cause"].string(), details["field"].string()};
  if (!answer.succeeded()) return answer.AsError();
  const Json& result = answer.body["results"].items().at(0);
  if (result["result"].string() != "created") return exists;
  return result;
}

// Gives the job as it ended.
Result<Json> AwaitEnd(HubClient& hub, const Target& job, const std::string& uid,
                      std::optional<Instant> deadline) {
  Json latest;
  std::string standing;
  Progress progress(hub.client().loop());
  const Follower follower{
      .on_object =
          [&](const Json& object, bool deleted) {
            if (object["metadata"]["uid"].string() != uid) return;
            const Json& notes = object["metadata"]["annotations"];
            const std::string& why = notes[hub::kReasonAnnotation].string();
            standing = notes[hub::kStateAnnotation].string() + (why.empty() ? "" : ": " + why);
            latest = deleted ? Json() : object;
            progress.Set(std::format("{} is {}", job.Text(), standing));
          },
      .on_caught_up = [&]() -> std::optional<Status> {
        if (latest.is_null()) return Invalid(job.Text() + " was deleted");
        const bool has_ended = standing.starts_with("Complete") || standing.starts_with("Failed");
        return has_ended ? std::optional(Status()) : std::nullopt;
      }};
  const std::optional<Status> outcome = Follow(hub, job, deadline, follower);
  if (!outcome)
    return Unavailable(
        std::format("timed out waiting for {}, which goes on; it is {}", job.Text(), standing));
  BERTH_TRY(*outcome);
  return latest;
}

// That of the last container that failed by itself. Others may have been stopped for that.
int ExitCodeOfFailed(HubClient& hub, const Target& job, const Json& object) {
  const Result<Json> answer = hub.Call({.target = job.ObjectPath("/pods")});
  const Json pods = answer ? *answer : Json();
  std::string why = object["metadata"]["annotations"][hub::kReasonAnnotation].string();
  int64_t code = 1;
  for (const Json& pod : pods["items"].items()) {
    for (const Json& container : pod["containers"].items()) {
      const int64_t its = container["exitCode"].integer();
      if (its < 1 || its > 255 || pod["status"].string() == "Terminating") continue;
      code = its;
      why = std::format("pod {} ended with code {} ({})", pod["name"].string(), its,
                        pod["status"].string());
    }
  }
  PrintError(Invalid(std::format("{} failed: {}", job.Text(), why)));
  return static_cast<int>(code);
}

}  // namespace

Result<int> Run(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const auto deadline, DeadlineFor(options.timeout));
  BERTH_ASSIGN(const Json manifest, JobFor(hub, options));
  if (options.output == "yaml") {
    Print(Trim(DumpYaml(manifest)));
    return 0;
  }
  const bool dry_run = options.dry_run != "none";
  BERTH_ASSIGN(const Json result, Submit(hub, manifest, dry_run));
  const Target job{&hub::InfoOf(hub::Kind::kJob), options.ns_or_default(), result["name"].string()};
  // Standard output is then the job's own.
  const auto say = options.logs.follow && !dry_run ? PrintToStderr : Print;
  say(options.output == "name" ? job.Text()
                               : job.Text() + (dry_run ? " created (server dry run)" : " created"));
  if (dry_run && options.output != "name") PrintForecast(result["forecast"]);
  if (dry_run || !(options.run.waits || options.logs.follow)) return 0;

  if (options.logs.follow) {
    const LogFlags flags{.all_pods = options.run.pods > 1, .follow = true};
    // The job's outcome still counts if its logs cannot be had.
    if (const Status shown = PrintLogs(hub, job, flags, deadline); !shown)
      PrintToStderr(Printable("warning: " + shown.error().Text()));
  }
  BERTH_ASSIGN(const Json ended, AwaitEnd(hub, job, result["uid"].string(), deadline));
  if (ended["metadata"]["annotations"][hub::kStateAnnotation].string() == "Failed")
    return ExitCodeOfFailed(hub, job, ended);
  if (options.output != "name") say(job.Text() + " completed");
  return 0;
}

}  // namespace berth::cli
