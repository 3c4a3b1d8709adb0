#include "pipeline/update/jobs.h"

#include "base/parallel.h"
#include "pipeline/update/adding.h"
#include "pipeline/update/erasing.h"

/* ---- Running ---- */

typedef struct {
    evt_rewrite *rewrite;
    size_t first;
    const char *folder;
    evt_meter meter;
} running;

/* A stored row group is held as the backend's batch and as rows, and a new one with room to grow.
 * An append has a row group of new rows too. */
static size_t cost_of_job(const void *state, size_t task) {
    const running *self = state;
    const evt_rewrite *rewrite = self->rewrite;
    const evt_shard_job *job = &rewrite->jobs.data[self->first + task];
    size_t cost = evt_output_allowance(self->folder) + (rewrite->spec ? 6 * EVT_RANGE_SIZE : 0);
    return cost + (job->shard == EVT_NO_SHARD ? 0 : evt_shard_cost(rewrite->stored, job->shard, 4));
}

static evtok_status run_job(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    running *self = state;
    evt_rewriter rewriter;
    evt_rewriter_init(&rewriter, self->rewrite, self->first + task, self->folder);
    evtok_status status = self->rewrite->spec ? evt_add_to_shard(ctx, &rewriter)
                                              : evt_erase_from_shard(ctx, &rewriter);
    self->meter.done++;
    self->meter.rows += rewriter.outcome->after.counts.events;
    evt_rewriter_free(ctx, &rewriter);
    return status;
}

evtok_status evt_run_jobs(evt_context *ctx, evt_rewrite *rewrite, size_t first, size_t end,
                          const char *folder, const evtok_options *options) {
    if (first == end) return EVTOK_OK;
    running self = {rewrite, first, folder, {.step = "rewrite", .total = (int64_t)(end - first)}};
    return evt_job_run(ctx, &(evt_job){.n_tasks = end - first,
                                       .n_workers = evt_min((size_t)options->threads, end - first),
                                       .run = run_job,
                                       .state = &self,
                                       .cost = cost_of_job,
                                       .budget = evt_memory_left(ctx),
                                       .meter = &self.meter,
                                       .options = options});
}

/* ---- To a task ---- */

void evt_jobs_save(evt_serializer *out, const evt_rewrite *rewrite) {
    evt_serialize_number(out, evt_manifest_checksum(&rewrite->stored->manifest));
    evt_serialize_buffer(out, &rewrite->jobs.bytes);
    evt_serialize_buffer(out, &rewrite->keys.bytes);
    evt_serialize_table(out, &rewrite->ids);
    evt_patterns_save(out, &rewrite->patterns);
    evt_serialize_str(out, evt_str_of(rewrite->added_folder ? rewrite->added_folder : ""));
    evt_serialize_number(out, EVT_N_ITEMS(rewrite->added));
    for (size_t i = 0; i < EVT_N_ITEMS(rewrite->added); i++)
        evt_shard_entry_save(out, &rewrite->added.data[i]);
}

evtok_status evt_jobs_take(evt_context *ctx, evt_rewrite *rewrite, evt_deserializer *in) {
    uint64_t number;
    EVT_TRY(evt_deserialize_number(ctx, in, &number));
    if (number != evt_manifest_checksum(&rewrite->stored->manifest))
        return EVT_FAIL(ctx, EVTOK_IO, EVT_TAKEN_OVER, rewrite->stored->path);
    EVT_TRY(evt_deserialize_buffer(ctx, in, &rewrite->jobs.bytes));
    EVT_TRY(evt_deserialize_buffer(ctx, in, &rewrite->keys.bytes));
    EVT_TRY(evt_deserialize_table(ctx, in, &rewrite->ids));
    EVT_TRY(evt_patterns_meet_saved(ctx, &rewrite->patterns, &rewrite->arena, in));
    EVT_TRY(evt_deserialize_name(ctx, in, &rewrite->arena, &rewrite->added_folder));
    EVT_TRY(evt_deserialize_number(ctx, in, &number));
    for (evt_shard_entry entry; number > 0; number--) {
        EVT_TRY(evt_shard_entry_take(ctx, &entry, &rewrite->arena, in));
        EVT_TRY(EVT_APPEND(ctx, rewrite->added, entry));
    }
    return evt_rewrite_ready(ctx, rewrite);
}

/* ---- Back to the driver ---- */

static size_t count_field_counts(const evt_rewrite *rewrite) {
    return rewrite->stored->manifest.n_splits * rewrite->tokenizer->n_fields;
}

void evt_outcomes_save(evt_serializer *out, const evt_rewrite *rewrite, size_t first, size_t end) {
    evt_serialize(out, (uint64_t[]){first, end}, 2 * sizeof(uint64_t));
    evt_serialize(out, rewrite->outcomes + first, (end - first) * sizeof *rewrite->outcomes);
    evt_serialize(out, rewrite->field_counts,
                  count_field_counts(rewrite) * sizeof *rewrite->field_counts);
    evt_serialize(out, rewrite->dropped, EVT_MAX_SOURCES * sizeof *rewrite->dropped);
    evt_serialize(out, rewrite->found, rewrite->ids.count);
    evt_serialize_buffer(out, &rewrite->erased_events.bytes);
    evt_serialize_number(out, EVT_N_ITEMS(rewrite->written));
    for (size_t i = 0; i < EVT_N_ITEMS(rewrite->written); i++) {
        const evt_written_shard *written = &rewrite->written.data[i];
        evt_serialize(out, (uint64_t[]){written->job, written->position}, 2 * sizeof(uint64_t));
        evt_shard_entry_save(out, &written->entry);
    }
}

static evtok_status add_saved_counts(evt_context *ctx, evt_rewrite *rewrite, evt_deserializer *in) {
    for (size_t i = 0; i < count_field_counts(rewrite); i++) {
        evt_field_counts counts;
        EVT_TRY(evt_deserialize(ctx, in, &counts, sizeof counts));
        evt_field_counts_add(&rewrite->field_counts[i], &counts, 1);
    }
    for (size_t i = 0; i < EVT_MAX_SOURCES; i++) {
        uint64_t dropped;
        EVT_TRY(evt_deserialize_number(ctx, in, &dropped));
        rewrite->dropped[i] += (int64_t)dropped;
    }
    for (size_t i = 0; i < rewrite->ids.count; i++) {
        uint8_t found;
        EVT_TRY(evt_deserialize(ctx, in, &found, sizeof found));
        rewrite->found[i] |= found != 0;
    }
    return EVTOK_OK;
}

evtok_status evt_outcomes_add_saved(evt_context *ctx, evt_rewrite *rewrite, evt_deserializer *in) {
    uint64_t jobs[2], left;
    evt_str events;
    EVT_TRY(evt_deserialize(ctx, in, jobs, sizeof jobs));
    if (jobs[0] > jobs[1] || jobs[1] > EVT_N_ITEMS(rewrite->jobs))
        return evt_deserializer_refuse(ctx, in);
    EVT_TRY(evt_deserialize(ctx, in, rewrite->outcomes + jobs[0],
                            (jobs[1] - jobs[0]) * sizeof *rewrite->outcomes));
    EVT_TRY(add_saved_counts(ctx, rewrite, in));
    EVT_TRY(evt_deserialize_str(ctx, in, &events));
    EVT_TRY(evt_buffer_append(ctx, &rewrite->erased_events.bytes, events.data, events.size));
    EVT_TRY(evt_deserialize_number(ctx, in, &left));
    for (; left > 0; left--) {
        uint64_t place[2];
        evt_shard_entry entry;
        EVT_TRY(evt_deserialize(ctx, in, place, sizeof place));
        if (place[0] >= jobs[1]) return evt_deserializer_refuse(ctx, in);
        EVT_TRY(evt_shard_entry_take(ctx, &entry, &rewrite->arena, in));
        EVT_TRY(
            evt_rewrite_add_shard(ctx, rewrite, (evt_written_shard){place[0], place[1], entry}));
    }
    return EVTOK_OK;
}
