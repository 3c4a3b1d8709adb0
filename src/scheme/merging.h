/* What a scheme does to merge an entity's new events into its stored row, so that the result is the
 * row that one build would write. The new events were encoded as a history of their own. */
#ifndef EVT_SCHEME_MERGING_H
#define EVT_SCHEME_MERGING_H

#include "arrow/splice.h"
#include "scheme/tokenizer.h"

/* What came with the new events. */
typedef enum {
    EVT_NO_PROFILE,
    EVT_KNOWN_PROFILE, /* From an input that the dataset knows: a stored profile goes before it. */
    EVT_NEW_PROFILE
} evt_added_profile;

/* Consecutive events of one of the two rows. */
typedef struct {
    bool added;
    size_t first, end;
} evt_event_span;

/* What hints that new events are corrected versions of stored ones. */
typedef struct {
    int64_t met;  /* The stored events of histories that grow. */
    int64_t tied; /* Those that share their time and source with a new one. */
} evt_overlap;

/* One thread's, from one entity to the next. */
typedef struct {
    const evtok_tokenizer *tokenizer;
    const evtok_spec *spec;         /* Of the append, with its cut-offs settled. */
    evt_field_counts *field_counts; /* Takes what the merge adds to those of the two rows. */
    int64_t *trimmed; /* For each of the tokenizer's event sources: what `max_events` drops. */

    evt_row_at stored;
    evt_row_at added; /* It may be none where a stored row lacks a column that rows now have. */
    evt_added_profile profile;
    int64_t birth;        /* In that profile, or EVT_NO_TIME. */
    bool had_profile;     /* The scheme sets it: whether the stored row has one. */
    evt_overlap *overlap; /* Takes the counts of each merge. */

    EVT_BUFFER_OF(evt_event_span) spans;
    EVT_BUFFER_OF(uint64_t) hashes;
    evt_buffer rooms[3]; /* For the scheme. */
} evt_row_merge;

/* The events of one row, without its profile. */
typedef struct {
    size_t first, end;
    const int64_t *times;   /* EVT_NO_TIME for a static one. */
    const int32_t *sources; /* NULL: the row does not say, and they count as of the first. */
    const bool *pinned;     /* Those that `max_events` neither counts nor drops. May be NULL. */
    uint64_t (*hash_tokens)(const void *row, size_t event);
    const void *row;
    bool has_profile;
} evt_row_events;

typedef struct {
    /* Optional. Refuse, as EVTOK_USAGE and with just the reason, if rows of this tokenizer cannot
     * be merged rightly. */
    evtok_status (*check)(evt_context *ctx, const evtok_tokenizer *tokenizer);
    /* Append the merged row. */
    evtok_status (*merge)(evt_context *ctx, evt_rows *rows, evt_row_merge *merge);
    /* List the events of a row. The result may point to `at`, and into `room`. */
    evtok_status (*list_events)(evt_context *ctx, evt_row_events *out, evt_buffer *room,
                                const evtok_tokenizer *tokenizer, const evt_row_at *at);
} evt_scheme_merging;

/* Fill the merge's `spans` with the events in their order, but for those beyond `max_events`. Of
 * two with one time and source, the stored one is first. A new event that may repeat a stored one
 * is EVTOK_INVALID, unless the spec allows that. */
evtok_status evt_merge_events(evt_context *ctx, evt_row_merge *merge, evt_row_events stored,
                              evt_row_events added);

/* Whether the merged row takes the profile that came with the new events. */
static inline bool evt_takes_added_profile(const evt_row_merge *merge) {
    return merge->profile == EVT_NEW_PROFILE ||
           (merge->profile == EVT_KNOWN_PROFILE && !merge->had_profile);
}

void evt_row_merge_free(evt_row_merge *merge);

/* A source's position among the event sources of `kept`, by name, and the reverse. The second
 * gives NULL past the last. */
int32_t evt_event_source_index(const evtok_spec *kept, const char *name);
const evt_source *evt_event_source_at(const evtok_spec *kept, size_t index);

#endif
