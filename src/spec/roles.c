/* The columns that a source declares, and their roles. */
#include "spec/keys.h"

#include "base/table.h"

/* The columns under one role's key. */
typedef struct {
    evt_declared *items;
    size_t count;
} role_list;

const char *evt_role_key(evt_role role) {
    static const char *const keys[EVT_ROLES] = {
        [EVT_CATEGORICAL] = "categorical",
        [EVT_NUMERIC] = "numeric",
        [EVT_SIGNED] = "signed",
        [EVT_TEXTUAL] = "text",
        [EVT_MILESTONE] = "milestones",
        [EVT_BIRTH] = "birth",
        [EVT_PART_CLASS] = "class",
        [EVT_PART_CODE] = "code",
        [EVT_PART_TEXT] = "text",
        [EVT_PART_NUMBER] = "number",
        [EVT_PART_WORD] = "word",
        [EVT_PART_VALUE] = "value",
        [EVT_RUN] = "run",
        [EVT_SECONDS] = "time",
        [EVT_TYPE] = "type",
        [EVT_SEQ] = "seq",
        [EVT_CAUSE] = "cause",
        [EVT_REFERENCE] = "references",
        [EVT_ATTRIBUTE] = "attributes",
    };
    return keys[role];
}

/* A column's latest role is at its number in `seen`. */
typedef struct {
    evt_table seen;
    evt_role *roles;
} role_book;

evtok_status evt_check_declared(evt_reading *reading, const evt_declared *item) {
    const char *name = item->column.name, *by = item->by.name, *key = evt_role_key(item->role);
    const evt_scheme_rules *scheme = reading->spec->scheme;
    if (item->role == EVT_MILESTONE && !evt_takes_role(scheme, EVT_MILESTONE)) {
        return EVT_REFUSE(
            reading, &item->column,
            "the scheme '%s' has no '%s'; list the table again as a source of events at that time",
            scheme->name, key);
    }
    if (!evt_takes_role(scheme, item->role))
        EVT_TRY(evt_need_key(reading, evt_source_key(item->role), item->column.line));
    if (by) EVT_TRY(evt_check_refused(reading, "by", item->by.line));
    if (evt_key_refusal(scheme, "entity"))
        return EVTOK_OK; /* There is no entity column to guard. */
    bool by_entity = by && evt_shows_entity(reading->source, by);
    if (!by_entity && !evt_shows_entity(reading->source, name)) return EVTOK_OK;
    return EVT_REFUSE(reading, &item->column,
                      "'%s' is the entity column or is made from it, so it cannot be under '%s': a "
                      "tokenizer must "
                      "hold no entity id",
                      by_entity ? by : name, by_entity ? "by" : key);
}

static evtok_status note_role(evt_reading *reading, role_book *book, const evt_declared *item) {
    const char *name = item->column.name, *key = evt_role_key(item->role);
    const evt_name *at = &item->column;
    EVT_TRY(evt_check_declared(reading, item));
    uint32_t known = book->seen.count;
    uint32_t index = 0;
    EVT_TRY(evt_table_add(reading->ctx, &book->seen, evt_str_of(name), &index));
    if (index < known && book->roles[index] == item->role) {
        return EVT_REFUSE(reading, at, "the column '%s' is under '%s' twice", name, key);
    }
    if (index < known && !(book->roles[index] == EVT_NUMERIC && item->role == EVT_SIGNED)) {
        return EVT_REFUSE(reading, at,
                          "the column '%s' is under both '%s' and '%s'; give it one role", name,
                          evt_role_key(book->roles[index]), key);
    }
    book->roles[index] = item->role;
    return EVTOK_OK;
}

/* A column that is both numeric and signed is signed, with a `by` from either entry. */
static void pass_on_by(const evt_declared *numeric, const role_list *signed_list) {
    for (evt_declared *item = signed_list->items; item < signed_list->items + signed_list->count;
         item++) {
        if (!item->by.name && strcmp(item->column.name, numeric->column.name) == 0)
            item->by = numeric->by;
    }
}

static evtok_status declare(evt_reading *reading, role_book *book, const role_list *lists) {
    for (evt_role role = 0; role < EVT_ROLES; role++) {
        for (size_t i = 0; i < lists[role].count; i++)
            EVT_TRY(note_role(reading, book, &lists[role].items[i]));
    }
    evt_source *source = reading->source;
    for (evt_role role = 0; role < EVT_ROLES; role++) {
        for (size_t i = 0; i < lists[role].count; i++) {
            const evt_declared *item = &lists[role].items[i];
            if (book->roles[evt_table_find(&book->seen, evt_str_of(item->column.name))] == role) {
                source->declared[source->n_declared++] = *item;
            } else {
                pass_on_by(item, &lists[EVT_SIGNED]);
            }
        }
    }
    return EVTOK_OK;
}

static evtok_status read_grouped(evt_reading *reading, evt_declared *out, const evt_node *node) {
    static const evt_key keys[] = {{"column", NULL}, {"by", NULL}};
    EVT_TRY(evt_take_keys(reading, node, "a numeric column", keys, EVT_COUNT_OF(keys)));
    const evt_node *column = evt_given(node, "column"), *by = evt_given(node, "by");
    if (!column)
        return EVT_REFUSE(reading, node, "this needs a 'column', as in {column: value, by: test}");
    EVT_TRY(evt_take_name(reading, &out->column, column));
    return by ? evt_take_name(reading, &out->by, by) : EVTOK_OK;
}

static evtok_status read_several(evt_reading *reading, evt_declared *out, const evt_node *node) {
    static const evt_key keys[] = {{"column", NULL}, {"split", NULL}, {"list", NULL}};
    EVT_TRY(evt_take_keys(reading, node, "a categorical column", keys, EVT_COUNT_OF(keys)));
    const evt_node *column = evt_given(node, "column"), *split = evt_given(node, "split"),
                   *list = evt_given(node, "list");
    if (!column) {
        return EVT_REFUSE(reading, node,
                          "this needs a 'column', as in {column: codes, split: \";\"}");
    }
    EVT_TRY(evt_take_name(reading, &out->column, column));
    if (list) EVT_TRY(evt_take_bool(reading, &out->several, list));
    if (!split) return EVTOK_OK;
    if (split->kind == EVT_BOOL)
        return evt_refuse_value(reading, split, "a delimiter (for lists, write `list: true`)");
    out->several = true;
    return evt_take_text(reading, &out->split, split);
}

static evtok_status read_list(evt_reading *reading, role_list *list, evt_role role,
                              const evt_node *node) {
    const evt_node *items = node->kind == EVT_LIST ? node->items : node;
    list->count = node->kind == EVT_LIST ? node->count : 1;
    list->items =
        evt_arena_alloc(reading->ctx, &reading->spec->arena, list->count, sizeof *list->items);
    if (!list->items) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < list->count; i++) {
        list->items[i].role = role;
        if (items[i].kind == EVT_MAP && (role == EVT_NUMERIC || role == EVT_SIGNED)) {
            EVT_TRY(read_grouped(reading, &list->items[i], &items[i]));
            continue;
        }
        if (items[i].kind == EVT_MAP && reading->spec->scheme->roles[role].may_be_several) {
            EVT_TRY(read_several(reading, &list->items[i], &items[i]));
            continue;
        }
        /* As a list of one, so that a refusal names the role. */
        evt_node one = {EVT_LIST, node->line, node->key, .items = &items[i], .count = 1};
        const evt_node *name;
        size_t count;
        EVT_TRY(evt_take_list(reading, &name, &count, node->kind == EVT_LIST ? &one : node));
        list->items[i].column = (evt_name){name->text.data, name->line};
    }
    return EVTOK_OK;
}

static evtok_status check_list(evt_reading *reading, evt_role role, size_t count,
                               const evt_node *node) {
    const evt_source *source = reading->source;
    if (role == EVT_BIRTH && count > 1) return evt_refuse_value(reading, node, "one column");
    if (count == 0 || source->profile || (role != EVT_MILESTONE && role != EVT_BIRTH))
        return EVTOK_OK;
    return EVT_REFUSE(reading, node, "only a profile can have '%s', and '%s' is an event source",
                      evt_role_key(role), source->name);
}

evtok_status evt_take_roles(evt_reading *reading) {
    evt_source *source = reading->source;
    role_list lists[EVT_ROLES] = {{0}};
    size_t total = 0;
    for (evt_role role = 0; evt_role_is_field(role); role++) {
        const evt_node *node = evt_given(source->node, evt_role_key(role));
        if (!node) continue;
        EVT_TRY(read_list(reading, &lists[role], role, node));
        EVT_TRY(check_list(reading, role, lists[role].count, node));
        total += lists[role].count;
    }
    source->declared =
        evt_arena_alloc(reading->ctx, &reading->spec->arena, total, sizeof *source->declared);
    if (!source->declared) return EVTOK_NO_MEMORY;

    role_book book = {.roles = evt_alloc_zeroed(reading->ctx, total, sizeof *book.roles)};
    evtok_status status = book.roles ? declare(reading, &book, lists) : EVTOK_NO_MEMORY;
    evt_table_free(&book.seen);
    evt_free(book.roles);
    return status;
}

bool evt_spec_has_role(const evtok_spec *spec, evt_role role) {
    for (size_t i = 0; i < spec->n_sources; i++) {
        for (size_t j = 0; j < spec->sources[i].n_declared; j++) {
            if (spec->sources[i].declared[j].role == role) return true;
        }
    }
    return false;
}
