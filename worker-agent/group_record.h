#pragma once

#include <functional>

#include "common/json/json.h"
#include "worker-agent/group.h"

// A job that the agent runs as plain Jobs. A ConfigMap, its record, holds the manifest and the
// state, and owns the Jobs and whatever else the kind's own controller would have made.
namespace berth::agent {

struct Recorded {
  Json job;
  GroupState state;
  Instant since;  // When it came into that state.
};

// A group as its kind's own controller would show it.
struct GroupView {
  Json status;
  PodTally pods;
};

// What differs from one kind of job to another.
struct Dialect {
  using Viewer =
      std::function<GroupView(const Group&, const GroupState&, Instant since, const Members&)>;

  std::string_view kind;
  std::string_view record_prefix;
  // The rest take only a manifest that has passed this.
  Status (*check)(const Json& job);
  Group (*group_of)(const Json& job);
  Viewer (*viewer_of)(const Json& job);  // It keeps little of the manifest.
  Json (*job_for)(const GroupStep::Seat& seat, const Recorded& recorded, const Json& record);
  Json (*service_for)(const Json& job, const Json& record);  // Null if there is none.
  // Each with a name that no other record's can have.
  Json::Items (*fixtures_for)(const Json& job, const Json& record);
  // The name of the Job that the labels of a Job, or of its pod, say it is or belongs to.
  std::string (*member_name_in)(const Json& labels, const std::string& group);
  // Nothing unless it is one of a group's Jobs. A renamed copy of one is not.
  std::optional<Member> (*read_member)(const Json& job);
};

// Each gives null if there is none.
const Dialect* DialectOf(std::string_view kind);
const Dialect* DialectOfRecord(std::string_view name);
// The object must be of a kind that has a dialect.
std::string RecordNameOf(const ObjectRef& object);

// For a marked manifest that has been checked.
Json RecordOf(const Json& job, const std::string& key);
// RecordOf made it with that key, and only its state has changed since.
bool IsSealed(const Json& record, const std::string& key);
// Nothing if someone has spoilt it.
std::optional<Recorded> ReadRecord(const Json& record);
void WriteState(const GroupState& state, Instant now, Json& record);

// These two are for a record that ReadRecord has read, and for any Job.
Json JobFor(const GroupStep::Seat& seat, const Recorded& recorded, const Json& record);
std::optional<Member> ReadMember(const Json& job);

// For the dialects: the start of an object that the record owns, and all of a Member that does not
// depend on the kind.
Json OwnedBy(const Json& record, std::string_view api_version, std::string_view kind,
             const std::string& name);
Json HeadlessService(const Json& record, const std::string& name, const Labels& selector,
                     bool publishes_not_ready);
Member MemberOf(const Json& job, const Json& part, const Json& index, const Json& restart);

}  // namespace berth::agent
