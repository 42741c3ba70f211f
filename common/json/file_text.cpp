#include "common/json/file_text.h"

#include <iconv.h>

#include <algorithm>
#include <format>

#include "common/base/text.h"

namespace berth {
namespace {

// Both of these take from `bytes` as much as is sound.
Result<std::string> TakeUtf16(std::string_view& bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1)
    return Invalid("line 1: cannot read UTF-16 here");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  bytes.remove_prefix(bytes.size() - in_left);
  return text;
}

std::string TakeUtf8(std::string_view& bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  std::string text(bytes.substr(0, Utf8PrefixLength(bytes)));
  bytes.remove_prefix(text.size());
  return text;
}

}  // namespace

int CountLines(std::string_view text) {
  return 1 + static_cast<int>(std::ranges::count(text, '\n'));
}

Result<std::string> DecodeText(std::string_view bytes) {
  const bool wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  BERTH_ASSIGN(std::string text, wide ? TakeUtf16(bytes) : TakeUtf8(bytes));
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  const size_t nul = text.find('\0');
  if (bytes.empty() && nul == std::string::npos) return text;
  return Invalid(std::format("line {}: this is not UTF-8 text; save the file as UTF-8",
                             CountLines(std::string_view(text).substr(0, nul))));
}

}  // namespace berth
