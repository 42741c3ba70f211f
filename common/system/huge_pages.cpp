// Linked into each program that uses mimalloc. Beside a large backlog the core waits mostly for
// memory, and transparent huge pages shorten that. Each thread's first part of the heap is left as
// it is, so a small hub stays small.

#include <mimalloc.h>

#include <cstdlib>
#include <fstream>
#include <string>

namespace berth {
namespace {

bool HasPoolOf(const std::string& size) {
  for (const char* setting : {"/nr_hugepages", "/nr_overcommit_hugepages"}) {
    int64_t pages = 0;
    std::ifstream("/sys/kernel/mm/hugepages/hugepages-" + size + setting) >> pages;
    if (pages > 0) return true;
  }
  return false;
}

// Where the node has a pool of huge pages, mimalloc would take from that instead, and a pod that
// has no share of it is killed as it touches one. Without sysfs there is no telling.
[[gnu::constructor]] void UseTransparentHugePages() {
  if (std::getenv("MIMALLOC_LARGE_OS_PAGES") == nullptr &&
      std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled") && !HasPoolOf("2048kB") &&
      !HasPoolOf("1048576kB"))
    mi_option_enable(mi_option_large_os_pages);
}

}  // namespace
}  // namespace berth
