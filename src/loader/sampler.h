/* A sampler: a dataset, with checked options for batching it. */
#ifndef EVT_LOADER_SAMPLER_H
#define EVT_LOADER_SAMPLER_H

#include "dataset/dataset.h"
#include "loader/group_cache.h"
#include "loader/windows.h"

typedef enum { EVT_FIXED, EVT_BUCKETED, EVT_PACKED } evt_batch_mode;

/* A history that is asked for by a table: of labels, of `at`, or of `entities`. */
typedef struct {
    evt_moment time; /* Unset for `entities`. */
    int64_t number;  /* Its row in the table. */
    size_t group;    /* An index in the sampler's `groups`. */
    uint32_t row;
} evt_label;

typedef struct {
    size_t shard, group;
    size_t first_label, end_label;
} evt_group_place;

typedef struct {
    const evtok_sampler *sampler;
    double weight;
} evt_mix_part;

struct evtok_sampler {
    const evtok_dataset *dataset;
    const evt_sampling *sampling;
    /* The columns that filling a batch reads, and the fewer that planning reads. */
    evt_schema whole, outlined;
    size_t split, view;
    bool all_splits; /* `split` is then the one that ends last, or any if they go by entity. */
    /* evt_group_place[]: the split's row groups; with labels, only those that have any. */
    EVT_BUFFER_OF(evt_group_place) groups;

    evt_window_rules windows;
    evt_batch_mode mode;
    size_t rows;   /* In a batch. 0: as many as the budget allows. */
    size_t budget; /* The most tokens in a bucket, or in a packed row. */
    evtok_bucketing bucketing;
    size_t min_length;
    evtok_targets targets;
    evtok_masking masking;
    evtok_batch_format format;
    bool pads_left;
    double event_dropout;
    bool shuffled;
    size_t shuffle_groups;
    uint64_t seed, checksum;
    uint64_t first_checksum; /* The checksum that the first release saved for the same options. */

    /* These two are all that changes once the sampler is made. */
    atomic_size_t *census; /* See census.h. It has room for an entry for each row group. */
    evt_group_cache *cache;

    EVT_BUFFER_OF(evt_mix_part) parts; /* Only a mix has any, and it has no row groups. */

    bool event_timestamps;
    bool has_at;                     /* `at` was given, as a time or as a table. */
    bool listed;                     /* Only the histories in `labels` have samples. */
    bool labelled;                   /* Each of those has a time, and gives one sample. */
    EVT_BUFFER_OF(evt_label) labels; /* By group, row and number. */
    int64_t n_labels, other_splits, no_entity, far; /* Counts over the whole table of labels. */
};

/* Like evtok_sampler_new(), but under the memory cap of `ctx`, and with checked options. */
evtok_status evt_sampler_new(evt_context *ctx, evtok_sampler **out, const evtok_dataset *dataset,
                             const evtok_batching *batching, const evtok_options *options);

/* Like evtok_sampler_mix(), but under the memory cap of `ctx`. */
evtok_status evt_sampler_mix(evt_context *ctx, evtok_sampler **out,
                             const evtok_sampler *const *samplers, const double *weights,
                             int64_t count);

/* Check the options, and fill in all that follows from them alone. */
evtok_status evt_settle_batching(evt_context *ctx, evtok_sampler *sampler,
                                 const evtok_batching *batching);

/* Read the table of labels, of `at` or of `entities`, find each row's history, and keep only the
 * row groups that have one. */
evtok_status evt_bind_labels(evt_context *ctx, evtok_sampler *sampler,
                             struct ArrowArrayStream *table, const evtok_options *options);

/* The same where the sampler's one row group is `rows`, and its dataset has no shard. */
evtok_status evt_bind_labels_to_rows(evt_context *ctx, evtok_sampler *sampler,
                                     struct ArrowArrayStream *table, const evt_rows *rows);

static inline bool evt_sampler_takes_split(const evtok_sampler *sampler, size_t split) {
    return split == sampler->split ||
           (sampler->all_splits && sampler->dataset->manifest.split_kind == EVT_BY_ENTITY);
}

/* Whether a history gives a sample even if only its profile is known by then. Otherwise that a
 * dataset has it at all might tell of its later events. */
static inline bool evt_profile_suffices(const evtok_sampler *sampler) {
    return sampler->labelled || (sampler->listed && sampler->has_at);
}

static inline size_t evt_sampler_groups(const evtok_sampler *sampler) {
    return EVT_N_ITEMS(sampler->groups);
}

static inline size_t evt_sampler_blocks(const evtok_sampler *sampler) {
    return (evt_sampler_groups(sampler) + sampler->shuffle_groups - 1) / sampler->shuffle_groups;
}

static inline const evt_group_entry *evt_sampler_entry(const evtok_sampler *sampler,
                                                       const evt_group_place *place) {
    return &sampler->dataset->manifest.shards[place->shard].groups[place->group];
}

/* A sampler that is no mix is its own one part. */
static inline size_t evt_sampler_parts(const evtok_sampler *sampler) {
    return evt_max(EVT_N_ITEMS(sampler->parts), 1);
}

static inline evt_mix_part evt_sampler_part(const evtok_sampler *sampler, size_t index) {
    return sampler->parts.data ? sampler->parts.data[index] : (evt_mix_part){sampler, 1};
}

/* For items and units, see plan.h. A batch is so many consecutive units. */
static inline size_t evt_samples_per_item(const evtok_sampler *sampler) {
    return evt_max(sampler->windows.crops, 1);
}

static inline size_t evt_units_per_batch(const evtok_sampler *sampler) {
    if (sampler->mode == EVT_FIXED) return sampler->rows / evt_samples_per_item(sampler);
    return sampler->mode == EVT_BUCKETED ? 1 : sampler->rows;
}

/* Begin a public call. It uses the dataset's backend if the options give none. */
evtok_status evt_batch_context(evt_context *ctx, evtok_options *options, const evtok_options *given,
                               const evtok_dataset *dataset);

static inline evt_outline evt_sampler_outline(const evtok_sampler *sampler, const evt_rows *rows,
                                              size_t row) {
    const evtok_dataset *dataset = sampler->dataset;
    evt_outline outline = sampler->sampling->outline(dataset->tokenizer, rows, row);
    const evt_manifest *manifest = &dataset->manifest;
    bool cut_off = manifest->until != INT64_MAX || manifest->split_kind != EVT_BY_ENTITY;
    if (cut_off && dataset->tokenizer->open_at_until) evt_outline_cut_off(&outline);
    return outline;
}

#endif
