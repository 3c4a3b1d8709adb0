/* A series: chunks of one source whose partitions rise from each chunk to the next, and an index of
 * them. A block becomes a series of one large chunk. Merging many of those gives one series of
 * small chunks, in which a range of partitions is a few consecutive ones. */
#ifndef EVT_CHUNK_SERIES_H
#define EVT_CHUNK_SERIES_H

#include "chunk/pack.h"
#include "store/scratch.h"

typedef struct {
    uint64_t offset;      /* Of the chunk, in the series' `data` or in its file. */
    uint32_t words;       /* Its size, in units of eight bytes. */
    uint16_t first, last; /* The partitions of its first and last rows. */
} evt_index_entry;

static inline size_t evt_entry_size(const evt_index_entry *entry) {
    return (size_t)entry->words * 8;
}

typedef struct {
    const char *data; /* NULL if the chunks are in scratch space. */
    EVT_BUFFER_OF(evt_index_entry) index;
    uint32_t source;
    uint64_t first_origin;
    evt_buffer memory; /* What `data` points to, if the series owns that. */
} evt_series;

/* Add an entry for the chunk of `size` bytes that the chunker makes of these rows. */
evtok_status evt_series_note(evt_context *ctx, evt_series *series, const evt_chunker *chunker,
                             size_t first, size_t count, uint64_t offset, size_t size);

/* The entries of the chunks that may have rows in the range. Returns how many there are. */
size_t evt_series_find(const evt_index_entry **entries, const evt_series *series, evt_range range);

/* The slice is not empty, and is valid during the call. */
typedef evtok_status (*evt_slice_visitor)(evt_context *ctx, void *state, evt_slice slice);

/* Visit the rows of a range a chunk at a time. Chunks in scratch space are read into `room`. */
evtok_status evt_series_visit(evt_context *ctx, const evt_series *series, evt_range range,
                              evt_scratch *scratch, evt_buffer *room, evt_slice_visitor visit,
                              void *state);

void evt_series_free(evt_series *series);

/* How many times more bytes the series hold than their rows count for in all `partition_sizes`, but
 * at least 1. Only carried values make it more. */
size_t evt_series_swelling(const evt_series *series, size_t count, const uint64_t *partition_sizes);

#endif
