# berth_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...])
# A static library that links only what it names.
function(berth_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# berth_allocator(PROGRAM)
# mimalloc keeps objects of a size together, which halves the core's time beside a large backlog.
# The sanitizers bring an allocator of their own.
function(berth_allocator program)
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_libraries(${program} PRIVATE "${MIMALLOC_LIBRARY}")
    target_sources(${program} PRIVATE "${PROJECT_SOURCE_DIR}/common/system/huge_pages.cpp")
  endif()
endfunction()

# berth_test(NAME SOURCES ... LINKS ...)
# A GoogleTest program in build/tests/, run by ctest.
function(berth_test name)
  if(NOT BERTH_TESTS)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LINKS} GTest::gmock GTest::gtest_main)
  # Optimising test bodies triples their compile time and saves nothing.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  set(seconds 120)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    set(seconds 900)
  endif()
  include(GoogleTest)
  gtest_discover_tests(${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT ${seconds})
endfunction()
