/* Which of a table's lists to explode. Each list is tried: its elements are sampled by themselves,
 * and judged by what they hold. */
#include "tools/init/nested.h"

#define MAX_LISTS 16
#define TRIAL_BYTES (2 * EVT_MIB)

static const char EVENT_LISTS[] = " events hits actions activities clicks interactions history log "
                                  "transactions visits steps entries entry records ";
static const char LINE_LISTS[] = " items lines products positions ";

typedef struct {
    const char *name;
    int64_t filled; /* The table's rows that have a first element. */
    bool scalars, timed, owned;
} list_info;

typedef struct {
    list_info of[MAX_LISTS];
    size_t count;
} list_set;

static bool is_in_list(const evt_draft_column *column) {
    return strstr(column->name, EVT_FIRST_ELEMENT) != NULL;
}

static bool is_named(const char *list, const char *names) {
    evt_words words;
    evt_words_split(&words, evt_str_of(list));
    return evt_word_in(&words, words.count - 1, names);
}

/* The lists that are in no other, as far as that is not exploded. */
static evtok_status find_lists(evt_context *ctx, list_set *lists, evt_draft *draft,
                               const evt_draft_table *table) {
    EVT_EACH_COLUMN (column, table) {
        const char *mark = strstr(column->name, EVT_FIRST_ELEMENT);
        if (!mark || column->key) continue;
        list_info *list = lists->of;
        while (list < lists->of + lists->count && !evt_path_in_list(column->name, list->name))
            list++;
        if (list == lists->of + MAX_LISTS) continue;
        if (list == lists->of + lists->count) {
            lists->count++;
            list->name = evt_arena_copy(ctx, &draft->arena,
                                        (evt_str){column->name, (size_t)(mark - column->name)});
            if (!list->name) return EVTOK_NO_MEMORY;
        }
        list->scalars |= strcmp(mark, EVT_FIRST_ELEMENT) == 0;
        if (column->filled > list->filled) list->filled = column->filled;
    }
    return EVTOK_OK;
}

/* Give the list's columns the names that they have once it is exploded. */
static evtok_status explode(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                            const char *list) {
    if (table->n_exploded == EVT_MAX_EXPLODED) return EVTOK_OK;
    table->exploded[table->n_exploded++] = list;
    EVT_EACH_COLUMN (column, table) {
        const char *rest = evt_path_in_list(column->name, list);
        if (!rest) continue;
        column->name = evt_arena_printf(ctx, &draft->arena, "%s%s", list, rest);
        if (!column->name) return EVTOK_NO_MEMORY;
        column->hints = evt_hints_of(column->name);
        /* Each element of "times" is a time, and each of "items" an item. */
        evt_str one = evt_str_of(list);
        if (*rest || one.data[one.size - 1] != 's') continue;
        const char *singular =
            evt_arena_copy(ctx, &draft->arena, (evt_str){one.data, one.size - 1});
        if (!singular) return EVTOK_NO_MEMORY;
        column->hints = evt_hints_of(singular);
    }
    return EVTOK_OK;
}

/* A table of the same files, with no rows. It has the columns that are in `list`, or if that is
 * NULL, all. `copy` starts zeroed. */
static evtok_status copy_table(evt_context *ctx, evt_draft *draft, evt_draft_table *copy,
                               const evt_draft_table *table, const char *list) {
    *copy = (evt_draft_table){.json = table->json,
                              .delimiter = table->delimiter,
                              .misread = table->misread,
                              .n_exploded = table->n_exploded,
                              .name = table->name,
                              .paths = table->paths,
                              .n_paths = table->n_paths};
    memcpy((void *)copy->exploded, (const void *)table->exploded, sizeof copy->exploded);
    EVT_EACH_COLUMN (column, table) {
        if (list && !evt_path_in_list(column->name, list)) continue;
        evt_draft_column *same =
            evt_table_add_column(ctx, &draft->arena, copy, evt_str_of(column->name));
        if (!same) return EVTOK_NO_MEMORY;
        same->hints = column->hints;
        same->key = column->key;
    }
    return evt_buffer_append(ctx, &copy->files.bytes, table->files.data, table->files.bytes.size);
}

/* Sample the elements of a list, perhaps `beside` a parallel one. A list that the readers refuse to
 * explode has no rows. */
static evtok_status try_list(evt_context *ctx, evt_draft *draft, evt_draft_table *elements,
                             const evt_draft_table *table, const char *list, const char *beside) {
    EVT_TRY(copy_table(ctx, draft, elements, table, list));
    elements->files.bytes.size = evt_min(elements->files.bytes.size, 4 * sizeof(evt_draft_file));
    EVT_TRY(explode(ctx, draft, elements, list));
    if (beside) EVT_TRY(explode(ctx, draft, elements, beside));
    evtok_status status = evt_draft_sample(ctx, draft, elements, TRIAL_BYTES);
    if (status == EVTOK_INVALID || status == EVTOK_USAGE) {
        evt_table_drop_rows(elements);
        return EVTOK_OK;
    }
    EVT_TRY(status);
    return evt_draft_measure(ctx, draft, elements);
}

static bool is_event_time(const evt_draft_column *column) {
    return !column->hints.birth &&
           (column->times.likeness == EVT_TIMES ||
            (column->times.likeness == EVT_MAYBE_TIMES && column->hints.time));
}

/* Rows of different kinds may each have their time in another column, so the counts add up. */
static bool has_times(const evt_draft_table *table) {
    int64_t times = 0;
    EVT_EACH_COLUMN (column, table) {
        if (!is_in_list(column) && is_event_time(column)) times += column->times.count;
    }
    return 2 * times > table->rows;
}

static bool has_owners(const evt_draft_table *table) {
    EVT_EACH_COLUMN (column, table) {
        bool episodes = column->hints.referent == EVT_NAMES_EPISODE && evt_column_repeats(column);
        if (!is_in_list(column) && (evt_names_owner(&column->hints) || episodes) &&
            2 * column->filled > table->rows)
            return true;
    }
    return false;
}

static evtok_status judge_list(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                               list_info *list, bool *changed) {
    evt_draft_table elements = {0};
    evtok_status status = try_list(ctx, draft, &elements, table, list->name, NULL);
    list->timed = has_times(&elements);
    list->owned = has_owners(&elements);
    if (status == EVTOK_OK && !list->timed)
        status = evt_pick_by_keys(ctx, draft, table, list->name, &elements, changed);
    evt_draft_table_free(&elements);
    return status;
}

static evtok_status explode_parallel(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                     const list_set *lists, const list_info *times) {
    const list_info *parallel[MAX_LISTS];
    size_t count = 0;
    for (const list_info *list = lists->of; list < lists->of + lists->count; list++) {
        if (list == times || !list->scalars || !times->scalars) continue;
        evt_draft_table both = {0};
        evtok_status status = try_list(ctx, draft, &both, table, list->name, times->name);
        if (both.rows > 0 && evt_mostly(both.rows, both.rows + both.malformed))
            parallel[count++] = list;
        evt_draft_table_free(&both);
        EVT_TRY(status);
    }
    for (size_t i = 0; i < count; i++)
        EVT_TRY(explode(ctx, draft, table, parallel[i]->name));
    return explode(ctx, draft, table, times->name);
}

static bool holds_events(const evt_draft_table *table, const list_info *list) {
    return list->timed && (!has_times(table) || list->scalars || is_named(list->name, EVENT_LISTS));
}

/* Exploding leaves out a row whose list is empty, so these must be in nearly every row. */
static bool holds_parts(const evt_draft_table *table, const list_info *list) {
    if (!has_times(table) || !evt_mostly(list->filled, table->rows)) return false;
    return (list->owned && !has_owners(table)) || is_named(list->name, LINE_LISTS);
}

/* The first elements of a record's other lists are no part of an event. */
static void remove_other_lists(evt_draft_table *table, const list_set *lists) {
    for (const list_info *list = lists->of; list < lists->of + lists->count; list++)
        evt_table_remove_list(table, list->name);
}

/* A record with several lists of events gives a table for each. */
static evtok_status add_sibling(evt_context *ctx, evt_draft *draft, const evt_draft_table *table,
                                const list_set *lists, const char *list) {
    evt_draft_table *sibling = EVT_EXTEND(ctx, draft->siblings, 1);
    if (!sibling) return EVTOK_NO_MEMORY;
    EVT_TRY(copy_table(ctx, draft, sibling, table, NULL));
    EVT_TRY(explode(ctx, draft, sibling, list));
    remove_other_lists(sibling, lists);
    return evt_draft_name_table(ctx, draft, sibling, evt_str_of(list));
}

static evtok_status unfold_lists(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                 bool *changed) {
    list_set lists = {0};
    EVT_TRY(find_lists(ctx, &lists, draft, table));
    const list_info *events = NULL, *parts = NULL;
    for (list_info *list = lists.of; list < lists.of + lists.count; list++) {
        EVT_TRY(judge_list(ctx, draft, table, list, changed));
        if (!parts && holds_parts(table, list)) parts = list;
        if (holds_events(table, list) && (!events || is_named(list->name, EVENT_LISTS)))
            events = list;
    }
    if (!events && !parts) return EVTOK_OK;
    *changed = true;
    if (!events) return explode(ctx, draft, table, parts->name);
    for (const list_info *list = lists.of; list < lists.of + lists.count; list++) {
        if (list != events && !list->scalars && holds_events(table, list))
            EVT_TRY(add_sibling(ctx, draft, table, &lists, list->name));
    }
    EVT_TRY(explode_parallel(ctx, draft, table, &lists, events));
    remove_other_lists(table, &lists);
    return EVTOK_OK;
}

evtok_status evt_draft_unfold(evt_context *ctx, evt_draft *draft, evt_draft_table *table, int round,
                              bool *changed) {
    *changed = false;
    if (round == 0) EVT_TRY(evt_open_json_cells(ctx, draft, table, changed));
    return *changed || round >= EVT_MAX_LIST_LEVELS ? EVTOK_OK
                                                    : unfold_lists(ctx, draft, table, changed);
}
