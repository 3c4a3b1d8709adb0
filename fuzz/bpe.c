/* Byte-pair encoding. The input is a text, a line "--", and then a model for it:
 *
 *   b or t   train ByteLevel or tiktoken; the next byte sets the size, and the rest is any pattern
 *   R        the rest is lines of a rank file, to follow those of the 256 bytes
 *   else     a Hugging Face file or a rank file */
#include "base/utf8.h"
#include "bpe/model.h"
#include "bpe/split.h"
#include "support/mutate.h"

static evt_str ids_of(const evt_buffer *ids) {
    return (evt_str){ids->data, ids->size};
}

static evtok_status add_piece(evt_context *ctx, void *state, evt_str piece) {
    REQUIRE(piece.size > 0 && is_utf8(piece));
    return evt_buffer_append(ctx, state, piece.data, piece.size);
}

/* The ids spell the pieces, and under a built-in pattern those are the whole text. */
static void check_spelling(evt_context *ctx, const evtok_bpe *bpe, evt_str text, evt_str ids) {
    bool complete = true;
    for (size_t byte = 0; byte < 256; byte++)
        complete = complete && bpe->byte_ids[byte] != EVT_ABSENT;
    evt_text spelled = {.ctx = ctx};
    while (ids.size > 0) {
        uint32_t id = (uint32_t)take_bits(&ids, sizeof id);
        evt_str token;
        token.data = evtok_bpe_token(&token.size, bpe, id);
        REQUIRE(token.data && (!evt_bpe_token_at(bpe, id).special || id == bpe->unknown_id));
        evt_text_add(&spelled, token);
    }
    evt_buffer pieces = {0};
    REQUIRE_OK(&ctx->error, evt_split(ctx, bpe->splitter, text, add_piece, &pieces));
    evt_str joined = {pieces.data, pieces.size};
    if (complete) REQUIRE_SAME(evt_text_str(&spelled), joined);
    if (!evt_splitter_pattern(bpe->splitter)) REQUIRE_SAME(joined, text);
    evt_buffer_free(&pieces);
    evt_text_free(&spelled);
}

/* The second time, the encoder has the pieces in its cache. */
static bool encode_twice(evt_context *ctx, const evtok_bpe *bpe, evt_str text, evt_buffer *ids) {
    evt_bpe_encoder *encoder;
    evt_buffer again = {0};
    REQUIRE_OK(&ctx->error, evt_bpe_encoder_new(ctx, &encoder, bpe));
    bool encoded = accepted(&ctx->error, evt_bpe_encode(ctx, encoder, text, ids));
    if (encoded) {
        REQUIRE(ids->size <= text.size * sizeof(int32_t));
        REQUIRE_OK(&ctx->error, evt_bpe_encode(ctx, encoder, text, &again));
        REQUIRE_SAME(ids_of(ids), ids_of(&again));
    }
    evt_buffer_free(&again);
    evt_bpe_encoder_free(encoder);
    return encoded;
}

/* Saved and loaded, it gives the same file and the same ids. */
static void check_model(evt_context *ctx, const evtok_bpe *bpe, evt_str text) {
    REQUIRE(bpe);
    evt_text first = {.ctx = ctx}, second = {.ctx = ctx};
    evt_bpe_write(&first, bpe);
    const char *pattern =
        bpe->kind == EVTOK_BPE_TIKTOKEN ? evt_splitter_pattern(bpe->splitter) : NULL;
    evtok_bpe *copy;
    REQUIRE_OK(&ctx->error, evt_bpe_parse(ctx, &copy, evt_text_str(&first), pattern));
    evt_bpe_write(&second, copy);
    REQUIRE_SAME(evt_text_str(&first), evt_text_str(&second));

    evt_buffer ids = {0}, again = {0};
    if (encode_twice(ctx, bpe, text, &ids)) {
        check_spelling(ctx, bpe, text, ids_of(&ids));
        REQUIRE(encode_twice(ctx, copy, text, &again));
        REQUIRE_SAME(ids_of(&ids), ids_of(&again));
    }
    evt_buffer_free(&ids);
    evt_buffer_free(&again);
    evtok_bpe_free(copy);
    evt_text_free(&first);
    evt_text_free(&second);
}

static evtok_status train_within(evt_context *ctx, evtok_bpe **out, const evtok_bpe_options *rules,
                                 evt_str text, size_t memory) {
    evt_corpus *corpus;
    evtok_status status =
        evt_corpus_new(ctx, &corpus, &(evt_corpus_setting){*rules, 1, 1, memory, NULL});
    if (status == EVTOK_OK) status = evt_corpus_add(ctx, corpus, 0, text, 0);
    if (status == EVTOK_OK) status = evt_bpe_train(ctx, out, corpus, NULL, NULL);
    evt_corpus_free(corpus);
    return status;
}

static evtok_status train(evt_context *ctx, evtok_bpe **out, evtok_bpe_kind kind, evt_str setting,
                          evt_str text) {
    evt_arena arena = {0};
    evtok_bpe_options rules = EVTOK_BPE_OPTIONS_INIT;
    rules.kind = kind;
    rules.vocab_size = 250 + (int64_t)take_bits(&setting, 1);
    setting.size = evt_utf8_valid_size(setting);
    if (setting.size > 0) rules.pattern = evt_arena_copy(ctx, &arena, setting);
    evtok_status status = train_within(ctx, out, &rules, text, SIZE_MAX);
    if (status == EVTOK_OK) {
        REQUIRE(evtok_bpe_size(*out) <= rules.vocab_size + 9);
        evtok_bpe *in_rounds = NULL;
        REQUIRE_OK(&ctx->error, train_within(ctx, &in_rounds, &rules, text, 4096));
        evt_text whole = {.ctx = ctx}, parted = {.ctx = ctx};
        evt_bpe_write(&whole, *out);
        evt_bpe_write(&parted, in_rounds);
        REQUIRE_SAME(evt_text_str(&whole), evt_text_str(&parted));
        evt_text_free(&whole);
        evt_text_free(&parted);
        evtok_bpe_free(in_rounds);
    }
    evt_arena_free(&arena);
    return status;
}

static evtok_status extend_bytes(evt_context *ctx, evtok_bpe **out, evt_str lines) {
    static char *bytes;
    if (!bytes) {
        evt_context lasting = {0};
        evtok_bpe *bare = NULL;
        REQUIRE_OK(&lasting.error,
                   train(&lasting, &bare, EVTOK_BPE_TIKTOKEN, (evt_str){0}, evt_str_of("")));
        REQUIRE_OK(&lasting.error, evtok_bpe_write(&bytes, bare, &lasting.error));
        evtok_bpe_free(bare);
    }
    evt_text file = {.ctx = ctx};
    evt_text_add(&file, evt_str_of(bytes));
    evt_text_add(&file, lines);
    evtok_status status = evt_bpe_parse(ctx, out, evt_text_str(&file), NULL);
    evt_text_free(&file);
    return status;
}

static evtok_status make_model(evt_context *ctx, evtok_bpe **out, evt_str input, evt_str text) {
    evt_str rest = input;
    switch (take_bits(&rest, 1)) {
    case 'b':
        return train(ctx, out, EVTOK_BPE_BYTE_LEVEL, rest, text);
    case 't':
        return train(ctx, out, EVTOK_BPE_TIKTOKEN, rest, text);
    case 'R':
        return extend_bytes(ctx, out, rest);
    default:
        return evt_bpe_parse(ctx, out, input, NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    evt_memory memory = {0};
    evt_context ctx = {.memory = &memory};
    evt_str input = {(const char *)data, size}, text = take_until(&input, "\n--\n");
    text.size = evt_utf8_valid_size(text);
    evtok_bpe *bpe = NULL;
    if (accepted(&ctx.error, make_model(&ctx, &bpe, input, text))) check_model(&ctx, bpe, text);
    evtok_bpe_free(bpe);
    REQUIRE(atomic_load(&memory.used) == 0);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_values(data, size, room, seed);
}
