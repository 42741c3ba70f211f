#include "worker-agent/group_tracker.h"

namespace berth::agent {

std::optional<RemoteJob> GroupTracker::ObserveRecord(const Json& record, bool deleted) {
  std::optional<RemoteJob> marks = ReadRemote(owner_, kRecordKind, record);
  if (!marks) return std::nullopt;
  const std::optional<Recorded> recorded = ReadRecord(record);
  if (deleted) {
    groups_.erase(marks->id);
    return marks;
  }
  changed_.insert(marks->id);
  Known& known = groups_[marks->id] = {*marks, record["metadata"]["resourceVersion"].string()};
  // With no manifest it can be run no further, which is as good as deleted.
  known.marks.deleting = known.marks.deleting || !recorded;
  if (!recorded) return std::nullopt;
  const Dialect& dialect = *DialectOf(marks->object.kind);
  known.group = dialect.group_of(recorded->job);
  known.viewer = dialect.viewer_of(recorded->job);
  known.state = recorded->state;
  known.since = recorded->since;
  return std::nullopt;
}

void GroupTracker::BeginJobList() {
  members_.clear();
  has_all_members_ = false;
}

void GroupTracker::ObserveJob(const Json& job, bool deleted) {
  const std::optional<AttemptId> id = owner_.AttemptOf(job["metadata"]["labels"]);
  std::optional<Member> member = id ? ReadMember(job) : std::nullopt;
  if (!member) return;
  changed_.insert(*id);
  Members& members = members_[*id];
  const std::string& name = job["metadata"]["name"].string();
  deleted ? static_cast<void>(members.erase(name))
          : static_cast<void>(members[name] = *std::move(member));
  if (members.empty()) members_.erase(*id);
}

void GroupTracker::EndJobList() {
  has_all_members_ = true;
  for (const auto& [id, known] : groups_) changed_.insert(id);
}

PodTrouble GroupTracker::Attribute(PodTrouble trouble) const {
  for (const auto& [id, members] : members_) {
    const auto member = members.find(trouble.job_name);
    if (member == members.end() || member->second.uid != trouble.job_remote_uid) continue;
    trouble.member = {id, member->second.has_pods, member->second.had_pods};
  }
  return trouble;
}

std::vector<RemoteJob> GroupTracker::TakeChanged() {
  std::vector<RemoteJob> jobs;
  for (const AttemptId& id : std::exchange(changed_, {})) {
    if (const auto known = groups_.find(id); known != groups_.end())
      jobs.push_back(Show(known->second));
  }
  return jobs;
}

RemoteJob GroupTracker::Show(const Known& known) const {
  static const Members none;
  const auto found = members_.find(known.marks.id);
  const Members& members = found != members_.end() ? found->second : none;
  RemoteJob job = known.marks;
  job.in_doubt = !has_all_members_;
  if (job.in_doubt || known.group.parts.empty()) return job;

  GroupView view = known.viewer(known.group, known.state, known.since, members);
  job.outcome = known.state.outcome;
  job.status = view.status.Dump();
  job.pods = std::move(view.pods);
  job.has_pods = job.pods.ready;
  GroupStep step = job.deleting ? GroupStep() : NextStep(known.group, known.state, members);
  if (!step.empty())
    job.advance = std::make_shared<const Advance>(Advance{known.version, std::move(step)});
  return job;
}

}  // namespace berth::agent
