#pragma once

#include "hub/api/services.h"

namespace berth::hub {

// The jobs that a caller may list, for an answer that speaks of many.
class Sight {
 public:
  // `ns` is where to look, or empty for everywhere. A caller who may not list everywhere is tried
  // in `fallback`, and in the namespaces of its token. Errors are answered.
  static void Find(const Services& services, const Call& call, const std::string& ns,
                   const std::string& fallback, std::function<Status(const Sight&)> then);

  bool Covers(Kind kind, const std::string& ns) const {
    return listable_.contains({kind, ""}) || listable_.contains({kind, ns});
  }
  bool Covers(const WorkloadSpec& job) const { return Covers(job.key().kind, job.object.ns); }
  bool CoversAnyIn(const std::string& ns) const;
  std::set<Kind> kinds() const;

  // The job's name; or null if it is unknown, or not the caller's to see.
  Json Name(const Core& core, ObjectId job) const;

 private:
  std::set<std::pair<Kind, std::string>> listable_;
};

}  // namespace berth::hub
