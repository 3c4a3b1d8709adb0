/* Validating one JSON value and, in the same pass, noting the values at the declared paths.
 *
 * It accepts what Python's `json` does: RFC 8259, plus NaN, Infinity and -Infinity. It has no
 * bounds checks, so the text must be followed by a control character and then EVT_JSON_PADDING
 * bytes. */
#ifndef EVT_TEXT_JSON_WALK_H
#define EVT_TEXT_JSON_WALK_H

#include "text/json_steps.h"

#define EVT_JSON_MAX_DEPTH 256

/* The characters that may stand between tokens, as bits. */
#define EVT_JSON_IN_LINE (UINT64_C(1) << ' ' | UINT64_C(1) << '\t' | UINT64_C(1) << '\r')
#define EVT_JSON_ACROSS_LINES (EVT_JSON_IN_LINE | UINT64_C(1) << '\n')

typedef enum {
    EVT_JSON_NO_VALUE,
    EVT_JSON_NO_KEY,
    EVT_JSON_NO_COLON,
    EVT_JSON_OPEN_OBJECT,
    EVT_JSON_OPEN_LIST,
    EVT_JSON_BAD_NUMBER,
    EVT_JSON_BAD_ESCAPE,
    EVT_JSON_CONTROL,
    EVT_JSON_NOT_UTF8,
    EVT_JSON_TOO_DEEP,
    /* These faults are between values, so the walk's callers set them. */
    EVT_JSON_NO_OBJECT,
    EVT_JSON_LAST_COMMA,
    EVT_JSON_MORE_TEXT
} evt_json_fault;

typedef struct {
    uint64_t blanks;
    bool escapes; /* Some string had an escape. Only the caller clears this. */
    evt_json_fault fault;
    const char *fault_at;

    /* Only for noting values. */
    const evt_json_paths *paths;
    evt_str *cells; /* The value of an input goes to `cells[input * stride]`. */
    size_t stride;
    uint32_t *visits; /* For each place, the value of `visit` when it was last reached. */
    uint32_t visit;
    bool revisited;  /* A place was reached twice, so `cells` cannot be trusted. */
    bool met_quoted; /* A path goes on into a string that holds JSON, so `cells` may lack values. */
    char *key;       /* Room for evt_json_key_room() bytes. */
} evt_json_walk;

/* Room for the longest declared key when every byte of it is escaped as \u00XX. */
static inline size_t evt_json_key_room(const evt_json_paths *paths) {
    return 6 * paths->longest_key + EVT_JSON_PADDING;
}

static inline const char *evt_json_skip_blanks(const char *at, uint64_t blanks) {
    while ((uint8_t)*at <= ' ' && (blanks >> *at & 1))
        at++;
    return at;
}

/* Both return the end of the value at `at`, or NULL for a fault. The first only validates. */
const char *evt_json_check(evt_json_walk *walk, const char *at);
const char *evt_json_note(evt_json_walk *walk, const char *at);

#endif
