#pragma once

#include <functional>
#include <map>

#include "common/kube/client.h"

namespace berth::hub {

// Something that a caller of the API may or may not do, in RBAC's terms.
struct Permission {
  std::string verb;
  std::string group;
  std::string resource;
  std::string subresource;
  std::string ns;  // Empty for all, or for a kind that has none.
  std::string name;
  bool namespaced = false;
  std::string path;  // In place of all but the verb, for what is no resource.

  // create directjobs.berth.dev in namespace "ml"
  std::string Text() const;
  auto operator<=>(const Permission&) const = default;
};

// Asks the management cluster who a token is, and what that user may do. A yes is remembered for a
// few seconds, and a no is not. Either may call back at once.
class UserReviews {
 public:
  static constexpr Duration kRemembered = 5s;
  static constexpr size_t kReviewsAtOnceMax = 256;

  explicit UserReviews(KubeClient& client) : client_(client) {}

  // Gives Kubernetes' UserInfo.
  void Identify(const std::string& token, const std::function<void(const Result<Json>&)>& done);
  void Allows(const Json& user, const Permission& permission,
              const std::function<void(const Result<bool>&)>& done);

 private:
  // Gives the review's status. `verdict` is the field in it that says yes.
  void Review(const std::string& path, const Json& spec, const char* verdict,
              const std::function<void(const Result<Json>&)>& done);

  KubeClient& client_;
  std::map<std::string, std::pair<Instant, Json>> remembered_;  // By a digest of the question.
  size_t under_way_ = 0;
  Lifetime lifetime_;
};

}  // namespace berth::hub
