/* Text decodes to the same UTF-8 whatever the sizes of the reads. */
#include "store/decoder.h"
#include "support/check.h"
#include "support/files.h"
#include "text/builder.h"

#define BYTES(literal) ((evt_str){(literal), sizeof(literal) - 1})

static void expect_in_steps(const char *path, const char *encoding, evt_str expected, size_t step) {
    evt_context ctx = {0};
    evt_decoder decoder;
    evt_buffer out = {0};
    assert_ok(&ctx, evt_decoder_open(&ctx, &decoder, path, EVTOK_CODEC_NONE, encoding));
    size_t before;
    do {
        before = out.size;
        assert_ok(&ctx, evt_decoder_read(&ctx, &decoder, &out, step));
        assert_true(out.size - before <= step + EVT_DECODER_SLACK);
    } while (out.size - before >= step);
    assert_int_equal(out.size, expected.size);
    assert_memory_equal(out.data, expected.data, expected.size);
    evt_decoder_close(&decoder);
    evt_buffer_free(&out);
}

static void expect(sandbox *box, evt_str content, const char *encoding, evt_str expected) {
    static const size_t steps[] = {1, 2, 3, 7, 255, 256, 257, 65536, 1000000};
    const char *path = sandbox_write_bytes(box, "a.txt", content.data, content.size);
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        expect_in_steps(path, encoding, expected, steps[i]);
}

/* The first of each pair is repeated, and the second follows once. */
static void expect_after_many(sandbox *box, size_t count, const evt_str content[2],
                              const evt_str expected[2]) {
    evt_context ctx = {0};
    evt_text in = {.ctx = &ctx}, out = {.ctx = &ctx};
    for (size_t i = 0; i <= count; i++) {
        evt_text_add(&in, content[i == count]);
        evt_text_add(&out, expected[i == count]);
    }
    expect(box, evt_text_str(&in), "utf-16le", evt_text_str(&out));
    evt_text_free(&in);
    evt_text_free(&out);
}

static void test_a_mark_outranks_the_named_encoding(void **state) {
    expect(*state, BYTES("\xef\xbb\xbfé"), "windows-1251", BYTES("é"));
    expect(*state, BYTES("\xff\xfe\xe9\0"), "windows-1251", BYTES("é"));
    expect(*state, BYTES("\xfe\xff\0\xe9"), NULL, BYTES("é"));
    expect(*state, BYTES("\xff\xfe\0\0\xe9\0\0\0"), NULL, BYTES("é"));
    expect(*state, BYTES("\xe9"), "windows-1251", BYTES("й"));
    expect(*state, BYTES("\0x\0y"), "utf-16be", BYTES("xy"));
}

static void test_nothing_is_guessed(void **state) {
    expect(*state, BYTES("caf\xe9 \x80"), NULL, BYTES("caf\xe9 \x80"));
    expect(*state, BYTES("caf\xe9 \x80"), "windows-1252", BYTES("café €"));
}

static void test_surrogate_pairs_across_reads(void **state) {
    const evt_str utf16[] = {BYTES("x\0y\0z\0\x3d\xd8\x42\xde"), BYTES("\n\0")};
    const evt_str utf8[] = {BYTES("xyz🙂"), BYTES("\n")};
    expect_after_many(*state, 40000, utf16, utf8);
}

static void test_broken_text_stays_broken(void **state) {
    expect(*state, BYTES("\xff\xfex\0\x3d\xd8y\0z"), NULL, BYTES("x\xffy\xff"));
    expect(*state, BYTES("é é \xe9"), NULL, BYTES("é é \xe9"));
    expect(*state, BYTES("\xcc\xee\xf1\xea\xe2\xe0"), NULL, BYTES("\xcc\xee\xf1\xea\xe2\xe0"));
}

static void test_the_last_letter_is_not_held_back(void **state) {
    expect(*state, BYTES("\xf9\xec\xe5\xed"), "windows-1255", BYTES("שלום"));
    expect(*state, BYTES("Ha Noi"), "windows-1258", BYTES("Ha Noi"));
}

static void test_names(void **state) {
    (void)state;
    assert_true(evt_encoding_is_known("latin-1"));
    assert_true(evt_encoding_is_known("UTF-8-sig"));
    assert_false(evt_encoding_is_known(""));
    assert_false(evt_encoding_is_known("cp1252//IGNORE"));
    assert_false(evt_encoding_is_known("klingon"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(test_a_mark_outranks_the_named_encoding),
        SANDBOX_TEST(test_nothing_is_guessed),
        SANDBOX_TEST(test_surrogate_pairs_across_reads),
        SANDBOX_TEST(test_broken_text_stays_broken),
        SANDBOX_TEST(test_the_last_letter_is_not_held_back),
        cmocka_unit_test(test_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
