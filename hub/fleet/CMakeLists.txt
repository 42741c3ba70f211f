berth_library(berth_fleet
  SOURCES enrollment.cpp fleet.cpp identity.cpp inner_agent.cpp inquiries.cpp kubeconfig_folder.cpp
          kubeconfig_workers.cpp receipts.cpp session.cpp
  PUBLIC berth_agent berth_engine)
