/* What a scheme and the loader tell each other. The loader chooses windows from a history's
 * outline, and the scheme fills a batch with them. */
#ifndef EVT_SCHEME_SAMPLES_H
#define EVT_SCHEME_SAMPLES_H

#include "arrow/tensors.h"
#include "scheme/tokenizer.h"

#define EVT_NO_TARGET (-100)

/* A history's times and sizes, without its tokens. It points into the rows. */
typedef struct {
    size_t n_events;
    size_t n_static; /* The first events, which have no time. Their tokens count as the profile. */
    const int64_t *times; /* In microseconds; or else, */
    const double *seconds;
    const int32_t *offsets; /* Of the events' tokens. NULL: each is one token. */
    size_t profile_tokens;
    const int64_t *milestones; /* Their times, rising. Each is one token. */
    size_t n_milestones;
    /* The first event holds a start token. Every window has that, and one that starts late may take
     * a token to restate what came before. */
    bool framed;
    bool ended;           /* The last event holds an end token. */
    const int64_t *birth; /* The date of birth, or NULL. */
} evt_outline;

/* Where an event's own tokens start, which are without the start and the end token. */
static inline size_t evt_event_start(const evt_outline *outline, size_t event) {
    if (!outline->offsets) return event;
    size_t start = (size_t)outline->offsets[event],
           total = (size_t)outline->offsets[outline->n_events];
    if (!outline->framed) return start;
    return total <= outline->ended ? 0 : evt_min(evt_max(start, 1), total - outline->ended);
}

/* An outline is made without the tokens, so it takes a framed row to have an end token. This
 * corrects it for a row that has none. */
static inline void evt_outline_cut_off(evt_outline *outline) {
    if (!outline->ended) return;
    outline->ended = false;
    outline->profile_tokens =
        evt_event_start(outline, outline->n_static) - evt_event_start(outline, 0);
}

/* The tokens of some events, of which each keeps at most `limit`. */
size_t evt_events_size(const evt_outline *outline, size_t first, size_t end, uint32_t limit);

/* An event's time in microseconds, whichever unit is stored. */
int64_t evt_event_time(const evt_outline *outline, size_t event);

/* That of the last of some events, or EVT_NO_TIME. In a framed history one with no token, such as a
 * birth row, does not count, as no gap is measured from it either. */
int64_t evt_last_event_time(const evt_outline *outline, size_t first, size_t end);

#define EVT_NO_LIMIT UINT32_MAX

typedef struct {
    uint32_t row;
    uint32_t first, end;   /* Its events, which are none of the static ones. */
    uint32_t event_tokens; /* The most of each. */
    uint32_t profile_tokens;
    uint32_t first_milestone, end_milestone;
    uint32_t first_target; /* The events before this one are only context. */
    bool has_context;      /* It is of a later split in time, where static facts are context too. */
    bool closes;           /* It has the end token. */
    uint8_t close;         /* An evtok_closing: the tokens that lead on to `now`. */
    bool knows_birth;      /* It may close with an age. */
    int64_t now;           /* Its time, which milestones are measured from; or EVT_NO_TIME. */
} evt_window;

typedef struct {
    const evt_rows *rows;
    evt_window window;
    const evt_buffer *index; /* Of `rows`, if the scheme makes one. */
    uint64_t key;            /* For its random draws. */
    size_t line;             /* Its row of the batch. They never fall. */
    size_t start, size; /* The scheme sets these: where its tokens are, with rows end to end. */
    int64_t last_event_time; /* And this, from evt_last_event_time(). */
} evt_sample;

typedef struct {
    evt_sample *samples;
    size_t n_samples;
    size_t
        n_slots; /* Entries of an array that has one for each sample: at least 1, and that many. */
    size_t n_lines;
    size_t length; /* Of a row. 0: that of the longest. */
    bool packed;   /* A row has any number of samples. */
    bool bucketed; /* Every size must come from a small set. */
    bool pads_left;
    evtok_targets targets;
    evtok_masking masking;
    bool event_timestamps; /* The array of that name is wanted. */
    evt_tensors *tensors;  /* The scheme declares its own, and allocates all. */
    int64_t n_targets;     /* The scheme sets it. */
} evt_filling;

/* What a scheme that has tokens for gaps and ages does to close a sample with them. */
typedef struct {
    /* How many tokens lead from an event at `last`, which may be EVT_NO_TIME, to `now`. */
    size_t (*gap_size)(const evtok_tokenizer *tokenizer, int64_t last, int64_t now);
    /* Refuse a tokenizer that states ages, but whose rows cannot tell the age at another time. */
    evtok_status (*check_ages)(evt_context *ctx, const evtok_tokenizer *tokenizer);
} evt_closing;

/* What a scheme does to make batches. */
typedef struct {
    evtok_targets targets;  /* Those that it can make. */
    bool framed;            /* As its outlines are. */
    bool cuts_events;       /* It has tokens within events, and profiles. */
    bool spare_slot;        /* A bucket has a slot beyond its rows, which owns the padding. */
    bool has_lines;         /* Its samples lie in the rows of a matrix, which are padded. */
    uint32_t token_columns; /* A bit for each column that an outline does not need. */
    evt_outline (*outline)(const evtok_tokenizer *tokenizer, const evt_rows *rows, size_t row);
    /* Optional. Once for each row group that is read whole: append to `out` whatever `fill` would
     * otherwise search a history for, again for each of its windows. */
    evtok_status (*index)(evt_context *ctx, evt_buffer *out, const evtok_tokenizer *tokenizer,
                          const evt_rows *rows);
    evtok_status (*fill)(evt_context *ctx, const evtok_tokenizer *tokenizer, evt_filling *batch);
    /* For a scheme whose events state the time since the one before. `copy` has an open row with
     * only these events of the sample's history: rewrite its tokens to pass over the others. `fits`
     * says whether the window is then no longer than it was. */
    evtok_status (*bridge)(evt_context *ctx, bool *fits, evt_rows *copy,
                           const evtok_tokenizer *tokenizer, const evt_sample *sample,
                           const uint32_t *events, size_t count);
    const evt_closing *closing; /* May be NULL. */
} evt_sampling;

/* The most tokens that any event, and any profile with its milestones, has in some histories. */
typedef struct {
    bool known; /* Not if one of the histories has nothing to make a sample of. */
    int64_t event, profile;
} evt_peaks;

/* The event offsets may be in the form EVT_STEPS, and the tokens of events in any. */
evt_peaks evt_peaks_of(const evtok_tokenizer *tokenizer, const evt_rows *rows);

/* For a list whose size is not that of a row: in a bucket, the next power of two. */
static inline size_t evt_padded_size(const evt_filling *batch, size_t size) {
    size_t rounded = 1;
    while (rounded < size)
        rounded *= 2;
    return batch->bucketed ? rounded : size;
}

/* Where only `limit` of `count` tokens may stay, choose those of the lowest ranks, and of equal
 * ones the first. `ranks` then has 1 for each that stays, and else 0. */
void evt_keep_lowest(uint32_t *ranks, size_t count, size_t limit);

/* ---- Schemes whose samples lie in the rows of a matrix ---- */

typedef struct {
    evt_dimensions shape;
    size_t size;
    bool *mask;
    int64_t *positions;
    int32_t *segments;
} evt_lines;

/* Once the samples have their sizes: set their starts, and declare the arrays that describe them.
 */
evtok_status evt_lines_declare(evt_context *ctx, evt_lines *out, evt_filling *batch);

/* Fill those in, once they are allocated. */
void evt_lines_fill(const evt_lines *lines, const evt_filling *batch);

/* The padding before sample `i`, or with i = n_samples, that at the end. */
static inline size_t evt_gap_start(const evt_filling *batch, size_t i) {
    return i > 0 ? batch->samples[i - 1].start + batch->samples[i - 1].size : 0;
}

static inline size_t evt_gap_end(const evt_lines *lines, const evt_filling *batch, size_t i) {
    return i < batch->n_samples ? batch->samples[i].start : lines->size;
}

#endif
