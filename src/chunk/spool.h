/* A spool: records of any size, in numbered partitions, on their way from one step to the next.
 *
 * It is for working data whose partitions the caller chooses, where a chunk store is for a build's
 * rows. First, workers add records at the same time. Once it is sealed, they read partitions. All
 * but a small share of the cap goes to a scratch file of its own, which ends with the spool. */
#ifndef EVT_CHUNK_SPOOL_H
#define EVT_CHUNK_SPOOL_H

#include "base/buffer.h"
#include "store/scratch.h"

typedef struct evt_spool evt_spool;

/* Records are aligned to eight bytes, so each takes this much. */
static inline size_t evt_record_size(size_t size) {
    return (size + 7) / 8 * 8;
}

/* Its file is in the folder of `beside`. Until it is sealed, it takes up to an eighth of the cap.
 * *out is freed also after a failure. */
evtok_status evt_spool_new(evt_context *ctx, evt_spool **out, const evt_scratch *beside,
                           size_t n_partitions, size_t n_workers);

/* Add a record. The caller fills *room before this worker's next call. */
evtok_status evt_spool_add(evt_context *ctx, evt_spool *spool, size_t worker, size_t partition,
                           size_t size, void **room);

/* The same for a record that is ready. */
evtok_status evt_spool_append(evt_context *ctx, evt_spool *spool, size_t worker, size_t partition,
                              const void *record, size_t size);

evtok_status evt_spool_seal(evt_context *ctx, evt_spool *spool);

/* How many records the partitions before this one have. `partition` may be one past the last. */
size_t evt_spool_rank(const evt_spool *spool, size_t partition);

/* Replace the contents of `out` by a partition's records, each worker's in the order of adding. */
evtok_status evt_spool_load(evt_context *ctx, const evt_spool *spool, size_t partition,
                            evt_buffer *out);

/* Reads a partition that may be too large to load, in the same order each time. Set the first two
 * fields and zero the rest. */
typedef struct {
    const evt_spool *spool;
    size_t partition;
    size_t worker;
    struct evt_spool_extent {
        const char *data; /* NULL if it is in the file. */
        uint64_t offset;
        size_t size;            /* Of its records. 0: there is none. */
        size_t compressed_size; /* 0: they are stored as they are. */
    } next;
} evt_spool_cursor;

/* Replace the contents of `out` by some more whole records. It is left empty at the end. */
evtok_status evt_spool_read(evt_context *ctx, evt_spool_cursor *cursor, evt_buffer *out);

/* Sets *spool to NULL, which it may be already. */
void evt_spool_free(evt_spool **spool);

#endif
