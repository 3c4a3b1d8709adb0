#include "nearest.h"

#include <string.h>

enum { LONGEST_NAME = 32, FARTHEST = 2 };

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Letters to add, drop or change. `name` has at most LONGEST_NAME of them. */
static size_t edit_distance(const char *typed, const char *name, size_t name_length) {
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= name_length; j++)
        row[j] = j;
    for (size_t i = 0; typed[i]; i++) {
        size_t diagonal = row[0];
        row[0] = i + 1;
        for (size_t j = 1; j <= name_length; j++) {
            size_t changed = diagonal + (typed[i] != name[j - 1]);
            diagonal = row[j];
            row[j] = smaller(changed, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[name_length];
}

void evt_cli_nearest_offer(evt_cli_nearest *nearest, const char *name) {
    const char *typed = nearest->typed + strspn(nearest->typed, "-");
    const char *bare = name + strspn(name, "-");
    size_t typed_length = strlen(typed);
    size_t bare_length = strlen(bare);
    if (bare_length > LONGEST_NAME) return;

    size_t distance = edit_distance(typed, bare, bare_length);
    if (strncmp(typed, bare, typed_length) == 0) distance = smaller(distance, 1); /* Shortened. */
    if (distance > FARTHEST || distance >= typed_length) return;
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}
