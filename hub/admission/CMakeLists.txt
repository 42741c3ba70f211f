berth_library(berth_admission
  SOURCES candidates.cpp changes.cpp checks.cpp claims.cpp cohorts.cpp deserving.cpp explain.cpp
          flavor_assigner.cpp head_order.cpp holders.cpp holds.cpp hope.cpp loop_guard.cpp needs.cpp
          picture.cpp placing.cpp queue.cpp queue_config.cpp queue_status.cpp quota.cpp ranking.cpp
          recent_usage.cpp rehearsal.cpp rounds.cpp seating.cpp survey.cpp
          victims_by_priority.cpp victims_by_share.cpp
          victims_on_worker.cpp volcano_queues.cpp volcano_tree.cpp waiting_line.cpp
  PUBLIC berth_model absl::btree absl::inlined_vector absl::node_hash_map)
