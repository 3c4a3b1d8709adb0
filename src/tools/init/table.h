/* A table as `evtok init` sees it: a sample of its rows in memory, what those show of each column,
 * and what the draft makes of that. */
#ifndef EVT_TOOLS_INIT_TABLE_H
#define EVT_TOOLS_INIT_TABLE_H

#include "read/json/names.h"
#include "read/plan/file.h"
#include "store/file.h"
#include "tools/init/names.h"
#include "tools/init/values.h"

#define EVT_MAX_OTHER_FORMATS 4
#define EVT_MAX_EXPLODED 16

/* With fewer rows or values, a pattern among them may be chance. */
#define EVT_ENOUGH 20

typedef enum {
    EVT_NOT_TIMES = 0,
    EVT_MAYBE_TIMES, /* Numbers that serve only if the table has nothing better. */
    EVT_TIMES
} evt_time_likeness;

/* A column's cells, read as numbers. */
typedef struct {
    double *of_value;             /* NaN for a value that is none. NULL if no value is a number. */
    int64_t count, whole, padded; /* Cells. */
    double least, most;
    evt_number_probe probe;
    bool two_marks; /* One file has both decimal marks in it. */
} evt_column_numbers;

/* A column's cells, read as times. */
typedef struct {
    evt_time_likeness likeness;
    int64_t *of_value; /* EVT_NO_TIME for a value that is none. NULL for EVT_NOT_TIMES. */
    int64_t count;     /* The cells that are times. */
    int64_t earliest, latest;
    evt_time_format format;
    bool unsettled;    /* The data alone does not tell the format. */
    bool files_differ; /* Some file has a format of its own. */
    bool dates;        /* All are at midnight. */
    bool relative;     /* They count from some start, and are no dates. */
} evt_column_times;

typedef struct evt_draft_column {
    struct evt_draft_column *next;
    const char *name;
    size_t position; /* In its table, from 0. */
    evt_name_hints hints;
    evt_kind kind;
    /* For a column that the spec computes: its entry under `columns`, as YAML. Else NULL. */
    const char *expression;
    /* For a column that a lookup takes: the one that it comes from. Else NULL. */
    const struct evt_draft_column *taken_from;

    /* The distinct values, trimmed, and for each row the number of its value. That is EVT_ABSENT
     * for a blank cell and for a word such as "NA". */
    evt_table values;
    EVT_BUFFER_OF(uint32_t) codes;
    uint32_t missing; /* A bit for each of evt_missing_words that it holds. */

    uint32_t *counts; /* The cells of each value. */
    int64_t distinct, filled, bytes;
    int64_t spaced, broken, looks[EVT_LOOKS]; /* Cells. */
    bool plain_ids;                           /* Every cell is an id that fits int64. */
    evt_column_numbers numbers;
    evt_column_times times;

    const struct evt_draft_column *whole; /* The time or the id that takes its place, or NULL. */
    bool has_role;
    evt_role role;
    const char *note; /* Why it has that role, or none. May be NULL. */
    bool unsure;      /* The role is a guess, and `note` says what to check. */
    bool identifier;  /* It has no role because it is an id, of something with several rows. */
    bool late;        /* It is known only at its table's `end`, and dated there. */
    const char *key;  /* The name that its field gets in place of `name`, or NULL. */
    const struct evt_draft_column *by;
    const char *marker; /* For numbers: the one word among them, taken for "missing". Or NULL. */
} evt_draft_column;

/* The encodings in which a file would be misread: UTF-8, and the one that the caller requested. */
typedef struct {
    bool utf8, requested;
} evt_misreadings;

typedef struct {
    evt_file_info info;
    size_t argument; /* Which of the caller's paths gave it. */
    int64_t end;     /* The row of the sample that follows its last. */
    evt_misreadings misread;
} evt_draft_file;

/* The files that have the same columns. */
typedef struct evt_draft_table {
    EVT_BUFFER_OF(evt_draft_file) files;
    uint64_t signature;
    bool headerless, json;
    evt_misreadings misread; /* Those of all its files. */
    evt_json_names json_names;
    char delimiter;         /* 0 unless a file is delimited. */
    const char *unreadable; /* The names of the columns that cannot be read, or NULL. */
    const char *meds_root;  /* The folder of the MEDS dataset whose data this is, or NULL. */
    bool has_splits;        /* That dataset lists its own. */
    const char *exploded[EVT_MAX_EXPLODED]; /* The lists whose elements are its rows. */
    size_t n_exploded;

    evt_draft_column *columns, *last_column; /* A list: the files' own, then computed ones. */
    size_t n_columns;
    int64_t rows, malformed; /* Of the sample. */
    bool sampled;            /* The files have further rows. */

    const char *name;
    const char *end_name, *lookup_name; /* For its second source, and as a lookup's table. */
    const char **paths;
    size_t n_paths;

    const char *omitted; /* Why it is no source, or NULL. */
    bool looked_up;      /* Another table takes columns from it. */
    bool profile;
    evt_draft_column *entity, *time;
    evt_draft_column *end; /* A later time of each row, for the fields that are `late`; or NULL. */
    /* The lookup that gives it its entity or its time, if `parent` is set. */
    const struct evt_draft_table *parent;
    const evt_draft_column *foreign_key, *parent_key;
    /* The parts of MEDS's facts, if `code` is set. The others may be NULL. */
    evt_draft_column *code, *number, *word;
    const evt_draft_column *format_from; /* The milestone whose format the profile states. */
    const evt_draft_column *seq, *cause, *unique;
    bool reversed;
    char decimal; /* 0: a build detects it. */
} evt_draft_table;

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is being declared. */
#define EVT_EACH_COLUMN(column, table) \
    for (evt_draft_column *column = (table)->columns; (column); (column) = (column)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A column within a list is named by the list's first element, as "events[0].type" is, until the
 * list is exploded. */
#define EVT_FIRST_ELEMENT "[0]"

/* What follows the list's first element in a column's name; NULL if it is not in that list. */
static inline const char *evt_path_in_list(const char *name, const char *list) {
    size_t size = strlen(list), mark = strlen(EVT_FIRST_ELEMENT);
    bool within =
        strncmp(name, list, size) == 0 && strncmp(name + size, EVT_FIRST_ELEMENT, mark) == 0;
    return within ? name + size + mark : NULL;
}

static inline bool evt_filled_at(const evt_draft_column *column, int64_t row) {
    return column->codes.data[row] != EVT_ABSENT;
}

static inline int64_t evt_time_at(const evt_draft_column *column, int64_t row) {
    return evt_filled_at(column, row) ? column->times.of_value[column->codes.data[row]]
                                      : EVT_NO_TIME;
}

static inline bool evt_mostly(int64_t part, int64_t whole) {
    return (double)part >= 0.95 * (double)whole;
}

static inline bool evt_column_repeats(const evt_draft_column *column) {
    return column->distinct < column->filled;
}

static inline bool evt_column_is_numbers(const evt_draft_column *column) {
    return column->filled > 0 && evt_mostly(column->numbers.count, column->filled);
}

static inline bool evt_column_has_fractions(const evt_draft_column *column) {
    return evt_column_is_numbers(column) && column->numbers.whole < column->numbers.count;
}

static inline bool evt_column_is_prose(const evt_draft_column *column) {
    bool long_cells = column->bytes >= 30 * column->filled;
    return (long_cells ? 10 : 2) * column->spaced > column->filled;
}

/* A row outside a sample may have another value. */
static inline bool evt_is_constant(const evt_draft_table *table, const evt_draft_column *column) {
    return column->distinct == 1 && column->filled == table->rows && !table->sampled;
}

static inline bool evt_has_number_role(const evt_draft_column *column) {
    return column->has_role && (column->role == EVT_NUMERIC || column->role == EVT_SIGNED);
}

/* Whether no step has given it a part to play, or a reason for having none. */
static inline bool evt_column_is_open(const evt_draft_table *table,
                                      const evt_draft_column *column) {
    return column != table->entity && column != table->time && !column->has_role && !column->note &&
           !column->whole && !column->expression && !column->taken_from;
}

static inline const char *evt_column_key(const evt_draft_column *column) {
    return column->key ? column->key : column->name;
}

static inline evt_draft_file *evt_draft_files(const evt_draft_table *table, size_t *count) {
    *count = EVT_N_ITEMS(table->files);
    return table->files.data;
}

/* The decimal mark to assume if no cell shows it. Countries with a decimal comma use semicolons as
 * the delimiter. */
static inline char evt_draft_usual_mark(const evt_draft_table *table) {
    return table->delimiter == ';' ? ',' : '.';
}

static inline bool evt_draft_same_format(const evt_time_format *a, const evt_time_format *b) {
    return a->style == b->style &&
           (a->style != EVT_TIME_PATTERN || strcmp(a->pattern, b->pattern) == 0);
}

/* A source has one encoding, so files that need different ones cannot share a table. */
static inline bool evt_shares_encoding(const evt_draft_table *table, const evt_draft_file *file) {
    return !(table->misread.utf8 && file->misread.requested) &&
           !(table->misread.requested && file->misread.utf8);
}

evtok_status evt_table_add_file(evt_context *ctx, evt_draft_table *table, evt_draft_file file);

/* Add a column with no cells, and a copy of `name`. NULL means EVTOK_NO_MEMORY. */
evt_draft_column *evt_table_add_column(evt_context *ctx, evt_arena *arena, evt_draft_table *table,
                                       evt_str name);

/* The column of that name, whatever its case; or NULL. */
evt_draft_column *evt_table_column(const evt_draft_table *table, const char *name);

/* Append a row's cell to a column. */
evtok_status evt_column_append(evt_context *ctx, evt_draft_column *column, evt_str cell);

/* Remove the columns that are within a list's first element. */
void evt_table_remove_list(evt_draft_table *table, const char *list);

/* Forget a table's rows, and keep its columns' names. */
void evt_table_drop_rows(evt_draft_table *table);

void evt_draft_table_free(evt_draft_table *table);

#endif
