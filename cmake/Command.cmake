# The native command, which is cli/ on the Arrow backend, and its completions for shells.

add_executable(evtok native/main.c)
target_link_libraries(evtok PRIVATE evtok_cli evtok_native)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)
evtok_find_arrow_from(evtok ${CMAKE_INSTALL_FULL_BINDIR})
install(TARGETS evtok)

# The command prints them, so it must be able to run on this machine.
set(completions "")
if(NOT CMAKE_CROSSCOMPILING)
    # Each goes where its shell looks by itself.
    set(shells bash zsh fish)
    set(folders bash-completion/completions zsh/site-functions fish/vendor_completions.d)
    set(names evtok _evtok evtok.fish)
    foreach(shell folder name IN ZIP_LISTS shells folders names)
        set(script ${PROJECT_BINARY_DIR}/completion.${shell})
        add_custom_command(OUTPUT ${script} COMMAND evtok completion ${shell} > ${script}
                           DEPENDS evtok)
        install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
        list(APPEND completions ${script})
    endforeach()
endif()
add_custom_target(evtok_completions ALL DEPENDS ${completions})
