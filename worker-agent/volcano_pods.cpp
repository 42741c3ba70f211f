#include "worker-agent/volcano_pods.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/crypto/ssh_key.h"
#include "common/kube/object.h"
#include "worker-agent/group_record.h"

namespace berth::agent {
namespace {

constexpr const char* kSshFiles[] = {"id_rsa", "id_rsa.pub", "authorized_keys", "config"};

const std::string& NameOf(const VolcanoRun& run) {
  return run.manifest["metadata"]["name"].string();
}

// The agent may not read such objects, so a name that is taken must mean that it has made this one.
std::string FixtureName(const VolcanoRun& run, const std::string& role) {
  return std::format("{}-{}-{:.8}", NameOf(run), role, UidOf(run.record));
}

std::string ClaimNameOf(const VolcanoRun& run, size_t volume) {
  const std::string& own =
      run.manifest["spec"]["volumes"].items()[volume]["volumeClaimName"].string();
  return own.empty() ? FixtureName(run, std::format("pvc-{}", volume)) : own;
}

Labels SelectorOf(const VolcanoRun& run) {
  return {{std::string(kVolcanoJobLabel), NameOf(run)},
          {std::string(kVolcanoNamespaceLabel), run.manifest["metadata"]["namespace"].string()}};
}

// Each as HOST.SUBDOMAIN. Pods whose template names their host share that one.
std::vector<std::string> HostsOf(const VolcanoRun& run, const std::string& task_name) {
  const auto task = std::ranges::find(run.job.tasks, task_name, &VolcanoJob::Task::name);
  if (task == run.job.tasks.end()) return {};
  const Json& pod =
      run.manifest["spec"]["tasks"].items()[task - run.job.tasks.begin()]["template"]["spec"];
  const std::string& host = pod["hostname"].string();
  const std::string& subdomain = pod["subdomain"].string();
  std::vector<std::string> hosts;
  for (int32_t i = 0; i < task->replicas && (host.empty() || i == 0); ++i) {
    hosts.push_back(std::format("{}.{}", host.empty() ? PodNameOf(NameOf(run), task_name, i) : host,
                                subdomain.empty() ? NameOf(run) : subdomain));
  }
  return hosts;
}

std::string AsKey(std::string task) {
  std::ranges::replace(task, '-', '_');
  return task;
}

std::string VariableOf(const std::string& task, std::string_view what) {
  return std::format("VC_{}_{}", absl::AsciiStrToUpper(AsKey(task)), what);
}

// Adds to the lists of one pod's containers.
class Outfit {
 public:
  enum class Reach { kMain, kInitToo };

  explicit Outfit(Json& pod_spec) : pod_(pod_spec) {}

  void Add(Reach reach, std::string_view list, const Json& item) const {
    Each(reach, [&](Json& container) { container.At(list).Push(item); });
  }

  void Set(Reach reach, const std::string& name, const std::string& value) const {
    Add(reach, "env", Json::Object({{"name", name}, {"value", value}}));
  }

  void Mount(Reach reach, const std::string& name, const Json& mount, std::string_view type,
             const Json& source) const {
    pod_.At("volumes").Push(Json::Object({{"name", name}, {std::string(type), source}}));
    Json named = mount;
    named.At("name") = name;
    Add(reach, "volumeMounts", named);
  }

  void OpenPort(const std::string& name, int32_t port) const {
    Each(Reach::kMain, [&](Json& container) {
      const auto is_it = [&](const Json& one) { return one["containerPort"] == Json(port); };
      if (std::ranges::none_of(container["ports"].items(), is_it))
        container.At("ports").Push(Json::Object({{"name", name}, {"containerPort", port}}));
    });
  }

 private:
  template <typename Visit>
  void Each(Reach reach, Visit visit) const {
    for (Json& container : pod_.At("containers").MutableItems()) visit(container);
    if (reach == Reach::kMain || pod_["initContainers"].is_null()) return;
    for (Json& container : pod_.At("initContainers").MutableItems()) visit(container);
  }

  Json& pod_;
};

using enum Outfit::Reach;

void AddHosts(const VolcanoRun& run, const Outfit& outfit) {
  const std::string hosts = FixtureName(run, "svc");
  outfit.Mount(kInitToo, "volcano-svc", Json::Object({{"mountPath", "/etc/volcano"}}), "configMap",
               Json::Object({{"name", hosts}}));
  if (!run.job.plugins.svc->injects_hosts) return;
  for (const VolcanoJob::Task& task : run.job.tasks) {
    for (const std::string& name : {VariableOf(task.name, "HOSTS"), VariableOf(task.name, "NUM")}) {
      Json variable = Json::Object({{"name", name}});
      variable.At("valueFrom").At("configMapKeyRef") =
          Json::Object({{"name", hosts}, {"key", name}});
      outfit.Add(kInitToo, "env", variable);
    }
  }
}

void AddSshKey(const VolcanoRun& run, const Outfit& outfit) {
  const std::string& folder = run.job.plugins.ssh->folder;
  // The files are root's, so any other user needs them to be readable by all.
  Json source =
      Json::Object({{"secretName", FixtureName(run, "ssh")},
                    {"defaultMode", folder == VolcanoPlugins::Ssh().folder ? 0600 : 0644}});
  for (const char* file : kSshFiles)
    source.At("items").Push(Json::Object({{"key", file}, {"path", std::format(".ssh/{}", file)}}));
  outfit.Mount(kInitToo, "volcano-ssh", Json::Object({{"mountPath", folder}, {"subPath", ".ssh"}}),
               "secret", source);
}

void AddTensorFlow(const VolcanoRun& run, const GroupStep::Seat& seat, const Outfit& outfit) {
  if (run.job.tasks.size() == 1 && run.job.tasks[0].replicas == 1) return;
  const std::string& own = run.job.tasks[seat.part].name;
  Json config = Json::Object({{"cluster", Json::Object()},
                              {"task", Json::Object({{"type", own}, {"index", seat.index}})}});
  for (const auto& [role, task] : run.job.plugins.tensorflow->tasks) {
    if (task == own) config.At("task").At("type") = role;
    for (const std::string& host : HostsOf(run, task))
      config.At("cluster").At(role).Push(
          std::format("{}:{}", host, run.job.plugins.tensorflow->port));
  }
  outfit.Set(kMain, "TF_CONFIG", config.Dump());
}

void AddPyTorch(const VolcanoRun& run, const GroupStep::Seat& seat, const Outfit& outfit) {
  const VolcanoPlugins::Framework& plugin = *run.job.plugins.pytorch;
  const std::vector<std::string> masters = HostsOf(run, plugin.master);
  if (masters.empty()) return;
  int32_t world = 0;
  for (const VolcanoJob::Task& task : run.job.tasks) {
    if (task.name == plugin.master || task.name == plugin.worker) world += task.replicas;
  }
  outfit.OpenPort("pytorchjob-port", plugin.port);
  outfit.Set(kMain, "MASTER_ADDR", masters[0]);
  outfit.Set(kMain, "MASTER_PORT", std::to_string(plugin.port));
  outfit.Set(kMain, "WORLD_SIZE", std::to_string(world));
  const std::string& own = run.job.tasks[seat.part].name;
  if (own == plugin.worker || own == plugin.master)
    outfit.Set(kMain, "RANK", std::to_string(own == plugin.worker ? seat.index + 1 : 0));
}

void AddMpi(const VolcanoRun& run, const GroupStep::Seat& seat, const Outfit& outfit) {
  const VolcanoPlugins::Framework& plugin = *run.job.plugins.mpi;
  outfit.OpenPort("mpijob-port", plugin.port);
  const std::vector<std::string> workers = HostsOf(run, plugin.worker);
  if (run.job.tasks[seat.part].name == plugin.master && !workers.empty())
    outfit.Set(kInitToo, "MPI_HOST", Join(workers, ","));
}

Json HostFiles(const VolcanoRun& run) {
  Json map = OwnedBy(run.record, "v1", "ConfigMap", FixtureName(run, "svc"));
  for (const VolcanoJob::Task& task : run.job.tasks) {
    const std::vector<std::string> hosts = HostsOf(run, task.name);
    map.At("data").At(AsKey(task.name) + ".host") = Join(hosts, "\n");
    map.At("data").At(VariableOf(task.name, "HOSTS")) = Join(hosts, ",");
    map.At("data").At(VariableOf(task.name, "NUM")) = std::to_string(hosts.size());
  }
  return map;
}

// Only the job's own pods may connect to them.
Json NetworkPolicy(const VolcanoRun& run) {
  Json policy =
      OwnedBy(run.record, "networking.k8s.io/v1", "NetworkPolicy", FixtureName(run, "svc"));
  const Json own =
      Json::Object({{"podSelector", Json::Object({{"matchLabels", SelectorOf(run)}})}});
  Json& spec = policy.At("spec") = own;
  spec.At("policyTypes").Push("Ingress");
  spec.At("ingress").Push(Json::Object({{"from", Json::Array({own})}}));
  return policy;
}

Json SshSecret(const VolcanoRun& run) {
  std::string config = "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n";
  for (const VolcanoJob::Task& task : run.job.tasks) {
    for (const std::string& host : HostsOf(run, task.name)) {
      config += std::format("Host {}\n  HostName {}\n  Port {}\n", host.substr(0, host.find('.')),
                            host, run.job.plugins.ssh->port);
    }
  }
  const SshKey key = NewSshKey();
  Json secret = OwnedBy(run.record, "v1", "Secret", FixtureName(run, "ssh"));
  secret.At("stringData") = Json::Object({{"id_rsa", key.private_pem},
                                          {"id_rsa.pub", key.public_line},
                                          {"authorized_keys", key.public_line},
                                          {"config", config}});
  return secret;
}

}  // namespace

std::string PodNameOf(const std::string& job, const std::string& task, int32_t index) {
  return std::format("{}-{}-{}", job, task, index);
}

Json PodOfTask(const VolcanoRun& run, const GroupStep::Seat& seat) {
  const Json& spec = run.manifest["spec"];
  const VolcanoPlugins& plugins = run.job.plugins;
  Json pod_template = spec["tasks"].items()[seat.part]["template"];
  Json& pod = pod_template.At("spec");
  const auto unless_set = [&](std::string_view key, const std::string& value) {
    if (pod[key].string().empty() && !value.empty()) pod.At(key) = value;
  };
  unless_set("hostname", PodNameOf(NameOf(run), run.job.tasks[seat.part].name, seat.index));
  if (plugins.svc) unless_set("subdomain", NameOf(run));
  if (pod["hostNetwork"].boolean()) unless_set("dnsPolicy", "ClusterFirstWithHostNet");
  unless_set("schedulerName", spec["schedulerName"].string());
  if (pod["schedulerName"].string() == "volcano") pod.Erase("schedulerName");

  const Outfit outfit(pod);
  for (size_t i = 0; i < spec["volumes"].items().size(); ++i) {
    outfit.Mount(kMain, std::format("volcano-volume-{}", i),
                 Json::Object({{"mountPath", spec["volumes"].items()[i]["mountPath"]}}),
                 "persistentVolumeClaim", Json::Object({{"claimName", ClaimNameOf(run, i)}}));
  }
  for (const char* name : {"VK_TASK_INDEX", "VC_TASK_INDEX"}) {
    if (plugins.env) outfit.Set(kInitToo, name, std::to_string(seat.index));
  }
  if (plugins.svc) AddHosts(run, outfit);
  if (plugins.ssh) AddSshKey(run, outfit);
  if (plugins.tensorflow) AddTensorFlow(run, seat, outfit);
  if (plugins.pytorch) AddPyTorch(run, seat, outfit);
  if (plugins.mpi) AddMpi(run, seat, outfit);
  return pod_template;
}

Json ServiceOf(const VolcanoRun& run) {
  const std::optional<VolcanoPlugins::Svc>& svc = run.job.plugins.svc;
  return svc ? HeadlessService(run.record, NameOf(run), SelectorOf(run), svc->publishes_not_ready)
             : Json();
}

bool HasFixtures(const VolcanoJob& job) {
  return job.plugins.svc || job.plugins.ssh || job.makes_claims;
}

Json::Items FixturesOf(const VolcanoRun& run) {
  const VolcanoPlugins& plugins = run.job.plugins;
  Json::Items fixtures;
  if (plugins.svc) fixtures.push_back(HostFiles(run));
  if (plugins.svc && !plugins.svc->omits_network_policy) fixtures.push_back(NetworkPolicy(run));
  if (plugins.ssh) fixtures.push_back(SshSecret(run));
  const Json::Items& volumes = run.manifest["spec"]["volumes"].items();
  for (size_t i = 0; i < volumes.size(); ++i) {
    if (volumes[i]["volumeClaim"].is_null()) continue;
    Json& claim = fixtures.emplace_back(
        OwnedBy(run.record, "v1", "PersistentVolumeClaim", ClaimNameOf(run, i)));
    claim.At("spec") = volumes[i]["volumeClaim"];
    // It stays while any pod mounts it, which must not keep the job's quota charged.
    claim.At("metadata").At("ownerReferences").MutableItems()[0].Erase("blockOwnerDeletion");
  }
  return fixtures;
}

}  // namespace berth::agent
