# tests/c/test_*.c are cmocka programs for ctest; tests/c/tools/*.c are programs for pytest to run.

find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(evtok_testing INTERFACE)
target_include_directories(evtok_testing INTERFACE src tests/c)
target_link_libraries(evtok_testing INTERFACE evtok_cli ${evtok_dependencies} PkgConfig::CMOCKA)

# GCC 12 takes a pointer that a call has stored through its argument for that argument's address.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    target_compile_options(evtok_testing INTERFACE -Wno-dangling-pointer)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS tests/c/support/*.c)
add_library(evtok_test_support STATIC ${support_sources})
target_link_libraries(evtok_test_support PUBLIC evtok_testing)

function(evtok_test_program target source folder)
    cmake_path(GET source STEM name)
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE evtok_test_support)
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

file(GLOB test_sources CONFIGURE_DEPENDS tests/c/test_*.c)
foreach(source ${test_sources})
    cmake_path(GET source STEM name)
    evtok_test_program(${name} ${source} tests)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()

file(GLOB tool_sources CONFIGURE_DEPENDS tests/c/tools/*.c)
foreach(source ${tool_sources})
    cmake_path(GET source STEM name)
    evtok_test_program(tool_${name} ${source} tools)
endforeach()
