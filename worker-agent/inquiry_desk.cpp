#include "worker-agent/inquiry_desk.h"

#include <format>

#include "common/base/text.h"
#include "common/kube/object.h"
#include "worker-agent/pod_report.h"
#include "worker-agent/tie.h"

namespace berth::agent {
namespace {

constexpr size_t kListsAtOnce = 3;
constexpr int kPagesOfEventsMax = 20;
constexpr size_t kEventsKeptMax = 1000;
constexpr Duration kLookUpDeadline = 15s;

Error WhyNoLog(const ApiResponse& refusal) {
  Error error = refusal.AsError();
  if (error.code == Code::kForbidden)
    return Unavailable("its agent may not read logs; it needs the right to get pods/log");
  // The API server's answer for a container that has yet to start, or has no earlier run.
  if (refusal.status == 400) error.code = Code::kConflict;
  return error;
}

std::string NumberOrNothing(std::optional<int64_t> number) {
  return number ? std::to_string(*number) : "";
}

}  // namespace

InquiryDesk::InquiryDesk(KubeClient& cluster, Owner owner, bool heeds_selectors,
                         std::function<void()> on_news)
    : cluster_(cluster),
      owner_(std::move(owner)),
      heeds_selectors_(heeds_selectors),
      on_news_(std::move(on_news)) {}

InquiryDesk::~InquiryDesk() {
  for (const auto& [id, open] : cases_) cluster_.Cancel(open.call);
}

void InquiryDesk::Receive(protocol::Inquiry inquiry) {
  const int64_t id = inquiry.id;
  if (outbox_.IsOpen(id) || outbox_.size() > 2 * protocol::kInquiriesAtOnceMax) return;
  outbox_.Open(id);
  if (cases_.size() >= protocol::kInquiriesAtOnceMax)
    return outbox_.Finish(id, Error{Code::kBusy, "its agent has too many logs open"});
  if (!heeds_selectors_) inquiry.selector.clear();
  cases_[id] = {std::move(inquiry)};
  waiting_.push_back(id);
}

void InquiryDesk::Receive(const protocol::PartNoted& noted) {
  outbox_.Note(noted);
  if (noted.how == protocol::PartNoted::How::kUnwanted) Close(noted.id, {});
}

std::vector<protocol::AnswerPart> InquiryDesk::TakeParts() {
  for (; listing_.size() < kListsAtOnce && !waiting_.empty(); waiting_.pop_front()) {
    const auto next = cases_.find(waiting_.front());
    if (next == cases_.end()) continue;
    listing_.insert(next->first);
    ListPods(next->second, "");
  }
  std::vector<protocol::AnswerPart> parts = outbox_.TakeParts();
  for (const protocol::AnswerPart& part : parts) {
    if (const auto open = cases_.find(part.id); open != cases_.end())
      cluster_.SetPaused(open->second.call, outbox_.IsFull(part.id));
  }
  return parts;
}

// The pod of a log is found by a list too, which takes no right that the agent lacks.
void InquiryDesk::ListPods(Case& open, const std::string& page_token) {
  const protocol::Inquiry& inquiry = open.inquiry;
  const Query query{
      {"labelSelector",
       inquiry.selector.empty() ? owner_.LabelSelector(inquiry.attempt) : inquiry.selector},
      {"fieldSelector", inquiry.log ? "metadata.name=" + inquiry.log->pod : ""},
      {"limit", "100"},
      {"continue", page_token}};
  open.call = cluster_.Call(
      {.target = WithQuery(CollectionOf("Pod", inquiry.object.ns), query),
       .deadline = kLookUpDeadline},
      [this, &open](Result<ApiResponse> answer) { OnPods(open, SuccessOf(std::move(answer))); });
}

void InquiryDesk::OnPods(Case& open, const Result<Json>& page) {
  const protocol::Inquiry& inquiry = open.inquiry;
  if (!page) return Close(inquiry.id, Unavailable(page.error().In("cannot list its pods").message));
  for (const Json& pod : (*page)["items"].items()) {
    if (!inquiry.selector.empty() || TieOf("Pod", pod, inquiry.object, "") != Tie::kNone)
      open.pods.push_back(EssentialsOf(pod));
  }
  const std::string& page_token = (*page)["metadata"]["continue"].string();
  open.has_more_pods = !page_token.empty();
  if (open.has_more_pods && open.pods.size() < kPodsReportedMax) return ListPods(open, page_token);
  if (!inquiry.log) return ListWarnings(open, "");
  if (!open.pods.empty()) return StreamLog(open);
  Close(inquiry.id, Error{Code::kNotFound, "the job has no pod " + Quote(inquiry.log->pod)});
}

// Without the right to read Events, the pods' own statuses still say most.
void InquiryDesk::ListWarnings(Case& open, const std::string& page_token) {
  Query query{{"fieldSelector", "type=Warning"}, {"limit", "500"}, {"continue", page_token}};
  if (open.pods.size() == 1)
    query.at("fieldSelector") += ",involvedObject.uid=" + UidOf(open.pods[0]);
  const std::string target = std::format("/api/v1/namespaces/{}/events", open.inquiry.object.ns);
  open.call = cluster_.Call({.target = WithQuery(target, query), .deadline = kLookUpDeadline},
                            [this, &open](Result<ApiResponse> answer) {
                              const Result<Json> page = SuccessOf(std::move(answer));
                              OnWarnings(open, page ? *page : Json());
                            });
}

void InquiryDesk::OnWarnings(Case& open, const Json& page) {
  for (Json& event : EventsAbout(open.pods, page["items"].items())) {
    if (open.events.size() < kEventsKeptMax) open.events.push_back(std::move(event));
  }
  const std::string& page_token = page["metadata"]["continue"].string();
  if (!page_token.empty() && !open.pods.empty() && ++open.pages_of_events < kPagesOfEventsMax)
    return ListWarnings(open, page_token);
  Json report = ReportOnPods(std::move(open.pods), open.events);
  if (open.has_more_pods) report.At("truncated") = true;
  outbox_.Append(open.inquiry.id, report.Dump());
  Close(open.inquiry.id, {});
}

void InquiryDesk::StreamLog(Case& open) {
  const int64_t id = open.inquiry.id;
  const protocol::LogOptions& log = open.inquiry.log.value();
  const std::string container = ContainerNamed(open.pods[0], log.container);
  if (container.empty()) {
    return Close(id, Error{Code::kNotFound, std::format("pod {} has no container {}",
                                                        Quote(log.pod), Quote(log.container))});
  }
  const Query query{{"container", container},
                    {"follow", log.follow ? "true" : ""},
                    {"timestamps", log.timestamps ? "true" : ""},
                    {"previous", log.previous ? "true" : ""},
                    {"tailLines", NumberOrNothing(log.tail_lines)},
                    {"sinceSeconds", NumberOrNothing(log.since_seconds)},
                    {"sinceTime", log.since_time}};
  const std::string target =
      std::format("{}/{}/log", CollectionOf("Pod", open.inquiry.object.ns), log.pod);
  open.pods.clear();
  listing_.erase(id);
  open.call = cluster_.Stream(
      {.target = WithQuery(target, query)},
      [this, &open, id](std::string_view bytes) {
        outbox_.Append(id, bytes);
        cluster_.SetPaused(open.call, outbox_.IsFull(id));
        on_news_();
      },
      [this, id](const Result<ApiResponse>& answer) {
        Close(id, !answer               ? Status(Unavailable(answer.error().Text()))
                  : answer->succeeded() ? Status()
                                        : WhyNoLog(*answer));
      });
  on_news_();
}

void InquiryDesk::Close(int64_t id, Status outcome) {
  outbox_.Finish(id, std::move(outcome));
  listing_.erase(id);
  std::erase(waiting_, id);
  if (const auto closed = cases_.extract(id)) cluster_.Cancel(closed.mapped().call);
  on_news_();
}

}  // namespace berth::agent
