/* What a tokenizer of any scheme records of time: how it reads dates, and how far its fit went. */
#ifndef EVT_SCHEME_FITTED_TIMES_H
#define EVT_SCHEME_FITTED_TIMES_H

#include "read/plan/layout.h"

#define EVT_DATE_RULES_KEY "moved_to_end_of_day"

typedef struct {
    const char *source, *column;
    evt_date_rule rule;
} evt_dated_column;

typedef struct {
    /* False in a tokenizer of format 1 or of another tool. Under those, a date is the start of its
     * day, and `date_at: end` moves only cells with no clock. */
    bool has_date_rules;
    evt_dated_column *columns;
    size_t n_columns;
    /* The first midnight at or after the last fitted event, or EVT_NO_TIME. Times that fewer
     * entities than the privacy floor reach do not count. */
    int64_t fitted_until;
    evt_arena arena;
} evt_fitted_times;

/* Write one entry of a stored tokenizer. Without `layouts`, it lists no column. */
void evt_store_date_rules(evt_json *json, const evt_layouts *layouts);
void evt_store_fitted_until(evt_json *json, int64_t last_event, const evt_zone *zone);

/* Both entries, for a tokenizer that extends one with `old` and declares the sources of `spec`. */
void evt_store_extended_times(evt_json *json, const evt_fitted_times *old, const evtok_spec *spec,
                              const evt_layouts *layouts, int64_t last_event);

/* `root` is the whole stored tokenizer. The caller frees the arena, also after a failure. */
evtok_status evt_load_fitted_times(evt_context *ctx, evt_fitted_times *out, const evt_node *root);

/* The rule that was recorded for a source's time, or with `milestone` for that column; or else
 * EVT_MOVE_UNSETTLED. */
evt_date_rule evt_fitted_date_rule(const evt_fitted_times *times, const char *source,
                                   const char *milestone);

/* A time for people: just its date if it is the end of a day in one of the spec's zones. */
evt_short_text evt_shown_time(const evt_fitted_times *times, const evtok_spec *spec, int64_t time);

#endif
