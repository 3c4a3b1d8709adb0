/* Lists of keys and values, such as the parameters of a page view, the attributes of an OCEL event
 * or the components of a FHIR observation. An element's place in them means nothing. */
#include "tools/init/derive.h"
#include "tools/init/nested.h"

#define MAX_KEYS 64

/* The path of an element's field, without the list and its dot. */
static const char *field_of(const evt_draft_column *column, const char *list) {
    const char *rest = column->name + strlen(list);
    return *rest == '.' ? rest + 1 : "";
}

static const evt_draft_column *find_key(const evt_draft_table *elements, const char *list) {
    EVT_EACH_COLUMN (column, elements) {
        const char *field = field_of(column, list);
        bool named = evt_names_alike(field, "key") || evt_names_alike(field, "name") ||
                     strcmp(field, "code.coding[0].code") == 0;
        if (named && column->filled > 0 && evt_mostly(column->filled, elements->rows))
            return column;
    }
    return NULL;
}

static bool is_value(const evt_draft_column *column, const char *list) {
    return strncmp(field_of(column, list), "value", strlen("value")) == 0 && !column->hints.time;
}

static bool has_value(const evt_draft_column *keys, uint32_t key, const evt_draft_column *values) {
    for (size_t row = 0; row < EVT_N_ITEMS(keys->codes); row++) {
        if (keys->codes.data[row] == key && values->codes.data[row] != EVT_ABSENT) return true;
    }
    return false;
}

/* The field is called as its key is, unless that is only a code. */
static evtok_status add_pick(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                             const char *list, const char *const fields[2], evt_str key) {
    evt_arena *arena = &draft->arena;
    const char *path = evt_arena_printf(ctx, arena, "%s[%s=%.*s].%s", list, fields[0],
                                        (int)key.size, key.data, fields[1]);
    const char *name =
        evt_arena_printf(ctx, arena, "%s%s%.*s", evt_is_digit(key.data[0]) ? list : "",
                         evt_is_digit(key.data[0]) ? "_" : "", (int)key.size, key.data);
    if (!path || !name) return EVTOK_NO_MEMORY;
    const char *unused = evt_unused_name(ctx, arena, table, name);
    evt_draft_column *column =
        unused ? evt_table_add_column(ctx, arena, table, evt_str_of(path)) : NULL;
    if (!column) return EVTOK_NO_MEMORY;
    column->key = unused;
    column->hints = evt_hints_of(name);
    column->hints.measure |= evt_words_shared("quantity double float", fields[1], "") > 0;
    return EVTOK_OK;
}

static bool is_plain_key(evt_str key) {
    for (size_t i = 0; i < key.size; i++) {
        if (strchr("[]\"'=", key.data[i])) return false;
    }
    return key.size <= 100;
}

evtok_status evt_pick_by_keys(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                              const char *list, const evt_draft_table *elements, bool *changed) {
    const evt_draft_column *keys = find_key(elements, list);
    /* Such as the names of an order's items, which may have a value too. */
    if (!keys || keys->distinct > MAX_KEYS) return EVTOK_OK;
    size_t before = table->n_columns;
    for (uint32_t key = 0; key < keys->values.count; key++) {
        evt_str text = evt_table_key(&keys->values, key);
        EVT_EACH_COLUMN (column, elements) {
            if (!is_value(column, list) || !is_plain_key(text) || !has_value(keys, key, column))
                continue;
            if (column->hints.unit || (column->hints.code && column->distinct == 1) ||
                evt_words_shared("system", field_of(column, list), "") > 0)
                continue;
            const char *const fields[] = {field_of(keys, list), field_of(column, list)};
            EVT_TRY(add_pick(ctx, draft, table, list, fields, text));
        }
    }
    if (table->n_columns == before) return EVTOK_OK;
    evt_table_remove_list(table, list);
    *changed = true;
    return EVTOK_OK;
}
