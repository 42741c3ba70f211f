#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "common/kube/client.h"
#include "worker-agent/answer_outbox.h"
#include "worker-agent/remote_job.h"

namespace berth::agent {

// Answers the inquiries of one link from the cluster. It tells only of pods that this agent's jobs
// have made. Destroying it drops its calls.
class InquiryDesk {
 public:
  // With `heeds_selectors`, the hub may say which pods are a job's. `on_news` asks for TakeParts.
  InquiryDesk(KubeClient& cluster, Owner owner, bool heeds_selectors,
              std::function<void()> on_news);
  InquiryDesk(const InquiryDesk&) = delete;
  InquiryDesk& operator=(const InquiryDesk&) = delete;
  ~InquiryDesk();

  void Receive(protocol::Inquiry inquiry);
  void Receive(const protocol::PartNoted& noted);
  std::vector<protocol::AnswerPart> TakeParts();

 private:
  struct Case {
    protocol::Inquiry inquiry;
    KubeClient::CallId call = 0;
    Json::Items pods;
    bool has_more_pods = false;
    Json::Items events;
    int pages_of_events = 0;
  };

  void ListPods(Case& open, const std::string& page_token);
  void OnPods(Case& open, const Result<Json>& page);
  void ListWarnings(Case& open, const std::string& page_token);
  void OnWarnings(Case& open, const Json& page);
  void StreamLog(Case& open);
  void Close(int64_t id, Status outcome);

  KubeClient& cluster_;
  Owner owner_;
  bool heeds_selectors_;
  std::function<void()> on_news_;
  AnswerOutbox outbox_;
  std::map<int64_t, Case> cases_;  // Each has at most one call under way.
  // Lists take their turns, so that they leave the client's connections to the agent's work.
  std::deque<int64_t> waiting_;
  std::set<int64_t> listing_;
};

}  // namespace berth::agent
