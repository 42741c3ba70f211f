// Operator: finding and creating an attempt's object.

#include "worker-agent/operator.h"

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_kind.h"

namespace berth::agent {

using Verdict = OperationResult::Verdict;

void Operator::Errand::DoneIf(bool is_done) const {
  done({is_done ? Verdict::kDone : Verdict::kNotYet});
}

void Operator::Errand::TryAgain(const Result<ApiResponse>& failed) const {
  done({Verdict::kNotYet, VerdictOnFailure(failed).message});
}

Operator::Operator(ClusterApi api, Owner owner, NamespaceRule namespaces)
    : api_(std::move(api)),
      owner_(std::move(owner)),
      gate_(api_, owner_.hub_id, std::move(namespaces)) {}

void Operator::Run(Operation operation, OperationDone done) {
  const auto errand = std::make_shared<const Errand>(Errand{std::move(operation), std::move(done)});
  switch (errand->operation.kind) {
    case Operation::Kind::kCreate:
      return Create(errand);
    case Operation::Kind::kConfirm:
      return Find(errand, [errand](const Json& /*found*/, bool ours) { errand->DoneIf(!ours); });
    case Operation::Kind::kAdvance:
      return Advance(errand);
    case Operation::Kind::kAwaitPods:
      return AwaitPods(errand);
    case Operation::Kind::kRemove:
      return Remove(errand);
  }
}

void Operator::Create(const ErrandPtr& errand) {
  const ObjectRef& object = errand->object();
  Result<Json> manifest = MarkedManifest(owner_, errand->order());
  if (!manifest) return errand->done({Verdict::kRefused, manifest.error().Text()});
  std::string_view kind = object.kind;
  if (IsGroup(object) && !api_.serves(object.kind)) {
    if (const Status can_run = DialectOf(kind)->check(*manifest); !can_run)
      return errand->done({Verdict::kRefused, can_run.error().Text()});
    manifest = RecordOf(*manifest, record_key_);
    kind = kRecordKind;
  }
  const auto post = [this, errand, kind, body = manifest->Dump()] { Post(errand, kind, body); };
  gate_.Open(object.ns, [this, errand, post](const OperationResult& gate) {
    if (gate.verdict != Verdict::kDone) return errand->done(gate);
    if (errand->order().companions.empty() && !IsGroup(errand->object())) return post();
    // What an earlier try has made must not be reported as lacking something, nor be made again in
    // a JobSet's other form.
    Find(errand, [this, errand, post](const Json& /*found*/, bool is_this_attempt) {
      if (is_this_attempt) return errand->done({});
      companions_.Supply(errand->order(), [errand, post](const OperationResult& supplied) {
        supplied.verdict == Verdict::kDone ? post() : errand->done(supplied);
      });
    });
  });
}

// The server gives up before we do, so that a create seldom lands after we have moved on.
void Operator::Post(const ErrandPtr& errand, std::string_view kind, std::string body) {
  // An older CRD would otherwise drop the fields that it lacks, and run the rest.
  const bool is_strict = kind != "Job" && FindJobKind(kind) != nullptr;
  const std::string query =
      std::string(kCreateTimeoutQuery) + (is_strict ? "&fieldValidation=Strict" : "");
  api_.call(
      {"POST", CollectionOf(kind, errand->object().ns) + query, std::move(body)},
      [this, errand](const Result<ApiResponse>& answer) {
        if (HasStatus(answer, 409)) return ExplainConflict(errand);
        if (HasStatus(answer, 404) && errand->object().is_provisioning_request()) {
          return errand->done({Verdict::kRefused,
                               std::format("the cluster does not serve ProvisioningRequests as {}",
                                           kAutoscalingApi)});
        }
        if (!Succeeded(answer)) return errand->done(VerdictOnFailure(answer));
        errand->done({Verdict::kDone, Join(answer->warnings, "; ")});
      });
}

void Operator::ExplainConflict(const ErrandPtr& errand) {
  Find(errand, [this, errand](const Json& found, bool is_this_attempt) {
    if (found.is_null() || is_this_attempt) return errand->DoneIf(is_this_attempt);
    const std::string& kind = found["kind"].string();
    const std::optional<RemoteJob> other = ReadRemote(owner_, kind, found);
    // An order to remove the other attempt may be a moment behind this one.
    errand->done({other ? Verdict::kRefusedForNow : Verdict::kRefused,
                  std::format("a {} named {} already exists there in namespace {}, and {}", kind,
                              Quote(found["metadata"]["name"].string()), Quote(errand->object().ns),
                              other ? "belongs to a job that this hub no longer knows"
                                    : "Berth did not make it"),
                  other ? std::optional(other->id) : std::nullopt});
  });
}

void Operator::Find(const ErrandPtr& errand, ObjectFound then) {
  if (!MayMake(errand->object())) return then({}, false);
  if (errand->object().kind == kVolcanoJob) return FindAs(errand, kRecordKind, std::move(then));
  FindAs(errand, errand->object().kind,
         [this, errand, then = std::move(then)](const Json& own, bool is_this_attempt) {
           if (is_this_attempt || !IsGroup(errand->object())) return then(own, is_this_attempt);
           FindAs(errand, kRecordKind, [own, then](const Json& record, bool records_this_attempt) {
             then(records_this_attempt || own.is_null() ? record : own, records_this_attempt);
           });
         });
}

void Operator::FindAs(const ErrandPtr& errand, std::string_view kind, ObjectFound then) {
  const ObjectRef& object = errand->object();
  const std::string name = kind == kRecordKind ? RecordNameOf(object) : object.name;
  api_.call({.target = CollectionOf(kind, object.ns) + "/" + name},
            [this, errand, kind, then = std::move(then)](const Result<ApiResponse>& answer) {
              // A credential that may not read a kind has made none, unless it has lost that right.
              const bool made_none =
                  HasStatus(answer, 403) && kind != "Job" && kind != errand->operation.seen_as;
              if (HasStatus(answer, 404) || made_none) return then({}, false);
              if (!Succeeded(answer)) return errand->TryAgain(answer);
              const std::optional<RemoteJob> job = ReadRemote(owner_, kind, answer->body);
              then(answer->body, job && job->id == errand->order().id);
            });
}

}  // namespace berth::agent
