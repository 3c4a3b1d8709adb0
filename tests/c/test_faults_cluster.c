/* Each allocation and each backend call fails in turn, in a cluster's tasks and in its driver. */
#include <stdio.h>

#include "pipeline/cluster/driver.h"
#include "pipeline/cluster/task.h"
#include "support/faults.h"
#include "support/shop_scene.h"

#define PATH_SIZE 1024

typedef struct {
    shop_scene scene;
    evtok_cluster cluster;
    char out[PATH_SIZE], round[PATH_SIZE];
    int64_t count, index;
    uint64_t attempt_id; /* Of the first attempt at that task that got by. */
} trial;

static evtok_status start(void *state, const char *round, int64_t count, evtok_error *error) {
    (void)error;
    trial *self = state;
    assert_in_range(snprintf(self->round, PATH_SIZE, "%s", round), 1, PATH_SIZE - 1);
    self->count = count;
    return EVTOK_OK;
}

static void stop(void *state) {
    ((trial *)state)->count = 0;
}

static evtok_status drive(evt_context *ctx, void *state) {
    trial *self = state;
    evtok_options options = self->scene.options;
    options.cluster = &self->cluster;
    evtok_status status = evt_build_on_cluster(ctx, self->scene.spec, self->out, NULL, &options);
    assert_int_equal(self->count, 0);
    return status;
}

static void begin(trial *self, shop_scheme scheme, const char *bucket) {
    *self = (trial){.cluster = {sizeof(evtok_cluster), self, 2, start, NULL, .stop = stop}};
    shop_scene_begin(&self->scene, scheme,
                     scheme == SHOP_FEATURES ? "output: {format: parquet}" : "output: {shards: 2}",
                     8);
    flaky_backend_allow_seeking(&self->scene.flaky);
    assert_in_range(snprintf(self->out, PATH_SIZE, "%s%s", bucket, self->scene.out), 1,
                    PATH_SIZE - 1);
}

/* ---- The tasks ---- */

static evtok_status attempt_task(evt_context *ctx, void *state) {
    trial *self = state;
    uint64_t attempt_id;
    evtok_status status =
        evt_task_run(ctx, &attempt_id, self->round, self->index, &self->scene.options);
    assert_int_equal(attempt_id != 0, status == EVTOK_OK);
    if (!self->attempt_id) self->attempt_id = attempt_id;
    return status;
}

/* The build goes on among all that the failed attempts have left. */
static evtok_status sweep_round(void *state, uint64_t *attempt_ids, evtok_error *error) {
    (void)error;
    trial *self = state;
    const fault_sweep faults = {&self->scene.flaky, attempt_task, NULL, self, 11, 2};
    for (self->index = 0; self->index < self->count; self->index++) {
        self->attempt_id = 0;
        fail_each_allocation(&faults);
        fail_each_call(&faults);
        attempt_ids[self->index] = self->attempt_id;
    }
    return EVTOK_OK;
}

static void sweep_tasks(shop_scheme scheme, const char *bucket) {
    trial self;
    begin(&self, scheme, bucket);
    self.cluster.wait = sweep_round;
    evt_context ctx = {.backend = &self.scene.flaky.backend};
    assert_ok(&ctx, drive(&ctx, &self));
    assert_string_equal(sandbox_names(self.scene.box, "out"),
                        sandbox_names(self.scene.box, "plain"));
    if (*bucket) {
        /* Shards have other names there, so the manifests differ. */
        evtok_dataset *dataset;
        assert_ok(&ctx, evt_dataset_open(&ctx, &dataset, self.out));
        const evt_manifest *got = &dataset->manifest, *wanted = &self.scene.dataset->manifest;
        assert_int_equal(got->n_shards, wanted->n_shards);
        for (size_t i = 0; i < got->n_shards; i++)
            assert_int_equal(got->shards[i].checksum, wanted->shards[i].checksum);
        evtok_dataset_free(dataset);
    } else {
        shop_check_build(&self.scene, EVTOK_OK);
    }
    shop_scene_end(&self.scene);
}

static void test_tasks_on_a_disk(void **state) {
    (void)state;
    for (shop_scheme scheme = 0; scheme < SHOP_SCHEMES; scheme++)
        sweep_tasks(scheme, "");
}

static void test_tasks_in_a_bucket(void **state) {
    (void)state;
    sweep_tasks(SHOP_KVT, FLAKY_BUCKET);
}

/* ---- The driver ---- */

static evtok_status run_round(void *state, uint64_t *attempt_ids, evtok_error *error) {
    const trial *self = state;
    for (int64_t i = 0; i < self->count; i++)
        EVT_TRY(evtok_task_run(&attempt_ids[i], self->round, i, &self->scene.options, error));
    return EVTOK_OK;
}

static void check_build(void *state, evtok_status status) {
    shop_check_build(&((trial *)state)->scene, status);
}

static void test_the_driver(void **state) {
    (void)state;
    for (shop_scheme scheme = 0; scheme < SHOP_SCHEMES; scheme++) {
        trial self;
        begin(&self, scheme, "");
        self.cluster.wait = run_round;
        const fault_sweep faults = {&self.scene.flaky, drive, check_build, &self, 17, 3};
        fail_each_allocation(&faults);
        assert_true(fail_each_call(&faults) > 0);
        shop_scene_end(&self.scene);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tasks_on_a_disk),
        cmocka_unit_test(test_tasks_in_a_bucket),
        cmocka_unit_test(test_the_driver),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
