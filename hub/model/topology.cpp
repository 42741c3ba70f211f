#include "hub/model/topology.h"

#include <map>

namespace berth::hub {

std::vector<Selector> TermsFor(const Levels& levels, const std::vector<Domain>& domains) {
  using enum Requirement::Operator;
  std::map<Domain, std::vector<std::string>> by_parent;
  for (const Domain& domain : domains)
    by_parent[{domain.begin(), domain.end() - 1}].push_back(domain.back());
  std::vector<Selector> terms;
  for (auto& [parent, values] : by_parent) {
    std::vector<Requirement>& all = terms.emplace_back().requirements;
    for (size_t i = 0; i < parent.size(); ++i) all.push_back({levels.at(i), kIn, {parent[i]}});
    all.push_back({levels.at(parent.size()), kIn, std::move(values)});
  }
  if (terms.empty() && !levels.empty()) terms.emplace_back();
  for (Selector& term : terms) {
    for (size_t i = term.requirements.size(); i < levels.size(); ++i)
      term.requirements.push_back({levels[i], kExists});
  }
  return terms;
}

}  // namespace berth::hub
