#include "completion.h"

#include <string.h>

#include "arguments.h"
#include "shells.h"

static const struct {
    const char *name;
    void (*print)(const evt_cli_program *program);
} shells[] = {
    {"bash", evt_cli_print_bash},
    {"zsh", evt_cli_print_zsh},
    {"fish", evt_cli_print_fish},
};

evtok_status evt_cli_completion(const evt_cli_arguments *arguments, const evtok_options *options,
                                evtok_error *error) {
    (void)options;
    for (size_t i = 0; i < sizeof shells / sizeof *shells; i++) {
        if (strcmp(arguments->operands[0], shells[i].name) != 0) continue;
        shells[i].print(arguments->program);
        return EVTOK_OK;
    }
    return evt_cli_fail_usage(error, "there is no completion for '%s'; name bash, zsh or fish",
                              arguments->operands[0]);
}
