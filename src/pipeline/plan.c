#include "pipeline/plan.h"

#include "dataset/overwrite.h"
#include "group/doubts.h"
#include "pipeline/encode.h"
#include "pipeline/split_leaks.h"
#include "pipeline/times.h"
#include "pipeline/update/closing.h"
#include "pipeline/update/jobs.h"
#include "pipeline/update/new_inputs.h"
#include "read/convert/placeholders.h"
#include "scheme/tokenizer_file.h"

void evt_build_init(evt_build *build, evt_goal goal, const evtok_spec *spec,
                    const evtok_options *options) {
    build->goal = goal;
    build->inputs.spec = spec;
    build->inputs.options = options;
    build->inputs.serving = goal == EVT_GOAL_TABLE;
    if (goal == EVT_GOAL_DATASET) build->tokenizer = options->tokenizer;
    if (build->update) evt_update_take_options(build->update, &build->inputs);
}

evtok_status evt_build_end(evt_context *ctx, evt_build *build, evtok_status status) {
    /* A task of a cluster watches only its own files, and only while it runs. */
    if (build->stage) status = evt_watch_check(ctx, build->inputs.file_set.watch, status);
    if (evt_splits_check(ctx, &build->inputs.splits) != EVTOK_OK) status = EVTOK_IO;
    if (status == EVTOK_NO_MEMORY) evt_blame_inputs(ctx, &build->inputs);
    evt_device_close(build->device);
    evt_result_free(&build->result);
    evt_fitter_free(&build->fitter);
    evt_partitions_clear(&build->partitions);
    evt_scratch_free(build->partitions.scratch);
    evt_inputs_free(&build->inputs);
    evtok_tokenizer_free(build->owned[0]);
    evtok_tokenizer_free(build->owned[1]);
    if (build->update) evt_update_free(ctx, build->update);
    if (!build->stage) return status;
    if (status == EVTOK_OK) status = evt_check_cancel(ctx);
    if (status == EVTOK_OK && (!build->update || build->update->changed))
        status = evt_stage_commit(ctx, build->stage);
    evt_stage_free(build->stage);
    return status;
}

/* ---- Opening ---- */

static bool needs_fitting(const evt_build *build) {
    return build->goal != EVT_GOAL_ROWS && !build->tokenizer;
}

static evtok_status choose_tokenizer(evt_context *ctx, evt_build *build) {
    const evtok_spec *spec = build->inputs.spec;
    if (needs_fitting(build) && spec->frozen) {
        EVT_TRY(evt_tokenizer_from_fit(ctx, &build->owned[0], spec, NULL));
        build->tokenizer = build->owned[0];
        build->origin = EVT_TOKENIZER_FROZEN;
    }
    if (!build->tokenizer || build->adapted || build->tokenizer->spec == spec) return EVTOK_OK;
    return evt_tokenizer_adapt(ctx, &build->tokenizer, &build->owned[1], spec);
}

static evtok_status claim_path(evt_context *ctx, evt_build *build) {
    const evt_inputs *inputs = &build->inputs;
    EVT_TRY(evt_dataset_stage(ctx, &build->stage, build->path, inputs->spec, inputs->options,
                              build->update != NULL));
    build->folder = evt_stage_folder(build->stage);
    if (!inputs->spec || !inputs->spec->output.metadata) return EVTOK_OK;
    return evt_check_metadata(ctx, inputs->spec, build->folder);
}

/* The dataset is opened under the claim, so that no other build's commit is lost. */
static evtok_status open_stored(evt_context *ctx, evt_build *build) {
    if (build->path) {
        EVT_TRY(evt_dataset_require(ctx, build->path));
        EVT_TRY(claim_path(ctx, build));
    }
    EVT_TRY(evt_update_open(ctx, build->update, &build->inputs));
    build->tokenizer = build->update->options.tokenizer;
    return EVTOK_OK;
}

evtok_status evt_build_open(evt_context *ctx, evt_build *build) {
    EVT_TRY(build->update ? open_stored(ctx, build) : choose_tokenizer(ctx, build));
    if (build->path && !build->stage) EVT_TRY(claim_path(ctx, build));
    if (!build->inputs.spec) return EVTOK_OK;
    const char *tmp = build->inputs.options->tmp;
    if (!tmp && build->stage) tmp = evt_stage_scratch_folder(build->stage);
    if (!build->inputs.serving) EVT_TRY(evt_scratch_new(ctx, &build->partitions.scratch, tmp));
    EVT_TRY(evt_inputs_open(ctx, &build->inputs, build->tokenizer, build->partitions.scratch));
    if (build->update) return evt_update_join(ctx, build->update, &build->inputs);
    if (needs_fitting(build)) EVT_TRY(evt_check_can_fit(ctx, &build->inputs));
    if (build->inputs.parent) return evt_check_splits_to_extend(ctx, &build->inputs);
    /* A task of a cluster has no stage, and its driver has checked. */
    if (!build->stage || !build->tokenizer) return EVTOK_OK;
    return evt_check_splits_to_build(ctx, &build->inputs, build->tokenizer);
}

/* This comes first, so that a missing GPU costs no read and touches no dataset. */
static evtok_status open_device(evt_context *ctx, evt_build *build, bool on_cluster) {
    if (build->update || (build->goal != EVT_GOAL_DATASET && build->goal != EVT_GOAL_TABLE))
        return EVTOK_OK;
    int index;
    EVT_TRY(evt_device_parse(ctx, &index, build->inputs.options->device));
    if (index == EVT_NO_DEVICE && !build->device_table) return EVTOK_OK;
    if (index == EVT_NO_DEVICE)
        return EVT_FAIL(ctx, EVTOK_USAGE, "rows can stay only on a GPU; set the device to 'cuda'");
    const evt_scheme *scheme = evt_scheme_of(build->inputs.spec);
    if (!scheme->encoding->program_device) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the scheme '%s' runs only on the CPU; leave --device out",
                        scheme->rules.name);
    }
    if (on_cluster)
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "a cluster's tasks run only on the CPU; leave --device out");
    return evt_device_open(ctx, &build->device, index);
}

static evtok_status settle_dates(evt_context *ctx, evt_build *build) {
    evt_layouts *layouts = &build->inputs.layouts;
    const evtok_tokenizer *saved = build->tokenizer ? build->tokenizer : build->inputs.parent;
    if (!evt_choose_date_rules(layouts, saved)) return EVTOK_OK;
    /* A request's few rows prove nothing, and a summary gives times as they are written. */
    if (build->goal == EVT_GOAL_TABLE || build->goal == EVT_GOAL_ROWS) {
        evt_default_date_rules(layouts,
                               build->goal == EVT_GOAL_TABLE ? EVT_MOVE_DATES : EVT_MOVE_NONE);
        return EVTOK_OK;
    }
    EVT_TRY(evt_inputs_probe_dates(ctx, &build->inputs));
    if (!build->tokenizer) return EVTOK_OK;
    /* A source is new to a saved tokenizer. The dataset's copy must serve it as it is built. */
    EVT_TRY(evt_tokenizer_with_date_rules(ctx, &build->owned[0], build->tokenizer, layouts));
    build->tokenizer = build->owned[0];
    return EVTOK_OK;
}

/* ---- The steps ---- */

bool evt_fits_while_reading(const evt_build *build) {
    /* Only grouping finds an entity that has two profiles, and a fit alone would never group. */
    if (build->goal == EVT_GOAL_TOKENIZER && evt_spec_has_profile(build->inputs.spec)) return false;
    if (evt_splits_want_order(&build->inputs.splits)) return false;
    return needs_fitting(build) && evt_can_fit_while_reading(&build->inputs);
}

evtok_status evt_need_fitter(evt_context *ctx, evt_build *build) {
    if (build->fitter.inputs) return EVTOK_OK;
    return evt_fitter_begin(ctx, &build->fitter, &build->inputs, build->partitions.scratch);
}

void evt_set_fitted(evt_build *build, evtok_tokenizer *fitted) {
    build->tokenizer = build->owned[0] = fitted;
    build->origin = EVT_TOKENIZER_FITTED;
}

static evtok_status merge(evt_context *ctx, evt_build *build) {
    bool again;
    EVT_TRY(evt_fitter_end_pass(ctx, &build->fitter, &again));
    if (again) return EVTOK_OK;
    evtok_tokenizer *fitted;
    evtok_status status = evt_fitter_finish(ctx, &fitted, &build->fitter, &build->partitions);
    if (status == EVTOK_NO_MEMORY)
        build->inputs.blamed = evt_blame_vocabulary(ctx, &build->fitter.vocabulary);
    EVT_TRY(status);
    evt_set_fitted(build, fitted);
    evt_fitter_free(&build->fitter);
    return EVTOK_OK;
}

static evtok_status make_sink(evt_context *ctx, evt_sink **out, evt_build *build) {
    evt_encode_result *result = &build->result;
    result->device = build->device;
    if (build->device_table)
        return evt_device_sink_new(ctx, out, result, &build->partitions, build->device_table);
    if (build->table) return evt_table_sink_new(ctx, out, result, &build->partitions, build->table);
    if (evt_units_have_files(&build->inputs))
        return evt_run_sink_new(ctx, out, result, build->folder);
    return evt_shard_sink_new(ctx, out, result, &build->partitions, build->folder);
}

static evtok_status encode(evt_context *ctx, evt_build *build) {
    evt_sink *sink = NULL;
    evtok_status status = make_sink(ctx, &sink, build);
    if (status == EVTOK_OK) status = evt_encode(ctx, &build->result, &build->partitions, sink);
    if (sink) sink->destroy(sink);
    return status;
}

evtok_status evt_run_step(evt_context *ctx, evt_build *build, evt_plan_step step,
                          const evt_parts *share) {
    if (step == EVT_STEP_HASH)
        return evt_hash_spans(ctx, &build->inputs.spans, build->inputs.options);
    if (step == EVT_STEP_ENCODE) return encode(ctx, build);
    if (step == EVT_STEP_REWRITE) {
        evt_rewrite *rewrite = &build->update->rewrite;
        return evt_run_jobs(ctx, rewrite, 0, EVT_N_ITEMS(rewrite->jobs), build->folder,
                            build->inputs.options);
    }
    bool fitting = step != EVT_STEP_READ || evt_fits_while_reading(build);
    if (fitting) EVT_TRY(evt_need_fitter(ctx, build));
    if (step == EVT_STEP_FIT) return evt_fitter_scan(ctx, &build->fitter, &build->partitions);
    if (step == EVT_STEP_MERGE) return merge(ctx, build);
    return evt_read(ctx, &build->partitions, &build->inputs, fitting ? &build->fitter : NULL,
                    share);
}

/* ---- The plan ---- */

static evtok_status run(evt_context *ctx, evt_build *build, evt_executor *executor,
                        evt_plan_step step) {
    if (executor) return executor->run(ctx, executor, build, step);
    return evt_run_step(ctx, build, step, NULL);
}

static evtok_status digest_files(evt_context *ctx, evt_build *build, evt_executor *executor) {
    evt_inputs *inputs = &build->inputs;
    EVT_TRY(evt_inputs_digest(ctx, inputs));
    if (EVT_N_ITEMS(inputs->spans) > 0) EVT_TRY(run(ctx, build, executor, EVT_STEP_HASH));
    evt_digests_finish(inputs->digests, &inputs->spans);
    return EVTOK_OK;
}

static evtok_status read_inputs(evt_context *ctx, evt_build *build, evt_executor *executor) {
    evt_inputs *inputs = &build->inputs;
    evt_update *update = build->update;
    if (build->goal == EVT_GOAL_DATASET)
        EVT_TRY(evt_watch_check(ctx, inputs->file_set.watch, digest_files(ctx, build, executor)));
    if (update) EVT_TRY(evt_choose_new_files(ctx, update, inputs));
    if (inputs->all_known) return EVTOK_OK;
    EVT_TRY(run(ctx, build, executor, EVT_STEP_READ));
    if (update) EVT_TRY(evt_check_new_tables(ctx, update, inputs));
    if (inputs->all_known) return EVTOK_OK;
    evt_row_counter_warn(&inputs->row_counter, &inputs->file_set, inputs->options);
    evt_warn_of_placeholders(&inputs->row_counter, &inputs->file_set, inputs->options);
    return EVTOK_OK;
}

static evtok_status encode_inputs(evt_context *ctx, evt_build *build, evt_executor *executor) {
    evt_inputs *inputs = &build->inputs;
    EVT_TRY(
        evt_result_make(ctx, &build->result, inputs, build->tokenizer, evt_count_shards(inputs)));
    if (inputs->all_known) return EVTOK_OK;
    if (evt_rows_await_merging(inputs))
        EVT_TRY(evt_stage_aside_folder(ctx, &build->folder, build->stage));
    EVT_TRY(run(ctx, build, executor, EVT_STEP_ENCODE));
    bool appending = build->update != NULL;
    if (appending) EVT_TRY(evt_refuse_overlap(ctx, &inputs->row_counter, &inputs->file_set));
    evt_warn_of_doubts(&inputs->row_counter, &inputs->file_set, appending, inputs->options);
    return evt_result_warn(ctx, &build->result);
}

/* `result` is an append's, and else NULL. */
static evtok_status update_stored(evt_context *ctx, evt_build *build, evt_executor *executor,
                                  evt_encode_result *result) {
    evt_update *update = build->update;
    EVT_TRY(result ? evt_update_plan_append(ctx, update, result, build->folder)
                   : evt_update_plan_erasure(ctx, update));
    build->folder = evt_stage_folder(build->stage);
    if (EVT_N_ITEMS(update->rewrite.jobs) > 0) EVT_TRY(run(ctx, build, executor, EVT_STEP_REWRITE));
    return evt_close_update(ctx, update, result, build->stage);
}

evtok_status evt_run_plan(evt_context *ctx, evt_build *build, evt_executor *executor) {
    EVT_TRY(open_device(ctx, build, executor != NULL));
    EVT_TRY(evt_build_open(ctx, build));
    if (!build->inputs.spec) return update_stored(ctx, build, executor, NULL);
    EVT_TRY(settle_dates(ctx, build));
    EVT_TRY(read_inputs(ctx, build, executor));

    for (bool observed = evt_fits_while_reading(build); needs_fitting(build); observed = false) {
        if (!observed) EVT_TRY(run(ctx, build, executor, EVT_STEP_FIT));
        EVT_TRY(run(ctx, build, executor, EVT_STEP_MERGE));
    }
    if (build->goal == EVT_GOAL_ROWS || build->goal == EVT_GOAL_TOKENIZER) return EVTOK_OK;

    EVT_TRY(encode_inputs(ctx, build, executor));
    if (build->goal == EVT_GOAL_TABLE) return EVTOK_OK;
    if (build->update) return update_stored(ctx, build, executor, &build->result);
    return evt_close_dataset(ctx, &build->result, build->origin, build->folder);
}
