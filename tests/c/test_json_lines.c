/* JSON records read the same wherever pieces end, and no damage leads the scanner out of bounds. */
#include "read/cells/cursor.h"
#include "read/inspect/examine.h"
#include "read/inspect/json_presence.h"
#include "read/json/reader.h"
#include "support/check.h"
#include "support/draw.h"
#include "support/files.h"
#include "text/builder.h"
#include "text/json_text.h"

static const evt_name paths[] = {{.name = "a"}, {.name = "a.b"}, {.name = "l[1]"}, {.name = "é"}};
enum { N_PATHS = sizeof paths / sizeof *paths };

static const evt_source lenient = {.skip_invalid = true};
static const evt_layout layout = {.source = &lenient, .inputs = paths, .n_inputs = N_PATHS};

#define FIRST "{\"a\":{\"b\":\"\\ud83d\\ude00\\\\\"},\"l\":[0,-1.5e3]}"
#define SECOND "{\"\\u00e9\":\"],{\\\"\",\"a\":-Infinity}"
#define THIRD "{\"a.b\":\"😀\",\"a\":{\"b\":1}}"
#define FIRST_CELLS "|{\"b\":\"\\ud83d\\ude00\\\\\"}|\"\\ud83d\\ude00\\\\\"|-1.5e3|\n"
#define SECOND_CELLS "|-Infinity|||\"],{\\\"\"\n"
#define THIRD_CELLS "|{\"b\":1}|\"😀\"||\n"

static void describe_rows(evt_text *out, const evt_piece *piece) {
    for (size_t row = 0; row < piece->count; row++) {
        evt_text_printf(out, "%d%s", (int)piece->numbers[row], piece->malformed[row] ? "!" : "");
        for (size_t input = 0; input < N_PATHS; input++) {
            evt_text_printf(out, "|");
            evt_text_add(out, ((const evt_str *)piece->cells.data)[input * EVT_VECTOR + row]);
        }
        evt_text_printf(out, "\n");
    }
}

/* A line for each row, and then the error, up to where it quotes as much as had been read. */
static void describe(evt_text *out, const char *path, size_t piece_size) {
    evt_context *ctx = out->ctx;
    evt_file file = {.path = path, .layout = &layout, .format = EVT_FORMAT_JSON};
    evt_cursor *cursor;
    evt_piece piece = {0};
    assert_ok(ctx, evt_json_detect_framing(ctx, &file));
    assert_ok(ctx, evt_cursor_open(ctx, &cursor, &(evt_part){.file = &file}, NULL, piece_size));
    evtok_status status = EVTOK_OK;
    for (bool found = true; found && status == EVTOK_OK;) {
        status = evt_piece_next(ctx, cursor, &piece, &found);
        describe_rows(out, &piece);
    }
    if (status != EVTOK_OK) {
        assert_int_equal(status, EVTOK_INVALID);
        const char *error = strstr(ctx->error.message, "line ");
        evt_text_add(out, (evt_str){error, strcspn(error, ":")});
    }
    evt_text_add(out, (evt_str){"", 1});
    evt_piece_free(&piece);
    evt_cursor_close(cursor);
}

static void expect(sandbox *box, const char *content, const char *expected) {
    const char *path = sandbox_write(box, "a.json", content);
    for (size_t size = 1; size <= strlen(content) + 1; size++) {
        evt_context ctx = {0};
        evt_text out = {.ctx = &ctx};
        describe(&out, path, size);
        assert_string_equal(out.buffer.data, expected);
        evt_text_free(&out);
    }
}

static void test_lines_at_every_piece_size(void **state) {
    expect(*state, "\xef\xbb\xbf" FIRST "\r\n\n \t\r\n" SECOND "\n{\"a\":1,\n[]\n " THIRD,
           "1" FIRST_CELLS "4" SECOND_CELLS "5!||||\n6!||||\n7" THIRD_CELLS);
}

static void test_arrays_and_sequences_at_every_piece_size(void **state) {
    const char *rows = "1" FIRST_CELLS "2" SECOND_CELLS "3" THIRD_CELLS;
    expect(*state, "[" FIRST "," SECOND "," THIRD "]", rows);
    expect(*state, "\n[\n  " FIRST "\n, " SECOND ",\r\n" THIRD "\n]\n\n", rows);
    expect(*state, FIRST SECOND "\n" THIRD, rows);
    expect(*state, "[12345678901234567890," THIRD "]", "1!||||\n2" THIRD_CELLS);
    expect(*state, " [ ] ", "");
    expect(*state, "", "");
}

static void test_a_fault_in_an_array_comes_after_the_records_before_it(void **state) {
    expect(*state, "[\n" FIRST ",\n" SECOND "\n" THIRD "]",
           "1" FIRST_CELLS "2" SECOND_CELLS "line 4");
    expect(*state, "[" FIRST ",\n]", "1" FIRST_CELLS "line 2");
    expect(*state, "[" FIRST, "1" FIRST_CELLS "line 1");
    expect(*state, "[" FIRST "]\n[]", "1" FIRST_CELLS "line 2");
}

static void test_damage_reads_the_same_at_any_piece_size(void **state) {
    static const char *const samples[] = {FIRST "\n" SECOND "\n" THIRD "\n",
                                          "[" FIRST ",\n" SECOND "," THIRD "]"};
    static const char strays[] = "\"\\{}[],:\n u0e-\xf0\x80";
    uint64_t seed = 1;
    for (size_t round = 0; round < 2000; round++) {
        char text[256];
        int64_t size = (int64_t)strlen(samples[round % 2]);
        memcpy(text, samples[round % 2], (size_t)size);
        for (int64_t left = draw_between(&seed, 0, 3); left > 0; left--)
            text[draw_between(&seed, 0, size - 1)] = strays[draw_bits(&seed) % (sizeof strays - 1)];
        if (round % 3 == 0) size = draw_between(&seed, 0, size);
        const char *path = sandbox_write_bytes(*state, "a.json", text, (size_t)size);

        evt_context ctx = {0};
        evt_text whole = {.ctx = &ctx}, cut = {.ctx = &ctx};
        describe(&whole, path, sizeof text);
        describe(&cut, path, (size_t)draw_between(&seed, 1, 60));
        assert_string_equal(cut.buffer.data, whole.buffer.data);
        evt_text_free(&whole);
        evt_text_free(&cut);
    }
}

static void expect_unescaped(const char *inside, evt_str expected) {
    evt_context ctx = {0};
    char *room = evt_alloc(&ctx, strlen(inside), 1);
    assert_non_null(room);
    assert_true(
        evt_str_equal((evt_str){room, evt_json_unescape(room, evt_str_of(inside))}, expected));
    assert_true(evt_json_string_equals(evt_str_of(inside), expected));
    assert_false(
        evt_json_string_equals(evt_str_of(inside), (evt_str){expected.data, expected.size - 1}));
    evt_free(room);
}

static void test_escapes(void **state) {
    (void)state;
    expect_unescaped("\\\"\\\\\\/\\b\\f\\n\\r\\t", evt_str_of("\"\\/\b\f\n\r\t"));
    expect_unescaped("\\u00E9\\u20ac\\uD83D\\uDE00", evt_str_of("é€😀"));
    expect_unescaped("\\ude00\\ud83d\\ud83d\\ude00\\ud83d", evt_str_of("\ufffd\ufffd😀\ufffd"));
    expect_unescaped("\\ud83d\\u0041", evt_str_of("\ufffdA"));
    expect_unescaped("a\\u0000b", (evt_str){"a\0b", 3});
}

static void test_entries(void **state) {
    (void)state;
    evt_json_entries entries =
        evt_json_entries_of(evt_str_of("{ \"\" : [\"]\\\"\", {}] ,\n\"k\\\\\":-1}"));
    assert_true(evt_json_next_entry(&entries) && entries.key.size == 0);
    assert_true(evt_str_is(entries.value, "[\"]\\\"\", {}]"));
    assert_true(evt_json_next_entry(&entries) && evt_str_is(entries.key, "k\\\\"));
    assert_true(evt_str_is(entries.value, "-1"));
    assert_false(evt_json_next_entry(&entries));
}

/* One path is absent, so that the search for it and the advice run too. */
static evtok_status inspect_file(evt_context *ctx, void *state) {
    const evtok_spec spec = {.origin = "spec"};
    evt_file file = {.path = state, .layout = &layout};
    evt_arena arena = {0};
    evtok_status status = evt_examine_file(ctx, &file, &spec, &arena);
    if (status == EVTOK_OK) status = evt_json_check_paths(ctx, &file, 1, &spec, NULL);
    evt_arena_free(&arena);
    assert_int_not_equal(status, EVTOK_OK);
    return status == EVTOK_USAGE && strstr(ctx->error.message, "has 'é'") ? EVTOK_OK : status;
}

static void test_any_allocation_may_fail(void **state) {
    sweep_allocations(inspect_file, (void *)sandbox_write(*state, "a", FIRST "\n" THIRD));
    sweep_allocations(inspect_file, (void *)sandbox_write(*state, "b", "[" FIRST "," THIRD "]"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(test_lines_at_every_piece_size),
        SANDBOX_TEST(test_arrays_and_sequences_at_every_piece_size),
        SANDBOX_TEST(test_a_fault_in_an_array_comes_after_the_records_before_it),
        SANDBOX_TEST(test_damage_reads_the_same_at_any_piece_size),
        cmocka_unit_test(test_escapes),
        cmocka_unit_test(test_entries),
        SANDBOX_TEST(test_any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
