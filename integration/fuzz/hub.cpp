#include "common/base/text.h"
#include "common/json/pruning.h"
#include "common/system/clock.h"
#include "hub/management/webhooks.h"
#include "integration/fuzz/targets.h"
#include "integration/simulation/users.h"

namespace berth::fuzz {
namespace {

const sim::LedgerFolder& Folder() {
  static const sim::LedgerFolder folder;
  return folder;
}

// A simulated hub that has read its management cluster, with a few jobs there.
struct Site {
  Site() {
    world.hubs.front().Start();
    while (scheduler.elapsed() < 1min) scheduler.Step();
    users.WindDown();
    world.hubs.front().Do([this](hub::Engine& /*engine*/) {
      hub::Management& management = world.hubs.front().management();
      webhooks.emplace(management, management.client());
    });
    while (!webhooks) scheduler.Step();
  }

  const sim::LedgerFolder& folder = Folder();
  sim::World world{sim::Shape::kDispatching, folder.path()};
  sim::Users users{world};
  std::optional<hub::Webhooks> webhooks;
  sim::Scheduler& scheduler = sim::Sim();
};

// The jobs "a" and "b", on their way to the worker "east".
void Prepare(hub::Engine& engine) {
  static const std::vector<hub::Manifest> manifests = [] {
    std::vector<Json> objects = sim::ManifestsOf(sim::QueuePlan{.name = "q", .preempts = true});
    objects.push_back(sim::CommonConfig()[2]);
    objects.push_back(sim::WorkerManifest("east", Json::Object({{"autoscaled", true}})));
    for (const size_t kind : {0, 1}) {
      const std::string name(1, static_cast<char>('a' + kind));
      objects.push_back(
          sim::ManifestsOf({name, name, &JobKinds()[kind], Door::kDirect, "q", {}, 2}, true)[0]);
    }
    std::vector<hub::Manifest> decoded;
    decoded.reserve(objects.size());
    for (const Json& object : objects) decoded.push_back(*hub::DecodeManifest(object, "ml"));
    return decoded;
  }();
  for (const hub::Manifest& manifest : manifests) engine.Put(manifest, manifest.key.name, Now());
  engine.Flush();
}

}  // namespace

void HearAgent(std::string_view lines) {
  Instant now = Now();
  hub::Engine engine(sim::SettingsFor(sim::Shape::kEmbedded).core, {.now = [&now] { return now; },
                                                                    .commit = [](auto&&...) {},
                                                                    .wake_at = [](auto) {},
                                                                    .warn = [](auto&&) {}});
  Prepare(engine);
  uint64_t epoch = 0;
  hub::AgentSession session(
      {"east", 5s, [&epoch] { return ++epoch; }, [](const Report&) { return nullptr; }}, now);
  for (const std::string& line : Split(lines, '\n')) {
    now += line.empty() ? 20min : 1s;
    Result<protocol::AgentMessage> message = protocol::DecodeAgentMessage(line);
    if (!message) continue;
    Result<hub::AgentSession::Reaction> reaction = session.Receive(now, *std::move(message));
    if (reaction && reaction->event) engine.Handle(*std::move(reaction->event));
  }
  engine.core().Dump();
}

void AnswerWebhook(std::string_view review) {
  // It is never destroyed, as the simulation's statics may go first.
  static Site& site = *new Site();
  const Result<Json> parsed = ParsePruned(review);
  if (!parsed) return;
  std::ignore = hub::Convert(*parsed);
  int answers = 0;
  site.world.hubs.front().Do([&](hub::Engine& /*engine*/) {
    const auto count = [&answers](const Json& /*answer*/) { ++answers; };
    site.webhooks->Mutate(*parsed, count);
    site.webhooks->Validate(*parsed, count);
  });
  const Instant too_late = site.scheduler.now() + 1min;
  while (answers < 2 && site.scheduler.now() < too_late) site.scheduler.Step();
  BERTH_CHECK(answers == 2);
}

}  // namespace berth::fuzz
