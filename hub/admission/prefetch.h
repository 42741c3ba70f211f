#pragma once

#include <cstddef>
#include <span>

namespace berth::hub {

// Starts to fetch objects that are about to be read all over. Beside a large backlog they are
// seldom in a cache, and their lines would otherwise be waited for one after another.
template <typename T>
void Prefetch(const T* first, size_t count = 1) {
  constexpr size_t kLineBytes = 64;
  const std::span<const std::byte> bytes = std::as_bytes(std::span(first, count));
  for (size_t at = 0; at < bytes.size(); at += kLineBytes) __builtin_prefetch(&bytes[at]);
}

}  // namespace berth::hub
