# If `make cuda` has built the GPU library, it is installed where the command looks for it.

install(FILES ${PROJECT_BINARY_DIR}/libevtok_cuda.so DESTINATION ${CMAKE_INSTALL_LIBDIR}/evtok
        COMPONENT command OPTIONAL)
