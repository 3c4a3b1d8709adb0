# Sets evtok_yaml to libyaml: as pkg-config knows it, or else from the usual folders.

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(EVTOK_YAML IMPORTED_TARGET yaml-0.1)
endif()
if(TARGET PkgConfig::EVTOK_YAML)
    set(evtok_yaml PkgConfig::EVTOK_YAML)
    return()
endif()

evtok_require(yaml "evtok needs libyaml with its header. Install libyaml-dev (Debian, Ubuntu), \
libyaml-devel (Fedora), libyaml (Homebrew) or yaml (conda).")
