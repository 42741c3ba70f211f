berth_library(berth_api
  SOURCES access.cpp api.cpp audit_log.cpp backups.cpp call.cpp checks.cpp checkup.cpp dashboard.cpp
          edits.cpp explanation.cpp guessing.cpp job_list.cpp joining.cpp operations.cpp overview.cpp pods.cpp
          present.cpp reads.cpp remedies.cpp reviews.cpp rotation.cpp routes.cpp sessions.cpp
          sight.cpp tokens.cpp usage_report.cpp visibility.cpp watch.cpp writes.cpp
  PUBLIC berth_ledger berth_management berth_metrics
  PRIVATE berth_dashboard berth_kube_api berth_schema)
