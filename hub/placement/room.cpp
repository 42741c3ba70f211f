// Room: keeping the books, and saying whether a gang fits.

#include "hub/placement/room.h"

#include <format>

#include "common/base/text.h"

namespace berth::hub {
namespace {

using Basis = NodeTable::Basis;

// Names each resource that would keep the crew out even if it asked for nothing else.
std::string ShortageOf(const NodeTable& nodes, const Crew& crew, const NodeSet& rows, Basis basis) {
  std::vector<std::string> lacking;
  for (const auto& ask : crew.need.asks) {
    PodNeed alone;
    alone.asks = {ask};
    if (NodeTable::Gauge(nodes, alone, basis).Places(rows, crew.count) < crew.count)
      lacking.push_back(ask.first);
  }
  return lacking.empty() ? "" : " (short of " + Join(lacking, " and ") + ")";
}

}  // namespace

std::vector<int64_t> Room::Tenant::Unbound() const {
  std::vector<int64_t> unbound;
  for (size_t i = 0; i < gang.size(); ++i) {
    int64_t left = stopping ? 0 : gang[i].count;
    if (i < bound.size()) {
      for (const auto& [node, count] : bound[i]) left -= count;
    }
    unbound.push_back(std::max<int64_t>(left, 0));
  }
  return unbound;
}

void Room::Count(const Tenant& tenant, int64_t sign) {
  if (tenant.gang.empty()) return;
  Promise(TotalOf(tenant.gang), sign);
  for (size_t i = 0; i < std::min(tenant.gang.size(), tenant.bound.size()); ++i) {
    for (const auto& [node, count] : tenant.bound[i])
      nodes_.AddOurs(node, tenant.gang[i].need.asks, sign * count);
  }
  const std::vector<int64_t> unbound = tenant.Unbound();
  for (size_t i = 0; i < unbound.size(); ++i) {
    if (unbound[i] == 0) continue;
    const auto entry = unbound_.try_emplace(tenant.gang[i].need).first;
    entry->second.pods += sign * unbound[i];
    if (!tenant.unschedulable.empty()) entry->second.stuck += sign * unbound[i];
    if (entry->second.pods == 0) unbound_.erase(entry);
  }
}

template <typename Change>
void Room::Edit(const AttemptId& id, Change change) {
  const auto entry = tenants_.try_emplace(id).first;
  Tenant& tenant = entry->second;
  Count(tenant, -1);
  change(tenant);
  Count(tenant, 1);
  if (tenant.gang.empty() && tenant.bound.empty() && tenant.unschedulable.empty())
    tenants_.erase(entry);
}

bool Room::Apply(const CapacityReport& report) {
  bool more_room = std::exchange(blind_, report.blind) != report.blind || report.afresh;
  if (report.afresh || report.kinds) kinds_ = report.kinds.value_or(std::set<std::string>());
  if (report.afresh) {
    nodes_.ForgetAllFacts();
    std::vector<AttemptId> all;
    all.reserve(tenants_.size());
    for (const auto& [id, tenant] : tenants_) all.push_back(id);
    for (const AttemptId& id : all)
      Edit(id, [](Tenant& tenant) { tenant = {std::move(tenant.gang), tenant.stopping}; });
  }
  for (const NodeReport& node : report.nodes) more_room = nodes_.Apply(node) || more_room;
  for (const PodsReport& pods : report.attempts) {
    Edit(pods.id, [&](Tenant& tenant) {
      tenant.bound = pods.bound;
      tenant.unschedulable = pods.unschedulable;
    });
  }
  return more_room || !report.attempts.empty() || report.kinds;
}

bool Room::SetAttempt(const AttemptId& id, Gang gang, bool stopping) {
  stopping = stopping && !gang.empty();
  const auto known = tenants_.find(id);
  const bool had_any = known != tenants_.end() && !known->second.gang.empty();
  if (had_any ? known->second.gang == gang && known->second.stopping == stopping : gang.empty())
    return false;
  if (stopping) {
    stopping_.insert(id);
  } else {
    stopping_.erase(id);
  }
  Edit(id, [&](Tenant& tenant) {
    tenant.gang = std::move(gang);
    tenant.stopping = stopping;
  });
  return had_any;
}

void Room::Promise(const Resources& total, int64_t sign) {
  for (const auto& [resource, amount] : total) requested_[resource] += sign > 0 ? amount : -amount;
}

NodeSet Room::Open(const PodNeed& need, const NodeSet& kept) const {
  NodeSet rows = nodes_.Suiting(need);
  rows.Remove(kept);
  return rows;
}

bool Room::CouldEverHold(const Gang& gang) const {
  return std::ranges::all_of(gang, [&](const Crew& crew) {
    const NodeSet rows = nodes_.Suiting(crew.need, /*even_unusable=*/true);
    if (crew.required && !crew.levels.empty())
      return MostInOneDomain(crew, rows, Basis::kEmpty) >= crew.count;
    return NodeTable::Gauge(nodes_, crew.need, Basis::kEmpty).Places(rows, crew.count) >=
           crew.count;
  });
}

Fit Room::FitOf(const Gang& gang, const NodeSet& kept) const {
  for (const Crew& crew : gang) {
    // Those of its own kind that are not yet bound will surely take a place each.
    const auto alike = kept.empty() ? unbound_.find(crew.need) : unbound_.end();
    const int64_t places = crew.count + (alike != unbound_.end() ? alike->second.pods : 0);
    const NodeTable::Gauge gauge(nodes_, crew.need, Basis::kFree);
    if (crew.count > 0 && gauge.Places(Open(crew.need, kept), places) < places)
      return CouldEverHold(gang) ? Fit::kLater : Fit::kNever;
  }
  return unbound_.empty() && gang.size() == 1 ? Fit::kNow : FitAmongUnbound(gang, kept);
}

std::string Room::WhyNot(const Gang& gang, const NodeSet& kept) const {
  const bool ever = CouldEverHold(gang);
  for (const Crew& crew : gang) {
    const NodeSet suiting = nodes_.Suiting(crew.need, /*even_unusable=*/!ever);
    if (suiting.empty()) {
      return ever ? "has no usable node that suits its pods"
                  : "has no node whose labels and taints suit its pods";
    }
    const Basis basis = ever ? Basis::kFree : Basis::kEmpty;
    const bool in_one = crew.required && !crew.levels.empty();
    const auto count = [&](const NodeSet& rows) {
      return in_one ? MostInOneDomain(crew, rows, basis)
                    : NodeTable::Gauge(nodes_, crew.need, basis).Places(rows, crew.count);
    };
    if (const int64_t places = count(suiting); places < crew.count) {
      return std::format("{} {} of its {}{}{}", ever ? "has room for" : "when empty would hold",
                         places, berth::Count(crew.count, "pod"),
                         in_one ? " in one " + crew.levels.back() : "",
                         ShortageOf(nodes_, crew, suiting, basis));
    }
    if (ever && count(Open(crew.need, kept)) < crew.count)
      return "keeps its free nodes for a job that goes first";
  }
  return "needs its room for pods that are not yet bound";
}

std::string Room::WhyUnschedulable(const AttemptId& id) const {
  const auto found = tenants_.find(id);
  return found == tenants_.end() ? "" : found->second.unschedulable;
}

}  // namespace berth::hub
