berth_library(berth_engine
  SOURCES catalog.cpp engine.cpp flows.cpp objects.cpp restore.cpp roster.cpp status.cpp
  PUBLIC berth_core berth_manifests
  PRIVATE berth_crypto)
