#include "tools/compare/drift.h"

#include <math.h>
#include <stdlib.h>

#include "tools/compare/ranges.h"

/* In a field with more distinct values than this, the rare ones share a bin. Each would add noise.
 */
#define FEW_VALUES 100

/* A value is rare if the smaller side would have fewer cells of it, were the sides alike. */
#define RARE_CELLS 10

/* The logarithm needs a share above zero. This is the customary one. */
#define EMPTY_SHARE 1e-4

/* In standard deviations. Chance exceeds this about once in 30,000 times. */
#define BEYOND_CHANCE 4

/* ---- The index ---- */

typedef struct {
    double cells[EVT_SIDES];
    double psi, chi_square;
    size_t n_bins;
} index_sum;

static void add_bin(index_sum *sum, const int64_t counts[EVT_SIDES]) {
    if (counts[0] == 0 && counts[1] == 0) return;
    double shares[EVT_SIDES], a = (double)counts[0], b = (double)counts[1];
    for (size_t side = 0; side < EVT_SIDES; side++) {
        shares[side] = counts[side] > 0 ? (double)counts[side] / sum->cells[side]
                                        : fmin(EMPTY_SHARE, 0.5 / sum->cells[side]);
    }
    sum->psi += (shares[1] - shares[0]) * log(shares[1] / shares[0]);
    double cross = a * sum->cells[1] - b * sum->cells[0];
    sum->chi_square += cross * cross / (sum->cells[0] * sum->cells[1] * (a + b));
    sum->n_bins++;
}

/* The right side is close to the value that chi-square exceeds once in a thousand times. */
static bool is_significant(const index_sum *sum) {
    double freedom = (double)sum->n_bins - 1;
    return sum->chi_square > freedom + 3.1 * sqrt(2 * freedom) + 6;
}

static bool is_rare(const evt_field_drift *field, const evt_change *value) {
    double a = (double)field->counts[0].cells, b = (double)field->counts[1].cells;
    double cells = (double)(value->counts[0] + value->counts[1]);
    return field->n_values > FEW_VALUES && cells * (fmin(a, b) / (a + b)) < RARE_CELLS;
}

/* One bin for all rare values would hide that they have been replaced by others. This counts the
 * cells of those that only one side has, less as many as chance would give it, or 0 if chance may
 * explain them all. */
static int64_t count_one_sided(const evt_field_drift *field, const evt_change *values,
                               size_t side) {
    const evt_change *end = values + field->n_values;
    int64_t own = 0, all = 0;
    for (const evt_change *value = values; value < end; value++) {
        if (!is_rare(field, value)) continue;
        own += value->counts[side];
        all += value->counts[0] + value->counts[1];
    }
    double excess = 0, variance = 0;
    for (const evt_change *value = values; value < end; value++) {
        if (!is_rare(field, value)) continue;
        double cells = (double)(value->counts[0] + value->counts[1]);
        double chance = pow(evt_share(own, all), cells);
        excess += cells * ((value->counts[1 - side] == 0) - chance);
        variance += cells * cells * chance * (1 - chance);
    }
    /* A small side has so few that the normal law misleads, and one value could settle it. */
    return excess > BEYOND_CHANCE * sqrt(variance) + RARE_CELLS ? llround(excess) : 0;
}

/* `changes` are the field's values, and then its ranges. */
static void measure(evt_field_drift *field, const evt_change *changes) {
    size_t n_values = field->n_values;
    const evt_field_counts *a = &field->counts[0], *b = &field->counts[1];
    if (a->cells == 0 || b->cells == 0) return;
    index_sum sum = {.cells = {(double)a->cells, (double)b->cells}};
    add_bin(&sum, (int64_t[]){a->missing, b->missing});
    add_bin(&sum, (int64_t[]){a->unknown, b->unknown});
    int64_t rest[] = {a->cells - a->missing - a->unknown, b->cells - b->missing - b->unknown};
    for (size_t i = 0; i < n_values + field->ranges.count; i++) {
        const int64_t *counts = changes[i].counts;
        if (i < n_values && is_rare(field, &changes[i])) continue;
        add_bin(&sum, counts);
        for (size_t side = 0; side < EVT_SIDES; side++)
            rest[side] = rest[side] > counts[side] ? rest[side] - counts[side] : 0;
    }
    for (size_t side = 0; side < EVT_SIDES; side++) {
        int64_t alone[EVT_SIDES] = {0}, count = count_one_sided(field, changes, side);
        alone[side] = count < rest[side] ? count : rest[side];
        rest[side] -= alone[side];
        add_bin(&sum, alone);
    }
    add_bin(&sum, rest);
    field->psi = sum.psi;
    field->significant = is_significant(&sum);
}

/* ---- Changes ---- */

static double size_of(const evt_field_drift *field, const evt_change *change) {
    return fabs(evt_change_share(field, change, 1) - evt_change_share(field, change, 0));
}

/* EVT_DIRECTIONS if its share is the same. */
static evt_direction direction_of(const evt_field_drift *field, const evt_change *change) {
    double a = evt_change_share(field, change, 0), b = evt_change_share(field, change, 1);
    if (a == b) return EVT_DIRECTIONS;
    if (a == 0 || b == 0) return a == 0 ? EVT_CAME : EVT_WENT;
    return b > a ? EVT_ROSE : EVT_FELL;
}

static bool is_larger(const evt_field_drift *field, const evt_change *a, const evt_change *b) {
    double first = size_of(field, a), second = size_of(field, b);
    return first != second ? first > second : evt_str_compare(a->label, b->label) < 0;
}

/* Keep the largest of those that went one way, with labels of their own. */
static evtok_status list_changes(evt_context *ctx, evt_field_drift *field, evt_direction direction,
                                 evt_arena *arena, const evt_change *changes, size_t count) {
    evt_changes *list = &field->changes[direction];
    evt_change largest[EVT_LISTED_CHANGES + 1] = {0};
    for (const evt_change *change = changes; change < changes + count; change++) {
        if (direction_of(field, change) != direction) continue;
        size_t at = list->count;
        for (; at > 0 && is_larger(field, change, &largest[at - 1]); at--)
            largest[at] = largest[at - 1];
        largest[at] = *change;
        list->count = evt_min(list->count + 1, EVT_LISTED_CHANGES);
        list->total++;
    }
    list->items = evt_arena_alloc(ctx, arena, list->count, sizeof *list->items);
    if (!list->items) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < list->count; i++) {
        list->items[i] = largest[i];
        list->items[i].label.data = evt_arena_copy(ctx, arena, largest[i].label);
        if (!list->items[i].label.data) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

/* ---- Fields ---- */

static bool is_ordered(const evt_counted_value *value) {
    return value->kind == EVT_VISIT_BIN || value->kind == EVT_VISIT_NUMBER;
}

/* By field, with its bins and numbers last and in order. */
static int compare_values(const void *first, const void *second) {
    const evt_counted_value *a = ((const evt_paired_value *)first)->key,
                            *b = ((const evt_paired_value *)second)->key;
    if (a->field != b->field) return a->field < b->field ? -1 : 1;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    if (is_ordered(a)) return (a->rank > b->rank) - (a->rank < b->rank);
    return (a->key > b->key) - (a->key < b->key);
}

/* `changes` has room for all of the values, and one more. */
static evtok_status measure_field(evt_context *ctx, evtok_comparison *self, evt_field_drift *field,
                                  const evt_value_counts *keys, const evt_paired_value *values,
                                  size_t count, evt_change *changes) {
    size_t n_values = 0;
    for (; n_values < count && !is_ordered(values[n_values].key); n_values++) {
        const evt_paired_value *value = &values[n_values];
        changes[n_values] = (evt_change){evt_value_counts_text(keys, value->key),
                                         {value->tally.counts[0], value->tally.counts[1]}};
    }
    EVT_TRY(evt_make_ranges(ctx, field, &self->arena, values + n_values, count - n_values,
                            self->related));
    for (size_t i = 0; i < field->ranges.count; i++)
        changes[n_values + i] = field->ranges.items[i];
    field->n_values = n_values;
    measure(field, changes);
    field->drifted = self->threshold > 0 && field->significant && field->psi > self->threshold;
    self->n_drifted += field->drifted;
    for (evt_direction direction = 0; direction < EVT_DIRECTIONS; direction++)
        EVT_TRY(list_changes(ctx, field, direction, &self->arena, changes,
                             n_values + field->ranges.count));
    return EVTOK_OK;
}

evtok_status evt_measure_drift(evt_context *ctx, evtok_comparison *comparison,
                               const evt_tally_table *table) {
    size_t count = EVT_N_ITEMS(table->values);
    evt_paired_value *values = evt_alloc(ctx, count, sizeof *values);
    evt_change *changes = evt_alloc(ctx, count + 1, sizeof *changes);
    evtok_status status = values && changes ? EVTOK_OK : EVTOK_NO_MEMORY;
    for (size_t i = 0; status == EVTOK_OK && i < count; i++)
        values[i] = (evt_paired_value){(const evt_counted_value *)table->keys.values.data + i,
                                       table->values.data[i]};
    if (status == EVTOK_OK) qsort(values, count, sizeof *values, compare_values);
    for (size_t field = 0, start = 0, end = 0;
         status == EVTOK_OK && field < EVT_N_ITEMS(table->fields); field++, start = end) {
        while (end < count && values[end].key->field == field)
            end++;
        status = measure_field(ctx, comparison, &comparison->fields[field], &table->keys,
                               values + start, end - start, changes);
    }
    evt_free(values);
    evt_free(changes);
    return status;
}
