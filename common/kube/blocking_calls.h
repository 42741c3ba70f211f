#pragma once

#include "common/kube/client.h"

namespace berth {

// Calls for code that runs straight through, such as a program's first steps. Each runs the loop
// until it is done, so none may be made from inside that loop.
class BlockingCalls {
 public:
  // `cluster` names it in errors and in the log. With `waits`, a server that is out of reach or
  // failing is waited for; otherwise that is an error.
  BlockingCalls(KubeClient& client, std::string cluster, bool waits = true)
      : client_(client), cluster_(std::move(cluster)), waits_(waits) {}

  // Side by side. A refusal is an answer.
  Result<std::vector<ApiResponse>> CallAll(const std::vector<ApiRequest>& requests);
  Result<ApiResponse> Call(const ApiRequest& request);
  // Makes one try, whatever its answer.
  Result<ApiResponse> Try(const ApiRequest& request);

  // Null if there is none.
  Result<Json> Find(const std::string& target);
  // It is no error if there is none.
  Status Delete(const std::string& target);
  // Visits a collection, a page at a time. One that is not served counts as empty.
  Status ForEach(const std::string& target, const std::function<Status(const Json&)>& visit);

  // From inside the loop. The call under way fails, and so does every later one.
  void Interrupt();

 private:
  Result<std::vector<ApiResponse>> Run(const std::vector<ApiRequest>& requests, bool waits);

  KubeClient& client_;
  std::string cluster_;
  bool waits_;
  bool interrupted_ = false;
};

}  // namespace berth
