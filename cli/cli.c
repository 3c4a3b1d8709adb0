#include "cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arguments.h"
#include "commands.h"
#include "console.h"
#include "help.h"
#include "signals.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_DRIFTED = 3, EXIT_SIGNAL_BASE = 128 };

static bool asks_for_help(const char *word) {
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static evtok_status run_help(int count, char **words, evtok_error *error) {
    if (count > 1) return evt_cli_fail_usage(error, "unexpected argument '%s'", words[1]);
    if (count == 0 || asks_for_help(words[0])) {
        evt_cli_print_overview();
        return EVTOK_OK;
    }
    const evt_cli_command *command = evt_cli_find_command(words[0], error);
    if (!command) return EVTOK_USAGE;
    evt_cli_print_help(command);
    return EVTOK_OK;
}

static evtok_status run_command(const evt_cli_command *command, const evt_cli_arguments *arguments,
                                evtok_options *options, evt_cli_console *console,
                                evtok_error *error) {
    if (arguments->flags[EVT_FLAG_HELP]) {
        evt_cli_print_help(command);
        return EVTOK_OK;
    }
    evtok_status status = evt_cli_read_resources(options, arguments, error);
    if (status != EVTOK_OK) return status;
    evt_cli_console_attach(console, options, arguments->flags[EVT_FLAG_QUIET] != NULL);
    return command->run(arguments, options, error);
}

static evtok_status run(int argc, char **argv, const evtok_cli_scheduler *scheduler,
                        evtok_options *options, evt_cli_console *console, evtok_error *error) {
    if (argc < 2) return evt_cli_fail_usage(error, "no command given; see 'evtok --help'");
    if (asks_for_help(argv[1])) return run_help(argc - 2, argv + 2, error);
    if (strcmp(argv[1], "--version") == 0) {
        printf("evtok %s\n", evtok_version());
        return EVTOK_OK;
    }
    const evt_cli_command *command = evt_cli_find_command(argv[1], error);
    if (!command) return EVTOK_USAGE;

    evt_cli_arguments arguments = {
        .scheduler = scheduler,
        .program = &evt_cli_evtok,
        .operands = (const char **)calloc((size_t)argc + EVT_CLI_MAX_OPERANDS, sizeof(char *))};
    if (!arguments.operands) {
        snprintf(error->message, sizeof error->message, "out of memory");
        return EVTOK_NO_MEMORY;
    }
    evtok_status status = evt_cli_parse(&arguments, command, argc - 2, argv + 2, error);
    if (status == EVTOK_OK) status = run_command(command, &arguments, options, console, error);
    free((void *)arguments.operands);
    return status;
}

/* A reader that left early, as `head` does, is a failure that needs no message. */
static evtok_status finish_output(evtok_error *error) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return EVTOK_OK;
    error->message[0] = '\0';
    if (errno != EPIPE) {
        snprintf(error->message, sizeof error->message, "cannot write to standard output: %s",
                 strerror(errno));
    }
    return EVTOK_IO;
}

static int exit_status(evtok_status status, bool drifted, int signal_number) {
    if (status == EVTOK_OK) return drifted ? EXIT_DRIFTED : EXIT_DONE;
    if (signal_number != 0) return EXIT_SIGNAL_BASE + signal_number;
    return status == EVTOK_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

int evtok_cli_main(int argc, char **argv, const evtok_backend *backend,
                   const evtok_cli_scheduler *scheduler) {
    evt_cli_console console = {0};
    evtok_error error = {{0}};
    evtok_options options = EVTOK_OPTIONS_INIT;
    options.backend = backend;
    options.cancel = evt_cli_signals_catch();
    clearerr(stdout); /* An earlier call's failure is not this one's. */

    evtok_status status = run(argc, argv, scheduler, &options, &console, &error);
    if (status == EVTOK_OK || ferror(stdout)) status = finish_output(&error);
    evt_cli_clear_progress(&console);
    if (status != EVTOK_OK && error.message[0]) evt_cli_print_error(&console, error.message);
    return exit_status(status, console.drifted, evt_cli_signals_restore());
}
