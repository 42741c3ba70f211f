berth_library(berth_server
  SOURCES chores.cpp data_folder.cpp flags.cpp gateway.cpp hub.cpp keyring.cpp policy_settings.cpp
          replica.cpp settings.cpp standby.cpp
  PUBLIC berth_api)

add_executable(berth-hub main.cpp)
target_link_libraries(berth-hub PRIVATE berth_server CLI11::CLI11)
berth_allocator(berth-hub)
