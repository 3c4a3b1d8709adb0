# A wheel for other machines carries libyaml and PCRE2. It takes them, and their licences, from the
# folder that scripts/wheel-libraries made, and never from the system that builds it.

set(EVTOK_BUNDLED "" CACHE STRING "The folder of the libraries that a wheel is to carry")
if(NOT EVTOK_BUNDLED)
    return()
endif()

cmake_path(ABSOLUTE_PATH EVTOK_BUNDLED BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE bundled)
set(CMAKE_DISABLE_FIND_PACKAGE_PkgConfig ON)
set(only_there PATHS ${bundled} PATH_SUFFIXES include lib NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
find_path(EVTOK_YAML_HEADERS yaml.h ${only_there} REQUIRED)
find_library(EVTOK_YAML_FILE yaml ${only_there} REQUIRED)
find_library(EVTOK_PCRE2_FILE pcre2-8 ${only_there} REQUIRED)

# auditwheel and delocate follow this to the libraries, copy them in, and then replace it.
set(CMAKE_INSTALL_RPATH ${bundled}/lib)
install(DIRECTORY ${bundled}/licenses DESTINATION ${SKBUILD_METADATA_DIR})
