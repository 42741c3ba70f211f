# A client of the API: it links none of the hub's logic.
berth_library(berth_cli
  SOURCES apply.cpp authority.cpp backup.cpp columns.cpp completion.cpp csv.cpp dashboard.cpp
          delete.cpp describe.cpp doctor.cpp edits.cpp explain.cpp flow_graph.cpp follow.cpp
          get.cpp hub_client.cpp job_report.cpp log_feed.cpp log_lines.cpp logs.cpp operations.cpp
          output.cpp run.cpp sources.cpp suggestions.cpp targets.cpp terminal.cpp token.cpp top.cpp
          usage.cpp wait.cpp worker.cpp
  PUBLIC berth_kinds berth_kube berth_protocol)

add_executable(berthctl command_line.cpp main.cpp)
target_link_libraries(berthctl PRIVATE berth_cli CLI11::CLI11)

# Under these names, kubectl finds it as a plugin, and asks it for completions.
foreach(name kubectl-berth kubectl_complete-berth)
  add_custom_command(TARGET berthctl POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E create_symlink berthctl "$<TARGET_FILE_DIR:berthctl>/${name}")
endforeach()
