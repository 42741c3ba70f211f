#pragma once

#include <map>

#include "hub/model/objects.h"

namespace berth::hub {

// Some quotas and policies let jobs displace each other in a ring, for ever. This remembers, for
// each victim, all who led to its eviction. It may displace one of those in turn only so often.
class LoopGuard {
 public:
  static constexpr int kReturnsMax = 2;
  static constexpr size_t kCausesMax = 256;  // For each job. The oldest jobs are forgotten first.

  bool Allows(ObjectId preemptor, ObjectId victim) const;
  void Note(ObjectId preemptor, ObjectId victim);

  void Forget(ObjectId job) { causes_.erase(job); }
  // After an operator has changed quotas or priorities, what looked like a ring may be none.
  void Clear() { causes_.clear(); }

 private:
  // By job: each of its causes, and how often the job has displaced it since.
  std::map<ObjectId, std::map<ObjectId, int>> causes_;
};

}  // namespace berth::hub
