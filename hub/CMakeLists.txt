# Pure: no I/O, no JSON.
add_subdirectory(model)
add_subdirectory(admission)
add_subdirectory(placement)
add_subdirectory(core)

add_subdirectory(manifests)
add_subdirectory(engine)

# The edges.
add_subdirectory(ledger)
add_subdirectory(fleet)
add_subdirectory(management)
add_subdirectory(metrics)
add_subdirectory(dashboard)
add_subdirectory(api)

# The programs.
add_subdirectory(server)
add_subdirectory(cli)

berth_test(hub_test
  SOURCES api/access_test.cpp core/admission_test.cpp core/checks_test.cpp core/cluster_test.cpp
          core/control_test.cpp core/kinds_test.cpp core/lifecycle_test.cpp core/losses_test.cpp
          core/clearing_test.cpp core/placement_test.cpp core/preemption_test.cpp core/property_test.cpp
          core/provisioning_test.cpp core/sharing_test.cpp core/topology_test.cpp core/trace_test.cpp
          core/following_test.cpp core/volcano_test.cpp manifests/volcano_test.cpp
          engine/engine_test.cpp fleet/fleet_test.cpp ledger/ledger_test.cpp
          management/job_test.cpp management/object_store_test.cpp management/pod_group_test.cpp
          manifests/conversion_test.cpp manifests/kinds_test.cpp
          manifests/manifest_test.cpp server/settings_test.cpp
          api/sessions_test.cpp cli/text_test.cpp engine/roster_test.cpp fleet/inquiries_test.cpp
          metrics/trends_test.cpp core/doubts_test.cpp ledger/kept_test.cpp ledger/syncing_test.cpp
          admission/ranking_test.cpp engine/catalog_test.cpp
  LINKS berth_server berth_cli SQLite3::SQLite3)
