#pragma once

#include "common/system/task_thread.h"
#include "hub/api/services.h"

namespace berth::hub {

// The routes that change objects: apply and delete. Each answers only after the commit.
class Writes {
 public:
  static constexpr size_t kBodyBytesMax = size_t{8} << 20;
  static constexpr size_t kObjectsMax = 10'000;

  Writes(EventLoop& loop, const Services& services)
      : loop_(loop), services_(services), engine_(services.engine) {}

  Status Apply(const Call& call);
  Status Delete(const Call& call);

 private:
  struct Decoded;

  static Decoded Decode(const std::string& body, const std::string& ns);
  void Authorize(const Call& call, Decoded decoded, bool dry_run);
  void Store(const Call& call, const std::shared_ptr<Decoded>& decoded, bool dry_run);
  void Answer(const Call& call, const Decoded& decoded, const ApplyOutcome& outcome, bool dry_run);
  void AnswerDryRun(const Call& call, const std::vector<Applied>& results);
  void Remove(const Call& call, bool force);
  bool IsDirectJob(const ObjectKey& key) const;

  EventLoop& loop_;
  const Services& services_;
  Engine& engine_;
  size_t bodies_decoding_ = 0;
  TaskThread decoder_;  // For large bodies, which would hold up the loop.
};

}  // namespace berth::hub
