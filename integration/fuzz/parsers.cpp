#include "common/base/check.h"
#include "common/kube/kubeconfig.h"
#include "common/protocol/join_token.h"
#include "common/protocol/messages.h"
#include "hub/manifests/documents.h"
#include "hub/manifests/manifest.h"
#include "hub/server/settings.h"
#include "integration/fuzz/targets.h"

namespace berth::fuzz {
namespace {

void ReadQuantity(std::string_view text) {
  const Result<Quantity> quantity = Quantity::Parse(text);
  if (quantity) BERTH_CHECK(*Quantity::Parse(quantity->Decimal()) == *quantity);
}

void ReadSelector(std::string_view text) {
  const Result<Selector> selector = Selector::Parse(text);
  if (!selector) return;
  const Labels labels{{"a", "b"}, {"n", "1"}};
  BERTH_CHECK(Selector::Parse(selector->Text())->Matches(labels) == selector->Matches(labels));
}

void ReadDuration(std::string_view text) {
  const Result<Duration> duration = ParseDuration(text);
  if (duration) BERTH_CHECK(*ParseDuration(FormatDuration(*duration)) == *duration);
  if (const std::optional<Instant> time = ParseTime(text)) FormatTime(*time);
}

// What is stored is read again at each start, so it must stay acceptable.
void ReadManifests(std::string_view text) {
  const Result<Json::Items> objects = hub::ReadObjects(text);
  if (!objects) return;
  for (const Json& object : *objects) {
    const Result<hub::Manifest> manifest = hub::DecodeManifest(object, "default");
    if (!manifest) continue;
    BERTH_CHECK(Json::Parse(manifest->text).has_value());
    if (std::holds_alternative<hub::ConfigObject>(manifest->model))
      BERTH_CHECK(hub::DecodeStoredConfig(manifest->key, manifest->text).has_value());
  }
}

void ReadKubeconfig(std::string_view text) {
  const Result<ClusterAccess> access =
      ParseKubeconfig(text, "kubeconfig", {.run_programs = false, .read_files = false});
  if (access) BERTH_CHECK(!access->exec && access->token_file.empty() && access->key_file.empty());
}

void ReadHubMessage(std::string_view text) {
  std::ignore = JoinToken::Decode(text);
  const Result<protocol::HubMessage> message = protocol::DecodeHubMessage(text);
  if (message) protocol::EncodeHubMessage(*message);
}

}  // namespace

const std::map<std::string, Target>& Targets() {
  static const std::map<std::string, Target> targets = {
      {"quantity", ReadQuantity},
      {"selector", ReadSelector},
      {"duration", ReadDuration},
      {"manifest", ReadManifests},
      {"kubeconfig", ReadKubeconfig},
      {"config", [](std::string_view text) { std::ignore = hub::ParseSettings(text); }},
      {"hub", ReadHubMessage},
      {"agent", HearAgent},
      {"webhook", AnswerWebhook}};
  return targets;
}

}  // namespace berth::fuzz
