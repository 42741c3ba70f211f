file(GLOB migration_files CONFIGURE_DEPENDS ledger/[0-9][0-9][0-9]_*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migration_files} crds.yaml
             job-kinds.yaml openapi.yaml volcano-crds.yaml)

set(MIGRATIONS "")
foreach(file IN LISTS migration_files)
  file(READ "${file}" sql)
  string(REGEX REPLACE ".*/0*([0-9]+)_[^/]*$" "\\1" format "${file}")
  string(APPEND MIGRATIONS "{${format}, R\"embedded(${sql})embedded\"},\n")
endforeach()
file(READ crds.yaml CRDS)
file(READ volcano-crds.yaml VOLCANO_CRDS)
file(READ job-kinds.yaml JOB_KINDS)
file(READ openapi.yaml OPENAPI)
configure_file(embedded.cpp.in embedded.cpp @ONLY)

berth_library(berth_schema SOURCES "${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp")
