/* Serving on several threads: a build's scattering and sweep, with the rows left in memory. */
#include <stdlib.h>

#include "pipeline/sweep.h"
#include "scheme/encoding.h"

/* Between two workers' tallies, so that they share no line of cache. */
#define TALLY_PADDING 4

typedef struct {
    uint32_t first_lane;
    evt_rows rows;
} encoded_range;

typedef struct {
    evt_sweep sweep;
    evt_encoding encoding;
    encoded_range *ranges;
    atomic_size_t n_begun;
    encoded_range **current; /* For each worker. */
    evt_tally *tallies;
    size_t stride;
} collector;

static evtok_status begin_range(evt_context *ctx, void *state, size_t worker) {
    collector *self = state;
    self->current[worker] = &self->ranges[self->n_begun++];
    return evt_rows_begin(ctx, &self->current[worker]->rows, &self->encoding.stored);
}

static evtok_status encode(evt_context *ctx, void *state, size_t worker,
                           const evt_history *histories, size_t count) {
    collector *self = state;
    for (size_t i = 0; i < count; i++) {
        EVT_TRY(evt_encode_history(ctx, &self->encoding, worker, &histories[i],
                                   &self->current[worker]->rows,
                                   self->tallies + worker * self->stride));
    }
    return EVTOK_OK;
}

static evtok_status end_range(evt_context *ctx, void *state, size_t worker,
                              const evt_shard_range *range) {
    (void)ctx;
    ((collector *)state)->current[worker]->first_lane = range->range.first;
    return EVTOK_OK;
}

static int compare_ranges(const void *a, const void *b) {
    uint32_t first = ((const encoded_range *)a)->first_lane;
    uint32_t second = ((const encoded_range *)b)->first_lane;
    return (first > second) - (first < second);
}

static evtok_status sweep(evt_context *ctx, collector *self, evt_build *build) {
    const evtok_tokenizer *tokenizer = build->tokenizer;
    EVT_TRY(evt_sweep_plan(ctx, &self->sweep));
    size_t n_workers = self->sweep.n_workers;
    EVT_TRY(evt_encoding_make(ctx, &self->encoding, tokenizer, &build->survey, &build->ledger,
                              evt_max((size_t)build->spec->shards, 1), n_workers));
    self->stride = tokenizer->n_fields + TALLY_PADDING;
    self->ranges = evt_alloc_zeroed(ctx, self->sweep.n_ranges, sizeof *self->ranges);
    self->current = (encoded_range **)evt_alloc(ctx, n_workers, sizeof(void *));
    self->tallies = evt_alloc_zeroed(ctx, n_workers * self->stride, sizeof *self->tallies);
    if (!self->ranges || !self->current || !self->tallies) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_sweep_run(ctx, &self->sweep, &build->ledger));

    for (size_t worker = 1; worker < n_workers; worker++)
        evt_tallies_add(self->tallies, self->tallies + worker * self->stride, tokenizer->n_fields);
    evt_encoding_warn(&self->encoding, self->tallies, build->options);
    return EVTOK_OK;
}

static evtok_status collect(evt_context *ctx, collector *self, evt_build *build, evt_rows *rows,
                            evt_schema *schema) {
    EVT_TRY(evt_scatter(ctx, build, NULL));
    evt_ledger_warn(&build->ledger, &build->survey, build->options);
    EVT_TRY(sweep(ctx, self, build));
    evt_pile_free(build->pile);
    build->pile = NULL;

    qsort(self->ranges, self->n_begun, sizeof *self->ranges, compare_ranges);
    *schema = self->encoding.stored;
    EVT_TRY(evt_rows_begin(ctx, rows, schema));
    for (size_t i = 0; i < self->n_begun; i++) {
        EVT_TRY(evt_rows_append(ctx, rows, &self->ranges[i].rows));
        evt_rows_free(&self->ranges[i].rows);
    }
    return EVTOK_OK;
}

evtok_status evt_collect(evt_context *ctx, evt_rows *rows, evt_schema *schema,
                         const evtok_tokenizer *tokenizer, const evtok_spec *spec,
                         const evtok_options *options) {
    evt_build build = {.spec = spec, .options = options, .tokenizer = tokenizer, .serving = true};
    collector self = {.sweep = {.build = &build,
                                .step = "encode",
                                .visit = encode,
                                .begin_range = begin_range,
                                .end_range = end_range,
                                .state = &self}};
    evtok_status status = collect(ctx, &self, &build, rows, schema);
    for (size_t i = 0; i < self.n_begun; i++)
        evt_rows_free(&self.ranges[i].rows);
    evt_free(self.ranges);
    evt_free((void *)self.current);
    evt_free(self.tallies);
    evt_encoding_free(&self.encoding);
    evt_sweep_free(&self.sweep);
    return evt_build_end(ctx, &build, status);
}
