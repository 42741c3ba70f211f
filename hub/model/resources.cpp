#include "hub/model/resources.h"

namespace berth::hub {

std::string FormatAmount(std::string_view resource, Quantity amount) {
  const bool in_bytes = resource.ends_with("memory") || resource.ends_with("storage") ||
                        resource.starts_with("hugepages-");
  return in_bytes ? amount.Binary() : amount.Decimal();
}

}  // namespace berth::hub
