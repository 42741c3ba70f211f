// Operator: seeing to it that an attempt's objects and pods are gone.

#include <format>

#include "common/base/text.h"
#include "common/kube/object.h"
#include "worker-agent/operator.h"
#include "worker-agent/tie.h"

namespace berth::agent {
namespace {

constexpr size_t kPartsAtATime = 50;

}  // namespace

void Operator::AwaitPods(const ErrandPtr& errand) {
  FindParts(errand, "Pod", "&fieldSelector=status.phase!=Succeeded,status.phase!=Failed", "",
            [errand](const Json::Items& pods) { errand->DoneIf(pods.empty()); });
}

// Only a request leads to its templates, so they go first: it may vanish while the agent is down.
void Operator::Remove(const ErrandPtr& errand) {
  if (!errand->object().is_provisioning_request()) return RemoveObject(errand);
  companions_.Collect(errand->order(), [this, errand](const OperationResult& result) {
    result.verdict == OperationResult::Verdict::kDone ? RemoveObject(errand) : errand->done(result);
  });
}

// A deletion is never the end of it: only a later read can show that an object is gone.
void Operator::RemoveObject(const ErrandPtr& errand) {
  Find(errand, [this, errand](const Json& found, bool is_this_attempt) {
    if (is_this_attempt) {
      const std::string_view kind =
          found["kind"].string() == kRecordKind ? kRecordKind : errand->object().kind;
      return Delete(errand, kind, {found["metadata"]}, [errand] { errand->DoneIf(false); });
    }
    std::vector<std::string_view> kinds = {"Pod"};
    if (IsGroup(errand->object())) kinds = {"Pod", "Service", "Job"};
    Sweep(errand, std::move(kinds), UidOf(found));
  });
}

// What outlives an object that someone deleted in another way, from the last kind to the first.
void Operator::Sweep(const ErrandPtr& errand, std::vector<std::string_view> kinds,
                     const std::string& stranger_uid) {
  if (kinds.empty()) return companions_.Collect(errand->order(), errand->done);
  const std::string_view kind = kinds.back();
  kinds.pop_back();
  FindParts(errand, kind, "", stranger_uid,
            [this, errand, kind, kinds, stranger_uid](const Json::Items& parts) {
              if (parts.empty()) return Sweep(errand, kinds, stranger_uid);
              Delete(errand, kind, parts, [errand] { errand->DoneIf(false); });
            });
}

// Gives the metadata of those that can be deleted, or else one null for any that must be awaited.
void Operator::FindParts(const ErrandPtr& errand, std::string_view kind,
                         const std::string& other_filter, const std::string& stranger_uid,
                         PartsFound then) {
  const std::string target =
      std::format("{}?labelSelector={}{}", CollectionOf(kind, errand->object().ns),
                  owner_.LabelSelector(errand->order().id), other_filter);
  api_.call({.target = target}, [errand, kind, stranger_uid,
                                 then = std::move(then)](const Result<ApiResponse>& answer) {
    if (kind == "Service" && HasStatus(answer, 403)) return then({});
    if (!Succeeded(answer)) return errand->TryAgain(answer);
    Json::Items parts;
    bool any = false;
    std::string keeper;
    for (const Json& part : answer->body["items"].items()) {
      const Tie tie = TieOf(kind, part, errand->object(), stranger_uid);
      any = any || tie != Tie::kNone;
      // A group's Jobs have been swept by now, so their pods are on their way out.
      if (tie == Tie::kIndirect && !IsDeleting(part) && !IsGroup(errand->object())) {
        const Json& owner = ControllerOf(part);
        keeper = std::format("{} {}", owner["kind"].string(), Quote(owner["name"].string()));
      }
      if (tie == Tie::kOwn && !IsDeleting(part) && parts.size() < kPartsAtATime)
        parts.push_back(part["metadata"]);
    }
    if (parts.empty() && !keeper.empty() && errand->operation.kind == Operation::Kind::kRemove)
      return errand->done(
          {OperationResult::Verdict::kNotYet, keeper + " has outlived it, and still has pods"});
    if (any && parts.empty()) parts.emplace_back();
    then(parts);
  });
}

// In the foreground an object goes only after its pods, and the watch tells us when.
void Operator::Delete(const ErrandPtr& errand, std::string_view kind, Json::Items objects,
                      const std::function<void()>& then) {
  std::erase_if(objects, [](const Json& one) {
    return one.is_null() || !one["deletionTimestamp"].is_null();
  });
  if (objects.empty()) return then();
  const Json metadata = std::move(objects.back());
  objects.pop_back();
  const bool has_dependents = kind != "Pod" && kind != "Service";
  const Json options =
      Json::Object({{"propagationPolicy", has_dependents ? "Foreground" : "Background"},
                    {"preconditions", Json::Object({{"uid", metadata["uid"]}})}});
  api_.call({"DELETE", CollectionOf(kind, errand->object().ns) + "/" + metadata["name"].string(),
             options.Dump()},
            [this, errand, kind, then,
             rest = std::move(objects)](const Result<ApiResponse>& answer) mutable {
              const bool fine =
                  Succeeded(answer) || HasStatus(answer, 404) || HasStatus(answer, 409);
              fine ? Delete(errand, kind, std::move(rest), then) : errand->TryAgain(answer);
            });
}

}  // namespace berth::agent
