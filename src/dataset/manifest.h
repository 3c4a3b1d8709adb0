/* The manifest: what a dataset holds, and what became of its input. See docs/reference/formats.md.
 */
#ifndef EVT_DATASET_MANIFEST_H
#define EVT_DATASET_MANIFEST_H

#include "dataset/patterns.h"
#include "read/convert/row_counter.h"
#include "read/convert/row_counts.h"
#include "read/inspect/digest.h"
#include "scheme/samples.h"
#include "store/stage.h"

#define EVT_SPLITS_FILE EVT_METADATA_FOLDER "/split_manifest.json"
#define EVT_DEFAULT_VIEW "data"
#define EVT_DATASET_FORMAT "evtok-dataset"

typedef struct {
    int64_t entities, events, tokens;
} evt_counts;

typedef struct {
    evt_counts counts;
    uint64_t first_hash, last_hash; /* They enclose its evt_history_key()s. */
    /* Its bytes in the file run from the `end` of the group before, or from 0, up to this. The
     * checksum is of those. In format 1, `end` is 0 and the checksum is evt_rows_checksum(). */
    int64_t end;
    uint64_t checksum;
    evt_peaks peaks; /* Rounded up. Format 1 and the long layout have none. */
} evt_group_entry;

typedef struct {
    const char *path; /* Within the dataset. */
    const char *view;
    size_t view_index; /* In the manifest's views, if it has any. */
    const char *run;   /* That of all its rows, in a dataset with views; else NULL. */
    size_t split;      /* Index in the manifest's splits. */
    int64_t size;
    uint64_t checksum; /* Of the bytes from the last group's `end` on. */
    evt_group_entry *groups;
    size_t n_groups;
} evt_shard_entry;

/* False for a shard of format 1, and for one that another tool wrote. */
static inline bool evt_shard_has_byte_checksums(const evt_shard_entry *shard) {
    return shard->n_groups > 0 && shard->groups[0].end > 0;
}

/* Bin 0 counts histories with no event, and bin k those with 2^(k-1) to 2^k - 1. */
#define EVT_LENGTH_BINS 33
typedef struct {
    int64_t min, max; /* Rounded, except in format 1. 0 if there is no history. */
    int64_t bins[EVT_LENGTH_BINS];
} evt_lengths;

typedef struct {
    const char *name;
    evt_counts counts;
    evt_lengths lengths;
    evt_field_counts *field_counts; /* One for each of the manifest's `fields`. */
    int64_t unseen_tokens;          /* Those whose id occurs nowhere in `train`. */

    /* Under splits in time: its period, and the events in that. The `counts` include its context.
     */
    evt_split_period period;
    int64_t own_events;
} evt_split_entry;

static inline double evt_unseen_share(const evt_split_entry *split) {
    return evt_share(split->unseen_tokens, split->counts.tokens);
}

typedef struct {
    evt_view view; /* With neither a kind nor a chunk, it is another tool's. */
    evt_split_entry splits[EVT_MAX_SPLITS]; /* Without names and field counts. */
} evt_view_entry;

/* A file below metadata/. */
typedef struct {
    const char *path; /* Within the dataset. */
    int64_t size;
    uint64_t checksum;
} evt_file_entry;

/* By path, for qsort() and bsearch(). */
int evt_file_entry_order(const void *a, const void *b);

/* What an append must know of the builds and appends before it. Format 1 has none of it. */
typedef struct {
    const char *zone_name; /* NULL in format 1. */
    int64_t min_events, max_events;
    evt_input_digest *inputs; /* In the order in which they were added. */
    size_t n_inputs;
} evt_provenance;

/* What all erasures have done. None of it tells of a single entity. */
typedef struct {
    evt_counts counts; /* What they have taken from the dataset's. */
    /* The erased rows that still count as kept, since shards do not say which source they had. */
    int64_t unattributed;
    /* A whole hour by which every history in the shards that held the entities had ended. It is
     * set only if `has_end`, which is so where events can be appended to histories. */
    int64_t end;
    bool has_end;
} evt_erasures;

/* It owns nothing: whoever fills it in keeps what it points to. */
typedef struct {
    const char *scheme;
    evtok_table_format format;
    evt_id_type id_type;
    const char *long_entity; /* The name of the first column of the long layout; else NULL. */
    const struct evt_stored_id_type *long_id_type; /* That column's type. NULL: as `id_type`. */
    uint64_t seed;
    int64_t until, fit_until; /* INT64_MAX: none. */
    evt_split_kind split_kind;
    evt_time_span span; /* Of all timed events, in whole years once stored. Format 1 has none. */
    uint64_t tokenizer_checksum;
    uint64_t card_checksum; /* 0 in format 1, which has none. */
    const char *commit;     /* The build that wrote it to an object store; else NULL. */

    const char *const *fields;
    size_t n_fields;
    evt_split_entry *splits; /* Empty ones too. */
    size_t n_splits;
    bool counts_unseen; /* The splits have their `unseen_tokens`, and `train` is the first. */
    evt_row_counts *sources;
    size_t n_sources;
    evt_shard_entry *shards; /* By split, then by hash. None is empty. */
    size_t n_shards;
    evt_patterns patterns;
    evt_provenance provenance;
    evt_erasures erased;

    /* Only in a dataset with views. Its shards are by view, then split, run and code. */
    evt_view_entry *views; /* Empty ones too. The dataset's splits count each event once. */
    size_t n_views;
    bool split_by_entity;  /* Its one run is in several splits. */
    evt_file_entry *files; /* By path. */
    size_t n_files;
    bool foreign; /* Another tool wrote the dataset, so order and checksums are not known. */
} evt_manifest;

/* Sums stop at INT64_MAX. */
void evt_counts_add(evt_counts *sum, evt_counts part);
evt_counts evt_counts_less(evt_counts whole, evt_counts part);
bool evt_counts_equal(evt_counts a, evt_counts b);

evt_counts evt_counts_of_row(const evt_rows *rows, size_t row);

/* Another tool's file has an entry for each of its runs. Whether an earlier entry has the file of
 * this one: in the same split, or if not `in_split`, in any. */
bool evt_manifest_repeats_file(const evt_manifest *manifest, size_t shard, bool in_split);

/* How many files the shards are, and their bytes. */
int64_t evt_manifest_count_files(const evt_manifest *manifest, uint64_t *size);

evt_counts evt_shard_counts(const evt_shard_entry *shard);
evt_counts evt_view_counts(const evt_view_entry *view);
evt_counts evt_manifest_counts(const evt_manifest *manifest);

/* "parquet" or "arrow": the manifest's word for a format, and the extension of its files. */
const char *evt_table_format_name(evtok_table_format format);

/* Whether the file's name has that format's extension. */
bool evt_table_format_matches(evtok_table_format format, const char *path);

/* Whether no earlier shard has the view of this one, which is how to visit each view once. */
bool evt_manifest_starts_view(const evt_manifest *manifest, size_t shard);

/* The dataset's checksum: XXH64 of the tokenizer's checksum and then, for each shard, of its
 * view, its split and its row groups' checksums; then of each metadata file's path and checksum.
 * Names end in a NUL; checksums are 8 bytes, little-endian. */
uint64_t evt_manifest_checksum(const evt_manifest *manifest);

/* The same with `min` rounded down and `max` up, to two significant digits. The exact ones would
 * each describe a single history. */
evt_lengths evt_lengths_rounded(evt_lengths lengths);

/* The same for the most tokens of an event and of a profile. */
evt_peaks evt_peaks_rounded(evt_peaks peaks);

/* Add the counts and lengths of `part` to those of `split`. Field counts are left alone. */
void evt_split_entry_merge(evt_split_entry *split, const evt_split_entry *part);

/* Set the splits' counts and lengths from those of the views, but leave them their events. */
void evt_manifest_sum_views(evt_manifest *manifest);

/* Add the histories in `rows` to a split's counts and lengths. */
void evt_split_entry_add(evt_split_entry *split, const evt_rows *rows);

/* The counts and hashes of `rows`, which are not empty. The shard writer fills in the rest. */
void evt_group_entry_of(evt_group_entry *out, const evt_rows *rows);

/* Widen the row groups' hash ranges so that they name no entity. The splits have their counts. */
void evt_manifest_widen_ranges(evt_manifest *manifest);

/* The three counts, as entries of an open map. */
void evt_put_counts(evt_json *json, evt_counts counts);

/* The text of manifest.json, and that of the card. */
void evt_manifest_write(evt_text *text, const evt_manifest *manifest);
void evt_card_write(evt_text *text, const evt_manifest *manifest, const evt_schema *schema,
                    const char *headline);

/* Read the text back. What `out` points to lives in `arena`. Any damage is EVTOK_INVALID: counts
 * add up, hash ranges are in order, and each shard has a path of its own inside the folder. */
evtok_status evt_manifest_parse(evt_context *ctx, evt_manifest *out, evt_arena *arena,
                                evt_str text);

/* The same from the dataset in `folder`, whose manifest is left in the empty buffer `stored`.
 * If there is none, EVTOK_NOT_FOUND. */
evtok_status evt_manifest_load(evt_context *ctx, evt_manifest *out, evt_arena *arena,
                               evt_buffer *stored, const char *folder);

/* Just that failure, without reading the manifest. */
evtok_status evt_dataset_require(evt_context *ctx, const char *folder);

/* The part of parsing that looks at how the entries fit together. */
evtok_status evt_manifest_check(evt_context *ctx, const evt_manifest *manifest);

/* The columns of the shards. */
evtok_status evt_manifest_schema(evt_context *ctx, evt_schema *out, const evt_manifest *manifest,
                                 const evtok_tokenizer *tokenizer);

/* Write one file of a dataset. `entry`, unless NULL, gets its name, size and checksum. */
evtok_status evt_dataset_write_file(evt_context *ctx, evt_file_entry *entry, const char *folder,
                                    const char *name, evt_str contents);

/* The text of the card that goes with a manifest. */
evtok_status evt_dataset_card(evt_text *card, const evt_manifest *manifest,
                              const evtok_tokenizer *tokenizer);

/* Write the tokenizer, the card and the manifest, with its `card_checksum` and `commit`, into the
 * folder of a stage. */
evtok_status evt_dataset_write_files(evt_context *ctx, const char *folder,
                                     const evt_manifest *manifest,
                                     const evtok_tokenizer *tokenizer);

/* An evt_manifest_reader. */
evtok_status evt_manifest_list(evt_context *ctx, evt_listed *out, const char *folder);

/* Append, as evt_file_info, the files in a dataset's folder that its manifest does not list. */
evtok_status evt_list_unlisted(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                               const char *folder, const evt_manifest *manifest);

/* Refuse a table file in a view's folder that is no shard, as EVTOK_INVALID: tools that read the
 * folder would take it for one. A shard that another build left in an object store is no damage to
 * this dataset, and gets a warning if there are `options`. */
evtok_status evt_dataset_check_foreign(evt_context *ctx, const char *folder,
                                       const evt_manifest *manifest, const evtok_options *options);

#endif
