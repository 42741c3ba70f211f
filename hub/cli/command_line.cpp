#include "hub/cli/command_line.h"

#include <CLI/CLI.hpp>

#include <format>

#include "common/base/spelling.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "hub/cli/commands.h"
#include "hub/cli/completion.h"
#include "hub/cli/output.h"

namespace berth::cli {
namespace {

using Simple = Status (*)(HubClient&, const Options&);

// Or an unset shell variable would leave the caller as the admin.
std::string NotEmpty(const std::string& value) { return value.empty() ? "must not be empty" : ""; }

Command WithHub(std::function<Result<int>(HubClient&, const Options&)> command) {
  return [command = std::move(command)](const Options& options) -> Result<int> {
    BERTH_ASSIGN(const std::unique_ptr<HubClient> hub, HubClient::Open(options));
    return command(*hub, options);
  };
}

// CLI11 keeps an option's choices only in the name of its type, as in TEXT:{a,b}.
std::vector<std::string> ChoicesOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t brace = type.find('{');
  if (brace == std::string::npos) return {};
  return Split(type.substr(brace + 1, type.find('}') - brace - 1), ',');
}

Grammar GrammarOf(const CLI::App& app) {
  Grammar grammar{app.get_name(), app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_positional()) {
      grammar.operand = option->get_name();
      grammar.operand_choices = ChoicesOf(*option);
      continue;
    }
    Grammar::Flag flag{
        {}, option->get_description(), option->get_items_expected_min() > 0, ChoicesOf(*option)};
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    grammar.flags.push_back(std::move(flag));
  }
  for (const CLI::App* command : app.get_subcommands({}))
    grammar.commands.push_back(GrammarOf(*command));
  return grammar;
}

// Declares the commands and their flags, and remembers which command was chosen.
class CommandLine {
 public:
  explicit CommandLine(Options& options)
      : options_(options),
        app_("Submits jobs to a Berth hub, and shows what becomes of them.",
             options.is_plugin ? "kubectl berth" : "berthctl") {
    app_.set_version_flag("--version", std::string(Version()));
    app_.require_subcommand(1)->fallthrough();
    app_.add_option(
        "--config", options_.config,
        "The hub's admin.conf; default: $BERTH_CONFIG, or the hub's default data folder");
    app_.add_option("--token", options_.token, "Be this token's user, not the config's")
        ->envname("BERTH_TOKEN")
        ->check(NotEmpty);
    app_.add_option("--kubeconfig", options_.kubeconfig,
                    "Be this kubeconfig's user, on a hub with a management cluster")
        ->envname("BERTH_KUBECONFIG")
        ->check(NotEmpty);
    app_.add_option("-n,--namespace", options_.ns, "The namespace; default: default");
    group_ = "Jobs";
    DeclareRun();
    DeclareLogs();
    DeclareJobCommands();
    group_ = "Any object";
    DeclareObjectCommands();
    group_ = "The hub at a glance";
    DeclareSummaries();
    group_ = "Queues, workers and users";
    DeclareQueueCommands();
    DeclareWorkerCommands();
    DeclareTokenCommands();
    group_ = "Upkeep";
    DeclareUpkeep();
  }

  Result<Command> Parse(std::vector<std::string> words) {
    const auto dashes = std::ranges::find(words, "--");
    if (dashes != words.end() && std::find(words.begin(), dashes, "run") != dashes) {
      options_.run.command.assign(dashes + 1, words.end());
      words.erase(dashes, words.end());
    }
    // kubectl takes -o=json, where CLI11 would keep the sign. It wants the words last to first.
    for (std::string& word : words) {
      if (word.size() > 3 && word[0] == '-' && word[1] != '-' && word[2] == '=') word.erase(2, 1);
    }
    std::ranges::reverse(words);
    try {
      app_.parse(words);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() != 0) return Invalid(WhatIsWrong(error));
      app_.exit(error);
      return Command([](const Options&) -> Result<int> { return 0; });
    }
    return chosen_;
  }

  Grammar grammar() const { return GrammarOf(app_); }

 private:
  std::string WhatIsWrong(const CLI::ParseError& error) const {
    std::string path = app_.get_name();
    const CLI::App* at = &app_;
    std::vector<std::string> flags;
    while (true) {
      for (const Grammar::Flag& flag : GrammarOf(*at).flags) flags.push_back(flag.names.back());
      if (at->get_subcommands().empty()) break;
      at = at->get_subcommands()[0];
      path += " " + at->get_name();
    }
    std::vector<std::string> commands;
    for (const CLI::App* one : at->get_subcommands({})) commands.push_back(one->get_name());
    std::string cause =
        commands.empty() ? error.what() : "give one of these commands: " + Join(commands, ", ");
    if (at->get_name() == "run" && cause.starts_with("NAME: At Most"))
      cause = "the command goes after --, as in: run --image python -- python train.py";
    for (const std::string& extra : app_.remaining(/*recurse=*/true)) {
      const bool is_flag = extra.starts_with('-');
      const std::string word = extra.substr(0, extra.find('='));
      const std::string guess = DidYouMean(word, is_flag ? flags : commands);
      if (guess.empty()) continue;
      cause = std::format("there is no {} {}{}", is_flag ? "flag" : "command", Quote(word), guess);
      break;
    }
    return std::format("{}\n  see `{} --help`", cause, path);
  }

  CLI::App& DeclareAny(CLI::App& parent, const char* name, const char* summary, Command command) {
    return *parent.add_subcommand(name, summary)
                ->group(&parent == &app_ ? group_ : "Commands")
                ->footer("Every command also takes -n, --config, --token and --kubeconfig.")
                ->callback([this, command = std::move(command)] { chosen_ = command; });
  }

  CLI::App& Declare(CLI::App& parent, const char* name, const char* summary, Simple command) {
    return DeclareAny(parent, name, summary,
                      WithHub([command](HubClient& hub, const Options& options) -> Result<int> {
                        BERTH_TRY(command(hub, options));
                        return 0;
                      }));
  }

  CLI::Option* AddFiles(CLI::App& command) {
    command.add_flag("-R,--recursive", options_.recursive, "Read a folder's subfolders too");
    return command
        .add_option("-f,--filename", options_.files, "A file, a folder, or - for standard input")
        ->allow_extra_args(false);
  }

  CLI::App& DeclareWithTargets(const char* name, const char* summary, Simple run,
                               const char* operand = "WHAT",
                               const char* meaning = "KIND, KIND NAME..., or KIND/NAME...") {
    CLI::App& command = Declare(app_, name, summary, run);
    command.add_option(operand, options_.words, meaning);
    AddFiles(command);
    command.add_option("-l,--selector", options_.selector,
                       "Only objects with these labels: a=b,c!=d");
    command.add_flag("-A,--all-namespaces", options_.all_namespaces, "In every namespace");
    return command;
  }

  void AddOutput(CLI::App& command, const std::vector<std::string>& formats) {
    command.add_option("-o,--output", options_.output, "The format")->check(CLI::IsMember(formats));
  }

  CLI::Option* AddJob(CLI::App& command) {
    return command.add_option("JOB", options_.words, "NAME, or KIND/NAME")
        ->expected(1, 2)
        ->allow_extra_args();
  }

  CLI::App& DeclareEdit(const char* name, const char* summary, Simple run, const char* operand,
                        const char* meaning = "NAME..., KIND NAME..., or KIND/NAME...") {
    CLI::App& command = DeclareWithTargets(name, summary, run, operand, meaning);
    command.add_flag("--all", options_.all, "Every one of the kind");
    return command;
  }

  void DeclareRun() {
    RunFlags& flags = options_.run;
    CLI::App& run = DeclareAny(
        app_, "run", "Submit a Job: run [NAME] --image IMAGE [-- COMMAND...]", WithHub(Run));
    const auto add_list = [&](const char* name, std::vector<std::string>& list,
                              const char* meaning) {
      run.add_option(name, list, meaning)->allow_extra_args(false);
    };
    run.add_option("NAME", options_.words, "Default: one that is made up")->expected(0, 1);
    run.add_option("--image", flags.image, "The container's image")->required()->check(NotEmpty);
    run.add_option("-q,--queue", flags.queue,
                   "The LocalQueue; default: the only one, or `default`");
    run.add_option("--priority", flags.priority, "A WorkloadPriorityClass");
    run.add_option("--cpu", flags.cpu, "For each pod; default: 1");
    run.add_option("--memory", flags.memory, "For each pod, as in 16Gi");
    run.add_option("--gpus", flags.gpus, "Of nvidia.com/gpu, for each pod")
        ->check(CLI::NonNegativeNumber);
    add_list("--request", flags.requests, "Any other resource, for each pod: NAME=AMOUNT");
    add_list("-e,--env", flags.env, "NAME=VALUE");
    add_list("--label", flags.labels, "KEY=VALUE");
    run.add_option("--pods", flags.pods, "So many at once, each with its JOB_COMPLETION_INDEX")
        ->check(CLI::PositiveNumber);
    run.add_option("--retries", flags.retries, "How many pods may fail; default: 0")
        ->check(CLI::NonNegativeNumber);
    run.add_flag("--wait", flags.waits, "Wait for its end, and exit with its code");
    run.add_flag("-f,--follow", options_.logs.follow, "The same, and show its logs meanwhile");
    run.add_option("--timeout", options_.timeout, "How long to wait; default: for ever");
    run.add_flag("--dry-run{server}", options_.dry_run,
                 "Only say where it would run, and whom it would preempt")
        ->check(CLI::IsMember({"none", "server", "client"}));
    run.add_option("-o,--output", options_.output,
                   "name; or yaml, to print the Job and not submit it")
        ->check(CLI::IsMember({"name", "yaml"}));
  }

  void DeclareLogs() {
    LogFlags& flags = options_.logs;
    CLI::App& logs = Declare(app_, "logs", "Print a job's logs, from wherever it runs", Logs);
    AddJob(logs)->required();
    auto* follow =
        logs.add_flag("-f,--follow", flags.follow, "Wait for it to start, and go on as it writes");
    logs.add_option("--tail", flags.tail, "Only so many of the last lines");
    logs.add_option("--since", flags.since, "Only what is newer: 10m, or 2026-01-31T12:00:00Z");
    auto* pod =
        logs.add_option("--pod", flags.pod, "Default: the first that runs, or else the newest");
    logs.add_flag("--all-pods", flags.all_pods, "Of every pod")->excludes(pod);
    auto* container =
        logs.add_option("-c,--container", flags.container, "Default: the pod's first");
    logs.add_flag("--all-containers", flags.all_containers, "Of every container")
        ->excludes(container);
    logs.add_flag("-p,--previous", flags.previous, "From before the container was restarted")
        ->excludes(follow);
    logs.add_flag("--timestamps", flags.timestamps, "Start each line with its time");
    logs.add_flag_function(
        "--prefix", [&flags](int64_t count) { flags.prefix = count > 0; },
        "Start each line with its pod; default: with --all-pods or --all-containers");
  }

  void DeclareJobCommands() {
    CLI::App& explain =
        Declare(app_, "explain", "Say why a job waits, and what would let it start", Explain);
    AddJob(explain)->required();
    AddOutput(explain, {"json", "yaml"});
    DeclareEdit("suspend", "Stop jobs, and keep them out of their queues", Suspend, "JOB");
    DeclareEdit("resume", "Undo suspend, or a queue's hold or drain", Resume, "JOB");
    DeclareEdit("priority", "Change waiting jobs' priority: priority JOB... CLASS", SetPriority,
                "JOB", "The jobs, and then a WorkloadPriorityClass")
        .get_option("JOB")
        ->required();
  }

  void DeclareQueueCommands() {
    DeclareEdit("hold", "Have queues admit nothing; their running jobs go on", Hold, "QUEUE");
    CLI::App& drain =
        DeclareEdit("drain", "Hold queues, put their jobs back in line, and wait for that",
                    DrainQueues, "QUEUE");
    drain.add_flag("--wait", options_.wait, "--wait=false returns once the drain has begun");
    drain.add_option("--timeout", options_.timeout, "How long to wait; default: for ever");
  }

  void DeclareSummaries() {
    CLI::App& top = Declare(app_, "top", "Show quota by queue, and capacity by worker", Top);
    top.add_option("PART", options_.words, "Default: both")
        ->expected(0, 1)
        ->check(CLI::IsMember({"queues", "queue", "workers", "worker"}));
    AddOutput(top, {"json"});

    PeriodFlags& period = options_.period;
    CLI::App& usage =
        Declare(app_, "usage",
                "Show resource-hours by queue; of every namespace, unless -n is given", Usage);
    auto* from = usage.add_option(
        "--from", period.from, "2026-01-01, or 2026-01-01T12:00:00Z; default: 7 days before --to");
    usage.add_option("--to", period.to, "Up to the start of this day or hour; default: now");
    usage.add_option("--since", period.since, "From so long ago: 12h, or 30d")->excludes(from);
    usage.add_option("--by", period.by, "Default: queue")
        ->check(CLI::IsMember({"queue", "localqueue", "namespace"}));
    AddOutput(usage, {"csv", "json"});

    CLI::App& dashboard =
        Declare(app_, "dashboard", "Open the hub's web dashboard, signed in", OpenDashboard);
    AddJob(dashboard);
    dashboard.add_flag("--print", options_.print_only, "Only print the link");
    AddOutput(DeclareAny(app_, "doctor",
                         "Check the hub, its workers and its queues, and say what to mend", Doctor),
              {"json"});
    DeclareAny(app_, "completion", "Print a shell's script for completing berthctl",
               [](const Options& options) -> Result<int> {
                 Print(CompletionScript(options.words.at(0)));
                 return 0;
               })
        .add_option("SHELL", options_.words)
        ->required()
        ->expected(1)
        ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  }

  void DeclareObjectCommands() {
    CLI::App& apply =
        Declare(app_, "apply", "Create or change objects, all of them or none", Apply);
    AddFiles(apply)->required();
    AddOutput(apply, {"name"});
    apply
        .add_flag("--dry-run{server}", options_.dry_run,
                  "Store nothing; say where each job would run, and whom it would preempt")
        ->check(CLI::IsMember({"none", "server", "client"}));

    CLI::App& get = DeclareWithTargets("get", "List or show objects", Get);
    AddOutput(get, {"wide", "json", "yaml", "name", "graph"});
    get.add_flag("-w,--watch", options_.watch, "Then show each change");
    get.add_flag("--no-headers", options_.no_headers, "Leave out the headings");
    get.add_flag("--ignore-not-found", options_.ignore_not_found, "A missing object is no error");

    DeclareWithTargets("describe", "Show objects in detail, with a job's pods, attempts and events",
                       Describe);

    CLI::App& remove =
        DeclareWithTargets("delete", "Delete objects, and wait until they are gone", Delete);
    remove.add_flag("--all", options_.all, "Every object of the kind");
    remove.add_flag("--ignore-not-found", options_.ignore_not_found,
                    "A missing object is no error");
    remove.add_flag("--wait", options_.wait, "--wait=false returns once the deletion has begun");
    remove.add_option("--timeout", options_.timeout, "How long to wait; default: for ever");
    remove.add_flag("--force", options_.force, "For a worker: as `worker remove --force`");

    CLI::App& wait = DeclareWithTargets("wait", "Wait for a condition, or for deletion", Wait);
    wait.add_option("--for", options_.condition, "condition=TYPE[=VALUE], or delete")->required();
    wait.add_flag("--all", options_.all, "Every object of the kind");
    wait.add_option("--timeout", options_.timeout, "Default: 30s; 0 looks once; -1s is for ever");
  }

  void DeclareWorkerCommands() {
    CLI::App& worker =
        *app_.add_subcommand("worker", "Add, set up, drain or remove worker clusters")
             ->group(group_);
    worker.require_subcommand(1);

    CLI::App& add =
        Declare(worker, "add", "Make a token for a worker's agent to join with", AddWorker);
    add.add_option("NAME", options_.words, "The worker's name")->required()->expected(1);
    AddOutput(add, {"token", "helm"});
    add.add_option("--ttl", options_.ttl, "How long the token is good for; default: 1h");
    add.add_flag("--rejoin", options_.rejoin, "Replace the agent of a worker that has joined");

    CLI::App& remove =
        Declare(worker, "remove", "Clean a worker up, and revoke its agent", RemoveWorker);
    remove.add_option("WORKER", options_.words, "Its name")->required()->expected(1);
    remove.add_option("--timeout", options_.timeout, "How long to wait; default: for ever");
    remove.add_flag("--force", options_.force,
                    "Even if jobs run there, which are queued again, or it cannot be reached");
    DeclareOperations(worker);
  }

  void DeclareOperations(CLI::App& worker) {
    const auto on_workers = [&](const char* name, const char* summary, Simple run) -> CLI::App& {
      CLI::App& command = Declare(worker, name, summary, run);
      command.add_option("WORKER", options_.words, "Their names")->required();
      return command;
    };
    on_workers("cordon", "Send no new job there", CordonWorkers);
    on_workers("uncordon", "End a cordon or a drain", UncordonWorkers);
    CLI::App& drain = on_workers(
        "drain", "Cordon, queue the jobs there again, and wait until they have left", DrainWorkers);
    drain.add_flag("--wait", options_.wait, "--wait=false returns once the drain has begun");
    drain.add_option("--timeout", options_.timeout, "How long to wait; default: for ever");
    CLI::App& set = on_workers("set", "Change how jobs are placed there", SetWorker);
    set.add_option("--priority", options_.priority, "Workers with a higher one are filled first");
    set.add_flag_function(
        "--autoscaled", [this](int64_t count) { options_.autoscaled = count > 0; },
        "It takes jobs beyond its present nodes; --autoscaled=false undoes that");
    set.add_option("--ceiling", options_.ceiling,
                   "The most that its jobs may request: cpu=100,nvidia.com/gpu=8; cpu- removes one")
        ->delimiter(',')
        ->allow_extra_args(false);
    Declare(worker, "label", "Set or remove a worker's labels", LabelWorker)
        .add_option("WORKER", options_.words,
                    "Its name, and then each KEY=VALUE, or KEY- to remove it")
        ->required()
        ->expected(2, -1);
    Declare(app_, "release",
            "Queue jobs again that wait for a lost worker; they may then run twice", Release)
        .add_option("JOB", options_.words, "Each a Job's name, or KIND/NAME")
        ->required();
  }

  void DeclareTokenCommands() {
    CLI::App& token =
        *app_.add_subcommand("token", "Let users in, on a hub with no management cluster")
             ->group(group_);
    token.require_subcommand(1);
    CLI::App& create = Declare(token, "create",
                               "Make a token, and print a config file that holds it", CreateToken);
    create.add_option("NAME", options_.words, "Who it is for, as the audit log will say")
        ->required()
        ->expected(1);
    create
        .add_option("--role", options_.role,
                    "A viewer reads; a user also writes jobs and what they need; a checker answers "
                    "AdmissionChecks; an admin does all")
        ->required()
        ->check(CLI::IsMember({"viewer", "user", "checker", "admin"}));
    create
        .add_option("--namespaces", options_.namespaces, "Only in these: a,b; or give one with -n")
        ->delimiter(',')
        ->allow_extra_args(false);
    create.add_option("--ttl", options_.ttl,
                      "How long it is good for; default: until it is revoked");
    AddOutput(create, {"token"});
    AddOutput(Declare(token, "list", "List the tokens", ListTokens), {"json"});
    Declare(token, "revoke", "Revoke a token", RevokeToken)
        .add_option("NAME", options_.words, "The token's name")
        ->required()
        ->expected(1);
  }

  void DeclareUpkeep() {
    Declare(app_, "backup", "Save a copy of the running hub, for `berth-hub --restore`", Backup)
        .add_option("FILE", options_.words, "Where to; - is standard output")
        ->required()
        ->expected(1)
        ->check(NotEmpty);
    CLI::App& ca = *app_.add_subcommand("ca", "Show or replace the hub's certificate authority")
                        ->group(group_);
    ca.require_subcommand(1);
    AddOutput(Declare(ca, "status", "Show it, and whom a rotation waits for", ShowAuthority),
              {"json"});
    CLI::App& rotate =
        Declare(ca, "rotate", "Add a new one, and move everyone to it", RotateAuthority);
    auto* certificate = rotate
                            .add_option("--cert", options_.certificate_file,
                                        "Your own CA's; default: the hub makes one")
                            ->check(NotEmpty);
    certificate->needs(
        rotate.add_option("--key", options_.key_file, "Its key")->needs(certificate));
    Declare(ca, "finish", "Stop trusting the old one", FinishRotation)
        .add_flag("--force", options_.force, "Even if that cuts someone off");
  }

  Options& options_;
  CLI::App app_;
  std::string group_;  // Of the commands that are being declared, in the help.
  Command chosen_;
};

}  // namespace

Result<Command> ParseCommandLine(std::vector<std::string> words, Options& options) {
  return CommandLine(options).Parse(std::move(words));
}

Grammar GrammarOfCommandLine() {
  Options unused;
  return CommandLine(unused).grammar();
}

}  // namespace berth::cli
