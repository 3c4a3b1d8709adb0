/* Each allocation and each call to a stream fails in turn, while rows in memory are encoded. */
#include "base/hash.h"
#include "pipeline/build.h"
#include "pipeline/serve.h"
#include "support/faults.h"
#include "support/shop_scene.h"

typedef struct {
    shop_scene scene;
    const evtok_spec *spec;
    const evtok_batching *batching; /* NULL: rows are served, and no batch. */
    uint64_t checksum;              /* Of the last rows that were served. */
    uint64_t wanted;
} trial;

/* Of the numbers in a column; a string's or a list's offsets stand for its shape. */
static uint64_t hash_column(const struct ArrowSchema *layout, const struct ArrowArray *array,
                            uint64_t seed) {
    size_t count = (size_t)array->length;
    if (count == 0) return seed;
    bool list = strcmp(layout->format, "+l") == 0, text = *layout->format == 'u';
    size_t width = list || strchr("ifu", *layout->format) ? 4 : 8;
    seed = evt_hash(array->buffers[1], (count + (list || text)) * width, seed);
    if (text)
        return evt_hash(array->buffers[2], ((const uint32_t *)array->buffers[1])[count], seed);
    return list ? hash_column(layout->children[0], array->children[0], seed) : seed;
}

static evtok_status serve_batch(evt_context *ctx, trial *self, const evtok_options *options) {
    evtok_batch *batch = NULL;
    EVT_TRY(evt_serve_batch(ctx, &batch, self->scene.dataset->tokenizer, self->spec, self->batching,
                            options));
    const evtok_tensor *ends = evtok_batch_tensor(batch, "cu_seqlens");
    assert_true(ends->shape[0] > SHOP_ENTITIES);
    self->checksum = evt_hash(ends->data, (size_t)ends->shape[0] * sizeof(int32_t), 0);
    evtok_batch_free(batch);
    return EVTOK_OK;
}

static evtok_status serve(evt_context *ctx, void *state) {
    trial *self = state;
    struct ArrowArrayStream stream;
    flaky_stream(&stream, &self->scene.flaky, &self->scene.table);
    evtok_options options = self->scene.options;
    options.data = &(evtok_data){"log", &stream};
    options.n_data = 1;
    struct ArrowSchema schema = {0};
    struct ArrowArray rows = {0};
    evtok_status status = self->batching
                              ? serve_batch(ctx, self, &options)
                              : evt_build_table(ctx, &schema, &rows, self->scene.dataset->tokenizer,
                                                self->spec, &options);
    stream.release(&stream);
    if (status != EVTOK_OK || self->batching) {
        assert_true(!schema.release && !rows.release);
        return status;
    }
    assert_true(rows.length >= SHOP_ENTITIES);
    self->checksum = 0;
    for (int64_t i = 0; i < rows.n_children; i++)
        self->checksum = hash_column(schema.children[i], rows.children[i], self->checksum);
    rows.release(&rows);
    schema.release(&schema);
    return EVTOK_OK;
}

static void check(void *state, evtok_status status) {
    const trial *self = state;
    if (status == EVTOK_OK) assert_int_equal(self->checksum, self->wanted);
}

static void sweep(shop_scheme scheme, const char *keys, bool with_spec,
                  const evtok_batching *batching) {
    trial self = {.batching = batching};
    shop_scene_begin(&self.scene, scheme, keys, 8);
    if (with_spec) self.spec = self.scene.spec;
    evt_context ctx = {0};
    assert_ok(&ctx, serve(&ctx, &self));
    self.wanted = self.checksum;
    const fault_sweep faults = {&self.scene.flaky, serve, check, &self, .stride = 1};
    assert_true(fail_each_call(&faults) > 0);
    fail_each_allocation(&faults);
    shop_scene_end(&self.scene);
}

static void test_serving_with_a_tokenizer_alone(void **state) {
    (void)state;
    for (shop_scheme scheme = 0; scheme < SHOP_SCHEMES; scheme++)
        sweep(scheme, "output: {format: arrow}", false, NULL);
}

static void test_serving_with_a_spec(void **state) {
    (void)state;
    sweep(SHOP_KVT, "max_events: 4, min_events: 2, output: {layout: long}", true, NULL);
    sweep(SHOP_STREAM, "max_events: 4, min_events: 2", true, NULL);
    sweep(SHOP_FEATURES, "output: {format: arrow}", true, NULL);
}

static void test_serving_a_batch(void **state) {
    (void)state;
    evtok_batching batching = EVTOK_BATCHING_INIT;
    batching.at = "2100-01-01";
    batching.event_timestamps = 1;
    for (shop_scheme scheme = 0; scheme < SHOP_SCHEMES; scheme++) {
        batching.close = scheme == SHOP_STREAM ? EVTOK_CLOSE_GAP : EVTOK_CLOSE_NONE;
        sweep(scheme, "output: {format: arrow}", scheme == SHOP_STREAM, &batching);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_serving_with_a_tokenizer_alone),
        cmocka_unit_test(test_serving_with_a_spec),
        cmocka_unit_test(test_serving_a_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
