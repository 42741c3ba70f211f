#include "common/kube/blocking_calls.h"

#include <algorithm>

#include "common/base/backoff.h"
#include "common/crypto/bytes.h"
#include "common/system/log.h"

namespace berth {
namespace {

bool MayPass(const Result<ApiResponse>& answer) {
  if (answer && answer->succeeded()) return false;
  const Code code = (answer ? answer->AsError() : answer.error()).code;
  return code == Code::kUnavailable || code == Code::kBusy;
}

}  // namespace

Result<std::vector<ApiResponse>> BlockingCalls::Run(const std::vector<ApiRequest>& requests,
                                                    bool waits) {
  EventLoop& loop = client_.loop();
  Backoff backoff(200ms, 5s, RandomSeed());
  std::vector<Result<ApiResponse>> answers(requests.size(), Unavailable(""));
  size_t pending = 0;
  bool done = requests.empty();
  std::string last_complaint;
  Timer pause(loop);
  Lifetime lifetime;
  const std::function<void()> ask = [&] {
    for (size_t i = 0; i < requests.size(); ++i) {
      if (!MayPass(answers[i])) continue;
      ++pending;
      client_.Call(requests[i], lifetime.Guard([&, i](Result<ApiResponse> answer) {
        answers[i] = std::move(answer);
        if (--pending > 0) return;
        const auto failed = std::ranges::find_if(answers, MayPass);
        done = failed == answers.end() || !waits;
        if (done) return loop.Stop();
        const std::string complaint = SuccessOf(*failed).error().Text();
        if (std::exchange(last_complaint, complaint) != complaint)
          log::Warn(log::About("ClusterOutOfReach"), "waiting for {}: {}", cluster_, complaint);
        pause.Start(backoff.Next(), ask);
      }));
    }
  };
  if (!interrupted_) ask();
  while (!done && !interrupted_) loop.Run();
  if (interrupted_) return Unavailable("it was stopped while it called " + cluster_);
  std::vector<ApiResponse> responses;
  for (Result<ApiResponse>& answer : answers) {
    if (!answer) return answer.error().In(cluster_);
    responses.push_back(*std::move(answer));
  }
  return responses;
}

Result<std::vector<ApiResponse>> BlockingCalls::CallAll(const std::vector<ApiRequest>& requests) {
  return Run(requests, waits_);
}

Result<ApiResponse> BlockingCalls::Call(const ApiRequest& request) {
  BERTH_ASSIGN(std::vector<ApiResponse> responses, Run({request}, waits_));
  return std::move(responses[0]);
}

Result<ApiResponse> BlockingCalls::Try(const ApiRequest& request) {
  BERTH_ASSIGN(std::vector<ApiResponse> responses, Run({request}, /*waits=*/false));
  return std::move(responses[0]);
}

Result<Json> BlockingCalls::Find(const std::string& target) {
  BERTH_ASSIGN(ApiResponse answer, Call({.target = target}));
  if (answer.status == 404) return Json();
  return SuccessOf(std::move(answer));
}

Status BlockingCalls::Delete(const std::string& target) {
  BERTH_ASSIGN(const ApiResponse answer, Call({"DELETE", target}));
  return answer.succeeded() || answer.status == 404 ? Status() : answer.AsError();
}

Status BlockingCalls::ForEach(const std::string& target,
                              const std::function<Status(const Json&)>& visit) {
  std::string token;
  do {
    BERTH_ASSIGN(const Json page, Find(WithQuery(target, {{"limit", "500"}, {"continue", token}})));
    for (const Json& object : page["items"].items()) BERTH_TRY(visit(object));
    token = page["metadata"]["continue"].string();
  } while (!token.empty());
  return {};
}

void BlockingCalls::Interrupt() {
  interrupted_ = true;
  client_.loop().Stop();
}

}  // namespace berth
