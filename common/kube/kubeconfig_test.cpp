#include <format>

#include "common/kube/kubeconfig.h"

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/crypto/certificates.h"
#include "common/system/clock.h"
#include "common/testing/surroundings.h"

namespace berth {
namespace {

class Kubeconfig : public ::testing::Test {
 protected:
  // The cluster's fields are on line 3, and the user's on line 4.
  Result<ClusterAccess> Load(const std::string& cluster, const std::string& user) {
    const Path file = folder_.Write("kube/config", std::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{{}}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                                                               cluster, user));
    return LoadKubeconfig({file}, "");
  }

  const std::string server_ = "server: 'https://127.0.0.1:6443'";
  const Authority authority_ = Authority::Create("ca", WallClock(), 1h);
  TempFolder folder_;
};

TEST_F(Kubeconfig, ReadsInlineDataAndFilesBesideIt) {
  folder_.Write("pki/ca.crt", authority_.certificate);
  folder_.Write("kube/me.key", authority_.private_key);
  folder_.Write("kube/token", "t");
  const ClusterAccess access = Must(Load(
      "server: 'https://127.0.0.1:6443/k8s/c-1', certificate-authority: ../pki/ca.crt, "
      "tls-server-name: api.test, proxy-url: 'socks5://127.0.0.1:1080', disable-compression: true",
      "client-certificate-data: " + Base64(authority_.certificate) +
          ", client-key: me.key, tokenFile: token"));
  EXPECT_EQ(access.server.path, "/k8s/c-1");
  EXPECT_EQ(access.tls_server_name, "api.test");
  EXPECT_EQ(access.proxy.value().scheme, "socks5");
  EXPECT_EQ(access.tls.authorities, authority_.certificate);
  EXPECT_EQ(access.tls.certificate, authority_.certificate);
  EXPECT_EQ(access.tls.private_key, authority_.private_key);
  EXPECT_EQ(access.token_file, folder_.path() / "kube/token");
}

TEST_F(Kubeconfig, MergesAListWithTheFirstFileWinning) {
  const Path first = folder_.Write("a/config", R"(
contexts: [{name: prod, context: {cluster: prod, user: me}}]
users: [{name: me, user: {token: first}}]
clusters: null
)");
  const Path second = folder_.Write("b/config", R"(
current-context: prod
contexts: [{name: prod, context: {cluster: wrong}}, {name: dev, context: {cluster: dev, user: me}}]
users: [{name: me, user: {token: second}}]
clusters:
  - {name: prod, cluster: {server: "https://127.0.0.1:1", certificate-authority: ca.crt}}
  - {name: dev, cluster: {server: "https://127.0.0.1:2"}}
)");
  folder_.Write("b/ca.crt", authority_.certificate);
  const ScopedVariable list("KUBECONFIG",
                            std::format("{}::/absent:{}:{}", first.string(),
                                        folder_.Write("empty", "").string(), second.string()));
  const ClusterAccess current = Must(LoadKubeconfig(DefaultKubeconfigFiles(), ""));
  EXPECT_EQ(current.server.port, 1);
  EXPECT_EQ(current.authorization, "Bearer first");
  EXPECT_EQ(current.tls.authorities, authority_.certificate);
  EXPECT_EQ(Must(LoadKubeconfig(DefaultKubeconfigFiles(), "dev")).server.port, 2);
  EXPECT_THAT(Verdict(LoadKubeconfig(DefaultKubeconfigFiles(), "prd")),
              HasSubstr("there is no context \"prd\"; it has prod"));
}

TEST_F(Kubeconfig, PreparesAnExecPlugin) {
  const ClusterAccess access = Must(Load(
      server_,
      R"(exec: {apiVersion: client.authentication.k8s.io/v1beta1, )"
      R"(command: bin/auth, args: [--region, eu], env: [{name: PROFILE, value: ml}], provideClusterInfo: true})"));
  const Program& program = access.exec.value().program;
  EXPECT_EQ(program.command, folder_.path() / "kube/bin/auth");
  EXPECT_THAT(program.arguments, ElementsAre("--region", "eu"));
  EXPECT_EQ(program.environment.at("PROFILE"), "ml");
  const Json info = Must(Json::Parse(program.environment.at("KUBERNETES_EXEC_INFO")));
  EXPECT_EQ(info["spec"].Dump(),
            R"({"cluster":{"server":"https://127.0.0.1:6443"},"interactive":false})");

  const char* const on_path =
      "exec: {apiVersion: client.authentication.k8s.io/v1, command: aws, env: null}";
  EXPECT_EQ(Must(Load(server_, on_path)).exec.value().program.command, "aws");
}

TEST_F(Kubeconfig, NeverQuotesAMisplacedToken) {
  for (const char* text :
       {"s3cret", "current-context: c\ncontexts: [{name: c, context: s3cret}]"}) {
    const std::string verdict = Verdict(LoadKubeconfig({folder_.Write("config", text)}, ""));
    EXPECT_THAT(verdict, ::testing::EndsWith("must be a map, not text"));
  }
}

TEST_F(Kubeconfig, SendsNoCredentialWithoutTls) {
  EXPECT_EQ(Must(Load("server: 'http://127.0.0.1:8001'", "token: secret")).authorization, "");
}

TEST_F(Kubeconfig, NamesTheFileTheLineAndTheField) {
  const std::string pem = Base64(authority_.certificate);
  const struct {
    std::string cluster;
    std::string user;
    const char* error;
  } cases[] = {
      {"", "", "kube/config: line 3: clusters[0].cluster.server: is required"},
      {server_ + ", certificate-authority: gone.crt", "", "certificate-authority: cannot read"},
      {server_ + ", certificate-authority-data: '!!'", "",
       "certificate-authority-data: is not base64"},
      {server_ + ", certificate-authority-data: aGVsbG8=", "", "holds no PEM certificate"},
      {server_ + ", insecure-skip-tls-verify: true, certificate-authority-data: " + pem, "",
       "cannot be set together"},
      {server_, "client-certificate-data: " + pem,
       "line 4: users[0].user: a client certificate and its key"},
      {server_, "client-certificate-data: " + pem + ", client-key-data: " + Base64(NewPrivateKey()),
       "do not belong together"},
      {server_, "tokenFile: gone", "line 4: users[0].user.tokenFile: cannot read"},
      {server_, "auth-provider: {name: gcp}", "auth-provider: is not supported"},
      {server_, "exec: {command: aws}", "exec.apiVersion: is required"},
      {"server: [", "", "kube/config: line 3: broken YAML"},
  };
  for (const auto& c : cases) EXPECT_THAT(Verdict(Load(c.cluster, c.user)), HasSubstr(c.error));
}

TEST_F(Kubeconfig, ReadsAPodsServiceAccount) {
  const ScopedVariable host("KUBERNETES_SERVICE_HOST", "::1");
  const ScopedVariable port("KUBERNETES_SERVICE_PORT", "6443");
  folder_.Write("ca.crt", authority_.certificate);
  EXPECT_THAT(Verdict(LoadInCluster(folder_.path())), HasSubstr("token: No such file"));
  const Path token = folder_.Write("token", "t");
  const ClusterAccess access = Must(LoadInCluster(folder_.path()));
  EXPECT_EQ(access.server.Text(), "https://[::1]:6443");
  EXPECT_EQ(access.token_file, token);

  const ScopedVariable outside("KUBERNETES_SERVICE_HOST", "");
  EXPECT_THAT(Verdict(LoadInCluster(folder_.path())), HasSubstr("not in a pod"));
}

}  // namespace
}  // namespace berth
