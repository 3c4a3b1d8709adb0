# Sets evtok_utf8proc to utf8proc, which gives text its Unicode normal form. What pip builds has no
# need of it: the package asks Python (python/ext/nfc.c).

if(SKBUILD)
    set(evtok_utf8proc "")
    return()
endif()

find_path(EVTOK_UTF8PROC_HEADERS utf8proc.h)
find_library(EVTOK_UTF8PROC_FILE utf8proc)
if(NOT EVTOK_UTF8PROC_HEADERS OR NOT EVTOK_UTF8PROC_FILE)
    message(FATAL_ERROR "evtok needs utf8proc with its header. Install libutf8proc-dev (Debian, "
                        "Ubuntu), utf8proc-devel (Fedora), utf8proc (Homebrew) or libutf8proc (conda).")
endif()
include_directories(SYSTEM ${EVTOK_UTF8PROC_HEADERS})
set(evtok_utf8proc ${EVTOK_UTF8PROC_FILE})
