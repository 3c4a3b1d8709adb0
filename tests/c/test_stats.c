/* Samples, sorting and searching, against qsort and plain loops. */
#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "stats/quantile.h"
#include "stats/reservoir.h"
#include "stats/sort.h"
#include "stats/spilling_counts.h"
#include "support/check.h"
#include "support/draw.h"
#include "support/files.h"

#define COUNT 20000

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int by_hash(const void *a, const void *b) {
    uint64_t first = ((const evt_draw *)a)->hash, second = ((const evt_draw *)b)->hash;
    return (first > second) - (first < second);
}

/* Far apart, few, or equal in all but their last bits. */
static double draw_value(uint64_t *seed, int kind) {
    double drawn = (double)draw_between(seed, -1000000, 1000000) + 0.5;
    if (kind == 0) return ldexp(drawn, (int)draw_between(seed, -900, 900));
    return kind == 1 ? fmod(drawn, 3) : 1e15 + drawn;
}

static void test_sorting(void **state) {
    (void)state;
    static double values[COUNT], expected[COUNT], spare[COUNT];
    static const size_t counts[] = {1, 2, 64, 65, COUNT};
    evt_context ctx = {0};
    uint64_t seed = 3;
    for (int trial = 0; trial < 15; trial++) {
        size_t count = counts[trial / 3];
        for (size_t i = 0; i < count; i++)
            values[i] = expected[i] = draw_value(&seed, trial % 3);
        qsort(expected, count, sizeof *expected, by_value);
        assert_ok(&ctx, evt_sort_doubles(&ctx, values, count, spare));
        assert_memory_equal(values, expected, count * sizeof *values);
    }
}

static void test_counting_edges_below(void **state) {
    (void)state;
    static const double edges[] = {-3, 0, 0, 0, 1, 2, 2, 5, 8, 9, 9};
    static const double values[] = {-INFINITY, -3, -1, 0, 0.5, 2, 3, 8, 9, 10, INFINITY, NAN, 1};
    enum { N_VALUES = sizeof values / sizeof *values };
    for (size_t n_edges = 0; n_edges <= sizeof edges / sizeof *edges; n_edges++) {
        uint32_t found[N_VALUES];
        evt_count_below(found, values, N_VALUES, edges, n_edges);
        for (size_t i = 0; i < N_VALUES; i++) {
            uint32_t expected = 0;
            for (size_t edge = 0; edge < n_edges; edge++)
                expected += edges[edge] < values[i];
            assert_int_equal(found[i], expected);
        }
    }
}

static void test_the_vector_search_agrees_with_the_portable_one(void **state) {
    (void)state;
    enum { N_VALUES = 200, MOST_EDGES = 150 };
    double values[N_VALUES] = {NAN, INFINITY, -INFINITY}, edges[MOST_EDGES];
    uint64_t seed = 5;
    for (size_t n_edges = 1; n_edges <= MOST_EDGES; n_edges++) {
        for (size_t i = 0; i < n_edges; i++)
            edges[i] = (double)draw_between(&seed, -50, 50);
        qsort(edges, n_edges, sizeof *edges, by_value);
        for (size_t i = 3; i < N_VALUES; i++)
            values[i] = (double)draw_between(&seed, -104, 104) / 2;
        uint32_t chosen[N_VALUES], portable[N_VALUES];
        evt_count_below(chosen, values, N_VALUES, edges, n_edges);
        evt_count_below_portably(portable, values, N_VALUES, edges, n_edges);
        assert_memory_equal(chosen, portable, sizeof chosen);
    }
}

static void test_a_quantile_between_extremes_is_finite(void **state) {
    (void)state;
    static const double values[] = {-1.5e308, 1.5e308};
    assert_true(evt_quantile(values, 2, 0.5) == 0);
}

static void offer(evt_context *ctx, evt_reservoirs *samples, const evt_draw *draws) {
    for (size_t start = 0; start < COUNT; start += 250) {
        size_t worker = start / 250 % 3;
        evt_reservoir_buffer *buffer = evt_reservoirs_buffer(ctx, samples, worker, 1);
        assert_non_null(buffer);
        assert_ok(ctx, evt_reservoir_buffer_add(ctx, buffer, draws + start, 250));
        assert_ok(ctx, evt_reservoirs_flush(ctx, samples, worker));
    }
}

static void check_sample(sandbox *box, size_t size, size_t memory) {
    static evt_draw draws[COUNT];
    static double expected[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        draws[i] = (evt_draw){evt_mix(i + size), (double)i};

    evt_context ctx = {0};
    evt_reservoir_setting setting = {.n_workers = 3, .size = size, .memory = memory};
    evt_reservoirs *samples;
    evt_buffer found = {0};
    assert_ok(&ctx, evt_scratch_new(&ctx, &setting.scratch, sandbox_root(box)));
    assert_ok(&ctx, evt_reservoirs_new(&ctx, &samples, &setting));
    offer(&ctx, samples, draws);
    assert_ok(&ctx, evt_reservoirs_finish(&ctx, samples, 0, &found));
    assert_int_equal(found.size, 0);
    assert_ok(&ctx, evt_reservoirs_finish(&ctx, samples, 1, &found));

    size = evt_min(size, COUNT);
    qsort(draws, COUNT, sizeof *draws, by_hash);
    for (size_t i = 0; i < size; i++)
        expected[i] = draws[i].value;
    qsort(expected, size, sizeof *expected, by_value);
    assert_int_equal(found.size, size * sizeof(double));
    assert_memory_equal(found.data, expected, found.size);
    evt_buffer_free(&found);
    evt_reservoirs_free(samples);
    evt_scratch_free(setting.scratch);
}

static void test_a_sample_has_the_smallest_hashes_spilled_or_not(void **state) {
    static const size_t sizes[] = {1, 2, 100, 5000, COUNT - 1, COUNT, COUNT + 1};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        check_sample(*state, sizes[i], SIZE_MAX);
        check_sample(*state, sizes[i], 10000);
    }
}

/* Group 0 gets every second draw, and so outgrows the log that the small groups share. */
static void check_many_groups(sandbox *box, size_t memory) {
    enum { N_GROUPS = 700, N_DRAWS = 40000 };
    evt_context ctx = {0};
    evt_reservoir_setting setting = {.n_workers = 2, .size = N_DRAWS, .memory = memory};
    evt_reservoirs *samples;
    assert_ok(&ctx, evt_scratch_new(&ctx, &setting.scratch, sandbox_root(box)));
    assert_ok(&ctx, evt_reservoirs_new(&ctx, &samples, &setting));
    for (size_t i = 0; i < N_DRAWS; i++) {
        size_t worker = i / 1000 % 2, group = i % 2 ? i % N_GROUPS : 0;
        evt_draw draw = {evt_mix(i), (double)i};
        assert_ok(&ctx, evt_reservoirs_offer(&ctx, samples, worker, group, draw));
        if (i % 1000 == 999) assert_ok(&ctx, evt_reservoirs_flush(&ctx, samples, worker));
    }
    EVT_BUFFER_OF(double) found = {0};
    for (size_t group = 0; group < N_GROUPS; group++) {
        assert_ok(&ctx, evt_reservoirs_finish(&ctx, samples, group, &found.bytes));
        size_t count = 0, step = group == 0 ? 2 : N_GROUPS;
        for (size_t i = group; (group == 0 || group % 2) && i < N_DRAWS; i += step, count++)
            assert_true(count < EVT_N_ITEMS(found) && found.data[count] == (double)i);
        assert_int_equal(EVT_N_ITEMS(found), count);
    }
    evt_buffer_free(&found.bytes);
    evt_reservoirs_free(samples);
    evt_scratch_free(setting.scratch);
}

static void test_many_groups_get_their_own_draws_spilled_or_not(void **state) {
    check_many_groups(*state, SIZE_MAX);
    check_many_groups(*state, 50000);
}

static evtok_status check_count(evt_context *ctx, void *state, uint32_t field,
                                evt_value_count count) {
    (void)ctx;
    size_t number;
    assert_int_equal(count.value.size, sizeof number);
    memcpy(&number, count.value.data, sizeof number);
    assert_int_equal(count.cells, 1 + number % 7);
    assert_int_equal(count.entities, field == 0 ? 1 : evt_min(1 + number % 7, 3));
    ++*(size_t *)state;
    return EVTOK_OK;
}

/* With so little memory, each part of the log is counted in several halves. */
static void test_counts_are_exact_in_little_memory(void **state) {
    enum { N_VALUES = 10000 };
    evt_context ctx = {0};
    evt_spilling_setting setting = {.n_workers = 2, .floor = 3, .memory = 3000};
    evt_spilling_counts *counts;
    assert_ok(&ctx, evt_scratch_new(&ctx, &setting.scratch, sandbox_root(*state)));
    assert_ok(&ctx, evt_spilling_counts_new(&ctx, &counts, &setting));
    for (uint32_t round = 0; round < 7; round++) {
        for (size_t number = 0; number < N_VALUES; number++) {
            evt_str value = {(const char *)&number, sizeof number};
            for (uint32_t field = 0; round <= number % 7 && field < 2; field++)
                assert_ok(&ctx, evt_spilling_counts_add(&ctx, counts, round % 2, field, value,
                                                        field * round));
        }
    }
    size_t visited = 0;
    assert_ok(&ctx, evt_spilling_counts_visit(&ctx, counts, check_count, &visited));
    assert_int_equal(visited, 2 * N_VALUES);
    evt_spilling_counts_free(counts);
    evt_scratch_free(setting.scratch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sorting),
        cmocka_unit_test(test_counting_edges_below),
        cmocka_unit_test(test_the_vector_search_agrees_with_the_portable_one),
        cmocka_unit_test(test_a_quantile_between_extremes_is_finite),
        SANDBOX_TEST(test_a_sample_has_the_smallest_hashes_spilled_or_not),
        SANDBOX_TEST(test_many_groups_get_their_own_draws_spilled_or_not),
        SANDBOX_TEST(test_counts_are_exact_in_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
