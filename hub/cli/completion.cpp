#include "hub/cli/completion.h"

#include <map>

#include "common/base/text.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"

namespace berth::cli {
namespace {

constexpr std::string_view kBash = R"script(# source <(berthctl completion bash)
_berthctl() {
  local words lines line
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} != ' ' ]] || words+=('')
  words=("${words[@]//[\"\']/}")
  words=("${words[@]/#\~\//$HOME/}")
  mapfile -t lines < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
  COMPREPLY=()
  for line in "${lines[@]}"; do
    [[ $line != :0 ]] || compopt -o default 2>/dev/null
    [[ $line == :* ]] || { line=${line%%$'\t'*} && COMPREPLY+=("${line#*=}"); }
  done
}
complete -F _berthctl berthctl)script";

constexpr std::string_view kZsh = R"script(#compdef berthctl
# source <(berthctl completion zsh)
_berthctl() {
  local -a lines
  lines=("${(@f)$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
  [[ ${lines[-1]} != :0 ]] || { _files; return }
  lines=("${(@)${(@)lines[1,-2]//:/\\:}//$'\t'/:}")
  _describe berthctl lines
}
if [[ ${funcstack[1]} == _berthctl ]]; then _berthctl; else compdef _berthctl berthctl; fi)script";

constexpr std::string_view kFish = R"script(# berthctl completion fish | source
function __berthctl_complete
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  for line in ($words[1] __complete $words[2..-1] "$current" 2>/dev/null)
    test "$line" = :0; and __fish_complete_path "$current"
    string match -v ':*' -- $line
  end
end
complete -c berthctl -f -a '(__berthctl_complete)')script";

using Candidates = std::map<std::string, std::string>;  // With what each is.

// What has been typed so far.
struct Typed {
  const Grammar* command = nullptr;
  std::vector<Grammar::Flag> flags;
  std::vector<std::string> operands;
  std::optional<Grammar::Flag> awaits_value;
  Options options;

  const Grammar::Flag* FindFlag(const std::string& name) const {
    const auto found = std::ranges::find_if(
        flags, [&](const Grammar::Flag& flag) { return std::ranges::count(flag.names, name) > 0; });
    return found == flags.end() ? nullptr : &*found;
  }

  void NoteValue(const Grammar::Flag& flag, const std::string& value) {
    for (const auto& [name, field] :
         {std::pair("--namespace", &options.ns), std::pair("--config", &options.config),
          std::pair("--token", &options.token), std::pair("--kubeconfig", &options.kubeconfig)}) {
      if (flag.names.back() == name) *field = value;
    }
  }

  void Read(const std::string& word) {
    if (awaits_value) return NoteValue(*std::exchange(awaits_value, std::nullopt), word);
    if (word.size() > 2 && word.starts_with("-n") && word[2] != '=')
      return NoteValue(*FindFlag("-n"), word.substr(2));
    const size_t sign = word.find('=');
    if (const Grammar::Flag* const flag = FindFlag(word.substr(0, sign))) {
      if (sign != std::string::npos) return NoteValue(*flag, word.substr(sign + 1));
      if (flag->takes_value) awaits_value = *flag;
      return;
    }
    const auto next = std::ranges::find(command->commands, word, &Grammar::name);
    if (next == command->commands.end()) return operands.push_back(word);
    command = &*next;
    flags.insert(flags.begin(), next->flags.begin(), next->flags.end());
  }
};

// A hub that does not answer has no names to offer.
class Names {
 public:
  explicit Names(const Options& options) : options_(options) {}

  void OfKind(const std::string& kind, const std::string& prefix, Candidates& into,
              const std::string& start = "") {
    const hub::KindInfo* const info = Hub() != nullptr ? FindKind(*Hub(), kind) : nullptr;
    if (info == nullptr) return;
    for (const std::string& name :
         SomeNamesOf(*Hub(), {info, info->namespaced ? options_.ns_or_default() : ""}, start))
      into[prefix + name];
  }

  void OfJobs(const std::string& start, Candidates& into) {
    if (Hub() == nullptr) return;
    for (const Json& job : SomeJobs(*Hub(), options_.ns_or_default(), start))
      into[job["name"].string()] = job["kind"].string() + ", " + job["state"].string();
  }

  void OfNamespaces(Candidates& into) {
    OfKind("namespaces", "", into);
    if (Hub() == nullptr) return;
    for (const Json& job : SomeJobs(*Hub(), "", "")) into[job["namespace"].string()];
  }

  void OfPods(const std::vector<std::string>& operands, bool containers, Candidates& into) {
    if (Hub() == nullptr || operands.empty()) return;
    const Result<Target> job = ResolveJob(*Hub(), options_, operands);
    const Result<Json> pods =
        job ? Hub()->Call({.target = job->ObjectPath("/pods"), .deadline = 3s}) : job.error();
    if (!pods) return;
    for (const Json& pod : (*pods)["items"].items()) {
      if (!containers) into[pod["name"].string()] = pod["status"].string();
      for (const Json& one : pod["containers"].items()) {
        if (containers) into[one["name"].string()];
      }
    }
  }

 private:
  HubClient* Hub() {
    if (!hub_) hub_ = HubClient::Open(options_);
    return hub_->has_value() ? (*hub_)->get() : nullptr;
  }

  const Options& options_;
  std::optional<Result<std::unique_ptr<HubClient>>> hub_;
};

void OfferValues(const Typed& typed, const Grammar::Flag& flag, Candidates& into) {
  Names names(typed.options);
  const std::string& name = flag.names.back();
  for (const std::string& choice : flag.choices) into[choice];
  if (name == "--namespace") names.OfNamespaces(into);
  if (name == "--queue") names.OfKind("localqueues", "", into);
  if (name == "--priority" && typed.command->name == "run") names.OfKind("wpc", "", into);
  if (name == "--pod" || name == "--container")
    names.OfPods(typed.operands, name == "--container", into);
}

void OfferOperands(const Typed& typed, const std::string& word, Candidates& into) {
  const Grammar& command = *typed.command;
  const std::string& what = command.operand;
  Names names(typed.options);
  for (const Grammar& next : command.commands) into[next.name] = next.summary;
  for (const std::string& choice : command.operand_choices) into[choice];
  if (what == "WORKER") return names.OfKind("workers", "", into);
  if (what != "WHAT" && what != "JOB" && what != "QUEUE") return;
  if (const size_t slash = word.find('/'); slash != std::string::npos)
    return names.OfKind(word.substr(0, slash), word.substr(0, slash + 1), into,
                        word.substr(slash + 1));
  const bool has_kind = !typed.operands.empty() && hub::KindTypedAs(typed.operands[0]) != nullptr;
  if (command.name == "priority" && typed.operands.size() > (has_kind ? 1 : 0))
    return names.OfKind("wpc", "", into);
  if (has_kind) return names.OfKind(typed.operands[0], "", into, word);
  if (command.name == "resume") names.OfKind("clusterqueues", "", into);
  if (what == "JOB") return names.OfJobs(word, into);
  if (what == "QUEUE") return names.OfKind("clusterqueues", "", into);
  for (const hub::KindInfo& kind : hub::AllKinds()) into[std::string(kind.plural)];
}

}  // namespace

std::string_view CompletionScript(std::string_view shell) {
  return shell == "bash" ? kBash : shell == "zsh" ? kZsh : kFish;
}

void PrintCompletions(const Grammar& grammar, std::vector<std::string> words, Options options) {
  if (words.empty()) words.emplace_back();
  // What follows it is the job's own command.
  if (std::find(words.begin(), words.end() - 1, "--") != words.end() - 1) return Print(":4");
  std::string word = words.back();
  Typed typed{.command = &grammar, .flags = grammar.flags, .options = std::move(options)};
  for (size_t i = 0; i + 1 < words.size(); ++i) typed.Read(words[i]);
  std::string prefix;
  if (const size_t sign = word.find('='); sign != std::string::npos && word.starts_with('-')) {
    if (const Grammar::Flag* const flag = typed.FindFlag(word.substr(0, sign)))
      typed.awaits_value = *flag;
    prefix = word.substr(0, sign + 1);
    word.erase(0, sign + 1);
  }
  Candidates candidates;
  bool takes_files = false;
  if (typed.awaits_value) {
    const std::string& name = typed.awaits_value->names.back();
    takes_files = name == "--filename" || name.ends_with("config");
    OfferValues(typed, *typed.awaits_value, candidates);
  } else if (word.starts_with('-')) {
    for (const Grammar::Flag& flag : typed.flags) candidates[flag.names.back()] = flag.summary;
  } else {
    OfferOperands(typed, word, candidates);
  }
  for (const auto& [candidate, about] : candidates) {
    if (candidate.starts_with(word))
      Print(Printable(prefix + candidate) + (about.empty() ? "" : "\t" + Printable(about)));
  }
  Print(takes_files ? ":0" : ":4");
}

}  // namespace berth::cli
