#include "worker-agent/copy_sweeper.h"

#include <format>

#include "common/base/text.h"

namespace berth::agent {

CopySweeper::CopySweeper(KubeClient& cluster, const Owner& owner, Reconciler& reconciler,
                         std::function<bool(Reference::Kind)> knows_users_of,
                         std::function<void()> on_orders)
    : cluster_(cluster),
      selector_(std::format("{},!{}", owner.LabelSelector(), kJobUidLabel)),
      reconciler_(reconciler),
      knows_users_of_(std::move(knows_users_of)),
      on_orders_(std::move(on_orders)),
      timer_(cluster.loop()) {
  timer_.Start(kEvery, [this] { Sweep(); });
}

// A list that fails, as for want of the right, is only tried again the next time.
void CopySweeper::Sweep() {
  timer_.Start(kEvery, [this] { Sweep(); });
  for (const Reference::Kind kind : {Reference::Kind::kConfigMap, Reference::Kind::kPodTemplate}) {
    const std::string all = std::format("/api/v1/{}s", Lower(kReferenceKindNames[kind]));
    cluster_.Call({.target = WithQuery(all, {{"labelSelector", selector_}})},
                  lifetime_.Guard([this, kind](Result<ApiResponse> answer) {
                    const Result<Json> list = SuccessOf(std::move(answer));
                    if (list && knows_users_of_(kind)) OrderRemovals(kind, *list);
                  }));
  }
}

// As the companions of an attempt that never was, so that they wait their turn with the others'.
void CopySweeper::OrderRemovals(Reference::Kind kind, const Json& list) {
  for (const Json& copy : list["items"].items()) {
    const std::string& ns = copy["metadata"]["namespace"].string();
    const Reference reference{kind, copy["metadata"]["name"].string()};
    const std::string& made_as = copy["metadata"]["annotations"][kCopyAnnotation].string();
    if (made_as != std::format("{}/{}", ns, reference.name) || reconciler_.IsInUse(ns, reference))
      continue;
    reconciler_.Obey({.action = Order::Action::kRemove,
                      .id = {"unused-copy", ++orders_given_},
                      .object = {"batch/v1", "Job", ns, "berth-unused-copy"},
                      .companions = {{reference}}});
    on_orders_();
  }
}

}  // namespace berth::agent
