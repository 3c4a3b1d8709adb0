/* Normalizing an id or a category, and taking the marks off a number. The input is one cell. */
#include "text/normalize.h"
#include "read/plan/entity.h"
#include "support/fuzz.h"
#include "text/number_marks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    evt_context ctx = {0};
    evt_arena arena = {0};
    evt_str cell = {(const char *)data, size}, once = cell;
    REQUIRE_OK(&ctx.error, evt_normalize_one(&ctx, &once, &arena));
    evt_str twice = once;
    REQUIRE_OK(&ctx.error, evt_normalize_one(&ctx, &twice, &arena));
    if (size <= EVT_MAX_ID_SIZE) REQUIRE_SAME(once, twice);
    REQUIRE(is_utf8(once) == is_utf8(cell));
    REQUIRE(!evt_is_null_word(once) || !evt_is_rounded_id(once));
    evt_arena_free(&arena);

    double value = 0;
    bool bound;
    if (evt_parse_marked(cell, '.', &value, &bound) && evt_take_number_marks(cell).debit)
        REQUIRE(!(value > 0));
    return 0;
}
