/* `evtok completion`: a script for a shell, written from the table of commands. */
#ifndef EVT_CLI_COMPLETION_H
#define EVT_CLI_COMPLETION_H

#include "command.h"

evtok_status evt_cli_completion(const evt_cli_arguments *arguments, const evtok_options *options,
                                evtok_error *error);

#endif
