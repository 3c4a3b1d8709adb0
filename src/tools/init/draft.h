/* The steps by which `evtok init` gets from some files to a spec, in the order in which they run.
 *
 * Each table is read once, into a sample of bounded size. All later steps look only at that. */
#ifndef EVT_TOOLS_INIT_DRAFT_H
#define EVT_TOOLS_INIT_DRAFT_H

#include "base/parallel.h"
#include "spec/rules.h"
#include "tools/init/table.h"

/* A row of the sample with a number to sort it by. */
typedef struct {
    double number;
    uint32_t group;
} evt_ranked;

typedef struct {
    const char *const *arguments;
    size_t n_arguments;
    evtok_draft_options draft_options;
    const evtok_options *options;
    const evt_scheme_rules *scheme;
    evt_meter meter;
    evt_arena arena;

    EVT_BUFFER_OF(evt_draft_table) table_list;
    EVT_BUFFER_OF(evt_draft_table) siblings; /* Further tables of the same files, not yet listed. */
    size_t *argument_files; /* How many files that are not empty each argument gave. */
    evt_buffer skipped;     /* const char *[]: the errors of files that were passed over. */
    const evt_draft_column *entity, *rival; /* `rival` is a close second, or NULL. */
    const char *entity_note;                /* Why the entity is a guess, or NULL. */

    /* Room for one item for each row of the largest sample, for a function to use while it runs. */
    int64_t *scratch[2];
    evt_ranked *ranked;
} evt_draft;

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is being declared. */
#define EVT_EACH_TABLE(table, draft)                                                       \
    for (evt_draft_table *table = (draft)->table_list.data;                                \
         (table) && (table) < (draft)->table_list.data + EVT_N_ITEMS((draft)->table_list); \
         (table)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline evt_draft_table *evt_draft_tables(const evt_draft *draft, size_t *count) {
    *count = EVT_N_ITEMS(draft->table_list);
    return draft->table_list.data;
}

static inline bool evt_is_event_source(const evt_draft_table *table) {
    return !table->omitted && !table->profile;
}

/* Whether the scheme's events refer to their entities, and its histories are views of them. */
static inline bool evt_draft_has_views(const evt_draft *draft) {
    return evt_takes_role(draft->scheme, EVT_REFERENCE);
}

/* Whether the scheme reads its sources as facts, and so takes long ones. */
static inline bool evt_draft_has_facts(const evt_draft *draft) {
    return evt_takes_role(draft->scheme, EVT_PART_CODE);
}

static inline bool evt_draft_requests_time(const evt_draft *draft, const evt_draft_column *column) {
    const char *request = draft->draft_options.time;
    return request && evt_names_alike(column->name, request);
}

/* The `csv.encoding` that a file or a table needs, or NULL. */
static inline const char *evt_draft_encoding(const evt_draft *draft, evt_misreadings misread) {
    return misread.utf8 ? draft->draft_options.encoding : NULL;
}

/* ---- Reading ---- */

/* encoding.c: find out whether a text file is in UTF-8, in the requested encoding, or in both. */
evtok_status evt_draft_try_encodings(evt_context *ctx, const evt_draft *draft, const evt_file *file,
                                     evt_misreadings *out);

/* tables.c: list the files, and group them by their columns. */
evtok_status evt_draft_find_tables(evt_context *ctx, evt_draft *draft);

/* meds.c: if the argument, which has these files, is a MEDS dataset, add its table. */
evtok_status evt_draft_take_meds(evt_context *ctx, evt_draft *draft, size_t argument,
                                 const evt_file_info *infos, size_t count, bool *taken);

/* meds.c: if the table has the columns of MEDS, set its entity, its time and its parts. */
void evt_draft_recognize_facts(evt_draft_table *table);

/* records.c: add a JSON file to its table, unless it is `empty`. Once all are added, make the
 * columns. */
evtok_status evt_draft_take_json(evt_context *ctx, evt_draft *draft, evt_draft_file file,
                                 const evt_file *detected, bool *empty);
evtok_status evt_draft_make_json_columns(evt_context *ctx, evt_draft *draft,
                                         evt_draft_table *table);

/* paths.c: give a table a name that no earlier one has, and its paths as the spec needs them. */
evtok_status evt_draft_locate(evt_context *ctx, evt_draft *draft, evt_draft_table *table);

/* paths.c: give a table that name, with a number if another has it. */
evtok_status evt_draft_name_table(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                  evt_str stem);

/* sample.c: read the table's rows, or as many as take about `budget` bytes. */
evtok_status evt_draft_sample(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                              size_t budget);

/* sample.c: the bytes that its sample takes. */
size_t evt_draft_sample_size(const evt_draft_table *table);

/* column_stats.c: count the values of every column, and read them as numbers and times. */
evtok_status evt_draft_measure(evt_context *ctx, evt_draft *draft, evt_draft_table *table);

/* column_stats.c: the same for one column that was added later. */
evtok_status evt_draft_measure_column(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                      evt_draft_column *column);

/* nested.c: reach one level further into the lists and the JSON that the sample shows. If the table
 * has `changed`, sample it again, and call this for the next `round`. */
evtok_status evt_draft_unfold(evt_context *ctx, evt_draft *draft, evt_draft_table *table, int round,
                              bool *changed);

/* time_formats.c: decide whether a column holds times, and read them. If the column has a format
 * already, only that is tried. */
evtok_status evt_draft_read_times(evt_context *ctx, evt_draft *draft, const evt_draft_table *table,
                                  evt_draft_column *column);

/* time_formats.c: take a column's numbers for counts of `unit` since some start. */
evtok_status evt_draft_read_offsets(evt_context *ctx, evt_draft *draft, evt_draft_column *column,
                                    const char *unit);

/* ---- Whose events, and when ---- */

/* time_parts.c: compute whole times from columns that each hold a part of one. */
evtok_status evt_draft_join_times(evt_context *ctx, evt_draft *draft, evt_draft_table *table);

/* entity.c: choose the entity, and find it in each table that has it. */
evtok_status evt_draft_choose_entity(evt_context *ctx, evt_draft *draft);

/* entity.c: whether every source's ids are plain integers. */
bool evt_draft_has_integer_ids(const evt_draft *draft);

/* entity.c: fail because no file has a column that the caller named. */
evtok_status evt_draft_refuse_request(evt_context *ctx, const evt_draft *draft, const char *request,
                                      const char *purpose);

/* times.c: choose the table's time and its end, if it has any. */
evtok_status evt_draft_choose_time(evt_context *ctx, evt_draft *draft, evt_draft_table *table);

/* links.c: look up the entity or the time that a table lacks, if another table has it. */
evtok_status evt_draft_link(evt_context *ctx, evt_draft *draft, evt_draft_table *table);

/* shape.c: make each table an event source or the profile, or leave it out. */
evtok_status evt_draft_shape(evt_context *ctx, evt_draft *draft);

/* ---- Fields ---- */

/* order.c: say how rows of one time are ordered, and which rows are repeats. */
void evt_draft_choose_order(const evt_draft *draft, evt_draft_table *table);

/* identifiers.c: leave out personal data, and ids. */
void evt_draft_omit_identifiers(const evt_draft *draft, evt_draft_table *table);

/* outcomes.c: leave out what would give the future away, or date it later. */
evtok_status evt_draft_omit_outcomes(evt_context *ctx, evt_draft *draft, evt_draft_table *table);

/* roles.c: give each column that is left a role, or a reason for none. */
evtok_status evt_draft_choose_roles(evt_context *ctx, evt_draft *draft, evt_draft_table *table);

/* numbers.c: the role of a column of numbers, which may be codes or amounts. */
void evt_draft_choose_number_role(const evt_draft *draft, evt_draft_column *column);

/* numbers.c: if the column has amounts and one recurring word, give it its role and its `marker`.
 */
evtok_status evt_draft_find_marker(evt_context *ctx, evt_draft *draft, evt_draft_column *column);

/* numbers.c: give each measurement's value the column that says what was measured. */
void evt_draft_choose_groups(const evt_draft *draft, evt_draft_table *table);

/* keys.c: rename fields that would share a key, and should not. */
evtok_status evt_draft_separate_keys(evt_context *ctx, evt_draft *draft);

/* write.c: the spec. */
void evt_draft_write(evt_text *text, const evt_draft *draft);

#endif
