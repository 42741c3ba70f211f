#include "common/kube/optional_watch.h"

namespace berth {

void Discovery::Await(std::string api_version, std::function<void()> then) {
  awaited_.emplace(std::move(api_version), std::move(then));
  if (!timer_.running()) timer_.Start(kAskEvery, [this] { Ask(); });
}

void Discovery::Ask() {
  client_.Call({.target = "/apis", .deadline = 10s}, lifetime_.Guard([this](Result<ApiResponse> a) {
    OnAnswer(SuccessOf(std::move(a)));
  }));
}

void Discovery::OnAnswer(const Result<Json>& groups) {
  std::set<std::string> listed = {"v1"};
  if (groups) {
    for (const Json& group : (*groups)["groups"].items()) {
      for (const Json& version : group["versions"].items())
        listed.insert(version["groupVersion"].string());
    }
  }
  for (auto& [api_version, then] : std::exchange(awaited_, {}))
    listed.contains(api_version) ? then() : Await(api_version, std::move(then));
}

OptionalWatch::OptionalWatch(KubeClient& client, Discovery& discovery, Options options,
                             Watcher::Handlers handlers)
    : client_(client),
      discovery_(discovery),
      options_(std::move(options)),
      handlers_(std::move(handlers)) {
  Start();
}

void OptionalWatch::LookAgain() {
  if (!watcher_) Start();
}

// While the kind is absent, a look for it is kept from the handlers until it finds something.
void OptionalWatch::Start() {
  const auto found = [this] {
    forbidden_ = false;
    if (std::exchange(absent_, false)) handlers_.on_list_start();
  };
  Watcher::Handlers handlers{.on_list_start =
                                 [this] {
                                   if (!absent_) handlers_.on_list_start();
                                 },
                             .on_object =
                                 [this, found](Watcher::Change change, const Json& object) {
                                   found();
                                   handlers_.on_object(change, object);
                                 },
                             .on_list_end =
                                 [this, found] {
                                   found();
                                   handlers_.on_list_end();
                                 },
                             .on_health = [this](const Status& status) { OnHealth(status); }};
  watcher_ = std::make_unique<Watcher>(client_, options_.watch, std::move(handlers));
}

void OptionalWatch::OnHealth(const Status& status) {
  const bool missing = !status && status.error().code == Code::kNotFound;
  const bool forbidden =
      !status && status.error().code == Code::kForbidden && options_.may_be_forbidden;
  if (!missing && !forbidden) {
    served_ = served_ || status;
    if (!absent_) handlers_.on_health(status);
    return;
  }
  client_.loop().Post(lifetime_.Guard([this] {
    watcher_.reset();
    if (std::exchange(awaits_discovery_, true)) return;
    discovery_.Await(options_.api_version, lifetime_.Guard([this] {
      awaits_discovery_ = false;
      LookAgain();
    }));
  }));
  const bool was_forbidden = std::exchange(forbidden_, forbidden);
  if (std::exchange(absent_, true) && was_forbidden == forbidden) return;
  served_ = false;
  if (missing) {
    handlers_.on_list_start();
    handlers_.on_list_end();
  }
  handlers_.on_health({});
}

}  // namespace berth
