#include "pipeline/read.h"

#include "base/parallel.h"
#include "pipeline/balance.h"
#include "read/convert/convert.h"
#include "read/inspect/row_digest.h"
#include "read/plan/footprint.h"

#define LARGEST_PIECE (16 * EVT_MIB)
#define LONG_PART_PIECES 8

_Static_assert(EVT_VECTOR <= EVT_BLOCK_ROWS, "a block that is not full takes a vector of rows");

typedef struct {
    evt_converter *converter;
    evt_piece piece;
    evt_block block;
    evt_weights weights;
} reader;

typedef struct {
    evt_inputs *inputs;
    evt_partitions *partitions;
    evt_fitter *fitter;
    evt_part_queue *queue;
    reader *readers;
    size_t n_readers;
    evt_meter meter;
} reading;

static evtok_status store_block(evt_context *ctx, const reading *self, size_t worker,
                                evt_block *block) {
    if (!self->inputs->serving)
        EVT_TRY(evt_weights_add_block(ctx, &self->readers[worker].weights, &self->inputs->layouts,
                                      block));
    return evt_chunk_store_add(ctx, self->partitions->store, worker, block);
}

static evtok_status read_piece(evt_context *ctx, reading *self, size_t worker) {
    reader *own = &self->readers[worker];
    evt_block *block = &own->block;
    if (block->shape != own->piece.file->layout->shape) {
        EVT_TRY(store_block(ctx, self, worker, block));
        evt_block_reset(block, own->piece.file->layout->shape);
    }
    for (;;) {
        EVT_TRY(evt_piece_advance(ctx, &own->piece));
        if (own->piece.count == 0) return EVTOK_OK;
        size_t first = block->count;
        EVT_TRY(evt_convert(ctx, own->converter, &own->piece, block));
        if (self->inputs->digests && own->piece.file->given)
            EVT_TRY(evt_digest_rows(ctx, &own->piece, &own->converter->cells));
        if (self->fitter) EVT_TRY(evt_fitter_observe_rows(ctx, self->fitter, worker, block, first));
        if (evt_block_is_full(ctx, block)) EVT_TRY(store_block(ctx, self, worker, block));
        self->meter.rows += (int64_t)own->piece.count;
    }
}

static evtok_status read_part(evt_context *ctx, void *state, size_t task, size_t worker) {
    reading *self = state;
    reader *own = &self->readers[worker];
    evt_convert_rules rules = {&self->inputs->layouts, self->inputs->file_set.id_type};
    if (!own->converter) EVT_TRY(evt_converter_new(ctx, &own->converter, &rules));
    evt_part_queue_join(self->queue, task);
    size_t n_pieces = 0;
    for (bool found = true; found; n_pieces += found) {
        int64_t progress;
        EVT_TRY(evt_part_queue_next(ctx, self->queue, task, &own->piece, &found, &progress));
        if (found) EVT_TRY(read_piece(ctx, self, worker));
        self->meter.done += progress;
    }
    /* Other workers have read the parts between this one and the worker's next. A block with rows
     * of both would leave histories out of order, to be sorted later. */
    return n_pieces > LONG_PART_PIECES ? store_block(ctx, self, worker, &own->block) : EVTOK_OK;
}

static evtok_status store_last_block(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    const reading *self = state;
    return store_block(ctx, self, task, &self->readers[task].block);
}

static evtok_status read_all(evt_context *ctx, reading *self, const evt_parts *share,
                             size_t piece_size) {
    evt_inputs *inputs = self->inputs;
    self->readers = evt_alloc_zeroed(ctx, self->n_readers, sizeof *self->readers);
    if (!self->readers) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_partitions_begin(ctx, self->partitions, inputs, self->n_readers));
    EVT_TRY(evt_part_queue_new(ctx, &self->queue, &inputs->file_set, share, self->n_readers,
                               piece_size, self->partitions->scratch));
    for (size_t i = 0; inputs->options->n_data == 0 && i < inputs->file_set.n_files; i++)
        self->meter.total += inputs->file_set.files[i].size; /* A stream's length is not known. */

    evt_job job = {.n_tasks = evt_part_queue_tasks(self->queue),
                   .n_workers = self->n_readers,
                   .run = read_part,
                   .state = self,
                   .on_caller = evt_runs_on_caller(inputs),
                   .meter = &self->meter,
                   .options = inputs->options};
    EVT_TRY(evt_job_run(ctx, &job));
    job.n_tasks = self->n_readers;
    job.run = store_last_block;
    EVT_TRY(evt_job_run(ctx, &job));

    for (size_t i = 0; i < self->n_readers; i++) {
        evt_converter *converter = self->readers[i].converter;
        if (converter)
            evt_row_counter_add(&inputs->row_counter, evt_converter_row_counter(converter));
        evt_weights_move(&self->partitions->weights, &self->readers[i].weights);
    }
    for (size_t i = 0; inputs->digests && i < inputs->file_set.n_files; i++) {
        const evt_given_table *given = inputs->file_set.files[i].given;
        if (given) inputs->digests[i].checksum = given->digest;
    }
    return EVTOK_OK;
}

static void free_readers(const evt_context *ctx, reading *self) {
    for (size_t i = 0; self->readers && i < self->n_readers; i++) {
        evt_converter_free(self->readers[i].converter);
        evt_piece_free(&self->readers[i].piece);
        evt_block_free(&self->readers[i].block);
        evt_weights_free(&self->readers[i].weights);
    }
    evt_free(self->readers);
    evt_part_queue_free(ctx, self->queue);
}

/* What one worker needs for the most demanding file. */
typedef struct {
    size_t unseen; /* A backend's, which the allocator cannot count as it goes. */
    size_t own;
} worker_size;

static evtok_status size_worker(evt_context *ctx, worker_size *out, const evt_file_set *file_set,
                                size_t piece_size) {
    *out = (worker_size){0};
    for (const evt_file *file = file_set->files; file < file_set->files + file_set->n_files;
         file++) {
        size_t unseen = evt_backend_size(ctx, file) + (evt_file_is_text(file) ? 0 : 2 * piece_size);
        size_t own =
            evt_converting_size(ctx, file, piece_size) + 6 * evt_full_block_size(ctx) + 2 * EVT_MIB;
        *out = (worker_size){evt_max(out->unseen, unseen), evt_max(out->own, own)};
        EVT_TRY(evt_check_room_to_read(ctx, file, unseen + own));
    }
    return EVTOK_OK;
}

evtok_status evt_read(evt_context *ctx, evt_partitions *partitions, evt_inputs *inputs,
                      evt_fitter *fitter, const evt_parts *share) {
    size_t piece_size = evt_min(evt_memory_left(ctx) / 64, LARGEST_PIECE);
    worker_size each;
    EVT_TRY(size_worker(ctx, &each, &inputs->file_set, piece_size));
    reading self = {inputs, partitions, fitter, .meter = {.step = "read"},
                    .n_readers = evt_count_workers(ctx, inputs->options, each.unseen + each.own)};
    if (fitter) self.n_readers = evt_min(self.n_readers, fitter->n_workers);

    EVT_TRY(evt_memory_reserve(ctx, self.n_readers * each.unseen));
    evtok_status status = read_all(ctx, &self, share, piece_size);
    free_readers(ctx, &self);
    evt_memory_release(ctx, self.n_readers * each.unseen);
    EVT_TRY(evt_watch_check(ctx, inputs->file_set.watch, status));
    return evt_partitions_end(ctx, partitions, inputs);
}
