/* The second and third steps: statistics from the training histories, merged into a tokenizer. */
#include "pipeline/sweep.h"

/* Finishing a sample takes 16 bytes a value; this is room for one of the default size. */
#define MERGE_SIZE (20 * EVT_MIB)

typedef struct {
    evt_sweep sweep;
    const evt_scheme *scheme;
    void *fit;
    evt_buffer *training; /* For each worker: evt_history[]. */
    evt_ledger ledger;    /* Only for messages. Encoding does the counting that is kept. */
    _Atomic int64_t histories, training_histories, training_events, fitted_events;
} fitter;

static evtok_status observe(evt_context *ctx, void *state, size_t worker,
                            const evt_history *histories, size_t count) {
    fitter *self = state;
    const evtok_spec *spec = self->sweep.build->spec;
    evt_history *training =
        evt_buffer_reuse(ctx, &self->training[worker], count * sizeof *training);
    if (!training) return EVTOK_NO_MEMORY;

    size_t kept = 0, events = 0, fitted = 0;
    for (size_t i = 0; i < count; i++) {
        evt_history history = histories[i];
        if (history.split != 0) continue;
        events += history.n_events;
        while (history.n_events > 0 && history.events[history.n_events - 1]->time > spec->fit_until)
            history.n_events--;
        fitted += history.n_events;
        training[kept++] = history;
    }
    self->histories += (int64_t)count;
    self->training_histories += (int64_t)kept;
    self->training_events += (int64_t)events;
    self->fitted_events += (int64_t)fitted;
    return self->scheme->observe(ctx, self->fit, worker, training, kept);
}

static const char *untrained_cause(const evt_layouts *layouts) {
    bool runs = layouts->spec->scheme->by_run;
    if (layouts->splits.lookup)
        return runs ? "the table of splits puts none of the runs in 'train'"
                    : "the table of splits puts none of the entities in 'train'";
    if (runs)
        return "no run falls in the split 'train'; give it a larger share, change `seed`, or give "
               "a table of splits";
    return "no entity falls in the split 'train'; give it a larger share, or change `seed`";
}

static evtok_status check_fitted(evt_context *ctx, const fitter *self) {
    const char *cause = NULL;
    if (self->histories == 0) {
        cause = "no row is left";
    } else if (self->training_histories == 0) {
        cause = untrained_cause(self->ledger.layouts);
    } else if (self->training_events > 0 && self->fitted_events == 0) {
        cause = "every training event is after `fit_until`";
    }
    return cause ? evt_fail_empty(ctx, &self->ledger, "fit on", cause) : EVTOK_OK;
}

/* Statistics may hold a fifth of the cap, and never need much more than the records take. */
static size_t statistics_memory(const evt_context *ctx, const evt_build *build) {
    const evt_shard_range *ranges = build->ranges.data;
    size_t records = 0;
    for (size_t i = 0; i < build->ranges.size / sizeof *ranges; i++)
        records += ranges[i].range.size;
    size_t cap = ctx->memory && ctx->memory->cap > 0 ? ctx->memory->cap : SIZE_MAX;
    return evt_min(cap / 5, 4 * records + EVT_MIB);
}

static evtok_status run(evt_context *ctx, fitter *self, evt_build *build) {
    size_t statistics = statistics_memory(ctx, build);
    self->sweep.shared_size = statistics + statistics / 2;
    for (size_t i = 0; i < build->layouts.n_dictionaries; i++) {
        size_t n_codes = evt_dictionary_codes(&build->layouts.dictionaries[i]);
        self->sweep.worker_size += n_codes * sizeof(int64_t);
    }
    EVT_TRY(evt_sweep_plan(ctx, &self->sweep));

    size_t n_workers = self->sweep.n_workers;
    self->training = evt_alloc_zeroed(ctx, n_workers, sizeof *self->training);
    if (!self->training) return EVTOK_NO_MEMORY;
    evt_fit_setting setting = {&build->layouts, build->scratch, n_workers,
                               statistics,      build->options, &build->splits};
    EVT_TRY(self->scheme->fit_new(ctx, &self->fit, &setting));
    EVT_TRY(evt_ledger_make(ctx, &self->ledger, &build->layouts));
    evt_ledger_add(&self->ledger, &build->ledger);
    EVT_TRY(evt_sweep_run(ctx, &self->sweep, &self->ledger));
    EVT_TRY(check_fitted(ctx, self));
    while (self->scheme->observes_again && self->scheme->observes_again(self->fit))
        EVT_TRY(evt_sweep_run(ctx, &self->sweep, &self->ledger));

    /* A vocabulary takes many times its counts while it is sorted, written and read back. */
    size_t merging = evt_min(MERGE_SIZE, statistics) + 32 * self->sweep.worker_size;
    /* What training on text takes is not known beforehand, so it gets all that it could need. */
    if (evt_layouts_have_texts(&build->layouts)) merging += 3 * statistics;
    EVT_TRY(evt_pile_make_room(ctx, build->pile, merging));
    return evt_tokenizer_from_fit(ctx, &build->fitted, build->spec, self->fit);
}

evtok_status evt_fit(evt_context *ctx, evt_build *build) {
    fitter self = {.sweep = {.build = build, .step = "fit", .visit = observe, .state = &self},
                   .scheme = evt_scheme_of(build->spec)};
    evtok_status status = run(ctx, &self, build);
    build->tokenizer = build->fitted;
    self.scheme->fit_free(self.fit);
    for (size_t i = 0; self.training && i < self.sweep.n_workers; i++)
        evt_buffer_free(&self.training[i]);
    evt_free(self.training);
    evt_ledger_free(&self.ledger);
    evt_sweep_free(&self.sweep);
    return status;
}
