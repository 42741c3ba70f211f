file(GLOB page_files CONFIGURE_DEPENDS page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})

set(FILES "")
foreach(file IN LISTS page_files)
  get_filename_component(name "${file}" NAME)
  file(READ "${file}" text)
  string(APPEND FILES "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
configure_file(files.cpp.in files.cpp @ONLY)

berth_library(berth_dashboard SOURCES "${CMAKE_CURRENT_BINARY_DIR}/files.cpp")
