/* Generation from C, and each allocation of the grammar failing in turn. */
#include "scheme/stream/grammar.h"
#include "support/faults.h"
#include "support/shop_scene.h"

#define STEPS 40
#define MOST_IDS 8192

/* Of the allowed tokens but <|eos|>, take one that depends on the step. */
static int64_t pick(const evtok_tokenizer *tokenizer, const uint8_t *mask, int64_t step) {
    int64_t size = ((const evt_stream_model *)tokenizer->model)->n_ids, id = step * 97 % size;
    while (!mask[id] || id == evtok_tokenizer_special_id(tokenizer, EVTOK_END_TOKEN))
        id = (id + 1) % size;
    return id;
}

static evtok_status walk(const evtok_tokenizer *tokenizer, evt_token_sets *sets, evt_grammar *at) {
    uint8_t mask[MOST_IDS];
    EVT_TRY(evt_token_sets_make(sets, tokenizer->spec));
    for (int64_t i = 0; i < STEPS; i++) {
        EVT_TRY(evt_grammar_allow(at, sets, EVT_NO_SILENCE, mask));
        EVT_TRY(evt_grammar_step(at, &(evt_step){0}, pick(tokenizer, mask, i)));
    }
    return EVTOK_OK;
}

static evtok_status attempt(evt_context *ctx, void *state) {
    const evtok_tokenizer *tokenizer = state;
    evt_token_sets sets = {.ctx = ctx, .model = tokenizer->model};
    evt_grammar at = {.walk = {ctx, tokenizer->model, .class_index = EVT_ABSENT}};
    evtok_status status = walk(tokenizer, &sets, &at);
    evt_walk_free(&at.walk);
    evt_token_sets_free(&sets);
    return status;
}

static void test_each_allocation_may_fail(void **state) {
    (void)state;
    shop_scene scene;
    shop_scene_begin(&scene, SHOP_STREAM, "min_events: 1", 8);
    const fault_sweep faults = {&scene.flaky, attempt, NULL, scene.dataset->tokenizer, .stride = 1};
    assert_true(fail_each_allocation(&faults) > 0);
    shop_scene_end(&scene);
}

static void test_a_row_ends_where_its_clock_passes_the_horizon(void **state) {
    (void)state;
    shop_scene scene;
    shop_scene_begin(&scene, SHOP_STREAM, "min_events: 1", 8);
    const evtok_tokenizer *tokenizer = scene.dataset->tokenizer;
    evtok_generation *generation;
    evtok_error error;
    assert_int_equal(evtok_generation_new(&generation, tokenizer, &error), EVTOK_OK);
    evtok_goal goal = EVTOK_GOAL_INIT;
    goal.horizon = "12min"; /* An entity's events are five minutes apart. */
    assert_int_equal(evtok_generation_aim(generation, &goal, &error), EVTOK_OK);

    int64_t ids[10 * STEPS], elapsed[10 * STEPS];
    uint8_t mask[MOST_IDS];
    evtok_sequence row = {.ids = ids};
    int32_t gap = ((const evt_stream_model *)tokenizer->model)->gap_ids[0];
    for (; row.count < (int64_t)EVT_COUNT_OF(ids); row.count++) {
        assert_int_equal(evtok_generation_follow(generation, &row, 1, &error), EVTOK_OK);
        if (evtok_generation_ending(generation, 0) != EVTOK_NOT_ENDED) break;
        assert_int_equal(evtok_generation_allowed(mask, MOST_IDS, generation, &error), EVTOK_OK);
        ids[row.count] = mask[gap] ? gap : pick(tokenizer, mask, row.count);
    }
    assert_int_equal(evtok_generation_ending(generation, 0), EVTOK_AT_HORIZON);
    assert_int_equal(evtok_stream_elapsed(elapsed, tokenizer, &row, &error), EVTOK_OK);
    size_t last = evt_max((size_t)row.count, 2) - 1;
    assert_int_equal(elapsed[last - 1], 600 * EVT_SECOND);
    assert_int_equal(elapsed[last], 900 * EVT_SECOND);
    assert_int_equal(evtok_generation_allowed(mask, 3, generation, &error), EVTOK_USAGE);
    evtok_generation_free(generation);
    shop_scene_end(&scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_allocation_may_fail),
        cmocka_unit_test(test_a_row_ends_where_its_clock_passes_the_horizon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
