# Sets evtok_NAME to the library NAME from the usual folders, and puts NAME.h on the include path.
# Without them, it stops with `advice`.
function(evtok_require name advice)
    string(TOUPPER "EVTOK_${name}" cached)
    find_path(${cached}_HEADERS ${name}.h)
    find_library(${cached}_FILE ${name})
    if(NOT ${cached}_HEADERS OR NOT ${cached}_FILE)
        message(FATAL_ERROR "${advice}")
    endif()
    include_directories(SYSTEM ${${cached}_HEADERS})
    set(evtok_${name} ${${cached}_FILE} PARENT_SCOPE)
endfunction()
