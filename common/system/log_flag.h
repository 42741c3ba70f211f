#pragma once

#include <CLI/CLI.hpp>

#include "common/system/log.h"

namespace berth::log {

inline void AddFormatFlag(CLI::App& app) {
  app.add_option_function<std::string>(
         "--log-format",
         [](const std::string& name) { SetFormat(name == "json" ? Format::kJson : Format::kText); },
         "How lines are written to standard error; default: text")
      ->check(CLI::IsMember({"text", "json"}));
}

}  // namespace berth::log
