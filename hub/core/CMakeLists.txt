berth_library(berth_core
  SOURCES admitting.cpp cluster.cpp core.cpp deadlines.cpp devices.cpp doubts.cpp evicting.cpp explaining.cpp
          fleet_capacity.cpp following.cpp foreseeing.cpp lifecycle.cpp losses.cpp milestones.cpp
          placing.cpp pods.cpp provisioning.cpp reservations.cpp strays.cpp verdicts.cpp
          worker_removal.cpp workers.cpp
  PUBLIC berth_admission berth_placement absl::flat_hash_set)
