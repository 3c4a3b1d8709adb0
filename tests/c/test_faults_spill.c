/* Each allocation and each backend call fails in turn, in builds that spill.
 *
 * Data that outgrows a real cap is too large to build thousands of times. So an executor runs the
 * plan's steps, and makes memory scarce around them. */
#include "pipeline/plan.h"
#include "support/faults.h"
#include "support/shop_scene.h"

/* With this cap, each file of LONG_FILE rows fills a block. */
#define SMALL_CAP (4 * EVT_MIB)
#define LONG_FILE 900

/* With this little left under the cap, a reader may start but may keep no chunk. */
#define LARGE_CAP (512 * EVT_MIB)
#define LEFT (48 * EVT_MIB)

#define ROOM_FOR_SAMPLES 256
#define LIMITS "max_events: 4, min_events: 2"

typedef struct {
    evt_executor executor;
    shop_scene scene;
    bool merging; /* Chunks pile up and are spilled together, instead of one by one. */
    bool spilled_samples;
} trial;

static uint64_t scratch_size(const evt_build *build) {
    return evt_scratch_claim(build->partitions.scratch, 0);
}

/* Start the fit again, with almost no room for its statistics. */
static evtok_status starve_fitter(evt_context *ctx, evt_build *build) {
    evt_fitter *fitter = &build->fitter;
    evt_inputs *inputs = &build->inputs;
    EVT_TRY(evt_need_fitter(ctx, build));
    fitter->scheme->destroy(fitter->fit);
    fitter->fit = NULL;
    /* The dictionaries are full from the start, so that every category is carried. */
    for (size_t i = 0; i < inputs->layouts.n_dictionaries; i++) {
        evt_dictionary *dictionary = &inputs->layouts.dictionaries[i];
        dictionary->is_full = dictionary->shared_size != NULL;
    }
    evt_fit_setting setting = {&inputs->layouts, build->partitions.scratch, fitter->n_workers,
                               ROOM_FOR_SAMPLES, inputs->options,           &inputs->splits,
                               &fitter->floor,   &fitter->vocabulary,       .parent = NULL};
    return fitter->scheme->create(ctx, &fitter->fit, &setting);
}

static evtok_status read_and_merge(evt_context *ctx, trial *self, evt_build *build) {
    ctx->memory->cap = SMALL_CAP;
    EVT_TRY(evt_run_step(ctx, build, EVT_STEP_READ, NULL));
    ctx->memory->cap = LARGE_CAP;
    evt_chunk_store *store = build->partitions.store;
    uint64_t before = scratch_size(build);
    self->spilled_samples = before > 0;
    assert_true(evt_chunk_store_merge(ctx, store, 0).n_series > 1);
    EVT_TRY(evt_chunk_store_make_room(ctx, store, SIZE_MAX));
    assert_int_equal(evt_chunk_store_merge(ctx, store, 0).n_series, 1);
    assert_true(scratch_size(build) > before);
    return EVTOK_OK;
}

static evtok_status read_and_spill(evt_context *ctx, evt_build *build) {
    EVT_TRY(evt_memory_reserve(ctx, LARGE_CAP - LEFT));
    evtok_status status = evt_run_step(ctx, build, EVT_STEP_READ, NULL);
    evt_memory_release(ctx, LARGE_CAP - LEFT);
    EVT_TRY(status);
    assert_null(evt_chunk_store_merge(ctx, build->partitions.store, 0).series->data);
    return EVTOK_OK;
}

/* Under `max_events`, a range this large is trimmed as it is loaded. */
static void overstate_ranges(evt_partitions *partitions) {
    evt_shard_range *ranges = partitions->ranges.data;
    for (size_t i = 0; i < evt_count_ranges(partitions); i++)
        ranges[i].size += 2 * EVT_RANGE_SIZE;
}

static evtok_status run_step(evt_context *ctx, evt_executor *executor, evt_build *build,
                             evt_plan_step step) {
    trial *self = (trial *)executor;
    if (step == EVT_STEP_READ) {
        EVT_TRY(starve_fitter(ctx, build));
        return self->merging ? read_and_merge(ctx, self, build) : read_and_spill(ctx, build);
    }
    if (step == EVT_STEP_ENCODE) overstate_ranges(&build->partitions);
    /* Under this cap a run is too large to group, and has several segments. */
    if (step == EVT_STEP_ENCODE && self->merging &&
        build->tokenizer->scheme->encoding->encode_large)
        ctx->memory->cap = SMALL_CAP;
    uint64_t before = scratch_size(build);
    EVT_TRY(evt_run_step(ctx, build, step, NULL));
    self->spilled_samples |= scratch_size(build) > before; /* No chunk is left to spill. */
    return EVTOK_OK;
}

static evtok_status attempt(evt_context *ctx, void *state) {
    trial *self = state;
    ctx->memory->cap = LARGE_CAP;
    self->spilled_samples = false;
    evt_build build = {.path = self->scene.out};
    evt_build_init(&build, EVT_GOAL_DATASET, self->scene.spec, &self->scene.options);
    return evt_build_end(ctx, &build, evt_run_plan(ctx, &build, &self->executor));
}

static void check(void *state, evtok_status status) {
    shop_check_build(&((trial *)state)->scene, status);
}

/* Returns whether a whole build is known to have spilled samples too. */
static bool sweep(shop_scheme scheme, const char *keys, bool merging) {
    trial self = {{run_step}, .merging = merging};
    shop_scene_begin(&self.scene, scheme, keys, merging ? LONG_FILE : 8);
    const fault_sweep faults = {&self.scene.flaky, attempt, check, &self, 11, 5};
    assert_true(fail_each_call(&faults) > 0);
    fail_each_allocation(&faults);
    shop_scene_end(&self.scene);
    return self.spilled_samples;
}

static void test_merging_chunks_into_scratch_space(void **state) {
    (void)state;
    assert_true(sweep(SHOP_KVT, "output: {shards: 1}", true));
    assert_true(sweep(SHOP_STREAM, "output: {shards: 1}", true));
    sweep(SHOP_FEATURES, "output: {format: parquet}", true);
}

static void test_spilling_while_reading(void **state) {
    (void)state;
    assert_true(sweep(SHOP_KVT, LIMITS ", output: {layout: long}", false));
    assert_true(sweep(SHOP_STREAM, LIMITS, false));
    sweep(SHOP_FEATURES, "output: {format: parquet}", false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_merging_chunks_into_scratch_space),
        cmocka_unit_test(test_spilling_while_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
