# The Python package: the extension evtok._core, for the stable ABI of Python 3.11 and later.

if(NOT SKBUILD AND NOT Python_EXECUTABLE AND EXISTS ${EVTOK_PYTHON})
    set(Python_EXECUTABLE ${EVTOK_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)

file(GLOB extension_sources CONFIGURE_DEPENDS python/ext/*.c)
Python_add_library(evtok_python MODULE USE_SABI 3.11 WITH_SOABI ${extension_sources})
set_target_properties(evtok_python PROPERTIES OUTPUT_NAME _core)
target_link_libraries(evtok_python PRIVATE evtok_cli)
# For nfc.c, which takes the place of the library's file of that name, and label_files.c.
target_include_directories(evtok_python PRIVATE src)
if(LINUX)
    # Or else another libevtok in the process could stand in for this one.
    target_link_options(evtok_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
    install(TARGETS evtok_python DESTINATION evtok)
    return()
endif()

# BUILD/python/evtok is the package as it stands: the extension, and links to the sources.
set(package ${PROJECT_BINARY_DIR}/python/evtok)
set_target_properties(evtok_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)
file(MAKE_DIRECTORY ${package})

file(GLOB links ${package}/*)
foreach(link ${links})
    if(IS_SYMLINK ${link} AND NOT EXISTS ${link})
        file(REMOVE ${link})
    endif()
endforeach()

file(GLOB entries CONFIGURE_DEPENDS python/evtok/*)
list(FILTER entries EXCLUDE REGEX "/__pycache__$")
foreach(entry ${entries})
    cmake_path(GET entry FILENAME name)
    file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()
