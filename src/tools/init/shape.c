/* Whether each table is an event source, the profile, or left out. */
#include <stdlib.h>

#include "tools/init/relate.h"

/* Whether the table lists each entity's split. As the profile, it would leak that to a model. */
static bool lists_splits(const evt_draft_table *table) {
    if (table->n_columns != 2 || evt_column_repeats(table->entity)) return false;
    return table->columns->hints.split || table->last_column->hints.split;
}

/* A build takes most words such as "NA" for ids, unless ids are integers. */
static bool has_one_row_each(const evt_draft *draft, const evt_draft_table *table) {
    const evt_draft_column *entity = table->entity;
    if (evt_column_repeats(entity)) return false;
    return !evt_missing_ids(entity->missing) || table->rows - entity->filled < 2 ||
           evt_draft_has_integer_ids(draft);
}

static bool describes_owners(const evt_draft_table *table) {
    EVT_EACH_COLUMN (column, table) {
        if (column->hints.birth) return true;
    }
    return evt_table_names_owners(table->name);
}

/* A table may have one row for each entity, and yet be about something that happened to them: a
 * loan, or a death. In the profile, it would be known from the start. */
static bool tells_of_event(const evt_draft *draft, const evt_draft_table *table) {
    if (!table->time || table->time->times.likeness != EVT_TIMES || describes_owners(table))
        return false;
    if (!evt_mostly(table->time->times.count, table->rows)) return false;
    if (table->time->hints.end) return table->time->hints.death;
    return evt_share_after_first_event(draft, table, table->time) > 0.5;
}

/* How well a table suits as the profile: the more rows the better, and then the more columns. A
 * table with no header was matched by position alone, so its rows must also be about as many as the
 * entities. */
static double profile_score(const evt_draft_table *table, int64_t entities) {
    int64_t rows = table->entity->filled;
    if (table->headerless && entities > 0) return (double)(entities - llabs(rows - entities));
    return (double)rows * (describes_owners(table) ? 2 : 1) + 1 - 1 / (double)table->n_columns;
}

static bool lists_other_things(const evt_draft_table *table, int64_t entities) {
    return table->headerless && entities > 0 && !evt_column_repeats(table->entity) &&
           table->entity->filled > entities;
}

static void choose_profile(const evt_draft *draft) {
    int64_t entities = 0; /* The most that any table of events has. */
    EVT_EACH_TABLE (table, draft) {
        if (!table->omitted && table->time && !has_one_row_each(draft, table) &&
            table->entity->distinct > entities)
            entities = table->entity->distinct;
    }
    evt_draft_table *best = NULL;
    EVT_EACH_TABLE (table, draft) {
        if (table->omitted || table->parent || table->code || !has_one_row_each(draft, table) ||
            tells_of_event(draft, table))
            continue;
        if (!best || profile_score(table, entities) > profile_score(best, entities)) best = table;
    }
    /* Alone, a table is events if the caller names its time, or if the scheme has no profile. */
    bool dated = best && best->time &&
                 (evt_draft_requests_time(draft, best->time) || evt_draft_has_views(draft));
    if (best && (entities > 0 || !dated)) {
        best->profile = true;
        best->time = best->end = NULL;
        if (evt_draft_has_views(draft))
            best->omitted = "it has one row for each entity, and this scheme has no profile";
    }
    EVT_EACH_TABLE (table, draft) {
        if (!evt_is_event_source(table) || !lists_other_things(table, entities)) continue;
        table->omitted = "it has no header, and more ids than the events have entities; a `lookup` "
                         "can take columns from it";
    }
}

/* NULL means EVTOK_NO_MEMORY. */
static const char *explain_no_time(evt_context *ctx, evt_draft *draft,
                                   const evt_draft_table *table) {
    if (has_one_row_each(draft, table)) {
        return "it has no time, and a spec has only one profile; the profile can take its columns "
               "with a `lookup`";
    }
    EVT_EACH_COLUMN (column, table) {
        if (!column->hints.time || column->filled == 0 || column == table->entity) continue;
        return evt_arena_printf(
            ctx, &draft->arena,
            "it has several rows for an entity, and '%s' has no times in a format that can be "
            "detected; write this source by hand, with a `time_format`",
            column->name);
    }
    return "it has several rows for an entity, but no column that looks like a time; a `lookup` "
           "can bring one from another table";
}

static evtok_status check_requested_time(evt_context *ctx, const evt_draft *draft) {
    if (!draft->draft_options.time) return EVTOK_OK;
    EVT_EACH_TABLE (table, draft) {
        EVT_EACH_COLUMN (column, table) {
            if (!table->omitted && evt_draft_requests_time(draft, column) &&
                column != table->entity && column->times.likeness != EVT_NOT_TIMES)
                return EVTOK_OK;
        }
    }
    return evt_draft_refuse_request(ctx, draft, draft->draft_options.time, "that holds times");
}

evtok_status evt_draft_shape(evt_context *ctx, evt_draft *draft) {
    EVT_TRY(check_requested_time(ctx, draft));
    EVT_EACH_TABLE (table, draft) {
        if (table->omitted) continue;
        if (!table->entity) {
            table->omitted = "it does not have the entity; a `lookup` can take columns from it";
        } else if (lists_splits(table)) {
            table->omitted = "it lists splits; `splits: {path: ...}` can take them from it";
        }
    }
    choose_profile(draft);
    EVT_EACH_TABLE (table, draft) {
        if (!evt_is_event_source(table) || table->time) continue;
        table->omitted = explain_no_time(ctx, draft, table);
        if (!table->omitted) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}
