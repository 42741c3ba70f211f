#include "common/base/names.h"
#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/protocol/codec.h"
#include "common/protocol/messages.h"

namespace berth::protocol {
namespace {

// Any other failure is the worker's own.
constexpr std::pair<Code, std::string_view> kFailureNames[] = {
    {Code::kNotFound, "NotFound"}, {Code::kConflict, "NotYet"}, {Code::kBusy, "Busy"}};

int64_t ReadInquiryId(const Field& root) { return root["id"].Required().Int(1, INT64_MAX); }

std::optional<int64_t> ReadCount(const Field& field) {
  return field.present() ? std::optional(field.Int(0, INT64_MAX)) : std::nullopt;
}

}  // namespace

Json ToJson(const Inquiry& message) {
  Json json = Identify(message.attempt, message.object);
  json.At("type") = "inquiry";
  json.At("id") = message.id;
  if (!message.selector.empty()) json.At("selector") = message.selector;
  if (!message.log) return json;
  const LogOptions& options = *message.log;
  Json& log = json.At("log") = Json::Object({{"pod", options.pod},
                                             {"container", options.container},
                                             {"follow", options.follow},
                                             {"timestamps", options.timestamps},
                                             {"previous", options.previous},
                                             {"sinceTime", options.since_time}});
  if (options.tail_lines) log.At("tailLines") = *options.tail_lines;
  if (options.since_seconds) log.At("sinceSeconds") = *options.since_seconds;
  return json;
}

Inquiry ReadInquiry(const Field& root) {
  Inquiry inquiry{ReadInquiryId(root), ReadId(root), ReadObject(root), root["selector"].String()};
  const Field log = root["log"];
  if (!log.present()) return inquiry;
  inquiry.log = {log["pod"].Required().String(CheckDnsSubdomain),
                 log["container"].String(),
                 log["follow"].Bool(),
                 log["timestamps"].Bool(),
                 log["previous"].Bool(),
                 ReadCount(log["tailLines"]),
                 ReadCount(log["sinceSeconds"]),
                 log["sinceTime"].String()};
  return inquiry;
}

// A log need not be text, so it travels in base64.
Json ToJson(const AnswerPart& message) {
  Json json = Json::Object({{"type", "answer"}, {"id", message.id}});
  if (!message.bytes.empty()) json.At("bytes") = Base64(message.bytes);
  if (message.last) json.At("last") = true;
  if (message.outcome) return json;
  json.At("error") = message.outcome.error().Text();
  for (const auto& [code, name] : kFailureNames) {
    if (code == message.outcome.error().code) json.At("reason") = name;
  }
  return json;
}

AnswerPart ReadAnswerPart(const Field& root) {
  std::optional<std::string> bytes = DecodeBase64(Bounded(root["bytes"], 2 * kAnswerPartBytesMax));
  if (!bytes) root["bytes"].Fail("must be base64");
  AnswerPart part{ReadInquiryId(root), std::move(bytes).value_or(""), root["last"].Bool()};
  if (!root["error"].present()) return part;
  Error error = Unavailable(Truncate(root["error"].String(), kReportMessageBytesMax));
  for (const auto& [code, name] : kFailureNames) {
    if (name == root["reason"].String()) error.code = code;
  }
  part.outcome = std::move(error);
  return part;
}

Json ToJson(const PartNoted& message) {
  return Json::Object(
      {{"type", "noted"}, {"id", message.id}, {"how", kHowNotedNames[message.how]}});
}

PartNoted ReadPartNoted(const Field& root) {
  return {ReadInquiryId(root), root["how"].Required().As(kHowNotedNames)};
}

}  // namespace berth::protocol
