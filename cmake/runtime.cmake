# Debian 12's libstdc++ is too old for programs that GCC 16 compiles. So the compiler's runtime
# libraries are copied to lib/berth, beside bin/, in the build directory and in every installation.
# Linking them statically would put two copies in each process, because Debian's C++ libraries load
# the shared one.

set(BERTH_RUNTIME_DIRECTORY "${PROJECT_BINARY_DIR}/lib/berth")
file(MAKE_DIRECTORY "${BERTH_RUNTIME_DIRECTORY}")
foreach(name libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND "${BERTH_GCC}" "-print-file-name=${name}" OUTPUT_VARIABLE library
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${library}")
  set(copy "${PROJECT_BINARY_DIR}/${name}")
  execute_process(COMMAND "${CMAKE_STRIP}" --strip-unneeded -o "${copy}" "${library}"
                  COMMAND_ERROR_IS_FATAL ANY)
  # conda-forge's RPATH, $ORIGIN/../../.., would load libraries from the installation's parent directory.
  file(RPATH_REMOVE FILE "${copy}")
  # Renaming leaves the previous file intact for any process that has it mapped.
  file(RENAME "${copy}" "${BERTH_RUNTIME_DIRECTORY}/${name}")
endforeach()

# An RPATH, unlike a RUNPATH, also applies to the libraries' own dependencies.
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib/berth")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
add_link_options(-Wl,--disable-new-dtags)
