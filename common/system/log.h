#pragma once

#include <format>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Lines on standard error, from any thread. Never pass a token, a key or a message body.
namespace berth::log {

enum class Level { kInfo, kWarning, kError };
enum class Format { kText, kJson };

// What a line is about, for a program to filter by. Its message must read well without them.
using Fields = std::vector<std::pair<std::string_view, std::string>>;

// Before there is a second thread.
void SetFormat(Format format);

// One line, without its time and its line break.
std::string Render(Format format, Level level, std::string_view message, const Fields& fields);
void Write(Level level, std::string_view message, const Fields& fields = {});

template <typename... Args>
void Info(const Fields& fields, std::format_string<Args...> format, Args&&... args) {
  Write(Level::kInfo, std::format(format, std::forward<Args>(args)...), fields);
}

template <typename... Args>
void Warn(const Fields& fields, std::format_string<Args...> format, Args&&... args) {
  Write(Level::kWarning, std::format(format, std::forward<Args>(args)...), fields);
}

// These are the fields that most lines have.
inline Fields About(std::string event) { return {{"event", std::move(event)}}; }
inline Fields About(std::string event, std::string worker) {
  return {{"event", std::move(event)}, {"worker", std::move(worker)}};
}

}  // namespace berth::log
