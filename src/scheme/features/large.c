#include "scheme/features/large.h"

/* A segment may be twice the average, and is held with its entities and their members. */
#define SEGMENTS_FOR_EACH_WORKER 4

evtok_status evt_run_large_step(evt_context *ctx, evt_large_run *run, evt_job job) {
    if (job.n_workers == 0) job.n_workers = run->n_workers;
    job.meter = run->work->meter;
    job.options = run->work->options;
    evt_turns_begin(&run->turns);
    evtok_status status = evt_job_run(ctx, &job);
    evt_turns_end(&run->turns);
    for (evt_large_worker *own = run->workers; own < run->workers + run->n_workers; own++) {
        evt_features_worker_release(own->run.own);
        for (size_t i = 0; i < EVT_COUNT_OF(own->buffers); i++)
            evt_buffer_free(&own->buffers[i]);
    }
    return status;
}

evtok_status evt_load_segment(evt_context *ctx, const evt_large_run *run,
                              const evt_large_worker *own, size_t segment) {
    evt_segment *out = &own->run.own->segment;
    evt_segment_clear(out);
    EVT_TRY(evt_spool_load(ctx, run->events, segment, &out->records));
    size_t count = evt_spool_rank(run->events, segment + 1) - evt_spool_rank(run->events, segment);
    evt_keyed *order = EVT_EXTEND(ctx, out->order, count);
    if (!order) return EVTOK_NO_MEMORY;
    for (size_t i = 0, at = 0; i < count; i++) {
        const evt_spooled_event *head = (const evt_spooled_event *)((char *)out->records.data + at);
        order[i] = (evt_keyed){((const evt_coded_event *)(head + 1))->index, at + sizeof *head};
        at += evt_record_size(head->size);
    }
    EVT_TRY(evt_sort_keyed(ctx, order, count, &out->spare));
    for (size_t i = 0; i < count; i++) {
        evt_coded_event *event = evt_segment_event(out, i);
        const evt_spooled_event *head = (const evt_spooled_event *)event - 1;
        size_t size = evt_event_size(event);
        evt_str references = {(const char *)event + size, head->size - sizeof *head - size};
        EVT_TRY(evt_segment_name_entities(ctx, out, event, references));
    }
    EVT_TRY(evt_segment_sort_by_seq(ctx, out));
    return evt_segment_group(ctx, out, run->encoder->kind_views);
}

static void begin_run(evt_large_run *run, uint32_t code) {
    const evt_splits *splits = run->work->splits;
    evt_str name = {0};
    size_t split = 0;
    if (code > 0) name = evt_dictionary_value(run->encoder->layouts->shared[EVT_RUN], code);
    if (code > 0 && splits) split = evt_split_of(splits, evt_entity_of_text(name));
    for (size_t i = 0; i < run->n_workers; i++) {
        evt_run_worker worker = {run->encoder, &run->work->writers[i], &run->encoder->workers[i],
                                 name, split};
        run->workers[i] = (evt_large_worker){worker, .index = i};
    }
    run->code = code;
    run->n_events = 0;
    run->plan = (evt_group_plan){0};
}

/* A partition seldom has more than one run. Small ones beside the large go the same way. */
static evtok_status encode_runs(evt_context *ctx, evt_large_run *run) {
    evtok_status status = EVTOK_OK;
    for (uint32_t code = 0; status == EVTOK_OK && code != UINT32_MAX;) {
        begin_run(run, code);
        status = evt_divide_events(ctx, run, &code);
        if (status == EVTOK_OK && run->events) status = evt_plan_histories(ctx, run);
        if (status == EVTOK_OK && run->events) status = evt_write_row_groups(ctx, run);
        evt_spool_free(&run->events);
        evt_spool_free(&run->routes);
        evt_buffer_free(&run->plan.groups.bytes);
    }
    return status;
}

evtok_status evt_features_encode_large(evt_context *ctx, void *state, const evt_shared_work *work) {
    /* The other half of what is left is for the spools. */
    size_t fitting = evt_memory_left(ctx) / 2 / (SEGMENTS_FOR_EACH_WORKER * evt_segment_size(ctx));
    size_t n_workers = evt_max(evt_min(work->n_workers, fitting), 1);
    evt_large_run *run = evt_alloc(ctx, 1, sizeof *run + n_workers * sizeof(evt_large_worker));
    if (!run) return EVTOK_NO_MEMORY;
    *run = (evt_large_run){work, state, (evt_large_worker *)(run + 1), .n_workers = n_workers};
    evtok_status status = encode_runs(ctx, run);
    evt_free(run);
    return status;
}
