#include "common/base/quantity.h"

#include "common/testing/results.h"

namespace berth {
namespace {

Quantity Q(std::string_view text) { return Must(Quantity::Parse(text)); }

TEST(Quantity, ReadsEverySpellingExactly) {
  const struct {
    const char* text;
    const char* decimal;
  } cases[] = {
      {"0", "0"},
      {"-0", "0"},
      {"2", "2"},
      {"+2", "2"},
      {"007", "7"},
      {"500m", "500m"},
      {"0.5", "500m"},
      {".5", "500m"},
      {"5.", "5"},
      {"1000m", "1"},
      {"1.5k", "1500"},
      {"100u", "100u"},
      {"3n", "3n"},
      {"12e6", "12M"},
      {"12E6", "12M"},
      {"12e+6", "12M"},
      {"12e-3", "12m"},
      {"1E", "1E"},
      {"1Ki", "1024"},
      {"0.5Ki", "512"},
      {"1.1Gi", "1181116006400m"},
      {"1Ei", "1152921504606846976"},
      {"-1.5", "-1500m"},
      {" 2 ", "2"},
      {"0e999999", "0"},
      {"9223372036854775807", "9223372036854775807"},
  };
  for (const auto& c : cases) EXPECT_EQ(Q(c.text).Decimal(), c.decimal) << c.text;
}

TEST(Quantity, RoundsWhatIsFinerThanABillionthAwayFromZero) {
  EXPECT_EQ(Q("0.1n").Decimal(), "1n");
  EXPECT_EQ(Q("-0.1n").Decimal(), "-1n");
  EXPECT_EQ(Q("1e-999999").Decimal(), "1n");
  EXPECT_EQ(Q("1.0000000001").Decimal(), "1000000001n");
  EXPECT_EQ(Q("1.0000000000").Decimal(), "1");
  EXPECT_EQ(Q("0.999999999999999999999999999999999999999Ei"), Q("1Ei"));
}

TEST(Quantity, RefusesWhatIsNotOne) {
  for (const char* text : {"", "m", ".", "-", "1 Gi", "1GB", "1gi", "1K", "1,5", "1.2.3", "1e",
                           "1e1.5", "1e+-3", "0x10", "1Mi5", "--1", "NaN"}) {
    EXPECT_THAT(Verdict(Quantity::Parse(text)), HasSubstr("is not a quantity")) << text;
  }
}

TEST(Quantity, NeverWraps) {
  for (const char* text : {"9223372036854775808", "10E", "1e19", "1e40", "1e999999", "-1e40",
                           "340282366920938463463374607431768211457"}) {
    EXPECT_THAT(Verdict(Quantity::Parse(text)), HasSubstr("too large")) << text;
  }
  EXPECT_EQ(Q("8Ei"), Quantity::Max());
  EXPECT_EQ(Q("3E").Times(3), Q("9E"));
  EXPECT_EQ(Q("3E").Times(4), std::nullopt);
  EXPECT_EQ(Quantity::Max().Times(std::numeric_limits<int64_t>::max()), std::nullopt);
  EXPECT_GT(Quantity::Max() + Quantity::Max(), Quantity::Max());
}

TEST(Quantity, AddsWithoutDrift) {
  Quantity total;
  for (int i = 0; i < 10; ++i) total += Q("0.1");
  EXPECT_EQ(total, Q("1"));
  EXPECT_EQ(Q("1Gi") - Q("1G"), Q("73741824"));
}

TEST(Quantity, MultipliesAndDividesExactly) {
  const auto of = [](const char* text) { return Must(Quantity::Parse(text)); };
  EXPECT_EQ(of("1500m").Times(of("2.5")), of("3750m"));
  EXPECT_EQ(of("1Ei").Times(of("-0.5")), of("-512Pi"));
  EXPECT_EQ(Quantity::Max().Times(of("1001m")), std::nullopt);
  EXPECT_EQ(Quantity::Max().Times(Quantity::Max()), std::nullopt);
  EXPECT_EQ(of("9Gi").Fraction(2, 3), of("6Gi"));
  EXPECT_EQ(of("1").Fraction(1, 3), of("333333334n"));
  EXPECT_EQ(of("0").Fraction(0, 0), of("0"));
  EXPECT_EQ(Quantity::Near(0.12349), of("123m"));
  EXPECT_EQ(Quantity::Near(1e300), Quantity::Max());
}

TEST(Quantity, RoundsUpOnRequest) {
  EXPECT_EQ(Q("1n").RoundedUpToMilli(), Q("1m"));
  EXPECT_EQ(Q("2m").RoundedUpToMilli(), Q("2m"));
  EXPECT_EQ(Q("1.1Gi").RoundedUpToUnit(), Q("1181116007"));
}

TEST(Quantity, PrintsBytesAsPeopleWroteThem) {
  for (const char* text : {"4Gi", "1536Mi", "500M", "1G", "1000Mi", "1025", "0"}) {
    EXPECT_EQ(Q(text).Binary(), text);
  }
}

}  // namespace
}  // namespace berth
