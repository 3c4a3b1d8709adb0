/* Finding a range of lanes in a run, against sums of the lanes' sizes. */
#include <stdlib.h>
#include <string.h>

#include "group/run.h"
#include "support/check.h"
#include "support/draw.h"
#include "support/files.h"

#define FILLED_LANES 12
#define LONG_LANE 4000 /* Records: several times what lies between two fences. */
#define SLACK (16 * EVT_KIB)

typedef struct {
    evt_record records[FILLED_LANES * LONG_LANE];
    size_t count;
    uint32_t filled[FILLED_LANES];
    uint32_t sizes[EVT_LANES];
    uint64_t starts[EVT_LANES + 1];
} sample;

/* A few lanes, short and long, next to each other or far apart. The rest are empty. */
static void draw_sample(sample *out, uint64_t *seed) {
    memset(out, 0, sizeof *out);
    uint32_t lane = (uint32_t)draw_between(seed, 0, 3);
    for (size_t i = 0; i < FILLED_LANES; i++) {
        int64_t count = draw_bits(seed) % 2 ? LONG_LANE : draw_between(seed, 1, 300);
        evt_record record = {.hash = (uint64_t)lane << (64 - EVT_LANE_BITS), .size = sizeof record};
        for (int64_t j = 0; j < count; j++)
            out->records[out->count++] = record;
        out->sizes[lane] = (uint32_t)count * record.size;
        out->filled[i] = lane;
        lane += (uint32_t)draw_between(seed, 1, draw_bits(seed) % 3 ? 5000 : 1);
    }
    for (lane = 0; lane < EVT_LANES; lane++)
        out->starts[lane + 1] = out->starts[lane] + out->sizes[lane];
}

static void check_bounds(const evt_run *run, const sample *data, uint32_t first, uint32_t end) {
    uint64_t from, to;
    evt_run_bounds(run, (evt_range){first, end, 0}, &from, &to);
    assert_in_range(data->starts[first] - from, 0, SLACK);
    assert_in_range(to - data->starts[end], 0, SLACK);
}

static void check_run(const evt_run *run, const sample *data) {
    for (size_t i = 0; i < FILLED_LANES; i++) {
        uint32_t lane = data->filled[i];
        if (lane > 0) check_bounds(run, data, lane - 1, lane);
        check_bounds(run, data, lane, lane + 1);
        check_bounds(run, data, lane + 1, lane + 2);
        check_bounds(run, data, data->filled[i / 2], lane + 1);
    }
}

static void test_bounds_hold_the_range_and_little_else(void **state) {
    evt_context ctx = {0};
    evt_scratch *scratch;
    assert_ok(&ctx, evt_scratch_new(&ctx, &scratch, sandbox_root(*state)));
    sample *data = malloc(sizeof *data);
    assert_non_null(data);
    uint64_t seed = 7;
    for (int trial = 0; trial < 20; trial++) {
        draw_sample(data, &seed);
        evt_slice records = evt_slice_of(data->records, data->count * sizeof(evt_record));
        evt_run held, spilled;
        assert_ok(&ctx, evt_run_sort(&ctx, &held, records, data->sizes));
        assert_ok(&ctx, evt_run_spill(&ctx, &spilled, &held, 1, scratch));
        check_run(&held, data);
        check_run(&spilled, data);
        evt_run_free(&held);
        evt_run_free(&spilled);
    }
    free(data);
    evt_scratch_free(scratch);
}

int main(void) {
    const struct CMUnitTest tests[] = {SANDBOX_TEST(test_bounds_hold_the_range_and_little_else)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
