/* Byte-pair encoding under stress: failed allocations, damaged files, threads and huge pieces. */
#include "arrow/stream.h"
#include "bpe/bpe.h"
#include "support/check.h"
#include "support/draw.h"

#define SAMPLE                                                                              \
    "it's the théâtre of the 漢字漢字 [MASK] 😀😀  12345\n aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa" \
    "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa the end"

static evtok_status train_on(evt_context *ctx, evtok_bpe **out, evtok_bpe_kind kind, evt_str text,
                             int64_t vocab_size) {
    evt_corpus *corpus;
    evt_corpus_setting setting = {{.kind = kind, .vocab_size = vocab_size}, 1, 1, SIZE_MAX, NULL};
    evtok_status status = evt_corpus_new(ctx, &corpus, &setting);
    for (int i = 0; status == EVTOK_OK && i < 2; i++)
        status = evt_corpus_add(ctx, corpus, 0, text, 0);
    if (status == EVTOK_OK) status = evt_bpe_train(ctx, out, corpus, NULL, NULL);
    evt_corpus_free(corpus);
    return status;
}

static evtok_status encode(evt_context *ctx, evt_buffer *ids, const evtok_bpe *bpe, evt_str text) {
    evt_bpe_encoder *encoder;
    EVT_TRY(evt_bpe_encoder_new(ctx, &encoder, bpe));
    evtok_status status = evt_bpe_encode(ctx, encoder, text, ids);
    evt_bpe_encoder_free(encoder);
    return status;
}

static void check_spelling(const evtok_bpe *bpe, const int32_t *ids, size_t count, evt_str text) {
    size_t at = 0, size;
    for (size_t i = 0; i < count; i++, at += size) {
        const char *token = evtok_bpe_token(&size, bpe, ids[i]);
        assert_true(size > 0 && size <= text.size - at);
        assert_memory_equal(token, text.data + at, size);
    }
    assert_int_equal(at, text.size);
}

static evtok_status train_save_load_encode(evt_context *ctx, void *state) {
    evtok_bpe *trained = NULL, *loaded = NULL;
    evt_text file = {.ctx = ctx};
    evt_buffer ids = {0};
    evt_str text = evt_str_of(SAMPLE);
    evtok_status status = train_on(ctx, &trained, *(evtok_bpe_kind *)state, text, 280);
    if (status == EVTOK_OK) evt_bpe_write(&file, trained);
    if (status == EVTOK_OK) status = file.status;
    if (status == EVTOK_OK) status = evt_bpe_parse(ctx, &loaded, evt_text_str(&file), NULL);
    if (status == EVTOK_OK) status = encode(ctx, &ids, loaded, text);
    if (status == EVTOK_OK) check_spelling(trained, ids.data, ids.size / sizeof(int32_t), text);
    evt_buffer_free(&ids);
    evt_text_free(&file);
    evtok_bpe_free(loaded);
    evtok_bpe_free(trained);
    return status;
}

static void test_any_allocation_may_fail(void **state) {
    sweep_allocations(train_save_load_encode, *state);
}

static void test_a_damaged_file_is_refused_or_usable(void **state) {
    evt_context ctx = {0};
    evtok_bpe *bpe = NULL;
    evt_text file = {.ctx = &ctx};
    evt_buffer ids = {0};
    assert_ok(&ctx, train_on(&ctx, &bpe, *(evtok_bpe_kind *)*state, evt_str_of(SAMPLE), 300));
    evt_bpe_write(&file, bpe);
    evtok_bpe_free(bpe);

    char *bytes = file.buffer.data;
    uint64_t seed = 2;
    int refused = 0;
    for (int round = 0; round < 800; round++) {
        size_t at = draw_bits(&seed) % file.buffer.size;
        char old = bytes[at];
        bytes[at] = bytes[draw_bits(&seed) % file.buffer.size];
        evt_str damaged = {bytes, round % 8 ? file.buffer.size : at};
        evtok_status status = evt_bpe_parse(&ctx, &bpe, damaged, NULL);
        refused += status != EVTOK_OK;
        if (status == EVTOK_OK) status = encode(&ctx, &ids, bpe, evt_str_of(SAMPLE));
        assert_true(status == EVTOK_OK || status == EVTOK_INVALID);
        evtok_bpe_free(bpe);
        bytes[at] = old;
    }
    assert_true(refused > 400);
    evt_buffer_free(&ids);
    evt_text_free(&file);
}

static void test_one_huge_piece(void **state) {
    static char letters[1 << 20];
    memset(letters, 'x', sizeof letters);
    evt_context ctx = {0};
    evtok_bpe *bpe = NULL;
    evtok_bpe_kind kind = *(evtok_bpe_kind *)*state;
    assert_ok(&ctx, train_on(&ctx, &bpe, kind, (evt_str){letters, sizeof letters}, 0));
    assert_int_equal(evtok_bpe_size(bpe), (kind == EVTOK_BPE_BYTE_LEVEL ? 259 : 256) + 20);

    /* The tokens are the powers of two, so a run takes one for each bit of its size. */
    evt_str text = {letters, 1000000};
    evt_buffer ids = {0};
    assert_ok(&ctx, encode(&ctx, &ids, bpe, text));
    assert_int_equal(ids.size / sizeof(int32_t), __builtin_popcount(1000000));
    check_spelling(bpe, ids.data, ids.size / sizeof(int32_t), text);

    evtok_cancel cancel = {1};
    evtok_bpe *unfinished = NULL;
    ctx.cancel = &cancel;
    assert_int_equal(encode(&ctx, &ids, bpe, text), EVTOK_CANCELLED);
    assert_int_equal(train_on(&ctx, &unfinished, kind, text, 0), EVTOK_CANCELLED);
    evt_buffer_free(&ids);
    evtok_bpe_free(bpe);
}

/* Mostly distinct texts of lower-case words, which overflow an encoder's caches. */
#define N_TEXTS 70000
static char corpus[N_TEXTS * 40];
static int32_t offsets[N_TEXTS + 1];

static int make_corpus(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (size_t row = 0; row < N_TEXTS; row++) {
        offsets[row + 1] = offsets[row] + (int32_t)draw_between(&seed, 0, 40);
        for (int32_t at = offsets[row]; at < offsets[row + 1]; at++)
            corpus[at] = " abcdefghijk"[draw_bits(&seed) % 12];
    }
    return 0;
}

static evt_str text_at(size_t row) {
    return (evt_str){corpus + offsets[row], (size_t)(offsets[row + 1] - offsets[row])};
}

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static int corpus_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    static struct ArrowSchema column = {.format = "u", .name = "text"}, *columns = &column;
    stream->private_data = corpus;
    *out = (struct ArrowSchema){
        .format = "+s", .n_children = 1, .children = &columns, .release = release_schema};
    return 0;
}

static int corpus_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    static const void *buffers[] = {NULL, offsets, corpus};
    static struct ArrowArray column = {.length = N_TEXTS, .n_buffers = 3, .buffers = buffers};
    static struct ArrowArray *columns = &column;
    *out = (struct ArrowArray){.length = N_TEXTS, .n_children = 1, .children = &columns};
    out->release = stream->private_data ? release_array : NULL;
    stream->private_data = NULL;
    return 0;
}

static void test_threads_change_nothing(void **state) {
    evt_context ctx = {0};
    struct ArrowArrayStream stream = {.get_schema = corpus_schema, .get_next = corpus_next};
    evtok_bpe_options rules = {sizeof rules, *(evtok_bpe_kind *)*state, .vocab_size = 500};
    evtok_options options = {.struct_size = sizeof options};
    evtok_bpe *models[2];
    char *files[2];
    for (int i = 0; i < 2; i++) {
        options.threads = 1 + 3 * i;
        assert_ok(&ctx, evtok_bpe_train(&models[i], &stream, &rules, &options, &ctx.error));
        assert_ok(&ctx, evtok_bpe_write(&files[i], models[i], &ctx.error));
    }
    assert_string_equal(files[0], files[1]);

    struct ArrowSchema schema;
    struct ArrowArray batch;
    assert_ok(&ctx, evtok_bpe_encode(&schema, &batch, models[0], &stream, &options, &ctx.error));
    assert_int_equal(batch.length, N_TEXTS);
    const int32_t *starts = batch.children[0]->buffers[1];
    const int32_t *ids = batch.children[0]->children[0]->buffers[1];
    for (size_t row = 0; row < N_TEXTS; row++) {
        size_t count = (size_t)(starts[row + 1] - starts[row]);
        check_spelling(models[0], ids + starts[row], count, text_at(row));
    }
    evt_array_release(&batch);
    evt_schema_release(&schema);
    for (int i = 0; i < 2; i++) {
        evtok_text_free(files[i]);
        evtok_bpe_free(models[i]);
    }

    options.memory = 1 << 20;
    assert_fails(&ctx, evtok_bpe_train(&models[0], &stream, &rules, &options, &ctx.error),
                 EVTOK_NO_MEMORY, "memory");
}

static void test_an_encoder_keeps_to_its_size(void **state) {
    evt_memory memory = {.cap = EVT_BPE_ENCODER_SIZE};
    evt_context ctx = {0}, capped = {.memory = &memory};
    evtok_bpe *bpe = NULL;
    evt_bpe_encoder *encoder;
    evt_buffer ids = {0};
    assert_ok(&ctx, train_on(&ctx, &bpe, *(evtok_bpe_kind *)*state, (evt_str){corpus, 9999}, 999));
    assert_ok(&capped, evt_bpe_encoder_new(&capped, &encoder, bpe));
    for (size_t row = 0; row < N_TEXTS; row++) {
        ids.size = 0;
        assert_ok(&capped, evt_bpe_encode(&capped, encoder, text_at(row), &ids));
        check_spelling(bpe, ids.data, ids.size / sizeof(int32_t), text_at(row));
    }
    evt_buffer_free(&ids);
    evt_bpe_encoder_free(encoder);
    evtok_bpe_free(bpe);
}

int main(void) {
    static evtok_bpe_kind kinds[] = {EVTOK_BPE_BYTE_LEVEL, EVTOK_BPE_TIKTOKEN};
    int failures = 0;
    for (size_t i = 0; i < 2; i++) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(test_any_allocation_may_fail, &kinds[i]),
            cmocka_unit_test_prestate(test_a_damaged_file_is_refused_or_usable, &kinds[i]),
            cmocka_unit_test_prestate(test_one_huge_piece, &kinds[i]),
            cmocka_unit_test_prestate(test_threads_change_nothing, &kinds[i]),
            cmocka_unit_test_prestate(test_an_encoder_keeps_to_its_size, &kinds[i]),
        };
        failures += cmocka_run_group_tests(tests, make_corpus, NULL);
    }
    return failures;
}
