/* Handing a worker's slices and blocks to the device. */
#include "chunk/ranges.h"
#include "chunk/store.h"
#include "device/device.h"

_Static_assert(EVT_HASH_COLUMN == 0 && EVT_TIME_COLUMN == 1 && EVT_ORIGIN_COLUMN == 2,
               "the device knows the keys by their order");

/* Bytes of rows in a piece. A whole range fits, unless the host's cap is low. */
static size_t piece_size(const evt_context *ctx) {
    return evt_min(evt_memory_cap(ctx) / 128, EVT_RANGE_SIZE + EVT_RANGE_SIZE / 2);
}

size_t evt_device_worker_size(const evt_context *ctx) {
    return 2 * EVT_DEVICE_COPY_SIZE + 5 * (piece_size(ctx) - evt_full_block_size(ctx));
}

evtok_status evt_device_start(evt_context *ctx, evt_device_worker *worker) {
    const evt_device *device = worker->device;
    if (worker->handle) return EVTOK_OK;
    return evt_device_check(ctx, device,
                            device->api->new_worker(&worker->handle, device->handle, &ctx->error));
}

/* ---- Grouping ---- */

static evtok_status sort(evt_context *ctx, evt_offload *offload, evt_sorter *sorter,
                         const evt_slice *slices, size_t n_slices) {
    evt_device_worker *self = (evt_device_worker *)offload;
    EVT_TRY(evt_device_start(ctx, self));
    EVT_TRY(evt_sorter_begin(ctx, sorter, slices, n_slices));
    evt_device_slice *given = evt_buffer_reuse(ctx, &self->arguments, n_slices * sizeof *given);
    uint32_t *ends = evt_buffer_reuse(ctx, &self->results, sorter->count * sizeof *ends);
    if (!given || !ends) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_slices; i++) {
        const evt_chunk *chunk = slices[i].chunk;
        given[i] = (evt_device_slice){(const char *)chunk, chunk->columns, chunk->source,
                                      slices[i].first, slices[i].count};
    }
    evt_device_order order = {
        sorter->hashes, sorter->origins, sorter->times, sorter->order, ends, 0};
    EVT_TRY(evt_device_check(
        ctx, self->device,
        self->device->api->sort(self->handle, &order, given, n_slices, &ctx->error)));
    return evt_sorter_add_hashes(ctx, sorter, ends, order.n_ends);
}

static evtok_status move(evt_context *ctx, evt_offload *offload, const evt_histories *histories) {
    evt_device_worker *self = (evt_device_worker *)offload;
    evt_device_block *blocks =
        evt_buffer_reuse(ctx, &self->arguments, histories->n_blocks * sizeof *blocks);
    if (!blocks) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < histories->n_blocks; i++)
        blocks[i] = (evt_device_block){histories->blocks[i].count, histories->blocks[i].columns};
    return evt_device_check(
        ctx, self->device,
        self->device->api->move(self->handle, blocks, histories->places.data, &ctx->error));
}

/* ---- Tokenizing ---- */

static evtok_status run_program(evt_context *ctx, evt_device_worker *self, evt_device_rows *rows) {
    size_t n_steps = self->device->program.sources[rows->source].n_steps;
    rows->counts = evt_buffer_reuse(ctx, &self->results, n_steps * sizeof *rows->counts);
    if (!rows->counts) return EVTOK_NO_MEMORY;
    return evt_device_check(ctx, self->device,
                            self->device->api->tokenize(self->handle, rows, &ctx->error));
}

evtok_status evt_device_tokenize(evt_context *ctx, evt_device_worker *worker,
                                 const evt_device_counts **counts, evt_row first, size_t count,
                                 int32_t *ids) {
    evt_device_rows rows = {evt_row_source(&first), first.index, count, .ids = ids};
    evtok_status status = run_program(ctx, worker, &rows);
    *counts = rows.counts;
    return status;
}

evtok_status evt_device_keep(evt_context *ctx, evt_device_worker *worker,
                             const evt_device_counts **counts, evt_row first, size_t count,
                             const evt_rows *rows, size_t time_column, size_t id_column) {
    evt_device_rows run = {evt_row_source(&first), first.index, count, .ids = NULL};
    EVT_TRY(run_program(ctx, worker, &run));
    *counts = run.counts;
    size_t n_ids = count * worker->device->program.sources[run.source].n_steps;
    evt_kept_values kept[] = {
        {time_column, rows->columns[time_column].values.size, run.kept_times,
         count * sizeof(int64_t)},
        {id_column, rows->columns[id_column].values.size, run.kept_ids, n_ids * sizeof(int32_t)}};
    return evt_buffer_append(ctx, &worker->kept->bytes, kept, sizeof kept);
}

/* ---- The program ---- */

evtok_status evt_device_program_begin(evt_context *ctx, evt_device_program *program,
                                      evt_arena *arena, const evt_layouts *layouts) {
    *program = (evt_device_program){.n_sources = layouts->spec->n_sources};
    program->sources = evt_arena_alloc(ctx, arena, program->n_sources, sizeof *program->sources);
    if (!program->sources) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < program->n_sources; i++) {
        const evt_block_shape *shape = &layouts->shapes[i];
        uint8_t *sizes = evt_arena_alloc(ctx, arena, shape->n_columns, sizeof *sizes);
        if (!sizes) return EVTOK_NO_MEMORY;
        for (size_t column = 0; column < shape->n_columns; column++) {
            evt_cell_kind kind = shape->kinds[column];
            if (kind != EVT_TEXTS) sizes[column] = (uint8_t)evt_cell_size(kind);
        }
        program->sources[i] = (evt_device_source){sizes, .n_columns = shape->n_columns};
    }
    return EVTOK_OK;
}

evtok_status evt_device_load(evt_context *ctx, evt_device *device,
                             const evt_device_program *program, const evt_layouts *layouts,
                             size_t n_workers) {
    size_t most_rows;
    device->program = *program;
    EVT_TRY(evt_device_check(
        ctx, device,
        device->api->load(device->handle, &most_rows, program, n_workers, &ctx->error)));
    for (size_t i = 0; i < program->n_sources; i++)
        most_rows = evt_min(most_rows, piece_size(ctx) / layouts->shapes[i].row_size);

    device->workers = evt_alloc_zeroed(ctx, n_workers, sizeof *device->workers);
    if (!device->workers) return EVTOK_NO_MEMORY;
    device->n_workers = n_workers;
    for (size_t i = 0; i < n_workers; i++)
        device->workers[i] =
            (evt_device_worker){{evt_max(most_rows, 1), sort, move}, .device = device};
    return EVTOK_OK;
}
