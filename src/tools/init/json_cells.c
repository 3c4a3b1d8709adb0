/* Columns for the paths within cells that hold JSON, such as an event's properties in a CSV file.
 */
#include "text/json.h"
#include "tools/init/nested.h"

#define LISTED_CELLS 2000
#define MAX_PATHS 100
#define MAX_DEPTH 6

typedef struct {
    evt_arena scratch;
    evt_table paths;
} lister;

static evtok_status list_paths(evt_context *ctx, lister *self, const evt_node *node,
                               const char *path, int depth) {
    uint32_t index;
    if (!path) return EVTOK_NO_MEMORY;
    if (node->kind == EVT_NULL || depth > MAX_DEPTH || self->paths.count == MAX_PATHS)
        return EVTOK_OK;
    if (node->kind != EVT_LIST && node->kind != EVT_MAP)
        return depth == 0 ? EVTOK_OK : evt_table_add(ctx, &self->paths, evt_str_of(path), &index);
    for (const evt_node *item = node->items; item < node->items + node->count; item++) {
        bool keyed = node->kind == EVT_MAP;
        if (keyed && (item->key.size == 0 || strcspn(item->key.data, "[]") < item->key.size))
            continue;
        const char *inner =
            evt_arena_printf(ctx, &self->scratch, "%s%s%s", path, keyed ? "." : EVT_FIRST_ELEMENT,
                             keyed ? item->key.data : "");
        EVT_TRY(list_paths(ctx, self, item, inner, depth + 1));
    }
    return EVTOK_OK;
}

/* A path that holds an object in one cell and a scalar in another can be no column. */
static bool holds_others(const evt_table *paths, evt_str path) {
    for (uint32_t i = 0; i < paths->count; i++) {
        evt_str other = evt_table_key(paths, i);
        if (other.size > path.size && memcmp(other.data, path.data, path.size) == 0 &&
            strchr(".[", other.data[path.size]))
            return true;
    }
    return false;
}

static evtok_status open_column(evt_context *ctx, lister *self, evt_draft *draft,
                                evt_draft_table *table, const evt_draft_column *column) {
    evt_table_clear(&self->paths);
    for (uint32_t i = 0; i < column->values.count; i += column->values.count / LISTED_CELLS + 1) {
        const evt_node *root;
        evt_arena_reset(&self->scratch);
        evtok_status status =
            evt_json_parse(ctx, &root, &self->scratch, evt_table_key(&column->values, i));
        if (status == EVTOK_INVALID) continue;
        EVT_TRY(status);
        EVT_TRY(list_paths(ctx, self, root, column->name, 0));
    }
    for (uint32_t i = 0; i < self->paths.count; i++) {
        evt_str path = evt_table_key(&self->paths, i);
        if (!holds_others(&self->paths, path) &&
            !evt_table_add_column(ctx, &draft->arena, table, path))
            return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

evtok_status evt_open_json_cells(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                 bool *changed) {
    lister self = {0};
    size_t before = table->n_columns;
    evtok_status status = EVTOK_OK;
    EVT_EACH_COLUMN (column, table) {
        if (status == EVTOK_OK && !table->headerless &&
            2 * column->looks[EVT_LOOKS_JSON] > column->filled)
            status = open_column(ctx, &self, draft, table, column);
    }
    *changed = table->n_columns > before;
    evt_arena_free(&self.scratch);
    evt_table_free(&self.paths);
    return status;
}
