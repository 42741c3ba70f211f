# What a client of the API needs: the names of the kinds, and how a file holds objects.
berth_library(berth_kinds
  SOURCES documents.cpp flow.cpp kinds.cpp
  PUBLIC berth_jobs)

berth_library(berth_manifests
  SOURCES checks.cpp companions.cpp conversion.cpp devices.cpp flow_progress.cpp flow_steps.cpp
          job.cpp manifest.cpp multikueue.cpp pod.cpp volcano_queue.cpp
          provisioning.cpp queues.cpp remote_copy.cpp scheduling.cpp sharing.cpp stored.cpp topology.cpp
          workers.cpp workload.cpp
  PUBLIC berth_kinds berth_model
  PRIVATE berth_crypto)
