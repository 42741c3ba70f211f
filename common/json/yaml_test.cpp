#include "common/json/yaml.h"

#include "common/json/pruning.h"
#include "common/testing/results.h"

namespace berth {
namespace {

// The documents as one JSON list, or the error.
std::string Read(std::string_view text) {
  const Result<Json::Items> documents = ParseDocuments(text);
  return documents ? Json(*documents).Dump() : documents.error().Text();
}

TEST(Yaml, ResolvesScalarsAsKubectlDoes) {
  const std::pair<const char*, const char*> cases[] = {
      {"1", "1"},
      {"'1'", R"("1")"},
      {R"("true")", R"("true")"},
      {"true", "true"},
      {"yes", "true"},
      {"Off", "false"},
      {"n", "false"},
      {"~", "null"},
      {"", "null"},
      {"'null'", R"("null")"},
      {"010", "8"},
      {"0o10", "8"},
      {"0x1F", "31"},
      {"1_000", "1000"},
      {"-7", "-7"},
      {"0.5", "0.5"},
      {"1e3", "1000"},
      {"2.0", "2"},
      {"1.10", "1.1"},
      {"1.2.3", R"("1.2.3")"},
      {"500m", R"("500m")"},
      {"1e", R"("1e")"},
      {"1:30", R"("1:30")"},
      {"2026-01-01", R"("2026-01-01")"},
      {"!!str 1", R"("1")"},
      {"!!int '1'", "1"},
      {"|\n  1", R"("1\n")"},
      {">-\n  a\n  b", R"("a b")"},
      {R"("\_\N\xe9")", "\"\u00a0\u0085\u00e9\""},
      {"infinity", R"("infinity")"},
      {"_1", R"("_1")"},
  };
  for (const auto& [yaml, json] : cases) {
    EXPECT_EQ(Read(std::string("k: ") + yaml + "\n"), std::string(R"([{"k":)") + json + "}]")
        << yaml;
  }
}

TEST(Yaml, KeepsABlockScalarAtTheEndOfAFileAsItIs) {
  EXPECT_EQ(Read("k: |\n  a\n"), R"([{"k":"a\n"}])");
  EXPECT_EQ(Read("k: |-\n  a"), R"([{"k":"a"}])");
  EXPECT_EQ(Read("k: |\r\n  a\r\n  b\r\n"), R"([{"k":"a\nb\n"}])");
}

TEST(Yaml, ReadsFilesAsPeopleSaveThem) {
  using namespace std::string_view_literals;
  for (const std::string_view text :
       {"a: 1\n---\nb: 2"sv, "---\n# one\na: 1 # two\n---\n---\n# none\n---\nb: 2\n...\n"sv,
        "a: 1\r\n---\r\nb: 2\r\n"sv, "a: 1 # one\r---\rb: 2\r"sv,
        "\xef\xbb\xbf"
        "a: 1\n--- # next\nb: 2\n"sv,
        R"({"a":1} {"b":2})"sv, "\xef\xbb\xbf{\r\n\t\"a\": 1\r\n}\r\n{\"b\":2}"sv,
        "{a: 1}\n---\n{b: 2}"sv, "{\"a\": 1}\n---\n{\"b\": 2}"sv,
        "%YAML 1.1\n---\na: 1\n---\nb: 2"sv,
        "\xff\xfe"
        "a\0:\0 \0"
        "1\0\n\0-\0-\0-\0\n\0b\0:\0 \0"
        "2\0"sv}) {
    EXPECT_EQ(Read(text), R"([{"a":1},{"b":2}])") << text;
  }
  EXPECT_EQ(Read(""), "[]");
  EXPECT_EQ(Read("# nothing\n"), "[]");
}

TEST(Yaml, ResolvesAnchorsAndMergeKeys) {
  EXPECT_EQ(Read("a: &x [1]\nb: *x"), R"([{"a":[1],"b":[1]}])");
  const Json merged = Must(ParseDocument(R"(
    one: &one {a: 1, b: 1}
    two: &two {b: 2, c: 2}
    own: {b: 0, <<: *one, a: 0}
    list: {<<: [*one, *two], c: 3}
    quoted: {"<<": 1})"));
  EXPECT_EQ(merged["own"].Dump(), R"({"a":0,"b":1})");
  EXPECT_EQ(merged["list"].Dump(), R"({"a":1,"b":1,"c":3})");
  EXPECT_EQ(merged["quoted"].Dump(), R"({"<<":1})");
}

TEST(Yaml, NamesTheLineAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"a: 1\nb: [1, 2\nc: 3\n", "broken YAML"},
      {"a: 1\n b: 2\n", "line 2: broken YAML"},
      {"a:\n\tb: 1\n", "line 2: broken YAML: it is indented with a tab"},
      {"a:\u00a01\nb: 2\n", "line 1: broken YAML: it has a no-break space"},
      {"a: 1\nb: \"open\n", "line 2: broken YAML: a quote is never closed"},
      {"a: 1\nb: 2\na: 3\n", "line 3: the key \"a\" is given twice"},
      {"a: *nowhere\n", "line 1: broken YAML"},
      {"a: &a [*a]\n", "line 1: an alias refers to the value that holds it"},
      {"a: 1\nb: {<<: 3}\n", "line 2: \"<<\" takes a map"},
      {"a: 1\nb: {{ name }}\n", "line 2: a key must be text"},
      {"a: .inf\n", "line 1: .inf has no JSON form"},
      {",", "line 1: broken YAML"},
      {"a: 1\nb: caf\xe9\n", "line 2: this is not UTF-8"},
      {"{\n\"a\": 1\n\"b\": 2}", "line 3: broken JSON"},
      {"{\"a\": 1,\n\"a\": 2}", "line 2: the key \"a\" is given twice"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(Read(text), HasSubstr(error)) << text;
}

TEST(Yaml, BoundsAFlowCollectionThatTheParserMustHoldWholeAndNoOther) {
  std::string flow = "[";
  std::string block;
  for (int i = 0; i < 250'000; ++i) {
    flow += "a,";
    block += "- a: b\n";
  }
  EXPECT_THAT(Verdict(ParseDocument(flow + "]")), HasSubstr("too large for YAML's flow style"));
  EXPECT_EQ(Must(ParseDocument(block)).items().size(), 250'000);
}

TEST(Json, PruningKeepsAllThatIsNotTooDeep) {
  std::string deep = "1";
  for (int i = 0; i < 1000; ++i) deep.insert(0, R"({"a":[)").append("]}");
  const Json pruned = Must(ParsePruned(R"({"deep":)" + deep + R"(,"later":2})"));
  EXPECT_EQ(pruned.Depth(), kNestingMax);
  EXPECT_EQ(pruned["later"].integer(), 2);
  const std::string opened(1'000'000, '[');
  EXPECT_EQ(Must(ParsePruned(opened + std::string(opened.size(), ']'))).Depth(), kNestingMax);
  EXPECT_THAT(Verdict(ParsePruned(opened)), HasSubstr("broken JSON"));
}

TEST(Json, PruningDropsOnlyTheManagedFieldsOfMetadata) {
  const char* const text = R"({"data":{"managedFields":[1]},
      "items":[{"metadata":{"a":1,"managedFields":[{"f":{"g":[2]}}],"name":"x"}}]})";
  EXPECT_EQ(Must(ParsePruned(text)).Dump(),
            R"({"data":{"managedFields":[1]},"items":[{"metadata":{"a":1,"name":"x"}}]})");
  EXPECT_THAT(Must(Json::Parse(text)).Dump(), HasSubstr(R"("managedFields":[{"f")"));
}

TEST(Yaml, BoundsNestingAndAliases) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(ParseDocuments(nested(kNestingMax)).has_value());
  EXPECT_THAT(Read(nested(kNestingMax + 1)), HasSubstr("nested deeper"));
  EXPECT_THAT(Read(nested(100'000)), HasSubstr("nested deeper"));
  EXPECT_THAT(Read("a: &a " + nested(60) + "\nb: " + nested(60).insert(60, "*a")),
              HasSubstr("nested deeper"));
  EXPECT_THAT(Verdict(Json::Parse(nested(1'000'000))), HasSubstr("nested deeper"));

  std::string bomb = "a0: &a0 [x]\n";
  for (int i = 1; i < 40; ++i) {
    const std::string last = "*a" + std::to_string(i - 1);
    const std::string next = "a" + std::to_string(i);
    for (const std::string& part :
         {next, ": &" + next, " [" + last, ", " + last, std::string("]\n")})
      bomb += part;
  }
  EXPECT_THAT(Read(bomb), HasSubstr("aliases expand to more than"));
}

TEST(Yaml, WritesWhatReadsBackTheSame) {
  Json value = Must(
      Json::Parse(R"({"int":1,"real":0.25,"nil":null,"no":false,"map":{},"list":[[],{"1":2}]})"));
  for (const char* text :
       {"",           "1",   "1.0",   "true",         "n",    "null", "~",    "010",
        "a: b",       "#x",  " pad ", "two\nlines\n", "- x",  "é",    "\x1b", "<<",
        "2026-01-01", "---", "*a",    "\"",           "0x1f", ".inf"}) {
    value.At("texts").Push(text);
    value.At("keys").At(text) = 1;
  }
  EXPECT_EQ(Must(ParseDocument(DumpYaml(value))).Dump(), value.Dump());
}

// Stored digests cover this text, so it must equal what the first release wrote.
TEST(Json, WritesRealsWithAnExponentOnlyWhenVerySmallOrLarge) {
  const std::pair<double, const char*> cases[] = {
      {0.0, "0"},
      {2.0, "2"},
      {-0.1, "-0.1"},
      {1e5, "100000"},
      {1e15, "1000000000000000"},
      {1e16, "1e+16"},
      {1e-4, "0.0001"},
      {9.5e-5, "9.5e-05"},
      {-1.7976931348623157e308, "-1.7976931348623157e+308"}};
  for (const auto& [value, expected] : cases) EXPECT_EQ(Json(value).Dump(), expected);
}

}  // namespace
}  // namespace berth
