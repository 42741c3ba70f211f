#include "hub/management/user_reviews.h"

#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/system/clock.h"

namespace berth::hub {

constexpr size_t kRememberedMax = 10'000;

std::string Permission::Text() const {
  if (!path.empty()) return std::format("{} {}", verb, path);
  std::string text = std::format("{} {}", verb, resource);
  if (!group.empty()) text += "." + group;
  if (!subresource.empty()) text += "/" + subresource;
  if (!name.empty()) text += " " + Quote(name);
  if (namespaced) text += ns.empty() ? " in all namespaces" : " in namespace " + Quote(ns);
  return text;
}

void UserReviews::Identify(const std::string& token,
                           const std::function<void(const Result<Json>&)>& done) {
  Review("/apis/authentication.k8s.io/v1/tokenreviews", Json::Object({{"token", token}}),
         "authenticated", [done](const Result<Json>& status) {
           if (!status) return done(status);
           if ((*status)["authenticated"].boolean()) return done((*status)["user"]);
           done(Error{Code::kUnauthorized, "the management cluster does not accept this token"});
         });
}

void UserReviews::Allows(const Json& user, const Permission& permission,
                         const std::function<void(const Result<bool>&)>& done) {
  const Json attributes = Json::Object({{"verb", permission.verb},
                                        {"group", permission.group},
                                        {"resource", permission.resource},
                                        {"subresource", permission.subresource},
                                        {"namespace", permission.ns},
                                        {"name", permission.name}});
  Json spec = Json::Object({{"user", user["username"]},
                            {"uid", user["uid"]},
                            {"groups", user["groups"]},
                            {"extra", user["extra"]}});
  if (permission.path.empty()) {
    spec.At("resourceAttributes") = attributes;
  } else {
    spec.At("nonResourceAttributes") =
        Json::Object({{"verb", permission.verb}, {"path", permission.path}});
  }
  Review("/apis/authorization.k8s.io/v1/subjectaccessreviews", spec, "allowed",
         [done](const Result<Json>& status) {
           done(status ? Result<bool>((*status)["allowed"].boolean()) : status.error());
         });
}

void UserReviews::Review(const std::string& path, const Json& spec, const char* verdict,
                         const std::function<void(const Result<Json>&)>& done) {
  const std::string body = Json::Object({{"spec", spec}}).Dump();
  const std::string question = Sha256(body);
  if (const auto known = remembered_.find(question);
      known != remembered_.end() && Now() < known->second.first) {
    return done(Json(known->second.second));
  }
  if (under_way_ == kReviewsAtOnceMax)
    return done(Error{Code::kBusy, "the hub is checking too many callers; try again shortly"});
  ++under_way_;
  client_.Call({"POST", path, body, 10s}, lifetime_.Guard([this, question, verdict,
                                                           done](Result<ApiResponse> answer) {
    --under_way_;
    const Result<Json> review = SuccessOf(std::move(answer));
    if (!review)
      return done(Unavailable(
          review.error().In("the hub cannot ask its management cluster about you").message));
    const Json& status = (*review)["status"];
    if (remembered_.size() == kRememberedMax) remembered_.clear();
    if (status[verdict].boolean()) remembered_[question] = {Now() + kRemembered, status};
    done(status);
  }));
}

}  // namespace berth::hub
