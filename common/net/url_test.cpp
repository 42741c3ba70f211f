#include "common/net/url.h"

#include "common/net/proxy.h"
#include "common/testing/surroundings.h"

namespace berth {
namespace {

TEST(Url, ReadsServersAsPeopleWriteThem) {
  const std::pair<const char*, const char*> cases[] = {
      {"https://api.test:6443", "https://api.test:6443"},
      {"HTTPS://api.test:443/", "https://api.test"},
      {"api.test:6443", "https://api.test:6443"},
      {"https://[::1]:6443/k8s/clusters/c-1/", "https://[::1]:6443/k8s/clusters/c-1"},
      {"socks5://ada:secret@proxy.test", "socks5://proxy.test"},
  };
  for (const auto& [text, plain] : cases) EXPECT_EQ(Must(Url::Parse(text)).Text(), plain);
  EXPECT_EQ(Must(Url::Parse("https://[::1]")).host, "::1");
  EXPECT_EQ(Must(Url::Parse("http://ada:p%40ss@proxy.test")).password, "p@ss");
  for (const char* text :
       {"", "https://", "ftp://a", "https://a:99999", "https://a b", "https://a?b"}) {
    EXPECT_FALSE(Url::Parse(text).has_value()) << text;
  }
  EXPECT_THAT(Verdict(Url::Parse("ftp://ada:secret@a")), ::testing::Not(HasSubstr("secret")));
}

TEST(Url, EscapesAndUnescapesAQuery) {
  const std::string text =
      WithQuery("/a%20b/c?x=1+2", {{"selector", "k in (a,b)&c=+"}, {"empty", ""}});
  const Target target = Must(Target::Parse(text));
  EXPECT_THAT(target.segments, ElementsAre("a b", "c"));
  EXPECT_EQ(target.query, (Query{{"selector", "k in (a,b)&c=+"}, {"x", "1 2"}}));
}

TEST(Proxy, FollowsNoProxyAsGoDoes) {
  const struct {
    const char* server;
    const char* no_proxy;
    bool exempt;
  } cases[] = {
      {"api.corp.test", "corp.test", true},
      {"corp.test", "corp.test", true},
      {"notcorp.test", "corp.test", false},
      {"api.corp.test", ".corp.test", true},
      {"corp.test", ".corp.test", false},
      {"API.corp.test", "x, *.Corp.test", true},
      {"corp.test:6443", "corp.test:6443", true},
      {"corp.test:6443", "corp.test:443", false},
      {"192.0.2.9", "192.0.2.0/28", true},
      {"192.0.2.17", "192.0.2.0/28", false},
      {"192.0.2.9", "192.0.2.9", true},
      {"[2001:db8::1]", "2001:db8::/32", true},
      {"any.test", "*", true},
      {"any.test", "", false},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(IsExemptFromProxy(Must(Url::Parse(c.server)), c.no_proxy), c.exempt)
        << c.server << " against " << c.no_proxy;
  }
}

TEST(Proxy, ComesFromTheEnvironmentExceptForLoopback) {
  const ScopedVariable upper("HTTPS_PROXY", "");
  const ScopedVariable lower("https_proxy", "proxy.test:3128");
  const ScopedVariable exempt("NO_PROXY", "inside.test");
  const auto proxy_for = [](const char* server) {
    const std::optional<Url> proxy = Must(ProxyFromEnvironment(Must(Url::Parse(server))));
    return proxy ? proxy->Text() : "none";
  };
  EXPECT_EQ(proxy_for("outside.test"), "http://proxy.test:3128");
  for (const char* server : {"inside.test", "localhost", "127.0.0.5", "[::1]"}) {
    EXPECT_EQ(proxy_for(server), "none") << server;
  }
}

}  // namespace
}  // namespace berth
