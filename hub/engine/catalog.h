#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "hub/ledger/contents.h"

namespace berth::hub {

// ObjectFacts and a name, in as few bytes as will do: every job has one.
class CatalogEntry {
 public:
  void Set(const ObjectKey& key, const ObjectFacts& facts);
  ObjectFacts Facts() const;

  std::string_view ns() const { return {text_.get(), ns_size_}; }
  std::string_view name() const { return {text_.get() + ns_size_, name_size_}; }
  std::string uid() const;

  ObjectId id = 0;
  int64_t generation = 1;
  uint64_t digest = 0;
  uint64_t fixed_digest = 0;
  Instant created_at;
  bool deleting = false;

 private:
  bool is_uuid_ = false;  // It is then kept as its 16 bytes.
  uint32_t ns_size_ = 0;
  uint32_t name_size_ = 0;
  uint32_t uid_size_ = 0;
  std::unique_ptr<char[]> text_;
};

// Every object that exists, by name. An entry stays where it is until it is erased.
class Catalog {
 public:
  // Null if there is none.
  const CatalogEntry* Find(const ObjectKey& key) const;
  CatalogEntry* Find(const ObjectKey& key);
  bool Has(const ObjectKey& key) const { return Find(key) != nullptr; }
  // These two are for an object that exists.
  CatalogEntry& At(const ObjectKey& key);
  void Erase(const ObjectKey& key);
  void Put(const ObjectKey& key, const ObjectFacts& facts);
  void Reserve(Kind kind, size_t count) { kinds_[kind].reserve(count); }

  std::vector<ObjectKey> KeysOf(Kind kind) const;  // In order.
  bool HasAny(Kind kind) const;
  int64_t CountJobsIn(const std::string& ns) const;

 private:
  struct NameKeyed {
    using is_transparent = void;
    using Name = std::pair<std::string_view, std::string_view>;
    static Name Of(const ObjectKey& key) { return {key.ns, key.name}; }
    static Name Of(const std::unique_ptr<CatalogEntry>& one) { return {one->ns(), one->name()}; }
    size_t operator()(const auto& one) const { return absl::Hash<Name>()(Of(one)); }
    bool operator()(const auto& a, const auto& b) const { return Of(a) == Of(b); }
  };

  std::map<Kind, absl::flat_hash_set<std::unique_ptr<CatalogEntry>, NameKeyed, NameKeyed>> kinds_;
  std::map<std::string, int64_t> job_counts_;  // By namespace.
};

}  // namespace berth::hub
