# The C examples and the benchmark's tools. They see only the public headers.

function(evtok_programs target pattern folder library)
    add_custom_target(${target})
    file(GLOB sources CONFIGURE_DEPENDS ${pattern})
    foreach(source ${sources})
        cmake_path(GET source STEM name)
        add_executable(${target}_${name} ${source})
        target_link_libraries(${target}_${name} PRIVATE ${library})
        set_target_properties(${target}_${name} PROPERTIES
            OUTPUT_NAME ${name}
            RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
        add_dependencies(${target} ${target}_${name})
    endforeach()
endfunction()

evtok_programs(evtok_examples examples/c/*.c examples evtok::evtok)
evtok_programs(evtok_bench_tools bench/c/*.c bench-tools evtok::evtok)
