# CPack reads this for each kind of package. The .deb depends on Debian's libraries, and the tarball
# brings its own.
if(CPACK_GENERATOR STREQUAL "TGZ")
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "${build_folder}" berth libraries /)
endif()
