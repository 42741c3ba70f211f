#include "common/json/field.h"

#include <functional>

#include "common/json/yaml.h"
#include "common/testing/results.h"

namespace berth {
namespace {

TEST(Json, KeepsValuesWholeAndKeysInOrder) {
  const char* const text = R"({"b":[9223372036854775807,-0.1,"é\n\u0000"],"a":null})";
  EXPECT_EQ(Must(Json::Parse(text)).Dump(),
            R"({"a":null,"b":[9223372036854775807,-0.1,"é\n\u0000"]})");
  for (const char* broken :
       {"", "{", "[1,]", "1 2", "\"\xff\"", "1e999", R"("\udc00")", R"({"\udc00":1})"}) {
    EXPECT_THAT(Verdict(Json::Parse(broken)), HasSubstr("line 1: ")) << broken;
  }
}

TEST(Json, EscapesEveryControlCharacter) {
  for (char byte = 0; byte < ' '; ++byte) {
    const Json text = Json::Object({{std::string(1, byte), std::string(20, 'a') + byte + "\"\\"}});
    EXPECT_EQ(Must(Json::Parse(text.Dump())), text);
  }
}

TEST(Json, NamesTheLineOfARepeatedKeyAndOfABreak) {
  EXPECT_EQ(Verdict(Json::Parse("{\"b\":1,\n\"a\":2,\n\"b\":\"3\"\n}")),
            "line 3: the key \"b\" is given twice");
  EXPECT_THAT(Verdict(Json::Parse("[\n\"a\",\n\"b\\q\"]")), HasSubstr("line 3: broken JSON"));
}

TEST(Json, CanAlwaysReadWhatItWrote) {
  for (const char* bytes : {"\xff", "a\xc3", "\xed\xb0\x80", "\xc0\xaf", "\xf4\x90\x80\x80"}) {
    EXPECT_EQ(Verdict(Json::Parse(Json::Object({{bytes, bytes}}).Dump())), "ok");
  }
  EXPECT_EQ(Json("é€😀\xe9").Dump(), "\"é€😀é\"");
}

TEST(Field, NamesTheLineTheFieldAndTheCauseOfTheFirstFault) {
  const Json document = Must(ParseDocument(R"(spec:
  items:
    - size: 1
    - size: 2Gb
  labels:
    example.com/on: true
  count: "3"
  mode: fast
)"));
  const std::pair<std::function<void(const Field&)>, const char*> cases[] = {
      {[](const Field& spec) { spec["items"].Items()[1]["size"].Amount(); },
       "line 4: spec.items[1].size: \"2Gb\" is not a quantity"},
      {[](const Field& spec) { spec["labels"].StringMap(); },
       "line 6: spec.labels[example.com/on]: must be text (put it in quotes), not the boolean "
       "true"},
      {[](const Field& spec) { spec["count"].Int(0, 9); },
       "line 7: spec.count: must be a whole number, not the text \"3\""},
      {[](const Field& spec) { spec["mode"].OneOf({"Fast", "Slow"}); },
       "line 8: spec.mode: must be one of Fast, Slow, not \"fast\""},
      {[](const Field& spec) { spec.Only({"items", "labels", "count"}); },
       "line 8: spec.mode: unknown field"},
      {[](const Field& spec) { spec["labels"]["name"].Required(); },
       "line 5: spec.labels.name: is required"},
      {[](const Field& spec) { spec["items"].Items()[0]["limits"]["a.b/c"]["most"].Required(); },
       "line 3: spec.items[0].limits[a.b/c].most: is required"},
      {[](const Field& spec) { spec["items"]["size"]; },
       "line 2: spec.items: must be a map, not a list"},
      {[](const Field& spec) { spec["items"].Items(1); },
       "line 2: spec.items: has 2 items; the most is 1"},
  };
  for (const auto& [read, message] : cases) {
    Status status;
    const Field root(document, status);
    read(root["spec"]);
    root["later"].Required();
    EXPECT_THAT(Locate(document, status.error()).Text(), ::testing::StartsWith(message));
  }
}

TEST(Field, FindsLinesInJsonToo) {
  const Json document = Must(ParseDocument("{\n \"a\": [\n  1,\n  {\"b\": \"x\"}\n ]\n}"));
  EXPECT_EQ(LineOf(document, "a[0]"), 3);
  EXPECT_EQ(LineOf(document, "a[1].b"), 4);
}

}  // namespace
}  // namespace berth
