/* Finding and verifying histories, through a mock backend. */
#include <stdio.h>

#include "support/check.h"
#include "support/toy_dataset.h"

#define SHARD "out/data/train/part-00001.parquet"

static evtok_status verify(evt_context *ctx, const toy_dataset *toy) {
    evtok_options options = EVTOK_OPTIONS_INIT;
    options.threads = 3;
    return evtok_dataset_verify(&toy->dataset, &options, &ctx->error);
}

/* The toy is sound again afterwards, if its `numbers` are. */
static void assert_damaged(toy_dataset *toy, const char *words) {
    evt_context ctx = {0};
    assert_fails(&ctx, verify(&ctx, toy), EVTOK_INVALID, words);
    toy_fill(toy);
    toy_seal(toy);
}

static void test_finding_every_entity(void **state) {
    (void)state;
    for (evt_id_type type = EVT_ID_INT64; type <= EVT_ID_STRING; type++) {
        toy_dataset *toy = toy_new(type);
        evt_context ctx = {.backend = &toy->backend};
        for (int number = 0; number < 2 * TOY_ENTITIES; number++) {
            evt_short_text room;
            evt_row_place at;
            toy->reads = 0;
            toy_entity(toy, number, &room);
            evtok_status status =
                evt_dataset_find(&ctx, &at, &toy->dataset, &(evtok_key){.entity = room.text});
            assert_in_range(toy->reads, 0, 2); /* At most one row group in each split. */
            if (number < TOY_ENTITIES) {
                assert_ok(&ctx, status);
                assert_int_equal(toy->numbers[at.shard][at.group][at.row], number);
            } else {
                assert_fails(&ctx, status, EVTOK_NOT_FOUND, room.text);
            }
        }
        assert_int_equal(toy->wide_reads, 0);
        assert_ok(&ctx, verify(&ctx, toy));
        toy_free(toy);
    }
}

static void test_damage_is_not_absence(void **state) {
    toy_dataset *toy = *state;
    evt_context ctx = {0};
    char *text = NULL;
    evt_short_text id;
    toy_entity(toy, toy->numbers[1][0][0], &id);
    evtok_key key = {.struct_size = sizeof key, .entity = id.text};
    *(int32_t *)toy->rows[1][0].columns[TOY_PROFILE].values.data += 1;
    assert_fails(&ctx, evtok_dataset_show(&text, &toy->dataset, &key, EVTOK_TEXT, &ctx.error),
                 EVTOK_INVALID, "row group 0: its values were altered");
    assert_int_equal(remove(sandbox_path(toy->box, SHARD)), 0);
    assert_fails(&ctx, evtok_dataset_show(&text, &toy->dataset, &key, EVTOK_TEXT, &ctx.error),
                 EVTOK_INVALID, SHARD "' is missing");
    key.entity = "";
    assert_fails(&ctx, evtok_dataset_show(&text, &toy->dataset, &key, EVTOK_JSON, &ctx.error),
                 EVTOK_NOT_FOUND, "empty id");
    assert_null(text);
}

static void test_damaged_files(void **state) {
    toy_dataset *toy = *state;
    evt_context ctx = {0};
    assert_int_equal(remove(sandbox_path(toy->box, SHARD)), 0);
    assert_damaged(toy, SHARD "' is missing");
    sandbox_write(toy->box, SHARD, "out");
    assert_damaged(toy, SHARD "' was truncated");
    sandbox_write(toy->box, SHARD, SHARD "!");
    assert_damaged(toy, SHARD "' was altered or replaced: it has 34 bytes");
    sandbox_write(toy->box, SHARD, "out/data/train/part-00000.parquet");
    assert_damaged(toy, SHARD "' was altered or replaced: its checksum");

    sandbox_write(toy->box, "out/labels.parquet", "");
    sandbox_write(toy->box, "out/data/train/notes.txt", "");
    sandbox_write(toy->box, "out/data/train/._part-00000.parquet", "");
    assert_ok(&ctx, verify(&ctx, toy));
    sandbox_write(toy->box, "out/data/spare/part-00000.parquet", "");
    assert_damaged(toy, "spare/part-00000.parquet' is a foreign shard");
}

static void test_manifest_disagrees(void **state) {
    toy_dataset *toy = *state;
    toy->groups[1][1].counts.entities++;
    assert_damaged(toy, SHARD "', row group 1: it does not hold the manifest's 11 histories");
    toy->groups[1][1].counts.tokens++;
    assert_damaged(toy, "tokens, but the manifest has");
    toy->groups[1][1].first_hash++;
    assert_damaged(toy, "hash range");
    toy->groups[1][1].last_hash--;
    assert_damaged(toy, "hash range");
    toy->groups[1][1].checksum++;
    assert_damaged(toy, "its values were altered");
    toy->shards[1].n_groups = 1;
    assert_damaged(toy, "has 2 row groups, but the manifest has 1");
    toy->splits[2].lengths.max++;
    assert_damaged(toy, "for split 'test' are not those of its histories");
    toy->rows[1][0].schema = &toy->dataset.id_schema;
    assert_damaged(toy, SHARD "' has the wrong columns: column 'length' is missing");
}

/* Add `change` to an entry of a list, or to its size if `entry` is SIZE. */
#define SIZE SIZE_MAX
static void nudge(evt_rows *rows, size_t column, size_t row, size_t entry, int change) {
    evt_values *values = &rows->columns[column];
    int32_t *offsets = values->offsets.data;
    if (entry == SIZE) {
        offsets[row + 1] += change;
        return;
    }
    size_t at = offsets ? (size_t)offsets[row] + entry : row;
    if (rows->schema->fields[column].type == EVT_INT32) {
        ((int32_t *)values->values.data)[at] += change;
    } else {
        ((int64_t *)values->values.data)[at] += change;
    }
}

/* The manifest is made to match, so that only the rule itself can catch each fault. */
static void test_rules_of_the_schema(void **state) {
    static const struct {
        size_t column, entry;
        int change;
        const char *words;
    } faults[] = {
        {EVT_LENGTH, 0, -5, "'length': -1 is not a possible length"},
        {EVT_LENGTH, 0, 1, "'times': it has 4 entries, but 'length' calls for 5"},
        {EVT_N_TOKENS, 0, 1, "'n_tokens': it is 10, but the lists hold 9 tokens"},
        {TOY_TIMES, 3, -1, "'times': entry 3 is below the one before it"},
        {TOY_OFFSETS, SIZE, -1, "'offsets': it has 4 entries, but 'length' calls for 5"},
        {TOY_OFFSETS, 0, 1, "'offsets': it starts at 1 instead of 0"},
        {TOY_OFFSETS, 2, -3, "'offsets': entry 2 is below the one before it"},
        {TOY_OFFSETS, 4, 1, "'offsets': it ends at 9, but 'keys' has 8 entries"},
        {TOY_KEYS, 7, 1, "'keys': entry 7 is outside the range 0 to 9"},
        {TOY_KEYS, 0, -1, "'keys': entry 0 is outside the range 0 to 9"},
        {TOY_WEIGHTS, SIZE, -1, "'weights': it has 7 entries, but 'keys' calls for 8"},
        {TOY_PROFILE, SIZE, -1, "'n_tokens': it is 9, but the lists hold 8 tokens"},
    };
    toy_dataset *toy = *state;
    const int *numbers = toy->numbers[1][0];
    size_t row = 0;
    while (row < TOY_ROWS - 1 && numbers[row] % 5 != 4)
        row++;
    assert_int_equal(numbers[row] % 5, 4);

    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        char words[200];
        snprintf(words, sizeof words, SHARD "', row group 0: entity '%d' has a fault in column %s",
                 numbers[row], faults[i].words);
        nudge(&toy->rows[1][0], faults[i].column, row, faults[i].entry, faults[i].change);
        toy_seal(toy);
        assert_damaged(toy, words);
    }
}

static void assert_misplaced(toy_dataset *toy, int *place, int number, const char *complaint) {
    char words[100];
    evt_short_text id;
    int original = *place;
    toy_entity(toy, number, &id);
    snprintf(words, sizeof words, "entity '%s' %s", id.text, complaint);
    *place = number;
    toy_fill(toy);
    toy_seal(toy);
    *place = original;
    assert_damaged(toy, words);
}

static void test_order_and_uniqueness(void **state) {
    (void)state;
    for (evt_id_type type = EVT_ID_INT64; type <= EVT_ID_STRING; type++) {
        toy_dataset *toy = toy_new(type);
        int *first = toy->numbers[0][0];
        assert_misplaced(toy, &first[5], first[4], "occurs twice");
        assert_misplaced(toy, &first[5], first[3], "is out of order");
        assert_misplaced(toy, &toy->numbers[0][1][0], first[TOY_ROWS - 1], "occurs twice");

        /* In order of hashes, two entities of `train` come before each one of `test`. */
        for (int i = 0; i < TOY_GROUPS * TOY_ROWS; i++) {
            int in_train = 2 * i + 1;
            int group = in_train / TOY_ROWS;
            int number = toy->numbers[group / TOY_GROUPS][group % TOY_GROUPS][in_train % TOY_ROWS];
            assert_misplaced(toy, &toy->numbers[2][i / TOY_ROWS][i % TOY_ROWS], number,
                             "is in two splits");
        }
        toy_free(toy);
    }
}

static void test_broken_ids(void **state) {
    (void)state;
    toy_dataset *toy = toy_new(EVT_ID_STRING);
    ((int32_t *)toy->rows[0][0].columns[EVT_ENTITY_ID].offsets.data)[1] = 0;
    assert_damaged(toy, "row 0, column 'entity_id': it is empty");
    *(unsigned char *)toy->rows[0][0].columns[EVT_ENTITY_ID].values.data = 0xff;
    assert_damaged(toy, "not UTF-8");
    toy_free(toy);
}

static void record_progress(void *user_data, const evtok_progress *progress) {
    *(evtok_progress *)user_data = *progress;
}

static void test_progress_and_cancel(void **state) {
    const toy_dataset *toy = *state;
    evtok_progress last = {0};
    evtok_cancel cancel = {0};
    evtok_options options = EVTOK_OPTIONS_INIT;
    options.cancel = &cancel;
    options.on_progress = record_progress;
    options.user_data = &last;
    assert_int_equal(evtok_dataset_verify(&toy->dataset, &options, NULL), EVTOK_OK);
    assert_string_equal(last.step, "verify");
    assert_int_equal(last.rows, TOY_ENTITIES);
    evtok_cancel_request(&cancel);
    assert_int_equal(evtok_dataset_verify(&toy->dataset, &options, NULL), EVTOK_CANCELLED);
}

static void test_backend_failures(void **state) {
    toy_dataset *toy = *state;
    evt_context ctx = {0};
    assert_ok(&ctx, verify(&ctx, toy));
    for (toy->fail_at = toy->calls; toy->fail_at > 0; toy->fail_at--) {
        toy->calls = 0;
        assert_fails(&ctx, verify(&ctx, toy), EVTOK_IO, ".parquet': the mock failed");
        assert_int_equal(toy->open_handles, 0);
    }
}

static evtok_status attempt_verify(evt_context *ctx, void *state) {
    const toy_dataset *toy = state;
    const evtok_options options = {.threads = 1};
    ctx->backend = &toy->backend;
    return evt_dataset_verify(ctx, &toy->dataset, &options);
}

static void test_allocation_failures(void **state) {
    (void)state;
    toy_dataset *toy = toy_new(EVT_ID_STRING);
    sweep_allocations(attempt_verify, toy);
    toy_free(toy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_finding_every_entity),
        TOY_TEST(test_damage_is_not_absence),
        TOY_TEST(test_damaged_files),
        TOY_TEST(test_manifest_disagrees),
        TOY_TEST(test_rules_of_the_schema),
        cmocka_unit_test(test_order_and_uniqueness),
        cmocka_unit_test(test_broken_ids),
        TOY_TEST(test_progress_and_cancel),
        TOY_TEST(test_backend_failures),
        cmocka_unit_test(test_allocation_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
