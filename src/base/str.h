/* Borrowed byte strings. */
#ifndef EVT_BASE_STR_H
#define EVT_BASE_STR_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *data; /* Need not end in a NUL. May be NULL when `size` is 0. */
    size_t size;
} evt_str;

static inline evt_str evt_str_of(const char *text) {
    return (evt_str){text, strlen(text)};
}

static inline bool evt_str_equal(evt_str a, evt_str b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool evt_str_is(evt_str a, const char *text) {
    return evt_str_equal(a, evt_str_of(text));
}

static inline bool evt_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Order by bytes, which for UTF-8 is the order of code points. */
int evt_str_compare(evt_str a, evt_str b);

/* Whether the two differ at most in the case of ASCII letters. */
bool evt_str_equal_folded(evt_str a, evt_str b);

/* Without leading and trailing spaces and tabs. */
evt_str evt_str_trim(evt_str text);

/* The precision for quoting a user's value with "%.*s": at most 80 bytes. */
int evt_str_shown(evt_str text);

/* The edits that turn one name into the other, ignoring ASCII case, for "did you mean". */
size_t evt_str_distance(evt_str a, evt_str b);

#endif
