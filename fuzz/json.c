/* JSON, as a file of records and as a document.
 * The first byte picks a spec, counting from '0'. The rest is the text. */
#include "text/json.h"
#include "support/mutate.h"
#include "support/reading.h"

#define SPEC(top, source) "{" top ", sources: [{name: s, time: at, " source "}]}"

static const char *const spec_texts[] = {
    SPEC("entity: id", "categorical: [a.b, 'l[1]'], numeric: n, text: é"),
    SPEC("entity: id, entity_type: int64", "format: json, on_invalid: skip, categorical: [a, "
                                           "a.b.c, 'l[0].a', a_rather_long_key_name]"),
    SPEC("scheme: features", "format: json, run: id, type: c, seq: n, cause: m, references: a,"
                             " attributes: l"),
    SPEC("scheme: features", "format: json, on_invalid: skip, references: {k: a.b}, attributes: l"),
    SPEC("entity: id", "explode: [l, l.a, m], seq: n, unique: [l.b], row_order: reversed,"
                       " categorical: [l.a, m, 'a[b=1].c', 'l.p[k.x[y=z].v=é].v']"),
    SPEC("scheme: features",
         "format: json, on_invalid: skip, explode: [l, l], attributes: [l, a.b]"),
};

/* What is written reads back as the same tree, and so is written the same again. */
static void check_round_trip(evt_context *ctx, evt_arena *arena, const evt_node *root) {
    evt_text first = {.ctx = ctx}, second = {.ctx = ctx};
    evt_json_node(&(evt_json){.text = &first}, root);
    const evt_node *again;
    REQUIRE_OK(&ctx->error, evt_json_parse(ctx, &again, arena, evt_text_str(&first)));
    evt_json_node(&(evt_json){.text = &second}, again);
    REQUIRE_SAME(evt_text_str(&first), evt_text_str(&second));
    evt_text_free(&first);
    evt_text_free(&second);
}

static void check_document(evt_str text) {
    evt_context ctx = {0};
    evt_arena arena = {0};
    const evt_node *root;
    if (accepted(&ctx.error, evt_json_parse(&ctx, &root, &arena, text)))
        check_round_trip(&ctx, &arena, root);
    evt_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static evtok_spec *specs[COUNT_OF(spec_texts)];
    evt_str input = {(const char *)data, size};
    size_t choice = (take_bits(&input, 1) - '0') % COUNT_OF(specs);
    check_reading(&specs[choice], spec_texts[choice], input);
    check_document(input);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_values(data, size, room, seed);
}
