#include "hub/cli/hub_client.h"

#include <format>

#include "common/base/text.h"
#include "common/base/version.h"

namespace berth::cli {

namespace {

// The hub has the cluster check a token. It has no way to check the cluster's client certificates.
Result<ClusterAccess> AsClusterUser(ClusterAccess hub, const std::vector<Path>& files) {
  BERTH_ASSIGN(ClusterAccess cluster, LoadKubeconfig(files, ""));
  const std::string kubeconfig = files.at(0);
  if (!cluster.authorization.starts_with("Bearer ") && cluster.token_file.empty() &&
      !cluster.exec) {
    return Invalid(
        std::format("the user of {} has no token, and the hub takes no other credential of the "
                    "cluster's\n  try: --token \"$(kubectl create token SERVICE-ACCOUNT)\"",
                    kubeconfig));
  }
  if (!cluster.impersonation_headers.empty())
    return Invalid(kubeconfig + " impersonates a user, which the hub does not support");
  hub.authorization = std::move(cluster.authorization);
  hub.token_file = std::move(cluster.token_file);
  hub.exec = std::move(cluster.exec);
  return hub;
}

}  // namespace

Path HubClient::ConfigFile(const Options& options) {
  const Path fallback = DefaultDataFolder("hub") / "admin.conf";
  return !options.config.empty() ? options.config : Environment("BERTH_CONFIG").value_or(fallback);
}

Result<std::unique_ptr<HubClient>> HubClient::Open(const Options& options) {
  const Path file = ConfigFile(options);
  if (!Exists(file)) {
    return Invalid(std::format(
        "{} does not exist\n  berth-hub writes admin.conf in its --data-dir; name that file with "
        "--config or BERTH_CONFIG",
        file.string()));
  }
  BERTH_ASSIGN(ClusterAccess access, LoadKubeconfig({file}, ""));
  if (!options.kubeconfig.empty() && !options.token.empty()) {
    return Invalid(
        "give either --token or --kubeconfig; BERTH_TOKEN and BERTH_KUBECONFIG count too");
  }
  if (!options.kubeconfig.empty()) {
    BERTH_ASSIGN(access, AsClusterUser(access.WithoutCredential(), {options.kubeconfig}));
  } else if (!options.token.empty()) {
    access = access.WithoutCredential();
    access.authorization = std::format("Bearer {}", Trim(options.token));
  } else if (options.is_plugin && access.authorization.empty() && access.tls.certificate.empty() &&
             access.token_file.empty() && !access.exec && !DefaultKubeconfigFiles().empty()) {
    BERTH_ASSIGN(access, AsClusterUser(access, DefaultKubeconfigFiles()));
  }
  access.tls.wants_own_certificate = true;
  auto hub = std::make_unique<HubClient>();
  hub->authority_ = access.tls.authorities;
  BERTH_ASSIGN(hub->client_, KubeClient::Create(hub->loop_, std::move(access),
                                                std::format("berthctl/{}", Version())));
  return hub;
}

Result<ApiResponse> HubClient::Send(ApiRequest request) {
  std::optional<Result<ApiResponse>> answer;
  client_->Call(std::move(request), [&](Result<ApiResponse> outcome) {
    answer = std::move(outcome);
    loop_.Stop();
  });
  while (!answer) loop_.Run();  // A stream that ends meanwhile may stop the loop too.
  if (!answer->has_value()) return Explain(answer->error());
  return *std::move(answer);
}

Error HubClient::Explain(const Error& error) const {
  const char* const advice = error.code == Code::kUnauthorized
                                 ? "is this the admin.conf of that hub?"
                                 : "is berth-hub running there?";
  return Unavailable(std::format("no answer from the hub at {}\n  {}\n  {}",
                                 client_->server().Text(), error.Text(), advice));
}

Status HubClient::ForEach(const Target& target, const std::function<void(const Json&)>& visit) {
  if (!target.name.empty()) {
    BERTH_ASSIGN(const Json object, Call({.target = target.ObjectPath()}));
    visit(object);
    return {};
  }
  std::string token;
  do {
    BERTH_ASSIGN(const Json page,
                 Call({.target = WithQuery(target.ListPath(), {{"continue", token}})}));
    for (const Json& object : page["items"].items()) visit(object);
    token = page["metadata"]["continue"].string();
  } while (!token.empty());
  return {};
}

}  // namespace berth::cli
