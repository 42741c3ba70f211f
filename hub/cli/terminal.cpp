#include "hub/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <format>

#include "common/base/enum_names.h"
#include "common/base/text.h"
#include "common/system/clock.h"
#include "common/system/files.h"

namespace berth::cli {
namespace {

bool progress_is_drawn = false;

bool TakesEscapes(std::FILE* stream) {
  return IsTerminal(stream) && Environment("TERM").value_or("dumb") != "dumb";
}

size_t ColumnsOfTerminal() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 20 ? size.ws_col : 80;
}

}  // namespace

bool IsTerminal(std::FILE* stream) { return ::isatty(::fileno(stream)) == 1; }

std::string Tinted(std::string_view text, Tint tint, std::FILE* stream) {
  constexpr auto kCodes = NamesOf<Tint>("", "32", "33", "31", "1");
  if (tint == Tint::kNone || !TakesEscapes(stream) || Environment("NO_COLOR"))
    return std::string(text);
  return std::format("\x1b[{}m{}\x1b[0m", kCodes[tint], text);
}

Tint TintOfStatus(std::string_view word) {
  const auto is_among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word.substr(0, word.find(','))) > 0;
  };
  if (is_among({"Failed", "FAILED", "Lost", "Disconnected", "ClusterUnreachable", "OOMKilled",
                "Error", "ErrImagePull", "ImagePullBackOff", "CrashLoopBackOff"}))
    return Tint::kBad;
  if (is_among({"Pending", "Suspended", "Checking", "Stopping", "Stopped", "Terminating", "Warning",
                "WARNING", "NotJoined", "FailedScheduling"}) ||
      word.starts_with("Ready,"))
    return Tint::kWarning;
  return is_among({"Running", "Complete", "Succeeded", "Ready", "Active", "OK"}) ? Tint::kGood
                                                                                 : Tint::kNone;
}

Progress::Progress(EventLoop& loop) : began_(Now()), timer_(loop) {
  if (IsShown()) timer_.Start(400ms, [this] { Draw(); });
}

Progress::~Progress() { Erase(); }

bool Progress::IsShown() { return TakesEscapes(stderr); }

void Progress::Set(std::string text) {
  text_ = std::move(text);
  if (text_.empty()) Erase();
}

void Progress::Erase() {
  if (std::exchange(progress_is_drawn, false)) std::fputs("\r\x1b[K", stderr);
}

void Progress::Draw() {
  timer_.Start(120ms, [this] { Draw(); });
  if (text_.empty()) return;
  const std::string line =
      std::format("{} {} {}", "|/-\\"[frame_++ % 4], FormatAge(Now() - began_), Printable(text_));
  // A line that wrapped could not be erased.
  std::fputs(std::format("\r{}\x1b[K", Truncate(line, ColumnsOfTerminal() - 4)).c_str(), stderr);
  progress_is_drawn = true;
}

}  // namespace berth::cli
