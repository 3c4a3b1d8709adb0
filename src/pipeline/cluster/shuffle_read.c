/* Reading what shuffle_write.c wrote, and putting its records into the shared codes. */
#include "base/parallel.h"
#include "pipeline/cluster/shuffle.h"
#include "read/leaf.h"

#define READ_SIZE (2 * EVT_MIB)

static evtok_status add_notes(evt_context *ctx, void *state, evt_wire_in *in) {
    evt_build *build = state;
    for (size_t i = 0; i < build->layouts.n_dictionaries; i++)
        EVT_TRY(evt_wire_take_table(ctx, in, &build->layouts.dictionaries[i].values, NULL));
    return evt_ledger_add_saved(ctx, &build->ledger, in);
}

evtok_status evt_shuffle_add_up(evt_context *ctx, evt_build *build, const evt_round *round) {
    EVT_TRY(evt_round_take_notes(ctx, round, round->scattered.data,
                                 round->scattered.size / sizeof(uint64_t), add_notes, build));
    evt_count_shards(build);
    return EVTOK_OK;
}

/* One worker. */
typedef struct {
    evt_build *build;
    evt_buffer *indices; /* For each dictionary: the shared index of each of the file's values. */
    evt_buffer read, staged;
    evt_wire_in in;
    evt_arena arena;
} loader;

typedef struct {
    const evt_round *round;
    evt_range lanes;
    loader *loaders;
    evt_meter meter;
} loading;

static evtok_status take_indices(evt_context *ctx, void *state, evt_wire_in *in) {
    loader *own = state;
    evt_layouts *layouts = &own->build->layouts;
    for (size_t i = 0; i < layouts->n_dictionaries; i++)
        EVT_TRY(evt_wire_take_table(ctx, in, &layouts->dictionaries[i].values, &own->indices[i]));
    return EVTOK_OK;
}

/* These give false for damage. A code need not be aligned. */
static bool recode(char *at, const evt_buffer *indices) {
    uint32_t code;
    memcpy(&code, at, sizeof code);
    if (code < EVT_FIRST_CODE) return true;
    if (code - EVT_FIRST_CODE >= indices->size / sizeof code) return false;
    code = EVT_FIRST_CODE + ((const uint32_t *)indices->data)[code - EVT_FIRST_CODE];
    memcpy(at, &code, sizeof code);
    return true;
}

static bool recode_leaves(evt_record *record, const evt_slot *slot, const evt_buffer *indices) {
    evt_str packed = evt_record_text(record, slot->offset);
    for (evt_leaf leaf; evt_leaf_next(&packed, &leaf);) {
        size_t start = (size_t)(leaf.bytes.data - (const char *)record) - EVT_LEAF_HEAD;
        if (!recode((char *)record + start, indices)) return false;
    }
    return true;
}

static bool recode_record(const loader *own, evt_record *record) {
    const evt_layouts *layouts = &own->build->layouts;
    if (record->source >= layouts->spec->n_sources) return false;
    const evt_layout *layout = &layouts->sources[record->source];
    bool sound = record->size >= layout->fixed_size;
    for (size_t s = 0; sound && s < layout->n_stored; s++) {
        const evt_slot *slot = &layout->slots[s];
        bool coded = slot->purpose == EVT_AS_CATEGORY || slot->purpose == EVT_AS_LEAVES;
        if (!coded || layouts->dictionaries[slot->dictionary].frozen) continue;
        const evt_buffer *indices = &own->indices[slot->dictionary];
        sound = slot->purpose == EVT_AS_LEAVES ? recode_leaves(record, slot, indices)
                                               : recode((char *)record + slot->offset, indices);
    }
    return sound;
}

/* Move the whole records among those that were read to `staged`. */
static evtok_status stage(evt_context *ctx, loader *own) {
    char *data = own->read.data;
    size_t whole = 0;
    while (own->read.size - whole >= sizeof(evt_record)) {
        evt_record *record = (evt_record *)(data + whole);
        if (record->size > own->read.size - whole) break;
        if (record->size % 8 != 0 || !recode_record(own, record))
            return evt_wire_refuse(ctx, &own->in);
        whole += record->size;
    }
    if (whole == 0) return EVTOK_OK;
    EVT_TRY(evt_buffer_append(ctx, &own->staged, data, whole));
    own->read.size -= whole;
    memmove(data, data + whole, own->read.size);
    return EVTOK_OK;
}

static evtok_status take_offset(evt_context *ctx, uint64_t *out, evt_wire_in *in, uint32_t lane) {
    EVT_TRY(evt_wire_seek(ctx, in, lane * sizeof *out));
    return evt_wire_take_number(ctx, in, out);
}

static evtok_status load_records(evt_context *ctx, loader *own, size_t worker, evt_range lanes) {
    uint64_t start, end;
    EVT_TRY(take_offset(ctx, &start, &own->in, lanes.first));
    EVT_TRY(take_offset(ctx, &end, &own->in, lanes.end));
    EVT_TRY(evt_wire_seek(ctx, &own->in, start));
    for (size_t size = 0; start < end; start += size) {
        size = evt_min(READ_SIZE, end - start);
        void *room = evt_buffer_extend(ctx, &own->read, size);
        if (!room) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_wire_take(ctx, &own->in, room, size));
        EVT_TRY(stage(ctx, own));
        EVT_TRY(evt_pile_add(ctx, own->build->pile, worker, &own->staged, false));
    }
    return own->read.size == 0 ? EVTOK_OK : evt_wire_refuse(ctx, &own->in);
}

static evtok_status load_file(evt_context *ctx, void *state, size_t task, size_t worker) {
    loading *self = state;
    loader *own = &self->loaders[worker];
    const uint64_t *receipt = (const uint64_t *)self->round->scattered.data + task;
    EVT_TRY(evt_round_take_notes(ctx, self->round, receipt, 1, take_indices, own));
    const char *path = evt_round_path(ctx, &own->arena, self->round, *receipt, ".records");
    evtok_status status = evt_wire_open(ctx, &own->in, path);
    if (status == EVTOK_OK) status = load_records(ctx, own, worker, self->lanes);
    evt_wire_close(&own->in);
    self->meter.done++;
    return status;
}

static evtok_status load_all(evt_context *ctx, loading *self, evt_build *build, size_t n_workers) {
    EVT_TRY(evt_pile_new(ctx, &build->pile, build->scratch, n_workers));
    for (loader *own = self->loaders; own < self->loaders + n_workers; own++) {
        own->build = build;
        own->indices =
            evt_arena_alloc(ctx, &own->arena, build->layouts.n_dictionaries, sizeof *own->indices);
        if (!own->indices) return EVTOK_NO_MEMORY;
    }
    bool any = self->lanes.first < self->lanes.end;
    evt_job job = {.n_tasks = any ? self->round->scattered.size / sizeof(uint64_t) : 0,
                   .n_workers = n_workers,
                   .run = load_file,
                   .state = self,
                   .meter = &self->meter,
                   .options = build->options};
    self->meter.total = (int64_t)job.n_tasks;
    EVT_TRY(evt_job_run(ctx, &job));
    for (size_t worker = 0; worker < n_workers; worker++)
        EVT_TRY(evt_pile_add(ctx, build->pile, worker, &self->loaders[worker].staged, true));
    return evt_pile_seal(ctx, build->pile);
}

static void free_loader(loader *own, size_t n_dictionaries) {
    for (size_t i = 0; own->indices && i < n_dictionaries; i++)
        evt_buffer_free(&own->indices[i]);
    evt_buffer_free(&own->read);
    evt_buffer_free(&own->staged);
    evt_arena_free(&own->arena);
}

evtok_status evt_shuffle_load(evt_context *ctx, evt_build *build, const evt_round *round,
                              evt_range lanes) {
    size_t each = 3 * evt_pile_run_size(ctx) + 4 * READ_SIZE;
    size_t n_workers = evt_count_readers(ctx, build->options, each);
    loading self = {round, lanes, evt_alloc_zeroed(ctx, n_workers, sizeof(loader)),
                    .meter = {.step = "load"}};
    if (!self.loaders) return EVTOK_NO_MEMORY;
    evtok_status status = load_all(ctx, &self, build, n_workers);
    for (size_t worker = 0; worker < n_workers; worker++)
        free_loader(&self.loaders[worker], build->layouts.n_dictionaries);
    evt_free(self.loaders);
    return status == EVTOK_OK ? evt_divide_pile(ctx, build) : status;
}
