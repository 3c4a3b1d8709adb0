/* Finding the name that a user most likely meant. Start with `{.typed = word}`. */
#ifndef EVT_CLI_NEAREST_H
#define EVT_CLI_NEAREST_H

#include <stddef.h>

typedef struct {
    const char *typed;
    const char *best; /* NULL while no name is near enough to suggest. */
    size_t distance;
} evt_cli_nearest;

void evt_cli_nearest_offer(evt_cli_nearest *nearest, const char *name);

#endif
