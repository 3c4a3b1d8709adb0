/* Grouping JSON files into tables, and making columns of their paths. A JSON file has only the
 * paths that its records happen to have, so files of one log need not agree exactly. */
#include "read/json/reader.h"
#include "read/plan/hive.h"
#include "tools/init/draft.h"

/* Each column costs a vector of cells, and work on every row. */
#define MAX_COLUMNS 500
#define LISTED_MIXED 20
#define LISTED_RECORDS 50000
#define LISTED_ELEMENTS 10000

static bool is_outermost(evt_str name) {
    return !memchr(name.data, '.', name.size) && !memchr(name.data, '[', name.size);
}

static size_t count_outermost(const evt_table *names, const evt_table *also_in) {
    size_t count = 0;
    for (uint32_t i = 0; i < names->count; i++) {
        evt_str name = evt_table_key(names, i);
        count += is_outermost(name) && evt_table_find(also_in, name) != EVT_ABSENT;
    }
    return count;
}

/* A hash that is the same for day-9.jsonl and day-10.jsonl, in any folder. */
static uint64_t name_without_digits(const char *path) {
    const char *slash = strrchr(path, '/');
    uint64_t hash = 0;
    for (const char *at = slash ? slash + 1 : path; *at; at++) {
        if (!evt_is_digit(*at)) hash = evt_mix(hash + (uint8_t)*at);
    }
    return hash;
}

static bool belongs(const evt_draft_table *table, const evt_table *names, uint64_t signature) {
    if (!table->json) return false;
    const evt_table *known = &table->json_names.names;
    size_t own = count_outermost(names, names), theirs = count_outermost(known, known);
    size_t shared = count_outermost(names, known);
    if (shared == own && shared == theirs) return true;
    return signature == table->signature && 2 * shared > evt_min(own, theirs);
}

static evtok_status list_paths(evt_context *ctx, evt_json_names *names, const evt_file *found,
                               int64_t listed) {
    evt_source source = {
        .name = found->path, .csv = found->layout->source->csv, .skip_invalid = true};
    evt_file file = *found;
    file.layout = &(evt_layout){.source = &source};
    EVT_TRY(evt_json_detect_framing(ctx, &file));
    EVT_TRY(evt_json_names_add(ctx, names, &file, listed));
    if (names->records == 0) {
        source.skip_invalid = false; /* Read again for the error, if any. */
        return evt_json_names_add(ctx, names, &file, 1);
    }
    evt_str rest = evt_str_of(file.path), name, value;
    while (evt_hive_next(&rest, &name, &value))
        EVT_TRY(evt_json_names_note(ctx, names, name, EVT_JSON_HOLDS_SCALAR));
    return EVTOK_OK;
}

static evtok_status join_table(evt_context *ctx, evt_draft *draft, const evt_json_names *names,
                               evt_draft_file file) {
    evt_draft_table fresh = {.signature = name_without_digits(file.info.path), .json = true};
    size_t count, index = 0;
    const evt_draft_table *tables = evt_draft_tables(draft, &count);
    while (index < count && !(belongs(&tables[index], &names->names, fresh.signature) &&
                              evt_shares_encoding(&tables[index], &file)))
        index++;
    if (index == count) EVT_TRY(EVT_APPEND(ctx, draft->table_list, fresh));
    evt_draft_table *table = &evt_draft_tables(draft, &count)[index];
    for (uint32_t i = 0; i < names->names.count; i++) {
        EVT_TRY(evt_json_names_note(ctx, &table->json_names, evt_table_key(&names->names, i),
                                    evt_json_names_holds(names, i)));
    }
    table->json_names.full |= names->full;
    return evt_table_add_file(ctx, table, file);
}

evtok_status evt_draft_take_json(evt_context *ctx, evt_draft *draft, evt_draft_file file,
                                 const evt_file *detected, bool *empty) {
    evt_json_names names = {.max_elements = LISTED_ELEMENTS, .merge_elements = true};
    /* Paths are listed from the start of each file, and from fewer records of later files. */
    int64_t listed = (int64_t)evt_max(
        LISTED_RECORDS >> evt_min(draft->argument_files[file.argument] / 8, 30), 100);
    evtok_status status = list_paths(ctx, &names, detected, listed);
    *empty = names.records == 0;
    if (status == EVTOK_OK && !*empty) status = join_table(ctx, draft, &names, file);
    evt_json_names_free(&names);
    return status;
}

static size_t depth_of(evt_str name) {
    size_t depth = 0;
    for (size_t i = 0; i < name.size; i++)
        depth += name.data[i] == '.' || name.data[i] == '[';
    return depth;
}

/* If there are too many paths, shallow ones come first: a map keyed by ids is usually nested
 * deeper. */
static evtok_status add_columns(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                bool *all) {
    const evt_json_names *names = &table->json_names;
    *all = !names->full;
    size_t last_round = names->names.count > MAX_COLUMNS ? 2 : 0;
    for (size_t round = 0; round <= last_round; round++) {
        for (uint32_t i = 0; i < names->names.count; i++) {
            evt_str name = evt_table_key(&names->names, i);
            if (evt_json_names_holds(names, i) & EVT_JSON_HOLDS_CONTAINER) continue;
            if (evt_min(depth_of(name), last_round) != round) continue;
            *all &= table->n_columns < MAX_COLUMNS;
            if (table->n_columns < MAX_COLUMNS &&
                !evt_table_add_column(ctx, &draft->arena, table, name))
                return EVTOK_NO_MEMORY;
        }
    }
    return EVTOK_OK;
}

static void list_unreadable(evt_text *text, const evt_json_names *names, bool all) {
    size_t listed = 0;
    for (uint32_t i = 0; i < names->names.count && listed < LISTED_MIXED; i++) {
        evt_str name = evt_table_key(&names->names, i);
        if (evt_json_names_holds(names, i) != (EVT_JSON_HOLDS_SCALAR | EVT_JSON_HOLDS_CONTAINER))
            continue;
        evt_text_printf(text, "%s'%.*s' (in some records it is an object or a list)",
                        listed++ > 0 ? ", " : "", (int)name.size, name.data);
    }
    if (!all) evt_text_printf(text, "%sfurther paths (there are too many)", listed > 0 ? ", " : "");
}

evtok_status evt_draft_make_json_columns(evt_context *ctx, evt_draft *draft,
                                         evt_draft_table *table) {
    bool all;
    EVT_TRY(add_columns(ctx, draft, table, &all));
    evt_text words = {.ctx = ctx};
    list_unreadable(&words, &table->json_names, all);
    evtok_status status = words.status;
    if (status == EVTOK_OK && words.buffer.size > 0) {
        table->unreadable = evt_arena_copy(ctx, &draft->arena, evt_text_str(&words));
        if (!table->unreadable) status = EVTOK_NO_MEMORY;
    }
    evt_text_free(&words);
    return status;
}
