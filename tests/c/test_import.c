#include "arrow/import.h"
#include "support/arrow_view.h"
#include "support/check.h"

enum { ID, SCORE, ITEMS, COLUMNS };

static const evt_schema SCHEMA = {
    .fields = {{.name = "id", .type = EVT_UTF8},
               {.name = "score", .type = EVT_FLOAT64},
               {.name = "items", .type = EVT_INT32, .shape = EVT_IN_GROUP}},
    .count = COLUMNS,
};

/* The rows ("a", 0.5, [1, 2]), ("", 1.5, []) and ("ccc", 2.5, [3, 4, 5]). */
typedef struct {
    char ids[4];
    int32_t id_offsets[4];
    double scores[3];
    int32_t items[5];
    int32_t item_offsets[4];
    evt_rows rows;
    arrow_view view;
} sample;

static void make_sample(sample *out) {
    *out = (sample){
        .ids = {'a', 'c', 'c', 'c'},
        .id_offsets = {0, 1, 1, 4},
        .scores = {0.5, 1.5, 2.5},
        .items = {1, 2, 3, 4, 5},
        .item_offsets = {0, 2, 2, 5},
        .rows = {.schema = &SCHEMA, .count = 3},
    };
    evt_values *columns = out->rows.columns;
    columns[ID].values = (evt_buffer){.data = out->ids, .size = sizeof out->ids};
    columns[ID].offsets = (evt_buffer){.data = out->id_offsets, .size = sizeof out->id_offsets};
    columns[SCORE].values = (evt_buffer){.data = out->scores, .size = sizeof out->scores};
    columns[ITEMS].values = (evt_buffer){.data = out->items, .size = sizeof out->items};
    columns[ITEMS].offsets =
        (evt_buffer){.data = out->item_offsets, .size = sizeof out->item_offsets};
    arrow_view_of(&out->view, &out->rows, COLUMNS);
}

static evtok_status import(evt_context *ctx, evt_rows *rows, const sample *given) {
    EVT_TRY(evt_import_check(ctx, &SCHEMA, &given->view.layout));
    EVT_TRY(evt_rows_begin(ctx, rows, &SCHEMA));
    return evt_import_append(ctx, rows, &given->view.layout, &given->view.batch);
}

static evtok_status attempt(evt_context *ctx, void *state) {
    evt_rows rows = {0};
    evtok_status status = import(ctx, &rows, state);
    evt_rows_free(&rows);
    return status;
}

/* The sample is as good as new afterwards. */
static void assert_refused(sample *given, const char *words) {
    evt_context ctx = {0};
    assert_fails(&ctx, attempt(&ctx, given), EVTOK_INVALID, words);
    make_sample(given);
}

static void assert_holds(const evt_buffer *buffer, const void *expected, size_t size) {
    assert_int_equal(buffer->size, size);
    assert_memory_equal(buffer->data, expected, size);
}

static void test_slices_are_appended(void **state) {
    (void)state;
    evt_context ctx = {0};
    evt_rows rows = {0};
    sample given;
    make_sample(&given);
    assert_ok(&ctx, import(&ctx, &rows, &given));
    assert_int_equal(evt_rows_checksum(&rows), evt_rows_checksum(&given.rows));

    /* The offsets of the batch, of a column and of a list's items all add up. */
    const int32_t shifted[] = {0, 0, 1, 2, 3, 4, 5};
    given.view.batch.offset = 1;
    given.view.batch.length = 1;
    for (size_t i = 0; i < COLUMNS; i++) {
        given.view.arrays[i]->offset = 1;
        given.view.arrays[i]->length = 2;
    }
    given.view.columns[ITEMS].item_buffers[1] = shifted;
    given.view.columns[ITEMS].items.offset = 2;
    assert_ok(&ctx, evt_import_append(&ctx, &rows, &given.view.layout, &given.view.batch));

    const int32_t id_offsets[] = {0, 1, 1, 4, 7};
    const double scores[] = {0.5, 1.5, 2.5, 2.5};
    const int32_t items[] = {1, 2, 3, 4, 5, 3, 4, 5};
    const int32_t item_offsets[] = {0, 2, 2, 5, 8};
    assert_int_equal(rows.count, 4);
    assert_holds(&rows.columns[ID].values, "acccccc", 7);
    assert_holds(&rows.columns[ID].offsets, id_offsets, sizeof id_offsets);
    assert_holds(&rows.columns[SCORE].values, scores, sizeof scores);
    assert_holds(&rows.columns[ITEMS].values, items, sizeof items);
    assert_holds(&rows.columns[ITEMS].offsets, item_offsets, sizeof item_offsets);
    evt_rows_free(&rows);
}

static void test_wide_offsets(void **state) {
    (void)state;
    const int64_t id_offsets[] = {0, 1, 1, 4};
    int64_t item_offsets[] = {0, 2, 2, 5};
    evt_context ctx = {0};
    evt_rows rows = {0};
    sample given;
    make_sample(&given);
    given.view.columns[ID].layout.format = "U";
    given.view.columns[ID].buffers[1] = id_offsets;
    given.view.columns[ITEMS].layout.format = "+L";
    given.view.columns[ITEMS].buffers[1] = item_offsets;
    assert_ok(&ctx, import(&ctx, &rows, &given));
    assert_int_equal(evt_rows_checksum(&rows), evt_rows_checksum(&given.rows));
    evt_rows_free(&rows);

    item_offsets[3] = INT64_MAX;
    assert_refused(&given, "column 'items': it holds more than");
}

static void test_wrong_columns(void **state) {
    (void)state;
    sample given;
    make_sample(&given);
    given.view.layout.n_children = 2;
    assert_refused(&given, "column 'items' is missing");
    given.view.layout.n_children = 4;
    assert_refused(&given, "4 columns instead of 3");
    given.view.columns[SCORE].layout.name = "points";
    assert_refused(&given, "column 'score' is missing");
    given.view.columns[SCORE].layout.format = "f";
    assert_refused(&given, "column 'score' is not of the type float64");
    given.view.columns[ITEMS].item_layout.format = "l";
    assert_refused(&given, "column 'items' is not of the type list of int32");
    given.view.columns[ITEMS].item_layout.dictionary = &given.view.columns[ID].layout;
    assert_refused(&given, "column 'items' is not of the type");
}

static void test_nulls(void **state) {
    (void)state;
    const uint8_t all_but_second = 0xfd;
    sample given;
    make_sample(&given);
    given.view.columns[ID].buffers[0] = &all_but_second;
    given.view.columns[ID].array.null_count = 1;
    assert_refused(&given, "column 'id': it holds a null");
    given.view.columns[ITEMS].item_buffers[0] = &all_but_second;
    given.view.columns[ITEMS].items.null_count = -1;
    assert_refused(&given, "column 'items': it holds a null");

    /* One outside the slice does no harm. */
    evt_context ctx = {0};
    given.view.columns[SCORE].buffers[0] = &all_but_second;
    given.view.columns[SCORE].array.null_count = 1;
    given.view.batch.offset = 2;
    given.view.batch.length = 1;
    assert_ok(&ctx, attempt(&ctx, &given));
}

static void test_malformed_arrays(void **state) {
    (void)state;
    sample given;
    make_sample(&given);
    given.item_offsets[3] = 6;
    assert_refused(&given, "column 'items': its Arrow array is malformed");
    given.item_offsets[2] = 1;
    assert_refused(&given, "column 'items'");
    given.id_offsets[0] = -1;
    assert_refused(&given, "column 'id'");
    given.view.columns[SCORE].array.length = 2;
    assert_refused(&given, "column 'score'");
    given.view.columns[SCORE].buffers[1] = NULL;
    assert_refused(&given, "column 'score'");
    given.view.batch.n_children = 2;
    assert_refused(&given, "malformed");
    given.view.batch.length = -1;
    assert_refused(&given, "malformed");
}

static void test_allocation_failures(void **state) {
    (void)state;
    sample given;
    make_sample(&given);
    sweep_allocations(attempt, &given);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_slices_are_appended), cmocka_unit_test(test_wide_offsets),
        cmocka_unit_test(test_wrong_columns),       cmocka_unit_test(test_nulls),
        cmocka_unit_test(test_malformed_arrays),    cmocka_unit_test(test_allocation_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
