#include "hub/manifests/stored.h"

#include "hub/manifests/checks.h"
#include "hub/manifests/scheduling.h"
#include "hub/manifests/workers.h"

namespace berth::hub {
namespace {

void PutIfAny(Json& object, std::string_view key, Json collection) {
  if (collection.items().empty() && collection.members().empty()) return;
  object.At(key) = std::move(collection);
}

template <typename Range>
Json ListOfTexts(const Range& texts) {
  return Json::Items(texts.begin(), texts.end());
}

Duration ReadMillis(const Field& millis, Duration absent = {}) {
  return Duration(millis.Int(0, INT64_MAX, absent.count()));
}
int32_t ReadNumber(const Field& number) { return static_cast<int32_t>(number.Int(0, INT32_MAX)); }
int32_t ReadCount(const Field& item) { return ReadNumber(item["count"].Required()); }

void PutTime(Json& object, std::string_view key, std::optional<Instant> time) {
  if (time) object.At(key) = time->time_since_epoch().count();
}

std::optional<Instant> ReadTime(const Field& time) {
  return time.present() ? std::optional(Instant(Duration(time.Int(0, INT64_MAX)))) : std::nullopt;
}

}  // namespace

std::string EncodeShape(const Shape& shape) {
  Json list = Json::Array();
  for (const PodSet& pods : shape) {
    Json item = Json::Object({{"name", pods.name}, {"count", pods.count}});
    for (const auto& [resource, amount] : pods.requests)
      item.At("requests").At(resource) = amount.Decimal();
    for (const Selector& term : pods.node_affinity)
      item.At("nodeAffinity").Push(RequirementsToJson(term));
    if (pods.min_count) item.At("minCount") = *pods.min_count;
    if (pods.rank != 0) item.At("rank") = pods.rank;
    if (pods.reclaimable > 0) item.At("reclaimable") = pods.reclaimable;
    PutIfAny(item, "nodeSelector", pods.node_selector);
    PutIfAny(item, "tolerations", TolerationsToJson(pods.tolerations));
    PutIfAny(item, "workers", AnnotationsFor(pods.workers));
    if (pods.topology)
      item.At("topology") =
          Json::Object({{"level", pods.topology->level}, {"required", pods.topology->required}});
    if (pods.grace_period != PodSet().grace_period)
      item.At("gracePeriod") = pods.grace_period.count();
    if (!pods.needs.kind.empty())
      item.At("needs") = Json::Object({{"kind", pods.needs.kind}, {"because", pods.needs.because}});
    PutIfAny(item, "claims", ListOfTexts(pods.claims));
    list.Push(std::move(item));
  }
  return list.Dump();
}

Result<ShapePtr> DecodeShape(std::string_view text) {
  BERTH_ASSIGN(const Json json, Json::Parse(text));
  Status status;
  Shape shape;
  for (const Field& item : Field(json, status).Items()) {
    PodSet& pods = shape.emplace_back(PodSet{.name = item["name"].String(),
                                             .count = ReadCount(item),
                                             .node_selector = item["nodeSelector"].StringMap(),
                                             .tolerations = ReadTolerations(item["tolerations"]),
                                             .reclaimable = ReadNumber(item["reclaimable"])});
    pods.rank = static_cast<int32_t>(item["rank"].Int(INT32_MIN, INT32_MAX));
    pods.workers = ReadWorkerLimit(item["workers"]);
    pods.needs = {item["needs"]["kind"].String(), item["needs"]["because"].String()};
    pods.claims = item["claims"].Strings();
    pods.grace_period = ReadMillis(item["gracePeriod"], pods.grace_period);
    if (const Field topology = item["topology"]; topology.present())
      pods.topology = {topology["level"].String(), topology["required"].Bool()};
    if (item["minCount"].present()) pods.min_count = ReadNumber(item["minCount"]);
    for (const auto& [resource, amount] : item["requests"].Members())
      pods.requests[resource] = amount.Amount();
    for (const Field& term : item["nodeAffinity"].Items())
      pods.node_affinity.push_back(ReadRequirements(term));
  }
  BERTH_TRY(status);
  return std::make_shared<const Shape>(std::move(shape));
}

std::string EncodeAdmission(const Admission& admission) {
  Json json = Json::Object({{"clusterQueue", admission.cluster_queue},
                            {"namespace", admission.ns},
                            {"localQueue", admission.local_queue},
                            {"door", kDoorNames[admission.door]}});
  if (admission.priority != 0) json.At("priority") = admission.priority;
  if (!admission.variant.empty()) json.At("variant") = admission.variant;
  if (admission.round != 0) json.At("round") = admission.round;
  if (!admission.provider.empty()) json.At("provider") = admission.provider;
  if (admission.fence_after > Duration()) json.At("fenceAfter") = admission.fence_after.count();
  for (const PodSetAssignment& pods : admission.pod_sets) {
    Json item = Json::Object({{"name", pods.name}, {"count", pods.count}});
    if (pods.shrunk) item.At("shrunk") = true;
    PutIfAny(item, "notNodes", ListOfTexts(pods.not_nodes));
    PutIfAny(item, "levels", ListOfTexts(pods.levels));
    for (const Domain& domain : pods.domains) item.At("domains").Push(ListOfTexts(domain));
    for (const auto& [resource, count] : pods.devices) item.At("devices").At(resource) = count;
    PutIfAny(item, "podLabels", pods.pod_labels);
    PutIfAny(item, "podAnnotations", pods.pod_annotations);
    PutIfAny(item, "nodeLabels", pods.node_labels);
    PutIfAny(item, "tolerations", TolerationsToJson(pods.tolerations));
    for (const auto& [resource, flavor] : pods.flavors) {
      item.At("usage").At(flavor).At(resource) = AmountOf(pods.usage, resource).Decimal();
    }
    json.At("podSets").Push(std::move(item));
  }
  return json.Dump();
}

Result<AdmissionPtr> DecodeAdmission(std::string_view text) {
  BERTH_ASSIGN(const Json json, Json::Parse(text));
  Status status;
  const Field root(json, status);
  Admission admission{root["clusterQueue"].Required().String(), root["namespace"].String(),
                      root["localQueue"].String()};
  admission.door = root["door"].As(kDoorNames);
  admission.priority = static_cast<int32_t>(root["priority"].Int(INT32_MIN, INT32_MAX));
  admission.variant = root["variant"].String();
  admission.round = ReadNumber(root["round"]);
  admission.provider = root["provider"].String();
  admission.fence_after = ReadMillis(root["fenceAfter"]);
  for (const Field& item : root["podSets"].Required().Items()) {
    PodSetAssignment& pods = admission.pod_sets.emplace_back(
        PodSetAssignment{item["name"].String(), ReadCount(item), item["nodeLabels"].StringMap(),
                         ReadTolerations(item["tolerations"])});
    pods.shrunk = item["shrunk"].Bool();
    for (std::string& node : item["notNodes"].Strings()) pods.not_nodes.insert(std::move(node));
    pods.levels = item["levels"].Strings();
    for (const Field& domain : item["domains"].Items()) {
      domain.Required().Items(pods.levels.size());
      pods.domains.push_back(domain.Strings());
    }
    for (const auto& [resource, count] : item["devices"].Members())
      pods.devices[resource] = count.Int(0, kNodeAmountMax);
    pods.pod_labels = item["podLabels"].StringMap();
    pods.pod_annotations = item["podAnnotations"].StringMap();
    for (const auto& [flavor, resources] : item["usage"].Members()) {
      for (const auto& [resource, amount] : resources.Members()) {
        pods.flavors[resource] = flavor;
        pods.usage[resource] = amount.Amount();
      }
    }
  }
  admission.SumUsage();
  BERTH_TRY(status);
  return std::make_shared<const Admission>(std::move(admission));
}

std::string EncodeEvictions(const Evictions& evictions) {
  const auto encode = [](const EvictionReason& why) {
    return Json::Object({{"reason", why.reason}, {"cause", why.cause}});
  };
  Json json = Json::Object({{"last", encode(evictions.last)}, {"message", evictions.message}});
  if (evictions.requeues > 0) json.At("requeues") = evictions.requeues;
  PutTime(json, "requeueAt", evictions.requeue_at);
  PutTime(json, "rankedAt", evictions.ranked_at);
  for (const std::string& worker : evictions.left) json.At("left").Push(worker);
  for (const auto& [worker, what] : evictions.lacking) json.At("lacking").At(worker) = what;
  PutTime(json, "lackingUntil", evictions.lacking_until);
  for (const auto& [why, count] : evictions.counts) {
    Json item = encode(why);
    item.At("count") = count;
    json.At("counts").Push(std::move(item));
  }
  return json.Dump();
}

Result<Evictions> DecodeEvictions(std::string_view text) {
  BERTH_ASSIGN(const Json json, Json::Parse(text));
  Status status;
  const Field root(json, status);
  const auto decode = [](const Field& why) {
    return EvictionReason{why["reason"].String(), why["cause"].String()};
  };
  Evictions evictions{.last = decode(root["last"]),
                      .message = root["message"].String(),
                      .requeues = ReadNumber(root["requeues"]),
                      .requeue_at = ReadTime(root["requeueAt"]),
                      .ranked_at = ReadTime(root["rankedAt"]),
                      .left = root["left"].Strings(),
                      .lacking_until = ReadTime(root["lackingUntil"])};
  for (const auto& [worker, what] : root["lacking"].StringMap()) evictions.lacking[worker] = what;
  for (const Field& item : root["counts"].Items()) evictions.counts[decode(item)] = ReadCount(item);
  BERTH_TRY(status);
  return evictions;
}

std::string EncodeVariants(const std::vector<Variant>& variants) {
  Json list = Json::Array();
  for (const Variant& variant : variants) {
    Json item = Json::Object({{"flavor", variant.flavor},
                              {"round", variant.round},
                              {"preemptedFor", variant.preempted_for},
                              {"rejected", variant.rejected}});
    if (variant.reservation) item.At("reservation") = EncodeAdmission(*variant.reservation);
    PutTime(item, "reservedAt", variant.reserved_at);
    PutTime(item, "retryAt", variant.retry_at);
    for (const CheckState& check : variant.checks) item.At("checks").Push(CheckStateToJson(check));
    list.Push(std::move(item));
  }
  return list.Dump();
}

Result<std::vector<Variant>> DecodeVariants(std::string_view text) {
  BERTH_ASSIGN(const Json json, Json::Parse(text));
  Status status;
  std::vector<Variant> variants;
  for (const Field& item : Field(json, status).Items()) {
    Variant& variant = variants.emplace_back(
        Variant{.flavor = item["flavor"].String(),
                .round = ReadNumber(item["round"]),
                .reserved_at = ReadTime(item["reservedAt"]).value_or(Instant()),
                .preempted_for = item["preemptedFor"].Bool(),
                .retry_at = ReadTime(item["retryAt"]),
                .rejected = item["rejected"].Bool()});
    for (const Field& check : item["checks"].Items())
      variant.checks.push_back(ReadCheckState(check));
    if (!item["reservation"].present()) continue;
    BERTH_ASSIGN(variant.reservation, DecodeAdmission(item["reservation"].String()));
  }
  BERTH_TRY(status);
  return variants;
}

}  // namespace berth::hub
