#include "hub/api/dashboard.h"

#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/system/clock.h"
#include "hub/dashboard/files.h"

namespace berth::hub {
namespace {

constexpr std::pair<std::string_view, const char*> kMediaTypes[] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".svg", "image/svg+xml"}};

// The browser itself then refuses to load from elsewhere, or to take a string for markup.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

}  // namespace

Status ServeDashboardFile(const Call& call) {
  const std::string name = call.name.empty() ? "index.html" : call.name;
  const auto files = dashboard::Files();
  const auto file = std::ranges::find(files, name, &dashboard::File::name);
  const auto* const type =
      std::ranges::find_if(kMediaTypes, [&](const auto& one) { return name.ends_with(one.first); });
  if (file == files.end() || type == std::end(kMediaTypes))
    return Error{Code::kNotFound, "the dashboard has no file " + Quote(name)};
  const std::string tag = std::format("\"{:x}\"", Digest(file->text));
  const bool is_known = call.exchange->request().headers.Get("If-None-Match") == tag;
  call.exchange->Reply({is_known ? 304 : 200,
                        {{"Content-Type", type->second},
                         {"ETag", tag},
                         {"Cache-Control", "no-cache"},
                         {"Content-Security-Policy", kPolicy},
                         {"X-Content-Type-Options", "nosniff"},
                         {"Referrer-Policy", "no-referrer"}},
                        is_known ? "" : std::string(file->text)});
  return {};
}

Status OpenSession(Sessions& sessions, const Call& call) {
  BERTH_ASSIGN(const bool as_code, call.Flag("code"));
  const Caller& caller = call.caller;
  const std::string session = sessions.Open(
      {BearerTokenOf(*call.exchange), caller.kind == Caller::Kind::kAdmin ? caller.name : ""},
      WallClock());
  call.Reply(Json::Object({{as_code ? "code" : "session",
                            as_code ? sessions.CodeFor(caller.name, session, Now()) : session}}));
  return {};
}

Status ClaimSession(Sessions& sessions, const Call& call) {
  BERTH_ASSIGN(const Json body, Json::Parse(call.exchange->request().body));
  BERTH_ASSIGN(const std::string session, sessions.Claim(body["code"].string(), Now()));
  call.Reply(Json::Object({{"session", session}}));
  return {};
}

}  // namespace berth::hub
