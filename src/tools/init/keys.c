/* Fields of one name share a key and its buckets, across sources. Where that would be wrong, one
 * of them is renamed. */
#include <math.h>

#include "tools/init/derive.h"

/* Two columns are on one scale if no number has a share of their cells below it that differs by
 * more than this, beyond what chance explains. */
#define SAME_SCALE 0.35

static double share_below(const evt_draft_column *column, double number) {
    int64_t below = 0;
    for (int64_t i = 0; i < column->distinct; i++) {
        if (fabs(column->numbers.of_value[i]) <= number) below += column->counts[i];
    }
    return evt_share(below, column->numbers.count);
}

/* The Kolmogorov-Smirnov distance of the magnitudes, taken at some of the first column's values. */
static bool scales_differ(const evt_draft_column *a, const evt_draft_column *b) {
    if (a->numbers.count == 0 || b->numbers.count == 0) return a->kind != b->kind;
    double distance = 0;
    for (int64_t i = 0; i < a->distinct; i += a->distinct / 32 + 1) {
        double number = fabs(a->numbers.of_value[i]), under = nextafter(number, -1);
        distance = fmax(distance, fabs(share_below(a, number) - share_below(b, number)));
        distance = fmax(distance, fabs(share_below(a, under) - share_below(b, under)));
    }
    double chance = sqrt(1 / (double)a->numbers.count + 1 / (double)b->numbers.count);
    return distance > fmin(SAME_SCALE + chance, 0.99);
}

/* Why two fields of one name must not share it, or NULL. */
static const char *conflict(const evt_draft_table *table, const evt_draft_column *a,
                            const evt_draft_column *b) {
    if (table->headerless) return "renamed, as another source has that made-up name";
    if (evt_has_number_role(a) != evt_has_number_role(b) ||
        (!evt_has_number_role(a) && a->role != b->role))
        return "renamed, as another source has that name in another role";
    if (!evt_has_number_role(a)) return NULL;
    bool same_groups = a->by && b->by && strcmp(a->by->name, b->by->name) == 0;
    if (same_groups || (!a->by && !b->by && !scales_differ(a, b))) return NULL;
    return "renamed, as another source has that name on another scale";
}

/* The field with most cells whose key is `stem` + `ending`, other than a milestone. */
static const evt_draft_column *find_field(const evt_draft *draft, const char *stem,
                                          const char *ending) {
    const evt_draft_column *best = NULL;
    size_t size = strlen(stem);
    EVT_EACH_TABLE (table, draft) {
        EVT_EACH_COLUMN (column, table) {
            const char *key = evt_column_key(column);
            if (table->omitted || !column->has_role || column->role == EVT_MILESTONE ||
                strncmp(key, stem, size) != 0 || strcmp(key + size, ending) != 0)
                continue;
            if (!best || column->filled > best->filled) best = column;
        }
    }
    return best;
}

static bool has_milestones(const evt_draft *draft) {
    EVT_EACH_TABLE (table, draft) {
        EVT_EACH_COLUMN (column, table) {
            if (column->has_role && column->role == EVT_MILESTONE) return true;
        }
    }
    return false;
}

/* Why a field needs another key than it has, or NULL. Of several, the largest keeps its name. */
static const char *reason_to_rename(const evt_draft *draft, const evt_draft_table *table,
                                    const evt_draft_column *column) {
    const evt_scheme_rules *scheme = draft->scheme;
    const char *key = evt_column_key(column);
    if (column->role == EVT_MILESTONE) return NULL;
    if (scheme->milestone_key && strcmp(key, scheme->milestone_key) == 0 && has_milestones(draft))
        return "renamed, as milestones have that key";
    if (column->role == EVT_SIGNED && scheme->sign_suffix &&
        find_field(draft, key, scheme->sign_suffix))
        return "renamed, as another column has the name that its sign would get";
    const evt_draft_column *largest = find_field(draft, key, "");
    return largest == column ? NULL : conflict(table, column, largest);
}

evtok_status evt_draft_separate_keys(evt_context *ctx, evt_draft *draft) {
    EVT_EACH_TABLE (table, draft) {
        EVT_EACH_COLUMN (column, table) {
            const char *reason =
                !table->omitted && column->has_role ? reason_to_rename(draft, table, column) : NULL;
            if (!reason) continue;
            const char *key =
                evt_arena_printf(ctx, &draft->arena, "%s_%s", table->name, evt_column_key(column));
            column->key = key ? evt_unused_name(ctx, &draft->arena, table, key) : NULL;
            if (!column->key) return EVTOK_NO_MEMORY;
            if (!column->unsure) column->note = reason;
        }
    }
    return EVTOK_OK;
}
