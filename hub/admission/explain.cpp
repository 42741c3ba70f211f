#include "hub/admission/explain.h"

#include <format>

#include "common/base/text.h"
#include "hub/model/queue_names.h"

namespace berth::hub {
namespace {

using enum Wait::Cause;

Wait WhyShort(const Cell& cell, Quantity wanted) {
  const Quantity free = cell.Room();
  if (wanted <= free) return {};
  const auto say = [&](Quantity amount) { return FormatAmount(cell.key->resource, amount); };
  const bool ever = wanted <= cell.reach;
  std::string has = ever ? std::format("{} of {} free", say(free), say(cell.reach))
                         : std::format("a quota of only {}", say(cell.reach));
  if (cell.reach != cell.nominal) has += ", counting what the queue may borrow";
  if (ever && free < cell.Room(kHeld)) has += ", as more is kept for a job that has preempted";
  const std::string amount =
      wanted > Quantity::Max() ? "more than " + say(Quantity::Max()) : say(wanted);
  return {ever ? kWaitingForQuota : kExceedsMaxQuota,
          std::format(
              "the job needs {} {}, and {} has {}", amount, cell.key->resource,
              cell.key->flavor == kFleetFlavor ? "the queue" : "flavor " + Quote(cell.key->flavor),
              has)};
}

}  // namespace

Wait WhyUnsuitable(const Layout& layout, const ResourceFlavor& flavor, const PodSet& pods) {
  if (!TopologySuits(layout, flavor, pods)) {
    const std::string why = !pods.topology ? "is only for pods that ask for a topology"
                            : flavor.levels.empty()
                                ? "has no topologyName"
                                : "has no topology level " + Quote(pods.topology->level);
    return {kNoMatchingFlavor, std::format("flavor {} {}", Quote(flavor.name), why)};
  }
  if (const Taint* const taint = UntoleratedTaint(flavor, pods)) {
    return {kNoMatchingFlavor,
            std::format("the pods do not tolerate the taint {}={}:{} of flavor {}", taint->key,
                        taint->value, taint->effect, Quote(flavor.name))};
  }
  return {kNoMatchingFlavor, std::format("the pods' node selector or affinity rules out flavor {}",
                                         Quote(flavor.name))};
}

Wait ExplainMisfit(const Shape& shape, const Needs& needs, const Layout& layout,
                   const std::set<std::string>& not_flavors) {
  if (!needs.uncovered.empty())
    return {kNoMatchingFlavor, "it has no quota for " + needs.uncovered};
  std::map<const Cell*, Quantity> taken;  // Never iterated.
  for (const Needs::Part& part : needs.parts) {
    const auto& flavors = layout.groups[part.group].flavors;
    Wait::Cause most_hopeful = kNone;
    std::vector<std::string> reasons;
    for (const Layout::Flavor& flavor : flavors) {
      const bool suits = (part.suitable >> reasons.size() & 1U) != 0;
      Wait why = suits ? Wait() : WhyUnsuitable(layout, *flavor.spec, shape[part.pod_set]);
      if (not_flavors.contains(flavor.spec->name))
        why = {kNoMatchingFlavor,
               std::format("an AdmissionCheck keeps it off flavor {}", Quote(flavor.spec->name))};
      std::map<const Cell*, Quantity> with_it = taken;
      for (const Needs::Ask& ask : part.asks) {
        const Cell* const cell = flavor.cells[ask.resource];
        Wait shortage =
            WhyShort(*cell, with_it[cell] += needs.AmountOf(part, ask, needs.smallest()));
        if (why.cause == kNone ||
            (why.cause == kWaitingForQuota && shortage.cause == kExceedsMaxQuota))
          why = std::move(shortage);
      }
      if (why.cause == kNone) {
        taken = std::move(with_it);
        break;
      }
      most_hopeful = std::max(most_hopeful, why.cause);
      reasons.push_back(std::move(why.message));
    }
    if (reasons.size() < flavors.size()) continue;
    int64_t fewest = 0;
    for (size_t i = 0; i < shape.size(); ++i) fewest += needs.CountOf(i, needs.smallest());
    const std::string size =
        needs.elastic ? std::format("even with {}, ", Count(fewest, "pod")) : "";
    return {most_hopeful, size + Join(reasons, "; ")};
  }
  return {};
}

}  // namespace berth::hub
