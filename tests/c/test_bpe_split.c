/* The hand-written scanners against PCRE2, and custom patterns. */
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "bpe/regex.h"
#include "bpe/scan.h"
#include "bpe/split.h"
#include "support/check.h"
#include "support/draw.h"

#ifdef EVT_HAVE_PCRE2

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "bpe/pcre2_abi.h"

#define SAME_AS_PCRE2(name) _Static_assert(EVT_PCRE2_##name == PCRE2_##name, #name)
SAME_AS_PCRE2(JIT_COMPLETE);
SAME_AS_PCRE2(NO_JIT);
SAME_AS_PCRE2(UCP);
SAME_AS_PCRE2(UTF);
SAME_AS_PCRE2(NEVER_BACKSLASH_C);
SAME_AS_PCRE2(NO_UTF_CHECK);
SAME_AS_PCRE2(ERROR_HEAP_FAILED);
SAME_AS_PCRE2(ERROR_NOMATCH);
SAME_AS_PCRE2(ERROR_JIT_STACKLIMIT);
SAME_AS_PCRE2(ERROR_NOMEMORY);

static evtok_status add_piece(evt_context *ctx, void *state, evt_str piece) {
    EVT_TRY(evt_buffer_append(ctx, state, piece.data, piece.size));
    return evt_buffer_append(ctx, state, "|", 1);
}

/* Each piece followed by a bar. */
static const char *pieces_of(evt_buffer *out, const evt_splitter *splitter, evt_str text) {
    evt_context ctx = {0};
    out->size = 0;
    assert_ok(&ctx, evt_split(&ctx, splitter, text, add_piece, out));
    assert_ok(&ctx, evt_buffer_append(&ctx, out, "", 1));
    return out->data;
}

static evt_splitter *splitter_for(evtok_bpe_kind kind, const char *pattern) {
    evt_context ctx = {0};
    evt_splitter *splitter;
    assert_ok(&ctx, evt_splitter_new(&ctx, &splitter, kind, pattern));
    return splitter;
}

typedef struct {
    evt_splitter *scanners[2], *regexes[2];
    evt_buffer ours, theirs;
} rivals;

static int make_rivals(void **state) {
    static rivals both;
    /* The brackets keep the patterns from being recognised. */
    const char *patterns[] = {"(?:" EVT_GPT2_PATTERN ")", "(?:" EVT_GPT4_PATTERN ")"};
    for (int kind = 0; kind < 2; kind++) {
        both.scanners[kind] = splitter_for((evtok_bpe_kind)kind, NULL);
        both.regexes[kind] = splitter_for((evtok_bpe_kind)kind, patterns[kind]);
    }
    *state = &both;
    return 0;
}

static int free_rivals(void **state) {
    rivals *both = *state;
    for (int kind = 0; kind < 2; kind++) {
        evt_splitter_free(both->scanners[kind]);
        evt_splitter_free(both->regexes[kind]);
    }
    evt_buffer_free(&both->ours);
    evt_buffer_free(&both->theirs);
    return 0;
}

static void check_agreement(rivals *both, const char *text) {
    for (int kind = 0; kind < 2; kind++) {
        assert_string_equal(pieces_of(&both->ours, both->scanners[kind], evt_str_of(text)),
                            pieces_of(&both->theirs, both->regexes[kind], evt_str_of(text)));
    }
}

static void test_the_scanners_agree_on_random_texts(void **state) {
    static const char *const parts[] = {
        " ", " ",  " ",  "\n", "\r",     "\t",     "'",      "'",      "s",        "S", "ſ",
        "t", "re", "VE", "l",  "L",      "d",      "m",      "1",      "23",       "½", "٣",
        "!", "-",  "é",  "漢", "\u00a0", "\u3000", "\u2028", "\u0301", "\xc2\x85", "😀"};
    uint64_t seed = 1;
    for (int round = 0; round < 50000; round++) {
        char text[64] = "";
        size_t size = 0;
        for (int64_t left = draw_between(&seed, 1, 12); left > 0; left--) {
            const char *part = parts[draw_bits(&seed) % (sizeof parts / sizeof *parts)];
            size += (size_t)snprintf(text + size, sizeof text - size, "%s", part);
        }
        check_agreement(*state, text);
    }
}

static void test_the_scanners_agree_on_every_assigned_character(void **state) {
    char version[32];
    assert_true(pcre2_config(PCRE2_CONFIG_UNICODE_VERSION, version) > 0);
    if (strtol(version, NULL, 10) > 16) skip();

    /* PCRE2 alone still takes U+180E for white space. */
    evt_context ctx = {0};
    evt_regex *comparable;
    evt_matcher *matcher = NULL;
    assert_ok(&ctx, evt_regex_new(&ctx, &comparable, "[^\\p{Cn}\\p{Co}\\x{180e}]"));
    int checked = 0;
    for (uint32_t point = 1; point <= 0x10ffff; point++) {
        if (point >= 0xd800 && point <= 0xdfff) continue;
        char c[5] = "", text[32];
        evt_str character = {c, evt_utf8_encode(c, point)};
        evt_match match;
        assert_ok(&ctx, evt_regex_find(&ctx, &match, &matcher, comparable, character, 0));
        if (match.start == match.end) continue;
        snprintf(text, sizeof text, "a%s1%s!%s'%sx", c, c, c, c);
        check_agreement(*state, text);
        checked++;
    }
    assert_true(checked > 100000);
    evt_matcher_free(matcher);
    evt_regex_free(comparable);
}

static void check_pieces(evtok_bpe_kind kind, const char *pattern, const char *text,
                         const char *expected) {
    evt_splitter *splitter = splitter_for(kind, pattern);
    evt_buffer pieces = {0};
    assert_string_equal(pieces_of(&pieces, splitter, evt_str_of(text)), expected);
    evt_buffer_free(&pieces);
    evt_splitter_free(splitter);
}

static void test_gaps_and_empty_matches(void **state) {
    (void)state;
    check_pieces(EVTOK_BPE_BYTE_LEVEL, "\\d+", "ab12cd3é", "ab|12|cd|3|é|");
    check_pieces(EVTOK_BPE_TIKTOKEN, "\\d+", "ab12cd3é", "12|3|");
    check_pieces(EVTOK_BPE_BYTE_LEVEL, "\\d*", "é漢12b", "é|漢|12|b|");
    check_pieces(EVTOK_BPE_TIKTOKEN, "\\d*", "é漢12b", "12|");
}

static void test_a_match_too_deep_for_the_jit_stack(void **state) {
    (void)state;
    static char text[20001], expected[20002];
    memset(text, 'a', sizeof text - 1);
    snprintf(expected, sizeof expected, "%s|", text);
    check_pieces(EVTOK_BPE_TIKTOKEN, "(a|bc)+", text, expected);
}

static void test_a_bad_pattern_is_refused(void **state) {
    (void)state;
    evt_context ctx = {0};
    evt_splitter *splitter;
    assert_fails(&ctx, evt_splitter_new(&ctx, &splitter, EVTOK_BPE_TIKTOKEN, "a(b"), EVTOK_USAGE,
                 "wrong at byte 3");
    assert_fails(&ctx, evt_splitter_new(&ctx, &splitter, EVTOK_BPE_TIKTOKEN, ""), EVTOK_USAGE,
                 "empty");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_scanners_agree_on_random_texts),
        cmocka_unit_test(test_the_scanners_agree_on_every_assigned_character),
        cmocka_unit_test(test_gaps_and_empty_matches),
        cmocka_unit_test(test_a_match_too_deep_for_the_jit_stack),
        cmocka_unit_test(test_a_bad_pattern_is_refused),
    };
    return cmocka_run_group_tests(tests, make_rivals, free_rivals);
}

#else

static void test_only_a_custom_pattern_needs_pcre2(void **state) {
    (void)state;
    evt_context ctx = {0};
    evt_splitter *splitter;
    assert_fails(&ctx, evt_splitter_new(&ctx, &splitter, EVTOK_BPE_TIKTOKEN, "\\w+"), EVTOK_USAGE,
                 "needs PCRE2");
    assert_ok(&ctx, evt_splitter_new(&ctx, &splitter, EVTOK_BPE_TIKTOKEN, EVT_GPT2_PATTERN));
    evt_splitter_free(splitter);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_only_a_custom_pattern_needs_pcre2)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
