#include "worker-agent/cluster_api.h"

#include "common/base/text.h"
#include "worker-agent/remote_job.h"

namespace berth::agent {

using Verdict = OperationResult::Verdict;

OperationResult VerdictOnFailure(const Result<ApiResponse>& answer) {
  if (!answer) return {Verdict::kNotYet, answer.error().Text()};
  const Error error = answer->AsError();
  const bool objection = error.code == Code::kInvalid || error.code == Code::kForbidden ||
                         error.code == Code::kTooLarge;
  if (!objection || IsPassingRefusal(error.message)) return {Verdict::kNotYet, error.message};
  // RBAC says this too while a binding is being replaced, or just after the API server starts.
  const bool lacks_right =
      error.message.contains("\" cannot ") && error.message.contains(" resource \"");
  return {lacks_right ? Verdict::kRefusedForNow : Verdict::kRefused, error.message};
}

}  // namespace berth::agent
