#include "bpe/texts.h"

#include "arrow/access.h"
#include "arrow/stream.h"
#include "base/buffer.h"
#include "base/parallel.h"
#include "base/utf8.h"

#define NAME "the texts"
#define ROUND_ROWS ((size_t)128 * EVT_VECTOR)

/* Less work than this is not worth a thread. */
#define SLICE_BYTES (32 * EVT_KIB)

typedef struct {
    const evt_text_job *job;
    size_t threads;
    evt_access access;
    evt_vector vector;
    int64_t rows_done;
    evt_buffer texts;                  /* evt_str, for this round. */
    size_t starts[EVT_MAX_SLICES + 1]; /* Of the slices, in `texts`. */
} walk;

static evtok_status find_column(evt_context *ctx, evt_access *out,
                                struct ArrowArrayStream *stream) {
    struct ArrowSchema schema = {0};
    EVT_TRY(evt_stream_schema(ctx, stream, &schema, NAME));
    bool one_column = strcmp(schema.format, "+s") == 0 && schema.n_children == 1;
    if (one_column) evt_access_column(out, &schema, 0, "");
    evt_schema_release(&schema);
    if (!one_column) return EVT_FAIL(ctx, EVTOK_USAGE, NAME " must be a table with one column");
    if (out->type.kind == EVT_KIND_TEXT || out->type.kind == EVT_KIND_NULL) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE, NAME " must be strings, not %s",
                    evt_kind_name(out->type.kind));
}

static evtok_status gather(evt_context *ctx, walk *self, const struct ArrowArray *batch,
                           size_t first, size_t count) {
    evt_str *texts = evt_buffer_reuse(ctx, &self->texts, count * sizeof *texts);
    if (!texts) return EVTOK_NO_MEMORY;
    for (size_t done = 0; done < count; done += EVT_VECTOR) {
        int64_t positions[EVT_VECTOR];
        size_t size = evt_min(EVT_VECTOR, count - done);
        for (size_t i = 0; i < size; i++)
            positions[i] = (int64_t)(first + done + i);
        const struct ArrowArray *array = evt_access_follow(&self->access, batch, positions, size);
        if (!array) return EVT_FAIL(ctx, EVTOK_INVALID, "a batch of " NAME " is damaged");
        evt_vector_gather(&self->vector, self->access.type, array, positions, size);
        for (size_t i = 0; i < size; i++)
            texts[done + i] = self->vector.present[i] ? self->vector.texts[i] : (evt_str){"", 0};
    }
    return EVTOK_OK;
}

/* Cut the round into slices of about equal bytes, and return how many. */
static size_t cut(walk *self, size_t count) {
    const evt_str *texts = self->texts.data;
    size_t total = 0, n_slices = 0, filled = 0;
    for (size_t i = 0; i < count; i++)
        total += texts[i].size;
    size_t target = evt_max(SLICE_BYTES, total / EVT_MAX_SLICES + 1);
    for (size_t i = 0; i + 1 < count; i++) {
        filled += texts[i].size;
        if (filled < target) continue;
        self->starts[++n_slices] = i + 1;
        filled = 0;
    }
    self->starts[++n_slices] = count;
    return n_slices;
}

static evtok_status run_slice(evt_context *ctx, void *state, size_t slice, size_t worker) {
    const walk *self = state;
    const evt_str *texts = self->texts.data;
    EVT_TRY(evt_check_cancel(ctx));
    for (size_t i = self->starts[slice]; i < self->starts[slice + 1]; i++) {
        if (evt_utf8_valid_size(texts[i]) != texts[i].size) {
            return EVT_FAIL(ctx, EVTOK_INVALID, "row %lld of " NAME " is not UTF-8",
                            (long long)self->rows_done + (long long)i + 1);
        }
        EVT_TRY(self->job->visit(ctx, self->job->state, texts[i], slice, worker));
    }
    return EVTOK_OK;
}

static evtok_status run_round(evt_context *ctx, walk *self, size_t count) {
    size_t n_slices = cut(self, count);
    if (self->threads > 1 && n_slices > 2) {
        evt_job job = {
            .n_tasks = n_slices, .n_workers = self->threads, .run = run_slice, .state = self};
        EVT_TRY(evt_job_run(ctx, &job));
    } else {
        for (size_t slice = 0; slice < n_slices; slice++)
            EVT_TRY(run_slice(ctx, self, slice, 0));
    }
    self->rows_done += (int64_t)count;
    return self->job->collect ? self->job->collect(ctx, self->job->state, n_slices) : EVTOK_OK;
}

static evtok_status run_batch(evt_context *ctx, walk *self, const struct ArrowArray *batch) {
    for (size_t first = 0; first < (size_t)batch->length; first += ROUND_ROWS) {
        size_t count = evt_min(ROUND_ROWS, (size_t)batch->length - first);
        EVT_TRY(gather(ctx, self, batch, first, count));
        EVT_TRY(run_round(ctx, self, count));
    }
    return EVTOK_OK;
}

static evtok_status run_stream(evt_context *ctx, walk *self, struct ArrowArrayStream *stream) {
    EVT_TRY(find_column(ctx, &self->access, stream));
    for (;;) {
        struct ArrowArray batch = {0};
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_stream_next(ctx, stream, &batch, NAME));
        if (!batch.release) return EVTOK_OK;
        evtok_status status = run_batch(ctx, self, &batch);
        evt_array_release(&batch);
        EVT_TRY(status);
    }
}

evtok_status evt_texts_run(evt_context *ctx, struct ArrowArrayStream *stream, size_t threads,
                           const evt_text_job *job) {
    walk *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->job = job;
    self->threads = threads;
    evtok_status status = run_stream(ctx, self, stream);
    evt_buffer_free(&self->texts);
    evt_free(self);
    return status;
}
