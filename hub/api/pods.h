#pragma once

#include "hub/api/services.h"
#include "hub/fleet/fleet.h"

namespace berth::hub {

// The routes that show a job's pods and their logs. Each asks the worker's agent, over its link.
class Pods {
 public:
  static constexpr size_t kOpenMax = 2048;
  static constexpr size_t kOpenForOneCallerMax = 128;

  Pods(EventLoop& loop, const Services& services, Fleet& fleet)
      : loop_(loop), services_(services), fleet_(fleet) {}
  ~Pods();

  Status List(const Call& call);
  Status Log(const Call& call);

 private:
  class Relay;

  Status Ask(const Call& call, std::optional<protocol::LogOptions> log);

  EventLoop& loop_;
  const Services& services_;
  Fleet& fleet_;
  std::multimap<std::string, std::shared_ptr<Relay>> relays_;  // By their callers' names.
};

}  // namespace berth::hub
