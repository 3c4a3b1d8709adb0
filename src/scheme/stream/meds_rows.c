#include "scheme/stream/meds_rows.h"

#include <float.h>
#include <math.h>

#include "arrow/export.h"
#include "scheme/stream/facts.h"

enum { SUBJECT, TIME, CODE, NUMBER, TEXT, COLUMNS };

const evt_schema evt_meds_schema = {
    .fields = {{"subject_id", .type = EVT_INT64},
               {"time", EVT_TIMESTAMP, .nullable = true},
               {"code", .type = EVT_UTF8},
               {"numeric_value", EVT_FLOAT32, .nullable = true},
               {"text_value", EVT_UTF8, .nullable = true}},
    .count = COLUMNS,
};

/* A text that was read as a code begins with its class already. Any other is put after it. */
static evtok_status add_code(evt_context *ctx, evt_buffer *code, evt_str class_name, evt_str text) {
    if (!text.data || !evt_str_equal(evt_class_of_code(text), class_name)) {
        EVT_TRY(evt_append_mended(ctx, code, class_name));
        if (text.data) EVT_TRY(evt_buffer_append(ctx, code, "//", 2));
    }
    return evt_append_mended(ctx, code, text);
}

evtok_status evt_meds_add_fact(evt_rows *rows, const evt_walk *walk, int64_t subject, int64_t time,
                               double number) {
    evt_context *ctx = walk->ctx;
    evt_values *columns = rows->columns;
    evt_str class_name = walk->class_name.data ? walk->class_name : evt_str_of("<|unk_class|>");
    evt_str text = evt_walk_text(walk), word = {walk->word.data, walk->word.size};
    /* Free text is no code, unless a word needs its column. */
    if (walk->text_is_free && word.size == 0 &&
        !evt_str_equal(evt_class_of_code(text), class_name)) {
        word = text;
        text = (evt_str){0};
    }
    float single = fabs(number) > FLT_MAX ? (float)copysign(INFINITY, number) : (float)number;
    EVT_TRY(evt_buffer_append(ctx, &columns[SUBJECT].values, &subject, sizeof subject));
    EVT_TRY(evt_buffer_append(ctx, &columns[TIME].values, &time, sizeof time));
    EVT_TRY(evt_rows_set_valid(ctx, rows, TIME, true));
    EVT_TRY(add_code(ctx, &columns[CODE].values, class_name, text));
    EVT_TRY(evt_buffer_append(ctx, &columns[NUMBER].values, &single, sizeof single));
    EVT_TRY(evt_rows_set_valid(ctx, rows, NUMBER, !isnan(number)));
    EVT_TRY(evt_append_mended(ctx, &columns[TEXT].values, word));
    EVT_TRY(evt_rows_set_valid(ctx, rows, TEXT, word.size > 0));
    return evt_rows_end_row(ctx, rows);
}

void evt_meds_make_static(evt_rows *rows, size_t first) {
    uint8_t *valid = rows->columns[TIME].validity.data;
    for (size_t row = first; row < rows->count; row++)
        valid[row / 8] &= (uint8_t)~(1U << row % 8);
}

static evtok_status widen_offsets(evt_context *ctx, evt_buffer *offsets) {
    evt_buffer wide = {0};
    size_t count = offsets->size / sizeof(int32_t);
    int64_t *entries = evt_buffer_extend(ctx, &wide, count * sizeof *entries);
    if (!entries) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        entries[i] = ((const int32_t *)offsets->data)[i];
    evt_buffer_free(offsets);
    *offsets = wide;
    return EVTOK_OK;
}

/* The standard's times have no zone, and its `text_value` is a large string. */
evtok_status evt_meds_export(evt_context *ctx, struct ArrowSchema *schema, struct ArrowArray *batch,
                             evt_rows *rows) {
    EVT_TRY(widen_offsets(ctx, &rows->columns[TEXT].offsets));
    EVT_TRY(evt_export_rows(ctx, schema, batch, rows));
    schema->children[TIME]->format = "tsu:";
    schema->children[TEXT]->format = "U";
    return EVTOK_OK;
}
