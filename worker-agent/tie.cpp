#include "worker-agent/tie.h"

#include "common/kube/object.h"
#include "worker-agent/group_record.h"
#include "worker-agent/remote_job.h"

namespace berth::agent {

Tie TieOf(std::string_view kind, const Json& part, const ObjectRef& job,
          const std::string& stranger_uid) {
  const Json& owner = ControllerOf(part);
  const std::string& owner_kind = owner["kind"].string();
  const std::string& owner_name = owner["name"].string();
  if (IsGroup(job) && kind != "Service" && (kind == "Job" || !owner.is_null())) {
    const std::string& member = kind == "Job" ? part["metadata"]["name"].string() : owner_name;
    if (member != DialectOf(job.kind)->member_name_in(part["metadata"]["labels"], job.name))
      return Tie::kNone;
  }
  if (owner.is_null()) return Tie::kOwn;
  if (owner["uid"].string() == stranger_uid) return Tie::kNone;
  if (owner_kind == job.kind) return owner_name == job.name ? Tie::kOwn : Tie::kNone;
  if (owner_kind == kRecordKind)
    return IsGroup(job) && owner_name == RecordNameOf(job) ? Tie::kOwn : Tie::kNone;
  return job.kind == "Job" ? Tie::kNone : Tie::kIndirect;
}

}  // namespace berth::agent
