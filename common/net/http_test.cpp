#include <set>

#include "common/net/http_client.h"
#include "common/net/websocket.h"
#include "common/system/clock.h"
#include "common/testing/results.h"
#include "common/testing/scripted_server.h"

namespace berth {
namespace {

class Http : public ::testing::Test, public ScriptedServer {
 protected:
  Result<HttpResponse> Fetch(HttpClient& client, HttpRequest request = {.target = "/"},
                             Duration deadline = 30s) {
    std::optional<Result<HttpResponse>> answer;
    client.Send(
        {std::move(request), deadline, [&](Result<HttpResponse> got) { answer = std::move(got); }});
    RunUntil([&] { return answer.has_value(); });
    return *answer;
  }

  std::string Reach(const TlsOptions& tls, const std::string& server_name = "") {
    Script({Replying(200)});
    HttpClient client(loop, {url, {}, Must(NewTlsClient(tls)), server_name}, 1);
    return Verdict(Fetch(client));
  }

  size_t ConnectionsUsed() const {
    std::set<const Exchange*> connections;
    for (const Seen& one : seen) connections.insert(one.connection);
    return connections.size();
  }
};

TEST_F(Http, CarriesLargeBodiesOnOneConnection) {
  HttpClient client(loop, route(), 4);
  const std::string large(900'000, 'x');
  Script({Replying(201, large), Replying(404, "no")});
  const HttpResponse first =
      Must(Fetch(client, {"POST", "/a?b=c", {{"X-Note", "one\r\nX-Evil: two"}}, large}));
  EXPECT_EQ(first.status, 201);
  EXPECT_TRUE(first.body == large && seen[0].request.body == large);
  EXPECT_EQ(seen[0].request.target, "/a?b=c");
  EXPECT_EQ(seen[0].request.headers.Get("x-evil"), "");
  EXPECT_EQ(Must(Fetch(client)).body, "no");
  EXPECT_EQ(ConnectionsUsed(), 1);
}

TEST_F(Http, QueuesCallsBeyondThePoolsSize) {
  HttpClient client(loop, route(), 2);
  Script(std::vector(9, Replying(200)));
  int answered = 0;
  for (int i = 0; i < 9; ++i) {
    client.Send({.request = {.target = "/"},
                 .on_end = [&](const auto& got) { answered += got.has_value(); }});
  }
  RunUntil([&] { return answered == 9; });
  EXPECT_LE(ConnectionsUsed(), 2);
}

TEST_F(Http, GivesUpAtTheDeadlineAndFreesTheSlot) {
  HttpClient client(loop, route(), 1);
  EXPECT_THAT(Verdict(Fetch(client, {.target = "/"}, 50ms)), HasSubstr("no answer from 127.0.0.1"));
  Script({Replying(200), Replying(200)});
  EXPECT_EQ(Verdict(Fetch(client)), "ok");
}

TEST_F(Http, RepeatsOnlyAReadWhenAPooledConnectionDies) {
  HttpClient client(loop, route(), 1);
  Script({Replying(200), HangingUp(), Replying(200, "again"), HangingUp(), Replying(200)});
  Must(Fetch(client));
  EXPECT_EQ(Must(Fetch(client)).body, "again");
  EXPECT_THAT(Verdict(Fetch(client, {"POST", "/"})), HasSubstr("lost the connection"));
  EXPECT_EQ(seen.size(), 4);
}

TEST_F(Http, RefusesABodyPastTheLimitAndSaysSo) {
  HttpClient client(loop, route(), 1);
  Script({Replying(200)});
  const HttpResponse refusal =
      Must(Fetch(client, {"POST", "/", {}, std::string(8 * kBodyBytesMax, 'x')}));
  EXPECT_THAT(refusal.body, HasSubstr("larger than the limit of 1 MiB"));
  EXPECT_THAT(seen, IsEmpty());
  EXPECT_EQ(Must(Fetch(client, {"POST", "/", {}, std::string(kBodyBytesMax, 'x')})).status, 200);
}

TEST_F(Http, ChecksTheServersCertificate) {
  const Authority stranger = Authority::Create("stranger", WallClock(), 1h);
  EXPECT_EQ(Reach({.authorities = authority.certificate}), "ok");
  EXPECT_EQ(Reach({.authorities = stranger.certificate + authority.certificate}, "api.test"), "ok");
  EXPECT_THAT(Reach({.authorities = authority.certificate}, "other.test"),
              HasSubstr("hostname mismatch"));
  EXPECT_THAT(Reach({.authorities = authority.certificate}, "127.0.0.2"),
              HasSubstr("address mismatch"));
  EXPECT_THAT(Reach({.authorities = stranger.certificate}), HasSubstr("not trusted"));
  EXPECT_THAT(Reach({}), HasSubstr("not trusted"));
  EXPECT_EQ(Reach({.skip_verification = true}), "ok");
}

TEST_F(Http, TrustsAnAuthorityByItsFingerprintAlone) {
  const std::string right = Must(InspectCertificate(authority.certificate)).fingerprint;
  EXPECT_EQ(Reach({.authority_fingerprint = right}), "ok");
  EXPECT_THAT(Reach({.authority_fingerprint = right}, "other.test"),
              HasSubstr("hostname mismatch"));
  EXPECT_THAT(Reach({.authority_fingerprint = std::string(64, '0')}), HasSubstr("not trusted"));
}

TEST_F(Http, KnowsAClientOnlyByACertificateFromItsOwnAuthority) {
  EXPECT_EQ(Reach(ClientCalled("ada")), "ok");
  EXPECT_EQ(seen.at(0).client, "ada");

  TlsOptions forged = ClientCalled("ada");
  const std::string public_key = Must(PublicKeyOf(forged.private_key));
  forged.certificate = Must(
      Authority::Create("test-ca", WallClock(), 1h).Issue({"ada"}, public_key, WallClock(), 1h));
  EXPECT_NE(Reach(forged), "ok");
  forged.certificate = Must(authority.Issue({"ada"}, public_key, WallClock() - 2h, 1h));
  EXPECT_NE(Reach(forged), "ok");
  EXPECT_EQ(seen.size(), 1);
}

TEST_F(Http, UpgradesToAWebSocketThatKeepsOrder) {
  std::unique_ptr<WebSocket> server_side;
  Script({[&](const ExchangePtr& exchange) {
    server_side =
        WebSocket::Accept(loop, exchange->Detach(), exchange->request(),
                          {[&](std::string_view text) { server_side->Send(std::string(text)); },
                           [](const Error&, const HttpResponse*) {}});
  }});
  std::vector<std::string> sent = {"first", std::string(300'000, 'x')};
  // Small ones are written together. These fill several records, and leave the last part full.
  for (int n = 0; n < 10'000; ++n) sent.push_back(std::to_string(n));
  std::vector<std::string> echoed;
  bool closed = false;
  std::unique_ptr<WebSocket> client;
  Dial(loop, route(), [&](Result<StreamPtr> stream) {
    client = WebSocket::Connect(loop, Must(std::move(stream)), url, "/",
                                {[&](std::string_view text) { echoed.emplace_back(text); },
                                 [&](const Error&, const HttpResponse*) { closed = true; }});
    for (const std::string& message : sent) client->Send(message);
  });
  RunUntil([&] { return echoed.size() == sent.size(); });
  EXPECT_TRUE(echoed == sent);
  server_side = nullptr;
  RunUntil([&] { return closed; });
}

TEST(HttpParser, ReadsAChunkedBodyByteByByte) {
  const auto parser = HttpParser::ForResponse();
  std::string input;
  for (const char byte : std::string_view("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                                          "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n")) {
    EXPECT_FALSE(parser->complete());
    Must(parser->Feed(input += byte));
  }
  EXPECT_TRUE(parser->complete());
  EXPECT_EQ(parser->message.body, "abc");
}

TEST(HttpParser, RefusesACutBodyAndAnEndlessHead) {
  auto parser = HttpParser::ForResponse();
  std::string input = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nabc";
  Must(parser->Feed(input));
  Must(parser->Feed(input));
  EXPECT_FALSE(parser->FeedEnd().has_value());

  input = "GET / HTTP/1.1\r\nX: " + std::string(100'000, 'x');
  EXPECT_THAT(Verdict(HttpParser::ForRequest()->Feed(input)), HasSubstr("header limit"));
}

}  // namespace
}  // namespace berth
