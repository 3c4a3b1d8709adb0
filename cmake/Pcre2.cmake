# PCRE2 runs a user's own split pattern. Without it, only that option is refused.

option(EVTOK_PCRE2 "Use PCRE2 for custom BPE split patterns, if it is found" ON)

if(EVTOK_PCRE2)
    pkg_check_modules(EVTOK_REGEX IMPORTED_TARGET libpcre2-8>=10.30)
endif()

if(EVTOK_PCRE2 AND EVTOK_REGEX_FOUND)
    list(APPEND evtok_dependencies PkgConfig::EVTOK_REGEX)
    add_compile_definitions(EVT_HAVE_PCRE2)
    set(evtok_pcre2_module libpcre2-8)
else()
    set(evtok_pcre2_module "")
    message(STATUS "Building without PCRE2: custom BPE split patterns will be refused")
endif()
