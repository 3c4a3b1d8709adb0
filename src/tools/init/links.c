/* Tables that lack the entity or a time, but refer to a table that has it: an order's lines, or
 * the diagnoses of a stay. A `lookup` brings what they lack. */
#include "tools/init/derive.h"
#include "tools/init/relate.h"

/* A lookup's table is read whole, and by its columns' own names. */
static bool can_be_parent(const evt_draft_table *table) {
    return !table->omitted && !table->sampled && !table->headerless && !table->parent &&
           table->n_exploded == 0 && table->malformed == 0 && table->entity &&
           !table->entity->expression;
}

/* The time of the parent's row from which a child's is known; or NULL. What a stay's record lists,
 * such as its diagnoses, is written up at its end. */
static const evt_draft_column *time_to_take(const evt_draft_table *parent,
                                            const evt_draft_column *key) {
    const evt_draft_column *time = key->hints.stay && parent->end ? parent->end : parent->time;
    if (!time || !time->expression) return time;
    EVT_EACH_COLUMN (part, parent) {
        if (part->whole == time && part->times.count == time->times.count && !part->expression)
            return part;
    }
    return NULL;
}

static const evt_draft_column *find_key(const evt_draft_table *parent,
                                        const evt_draft_column *reference) {
    EVT_EACH_COLUMN (key, parent) {
        if (key == parent->entity || key->filled == 0 || evt_column_repeats(key)) continue;
        if (!evt_names_alike(key->name, reference->name) &&
            !evt_name_is_key(key->name, parent->name, reference->name))
            continue;
        if (10 * evt_values_shared(reference, 0, key) >= 9 * reference->distinct) return key;
    }
    return NULL;
}

static void find_parent(const evt_draft *draft, evt_draft_table *table) {
    EVT_EACH_COLUMN (reference, table) {
        if (!reference->hints.id || reference->hints.referent == EVT_NAMES_THING ||
            evt_names_alike(reference->name, "id") || !evt_mostly(reference->filled, table->rows))
            continue;
        EVT_EACH_TABLE (parent, draft) {
            if (parent == table || !can_be_parent(parent)) continue;
            const evt_draft_column *key = find_key(parent, reference);
            if (!key || (!table->time && !time_to_take(parent, reference))) continue;
            table->parent = parent;
            table->foreign_key = reference;
            table->parent_key = key;
            parent->looked_up = true;
            return;
        }
    }
}

/* Add a column that has, for each row, the cell of `from` in the parent's row. */
static evtok_status take(evt_context *ctx, evt_draft_column **out, evt_draft *draft,
                         evt_draft_table *table, const evt_draft_column *from) {
    int64_t *rows = draft->scratch[0];
    const evt_draft_column *key = table->parent_key, *reference = table->foreign_key;
    for (int64_t row = 0; row < table->parent->rows; row++) {
        if (evt_filled_at(key, row)) rows[key->codes.data[row]] = row;
    }
    const char *name = evt_unused_name(ctx, &draft->arena, table, from->name);
    *out = name ? evt_table_add_column(ctx, &draft->arena, table, evt_str_of(name)) : NULL;
    if (!*out) return EVTOK_NO_MEMORY;
    for (int64_t row = 0; row < table->rows; row++) {
        uint32_t code = reference->codes.data[row];
        if (code != EVT_ABSENT)
            code = evt_table_find(&key->values, evt_table_key(&reference->values, code));
        if (code != EVT_ABSENT) code = from->codes.data[rows[code]];
        EVT_TRY(evt_column_append(
            ctx, *out, code == EVT_ABSENT ? evt_str_of("") : evt_table_key(&from->values, code)));
    }
    (*out)->taken_from = from;
    (*out)->kind = from->kind;
    (*out)->missing = from->missing;
    (*out)->times.format = from->times.format;
    EVT_TRY(evt_draft_measure_column(ctx, draft, table, *out));
    if (!from->times.relative || from->times.likeness == EVT_NOT_TIMES) return EVTOK_OK;
    return evt_draft_read_offsets(ctx, draft, *out, evt_time_format_option(&from->times.format));
}

evtok_status evt_draft_link(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    /* A table with one row for each entity needs no time: it may be the profile. */
    if (table->entity && (table->time || !evt_column_repeats(table->entity))) return EVTOK_OK;
    find_parent(draft, table);
    if (!table->parent) return EVTOK_OK;
    if (!table->entity) EVT_TRY(take(ctx, &table->entity, draft, table, table->parent->entity));
    if (table->time) return EVTOK_OK;
    EVT_TRY(take(ctx, &table->time, draft, table, time_to_take(table->parent, table->foreign_key)));
    if (table->time->times.likeness == EVT_NOT_TIMES) table->time = NULL;
    return EVTOK_OK;
}
