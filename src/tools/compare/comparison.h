/* What a comparison has found. Whatever is a pair here is of side A, and then of side B. */
#ifndef EVT_TOOLS_COMPARE_COMPARISON_H
#define EVT_TOOLS_COMPARE_COMPARISON_H

#include "dataset/manifest.h"

#define EVT_SIDES 2

/* The most values that a list of changes names. */
#define EVT_LISTED_CHANGES 10

typedef struct {
    int64_t from,
        to; /* It has the first and lacks the second. INT64_MIN and INT64_MAX: no bound. */
    uint64_t checksum; /* Of its dataset. */
    int64_t histories, events;
    int64_t groups_read, n_groups;
} evt_side;

static inline bool evt_side_has_period(const evt_side *side) {
    return side->from != INT64_MIN || side->to != INT64_MAX;
}

/* A value, or a range of numbers. */
typedef struct {
    evt_str label;
    int64_t counts[EVT_SIDES];
} evt_change;

typedef struct {
    evt_change *items;
    size_t count;
    int64_t total; /* With those that are not listed. */
} evt_changes;

typedef enum { EVT_ROSE, EVT_FELL, EVT_CAME, EVT_WENT, EVT_DIRECTIONS } evt_direction;

extern const char *const evt_direction_names[EVT_DIRECTIONS];

typedef struct {
    evt_str name, within; /* The second is empty unless this is a subgroup of the field. */
    evt_field_counts counts[EVT_SIDES];
    double psi;       /* NaN unless both sides have values of it. */
    bool at_least;    /* The sides cut its numbers differently, so the index is a lower bound. */
    bool significant; /* Chance would seldom give such a difference. */
    bool drifted;
    size_t n_values;    /* Distinct ones, other than numbers. */
    int64_t unlisted;   /* Cells whose values were not told apart, for lack of room. */
    evt_changes ranges; /* Of its numbers, rising. */
    evt_changes changes[EVT_DIRECTIONS]; /* The largest first. */
} evt_field_drift;

static inline double evt_change_share(const evt_field_drift *field, const evt_change *change,
                                      size_t side) {
    return evt_share(change->counts[side], field->counts[side].cells);
}

static inline bool evt_has_changes(const evt_field_drift *field) {
    for (evt_direction direction = 0; direction < EVT_DIRECTIONS; direction++) {
        if (field->changes[direction].count > 0) return true;
    }
    return false;
}

struct evtok_comparison {
    evt_arena arena;
    const char *scheme;
    const char *view, *split; /* May be NULL. */
    evt_side sides[EVT_SIDES];
    bool related;            /* One side's tokenizer descends from the other's. */
    double threshold;        /* 0: none. */
    evt_field_drift *fields; /* Those that call for a look come first. */
    size_t n_fields;
    int64_t n_drifted;
    int64_t uncounted; /* Values of fields that there was no room for. */
};

/* ---- Words that the text and the page share ---- */

#define EVT_UNRELATED_NOTE                                                                        \
    "Neither tokenizer descends from the other. A value may come or go only because one of them " \
    "lacks it, and an index after >= is the least that their bins allow."

/* Such as "0.125", ">=0.125", or "-" if it has none. */
evt_short_text evt_index_text(const evt_field_drift *field);

/* A word or two beside its index, or "". */
static inline const char *evt_remark_on(const evt_field_drift *field) {
    if (field->drifted) return "drifted";
    if (field->counts[0].cells == 0) return "only in B";
    if (field->counts[1].cells == 0) return "only in A";
    /* From here on an index is usually taken to call for a look. */
    return field->psi >= 0.1 && !field->significant ? "may be chance" : "";
}

/* Such as "120 histories, 5,400 events, before 2024-06-01T00:00:00Z". */
void evt_describe_side(evt_text *text, const evt_side *side);

/* One sentence on the whole, without a name from the data. */
void evt_describe_verdict(evt_text *text, const evtok_comparison *comparison);

void evt_comparison_write_page(evt_text *page, const evtok_comparison *comparison);

#endif
