#include "pipeline/cluster/driver.h"

#include "base/machine.h"
#include "pipeline/cluster/exchange.h"
#include "pipeline/cluster/hashing.h"
#include "pipeline/cluster/result_serialize.h"
#include "pipeline/update/jobs.h"
#include "scheme/tokenizer_file.h"
#include "store/object_store.h"
#include "store/path.h"

typedef struct {
    evt_executor executor;
    evtok_options options;
    evt_dispatch dispatch;
    evt_exchange exchange;
    /* The attempt ids whose statistics add up to those of the current pass of the fit. */
    EVT_BUFFER_OF(uint64_t) observers;
    size_t group_size; /* How many of them each task of the next sum or merge takes. */
    size_t n_adopted;
} driver;

/* ---- Reading ---- */

static evtok_status list_files(evt_context *ctx, evt_round *round, const evt_file_set *file_set) {
    evt_catalog files = {0};
    evt_serializer_create(ctx, &files.out,
                          evt_path_join(ctx, &round->arena, round->folder, "files"));
    for (size_t i = 0; i < file_set->n_files; i++)
        evt_inspected_save_name(evt_catalog_add(&files), &file_set->files[i]);
    return evt_catalog_finish(&files, &round->numbers.files_index, EVTOK_OK);
}

/* Before the first round. */
static evtok_status prepare_folder(evt_context *ctx, evt_round *round, evt_build *build) {
    const evtok_tokenizer *given = build->inputs.spec ? build->inputs.options->tokenizer : NULL;
    EVT_TRY(evt_stage_work_folder(ctx, &round->folder, build->stage));
    if (build->update) {
        EVT_TRY(evt_folder_canonical(ctx, &round->dataset, &round->arena, build->path));
        /* It may have gained the rules for a source's dates. */
        if (given) given = build->tokenizer;
    }
    round->numbers.tokenizer_is_given = given != NULL;
    return given ? evt_round_put_tokenizer(ctx, round, given) : EVTOK_OK;
}

static evtok_status read_sources(evt_context *ctx, driver *self, evt_build *build) {
    if (build->update)
        self->dispatch.round.numbers.first_new_profile = build->update->histories.first_new_profile;
    EVT_TRY(list_files(ctx, &self->dispatch.round, &build->inputs.file_set));
    return evt_exchange_read(ctx, &self->exchange, &self->observers.bytes);
}

/* ---- Fitting ---- */

static evtok_status take_observers(evt_context *ctx, driver *self) {
    const evt_buffer *attempt_ids = &self->dispatch.attempt_ids.bytes;
    self->observers.bytes.size = 0;
    return evt_buffer_append(ctx, &self->observers.bytes, attempt_ids->data, attempt_ids->size);
}

static evtok_status assign_groups(evt_context *ctx, void *state, evt_catalog *tasks) {
    (void)ctx;
    const driver *self = state;
    size_t count = EVT_N_ITEMS(self->observers);
    for (size_t first = 0; first < count; first += self->group_size) {
        evt_str group = {(const char *)(self->observers.data + first),
                         evt_min(self->group_size, count - first) * sizeof(uint64_t)};
        evt_serialize_str(evt_catalog_add(tasks), group);
    }
    return EVTOK_OK;
}

static evtok_status sum(evt_context *ctx, driver *self, size_t group_size) {
    self->group_size = group_size;
    EVT_TRY(evt_dispatch_round(ctx, &self->dispatch, EVT_ROUND_SUM, assign_groups, self));
    return take_observers(ctx, self);
}

/* A merge's notes are its warnings, an empty text, and the tokenizer's, which may be empty too. */
static evtok_status take_merged(evt_context *ctx, void *state, evt_deserializer *in) {
    evt_build *build = state;
    evt_str text;
    do {
        EVT_TRY(evt_deserialize_str(ctx, in, &text));
        if (text.size > 0) evt_warn(build->inputs.options, "%.*s", (int)text.size, text.data);
    } while (text.size > 0);
    EVT_TRY(evt_deserialize_str(ctx, in, &text));
    if (text.size == 0) return EVTOK_OK;
    evtok_tokenizer *fitted;
    EVT_TRY(evt_tokenizer_parse(ctx, &fitted, text, EVT_TOKENIZER_FILE));
    evt_set_fitted(build, fitted);
    return EVTOK_OK;
}

static evtok_status merge(evt_context *ctx, driver *self, evt_build *build) {
    evt_dispatch *dispatch = &self->dispatch;
    size_t count = EVT_N_ITEMS(self->observers);
    if (count > EVT_MOST_FILES_READ) EVT_TRY(sum(ctx, self, evt_group_size(count)));
    count = self->group_size = EVT_N_ITEMS(self->observers);
    EVT_TRY(evt_dispatch_round(ctx, dispatch, EVT_ROUND_MERGE, assign_groups, self));
    EVT_TRY(evt_dispatch_collect(ctx, dispatch, take_merged, build));
    if (build->tokenizer) return evt_round_put_tokenizer(ctx, &dispatch->round, build->tokenizer);
    /* Every task of the next pass starts from what this one saw, so that is put in one file. */
    if (count > 1) EVT_TRY(sum(ctx, self, count));
    return EVT_APPEND(ctx, dispatch->round.passes, *self->observers.data);
}

/* ---- The encoding tasks' files ---- */

static evtok_status move_in(evt_context *ctx, evt_dispatch *dispatch, uint64_t attempt_id,
                            const char *name) {
    evt_arena *arena = &dispatch->round.arena;
    const char *folder = evt_round_path(ctx, arena, &dispatch->round, attempt_id, "");
    const char *from = folder ? evt_path_join(ctx, arena, folder, name) : NULL;
    const char *to = evt_path_join(ctx, arena, dispatch->build->folder, name);
    if (!from || !to) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_check_cancel(ctx));
    return evt_file_move(ctx, from, to);
}

static evtok_status adopt(evt_context *ctx, void *state, evt_deserializer *in) {
    driver *self = state;
    evt_dispatch *dispatch = &self->dispatch;
    uint64_t attempt_id = dispatch->attempt_ids.data[self->n_adopted++];
    evt_encode_result *result = &dispatch->build->result;
    size_t shard = EVT_N_ITEMS(result->shards);
    size_t file = EVT_N_ITEMS(result->files);
    EVT_TRY(evt_result_add_saved(ctx, result, in));
    const evt_shard_entry *shards = result->shards.data;
    for (; shard < EVT_N_ITEMS(result->shards); shard++) {
        if (!evt_is_placed_shard(shards[shard].path))
            EVT_TRY(move_in(ctx, dispatch, attempt_id, shards[shard].path));
    }
    const evt_file_entry *files = result->files.data;
    for (; file < EVT_N_ITEMS(result->files); file++)
        EVT_TRY(move_in(ctx, dispatch, attempt_id, files[file].path));
    return EVTOK_OK;
}

/* ---- Rewriting ---- */

static evtok_status assign_jobs(evt_context *ctx, void *state, evt_catalog *tasks) {
    (void)ctx;
    const evt_dispatch *dispatch = state;
    size_t count = EVT_N_ITEMS(dispatch->build->update->rewrite.jobs);
    size_t n_tasks = evt_min((size_t)dispatch->cluster.n_tasks, count);
    for (size_t task = 0; task < n_tasks; task++) {
        uint64_t jobs[] = {task * count / n_tasks, (task + 1) * count / n_tasks};
        evt_serialize(evt_catalog_add(tasks), jobs, sizeof jobs);
    }
    return EVTOK_OK;
}

static evtok_status adopt_rewritten(evt_context *ctx, void *state, evt_deserializer *in) {
    driver *self = state;
    evt_rewrite *rewrite = &self->dispatch.build->update->rewrite;
    uint64_t attempt_id = self->dispatch.attempt_ids.data[self->n_adopted++];
    size_t next = EVT_N_ITEMS(rewrite->written);
    EVT_TRY(evt_outcomes_add_saved(ctx, rewrite, in));
    for (; next < EVT_N_ITEMS(rewrite->written); next++) {
        const char *name = rewrite->written.data[next].entry.path;
        if (!evt_is_placed_shard(name)) EVT_TRY(move_in(ctx, &self->dispatch, attempt_id, name));
    }
    return EVTOK_OK;
}

static evtok_status rewrite_shards(evt_context *ctx, driver *self) {
    evt_dispatch *dispatch = &self->dispatch;
    EVT_TRY(evt_dispatch_round(ctx, dispatch, EVT_ROUND_REWRITE, assign_jobs, dispatch));
    self->n_adopted = 0;
    return evt_dispatch_collect(ctx, dispatch, adopt_rewritten, self);
}

/* ---- The steps ---- */

/* Run the step's rounds, and bring the build to where running it here would have. */
static evtok_status run_step(evt_context *ctx, evt_executor *executor, evt_build *build,
                             evt_plan_step step) {
    driver *self = (driver *)executor;
    if (!self->dispatch.round.folder) EVT_TRY(prepare_folder(ctx, &self->dispatch.round, build));
    if (step == EVT_STEP_HASH) return evt_hash_on_cluster(ctx, &self->dispatch);
    if (step == EVT_STEP_REWRITE) return rewrite_shards(ctx, self);
    if (step == EVT_STEP_READ) return read_sources(ctx, self, build);
    if (step == EVT_STEP_MERGE) return merge(ctx, self, build);
    evt_round_kind kind = step == EVT_STEP_FIT ? EVT_ROUND_FIT : EVT_ROUND_ENCODE;
    EVT_TRY(evt_dispatch_round(ctx, &self->dispatch, kind, evt_exchange_assign, &self->exchange));
    if (step == EVT_STEP_FIT) return take_observers(ctx, self);
    return evt_dispatch_collect(ctx, &self->dispatch, adopt, self);
}

/* ---- The build ---- */

static evtok_status take_cluster(evt_context *ctx, evtok_cluster *out,
                                 const evtok_options *requested) {
    EVT_TRY(evt_take_struct(ctx, out, sizeof *out, requested->cluster, "EVTOK_CLUSTER_INIT"));
    if (!out->start || !out->wait || !out->stop)
        return EVT_FAIL(ctx, EVTOK_USAGE, "a cluster needs `start`, `wait` and `stop`");
    if (out->n_tasks < 1 || out->n_tasks > EVT_MAX_TASKS)
        return EVT_FAIL(ctx, EVTOK_USAGE, "the number of tasks must be from 1 to 4,096");
    if (out->tasks_per_machine < 0)
        return EVT_FAIL(ctx, EVTOK_USAGE, "a cluster's `tasks_per_machine` is negative");
    if (requested->n_data == 0) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "workers cannot read '%s', a table in this process; write it to a file, and "
                    "give its `path`",
                    requested->data[0].source);
}

/* The driver too takes its spec from the round, so that it names files as the workers do. */
static evtok_status describe(evt_context *ctx, evt_round *round, const evtok_spec *spec,
                             const evtok_options *requested) {
    round->numbers.threads = (uint64_t)requested->threads;
    round->numbers.memory = (uint64_t)requested->memory;
    round->tmp = requested->tmp ? requested->tmp : "";
    round->origin = round->spec_folder = round->dataset = "";
    if (!spec) return EVTOK_OK;
    round->origin = spec->origin;
    round->spec_text = spec->text;
    return evt_folder_canonical(ctx, &round->spec_folder, &round->arena,
                                spec->folder ? spec->folder : ".");
}

evtok_status evt_build_on_cluster(evt_context *ctx, const evtok_spec *spec, const char *path,
                                  evt_update *update, const evtok_options *requested) {
    driver self = {{run_step}, .options = *requested};
    self.options.threads = (int64_t)evt_default_threads(evt_machine_measure());
    self.options.tmp = NULL; /* That folder is the workers'. */
    evt_build build = {.path = path, .update = update};
    evt_round *round = &self.dispatch.round;
    self.dispatch.build = &build;
    self.exchange.dispatch = &self.dispatch;
    evtok_status status = take_cluster(ctx, &self.dispatch.cluster, requested);
    round->numbers.tasks_per_machine = (uint64_t)self.dispatch.cluster.tasks_per_machine;
    if (status == EVTOK_OK) status = describe(ctx, round, spec, requested);
    if (status == EVTOK_OK) status = evt_round_begin_build(ctx, round, &build, &self.options);
    if (status == EVTOK_OK) status = evt_run_plan(ctx, &build, &self.executor);
    status = evt_build_end(ctx, &build, status);
    evt_buffer_free(&self.observers.bytes);
    evt_exchange_free(&self.exchange);
    evt_buffer_free(&self.dispatch.attempt_ids.bytes);
    evt_round_free(round);
    return status;
}
