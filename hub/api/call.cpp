#include "hub/api/call.h"

#include <format>

#include "common/base/text.h"
#include "common/kube/api.h"

namespace berth::hub {

HttpResponse JsonResponse(const Json& body, int status) {
  return {status, {{"Content-Type", "application/json"}}, body.Dump() + "\n"};
}

HttpResponse ErrorResponse(const Error& error) {
  HttpResponse response = JsonResponse(StatusObjectOf(error), HttpStatusOf(error.code));
  if (error.code == Code::kBusy) response.headers.Add("Retry-After", "1");
  return response;
}

std::string Call::Text(std::string_view parameter) const {
  const auto found = query.find(parameter);
  return found == query.end() ? "" : found->second;
}

Result<bool> Call::Flag(std::string_view parameter) const {
  const std::string text = Text(parameter);
  if (!query.contains(parameter) || text == "false" || text == "0") return false;
  if (text.empty() || text == "true" || text == "1") return true;
  return Invalid(
      std::format("the parameter {} must be true or false, not {}", parameter, Quote(text)));
}

Result<int64_t> Call::Number(std::string_view parameter, int64_t least, int64_t absent) const {
  const std::string text = Text(parameter);
  if (text.empty()) return absent;
  const std::optional<int64_t> number = ParseInt(text);
  if (number && *number >= least) return *number;
  return Invalid(std::format("the parameter {} must be a whole number from {}, not {}", parameter,
                             least, Quote(text)));
}

Result<std::optional<Instant>> Call::Time(std::string_view parameter) const {
  const std::string text = Text(parameter);
  const std::optional<Instant> time = ParseTime(text);
  if (text.empty() || time) return time;
  return Invalid(std::format("the parameter {} must be a time like 2026-01-31T12:00:00Z, not {}",
                             parameter, Quote(text)));
}

std::string Call::Namespace() const {
  const std::string given = ns.empty() ? Text("namespace") : ns;
  return given.empty() ? "default" : given;
}

void Call::Reply(const Result<Json>& answer) const {
  exchange->Reply(answer ? JsonResponse(*answer) : ErrorResponse(answer.error()));
}

Status SayOk(const Call& call) {
  call.exchange->Reply({200, {{"Content-Type", "text/plain"}}, "ok"});
  return {};
}

}  // namespace berth::hub
