/* Columns that single out a person, an entity, a visit or a row. A tokenizer would publish their
 * values, and a model could only learn them by heart. */
#include "tools/init/relate.h"

/* With fewer entities, a column may have one value for each by chance. */
#define ENOUGH_ENTITIES 5

/* Up to this many values are kinds of something, whatever the column is called. */
#define FEW_KINDS 10

static const char *personal_values(const evt_draft_column *column) {
    static const char *const reasons[EVT_LOOKS] = {
        [EVT_LOOKS_EMAIL] = "personal data: it holds email addresses",
        [EVT_LOOKS_IP] = "personal data: it holds IP addresses",
        [EVT_LOOKS_PHONE] = "personal data: it holds telephone or identity numbers",
        [EVT_LOOKS_ACCOUNT] = "personal data: it holds numbers of cards or bank accounts",
        [EVT_LOOKS_STREET] = "personal data: it holds street addresses"};
    for (evt_look look = EVT_LOOKS_EMAIL; look < EVT_LOOKS; look++) {
        /* Only an email address is never a chance likeness. */
        double needed = look == EVT_LOOKS_EMAIL ? 0.01 : 0.5;
        if (evt_share(column->looks[look], column->filled) >= needed) return reasons[look];
    }
    return NULL;
}

static bool stays_with_entity(const evt_draft *draft, const evt_draft_table *table,
                              const evt_draft_column *column) {
    return !evt_column_repeats(table->entity) || evt_settles(draft, table->entity, column, 1);
}

/* Such as `has_email`, and `address_type`. */
static bool is_flag_or_kind(const evt_draft_column *column) {
    if (column->hints.type || column->kind == EVT_KIND_BOOL) return true;
    return column->looks[EVT_LOOKS_FLAG] == column->filled;
}

static const char *personal_name(const evt_draft *draft, const evt_draft_table *table,
                                 const evt_draft_column *column) {
    const evt_name_hints *hints = &column->hints;
    if (is_flag_or_kind(column)) return NULL;
    if (hints->personal) return "personal data, by its name";
    if (!(hints->name || hints->place) || !stays_with_entity(draft, table, column)) return NULL;
    return hints->name ? "personal data: it names the entity"
                       : "personal data: it says where the entity lives";
}

/* Whether each value belongs to one entity. A value that occurs once shows nothing. */
static bool is_owned(const evt_draft *draft, const evt_draft_table *table,
                     const evt_draft_column *column, int64_t least) {
    return table->entity->distinct > 1 && evt_settles(draft, column, table->entity, least);
}

/* Whether the column has about one value for each entity, as a login or a record number has. */
static bool renames_entity(const evt_draft *draft, const evt_draft_table *table,
                           const evt_draft_column *column) {
    bool amounts =
        evt_column_is_numbers(column) && !column->hints.code && column->numbers.padded == 0;
    if (amounts || column->hints.referent == EVT_NAMES_THING) return false;
    evt_dependence owned = evt_dependence_of(draft, column, table->entity);
    evt_dependence kept = evt_dependence_of(draft, table->entity, column);
    bool many = kept.values >= (evt_column_repeats(table->entity) ? ENOUGH_ENTITIES : EVT_ENOUGH);
    return many && 10 * owned.values >= 7 * kept.values && evt_mostly(kept.settled, kept.values) &&
           !(evt_column_is_prose(column) && column->bytes >= 30 * column->filled);
}

static bool is_row_id(const evt_draft_table *table, const evt_draft_column *column) {
    if (evt_column_has_fractions(column) || !evt_mostly(column->distinct, column->filled))
        return false;
    const evt_name_hints *hints = &column->hints;
    if (hints->id && hints->referent != EVT_NAMES_THING && !evt_column_repeats(column) &&
        column->filled == table->rows && table->rows > 2)
        return true;
    if (column->filled < EVT_ENOUGH || evt_column_is_prose(column)) return false;
    /* Few rows may each have another item of a large catalogue. */
    if (hints->referent == EVT_NAMES_THING && column->filled < 1000) return false;
    if (hints->code || 2 * column->numbers.count < column->filled) return true;
    double range = column->numbers.most - column->numbers.least;
    return range < 1.05 * (double)column->filled && !hints->measure;
}

static const char *id_reason(const evt_draft *draft, const evt_draft_table *table,
                             const evt_draft_column *column) {
    static const char owned[] = "an id: each value belongs to one entity";
    const evt_name_hints *hints = &column->hints;
    if (column == table->foreign_key || (hints->referent == EVT_NAMES_EPISODE && hints->id &&
                                         (!hints->numbered || is_owned(draft, table, column, 1))))
        return "an id of a visit, an order or the like";
    if (evt_names_owner(hints) && !evt_column_is_prose(column) &&
        (hints->id || column->distinct > FEW_KINDS))
        return "an id of a person, an account or the like";
    if (evt_column_has_fractions(column) || hints->referent == EVT_NAMES_THING) return NULL;
    if (hints->id && table->time && 2 * column->distinct > table->time->distinct &&
        evt_settles(draft, column, table->time, 1))
        return "an id: each value belongs to one event";
    bool named = hints->id || hints->referent > EVT_NAMES_UNKNOWN;
    if (named && is_owned(draft, table, column, 2)) return owned;
    /* A rare code belongs to one entity too, but common ones in the same column do not. */
    bool opaque = !evt_column_is_numbers(column) || column->numbers.least >= 1e5;
    if (opaque && column->spaced == 0 && !hints->measure &&
        is_owned(draft, table, column, EVT_ENOUGH))
        return owned;
    return NULL;
}

void evt_draft_omit_identifiers(const evt_draft *draft, evt_draft_table *table) {
    EVT_EACH_COLUMN (column, table) {
        if (!evt_column_is_open(table, column) || column->filled == 0 ||
            evt_is_constant(table, column) || column->times.likeness == EVT_TIMES)
            continue;
        column->note = personal_values(column);
        if (!column->note) column->note = personal_name(draft, table, column);
        if (column->note) continue;
        if (column == table->seq) {
            column->note = "it orders the events";
        } else if (column->hints.counter && column->plain_ids) {
            column->note = "it numbers the rows";
        } else if (renames_entity(draft, table, column)) {
            column->note = "it identifies the entity: nearly each has its own value";
        } else if (column == table->unique || is_row_id(table, column)) {
            column->note = "a row id: nearly every row has its own value";
        } else {
            column->note = id_reason(draft, table, column);
            column->identifier = column->note != NULL;
        }
    }
}
