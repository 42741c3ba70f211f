#include "common/jobs/volcano_job.h"

#include <algorithm>
#include <format>

#include "common/base/graph.h"
#include "common/base/names.h"
#include "common/jobs/job_object.h"

namespace berth {
namespace {

using Policy = VolcanoJob::Policy;
using Task = VolcanoJob::Task;

constexpr auto kPolicyActionNames = NamesOf<Policy::Action>(
    "RestartJob", "RestartTask", "RestartPod", "CompleteJob", "AbortJob", "TerminateJob");
constexpr std::string_view kEvents[] = {"PodFailed", "PodEvicted", "TaskFailed", "TaskCompleted"};
constexpr int32_t kMaxRetryDefault = 3;

int32_t NumberIn(const Field& field, int64_t most = INT32_MAX, int64_t least = 0) {
  return static_cast<int32_t>(field.Int(least, most));
}

void Refuse(const Field& field, std::string_view instead = "") {
  if (field.present())
    field.Fail(std::format("is not honoured by Berth{}{}", instead.empty() ? "" : "; ", instead));
}

void ReadEvent(const Field& field, std::set<std::string>& events) {
  const std::string event = field.String();
  if (event == "*") {
    for (const std::string_view one : kEvents) events.emplace(one);
  } else if (std::ranges::count(kEvents, event) > 0) {
    events.insert(event);
  } else if (!event.empty()) {
    field.Fail(std::format("Berth does not honour the event {}; it has {} and *", Quote(event),
                           Join(kEvents, ", ")));
  }
}

std::vector<Policy> ReadPolicies(const Field& list) {
  std::vector<Policy> policies;
  std::set<std::string> covered;
  for (const Field& item : list.Items(64)) {
    item.Only({"action", "event", "events", "exitCode", "timeout"});
    Refuse(item["timeout"], "the hub's waitForPodsReady limits how long pods may be pending");
    Policy policy{.action = item["action"].Required().As(kPolicyActionNames),
                  .exit_code = NumberIn(item["exitCode"], 255, 1)};
    ReadEvent(item["event"], policy.events);
    for (const Field& event : item["events"].Items()) ReadEvent(event, policy.events);
    if (policy.events.empty() == (policy.exit_code == 0))
      item.Fail("must have either events or an exitCode");
    std::set<std::string> causes = policy.events;
    if (causes.empty()) causes.insert(std::format("exit code {}", policy.exit_code));
    for (const std::string& cause : causes) {
      if (!covered.insert(cause).second) item.Fail("an earlier policy covers " + cause);
    }
    policies.push_back(std::move(policy));
  }
  return policies;
}

int32_t ReadTaskPriority(const Field& annotation) {
  const std::optional<int64_t> priority = annotation.present() ? ParseInt(annotation.String()) : 0;
  if (priority && *priority >= INT32_MIN && *priority <= INT32_MAX)
    return static_cast<int32_t>(*priority);
  annotation.Fail("must be a whole number");
  return 0;
}

Task ReadTask(const Field& item) {
  item.Only({"name", "replicas", "minAvailable", "template", "policies", "topologyPolicy",
             "maxRetry", "dependsOn", "partitionPolicy"});
  Refuse(item["partitionPolicy"]);
  if (const std::string numa = item["topologyPolicy"].String(); !numa.empty() && numa != "none")
    Refuse(item["topologyPolicy"], "that is for each worker's scheduler and kubelets");
  const Field pod = item["template"].Required();
  RefuseVolcanoKeys(pod["metadata"]);
  if (pod["spec"].Required()["restartPolicy"].OneOf({"Never", "OnFailure", "Always"}) == "Always")
    pod["spec"]["restartPolicy"].Fail("Berth does not honour Always; use OnFailure");
  pod["spec"]["containers"].Required();

  Task task{.name = item["name"].Required().String(CheckDnsLabel),
            .replicas = NumberIn(item["replicas"], kPlainJobsMax),
            .priority = ReadTaskPriority(pod["metadata"]["annotations"][kTaskPriorityAnnotation]),
            .max_retry = NumberIn(item["maxRetry"], INT32_MAX, -1),
            .policies = ReadPolicies(item["policies"])};
  task.min_available = item["minAvailable"].present()
                           ? NumberIn(item["minAvailable"], task.replicas)
                           : task.replicas;
  if (task.max_retry == 0) task.max_retry = kMaxRetryDefault;
  return task;
}

void ReadNeeds(const Field& list, std::vector<Task>& tasks) {
  const std::vector<Field> items = list.Items();
  for (size_t i = 0; i < tasks.size(); ++i) {
    const Field depends = items[i]["dependsOn"];
    depends.Only({"name", "iteration"});
    tasks[i].any_need_will_do = depends["iteration"].OneOf({"any", "all"}) == "any";
    for (const Field& name : depends["name"].Items(kPodSetsMax)) {
      const auto other = std::ranges::find(tasks, name.String(), &Task::name);
      if (other == tasks.end()) return name.Fail("there is no task " + Quote(name.String()));
      tasks[i].needs.push_back(other - tasks.begin());
    }
  }
  if (const auto order = InOrderOfNeeds(tasks); !order) list.Fail(order.error().message);
}

// A gang does not grow once it is admitted. So it has a pod of every task, as many as another task
// waits for, and all of them if a plugin tells each pod to expect all the others.
void FormGang(const Field& list, VolcanoJob& job) {
  const std::vector<Field> items = list.Items();
  std::vector<Task*> by_priority;
  int32_t missing = job.min_available;
  for (size_t i = 0; i < job.tasks.size(); ++i) {
    Task& task = *by_priority.emplace_back(&job.tasks[i]);
    const auto needs_it = [&](const Task& other) { return std::ranges::count(other.needs, i) > 0; };
    const bool has_own = job.heeds_task_minimums || items[i]["minAvailable"].present() ||
                         std::ranges::any_of(job.tasks, needs_it);
    task.gang = std::max(has_own ? task.min_available : 0, std::min(task.replicas, 1));
    if (job.plugins.has_framework()) task.gang = task.replicas;
    missing -= task.gang;
  }
  std::ranges::sort(by_priority, {},
                    [](Task* task) { return std::pair(-int64_t{task->priority}, task); });
  for (Task* task : by_priority) {
    const int32_t more = std::clamp(missing, 0, task->replicas - task->gang);
    task->gang += more;
    missing -= more;
  }
}

// True if one has a claim to be made.
bool ReadVolumes(const Field& list) {
  bool makes_claims = false;
  std::set<std::string> paths;
  for (const Field& item : list.Items(64)) {
    item.Only({"mountPath", "volumeClaimName", "volumeClaim"});
    if (!paths.insert(item["mountPath"].Required().String()).second)
      item["mountPath"].Fail("another volume is mounted there");
    item["volumeClaim"].Members();
    if (item["volumeClaimName"].String().empty() != item["volumeClaim"].present())
      item.Fail("must have either a volumeClaimName or a volumeClaim");
    if (!item["volumeClaim"].present()) item["volumeClaimName"].String(CheckDnsSubdomain);
    makes_claims = makes_claims || item["volumeClaim"].present();
  }
  return makes_claims;
}

void CheckHosts(const Field& job, const VolcanoJob& read) {
  const Field name = job["metadata"]["name"];
  const std::string& text = name.json().string();
  if (text.empty()) return;
  name.Expect(read.plugins.svc ? CheckHostLabel(text) : CheckDnsLabel(text));
  for (const Task& task : read.tasks) {
    const std::string last =
        std::format("{}-{}-{}", text, task.name, std::max(task.replicas - 1, 0));
    if (last.size() > 63)
      name.Fail(std::format("makes the pod name {}, of more than 63 characters", Quote(last)));
  }
  for (const auto& [plugin, framework] :
       {std::pair("pytorch", &read.plugins.pytorch), std::pair("mpi", &read.plugins.mpi)}) {
    if (*framework && std::ranges::count(read.tasks, (*framework)->master, &Task::name) == 0)
      job["spec"]["plugins"][plugin].Fail("there is no task " + Quote((*framework)->master) +
                                          " to be its master; name one with --master");
  }
}

}  // namespace

void NameTasks(Json& job) {
  if (!job["spec"]["tasks"].is_array()) return;
  Json::Items& tasks = job.At("spec").At("tasks").MutableItems();
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (tasks[i].is_object() && (tasks[i]["name"].is_null() || tasks[i]["name"] == Json("")))
      tasks[i].At("name") = std::format("default{}", i);
  }
}

VolcanoJob ReadVolcanoJob(const Field& job) {
  const Field spec = job["spec"].Required();
  spec.Only({"schedulerName", "minAvailable", "volumes", "tasks", "policies", "plugins",
             "runningEstimate", "queue", "maxRetry", "ttlSecondsAfterFinished", "priorityClassName",
             "minSuccess", "networkTopology"});
  Refuse(spec["runningEstimate"]);
  Refuse(spec["networkTopology"], "use Kueue's topology annotations, in a LocalQueue");
  spec["schedulerName"].String();
  spec["priorityClassName"].String();
  NumberIn(spec["ttlSecondsAfterFinished"]);
  VolcanoJob read{
      .queue = spec["queue"].String().empty() ? "default" : spec["queue"].String(CheckDnsSubdomain),
      .max_retry = NumberIn(spec["maxRetry"]),
      .policies = ReadPolicies(spec["policies"]),
      .plugins = ReadVolcanoPlugins(spec["plugins"]),
      .makes_claims = ReadVolumes(spec["volumes"])};
  if (read.max_retry == 0) read.max_retry = kMaxRetryDefault;

  int32_t pods = 0;
  int32_t minimums = 0;
  for (const Field& item : spec["tasks"].Required().Items(kPodSetsMax)) {
    Task task = ReadTask(item);
    if (std::ranges::count(read.tasks, task.name, &Task::name) > 0)
      item["name"].Fail("another task has this name");
    pods += task.replicas;
    minimums += task.min_available;
    read.tasks.push_back(std::move(task));
  }
  if (pods < 1 || pods > kPlainJobsMax)
    spec["tasks"].Fail(std::format("must have from 1 to {} replicas in all", kPlainJobsMax));
  read.min_available = NumberIn(spec["minAvailable"], pods);
  if (read.min_available == 0) read.min_available = minimums;
  read.heeds_task_minimums = read.min_available >= minimums;
  if (spec["minSuccess"].present()) read.min_success = NumberIn(spec["minSuccess"], pods, 1);
  ReadNeeds(spec["tasks"], read.tasks);
  FormGang(spec["tasks"], read);
  CheckHosts(job, read);
  return read;
}

VolcanoJob ReadVolcanoJob(const Json& job) {
  Status checked_before;
  return ReadVolcanoJob(Field(job, checked_before));
}

bool EndsIfEvicted(const VolcanoJob& job) {
  return std::ranges::any_of(job.tasks, [&](const Task& task) {
    for (const std::vector<Policy>* policies : {&task.policies, &job.policies}) {
      for (const Policy& policy : *policies) {
        if (policy.events.contains("PodEvicted"))
          return policy.action == Policy::Action::kAbort ||
                 policy.action == Policy::Action::kTerminate;
      }
    }
    return false;
  });
}

std::string SettledPhase(const std::string& phase) {
  const bool is_ending = phase == "Completing" || phase == "Terminating" || phase == "Aborting";
  return is_ending ? phase.substr(0, phase.size() - 3) + "ed" : phase;
}

void RefuseVolcanoKeys(const Field& metadata) {
  constexpr std::string_view kDomain = "volcano.sh/";
  constexpr std::string_view kDescriptive[] = {
      "job-name",      "job-namespace",    "job-type",         "queue-name",          "task-spec",
      "task-priority", "closed-by-parent", "createdByJobFlow", "createdByJobTemplate"};
  for (const char* map : {"labels", "annotations"}) {
    for (const auto& [key, value] : metadata[map].Members()) {
      if (!key.starts_with(kDomain) && !key.contains(std::format(".{}", kDomain))) continue;
      const bool is_so_anyway = key == "volcano.sh/preemptable" && value.json() == Json("true");
      if (!is_so_anyway && std::ranges::count(kDescriptive, key.substr(kDomain.size())) == 0)
        Refuse(value);
    }
  }
}

}  // namespace berth
