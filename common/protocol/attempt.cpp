#include "common/protocol/attempt.h"

#include <format>

#include "common/base/names.h"
#include "common/base/text.h"

namespace berth {

std::string ListOf(const std::vector<Reference>& references) {
  std::vector<std::string> items;
  items.reserve(references.size());
  for (const Reference& one : references)
    items.push_back(std::format("{}/{}", kReferenceKindNames[one.kind], one.name));
  return Join(items, ",");
}

std::vector<Reference> ReferencesIn(std::string_view list) {
  std::vector<Reference> references;
  if (list.empty()) return references;
  for (const std::string& item : Split(list, ',')) {
    const std::vector<std::string> parts = Split(item, '/');
    const std::optional<Reference::Kind> kind = kReferenceKindNames.Find(parts[0]);
    if (kind && parts.size() == 2 && CheckDnsSubdomain(parts[1]))
      references.push_back({*kind, parts[1]});
  }
  return references;
}

}  // namespace berth
