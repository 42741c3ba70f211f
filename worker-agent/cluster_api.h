#pragma once

#include <functional>

#include "common/base/time.h"
#include "common/kube/api.h"
#include "worker-agent/operation.h"

namespace berth::agent {

// The agent's way to its cluster. `call` must not answer from inside the call.
struct ClusterApi {
  std::function<void(ApiRequest, ApiDone)> call;
  std::function<Instant()> now;
  std::function<bool(std::string_view kind)> serves;
};

// So that the server gives a create up before the agent does.
inline constexpr std::string_view kCreateTimeoutQuery = "?timeout=25s";

using OperationDone = std::function<void(const OperationResult&)>;

inline bool Succeeded(const Result<ApiResponse>& answer) { return answer && answer->succeeded(); }

inline bool HasStatus(const Result<ApiResponse>& answer, int status) {
  return answer && answer->status == status;
}

// What a failed call means for a create: refused for good, or worth another try.
OperationResult VerdictOnFailure(const Result<ApiResponse>& answer);

}  // namespace berth::agent
