#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace berth {

// The stored or transmitted names of an enum's values, in the enum's order.
template <typename Enum, size_t N>
struct EnumNames {
  std::array<std::string_view, N> names;

  constexpr std::string_view operator[](Enum value) const {
    return names.at(static_cast<size_t>(value));
  }

  constexpr std::optional<Enum> Find(std::string_view name) const {
    for (size_t i = 0; i < N; ++i) {
      if (names[i] == name) return static_cast<Enum>(i);
    }
    return std::nullopt;
  }
};

template <typename Enum, typename... Names>
constexpr EnumNames<Enum, sizeof...(Names)> NamesOf(Names... names) {
  return {{names...}};
}

}  // namespace berth
