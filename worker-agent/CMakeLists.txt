# The agent's decisions and its end of the protocol. No socket, clock or file.
berth_library(berth_agent_logic
  SOURCES advancing.cpp answer_outbox.cpp capacity_tracker.cpp cluster_api.cpp companions.cpp
          device_tracker.cpp group.cpp group_record.cpp group_tracker.cpp namespace_gate.cpp
          operator.cpp plain_job_set.cpp plain_volcano_job.cpp pod_report.cpp reconciler.cpp
          remote_job.cpp removing.cpp session.cpp tie.cpp volcano_pods.cpp
  PUBLIC berth_jobs berth_protocol
  PRIVATE berth_crypto)

berth_library(berth_agent
  SOURCES agent.cpp capacity_watch.cpp cluster_monitor.cpp hub_link.cpp identity.cpp
          inquiry_desk.cpp join.cpp joined_agent.cpp probes.cpp vault.cpp copy_sweeper.cpp
  PUBLIC berth_agent_logic berth_kube)

add_executable(berth-agent main.cpp)
target_link_libraries(berth-agent PRIVATE berth_agent CLI11::CLI11)

berth_test(agent_test
  SOURCES capacity_tracker_test.cpp group_test.cpp reconciler_test.cpp remote_job_test.cpp
          pod_report_test.cpp volcano_test.cpp
  LINKS berth_agent_logic)
