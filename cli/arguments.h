/* Reading a command line. Every failure is EVTOK_USAGE. */
#ifndef EVT_CLI_ARGUMENTS_H
#define EVT_CLI_ARGUMENTS_H

#include "command.h"

/* Room for the names of all commands, or of all flags of one. */
enum { EVT_CLI_MOST_NAMES = 64 };

/* Set the message, keeping it to one line whatever the user typed. */
evtok_status evt_cli_fail_usage(evtok_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `words` are those after the command's name, and must outlive `arguments`. That starts zeroed, but
 * for `operands`, which has `count` + EVT_CLI_MAX_OPERANDS NULLs. Reading stops at --help, and
 * nothing is then required. */
evtok_status evt_cli_parse(evt_cli_arguments *arguments, const evt_cli_command *command, int count,
                           char **words, evtok_error *error);

/* The value of a flag that takes a whole number from 1 up. A NULL `text` leaves *count alone. */
evtok_status evt_cli_read_count(int64_t *count, const char *flag, const char *text,
                                evtok_error *error);

/* Set the options that --threads, --memory, --tmp and --device give. */
evtok_status evt_cli_read_resources(evtok_options *options, const evt_cli_arguments *arguments,
                                    evtok_error *error);

#endif
