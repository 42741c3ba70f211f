#include "hub/cli/log_feed.h"

#include "common/base/text.h"
#include "common/system/clock.h"
#include "hub/cli/terminal.h"

namespace berth::cli {

void LogFeed::See(const Json& container) {
  seen_ = container;
  if (seen_.is_null() && !is_open()) Flush();
}

// If no line has come yet, what was wanted of the past is counted from the first read.
Query LogFeed::NextQuery() {
  Query query = query_;
  if (const std::string since = lines_.Resume(); !since.empty()) {
    query["tailLines"] = query["sinceSeconds"] = "";
    query["sinceTime"] = since;
  } else if (first_opened_at_ && (query["tailLines"] == "0" || !query["sinceSeconds"].empty())) {
    const int64_t passed =
        std::chrono::ceil<std::chrono::seconds>(Now() - *first_opened_at_).count();
    const int64_t back = query["tailLines"] == "0" ? 0 : ParseInt(query["sinceSeconds"]).value();
    query["sinceSeconds"] = std::to_string(std::max<int64_t>(passed + back, 1));
    query["tailLines"] = query["sinceTime"] = "";
  }
  query["timestamps"] = "true";
  return query;
}

void LogFeed::Open() {
  has_begun_ = false;
  call_ = hub_.client().Stream(
      {.target = WithQuery(path_, NextQuery())},
      [this](std::string_view bytes) {
        has_begun_ = true;
        if (!first_opened_at_) first_opened_at_ = Now();
        Write(lines_.Take(bytes));
      },
      [this, began_with = seen_](const Result<ApiResponse>& answer) { OnEnd(began_with, answer); });
}

void LogFeed::OnEnd(const Json& began_with, const Result<ApiResponse>& answer) {
  call_ = 0;
  if (!answer) {
    outcome_ = has_begun_ ? Unavailable("the log was cut short") : hub_.Explain(answer.error());
  } else if (!answer->succeeded()) {
    outcome_ = answer->AsError();
  } else {
    read_ = began_with;
  }
  if (!has_more()) Flush();
  hub_.client().loop().Stop();
}

void LogFeed::Flush() { Write(lines_.TakeRest()); }

void LogFeed::Write(const std::string& text) {
  if (text.empty()) return;
  has_news_ = true;
  Progress::Erase();
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace berth::cli
