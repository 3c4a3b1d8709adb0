/* Counting an epoch's batches, samples and tokens from its plans, without reading any tokens. */
#include "base/parallel.h"
#include "loader/plan.h"

typedef struct {
    evt_epoch epoch;
    _Atomic int64_t units, samples, events, tokens, cut_events, cut_tokens, empty, bucket_places;
} counter;

static void add_plan(counter *self, const evt_block_plan *plan) {
    const evt_planned *samples = plan->samples.data;
    const evt_unit *units = plan->units.data;
    size_t count = EVT_N_ITEMS(plan->samples);
    int64_t events = 0, tokens = 0, cut_events = 0, cut_tokens = 0, places = 0;
    for (size_t i = 0; i < count; i++) {
        events += samples[i].window.end - samples[i].window.first;
        tokens += samples[i].size;
        cut_events += samples[i].cut_events;
        cut_tokens += samples[i].cut_tokens;
    }
    for (size_t i = 0; i < evt_block_plan_units(plan); i++)
        places += (int64_t)(units[i].rows * units[i].length);
    self->units += (int64_t)evt_block_plan_units(plan);
    self->samples += (int64_t)count;
    self->events += events;
    self->tokens += tokens;
    self->cut_events += cut_events;
    self->cut_tokens += cut_tokens;
    self->empty += plan->empty;
    self->bucket_places += places;
}

static evtok_status count_block(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    counter *self = state;
    evt_block_plan plan = {0};
    evtok_status status = evt_plan_block(ctx, &plan, &self->epoch, task);
    if (status == EVTOK_OK) add_plan(self, &plan);
    evt_block_plan_free(&plan);
    return status;
}

static void write_counts(evt_json *json, const counter *self) {
    const evtok_sampler *sampler = self->epoch.sampler;
    int64_t per_batch = (int64_t)evt_units_per_batch(sampler);
    int64_t batches = (self->units + per_batch - 1) / per_batch;
    int64_t places = sampler->mode == EVT_PACKED ? batches * per_batch * (int64_t)sampler->budget
                                                 : self->bucket_places;
    evt_json_open(json, '{');
    evt_json_put_int(json, "batches", batches);
    evt_json_put_int(json, "samples", self->samples);
    evt_json_put_int(json, "events", self->events);
    evt_json_put_int(json, "tokens", self->tokens);
    if (sampler->mode != EVT_FIXED) evt_json_put_int(json, "padding", places - self->tokens);
    evt_json_put_int(json, "cut_events", self->cut_events);
    evt_json_put_int(json, "cut_tokens", self->cut_tokens);
    if (sampler->labelled && !sampler->has_at) {
        evt_json_put_int(json, "labels", sampler->n_labels);
        evt_json_put_int(json, "labels_in_other_splits", sampler->other_splits);
        evt_json_put_int(json, "labels_with_no_history", sampler->no_entity + self->empty);
    } else if (sampler->listed) {
        evt_json_put_int(json, "asked", sampler->n_labels);
        evt_json_put_int(json, "asked_in_other_splits", sampler->other_splits);
        evt_json_put_int(json, "asked_with_no_history", sampler->no_entity + self->empty);
    } else {
        evt_json_put_int(json, "empty_histories", self->empty);
    }
    evt_json_close(json, '}');
}

evtok_status evtok_sampler_count(char **text, const evtok_sampler *sampler, int64_t epoch,
                                 const evtok_options *options, evtok_error *error) {
    evt_context ctx;
    evtok_options chosen;
    evt_text page = {.ctx = &ctx};
    counter self = {0};
    evtok_status status = evt_batch_context(&ctx, &chosen, options, sampler->dataset);
    if (status == EVTOK_OK) status = evt_epoch_make(&ctx, &self.epoch, sampler, epoch);
    if (status == EVTOK_OK)
        status = evt_job_run(&ctx, &(evt_job){evt_sampler_blocks(sampler), (size_t)chosen.threads,
                                              count_block, .state = &self});
    if (status == EVTOK_OK) write_counts(&(evt_json){.text = &page}, &self);
    evt_epoch_free(&self.epoch);
    return evt_context_end(&ctx, evt_text_finish(&page, status, text), error);
}
