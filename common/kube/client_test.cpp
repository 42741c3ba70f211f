#include <format>

#include "common/kube/client.h"

#include "common/base/text.h"
#include "common/system/clock.h"
#include "common/testing/scripted_server.h"
#include "common/testing/surroundings.h"

namespace berth {
namespace {

class Client : public ::testing::Test, public ScriptedServer {
 protected:
  Result<ApiResponse> Call(ApiRequest request = {.target = "/api"}) {
    if (!client_) client_ = Must(KubeClient::Create(loop, access_, "test"));
    std::optional<Result<ApiResponse>> answer;
    client_->Call(std::move(request), [&](Result<ApiResponse> got) { answer = std::move(got); });
    RunUntil([&] { return answer.has_value(); });
    return *answer;
  }

  std::vector<std::string> Authorizations() const {
    std::vector<std::string> all;
    all.reserve(seen.size());
    for (const Seen& one : seen) all.push_back(one.request.headers.Get("Authorization"));
    return all;
  }

  // A plugin that counts its runs in $n, and prints this as its status.
  void UsePlugin(const std::string& status) {
    const std::string script = std::format(R"(
        echo >> "$RUNS"; n=$(wc -l < "$RUNS")
        cat <<END
{{"apiVersion": "v", "kind": "ExecCredential", "status": {}}}
END)",
                                           status);
    access_.exec = {{"sh", {"-c", script}, {{"RUNS", folder_.path() / "runs"}}}, "v"};
  }

  TempFolder folder_;
  ClusterAccess access_{.server = url, .tls = {.authorities = authority.certificate}};
  std::unique_ptr<KubeClient> client_;
};

TEST_F(Client, KeepsTheServersPathAndPassesOnItsWords) {
  access_.server.path = "/k8s/c-1";
  Script({Replying(403, R"({"kind":"Status","message":"jobs is forbidden"})",
                   {{"Warning", R"(299 - "unknown field \"x\"")"}}),
          Replying(502, "<html>Bad Gateway</html>")});
  const ApiResponse refusal = Must(Call());
  EXPECT_EQ(seen[0].request.target, "/k8s/c-1/api");
  EXPECT_EQ(refusal.AsError().code, Code::kForbidden);
  EXPECT_EQ(refusal.AsError().message, "jobs is forbidden");
  EXPECT_THAT(refusal.warnings, ElementsAre("unknown field \"x\""));
  EXPECT_THAT(Verdict(SuccessOf(Call())), HasSubstr("HTTP status 502"));
}

TEST_F(Client, DoesNotTakeAPageOfHtmlForASuccess) {
  Script({Replying(200, "<html>Please sign in</html>")});
  EXPECT_THAT(Verdict(Call()), HasSubstr("is not a JSON object"));
}

TEST_F(Client, WaitsAsLongAsAThrottlingServerAsks) {
  Script({Replying(429, "", {{"Retry-After", "1"}}), Replying(429),
          Replying(503, "", {{"Retry-After", "0"}}), Replying(201)});
  const Instant started = Now();
  EXPECT_EQ(Must(Call({"POST", "/api", "{}"})).status, 201);
  EXPECT_GE(Now() - started, 1s);
  EXPECT_EQ(seen.at(3).request.body, "{}");
}

TEST_F(Client, DoesNotWaitPastItsDeadline) {
  Script({Replying(429, "", {{"Retry-After", "60"}})});
  EXPECT_EQ(Must(Call()).status, 429);
  EXPECT_THAT(Verdict(Call({.target = "/api", .deadline = 100ms})), HasSubstr("no answer"));
}

TEST_F(Client, RepeatsAReadButNotAWriteThatMayHaveHappened) {
  Script({HangingUp(), Replying(500), HangingUp(), HangingUp(), Replying(200)});
  EXPECT_FALSE(Call({"POST", "/api", "{}"}).has_value());
  EXPECT_EQ(Must(Call({"POST", "/api", "{}"})).status, 500);
  EXPECT_EQ(seen.size(), 2);
  EXPECT_EQ(Must(Call()).status, 200);
}

TEST_F(Client, FollowsATokenFileAsItRotates) {
  access_.token_file = folder_.Write("token", "old\n");
  Script({Replying(200), Replying(401), Replying(200), Replying(401)});
  Must(Call());
  folder_.Write("token", "new\n");
  EXPECT_EQ(Must(Call()).status, 200);
  EXPECT_EQ(Must(Call()).status, 401);
  EXPECT_THAT(Authorizations(),
              ElementsAre("Bearer old", "Bearer old", "Bearer new", "Bearer new"));
}

TEST_F(Client, RunsAPluginOnlyWhenItsTokenIsRefused) {
  UsePlugin(R"({"token": "t$n"})");
  Script({Replying(200), Replying(401), Replying(200), Replying(200)});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(Must(Call()).status, 200);
  EXPECT_THAT(Authorizations(), ElementsAre("Bearer t1", "Bearer t1", "Bearer t2", "Bearer t2"));
}

TEST_F(Client, RunsAPluginAgainOnceItsTokenExpires) {
  UsePlugin(
      std::format(R"({{"token": "t$n", "expirationTimestamp": "{}"}})", FormatTime(WallClock())));
  const Instant give_up_at = Now() + 20s;
  while (Now() < give_up_at && (seen.empty() || Authorizations().back() == "Bearer t1")) {
    Script({Replying(200)});
    Must(Call());
  }
  EXPECT_EQ(Authorizations().back(), "Bearer t2");
}

TEST_F(Client, PresentsAPluginsCertificate) {
  const TlsOptions minted = ClientCalled("from-plugin");
  UsePlugin(Json::Object({{"clientCertificateData", minted.certificate},
                          {"clientKeyData", minted.private_key}})
                .Dump());
  Script({Replying(200)});
  Must(Call());
  EXPECT_EQ(seen[0].client, "from-plugin");
}

TEST_F(Client, SaysWhyAPluginFailedWithoutShowingItsOutput) {
  const std::pair<ExecPlugin, const char*> cases[] = {
      {{{"no-such-plugin"}, "v", "install it first"},
       "No such file or directory; install it first"},
      {{{"sh", {"-c", "echo please log in >&2; exit 3"}}, "v"}, "exit status 3: please log in"},
      {{{"echo", {"secret"}}, "v"}, "did not print an ExecCredential"},
      {{{"yes", {"secret"}}, "v"}, "printed more than 1 MiB"},
      {{{"sleep", {"600"}}, "v"}, "did not answer in time"},
  };
  for (const auto& [plugin, error] : cases) {
    access_.exec = plugin;
    client_ = nullptr;
    const Duration deadline = plugin.program.command == "sleep" ? 100ms : 20s;
    const std::string verdict = Verdict(Call({.target = "/api", .deadline = deadline}));
    EXPECT_THAT(verdict, HasSubstr(error));
    EXPECT_THAT(verdict, ::testing::Not(HasSubstr("secret")));
  }
  EXPECT_THAT(seen, IsEmpty());
}

}  // namespace
}  // namespace berth
