/* Training the one BPE model that all texts of high cardinality share, on their samples. */
#include "base/parallel.h"
#include "scheme/kvt/fit.h"

#define TEXTS_PER_TASK 16384

typedef struct {
    const evt_kvt_fit *fit;
    evtok_bpe **out;
    evt_splitter *splitter;
    evt_buffer places;   /* Of the current key's sample. */
    evt_counter *pieces; /* For each worker. */
    size_t n_workers;
    evt_meter meter;
} trainer;

typedef struct {
    const evt_splitter *splitter;
    evt_counter *pieces;
} piece_count;

static evtok_status count_text(evt_context *ctx, void *state, evt_str text) {
    const piece_count *self = state;
    return evt_bpe_count(ctx, self->pieces, self->splitter, text, 1);
}

static evtok_status count_texts(evt_context *ctx, void *state, size_t task, size_t worker) {
    trainer *self = state;
    size_t first = task * TEXTS_PER_TASK;
    size_t count = evt_min(TEXTS_PER_TASK, self->places.size / sizeof(double) - first);
    piece_count own = {self->splitter, &self->pieces[worker]};
    self->meter.rows += (int64_t)count;
    return evt_text_samples_visit(ctx, self->fit->texts, (const double *)self->places.data + first,
                                  count, count_text, &own);
}

static evtok_status count_key(evt_context *ctx, trainer *self, uint32_t key) {
    EVT_TRY(evt_text_samples_finish(ctx, self->fit->texts, key, &self->places));
    size_t n_texts = self->places.size / sizeof(double);
    evt_job job = {.n_tasks = (n_texts + TEXTS_PER_TASK - 1) / TEXTS_PER_TASK,
                   .n_workers = self->n_workers,
                   .run = count_texts,
                   .state = self,
                   .meter = &self->meter,
                   .options = self->fit->setting.options};
    return evt_job_run(ctx, &job);
}

static evtok_status train_on_pieces(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)task;
    (void)worker;
    trainer *self = state;
    for (size_t i = 1; i < self->n_workers; i++) {
        EVT_TRY(evt_counter_merge(ctx, &self->pieces[0], &self->pieces[i]));
        evt_counter_free(&self->pieces[i]);
    }
    evtok_bpe_options rules = EVTOK_BPE_OPTIONS_INIT;
    rules.vocab_size = self->fit->options->bpe_vocab_size;
    return evt_bpe_train(ctx, self->out, &self->pieces[0], &rules);
}

static evtok_status train(evt_context *ctx, trainer *self, const evt_kvt_seen *total) {
    self->pieces = evt_alloc_zeroed(ctx, self->n_workers, sizeof *self->pieces);
    if (!self->pieces) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_splitter_new(ctx, &self->splitter, EVTOK_BPE_BYTE_LEVEL, NULL));
    for (uint32_t key = 0; key < self->fit->keys.count; key++) {
        if (evt_kvt_needs_bpe(self->fit, total, key)) EVT_TRY(count_key(ctx, self, key));
    }
    evt_buffer_free(&self->places);
    /* As a job, so that the caller is told of progress, and can cancel, meanwhile. */
    evt_job job = {
        1, 1, train_on_pieces, self, .meter = &self->meter, .options = self->fit->setting.options};
    return evt_job_run(ctx, &job);
}

evtok_status evt_kvt_train(evt_context *ctx, evtok_bpe **out, const evt_kvt_fit *fit,
                           const evt_kvt_seen *total) {
    *out = NULL;
    uint32_t first = 0;
    while (first < fit->keys.count && !evt_kvt_needs_bpe(fit, total, first))
        first++;
    if (first == fit->keys.count) return EVTOK_OK;

    trainer self = {
        .fit = fit, .out = out, .n_workers = fit->setting.n_workers, .meter = {.step = "merge"}};
    evtok_status status = train(ctx, &self, total);
    for (size_t i = 0; self.pieces && i < self.n_workers; i++)
        evt_counter_free(&self.pieces[i]);
    evt_free(self.pieces);
    evt_splitter_free(self.splitter);
    evt_buffer_free(&self.places);
    if (status != EVTOK_NO_MEMORY) return status;
    evt_str name = evt_table_key(&fit->keys, first);
    return EVT_FAIL(ctx, status, "training BPE on the text '%.*s': %s, or lower `sample_size`",
                    evt_str_shown(name), name.data, ctx->error.message);
}
