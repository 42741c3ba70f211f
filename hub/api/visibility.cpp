#include "hub/api/visibility.h"

#include <format>

#include "common/base/text.h"
#include "hub/management/install.h"

namespace berth::hub {
namespace {

// Kueue's.
constexpr int64_t kLimitDefault = 1000;
constexpr int64_t kLimitMax = 100'000;

struct Pending {
  PendingEntry entry;
  std::string workload;
  ObjectRef object;
  std::string uid;
  std::string local_queue;
  Instant created_at;
};

std::string GroupVersion(std::string_view version) {
  return std::format("{}/{}", kVisibilityGroup, version);
}

Json ItemOf(const Pending& one) {
  Json metadata = Json::Object({{"name", one.workload},
                                {"namespace", one.object.ns},
                                {"creationTimestamp", FormatTime(one.created_at)}});
  if (const KindInfo* const kind = KindNamed(one.object.kind); IsJob(kind->kind)) {
    metadata.At("ownerReferences")
        .Push(Json::Object({{"apiVersion", one.object.api_version},
                            {"kind", kind->written()},
                            {"name", one.object.name},
                            {"uid", one.uid}}));
  }
  return Json::Object({{"metadata", metadata},
                       {"priority", one.entry.priority},
                       {"localQueueName", one.local_queue},
                       {"positionInClusterQueue", one.entry.position.in_cluster_queue},
                       {"positionInLocalQueue", one.entry.position.in_local_queue}});
}

// A direct job has no Workload, and goes by its own name.
Pending PendingOf(const Services& services, const PendingEntry& entry) {
  const WorkloadSpec& job = services.engine.core().FindJob(entry.job)->spec;
  std::string workload =
      job.door == Door::kCluster ? services.cluster->management.WorkloadOf(job.key()) : "";
  if (workload.empty()) workload = job.object.name;
  return {entry, std::move(workload), job.object, job.uid, job.queue, job.created_at};
}

Status Answer(const Services& services, std::string_view version, const Call& call) {
  BERTH_ASSIGN(const int64_t limit, call.Number("limit", INT64_MIN, kLimitDefault));
  BERTH_ASSIGN(const int64_t offset, call.Number("offset", INT64_MIN, 0));
  const auto entries = services.engine.core().queues().PendingIn(
      call.Key(), std::max<int64_t>(offset, 0),
      limit == 0 ? kLimitDefault : std::clamp<int64_t>(limit, 0, kLimitMax));
  if (!entries) return NotFound(call.Key());
  std::vector<Pending> pending;
  pending.reserve(entries->size());
  for (const PendingEntry& entry : *entries) pending.push_back(PendingOf(services, entry));

  // Writing out a long list would hold up the loop.
  services.reads.Offload(
      [pending = std::move(pending), version](LedgerReader& /*reader*/) {
        Json summary = Json::Object({{"apiVersion", GroupVersion(version)},
                                     {"kind", "PendingWorkloadsSummary"},
                                     {"metadata", Json::Object()},
                                     {"items", Json::Array()}});
        for (const Pending& one : pending) summary.At("items").Push(ItemOf(one));
        return JsonResponse(summary);
      },
      [&engine = services.engine, exchange = call.exchange](HttpResponse& response) {
        engine.AfterCommit([exchange, response = std::move(response)]() mutable {
          exchange->Reply(std::move(response));
        });
      });
  return {};
}

}  // namespace

Status DescribeVisibilityGroup(const Call& call) {
  Json group =
      Json::Object({{"apiVersion", "v1"}, {"kind", "APIGroup"}, {"name", kVisibilityGroup}});
  for (const std::string_view version : kVisibilityVersions)
    group.At("versions")
        .Push(Json::Object({{"groupVersion", GroupVersion(version)}, {"version", version}}));
  group.At("preferredVersion") = Json(group["versions"].items()[0]);
  call.Reply(group);
  return {};
}

Status DescribeVisibility(std::string_view version, const Call& call) {
  Json list = Json::Object(
      {{"apiVersion", "v1"}, {"kind", "APIResourceList"}, {"groupVersion", GroupVersion(version)}});
  for (const Kind kind : {Kind::kClusterQueue, Kind::kLocalQueue}) {
    const KindInfo& info = InfoOf(kind);
    list.At("resources")
        .Push(Json::Object({{"name", info.plural},
                            {"singularName", Lower(info.name)},
                            {"namespaced", info.namespaced},
                            {"kind", info.name},
                            {"verbs", Json::Array()}}));
    list.At("resources")
        .Push(Json::Object({{"name", std::format("{}/pendingworkloads", info.plural)},
                            {"singularName", ""},
                            {"namespaced", info.namespaced},
                            {"kind", "PendingWorkloadsSummary"},
                            {"verbs", Json::Array({"get"})}}));
  }
  call.Reply(list);
  return {};
}

Status ListPendingWorkloads(const Services& services, std::string_view version, const Call& call) {
  Permission permission = PermissionTo("get", call.Key());
  permission.group = kVisibilityGroup;
  permission.subresource = "pendingworkloads";
  // A ClusterQueue's list names the jobs of every namespace.
  permission.namespaced = true;
  services.IfMayRead(call, {permission},
                     [&services, version, call] { return Answer(services, version, call); });
  return {};
}

}  // namespace berth::hub
