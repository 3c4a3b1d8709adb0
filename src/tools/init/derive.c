#include "tools/init/derive.h"

#include "spec/keys.h"
#include "tools/init/yaml.h"

static bool is_taken(const evt_draft_table *table, const char *name) {
    EVT_EACH_COLUMN (column, table) {
        if (column->key && evt_names_alike(column->key, name)) return true;
    }
    return evt_table_column(table, name) != NULL;
}

const char *evt_unused_name(evt_context *ctx, evt_arena *arena, const evt_draft_table *table,
                            const char *name) {
    const char *unused = name;
    for (int number = 2; unused && is_taken(table, unused); number++)
        unused = evt_arena_printf(ctx, arena, "%s_%d", name, number);
    return unused;
}

static evt_draft_column *add_column(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                    const char *name) {
    name = evt_unused_name(ctx, &draft->arena, table, name);
    return name ? evt_table_add_column(ctx, &draft->arena, table, evt_str_of(name)) : NULL;
}

/* An operand that is computed too is written out in place, so that the spec needs no name for
 * it. */
static void spell(evt_text *text, const evt_derivation *derivation) {
    evt_text_put(text, derivation->kind == EVT_CONCAT ? "{concat: [" : "{first_of: [");
    for (size_t i = 0; i < derivation->count; i++) {
        const evt_operand *operand = &derivation->operands[i];
        if (i > 0) evt_text_put(text, ", ");
        if (!operand->column) {
            evt_yaml_scalar(text, "{const: ", operand->constant);
            evt_text_put(text, "}");
        } else if (operand->column->expression) {
            evt_text_put(text, operand->column->expression);
        } else {
            evt_yaml_scalar(text, "", operand->column->name);
        }
    }
    evt_text_put(text, "]}");
}

static evt_str evaluate(evt_text *room, const evt_derivation *derivation, int64_t row) {
    room->buffer.size = 0;
    for (size_t i = 0; i < derivation->count; i++) {
        const evt_draft_column *column = derivation->operands[i].column;
        if (column && !evt_filled_at(column, row)) {
            if (derivation->kind == EVT_CONCAT) return evt_str_of("");
            continue;
        }
        evt_str cell = column ? evt_table_key(&column->values, column->codes.data[row])
                              : evt_str_of(derivation->operands[i].constant);
        if (derivation->kind == EVT_FIRST_OF) return cell;
        evt_text_add(room, cell);
    }
    return evt_text_str(room);
}

static evtok_status compute(evt_context *ctx, evt_text *room, evt_draft *draft,
                            evt_draft_column *column, int64_t rows,
                            const evt_derivation *derivation) {
    spell(room, derivation);
    EVT_TRY(room->status);
    column->expression = evt_arena_copy(ctx, &draft->arena, evt_text_str(room));
    if (!column->expression) return EVTOK_NO_MEMORY;
    for (int64_t row = 0; row < rows; row++)
        EVT_TRY(evt_column_append(ctx, column, evaluate(room, derivation, row)));
    return room->status;
}

evtok_status evt_derive(evt_context *ctx, evt_draft_column **out, evt_draft *draft,
                        evt_draft_table *table, const evt_derivation *derivation) {
    evt_draft_column *column = *out = add_column(ctx, draft, table, derivation->name);
    if (!column) return EVTOK_NO_MEMORY;
    column->hints = derivation->hints;
    column->kind = EVT_KIND_TEXT;
    for (size_t i = 0; i < derivation->count; i++) {
        if (derivation->operands[i].column)
            column->missing |= derivation->operands[i].column->missing;
    }
    if (derivation->time_format)
        EVT_TRY(evt_time_format_parse(ctx, &column->times.format, derivation->time_format));
    evt_text room = {.ctx = ctx};
    evtok_status status = compute(ctx, &room, draft, column, table->rows, derivation);
    evt_text_free(&room);
    EVT_TRY(status);
    return evt_draft_measure_column(ctx, draft, table, column);
}

evtok_status evt_derive_time(evt_context *ctx, evt_draft_column **out, evt_draft *draft,
                             evt_draft_table *table, const evt_derivation *derivation,
                             int64_t least) {
    EVT_TRY(evt_derive(ctx, out, draft, table, derivation));
    evt_draft_column *time = *out;
    if (time->times.likeness != EVT_TIMES || time->times.count < least) {
        time->times.likeness = EVT_NOT_TIMES;
        *out = NULL;
    }
    for (size_t i = 0; *out && i < derivation->count; i++) {
        if (derivation->operands[i].column) derivation->operands[i].column->whole = time;
    }
    return EVTOK_OK;
}

evtok_status evt_derive_file_name(evt_context *ctx, evt_draft_column **out, evt_draft *draft,
                                  evt_draft_table *table) {
    evt_draft_column *column = *out = add_column(ctx, draft, table, "file");
    if (!column) return EVTOK_NO_MEMORY;
    column->expression = "{path: stem}";
    const evt_draft_file *file = table->files.data;
    for (int64_t row = 0; row < table->rows; row++) {
        while (row >= file->end)
            file++;
        EVT_TRY(evt_column_append(ctx, column, evt_source_name_from(file->info.path)));
    }
    return evt_draft_measure_column(ctx, draft, table, column);
}
