# Sets evtok_utf8proc to utf8proc, which gives text its Unicode normal form. What pip builds has no
# need of it: the package asks Python (python/ext/nfc.c).

if(SKBUILD)
    set(evtok_utf8proc "")
    return()
endif()

evtok_require(utf8proc "evtok needs utf8proc with its header. Install libutf8proc-dev (Debian, \
Ubuntu), utf8proc-devel (Fedora), utf8proc (Homebrew) or libutf8proc (conda).")
