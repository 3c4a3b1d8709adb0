/* One source of a spec: its files, how its rows are shaped, and the roles of its columns. */
#ifndef EVT_SPEC_SOURCE_H
#define EVT_SPEC_SOURCE_H

#include "text/json.h"
#include "text/time_parse.h"
#include "text/zone.h"

/* A column that the spec names, and where. */
typedef struct {
    const char *name; /* NULL: not given. */
    uint32_t line;
} evt_name;

typedef enum {
    EVT_CATEGORICAL,
    EVT_NUMERIC,
    EVT_SIGNED,
    EVT_TEXTUAL,
    EVT_MILESTONE,
    EVT_BIRTH,
    /* The parts of `long`. Each has at most one column, as has `birth`. */
    EVT_PART_CLASS,
    EVT_PART_CODE,
    EVT_PART_TEXT,
    EVT_PART_NUMBER,
    EVT_PART_WORD,
    EVT_PART_VALUE,
    /* The parts of an event that refers to its entities. One column can have several of these. */
    EVT_RUN,
    EVT_SECONDS, /* The time, exactly as it was given. */
    EVT_TYPE,
    EVT_SEQ,
    EVT_CAUSE,
    EVT_REFERENCE,
    EVT_ATTRIBUTE,
    EVT_ROLES
} evt_role;

static inline bool evt_role_is_long(evt_role role) {
    return role >= EVT_PART_CLASS && role <= EVT_PART_VALUE;
}

/* Whether its key takes just a list of columns, as a source's fields. */
static inline bool evt_role_is_field(evt_role role) {
    return role < EVT_PART_CLASS;
}

/* A column with a role. No column has two; one listed as numeric and as signed is signed. */
typedef struct {
    evt_name column;
    evt_role role;
    evt_name by;       /* For a number: the column whose every value has bins of its own. */
    const char *kind;  /* For a reference. NULL: each value has its own path as its kind. */
    bool coded;        /* For a text whose values repeat: rows may hold a code in its place. */
    bool several;      /* For a category: a cell may list several values. */
    const char *split; /* What a text of those is cut at. NULL: only lists have several. */
} evt_declared;

typedef enum {
    EVT_FORMAT_DETECT = 0,
    EVT_FORMAT_CSV,
    EVT_FORMAT_TSV,
    EVT_FORMAT_PARQUET,
    EVT_FORMAT_ARROW,
    EVT_FORMAT_JSON
} evt_source_format;

#define EVT_MAX_DELIMITER_SIZE 8

/* How a cell can hold a delimiter or a line break. Zeroed means that the spec does not say. */
typedef struct {
    char quote;     /* 0: a double quote, unless `unquoted`. */
    char escape;    /* 0: a quote is only escaped by doubling it. */
    bool unquoted;  /* `quote: none` */
    bool unescaped; /* `escape: none` */
} evt_csv_quoting;

typedef struct {
    const char *delimiter; /* NULL: detect it. */
    evt_csv_quoting quoting;
    const char **columns; /* The names of the columns of a file with no header. */
    size_t n_columns;
    const char *encoding; /* NULL: UTF-8. */
    char decimal;         /* 0: detect it. */
} evt_csv_options;

typedef enum {
    EVT_COLUMN,
    EVT_CONSTANT,
    EVT_CONCAT,
    EVT_FIRST_OF,
    EVT_PATH_PART
} evt_expression_kind;

typedef enum { EVT_PATH_STEM, EVT_PATH_NAME, EVT_PATH_FOLDER } evt_path_part;

typedef struct evt_expression {
    evt_expression_kind kind;
    evt_name name; /* Of the column, or the constant's text. */
    const struct evt_expression *parts;
    size_t n_parts;
    evt_path_part path_part;
} evt_expression;

#define EVT_MAX_TERM_DEPTH 16

/* An entry of `columns`. */
typedef struct {
    evt_name name;
    evt_expression expression;
} evt_derived;

/* An entry of `where`. An empty value stands for a missing cell. */
typedef struct {
    evt_name column;
    evt_str *values;
    size_t n_values;
    bool negated; /* It keeps the rows that have none of the values. */
} evt_condition;

#define EVT_MAX_LISTS 64
#define EVT_MAX_LIST_LEVELS 4
#define EVT_ORDINAL_BITS 24
#define EVT_MAX_EXPLODED_ROWS (1 << EVT_ORDINAL_BITS) /* From one record. */

/* An entry of `explode`. The lists of one level are parallel. */
typedef struct evt_exploded {
    evt_name name;
    const struct evt_exploded *outer; /* The list in whose elements it is, or NULL. */
    size_t level;                     /* How many lists it is in. */
    const char *path;                 /* Its name as a path through the elements of those. */
} evt_exploded;

/* A column's name in a source, and in the table that it looks up. */
typedef struct {
    evt_name here, there;
} evt_pair;

#define EVT_MAX_LOOKUPS 64

typedef struct {
    struct evt_source *table; /* With just a name, files and conditions. */
    evt_pair *keys;
    size_t n_keys;
    evt_pair *takes;
    size_t n_takes;
    bool optional; /* If none of its files is there, it is not used. */
} evt_lookup;

typedef enum { EVT_ROWS_UNSTATED, EVT_ROWS_FORWARD, EVT_ROWS_REVERSED } evt_row_order;

typedef enum { EVT_DATE_AT_UNSET = 0, EVT_DATE_AT_START, EVT_DATE_AT_END } evt_date_at;

/* Which of a long source's rows with an empty time are static facts. The others are left out, since
 * a static fact is in every sample, and an event that lacks its time would show there too early. */
typedef struct {
    bool stated; /* The source has the key `static`. */
    bool all;
    const evt_node *names; /* Or else these classes. In a source that has only one, these texts. */
    size_t n_names;
} evt_static_rule;

typedef struct evt_source {
    const char *name; /* Unique. By default the stem of the first path. */
    const evt_node *node;
    const char **paths; /* As written, so relative to the spec's `folder`. */
    size_t n_paths;     /* 0: the caller gives its rows as a stream. */
    evt_source_format format;
    const char *lake; /* "delta" or "iceberg", if `format` is one of those. */
    evt_csv_options csv;

    bool profile;
    bool is_long; /* Each row is one fact. */
    evt_static_rule statics;
    bool meds;
    evt_name entity;
    evt_name time;                      /* Event sources have one, unless long. */
    const evt_time_format *time_format; /* For `time` and milestones. NULL: work it out. */
    evt_declared *declared;             /* By role, then as written. */
    size_t n_declared;

    evt_name seq; /* Breaks ties. Not set for a scheme that has `seq` as a role. */
    evt_row_order row_order;
    evt_name *unique;
    size_t n_unique;

    evt_exploded *lists; /* Each comes after its `outer`. */
    size_t n_lists, n_levels;
    evt_derived *derived;
    size_t n_derived;
    evt_condition *conditions;
    size_t n_conditions;
    evt_lookup *lookups;
    size_t n_lookups;
    evt_str *missing; /* Further spellings of a missing cell. */
    size_t n_missing;
    bool skip_missing, skip_invalid;
    evt_date_at date_at;
    const evt_zone *zone; /* Its own, or else the spec's. */
} evt_source;

/* In place of an entity's column, where a run is a file or is everything. */
#define EVT_FILE_RUN "(the file's name)"
#define EVT_ONE_RUN "(one run)"

static inline bool evt_is_run_cell(const char *column) {
    return strcmp(column, EVT_FILE_RUN) == 0 || strcmp(column, EVT_ONE_RUN) == 0;
}

/* The part of a code before its first `//`, or all of it. */
static inline evt_str evt_class_of_code(evt_str code) {
    if (!code.data) return (evt_str){0};
    return (evt_str){code.data, evt_str_find(code, (evt_str){"//", 2})};
}

/* The key for a role in a source, such as "categorical", or in its `long`. */
const char *evt_role_key(evt_role role);

/* The key of the source itself that the role is under. */
static inline const char *evt_source_key(evt_role role) {
    return evt_role_is_long(role) ? "long" : evt_role_key(role);
}

/* Whether a name stands for the source's entity column, also under another name or in another
 * case. */
bool evt_is_entity_column(const evt_source *source, const char *name);

/* The cell of `{path: PART}` for the file at `path`. */
evt_str evt_path_cell(const char *path, evt_path_part part);

/* The cell that the file at `path` has in every row of a column that it lacks, such as a run's
 * name. NULL data if the column is one that it must have. */
evt_str evt_supplied_cell(const evt_source *source, const char *column, const char *path);

#endif
