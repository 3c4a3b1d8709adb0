/* What the user sees: results on standard output; progress, warnings and errors on standard error.
 * Whatever prints takes the progress bar away first. */
#ifndef EVT_CLI_CONSOLE_H
#define EVT_CLI_CONSOLE_H

#include <stdbool.h>

#include "evtok.h"

typedef struct {
    bool bar_shown;
    bool drifted; /* What it printed is over a threshold, which the exit status must say. */
} evt_cli_console;

/* Send the library's warnings here, and its progress too if a person is watching. */
void evt_cli_console_attach(evt_cli_console *console, evtok_options *options, bool quiet);

void evt_cli_clear_progress(evt_cli_console *console);

/* Print a result, and end its last line. */
void evt_cli_print(evt_cli_console *console, const char *text);

/* An evtok_write_callback for a result that comes in parts. */
evtok_status evt_cli_print_part(void *console, const char *text, size_t size);

void evt_cli_print_error(evt_cli_console *console, const char *message);

/* A steady clock. */
double evt_cli_seconds(void);

#endif
