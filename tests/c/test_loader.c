/* The loader under the sanitizers: threads, failing allocations, damaged files, and packing. */
#include <inttypes.h>

#include "loader/loader.h"
#include "loader/packing.h"
#include "scheme/kvt/time_features.h"
#include "scheme/kvt/triples.h"
#include "spec/keys.h"
#include "support/check.h"
#include "support/draw.h"
#include "support/files.h"

#define ENTITIES 200

static const char *const specs[] = {
    "{entity: id, output: {format: arrow, shards: 5}, tokenizer: {cardinality_threshold: 2},"
    " sources: [{path: people.csv, profile: true, categorical: plan, milestones: born},"
    " {path: events.csv, time: at, categorical: kind, text: memo}]}",
    "{scheme: stream, entity: id, output: {format: arrow, shards: 5},"
    " tokenizer: {num_type: continuous, text_mode_threshold: 3},"
    " sources: [{path: people.csv, profile: true, categorical: plan, birth: born},"
    " {path: events.csv, time: at, categorical: kind, text: memo}]}",
    "{scheme: features, output: {format: arrow}, views: {people: id},"
    " sources: [{path: events.csv, run: kind, time: at, references: id, attributes: memo}]}",
};

static const evtok_batching ways[] = {
    {sizeof *ways, .batch_size = 7, .shuffle_groups = 1},
    {sizeof *ways, .max_tokens = 90, .batch_size = 2, .window = EVTOK_SLIDING, .shuffle_groups = 2},
    {sizeof *ways, .max_tokens = 64, .buckets = EVTOK_TWO_BIT_BUCKETS, .window = EVTOK_RANDOM,
     .max_length = 9},
    {sizeof *ways, .batch_size = 6, .crops = 3, .max_events = 4, .event_dropout = 0.4},
    {sizeof *ways, .max_tokens = 200, .window = EVTOK_PROPORTIONAL, .max_length = 40},
};

static evtok_dataset *build(sandbox *box, const char *spec_text) {
    evt_context ctx = {0};
    evt_text text = {.ctx = &ctx};
    uint64_t seed = 3;
    evt_text_printf(&text, "id,at,kind,memo\n");
    for (int i = 0; i < 8 * ENTITIES; i++) {
        int64_t id = i < ENTITIES ? i : draw_between(&seed, 0, ENTITIES / 4);
        evt_text_printf(&text, "%" PRId64 ",%" PRId64 ",k%d,some words %d\n", id,
                        draw_between(&seed, 1600000000, 1700000000), i % 3, i);
    }
    sandbox_write_bytes(box, "events.csv", text.buffer.data, text.buffer.size);
    sandbox_write(box, "people.csv", "id,plan,born\n1,a,1980-06-15\n2,b,\n");
    evt_text_free(&text);

    evtok_spec *spec;
    evtok_dataset *dataset;
    evtok_options options = {sizeof options, .overwrite = 1};
    assert_ok(&ctx, evtok_spec_parse(&spec, spec_text, sandbox_root(box), &ctx.error));
    assert_ok(&ctx, evtok_build(spec, sandbox_path(box, "out"), &options, &ctx.error));
    assert_ok(&ctx, evtok_dataset_open(&dataset, sandbox_path(box, "out"), NULL, &ctx.error));
    evtok_spec_free(spec);
    return dataset;
}

/* Every byte of every array goes in, so that none may be left unset. */
static uint64_t checksum_of(const evtok_batch *batch) {
    static const size_t widths[] = {1, 4, 8, 4, 8, 0};
    uint64_t hash = 0;
    for (const evtok_tensor *tensor = batch->tensors; tensor < batch->tensors + batch->n_tensors;
         tensor++) {
        size_t size = widths[tensor->type];
        for (int i = 0; i < tensor->rank; i++)
            size *= (size_t)tensor->shape[i];
        hash = evt_hash(tensor->data, size, hash);
    }
    return hash;
}

typedef struct {
    const evtok_dataset *dataset;
    const evtok_batching *way;
    evtok_share share;
    int64_t threads;
    uint64_t sum; /* Over the batches that are no fillers. */
    bool mixes;   /* The sampler with itself. */
} reading;

static evtok_status read_all(evt_context *ctx, void *state) {
    reading *self = state;
    evtok_options options = {sizeof options, .threads = self->threads};
    evtok_sampler *sampler, *mix = NULL;
    evtok_loader *loader = NULL;
    evtok_status status = evt_sampler_new(ctx, &sampler, self->dataset, self->way, &options);
    if (status == EVTOK_OK && self->mixes)
        status = evt_sampler_mix(ctx, &mix, (const evtok_sampler *[]){sampler, sampler},
                                 (double[]){3, 1}, 2);
    if (status == EVTOK_OK)
        status = evt_loader_start(ctx, &loader, mix ? mix : sampler, &self->share, &options);
    for (evtok_batch *batch; status == EVTOK_OK;) {
        status = evtok_loader_next(&batch, loader, &ctx->error);
        if (!batch) break;
        if (!*(const bool *)evtok_batch_tensor(batch, "filler")->data)
            self->sum += checksum_of(batch);
        evtok_batch_free(batch);
    }
    evtok_loader_free(loader);
    evtok_sampler_free(mix);
    evtok_sampler_free(sampler);
    return status;
}

static void test_threads_and_ranks_change_no_batch(void **state) {
    evt_context ctx = {0};
    for (size_t scheme = 0; scheme < EVT_COUNT_OF(specs); scheme++) {
        evtok_dataset *dataset = build(*state, specs[scheme]);
        for (const evtok_batching *way = ways; way < ways + EVT_COUNT_OF(ways); way++) {
            reading alone = {dataset, way, EVTOK_SHARE_INIT, 1, .mixes = way->crops > 0};
            reading shared = alone;
            assert_ok(&ctx, read_all(&ctx, &alone));
            for (int64_t i = 0; i < 6; i++) {
                shared.share =
                    (evtok_share){sizeof shared.share, i % 3, 3, i / 3, 2, .prefetch = i};
                shared.threads = 1 + i;
                assert_ok(&ctx, read_all(&ctx, &shared));
            }
            assert_int_equal(shared.sum, alone.sum);
        }
        evtok_dataset_free(dataset);
    }
}

static void test_each_failed_allocation_is_an_error_and_leaks_nothing(void **state) {
    for (size_t scheme = 0; scheme < EVT_COUNT_OF(specs); scheme++) {
        evtok_dataset *dataset = build(*state, specs[scheme]);
        evtok_share share = {sizeof share, .world_size = 9};
        sweep_allocations(read_all, &(reading){dataset, &ways[scheme], share, .threads = 1});
        share.world_size = 99;
        if (scheme == 1)
            sweep_allocations(read_all, &(reading){dataset, &ways[3], share, 1, .mixes = true});
        evtok_dataset_free(dataset);
    }
}

static void test_a_batch_outlives_a_loader_that_was_cancelled(void **state) {
    evtok_dataset *dataset = build(*state, specs[0]);
    evtok_cancel cancel = {0};
    evtok_options options = {sizeof options, .threads = 3, .cancel = &cancel};
    evtok_sampler *sampler;
    evtok_loader *loader;
    evtok_batch *first, *second;
    assert_int_equal(evtok_sampler_new(&sampler, dataset, ways, NULL, NULL), EVTOK_OK);
    assert_int_equal(evtok_loader_start(&loader, sampler, NULL, &options, NULL), EVTOK_OK);
    assert_true(evtok_loader_wait(loader, -1));
    assert_int_equal(evtok_loader_next(&first, loader, NULL), EVTOK_OK);
    uint64_t checksum = checksum_of(first);
    evtok_cancel_request(&cancel);
    assert_int_equal(evtok_loader_next(&second, loader, NULL), EVTOK_CANCELLED);
    evtok_loader_free(loader);
    evtok_sampler_free(sampler);
    evtok_dataset_free(dataset);
    assert_int_equal(checksum_of(first), checksum);
    evtok_batch_free(first);
}

/* A byte that no reader looks at may change unnoticed; but then so does no batch. */
static void test_a_changed_byte_is_an_error_or_harmless(void **state) {
    static const char name[] = "out/data/train/part-00001.arrow";
    evtok_dataset *dataset = build(*state, specs[0]);
    evt_context ctx = {0};
    reading sound = {dataset, ways, EVTOK_SHARE_INIT, .threads = 2};
    assert_ok(&ctx, read_all(&ctx, &sound));
    size_t size, refused = 0;
    char *bytes = (char *)sandbox_read(*state, name, &size);
    uint64_t seed = 1;
    for (int64_t i = 0; i < 600; i++) {
        int64_t last = (int64_t)size - 1,
                at = draw_between(&seed, i % 3 == 0 ? last - 200 : 0, i % 3 == 1 ? 4000 : last);
        char before = bytes[at];
        bytes[at] = (char)(before ^ 1 << i % 8);
        sandbox_write_bytes(*state, name, bytes, size);
        bytes[at] = before;
        reading damaged = {dataset, ways, EVTOK_SHARE_INIT, .threads = 2};
        evtok_status status = read_all(&ctx, &damaged);
        assert_true(status == EVTOK_OK ? damaged.sum == sound.sum : status == EVTOK_INVALID);
        refused += status != EVTOK_OK;
    }
    assert_in_range(refused, 100, 600);
    evtok_dataset_free(dataset);
}

static void test_packing_places_each_item_once_and_overfills_no_bin(void **state) {
    (void)state;
    enum { MOST = 200 };
    evt_context ctx = {0};
    uint64_t seed = 1;
    for (size_t count = 0; count < MOST; count++) {
        int64_t capacity = draw_between(&seed, 1, 99), largest = draw_between(&seed, 1, capacity);
        uint32_t sizes[MOST];
        size_t order[MOST], at = 0;
        bool seen[MOST] = {0};
        for (size_t i = 0; i < count; i++)
            sizes[i] = (uint32_t)draw_between(&seed, 1, largest);
        evt_buffer ends = {0};
        evt_packer *pack = count % 2 ? evt_pack : evt_pack_largest_first;
        assert_ok(&ctx, pack(&ctx, order, &ends, sizes, count, (size_t)capacity));
        for (size_t bin = 0; bin < ends.size / sizeof(size_t); bin++) {
            int64_t filled = 0;
            for (; at < ((size_t *)ends.data)[bin]; seen[order[at++]] = true) {
                assert_false(seen[order[at]]);
                filled += sizes[order[at]];
            }
            assert_in_range(filled, 1, capacity);
        }
        assert_int_equal(at, count);
        evt_buffer_free(&ends);
    }
}

static void test_the_vector_copy_agrees_with_the_portable_one(void **state) {
    (void)state;
    enum { COUNT = 24 };
    int32_t ids[3][COUNT];
    uint64_t seed = 4;
    for (size_t i = 0; i < (size_t)3 * COUNT; i++)
        ids[i % 3][i / 3] = (int32_t)draw_between(&seed, INT32_MIN, INT32_MAX);
    evt_kvt_tokens from = {ids[0], ids[1], ids[2], COUNT};
    for (size_t start = 0; start < COUNT; start++) {
        for (size_t count = 0; start + count <= COUNT; count++) {
            int64_t chosen[COUNT][3] = {0}, portable[COUNT][3] = {0};
            evt_kvt_copy_triples(chosen, &from, start, count);
            evt_kvt_copy_triples_portably(portable, &from, start, count);
            assert_memory_equal(chosen, portable, sizeof chosen);
        }
    }
}

static void test_a_remembered_month_changes_no_day(void **state) {
    (void)state;
    evt_month month = {0};
    uint64_t seed = 6;
    for (int64_t days = -400; days < 4000; days += draw_between(&seed, -3, 5)) {
        evt_calendar found = evt_calendar_of(&month, days * EVT_DAY + 1);
        assert_int_equal((int)found.day, evt_date_from_days(days).day);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(test_threads_and_ranks_change_no_batch),
        SANDBOX_TEST(test_each_failed_allocation_is_an_error_and_leaks_nothing),
        SANDBOX_TEST(test_a_batch_outlives_a_loader_that_was_cancelled),
        SANDBOX_TEST(test_a_changed_byte_is_an_error_or_harmless),
        cmocka_unit_test(test_packing_places_each_item_once_and_overfills_no_bin),
        cmocka_unit_test(test_the_vector_copy_agrees_with_the_portable_one),
        cmocka_unit_test(test_a_remembered_month_changes_no_day),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
