#pragma once

#include "common/kube/client.h"
#include "hub/management/settings.h"

namespace berth::hub {

inline constexpr std::string_view kLeaseName = "berth-hub";
std::string LeasesPathIn(const std::string& ns);

// Which replica decides, by a Lease in the management cluster. No two clocks are compared: a leader
// counts from before it asked to renew, and the others from after they saw that it had.
//
// Each taking of the Lease begins a term with a higher number. A replica wins at most once.
class Election {
 public:
  struct Candidate {
    std::string id;
    std::string url;  // Where the other replicas reach it.
    // If the Lease still has its id, it takes that at once; with this set, only from that term.
    // Otherwise two copies of one data folder would depose each other for ever.
    std::optional<int64_t> own_term;
    int64_t least_term = 0;  // In case the Lease has been deleted.
  };

  struct Leader {
    std::string id;
    std::string url;
    int64_t term = 0;

    bool operator==(const Leader&) const = default;
  };

  struct Handlers {
    std::function<void()> on_change;  // Of the leader, or of this one's standing.
    // It has led and must stop, or it may not take part at all. Nothing follows.
    std::function<void(const Error&)> on_end;
  };

  Election(KubeClient& client, const ClusterSettings& settings, Candidate self, Handlers handlers);

  const ElectionSettings& settings() const { return settings_; }
  bool has_won() const { return has_won_; }
  const Leader& leader() const { return leader_; }  // Its term is 0 until one is known.
  // Once it has won: whether any other may have led since that term of its own, which is 0 for
  // none.
  bool HasLedSince(int64_t term) const {
    return term != previous_term_ && (term != 0 || previous_term_ >= 0);
  }
  int64_t standbys() const { return standbys_; }
  bool has_peers() const { return settings_.replicas > 1 || standbys_ > 0; }

  // An error once a renewal is overdue. With peers that ends its term; alone, it goes on trying.
  Status standing() const;
  // False once its term has ended, which this finds out at once.
  bool MayAct();
  // It stops renewing, and gives the call that lets another take over without delay.
  ApiRequest Resign();

 private:
  using Answered = void (Election::*)(const Result<Json>&);

  struct Moment {
    Instant steady;
    Instant wall;  // It counts a machine's sleep too.
  };

  std::string Path() const { return path_ + "/" + std::string(kLeaseName); }
  void Call(ApiRequest request, Answered then);
  void Complain(const Error& error);
  void End(const Error& cause);
  void Look();
  void OnLook(const Result<Json>& lease);
  void LookLater();
  void Announce();
  void Take(Json lease, int64_t term);
  void OnTaken(const Result<Json>& lease);
  void Renew();
  void OnRenewal(const Result<Json>& lease);
  void OnRefusedRenewal(const Result<Json>& lease);
  void NoteHeld(const Json& lease);
  void CountStandbys(const Json& lease);

  KubeClient& client_;
  ElectionSettings settings_;
  std::string path_;
  Candidate self_;
  Handlers handlers_;
  Leader leader_;
  bool has_won_ = false;
  bool has_ended_ = false;
  int64_t previous_term_ = 0;  // -1 if there was no Lease.
  std::string last_complaint_;

  // While it stands by.
  std::string seen_record_;
  Instant free_at_;
  Instant announce_at_;

  // While it leads.
  Moment asked_at_;
  Moment held_until_;
  std::map<std::string, std::pair<std::string, Instant>> announcements_;  // With when each was new.
  int64_t standbys_ = 0;
  Timer deadline_timer_;

  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace berth::hub
