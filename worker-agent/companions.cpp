#include "worker-agent/companions.h"

#include <format>

#include "common/base/text.h"
#include "common/kube/pod_spec.h"

namespace berth::agent {

using Verdict = OperationResult::Verdict;

namespace {

using enum Reference::Kind;

// Jobs that start together race to make the same copy, and all but one must look again.
constexpr int kRacesLostMax = 3;

constexpr const char* kTooLarge = " (with it, the job's copies would pass 4 MiB)";

// As the API server stores it.
Json DevicesOf(const Json& claim_template) {
  Json devices = claim_template["spec"]["spec"]["devices"];
  for (Json& request : devices.At("requests").MutableItems()) {
    Json& exactly = request.At("exactly");
    if (exactly["allocationMode"].is_null()) exactly.At("allocationMode") = "ExactCount";
    if (exactly["count"].is_null()) exactly.At("count") = 1;
  }
  return devices;
}

bool HoldsTheSame(const Json& a, const Json& b) {
  return a["data"].members() == b["data"].members() &&
         a["binaryData"].members() == b["binaryData"].members() && DevicesOf(a) == DevicesOf(b);
}

std::string DeletionOf(const Json& object) {
  return Json::Object({{"preconditions", Json::Object({{"uid", object["metadata"]["uid"]}})}})
      .Dump();
}

// A JobSet's record is a ConfigMap with our marks too.
bool IsCopy(const Owner& owner, const Json& object) {
  const Json& labels = object["metadata"]["labels"];
  return owner.HasMarked(labels) && labels[kJobUidLabel].is_null();
}

}  // namespace

struct Companions::Errand {
  std::string ns;
  std::vector<Companion> left;
  OperationDone done;
  std::vector<std::string> missing;
  int races_lost = 0;

  const Companion& current() const { return left.back(); }
  std::string_view kind() const { return kReferenceKindNames[current().object.kind]; }
  std::string Collection() const { return CollectionOf(kind(), ns); }
  std::string Path() const { return Collection() + "/" + current().object.name; }
  std::string Text() const { return std::format("{} {}", kind(), Quote(current().object.name)); }
};

void Companions::Supply(const Order& order, OperationDone done) {
  const auto errand = std::make_shared<Errand>(Errand{
      order.object.ns, {order.companions.rbegin(), order.companions.rend()}, std::move(done)});
  std::erase_if(errand->left, [](const Companion& one) { return !one.manifest && !one.required; });
  SupplyNext(errand);
}

void Companions::SupplyNext(const ErrandPtr& errand) {
  if (errand->left.empty()) {
    return errand->done({errand->missing.empty() ? Verdict::kDone : Verdict::kLacking,
                         Join(errand->missing, ", ")});
  }
  api_.call({.target = errand->Path()}, [this, errand](const Result<ApiResponse>& answer) {
    const bool absent = HasStatus(answer, 404);
    const bool read = absent || Succeeded(answer);
    const bool copies = errand->current().manifest != nullptr;
    if (read && copies) return Copy(errand, absent ? Json() : answer->body);
    if (!read && (copies || !HasStatus(answer, 403))) return errand->done(VerdictOnFailure(answer));
    if (absent)
      errand->missing.push_back(errand->Text() + (errand->current().too_large ? kTooLarge : ""));
    errand->left.pop_back();
    SupplyNext(errand);
  });
}

void Companions::Copy(const ErrandPtr& errand, const Json& existing) {
  Result<Json> copy = MarkedCopy(errand->current(), errand->ns);
  if (!copy) return errand->done({Verdict::kRefused, copy.error().In(errand->Text()).Text()});
  const bool exists = !existing.is_null();
  const bool ours = IsCopy(owner_, existing);
  if (exists && HoldsTheSame(existing, *copy) &&
      (ours || errand->current().object.kind != kPodTemplate)) {
    errand->left.pop_back();
    return SupplyNext(errand);
  }
  if (exists && !ours) {
    return errand->done(
        {Verdict::kRefused,
         std::format(
             "a {} with other contents exists there in namespace {}, and Berth did not make it",
             errand->Text(), Quote(errand->ns))});
  }
  if (exists && errand->current().object.kind == kClaimTemplate) {
    // It cannot be changed in place.
    return api_.call({"DELETE", errand->Path(), DeletionOf(existing)},
                     [this, errand](const Result<ApiResponse>& answer) {
                       Succeeded(answer) ? Copy(errand, {})
                                         : errand->done(VerdictOnFailure(answer));
                     });
  }
  if (exists)
    (*copy).At("metadata").At("resourceVersion") = existing["metadata"]["resourceVersion"];
  api_.call({exists ? "PUT" : "POST", exists ? errand->Path() : errand->Collection(), copy->Dump()},
            [this, errand](const Result<ApiResponse>& answer) {
              if (Succeeded(answer)) {
                errand->left.pop_back();
              } else if (!HasStatus(answer, 409) || ++errand->races_lost > kRacesLostMax) {
                return errand->done(VerdictOnFailure(answer));
              }
              SupplyNext(errand);
            });
}

// Only its contents come from the hub: no owner, finalizer or annotation that could act here.
Result<Json> Companions::MarkedCopy(const Companion& companion, const std::string& ns) const {
  BERTH_ASSIGN(const Json source, Json::Parse(*companion.manifest));
  const Reference::Kind kind = companion.object.kind;
  if (kind == kVolumeClaim || source["type"].string() == "kubernetes.io/service-account-token")
    return Invalid("the agent copies no volume claim, and no token of a ServiceAccount");
  Json copy = Json::Object(
      {{"apiVersion", kind == kClaimTemplate ? kDevicesApi : "v1"},
       {"kind", kReferenceKindNames[kind]},
       {"metadata", Json::Object({{"name", companion.object.name}, {"namespace", ns}})}});
  owner_.Mark(copy.At("metadata").At("labels"));
  copy.At("metadata").At("annotations").At(kCopyAnnotation) = ns + "/" + companion.object.name;
  for (const char* key : {"data", "binaryData", "type", "template", "spec"}) {
    if (!source[key].is_null()) copy.At(key) = source[key];
  }
  if (kind == kPodTemplate)
    RequireOfNodes("matchExpressions", {owner_.nodes}, copy.At("template").At("spec"));
  return copy;
}

void Companions::Collect(const Order& order, OperationDone done) {
  const auto errand =
      std::make_shared<Errand>(Errand{order.object.ns, order.companions, std::move(done)});
  std::erase_if(errand->left, [](const Companion& one) { return one.object.kind == kVolumeClaim; });
  CollectNext(errand);
}

void Companions::CollectNext(const ErrandPtr& errand) {
  if (errand->left.empty()) return errand->done({});
  const auto go_on_if = [this, errand](bool fine, const Result<ApiResponse>& answer) {
    if (!fine) return errand->done({Verdict::kNotYet, VerdictOnFailure(answer).message});
    errand->left.pop_back();
    CollectNext(errand);
  };
  api_.call({.target = errand->Path()},
            [this, errand, go_on_if](const Result<ApiResponse>& answer) {
              const bool found = Succeeded(answer);
              if (!found || !IsCopy(owner_, answer->body))
                return go_on_if(found || HasStatus(answer, 404) || HasStatus(answer, 403), answer);
              api_.call({"DELETE", errand->Path(), DeletionOf(answer->body)},
                        [go_on_if](const Result<ApiResponse>& deleted) {
                          go_on_if(HasStatus(deleted, 404) || Succeeded(deleted), deleted);
                        });
            });
}

}  // namespace berth::agent
