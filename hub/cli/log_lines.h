#pragma once

#include <string>
#include <string_view>

namespace berth::cli {

// Turns the bytes of one container's log, whose lines start with the kubelet's timestamps, into
// what is printed. The timestamps let it go on after a break with no line lost or repeated.
class LogLines {
 public:
  struct Style {
    std::string prefix;
    bool timestamps = false;
    bool for_terminal = false;  // Then nothing in the log can steer that.
  };

  // A longer line is printed in pieces.
  static constexpr size_t kLineBytesMax = size_t{1} << 20;

  explicit LogLines(Style style) : style_(std::move(style)) {}

  std::string Take(std::string_view bytes);
  // The log has ended, perhaps in the middle of a line.
  std::string TakeRest();

  // The stream has broken, and the next bytes are from the start of a second. Gives a time in that
  // second to ask from; or nothing if no line has come, and the first request is to be repeated.
  std::string Resume();

 private:
  void Emit(std::string_view line, bool ends, std::string& out);
  bool IsRepeat(std::string_view time);

  Style style_;
  std::string partial_;
  bool continues_line_ = false;
  bool skips_line_ = false;
  std::string last_time_;
  size_t lines_at_last_time_ = 0;
  size_t repeats_left_ = 0;  // Of those.
  bool catching_up_ = false;
};

}  // namespace berth::cli
