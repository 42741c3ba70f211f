#include "hub/admission/loop_guard.h"

namespace berth::hub {

bool LoopGuard::Allows(ObjectId preemptor, ObjectId victim) const {
  const auto causes = causes_.find(preemptor);
  if (causes == causes_.end()) return true;
  const auto cause = causes->second.find(victim);
  return cause == causes->second.end() || cause->second < kReturnsMax;
}

void LoopGuard::Note(ObjectId preemptor, ObjectId victim) {
  std::map<ObjectId, int>& causes = causes_[victim];
  if (const auto inherited = causes_.find(preemptor); inherited != causes_.end()) {
    for (auto& [cause, returns] : inherited->second) {
      if (cause == victim) {
        ++returns;
      } else {
        causes.try_emplace(cause);
      }
    }
  }
  while (causes.size() >= kCausesMax) causes.erase(causes.begin());
  causes.try_emplace(preemptor);
}

}  // namespace berth::hub
