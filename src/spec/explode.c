#include "spec/explode.h"

#include "spec/keys.h"
#include "text/subscript.h"

static const evt_exploded *find_list(const evt_exploded *lists, size_t count, const char *name) {
    evt_str path = evt_str_of(name);
    while (count-- > 0) {
        size_t size = strlen(lists[count].name.name);
        if (evt_path_part_ends(path, size) && memcmp(name, lists[count].name.name, size) == 0)
            return &lists[count];
    }
    return NULL;
}

const evt_exploded *evt_list_behind(const evt_source *source, const char *name) {
    return find_list(source->lists, source->n_lists, name);
}

const char *evt_path_through(evt_context *ctx, evt_arena *arena, const evt_exploded *list,
                             const char *name) {
    if (!list) return name;
    return evt_arena_printf(ctx, arena, "%s" EVT_EACH_ELEMENT "%s", list->path,
                            name + strlen(list->name.name));
}

/* Shorter names first, so that a list comes after any that holds it. */
static void sort_lists(evt_exploded *lists, size_t count) {
    for (size_t i = 1; i < count; i++) {
        evt_exploded list = lists[i];
        size_t at = i;
        for (; at > 0 && strlen(lists[at - 1].name.name) > strlen(list.name.name); at--)
            lists[at] = lists[at - 1];
        lists[at] = list;
    }
}

evtok_status evt_arrange_lists(evt_context *ctx, evt_source *source, evt_arena *arena) {
    sort_lists(source->lists, source->n_lists);
    source->n_levels = 0;
    for (size_t i = 0; i < source->n_lists; i++) {
        evt_exploded *list = &source->lists[i];
        list->outer = find_list(source->lists, i, list->name.name);
        list->level = list->outer ? list->outer->level + 1 : 0;
        list->path = evt_path_through(ctx, arena, list->outer, list->name.name);
        if (!list->path) return EVTOK_NO_MEMORY;
        source->n_levels = evt_max(source->n_levels, list->level + 1);
    }
    return EVTOK_OK;
}

evtok_status evt_take_explode(evt_reading *reading, const evt_node *node) {
    evt_source *source = reading->source;
    const evt_node *items;
    size_t count;
    EVT_TRY(evt_take_list(reading, &items, &count, node));
    if (count == 0 || count > EVT_MAX_LISTS) {
        return EVT_REFUSE(reading, node, "'explode' must name from 1 to %d lists, not %zu",
                          EVT_MAX_LISTS, count);
    }
    source->lists = evt_spec_alloc(reading, count, sizeof *source->lists);
    if (!source->lists) return EVTOK_NO_MEMORY;
    for (; source->n_lists < count; source->n_lists++) {
        const evt_node *item = &items[source->n_lists];
        source->lists[source->n_lists].name = (evt_name){item->text.data, item->line};
    }
    EVT_TRY(evt_arrange_lists(reading->ctx, source, &reading->spec->arena));
    if (source->n_levels <= EVT_MAX_LIST_LEVELS) return EVTOK_OK;
    return EVT_REFUSE(reading, node,
                      "'explode' goes through at most %d lists within each other, not %zu; flatten "
                      "the table with SQL or Polars first",
                      EVT_MAX_LIST_LEVELS, source->n_levels);
}
