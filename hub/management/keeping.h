#pragma once

#include "hub/fleet/identity.h"
#include "hub/management/agenda.h"
#include "hub/management/cluster_view.h"
#include "hub/management/event_recorder.h"

namespace berth::hub {

// A ledger may be a backup, so an attempt that it has as reserved may have lost its quota long ago.
inline constexpr std::string_view kUnrecordedAtStart = "the hub was restarted before it started";

// What the keepers share. Each keeper looks after some kinds of object in two directions: its
// Import stages for the engine what the cluster shows, and its Plan gives the next call that brings
// the cluster in line with the core.
struct Keeping {
  const ClusterSettings& settings;
  const HubIdentity& hub;
  Engine& engine;
  ClusterView& view;
  Agenda& agenda;
  EventRecorder& events;

  // A write whose answer goes into the view, and to `then`.
  Step Write(Kind kind, ApiRequest request, std::function<void(const Json&)> then = nullptr) const {
    return {
        std::move(request),
        [&objects = view.Of(kind), then = std::move(then)](const Result<Json>& answer) -> Status {
          BERTH_TRY(answer);
          objects.Wrote(*answer);
          if (then) then(*answer);
          return {};
        }};
  }
};

}  // namespace berth::hub
