/* The scheme's options, and what they say of each class and text. */
#ifndef EVT_SCHEME_STREAM_OPTIONS_H
#define EVT_SCHEME_STREAM_OPTIONS_H

#include "scheme/stream/splitter.h"
#include "stats/scaling.h"

typedef enum { EVT_MODE_AUTO = 0, EVT_MODE_BPE, EVT_MODE_CONCEPT } evt_text_mode;

typedef enum {
    EVT_EVERY_NONE = 0,
    EVT_EVERY_WEEK,
    EVT_EVERY_MONTH,
    EVT_EVERY_DAY,
    EVT_EVERY_12_HOURS,
    EVT_EVERY_8_HOURS,
    EVT_PERIODS
} evt_period;

/* They end in NULL. */
extern const char *const evt_stream_mode_names[];

/* For a class, or for one of its texts. Zeroed, it says nothing. */
typedef struct {
    evt_str class_name;
    evt_str text; /* NULL data: the whole class. */
    size_t order;

    evt_text_mode mode;
    evtok_distribution distribution;
    bool has_texts; /* Some of the class's texts have rules of their own. */
    bool changes_state;
    evt_period period; /* Of the milestones in the state that it enters. */
    bool splits;
    evt_str delimiter;     /* If it is empty, a splitter has widths. */
    const int64_t *widths; /* In code points. The rest is the last piece. */
    size_t n_widths;
} evt_stream_rule;

#define EVT_MAX_BANDS 256

/* Nine for each digit of the longest gap in microseconds, and one for what is left. */
#define EVT_MAX_GAP_TOKENS (9 * 18 + 1)

typedef struct {
    /* As given. */
    int64_t default_mode, mode_threshold, continuous, fused, n_bins, level_threshold;
    int64_t final_vocab_size, bpe_seed, shift_start, sample_size, max_values;
    int64_t hash_buckets;
    int64_t max_age;  /* Negative: none. */
    int64_t min_freq; /* For evt_min_freq(). */
    double bin_clip_min, bin_clip_max, continuous_clip_min, continuous_clip_max;
    bool fuse_class, namespaced, clip_values, compat;
    bool keep_birth;
    const char *split_pattern, *initial_state, *birth_class, *birth_text;
    const evt_node *overrides, *splitters, *distributions, *bpe_sample;
    const evt_node *time_scales, *time_scale_names, *gap_edges, *transitions, *milestones;
    const evt_node *parents, *tie_order;

    /* Made from those. */
    evt_code_splitters by_prefix; /* Where `splitters` is a list. Each names its class. */
    struct {
        bool by_pieces, is_public;
        evt_code_splitters splitters; /* For the classes that have no concept splitter. */
    } back_off;
    struct {
        const evt_node *classes;
        size_t n_classes;
        size_t others; /* The place among those of all that are not listed. */
        bool codes;
    } ties;
    evt_stream_rule *rules; /* By class, then text. */
    size_t n_rules;
    bool has_bpe_texts; /* An override sends some text to BPE. */
    evt_period initial_period;
    double *band_limits; /* In seconds: one fewer than the bands. */
    const char **band_names;
    const char **band_labels; /* For people: the given names, or else the ranges. */
    size_t n_bands;
    /* With `gap_edges`, the first bands are intervals, and the others stand for just their starts,
     * which are in microseconds. Without it there are no intervals, and no starts. */
    size_t n_intervals;
    int64_t *band_starts;
    size_t most_gap_tokens;
    uint64_t bpe_count; /* The most texts that BPE is trained on, */
    double bpe_share;   /* and the most as a share of all. */
} evt_stream_options;

/* Check the options that are trees, and fill in what is made from them. */
evtok_status evt_stream_complete_options(evt_context *ctx, evtok_spec *spec);

/* Parts of that, in gap_edges.c and code_options.c. */
evtok_status evt_read_gap_edges(evt_reading *reading, evt_stream_options *options);
evtok_status evt_stream_take_parents(evt_reading *reading, evt_stream_options *options);
evtok_status evt_stream_take_tie_order(evt_reading *reading, evt_stream_options *options);

/* Sort the rules, and make one of those with the same subject. Returns how many are left. */
size_t evt_stream_merge_rules(evt_stream_rule *rules, size_t count);

/* For the class if `text` has NULL data. Never NULL. */
const evt_stream_rule *evt_stream_rule_for(const evt_stream_options *options, evt_str class_name,
                                           evt_str text);

/* A class's mode as far as the options settle it. */
evt_text_mode evt_stream_class_mode(const evt_stream_options *options, const evt_stream_rule *rule);

/* The mode of one text of a class. `declared`: its column is one of concepts. */
evt_text_mode evt_stream_text_mode(const evt_stream_options *options, const evt_stream_rule *rule,
                                   evt_text_mode class_mode, evt_str text, bool declared);

/* The quantiles that numbers are fitted between. */
evt_clip evt_stream_clip(const evt_stream_options *options);

static inline size_t evt_stream_band_of(const evt_stream_options *options, double seconds) {
    return evt_rank_below((evt_sorted){options->band_limits, options->n_bands - 1}, seconds);
}

/* Whether a band and a bin are one token. */
static inline bool evt_fuses_gap_bins(const evt_stream_options *options) {
    return options->fused && !options->continuous && options->n_intervals == 0;
}

/* With `gap_edges`: the last band that a gap in microseconds reaches. */
static inline size_t evt_gap_band_of(const evt_stream_options *options, int64_t gap) {
    size_t band = 0;
    while (band + 1 < options->n_bands && options->band_starts[band + 1] <= gap)
        band++;
    return band;
}

#endif
