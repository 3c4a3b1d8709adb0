#include "base/hash.h"
#include "pipeline/cluster/shuffle.h"
#include "store/varint.h"

/* Bytes of rows below which it costs less to fetch a few in vain than to keep them apart. */
#define SMALLEST_SEGMENT (64 * EVT_KIB)

/* The current segment's codes for one dictionary. */
typedef struct {
    uint32_t *codes;  /* For each of the dictionary's: the segment's, or 0. */
    uint32_t *values; /* The reverse, from EVT_FIRST_CODE on. */
    uint32_t count;
    uint32_t written; /* How many of them earlier records have. */
} coding;

typedef struct {
    const evt_layouts *layouts;
    evt_serializer out;
    coding *codings;
    evt_block block;
    evt_chunker chunker;
    evt_buffer record;
    evt_segment segment;
    evt_arena arena;
} writer;

static inline uint32_t segment_code(void *state, uint32_t code) {
    coding *own = state;
    if (own->codes[code] == 0) {
        own->codes[code] = EVT_FIRST_CODE + own->count;
        own->values[own->count++] = code;
    }
    return own->codes[code];
}

static evtok_status add_values(evt_context *ctx, writer *self, size_t index) {
    coding *own = &self->codings[index];
    if (own->written == own->count) return EVTOK_OK;
    EVT_TRY(evt_varint_append(ctx, &self->record, index));
    EVT_TRY(evt_varint_append(ctx, &self->record, own->count - own->written));
    for (; own->written < own->count; own->written++) {
        evt_str value =
            evt_dictionary_value(&self->layouts->dictionaries[index], own->values[own->written]);
        EVT_TRY(evt_varint_append_str(ctx, &self->record, value));
    }
    return EVTOK_OK;
}

static evtok_status write_record(evt_context *ctx, writer *self) {
    evt_block *block = &self->block;
    if (block->count == 0) return EVTOK_OK;
    const evt_layout *layout = &self->layouts->sources[block->shape->source];
    for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_stored; slot++) {
        if (evt_slot_has_codes(self->layouts, slot))
            evt_recode(block, slot, 0, segment_code, &self->codings[slot->dictionary]);
    }
    EVT_TRY(evt_chunker_begin(ctx, &self->chunker, block));
    evt_record_head head = {evt_chunker_size(&self->chunker, 0, block->count),
                            .starts_segment = self->segment.size == 0};
    evt_chunk *chunk = evt_buffer_reuse(ctx, &self->record, head.chunk_size);
    if (!chunk) return EVTOK_NO_MEMORY;
    evt_chunker_write(chunk, &self->chunker, 0, block->count);
    for (size_t i = 0; i < self->layouts->n_dictionaries; i++)
        EVT_TRY(add_values(ctx, self, i));
    head.values_size = self->record.size - head.chunk_size;
    head.checksum = evt_hash(self->record.data, self->record.size, 0);

    evt_serialize(&self->out, &head, sizeof head);
    evt_serialize(&self->out, self->record.data, self->record.size);
    self->segment.size += sizeof head + self->record.size;
    evt_block_reset(block, block->shape);
    return self->out.status;
}

static evtok_status collect(evt_context *ctx, void *state, evt_slice rows) {
    writer *self = state;
    const evt_block_shape *shape = &self->layouts->shapes[rows.chunk->source];
    if (!evt_block_takes(ctx, &self->block, shape, rows.count)) {
        EVT_TRY(write_record(ctx, self));
        evt_block_reset(&self->block, shape);
    }
    return evt_block_append(ctx, &self->block, rows);
}

static evtok_status write_segment(evt_context *ctx, writer *self, evt_segments *segments,
                                  const evt_chunk_store *store, evt_range range) {
    self->segment =
        (evt_segment){.offset = self->segment.offset + self->segment.size, .partitions = range};
    EVT_TRY(evt_chunk_store_visit(ctx, store, range, collect, self));
    EVT_TRY(write_record(ctx, self));
    for (coding *own = self->codings; own < self->codings + self->layouts->n_dictionaries; own++) {
        while (own->count > 0)
            own->codes[own->values[--own->count]] = 0;
        own->written = 0;
    }
    return EVT_APPEND(ctx, *segments, self->segment);
}

static evtok_status write_all(evt_context *ctx, writer *self, evt_segments *segments,
                              const evt_chunk_store *store, const evt_shards *cuts, size_t share) {
    const uint64_t *sizes = evt_chunk_store_sizes(store);
    uint64_t total = 0;
    for (size_t i = 0; share > 0 && i < EVT_PARTITIONS; i++)
        total += sizes[i];
    uint64_t target = share > 0 ? evt_max(total / share, SMALLEST_SEGMENT) : UINT64_MAX;
    for (size_t cut = 0; cut < evt_shards_count(cuts); cut++) {
        evt_range whole = evt_shards_range(cuts, cut, cut + 1);
        for (evt_range range = {.end = whole.first}; range.end < whole.end;) {
            uint64_t size = 0;
            for (range.first = range.end; range.end < whole.end && size < target; range.end++)
                size += sizes[range.end];
            if (size > 0) EVT_TRY(write_segment(ctx, self, segments, store, range));
        }
    }
    return EVTOK_OK;
}

static evtok_status make_codings(evt_context *ctx, writer *self) {
    const evt_layouts *layouts = self->layouts;
    self->codings = evt_arena_alloc(ctx, &self->arena, layouts->n_dictionaries, sizeof(coding));
    if (!self->codings) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        size_t count = evt_dictionary_codes(&layouts->dictionaries[i]);
        uint32_t *both = evt_arena_alloc(ctx, &self->arena, 2 * count, sizeof *both);
        if (!both) return EVTOK_NO_MEMORY;
        self->codings[i] = (coding){both, .values = both + count};
    }
    return EVTOK_OK;
}

evtok_status evt_shuffle_write(evt_context *ctx, evt_segments *segments, evt_build *build,
                               const evt_shards *cuts, size_t share, const char *path) {
    if (!path) return EVTOK_NO_MEMORY;
    writer self = {.layouts = &build->inputs.layouts};
    evt_chunk_store *store = build->partitions.store;
    size_t room = 8 * evt_full_block_size(ctx) + evt_output_allowance(path);
    for (size_t i = 0; i < self.layouts->n_dictionaries; i++)
        room += 2 * evt_dictionary_codes(&self.layouts->dictionaries[i]) * sizeof(uint32_t);
    EVT_TRY(evt_chunk_store_make_room(ctx, store, room));

    evt_serializer_create(ctx, &self.out, path);
    evtok_status status = self.out.status;
    if (status == EVTOK_OK) status = make_codings(ctx, &self);
    if (status == EVTOK_OK) status = write_all(ctx, &self, segments, store, cuts, share);
    evt_block_free(&self.block);
    evt_chunker_free(&self.chunker);
    evt_buffer_free(&self.record);
    evt_arena_free(&self.arena);
    return evt_serializer_finish(&self.out, status);
}
