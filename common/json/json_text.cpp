// Json to and from text. This is the only file that includes RapidJSON, and it leaves out
// document.h, whose Debian 12 release assigns to a const member, which GCC 16 and clang 22 reject.

#include <rapidjson/error/en.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <format>

#include "common/base/text.h"
#include "common/json/json.h"
#include "common/json/pruning.h"

namespace berth {

// Builds values from the reader's events.
class JsonBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonBuilder> {
 public:
  enum class Mode { kWhole, kWithoutManagedFields, kWithoutThoseOrDepths };

  JsonBuilder(std::string_view text, Mode mode)
      : text_(text),
        scratch_(text),
        input_(scratch_.data()),
        mode_(mode),
        line_end_(text.find('\n')),
        needs_checking_(Utf8PrefixLength(text) < text.size() || text.contains("\\u")) {
    constexpr size_t kUsualMost = 32;
    members_.reserve(kUsualMost);
    open_.reserve(kUsualMost);
  }

  Result<Json::Items> ReadAll() {
    constexpr unsigned kFlags = rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseInsituFlag |
                                rapidjson::kParseNumbersAsStringsFlag;
    // The quicker way recurses, so it is only for a depth that Open limits.
    constexpr unsigned kFlagsForAnyDepth = kFlags | rapidjson::kParseIterativeFlag;
    rapidjson::Reader reader;
    for (rapidjson::SkipWhitespace(input_); input_.Tell() < text_.size();
         rapidjson::SkipWhitespace(input_)) {
      if (mode_ == Mode::kWithoutThoseOrDepths ? reader.Parse<kFlagsForAnyDepth>(input_, *this)
                                               : reader.Parse<kFlags>(input_, *this))
        continue;
      if (!status_) return status_.error();
      return Invalid(std::format("line {}: broken JSON: {}", LineAt(input_.Tell()),
                                 rapidjson::GetParseError_En(reader.GetParseErrorCode())));
    }
    return std::move(items_);
  }

  bool Null() { return Add<std::monostate>(LineAt(input_.Tell())); }
  bool Bool(bool value) { return Add<bool>(LineAt(input_.Tell()), value); }

  // Within these three the reader works on a copy of the stream, so only `text` says where it is.
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return IsText({text, size}) && Add<std::string>(LineAt(text), text, size);
  }

  bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    const std::string_view number(text, size);
    if (const auto integer = ParseInt(number)) return Add<int64_t>(LineAt(text), *integer);
    if (const auto real = ParseReal(number)) return Add<double>(LineAt(text), *real);
    return Fail(LineAt(text), Quote(number) + " is out of range");
  }

  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (skipped_depth_ == 0) members_.emplace_back().key = {text, size};
    return IsText({text, size});
  }

  bool StartObject() { return Open(true); }
  bool StartArray() { return Open(false); }
  bool EndObject(rapidjson::SizeType /*count*/) { return Close(); }
  bool EndArray(rapidjson::SizeType /*count*/) { return Close(); }

 private:
  struct Container {
    bool is_object = false;
    int line = 0;
    size_t first = 0;  // Of its items or members.
  };

  struct OpenMember {
    std::string_view key;  // In scratch_.
    Json value;
  };

  int LineAt(const char* place) { return LineAt(place - scratch_.data()); }

  int LineAt(size_t position) {
    for (; line_end_ < position; ++line_) line_end_ = text_.find('\n', line_end_ + 1);
    return line_;
  }

  bool Fail(int line, std::string_view cause) {
    status_ = Invalid(std::format("line {}: {}", line, cause));
    return false;
  }

  bool IsText(std::string_view decoded) {
    return !needs_checking_ || Utf8PrefixLength(decoded) == decoded.size() ||
           Fail(LineAt(&decoded.front()), "this is not UTF-8, or a \\u escape is half of a pair");
  }

  bool IsAtManagedFields() const {
    const size_t depth = open_.size();
    return mode_ != Mode::kWhole && depth >= 2 && open_[depth - 1].is_object &&
           open_[depth - 2].is_object && members_.back().key == "managedFields" &&
           members_[open_.back().first - 1].key == "metadata";
  }

  bool Open(bool is_object) {
    const int line = LineAt(input_.Tell());
    if (open_.size() + skipped_depth_ >= kNestingMax && mode_ != Mode::kWithoutThoseOrDepths)
      return Fail(line, std::format("nested deeper than {}", kNestingMax));
    if (skipped_depth_ == 0) drops_key_ = !is_object && IsAtManagedFields();
    if (skipped_depth_ > 0 || drops_key_ || open_.size() == kNestingMax) {
      ++skipped_depth_;
    } else {
      open_.push_back({is_object, line, is_object ? members_.size() : items_.size()});
    }
    return true;
  }

  bool Close() {
    if (skipped_depth_ > 0) {
      if (--skipped_depth_ > 0) return true;
      if (drops_key_) members_.pop_back();
      return drops_key_ || Null();
    }
    const Container closed = open_.back();
    open_.pop_back();
    if (closed.is_object) return CloseObject(closed);
    Json::Items items(
        std::make_move_iterator(items_.begin() + static_cast<ptrdiff_t>(closed.first)),
        std::make_move_iterator(items_.end()));
    items_.resize(closed.first);
    return Add<Json::Items>(closed.line, std::move(items));
  }

  // It sorts pointers, so that each value is moved only once.
  bool CloseObject(const Container& closed) {
    order_.clear();
    for (size_t i = closed.first; i < members_.size(); ++i) order_.push_back(&members_[i]);
    if (std::ranges::adjacent_find(order_, std::greater_equal(), &OpenMember::key) !=
        order_.end()) {
      std::ranges::sort(order_, {}, &OpenMember::key);
      const auto repeated = std::ranges::adjacent_find(order_, {}, &OpenMember::key);
      if (repeated != order_.end()) {
        return Fail(std::max(repeated[0]->value.line(), repeated[1]->value.line()),
                    std::format("the key {} is given twice", Quote(repeated[0]->key)));
      }
    }
    Json::Members members;
    members.reserve(order_.size());
    for (OpenMember* member : order_)
      members.push_back({std::string(member->key), std::move(member->value)});
    members_.resize(closed.first);
    return Add<Json::Members>(closed.line, std::move(members));
  }

  template <typename T, typename... Parts>
  bool Add(int line, Parts&&... parts) {
    if (skipped_depth_ > 0) return true;
    Json& value =
        !open_.empty() && open_.back().is_object ? members_.back().value : items_.emplace_back();
    value.value_.emplace<T>(std::forward<Parts>(parts)...);
    value.line_ = line;
    return true;
  }

  std::string_view text_;
  std::string scratch_;  // Strings are unescaped in place, which is several times faster.
  rapidjson::InsituStringStream input_;
  Mode mode_;
  size_t line_end_;  // Of line_.
  int line_ = 1;
  bool needs_checking_;  // Or no string in it can be other than UTF-8.
  size_t skipped_depth_ = 0;
  bool drops_key_ = false;  // Of what is being skipped.
  std::vector<Container> open_;
  // Of all that is open, outermost first. The first items are the values at the top.
  Json::Items items_;
  std::vector<OpenMember> members_;
  std::vector<OpenMember*> order_;
  Status status_;
};

namespace {

// Copies a string whole if nothing in it needs escaping, as nearly none does.
class CompactWriter : public rapidjson::Writer<rapidjson::StringBuffer> {
 public:
  using Writer::Writer;

  void Key(const char* text, size_t size) { String(text, size); }

  void String(const char* text, size_t size) {
    unsigned char needs_escaping = 0;
    for (const unsigned char byte : std::string_view(text, size))
      needs_escaping |= static_cast<unsigned char>(kEscaped[byte]);
    if (needs_escaping != 0) return static_cast<void>(Writer::String(text, size));
    Prefix(rapidjson::kStringType);
    char* const room = os_->Push(size + 2);
    room[0] = room[size + 1] = '"';
    std::copy_n(text, size, room + 1);
  }

 private:
  static constexpr std::array<bool, 256> kEscaped = [] {
    std::array<bool, 256> escaped{};
    std::fill_n(escaped.begin(), ' ', true);
    escaped['"'] = escaped['\\'] = true;
    return escaped;
  }();
};

Result<Json> OnlyValueOf(Result<Json::Items> values) {
  BERTH_TRY(values);
  if (values->size() == 1) return std::move(values->front());
  return Invalid(std::format("line {}: expected one JSON value, found {}",
                             values->empty() ? 1 : (*values)[1].line(), values->size()));
}

template <typename Writer>
void Write(const Json& value, Writer& writer) {
  if (value.is_object()) {
    writer.StartObject();
    for (const auto& [key, member] : value.members()) {
      writer.Key(key.data(), key.size());
      Write(member, writer);
    }
    writer.EndObject();
  } else if (value.is_array()) {
    writer.StartArray();
    for (const Json& item : value.items()) Write(item, writer);
    writer.EndArray();
  } else if (value.is_string()) {
    writer.String(value.string().data(), value.string().size());
  } else if (value.is_int()) {
    writer.Int64(value.integer());
  } else if (value.is_real()) {
    // As in Go, 100000.0 becomes 100000, which an integer field accepts.
    const std::string text = FormatReal(value.real());
    writer.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  } else if (value.is_bool()) {
    writer.Bool(value.boolean());
  } else {
    writer.Null();
  }
}

template <typename Writer>
std::string DumpWith(const Json& value) {
  constexpr size_t kUsualBytes = 1024;
  rapidjson::StringBuffer buffer(nullptr, kUsualBytes);
  Writer writer(buffer);
  Write(value, writer);
  return AsUtf8({buffer.GetString(), buffer.GetSize()});
}

}  // namespace

Result<Json::Items> Json::ParseSequence(std::string_view text) {
  return JsonBuilder(text, JsonBuilder::Mode::kWhole).ReadAll();
}

Result<Json> ParsePruned(std::string_view text) {
  using enum JsonBuilder::Mode;
  Result<Json::Items> values = JsonBuilder(text, kWithoutManagedFields).ReadAll();
  if (!values) values = JsonBuilder(text, kWithoutThoseOrDepths).ReadAll();
  return OnlyValueOf(std::move(values));
}

Result<Json> Json::Parse(std::string_view text) { return OnlyValueOf(ParseSequence(text)); }

Json Json::ParseOrNull(std::string_view text) {
  Result<Json> parsed = Parse(text);
  return parsed ? *std::move(parsed) : Json();
}

std::string Json::Dump() const { return DumpWith<CompactWriter>(*this); }

std::string Json::DumpIndented() const {
  return DumpWith<rapidjson::PrettyWriter<rapidjson::StringBuffer>>(*this);
}

}  // namespace berth
