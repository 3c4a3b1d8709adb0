# Compiler settings for every target.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)

# A fused multiply-add rounds differently, so tokens would depend on the processor.
add_compile_options(-ffp-contract=off)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion
                    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>)
if(EVTOK_WERROR)
    add_compile_options(-Werror)
endif()

if(EVTOK_SANITIZE)
    add_compile_options(-O1 -UNDEBUG -fno-omit-frame-pointer
                        -fsanitize=${EVTOK_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${EVTOK_SANITIZE})
else()
    add_compile_options($<$<CONFIG:RelWithDebInfo>:-O3>)
endif()
