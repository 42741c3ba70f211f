#include "hub/cli/log_lines.h"

#include <absl/strings/ascii.h>

#include <utility>

#include "common/base/text.h"

namespace berth::cli {
namespace {

// Colours are dropped, a progress bar's returns become lines, and any other control is spelled out.
std::string ForTerminal(std::string_view line, const std::string& prefix) {
  std::string plain;
  while (line.ends_with('\r')) line.remove_suffix(1);
  for (size_t i = 0; i < line.size(); ++i) {
    const size_t end = line.substr(i, 2) == "\x1b[" ? line.find_first_not_of("0123456789;", i + 2)
                                                    : std::string_view::npos;
    if (end != std::string_view::npos && line[end] == 'm') {
      i = end;
    } else {
      plain += line[i];
    }
  }
  std::vector<std::string> rows;
  for (const std::string& row : Split(AsUtf8(plain), '\r')) {
    std::vector<std::string> cells = Split(row, '\t');
    for (std::string& cell : cells) cell = Printable(cell);
    rows.push_back(Join(cells, "\t"));
  }
  return Join(rows, "\n" + prefix);
}

}  // namespace

std::string LogLines::Take(std::string_view bytes) {
  std::string out;
  for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    const std::string_view line = bytes.substr(0, end);
    Emit(partial_.empty() ? line : partial_.append(line), /*ends=*/true, out);
    partial_.clear();
    bytes.remove_prefix(end + 1);
  }
  if (partial_.append(bytes).size() > kLineBytesMax) Emit(std::exchange(partial_, {}), false, out);
  return out;
}

// Where logs are mixed, each line must end.
std::string LogLines::TakeRest() {
  std::string out;
  if (!partial_.empty() || continues_line_)
    Emit(std::exchange(partial_, {}), !style_.prefix.empty() || style_.for_terminal, out);
  return out;
}

std::string LogLines::Resume() {
  partial_.clear();
  continues_line_ = false;
  catching_up_ = !last_time_.empty();
  repeats_left_ = lines_at_last_time_;
  return last_time_;
}

// The kubelet's timestamps are all of one width, so they compare as text.
bool LogLines::IsRepeat(std::string_view time) {
  if (catching_up_ && time < last_time_) return true;
  if (catching_up_ && time == last_time_ && repeats_left_ > 0) {
    --repeats_left_;
    return true;
  }
  catching_up_ = false;
  lines_at_last_time_ = time == last_time_ ? lines_at_last_time_ + 1 : 1;
  last_time_ = time;
  return false;
}

void LogLines::Emit(std::string_view line, bool ends, std::string& out) {
  if (!std::exchange(continues_line_, !ends)) {
    // The kubelet's own complaints, such as that a log is gone, come with no timestamp.
    const std::string_view time = line.substr(0, line.find(' '));
    const bool has_time = time.size() >= 20 && time[10] == 'T' && absl::ascii_isdigit(time[0]);
    skips_line_ = has_time && IsRepeat(time);
    if (has_time && !style_.timestamps) line.remove_prefix(std::min(time.size() + 1, line.size()));
    if (!skips_line_) out += style_.prefix;
  }
  if (skips_line_) return;
  style_.for_terminal ? out += ForTerminal(line, style_.prefix) : out += line;
  if (ends) out += '\n';
}

}  // namespace berth::cli
