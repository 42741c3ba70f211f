berth_library(berth_model
  SOURCES admission.cpp pod_set_updates.cpp provisioning.cpp resources.cpp shape.cpp topology.cpp workload.cpp
  PUBLIC berth_base)
