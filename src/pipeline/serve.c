/* Serving a batch: the plan encodes a request's tables, and the loader's code batches the rows. */
#include "pipeline/serve.h"

#include "loader/as_of.h"
#include "loader/request.h"
#include "pipeline/plan.h"
#include "scheme/tokenizer_file.h"

/* A small request makes some 200 allocations, and these bytes hold nearly all of them. */
#define REGION_SIZE (80 * EVT_KIB)

typedef struct {
    evtok_tokenizer *owned;
    evtok_spec spec; /* A shallow copy, with what the request changes. */
    evt_view *views;
    evt_request request;
    evt_build build;
    evt_rows rows;
} server;

/* The table sink takes the first view. The others stay, since they decide which events are kept. */
static evtok_status put_view_first(evt_context *ctx, server *self, const char *name) {
    evtok_spec *spec = &self->spec;
    if (!name || strcmp(name, spec->n_views > 0 ? spec->views->name : EVT_DEFAULT_VIEW) == 0)
        return EVTOK_OK;
    size_t index = 0;
    while (index < spec->n_views && strcmp(spec->views[index].name, name) != 0)
        index++;
    if (index == spec->n_views) {
        evt_set_error(ctx, "there is no view '%s'; the spec has '%s'", name,
                      spec->n_views > 0 ? spec->views->name : EVT_DEFAULT_VIEW);
        for (size_t i = 1; i < spec->n_views; i++)
            evt_set_error(ctx, "%s, '%s'", ctx->error.message, spec->views[i].name);
        return EVTOK_USAGE;
    }
    self->views = evt_alloc(ctx, spec->n_views, sizeof *self->views);
    if (!self->views) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < spec->n_views; i++)
        self->views[i] = spec->views[(i + index) % spec->n_views];
    spec->views = self->views;
    return EVTOK_OK;
}

/* The spec's limits look at whole histories, and so at what comes after a sample's time. */
static void keep_limits_in_time(server *self) {
    evt_limits *limits = &self->spec.limits;
    int64_t until = self->request.sampler.windows.until.microseconds;
    if (evt_is_as_of(&self->request.batching)) limits->min_events = 0;
    if (limits->max_events != INT64_MAX && until < limits->until) limits->until = until;
}

static void warn_of_trimming(const server *self) {
    const evt_inputs *inputs = &self->build.inputs;
    for (size_t i = 0; self->request.sampler.labelled && i < self->spec.n_sources; i++) {
        if (inputs->row_counter.sources[i].left_out[EVT_LEFT_MAX_EVENTS].count == 0) continue;
        evt_warn(inputs->options,
                 "`max_events` dropped early events by how many the tables have, also after a "
                 "sample's time; give one time as `at`, or only the events up to each");
        return;
    }
}

static evtok_status serve(evt_context *ctx, evtok_batch **out, server *self,
                          const evtok_tokenizer *tokenizer, const evtok_spec *spec,
                          const evtok_batching *batching) {
    if (spec) EVT_TRY(evt_tokenizer_adapt(ctx, &tokenizer, &self->owned, spec));
    self->spec = spec ? *spec : *tokenizer->spec;
    if (self->spec.output.long_layout)
        return EVT_FAIL(ctx, EVTOK_USAGE, "a batch has no layout; leave `output` out of the spec");
    EVT_TRY(evt_request_begin(ctx, &self->request, tokenizer, self->spec.limits.until, batching));
    EVT_TRY(put_view_first(ctx, self, self->request.batching.view));
    keep_limits_in_time(self);
    self->build.tokenizer = tokenizer;
    self->build.adapted = true;
    self->build.table = &self->rows;
    EVT_TRY(evt_run_plan(ctx, &self->build, NULL));
    warn_of_trimming(self);
    return evt_request_answer(ctx, out, &self->request, &self->rows, self->spec.limits.until);
}

evtok_status evt_serve_batch(evt_context *ctx, evtok_batch **out, const evtok_tokenizer *tokenizer,
                             const evtok_spec *spec, const evtok_batching *batching,
                             const evtok_options *options) {
    char *memory = evt_alloc(ctx, 1, REGION_SIZE + sizeof(server));
    if (!memory) return EVTOK_NO_MEMORY;
    server *self = memset(memory + REGION_SIZE, 0, sizeof *self);
    evt_region region = {memory, REGION_SIZE};
    if (options->threads <= 1) ctx->region = &region;
    evt_build_init(&self->build, EVT_GOAL_TABLE, &self->spec, options);
    evtok_status status = serve(ctx, out, self, tokenizer, spec, batching);
    evt_rows_free(&self->rows);
    evt_request_free(&self->request);
    status = evt_build_end(ctx, &self->build, status);
    evtok_tokenizer_free(self->owned);
    evt_free(self->views);
    ctx->region = NULL;
    evt_free(memory);
    return status;
}

evtok_status evtok_tokenizer_batch(evtok_batch **batch, const evtok_tokenizer *tokenizer,
                                   const evtok_spec *spec, const evtok_batching *batching,
                                   const evtok_options *options, evtok_error *error) {
    *batch = NULL;
    evt_context ctx;
    evtok_options chosen = {0};
    evtok_status status = evt_context_begin_alone(&ctx, &chosen, options);
    if (status == EVTOK_OK)
        status = evt_serve_batch(&ctx, batch, tokenizer, spec, batching, &chosen);
    return evt_context_end(&ctx, status, error);
}
