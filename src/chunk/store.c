#include "chunk/store.h"

#include <pthread.h>
#include <stdlib.h>

#include "chunk/pool.h"

#define LARGEST_BLOCK (4 * EVT_MIB)

/* A worker merges its chunks once it has this many, even if it could go on holding them. */
#define MOST_UNMERGED 256

/* What one worker has added. */
typedef struct {
    evt_chunker chunker;
    evt_buffer unmerged; /* evt_series[] of one chunk each, which lie in the pool. */
    evt_pool pool;
    uint64_t *unmerged_sizes; /* For each partition. */
    evt_buffer merged;        /* evt_series[], in memory or spilled. */
    size_t merged_size;       /* Of those in memory. */
    atomic_size_t held;       /* That and the pool's size, for other workers to read. */
} share;

struct evt_chunk_store {
    evt_store_setting setting;
    pthread_mutex_t lock; /* Guards `sizes`. */
    uint64_t *sizes;      /* For each partition. Until sealing, of merged rows alone. */
    bool sealed;
    EVT_BUFFER_OF(evt_series)
    series; /* Once sealed: copies of every share's, in the order of reading. */
    share shares[];
};

static size_t count_series(const evt_buffer *series) {
    return series->size / sizeof(evt_series);
}

static uint64_t *new_sizes(evt_context *ctx) {
    return evt_alloc_zeroed(ctx, EVT_PARTITIONS, sizeof(uint64_t));
}

evtok_status evt_chunk_store_new(evt_context *ctx, evt_chunk_store **out,
                                 const evt_store_setting *setting) {
    evt_chunk_store *store = *out =
        evt_alloc_zeroed(ctx, 1, sizeof *store + setting->n_workers * sizeof(share));
    if (!store) return EVTOK_NO_MEMORY;
    store->setting = *setting;
    store->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (setting->measured) store->sizes = new_sizes(ctx);
    return store->sizes || !setting->measured ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static void free_series(evt_buffer *series) {
    for (size_t i = 0; i < count_series(series); i++)
        evt_series_free((evt_series *)series->data + i);
    evt_buffer_free(series);
}

void evt_chunk_store_free(evt_chunk_store *store) {
    if (!store) return;
    for (share *own = store->shares; own < store->shares + store->setting.n_workers; own++) {
        evt_chunker_free(&own->chunker);
        free_series(&own->unmerged);
        evt_pool_free(&own->pool);
        evt_free(own->unmerged_sizes);
        free_series(&own->merged);
    }
    pthread_mutex_destroy(&store->lock);
    evt_free(store->sizes);
    evt_buffer_free(&store->series.bytes);
    evt_free(store);
}

size_t evt_full_block_size(const evt_context *ctx) {
    return evt_min(evt_memory_cap(ctx) / 128, LARGEST_BLOCK);
}

bool evt_block_is_full(const evt_context *ctx, const evt_block *block) {
    return block->count >= EVT_BLOCK_ROWS || evt_block_size(block) >= evt_full_block_size(ctx);
}

/* ---- Merging and spilling ---- */

static evtok_status write_to_scratch(evt_context *ctx, void *scratch, uint64_t *offset,
                                     const void *data, size_t size) {
    *offset = evt_scratch_claim(scratch, size);
    return evt_scratch_write(ctx, scratch, *offset, data, size);
}

static evtok_status write_to_memory(evt_context *ctx, void *state, uint64_t *offset,
                                    const void *data, size_t size) {
    evt_buffer *memory = state;
    *offset = memory->size;
    return evt_buffer_append(ctx, memory, data, size);
}

static evt_merge merge_of(const evt_context *ctx, const evt_chunk_store *store, size_t source,
                          const evt_buffer *series, const uint64_t *sizes) {
    return (evt_merge){.shape = &store->setting.shapes[source],
                       .series = series->data,
                       .n_series = count_series(series),
                       .scratch = store->setting.scratch,
                       .partition_sizes = sizes,
                       .block_size = evt_full_block_size(ctx),
                       .chunk_size = EVT_MERGED_CHUNK_SIZE};
}

static evtok_status merge_source(evt_context *ctx, const evt_chunk_store *store, share *own,
                                 size_t source, bool to_scratch) {
    evt_series merged = {0};
    evt_merge merge = merge_of(ctx, store, source, &own->unmerged, own->unmerged_sizes);
    merge.write = to_scratch ? write_to_scratch : write_to_memory;
    merge.state = to_scratch ? (void *)store->setting.scratch : &merged.memory;
    evtok_status status = evt_merge_series(ctx, &merged, &merge);
    merged.data = merged.memory.data;
    if (status == EVTOK_OK && merged.index.bytes.size > 0)
        status = evt_buffer_append(ctx, &own->merged, &merged, sizeof merged);
    if (status != EVTOK_OK) evt_series_free(&merged);
    own->merged_size += merged.memory.capacity;
    return status;
}

static void add_to_sizes(evt_chunk_store *store, const share *own) {
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; own->unmerged_sizes && i < EVT_PARTITIONS; i++)
        store->sizes[i] += own->unmerged_sizes[i];
    pthread_mutex_unlock(&store->lock);
}

static evtok_status merge_unmerged(evt_context *ctx, evt_chunk_store *store, share *own,
                                   bool to_scratch) {
    if (own->unmerged.size == 0) return EVTOK_OK;
    for (size_t source = 0; source < store->setting.n_sources; source++)
        EVT_TRY(merge_source(ctx, store, own, source, to_scratch));
    if (!store->sealed) add_to_sizes(store, own);
    memset(own->unmerged_sizes, 0, EVT_PARTITIONS * sizeof *own->unmerged_sizes);
    free_series(&own->unmerged);
    return EVTOK_OK;
}

static evtok_status spill_merged(evt_context *ctx, evt_scratch *scratch, evt_series *series) {
    uint64_t offset;
    EVT_TRY(write_to_scratch(ctx, scratch, &offset, series->data, series->memory.size));
    evt_index_entry *entries = series->index.data;
    for (size_t i = 0; i < EVT_N_ITEMS(series->index); i++)
        entries[i].offset += offset;
    series->data = NULL;
    evt_buffer_free(&series->memory);
    return EVTOK_OK;
}

/* Move all of a worker's rows to scratch space, and keep `kept` bytes of its pool. */
static evtok_status spill(evt_context *ctx, evt_chunk_store *store, share *own, size_t kept) {
    evt_series *merged = own->merged.data;
    for (size_t i = 0; i < count_series(&own->merged); i++) {
        if (merged[i].data) EVT_TRY(spill_merged(ctx, store->setting.scratch, &merged[i]));
    }
    own->merged_size = 0;
    EVT_TRY(merge_unmerged(ctx, store, own, true));
    evt_pool_rewind(&own->pool, kept);
    return EVTOK_OK;
}

/* Workers share equally what the cap has to spare, so that none waits for another to spill. The
 * share shrinks as dictionaries and statistics grow. An eighth of the cap is kept free for them to
 * grow into, and each worker leaves room for a merge and for its next slab. */
static size_t allowance(const evt_context *ctx, const evt_chunk_store *store) {
    if (evt_memory_cap(ctx) == SIZE_MAX) return SIZE_MAX;
    size_t spare = evt_memory_left(ctx), n_workers = store->setting.n_workers;
    for (size_t i = 0; i < n_workers; i++)
        spare += store->shares[i].held;
    spare = (spare - evt_min(spare, evt_memory_cap(ctx) / 8)) / evt_max(n_workers, 1);
    return spare - evt_min(spare, 6 * evt_full_block_size(ctx));
}

static evtok_status keep_within_allowance(evt_context *ctx, evt_chunk_store *store, share *own) {
    own->held = own->pool.size + own->merged_size;
    size_t allowed = allowance(ctx, store), unmerged = evt_pool_used(&own->pool);
    if (unmerged + own->merged_size > allowed) {
        EVT_TRY(spill(ctx, store, own, allowed));
    } else if (own->held > allowed) {
        evt_pool_trim(&own->pool);
    } else if (count_series(&own->unmerged) >= MOST_UNMERGED &&
               own->held + unmerged + unmerged / 2 <= allowed) {
        EVT_TRY(merge_unmerged(ctx, store, own, false));
        evt_pool_rewind(&own->pool, SIZE_MAX);
    }
    own->held = own->pool.size + own->merged_size;
    return EVTOK_OK;
}

/* ---- Adding ---- */

static evtok_status add_chunk(evt_context *ctx, share *own, const evt_block *block) {
    EVT_TRY(evt_chunker_begin(ctx, &own->chunker, block));
    size_t size = evt_chunker_size(&own->chunker, 0, block->count);
    evt_chunk *chunk = evt_pool_take(ctx, &own->pool, size);
    evt_series *series = chunk ? evt_buffer_extend(ctx, &own->unmerged, sizeof *series) : NULL;
    if (!series) return EVTOK_NO_MEMORY;
    evt_chunker_write(chunk, &own->chunker, 0, block->count);
    *series = (evt_series){.data = (const char *)chunk,
                           .source = chunk->source,
                           .first_origin = evt_row_origin(&(evt_row){block, 0})};
    return evt_series_note(ctx, series, &own->chunker, 0, block->count, 0, size);
}

evtok_status evt_chunk_store_add(evt_context *ctx, evt_chunk_store *store, size_t worker,
                                 evt_block *block) {
    if (block->count == 0) return EVTOK_OK;
    share *own = &store->shares[worker];
    EVT_TRY(add_chunk(ctx, own, block));
    if (store->sizes) {
        if (!own->unmerged_sizes) own->unmerged_sizes = new_sizes(ctx);
        if (!own->unmerged_sizes) return EVTOK_NO_MEMORY;
        evt_chunker_measure(&own->chunker, own->unmerged_sizes);
    }
    evt_block_reset(block, block->shape);
    return store->sizes ? keep_within_allowance(ctx, store, own) : EVTOK_OK;
}

static int compare_series(const void *a, const void *b) {
    uint64_t first = ((const evt_series *)a)->first_origin;
    uint64_t second = ((const evt_series *)b)->first_origin;
    return (first > second) - (first < second);
}

/* In the order of reading, the histories of files that are in time order need no sorting. */
static evtok_status list_series(evt_context *ctx, evt_chunk_store *store) {
    evt_buffer *all = &store->series.bytes;
    all->size = 0;
    for (const share *own = store->shares; own < store->shares + store->setting.n_workers; own++) {
        EVT_TRY(evt_buffer_append(ctx, all, own->merged.data, own->merged.size));
        EVT_TRY(evt_buffer_append(ctx, all, own->unmerged.data, own->unmerged.size));
    }
    qsort(all->data, count_series(all), sizeof(evt_series), compare_series);
    return EVTOK_OK;
}

evtok_status evt_chunk_store_seal(evt_context *ctx, evt_chunk_store *store) {
    for (share *own = store->shares; own < store->shares + store->setting.n_workers; own++) {
        add_to_sizes(store, own);
        evt_chunker_free(&own->chunker);
        evt_pool_trim(&own->pool);
    }
    store->sealed = true;
    return list_series(ctx, store);
}

evtok_status evt_chunk_store_make_room(evt_context *ctx, evt_chunk_store *store, size_t size) {
    for (size_t i = store->setting.n_workers; i-- > 0 && evt_memory_left(ctx) < size;) {
        evtok_status status = spill(ctx, store, &store->shares[i], 0);
        store->series.bytes.size = 0; /* Its copies are stale, also after a failure. */
        EVT_TRY(status);
        EVT_TRY(list_series(ctx, store));
    }
    return EVTOK_OK;
}

/* ---- Reading ---- */

const uint64_t *evt_chunk_store_sizes(const evt_chunk_store *store) {
    return store->sizes;
}

size_t evt_chunk_store_swelling(const evt_chunk_store *store) {
    if (!store->sizes) return 1;
    return evt_series_swelling(store->series.data, EVT_N_ITEMS(store->series), store->sizes);
}

static size_t spilled_size(const evt_chunk_store *store, evt_range range) {
    const evt_series *series = store->series.data;
    size_t size = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(store->series); i++) {
        const evt_index_entry *entries;
        size_t count = series[i].data ? 0 : evt_series_find(&entries, &series[i], range);
        for (size_t j = 0; j < count; j++)
            size += evt_entry_size(&entries[j]);
    }
    return size;
}

/* Chunks that follow each other in the file are read at once. */
static evtok_status read_chunks(evt_context *ctx, evt_scratch *scratch, char *out,
                                const evt_index_entry *entries, size_t count) {
    for (size_t i = 0, size = 0; i < count; out += size) {
        uint64_t start = entries[i].offset;
        for (size = 0; i < count && entries[i].offset == start + size; i++)
            size += evt_entry_size(&entries[i]);
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_scratch_read(ctx, scratch, start, out, size));
    }
    return EVTOK_OK;
}

evtok_status evt_chunk_store_load(evt_context *ctx, const evt_chunk_store *store, evt_range range,
                                  evt_buffer *slices, evt_buffer *room) {
    size_t spilled = spilled_size(store, range);
    char *next = spilled > 0 ? evt_buffer_reuse(ctx, room, spilled) : NULL;
    if (spilled > 0 && !next) return EVTOK_NO_MEMORY;
    slices->size = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(store->series); i++) {
        const evt_series *series = store->series.data + i;
        const evt_index_entry *entries;
        size_t count = evt_series_find(&entries, series, range);
        if (!series->data) EVT_TRY(read_chunks(ctx, store->setting.scratch, next, entries, count));
        for (const evt_index_entry *entry = entries; entry < entries + count; entry++) {
            const void *chunk = series->data ? series->data + entry->offset : next;
            if (!series->data) next += evt_entry_size(entry);
            evt_slice rows = evt_chunk_rows(chunk, range);
            if (rows.count > 0) EVT_TRY(evt_buffer_append(ctx, slices, &rows, sizeof rows));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_chunk_store_visit(evt_context *ctx, const evt_chunk_store *store, evt_range range,
                                   evt_slice_visitor visit, void *state) {
    const evt_series *series = store->series.data;
    evt_buffer room = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < EVT_N_ITEMS(store->series); i++)
        status =
            evt_series_visit(ctx, &series[i], range, store->setting.scratch, &room, visit, state);
    evt_buffer_free(&room);
    return status;
}

evtok_status evt_chunk_store_divide(evt_context *ctx, const evt_chunk_store *store, evt_range range,
                                    size_t size, evt_buffer *parts) {
    parts->size = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(store->series); i++) {
        evt_series part = store->series.data[i];
        const evt_index_entry *entries;
        size_t count = evt_series_find(&entries, &part, range);
        for (size_t start = 0, end = 0; start < count; start = end) {
            for (size_t taken = 0; end < count && taken < size; end++)
                taken += evt_entry_size(&entries[end]);
            part.index.bytes =
                (evt_buffer){(void *)(entries + start), .size = (end - start) * sizeof *entries};
            EVT_TRY(evt_buffer_append(ctx, parts, &part, sizeof part));
        }
    }
    return EVTOK_OK;
}

evt_merge evt_chunk_store_merge(const evt_context *ctx, const evt_chunk_store *store,
                                size_t source) {
    return merge_of(ctx, store, source, &store->series.bytes, store->sizes);
}
