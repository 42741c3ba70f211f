add_executable(fuzzer hub.cpp main.cpp parsers.cpp)
target_link_libraries(fuzzer PRIVATE berth_simulated)
set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  target_compile_definitions(fuzzer PRIVATE BERTH_LIBFUZZER)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# Each target's starting inputs, among them those that once found a fault.
foreach(target quantity selector duration manifest kubeconfig config hub agent webhook)
  file(GLOB inputs CONFIGURE_DEPENDS "corpus/${target}/*")
  add_test(NAME Fuzz.${target} COMMAND fuzzer ${inputs})
  set_tests_properties(Fuzz.${target} PROPERTIES ENVIRONMENT BERTH_FUZZ_TARGET=${target})
endforeach()
