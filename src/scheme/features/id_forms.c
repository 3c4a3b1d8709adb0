#include "scheme/features/id_forms.h"

#include "text/number.h"

typedef enum { UNKNOWN_FORM, NAMES_TO_IDS, IDS_TO_NAMES, LIST_OF_NAMES, LIST_OF_RECORDS } id_form;

/* A record's name is under `name`, or else is its only text. */
static const evt_node *name_in(const evt_node *record) {
    const evt_node *found = evt_node_get(record, "name");
    if (found) return found->kind == EVT_STRING ? found : NULL;
    for (size_t i = 0; i < record->count; i++) {
        if (record->items[i].kind != EVT_STRING) continue;
        if (found) return NULL;
        found = &record->items[i];
    }
    return found;
}

/* False if the entry at `index` is not of that form. */
static bool read_entry(evt_str *name, int64_t *id, const evt_node *all, size_t index,
                       id_form form) {
    const evt_node *entry = &all->items[index];
    *name = form == NAMES_TO_IDS ? entry->key : entry->text;
    *id = (int64_t)index;
    if (form == NAMES_TO_IDS) return evt_node_int(entry, id);
    if (form == IDS_TO_NAMES) return entry->kind == EVT_STRING && evt_parse_int64(entry->key, id);
    if (form == LIST_OF_NAMES) return entry->kind == EVT_STRING;
    if (!evt_node_int(evt_node_get(entry, "id"), id)) return false;
    const evt_node *named = name_in(entry);
    if (named) *name = named->text;
    return named != NULL;
}

static bool has_form(const evt_node *node, id_form form) {
    if (node->kind != (form <= IDS_TO_NAMES ? EVT_MAP : EVT_LIST)) return false;
    evt_str name;
    int64_t id;
    for (size_t i = 0; i < node->count; i++) {
        if (!read_entry(&name, &id, node, i, form)) return false;
    }
    return true;
}

static id_form form_of(const evt_node *node) {
    for (id_form form = NAMES_TO_IDS; form <= LIST_OF_RECORDS; form++) {
        if (has_form(node, form)) return form;
    }
    return UNKNOWN_FORM;
}

typedef struct {
    const evt_node *numbered; /* The largest of those that state their ids. */
    const evt_node *list;
    size_t n_lists;
} candidates;

static void gather(candidates *found, const evt_node *wrapper) {
    for (size_t i = 0; wrapper->kind == EVT_MAP && i < wrapper->count; i++) {
        const evt_node *entry = &wrapper->items[i];
        id_form form = form_of(entry);
        if (form == UNKNOWN_FORM) {
            gather(found, entry);
        } else if (form == LIST_OF_NAMES) {
            found->list = entry;
            found->n_lists++;
        } else if (!found->numbered || entry->count > found->numbered->count) {
            found->numbered = entry;
        }
    }
}

/* The vocabulary in an object that also has such things as a version or the special tokens. A list
 * counts only if it is alone, since its ids may follow those of another. NULL if there is none. */
static const evt_node *unwrap(const evt_node *wrapper) {
    candidates found = {0};
    gather(&found, wrapper);
    if (!found.numbered) return found.n_lists == 1 ? found.list : NULL;
    return found.n_lists == 1 && found.list->count > found.numbered->count ? NULL : found.numbered;
}

bool evt_write_id_map(evt_json *json, const evt_node *node) {
    const evt_node *entries = form_of(node) == UNKNOWN_FORM ? unwrap(node) : node;
    id_form form = entries ? form_of(entries) : UNKNOWN_FORM;
    if (!entries || (entries == node && form == NAMES_TO_IDS)) {
        evt_json_node(json, node);
        return false;
    }
    evt_json_open(json, '{');
    for (size_t i = 0; i < entries->count; i++) {
        evt_str name;
        int64_t id;
        read_entry(&name, &id, entries, i, form);
        evt_json_key_str(json, name);
        evt_json_int(json, id);
    }
    evt_json_close(json, '}');
    return true;
}
