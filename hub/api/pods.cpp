#include "hub/api/pods.h"

#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/json/field.h"
#include "hub/management/job_record.h"

namespace berth::hub {

// Where a job's pods are.
struct Whereabouts {
  std::string worker;  // Empty if it has none to look at.
  protocol::Inquiry inquiry;
  std::string why_none;
};

namespace {

constexpr Duration kFirstAnswerWithin = 25s;
constexpr Duration kCheckCallerEvery = 30s;
constexpr Duration kReaderMayPause = 1h;  // As a pager does.
constexpr size_t kPodListBytesMax = size_t{8} << 20;

Whereabouts WhereaboutsOf(const Workload& job) {
  const WorkloadSpec& spec = job.spec;
  const Attempt* attempt = job.charged() != nullptr ? job.charged() : job.wanted();
  if (attempt != nullptr && attempt->state == AttemptState::kReserved) attempt = nullptr;
  const int32_t number = attempt != nullptr ? attempt->number : job.progress->attempts_made;
  const protocol::Inquiry inquiry{.attempt = {spec.uid, number}, .object = spec.object};
  if (spec.venue == Venue::kInPlace && number > 0) {
    Whereabouts home{std::string(kHomeWorker), inquiry};
    home.inquiry.selector = PodSelectorOf(spec);
    return home;
  }
  if (attempt != nullptr) return {attempt->worker, inquiry};
  const Progress& progress = *job.progress;
  return {.why_none = !progress.failure.empty() ? "it failed before it could run to its end"
                      : progress.finished() ? "it has been removed from its worker, with its logs"
                      : progress.evictions  ? "it was stopped, and has not started again"
                                            : "it has not started"};
}

std::set<Permission> PermissionsFor(const Call& call, bool log) {
  return {PermissionTo("get", call.Key()), PermissionOnPods(call.Namespace(), log ? "log" : "")};
}

Result<protocol::LogOptions> LogOptionsOf(const Call& call) {
  protocol::LogOptions log{call.Text("pod"), call.Text("container")};
  if (const Status valid = CheckDnsSubdomain(log.pod); !valid) return valid.error().In("pod");
  if (const Status valid = CheckDnsLabel(log.container); !valid && !log.container.empty())
    return valid.error().In("container");
  BERTH_ASSIGN(log.follow, call.Flag("follow"));
  BERTH_ASSIGN(log.timestamps, call.Flag("timestamps"));
  BERTH_ASSIGN(log.previous, call.Flag("previous"));
  BERTH_ASSIGN(const int64_t lines, call.Number("tailLines", 0, -1));
  BERTH_ASSIGN(const int64_t seconds, call.Number("sinceSeconds", 1, 0));
  BERTH_ASSIGN(const std::optional<Instant> since, call.Time("sinceTime"));
  if (since && seconds > 0) return Invalid("give either sinceSeconds or sinceTime");
  if (lines >= 0) log.tail_lines = lines;
  if (seconds > 0) log.since_seconds = seconds;
  if (since) log.since_time = FormatTime(*since);
  return log;
}

// An agent is trusted with its own cluster only, so what it says is checked before it is shown.
Result<Json> ReadPodList(const std::string& text) {
  BERTH_ASSIGN(const Json list, Json::Parse(text));
  Status status;
  const Field root(list, status);
  root["items"].Items();
  root["warnings"].Items();
  BERTH_TRY(status);
  return Json::Object({{"items", list["items"].items()},
                       {"warnings", list["warnings"].items()},
                       {"truncated", list["truncated"].boolean()}});
}

}  // namespace

// Carries one answer from an agent to a caller: a log as it comes, a list of pods once it is whole.
class Pods::Relay : public std::enable_shared_from_this<Relay> {
 public:
  Relay(Pods& pods, Call call, Whereabouts where)
      : pods_(pods), call_(std::move(call)), where_(std::move(where)), timer_(pods.loop_) {}

  Status Start() {
    const Inquiries::Reader reader{
        lifetime_.Guard([this](const std::string& bytes, const std::function<void()>& taken) {
          is_log() ? PassOn(bytes, taken) : Collect(bytes, taken);
        }),
        lifetime_.Guard([this](const Status& outcome) { End(outcome); })};
    Result<Inquiries::Cancel> asked = pods_.fleet_.Ask(where_.worker, where_.inquiry, reader);
    if (!asked) return AboutWorker(asked.error());
    cancel_ = *std::move(asked);
    timer_.Start(kFirstAnswerWithin, [this] {
      End(Unavailable("its agent has not answered in " + FormatDuration(kFirstAnswerWithin)));
    });
    return {};
  }

 private:
  bool is_log() const { return where_.inquiry.log.has_value(); }

  Error AboutWorker(const Error& error) const {
    if (error.code != Code::kUnavailable) return error;
    const WorkerState* const worker = pods_.services_.engine.core().FindWorker(where_.worker);
    const bool is_away = worker != nullptr && worker->reach != Reach::kReady;
    return Unavailable(
        std::format("worker {}{}", Quote(where_.worker),
                    is_away ? " is not ready: " + worker->message : ": " + error.Text()));
  }

  void PassOn(const std::string& bytes, const std::function<void()>& taken) {
    const auto self = shared_from_this();
    if (!std::exchange(streaming_, true)) {
      CheckCallerLater();
      call_.exchange->SetPatience(kReaderMayPause);
      call_.exchange->StartStream(
          {200,
           {{"Content-Type", "text/plain; charset=utf-8"}, {"X-Content-Type-Options", "nosniff"}}},
          lifetime_.Guard([this] { Leave(); }));
    }
    call_.exchange->SendChunk(bytes, taken);
  }

  void Collect(const std::string& bytes, const std::function<void()>& taken) {
    text_ += bytes;
    if (text_.size() > kPodListBytesMax) return End(Unavailable("its list of pods is too large"));
    pods_.loop_.Post(taken);
  }

  // A log may be followed for days, and must end once its reader may no longer read it.
  void CheckCallerLater() {
    const auto judge = lifetime_.Guard([this](const Status& allowed) mutable {
      const Code code = allowed ? Code::kInternal : allowed.error().code;
      code == Code::kForbidden || code == Code::kUnauthorized ? End(allowed) : CheckCallerLater();
    });
    timer_.Start(kCheckCallerEvery, [this, judge] {
      Access& access = pods_.services_.access;
      access.Identify(*call_.exchange,
                      [&access, judge = judge,
                       needed = PermissionsFor(call_, true)](const Result<Caller>& caller) mutable {
                        caller ? access.Check(*caller, needed, judge) : judge(caller.error());
                      });
    });
  }

  void End(const Status& outcome) {
    if (streaming_ && outcome) {
      call_.exchange->EndStream();
    } else if (streaming_) {
      // With no last chunk, so that the caller can tell that the log was cut short.
      call_.exchange->Detach()->Close();
    } else if (!outcome) {
      call_.Reply(AboutWorker(outcome.error()));
    } else if (is_log()) {
      call_.exchange->Reply({200, {{"Content-Type", "text/plain; charset=utf-8"}}});
    } else {
      ReplyWithPods();
    }
    Leave();
  }

  void ReplyWithPods() const {
    Result<Json> list = ReadPodList(text_);
    if (!list) return call_.Reply(AboutWorker(Unavailable(list.error().Text())));
    list->At("worker") = where_.worker;
    list->At("attempt") = where_.inquiry.attempt.number;
    call_.Reply(list);
  }

  void Leave() {
    const auto self = shared_from_this();
    cancel_();
    lifetime_.Renew();
    timer_.Cancel();
    const auto [first, end] = pods_.relays_.equal_range(call_.caller.name);
    const auto entry =
        std::find_if(first, end, [&](const auto& one) { return one.second == self; });
    if (entry != end) pods_.relays_.erase(entry);
  }

  Pods& pods_;
  Call call_;
  Whereabouts where_;
  Inquiries::Cancel cancel_;
  std::string text_;
  bool streaming_ = false;
  Timer timer_;
  Lifetime lifetime_;
};

Pods::~Pods() = default;

Status Pods::List(const Call& call) {
  services_.IfMayRead(call, PermissionsFor(call, false), [this, call] { return Ask(call, {}); });
  return {};
}

Status Pods::Log(const Call& call) {
  BERTH_ASSIGN(const protocol::LogOptions log, LogOptionsOf(call));
  services_.IfMayRead(call, PermissionsFor(call, true),
                      [this, call, log] { return Ask(call, log); });
  return {};
}

Status Pods::Ask(const Call& call, std::optional<protocol::LogOptions> log) {
  const Workload* const job = services_.engine.FindJob(call.Key());
  if (job == nullptr) return NotFound(call.Key());
  Whereabouts where = WhereaboutsOf(*job);
  if (where.worker.empty()) {
    if (log) return Error{Code::kNotFound, "the job has no pods: " + where.why_none};
    services_.ReplyWhenDurable(call, Json::Object({{"items", Json::Array()},
                                                   {"warnings", Json::Array()},
                                                   {"message", where.why_none}}));
    return {};
  }
  if (relays_.size() == kOpenMax) return Error{Code::kBusy, "the hub has too many logs open"};
  if (relays_.count(call.caller.name) == kOpenForOneCallerMax) {
    return Error{Code::kBusy,
                 std::format("you have {} logs open already; close some", kOpenForOneCallerMax)};
  }
  where.inquiry.log = std::move(log);
  const auto relay = std::make_shared<Relay>(*this, call, std::move(where));
  BERTH_TRY(relay->Start());
  relays_.emplace(call.caller.name, relay);
  return {};
}

}  // namespace berth::hub
