#include "common/kube/credentials.h"

#include <format>

#include "common/base/text.h"
#include "common/system/clock.h"

namespace berth {
namespace {

constexpr Duration kRereadEvery = 1min;
constexpr Duration kPluginDeadline = 1min;
constexpr Duration kExpiryMargin = 10s;
constexpr Duration kFailureRemembered = 1s;  // So that a broken plugin is not run for every call.

struct PluginAnswer {
  Credential credential;
  Instant expires_at = Instant::max();
};

// No error here quotes the output, which may hold a secret.
Result<PluginAnswer> ReadAnswer(const ExecPlugin& plugin, const Result<std::string>& output) {
  if (!output) {
    const bool hint = output.error().code == Code::kNotFound && !plugin.install_hint.empty();
    return Unavailable(output.error().message + (hint ? "; " + plugin.install_hint : ""));
  }
  const std::string name = Quote(plugin.program.command);
  const Result<Json> parsed = Json::Parse(*output);
  if (!parsed || (*parsed)["kind"].string() != "ExecCredential" ||
      (*parsed)["apiVersion"].string() != plugin.api_version) {
    return Invalid(
        std::format("{} did not print an ExecCredential of {}", name, plugin.api_version));
  }
  const Json& status = (*parsed)["status"];
  const std::string& token = status["token"].string();
  PluginAnswer answer{{token.empty() ? "" : "Bearer " + token,
                       status["clientCertificateData"].string(), status["clientKeyData"].string()}};
  if (answer.credential == Credential()) return Invalid(name + " gave no token or certificate");
  if (!status["expirationTimestamp"].is_null()) {
    const std::optional<Instant> expiry = ParseTime(status["expirationTimestamp"].string());
    if (!expiry) return Invalid(name + " gave an expirationTimestamp that is not an RFC 3339 time");
    answer.expires_at = *expiry;
  }
  return answer;
}

}  // namespace

CredentialSource::CredentialSource(EventLoop& loop, ClusterAccess access)
    : loop_(loop), access_(std::move(access)) {}

void CredentialSource::Get(Done done) {
  if (WallClock() < fresh_until_) return done(current_);
  if (access_.exec) {
    waiting_.push_back(std::move(done));
    if (waiting_.size() == 1) RunPlugin();
    return;
  }
  // A file may be missing for a moment as it is replaced; what was read last is then the best
  // guess.
  Result<Credential> read = ReadFiles();
  const bool have_one = current_ && *current_ != Credential();
  fresh_until_ = WallClock() + (read ? kRereadEvery : kFailureRemembered);
  if (read || !have_one) current_ = std::move(read);
  done(current_);
}

void CredentialSource::Invalidate(const Credential& used) {
  if (current_ && *current_ == used) fresh_until_ = {};
}

Result<Credential> CredentialSource::ReadFiles() const {
  Credential credential{access_.authorization, access_.tls.certificate, access_.tls.private_key};
  if (!access_.token_file.empty()) {
    const Result<std::string> token = ReadFile(access_.token_file);
    if (token && !Trim(*token).empty()) {
      credential.authorization = std::format("Bearer {}", Trim(*token));
    } else if (credential.authorization.empty()) {
      return token ? Invalid(access_.token_file.string() + " is empty") : token.error();
    }
  }
  if (!access_.certificate_file.empty()) {
    BERTH_ASSIGN(credential.certificate, ReadFile(access_.certificate_file));
  }
  if (!access_.key_file.empty()) {
    BERTH_ASSIGN(credential.private_key, ReadFile(access_.key_file));
  }
  return credential;
}

void CredentialSource::RunPlugin() {
  auto deliver = lifetime_.Guard([this](const Result<std::string>& out) { OnPluginOutput(out); });
  plugin_thread_ = std::jthread([this, deliver](const std::stop_token& stop) {
    loop_.Post([deliver, output = RunProgram(access_.exec->program, kPluginDeadline,
                                             stop)]() mutable { deliver(output); });
  });
}

void CredentialSource::OnPluginOutput(const Result<std::string>& output) {
  const Result<PluginAnswer> answer = ReadAnswer(*access_.exec, output);
  fresh_until_ = WallClock() + kFailureRemembered;
  if (answer) {
    current_ = answer->credential;
    fresh_until_ = std::max(fresh_until_, answer->expires_at - kExpiryMargin);
  } else {
    current_ = answer.error().In("credential plugin");
  }
  const Result<Credential> outcome = current_;
  for (Done& done : std::exchange(waiting_, {})) done(outcome);
}

}  // namespace berth
