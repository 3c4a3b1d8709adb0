/* Choosing the windows of one history. They keep events whole. */
#ifndef EVT_LOADER_WINDOWS_H
#define EVT_LOADER_WINDOWS_H

#include "scheme/samples.h"

/* A time in both units, since a scheme stores either microseconds or seconds. */
typedef struct {
    int64_t microseconds;
    double seconds;
} evt_moment;

/* Each limit may be EVT_NO_LIMIT. */
typedef struct {
    evtok_window kind; /* Never EVTOK_WINDOW_AUTO. */
    uint32_t stride;   /* 0: none. */
    uint32_t length, events, event_tokens, profile_tokens, milestones;
    evt_moment since, until;
    bool open_ended; /* There is an `until`, so no window may reveal that the history ends. */
    /* A sample's time: it has no later milestone, and the others are measured from it. EVT_NO_TIME:
     * that of a window's last event. */
    int64_t now;
    /* For evt_rules_as_of(): a sample knows what happened `lag` before its time, or just before
     * that. */
    int64_t lag;
    bool exclusive;
    evtok_closing close;
    const evtok_tokenizer *tokenizer; /* Only with `close`. */
    evt_split_period period;          /* Only its events are targets. */
    /* A history with at least this many static events is stored whether or not it has others. */
    size_t enough_static;
    uint32_t crops, min_crop_events; /* 0: none. With crops, the `kind` is EVTOK_RANDOM. */
} evt_window_rules;

static inline bool evt_windows_are_random(const evt_window_rules *rules) {
    return rules->kind == EVTOK_RANDOM || rules->kind == EVTOK_PROPORTIONAL;
}

/* How many windows EVTOK_PROPORTIONAL gives a history of that size: the nearest to as many as would
 * hold it, and at least one. */
size_t evt_proportional_windows(const evt_window_rules *rules, size_t events, size_t tokens);

/* The smallest usable length: tokens for the start, the age, one event, and the end. */
#define EVT_MIN_FRAMED_LENGTH 4

typedef struct {
    evt_window window;
    uint32_t size; /* In tokens. It counts the ages that turn out to need no token, too. */
    /* `cut_tokens` counts only cuts within the profile and the kept events. */
    uint32_t cut_events, cut_tokens;
    uint32_t group; /* Its row group's index in the block. */
    uint32_t draw;  /* Its number among the random windows of its history. */
    size_t label;   /* An index in the sampler's labels, if there are any. */
} evt_planned;

/* Append an evt_planned for each window of a history, copying the other fields from `pattern`. A
 * history with no event between `since` and `until` gets no window, unless it has a profile and
 * either `profile_suffices` is set or it has no timed events at all. `key` seeds a random
 * window. */
evtok_status evt_cut_windows(evt_context *ctx, evt_buffer *out, const evt_outline *outline,
                             const evt_window_rules *rules, evt_planned pattern, uint64_t key,
                             bool profile_suffices);

#endif
