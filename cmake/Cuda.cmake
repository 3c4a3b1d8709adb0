# If `make cuda` has built the GPU library, it is installed where the command looks for it.

install(FILES ${PROJECT_BINARY_DIR}/libevtok_cuda.so DESTINATION ${CMAKE_INSTALL_LIBDIR}/evtok
        COMPONENT command OPTIONAL)
if(LINUX)
    file(RELATIVE_PATH to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_property(TARGET evtok APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_lib}/evtok)
endif()
