/* Long sources, whose every row is one fact: the key `long`, and MEDS datasets. */
#include "spec/keys.h"

#define N_PARTS (EVT_PART_VALUE + 1 - EVT_PART_CLASS)

static const char MEDS_NUMBER[] = "numeric_value", MEDS_WORD[] = "text_value";

/* The first of the source's keys that gives columns a role as fields, or NULL. */
static const evt_node *find_wide_key(const evt_source *source) {
    for (evt_role role = 0; evt_role_is_field(role); role++) {
        const evt_node *node = evt_given(source->node, evt_role_key(role));
        if (node) return node;
    }
    return NULL;
}

static evtok_status declare(evt_reading *reading, evt_role role, evt_name column) {
    evt_source *source = reading->source;
    for (size_t i = 0; i < source->n_declared; i++) {
        if (strcmp(source->declared[i].column.name, column.name) != 0) continue;
        return EVT_REFUSE(reading, &column,
                          "the column '%s' is both the '%s' and the '%s'; give it one role",
                          column.name, evt_role_key(source->declared[i].role), evt_role_key(role));
    }
    source->declared[source->n_declared] = (evt_declared){.column = column, .role = role};
    return evt_check_declared(reading, &source->declared[source->n_declared++]);
}

static evtok_status check_parts(evt_reading *reading, const evt_node *node) {
    static const char *const rivals[][2] = {
        {"code", "class"}, {"code", "text"}, {"value", "number"}, {"value", "word"}};
    for (size_t i = 0; i < EVT_COUNT_OF(rivals); i++) {
        if (!evt_given(node, rivals[i][0]) || !evt_given(node, rivals[i][1])) continue;
        return EVT_REFUSE(reading, node, "'%s' takes the place of '%s' in 'long'; give one of them",
                          rivals[i][0], rivals[i][1]);
    }
    return EVTOK_OK;
}

static evtok_status read_parts(evt_reading *reading, const evt_node *node) {
    evt_key keys[N_PARTS] = {{0}};
    for (size_t i = 0; i < N_PARTS; i++)
        keys[i].name = evt_role_key((evt_role)(EVT_PART_CLASS + i));
    EVT_TRY(evt_take_keys(reading, node, "'long'", keys, N_PARTS));
    EVT_TRY(check_parts(reading, node));
    for (evt_role role = EVT_PART_CLASS; evt_role_is_long(role); role++) {
        const evt_node *part = evt_given(node, evt_role_key(role));
        evt_name column;
        if (!part) continue;
        if (evt_node_get(part, "split") || evt_node_get(part, "list")) {
            return EVT_REFUSE(reading, part,
                              "a long source has one fact in each row; for several values in a "
                              "cell, replace 'long' with `categorical: [{column: NAME, split: "
                              "\",\"}]`, or `list: true` there for a column of lists");
        }
        EVT_TRY(evt_take_name(reading, &column, part));
        EVT_TRY(declare(reading, role, column));
    }
    return EVTOK_OK;
}

static evtok_status declare_meds(evt_reading *reading) {
    uint32_t line = reading->source->node->line;
    EVT_TRY(declare(reading, EVT_PART_CODE, (evt_name){"code", line}));
    EVT_TRY(declare(reading, EVT_PART_NUMBER, (evt_name){MEDS_NUMBER, line}));
    return declare(reading, EVT_PART_WORD, (evt_name){MEDS_WORD, line});
}

evtok_status evt_take_long(evt_reading *reading) {
    evt_source *source = reading->source;
    const evt_node *node = evt_given(source->node, "long"), *wide = find_wide_key(source);
    bool refused = !evt_takes_role(reading->spec->scheme, EVT_PART_CODE);
    if (!node && (!source->meds || wide || refused)) return EVTOK_OK;
    if (wide) {
        return EVT_REFUSE(reading, wide,
                          "a long source has no '%s'; list the table again as another source",
                          wide->key.data);
    }
    if (source->profile) {
        return EVT_REFUSE(reading, source->node,
                          "a profile cannot be long; a long source with no 'time' has static rows");
    }
    source->is_long = true;
    source->declared = evt_spec_alloc(reading, N_PARTS, sizeof *source->declared);
    if (!source->declared) return EVTOK_NO_MEMORY;
    return node ? read_parts(reading, node) : declare_meds(reading);
}

bool evt_is_optional_in_meds(const evt_source *source, const char *name) {
    return source->meds && (strcmp(name, MEDS_NUMBER) == 0 || strcmp(name, MEDS_WORD) == 0);
}

/* ---- The folders of a MEDS dataset ---- */

/* A path that names Parquet files is taken as it is. */
static bool is_root(evt_str path) {
    const size_t size = sizeof ".parquet" - 1;
    return path.size < size || memcmp(path.data + path.size - size, ".parquet", size) != 0;
}

static const char *below(evt_reading *reading, evt_str root, const char *rest) {
    while (root.size > 1 && root.data[root.size - 1] == '/')
        root.size--;
    return evt_arena_printf(reading->ctx, &reading->spec->arena, "%.*s/%s", (int)root.size,
                            root.data, rest);
}

evtok_status evt_settle_meds(evt_reading *reading) {
    evt_source *source = reading->source;
    uint32_t line = source->node->line;
    if (!evt_given(source->node, "entity") && !evt_given(reading->spec->root, "entity"))
        source->entity = (evt_name){"subject_id", line};
    if (!source->time.name && !source->profile) source->time = (evt_name){"time", line};
    for (size_t i = 0; i < source->n_paths; i++) {
        evt_str path = evt_str_of(source->paths[i]);
        if (is_root(path)) source->paths[i] = below(reading, path, "data/**/*.parquet");
        if (!source->paths[i]) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

static evtok_status add_splits_files(evt_reading *reading, evt_source *table,
                                     const evt_source *source) {
    const evt_node *given = evt_given(source->node, "path");
    for (size_t i = 0; source->meds && i < source->n_paths; i++) {
        evt_str root = (given->kind == EVT_LIST ? given->items[i] : *given).text;
        if (!is_root(root)) continue;
        const char *path = below(reading, root, "metadata/subject_splits.parquet");
        if (!path) return EVTOK_NO_MEMORY;
        size_t known = 0;
        while (known < table->n_paths && strcmp(table->paths[known], path) != 0)
            known++;
        if (known == table->n_paths) table->paths[table->n_paths++] = path;
        table->node = source->node;
    }
    return EVTOK_OK;
}

evtok_status evt_take_meds_splits(evt_reading *reading) {
    evtok_spec *spec = reading->spec;
    size_t most = 0;
    for (size_t i = 0; i < spec->n_sources; i++)
        most += spec->sources[i].meds ? spec->sources[i].n_paths : 0;
    if (most == 0) return EVTOK_OK;
    evt_source *table = evt_spec_alloc(reading, 1, sizeof *table);
    evt_lookup *lookup = evt_spec_alloc(reading, 1, sizeof *lookup);
    evt_pair *pairs = evt_spec_alloc(reading, 2, sizeof *pairs);
    const char **paths = (const char **)evt_spec_alloc(reading, most, sizeof *paths);
    if (!table || !lookup || !pairs || !paths) return EVTOK_NO_MEMORY;
    *table = (evt_source){.name = "subject_splits", .paths = paths, .format = EVT_FORMAT_PARQUET};
    for (size_t i = 0; i < spec->n_sources; i++)
        EVT_TRY(add_splits_files(reading, table, &spec->sources[i]));
    if (table->n_paths == 0) return EVTOK_OK;
    pairs[0].there = (evt_name){"subject_id", table->node->line};
    pairs[1].there = (evt_name){"split", table->node->line};
    *lookup = (evt_lookup){table, &pairs[0], 1, &pairs[1], 1, .optional = true};
    spec->splits.table = lookup;
    return EVTOK_OK;
}
