/* The chunk store: all rows of a build, by partition. They stay in memory while the cap allows, and
 * are spilled to scratch space otherwise.
 *
 * First, workers add blocks to it at the same time. Once it is sealed, they read ranges from it. */
#ifndef EVT_CHUNK_STORE_H
#define EVT_CHUNK_STORE_H

#include "chunk/merge.h"

typedef struct evt_chunk_store evt_chunk_store;

typedef struct {
    const evt_block_shape *shapes; /* One for each source. */
    size_t n_sources;
    size_t n_workers;
    evt_scratch *scratch; /* May be NULL if the context has no memory cap. */
    /* Whether to keep the size of each partition, without which rows can be neither merged nor
     * divided into ranges. Serving a few rows could not afford the table. */
    bool measured;
} evt_store_setting;

evtok_status evt_chunk_store_new(evt_context *ctx, evt_chunk_store **out,
                                 const evt_store_setting *setting);
void evt_chunk_store_free(evt_chunk_store *store);

/* The bytes of rows at which a block is full. */
size_t evt_full_block_size(const evt_context *ctx);

/* Whether a block should be added now. One that is not full takes another EVT_BLOCK_ROWS rows. */
#define EVT_BLOCK_ROWS (EVT_MAX_PACKED_ROWS / 2)
bool evt_block_is_full(const evt_context *ctx, const evt_block *block);

/* Move a block's rows, if it has any, to the store. */
evtok_status evt_chunk_store_add(evt_context *ctx, evt_chunk_store *store, size_t worker,
                                 evt_block *block);
evtok_status evt_chunk_store_seal(evt_context *ctx, evt_chunk_store *store);

/* Spill until `size` bytes are left under the cap, or nothing is in memory. No reader may run. */
evtok_status evt_chunk_store_make_room(evt_context *ctx, evt_chunk_store *store, size_t size);

/* What the rows of each partition count for, which depends on the data alone. NULL if the store is
 * not measured. */
const uint64_t *evt_chunk_store_sizes(const evt_chunk_store *store);

/* As evt_series_swelling(), for all of its rows. */
size_t evt_chunk_store_swelling(const evt_chunk_store *store);

/* Fill `slices` with the evt_slices that hold a range, roughly in the order of reading. What was
 * spilled is read into `room`. */
evtok_status evt_chunk_store_load(evt_context *ctx, const evt_chunk_store *store, evt_range range,
                                  evt_buffer *slices, evt_buffer *room);

/* Visit the same slices one by one, in little memory. */
evtok_status evt_chunk_store_visit(evt_context *ctx, const evt_chunk_store *store, evt_range range,
                                   evt_slice_visitor visit, void *state);

/* Replace the contents of `parts` by evt_series that together have the chunks of a range, each with
 * about `size` bytes of them. They borrow from the store, and go stale when it spills. */
evtok_status evt_chunk_store_divide(evt_context *ctx, const evt_chunk_store *store, evt_range range,
                                    size_t size, evt_buffer *parts);

/* A merge of all rows of a source. The caller sets where they are written. */
evt_merge evt_chunk_store_merge(const evt_context *ctx, const evt_chunk_store *store,
                                size_t source);

#endif
