/* The manifest: what a dataset holds, and what became of its input. See docs/formats.md. */
#ifndef EVT_DATASET_MANIFEST_H
#define EVT_DATASET_MANIFEST_H

#include "read/account.h"
#include "scheme/tokenizer.h"

#define EVT_MANIFEST_FILE "manifest.json"
#define EVT_CARD_FILE "README.md"
#define EVT_DEFAULT_VIEW "data"

typedef struct {
    int64_t entities, events, tokens;
} evt_counts;

typedef struct {
    evt_counts counts;
    uint64_t first_hash, last_hash; /* Of its entities. */
    uint64_t checksum;              /* evt_rows_checksum(). */
} evt_group_entry;

typedef struct {
    const char *path; /* Within the dataset. */
    const char *view;
    size_t split; /* Index in the manifest's splits. */
    int64_t size;
    uint64_t checksum; /* Of the file. */
    evt_group_entry *groups;
    size_t n_groups;
} evt_shard_entry;

/* Bin 0 counts histories with no event, and bin k those with 2^(k-1) to 2^k - 1. */
#define EVT_LENGTH_BINS 33
typedef struct {
    int64_t min, max; /* 0 if there is no history. */
    int64_t bins[EVT_LENGTH_BINS];
} evt_lengths;

typedef struct {
    const char *name;
    evt_counts counts;
    evt_lengths lengths;
    evt_tally *tallies; /* One for each of the manifest's `fields`. */
} evt_split_entry;

/* It owns nothing: whoever fills it in keeps what it points to. */
typedef struct {
    const char *scheme;
    evtok_table_format format;
    evt_id_type id_type;
    uint64_t seed;
    int64_t until, fit_until; /* INT64_MAX: none. */
    uint64_t tokenizer_checksum;

    const char *const *fields;
    size_t n_fields;
    evt_split_entry *splits; /* Empty ones too. */
    size_t n_splits;
    evt_account *sources;
    size_t n_sources;
    evt_shard_entry *shards; /* By split, then by hash. None is empty. */
    size_t n_shards;
} evt_manifest;

/* Add the histories in `rows` to a split's counts and lengths. */
void evt_split_entry_add(evt_split_entry *split, const evt_rows *rows);

/* Describe `rows`, which are not empty, as a row group. */
void evt_group_entry_of(evt_group_entry *out, const evt_rows *rows);

/* Write the manifest, the tokenizer and the card into the folder that holds the shards. */
evtok_status evt_dataset_write_files(evt_context *ctx, const char *folder,
                                     const evt_manifest *manifest,
                                     const evtok_tokenizer *tokenizer);

/* Two evt_replace_checks. The first refuses anything, and says to pass --overwrite if it is a
 * dataset. The second passes a dataset that evtok wrote, if the folder holds nothing else. */
evtok_status evt_dataset_keep(evt_context *ctx, const char *path);
evtok_status evt_dataset_may_replace(evt_context *ctx, const char *path);

#endif
