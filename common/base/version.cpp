#include "common/base/version.h"

namespace berth {

std::string_view Version() { return BERTH_VERSION; }

}  // namespace berth
