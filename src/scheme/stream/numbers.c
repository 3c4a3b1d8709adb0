#include "scheme/stream/numbers.h"

#include "stats/edges.h"

/* A rare value takes the nearest level. Where most are rare, that would lose too much, and the
 * group gets bins instead. */
static evtok_status fit_levels(evt_context *ctx, evt_number_fit *task, const evt_stream_fit *fit,
                               evt_arena *arena) {
    evt_levels levels = evt_groups_levels(&fit->groups, task->group);
    size_t count = EVT_N_ITEMS(levels), kept = 0;
    if (!task->may_have_levels || count > (size_t)fit->options->level_threshold) return EVTOK_OK;
    double *values = evt_arena_alloc(ctx, arena, count, sizeof *values);
    if (!values) return EVTOK_NO_MEMORY;
    int64_t balance = 0;
    for (const evt_level *level = levels.data; level < levels.data + count; level++) {
        bool common = level->tally.entities >= (int64_t)evt_stream_floor(fit);
        if (common) values[kept++] = level->value;
        balance += common ? level->tally.entities : -level->tally.entities;
    }
    task->n_held = (int64_t)(count - kept);
    task->fitted = balance >= 0;
    task->coding = (evt_coding){EVT_LEVELS, .points = {values, kept}};
    return EVTOK_OK;
}

/* How many edges, or bounds of a scaling, would lie beyond the reach. */
static evtok_status count_beyond(evt_context *ctx, int64_t *out, const evt_stream_options *options,
                                 evt_sorted values, evt_reach reach) {
    evt_clip clip = evt_stream_clip(options);
    size_t count = 2;
    double *cuts = evt_alloc(ctx, (size_t)options->n_bins + 1, sizeof *cuts);
    if (!cuts) return EVTOK_NO_MEMORY;
    cuts[0] = evt_quantile(values.values, values.count, clip.low);
    cuts[1] = evt_quantile(values.values, values.count, clip.high);
    evtok_status status = EVTOK_OK;
    if (!options->continuous)
        status = evt_find_edges(ctx, cuts, &count, values, (size_t)options->n_bins, clip);
    for (size_t i = 0; status == EVTOK_OK && i < count; i++)
        *out += cuts[i] < reach.low || cuts[i] > reach.high;
    evt_free(cuts);
    return status;
}

/* Numbers beyond the reach count as its ends. So whatever is computed from them stays within it. */
static evtok_status fit_sample(evt_context *ctx, evt_number_fit *task, const evt_stream_fit *fit,
                               evt_arena *arena, evt_buffer *sample) {
    evt_reach reach;
    size_t floor = evt_stream_floor(fit);
    EVT_TRY(evt_reservoirs_finish_with_reach(ctx, fit->groups.samples, task->group, floor, sample,
                                             &reach));
    double *values = sample->data;
    evt_sorted sorted = {values, sample->size / sizeof *values};
    task->n_held = 0;
    if (task->only_mean && sorted.count == 0) return EVTOK_OK;
    if (floor > 1) {
        if (evt_reach_is_empty(reach)) return EVTOK_OK;
        if (!task->only_mean)
            EVT_TRY(count_beyond(ctx, &task->n_held, fit->options, sorted, reach));
        for (size_t i = 0; values[i] < reach.low; i++)
            values[i] = reach.low;
        for (size_t i = sorted.count - 1; values[i] > reach.high; i--)
            values[i] = reach.high;
    }
    task->fitted = true;
    if (task->only_mean) {
        double sum = 0;
        for (size_t i = 0; i < sorted.count; i++)
            sum += values[i];
        task->mean = sum / (double)sorted.count;
        return EVTOK_OK;
    }
    return evt_coding_fit(ctx, &task->coding, &task->sound, arena, fit->options, sorted,
                          task->distribution);
}

static evtok_status run_task(evt_context *ctx, void *state, size_t index, size_t worker) {
    evt_number_fitter *self = state;
    evt_number_fit *task = &self->tasks[index];
    self->meter.done++;
    task->sound = true;
    EVT_TRY(fit_levels(ctx, task, self->fit, &self->arenas[worker]));
    if (task->fitted) return EVTOK_OK;
    evt_buffer sample = {0};
    evtok_status status = fit_sample(ctx, task, self->fit, &self->arenas[worker], &sample);
    evt_buffer_free(&sample);
    return status;
}

static size_t cost_of_task(const void *state, size_t index) {
    const evt_number_fitter *self = state;
    return evt_reservoirs_cost(self->fit->groups.samples, self->tasks[index].group);
}

evtok_status evt_fit_numbers(evt_context *ctx, evt_number_fitter *fitter, evt_number_fit *tasks,
                             size_t count) {
    const evt_fit_setting *setting = &fitter->fit->setting;
    if (count == 0) return EVTOK_OK;
    if (!fitter->arenas)
        fitter->arenas = evt_alloc_zeroed(ctx, setting->n_workers, sizeof *fitter->arenas);
    if (!fitter->arenas) return EVTOK_NO_MEMORY;
    fitter->tasks = tasks;
    fitter->meter.step = "merge";
    fitter->meter.total += (int64_t)count;
    return evt_job_run(ctx, &(evt_job){.n_tasks = count,
                                       .n_workers = setting->n_workers,
                                       .run = run_task,
                                       .state = fitter,
                                       .cost = cost_of_task,
                                       .budget = evt_memory_left(ctx) / 2,
                                       .meter = &fitter->meter,
                                       .options = setting->options});
}

void evt_number_fitter_free(evt_number_fitter *fitter) {
    for (size_t i = 0; fitter->arenas && i < fitter->fit->setting.n_workers; i++)
        evt_arena_free(&fitter->arenas[i]);
    evt_free(fitter->arenas);
}
