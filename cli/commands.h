/* The table of all commands, which drives parsing, help and completion. */
#ifndef EVT_CLI_COMMANDS_H
#define EVT_CLI_COMMANDS_H

#include "command.h"

extern const evt_cli_program evt_cli_evtok;

/* NULL, and a message, if there is none of that name. */
const evt_cli_command *evt_cli_find_command(const char *name, evtok_error *error);

#endif
