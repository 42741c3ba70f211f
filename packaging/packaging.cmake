# What `cmake --install` installs, and the .deb and the tarball that CPack makes of it.

# Fixed, and not GNUInstallDirs': berthctl finds the charts, and the programs their libraries, by these.
install(TARGETS berth-hub berth-agent berthctl DESTINATION bin)
install(DIRECTORY "${BERTH_RUNTIME_DIRECTORY}" DESTINATION lib)
configure_file(packaging/gcc-runtime-copyright.in gcc-runtime-copyright @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/gcc-runtime-copyright"
        DESTINATION share/doc/berth/libraries/gcc-runtime RENAME copyright)
install(FILES "${PROJECT_BINARY_DIR}/bin/kubectl-berth" "${PROJECT_BINARY_DIR}/bin/kubectl_complete-berth"
        DESTINATION bin)
install(DIRECTORY charts monitoring DESTINATION share/berth)
install(PROGRAMS kubeconfigs/mint.sh DESTINATION share/berth/kubeconfigs)
install(DIRECTORY docs/ DESTINATION share/doc/berth)
install(FILES CHANGELOG.md DESTINATION share/doc/berth)
install(FILES LICENSE DESTINATION share/doc/berth RENAME copyright)
install(FILES packaging/berth-hub.service packaging/berth-agent@.service DESTINATION lib/systemd/system)
install(FILES packaging/sysusers.conf DESTINATION lib/sysusers.d RENAME berth.conf)

# Those that are compiled in, and so do not show among the programs' libraries.
set(BERTH_HEADERS "${RAPIDJSON_INCLUDE_DIR}/rapidjson/reader.h" "${Boost_INCLUDE_DIRS}/boost/asio.hpp"
                  "${CLI11_DIR}/CLI11Config.cmake")
configure_file(packaging/dependencies.cmake.in dependencies.cmake @ONLY)
install(CODE "include(\"${PROJECT_BINARY_DIR}/dependencies.cmake\")\nberth_install_sbom()")
install(CODE "include(\"${PROJECT_BINARY_DIR}/dependencies.cmake\")\nberth_install_libraries()"
        COMPONENT libraries EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_FILE_NAME "berth-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Multi-cluster batch hub for Kubernetes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The hub, the agent, berthctl, and their Helm charts.")
set(CPACK_PACKAGE_CONTACT "The Berth project")
set(CPACK_PROJECT_CONFIG_FILE "${PROJECT_SOURCE_DIR}/packaging/generators.cmake")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/packaging/postinst"
                                       "${PROJECT_SOURCE_DIR}/packaging/prerm")
# Or packaging would first build the tests.
set(CMAKE_SKIP_INSTALL_ALL_DEPENDENCY ON)
include(CPack)
