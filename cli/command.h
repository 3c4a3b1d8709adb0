/* What describes a command: its operands, its flags, and the function that runs it. */
#ifndef EVT_CLI_COMMAND_H
#define EVT_CLI_COMMAND_H

#include <stdbool.h>

#include "scheduler.h"

typedef enum {
    EVT_FLAG_OUTPUT,
    EVT_FLAG_TOKENIZER,
    EVT_FLAG_EXTEND,
    EVT_FLAG_ENTITY,
    EVT_FLAG_TIME,
    EVT_FLAG_SCHEME,
    EVT_FLAG_ENCODING,
    EVT_FLAG_VIEW,
    EVT_FLAG_RUN,
    EVT_FLAG_KIND,
    EVT_FLAG_FROM,
    EVT_FLAG_SAMPLE,
    EVT_FLAG_AT,
    EVT_FLAG_PERIOD_A,
    EVT_FLAG_PERIOD_B,
    EVT_FLAG_SPLIT,
    EVT_FLAG_THRESHOLD,
    EVT_FLAG_OVERWRITE,
    EVT_FLAG_JSON,
    EVT_FLAG_THREADS,
    EVT_FLAG_MEMORY,
    EVT_FLAG_TMP,
    EVT_FLAG_DEVICE,
    EVT_FLAG_SCHEDULER,
    EVT_FLAG_TASKS,
    EVT_FLAG_QUIET,
    EVT_FLAG_HELP,
    EVT_FLAG_COUNT
} evt_cli_flag_id;

/* What a shell should offer for a flag's value or for an operand, beside its `choices`. */
typedef enum {
    EVT_CLI_NOTHING,
    EVT_CLI_PATH, /* A file or a folder. */
    EVT_CLI_FOLDER,
    EVT_CLI_COMMAND
} evt_cli_offer;

typedef struct {
    evt_cli_flag_id id;
    char letter; /* 0: it has only its long name. */
    bool required;
    const char *name;  /* With its dashes. */
    const char *value; /* What help calls its value. NULL: it takes none. */
    const char *help;
    evt_cli_offer offer;
    const char *choices; /* Words that the value may be, with blanks between them, or NULL. */
} evt_cli_flag;

#define EVT_CLI_MAX_OPERANDS 2

typedef struct evt_cli_command evt_cli_command;

/* Both lists end with NULL. */
typedef struct {
    const evt_cli_command *const *commands;
    const evt_cli_flag *const *flags; /* Those that stand in place of a command. */
} evt_cli_program;

typedef struct {
    const char **operands; /* NULL where left out. */
    size_t n_operands;
    const char *flags[EVT_FLAG_COUNT];    /* NULL if not given; "" if it takes no value. */
    const evtok_cli_scheduler *scheduler; /* NULL in a program that has none. */
    const evt_cli_program *program;
} evt_cli_arguments;

typedef struct {
    const char *name; /* NULL: the command has no further operand. */
    const char *help;
    bool optional;
    bool repeated; /* It takes all the operands that are left. Only the last can. */
    evt_cli_offer offer;
    const char *choices;
} evt_cli_operand;

struct evt_cli_command {
    const char *name;
    const char *summary;
    const char *description;
    const char *examples;
    evt_cli_operand operands[EVT_CLI_MAX_OPERANDS];
    const evt_cli_flag *flags[EVT_FLAG_COUNT + 1]; /* Ends with NULL. */
    evtok_status (*run)(const evt_cli_arguments *arguments, const evtok_options *options,
                        evtok_error *error);
};

#endif
