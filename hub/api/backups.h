#pragma once

#include "hub/api/services.h"

namespace berth::hub {

// The route that sends a backup of the running hub.
class Backups {
 public:
  Backups(const Services& services, const HubIdentity& identity, Path ledger_file)
      : services_(services), identity_(identity), ledger_file_(std::move(ledger_file)) {}

  Status Take(const Call& call);

 private:
  const Services& services_;
  const HubIdentity& identity_;
  Path ledger_file_;
  std::weak_ptr<Descriptor> under_way_;  // One at a time, as each takes room on the ledger's disk.
};

}  // namespace berth::hub
