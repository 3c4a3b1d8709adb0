/* However little memory training has, it gives the same model. */
#include "bpe/bpe.h"
#include "support/check.h"
#include "support/draw.h"

typedef struct {
    uint64_t seed;
    evtok_bpe_options rules;
    size_t min_entities, n_texts;
} scene;

/* Words of few letters, so that pairs overlap and tie, from few entities. */
static evtok_status add_texts(evt_context *ctx, evt_corpus *corpus, const scene *self) {
    uint64_t seed = self->seed;
    int64_t n_letters = draw_between(&seed, 1, 9), n_entities = draw_between(&seed, 1, 40);
    int64_t word_size = draw_between(&seed, 2, 20);
    for (size_t i = 0; i < self->n_texts; i++) {
        char text[160];
        size_t size = (size_t)draw_between(&seed, 1, sizeof text);
        int64_t entity = draw_between(&seed, 1, n_entities);
        for (size_t at = 0; at < size; at++) {
            int64_t letter = 'a' + entity % 3 + draw_between(&seed, 0, n_letters - 1);
            text[at] = (char)(draw_between(&seed, 0, word_size) == 0 ? ' ' : letter);
        }
        EVT_TRY(evt_corpus_add(ctx, corpus, i % 2, (evt_str){text, size}, (evt_fingerprint)entity));
    }
    return EVTOK_OK;
}

/* Write the model, its unused ids and the number of merges held back. */
static evtok_status train(evt_text *out, const scene *self, size_t memory) {
    evt_context *ctx = out->ctx;
    evt_scratch *scratch;
    EVT_TRY(evt_scratch_new(ctx, &scratch, NULL));
    evt_corpus *corpus;
    evtok_bpe *bpe = NULL;
    evt_buffer unused = {0};
    int64_t n_held = 0;
    evt_corpus_setting setting = {self->rules, 2, self->min_entities, memory, scratch};
    evtok_status status = evt_corpus_new(ctx, &corpus, &setting);
    if (status == EVTOK_OK) status = add_texts(ctx, corpus, self);
    if (status == EVTOK_OK) status = evt_bpe_train(ctx, &bpe, corpus, &unused, &n_held);
    if (status == EVTOK_OK) {
        evt_bpe_write(out, bpe);
        evt_text_add(out, (evt_str){unused.data, unused.size});
        evt_text_put(out, evt_count(n_held).text);
        status = out->status;
    }
    evt_buffer_free(&unused);
    evtok_bpe_free(bpe);
    evt_corpus_free(corpus);
    evt_scratch_free(scratch);
    return status;
}

static void assert_same_within(const scene *self, size_t memory) {
    evt_context ctx = {0};
    evt_text whole = {.ctx = &ctx}, in_rounds = {.ctx = &ctx};
    assert_ok(&ctx, train(&whole, self, SIZE_MAX));
    assert_ok(&ctx, train(&in_rounds, self, memory));
    assert_true(evt_str_equal(evt_text_str(&whole), evt_text_str(&in_rounds)));
    evt_text_free(&whole);
    evt_text_free(&in_rounds);
}

static void test_memory_never_changes_the_model(void **state) {
    (void)state;
    static const size_t floors[] = {1, 2, 11};
    for (uint64_t i = 0, seed = 1; i < 60; i++) {
        scene self = {draw_bits(&seed), .min_entities = floors[i % 3], .n_texts = 150};
        self.rules.kind = i % 2 ? EVTOK_BPE_TIKTOKEN : EVTOK_BPE_BYTE_LEVEL;
        self.rules.vocab_size = i % 5 ? draw_between(&seed, 250, 700) : 100000;
        assert_same_within(&self, (size_t)draw_between(&seed, 2000, 200000));
    }
}

static evtok_status train_in_rounds(evt_context *ctx, void *state) {
    evt_text text = {.ctx = ctx};
    evtok_status status = train(&text, state, 8000);
    evt_text_free(&text);
    return status;
}

static void test_any_allocation_may_fail(void **state) {
    (void)state;
    sweep_allocations(train_in_rounds, &(scene){7, {.vocab_size = 290}, 2, 6});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_memory_never_changes_the_model),
        cmocka_unit_test(test_any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
