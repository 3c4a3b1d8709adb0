# The libraries, their header, and the files by which CMake and pkg-config find them.

include(CMakePackageConfigHelpers)
# `cmake --install --component library` leaves out the command and the Arrow backend.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/evtok)

install(TARGETS evtok_shared evtok_static EXPORT evtok)
install(FILES include/evtok.h TYPE INCLUDE)
install(EXPORT evtok NAMESPACE evtok:: FILE evtokTargets.cmake DESTINATION ${config_folder})

write_basic_package_version_file(evtokConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/evtokConfig.cmake.in evtokConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/evtokConfig.cmake ${PROJECT_BINARY_DIR}/evtokConfigVersion.cmake
        DESTINATION ${config_folder})

# The paths in evtok.pc start at the file itself, so the prefix can be chosen when installing.
file(RELATIVE_PATH pc_to_headers
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/evtok.pc.in evtok.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/evtok.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
