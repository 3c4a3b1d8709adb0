/* Output rows, held column by column in Arrow's layout. Nothing in a dataset is null.
 *
 * A scheme describes its columns as data, so that writing and verifying exist once. */
#ifndef EVT_ARROW_ROWS_H
#define EVT_ARROW_ROWS_H

#include "base/buffer.h"
#include "base/str.h"

typedef enum {
    EVT_INT32,
    EVT_INT64,
    EVT_UINT64,
    EVT_FLOAT32,
    EVT_FLOAT64,
    EVT_TIMESTAMP, /* Microseconds, in UTC. */
    EVT_UTF8       /* Per row only. */
} evt_value_type;

/* Every shape but the first is a list in each row. */
typedef enum {
    EVT_PER_ROW,
    EVT_PER_EVENT, /* `length` entries. */
    EVT_OFFSETS,   /* `length` + 1 entries that rise from 0 to the size of the group's lists. */
    EVT_IN_GROUP   /* As long as the others of its group, which may have no offsets. */
} evt_shape;

/* A `limit` with no upper end. */
#define EVT_NOT_NEGATIVE INT64_MAX

typedef struct {
    const char *name;
    evt_value_type type;
    evt_shape shape;
    int group;       /* From 1, for EVT_OFFSETS and EVT_IN_GROUP. */
    bool tokens;     /* `n_tokens` is the sum of the sizes of the lists that have this. */
    bool rising;     /* Entries never fall within a row. */
    int64_t limit;   /* If positive, values are from 0 to limit - 1. */
    const char *doc; /* A line for the dataset's card. */
    bool nullable;   /* Per row, and only in rows that are exported. */
    int64_t n_ids;   /* If its values are ids of a vocabulary: a bound above them. */
    bool token_ids;  /* Its integers say what each token is: they are what a model predicts. */
    bool in_outline; /* Planning reads it, although another tokenizer has tokens in its place. */
    bool optional;   /* Rows from a caller may lack it. Only the last column may have this. */
    size_t copy_of;  /* If not 0, it always equals that column, and so files leave it out. */
    const struct evt_stored_id_type *stored_as; /* For ids that files hold in another type. */
} evt_field;

/* The columns that every history starts with. The last two are int64. */
enum { EVT_ENTITY_ID, EVT_LENGTH, EVT_N_TOKENS, EVT_COMMON_FIELDS };

#define EVT_MAX_FIELDS 32

typedef struct {
    evt_field fields[EVT_MAX_FIELDS];
    size_t count;

    /* Key columns beside the entity's id, or 0 for none. They come right after the common ones. */
    size_t run_column;  /* Strings: an id is unique only within its run. */
    size_t code_column; /* Integers: they order the rows, in place of the hashes of the ids. */

    /* With codes, an event is in several rows. These lists have the codes that each event names,
     * and the number that tells it from the others of its run. */
    size_t references_column, seq_column;

    /* The columns that files and callers have first. The others follow in their own order. */
    const size_t *leading;
    size_t n_leading;
    /* Other tools write such tables too, so any order of columns, any further columns and any types
     * that can hold the values are accepted. */
    bool lenient;

    uint32_t unread; /* A bit for each column that reading passes over, and leaves with no rows. */
} evt_schema;

static inline bool evt_is_unread(const evt_schema *schema, size_t column) {
    return schema->unread >> column & 1;
}

/* How a column's `values` stand for its entries. Many columns follow from the schema, and a writer
 * can store those without ever having them in memory. Only encoders and writers meet any form but
 * the first: everyone else gets rows that were laid out. In a column of strings, `offsets` bound
 * the strings that are in `values`. */
typedef enum {
    EVT_LAID_OUT, /* `values` has every entry. */
    EVT_CYCLE,    /* `values` repeats through the whole column. A constant is a cycle of one. */
    EVT_STEPS,    /* Each list counts up from 0, in steps of the one int32 in `values`. */
    EVT_RUNS,     /* `values` has one for each run of equal entries, and `map` has the run's end. */
    EVT_CODED     /* `map` has the index of each entry in `values`, which may have repeats. */
} evt_form;

typedef struct {
    evt_form form;
    evt_buffer values;
    evt_buffer offsets; /* int32[rows + 1] from 0, for lists (in entries) and strings (in bytes). */
    evt_buffer map;     /* uint32[], for EVT_RUNS and EVT_CODED. */
    evt_buffer validity; /* A bit for each row, if the field is nullable. */
} evt_values;

typedef struct {
    const evt_schema *schema;
    size_t count;
    evt_values columns[EVT_MAX_FIELDS];
} evt_rows;

/* Bytes in one value; 1 for a string. */
static inline size_t evt_value_width(evt_value_type type) {
    if (type == EVT_UTF8) return 1;
    return type == EVT_INT32 || type == EVT_FLOAT32 ? 4 : 8;
}

/* The `format` of its ArrowSchema, and its name as Arrow's tools spell it, such as "int32". */
const char *evt_value_format(evt_value_type type);
const char *evt_value_type_name(evt_value_type type);

static inline bool evt_field_has_offsets(const evt_field *field) {
    return field->shape != EVT_PER_ROW || field->type == EVT_UTF8;
}

/* List the columns that files and callers have, in their order, and return how many there are. */
size_t evt_stored_columns(size_t out[EVT_MAX_FIELDS], const evt_schema *schema);

/* A schema of just those columns. */
void evt_schema_outside(evt_schema *out, const evt_schema *schema);

/* `rows` under such an outside schema. The result borrows their buffers, and is not freed. */
void evt_rows_outside(evt_rows *out, const evt_schema *outside, const evt_rows *rows);

/* Start with no rows. `rows` is zeroed, or was used before and keeps its memory. */
evtok_status evt_rows_begin(evt_context *ctx, evt_rows *rows, const evt_schema *schema);

/* Close a row: it holds what was appended to each column's `values` since the last one. */
evtok_status evt_rows_end_row(evt_context *ctx, evt_rows *rows);

/* In place of closing rows one by one: give a column the offsets of `count` more lists, of which
 * list i has lengths[i] + extra entries. The caller then adds to `rows->count`. */
evtok_status evt_rows_add_lists(evt_context *ctx, evt_rows *rows, size_t column,
                                const int64_t *lengths, size_t count, size_t extra);

/* Give a column of numbers a form other than EVT_LAID_OUT, with `count` values. */
evtok_status evt_rows_declare(evt_context *ctx, evt_rows *rows, size_t column, evt_form form,
                              const void *values, size_t count);

/* Make a column of runs reach up to the entry `end`, with a number of `width` bytes. */
static inline evtok_status evt_values_add_run(evt_context *ctx, evt_values *column,
                                              const void *value, size_t width, size_t end) {
    evt_buffer *values = &column->values, *ends = &column->map;
    if (ends->size > 0 && memcmp((char *)values->data + values->size - width, value, width) == 0) {
        ends->size -= sizeof(uint32_t);
    } else {
        EVT_TRY(evt_buffer_append(ctx, values, value, width));
    }
    return evt_buffer_append(ctx, ends, &(uint32_t){(uint32_t)end}, sizeof(uint32_t));
}

/* How many numbers or strings a column has in `values`. */
static inline size_t evt_values_count(const evt_values *column, evt_value_type type) {
    if (type == EVT_UTF8) return column->offsets.size / sizeof(int32_t) - 1;
    return column->values.size / evt_value_width(type);
}

/* How many entries a column of numbers stands for, or the bytes of strings that are laid out. */
static inline size_t evt_rows_entries(const evt_rows *rows, size_t column) {
    if (!evt_field_has_offsets(&rows->schema->fields[column])) return rows->count;
    return (size_t)((const int32_t *)rows->columns[column].offsets.data)[rows->count];
}

/* Goes through a column in any form, so that a writer can lay out a few entries at a time. */
typedef struct {
    const evt_values *column;
    size_t width;
    size_t entry; /* The next to be taken. */
    size_t part;  /* The list or the run that has that entry, or an earlier one. */
} evt_column_cursor;

static inline evt_column_cursor evt_column_cursor_of(const evt_rows *rows, size_t column) {
    return (evt_column_cursor){&rows->columns[column],
                               evt_value_width(rows->schema->fields[column].type), 0, 0};
}

/* For numbers, and for the bytes of strings that are laid out. */
void evt_column_take(evt_column_cursor *cursor, void *out, size_t count);

/* Replace the contents of `out` with the first `count` strings that `column` stands for. */
evtok_status evt_strings_lay_out(evt_context *ctx, evt_values *out, const evt_values *column,
                                 size_t count);
void evt_values_free(evt_values *column);

/* Put every column into the form EVT_LAID_OUT. */
evtok_status evt_rows_lay_out(evt_context *ctx, evt_rows *rows);

/* Say whether a nullable column has a value in the open row. It needs one appended either way. */
evtok_status evt_rows_set_valid(evt_context *ctx, evt_rows *rows, size_t column, bool valid);

/* Add a whole string to a column, for a caller that keeps the count of rows itself. */
static inline evtok_status evt_values_add_string(evt_context *ctx, evt_values *column,
                                                 evt_str text) {
    char *bytes = evt_buffer_extend(ctx, &column->values, text.size);
    int32_t *end = evt_buffer_extend(ctx, &column->offsets, sizeof *end);
    if (!bytes || !end) return EVTOK_NO_MEMORY;
    if (column->values.size > INT32_MAX) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "a row group's strings exceed 2 GiB; shorten the texts");
    }
    evt_str_copy(bytes, text);
    *end = (int32_t)column->values.size;
    return EVTOK_OK;
}

/* Append a copy of one row of `from`, which has the same schema. */
evtok_status evt_rows_copy_row(evt_context *ctx, evt_rows *rows, const evt_rows *from, size_t row);

/* The same for all of its rows. */
evtok_status evt_rows_append(evt_context *ctx, evt_rows *rows, const evt_rows *from);

/* The entries of one row's list, or the bytes of its string, or its single value. */
static inline const void *evt_rows_cell(const evt_rows *rows, size_t column, size_t row,
                                        size_t *count) {
    const evt_field *field = &rows->schema->fields[column];
    size_t start = row;
    *count = 1;
    if (evt_field_has_offsets(field)) {
        const int32_t *offsets = rows->columns[column].offsets.data;
        start = (size_t)offsets[row];
        *count = (size_t)offsets[row + 1] - start;
    }
    return (const char *)rows->columns[column].values.data + start * evt_value_width(field->type);
}

/* A row group's checksum in format 1: XXH64 of each column's offsets and then its values, each
 * seeded with the hash before it. The columns are those that a file has, in its order. */
uint64_t evt_rows_checksum(const evt_rows *rows);

void evt_rows_free(evt_rows *rows);

#endif
