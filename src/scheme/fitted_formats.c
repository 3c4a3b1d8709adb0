#include "scheme/fitted_formats.h"

#include "text/json.h"
#include "text/time_probe.h"

#define FORMATS_KEY "column_formats"

/* The first column that has a format opens the list. */
static void store_column(evt_json *json, bool *opened, evt_formatted_column column) {
    const char *pattern = evt_date_order_pattern(column.format.date_order);
    if (!pattern && !column.format.decimal) return;
    if (!*opened) {
        evt_json_key(json, FORMATS_KEY);
        evt_json_open(json, '[');
        *opened = true;
    }
    evt_json_open_inline(json, '{');
    evt_json_put_string(json, "source", column.source);
    evt_json_put_string(json, "column", column.column);
    if (pattern) {
        evt_json_put_string(json, "time_format", pattern);
    } else {
        evt_json_put_string(json, "decimal", column.format.decimal == ',' ? "," : ".");
    }
    evt_json_close(json, '}');
}

void evt_store_fitted_formats(evt_json *json, const evt_layouts *layouts,
                              const evt_fitted_formats *old) {
    bool opened = false;
    for (size_t i = 0; old && i < old->n_columns; i++) {
        if (!evt_spec_source(layouts->spec, old->columns[i].source))
            store_column(json, &opened, old->columns[i]);
    }
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        for (const evt_use *use = layout->uses; use < layout->uses + layout->n_uses; use++) {
            store_column(
                json, &opened,
                (evt_formatted_column){layout->source->name, use->column.name, use->fitted});
        }
    }
    if (opened) evt_json_close(json, ']');
}

static evtok_status load_column(evt_context *ctx, evt_formatted_column *out, evt_arena *arena,
                                const evt_node *entry) {
    if (entry->kind != EVT_MAP)
        return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: this must be a map", entry->line);
    const evt_node *source, *column, *format;
    bool is_time = evt_node_get(entry, "time_format") != NULL;
    EVT_TRY(evt_node_need(ctx, &source, entry, "source", EVT_STRING));
    EVT_TRY(evt_node_need(ctx, &column, entry, "column", EVT_STRING));
    EVT_TRY(evt_node_need(ctx, &format, entry, is_time ? "time_format" : "decimal", EVT_STRING));
    out->source = evt_arena_copy(ctx, arena, source->text);
    out->column = evt_arena_copy(ctx, arena, column->text);
    if (!out->source || !out->column) return EVTOK_NO_MEMORY;
    if (is_time) {
        out->format.date_order = evt_date_order_of(format->text.data);
    } else if (evt_str_is(format->text, ",") || evt_str_is(format->text, ".")) {
        out->format.decimal = format->text.data[0];
    }
    if (out->format.date_order || out->format.decimal) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: this is no %s", format->line,
                    is_time ? "order of a date's parts" : "decimal mark");
}

evtok_status evt_load_fitted_formats(evt_context *ctx, evt_fitted_formats *out,
                                     const evt_node *root) {
    if (!evt_node_get(root, FORMATS_KEY)) return EVTOK_OK;
    const evt_node *list;
    EVT_TRY(evt_node_need(ctx, &list, root, FORMATS_KEY, EVT_LIST));
    out->columns = evt_arena_alloc(ctx, &out->arena, list->count, sizeof *out->columns);
    if (!out->columns) return EVTOK_NO_MEMORY;
    for (; out->n_columns < list->count; out->n_columns++) {
        size_t i = out->n_columns;
        EVT_TRY(load_column(ctx, &out->columns[i], &out->arena, &list->items[i]));
    }
    return EVTOK_OK;
}

void evt_recall_formats(evt_layouts *layouts, const evt_fitted_formats *formats) {
    for (size_t i = 0; i < formats->n_columns; i++) {
        const evt_formatted_column *column = &formats->columns[i];
        const evt_source *source = evt_spec_source(layouts->spec, column->source);
        if (!source) continue;
        const evt_layout *layout = &layouts->sources[source - layouts->spec->sources];
        evt_purpose purpose = column->format.date_order ? EVT_AS_TIME : EVT_AS_NUMBER;
        for (evt_use *use = layout->uses; use < layout->uses + layout->n_uses; use++) {
            if (use->purpose == purpose && strcmp(use->column.name, column->column) == 0)
                use->fitted = column->format;
        }
    }
}
