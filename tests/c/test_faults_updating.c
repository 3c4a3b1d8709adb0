/* Allocations fail in turn, while a tokenizer is extended and while datasets are compared. */
#include "pipeline/plan.h"
#include "scheme/extension.h"
#include "support/faults.h"
#include "support/shop_scene.h"
#include "tools/compare/compare.h"

typedef struct {
    shop_scene old, later;
    evtok_tokenizer *wanted;
} trial;

static evtok_status extend(evt_context *ctx, void *state) {
    const trial *self = state;
    const evtok_tokenizer *parent = self->old.dataset->tokenizer;
    evtok_options options = self->later.options;
    options.tmp = sandbox_root(self->later.box);
    evt_arena arena = {0};
    evtok_spec spec;
    evt_build build = {.inputs.parent = parent};
    evt_build_init(&build, EVT_GOAL_TOKENIZER, &spec, &options);
    evtok_status status = evt_extending_spec(ctx, &spec, &arena, self->later.spec, parent);
    if (status == EVTOK_OK) {
        status = evt_run_plan(ctx, &build, NULL);
        if (status == EVTOK_OK)
            assert_string_equal(evtok_tokenizer_text(build.tokenizer),
                                evtok_tokenizer_text(self->wanted));
        status = evt_build_end(ctx, &build, status);
    }
    evt_arena_free(&arena);
    return status;
}

static evtok_status compare(evt_context *ctx, void *state) {
    const trial *self = state;
    evtok_comparison *comparison;
    evtok_compare_options asked = EVTOK_COMPARE_OPTIONS_INIT;
    asked.output = self->later.out;
    evtok_status status =
        evt_dataset_compare(ctx, &comparison, self->old.dataset, self->later.dataset, &asked,
                            &self->later.options, ctx->memory);
    assert_int_equal(comparison != NULL, status == EVTOK_OK);
    evtok_comparison_free(comparison);
    return status;
}

static void test_each_scheme(void **state) {
    (void)state;
    for (shop_scheme scheme = 0; scheme < SHOP_SCHEMES; scheme++) {
        trial self;
        evt_context ctx = {0};
        shop_scene_begin(&self.old, scheme, "output: {format: arrow}", 1);
        shop_scene_begin(&self.later, scheme, "output: {format: arrow}", 8);
        const evtok_tokenizer *parent = self.old.dataset->tokenizer;
        assert_ok(&ctx,
                  evtok_tokenizer_extend(&self.wanted, parent, self.later.spec, NULL, &ctx.error));
        assert_true(evtok_tokenizer_descends_from(self.wanted, parent));
        assert_false(evtok_tokenizer_descends_from(parent, self.wanted));
        fail_each_allocation(&(fault_sweep){&self.later.flaky, extend, NULL, &self, .stride = 7});
        fail_each_allocation(&(fault_sweep){&self.later.flaky, compare, NULL, &self, .stride = 1});
        evtok_tokenizer_free(self.wanted);
        shop_scene_end(&self.old);
        shop_scene_end(&self.later);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_scheme)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
