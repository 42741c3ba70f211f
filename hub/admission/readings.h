#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hub/model/admission.h"
#include "hub/model/objects.h"
#include "hub/model/wait.h"

// How the queues stand, for people to look at. All of it is worked out when it is asked for.
namespace berth::hub {

struct Headcount {
  int64_t pending = 0;
  int64_t in_line = 0;    // Of those. The rest wait for something other than their turn.
  int64_t reserving = 0;  // Those that are admitted too.
  int64_t admitted = 0;
};

struct QuotaReading {
  Quantity nominal;
  Quantity reserved;  // What admitted jobs use too.
  Quantity admitted;
  Quantity reach;  // The most that it could have, by borrowing.
  std::optional<Quantity> borrowing_limit;
  std::optional<Quantity> lending_limit;
};

struct LocalReading {
  std::string ns;
  std::string name;
  bool stopped = false;
  Headcount jobs;
  Usage reserved;
  Usage admitted;
};

// A ClusterQueue, or a cohort with the sums of all that is within it.
struct QueueReading {
  std::string name;
  bool is_cohort = false;
  std::string parent;
  std::string root;  // A cohort; empty for a queue that has none.
  int depth = 0;
  std::string inactive_reason;
  std::string inactive_message;
  bool strict = false;
  std::optional<double> share;
  Headcount jobs;
  std::map<FlavorResource, QuotaReading> quotas;
  std::vector<LocalReading> locals;
};

struct PendingEntry {
  ObjectId job = 0;
  int32_t priority = 0;
  Position position;
};

// What stands between a waiting job and its quota.
struct QuotaPicture {
  // As if all its pods took this flavor, at its smallest size.
  struct Need {
    FlavorResource what;
    Quantity wanted;
    Quantity free;
    Quantity reach;
    std::string unsuitable;  // Why it cannot have this flavor at all.

    Quantity shortfall() const { return std::max(Quantity(), wanted - free); }
  };
  // Only what is short is counted in these two.
  struct Share {
    std::string queue;
    int64_t jobs = 0;
    Usage used;
    Usage borrowed;
  };
  struct Holding {
    ObjectId job = 0;  // 0 for one that the ledger does not know.
    std::string queue;
    int32_t priority = 0;
    Instant since;
    Usage used;
    bool is_kept = false;  // It has preempted, and has yet to start.
  };

  std::vector<Need> needs;
  std::vector<Share> shares;
  std::vector<Holding> holdings;  // The largest first.
};

// What a round would give a job.
struct Prospect {
  AdmissionPtr admission;  // Null if it would wait.
  std::vector<ObjectId> victims;
  bool waits_for_others_to_stop = false;
};

}  // namespace berth::hub
