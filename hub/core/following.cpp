// Core: jobs that come after others. Each predecessor's success is kept in the follower's own
// progress, in the same step, so the predecessor may then be deleted.

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {
namespace {

// Of an entry of `after`.
std::string NameIn(const std::string& entry) { return entry.substr(entry.find('/') + 1); }

}  // namespace

void Core::ListAwaited(const Job& job) {
  const ObjectId id = job.spec.id;
  std::vector<std::string> open;
  for (const std::string& entry : *job.spec.after) {
    if (!job.progress->finished() && !job.progress->deleting_since &&
        std::ranges::count(job.progress->followed, entry) == 0)
      open.push_back(entry);
  }
  const auto known = awaited_.find(id);
  if (known == awaited_.end() ? open.empty() : known->second == open) return;
  if (known != awaited_.end()) {
    for (const std::string& entry : known->second) {
      const JobName name{job.spec.object.ns, NameIn(entry)};
      followers_[name].erase(id);
      if (followers_[name].empty()) followers_.erase(name);
    }
    awaited_.erase(known);
  }
  if (open.empty()) return;
  for (const std::string& entry : open) followers_[{job.spec.object.ns, NameIn(entry)}].insert(id);
  awaited_[id] = std::move(open);
  followers_to_check_.insert(id);
  IndexByName();
}

void Core::IndexByName() {
  if (by_name_) return;
  by_name_.emplace();
  for (const auto& [other_id, other] : jobs_) by_name_->insert(&other);
}

void Core::TellFollowersOf(const Job& job) {
  if (followers_.empty()) return;
  const auto followers = followers_.find({job.spec.object.ns, job.spec.object.name});
  if (followers != followers_.end())
    followers_to_check_.insert(followers->second.begin(), followers->second.end());
}

// A failure runs down a chain of any length, so this is a loop and not a recursion.
void Core::FollowPredecessors() {
  while (!followers_to_check_.empty()) {
    const ObjectId id = followers_to_check_.extract(followers_to_check_.begin()).value();
    if (awaited_.contains(id)) FollowPredecessorsOf(jobs_.at(id));
  }
}

void Core::FollowPredecessorsOf(Job& job) {
  Progress& progress = job.progress.Edit();
  // Then it was admitted before the ledger was lost.
  const bool is_past_that = job.charged() != nullptr || progress.has_reservation();
  const size_t followed_before = progress.followed.size();
  for (const std::string& entry : awaited_.at(job.spec.id)) {
    const std::vector<const Workload*> jobs = PredecessorsBy(job, entry);
    const auto outcome = [](const Workload* one) { return one->progress->outcome; };
    const auto failed = std::ranges::find(jobs, Outcome::kFailed, outcome);
    if (is_past_that || (!jobs.empty() && std::ranges::count(jobs, Outcome::kSucceeded, outcome) ==
                                              std::ssize(jobs))) {
      progress.followed.push_back(entry);
    } else if (failed != jobs.end()) {
      progress.failure = std::format("it comes after {} {}, which has failed",
                                     (*failed)->spec.object.kind, Quote(NameIn(entry)));
      progress.failure_reason = kDependencyFailed;
      Finish(job, Outcome::kFailed);
      Warn(job, progress.failure_reason, progress.failure);
      return Settle(job);
    }
  }
  if (progress.followed.size() == followed_before) return;
  Save(job);
  Settle(job);
}

// One that is being deleted is of an earlier run, unless it has only just finished.
std::vector<const Workload*> Core::PredecessorsBy(const Job& job, const std::string& entry) const {
  const std::string name = NameIn(entry);
  std::vector<const Workload*> found;
  for (auto at = by_name_.value().lower_bound(ByName::Key{job.spec.object.ns, name, 0});
       at != by_name_->end(); ++at) {
    const ObjectRef& object = (*at)->spec.object;
    if (object.name != name || object.ns != job.spec.object.ns) break;
    const Progress& progress = *(*at)->progress;
    if (*at != &job && (entry == name || entry == object.kind + "/" + name) &&
        (!progress.deleting_since || progress.finished_at == now_))
      found.push_back(*at);
  }
  return found;
}

Wait Core::WhyAfter(const Job& job) const {
  std::vector<std::string> each;
  for (const std::string& entry : awaited_.at(job.spec.id)) {
    const std::vector<const Workload*> jobs = PredecessorsBy(job, entry);
    each.push_back(Quote(entry) + (jobs.empty() ? " (which does not exist)"
                                   : awaited_.contains(jobs[0]->spec.id)
                                       ? " (which waits for others)"
                                       : ""));
  }
  return {Wait::Cause::kNone, std::format("it waits for {} to succeed", Join(each, " and "))};
}

}  // namespace berth::hub
