# The backend on Arrow C++: as objects for the command, and as libevtok_arrow for C programs.

include(cmake/ArrowCpp.cmake)

file(GLOB backend_sources CONFIGURE_DEPENDS native/*.cc)
add_library(evtok_native OBJECT ${backend_sources})
target_include_directories(evtok_native PUBLIC include)
target_link_libraries(evtok_native PRIVATE evtok_arrow ${CMAKE_DL_LIBS})

add_library(evtok_arrow_shared SHARED)
target_link_libraries(evtok_arrow_shared PRIVATE evtok_native INTERFACE evtok_shared)
set_target_properties(evtok_arrow_shared PROPERTIES
    OUTPUT_NAME evtok_arrow
    EXPORT_NAME arrow
    VERSION ${PROJECT_VERSION}
    SOVERSION 0)
add_library(evtok::arrow ALIAS evtok_arrow_shared)

# Hidden visibility would not do: the templates of Arrow and of the C++ library stay visible.
if(APPLE)
    target_link_options(evtok_arrow_shared PRIVATE LINKER:-exported_symbol,_evtok_arrow_*)
else()
    set(exports ${PROJECT_BINARY_DIR}/evtok_arrow.map)
    file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: evtok_arrow_*; local: *; };\n")
    target_link_options(evtok_arrow_shared PRIVATE LINKER:--version-script,${exports})
endif()

if(EVTOK_PROGRAMS)
    evtok_programs(evtok_arrow_examples examples/c/arrow/*.c examples evtok::arrow)
endif()

# Makes `target`, once it is installed in `folder`, find lib/evtok and Arrow's libraries.
function(evtok_find_arrow_from target folder)
    if(NOT arrow_wheel_libraries)
        set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    endif()
    file(RELATIVE_PATH to_ours ${folder} ${CMAKE_INSTALL_FULL_LIBDIR}/evtok)
    set(origin $ORIGIN)
    if(APPLE)
        set(origin @loader_path)
    endif()
    set_target_properties(${target} PROPERTIES INSTALL_RPATH ${origin}/${to_ours})
endfunction()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME arrow)
evtok_find_arrow_from(evtok_arrow_shared ${CMAKE_INSTALL_FULL_LIBDIR})
install(TARGETS evtok_arrow_shared EXPORT evtokArrowTargets)
install(EXPORT evtokArrowTargets NAMESPACE evtok:: DESTINATION ${config_folder})
install(FILES include/evtok_arrow.h TYPE INCLUDE)
configure_file(cmake/evtok-arrow.pc.in evtok-arrow.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/evtok-arrow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# What is installed must outlive the checkout's .venv, so it takes a wheel's Arrow along.
install(FILES ${arrow_wheel_libraries} ${arrow_wheel_services}
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/evtok)
if(arrow_wheel_licenses)
    install(FILES ${arrow_wheel_licenses} DESTINATION ${CMAKE_INSTALL_DOCDIR}/arrow)
endif()
