#include "hub/api/sight.h"

#include "hub/api/present.h"

namespace berth::hub {

void Sight::Find(const Services& services, const Call& call, const std::string& ns,
                 const std::string& fallback, std::function<Status(const Sight&)> then) {
  std::set<std::string> namespaces = {ns};
  if (ns.empty()) {
    namespaces.insert(fallback);
    namespaces.insert(call.caller.token.namespaces.begin(), call.caller.token.namespaces.end());
  }
  std::map<Permission, std::pair<Kind, std::string>> questions;
  std::set<Permission> permissions;
  for (const KindInfo& info : AllKinds()) {
    if (info.kind != Kind::kJob && !(IsQueued(info.kind) && services.engine.HasAny(info.kind)))
      continue;
    for (const std::string& one : namespaces)
      questions[*permissions.insert(PermissionTo("list", {info.kind, one})).first] = {info.kind,
                                                                                      one};
  }
  services.WithWhatIsAllowed(
      call, std::move(permissions),
      [questions, then = std::move(then)](const std::set<Permission>& allowed) {
        Sight sight;
        for (const Permission& one : allowed) sight.listable_.insert(questions.at(one));
        return then(sight);
      });
}

bool Sight::CoversAnyIn(const std::string& ns) const {
  return std::ranges::any_of(
      listable_, [&](const auto& entry) { return entry.second.empty() || entry.second == ns; });
}

std::set<Kind> Sight::kinds() const {
  std::set<Kind> all;
  for (const auto& [kind, ns] : listable_) all.insert(kind);
  return all;
}

Json Sight::Name(const Core& core, ObjectId job) const {
  const Workload* const known = core.FindJob(job);
  return known != nullptr && Covers(known->spec) ? PresentJobName(known->spec) : Json();
}

}  // namespace berth::hub
