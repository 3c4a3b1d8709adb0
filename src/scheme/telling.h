/* A history told value by value, in terms that every scheme shares, for counting and drawing. */
#ifndef EVT_SCHEME_TELLING_H
#define EVT_SCHEME_TELLING_H

#include "scheme/tokenizer.h"

typedef enum {
    EVT_TOLD_DATA,    /* A category or a text. */
    EVT_TOLD_CONTROL, /* A token in place of a value, such as the unknown one. */
    EVT_TOLD_BIN,
    EVT_TOLD_NUMBER,
    EVT_TOLD_MARK /* Nothing to count: syntax, or a code that holds only within its run. */
} evt_told_kind;

/* Its strings last only for the call. */
typedef struct {
    evt_told_kind kind;
    evt_str field;    /* The scheme's own fields are in parentheses. Empty for syntax. */
    evt_str within;   /* A part of the field that is counted apart, such as one test of a lab. */
    evt_str spelling; /* May be empty for a bin or a number. */
    size_t n_tokens;  /* 0: it has none of its own, and is only to be counted. */
    bool names_field; /* The spelling, or a token before it, says which field it is. */
    int64_t bin;
    double low, high; /* A bin's edges, or NaN if they are not known. A number is both. */
} evt_told;

#define EVT_TOLD_PROFILE SIZE_MAX

typedef struct evt_listener {
    /* Optional. An event begins, or with EVT_TOLD_PROFILE the profile. `source` may be empty. */
    void (*event)(struct evt_listener *self, size_t index, evt_str source);
    evtok_status (*value)(evt_context *ctx, struct evt_listener *self, const evt_told *told);
    size_t max_events; /* Telling stops after these. */
} evt_listener;

static inline void evt_tell_event(evt_listener *listener, size_t index, evt_str source) {
    if (listener->event) listener->event(listener, index, source);
}

#endif
