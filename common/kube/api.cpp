#include "common/kube/api.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/json/pruning.h"

namespace berth {
namespace {

struct Mapping {
  Code code;
  int status;
  const char* reason;
};

constexpr Mapping kMappings[] = {
    {Code::kInvalid, 422, "Invalid"},           {Code::kInvalid, 400, "BadRequest"},
    {Code::kUnauthorized, 401, "Unauthorized"}, {Code::kForbidden, 403, "Forbidden"},
    {Code::kNotFound, 404, "NotFound"},         {Code::kConflict, 409, "Conflict"},
    {Code::kExpired, 410, "Expired"},           {Code::kTooLarge, 413, "RequestEntityTooLarge"},
    {Code::kBusy, 429, "TooManyRequests"},      {Code::kUnavailable, 503, "ServiceUnavailable"},
    {Code::kInternal, 500, "InternalError"},
};

const Mapping& MappingOf(Code code) { return *std::ranges::find(kMappings, code, &Mapping::code); }

}  // namespace

ApiRequest MergePatch(std::string target, const Json& patch) {
  return {.method = "PATCH",
          .target = std::move(target),
          .body = patch.Dump(),
          .content_type = "application/merge-patch+json"};
}

ApiRequest JsonPatch(std::string target, std::initializer_list<PatchOperation> operations) {
  Json list;
  for (const auto& [op, path, value] : operations)
    list.Push(Json::Object({{"op", op}, {"path", path}, {"value", value}}));
  return {.method = "PATCH",
          .target = std::move(target),
          .body = list.Dump(),
          .content_type = "application/json-patch+json"};
}

ApiRequest ServerSideApply(const std::string& target, const Json& object,
                           std::string_view manager) {
  return {.method = "PATCH",
          .target = std::format("{}?fieldManager={}&force=true", target, manager),
          .body = object.Dump(),
          .content_type = "application/apply-patch+yaml"};
}

ApiResponse ApiResponse::Parse(int status, const std::string& body) {
  Result<Json> parsed = ParsePruned(body);
  return {status, parsed ? *std::move(parsed) : Json(Truncate(Trim(body), 500))};
}

Error ApiResponse::AsError() const {
  const auto* const known = std::ranges::find(kMappings, status, &Mapping::status);
  std::string message = body["message"].string();
  if (message.empty()) {
    message = std::format("HTTP status {}", status);
    if (!body.string().empty()) message += ": " + Quote(body.string());
  }
  return {known != std::end(kMappings) ? known->code : Code::kUnavailable, std::move(message)};
}

Result<Json> SuccessOf(Result<ApiResponse> outcome) {
  BERTH_TRY(outcome);
  if (!outcome->succeeded()) return outcome->AsError();
  return std::move(outcome->body);
}

int HttpStatusOf(Code code) { return MappingOf(code).status; }

Json StatusObjectOf(const Error& error) {
  return Json::Object({{"apiVersion", "v1"},
                       {"kind", "Status"},
                       {"status", "Failure"},
                       {"code", HttpStatusOf(error.code)},
                       {"reason", MappingOf(error.code).reason},
                       {"message", error.Text()}});
}

}  // namespace berth
