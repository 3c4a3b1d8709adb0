/* An open dataset, and reading its rows. Contexts given to these calls carry the backend. */
#ifndef EVT_DATASET_DATASET_H
#define EVT_DATASET_DATASET_H

#include "dataset/manifest.h"
#include "read/plan/entity.h"
#include "store/mapping.h"

struct evtok_dataset {
    evt_arena arena;
    const char *path;
    const evtok_backend *backend; /* The one that it was opened with. May be NULL. */
    evt_buffer stored;            /* The text of the manifest. */
    evt_manifest manifest;
    evtok_tokenizer *tokenizer;
    evt_schema schema;        /* Of the history layout, which is what reading gives. */
    evt_schema stored_schema; /* Of the shards. */
    evt_schema id_schema;     /* The columns of `schema` up to its last key column. */
    evt_schema size_schema;   /* `schema`, with all but `length` and `n_tokens` unread. */
};

/* Open a dataset that evtok wrote. Without a manifest, it is EVTOK_NOT_FOUND. */
evtok_status evt_dataset_open(evt_context *ctx, evtok_dataset **out, const char *path);

/* Make a dataset at `path`, and have `loader` set its manifest and its tokenizer, and then call
 * evt_dataset_set_schemas(). */
typedef evtok_status (*evt_dataset_loader)(evt_context *ctx, evtok_dataset *dataset);
evtok_status evt_dataset_new(evt_context *ctx, evtok_dataset **out, const char *path,
                             evt_dataset_loader loader);
evtok_status evt_dataset_set_schemas(evt_context *ctx, evtok_dataset *dataset);

/* Where to read a file of the dataset that is not a shard. */
evtok_status evt_dataset_file_path(evt_context *ctx, const char **out, evt_arena *arena,
                                   const evtok_dataset *dataset, const char *name);

/* Only a row group with a giant history has this many tokens. */
#define EVT_GIANT_GROUP_TOKENS ((int64_t)1 << 22)

/* Where a history is. Shards are numbered as in the manifest. */
typedef struct {
    size_t shard, group, row;
} evt_row_place;

/* Find an entity, reading only the ids of row groups that may hold it. With no entity, the first
 * history. EVTOK_NOT_FOUND means that it is absent, and nothing else; a key that fits several is
 * EVTOK_USAGE. */
evtok_status evt_dataset_find(evt_context *ctx, evt_row_place *out, const evtok_dataset *dataset,
                              const evtok_key *key);

/* The same, and replace `rows` with some that hold the history, as their row `out->row`. */
evtok_status evt_dataset_fetch(evt_context *ctx, evt_rows *rows, evt_row_place *out,
                               const evtok_dataset *dataset, const evtok_key *key);

/* A view's index. EVTOK_USAGE, with the names that there are, if none has that name. */
evtok_status evt_dataset_view(evt_context *ctx, size_t *out, const evtok_dataset *dataset,
                              const char *name);

/* EVTOK_INVALID unless there is a file of that size. `noun` is what a message calls it. */
evtok_status evt_check_file_size(evt_context *ctx, const char *noun, const char *path,
                                 int64_t size);

/* Check a file below metadata/ against its entry. */
evtok_status evt_dataset_check_file(evt_context *ctx, const evtok_dataset *dataset,
                                    const evt_file_entry *file);

/* Open a shard, read one row group as evt_shard_read() does, and close it. */
evtok_status evt_dataset_read_group(evt_context *ctx, evt_rows *rows, const evtok_dataset *dataset,
                                    size_t shard, size_t group);

/* A row group that is either decoded or, from an Arrow file, used in place. Zeroed means none. */
typedef struct {
    evt_rows rows;
    evt_mapping mapping;
    evt_buffer index; /* What a loader's scheme has noted of the rows. */
} evt_held_group;

/* The same for a loader. `schema` is the dataset's, but may leave columns unread; then no checksum
 * is checked. */
evtok_status evt_dataset_hold_group(evt_context *ctx, evt_held_group *out,
                                    const evtok_dataset *dataset, const evt_schema *schema,
                                    size_t shard, size_t group);

/* Unmap it. With `keep_memory`, buffers that it has read into stay for the next. */
void evt_held_group_release(evt_held_group *held, bool keep_memory);

/* About the memory for reading a shard, and for holding its largest row group so many times. */
size_t evt_shard_cost(const evtok_dataset *dataset, size_t index, size_t copies);

/* A shard's open file. Several threads may read from it at once. */
typedef struct {
    const evtok_dataset *dataset;
    const evt_shard_entry *entry;
    const char *path;
    evtok_table table;
    evt_mapping bytes; /* If it is not zeroed, it is read in place of the file. */
    evt_arena arena;
} evt_shard;

/* Check the file's size, footer, columns and row groups. A missing file is EVTOK_INVALID, like any
 * other damage. The shard must be closed, after a failure too. */
evtok_status evt_shard_open(evt_context *ctx, evt_shard *out, const evtok_dataset *dataset,
                            size_t shard);

/* The same, but a shard of format 1 is first read whole, for its checksum. */
evtok_status evt_shard_open_checked(evt_context *ctx, evt_shard *out, const evtok_dataset *dataset,
                                    size_t shard);

/* In place of opening it: map a local shard into `bytes`, and check its size and its footer. */
evtok_status evt_shard_map(evt_context *ctx, evt_shard *out, const evtok_dataset *dataset,
                           size_t shard);

/* Check the shard's own checksum, which is that of its footer, or in format 1 of the whole file. */
evtok_status evt_shard_check_footer(evt_context *ctx, const evt_shard *shard);

/* Check the stored bytes of a row group. A shard of format 1 passes. */
evtok_status evt_shard_check_bytes(evt_context *ctx, const evt_shard *shard, size_t group);

/* Replace `rows`, which is zeroed or was used before, with a row group. It is checked against the
 * rules of the schema, and against the manifest's counts, hash range and checksum. */
evtok_status evt_shard_read(evt_context *ctx, evt_rows *rows, const evt_shard *shard, size_t group);

/* The same, for a caller that writes the rows again. Columns that have a pattern are laid out from
 * that, and not decoded. In the long layout `flat` gets the rows as they are stored. */
evtok_status evt_shard_read_to_copy(evt_context *ctx, evt_rows *rows, evt_rows *flat,
                                    const evt_shard *shard, size_t group);

/* The same for the first columns alone, which no checksum covers. `schema` has at least the ids. */
evtok_status evt_shard_read_heads(evt_context *ctx, evt_rows *rows, const evt_shard *shard,
                                  size_t group, const evt_schema *schema);

/* That for the dataset's `id_schema`. */
evtok_status evt_shard_read_ids(evt_context *ctx, evt_rows *rows, const evt_shard *shard,
                                size_t group);

/* Hold only a row group's `length` and `n_tokens`, in the history layout. Their sums are checked
 * against the manifest. `file` is zeroed at first, stays open for the shard's next group, and must
 * be closed in the end. */
evtok_status evt_dataset_hold_sizes(evt_context *ctx, evt_held_group *out, evt_shard *file,
                                    const evtok_dataset *dataset, size_t shard, size_t group);

/* If `status` is EVTOK_INVALID, put the file and the row group before the message. Returns it. */
evtok_status evt_shard_locate(evt_context *ctx, evtok_status status, const evt_shard *shard,
                              size_t group);

/* Leaves it zeroed; closing a zeroed shard does nothing. */
void evt_shard_close(const evt_context *ctx, evt_shard *shard);

/* Check that no run is in two splits, or where those go by entity, no entity. It holds one row
 * group's ids for each split. */
evtok_status evt_dataset_check_overlap(evt_context *ctx, const evtok_dataset *dataset);

/* evtok_dataset_verify(), with options that evt_context_begin() has filled in. */
evtok_status evt_dataset_verify(evt_context *ctx, const evtok_dataset *dataset,
                                const evtok_options *options);

#endif
