/* Help pages, on standard output. */
#ifndef EVT_CLI_HELP_H
#define EVT_CLI_HELP_H

#include "command.h"

void evt_cli_print_overview(void);
void evt_cli_print_help(const evt_cli_command *command);

#endif
