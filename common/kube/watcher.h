#pragma once

#include <functional>
#include <string>

#include "common/base/backoff.h"
#include "common/kube/client.h"

namespace berth {

// Follows a collection until it is destroyed: lists it in pages, then watches from there. It
// resumes a stream that ends, lists again when its place has expired, and retries every failure
// with back-off. It keeps no objects. A handler must not destroy it.
class Watcher {
 public:
  enum class Change { kListed, kAdded, kModified, kDeleted };

  struct Handlers {
    // A list begins. What is not listed by the time of on_list_end no longer exists.
    std::function<void()> on_list_start = [] {};
    std::function<void(Change, const Json& object)> on_object;
    std::function<void()> on_list_end = [] {};
    // Success whenever a watch has opened; an error whenever listing or opening one has failed.
    std::function<void(const Status&)> on_health = [](const Status&) {};
  };

  struct Options {
    std::string target;  // The collection, with any selectors.
    int page_size = 100;
    // Each watch asks the server to end it after one to one and a half times this. A stream that is
    // silent for twice as long has therefore died without a sign, and is opened again.
    Duration watch_time = 60s;
    // If this gives a version, the first list need only be as new as that, and so may come from the
    // server's cache. Any other list is consistent: it shows every write that came before it.
    std::function<std::string()> least_version;
  };

  Watcher(KubeClient& client, Options options, Handlers handlers);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  // Of the last list or event.
  const std::string& resource_version() const { return resource_version_; }

 private:
  void Resume();
  void List(const std::string& page_token);
  void OnPage(const Result<Json>& page);
  void Watch();
  void OnBytes(std::string_view bytes);
  Status OnEvent(std::string_view line);
  void OnStreamEnd(const Status& status);
  void ResumeLater();

  KubeClient& client_;
  Options options_;
  Handlers handlers_;
  std::string resource_version_;  // Empty while a list is needed.
  KubeClient::CallId call_ = 0;
  std::optional<Instant> opened_at_;
  std::string partial_line_;
  Timer timer_;  // The watchdog while a stream is open, and otherwise the back-off.
  Backoff backoff_;
};

}  // namespace berth
