# The native command: cli/ on the Arrow C++ backend.

include(cmake/ArrowCpp.cmake)

file(GLOB backend_sources CONFIGURE_DEPENDS native/*.cc)
add_library(evtok_native STATIC ${backend_sources})
target_include_directories(evtok_native PUBLIC include native)
target_link_libraries(evtok_native PRIVATE evtok_arrow ${CMAKE_DL_LIBS})

add_executable(evtok native/main.c)
target_link_libraries(evtok PRIVATE evtok_cli evtok_native)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)
install(TARGETS evtok)

if(arrow_wheel_libraries)
    # An installed command must outlive the checkout's .venv, so it takes Arrow along.
    install(FILES ${arrow_wheel_libraries} ${arrow_wheel_services}
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/evtok)
    file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set(origin $ORIGIN)
    if(APPLE)
        set(origin @loader_path)
    endif()
    set_target_properties(evtok PROPERTIES INSTALL_RPATH ${origin}/${bin_to_lib}/evtok)
else()
    set_target_properties(evtok PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
