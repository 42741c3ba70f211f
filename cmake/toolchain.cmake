# Compiler and linker settings for every target.

# BERTH_GCC is the GCC whose C++ standard library the build uses. Clang, which runs the linter, the
# sanitizers and the fuzzers, would otherwise select the older library of the system's GCC.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  find_program(BERTH_GCC NAMES $ENV{CXX} g++ REQUIRED)
  execute_process(COMMAND "${BERTH_GCC}" -print-libgcc-file-name OUTPUT_VARIABLE libgcc
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET libgcc PARENT_PATH gcc_directory)
  add_compile_options("--gcc-install-dir=${gcc_directory}")
  add_link_options("--gcc-install-dir=${gcc_directory}")
else()
  set(BERTH_GCC "${CMAKE_CXX_COMPILER}")
endif()
execute_process(COMMAND "${BERTH_GCC}" -dumpfullversion OUTPUT_VARIABLE BERTH_GCC_VERSION
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT BERTH_GCC_VERSION VERSION_GREATER_EQUAL 16)
  message(FATAL_ERROR "Berth requires GCC 16 or newer, but ${BERTH_GCC} has version "
                      "\"${BERTH_GCC_VERSION}\". Run `./dev toolchain`, and then `./dev build`.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# Designated initialisers leave out the members whose defaults are right.
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers)
add_compile_options(-fstack-protector-strong)
# So that the programs are the same wherever the checkout is.
add_compile_options("-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
add_compile_definitions(_GLIBCXX_ASSERTIONS)

find_program(CCACHE ccache)
if(CCACHE)
  # With a base folder, a second checkout finds the first one's results.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold HAVE_MOLD)
if(HAVE_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(-Wl,--as-needed -Wl,--gc-sections -Wl,-z,relro,-z,now)
