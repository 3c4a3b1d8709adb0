/* Choosing the entity, and finding its column in each table. */
#include "spec/keys.h"
#include "spec/nearest.h"
#include "tools/init/derive.h"
#include "tools/init/relate.h"

/* If the best column's score leads by less than this, the entity is marked as unsure. */
#define CLEAR_LEAD 1.5

/* Ids at least this long do not turn up in another column by chance. */
#define LONG_ID 12

#define FEW_BOOKINGS 20
static const char BOOKINGS[] =
    " debit credit deposit withdrawal purchase payment transfer refund lastschrift gutschrift ";

static const char OTHER_PARTIES[] =
    " counterparty payee gegenkonto gegenpartei zahlungsbeteiligter tegenrekening contrepartie ";

typedef struct {
    evt_draft_table *table;
    evt_draft_column *column;
    double score;
} candidate;

static bool can_be_id(const evt_draft_column *column) {
    bool typed = column->kind == EVT_KIND_BOOL || column->kind == EVT_KIND_CLOCK ||
                 column->kind == EVT_KIND_DURATION;
    /* Web analytics has ids such as 1502361.1709290000. */
    bool named = column->hints.id && evt_names_owner(&column->hints);
    bool times = column->times.likeness == EVT_TIMES && !named;
    return column->filled > 0 && (named || !evt_column_has_fractions(column)) && !typed && !times &&
           column->broken == 0 && !column->whole && !column->expression;
}

/* ---- The same entity in another table ---- */

/* The part of a dotted name to compare: "user_id" for "refs.user_id". If the last part names no
 * owner, as in "user.id", it is the whole name. */
static const char *significant_part(const char *name) {
    const char *dot = strrchr(name, '.');
    if (!dot) return name;
    evt_name_hints hints = evt_hints_of(dot + 1);
    return evt_names_owner(&hints) ? dot + 1 : name;
}

static evt_draft_column *find_by_name(const evt_draft_table *table, const char *name) {
    evt_draft_column *alike = NULL, *nested = NULL, *key = NULL;
    EVT_EACH_COLUMN (column, table) {
        if (strcmp(column->name, name) == 0) return column;
        if (!alike && evt_names_alike(column->name, name)) alike = column;
        if (evt_name_is_key(column->name, table->name, significant_part(name))) key = column;
        if (!nested && evt_names_alike(significant_part(column->name), significant_part(name)))
            nested = column;
    }
    if (alike) return alike;
    return nested ? nested : key;
}

/* What the ids start with, if they are references such as "Patient/17" and "urn:uuid:17". */
static evt_str prefix_of(const evt_draft_column *column) {
    evt_str first = evt_table_key(&column->values, 0);
    while (first.size > 0 && first.data[first.size - 1] != '/' && first.data[first.size - 1] != ':')
        first.size--;
    return first;
}

/* The column that holds the entity's ids, less their first `skipped` bytes. Small integers are in
 * many columns, so those must also be named like an owner's. */
static evt_draft_column *find_by_values(const evt_draft_table *table,
                                        const evt_draft_column *entity, size_t skipped) {
    evt_draft_column *best = NULL;
    int64_t most = 0;
    EVT_EACH_COLUMN (column, table) {
        if (!can_be_id(column)) continue;
        bool owner =
            column->hints.referent == entity->hints.referent && evt_names_owner(&column->hints);
        if (evt_column_is_numbers(column) && !owner &&
            !(skipped > 0 && evt_names_alike(column->name, "id") &&
              evt_table_names_owners(table->name)))
            continue;
        int64_t shared = evt_values_shared(entity, skipped, column);
        int64_t fewer = column->distinct < entity->distinct ? column->distinct : entity->distinct;
        bool long_ids = column->bytes >= LONG_ID * column->filled;
        if (shared <= most || (long_ids ? 10 * shared < fewer : 10 * shared < 8 * fewer)) continue;
        best = column;
        most = shared;
    }
    return best;
}

/* A bare "id" is each table's own, and is the entity elsewhere only if the values say so. */
static evt_draft_column *find_entity(const evt_draft_table *table, const evt_draft_column *entity) {
    evt_draft_column *named = find_by_name(table, entity->name);
    if (named == entity || (named && !evt_names_alike(entity->name, "id"))) return named;
    return entity->filled > 0 && !table->headerless ? find_by_values(table, entity, 0) : NULL;
}

/* A table may have the bare ids that others refer to with a prefix. */
static evtok_status match_entity(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    const evt_draft_column *entity = draft->entity;
    table->entity = find_entity(table, entity);
    if (entity->filled == 0 || (table->entity && evt_values_shared(entity, 0, table->entity) > 0))
        return EVTOK_OK;
    evt_str prefix = prefix_of(entity);
    evt_draft_column *bare = prefix.size > 0 ? find_by_values(table, entity, prefix.size) : NULL;
    if (!bare) return EVTOK_OK;
    const char *constant = evt_arena_copy(ctx, &draft->arena, prefix);
    if (!constant) return EVTOK_NO_MEMORY;
    evt_derivation reference = {EVT_CONCAT, "reference", entity->hints,
                                .operands = {{NULL, constant}, {bare}}, .count = 2};
    EVT_TRY(evt_derive(ctx, &table->entity, draft, table, &reference));
    bare->whole = table->entity;
    return EVTOK_OK;
}

/* Rows of different kinds may name the entity in different columns, as FHIR's `subject` and
 * `patient` do. */
static evtok_status fill_gaps(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    evt_draft_column *entity = table->entity;
    evt_derivation either = {EVT_FIRST_OF, "whose", entity->hints, .operands = {{entity}},
                             .count = 1};
    EVT_EACH_COLUMN (column, table) {
        if (either.count < EVT_MAX_OPERANDS && can_be_id(column) &&
            evt_names_owner(&column->hints) && column->hints.referent == entity->hints.referent &&
            evt_filled_together(column, entity) == 0 &&
            2 * evt_values_shared(column, 0, entity) > column->distinct)
            evt_derivation_add(&either, column, NULL);
    }
    if (either.count == 1) return EVTOK_OK;
    EVT_TRY(evt_derive(ctx, &table->entity, draft, table, &either));
    for (size_t i = 0; i < either.count; i++)
        either.operands[i].column->whole = table->entity;
    return EVTOK_OK;
}

/* ---- Scores ---- */

/* The time that most rows have, or NULL. */
static const evt_draft_column *fullest_time(const evt_draft_table *table) {
    const evt_draft_column *best = NULL;
    EVT_EACH_COLUMN (column, table) {
        if (column->times.likeness == EVT_NOT_TIMES || column->whole || column->hints.birth)
            continue;
        if (!best || column->times.likeness > best->times.likeness ||
            (column->times.likeness == best->times.likeness && column->distinct > best->distinct))
            best = column;
    }
    return best;
}

static double score_of_name(const evt_draft_column *column) {
    static const double scores[] = {-2, 0, 1.5, 4, 5}; /* By evt_referent. */
    const evt_name_hints *hints = &column->hints;
    double score = scores[hints->referent - EVT_NAMES_THING] + hints->id;
    if (hints->personal) score += 2; /* An email address or a user name. */
    if (hints->measure && !hints->code) score -= 3;
    if (hints->type || hints->position) score -= 2;
    for (const char *at = column->name; *at; at++)
        score -= *at == '[' ? 1 : *at == '.' ? 0.25 : 0;
    return score;
}

/* Every row has an entity, and an entity has rows at several times. */
static double score_of_values(const evt_draft *draft, const evt_draft_table *table,
                              const evt_draft_column *column, const evt_draft_column *time) {
    double score = 10 * evt_share(column->filled, table->rows);
    /* Ids come first, and with no names to go by, that counts for more. */
    score += (table->headerless ? 4 : 1) / (double)(column->position + 1);
    if (time && time != column && evt_column_repeats(column)) {
        evt_dependence moments = evt_dependence_of(draft, column, time);
        score += evt_mostly(moments.recurring_settled, moments.recurring) ? 1 : 3;
    }
    if (column->distinct == 1) score -= 3;
    if (column->distinct < 10 && !column->hints.id) score -= 1;
    if (2 * column->spaced > column->filled) score -= 2;
    if (column->times.likeness != EVT_NOT_TIMES && !column->hints.id) score -= 3;
    return score;
}

/* The entity is what ties tables together, so each other table with the column adds to its
 * score. */
static double score_of_links(const evt_draft *draft, const evt_draft_table *home,
                             const evt_draft_column *column) {
    double score = 0;
    if (column->hints.referent == EVT_NAMES_THING || evt_names_alike(column->name, "id")) return 0;
    EVT_EACH_TABLE (table, draft) {
        const evt_draft_column *other =
            table == home || table->omitted ? NULL : find_by_name(table, column->name);
        if (!other || !can_be_id(other)) continue;
        double weight = evt_column_repeats(column) || evt_column_repeats(other) ? 2.5 : 1;
        /* An order's id may be in more tables than its customer's, which a lookup then brings. */
        if (!evt_names_owner(&column->hints) && !table->headerless) weight /= 2;
        score += weight * evt_share(other->filled, table->rows);
    }
    return column->hints.referent == EVT_NAMES_EPISODE && score > 2 ? 2 : score;
}

static bool holds_accounts(const evt_draft_column *column) {
    return column->filled > 0 && evt_mostly(column->looks[EVT_LOOKS_ACCOUNT], column->filled);
}

/* A statement names its own account first, if at all, and then the one that paid or was paid. */
static bool is_other_party(const evt_draft_table *table, const evt_draft_column *column) {
    if (column->hints.referent == EVT_NAMES_PERSON) return false;
    evt_words words;
    evt_words_split(&words, evt_str_of(column->name));
    if (evt_words_have(&words, 0, OTHER_PARTIES)) return true;
    EVT_EACH_COLUMN (own, table) {
        if (own == column || !holds_accounts(column)) break;
        if (holds_accounts(own) && own->filled == table->rows && can_be_id(own)) return true;
    }
    return false;
}

/* Whether the values are kinds of bookings, whatever the column is called. */
static bool holds_bookings(const evt_draft_column *column) {
    if (column->distinct > FEW_BOOKINGS) return false;
    for (uint32_t i = 0; i < column->distinct; i++) {
        evt_words words;
        evt_words_split(&words, evt_table_key(&column->values, i));
        if (evt_words_have(&words, 0, BOOKINGS)) return true;
    }
    return false;
}

/* Whether the column could say whose row it is at all. In a bank statement, none does. */
static bool is_plausible(const evt_draft_table *table, const evt_draft_column *column,
                         const evt_draft_column *time) {
    const evt_name_hints *hints = &column->hints;
    if (is_other_party(table, column)) return false;
    if (table->headerless || evt_names_owner(hints)) return true;
    if (holds_accounts(column) && column->filled == table->rows && column->position < 2)
        return true;
    if (!evt_column_repeats(column))
        return hints->id && (!time || evt_table_names_owners(table->name));
    if (hints->id || hints->personal || hints->name || hints->referent == EVT_NAMES_EPISODE)
        return 2 * column->filled > table->rows;
    if (hints->measure || hints->type || hints->status || hints->position) return false;
    bool first = column->position == 0 || (column->position == 1 && table->columns == time);
    bool tokens =
        !hints->code && evt_mostly(column->looks[EVT_LOOKS_TOKEN] + column->looks[EVT_LOOKS_SERIAL],
                                   column->filled);
    return tokens ||
           (first && column->spaced == 0 && column->distinct > 1 && !holds_bookings(column));
}

/* The best column for the entity, leaving out those that match `but`, which may be NULL. */
static candidate best_candidate(const evt_draft *draft, const evt_draft_column *but) {
    candidate best = {0};
    EVT_EACH_TABLE (table, draft) {
        if (table->omitted) continue;
        const evt_draft_column *time = fullest_time(table);
        const evt_draft_column *taken = but ? find_entity(table, but) : NULL;
        EVT_EACH_COLUMN (column, table) {
            if (column == taken || !can_be_id(column) || !is_plausible(table, column, time))
                continue;
            double score = score_of_name(column) + score_of_values(draft, table, column, time) +
                           score_of_links(draft, table, column);
            if (!best.column || score > best.score) best = (candidate){table, column, score};
        }
    }
    return best;
}

/* ---- Files as entities ---- */

/* Whether the files are named after things, and are not parts or days of one table. */
static bool has_named_files(const evt_draft_table *table) {
    size_t count;
    const evt_draft_file *files = evt_draft_files(table, &count);
    evt_str stem = evt_source_name_from(files->info.path);
    evt_words words;
    evt_words_split(&words, stem);
    evt_time_probe probe = {0};
    evt_time_probe_add(&probe, stem);
    bool dated = probe.cells > 0 && memchr(stem.data, '-', stem.size);
    return count > 1 && !dated &&
           !evt_words_have(&words, 0, " part chunk shard batch data export day log events ");
}

static bool prefers_files(const candidate *best) {
    if (!best->column) return true;
    const evt_name_hints *hints = &best->column->hints;
    bool named = hints->referent > EVT_NAMES_UNKNOWN || hints->id || hints->personal;
    return !named && !best->table->headerless && best->column->position > 0 &&
           has_named_files(best->table);
}

static evtok_status take_files(evt_context *ctx, evt_draft *draft) {
    EVT_EACH_TABLE (table, draft) {
        if (table->omitted) continue;
        EVT_TRY(evt_derive_file_name(ctx, &table->entity, draft, table));
        if (!draft->entity) draft->entity = table->entity;
    }
    draft->entity_note = "no column says whose row it is, so each file is taken for one history";
    return EVTOK_OK;
}

/* ---- The choice ---- */

evtok_status evt_draft_refuse_request(evt_context *ctx, const evt_draft *draft, const char *request,
                                      const char *purpose) {
    const char *nearest = NULL;
    EVT_EACH_TABLE (table, draft) {
        EVT_EACH_COLUMN (column, table) {
            const char *const rivals[] = {column->name, nearest};
            if (!table->omitted && !column->expression)
                nearest = evt_nearest_name(evt_str_of(request), rivals, nearest ? 2 : 1);
        }
    }
    if (!nearest || evt_names_alike(nearest, request))
        return EVT_FAIL(ctx, EVTOK_USAGE, "no file has a column '%s' %s", request, purpose);
    return EVT_FAIL(ctx, EVTOK_USAGE, "no file has a column '%s' %s; did you mean '%s'?", request,
                    purpose, nearest);
}

/* The entity that the caller names, or that a standard lays down; else NULL. */
static const evt_draft_column *given_entity(const evt_draft *draft) {
    const char *request = draft->draft_options.entity;
    EVT_EACH_TABLE (table, draft) {
        const evt_draft_column *found = request ? find_by_name(table, request) : table->entity;
        if (found && !table->omitted) return found;
    }
    return NULL;
}

evtok_status evt_draft_choose_entity(evt_context *ctx, evt_draft *draft) {
    const char *request = draft->draft_options.entity;
    draft->entity = given_entity(draft);
    if (request && !draft->entity)
        return evt_draft_refuse_request(ctx, draft, request, "to be the entity");
    if (!draft->entity) {
        candidate best = best_candidate(draft, NULL);
        if (prefers_files(&best)) return take_files(ctx, draft);
        candidate rival = best_candidate(draft, best.column);
        draft->entity = best.column;
        if (rival.column && best.score - rival.score < CLEAR_LEAD) draft->rival = rival.column;
        if (best.column->hints.referent <= EVT_NAMES_UNKNOWN && !best.column->hints.id)
            draft->entity_note = "no column is named like an id";
    }
    EVT_EACH_TABLE (table, draft) {
        if (table->omitted) continue;
        table->entity = request ? find_by_name(table, request) : NULL;
        if (!table->entity) EVT_TRY(match_entity(ctx, draft, table));
        if (table->entity && table->entity->filled == 0) table->entity = NULL;
        if (table->entity && !request) EVT_TRY(fill_gaps(ctx, draft, table));
    }
    return EVTOK_OK;
}

bool evt_draft_has_integer_ids(const evt_draft *draft) {
    EVT_EACH_TABLE (table, draft) {
        if (!table->omitted && !table->entity->plain_ids) return false;
    }
    return true;
}
