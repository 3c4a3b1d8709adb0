/* The second and third steps: statistics from the training histories, merged into a tokenizer. */
#include "pipeline/fit.h"

/* Finishing a sample takes 16 bytes a value; this is room for one of the default size. */
#define MERGE_SIZE (20 * EVT_MIB)

static evtok_status observe(evt_context *ctx, void *state, size_t worker,
                            const evt_history *histories, size_t count) {
    evt_fitter *self = state;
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

static evtok_status check_fitted(evt_context *ctx, evt_fitter *self) {
    const char *cause = NULL;
    if (self->histories == 0) {
        cause = "no row is left";
    } else if (self->training_histories == 0) {
        cause = untrained_cause(self->ledger.layouts);
    } else if (self->training_events > 0 && self->fitted_events == 0) {
        cause = "every training event is after `fit_until`";
    }
    if (!cause) return EVTOK_OK;
    evt_ledger_add(&self->ledger, &self->sweep.build->ledger);
    return evt_fail_empty(ctx, &self->ledger, "fit on", cause);
}

/* Statistics may hold a fifth of the cap, and never need much more than the records take. */
static size_t statistics_memory(const evt_context *ctx, const evt_build *build) {
    const evt_shard_range *ranges = build->ranges.data;
    size_t records = 0;
    for (size_t i = 0; i < build->ranges.size / sizeof *ranges; i++)
        records += ranges[i].range.size;
    size_t cap = ctx->memory && ctx->memory->cap > 0 ? ctx->memory->cap : SIZE_MAX;
    return build->partial ? cap / 5 : evt_min(cap / 5, 4 * records + EVT_MIB);
}

evtok_status evt_fitter_begin(evt_context *ctx, evt_fitter *fitter, evt_build *build) {
    size_t statistics = statistics_memory(ctx, build);
    *fitter = (evt_fitter){.sweep = {.build = build,
                                     .step = "fit",
                                     .shared_size = statistics + statistics / 2,
                                     .visit = observe,
                                     .state = fitter},
                           .scheme = evt_scheme_of(build->spec),
                           .statistics = statistics};
    for (size_t i = 0; i < build->layouts.n_dictionaries; i++) {
        size_t n_codes = evt_dictionary_codes(&build->layouts.dictionaries[i]);
        fitter->sweep.worker_size += n_codes * sizeof(int64_t);
    }
    EVT_TRY(evt_sweep_plan(ctx, &fitter->sweep));

    size_t n_workers = fitter->sweep.n_workers;
    fitter->training = evt_alloc_zeroed(ctx, n_workers, sizeof *fitter->training);
    if (!fitter->training) return EVTOK_NO_MEMORY;
    evt_fit_setting setting = {&build->layouts, build->scratch, n_workers,
                               statistics,      build->options, &build->splits};
    EVT_TRY(fitter->scheme->fit_new(ctx, &fitter->fit, &setting));
    return evt_ledger_make(ctx, &fitter->ledger, &build->layouts);
}

void evt_fitter_free(evt_fitter *fitter) {
    fitter->scheme->fit_free(fitter->fit);
    for (size_t i = 0; fitter->training && i < fitter->sweep.n_workers; i++)
        evt_buffer_free(&fitter->training[i]);
    evt_free(fitter->training);
    evt_ledger_free(&fitter->ledger);
    evt_sweep_free(&fitter->sweep);
}

evtok_status evt_fitter_observe(evt_context *ctx, evt_fitter *fitter) {
    return evt_sweep_run(ctx, &fitter->sweep, &fitter->ledger);
}

evtok_status evt_fitter_save(evt_context *ctx, evt_fitter *fitter, evt_wire_out *out) {
    int64_t counts[] = {fitter->histories, fitter->training_histories, fitter->training_events,
                        fitter->fitted_events};
    evt_wire_put(out, counts, sizeof counts);
    evt_ledger_save(out, &fitter->ledger);
    return fitter->scheme->fit_save(ctx, fitter->fit, out);
}

evtok_status evt_fitter_add(evt_context *ctx, evt_fitter *fitter, evt_wire_in *in) {
    int64_t counts[4];
    EVT_TRY(evt_wire_take(ctx, in, counts, sizeof counts));
    fitter->histories += counts[0];
    fitter->training_histories += counts[1];
    fitter->training_events += counts[2];
    fitter->fitted_events += counts[3];
    EVT_TRY(evt_ledger_add_saved(ctx, &fitter->ledger, in));
    return fitter->scheme->fit_add(ctx, fitter->fit, in);
}

evtok_status evt_fitter_end_pass(evt_context *ctx, evt_fitter *fitter, bool *again) {
    EVT_TRY(check_fitted(ctx, fitter));
    *again = fitter->scheme->observes_again && fitter->scheme->observes_again(fitter->fit);
    return EVTOK_OK;
}

evtok_status evt_fitter_finish(evt_context *ctx, evt_fitter *fitter) {
    evt_build *build = fitter->sweep.build;
    /* A vocabulary takes many times its counts while it is sorted, written and read back. */
    size_t merging = evt_min(MERGE_SIZE, fitter->statistics) + 32 * fitter->sweep.worker_size;
    /* What training on text takes is not known beforehand, so it gets all that it could need. */
    if (evt_layouts_have_texts(&build->layouts)) merging += 3 * fitter->statistics;
    EVT_TRY(evt_pile_make_room(ctx, build->pile, merging));
    EVT_TRY(evt_tokenizer_from_fit(ctx, &build->fitted, build->spec, fitter->fit));
    build->tokenizer = build->fitted;
    return EVTOK_OK;
}

evtok_status evt_fit(evt_context *ctx, evt_build *build) {
    evt_fitter fitter;
    evtok_status status = evt_fitter_begin(ctx, &fitter, build);
    for (bool again = true; status == EVTOK_OK && again;) {
        status = evt_fitter_observe(ctx, &fitter);
        if (status == EVTOK_OK) status = evt_fitter_end_pass(ctx, &fitter, &again);
    }
    if (status == EVTOK_OK) status = evt_fitter_finish(ctx, &fitter);
    evt_fitter_free(&fitter);
    return status;
}
