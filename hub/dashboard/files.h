#pragma once

#include <span>
#include <string_view>

// The files of page/, compiled in as they are.
namespace berth::dashboard {

struct File {
  std::string_view name;
  std::string_view text;
};

std::span<const File> Files();

}  // namespace berth::dashboard
