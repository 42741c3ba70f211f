#include "worker-agent/remote_job.h"

#include <algorithm>
#include <format>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/jobs/job_set.h"
#include "common/kube/object.h"
#include "common/kube/pod_spec.h"
#include "worker-agent/group_record.h"

namespace berth::agent {
namespace {

constexpr std::string_view kDoorLabel = "berth.dev/door";

constexpr std::string_view kObjectAnnotation = "berth.dev/object";

constexpr std::string_view kFenceAnnotation = "berth.dev/fence-after";
constexpr std::string_view kCompanionsAnnotation = "berth.dev/companions";

// With its kind, as a controller may copy a job's annotations to what it makes under the same name.
std::string PlaceOf(const ObjectRef& object) {
  return std::format("{}/{}/{}", object.kind, object.ns, object.name);
}

bool MentionsAny(std::string_view message, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](auto phrase) { return message.contains(phrase); });
}

// From a message like "exceeded quota: team, requested: cpu=8,pods=1, used: ..., limited: ...".
std::map<std::string, Quantity> AmountsAfter(std::string_view label, std::string_view message) {
  std::map<std::string, Quantity> amounts;
  if (!message.contains(label)) return amounts;
  message.remove_prefix(message.find(label) + label.size());
  for (const std::string& pair : Split(message.substr(0, message.find(' ')), ',')) {
    const std::vector<std::string> parts = Split(pair, '=');
    if (const Result<Quantity> amount = Quantity::Parse(parts.back()); amount)
      amounts[parts[0]] = *amount;
  }
  return amounts;
}

bool AsksMoreThanTheWholeQuota(std::string_view message) {
  const auto limits = AmountsAfter("limited: ", message);
  return std::ranges::any_of(AmountsAfter("requested: ", message), [&](const auto& request) {
    return limits.contains(request.first) && request.second > limits.at(request.first);
  });
}

Provision ProvisionOf(const Json& status) {
  Provision provision{.details = status["provisioningClassDetails"].strings()};
  for (const Json& condition : status["conditions"].items()) {
    const auto state = kProvisionStateNames.Find(condition["type"].string());
    const bool holds = condition["status"].string() == "True";
    // While it is not provisioned, that condition says how long it may take.
    const bool is_estimate = !holds && state == Provision::State::kProvisioned &&
                             provision.state == Provision::State::kPending;
    if (holds && state > provision.state) {
      provision.state = state.value();
    } else if (!is_estimate) {
      continue;
    }
    provision.message = condition["message"].string();
  }
  return provision;
}

Status MarkPods(const Owner& owner, const Order& order, Json& job) {
  Status sound;
  const std::vector<PodSetSite> sites = PodSetSitesOf(Field(job, sound));
  if (JobKindOf(job).is_job_set()) CheckJobSet(Field(job, sound));
  BERTH_TRY(sound);
  for (size_t i = 0; i < sites.size(); ++i) {
    Json& pod = sites[i].pod_template.At(job);
    Json& labels = pod.At("metadata").At("labels");
    owner.Mark(labels, order.id, order.door);
    labels.Erase(kPodSetLabel);
    if (sites.size() > 1) labels.At(kPodSetLabel) = std::to_string(i);
    RequireOfNodes("matchExpressions", {owner.nodes}, pod.At("spec"));
  }
  if (!JobKindOf(job).is_job_set()) return {};
  for (Json& part : job.At("spec").At("replicatedJobs").MutableItems())
    owner.Mark(part.At("template").At("metadata").At("labels"), order.id, order.door);
  return {};
}

void ReadStatusOfJob(const Json& job, RemoteJob& read) {
  Json status = job["status"].is_object() ? job["status"] : Json::Object();
  // The Job controller's scratch space: it changes twice for each pod, and tells a user nothing.
  status.Erase("uncountedTerminatedPods");
  read.outcome = OutcomeOfRemoteJob(job);
  read.succeeded = static_cast<int32_t>(status["succeeded"].integer());
  read.has_pods = status["active"].integer() > 0 || status["terminating"].integer() > 0;
  read.had_pods = HasHadPods(status);
  read.status = status.Dump();
  read.pods = TallyPodsOfJob(job);
}

void ReadStatusOfOther(const Json& job, RemoteJob& read) {
  read.outcome = OutcomeOfJob(job);
  if (read.deleting && read.outcome == Outcome::kFailed) read.outcome = Outcome::kNone;
  read.status = job["status"].is_object() ? job["status"].Dump() : "{}";
  read.pods = TallyPods(job);
  read.has_pods = read.pods.ready;
}

}  // namespace

std::optional<AttemptId> Owner::AttemptOf(const Json& labels) const {
  const std::string& uid = labels[kJobUidLabel].string();
  const int64_t number = ParseInt(labels[kAttemptLabel].string()).value_or(0);
  if (!HasMarked(labels) || uid.empty() || number < 1 || number > INT32_MAX) return std::nullopt;
  return AttemptId{uid, static_cast<int32_t>(number)};
}

void Owner::Mark(Json& labels) const {
  labels.At(kHubLabel) = hub_id;
  labels.At(kWorkerLabel) = worker;
}

void Owner::Mark(Json& labels, const AttemptId& id, Door door) const {
  Mark(labels);
  labels.At(kJobUidLabel) = id.job_uid;
  labels.At(kDoorLabel) = kDoorNames[door];
  labels.At(kAttemptLabel) = std::to_string(id.number);
}

bool Owner::HasMarked(const Json& labels) const {
  return labels[kHubLabel].string() == hub_id && labels[kWorkerLabel].string() == worker;
}

std::string Owner::LabelSelector() const {
  return std::format("{}={},{}={}", kHubLabel, hub_id, kWorkerLabel, worker);
}

std::string Owner::LabelSelector(const AttemptId& id) const {
  return std::format("{},{}={},{}={}", LabelSelector(), kJobUidLabel, id.job_uid, kAttemptLabel,
                     id.number);
}

bool MayMake(const ObjectRef& object) {
  return object.is_provisioning_request() ? object.api_version == kAutoscalingApi
                                          : FindJobKind(object.kind, object.api_version) != nullptr;
}

bool IsGroup(const ObjectRef& object) { return DialectOf(object.kind) != nullptr; }

Result<Json> MarkedManifest(const Owner& owner, const Order& order) {
  const ObjectRef& object = order.object;
  if (!MayMake(object)) {
    return Invalid(std::format(
        "the agent makes only ProvisioningRequests and the kinds of job that it knows, not {} {}",
        object.api_version, object.kind));
  }
  BERTH_ASSIGN(Json job, Json::Parse(order.manifest));
  if (object != ObjectRef{job["apiVersion"].string(), std::string(KindNameOf(job)),
                          job["metadata"]["namespace"].string(),
                          job["metadata"]["name"].string()}) {
    return Invalid("the manifest is not of the object that the order names");
  }
  owner.Mark(job.At("metadata").At("labels"), order.id, order.door);
  if (!object.is_provisioning_request()) BERTH_TRY(MarkPods(owner, order, job));
  Json& annotations = job.At("metadata").At("annotations");
  annotations.At(kObjectAnnotation) = PlaceOf(object);
  annotations.At(kReceiptAnnotation) = order.receipt;
  annotations.Erase(kFenceAnnotation);
  annotations.Erase(kCompanionsAnnotation);
  if (order.fence_after > Duration())
    annotations.At(kFenceAnnotation) = FormatDuration(order.fence_after);
  if (!order.companions.empty())
    annotations.At(kCompanionsAnnotation) = ListOf(CompanionsOf(order));
  return job;
}

std::string CollectionOf(std::string_view kind, std::string_view ns) {
  if (const JobKind* const job = FindJobKind(kind)) return job->Collection(ns);
  if (kind == "NetworkPolicy")
    return std::format("/apis/networking.k8s.io/v1/namespaces/{}/networkpolicies", ns);
  const std::string api = kind == "ProvisioningRequest" ? std::format("apis/{}", kAutoscalingApi)
                          : kind == "ResourceClaimTemplate" ? std::format("apis/{}", kDevicesApi)
                                                            : "api/v1";
  return std::format("/{}{}{}/{}s", api, ns.empty() ? "" : "/namespaces/", ns, Lower(kind));
}

std::vector<Reference> CompanionsOf(const Order& order) {
  std::vector<Reference> references;
  references.reserve(order.companions.size());
  for (const Companion& companion : order.companions) references.push_back(companion.object);
  return references;
}

std::optional<RemoteJob> ReadRemote(const Owner& owner, std::string_view kind, const Json& object) {
  const Json& metadata = object["metadata"];
  const Json& annotations = metadata["annotations"];
  const bool is_record = kind == kRecordKind;
  const Dialect* const dialect = is_record ? DialectOfRecord(metadata["name"].string()) : nullptr;
  if (is_record && dialect == nullptr) return std::nullopt;
  const JobKind* const job = FindJobKind(is_record ? dialect->kind : kind);
  ObjectRef ref{job != nullptr ? job->api_version : std::string(kAutoscalingApi),
                job != nullptr ? job->name : std::string(kind), metadata["namespace"].string(),
                metadata["name"].string()};
  if (is_record) ref.name.erase(0, dialect->record_prefix.size());
  const std::optional<AttemptId> id = owner.AttemptOf(metadata["labels"]);
  if (!id || annotations[kObjectAnnotation].string() != PlaceOf(ref)) return std::nullopt;

  RemoteJob read{.id = *id,
                 .object = ref,
                 .remote_uid = UidOf(object),
                 .deleting = IsDeleting(object),
                 .companions = ReferencesIn(annotations[kCompanionsAnnotation].string()),
                 .seen_as = std::string(kind)};
  if (job == nullptr) {
    read.provision = ProvisionOf(object["status"]);
    return read;
  }
  if (!is_record) job->is_job() ? ReadStatusOfJob(object, read) : ReadStatusOfOther(object, read);
  read.receipt = Truncate(annotations[kReceiptAnnotation].string(), 200'000);
  if (const Json& after = annotations[kFenceAnnotation]; !after.is_null()) {
    const Result<Duration> period = ParseDuration(after.string());
    if (period) read.fence_after = *period;
  }
  return read;
}

Outcome OutcomeOfRemoteJob(const Json& job) {
  const Json& status = job["status"];
  if (IsTrue(status, "Complete")) return Outcome::kSucceeded;
  if (!IsTrue(status, "Failed")) return Outcome::kNone;
  // Deleting a Job kills its pods, and a failure that follows is not the job's own.
  const std::string& deleted_at = job["metadata"]["deletionTimestamp"].string();
  const std::string& failed_at = FindCondition(status, "Failed")["lastTransitionTime"].string();
  return deleted_at.empty() || failed_at < deleted_at ? Outcome::kFailed : Outcome::kNone;
}

bool HasHadPods(const Json& status) {
  const auto any = [&](const char* count) { return status[count].integer() > 0; };
  return any("active") || any("terminating") || any("succeeded") || any("failed");
}

PodTrouble ReadPodTrouble(const Json& event, bool fresh) {
  std::string message = event["message"].string();
  for (const std::string_view lead : {"(combined from similar events): ", "Error creating: "}) {
    if (message.starts_with(lead)) message.erase(0, lead.size());
  }
  const bool lasting =
      MentionsAny(message, {"is forbidden", "is invalid", "denied"}) && !IsPassingRefusal(message);
  return {event["involvedObject"]["uid"].string(), std::move(message), lasting, fresh,
          event["involvedObject"]["name"].string()};
}

bool IsPassingRefusal(std::string_view message) {
  if (message.contains("exceeded quota")) return !AsksMoreThanTheWholeQuota(message);
  // For exclusive placement, JobSet's webhooks refuse all but a Job's first pod until that is
  // bound.
  return MentionsAny(message, {"follower pod", "leader pod", "status unknown for quota",
                               "is being terminated", "not yet ready to handle request",
                               "failed calling webhook", "serviceaccount \"default\" not found"});
}

}  // namespace berth::agent
