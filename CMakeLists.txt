cmake_minimum_required(VERSION 3.25)

file(STRINGS include/evtok.h version_line REGEX "^#define EVTOK_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(evtok VERSION ${version} LANGUAGES C
        DESCRIPTION "Raw event tables in; a tokenizer and a sharded dataset of histories out")

option(EVTOK_COMMAND "Build the command and the Arrow backend, which need Arrow C++"
       ${PROJECT_IS_TOP_LEVEL})
option(EVTOK_PACKAGE "Build the Python package, which needs Python's headers and CMake 3.26" OFF)
option(EVTOK_PROGRAMS "Build the C examples and the benchmark's tools" ${PROJECT_IS_TOP_LEVEL})
option(EVTOK_TESTS "Build the C tests, which need cmocka" OFF)
option(EVTOK_WERROR "Treat warnings as errors" OFF)
set(EVTOK_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
set(EVTOK_PYTHON ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH
    "The Python for the package. Its pyarrow supplies Arrow C++ where the system has none")

include(GNUInstallDirs)
include(cmake/Flags.cmake)

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
include(cmake/Required.cmake)
include(cmake/Bundled.cmake)
include(cmake/Yaml.cmake)
include(cmake/Utf8proc.cmake)
set(evtok_dependencies ${evtok_yaml} ${evtok_utf8proc} Threads::Threads m ${CMAKE_DL_LIBS})
if(APPLE)
    list(APPEND evtok_dependencies iconv) # Elsewhere it is part of the C library.
endif()
include(cmake/Pcre2.cmake)

# `make cuda` puts its library in this folder, where what is built here then finds it.
list(APPEND CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR})

# The library is compiled once, and linked both ways.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
if(NOT evtok_utf8proc)
    list(FILTER library_sources EXCLUDE REGEX "/src/text/nfc\\.c$")
endif()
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
# No release breaks the ABI, so SOVERSION stays 0 whatever the version.
set_target_properties(evtok_shared PROPERTIES
    EXPORT_NAME evtok
    VERSION ${PROJECT_VERSION}
    SOVERSION 0)
add_library(evtok::evtok ALIAS evtok_shared)
add_library(evtok::evtok_static ALIAS evtok_static)

# The command as a function, for any program that brings a backend.
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_library(evtok_cli STATIC ${cli_sources})
target_include_directories(evtok_cli INTERFACE cli)
target_link_libraries(evtok_cli PUBLIC evtok_static)

if(NOT SKBUILD)
    include(cmake/Install.cmake)
endif()

if(EVTOK_PACKAGE)
    include(cmake/Python.cmake)
endif()

if(EVTOK_PROGRAMS)
    include(cmake/Programs.cmake)
endif()

if(EVTOK_COMMAND)
    enable_language(CXX)
    include(cmake/ArrowBackend.cmake)
    include(cmake/Command.cmake)
    include(cmake/Cuda.cmake)
endif()

if(EVTOK_TESTS)
    enable_testing()
    include(cmake/Tests.cmake)
    include(cmake/Fuzz.cmake)
endif()
