/* Writing a long source's `static`: the classes that never have a time. */
#include "tools/init/write.h"

/* A single row with no time is more likely a rare event whose time was lost. */
#define FEWEST_ROWS 2
#define HAS_A_TIME (-1)

/* For each class, count its rows, or else note that one of them has a time. */
static evtok_status count_untimed(const evt_source_writer *source, const evt_draft_column *column,
                                  evt_table *classes, int64_t *counts) {
    for (int64_t row = 0; row < source->table->rows; row++) {
        if (!evt_filled_at(column, row)) continue;
        evt_str name = evt_table_key(&column->values, column->codes.data[row]);
        if (column == source->table->code) name = evt_class_of_code(name);
        uint32_t index = 0;
        EVT_TRY(evt_table_add(source->text->ctx, classes, name, &index));
        bool timed = counts[index] == HAS_A_TIME || evt_filled_at(source->time, row);
        counts[index] = timed ? HAS_A_TIME : counts[index] + 1;
    }
    return EVTOK_OK;
}

static evtok_status write_classes(evt_text *text, const evt_table *classes, const int64_t *counts,
                                  evt_arena *arena) {
    bool begun = false;
    for (uint32_t i = 0; i < classes->count; i++) {
        evt_str name = evt_table_key(classes, i);
        if (counts[i] < FEWEST_ROWS || name.size == 0) continue;
        if (!begun) {
            evt_yaml_comment(text, 4,
                             "Unsure: these never have a time, so they will be in every sample. "
                             "Keep only those that are known from the start.");
        }
        const char *copy = evt_arena_copy(text->ctx, arena, name);
        if (!copy) return EVTOK_NO_MEMORY;
        evt_yaml_scalar(text, begun ? ", " : "    static: [", copy);
        begun = true;
    }
    if (begun) evt_text_put(text, "]\n");
    return EVTOK_OK;
}

void evt_write_static(const evt_source_writer *source, const evt_draft_column *column) {
    evt_text *text = source->text;
    /* A late source leaves out its rows with no time: they have not ended yet. */
    if (!source->time || source->late || source->time->filled == source->table->rows) return;
    evt_table classes = {0};
    evt_arena arena = {0};
    int64_t *counts = evt_alloc_zeroed(text->ctx, column->values.count, sizeof *counts);
    evtok_status status =
        counts ? count_untimed(source, column, &classes, counts) : EVTOK_NO_MEMORY;
    if (status == EVTOK_OK) status = write_classes(text, &classes, counts, &arena);
    if (text->status == EVTOK_OK) text->status = status;
    evt_table_free(&classes);
    evt_arena_free(&arena);
    evt_free(counts);
}
