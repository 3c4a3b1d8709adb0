/* What each command does. Results go to standard output, whose errors the caller checks. */
#ifndef EVT_CLI_ACTIONS_H
#define EVT_CLI_ACTIONS_H

#include "command.h"

/* The options' user_data is the evt_cli_console. */
typedef evtok_status evt_cli_action(const evt_cli_arguments *arguments,
                                    const evtok_options *options, evtok_error *error);

evt_cli_action evt_cli_init;
evt_cli_action evt_cli_build;
evt_cli_action evt_cli_append;
evt_cli_action evt_cli_erase;
evt_cli_action evt_cli_fit;
evt_cli_action evt_cli_summary;
evt_cli_action evt_cli_info;
evt_cli_action evt_cli_show;
evt_cli_action evt_cli_verify;
evt_cli_action evt_cli_report;
evtok_status evt_cli_compare(const evt_cli_arguments *arguments, const evtok_options *options,
                             evtok_error *error);

#endif
