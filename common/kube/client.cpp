#include "common/kube/client.h"

#include <format>

#include "common/base/backoff.h"
#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/system/clock.h"

namespace berth {
namespace {

constexpr int kThrottledRetriesMax = 10;
constexpr int kConnectionRetriesMax = 2;

// The text of a header such as: 299 - "unknown field \"x\""
std::string WarningText(const std::string& header) {
  const Result<Json> text = Json::Parse(header.substr(std::min(header.find('"'), header.size())));
  return text ? text->string() : header;
}

}  // namespace

struct KubeClient::Pending {
  explicit Pending(EventLoop& loop) : timer(loop) {}

  CallId id = 0;
  ApiRequest request;
  std::function<void(std::string_view)> on_data;
  ApiDone done;
  Instant give_up_at;
  Timer timer;  // Runs whenever no HTTP call does.
  HttpClient::CallId http_call = 0;
  Credential credential;
  Backoff backoff{100ms, 5s, RandomSeed()};
  int throttled = 0;
  int connection_failures = 0;
  bool streaming = false;
  std::optional<ApiResponse> unauthorized;
};

Result<std::unique_ptr<KubeClient>> KubeClient::Create(EventLoop& loop, ClusterAccess access,
                                                       std::string user_agent,
                                                       size_t connections_max) {
  BERTH_ASSIGN(TlsContextPtr tls, NewTlsClient(access.tls));
  return std::unique_ptr<KubeClient>(new KubeClient(loop, std::move(access), std::move(tls),
                                                    std::move(user_agent), connections_max));
}

KubeClient::KubeClient(EventLoop& loop, ClusterAccess access, TlsContextPtr tls,
                       std::string user_agent, size_t connections_max)
    : loop_(loop),
      access_(std::move(access)),
      user_agent_(std::move(user_agent)),
      http_(loop, {access_.server, access_.proxy, std::move(tls), access_.tls_server_name},
            connections_max),
      credentials_(loop, access_) {}

KubeClient::~KubeClient() = default;

KubeClient::CallId KubeClient::Call(ApiRequest request, ApiDone done) {
  return Stream(std::move(request), nullptr, std::move(done));
}

KubeClient::CallId KubeClient::Stream(ApiRequest request,
                                      std::function<void(std::string_view)> on_data, ApiDone done) {
  const CallId id = ++last_id_;
  Pending& call = *(calls_[id] = std::make_unique<Pending>(loop_));
  call.id = id;
  call.give_up_at = Now() + request.deadline;
  call.request = std::move(request);
  call.on_data = std::move(on_data);
  call.done = std::move(done);
  loop_.Post(lifetime_.Guard([this, id] { Authenticate(id); }));
  return id;
}

void KubeClient::Cancel(CallId id) {
  if (const auto entry = calls_.extract(id)) http_.Cancel(entry.mapped()->http_call);
}

void KubeClient::SetPaused(CallId id, bool paused) {
  if (const auto found = calls_.find(id); found != calls_.end())
    http_.SetPaused(found->second->http_call, paused);
}

void KubeClient::Authenticate(CallId id) {
  if (!calls_.contains(id)) return;
  Pending& waiting = *calls_.at(id);
  if (access_.exec) {
    waiting.timer.Start(waiting.give_up_at - Now(), [this, id] {
      Finish(id, Unavailable("the credential plugin did not answer in time"));
    });
  }
  credentials_.Get(lifetime_.Guard([this, id](const Result<Credential>& credential) {
    if (!calls_.contains(id)) return;
    Pending& call = *calls_.at(id);
    call.timer.Cancel();
    if (!credential) return Finish(id, credential.error());
    if (call.unauthorized && *credential == call.credential) return Finish(id, *call.unauthorized);
    Send(call, *credential);
  }));
}

void KubeClient::Send(Pending& call, const Credential& credential) {
  if (credential.certificate != access_.tls.certificate ||
      credential.private_key != access_.tls.private_key) {
    TlsOptions rotated = access_.tls;
    rotated.certificate = credential.certificate;
    rotated.private_key = credential.private_key;
    Result<TlsContextPtr> tls = NewTlsClient(rotated);
    if (!tls) {
      credentials_.Invalidate(credential);
      return Finish(call.id, tls.error());
    }
    access_.tls = std::move(rotated);
    http_.ReplaceTls(*std::move(tls));
  }
  call.credential = credential;

  HttpClient::Call http_call{
      .request = {call.request.method,
                  call.request.target,
                  {{"User-Agent", user_agent_}, {"Accept", "application/json"}},
                  call.request.body},
      .deadline = std::max<Duration>(call.give_up_at - Now(), 1ms),
      .on_end = [this, &call](Result<HttpResponse> answer) { OnAnswer(call, std::move(answer)); }};
  Headers& headers = http_call.request.headers;
  if (!call.request.body.empty()) headers.Add("Content-Type", call.request.content_type);
  const std::string& authorization =
      call.request.authorization.empty() ? credential.authorization : call.request.authorization;
  if (!authorization.empty()) headers.Add("Authorization", authorization);
  for (const auto& [name, value] : access_.impersonation_headers) headers.Add(name, value);
  if (call.on_data) {
    http_call.on_data = [&call, on_data = call.on_data](std::string_view bytes) {
      call.streaming = true;
      on_data(bytes);
    };
  }
  call.http_call = http_.Send(std::move(http_call));
}

void KubeClient::OnAnswer(Pending& call, Result<HttpResponse> answer) {
  if (const auto delay = RetryDelay(call, answer); delay && Now() + *delay < call.give_up_at) {
    return call.timer.Start(*delay, [this, id = call.id] { Authenticate(id); });
  }
  if (!answer) return Finish(call.id, answer.error());
  ApiResponse response = ApiResponse::Parse(answer->status, answer->body);
  // Taking a proxy's page for an empty list would be worse than failing.
  if (response.succeeded() && !call.streaming && !response.body.is_object()) {
    return Finish(call.id, Unavailable(std::format("the answer from {} is not a JSON object",
                                                   server().Text())));
  }
  for (const std::string& header : answer->headers.GetAll("Warning")) {
    response.warnings.push_back(WarningText(header));
  }
  if (response.status != 401 || call.unauthorized) return Finish(call.id, std::move(response));
  call.unauthorized = std::move(response);
  credentials_.Invalidate(call.credential);
  Authenticate(call.id);
}

std::optional<Duration> KubeClient::RetryDelay(Pending& call, const Result<HttpResponse>& answer) {
  if (!answer) {
    const bool repeatable = call.request.method == "GET" && !call.streaming &&
                            answer.error().code == Code::kUnavailable;
    if (!repeatable || ++call.connection_failures > kConnectionRetriesMax) return std::nullopt;
    return call.backoff.Next();
  }
  const std::optional<int64_t> seconds = ParseInt(answer->headers.Get("Retry-After"));
  const bool throttled = answer->status == 429 || (answer->status >= 500 && seconds);
  if (!throttled || ++call.throttled > kThrottledRetriesMax) return std::nullopt;
  return std::clamp<int64_t>(seconds.value_or(0), 0, 3600) * 1s + call.backoff.Next();
}

void KubeClient::Finish(CallId id, Result<ApiResponse> outcome) {
  ApiDone done = std::move(calls_.at(id)->done);
  Cancel(id);
  done(std::move(outcome));
}

}  // namespace berth
