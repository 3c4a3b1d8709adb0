# PCRE2 runs a user's own split pattern. Without it, only that option is refused.

option(EVTOK_PCRE2 "Use PCRE2 for custom BPE split patterns, if it is found" ON)

if(EVTOK_PCRE2 AND PKG_CONFIG_FOUND)
    pkg_check_modules(EVTOK_REGEX IMPORTED_TARGET libpcre2-8>=10.30)
endif()

set(evtok_pcre2 "")
set(evtok_pcre2_module "")
if(EVTOK_PCRE2 AND EVTOK_REGEX_FOUND)
    set(evtok_pcre2 PkgConfig::EVTOK_REGEX)
    set(evtok_pcre2_module libpcre2-8)
elseif(EVTOK_PCRE2 AND SKBUILD)
    # The package needs no header, so the library that the system runs with will do.
    find_library(EVTOK_PCRE2_FILE NAMES libpcre2-8.so.0 pcre2-8)
    set(evtok_pcre2 ${EVTOK_PCRE2_FILE})
endif()

if(evtok_pcre2)
    list(APPEND evtok_dependencies ${evtok_pcre2})
    add_compile_definitions(EVT_HAVE_PCRE2)
else()
    message(STATUS "Building without PCRE2: custom BPE split patterns will be refused")
endif()
