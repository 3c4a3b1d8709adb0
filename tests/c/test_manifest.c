/* The manifest, the card, the descriptions made from them, and the checks before replacing. */
#include <stdio.h>

#include "dataset/overwrite.h"
#include "support/check.h"
#include "support/toy_dataset.h"

static void assert_has(const char *text, const char *words) {
    if (!strstr(text, words)) fail_msg("no \"%s\" in:\n%s", words, text);
}

static char *written(const evt_manifest *manifest) {
    evt_context ctx = {0};
    evt_text text = {.ctx = &ctx};
    char *out = NULL;
    evt_manifest_write(&text, manifest);
    assert_ok(&ctx, evt_text_finish(&text, EVTOK_OK, &out));
    return out;
}

static evtok_status parse(evt_context *ctx, evt_str text) {
    evt_arena arena = {0};
    evt_manifest manifest;
    evtok_status status = evt_manifest_parse(ctx, &manifest, &arena, text);
    evt_arena_free(&arena);
    return status;
}

static void assert_refused(const evt_manifest *manifest, const char *words) {
    evt_context ctx = {0};
    char *text = written(manifest);
    assert_fails(&ctx, parse(&ctx, evt_str_of(text)), EVTOK_INVALID, words);
    evt_free(text);
}

static void test_round_trip(void **state) {
    toy_dataset *toy = *state;
    evt_context ctx = {0};
    evt_arena arena = {0};
    evt_manifest back;
    toy->dataset.manifest.fit_until = INT64_MAX - 1;
    char *text = written(&toy->dataset.manifest);
    assert_has(text, "\"seed\": 18446744073709551615,\n  \"until\": \"1971-01-01T00:00:00Z\",");
    assert_has(text, "\"fit_until\": \"9999-12-31T23:59:59.999999Z\"");
    assert_has(text, "\"entities\": 60,\n  \"events\": 120,\n  \"tokens\": 300,");
    assert_has(text, "\"lengths\": {\"min\": 0, \"max\": 0, \"bins\": []}");
    assert_has(text, "{\"cells\": 40, \"missing\": 1, \"unknown\": 10, \"unknown_rate\": 0.25}");
    assert_has(text, "\"left_out\": {\"no_entity\": 1200, \"after_until\": 7}");
    assert_has(text, "{\"age\": {\"bad_number\": 2, \"after_until\": 1}, \"opened\": {");

    assert_ok(&ctx, evt_manifest_parse(&ctx, &back, &arena, evt_str_of(text)));
    char *again = written(&back);
    assert_string_equal(again, text);
    evt_free(again);
    evt_free(text);
    evt_arena_free(&arena);
}

static void test_lengths(void **state) {
    const toy_dataset *toy = *state;
    const evt_lengths expected = {.min = 0, .max = 4, .bins = {12, 12, 24, 12}};
    evt_split_entry all = {0};
    for (size_t i = 0; i < 3; i++)
        evt_split_entry_merge(&all, &toy->splits[i]);
    assert_memory_equal(&all.lengths, &expected, sizeof expected);

    const evt_split_entry long_ones = {.counts = {2, 16, 16}, .lengths = {.min = 7, .max = 9}};
    evt_split_entry merged = {0};
    evt_split_entry_merge(&merged, &long_ones);
    evt_split_entry_merge(&merged, &toy->splits[1]);
    assert_int_equal(merged.lengths.min, 7);
}

static void test_content_checksum(void **state) {
    toy_dataset *toy = *state;
    static const char bytes[] = "\xef\xcd\xab\x89\x67\x45\x23\x01"
                                "data\0train\0"
                                "\1\0\0\0\0\0\0\0"
                                "\0\2\0\0\0\0\0\0";
    toy->dataset.manifest.n_shards = 1;
    toy->groups[0][0].checksum = 1;
    toy->groups[0][1].checksum = 0x200;
    assert_int_equal(evt_manifest_checksum(&toy->dataset.manifest),
                     evt_hash(bytes, sizeof bytes - 1, 0));
}

static void test_edited_text(void **state) {
    static const struct {
        const char *old, *new, *words;
    } edits[] = {
        {"evtok-dataset", "something-else", "evtok-dataset"},
        {"\"format_version\": 2", "\"format_version\": 77", "77"},
        {"\"scheme\"", "\"plan\"", "'scheme' is missing"},
        {"\"parquet\"", "\"orc\"", "'file_format' is neither parquet nor arrow"},
        {"18446744073709551615", "18446744073709551616", "'seed' is not"},
        {"1971-01-01", "1971-13-01", "'until' is not a time"},
        {"0123456789abcdef", "0123456789abcdeg", "'tokenizer_checksum' is not 16"},
        {"0123456789abcdef", "1123456789abcdef", "'checksum' does not match"},
        {"\"events\": 120", "\"events\": 121", "the splits do not add up"},
        {"\"entities\": 40", "\"entities\": 41", "the shards of split 'train' do not add up"},
        {"{\"entities\": 10", "{\"entities\": 11", "the row groups of 'data/train/part-00000"},
        {"{\"entities\": 10", "{\"entities\": -10", "'entities' is not a count"},
        {"1200", "9223372036854775807", "'no_entity' is not a count"},
        {"1327", "1328", "source 'payments' do not add up: 1,328 were read, but 1,327"},
        {"no_entity", "no_luck", "'no_luck' is not a known reason"},
        {"\"bad_number\": 2", "\"bad_number\": 61", "more cells of 'age' than rows"},
        {"\"bins\": []", "\"bins\": [1]", "the lengths of split 'spare'"},
        {"\"memo\"", "\"note\"", "'fields' differs"},
        {"\"missing\": 20", "\"missing\": 81", "'amount' has more missing"},
        {"0.25", "0.26", "'unknown_rate' does not follow"},
        {"\"split\": \"test\"", "\"split\": \"best\"", "'split' is not one of"},
        {"00000.parquet", "00000.parquet\\u0000", "'path' holds a NUL"},
        {"\"shards\": [", "\"shards\": [7, ", "an entry of 'shards' is malformed"},
    };
    const toy_dataset *toy = *state;
    char *text = written(&toy->dataset.manifest);
    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) {
        evt_context ctx = {0};
        evt_text edited = {.ctx = &ctx};
        const char *at = strstr(text, edits[i].old);
        assert_non_null(at);
        evt_text_printf(&edited, "%.*s%s%s", (int)(at - text), text, edits[i].new,
                        at + strlen(edits[i].old));
        assert_fails(&ctx, parse(&ctx, evt_text_str(&edited)), EVTOK_INVALID, edits[i].words);
        evt_text_free(&edited);
    }
    evt_free(text);
}

static void test_cut_or_flipped_text(void **state) {
    const toy_dataset *toy = *state;
    evt_context ctx = {0};
    char *text = written(&toy->dataset.manifest);
    size_t size = strlen(text);
    for (size_t i = 0; i + 1 < size; i++) {
        assert_int_equal(parse(&ctx, (evt_str){text, i}), EVTOK_INVALID);
        /* A name or a file's checksum can change unnoticed here, but no key can. */
        bool ends_key = text[i + 1] == '"' && text[i + 2] == ':' && text[i + 4] != '{';
        text[i] ^= 1;
        evtok_status status = parse(&ctx, (evt_str){text, size});
        assert_true(status == EVTOK_INVALID || (status == EVTOK_OK && !ends_key));
        text[i] ^= 1;
    }
    evt_free(text);
}

static void test_shard_paths(void **state) {
    static const char *const outside[] = {
        "../a.parquet", "data/../../a.parquet", "/a.parquet", "s3://b/a.parquet", "./a.parquet", "",
    };
    toy_dataset *toy = *state;
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++) {
        toy->shards[1].path = outside[i];
        assert_refused(&toy->dataset.manifest, "not a plain path inside the dataset");
    }
    toy->shards[1].path = "notes.txt";
    assert_refused(&toy->dataset.manifest, "does not end in .parquet");
    toy->shards[1].path = toy->shards[0].path;
    assert_refused(&toy->dataset.manifest, "listed twice");
}

static void test_hash_ranges(void **state) {
    toy_dataset *toy = *state;
    toy->groups[1][0].first_hash = toy->groups[0][1].first_hash - 1;
    assert_refused(&toy->dataset.manifest, "ranges of 'data/train/part-00001.parquet' are out of");
    toy_seal(toy);
    toy->groups[2][0].last_hash = toy->groups[2][1].last_hash + 1;
    assert_refused(&toy->dataset.manifest, "ranges of 'data/test/part-00000.parquet' are out of");
    toy_seal(toy);
    toy->shards[0].n_groups = 0;
    assert_refused(&toy->dataset.manifest, "has no row group");
}

static char *card_of(const toy_dataset *toy) {
    evt_context ctx = {0};
    evt_text text = {.ctx = &ctx};
    char *out = NULL;
    evt_card_write(&text, &toy->dataset.manifest, &toy->dataset.schema, "toy");
    assert_ok(&ctx, evt_text_finish(&text, EVTOK_OK, &out));
    return out;
}

static void test_card(void **state) {
    toy_dataset *toy = *state;
    toy->shards[1].view = "orders";
    toy->splits[2].name = "a\"\n---\né";
    toy->sources[0].name = "<b>|[x](y)\n# z";
    char *card = card_of(toy);
    assert_has(card, evt_hex(evt_manifest_checksum(&toy->dataset.manifest)).text);
    assert_has(card, "- config_name: \"data\"\n  default: true\n");
    assert_has(card, "- config_name: \"orders\"\n  description:");
    assert_has(card, "  - split: \"train\"\n    path: \"orders/train/part-*.parquet\"\n---\n");
    assert_has(card, "split: \"a\\U00000022\\U0000000a---\\U0000000a\\U000000e9\"\n");
    assert_null(strstr(card, "split: \"spare\""));
    assert_has(card, "| &#60;b&#62;&#124;&#91;x&#93;(y)\\n&#35; z | 60 | 60 |\n");
    assert_has(card, "| `times` | list of timestamp[us, UTC] | When. |\n");
    evt_free(card);
}

static char *info_of(const toy_dataset *toy, evtok_style style) {
    char *text = NULL;
    assert_int_equal(evtok_dataset_info(&text, &toy->dataset, style, NULL), EVTOK_OK);
    return text;
}

static void test_brief_info(void **state) {
    char *text = info_of(*state, EVTOK_BRIEF);
    assert_has(text, "60 histories, 120 events and 300 tokens in 3 Parquet files (");
    assert_string_equal(
        strchr(text, '\n') + 1,
        "Splits:    train 40, spare 0, test 20\n"
        "Tokenizer: toy, with 10 keys\n"
        "Rows:      1,387 read, 180 kept; left out: 1,200 with no entity, 7 after `until`\n"
        "Unknown:   25.00% of cells in test (plan 100%, amount 25.00%, memo 10.00%)\n");
    evtok_text_free(text);
}

static void test_full_info(void **state) {
    toy_dataset *toy = *state;
    toy->sources[0].name = "\x1b[J";
    char *text = info_of(toy, EVTOK_TEXT);
    assert_null(strchr(text, '\x1b'));
    assert_has(text, "Until:     1971-01-01T00:00:00Z\n");
    assert_has(text, "  payments  1,327   120     1,200  with no entity\n"
                     "                                7  after `until`\n");
    assert_has(text, "age         2  not a number, read as missing\n");
    assert_has(text, "  amount  25.00%      -  2.50%\n");
    assert_has(text, "  amount     0%      -  25.00%\n");
    assert_has(text, "\n  4 to 7 ");
    evtok_text_free(text);

    text = info_of(toy, EVTOK_JSON);
    assert_string_equal(text, sandbox_read(toy->box, "out/manifest.json", NULL));
    evtok_text_free(text);
}

static void test_replacing_a_dataset(void **state) {
    toy_dataset *toy = *state;
    evt_context ctx = {0};
    const char *path = toy->dataset.path;
    sandbox_write(toy->box, "out/tokenizer.json", "damaged");
    sandbox_write(toy->box, "out/data/test/part-00000.parquet", "");
    assert_int_equal(remove(sandbox_path(toy->box, "out/data/train/part-00001.parquet")), 0);
    assert_fails(&ctx, evt_dataset_keep(&ctx, path), EVTOK_USAGE, "pass --overwrite");
    assert_ok(&ctx, evt_dataset_may_replace(&ctx, path));
    assert_ok(&ctx, evt_dataset_may_replace(&ctx, sandbox_path(toy->box, "out/")));

    static const char *const extras[] = {"out/.notes", "out/data/train/part-00002.parquet",
                                         "out/mine/README.md"};
    for (size_t i = 0; i < sizeof extras / sizeof *extras; i++) {
        const char *extra = sandbox_write(toy->box, extras[i], "mine");
        assert_fails(&ctx, evt_dataset_may_replace(&ctx, path), EVTOK_USAGE, extra);
        assert_int_equal(remove(extra), 0);
    }
}

static void test_replacing_anything_else(void **state) {
    evt_context ctx = {0};
    const char *file = sandbox_write(*state, "plain/a.txt", "");
    const char *paths[] = {file, sandbox_path(*state, "plain"), sandbox_path(*state, "app")};
    sandbox_write(*state, "app/manifest.json", "{\"name\": \"my app\"}");
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        assert_fails(&ctx, evt_dataset_may_replace(&ctx, paths[i]), EVTOK_USAGE, "not a dataset");
        assert_fails(&ctx, evt_dataset_keep(&ctx, paths[i]), EVTOK_USAGE, "not a dataset");
        assert_null(strstr(ctx.error.message, "--overwrite"));
    }
}

static evtok_status attempt_replace(evt_context *ctx, void *state) {
    const toy_dataset *toy = state;
    return evt_dataset_may_replace(ctx, toy->dataset.path);
}

static void test_allocation_failures(void **state) {
    sweep_allocations(attempt_replace, *state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TOY_TEST(test_round_trip),          TOY_TEST(test_lengths),
        TOY_TEST(test_content_checksum),    TOY_TEST(test_edited_text),
        TOY_TEST(test_cut_or_flipped_text), TOY_TEST(test_shard_paths),
        TOY_TEST(test_hash_ranges),         TOY_TEST(test_card),
        TOY_TEST(test_brief_info),          TOY_TEST(test_full_info),
        TOY_TEST(test_replacing_a_dataset), SANDBOX_TEST(test_replacing_anything_else),
        TOY_TEST(test_allocation_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
