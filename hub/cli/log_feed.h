#pragma once

#include "hub/cli/hub_client.h"
#include "hub/cli/log_lines.h"

namespace berth::cli {

// Prints one container's log, across breaks and restarts. A stream may end cleanly though the
// container runs on, so the log is whole only after a read that began once the container had ended.
class LogFeed {
 public:
  // `query` has the pod, the container and the part of the log that is wanted. The loop is stopped
  // whenever a read ends.
  LogFeed(HubClient& hub, std::string path, Query query, LogLines lines)
      : hub_(hub), path_(std::move(path)), query_(std::move(query)), lines_(std::move(lines)) {}
  LogFeed(const LogFeed&) = delete;
  LogFeed& operator=(const LogFeed&) = delete;
  ~LogFeed() { hub_.client().Cancel(call_); }

  // As the hub lists it now; null once its pod is gone.
  void See(const Json& container);
  void Open();
  // Prints a last line that has no end.
  void Flush();

  bool is_open() const { return call_ != 0; }
  bool has_more() const { return !seen_.is_null() && (read_ != seen_ || runs()); }
  bool has_begun() const { return has_begun_; }
  // How the last read ended, once.
  Status TakeOutcome() { return std::exchange(outcome_, {}); }
  bool TakeNews() { return std::exchange(has_news_, false); }

 private:
  bool runs() const { return seen_["state"].string() == "Running"; }
  Query NextQuery();
  void OnEnd(const Json& began_with, const Result<ApiResponse>& answer);
  void Write(const std::string& text);

  HubClient& hub_;
  std::string path_;
  Query query_;
  LogLines lines_;
  Json seen_;
  Json read_;  // What had been seen when the last whole read began.
  KubeClient::CallId call_ = 0;
  std::optional<Instant> first_opened_at_;
  bool has_begun_ = false;
  bool has_news_ = false;
  Status outcome_;
};

}  // namespace berth::cli
