#include "pipeline/cluster/dispatch.h"

static evtok_status pass_on(evt_context *ctx, evtok_status status, evtok_error *error) {
    error->message[sizeof error->message - 1] = '\0';
    return status == EVTOK_OK ? status : EVT_FAIL(ctx, status, "%s", error->message);
}

static evtok_status wait_for_all(evt_context *ctx, const evt_dispatch *self, evt_round_kind kind) {
    const evtok_options *options = self->build->inputs.options;
    uint64_t *attempt_ids = self->attempt_ids.data;
    size_t count = EVT_N_ITEMS(self->attempt_ids);
    for (size_t done = 0;;) {
        evtok_progress progress = {evt_round_name(kind), (double)done / (double)count, 0};
        if (options->on_progress) options->on_progress(options->user_data, &progress);
        if (done == count) return EVTOK_OK;
        evtok_error error = {{0}};
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(pass_on(ctx, self->cluster.wait(self->cluster.state, attempt_ids, &error), &error));
        done = 0;
        for (size_t i = 0; i < count; i++)
            done += attempt_ids[i] != 0;
    }
}

static evtok_status write_round(evt_context *ctx, evt_dispatch *self, const char *path,
                                evt_assigner assign, void *state) {
    evt_round *round = &self->round;
    evt_catalog tasks = {0};
    evt_serializer_create(ctx, &tasks.out, evt_arena_printf(ctx, &round->arena, "%s.tasks", path));
    evtok_status status = tasks.out.status;
    if (status == EVTOK_OK) status = assign(ctx, state, &tasks);
    round->numbers.n_tasks = EVT_N_ITEMS(tasks.offsets);
    EVT_TRY(evt_catalog_finish(&tasks, &round->numbers.tasks_index, status));
    return evt_round_write(ctx, round, self->build, path);
}

evtok_status evt_dispatch_round(evt_context *ctx, evt_dispatch *dispatch, evt_round_kind kind,
                                evt_assigner assign, void *state) {
    evt_round *round = &dispatch->round;
    const evtok_cluster *cluster = &dispatch->cluster;
    round->numbers.kind = kind;
    const char *path = evt_arena_printf(ctx, &round->arena, "%s/%zu.%s", round->folder,
                                        dispatch->n_rounds++, evt_round_name(kind));
    if (!path) return EVTOK_NO_MEMORY;
    EVT_TRY(write_round(ctx, dispatch, path, assign, state));
    size_t count = round->numbers.n_tasks;
    dispatch->attempt_ids.bytes.size = 0;
    EVT_TRY(evt_buffer_pad(ctx, &dispatch->attempt_ids.bytes, count * sizeof(uint64_t)));

    evtok_error error = {{0}};
    evtok_status status =
        pass_on(ctx, cluster->start(cluster->state, path, (int64_t)count, &error), &error);
    if (status == EVTOK_OK) status = wait_for_all(ctx, dispatch, kind);
    cluster->stop(cluster->state);
    return status;
}
