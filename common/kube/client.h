#pragma once

#include <map>
#include <memory>

#include "common/kube/api.h"
#include "common/kube/credentials.h"
#include "common/net/http_client.h"

namespace berth {

// A client of one Kubernetes API server, or of the hub, whose API follows the same conventions.
//
// Within its deadline a call is sent again when that is safe: after a 429, or a 5xx with
// Retry-After; once after a 401, if the credential has changed; and, for a GET, twice after a
// connection fails. Callbacks never run inside the call that was given them, and destroying the
// client drops its calls without a word.
class KubeClient {
 public:
  using CallId = uint64_t;

  static Result<std::unique_ptr<KubeClient>> Create(EventLoop& loop, ClusterAccess access,
                                                    std::string user_agent,
                                                    size_t connections_max = 16);
  ~KubeClient();

  CallId Call(ApiRequest request, ApiDone done);
  // A successful body goes to `on_data` as it arrives, after one call with no bytes. The deadline
  // ends there.
  CallId Stream(ApiRequest request, std::function<void(std::string_view)> on_data, ApiDone done);
  void Cancel(CallId id);
  // As HttpClient's, for a stream that has begun.
  void SetPaused(CallId id, bool paused);

  EventLoop& loop() { return loop_; }
  const Url& server() const { return access_.server; }

 private:
  struct Pending;

  KubeClient(EventLoop& loop, ClusterAccess access, TlsContextPtr tls, std::string user_agent,
             size_t connections_max);

  void Authenticate(CallId id);
  void Send(Pending& call, const Credential& credential);
  void OnAnswer(Pending& call, Result<HttpResponse> answer);
  std::optional<Duration> RetryDelay(Pending& call, const Result<HttpResponse>& answer);
  void Finish(CallId id, Result<ApiResponse> outcome);

  EventLoop& loop_;
  ClusterAccess access_;
  std::string user_agent_;
  HttpClient http_;
  CredentialSource credentials_;
  CallId last_id_ = 0;
  std::map<CallId, std::unique_ptr<Pending>> calls_;
  Lifetime lifetime_;
};

}  // namespace berth
