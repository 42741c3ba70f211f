// For libFuzzer. Without it, this runs the target once on each file that it is given.

#include <cstdlib>

#include "common/system/files.h"
#include "integration/fuzz/targets.h"
#include "integration/simulation/scheduler.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  static const berth::sim::Scheduler& clock = *new berth::sim::Scheduler(1, /*traces=*/false);
  static const char* const name = std::getenv("BERTH_FUZZ_TARGET");
  static const berth::fuzz::Target& target = berth::fuzz::Targets().at(name != nullptr ? name : "");
  std::ignore = clock;
  target({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

#ifndef BERTH_LIBFUZZER
int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string bytes = *berth::ReadFile(argv[i]);
    LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  }
  return argc > 1 ? 0 : 1;
}
#endif
