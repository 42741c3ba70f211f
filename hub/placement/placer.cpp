// Placer: choosing a worker, and saying why there is none.

#include "hub/placement/placer.h"

#include <format>

#include "common/base/text.h"

namespace berth::hub {
namespace {

constexpr size_t kWorkersNamedMax = 5;

const Wish::Limit* LimitAgainst(const Wish& wish, const std::string& name,
                                const WorkerState& worker) {
  const auto found = std::ranges::find_if(wish.limits, [&](const Wish::Limit& limit) {
    return !limit.workers->Allows(name, worker.settings.labels);
  });
  return found == wish.limits.end() ? nullptr : &*found;
}

// A gang cannot be pinned to a rack that is not there yet.
bool MayGrow(const WorkerState& worker, const Room& room, const Wish& wish) {
  if (wish.provisions && wish.provisioned_on.empty()) return true;
  const auto must_be_pinned = [](const Crew& crew) {
    return crew.required && !crew.levels.empty();
  };
  return (worker.settings.autoscaled || !room.blind().empty() || wish.provisions) &&
         std::ranges::none_of(wish.gang, must_be_pinned);
}

}  // namespace

void Placer::Promise(const std::string& worker, const Resources& total, int64_t sign) {
  harbours_[worker].room.Promise(total, sign);
  opened_ = opened_ || sign < 0;
}

void Placer::Apply(const std::string& worker, const CapacityReport& report) {
  Harbour& harbour = harbours_[worker];
  const NodeTable& nodes = harbour.room.nodes();
  // Rows that are freed go to other nodes, so those that are kept are found again by name.
  std::vector<std::pair<Kept*, std::string>> kept_names;
  if (report.afresh || std::ranges::any_of(report.nodes, &NodeReport::gone)) {
    for (auto& entry : harbour.kept) {
      std::exchange(entry.second.nodes, {}).While([&](size_t row) {
        kept_names.emplace_back(&entry.second, nodes.NameOf(row));
        return true;
      });
    }
  }
  opened_ = harbour.room.Apply(report) || opened_;
  for (const auto& [kept, name] : kept_names) {
    if (const std::optional<size_t> row = nodes.RowOf(name)) kept->nodes.Put(*row, true);
  }
}

void Placer::SetAttempt(const std::string& worker, const AttemptId& id, Gang gang, bool stopping) {
  opened_ = harbours_[worker].room.SetAttempt(id, std::move(gang), stopping) || opened_;
}

void Placer::Remove(const std::string& worker) {
  std::erase_if(leases_, [&](const auto& entry) { return entry.second.worker == worker; });
  harbours_.erase(worker);
}

const Placer::Harbour& Placer::HarbourOf(const std::string& worker) const {
  static const Harbour unheard_of;
  const auto found = harbours_.find(worker);
  return found == harbours_.end() ? unheard_of : found->second;
}

const Room& Placer::RoomOf(const std::string& worker) const { return HarbourOf(worker).room; }

// The workers that take jobs and that this one may use: by priority, and then as listed or by load.
void Placer::ForEachCandidate(const Wish& wish, const WorkerPool::Visit& visit) const {
  const auto if_allowed = [&](const std::string& name, const WorkerState& worker) {
    const bool allowed = wish.eligible(name, worker) && !wish.barred.contains(name) &&
                         LimitAgainst(wish, name, worker) == nullptr &&
                         (wish.needs.kind.empty() || RoomOf(name).Serves(wish.needs));
    return !allowed || visit(name, worker);
  };
  if (wish.listed == nullptr) return workers_.WhileFree(if_allowed);
  std::vector<std::pair<int64_t, size_t>> order;
  for (size_t i = 0; i < wish.listed->size(); ++i) {
    const WorkerState* const worker = workers_.Find((*wish.listed)[i]);
    if (worker != nullptr && worker->is_free())
      order.emplace_back(-int64_t{worker->settings.priority}, i);
  }
  std::ranges::sort(order);
  for (const auto& [rank, i] : order) {
    if (!if_allowed((*wish.listed)[i], *workers_.Find((*wish.listed)[i]))) return;
  }
}

std::set<std::string> Placer::NodesToAvoid(const Wish& wish, const Harbour& harbour) const {
  std::set<std::string> names;
  const NodeSet kept = KeptFrom(wish, harbour);
  for (size_t i = 0; i < wish.gang.size() && !kept.empty(); ++i) {
    NodeSet rows = harbour.room.nodes().Suiting(wish.gang[i].need);
    rows.Keep(kept);
    rows.While([&](size_t row) {
      names.insert(harbour.room.nodes().NameOf(row));
      return names.size() <= kAvoidedNodesMax;
    });
  }
  return names;
}

std::pair<Fit, std::string> Placer::FitUnderCeiling(const WorkerState& worker,
                                                    const Harbour& harbour,
                                                    const Wish& wish) const {
  std::pair<Fit, std::string> worst{Fit::kNow, ""};
  if (worker.settings.ceiling.empty() || !wish.provisioned_on.empty()) return worst;
  const Resources total = TotalOf(wish.gang);
  for (const auto& [resource, most] : CeilingFor(wish, worker, harbour)) {
    const Quantity wanted = AmountOf(total, resource);
    if (wanted > worker.settings.ceiling.at(resource)) return {Fit::kNever, resource};
    if (!wanted.is_zero() && wanted + AmountOf(harbour.room.requested(), resource) > most)
      worst = {Fit::kLater, resource};
  }
  return worst;
}

Fit Placer::FitOn(const std::string& name, const WorkerState& worker, const Wish& wish,
                  std::optional<Room::Pinning>* pinning) const {
  if (!wish.heeds_room) return Fit::kNow;
  const Harbour& harbour = HarbourOf(name);
  const Room& room = harbour.room;
  const Fit by_ceiling = FitUnderCeiling(worker, harbour, wish).first;
  if (by_ceiling != Fit::kNow) return by_ceiling;
  const bool grows = MayGrow(worker, room, wish);
  if (!room.blind().empty()) return grows ? Fit::kByGrowing : Fit::kLater;
  if (NodesToAvoid(wish, harbour).size() > kAvoidedNodesMax) return Fit::kLater;
  const NodeSet kept = KeptFrom(wish, harbour);
  if (!AsksForDomains(wish.gang))
    return std::min(room.FitOf(wish.gang, kept), grows ? Fit::kByGrowing : Fit::kNever);

  const Room::Pinning* const rival = pinning != nullptr && *pinning ? &pinning->value() : nullptr;
  Room::Pinning here = room.Pin(wish.gang, kept, rival);
  if (rival != nullptr && here.fit != Fit::kNow) return Fit::kLater;
  const Fit fit = here.fit == Fit::kNow ? room.FitOf(here.gang, kept) : here.fit;
  if (fit == Fit::kNow && pinning != nullptr) *pinning = std::move(here);
  if (fit == Fit::kNow || grows) return std::min(fit, Fit::kByGrowing);
  // Choosing has no use for the difference, which takes another scan.
  return pinning != nullptr || room.CouldEverHold(wish.gang) ? std::min(fit, Fit::kLater)
                                                             : Fit::kNever;
}

Placer::Choice Placer::ChooseAmong(const Wish& wish, Instant now,
                                   const std::string* avoided) const {
  constexpr std::array<int64_t, 3> kPerfect{0, 1, 0};
  Choice choice;
  std::optional<Room::Pinning> pinning;
  std::optional<int32_t> tier;  // Once this priority has something to offer, lower ones are passed.
  ForEachCandidate(wish, [&](const std::string& name, const WorkerState& worker) {
    if (tier && worker.settings.priority < *tier) return false;
    if (avoided != nullptr ? name != *avoided : std::ranges::count(wish.avoids, name) > 0)
      return true;
    if (const std::optional<Instant> until = HeldBackUntil(wish, HarbourOf(name), now)) {
      if (FitOn(name, worker, wish) > Fit::kSoon) return true;
      choice.retry_at = until;
      tier = worker.settings.priority;
      return true;
    }
    const Fit fit = FitOn(name, worker, wish, &pinning);
    if (fit == Fit::kNow || (fit == Fit::kByGrowing && choice.worker.empty())) choice.worker = name;
    const Instant bound_by = HarbourOf(name).last_sent + kBindingTime;
    if (fit == Fit::kSoon && now < bound_by) choice.retry_at = bound_by;
    if (!choice.worker.empty() || choice.retry_at) tier = worker.settings.priority;
    if (pinning) return pinning->cost != kPerfect;
    // Nothing is known of a blind worker's room, so no other can be said to have more.
    return fit != Fit::kNow &&
           (fit != Fit::kByGrowing || RoomOf(name).blind().empty() || AsksForDomains(wish.gang));
  });
  if (pinning) choice.domains = std::move(pinning->domains);
  return choice;
}

Placer::Choice Placer::Choose(const Wish& wish, Instant now, size_t returns_to) const {
  Choice choice = ChooseAmong(wish, now, nullptr);
  for (size_t i = 0; i < std::min(returns_to, wish.avoids.size()); ++i) {
    if (choice.worker.empty() && !choice.retry_at) choice = ChooseAmong(wish, now, &wish.avoids[i]);
  }
  if (!choice.worker.empty()) {
    choice.not_nodes = NodesToAvoid(wish, HarbourOf(choice.worker));
    choice.retry_at.reset();
    return choice;
  }
  workers_.WhileFree([&](const std::string& name, const WorkerState& worker) {
    choice.any_was_free = wish.eligible(name, worker);
    return !choice.any_was_free;
  });
  return choice;
}

std::pair<Fit, std::string> Placer::WhyNot(const std::string& name, const WorkerState& worker,
                                           const Wish& wish) const {
  if (const Wish::Limit* const limit = LimitAgainst(wish, name, worker))
    return {Fit::kNever, std::format("is not among those that {} is limited to", limit->owner)};
  if (wish.barred.contains(name)) return {Fit::kLater, wish.barred.at(name)};
  if (!worker.is_free()) return {Fit::kLater, std::string(worker.WhyNotFree())};
  const Harbour& harbour = HarbourOf(name);
  if (const auto& [kind, because] = wish.needs; !harbour.room.Serves(wish.needs)) {
    return {Fit::kNever, std::format("does not serve {}{}", kind,
                                     because.empty() ? "" : " (needed for " + because + ")")};
  }
  if (const auto [fit, resource] = FitUnderCeiling(worker, harbour, wish); fit != Fit::kNow) {
    return {fit,
            std::format("would pass its ceiling of {} {}",
                        FormatAmount(resource, worker.settings.ceiling.at(resource)), resource)};
  }
  const Fit fit = FitOn(name, worker, wish);
  if (fit <= Fit::kByGrowing)
    return {fit, "has room, but the job waits a moment for others to be bound"};
  if (!harbour.room.blind().empty()) return {fit, "shows no topology, as " + harbour.room.blind()};
  if (NodesToAvoid(wish, harbour).size() > kAvoidedNodesMax)
    return {fit, "keeps its nodes for a large job that goes first"};
  return {fit, harbour.room.WhyNot(wish.gang, KeptFrom(wish, harbour))};
}

std::string Placer::WhyNowhere(const Wish& wish) const {
  std::vector<std::string> excuses;
  size_t unnamed = 0;
  bool never = true;
  workers_.WhileAny([&](const std::string& name, const WorkerState& worker) {
    if (!wish.eligible(name, worker)) return true;
    const bool named = excuses.size() < kWorkersNamedMax;
    if (!named) ++unnamed;
    if (!named && !never) return true;
    const auto [fit, words] = WhyNot(name, worker, wish);
    never = never && fit == Fit::kNever;
    if (named) excuses.push_back(std::format("{} {}", Quote(name), words));
    return true;
  });
  if (excuses.empty()) return "";
  if (unnamed > 0) excuses.push_back(std::format("and {} more", unnamed));
  return (never ? "no worker could ever hold it: " : "no worker can take it now: ") +
         Join(excuses, ", ");
}

std::vector<std::string> Placer::WorkersToClear(const Wish& wish) const {
  std::vector<std::string> names;
  ForEachCandidate(wish, [&](const std::string& name, const WorkerState& worker) {
    if (FitOn(name, worker, wish) != Fit::kNever) names.push_back(name);
    return true;
  });
  return names;
}

std::optional<Room::Clearing> Placer::Clear(const Wish& wish, const std::string& worker,
                                            std::span<const AttemptId> leaving,
                                            std::span<const AttemptId> candidates) const {
  const Harbour& harbour = HarbourOf(worker);
  const WorkerState& state = *workers_.Find(worker);
  const Room::Bounds bounds{KeptFrom(wish, harbour), CeilingFor(wish, state, harbour),
                            MayGrow(state, harbour.room, wish)};
  // Candidates come cheapest first, so a set is as dear as its last.
  const auto cost = [](const Room::Clearing& one) {
    return std::pair(one.taken.empty() ? 0 : one.taken.back() + 1, one.taken.size());
  };
  std::optional<Room::Clearing> best;
  for (const Gang& way : bounds.grows ? std::vector<Gang>(1, wish.gang)
                                      : harbour.room.WaysToPin(wish.gang, bounds.kept)) {
    std::optional<Room::Clearing> clearing = harbour.room.Clear(way, bounds, leaving, candidates);
    if (clearing && (!best || cost(*clearing) < cost(*best))) best = std::move(clearing);
  }
  return best;
}

}  // namespace berth::hub
