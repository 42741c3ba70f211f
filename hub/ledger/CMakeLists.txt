berth_library(berth_ledger
  SOURCES backup.cpp commit.cpp database.cpp high_water.cpp load.cpp open.cpp reader.cpp rows.cpp
          usage.cpp
  PUBLIC berth_model berth_system
  PRIVATE berth_manifests berth_schema absl::flat_hash_map absl::flat_hash_set SQLite3::SQLite3)
