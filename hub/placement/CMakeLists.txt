berth_library(berth_placement
  SOURCES bidding.cpp clearing.cpp domains.cpp gang.cpp keeping.cpp node_table.cpp pinning.cpp
          placer.cpp room.cpp worker_pool.cpp
  PUBLIC berth_model)
