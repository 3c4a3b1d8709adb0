/* Rows are spooled by hash, and each partition is sorted. An entry is then a hash, the size of the
 * id's text, the split, and that text. The hashes are divided into equal bins, whose starts are
 * all that has to stay in memory. */
#include "read/shape/split_index.h"

#include "base/keyed.h"
#include "chunk/spool.h"

#define FEW_BYTES (2 * EVT_MIB) /* Of entries, which are then sorted as one partition. */
#define PARTITIONS 1024
#define ENTRIES_PER_BIN 4
#define ENTRY_HEAD 11

/* The id's text follows. */
typedef struct {
    uint64_t hash, origin;
    uint16_t id_size;
    uint8_t split;
} table_row;

struct evt_split_index {
    evt_scratch *scratch;
    evt_spool *rows;
    size_t n_partitions;
    uint64_t count, size; /* Of the entries. Until sealing, of the rows. */

    bool spilled;
    uint64_t scratch_offset;
    evt_buffer entries; /* All of them, unless they are spilled. */
    uint64_t *starts;   /* For each bin, and one more. */
    size_t n_bins;

    atomic_bool failed;
    evtok_error error;
};

/* Which of `count` equal spans of all hashes has this one. */
static size_t span_of(uint64_t hash, size_t count) {
    return (size_t)((hash >> 32) * count >> 32);
}

evtok_status evt_split_index_new(evt_context *ctx, evt_split_index **out, evt_scratch *scratch) {
    evt_split_index *self = *out = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->scratch = scratch;
    self->n_partitions = 1;
    return evt_spool_new(ctx, &self->rows, scratch, self->n_partitions, 1);
}

void evt_split_index_free(evt_split_index *index) {
    if (!index) return;
    evt_spool_free(&index->rows);
    evt_buffer_free(&index->entries);
    evt_free(index->starts);
    evt_free(index);
}

static evtok_status partition_rows(evt_context *ctx, evt_split_index *self, evt_buffer *rows) {
    EVT_TRY(evt_spool_seal(ctx, self->rows));
    EVT_TRY(evt_spool_load(ctx, self->rows, 0, rows));
    evt_spool_free(&self->rows);
    self->n_partitions = PARTITIONS;
    EVT_TRY(evt_spool_new(ctx, &self->rows, self->scratch, PARTITIONS, 1));
    for (size_t at = 0, size = 0; at < rows->size; at += size) {
        const table_row *row = (const table_row *)((const char *)rows->data + at);
        size = evt_record_size(sizeof *row + row->id_size);
        EVT_TRY(evt_spool_append(ctx, self->rows, 0, span_of(row->hash, PARTITIONS), row, size));
    }
    return EVTOK_OK;
}

evtok_status evt_split_index_add(evt_context *ctx, evt_split_index *index, evt_entity entity,
                                 uint8_t split, uint64_t origin) {
    if (entity.text.size > EVT_MAX_ID_SIZE) return EVTOK_OK; /* No entity has so long an id. */
    if (index->n_partitions == 1 && index->size > evt_min(FEW_BYTES, evt_memory_cap(ctx) / 64)) {
        evt_buffer rows = {0};
        evtok_status status = partition_rows(ctx, index, &rows);
        evt_buffer_free(&rows);
        EVT_TRY(status);
    }
    void *room;
    EVT_TRY(evt_spool_add(ctx, index->rows, 0, span_of(entity.hash, index->n_partitions),
                          sizeof(table_row) + entity.text.size, &room));
    table_row *row = memset(room, 0, sizeof *row);
    row->hash = entity.hash;
    row->origin = origin;
    row->id_size = (uint16_t)entity.text.size;
    row->split = split;
    evt_str_copy((char *)(row + 1), entity.text);
    index->count++;
    index->size += ENTRY_HEAD + entity.text.size;
    return EVTOK_OK;
}

/* ---- Sorting ---- */

typedef struct {
    evt_buffer rows, spare;
    EVT_BUFFER_OF(evt_keyed) order;
    size_t next_bin;
    evt_split_conflict *conflict;
} sorter;

static const table_row *row_at(const sorter *work, size_t position) {
    return (const table_row *)((const char *)work->rows.data + work->order.data[position].value);
}

static evt_str id_of(const table_row *row) {
    return (evt_str){(const char *)(row + 1), row->id_size};
}

/* The sort is stable, so an entity's first row comes first. NULL if this is that row. */
static const table_row *find_first_row(const sorter *work, size_t same_hash_from, size_t position) {
    for (size_t i = same_hash_from; i < position; i++) {
        if (evt_str_equal(id_of(row_at(work, i)), id_of(row_at(work, position))))
            return row_at(work, i);
    }
    return NULL;
}

static void note_conflict(evt_split_conflict *conflict, const table_row *row, uint8_t earlier) {
    if (row->split == earlier || row->origin > conflict->origin) return;
    *conflict = (evt_split_conflict){row->origin, row->split, .earlier = earlier};
    evt_short_text room;
    evt_str id = evt_entity_spell((evt_entity){row->hash, id_of(row)}, &room);
    memcpy(conflict->id, id.data, (size_t)evt_str_shown(id));
}

static evtok_status add_entry(evt_context *ctx, evt_split_index *self, sorter *work,
                              const table_row *row) {
    char *entry = evt_buffer_extend(ctx, &self->entries, ENTRY_HEAD + (size_t)row->id_size);
    if (!entry) return EVTOK_NO_MEMORY;
    memcpy(entry, &row->hash, 8);
    memcpy(entry + 8, &row->id_size, 2);
    memcpy(entry + 10, &row->split, 1);
    evt_str_copy(entry + ENTRY_HEAD, id_of(row));
    for (size_t bin = span_of(row->hash, self->n_bins); work->next_bin <= bin;)
        self->starts[work->next_bin++] = self->size;
    self->count++;
    self->size += ENTRY_HEAD + (size_t)row->id_size;
    return EVTOK_OK;
}

static evtok_status sort_partition(evt_context *ctx, evt_split_index *self, sorter *work,
                                   size_t partition) {
    EVT_TRY(evt_check_cancel(ctx));
    EVT_TRY(evt_spool_load(ctx, self->rows, partition, &work->rows));
    work->order.bytes.size = 0;
    for (size_t at = 0; at < work->rows.size;) {
        const table_row *row = (const table_row *)((const char *)work->rows.data + at);
        evt_keyed entry = {row->hash, at};
        EVT_TRY(EVT_APPEND(ctx, work->order, entry));
        at += evt_record_size(sizeof *row + row->id_size);
    }
    size_t count = EVT_N_ITEMS(work->order);
    EVT_TRY(evt_sort_keyed(ctx, work->order.data, count, &work->spare));
    for (size_t i = 0, same_hash_from = 0; i < count; i++) {
        if (work->order.data[i].key != work->order.data[same_hash_from].key) same_hash_from = i;
        const table_row *first = find_first_row(work, same_hash_from, i);
        if (first) note_conflict(work->conflict, row_at(work, i), first->split);
        if (!first) EVT_TRY(add_entry(ctx, self, work, row_at(work, i)));
    }
    if (!self->spilled) return EVTOK_OK;
    size_t size = self->entries.size;
    self->entries.size = 0;
    return evt_scratch_write(ctx, self->scratch, self->scratch_offset + self->size - size,
                             self->entries.data, size);
}

evtok_status evt_split_index_seal(evt_context *ctx, evt_split_index *index,
                                  evt_split_conflict *conflict) {
    *conflict = (evt_split_conflict){.origin = UINT64_MAX};
    EVT_TRY(evt_spool_seal(ctx, index->rows));
    index->spilled = index->size > evt_memory_cap(ctx) / 16;
    if (index->spilled) index->scratch_offset = evt_scratch_claim(index->scratch, index->size);
    size_t most_bins = evt_min(evt_memory_cap(ctx) / 32 / sizeof *index->starts, INT32_MAX);
    index->n_bins = evt_min(index->count / ENTRIES_PER_BIN + 1, most_bins);
    index->starts = evt_alloc(ctx, index->n_bins + 1, sizeof *index->starts);
    if (!index->starts) return EVTOK_NO_MEMORY;
    index->count = index->size = 0;

    sorter work = {.conflict = conflict};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < index->n_partitions; i++)
        status = sort_partition(ctx, index, &work, i);
    while (work.next_bin <= index->n_bins)
        index->starts[work.next_bin++] = index->size;
    evt_buffer_free(&work.rows);
    evt_buffer_free(&work.spare);
    evt_buffer_free(&work.order.bytes);
    evt_spool_free(&index->rows);
    if (index->spilled) evt_buffer_free(&index->entries);
    return status;
}

uint64_t evt_split_index_count(const evt_split_index *index) {
    return index->count;
}

/* ---- Finding ---- */

/* The `size` bytes at `offset`, or NULL after a failure. A cursor that jumps about reads no further
 * than its bin, and one that goes on from where it was fills its window. */
static const char *fetch(evt_split_index *self, evt_split_cursor *cursor, uint64_t offset,
                         size_t size, uint64_t bin_end) {
    if (!self->spilled) return (const char *)self->entries.data + offset;
    if (offset < cursor->start || offset + size > cursor->end) {
        bool onward = offset >= cursor->start && offset <= cursor->end + sizeof cursor->window;
        cursor->start = offset;
        cursor->end = evt_min(offset + sizeof cursor->window, onward ? self->size : bin_end);
        evt_context quiet = {0};
        if (evt_scratch_read(&quiet, self->scratch, self->scratch_offset + offset, cursor->window,
                             cursor->end - offset) != EVTOK_OK) {
            if (!atomic_exchange(&self->failed, true)) self->error = quiet.error;
            cursor->end = offset;
            return NULL;
        }
    }
    return cursor->window + (offset - cursor->start);
}

uint8_t evt_split_index_find(evt_split_index *index, evt_split_cursor *cursor, evt_entity entity) {
    const uint64_t *bin = index->starts + span_of(entity.hash, index->n_bins);
    cursor->offset = entity.hash >= cursor->hash ? evt_max(cursor->offset, bin[0]) : bin[0];
    cursor->hash = entity.hash;
    for (uint64_t at = cursor->offset; at < bin[1];) {
        const char *entry = fetch(index, cursor, at, ENTRY_HEAD, bin[1]);
        if (!entry || evt_load_word(entry) > entity.hash) break;
        uint16_t id_size;
        memcpy(&id_size, entry + 8, sizeof id_size);
        size_t size = ENTRY_HEAD + (size_t)id_size;
        if (evt_load_word(entry) < entity.hash) {
            cursor->offset = at + size;
        } else {
            entry = fetch(index, cursor, at, size, bin[1]);
            if (entry && evt_str_equal((evt_str){entry + ENTRY_HEAD, id_size}, entity.text))
                return (uint8_t)entry[10];
        }
        at += size;
    }
    return EVT_NOT_INDEXED;
}

evtok_status evt_split_index_check(evt_context *ctx, const evt_split_index *index) {
    return index->failed ? EVT_FAIL(ctx, EVTOK_IO, "%s", index->error.message) : EVTOK_OK;
}
