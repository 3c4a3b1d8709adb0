/* Tables that are held in memory and looked up by key: `lookup`, the user's own splits, and
 * codes' parents. */
#include "spec/keys.h"

#include <inttypes.h>

/* A name, a list of names, or a map from the source's names to the table's. */
static evtok_status read_pairs(evt_reading *reading, evt_pair **out, size_t *count,
                               const evt_node *lookup, const char *key) {
    const evt_node *node = evt_given(lookup, key), *items = NULL;
    if (!node) return EVT_REFUSE(reading, lookup, "this table needs '%s'", key);
    if (node->kind == EVT_MAP) {
        items = node->items;
        *count = node->count;
    } else {
        EVT_TRY(evt_take_list(reading, &items, count, node));
    }
    if (*count == 0) return EVT_REFUSE(reading, node, "'%s' names no column", key);
    *out = evt_spec_alloc(reading, *count, sizeof **out);
    if (!*out) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < *count; i++) {
        evt_pair *pair = &(*out)[i];
        EVT_TRY(evt_take_name(reading, &pair->there, &items[i]));
        pair->here =
            node->kind == EVT_MAP ? (evt_name){items[i].key.data, items[i].line} : pair->there;
    }
    return EVTOK_OK;
}

static const evt_key LOOKUP_KEYS[] = {
    {"name", evt_take_source_name},
    {"path", evt_take_paths},
    {"format", evt_take_format},
    {"csv", evt_take_csv},
    {"explode", evt_take_explode},
    {"where", evt_take_where},
    {"key", NULL},
    {"take", NULL},
};

static const evt_key SPLIT_KEYS[] = {
    {"name", evt_take_source_name},
    {"path", evt_take_paths},
    {"format", evt_take_format},
    {"csv", evt_take_csv},
    {"where", evt_take_where},
    {"entity", NULL},
    {"column", NULL},
};

static const evt_key PARENTS_KEYS[] = {
    {"name", evt_take_source_name},
    {"path", evt_take_paths},
    {"format", evt_take_format},
    {"csv", evt_take_csv},
    {"where", evt_take_where},
    {"code", NULL},
    {"parent", NULL},
    {"public", NULL},
    {"pieces", NULL},
};

static evtok_status read_table(evt_reading *reading, evt_lookup *lookup, const evt_node *node,
                               const char *what, const evt_key *keys, size_t n_keys) {
    evt_source *owner = reading->source;
    lookup->table = reading->source = evt_spec_alloc(reading, 1, sizeof(evt_source));
    if (!lookup->table) return EVTOK_NO_MEMORY;
    lookup->table->node = node;
    EVT_TRY(evt_take_keys(reading, node, what, keys, n_keys));
    EVT_TRY(evt_settle_source_name(reading, "table"));
    if (lookup->table->meds) return EVT_REFUSE(reading, node, "%s cannot be a MEDS dataset", what);
    reading->source = owner;
    return EVTOK_OK;
}

static evtok_status check_take(evt_reading *reading, const evt_pair *take, const evt_node *node) {
    const evt_source *source = reading->source;
    for (size_t i = 0; i <= source->n_lookups; i++) {
        const evt_lookup *lookup = &source->lookups[i];
        for (const evt_pair *other = lookup->takes; other < lookup->takes + lookup->n_takes;
             other++) {
            if (other == take || strcmp(other->here.name, take->here.name) != 0) continue;
            return EVT_REFUSE(reading, node,
                              "'%s' is taken twice; rename one, as in `take: {new_name: %s}`",
                              take->here.name, take->there.name);
        }
    }
    return EVTOK_OK;
}

static evtok_status read_lookup(evt_reading *reading, const evt_node *node) {
    const evt_source *source = reading->source;
    evt_lookup *lookup = &source->lookups[source->n_lookups];
    EVT_TRY(read_table(reading, lookup, node, "a lookup", LOOKUP_KEYS, EVT_COUNT_OF(LOOKUP_KEYS)));
    EVT_TRY(read_pairs(reading, &lookup->keys, &lookup->n_keys, node, "key"));
    EVT_TRY(read_pairs(reading, &lookup->takes, &lookup->n_takes, node, "take"));
    for (size_t i = 0; i < lookup->n_takes; i++)
        EVT_TRY(check_take(reading, &lookup->takes[i], node));
    for (const evt_lookup *other = source->lookups; other < lookup; other++) {
        if (strcmp(other->table->name, lookup->table->name) != 0) continue;
        return EVT_REFUSE(reading, node, "two lookups are called '%s'; give each its own 'name'",
                          lookup->table->name);
    }
    return EVTOK_OK;
}

static bool takes(const evt_lookup *lookup, const char *name) {
    for (size_t i = 0; i < lookup->n_takes; i++) {
        if (strcmp(lookup->takes[i].here.name, name) == 0) return true;
    }
    return false;
}

/* Such a key would be sought in the source's files, and the error would not say why. */
static evtok_status check_order(evt_reading *reading, const evt_lookup *lookup) {
    const evt_source *source = reading->source;
    const evt_node *columns = evt_given(source->node, "columns");
    for (const evt_pair *key = lookup->keys; key < lookup->keys + lookup->n_keys; key++) {
        if (columns && columns->kind == EVT_MAP && evt_given(columns, key->here.name)) continue;
        for (const evt_lookup *later = lookup + 1; later < source->lookups + source->n_lookups;
             later++) {
            if (!takes(later, key->here.name)) continue;
            return EVT_REFUSE(
                reading, &key->here,
                "the key '%s' is taken by the lookup '%s', which comes later; put that one first",
                key->here.name, later->table->name);
        }
    }
    return EVTOK_OK;
}

evtok_status evt_take_lookups(evt_reading *reading, const evt_node *node) {
    const evt_node *items = node->kind == EVT_LIST ? node->items : node;
    size_t count = node->kind == EVT_LIST ? node->count : 1;
    if (count > EVT_MAX_LOOKUPS) {
        return EVT_REFUSE(reading, node, "a source can have at most %d lookups", EVT_MAX_LOOKUPS);
    }
    evt_source *source = reading->source;
    source->lookups = evt_spec_alloc(reading, count, sizeof *source->lookups);
    if (!source->lookups) return EVTOK_NO_MEMORY;
    for (; source->n_lookups < count; source->n_lookups++)
        EVT_TRY(read_lookup(reading, &items[source->n_lookups]));
    for (size_t i = 0; i < count; i++)
        EVT_TRY(check_order(reading, &source->lookups[i]));
    return EVTOK_OK;
}

static bool are_other_files(const evt_source *a, const evt_source *b) {
    if (a->n_paths == 0 || b->n_paths == 0) return false;
    if (a->n_paths != b->n_paths) return true;
    for (size_t i = 0; i < a->n_paths; i++) {
        if (strcmp(a->paths[i], b->paths[i]) != 0) return true;
    }
    return false;
}

static evtok_status check_name(evt_reading *reading, const evt_source *table,
                               const evt_source *other) {
    if (strcmp(table->name, other->name) != 0 || !are_other_files(table, other)) return EVTOK_OK;
    return EVT_REFUSE(reading, table->node,
                      "the table on line %" PRIu32 " is called '%s' too, and has another path; "
                      "give each its own 'name'",
                      other->node->line, table->name);
}

evtok_status evt_check_lookup_names(evt_reading *reading, const evt_source *source) {
    const evtok_spec *spec = reading->spec;
    for (size_t i = 0; i < source->n_lookups; i++) {
        const evt_source *table = source->lookups[i].table;
        for (const evt_source *other = spec->sources; other < spec->sources + spec->n_sources;
             other++) {
            EVT_TRY(check_name(reading, table, other));
            for (size_t j = 0; other < source && j < other->n_lookups; j++)
                EVT_TRY(check_name(reading, table, other->lookups[j].table));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_take_split_table(evt_reading *reading, const evt_node *node) {
    evt_lookup *lookup = evt_spec_alloc(reading, 1, sizeof *lookup);
    evt_pair *pairs = evt_spec_alloc(reading, 2, sizeof *pairs);
    if (!lookup || !pairs) return EVTOK_NO_MEMORY;
    EVT_TRY(read_table(reading, lookup, node, "'splits'", SPLIT_KEYS, EVT_COUNT_OF(SPLIT_KEYS)));
    const evtok_spec *spec = reading->spec;
    bool shared = evt_given(spec->root, "entity") || spec->n_sources == 0;
    pairs[0].there =
        (evt_name){shared ? reading->entity.name : spec->sources->entity.name, node->line};
    pairs[1].there = (evt_name){"split", node->line};
    if (evt_given(node, "entity"))
        EVT_TRY(evt_take_name(reading, &pairs[0].there, evt_given(node, "entity")));
    if (evt_given(node, "column"))
        EVT_TRY(evt_take_name(reading, &pairs[1].there, evt_given(node, "column")));
    *lookup = (evt_lookup){lookup->table, &pairs[0], 1, &pairs[1], 1, false};
    reading->spec->splits.table = lookup;
    return EVTOK_OK;
}

evtok_status evt_take_parents(evt_reading *reading, const evt_node *node) {
    evt_lookup *lookup = evt_spec_alloc(reading, 1, sizeof *lookup);
    evt_pair *pairs = evt_spec_alloc(reading, 2, sizeof *pairs);
    if (!lookup || !pairs) return EVTOK_NO_MEMORY;
    bool names_table = false;
    for (size_t i = 0; i < node->count; i++)
        names_table |= node->items[i].kind != EVT_NULL && !evt_str_is(node->items[i].key, "pieces");
    evt_source *table = reading->source = evt_spec_alloc(reading, 1, sizeof *table);
    if (!table) return EVTOK_NO_MEMORY;
    /* A tokenizer keeps the name, so the default does not follow the path. */
    *table = (evt_source){.name = "parents", .node = node};
    EVT_TRY(evt_take_keys(reading, node, "'parents'", PARENTS_KEYS, EVT_COUNT_OF(PARENTS_KEYS)));
    reading->source = NULL;
    if (table->meds) return EVT_REFUSE(reading, node, "'parents' cannot be a MEDS dataset");
    if (!names_table) return EVTOK_OK;
    pairs[0].there = (evt_name){"code", node->line};
    pairs[1].there = (evt_name){"parent_codes", node->line};
    if (evt_given(node, "code"))
        EVT_TRY(evt_take_name(reading, &pairs[0].there, evt_given(node, "code")));
    if (evt_given(node, "parent"))
        EVT_TRY(evt_take_name(reading, &pairs[1].there, evt_given(node, "parent")));
    *lookup = (evt_lookup){table, pairs, 1, pairs, 2, false};
    reading->spec->parents = lookup;
    return EVTOK_OK;
}
