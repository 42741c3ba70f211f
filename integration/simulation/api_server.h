#pragma once

#include <set>

#include "common/net/url.h"
#include "integration/simulation/network.h"
#include "integration/simulation/store.h"

namespace berth::sim {

// As much of Kubernetes' API as Berth uses, over a store. It has no schemas, RBAC or webhooks.
class ApiServer {
 public:
  // It serves every group but those that are `absent`.
  ApiServer(const std::string& host, Store& store, std::set<std::string> absent);

  void GoDownFor(Duration time);
  // Ends every watch, and forgets the history from which it could be resumed.
  void ExpireWatches();
  // One of its watches falls behind, with no sign of that.
  void StallAWatch(Duration time);

 private:
  // What a request is about.
  struct Subject {
    std::string resource;
    std::string ns;
    std::string name;
    bool is_status = false;
    Selector labels;
    std::vector<std::string> fields;

    bool Matches(const Json& object) const;
  };

  struct Watch {
    Subject subject;
    ExchangePtr exchange;
  };

  void Serve(const ExchangePtr& exchange);
  HttpResponse Answer(const Subject& subject, const Exchange& exchange);
  HttpResponse List(const Subject& subject, const std::string& least_version) const;
  HttpResponse Update(const Subject& subject, const Json& stored, const HttpRequest& request,
                      const Writer& writer);
  HttpResponse Discover() const;
  void OpenWatch(Subject subject, Query query, const ExchangePtr& exchange);
  static void Tell(const Watch& watch, const Change& change);

  Store& store_;
  std::set<std::string> absent_;
  Instant down_until_;
  std::vector<Change> history_;
  int64_t forgotten_up_to_ = 1;
  std::vector<Watch> watches_;
};

}  // namespace berth::sim
