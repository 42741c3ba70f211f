#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "common/net/event_loop.h"

// What berthctl does only for a person at a terminal.
namespace berth::cli {

enum class Tint { kNone, kGood, kWarning, kBad, kBold };

bool IsTerminal(std::FILE* stream);
// The text as it is, unless `stream` is a terminal that has colours and NO_COLOR is not set.
std::string Tinted(std::string_view text, Tint tint, std::FILE* stream = stdout);
// For a status such as Running or Lost. No object's name has a capital, so none is taken for one.
Tint TintOfStatus(std::string_view word);

// One line on standard error that says what is being waited for, and for how long. It appears only
// on a terminal, and only once the wait has become noticeable. It moves while the loop runs.
class Progress {
 public:
  explicit Progress(EventLoop& loop);
  ~Progress();

  // With empty text it is hidden.
  void Set(std::string text);
  // Before anything else is printed. It comes back by itself.
  static void Erase();
  static bool IsShown();

 private:
  void Draw();

  std::string text_;
  Instant began_;
  size_t frame_ = 0;
  Timer timer_;
};

}  // namespace berth::cli
