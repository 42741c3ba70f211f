#include "hub/management/front_proxy.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/system/log.h"

namespace berth::hub {

void FrontProxy::Start(TlsContextPtr server) {
  server_ = std::move(server);
  const std::string target =
      WithQuery("/api/v1/namespaces/kube-system/configmaps",
                {{"fieldSelector", std::format("metadata.name={}", kFrontProxyMap)}});
  Watcher::Handlers handlers{.on_object = [this](Watcher::Change change, const Json& map) {
    Follow(change == Watcher::Change::kDeleted ? Json() : map["data"]);
  }};
  watcher_.emplace(client_, Watcher::Options{target}, std::move(handlers));
}

void FrontProxy::Follow(const Json& data) {
  data_ = data;
  const Status admitted = AdmitGuestsOf(data[kFrontProxyAuthority].string(), *server_);
  if (admitted) return;
  log::Warn(log::About("VisibilityOff"), "the visibility API cannot know the API server: {}",
            admitted.error().In(kFrontProxyAuthority).message);
}

// Each such key holds a list, as JSON text.
std::vector<std::string> FrontProxy::Listed(std::string_view key) const {
  std::vector<std::string> words;
  const Result<Json> list = Json::Parse(data_[key].string());
  for (size_t i = 0; list && i < list->items().size(); ++i)
    words.push_back(list->items()[i].string());
  return words;
}

Result<Json> FrontProxy::Identify(Exchange& exchange) const {
  const std::string& shown = exchange.guest().value().common_name;
  const std::vector<std::string> allowed = Listed("requestheader-allowed-names");
  if (data_.is_null() || (!allowed.empty() && std::ranges::count(allowed, shown) == 0)) {
    return Error{Code::kUnauthorized,
                 std::format("{} may not speak for the management cluster's users", Quote(shown))};
  }
  const Headers& headers = exchange.request().headers;
  Json user;
  for (const auto& [field, key] : {std::pair("username", "requestheader-username-headers"),
                                   std::pair("uid", "requestheader-uid-headers")}) {
    for (const std::string& name : Listed(key)) {
      if (user[field].is_null() && !headers.Get(name).empty()) user.At(field) = headers.Get(name);
    }
  }
  if (user["username"].is_null()) return Error{Code::kUnauthorized, "the request names no user"};
  for (const std::string& name : Listed("requestheader-group-headers")) {
    for (std::string& group : headers.GetAll(name)) user.At("groups").Push(std::move(group));
  }
  for (const std::string& prefix : Listed("requestheader-extra-headers-prefix")) {
    for (const auto& [name, value] : headers.entries()) {
      if (!Lower(name).starts_with(Lower(prefix))) continue;
      const Result<Target> key = Target::Parse("/" + Lower(name).substr(prefix.size()));
      if (key) user.At("extra").At(Join(key->segments, "/")).Push(value);
    }
  }
  return user;
}

}  // namespace berth::hub
