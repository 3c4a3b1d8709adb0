/* The columns that a source declares, and their roles. */
#include "spec/keys.h"

#include "base/table.h"

/* The items under one role's key. */
typedef struct {
    const evt_node *items;
    size_t count;
} role_list;

const char *evt_role_key(evt_role role) {
    static const char *const keys[EVT_ROLES] = {
        [EVT_CATEGORICAL] = "categorical", [EVT_NUMERIC] = "numeric",
        [EVT_SIGNED] = "signed",           [EVT_TEXTUAL] = "text",
        [EVT_MILESTONE] = "milestones",
    };
    return keys[role];
}

/* A column's latest role is at its number in `seen`. */
typedef struct {
    evt_table seen;
    evt_role *roles;
} role_book;

static evtok_status note_role(evt_reading *reading, role_book *book, const evt_node *item,
                              evt_role role) {
    const char *name = item->text.data;
    if (strcmp(name, reading->source->entity.name) == 0) {
        return EVT_REFUSE(reading, item,
                          "'%s' is the entity column, so it cannot be under '%s': a tokenizer must "
                          "hold no entity id",
                          name, evt_role_key(role));
    }
    uint32_t known = book->seen.count;
    uint32_t index = 0;
    EVT_TRY(evt_table_add(reading->ctx, &book->seen, item->text, &index));
    if (index < known && book->roles[index] == role) {
        return EVT_REFUSE(reading, item, "the column '%s' is under '%s' twice", name,
                          evt_role_key(role));
    }
    if (index < known && !(book->roles[index] == EVT_NUMERIC && role == EVT_SIGNED)) {
        return EVT_REFUSE(reading, item,
                          "the column '%s' is under both '%s' and '%s'; give it one role", name,
                          evt_role_key(book->roles[index]), evt_role_key(role));
    }
    book->roles[index] = role;
    return EVTOK_OK;
}

static evtok_status declare(evt_reading *reading, role_book *book, const role_list *lists) {
    for (evt_role role = 0; role < EVT_ROLES; role++) {
        for (size_t i = 0; i < lists[role].count; i++) {
            EVT_TRY(note_role(reading, book, &lists[role].items[i], role));
        }
    }
    evt_source *source = reading->source;
    for (evt_role role = 0; role < EVT_ROLES; role++) {
        for (size_t i = 0; i < lists[role].count; i++) {
            const evt_node *item = &lists[role].items[i];
            if (book->roles[evt_table_find(&book->seen, item->text)] != role) continue;
            evt_name column = {item->text.data, item->line};
            source->declared[source->n_declared++] = (evt_declared){column, role};
        }
    }
    return EVTOK_OK;
}

evtok_status evt_take_roles(evt_reading *reading) {
    evt_source *source = reading->source;
    role_list lists[EVT_ROLES] = {{0}};
    size_t total = 0;
    for (evt_role role = 0; role < EVT_ROLES; role++) {
        const evt_node *node = evt_given(source->node, evt_role_key(role));
        if (!node) continue;
        EVT_TRY(evt_take_list(reading, &lists[role].items, &lists[role].count, node));
        if (role == EVT_MILESTONE && !source->profile && lists[role].count > 0) {
            return EVT_REFUSE(reading, node,
                              "only a profile can have 'milestones', and '%s' is an event source",
                              source->name);
        }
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
