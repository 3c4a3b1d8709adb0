/* Reading what shuffle_write.c wrote, and putting its rows into this process's codes. */
#include "arrow/vector.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "pipeline/cluster/shuffle.h"
#include "store/varint.h"

/* The current segment's values of one dictionary. */
typedef struct {
    EVT_BUFFER_OF(uint32_t) codes; /* Here, for each. */
    /* Those that the dictionary is too full for, up to the last such value. */
    EVT_BUFFER_OF(evt_str) uncoded;
} coding;

typedef struct {
    coding *codings;
    evt_arena texts; /* Of `uncoded`. */
    evt_deserializer in;
    evt_buffer record;
    evt_block block;
    evt_arena arena;
} loader;

typedef struct {
    const evt_round *round;
    const evt_segments *segments;
    evt_layouts *layouts;
    evt_range range;
    evt_chunk_store *store;
    loader *loaders;
    evt_meter meter;
} loading;

/* ---- Codes ---- */

static evtok_status keep_uncoded(evt_context *ctx, loader *own, coding *values,
                                 const evt_str *texts, size_t count) {
    size_t first = EVT_N_ITEMS(values->codes) - count;
    EVT_TRY(evt_buffer_pad(ctx, &values->uncoded.bytes, (first + count) * sizeof(evt_str)));
    for (size_t i = 0; i < count; i++) {
        if (values->codes.data[first + i] != EVT_CODE_UNSEEN) continue;
        const char *copy = evt_arena_copy(ctx, &own->texts, texts[i]);
        if (!copy) return EVTOK_NO_MEMORY;
        values->uncoded.data[first + i] = (evt_str){copy, texts[i].size};
    }
    return EVTOK_OK;
}

static evtok_status add_values(evt_context *ctx, const loading *self, loader *own,
                               evt_str *values) {
    uint64_t index, left;
    if (!evt_varint_take(values, &index) || !evt_varint_take(values, &left) ||
        index >= self->layouts->n_dictionaries)
        return evt_deserializer_refuse(ctx, &own->in);
    for (size_t count; left > 0; left -= count) {
        evt_str texts[EVT_VECTOR];
        count = evt_min(left, EVT_VECTOR);
        for (size_t i = 0; i < count; i++) {
            if (!evt_varint_take_str(values, &texts[i]))
                return evt_deserializer_refuse(ctx, &own->in);
        }
        evt_dictionary *dictionary = &self->layouts->dictionaries[index];
        uint32_t *codes = EVT_EXTEND(ctx, own->codings[index].codes, count);
        if (!codes) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_dictionary_encode(ctx, dictionary, codes, texts, count));
        if (dictionary->is_full)
            EVT_TRY(keep_uncoded(ctx, own, &own->codings[index], texts, count));
    }
    return EVTOK_OK;
}

/* The record's checksum vouches for the code. */
static inline uint32_t own_code(void *codes, uint32_t code) {
    return ((const uint32_t *)codes)[code - EVT_FIRST_CODE];
}

/* Have the rows from `first` on carry the values that have no code here. */
static evtok_status carry(evt_context *ctx, evt_block *block, const evt_slot *slot, size_t first,
                          const coding *values) {
    bool in_use = evt_block_has_column(block, slot->carried);
    if (!in_use) EVT_TRY(evt_block_use_carried(ctx, block, slot->carried));
    const uint32_t *codes = block->columns[slot->column];
    evt_str *carried = block->columns[slot->carried];
    for (size_t i = first; i < block->count; i++) {
        if (codes[i] < EVT_FIRST_CODE || own_code(values->codes.data, codes[i]) != EVT_CODE_UNSEEN)
            continue;
        carried[i] = values->uncoded.data[codes[i] - EVT_FIRST_CODE];
        EVT_TRY(evt_block_own_texts(ctx, block, &carried[i], 1));
    }
    return EVTOK_OK;
}

/* ---- Loading ---- */

static evtok_status add_rows(evt_context *ctx, const loading *self, size_t worker, evt_slice rows) {
    loader *own = &self->loaders[worker];
    evt_block *block = &own->block;
    const evt_layout *layout = &self->layouts->sources[rows.chunk->source];
    if (!evt_block_takes(ctx, block, layout->shape, rows.count)) {
        EVT_TRY(evt_chunk_store_add(ctx, self->store, worker, block));
        evt_block_reset(block, layout->shape);
    }
    size_t first = block->count;
    EVT_TRY(evt_block_append(ctx, block, rows));
    for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_stored; slot++) {
        if (!evt_slot_has_codes(self->layouts, slot)) continue;
        const coding *values = &own->codings[slot->dictionary];
        if (values->uncoded.bytes.size > 0) EVT_TRY(carry(ctx, block, slot, first, values));
        evt_recode(block, slot, first, own_code, values->codes.data);
    }
    return EVTOK_OK;
}

/* Its size is taken from *left. */
static evtok_status load_record(evt_context *ctx, const loading *self, size_t worker,
                                uint64_t *left) {
    loader *own = &self->loaders[worker];
    evt_record_head head;
    EVT_TRY(evt_deserialize(ctx, &own->in, &head, sizeof head));
    *left -= sizeof head;
    if (head.chunk_size > *left || head.values_size > *left - head.chunk_size)
        return evt_deserializer_refuse(ctx, &own->in);
    size_t size = head.chunk_size + head.values_size;
    *left -= size;
    char *record = evt_buffer_reuse(ctx, &own->record, size);
    if (!record) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_deserialize(ctx, &own->in, record, size));
    if (evt_hash(record, size, 0) != head.checksum) return evt_deserializer_refuse(ctx, &own->in);

    for (size_t i = 0; head.starts_segment && i < self->layouts->n_dictionaries; i++)
        own->codings[i].codes.bytes.size = own->codings[i].uncoded.bytes.size = 0;
    if (head.starts_segment) evt_arena_reset(&own->texts);
    for (evt_str values = {record + head.chunk_size, head.values_size}; values.size > 0;)
        EVT_TRY(add_values(ctx, self, own, &values));
    evt_slice rows = evt_chunk_rows(own->record.data, self->range);
    return rows.count > 0 ? add_rows(ctx, self, worker, rows) : EVTOK_OK;
}

static evtok_status load_segment(evt_context *ctx, void *state, size_t task, size_t worker) {
    loading *self = state;
    loader *own = &self->loaders[worker];
    evt_segment segment = self->segments->data[task];
    const char *path = evt_round_path(ctx, &own->arena, self->round, segment.attempt_id, ".chunks");
    evtok_status status = evt_deserializer_open(ctx, &own->in, path);
    if (status == EVTOK_OK)
        status = evt_deserializer_seek(ctx, &own->in, segment.offset, segment.size);
    while (status == EVTOK_OK && segment.size > 0)
        status = load_record(ctx, self, worker, &segment.size);
    evt_deserializer_close(&own->in);
    self->meter.done++;
    return status;
}

static evtok_status load_all(evt_context *ctx, loading *self, const evtok_options *options,
                             size_t n_workers) {
    for (loader *own = self->loaders; own < self->loaders + n_workers; own++) {
        own->codings =
            evt_arena_alloc(ctx, &own->arena, self->layouts->n_dictionaries, sizeof(coding));
        if (!own->codings) return EVTOK_NO_MEMORY;
    }
    evt_job job = {.n_tasks = EVT_N_ITEMS(*self->segments),
                   .n_workers = n_workers,
                   .run = load_segment,
                   .state = self,
                   .meter = &self->meter,
                   .options = options};
    self->meter.total = (int64_t)job.n_tasks;
    EVT_TRY(evt_job_run(ctx, &job));
    for (size_t worker = 0; worker < n_workers; worker++)
        EVT_TRY(evt_chunk_store_add(ctx, self->store, worker, &self->loaders[worker].block));
    return EVTOK_OK;
}

static void free_loader(loader *own, const evt_layouts *layouts) {
    for (size_t i = 0; own->codings && i < layouts->n_dictionaries; i++) {
        evt_buffer_free(&own->codings[i].codes.bytes);
        evt_buffer_free(&own->codings[i].uncoded.bytes);
    }
    evt_arena_free(&own->texts);
    evt_buffer_free(&own->record);
    evt_block_free(&own->block);
    evt_arena_free(&own->arena);
}

evtok_status evt_shuffle_load(evt_context *ctx, evt_build *build, const evt_round *round,
                              const evt_segments *segments) {
    evt_partitions *partitions = &build->partitions;
    evt_inputs *inputs = &build->inputs;
    size_t each = 8 * evt_full_block_size(ctx) + 2 * EVT_MIB;
    size_t n_workers = evt_count_workers(ctx, inputs->options, each);
    EVT_TRY(evt_partitions_begin(ctx, partitions, inputs, n_workers));
    loading self = {round,
                    segments,
                    &inputs->layouts,
                    evt_shards_range(&partitions->shards, 0, evt_shards_count(&partitions->shards)),
                    partitions->store,
                    evt_alloc_zeroed(ctx, n_workers, sizeof(loader)),
                    .meter = {.step = "load"}};
    if (!self.loaders) return EVTOK_NO_MEMORY;
    evtok_status status = load_all(ctx, &self, inputs->options, n_workers);
    for (size_t worker = 0; worker < n_workers; worker++)
        free_loader(&self.loaders[worker], &inputs->layouts);
    evt_free(self.loaders);
    return status == EVTOK_OK ? evt_partitions_end(ctx, partitions, inputs) : status;
}
