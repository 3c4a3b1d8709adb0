/* Each worker fills a page for each partition. A full page is stored as an extent, which starts by
 * saying where the partition's previous one is. So no index grows with the data. */
#include "chunk/spool.h"

#include "chunk/pool.h"
#include "chunk/word_codec.h"

#define SMALLEST_PAGE 256
#define LARGEST_PAGE (64 * EVT_KIB)
#define LARGEST_WRITE (256 * EVT_KIB)

typedef struct evt_spool_extent extent;

/* One worker's records of one partition. */
typedef struct {
    extent last;
    size_t used; /* Of its page. */
    size_t size, count;
    size_t room; /* What fetching any of its extents takes. */
} chain;

typedef struct {
    chain *chains;
    char *pages;
    evt_buffer large; /* A record that fits no page, until the next call. */
    chain *large_chain;
    evt_pool kept;
    evt_buffer unwritten; /* Extents are written many at a time, to room that is claimed ahead. */
    uint64_t claimed_at;
    size_t claimed;
} share;

struct evt_spool {
    evt_scratch *scratch;
    size_t n_partitions, n_workers, page_size;
    size_t most_kept; /* Bytes that a worker holds in memory. */
    size_t *ranks;
    share shares[];
};

evtok_status evt_spool_new(evt_context *ctx, evt_spool **out, const evt_scratch *beside,
                           size_t n_partitions, size_t n_workers) {
    evt_spool *spool = *out = evt_alloc_zeroed(ctx, 1, sizeof *spool + n_workers * sizeof(share));
    if (!spool) return EVTOK_NO_MEMORY;
    spool->n_partitions = n_partitions;
    spool->n_workers = n_workers;
    size_t each = evt_memory_cap(ctx) / 8 / n_workers / evt_max(n_partitions, 1);
    spool->page_size = evt_min(evt_max(each, SMALLEST_PAGE), LARGEST_PAGE) / 8 * 8;
    spool->most_kept = evt_memory_cap(ctx) / 64 / n_workers;
    spool->ranks = evt_alloc_zeroed(ctx, n_partitions + 1, sizeof *spool->ranks);
    if (!spool->ranks) return EVTOK_NO_MEMORY;
    for (share *own = spool->shares; own < spool->shares + n_workers; own++) {
        own->chains = evt_alloc_zeroed(ctx, n_partitions, sizeof *own->chains);
        own->pages = own->chains ? evt_alloc(ctx, n_partitions, spool->page_size) : NULL;
        if (!own->pages) return EVTOK_NO_MEMORY;
    }
    return evt_scratch_new(ctx, &spool->scratch, evt_scratch_folder(beside));
}

static void free_pages(share *own) {
    evt_free(own->pages);
    own->pages = NULL;
    evt_buffer_free(&own->large);
    evt_buffer_free(&own->unwritten);
}

void evt_spool_free(evt_spool **spool) {
    evt_spool *self = *spool;
    if (!self) return;
    for (share *own = self->shares; own < self->shares + self->n_workers; own++) {
        free_pages(own);
        evt_free(own->chains);
        evt_pool_free(&own->kept);
    }
    evt_scratch_free(self->scratch);
    evt_free(self->ranks);
    evt_free(self);
    *spool = NULL;
}

/* ---- Adding ---- */

static evtok_status write_out(evt_context *ctx, const evt_spool *spool, share *own) {
    size_t size = own->unwritten.size;
    own->unwritten.size = own->claimed = 0;
    if (size == 0) return EVTOK_OK;
    return evt_scratch_write(ctx, spool->scratch, own->claimed_at, own->unwritten.data, size);
}

/* Beyond its records' own place, for its link and any compressed bytes. */
static size_t room_to_fetch(const extent *at) {
    return at->compressed_size > 0 ? sizeof *at + at->compressed_size + EVT_WORD_CODEC_PADDING : 0;
}

static evtok_status keep(evt_context *ctx, share *own, extent *added, const extent *link,
                         const void *records) {
    char *room = evt_pool_take(ctx, &own->kept, sizeof *link + added->size);
    if (!room) return EVTOK_NO_MEMORY;
    memcpy(room, link, sizeof *link);
    memcpy(room + sizeof *link, records, added->size);
    added->data = room;
    return EVTOK_OK;
}

/* The disk sets the pace of a large build, so records are compressed. Huge ones are not, since
 * fetching them would take twice their memory. */
static evtok_status spill(evt_context *ctx, const evt_spool *spool, share *own, extent *added,
                          const extent *link, const void *records) {
    bool compress = added->size <= spool->most_kept / 2;
    size_t most = sizeof *link + (compress ? evt_words_bound(added->size / 8) : added->size);
    if (own->unwritten.size + most > own->claimed) {
        EVT_TRY(write_out(ctx, spool, own));
        own->claimed = evt_max(evt_min(LARGEST_WRITE, spool->most_kept), most);
        own->claimed_at = evt_scratch_claim(spool->scratch, own->claimed);
    }
    added->offset = own->claimed_at + own->unwritten.size;
    char *room = evt_buffer_extend(ctx, &own->unwritten, most);
    if (!room) return EVTOK_NO_MEMORY;
    memcpy(room, link, sizeof *link);
    if (compress) {
        added->compressed_size = evt_words_compress(room + sizeof *link, records, added->size / 8);
        own->unwritten.size -= most - sizeof *link - added->compressed_size;
    } else {
        memcpy(room + sizeof *link, records, added->size);
    }
    return EVTOK_OK;
}

static evtok_status store(evt_context *ctx, const evt_spool *spool, share *own, chain *to,
                          const void *records, size_t size) {
    if (size == 0) return EVTOK_OK;
    extent added = {.size = size};
    bool fits = own->claimed == 0 && own->kept.size + sizeof added + size <= spool->most_kept;
    EVT_TRY(fits ? keep(ctx, own, &added, &to->last, records)
                 : spill(ctx, spool, own, &added, &to->last, records));
    to->last = added;
    to->room = evt_max(to->room, room_to_fetch(&added));
    return EVTOK_OK;
}

static evtok_status store_page(evt_context *ctx, const evt_spool *spool, share *own,
                               size_t partition) {
    chain *to = &own->chains[partition];
    size_t size = to->used;
    to->used = 0;
    return store(ctx, spool, own, to, own->pages + partition * spool->page_size, size);
}

static evtok_status store_large(evt_context *ctx, const evt_spool *spool, share *own) {
    size_t size = own->large.size;
    own->large.size = 0;
    return store(ctx, spool, own, own->large_chain, own->large.data, size);
}

evtok_status evt_spool_add(evt_context *ctx, evt_spool *spool, size_t worker, size_t partition,
                           size_t size, void **room) {
    share *own = &spool->shares[worker];
    chain *to = &own->chains[partition];
    size = evt_record_size(size);
    if (own->large.size > 0) EVT_TRY(store_large(ctx, spool, own));
    if (to->used + size > spool->page_size) EVT_TRY(store_page(ctx, spool, own, partition));
    to->size += size;
    to->count++;
    if (size > spool->page_size) {
        own->large_chain = to;
        *room = evt_buffer_reuse(ctx, &own->large, size);
        if (!*room) return EVTOK_NO_MEMORY;
    } else {
        *room = own->pages + partition * spool->page_size + to->used;
        to->used += size;
    }
    memset((char *)*room + size - 8, 0, 8); /* The padding is written to the file too. */
    return EVTOK_OK;
}

evtok_status evt_spool_append(evt_context *ctx, evt_spool *spool, size_t worker, size_t partition,
                              const void *record, size_t size) {
    void *room;
    EVT_TRY(evt_spool_add(ctx, spool, worker, partition, size, &room));
    memcpy(room, record, size);
    return EVTOK_OK;
}

evtok_status evt_spool_seal(evt_context *ctx, evt_spool *spool) {
    for (share *own = spool->shares; own < spool->shares + spool->n_workers; own++) {
        EVT_TRY(store_large(ctx, spool, own));
        for (size_t i = 0; i < spool->n_partitions; i++) {
            EVT_TRY(store_page(ctx, spool, own, i));
            spool->ranks[i + 1] += own->chains[i].count;
        }
        EVT_TRY(write_out(ctx, spool, own));
        free_pages(own);
    }
    for (size_t i = 0; i < spool->n_partitions; i++)
        spool->ranks[i + 1] += spool->ranks[i];
    return EVTOK_OK;
}

/* ---- Reading ---- */

size_t evt_spool_rank(const evt_spool *spool, size_t partition) {
    return spool->ranks[partition];
}

/* Copy an extent's records to `out`, and replace *at by the extent before it. */
static evtok_status fetch(evt_context *ctx, const evt_spool *spool, extent *at, void *out,
                          char *room) {
    const extent own = *at;
    if (own.data) {
        memcpy(at, own.data, sizeof *at);
        memcpy(out, own.data + sizeof *at, own.size);
        return EVTOK_OK;
    }
    if (own.compressed_size == 0) {
        EVT_TRY(evt_scratch_read(ctx, spool->scratch, own.offset, at, sizeof *at));
        return evt_scratch_read(ctx, spool->scratch, own.offset + sizeof *at, out, own.size);
    }
    EVT_TRY(
        evt_scratch_read(ctx, spool->scratch, own.offset, room, sizeof *at + own.compressed_size));
    memcpy(at, room, sizeof *at);
    evt_words_decompress(out, own.size / 8, room + sizeof *at);
    return EVTOK_OK;
}

evtok_status evt_spool_load(evt_context *ctx, const evt_spool *spool, size_t partition,
                            evt_buffer *out) {
    size_t size = 0, room = 0;
    for (size_t i = 0; i < spool->n_workers; i++) {
        size += spool->shares[i].chains[partition].size;
        room = evt_max(room, spool->shares[i].chains[partition].room);
    }
    char *start = evt_buffer_reuse(ctx, out, size + room);
    if (!start) return EVTOK_NO_MEMORY;
    out->size = size;
    /* Links lead backwards, so the buffer fills from its end. */
    char *next = start + size;
    for (size_t i = spool->n_workers; i-- > 0;) {
        for (extent at = spool->shares[i].chains[partition].last; at.size > 0;) {
            next -= at.size;
            EVT_TRY(fetch(ctx, spool, &at, next, start + size));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_spool_read(evt_context *ctx, evt_spool_cursor *cursor, evt_buffer *out) {
    const evt_spool *spool = cursor->spool;
    while (cursor->next.size == 0 && cursor->worker < spool->n_workers)
        cursor->next = spool->shares[cursor->worker++].chains[cursor->partition].last;
    size_t size = cursor->next.size;
    char *start = evt_buffer_reuse(ctx, out, size + room_to_fetch(&cursor->next));
    if (!start) return EVTOK_NO_MEMORY;
    out->size = size;
    return size > 0 ? fetch(ctx, spool, &cursor->next, start, start + size) : EVTOK_OK;
}
