/* The keys that shape a source's rows: `columns`, `where`, `missing` and their like. */
#include "spec/keys.h"

static evtok_status read_expression(evt_reading *reading, evt_expression *out,
                                    const evt_node *node);

static evtok_status read_parts(evt_reading *reading, evt_expression *out, const evt_node *list) {
    if (list->kind != EVT_LIST || list->count == 0) {
        return evt_refuse_value(reading, list, "a list of columns, such as [a, b]");
    }
    evt_expression *parts = evt_spec_alloc(reading, list->count, sizeof *parts);
    if (!parts) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < list->count; i++)
        EVT_TRY(read_expression(reading, &parts[i], &list->items[i]));
    out->parts = parts;
    out->n_parts = list->count;
    return EVTOK_OK;
}

static evtok_status read_path_part(evt_reading *reading, evt_expression *out,
                                   const evt_node *node) {
    static const char *const names[] = {
        [EVT_PATH_STEM] = "stem", [EVT_PATH_NAME] = "name", [EVT_PATH_FOLDER] = "folder"};
    size_t choice = 0;
    EVT_TRY(evt_take_choice(reading, &choice, node, names, EVT_COUNT_OF(names)));
    out->path_part = (evt_path_part)choice;
    return EVTOK_OK;
}

static evtok_status read_expression(evt_reading *reading, evt_expression *out,
                                    const evt_node *node) {
    static const char *const forms[] = {"const", "concat", "first_of", "path"};
    static const evt_expression_kind kinds[] = {EVT_CONSTANT, EVT_CONCAT, EVT_FIRST_OF,
                                                EVT_PATH_PART};
    if (evt_is_scalar(node) && node->text.size > 0 && node->kind != EVT_NULL) {
        *out = (evt_expression){EVT_COLUMN, .name = {node->text.data, node->line}};
        return EVTOK_OK;
    }
    if (node->kind != EVT_MAP || node->count != 1) {
        return EVT_REFUSE(reading, node,
                          "a new column is a column's name, {const: TEXT}, {concat: [...]}, "
                          "{first_of: [...]} or {path: stem}");
    }
    const evt_node *entry = node->items;
    for (size_t i = 0; i < EVT_COUNT_OF(forms); i++) {
        if (!evt_str_is(entry->key, forms[i])) continue;
        *out = (evt_expression){kinds[i], .name = {entry->text.data, entry->line}};
        if (kinds[i] == EVT_PATH_PART) return read_path_part(reading, out, entry);
        if (kinds[i] != EVT_CONSTANT) return read_parts(reading, out, entry);
        if (evt_is_scalar(entry) && entry->kind != EVT_NULL) return EVTOK_OK;
        return evt_refuse_value(reading, entry, "a single value");
    }
    return evt_refuse_unknown(reading, entry, "key", entry->key, "a new column", forms,
                              EVT_COUNT_OF(forms));
}

evtok_status evt_take_columns(evt_reading *reading, const evt_node *node) {
    if (node->kind != EVT_MAP) {
        return evt_refuse_value(reading, node,
                                "a map from new names to columns (the names for a file with no "
                                "header go under `csv: {columns: [...]}`)");
    }
    evt_source *source = reading->source;
    source->derived = evt_spec_alloc(reading, node->count, sizeof *source->derived);
    if (!source->derived) return EVTOK_NO_MEMORY;
    for (; source->n_derived < node->count; source->n_derived++) {
        const evt_node *entry = &node->items[source->n_derived];
        evt_derived *derived = &source->derived[source->n_derived];
        derived->name = (evt_name){entry->key.data, entry->line};
        EVT_TRY(read_expression(reading, &derived->expression, entry));
    }
    return EVTOK_OK;
}

static const char *renamed_from(const evt_source *source, const char *name) {
    for (size_t i = 0; i < source->n_derived; i++) {
        const evt_derived *derived = &source->derived[i];
        if (derived->expression.kind == EVT_COLUMN && strcmp(derived->name.name, name) == 0)
            return derived->expression.name.name;
    }
    return name;
}

static evt_str first_name(const evt_source *source, const char *name) {
    for (size_t step = 0; step < evt_min(source->n_derived, EVT_MAX_TERM_DEPTH); step++)
        name = renamed_from(source, name);
    return evt_str_trim(evt_str_of(name));
}

static bool is_same_column(const evt_source *source, const char *one, const char *other) {
    return evt_str_equal_folded(first_name(source, one), first_name(source, other));
}

bool evt_is_entity_column(const evt_source *source, const char *name) {
    return source->entity.name && is_same_column(source, name, source->entity.name);
}

/* Whether the entity is that part of the files' paths. A file's name shows its stem. */
static bool is_entity_path_part(const evt_source *source, evt_path_part part) {
    for (const evt_derived *derived = source->derived;
         derived < source->derived + source->n_derived; derived++) {
        if (derived->expression.kind == EVT_PATH_PART &&
            evt_is_entity_column(source, derived->name.name))
            return (derived->expression.path_part == EVT_PATH_FOLDER) == (part == EVT_PATH_FOLDER);
    }
    return false;
}

/* A cycle of names is refused when it is read, so the walk needs only an end. */
#define MAX_VISITS 4096

typedef struct {
    const evt_source *source;
    const char *ingredient;
    size_t visits;
} search;

static bool reads(search *self, const evt_expression *expression, const evt_derived *within,
                  size_t depth) {
    const evt_source *source = self->source;
    if (expression->kind == EVT_CONSTANT || depth > EVT_MAX_DEPTH || ++self->visits > MAX_VISITS)
        return false;
    for (size_t i = 0; i < expression->n_parts; i++) {
        if (reads(self, &expression->parts[i], within, depth + 1)) return true;
    }
    if (expression->kind == EVT_PATH_PART)
        return is_entity_path_part(source, expression->path_part);
    if (expression->kind != EVT_COLUMN) return false;
    if (is_same_column(source, expression->name.name, self->ingredient)) return true;
    for (size_t i = 0; i < source->n_derived; i++) {
        const evt_derived *other = &source->derived[i];
        if (other != within && strcmp(other->name.name, expression->name.name) == 0)
            return reads(self, &other->expression, other, depth + 1);
    }
    return false;
}

static bool is_made_from(const evt_source *source, const char *name, const char *ingredient) {
    return reads(&(search){source, ingredient, 0}, &(evt_expression){EVT_COLUMN, .name = {name, 0}},
                 NULL, 0);
}

bool evt_shows_entity(const evt_source *source, const char *name) {
    return source->entity.name && is_made_from(source, name, source->entity.name);
}

bool evt_holds_ids(const evt_source *source, const char *name) {
    return evt_shows_entity(source, name) ||
           (source->entity.name && is_made_from(source, source->entity.name, name));
}

/* A list of scalars, or one alone. Null is the empty text. */
static evtok_status read_values(evt_reading *reading, evt_str **out, size_t *count,
                                const evt_node *node) {
    const evt_node *items = node->kind == EVT_LIST ? node->items : node;
    *count = node->kind == EVT_LIST ? node->count : 1;
    *out = evt_spec_alloc(reading, *count, sizeof **out);
    if (!*out) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < *count; i++) {
        if (!evt_is_scalar(&items[i]))
            return evt_refuse_value(reading, node, "a value or a list of values");
        (*out)[i] = items[i].kind == EVT_NULL ? evt_str_of("") : items[i].text;
    }
    return EVTOK_OK;
}

evtok_status evt_take_where(evt_reading *reading, const evt_node *node) {
    if (node->kind != EVT_MAP) {
        return evt_refuse_value(reading, node,
                                "a map from columns to values, such as {type: [OWNER]}");
    }
    evt_source *source = reading->source;
    source->conditions = evt_spec_alloc(reading, node->count, sizeof *source->conditions);
    if (!source->conditions) return EVTOK_NO_MEMORY;
    for (; source->n_conditions < node->count; source->n_conditions++) {
        const evt_node *entry = &node->items[source->n_conditions];
        evt_condition *condition = &source->conditions[source->n_conditions];
        condition->column = (evt_name){entry->key.data, entry->line};
        condition->negated = entry->kind == EVT_MAP;
        if (condition->negated && (entry->count != 1 || !evt_str_is(entry->items->key, "not")))
            return evt_refuse_value(reading, entry, "a value, a list of values, or {not: [...]}");
        EVT_TRY(read_values(reading, &condition->values, &condition->n_values,
                            condition->negated ? entry->items : entry));
        if (condition->n_values > 0) continue;
        return EVT_REFUSE(reading, entry, "'where' lists no value for '%s', and would keep %s row",
                          entry->key.data, condition->negated ? "every" : "no");
    }
    return EVTOK_OK;
}

evtok_status evt_take_missing(evt_reading *reading, const evt_node *node) {
    evt_source *source = reading->source;
    EVT_TRY(read_values(reading, &source->missing, &source->n_missing, node));
    /* `missing: [NULL]` means the word, which YAML takes for no value. */
    for (size_t i = 0; node->kind == EVT_LIST && i < node->count; i++)
        source->missing[i] = node->items[i].text;
    return EVTOK_OK;
}

evtok_status evt_take_skip_missing(evt_reading *reading, const evt_node *node) {
    return evt_take_bool(reading, &reading->source->skip_missing, node);
}

static evtok_status take_second(evt_reading *reading, bool *out, const evt_node *node,
                                const char *first, const char *second) {
    const char *const names[] = {first, second};
    size_t choice = 0;
    EVT_TRY(evt_take_choice(reading, &choice, node, names, 2));
    *out = choice == 1;
    return EVTOK_OK;
}

evtok_status evt_take_on_invalid(evt_reading *reading, const evt_node *node) {
    return take_second(reading, &reading->source->skip_invalid, node, "error", "skip");
}

evtok_status evt_take_date_at(evt_reading *reading, const evt_node *node) {
    bool at_end = false;
    EVT_TRY(take_second(reading, &at_end, node, "start", "end"));
    reading->source->date_at = at_end ? EVT_DATE_AT_END : EVT_DATE_AT_START;
    return EVTOK_OK;
}

evtok_status evt_take_zone(evt_reading *reading, const evt_zone **out, const evt_node *node) {
    const char *name = NULL;
    EVT_TRY(evt_take_text(reading, &name, node));
    return evt_at_node(reading, node,
                       evt_zone_load(reading->ctx, out, &reading->spec->arena, name));
}
