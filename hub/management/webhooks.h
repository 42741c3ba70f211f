#pragma once

#include "hub/management/job_review.h"
#include "hub/management/management.h"

namespace berth::hub {

inline constexpr std::string_view kMutatePath = "/webhooks/mutate";
inline constexpr std::string_view kValidatePath = "/webhooks/validate";
inline constexpr std::string_view kConvertPath = "/webhooks/convert";

// Answers a ConversionReview. It needs no state, so it works from the hub's first moment.
Result<Json> Convert(const Json& review);

// Answers the API server's AdmissionReviews. It changes nothing, as anyone may call it.
class Webhooks {
 public:
  using Done = std::function<void(const Json& review)>;

  Webhooks(Management& management, KubeClient& look_ups)
      : management_(management), look_ups_(look_ups) {}

  // The hub must have read its cluster.
  void Mutate(Json review, const Done& done);
  void Validate(Json review, const Done& done);

  // Asks the API server for a dry run, until both webhooks are seen to take part in it.
  void Probe();
  const Status& answering() const { return answering_; }

 private:
  using Decided = std::function<void(const Result<Consent>&)>;
  using QueueFound = std::function<void(const Result<QueueFacts>&)>;

  static Decided Answering(const Json& review, const Done& done);
  void MutateJob(Json job, const Decided& decided);
  void MutatePods(Json object, Json before, const Decided& decided);
  void ValidateJob(Json before, Json after, const Decided& decided);
  void ValidateSteps(const std::shared_ptr<const Json>& flow, std::map<std::string, Json> fetched,
                     const Decided& decided);
  Result<Consent> ValidateScale(const Json& request) const;
  Result<Consent> ValidateOther(Kind kind, const Json& before, const Json& after) const;
  void LookUpQueue(const Json& job, const QueueFound& found);
  void LookUpChecks(ClusterQueue queue, const QueueFound& found, size_t next = 0);
  void Fetch(const ObjectKey& key, const std::function<void(const Result<Json>&)>& then);

  Management& management_;
  KubeClient& look_ups_;
  size_t fetches_ = 0;
  int64_t probes_failed_ = 0;
  Status answering_ = Unavailable("the hub has not yet tried its webhooks");
  Timer probe_timer_{management_.client().loop()};
  Lifetime lifetime_;
};

}  // namespace berth::hub
