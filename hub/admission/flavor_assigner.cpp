#include "hub/admission/flavor_assigner.h"

namespace berth::hub {
namespace {

using Fit = Plan::Fit;

struct Grade {
  Fit fit = Fit::kNow;
  int borrow_height = 0;
};

bool IsBetter(Grade a, Grade b, const Fungibility& policy) {
  const auto rank = [&](Grade grade) {
    const int usable = static_cast<int>(std::min(grade.fit, Fit::kByPreempting));
    const int ease = static_cast<int>(grade.fit);
    if (grade.fit == Fit::kNever) return std::tuple(usable, 0, 0);
    return policy.would_rather_preempt ? std::tuple(usable, -grade.borrow_height, ease)
                                       : std::tuple(usable, ease, -grade.borrow_height);
  };
  return rank(a) > rank(b);
}

bool EndsTheSearch(Grade grade, const Fungibility& policy) {
  if (grade.fit <= Fit::kNoVictims) return false;
  if (grade.fit != Fit::kNow && policy.passes_preempting) return false;
  return grade.borrow_height == 0 || !policy.passes_borrowing;
}

// One flavor, as one part finds it.
struct Option {
  size_t flavor = 0;
  Grade worst;  // Of its resources.
  int borrow_height = 0;
  uint64_t lacking = 0;  // A bit for each of the part's asks.
};

enum class Mode { kMayPreempt, kNoPreempting, kForLater };

class Planner {
 public:
  Planner(const Preemptor& who, const Needs& needs, Mode mode, std::span<const size_t> resume_at)
      : who_(who),
        queue_(*who.queue.spec),
        needs_(needs),
        may_preempt_(mode == Mode::kMayPreempt),
        planned_only_(mode == Mode::kForLater || who.queue.tree->claims.empty()),
        resume_at_(resume_at) {}

  // True if the job can start, now or by preempting.
  bool Make(std::optional<int32_t> shrunk_to, Plan& plan) {
    plan.fit = Fit::kNever;
    plan.borrow_height = 0;
    plan.shrunk_to = shrunk_to;
    plan.flavors.clear();
    plan.resume_at.clear();
    plan.charges.clear();
    plan.lacking.clear();
    plan.victims.clear();
    if (!needs_.uncovered.empty()) return false;
    for (const Needs::Part& part : needs_.parts) {
      if (Choose(part, plan)) continue;
      ForgetSearchesOf(part.pod_set, plan);
      return false;
    }
    if (plan.lacking.empty()) {
      plan.fit = Fit::kNow;
    } else {
      const bool found =
          may_preempt_ && FindVictims({who_, plan.charges, plan.lacking}, plan.victims);
      plan.fit = found ? Fit::kByPreempting : Fit::kNoVictims;
    }
    return plan.fit != Fit::kNoVictims;
  }

 private:
  void ForgetSearchesOf(size_t pod_set, Plan& plan) const {
    for (size_t i = 0; i < plan.resume_at.size(); ++i) {
      if (needs_.parts[i].pod_set == pod_set) plan.resume_at[i] = 0;
    }
    if (std::ranges::count(plan.resume_at, 0) == std::ssize(plan.resume_at)) plan.resume_at.clear();
  }

  bool Choose(const Needs::Part& part, Plan& plan) {
    const size_t index = plan.flavors.size();
    const auto& flavors = who_.queue.layout.groups[part.group].flavors;
    Option best{.worst = {Fit::kNever}};
    for (size_t i = resume_at_.empty() ? 0 : resume_at_[index]; i < flavors.size(); ++i) {
      if ((part.suitable >> i & 1U) == 0) continue;
      const Option option = Judge(part, i, plan);
      const bool ends = EndsTheSearch(option.worst, queue_.fungibility);
      if (ends || IsBetter(option.worst, best.worst, queue_.fungibility)) best = option;
      if (!ends) continue;
      if (i + 1 < flavors.size()) {
        plan.resume_at.resize(needs_.parts.size());
        plan.resume_at[index] = i + 1;
      }
      break;
    }
    if (best.worst.fit == Fit::kNever) return false;
    Take(part, best, plan);
    return true;
  }

  Cell* CellOf(const Needs::Part& part, size_t flavor, const Needs::Ask& ask) const {
    return who_.queue.layout.groups[part.group].flavors[flavor].cells[ask.resource];
  }

  Option Judge(const Needs::Part& part, size_t flavor, const Plan& plan) {
    Option option{flavor};
    for (size_t i = 0; i < part.asks.size() && option.worst.fit != Fit::kNever; ++i) {
      Charge charge{CellOf(part, flavor, part.asks[i]),
                    needs_.AmountOf(part, part.asks[i], plan.shrunk_to)};
      const auto earlier = std::ranges::find(plan.charges, charge.cell, &Charge::cell);
      if (earlier != plan.charges.end()) charge.amount += earlier->amount;
      const Grade grade = GradeOf(charge);
      if (IsBetter(option.worst, grade, queue_.fungibility)) option.worst = grade;
      option.borrow_height = std::max(option.borrow_height, grade.borrow_height);
      if (grade.fit != Fit::kNow) option.lacking |= uint64_t{1} << i;
    }
    return option;
  }

  Grade GradeOf(const Charge& charge) {
    const Cell* const cell = charge.cell;
    if (charge.amount > cell->reach) return {Fit::kNever};
    const Source source = SourceOf(*cell, charge.amount);
    if (charge.amount <= cell->Room(kPlanned) &&
        (planned_only_ || charge.amount <= cell->Room(kHeld)))
      return {Fit::kNow, source.height};

    const Preemption& policy = queue_.preemption;
    const bool preempts_to_borrow =
        policy.to_borrow_up_to ||
        (who_.fair_sharing && policy.within_cohort != Preemptible::kNever);
    if (charge.amount > cell->nominal && !source.below_root && !preempts_to_borrow)
      return {Fit::kNever};
    if (!may_preempt_ || !FindVictims({who_, {&charge, 1}, {&cell, 1}}, victims_))
      return {Fit::kNoVictims, source.height};

    bool own = false;
    for (const Victim& victim : victims_) {
      own = own || victim.holder->queue == &who_.queue;
      RemoveAll(kPlanned, victim.holder->charges);
    }
    const int height = SourceOf(*cell, charge.amount).height;
    for (const Victim& victim : victims_) AddAll(kPlanned, victim.holder->charges);
    return {own ? Fit::kByPreempting : Fit::kByReclaiming, height};
  }

  void Take(const Needs::Part& part, const Option& option, Plan& plan) const {
    plan.flavors.push_back(option.flavor);
    plan.borrow_height = std::max(plan.borrow_height, option.borrow_height);
    for (size_t i = 0; i < part.asks.size(); ++i) {
      Cell* const cell = CellOf(part, option.flavor, part.asks[i]);
      auto charge = std::ranges::find(plan.charges, cell, &Charge::cell);
      if (charge == plan.charges.end()) charge = plan.charges.insert(charge, {cell});
      charge->amount += needs_.AmountOf(part, part.asks[i], plan.shrunk_to);
      if ((option.lacking >> i & 1U) != 0) plan.lacking.push_back(cell);
    }
  }

  const Preemptor& who_;
  const ClusterQueue& queue_;
  const Needs& needs_;
  bool may_preempt_;
  bool planned_only_;  // What is held now is the same, or does not matter.
  std::span<const size_t> resume_at_;
  std::vector<Victim> victims_;
};

void PlanLargestSize(Planner planner, const Needs& needs, Plan& plan) {
  if (planner.Make(std::nullopt, plan) || !needs.elastic) return;
  // By halving, for the fewest pods to cut.
  Plan smaller;
  int32_t low = 0;
  int32_t high = needs.elastic->most - needs.elastic->least;
  while (low <= high) {
    const int32_t cut = high - (high - low) / 2;
    if (planner.Make(needs.elastic->most - cut, smaller)) {
      std::swap(plan, smaller);
      high = cut - 1;
    } else if (cut == high) {
      return;
    } else {
      low = cut + 1;
    }
  }
}

}  // namespace

void MakePlan(const Preemptor& who, const Needs& needs, bool may_preempt,
              std::span<const size_t> resume_at, Plan& plan) {
  const Mode mode = may_preempt ? Mode::kMayPreempt : Mode::kNoPreempting;
  PlanLargestSize({who, needs, mode, resume_at}, needs, plan);
}

void MakePlanForLater(const Preemptor& who, const Needs& needs, Plan& plan) {
  PlanLargestSize({who, needs, Mode::kForLater, {}}, needs, plan);
}

void MakePlanOfSize(const Preemptor& who, const Needs& needs, bool may_preempt, int32_t size,
                    Plan& plan) {
  Planner(who, needs, may_preempt ? Mode::kMayPreempt : Mode::kNoPreempting, {}).Make(size, plan);
}

Admission AdmissionBy(const Plan& plan, const Shape& shape, const Needs& needs,
                      const Layout& layout) {
  Admission admission;
  admission.pod_sets.reserve(shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    const int32_t count = needs.CountOf(i, plan.shrunk_to);
    admission.pod_sets.push_back({.name = shape[i].name,
                                  .count = count,
                                  .shrunk = count < needs.counts[i],
                                  .devices = shape[i].devices});
  }
  for (size_t i = 0; i < needs.parts.size(); ++i) {
    const Needs::Part& part = needs.parts[i];
    const Layout::Group& group = layout.groups[part.group];
    const ResourceFlavor& flavor = *group.flavors[plan.flavors[i]].spec;
    PodSetAssignment& pods = admission.pod_sets[part.pod_set];
    for (const Needs::Ask& ask : part.asks) {
      pods.flavors[group.resources[ask.resource]] = flavor.name;
      pods.usage[group.resources[ask.resource]] = needs.AmountOf(part, ask, plan.shrunk_to);
    }
    if (pods.levels.empty()) pods.levels = flavor.levels;
    for (const auto& [key, value] : flavor.node_labels) pods.node_labels[key] = value;
    pods.tolerations.insert(pods.tolerations.end(), flavor.tolerations.begin(),
                            flavor.tolerations.end());
  }
  for (const Charge& charge : plan.charges)
    admission.usage.emplace(*charge.cell->key, charge.amount);
  return admission;
}

}  // namespace berth::hub
