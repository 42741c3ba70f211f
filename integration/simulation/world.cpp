#include "integration/simulation/world.h"

#include <unistd.h>

#include <format>

#include "common/json/yaml.h"
#include "common/system/clock.h"

namespace berth::sim {

Cluster::Cluster(std::string cluster_name, std::set<std::string> absent_groups)
    : name(std::move(cluster_name)),
      api(name, store, std::move(absent_groups)),
      controllers(store, /*fails_early=*/Roll().OneIn(3)) {
  for (const char* text : {"{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}",
                           R"({apiVersion: v1, kind: Node, metadata: {name: node}, status: {
      allocatable: {cpu: "10", pods: "100"}, conditions: [{type: Ready, status: "True"}]}})"}) {
    const Json object = *ParseDocument(text);
    store.Create(ResourceOf(object), object, {"admin"});
  }
}

LedgerFolder::LedgerFolder()
    : path_((Exists("/dev/shm") ? Path("/dev/shm") : std::filesystem::temp_directory_path()) /
            std::format("berth-simulation-{}", ::getpid())) {
  std::filesystem::remove_all(path_);
  std::filesystem::create_directories(path_);
}

LedgerFolder::~LedgerFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

World::World(Shape its_shape, const Path& folder)
    : shape(its_shape),
      shared{SettingsFor(shape), hub::HubIdentity::Create(WallClock(), 24h), {}, observer} {
  if (shape != Shape::kEmbedded) {
    std::set<std::string> absent = {"resource.k8s.io"};
    // A JobSet in place would need its own controller, which is not simulated.
    if (shape == Shape::kStandalone) absent.insert("jobset.x-k8s.io");
    home = &clusters.emplace_back(kHome, std::move(absent));
  }
  for (const char* name : {"east", "west", "north"}) {
    if (shape == Shape::kStandalone || (workers.size() == 2 && Roll().OneIn(2))) break;
    workers.push_back(
        &clusters.emplace_back(name, std::set<std::string>{"resource.k8s.io", "jobset.x-k8s.io"}));
    if (workers.size() > 1 && Roll().OneIn(3)) {
      shared.workers_by_kubeconfig.emplace_back(name);
    } else {
      agents.emplace_back(name, shared.identity.id, hubs);
    }
  }
  hubs.emplace_back("hub-1", shared, folder);
  if (shape == Shape::kReplicated) hubs.emplace_back("hub-2", shared, folder);
  for (Cluster& cluster : clusters) observer.Watch(cluster.name, cluster.store);
  ShowReadiness();
}

void World::ShowReadiness() {
  for (const AgentNode& agent : agents) {
    observer.NoteReadiness(
        agent.worker(), std::ranges::any_of(hubs, [&](const HubNode& hub) {
          if (hub.engine() == nullptr || hub.process()->paused_until > Sim().now()) return false;
          const hub::WorkerState* const worker = hub.engine()->core().FindWorker(agent.worker());
          return worker != nullptr && worker->reach == hub::Reach::kReady;
        }));
  }
  Sim().After(1s, [this] { ShowReadiness(); });
}

HubNode* World::Leader() {
  const auto found =
      std::ranges::find_if(hubs, [](const HubNode& one) { return one.engine() != nullptr; });
  return found == hubs.end() ? nullptr : &*found;
}

bool World::IsByKubeconfig(const std::string& worker) const {
  return std::ranges::count(shared.workers_by_kubeconfig, worker) > 0;
}

}  // namespace berth::sim
