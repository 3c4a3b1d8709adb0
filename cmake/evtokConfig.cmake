# find_package(evtok) gives evtok::evtok, the shared library, and evtok::evtok_static.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(PkgConfig)

pkg_check_modules(EVTOK_YAML QUIET IMPORTED_TARGET yaml-0.1)
if(NOT EVTOK_YAML_FOUND)
    set(evtok_FOUND FALSE)
    set(evtok_NOT_FOUND_MESSAGE "evtok needs libyaml, which pkg-config did not find")
    return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/evtokTargets.cmake)
