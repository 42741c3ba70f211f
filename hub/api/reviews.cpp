#include "hub/api/reviews.h"

#include <algorithm>

#include "common/json/pruning.h"

namespace berth::hub {
namespace {

Result<Json> ReviewIn(const Call& call) { return ParsePruned(call.exchange->request().body); }

// No less than it takes as text and parsed.
size_t MemoryFor(std::string_view json) {
  const auto starts_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  return 2 * json.size() + sizeof(Json::Member) * std::ranges::count_if(json, starts_value);
}

Status Serve(void (Webhooks::*decide)(Json, const Webhooks::Done&), Webhooks& webhooks,
             const Call& call) {
  constexpr size_t kLarge = size_t{512} << 10;
  constexpr size_t kLargeTogetherMax = size_t{128} << 20;
  const size_t bytes = MemoryFor(call.exchange->request().body);
  static size_t held = 0;  // By the whole process, whichever of its roles they came to.
  if (bytes > kLarge && held > 0 && held + bytes > kLargeTogetherMax)
    return Error{Code::kBusy, "the hub is reviewing too many large objects; try again shortly"};
  BERTH_ASSIGN(Json review, ReviewIn(call));
  const size_t counted = bytes > kLarge ? bytes : 0;
  held += counted;
  const std::shared_ptr<void> share(nullptr, [counted](void* /*none*/) { held -= counted; });
  (webhooks.*decide)(std::move(review), [call, share](const Json& answer) { call.Reply(answer); });
  return {};
}

}  // namespace

Status ServeMutation(Webhooks& webhooks, const Call& call) {
  return Serve(&Webhooks::Mutate, webhooks, call);
}

Status ServeValidation(Webhooks& webhooks, const Call& call) {
  return Serve(&Webhooks::Validate, webhooks, call);
}

Status ServeConversion(const Call& call) {
  BERTH_ASSIGN(const Json review, ReviewIn(call));
  call.Reply(Convert(review));
  return {};
}

}  // namespace berth::hub
