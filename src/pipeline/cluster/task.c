/* One attempt at one task, on a worker: load what the step needs, run it, and save its results. */
#include "pipeline/cluster/task.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/machine.h"
#include "pipeline/build.h"
#include "pipeline/cluster/exchange.h"
#include "pipeline/cluster/hashing.h"
#include "pipeline/cluster/result_serialize.h"
#include "pipeline/update/jobs.h"
#include "read/plan/origin.h"
#include "store/path.h"

#define LOOK_EVERY_SECONDS 2

typedef struct {
    const char *path; /* Of the round. */
    size_t index;
    uint64_t attempt_id;
    evt_round round;
    evt_build build;
    evt_update update;
    evt_deserializer in; /* The round, and then the task's assignment. */
    evt_serializer notes;
    EVT_BUFFER_OF(uint64_t) observers; /* The attempt ids whose statistics it adds up. */

    evtok_options given, options; /* The caller's, and those that the steps get. */
    evtok_cancel stop;
    time_t looked;
} task;

/* ---- Outliving the build ---- */

/* Schedulers cannot stop a running task, so it looks for itself whether it is still wanted. */
static bool is_orphaned(const task *self) {
    evt_context quiet = {.backend = self->given.backend};
    evt_file_info info;
    return evt_file_stat(&quiet, &info, self->path) == EVTOK_OK && info.kind == EVT_NOTHING;
}

static void watch(void *state, const evtok_progress *progress) {
    task *self = state;
    if (self->given.on_progress) self->given.on_progress(self->given.user_data, progress);
    evt_context caller = {.cancel = self->given.cancel};
    bool due = time(NULL) >= self->looked + LOOK_EVERY_SECONDS;
    if (due) self->looked = time(NULL);
    if (evt_check_cancel(&caller) != EVTOK_OK || (due && is_orphaned(self)))
        evtok_cancel_request(&self->stop);
}

/* ---- Messages ---- */

/* The list of all files is too long for every task to read, and a message needs just one. Any
 * thread may call this. */
static evt_place find_place(const void *state, uint64_t origin) {
    const task *self = state;
    evt_context quiet = {.backend = self->given.backend};
    evt_arena arena = {0};
    evt_deserializer in;
    evt_file file;
    evt_place place;
    const char *path = evt_path_join(&quiet, &arena, self->round.folder, "files");
    uint64_t index = evt_origin_file(self->build.inputs.layouts.sources, origin);
    if (evt_catalog_open(&quiet, &in, path, self->round.numbers.files_index, index) == EVTOK_OK &&
        evt_inspected_take_name(&quiet, &file, &self->build.inputs.layouts, &arena, &in) ==
            EVTOK_OK) {
        place = evt_file_place(&file, evt_origin_record(file.layout, origin));
    } else {
        (void)snprintf(place.text, sizeof place.text, "file %" PRIu64, index + 1);
    }
    evt_deserializer_close(&in);
    evt_arena_free(&arena);
    return place;
}

static void note_warning(void *state, const char *message) {
    task *self = state;
    if (*message) evt_serialize_str(&self->notes, evt_str_of(message));
}

/* ---- Statistics ---- */

static const char *own_path(evt_context *ctx, task *self, const char *suffix) {
    return evt_round_path(ctx, &self->round.arena, &self->round, self->attempt_id, suffix);
}

static evtok_status add_values(evt_context *ctx, void *layouts, evt_deserializer *in) {
    return evt_dictionaries_add_saved(ctx, layouts, false, in);
}

static evtok_status add_observed(evt_context *ctx, void *fitter, evt_deserializer *in) {
    return evt_fitter_add(ctx, fitter, in);
}

/* Make a fitter that has been through the passes so far, and has seen what the observers saw. */
static evtok_status catch_up(evt_context *ctx, task *self) {
    const evt_round *round = &self->round;
    evt_layouts *layouts = &self->build.inputs.layouts;
    evt_fitter *fitter = &self->build.fitter;
    const uint64_t *passes = round->passes.data, *observers = self->observers.data;
    size_t n_passes = EVT_N_ITEMS(round->passes), n_observers = EVT_N_ITEMS(self->observers);
    EVT_TRY(evt_round_visit(ctx, round, passes, n_passes, ".values", add_values, layouts));
    EVT_TRY(evt_round_visit(ctx, round, observers, n_observers, ".values", add_values, layouts));
    EVT_TRY(evt_need_fitter(ctx, &self->build));
    for (size_t pass = 0; pass < n_passes; pass++) {
        bool again;
        EVT_TRY(evt_round_visit(ctx, round, &passes[pass], 1, ".seen", add_observed, fitter));
        EVT_TRY(evt_fitter_end_pass(ctx, fitter, &again));
    }
    return evt_round_visit(ctx, round, observers, n_observers, ".seen", add_observed, fitter);
}

static evtok_status save_observed(evt_context *ctx, task *self) {
    evt_partitions_clear(&self->build.partitions);
    evt_serializer out;
    evt_serializer_create(ctx, &out, own_path(ctx, self, ".values"));
    evt_dictionaries_save(&out, &self->build.inputs.layouts, false);
    EVT_TRY(evt_serializer_finish(&out, EVTOK_OK));
    evt_serializer_create(ctx, &out, own_path(ctx, self, ".seen"));
    if (out.status != EVTOK_OK) return out.status;
    return evt_serializer_finish(&out, evt_fitter_save(ctx, &self->build.fitter, &out));
}

/* ---- The kinds of task ---- */

static evtok_status run_hash(evt_context *ctx, task *self) {
    return evt_run_hasher(ctx, &self->notes, &self->build.inputs, &self->round.arena, &self->in);
}

static evtok_status run_survey(evt_context *ctx, task *self) {
    return evt_run_survey(ctx, &self->notes, &self->build.inputs, &self->in);
}

static evtok_status run_read(evt_context *ctx, task *self) {
    evt_build *build = &self->build;
    EVT_TRY(evt_run_reader(ctx, &self->notes, build, &self->in, own_path(ctx, self, ".chunks")));
    return evt_fits_while_reading(build) ? save_observed(ctx, self) : EVTOK_OK;
}

static evtok_status run_shuffle(evt_context *ctx, task *self) {
    return evt_run_shuffler(ctx, &self->notes, &self->build, &self->round, &self->in,
                            own_path(ctx, self, ".chunks"));
}

static evtok_status run_fit(evt_context *ctx, task *self) {
    EVT_TRY(evt_exchange_load(ctx, &self->build, &self->round, &self->in));
    EVT_TRY(catch_up(ctx, self));
    EVT_TRY(evt_run_step(ctx, &self->build, EVT_STEP_FIT, NULL));
    return save_observed(ctx, self);
}

static evtok_status run_sum(evt_context *ctx, task *self) {
    EVT_TRY(evt_deserialize_buffer(ctx, &self->in, &self->observers.bytes));
    EVT_TRY(catch_up(ctx, self));
    return save_observed(ctx, self);
}

/* See take_merged() in driver.c for its notes. */
static evtok_status run_merge(evt_context *ctx, task *self) {
    evt_build *build = &self->build;
    EVT_TRY(evt_deserialize_buffer(ctx, &self->in, &self->observers.bytes));
    EVT_TRY(catch_up(ctx, self));
    /* These are the only warnings that the driver would not find for itself. */
    self->options.on_warning = note_warning;
    EVT_TRY(evt_run_step(ctx, build, EVT_STEP_MERGE, NULL));
    evt_serialize_str(&self->notes, (evt_str){0});
    evt_serialize_buffer(&self->notes,
                         build->tokenizer ? &build->tokenizer->stored : &(evt_buffer){0});
    return EVTOK_OK;
}

static evtok_status run_encode(evt_context *ctx, task *self) {
    evt_build *build = &self->build;
    evt_inputs *inputs = &build->inputs;
    if (!build->tokenizer) {
        EVT_TRY(
            evt_round_get_tokenizer(ctx, &build->tokenizer, &self->round, self->given.tokenizer));
        build->origin = EVT_TOKENIZER_FITTED;
    }
    EVT_TRY(evt_exchange_load(ctx, build, &self->round, &self->in));
    EVT_TRY(
        evt_result_make(ctx, &build->result, inputs, build->tokenizer, build->partitions.n_shards));
    build->folder = own_path(ctx, self, "");
    if (!build->folder) return EVTOK_NO_MEMORY;
    /* The driver has the counts of the read, and wants only what this task leaves out. */
    evt_row_counter_free(&inputs->row_counter);
    EVT_TRY(evt_row_counter_make(ctx, &inputs->row_counter, &inputs->layouts));
    EVT_TRY(evt_run_step(ctx, build, EVT_STEP_ENCODE, NULL));
    evt_result_save(&self->notes, &build->result);
    return EVTOK_OK;
}

static evtok_status run_rewrite(evt_context *ctx, task *self) {
    evt_rewrite *rewrite = &self->update.rewrite;
    uint64_t jobs[2];
    EVT_TRY(evt_deserialize(ctx, &self->in, jobs, sizeof jobs));
    if (jobs[0] > jobs[1] || jobs[1] > EVT_N_ITEMS(rewrite->jobs))
        return evt_deserializer_refuse(ctx, &self->in);
    const char *folder = own_path(ctx, self, "");
    if (!folder) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_run_jobs(ctx, rewrite, jobs[0], jobs[1], folder, &self->options));
    evt_outcomes_save(&self->notes, rewrite, jobs[0], jobs[1]);
    return EVTOK_OK;
}

static evtok_status run(evt_context *ctx, task *self) {
    static evtok_status (*const kinds[])(evt_context *, task *) = {
        run_hash, run_survey, run_read,   run_shuffle, run_fit,
        run_sum,  run_merge,  run_encode, run_rewrite};
    evt_round *round = &self->round;
    evt_build *build = &self->build;
    if (round->numbers.tokenizer_is_given)
        EVT_TRY(
            evt_round_get_tokenizer(ctx, &self->options.tokenizer, round, self->given.tokenizer));
    self->update.path = round->dataset;
    if (*round->dataset) build->update = &self->update;
    EVT_TRY(evt_round_begin_build(ctx, round, build, &self->options));
    EVT_TRY(evt_round_open_build(ctx, round, build, &self->in));
    build->inputs.file_set.find_place = find_place;
    build->inputs.file_set.state = self;

    evt_deserializer_close(&self->in);
    const char *tasks = evt_arena_printf(ctx, &round->arena, "%s.tasks", self->path);
    EVT_TRY(evt_catalog_open(ctx, &self->in, tasks, round->numbers.tasks_index, self->index));
    if (round->numbers.kind == EVT_ROUND_FIT || round->numbers.kind == EVT_ROUND_SUM)
        return kinds[round->numbers.kind](ctx, self); /* They leave no notes. */
    evt_serializer_create(ctx, &self->notes, own_path(ctx, self, ".notes"));
    EVT_TRY(self->notes.status);
    return evt_serializer_finish(&self->notes, kinds[round->numbers.kind](ctx, self));
}

/* ---- The public call ---- */

/* What the driver set counts before the worker's own choice. */
static evtok_status settle_options(evt_context *ctx, evt_memory *memory, task *self) {
    const evt_round *round = &self->round;
    evtok_options chosen = self->given;
    if (round->numbers.threads > 0) chosen.threads = (int64_t)round->numbers.threads;
    if (round->numbers.memory > 0) chosen.memory = (int64_t)round->numbers.memory;
    if (*round->tmp) chosen.tmp = round->tmp;
    chosen.cancel = &self->stop;
    chosen.on_progress = watch;
    chosen.on_warning = NULL; /* The driver finds the same things to warn of. */
    chosen.user_data = self;
    chosen.n_data = 0;
    chosen.tokenizer = NULL;
    EVT_TRY(evt_build_context(ctx, memory, &self->options, &chosen));
    if (chosen.memory > 0 || round->numbers.tasks_per_machine < 2) return EVTOK_OK;
    memory->cap = evt_max(memory->cap / round->numbers.tasks_per_machine, EVT_MIN_MEMORY);
    self->options.memory = (int64_t)memory->cap;
    return EVTOK_OK;
}

static evtok_status attempt(evt_context *ctx, evt_memory *memory, task *self) {
    EVT_TRY(evt_check_cancel(ctx));
    EVT_TRY(evt_round_read(ctx, &self->round, &self->in, self->path));
    size_t count = self->round.numbers.n_tasks;
    if (self->index >= count)
        return EVT_FAIL(ctx, EVTOK_USAGE, "the round '%s' has %zu tasks", self->path, count);
    EVT_TRY(settle_options(ctx, memory, self));
    EVT_TRY(evt_random_bits(ctx, &self->attempt_id));
    self->attempt_id |= 1; /* 0 stands for none. */

    evtok_status status = evt_build_end(ctx, &self->build, run(ctx, self));
    if (status != EVTOK_OK) {
        evt_set_error(ctx, "%s task %zu of %zu: %s",
                      evt_round_name((evt_round_kind)self->round.numbers.kind), self->index + 1,
                      count, ctx->error.message);
    }
    if (!is_orphaned(self)) return status;
    evt_context quiet = {.backend = ctx->backend};
    evt_stage_clear_work(&quiet, self->round.folder, evt_manifest_list);
    return EVT_FAIL(ctx, EVTOK_CANCELLED, "the build has ended");
}

evtok_status evt_task_run(evt_context *ctx, uint64_t *attempt_id, const char *round, int64_t index,
                          const evtok_options *options) {
    task self = {.path = round, .index = (size_t)index, .given = *options, .looked = time(NULL)};
    evtok_status status = attempt(ctx, ctx->memory, &self);
    evt_deserializer_close(&self.in);
    evt_buffer_free(&self.observers.bytes);
    evt_round_free(&self.round);
    *attempt_id = status == EVTOK_OK ? self.attempt_id : 0;
    return status;
}

evtok_status evtok_task_run(uint64_t *attempt_id, const char *round, int64_t index,
                            const evtok_options *options, evtok_error *error) {
    *attempt_id = 0;
    evt_context ctx;
    evt_memory memory = {0};
    evtok_options given;
    evtok_status status = evt_context_begin_alone(&ctx, &given, options);
    ctx.memory = &memory;
    if (status == EVTOK_OK) {
        memory.pool = given.memory_pool;
        status = evt_task_run(&ctx, attempt_id, round, index, &given);
    }
    return evt_context_end(&ctx, status, error);
}
