cmake_minimum_required(VERSION 3.25)

file(STRINGS include/evtok.h version_line REGEX "^#define EVTOK_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(evtok VERSION ${version} LANGUAGES C
        DESCRIPTION "Raw event tables in; a tokenizer and a sharded dataset of histories out")

option(EVTOK_COMMAND "Build the native command, which needs Arrow C++" ${PROJECT_IS_TOP_LEVEL})
option(EVTOK_TESTS "Build the C tests, which need cmocka" OFF)
option(EVTOK_WERROR "Treat warnings as errors" OFF)
set(EVTOK_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

include(GNUInstallDirs)
include(cmake/Flags.cmake)

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(EVTOK_YAML REQUIRED IMPORTED_TARGET yaml-0.1)
set(evtok_dependencies PkgConfig::EVTOK_YAML Threads::Threads m)

# The library is compiled once, and linked both ways.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
add_library(evtok_objects OBJECT ${library_sources})
target_include_directories(evtok_objects PRIVATE include src)
target_link_libraries(evtok_objects PRIVATE ${evtok_dependencies})

add_library(evtok_shared SHARED $<TARGET_OBJECTS:evtok_objects>)
add_library(evtok_static STATIC $<TARGET_OBJECTS:evtok_objects>)
foreach(library evtok_shared evtok_static)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME evtok)
    target_link_libraries(${library} PRIVATE ${evtok_dependencies})
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
# Until 1.0, a minor release may break the ABI.
set_target_properties(evtok_shared PROPERTIES
    EXPORT_NAME evtok
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_library(evtok::evtok ALIAS evtok_shared)
add_library(evtok::evtok_static ALIAS evtok_static)

# The command as a function, for any program that brings a backend.
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_library(evtok_cli STATIC ${cli_sources})
target_include_directories(evtok_cli INTERFACE cli)
target_link_libraries(evtok_cli PUBLIC evtok_static)

include(cmake/Install.cmake)

if(EVTOK_COMMAND)
    enable_language(CXX)
    include(cmake/Command.cmake)
endif()

if(EVTOK_TESTS)
    enable_testing()
    include(cmake/Tests.cmake)
endif()
