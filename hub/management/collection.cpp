#include "hub/management/collection.h"

#include <algorithm>

#include "common/base/text.h"

namespace berth::hub {
namespace {

constexpr int kPageSize = 500;

// Not a fault, so it is not one for the log.
Error Reading() { return {Code::kBusy, "it is being read"}; }

}  // namespace

Collection::Collection(KubeClient& client, Options options, std::function<void()> on_news)
    : options_(std::move(options)), on_news_(std::move(on_news)), health_(Reading()) {
  const Watcher::Options watch{
      .target = options_.path, .page_size = kPageSize, .least_version = [this] {
        const int64_t least = least_version_();
        store_.NoteVersion(least);
        return least > 0 ? std::to_string(least) : "";
      }};
  if (options_.ignored) {
    health_ = {};
  } else if (options_.discovery == nullptr) {
    watcher_.emplace(client, watch, Handlers());
  } else {
    optional_watch_.emplace(client, *options_.discovery,
                            OptionalWatch::Options{options_.api_version, watch}, Handlers());
  }
}

Watcher::Handlers Collection::Handlers() {
  return {
      .on_list_start =
          [this] {
            store_.BeginList();
            if (health_) health_ = Reading();
            on_news_();
          },
      .on_object = [this](Watcher::Change change, const Json& object) { OnObject(change, object); },
      .on_list_end =
          [this] {
            const int64_t version = ParseInt(watcher_ ? watcher_->resource_version()
                                                      : optional_watch_->resource_version())
                                        .value_or(0);
            for (const Name& gone : store_.EndList(version)) changed_.insert(gone);
          },
      .on_health =
          [this](const Status& status) {
            health_ = status ? status : status.error().In("cannot watch " + options_.path);
            on_news_();
          }};
}

void Collection::OnObject(Watcher::Change change, const Json& object) {
  const Name name = Name::Of(object);
  const bool listed = change == Watcher::Change::kListed;
  if (!store_.Has(name) && !options_.keeps(object)) {
    if (!listed) store_.Pass(object);
    return;
  }
  const bool changed = change == Watcher::Change::kDeleted ? store_.EraseWatched(object)
                       : listed                            ? store_.PutListed(WithType(object))
                                                           : store_.PutWatched(object);
  if (!changed) return;
  changed_.insert(name);
  on_news_();
}

void Collection::Wrote(const Json& object) {
  if (!store_.PutWritten(object)) return;
  changed_.insert(Name::Of(object));
  on_news_();
}

// A list leaves it off its items.
Json Collection::WithType(Json object) const {
  object.At("apiVersion") = options_.api_version;
  object.At("kind") = options_.kind;
  return object;
}

std::vector<Name> Collection::TakeChanged() {
  std::vector<std::pair<std::pair<Instant, int64_t>, Name>> ranked;
  ranked.reserve(changed_.size());
  for (const Name& name : std::exchange(changed_, {}))
    ranked.emplace_back(store_.Seniority(name), name);
  std::ranges::sort(ranked);
  std::vector<Name> names;
  names.reserve(ranked.size());
  for (auto& [seniority, name] : ranked) names.push_back(std::move(name));
  return names;
}

}  // namespace berth::hub
