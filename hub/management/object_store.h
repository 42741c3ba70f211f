#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "hub/management/objects.h"
#include "hub/management/packed_text.h"

namespace berth::hub {

// The latest known version of each object of one collection, kept as packed text. It hears of them
// from a list, a watch, and the answers to the hub's own writes, in any order, and never goes back:
// so what the hub has written, it reads.
//
// Those that give a bool say whether the store has changed.
class ObjectStore {
 public:
  void BeginList();
  bool PutListed(const Json& object);
  // Gives the names of the objects that the list has shown to be gone.
  std::vector<Name> EndList(int64_t version);
  bool PutWatched(const Json& object);
  bool EraseWatched(const Json& object);
  // For a watched object that is not kept.
  void Pass(const Json& object) { seen_up_to_ = VersionOf(object); }
  bool PutWritten(const Json& object);

  // Of the last change that it has been shown. A list that is as new shows that change too.
  int64_t newest_version() const { return newest_version_; }
  void NoteVersion(int64_t version) { newest_version_ = std::max(newest_version_, version); }

  bool Has(const Name& name) const { return objects_.contains(name); }
  // Null if there is none.
  Json Get(const Name& name) const { return *Peek(name); }
  // The same, without a copy. The pointer is never null, and its value never changes.
  std::shared_ptr<const Json> Peek(const Name& name) const;
  // Those of one namespace; or, with none given, all.
  std::vector<Name> Names(const std::optional<std::string>& ns = std::nullopt) const;
  // Orders by creation, to the second, and then by last change. An absent object comes first.
  std::pair<Instant, int64_t> Seniority(const Name& name) const;

 private:
  struct Stored {
    int64_t version = 0;
    Instant created_at;
    PackedText text;
    mutable std::weak_ptr<const Json> parsed;
    bool listed = false;
    bool written = false;  // Since the last list began.
  };

  int64_t StoredVersionOf(const Json& object) const;
  Stored& Put(const Json& object);
  std::shared_ptr<const Json> KeepParsed(const Stored& stored, Json object) const;

  std::map<Name, Stored> objects_;
  int64_t seen_up_to_ = 0;
  int64_t newest_version_ = 0;
  TextPacker packer_;
  // An object that has just changed, or been read, is soon read again. Each has the size of its
  // text.
  mutable std::deque<std::pair<std::shared_ptr<const Json>, size_t>> recent_;
  mutable size_t recent_bytes_ = 0;
};

}  // namespace berth::hub
