# Objects and not a library, so that its clock and sockets take the place of the product's.
add_library(berth_simulated OBJECT
  agent_node.cpp hub_node.cpp users.cpp faults.cpp run.cpp world.cpp
  api_server.cpp controllers.cpp network.cpp platform.cpp scheduler.cpp sockets.cpp
  observer.cpp plan.cpp store.cpp)
target_link_libraries(berth_simulated PUBLIC berth_server)
# mold may take an archive's member for the sake of an inline function that an object has already.
target_link_options(berth_simulated INTERFACE -fuse-ld=bfd)

add_executable(simulation main.cpp)
target_link_libraries(simulation PRIVATE berth_simulated CLI11::CLI11)
berth_allocator(simulation)
set_target_properties(simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

# The quick set. `./dev long simulation` runs 10,000.
foreach(first 1 51 101 151)
  add_test(NAME Simulation.From${first} COMMAND simulation --from ${first} --seeds 50)
endforeach()
