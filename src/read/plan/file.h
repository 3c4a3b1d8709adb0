/* One file of a source, and all that is known about it before its rows are read. */
#ifndef EVT_READ_PLAN_FILE_H
#define EVT_READ_PLAN_FILE_H

#include "arrow/pieces.h"
#include "arrow/type.h"
#include "read/plan/csv_dialect.h"
#include "read/plan/layout.h"
#include "text/number_style.h"
#include "text/time_probe.h"

#define EVT_MAX_COLUMNS 100000

/* Where a file has one of its layout's inputs. It travels with evt_file; see there. */
typedef struct {
    int32_t column;   /* EVT_IN_PATH if the value comes from the file's path. */
    const char *path; /* Within a nested column; else empty. */
    evt_str value;    /* For EVT_IN_PATH: the value of every row. */
    evt_type type;
    /* For a value that the unnester finds within JSON: the path to it, from the cell or else from
     * the element of `json_list`. Otherwise its data is NULL. */
    evt_str inner;
    const evt_exploded *json_list;
    bool by_key; /* Its typed path picks an element by a key, which the schema cannot confirm. */
    bool met_no_json;  /* Some inspected cell that `inner` reaches into was plain text. */
    bool whole_as_int; /* Other files hold this column as integers, so read 5.0 as 5. */
    bool seen;         /* Some inspected record has this path, or a Hive folder supplies it. */
} evt_input_binding;

#define EVT_IN_PATH (-1)

/* How one column of a file writes its times or numbers. A probe is set only where the format has to
 * be inferred. */
typedef struct {
    evt_time_format time_format;
    evt_time_probe *time_probe;
    char decimal; /* 0: numbers are plain, as in anything but delimited text. */
    evt_number_probe *number_probe;
} evt_column_format;

/* How a JSON file sets its records apart. */
typedef enum {
    EVT_JSON_LINES,
    EVT_JSON_ARRAY,
    EVT_JSON_SEQUENCE /* One object follows another, wherever the lines end. */
} evt_json_framing;

/* A caller's stream, which stands in for a file. */
typedef struct {
    evt_pieces pieces;
    struct ArrowSchema schema;
    _Atomic uint64_t digest; /* Of the rows that have been read: see inspect/row_digest.h. */
} evt_given_table;

/* On a cluster this is sent to the tasks: see inspect/file_serialize.c before adding a pointer. */
typedef struct {
    const char *path; /* For a table in memory, the source's name. */
    evt_given_table *given;
    const char *snapshot; /* For a live file of a Delta or Iceberg table; otherwise NULL. */
    int64_t size;
    uint64_t index; /* Among all files. */
    const evt_layout *layout;
    evt_source_format format;
    evtok_codec codec;

    size_t n_columns; /* 0: it is empty, and is bound to nothing. */
    evt_input_binding *inputs;
    evt_column_format *column_formats; /* For each use. */
    bool has_rows;                     /* A search for its inputs met a well-formed row. */
    bool nested; /* Its source explodes lists, or some input has an `inner` path. */

    struct {
        evt_dialect dialect;
        size_t data_start; /* Bytes of decoded text before the first row. */
        size_t width;      /* Cells of the header, with any unnamed ones after `n_columns`. */
        bool trailing;     /* Rows may end in any number of empty cells after `n_columns`. */
        /* To know the header where it comes again: its first name's first 8 bytes, and hashes of
         * its names with and without their order. All are 0 if there is none. */
        uint64_t header_start, header_hash, unordered_hash;
    } csv;

    struct {
        evt_json_framing framing; /* Rows are numbered by line in JSON Lines, else by record. */
        bool has_records;         /* Some of the rows that were looked at are well formed. */
        const evt_name *roots;    /* If it is `nested`: the paths that the scanner finds. */
        size_t n_roots;
    } json;

    int64_t n_groups;
    int64_t *group_rows; /* NULL if the rows cannot be counted without reading them. */
    size_t row_size;     /* An estimate of the bytes of one row's used cells, once read. */
    size_t reader_size;  /* An estimate of the backend's memory while it reads the file. */
    bool batched;        /* An Arrow file, whose batches are read whole; not an Arrow stream. */
} evt_file;

static inline bool evt_file_is_json(const evt_file *file) {
    return file->format == EVT_FORMAT_JSON;
}

static inline bool evt_file_is_delimited(const evt_file *file) {
    return file->format == EVT_FORMAT_CSV || file->format == EVT_FORMAT_TSV;
}

static inline bool evt_file_is_text(const evt_file *file) {
    return evt_file_is_delimited(file) || evt_file_is_json(file);
}

static inline bool evt_file_is_stored_table(const evt_file *file) {
    return !evt_file_is_text(file) && !file->given;
}

static inline bool evt_file_is_empty(const evt_file *file) {
    return file->n_columns == 0 || (!evt_file_is_text(file) && file->n_groups == 0);
}

/* Whether an input's cells are JSON values. */
static inline bool evt_input_is_json(const evt_file *file, const evt_input_binding *input) {
    return input->column != EVT_IN_PATH && (evt_file_is_json(file) || input->inner.data);
}

/* Whether they lie in an Arrow array. */
static inline bool evt_input_is_typed(const evt_file *file, const evt_input_binding *input) {
    return input->column != EVT_IN_PATH && !evt_file_is_text(file) && !input->inner.data;
}

/* Have the backend open a stored table. Close it with evt_backend_close_table(). */
evtok_status evt_file_open_table(evt_context *ctx, evtok_table *table, const evt_file *file);

/* For messages: "'a.csv', line 7", "'a.parquet', row 7" or "'a.json', record 7". All count from 1.
 */
typedef struct {
    char text[512];
} evt_place;
evt_place evt_file_place(const evt_file *file, int64_t row);

evtok_status evt_refuse_damaged_column(evt_context *ctx, const evt_file *file, size_t input);

#endif
