// Core: what the controllers of outside AdmissionChecks say, and what follows from it.

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {
namespace {

std::string WordsOf(const CheckState& check) {
  return std::format("AdmissionCheck {} says {}{}{}", Quote(check.name),
                     kVerdictNames[check.verdict], check.message.empty() ? "" : ": ",
                     check.message);
}

}  // namespace

void Core::Apply(CheckAnswered& event) {
  if (!jobs_.contains(event.job)) return;
  Job& job = jobs_.at(event.job);
  const Variant* const variant = job.progress->FindVariant(event.flavor);
  if (variant == nullptr || variant->round != event.round || !job.HoldsQuotaBy(*variant) ||
      queues_.checks().Provisions(event.check.name))
    return;
  NoteAnswer(job, event.flavor, std::move(event.check));
  Settle(job);
}

// A check that every flavor has may be answered before the job has quota.
void Core::NoteAnswer(Job& job, const std::string& flavor, CheckState answer) {
  const Variant* const known = job.progress->FindVariant(flavor);
  if (known == nullptr || !job.HoldsQuotaBy(*known)) {
    const ClusterQueue* const queue = queues_.ClusterQueueOf(job.spec);
    if (queue == nullptr || queue->concurrency != Concurrency::kNone ||
        std::ranges::count(queues_.checks().ToPass(*queue, nullptr), answer.name) == 0)
      return;
    if (known == nullptr && answer.verdict == CheckVerdict::kPending) return;
    std::vector<CheckState>& checks = VariantOf(job, flavor).checks;
    if (std::ranges::count(checks, answer.name, &CheckState::name) == 0)
      checks.push_back({answer.name});
  }
  for (CheckState& check : VariantOf(job, flavor).checks) {
    if (check.name != answer.name) continue;
    answer.retries = std::max(answer.retries, check.retries);
    if (check == answer) return;
    if (check.verdict != answer.verdict) Tell(job, "Checked", WordsOf(answer));
    check = std::move(answer);
    return Save(job);
  }
}

// A Retry or Rejected for a job without quota keeps it out of line, while its queue has that check.
const CheckState* Core::EarlyObjectionTo(const Job& job) const {
  const Variant* const single = job.progress->FindVariant("");
  if (single == nullptr || !IsLive(job) || job.HoldsQuotaBy(*single)) return nullptr;
  const ClusterQueue* const queue = queues_.ClusterQueueOf(job.spec);
  for (const CheckState& check : single->checks) {
    if (check.verdict != CheckVerdict::kRetry && check.verdict != CheckVerdict::kRejected) continue;
    if (queue == nullptr) return &check;
    if (queue->concurrency == Concurrency::kNone &&
        std::ranges::count(queues_.checks().ToPass(*queue, nullptr), check.name) > 0)
      return &check;
  }
  return nullptr;
}

// So that the variant has just the checks that its queue now names for this admission.
void Core::ListChecks(Job& job, const Admission& admission) {
  const ClusterQueue* const queue = queues_.FindQueue(admission.cluster_queue);
  if (queue == nullptr) return;
  const std::vector<std::string> names = queues_.checks().ToPass(*queue, &admission);
  if (names.empty() && job.progress->FindVariant(admission.variant) == nullptr) return;
  Variant& variant = VariantOf(job, admission.variant);
  if (std::ranges::equal(variant.checks, names, {}, &CheckState::name)) return;
  std::vector<CheckState> checks;
  for (const std::string& name : names) {
    const auto known = std::ranges::find(variant.checks, name, &CheckState::name);
    checks.push_back(known != variant.checks.end() ? *known : CheckState{name});
  }
  variant.checks = std::move(checks);
  variant.round = std::max(variant.round, admission.round);
  Save(job);
}

void Core::FollowVerdicts(Job& job) {
  for (Variant& variant : job.EditVariants()) {
    if (!job.HoldsQuotaBy(variant)) continue;
    if (const CheckState* const rejection = variant.FindCheck(CheckVerdict::kRejected)) {
      Reject(job, variant, WordsOf(*rejection));
    } else if (variant.FindCheck(CheckVerdict::kRetry) != nullptr) {
      const auto delay = [](const CheckState& check) {
        return std::pair(check.verdict == CheckVerdict::kRetry, check.retry_after);
      };
      Retry(job, variant, std::ranges::max(variant.checks, {}, delay));
    }
  }
}

// Under concurrent admission that closes only the one flavor, unless it was the last.
void Core::Reject(Job& job, Variant& variant, const std::string& because) {
  const ClusterQueue* const queue = queues_.ClusterQueueOf(job.spec);
  const auto is_open = [&](const std::string& flavor) {
    const Variant* const other = job.progress->FindVariant(flavor);
    return other != &variant && (other == nullptr || !other->rejected);
  };
  if (variant.flavor.empty() || queue == nullptr ||
      std::ranges::none_of(QueueSet::FlavorsToPursue(*queue, nullptr), is_open)) {
    return Deactivate(job, "AdmissionCheck", because);
  }
  variant.rejected = true;
  variant.reservation ? Withdraw(job, variant, {"AdmissionCheck"}, because)
                      : Evict(job, {"AdmissionCheck"}, because);
}

void Core::Retry(Job& job, Variant& variant, const CheckState& check) {
  const std::string because = WordsOf(check);
  const std::optional<Instant> until =
      check.retry_after > Duration() ? std::optional(now_ + check.retry_after) : std::nullopt;
  if (!variant.flavor.empty()) variant.retry_at = until;
  const Admission& admission =
      *(variant.reservation ? variant.reservation : job.wanted()->admission);
  const std::string provider = queues_.checks().Provisions(check.name) ? admission.provider : "";
  variant.reservation ? Withdraw(job, variant, {"AdmissionCheck"}, because)
                      : Evict(job, {"AdmissionCheck"}, because);
  if (!variant.flavor.empty()) return;
  EditEvictions(job, [&](Evictions& evictions) {
    evictions.ranked_at = now_;
    evictions.requeue_at = until;
  });
  if (!provider.empty()) Avoid(job, provider);
}

void Core::ResetChecks(Variant& variant) {
  for (CheckState& check : variant.checks) {
    const bool retried = check.verdict == CheckVerdict::kRetry && check.retries < INT32_MAX;
    check = {.name = check.name, .retries = check.retries + int32_t{retried}};
  }
}

}  // namespace berth::hub
