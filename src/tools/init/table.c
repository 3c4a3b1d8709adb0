#include "tools/init/table.h"

evtok_status evt_table_add_file(evt_context *ctx, evt_draft_table *table, evt_draft_file file) {
    table->misread.utf8 |= file.misread.utf8;
    table->misread.requested |= file.misread.requested;
    return EVT_APPEND(ctx, table->files, file);
}

evt_draft_column *evt_table_add_column(evt_context *ctx, evt_arena *arena, evt_draft_table *table,
                                       evt_str name) {
    evt_draft_column *column = evt_arena_alloc(ctx, arena, 1, sizeof *column);
    if (!column) return NULL;
    column->name = evt_arena_copy(ctx, arena, name);
    if (!column->name) return NULL;
    if (!table->headerless) column->hints = evt_hints_of(column->name);
    column->position = table->n_columns++;
    *(table->columns ? &table->last_column->next : &table->columns) = column;
    table->last_column = column;
    return column;
}

evt_draft_column *evt_table_column(const evt_draft_table *table, const char *name) {
    EVT_EACH_COLUMN (column, table) {
        if (evt_str_equal_folded(evt_str_of(column->name), evt_str_of(name))) return column;
    }
    return NULL;
}

evtok_status evt_column_append(evt_context *ctx, evt_draft_column *column, evt_str cell) {

    uint32_t code = EVT_ABSENT, missing = evt_missing_bit(cell);
    column->missing |= missing;
    if (cell.size > 0 && !missing) EVT_TRY(evt_table_add(ctx, &column->values, cell, &code));
    return EVT_APPEND(ctx, column->codes, code);
}

static void free_cells(evt_draft_column *column) {
    evt_table_free(&column->values);
    evt_buffer_free(&column->codes.bytes);
}

void evt_table_remove_list(evt_draft_table *table, const char *list) {
    evt_draft_column **link = &table->columns;
    table->n_columns = 0;
    EVT_EACH_COLUMN (column, table) {
        if (evt_path_in_list(column->name, list)) {
            free_cells(column);
            continue;
        }
        column->position = table->n_columns++;
        table->last_column = *link = column;
        link = &column->next;
    }
    *link = NULL;
}

void evt_table_drop_rows(evt_draft_table *table) {
    EVT_EACH_COLUMN (column, table) {
        free_cells(column);
        *column = (evt_draft_column){column->next, column->name, column->position,
                                     .hints = column->hints, .key = column->key};
    }
    table->rows = table->malformed = 0;
    table->sampled = false;
}

void evt_draft_table_free(evt_draft_table *table) {
    evt_table_drop_rows(table);
    evt_buffer_free(&table->files.bytes);
    evt_json_names_free(&table->json_names);
}
