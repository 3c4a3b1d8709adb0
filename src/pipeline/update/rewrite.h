/* The step that an append and an erasure share: writing again those shards in which something
 * changes. Each is one job. On a cluster the jobs travel to the tasks, and their outcomes back. */
#ifndef EVT_PIPELINE_UPDATE_REWRITE_H
#define EVT_PIPELINE_UPDATE_REWRITE_H

#include <pthread.h>

#include "dataset/dataset.h"
#include "scheme/merging.h"

#define EVT_NO_SHARD SIZE_MAX

typedef struct {
    size_t shard; /* In the stored manifest. EVT_NO_SHARD for a split that has none yet. */
    size_t split;

    /* An append's. Sizes are by evt_weight_of(). */
    int64_t group_size, file_size;
    size_t n_files;      /* The most that it writes. */
    size_t first_number; /* Of those that do not take the shard's name. */

    /* An erasure's: its part of the `keys`. */
    size_t first_key, n_keys;
} evt_shard_job;

typedef struct {
    bool changed;
    evt_split_entry before, after; /* The counts of the shard, and of the files in its place. */
    int64_t profiles_gained;       /* By histories that had none, new ones too. */
    int64_t known_gained;          /* Those among them that are from known inputs. */
    int64_t without_profile;       /* New histories. */
    evt_overlap overlap;

    /* An erasure's. */
    int64_t profiles_erased;
    int64_t last_time; /* Of any event of the stored shard, or EVT_NO_TIME. */
} evt_job_outcome;

typedef struct {
    size_t job, position;
    evt_shard_entry entry;
} evt_written_shard;

/* An event that was erased from a row with a code. Other rows may have held it too. */
typedef struct {
    uint64_t first_key; /* That of its job, which all jobs of one run share. */
    uint64_t seq, split;
} evt_erased_event;

/* Set the first four fields with evt_rewrite_begin(). It is freed also after a failure. */
typedef struct {
    const evtok_dataset *stored;
    const evtok_tokenizer *tokenizer;  /* That the dataset has afterwards. */
    const evtok_spec *spec;            /* An append's, with its cut-offs settled. Else NULL. */
    evt_schema schema;                 /* Of the shards that are written. */
    evt_patterns patterns;             /* Theirs. */
    EVT_BUFFER_OF(evt_shard_job) jobs; /* In the order of their shards. */

    /* An append's new rows, by split and hash. They are in files of their own below this folder. */
    const char *added_folder;
    EVT_BUFFER_OF(evt_shard_entry) added;

    /* An erasure's ids, and what they come to: rising hashes, or each run's rising codes. */
    evt_table ids;
    EVT_BUFFER_OF(uint64_t) keys;

    /* What the jobs have found. The lock guards all but each job's own outcome. */
    pthread_mutex_t lock;
    evt_job_outcome *outcomes;
    EVT_BUFFER_OF(evt_written_shard) written;
    evt_field_counts *field_counts; /* To be added. For each split, for each field. */
    /* For each of the tokenizer's event sources: the events that `max_events` or an erasure drops.
     */
    int64_t *dropped;
    bool *found; /* For each id. */
    EVT_BUFFER_OF(evt_erased_event) erased_events;
    evt_arena arena;
} evt_rewrite;

/* About the bytes of rows with these counts. */
static inline int64_t evt_weight_of(evt_counts counts) {
    return 32 * counts.entities + 16 * counts.events + 8 * counts.tokens;
}

evtok_status evt_rewrite_begin(evt_context *ctx, evt_rewrite *rewrite, const evtok_dataset *stored,
                               const evtok_tokenizer *tokenizer, const evtok_spec *spec);

/* Once it has its jobs and its ids: make room for the results. */
evtok_status evt_rewrite_ready(evt_context *ctx, evt_rewrite *rewrite);

/* Any thread may list a file that a job has written. The entry is copied. */
evtok_status evt_rewrite_add_shard(evt_context *ctx, evt_rewrite *rewrite,
                                   evt_written_shard written);
void evt_rewrite_free(evt_rewrite *rewrite);

/* Under splits in time an entity has a row in several, and is accounted for in the latest. */
bool evt_split_accounts(const evt_manifest *manifest, size_t split);

#endif
