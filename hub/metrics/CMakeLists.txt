berth_library(berth_metrics
  SOURCES exposition.cpp fleet_metrics.cpp monitor.cpp queue_metrics.cpp tallies.cpp trends.cpp
  PUBLIC berth_engine berth_net
  PRIVATE "${PROMETHEUS_LIBRARY}")
