#pragma once

#include "hub/api/services.h"
#include "hub/fleet/fleet.h"

namespace berth::hub {

// Replaces the hub's CA, on request or before it expires. Beginning adds the new one to what
// everyone trusts, and moves their certificates to it. Finishing moves the hub's own, and drops the
// old one.
class Rotation {
 public:
  static constexpr size_t kBodyBytesMax = size_t{64} << 10;

  using Done = std::function<void(const Status&)>;

  struct Ports {
    // Makes it durable, and then puts it to use.
    std::function<void(const HubIdentity&, const Done&)> store;
    // Empty if the management cluster, if any, has been told of every CA that the hub has.
    std::function<std::string()> why_cluster_is_behind;
  };

  Rotation(EventLoop& loop, const Services& services, const Fleet& fleet,
           const HubIdentity& identity, Duration lifetime, Ports ports);

  // Once the hub knows its workers.
  void KeepFromExpiring();

  Status Show(const Call& call) const;
  Status Begin(const Call& call);
  Status Finish(const Call& call);

 private:
  // Those who would be cut off if it finished now, each with the cause.
  std::vector<std::string> Laggards() const;
  Json Shown() const;
  void Store(const HubIdentity& changed, const Done& done);
  void StoreFor(const Call& call, const char* verb, const HubIdentity& changed);

  const Services& services_;
  const Fleet& fleet_;
  const HubIdentity& identity_;
  Duration lifetime_;
  Ports ports_;
  bool storing_ = false;
  Timer timer_;
  Lifetime callbacks_;
};

}  // namespace berth::hub
