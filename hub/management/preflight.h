#pragma once

#include "hub/management/kueue_install.h"
#include "hub/management/settings.h"

namespace berth::hub {

struct PreflightFinding {
  // With a failure, a job would be stopped, stranded or wrongly charged, so the hub will not take
  // over.
  enum class Verdict { kOk, kWarning, kFailed };

  Verdict verdict = Verdict::kOk;
  std::string about;
  std::string message;
};

// Reads what Kueue has stored, and says what a hub with these settings would not honour. It needs
// none of Kueue's webhooks, and changes nothing.
Result<std::vector<PreflightFinding>> ExamineKueuesObjects(BlockingCalls& calls,
                                                           const ClusterSettings& settings,
                                                           const KueueInstall& kueue);

}  // namespace berth::hub
