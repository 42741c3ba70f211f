berth_library(berth_management
  SOURCES adoption.cpp agenda.cpp bare_keeper.cpp bootstrap.cpp cluster_door.cpp cluster_view.cpp
          collection.cpp config_keeper.cpp election.cpp event_recorder.cpp flow_keeper.cpp
          front_proxy.cpp install.cpp installer.cpp job_import.cpp job_keeper.cpp job_mirror.cpp
          job_record.cpp job_review.cpp job_workload.cpp kueue_install.cpp management.cpp
          multikueue_clusters.cpp multikueue_jobs.cpp object_store.cpp objects.cpp packed_text.cpp
          pod_defaults.cpp
          pod_group.cpp pod_keeper.cpp pod_review.cpp preflight.cpp review.cpp uninstall.cpp
          user_reviews.cpp variant_keeper.cpp webhooks.cpp workload_reading.cpp workload_status.cpp
  PUBLIC berth_fleet
  PRIVATE berth_schema "${LZ4_LIBRARY}")
