// Builds Json from yaml-cpp's events. Its Node type is no use here: it ignores quoting and merge
// keys, keeps repeated keys, and puts no limit on aliases.

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <format>
#include <istream>
#include <map>

#include "common/base/text.h"
#include "common/json/file_text.h"
#include "common/json/yaml.h"
#include "common/json/yaml_scalar.h"

namespace berth {
namespace {

// The memory that anchors and aliases may take in one file, counting kNodeBytes for each value.
constexpr size_t kAliasBytesMax = size_t{64} << 20;
constexpr size_t kNodeBytes = 64;
// The parser holds a whole flow collection as tokens, of some 300 bytes each, before it gives any.
constexpr size_t kPunctuationAheadMax = 200'000;

// yaml-cpp's events return nothing, so a handler can stop the parser only by throwing.
struct Refusal {
  Error error;
};

[[noreturn]] void Refuse(int line, std::string_view cause) {
  throw Refusal{Invalid(std::format("line {}: {}", line, cause))};
}

size_t BytesOf(const Json& value) {
  size_t bytes = kNodeBytes + value.string().size();
  for (const Json& item : value.items()) bytes += BytesOf(item);
  for (const auto& [key, member] : value.members()) bytes += key.size() + BytesOf(member);
  return bytes;
}

class YamlBuilder : public YAML::EventHandler {
 public:
  Json::Items TakeDocuments() { return std::move(documents_); }
  size_t values_built() const { return values_built_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // On a stray "," the parser yields empty documents for ever, without moving.
    if (mark.pos == last_start_) Refuse(mark.line + 1, "broken YAML: unexpected character");
    last_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add({}, mark.line + 1, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const int line = mark.line + 1;
    const bool plain = tag == "?";
    if (plain && text == "<<" && ExpectsKey()) {
      open_.back().key = text;
      open_.back().key_merges = true;
      return;
    }
    const bool typed = tag.ends_with(":int") || tag.ends_with(":float") || tag.ends_with(":bool") ||
                       tag.ends_with(":null");
    if (tag.ends_with(":binary")) Refuse(line, "!!binary is not supported; write the text itself");
    // yaml-cpp gives the escapes \_ and \N as Latin-1.
    std::optional<Json> value = plain || typed ? ResolvePlainScalar(text) : Json(AsUtf8(text));
    if (!value) Refuse(line, text + " has no JSON form; quote it if it is meant as text");
    Add(*std::move(value), line, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      Refuse(mark.line + 1, "an alias refers to the value that holds it");
    Spend(found->second, mark.line + 1);
    Add(found->second, mark.line + 1, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open({.line = mark.line + 1, .anchor = anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open({.is_map = true, .line = mark.line + 1, .anchor = anchor});
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct Container {
    bool is_map = false;
    int line = 0;
    YAML::anchor_t anchor = YAML::NullAnchor;
    Json::Items items;
    Json::Members members;
    // What "<<" brings in, each with the number of the map's own keys that came before it.
    std::map<std::string, std::pair<Json, size_t>> merged;
    std::optional<std::string> key;
    int key_line = 0;
    bool key_merges = false;
  };

  bool ExpectsKey() const { return !open_.empty() && open_.back().is_map && !open_.back().key; }

  void CheckDepth(size_t depth, int line) const {
    if (open_.size() + depth > kNestingMax) {
      Refuse(line, std::format("nested deeper than {}", kNestingMax));
    }
  }

  void Spend(const Json& copied, int line) {
    CheckDepth(copied.Depth(), line);
    alias_bytes_ += BytesOf(copied);
    if (alias_bytes_ > kAliasBytesMax) {
      Refuse(line, std::format("aliases expand to more than {} MiB", kAliasBytesMax >> 20));
    }
  }

  void Open(Container container) {
    CheckDepth(1, container.line);
    open_.push_back(std::move(container));
  }

  void Close() {
    Container closed = std::move(open_.back());
    open_.pop_back();
    if (!closed.is_map) return Add(std::move(closed.items), closed.line, closed.anchor);
    Merge(closed);
    Result<Json> map = Json::FromMembers(std::move(closed.members));
    if (!map) throw Refusal{map.error()};
    Add(*std::move(map), closed.line, closed.anchor);
  }

  // Of a list of maps, the first wins.
  static void NoteMerge(Container& map, const Json& value) {
    const Json::Items sources = value.is_array() ? value.items() : Json::Items(1, value);
    for (size_t i = sources.size(); i-- > 0;) {
      if (!sources[i].is_object()) Refuse(value.line(), "\"<<\" takes a map, or a list of maps");
      for (const auto& [key, member] : sources[i].members())
        map.merged[key] = {member, map.members.size()};
    }
  }

  // Whichever is written later wins, as in kubectl. By the YAML standard a map's own key always
  // would.
  static void Merge(Container& map) {
    for (size_t i = 0; i < map.members.size(); ++i) {
      auto entry = map.merged.extract(map.members[i].key);
      if (entry && i < entry.mapped().second)
        map.members[i].value = std::move(entry.mapped().first);
    }
    for (auto& [key, entry] : map.merged) map.members.push_back({key, std::move(entry.first)});
  }

  void Add(Json value, int line, YAML::anchor_t anchor) {
    ++values_built_;
    value.set_line(line);
    if (anchor != YAML::NullAnchor) {
      Spend(value, line);
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      if (!value.is_null()) documents_.push_back(std::move(value));
    } else if (!open_.back().is_map) {
      open_.back().items.push_back(std::move(value));
    } else if (ExpectsKey()) {
      AddKey(value);
    } else {
      AddMember(std::move(value));
    }
  }

  void AddKey(const Json& key) {
    if (key.is_null() || key.is_array() || key.is_object()) {
      Refuse(key.line(), "a key must be text; is this an unfilled {{ template }}, or a stray ':'?");
    }
    open_.back().key = key.is_string() ? key.string() : key.Dump();
    open_.back().key_line = key.line();
  }

  void AddMember(Json value) {
    Container& map = open_.back();
    if (!map.key_merges) {
      value.set_line(map.key_line);
      map.members.push_back({*std::move(map.key), std::move(value)});
    } else {
      NoteMerge(map, value);
    }
    map.key.reset();
    map.key_merges = false;
  }

  std::vector<Container> open_;
  std::map<YAML::anchor_t, Json> anchors_;
  size_t alias_bytes_ = 0;
  int last_start_ = -1;
  Json::Items documents_;
  size_t values_built_ = 0;
};

// The parser's own words do not name the characters that a user cannot see.
Error ExplainBrokenYaml(const std::string& text, const YAML::Exception& exception) {
  const std::vector<std::string> lines = Split(text, '\n');
  const int last = static_cast<int>(lines.size()) - (text.ends_with('\n') ? 1 : 0);
  const int line = std::clamp(exception.mark.line + 1, 1, last);
  const auto broken = [](int at, std::string_view cause) {
    return Invalid(std::format("line {}: broken YAML: {}", at, cause));
  };
  if (exception.msg == YAML::ErrorMsg::DOC_IN_SCALAR)
    return broken(line, "a quote is never closed");
  for (int at = std::max(1, line - 1); at <= line; ++at) {
    const std::string& content = lines[at - 1];
    if (content.substr(0, content.find_first_not_of(" \t")).contains("\t")) {
      return broken(at, "it is indented with a tab; use spaces");
    }
    if (content.contains("\u00a0")) return broken(at, "it has a no-break space; use a plain one");
  }
  return broken(line, exception.msg);
}

// Feeds the parser, and ends early if it reads too far without building anything.
class Feed : public std::streambuf {
 public:
  Feed(std::string text, const YamlBuilder& builder) : text_(std::move(text)), builder_(builder) {
    setg(text_.data(), text_.data(), text_.data());
  }

  Status status() const {
    if (punctuation_ <= kPunctuationAheadMax) return {};
    return Error{
        Code::kTooLarge,
        std::format("line {}: this is too large for YAML's flow style; use block style, or "
                    "JSON",
                    CountLines(std::string_view(eback(), egptr())))};
  }

 private:
  int_type underflow() override {
    char* const end = std::min(egptr() + 4096, text_.data() + text_.size());
    if (end == egptr() || !status()) return traits_type::eof();
    if (values_built_ != builder_.values_built()) punctuation_ = 0;
    values_built_ = builder_.values_built();
    punctuation_ +=
        std::count_if(egptr(), end, [](char c) { return std::string_view(",:[{").contains(c); });
    setg(eback(), egptr(), end);
    return traits_type::to_int_type(*gptr());
  }

  std::string text_;
  const YamlBuilder& builder_;
  size_t values_built_ = 0;
  size_t punctuation_ = 0;
};

Result<Json::Items> ParseYaml(const std::string& text) {
  // yaml-cpp accepts a quote that is still open at the end of the input, but not at an end marker.
  YamlBuilder builder;
  Feed feed(text + (text.ends_with('\n') ? "...\n" : "\n...\n"), builder);
  std::istream input(&feed);
  try {
    YAML::Parser parser(input);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const Refusal& refusal) {
    return refusal.error;
  } catch (const YAML::Exception& exception) {
    BERTH_TRY(feed.status());
    return ExplainBrokenYaml(text, exception);
  }
  BERTH_TRY(feed.status());
  return builder.TakeDocuments();
}

}  // namespace

// YAML would take some of these for text, and the error would then be about something else.
static Status CheckForForeignLines(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> kSigns[] = {
      {"\xc2\xa0", "this is indented with a no-break space, as from a web page; use plain spaces"},
      {"<<<<<<< ", "this is the mark of a merge conflict; resolve it first"},
      {"```", "this is a fence of Markdown; remove it, and the one that closes it"},
      {"<!DOCTYPE", "this is a web page; download the raw file"},
      {"<!doctype", "this is a web page; download the raw file"},
      {"<html", "this is a web page; download the raw file"}};
  for (size_t start = 0; start < text.size();
       start = std::min(text.find('\n', start), text.size()) + 1) {
    for (const auto& [sign, cause] : kSigns) {
      if (text.substr(start).starts_with(sign))
        return Invalid(std::format("line {}: {}", CountLines(text.substr(0, start)), cause));
    }
  }
  return {};
}

Result<Json::Items> ParseDocuments(std::string_view bytes) {
  BERTH_ASSIGN(const std::string text, DecodeText(bytes));
  const std::string_view start = Trim(text);
  if (!start.starts_with('{')) {
    BERTH_TRY(CheckForForeignLines(text));
    return ParseYaml(text);
  }
  Result<Json::Items> json = Json::ParseSequence(text);
  if (json) return json;
  // Flow-style YAML also starts with a brace.
  Result<Json::Items> yaml = ParseYaml(text);
  if (yaml || !Trim(start.substr(1)).starts_with('"')) return yaml;
  return json;
}

Result<Json> ParseDocument(std::string_view bytes) {
  BERTH_ASSIGN(Json::Items documents, ParseDocuments(bytes));
  if (documents.empty()) return Json();
  if (documents.size() == 1) return std::move(documents[0]);
  return Invalid(std::format("line {}: a second document starts here; the file must hold one",
                             documents[1].line()));
}

}  // namespace berth
