/* Giving each column that is left a role, or a reason for having none. */
#include "tools/init/relate.h"

#define FEW_VALUES 100

/* A column is compared with this many on each side, since a very wide table has too many pairs. */
#define NEARBY 4

/* ---- Reasons for no role ---- */

static const char *reason_to_omit(const evt_draft_table *table, const evt_draft_column *column) {
    if (column->filled == 0) return table->sampled ? "it is empty in the sample" : "it is empty";
    if (column->broken > 0) return "it holds bytes that are not text";
    if (evt_is_constant(table, column)) return "it is constant";
    if (column->times.likeness == EVT_TIMES || evt_kind_is_temporal(column->kind) ||
        (column->times.relative && column->hints.offset_unit && table->time &&
         table->time->times.relative))
        return "a further time; an event has one";
    if (column->kind != EVT_KIND_DURATION && column->looks[EVT_LOOKS_CLOCK] == column->filled &&
        column->distinct > 10)
        return "times of day that belong to no date";
    if (column->hints.time && !column->hints.measure && column->numbers.count == 0 &&
        column->distinct > EVT_ENOUGH && column->bytes < 40 * column->filled)
        return "times in a format that cannot be detected";
    if (2 * column->looks[EVT_LOOKS_JSON] > column->filled)
        return "it holds JSON, whose paths are the columns";
    return NULL;
}

static size_t parent_size(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? (size_t)(dot - name) : 0;
}

/* Whether two fields of one object say the same, as a code, its system and its label do. */
static bool repeats_sibling(const evt_draft *draft, const evt_draft_column *column,
                            const evt_draft_column *other) {
    size_t size = parent_size(column->name);
    if (size == 0 || size != parent_size(other->name) ||
        memcmp(column->name, other->name, size) != 0 || column->filled < EVT_ENOUGH ||
        evt_column_has_fractions(column) || !evt_mostly(column->filled, other->filled) ||
        evt_filled_together(column, other) < column->filled)
        return false;
    if (column->distinct == 1) return other->has_role || (!other->note && other->distinct > 1);
    /* A coarser field, such as a country beside a city, is worth a token of its own. */
    if (!other->has_role || evt_has_number_role(other) ||
        !evt_mostly(column->distinct, other->distinct))
        return false;
    evt_dependence found = evt_dependence_of(draft, other, column);
    return found.settled == found.values && 2 * found.recurring >= found.values;
}

/* Whether a column mostly spells out the numbers of another, as a result's text does. */
static bool repeats_numbers(const evt_draft_table *table, const evt_draft_column *column,
                            const evt_draft_column *other) {
    if (2 * column->numbers.count <= column->filled || !column->hints.value ||
        !other->hints.value || other->numbers.count < other->filled ||
        (column->numbers.count == column->filled && column->position < other->position))
        return false;
    int64_t equal = 0;
    for (int64_t row = 0; row < table->rows; row++) {
        equal += evt_filled_at(column, row) && evt_filled_at(other, row) &&
                 column->numbers.of_value[column->codes.data[row]] ==
                     other->numbers.of_value[other->codes.data[row]];
    }
    return equal > 0 && evt_mostly(equal, column->numbers.count);
}

static const evt_draft_column *find_original(const evt_draft *draft, const evt_draft_table *table,
                                             const evt_draft_column *column) {
    EVT_EACH_COLUMN (other, table) {
        if (other->position > column->position + NEARBY) break;
        if (other == column || other->filled == 0 || other->position + NEARBY < column->position)
            continue;
        if (repeats_sibling(draft, column, other)) return other;
        if ((other->has_role || !other->note) && repeats_numbers(table, column, other))
            return other;
    }
    return NULL;
}

/* ---- Roles ---- */

static void choose_role(const evt_draft *draft, evt_draft_column *column) {
    if (evt_column_is_numbers(column) && column->kind != EVT_KIND_DURATION) {
        evt_draft_choose_number_role(draft, column);
        return;
    }
    column->has_role = true;
    if (column->kind == EVT_KIND_DURATION) {
        column->role = EVT_NUMERIC;
        column->note = "in seconds";
    } else if (2 * column->numbers.count > column->filled && !column->hints.code) {
        bool many = column->distinct > FEW_VALUES;
        column->role = many && column->hints.value ? EVT_NUMERIC
                       : many                      ? EVT_TEXTUAL
                                                   : EVT_CATEGORICAL;
        column->note = column->role == EVT_NUMERIC
                           ? "some cells are not numbers, and will be missing"
                           : "it mixes numbers and words; as numeric it would lose the words";
        column->unsure = true;
    } else {
        bool varied = column->distinct > FEW_VALUES || 2 * column->distinct > column->filled;
        bool text = evt_column_is_prose(column) && varied && !column->hints.type &&
                    !column->hints.code && column->bytes >= 12 * column->filled;
        column->role = text ? EVT_TEXTUAL : EVT_CATEGORICAL;
    }
}

/* ---- The profile's times ---- */

static const char *milestone_fault(const evt_draft *draft, const evt_draft_table *table,
                                   const evt_draft_column *column) {
    const evt_draft_column *first = table->format_from;
    if (evt_is_constant(table, column)) return "it is constant";
    if (column->times.count < column->filled) return "some of its cells cannot be read as times";
    if (!evt_takes_role(draft->scheme, EVT_MILESTONE)) {
        EVT_EACH_COLUMN (other, table) {
            if (other->has_role && other->role == EVT_BIRTH) return "a further time";
        }
        if (!column->hints.birth) return "this scheme's profile takes no time but the birth";
    }
    if (!first || evt_kind_is_temporal(column->kind)) return NULL;
    if (!column->times.files_differ &&
        evt_draft_same_format(&column->times.format, &first->times.format))
        return NULL;
    return "its times are in another format, and a source has one `time_format`";
}

static bool is_milestone(const evt_draft_table *table, const evt_draft_column *column) {
    return column->times.likeness == EVT_TIMES && !column->whole && !column->note &&
           column != table->entity;
}

static void choose_milestones(const evt_draft *draft, evt_draft_table *table) {
    /* A build detects each column's format, unless one is ambiguous and must be stated for all. */
    EVT_EACH_COLUMN (column, table) {
        if (!table->format_from && is_milestone(table, column) && column->times.unsettled &&
            !milestone_fault(draft, table, column))
            table->format_from = column;
    }
    EVT_EACH_COLUMN (column, table) {
        if (!is_milestone(table, column)) continue;
        column->note = milestone_fault(draft, table, column);
        column->has_role = !column->note;
        column->role = evt_takes_role(draft->scheme, EVT_MILESTONE) ? EVT_MILESTONE : EVT_BIRTH;
    }
}

/* Set a decimal mark if a build would stop to ask for one. */
static void settle_decimal(evt_context *ctx, evt_draft_table *table) {
    evt_number_probe all = {0};
    EVT_EACH_COLUMN (column, table) {
        if (evt_has_number_role(column)) evt_number_probe_merge(&all, &column->numbers.probe);
    }
    EVT_EACH_COLUMN (column, table) {
        char mark;
        if (evt_has_number_role(column) &&
            evt_number_probe_settle(ctx, &mark, &column->numbers.probe, &all, 1,
                                    table->delimiter) != EVTOK_OK)
            table->decimal = evt_draft_usual_mark(table);
    }
}

evtok_status evt_draft_choose_roles(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    if (table->profile) choose_milestones(draft, table);
    bool has_fields = false;
    EVT_EACH_COLUMN (column, table) {
        has_fields |= column->has_role;
        if (!evt_column_is_open(table, column)) continue;
        column->note = reason_to_omit(table, column);
        if (column->note) continue;
        const evt_draft_column *original = find_original(draft, table, column);
        if (original) {
            column->note = evt_arena_printf(ctx, &draft->arena, "it repeats '%s'", original->name);
            if (!column->note) return EVTOK_NO_MEMORY;
        } else {
            EVT_TRY(evt_draft_find_marker(ctx, draft, column));
            if (!column->marker) choose_role(draft, column);
            has_fields = true;
        }
    }
    if (table->profile && !has_fields)
        table->omitted = "it has one row for each entity, and no column that can have a role";
    if (table->delimiter) settle_decimal(ctx, table);
    return EVTOK_OK;
}
