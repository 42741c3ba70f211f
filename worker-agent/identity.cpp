#include "worker-agent/identity.h"

#include "common/json/field.h"

namespace berth::agent {
namespace {

constexpr int kFormat = 1;
constexpr const char* kIdentityFile = "identity.json";

Result<Identity> Decode(const std::string& text) {
  BERTH_ASSIGN(const Json json, Json::Parse(text));
  if (json["format"].integer() > kFormat) return Invalid("it was written by a newer berth-agent");
  Status status;
  const Field root(json, status);
  Identity identity{.hub_url = root["hubUrl"].Required().String(),
                    .hub_id = root["hubId"].Required().String(),
                    .worker = root["worker"].Required().String(),
                    .authority = root["authority"].Required().String(),
                    .certificate = root["certificate"].Required().String(),
                    .token_digest = root["tokenDigest"].String(),
                    .cluster_uid = root["clusterUid"].String()};
  BERTH_TRY(status);
  return identity;
}

}  // namespace

Result<std::optional<Identity>> Identity::Load(const Vault& vault) {
  const Result<std::string> text = vault.Read(kIdentityFile);
  if (!text && text.error().code == Code::kNotFound) return std::optional<Identity>();
  BERTH_TRY(text);
  Result<Identity> identity = Decode(*text);
  if (!identity) return identity.error().In(vault.Place() + "/" + kIdentityFile);
  return std::optional(*std::move(identity));
}

void Identity::Save(Vault& vault, Vault::Done done) const {
  const Json json = Json::Object({{"format", kFormat},
                                  {"hubUrl", hub_url},
                                  {"hubId", hub_id},
                                  {"worker", worker},
                                  {"authority", authority},
                                  {"certificate", certificate},
                                  {"tokenDigest", token_digest},
                                  {"clusterUid", cluster_uid}});
  vault.Write(kIdentityFile, json.DumpIndented() + "\n", std::move(done));
}

}  // namespace berth::agent
