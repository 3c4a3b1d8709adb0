/* Counting an epoch's batches, samples and tokens from its plans, without reading any tokens. */
#include "base/parallel.h"
#include "loader/sequence.h"

typedef struct {
    const evtok_sampler *sampler;
    _Atomic int64_t units, samples, events, tokens, cut_events, cut_tokens, empty, bucket_places;
    EVT_BUFFER_OF(int64_t) by_part; /* For a mix: the samples of each. */

    /* The epoch that is being counted. Of a mix's part, only some units may count: those from
     * `first` up to `end`, where `starts` has the first of each block. */
    evt_epoch epoch;
    EVT_BUFFER_OF(size_t) starts;
    size_t first, end;
} counter;

static void add_units(counter *self, const evt_plan *plan, size_t first, size_t end) {
    int64_t count = 0, events = 0, tokens = 0, cut_events = 0, cut_tokens = 0, places = 0;
    for (const evt_unit *unit = plan->units.data + first; unit < plan->units.data + end; unit++) {
        const evt_planned *samples = plan->samples.data + unit->first;
        for (size_t i = 0; i < unit->count; i++) {
            events += samples[i].window.end - samples[i].window.first;
            tokens += samples[i].size;
            cut_events += samples[i].cut_events;
            cut_tokens += samples[i].cut_tokens;
        }
        count += (int64_t)unit->count;
        places += (int64_t)(unit->rows * unit->length);
    }
    self->units += (int64_t)(end - first);
    self->samples += count;
    self->events += events;
    self->tokens += tokens;
    self->cut_events += cut_events;
    self->cut_tokens += cut_tokens;
    self->bucket_places += places;
}

static evtok_status count_block(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    counter *self = state;
    size_t start = self->starts.data ? self->starts.data[task] : 0;
    if (self->starts.data && (start >= self->end || self->starts.data[task + 1] <= self->first))
        return EVTOK_OK;
    evt_plan plan = {0};
    evtok_status status =
        evt_plan_from_outlines(ctx, &plan, evt_shuffle_block_at(&self->epoch, task));
    if (status == EVTOK_OK && evt_plan_units(&plan) > 0)
        add_units(self, &plan, self->first - evt_min(self->first, start),
                  evt_min(self->end - start, evt_plan_units(&plan)));
    self->empty += plan.empty;
    evt_plan_free(&plan);
    return status;
}

static evtok_status list_starts(evt_context *ctx, counter *self) {
    size_t count = evt_sampler_blocks(self->epoch.sampler);
    size_t *starts = evt_buffer_reuse(ctx, &self->starts.bytes, (count + 1) * sizeof *starts);
    if (!starts) return EVTOK_NO_MEMORY;
    starts[0] = 0;
    for (size_t i = 0; i < count; i++) {
        evt_shuffle_block block = evt_shuffle_block_at(&self->epoch, i);
        starts[i + 1] = starts[i] + evt_quota_of(&block).units;
    }
    return EVTOK_OK;
}

static evtok_status count_epoch(evt_context *ctx, counter *self, const evtok_sampler *sampler,
                                int64_t number, size_t n_threads) {
    evt_epoch_free(&self->epoch);
    EVT_TRY(evt_epoch_make(ctx, &self->epoch, sampler, number));
    if (sampler != self->sampler) EVT_TRY(list_starts(ctx, self));
    return evt_job_run(
        ctx, &(evt_job){evt_sampler_blocks(sampler), n_threads, count_block, .state = self});
}

static evtok_status count_part(evt_context *ctx, counter *self, const evt_part_walk *part,
                               size_t n_threads) {
    int64_t before = self->samples, number = part->epoch_number;
    size_t own_units = evt_epoch_units(part->sampler);
    self->first = part->first;
    for (self->end = part->first + part->count; self->first < self->end; self->first = 0) {
        EVT_TRY(count_epoch(ctx, self, part->sampler, number, n_threads));
        self->end -= evt_min(self->end, own_units);
        number = (number + 1) % INT64_MAX;
    }
    int64_t samples = self->samples - before;
    return EVT_APPEND(ctx, self->by_part, samples);
}

/* `out` starts zeroed, and must be freed after a failure too. */
static evtok_status find_sequence(evt_context *ctx, evt_sequence *out, const evtok_sampler *sampler,
                                  int64_t epoch, size_t n_threads) {
    for (size_t i = 0; i < evt_sampler_parts(sampler); i++)
        EVT_TRY(evt_census_take(ctx, evt_sampler_part(sampler, i).sampler, n_threads));
    return evt_sequence_make(ctx, out, sampler, epoch);
}

static evtok_status count_all(evt_context *ctx, counter *self, int64_t epoch, size_t n_threads) {
    if (!self->sampler->parts.data) return count_epoch(ctx, self, self->sampler, epoch, n_threads);
    evt_sequence sequence = {0};
    evtok_status status = find_sequence(ctx, &sequence, self->sampler, epoch, n_threads);
    for (size_t i = 0; status == EVTOK_OK && i < sequence.n_parts; i++)
        status = count_part(ctx, self, &sequence.parts[i], n_threads);
    evt_sequence_free(&sequence);
    return status;
}

static void write_counts(evt_json *json, const counter *self) {
    const evtok_sampler *sampler = self->sampler;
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
    if (sampler->parts.data) {
        evt_json_key(json, "samples_by_dataset");
        evt_json_open_inline(json, '[');
        for (size_t i = 0; i < EVT_N_ITEMS(self->by_part); i++)
            evt_json_int(json, self->by_part.data[i]);
        evt_json_close(json, ']');
    } else if (sampler->labelled && !sampler->has_at) {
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
    counter self = {sampler, .end = SIZE_MAX};
    evtok_status status = evt_batch_context(&ctx, &chosen, options, sampler->dataset);
    if (status == EVTOK_OK) status = count_all(&ctx, &self, epoch, (size_t)chosen.threads);
    if (status == EVTOK_OK) write_counts(&(evt_json){.text = &page}, &self);
    evt_epoch_free(&self.epoch);
    evt_buffer_free(&self.starts.bytes);
    evt_buffer_free(&self.by_part.bytes);
    return evt_context_end(&ctx, evt_text_finish(&page, status, text), error);
}

evtok_status evtok_sampler_length(int64_t *batches, const evtok_sampler *sampler,
                                  const evtok_options *options, evtok_error *error) {
    evt_sequence sequence = {0};
    evt_context ctx;
    evtok_options chosen;
    evtok_status status = evt_batch_context(&ctx, &chosen, options, sampler->dataset);
    if (status == EVTOK_OK)
        status = find_sequence(&ctx, &sequence, sampler, 0, (size_t)chosen.threads);
    *batches = (int64_t)sequence.n_batches;
    evt_sequence_free(&sequence);
    return evt_context_end(&ctx, status, error);
}
