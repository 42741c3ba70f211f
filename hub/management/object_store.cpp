#include "hub/management/object_store.h"

namespace berth::hub {

void ObjectStore::BeginList() {
  seen_up_to_ = 0;
  for (auto& [name, stored] : objects_) stored.listed = stored.written = false;
}

// A cluster that was restored from a backup lists lower versions, and they are the truth.
bool ObjectStore::PutListed(const Json& object) {
  const auto known = objects_.find(Name::Of(object));
  if (known != objects_.end() && known->second.written &&
      known->second.version > VersionOf(object)) {
    known->second.listed = true;
    return false;
  }
  Put(object).listed = true;
  return true;
}

std::vector<Name> ObjectStore::EndList(int64_t version) {
  seen_up_to_ = version;
  newest_version_ = std::min(newest_version_, version);  // The cluster may have been restored.
  std::vector<Name> gone;
  for (const auto& [name, stored] : objects_) {
    if (stored.listed || (stored.written && stored.version > version)) {
      NoteVersion(stored.version);
    } else {
      gone.push_back(name);
    }
  }
  for (const Name& name : gone) objects_.erase(name);
  if (!gone.empty()) NoteVersion(version);
  return gone;
}

bool ObjectStore::PutWatched(const Json& object) {
  Pass(object);
  if (VersionOf(object) <= StoredVersionOf(object)) return false;
  KeepParsed(Put(object), object);
  return true;
}

bool ObjectStore::EraseWatched(const Json& object) {
  NoteVersion(VersionOf(object));
  Pass(object);
  return VersionOf(object) >= StoredVersionOf(object) && objects_.erase(Name::Of(object)) > 0;
}

// Once the watch has passed its version, the object may have been deleted since.
bool ObjectStore::PutWritten(const Json& object) {
  if (VersionOf(object) <= std::max(seen_up_to_, StoredVersionOf(object))) return false;
  Stored& stored = Put(object);
  stored.written = true;
  KeepParsed(stored, object);
  return true;
}

int64_t ObjectStore::StoredVersionOf(const Json& object) const {
  const auto found = objects_.find(Name::Of(object));
  return found == objects_.end() ? 0 : found->second.version;
}

ObjectStore::Stored& ObjectStore::Put(const Json& object) {
  Stored& stored = objects_[Name::Of(object)];
  stored.version = VersionOf(object);
  stored.created_at = CreationTimeOf(object);
  NoteVersion(stored.version);
  stored.text = packer_.Pack(object.Dump());
  stored.parsed.reset();
  return stored;
}

std::shared_ptr<const Json> ObjectStore::KeepParsed(const Stored& stored, Json object) const {
  constexpr size_t kRecentBytesMax = size_t{128} << 10;
  auto parsed = std::make_shared<const Json>(std::move(object));
  stored.parsed = parsed;
  recent_.emplace_back(parsed, stored.text.size());
  for (recent_bytes_ += stored.text.size(); recent_bytes_ > kRecentBytesMax; recent_.pop_front())
    recent_bytes_ -= recent_.front().second;
  return parsed;
}

std::shared_ptr<const Json> ObjectStore::Peek(const Name& name) const {
  static const auto none = std::make_shared<const Json>();
  const auto found = objects_.find(name);
  if (found == objects_.end()) return none;
  const Stored& stored = found->second;
  std::shared_ptr<const Json> parsed = stored.parsed.lock();
  return parsed ? parsed : KeepParsed(stored, *Json::Parse(stored.text.Unpack()));
}

std::vector<Name> ObjectStore::Names(const std::optional<std::string>& ns) const {
  std::vector<Name> names;
  for (auto at = objects_.lower_bound({ns.value_or(""), ""});
       at != objects_.end() && (!ns || at->first.ns == *ns); ++at) {
    names.push_back(at->first);
  }
  return names;
}

std::pair<Instant, int64_t> ObjectStore::Seniority(const Name& name) const {
  const auto found = objects_.find(name);
  if (found == objects_.end()) return {};
  return {found->second.created_at, found->second.version};
}

}  // namespace berth::hub
