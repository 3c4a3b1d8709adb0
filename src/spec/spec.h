/* A checked spec. Everything in it lives in its arena. */
#ifndef EVT_SPEC_SPEC_H
#define EVT_SPEC_SPEC_H

#include "spec/rules.h"
#include "text/calendar.h"

typedef enum { EVT_BY_ENTITY = 0, EVT_BY_TIME, EVT_BY_LAST } evt_split_kind;

/* The part of every history that is a split's own, under splits in time. The events before it are
 * the split's context. */
typedef struct {
    int64_t after, until; /* By time: EVT_NO_TIME and INT64_MAX where it has no bound. */
    int64_t last;         /* By last: how many events it has, or 0 for all from the first on; */
    int64_t later;        /* and how many come after them. */
} evt_split_period;

#define EVT_WHOLE_PERIOD ((evt_split_period){EVT_NO_TIME, INT64_MAX, 0, 0})

static inline bool evt_period_has_context(const evt_split_period *period) {
    return period->after != EVT_NO_TIME || period->last > 0;
}

typedef struct {
    const char *name;
    double share;
    evt_split_period period; /* Only under splits in time. */
} evt_split;

/* A way to group a run's events into histories. */
typedef struct {
    const char *name;
    const char *kind; /* Of the references whose entities have the histories. NULL: chunks. */
    int64_t chunk;    /* Their most events. */
} evt_view;

#define EVT_MAX_VIEWS 64

typedef enum { EVT_ID_DETECT = 0, EVT_ID_INT64, EVT_ID_STRING } evt_id_type;

#define EVT_MAX_SOURCES 1024
#define EVT_MAX_SPLITS 16
#define EVT_MAX_SHARDS 65536

/* Which split each entity or run is in. */
typedef struct {
    evt_split list[EVT_MAX_SPLITS]; /* "train" first if it is there, then by name. */
    size_t count;                   /* At least 1. The shares add up to 1. */
    const evt_lookup *table;        /* If set, it decides instead of the shares. */
    bool by_entity;                 /* The spec has views, but just one, and just one run. */
    evt_split_kind kind;
} evt_split_spec;

/* Which events and histories are kept. */
typedef struct {
    int64_t until, fit_until; /* Inclusive. INT64_MAX: none. */
    int64_t min_events;       /* At most max_events. */
    int64_t max_events;       /* INT64_MAX: none. */
} evt_limits;

/* The fewest training entities that anything in the tokenizer may come from. */
typedef struct {
    /* 0 if the scheme has no floor, and in a tokenizer of format 1, which was fitted with none. */
    int64_t min_entities;
    bool is_default;
} evt_floor;

/* For the cases in which the default is 1. A floor that the spec sets stays. */
static inline void evt_lower_default_floor(evt_floor *floor) {
    if (floor->is_default) floor->min_entities = 1;
}

/* The value of an EVT_OPTION_MIN_FREQ. Its default is 1 where the floor's is, and otherwise 2. */
static inline int64_t evt_min_freq(int64_t option, evt_floor floor) {
    if (option >= 0) return option;
    return floor.min_entities == 0 || (floor.is_default && floor.min_entities == 1) ? 1 : 2;
}

/* What is written. */
typedef struct {
    evtok_table_format format;
    bool long_layout;
    int64_t eval_time; /* What the long layout's milestones are measured from. INT64_MAX: none. */
    int64_t shards;    /* 0: it follows the rows kept. */
    const char *metadata;                     /* A folder to copy. May be NULL. */
    const struct evt_stored_id_type *id_type; /* Of the long layout's ids. NULL: as they are. */
} evt_output_spec;

/* What is refused as a likely leak or repeat, unless the spec lists it under `allow`. */
typedef enum {
    EVT_ALLOW_OTHER_SPLITS,  /* Than those that a saved tokenizer was fitted under. */
    EVT_ALLOW_REPEATS,       /* Of stored events, in an append. */
    EVT_ALLOW_LATE_ENTITIES, /* In an append after an erasure, where they may be the erased ones. */
    EVT_ALLOWANCES
} evt_allowance;

struct evtok_spec {
    evt_arena arena;
    const char *origin; /* For messages: the file's path, or "spec". */
    const char *folder; /* May be NULL. */
    evt_str text;       /* Empty for one that a tokenizer keeps. */
    const evt_node *root;
    bool of_request; /* It reads a request's tables, so messages blame those and not its lines. */

    const evt_scheme_rules *scheme;
    void *options; /* The scheme's struct, filled in. */
    evt_floor floor;
    /* The table of codes' parents, or NULL. It takes a code, and then that code's parents. */
    const evt_lookup *parents;

    evt_source *sources; /* As written. At most one is a profile. */
    size_t n_sources;
    evt_id_type id_type;
    bool normalize; /* Ids and categories are read as text/normalize.h says, and not as written. */
    /* A long source without `static` keeps each row whose time is empty. That is dbtoken's rule,
     * and that of a tokenizer that does not record otherwise. */
    bool static_by_default;
    const evt_zone *zone;
    const char *zone_name;

    uint64_t seed;
    evt_split_spec splits;
    evt_limits limits;
    evt_output_spec output;
    bool allows[EVT_ALLOWANCES];

    /* For a scheme that has these among its `extra_keys`. */
    evt_view *views;
    size_t n_views;
    const char *frozen; /* The folder of vocabulary files that stand in for a fit. May be NULL. */
};

typedef struct {
    const evt_scheme_rules *const *schemes; /* The first is the default. */
    size_t n_schemes;
    const char *origin;
    const char *folder;
} evt_spec_setting;

/* Write the part of a spec that a tokenizer keeps, as a map: the scheme, all of its options, the
 * time zone, the limits on events, and each source's name and declarations. That leaves out where
 * and how data is stored, the splits, the seed, the cut-offs and the output. Specs that mean the
 * same give the same text. */
void evt_tokenizer_spec_write(evt_json *json, const evtok_spec *spec);

/* Check that a tokenizer, which keeps `kept`, can encode `spec`: the same scheme; every source is
 * one of its sources, of the same kind, with the same columns in the same roles; and no option
 * that `spec` gives under `tokenizer:` differs. Sources and columns may come in another order. */
evtok_status evt_spec_check_compatible(evt_context *ctx, const evtok_spec *spec,
                                       const evtok_spec *kept);

/* A cut-off in microseconds, under the spec's scheme and zone. False if it is not of this form: */
#define EVT_CUTOFF_FORM                                                                       \
    "a time such as 2025-01-31 or 2025-01-31T12:00:00Z, or a number that reads only as Unix " \
    "seconds"
bool evt_parse_cutoff(evt_context *ctx, int64_t *out, evt_str text, const evtok_spec *spec);

/* Nothing after this time may shape the tokenizer. */
static inline int64_t evt_fitting_cut_off(const evtok_spec *spec) {
    const evt_limits *limits = &spec->limits;
    return limits->fit_until < limits->until ? limits->fit_until : limits->until;
}

/* NULL if there is none of that name. */
const evt_source *evt_spec_source(const evtok_spec *spec, const char *name);

/* Add a split in its place: "train" first, then by name. The name is borrowed, and ends in a NUL.
 * One that cannot be a split's, or is one too many, is EVTOK_USAGE. */
evtok_status evt_add_split(evt_context *ctx, evt_split *splits, size_t *count, evt_str name,
                           double share);

static inline bool evt_spec_has_profile(const evtok_spec *spec) {
    for (size_t i = 0; i < spec->n_sources; i++) {
        if (spec->sources[i].profile) return true;
    }
    return false;
}

/* Whether any source has a column in that role. */
bool evt_spec_has_role(const evtok_spec *spec, evt_role role);
bool evt_spec_has_unique(const evtok_spec *spec);

/* Check that the sources of `spec` can join those of `kept`. They may be new, and may gain or lose
 * columns, but what both have must be of the same kind and in the same role. */
evtok_status evt_spec_check_growth(evt_context *ctx, const evtok_spec *spec,
                                   const evtok_spec *kept);

/* Just the scheme and the options. */
evtok_status evt_spec_check_options(evt_context *ctx, const evtok_spec *spec,
                                    const evtok_spec *kept);

/* Fail with EVTOK_USAGE and "ORIGIN, line N: MESSAGE". A line of 0 is left out. */
evtok_status evt_spec_fail(evt_context *ctx, const evtok_spec *spec, uint32_t line,
                           const char *format, ...) EVT_PRINTF(4, 5);

#endif
