add_executable(core_bench
  core_bench/admission.cpp core_bench/main.cpp core_bench/placement.cpp core_bench/whole_core.cpp)
target_link_libraries(core_bench PRIVATE berth_core benchmark::benchmark)
berth_allocator(core_bench)
set_target_properties(core_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests"
                                            UNITY_BUILD OFF)

add_executable(simulated_fleet simulated_fleet/cluster.cpp simulated_fleet/main.cpp)
target_link_libraries(simulated_fleet PRIVATE berth_agent CLI11::CLI11)
berth_allocator(simulated_fleet)
set_target_properties(simulated_fleet PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

add_subdirectory(simulation)
add_subdirectory(fuzz)
