#include "hub/engine/catalog.h"

#include <algorithm>

#include "common/base/check.h"
#include "common/crypto/bytes.h"

namespace berth::hub {
namespace {

constexpr std::string_view kUuidForm = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
constexpr std::string_view kHexDigits = "0123456789abcdef";

// Nothing unless TextOfUuid would give it back.
std::optional<std::string> BytesOfUuid(std::string_view text) {
  if (text.size() != kUuidForm.size()) return std::nullopt;
  std::string bytes(16, '\0');
  for (size_t i = 0, digits = 0; i < text.size(); ++i) {
    if (kUuidForm[i] == '-' && text[i] == '-') continue;
    const size_t digit = kHexDigits.find(text[i]);
    if (kUuidForm[i] == '-' || digit == std::string_view::npos) return std::nullopt;
    char& byte = bytes[digits++ / 2];
    byte = static_cast<char>(static_cast<unsigned char>(byte) << 4 | digit);
  }
  return bytes;
}

std::string TextOfUuid(std::string_view bytes) {
  std::string text = Hex(bytes);
  for (size_t i = 0; i < kUuidForm.size(); ++i) {
    if (kUuidForm[i] == '-') text.insert(i, 1, '-');
  }
  return text;
}

}  // namespace

std::string CatalogEntry::uid() const {
  const std::string_view kept(text_.get() + ns_size_ + name_size_, uid_size_);
  return is_uuid_ ? TextOfUuid(kept) : std::string(kept);
}

void CatalogEntry::Set(const ObjectKey& key, const ObjectFacts& facts) {
  id = facts.id;
  generation = facts.generation;
  digest = facts.digest;
  fixed_digest = facts.fixed_digest;
  created_at = facts.created_at;
  deleting = facts.deleting;
  const std::optional<std::string> uuid = BytesOfUuid(facts.uid);
  const std::string& kept = uuid ? *uuid : facts.uid;
  is_uuid_ = uuid.has_value();
  ns_size_ = key.ns.size();
  name_size_ = key.name.size();
  uid_size_ = kept.size();
  text_ = std::make_unique<char[]>(size_t{ns_size_} + name_size_ + uid_size_);
  char* end = text_.get();
  for (const std::string* part : {&key.ns, &key.name, &kept})
    end = std::ranges::copy(*part, end).out;
}

ObjectFacts CatalogEntry::Facts() const {
  return {id, uid(), generation, digest, fixed_digest, deleting, created_at};
}

const CatalogEntry* Catalog::Find(const ObjectKey& key) const {
  const auto entries = kinds_.find(key.kind);
  if (entries == kinds_.end()) return nullptr;
  const auto found = entries->second.find(key);
  return found == entries->second.end() ? nullptr : found->get();
}

CatalogEntry* Catalog::Find(const ObjectKey& key) {
  return const_cast<CatalogEntry*>(std::as_const(*this).Find(key));
}

CatalogEntry& Catalog::At(const ObjectKey& key) {
  CatalogEntry* const entry = Find(key);
  BERTH_CHECK(entry != nullptr);
  return *entry;
}

void Catalog::Erase(const ObjectKey& key) {
  BERTH_CHECK(kinds_[key.kind].erase(key) == 1);
  if (IsJob(key.kind) && --job_counts_[key.ns] == 0) job_counts_.erase(key.ns);
}

void Catalog::Put(const ObjectKey& key, const ObjectFacts& facts) {
  if (CatalogEntry* const known = Find(key)) return known->Set(key, facts);
  auto entry = std::make_unique<CatalogEntry>();
  entry->Set(key, facts);
  kinds_[key.kind].insert(std::move(entry));
  if (IsJob(key.kind)) ++job_counts_[key.ns];
}

std::vector<ObjectKey> Catalog::KeysOf(Kind kind) const {
  std::vector<ObjectKey> keys;
  if (!HasAny(kind)) return keys;
  for (const auto& entry : kinds_.at(kind))
    keys.push_back({kind, std::string(entry->ns()), std::string(entry->name())});
  std::ranges::sort(keys);
  return keys;
}

bool Catalog::HasAny(Kind kind) const {
  const auto entries = kinds_.find(kind);
  return entries != kinds_.end() && !entries->second.empty();
}

int64_t Catalog::CountJobsIn(const std::string& ns) const {
  const auto found = job_counts_.find(ns);
  return found == job_counts_.end() ? 0 : found->second;
}

}  // namespace berth::hub
