/* A piece is the part of a file that one worker holds at a time. Whatever the file's format, the
 * worker steps through it up to EVT_VECTOR rows at a time: these are its "current rows". */
#ifndef EVT_READ_CELLS_PIECE_H
#define EVT_READ_CELLS_PIECE_H

#include "arrow/access.h"
#include "read/cells/unnest.h"
#include "read/csv/reader.h"
#include "read/json/scan.h"
#include "read/plan/origin.h"
#include "text/normalize.h"

/* Zeroed at first. A cursor fills it, and it keeps its memory from one piece to the next. */
typedef struct {
    const evt_file *file;
    uint64_t serial; /* Goes up with each piece, so that a cache can tell when it is stale. */

    /* For Parquet and Arrow. */
    struct ArrowArray array;
    const evt_access *accesses; /* One for each input. */
    int64_t first_row;          /* The number of the array's first row in its file. */
    int64_t start;              /* Where in the array the current rows start. */

    /* For CSV and JSON. */
    evt_buffer text;
    evt_csv_scanner scanner;
    evt_buffer record; /* evt_str[n_columns] */
    /* evt_str[n_inputs][EVT_VECTOR]. In JSON, each is the validated text of its value: a string
     * with its quotes, an object or a list whole, and nothing if the record lacks the path. */
    EVT_BUFFER_OF(evt_str) cells;
    evt_json_scanner json;
    /* A JSON string that has escapes is unescaped here, at the same offset as it has in `text`. */
    evt_buffer unescaped;
    /* For a record that has an object or a list written as a string, and the values found in it. */
    evt_json_follower follower;
    evt_arena unquoted;

    /* For a file that is `nested`. `cells` then also has the inputs with an `inner` path. */
    evt_unnester *unnester;

    /* The current rows, and their line or row numbers. */
    size_t count;
    int64_t numbers[EVT_VECTOR];
    /* Rows that `on_invalid: skip` leaves out, or that stand for an empty list. `malformed` is
     * valid only if there are any. */
    size_t n_malformed;
    bool malformed[EVT_VECTOR];

    /* Scratch space for the current rows: cells converted to text, their matches in each lookup,
     * and a vector for each level of an expression. */
    evt_arena texts;
    EVT_BUFFER_OF(uint32_t) matches;
    evt_vector *spares[EVT_MAX_TERM_DEPTH + 1];
    evt_normalizer normalizer;
} evt_piece;

/* A selection vector: the indices of some of the current rows, rising. */
typedef struct {
    size_t count;
    uint16_t rows[EVT_VECTOR];
} evt_selection;

/* Release the previous piece's data, and get ready for a piece of `file`. */
void evt_piece_begin(evt_piece *piece, const evt_file *file);

/* Move on to the next rows of the piece. When it is used up, `count` is 0. */
evtok_status evt_piece_advance(evt_context *ctx, evt_piece *piece);

/* Fetch the selected cells of an input column. Strings stay valid until the piece advances. */
evtok_status evt_piece_input(evt_context *ctx, evt_piece *piece, size_t input,
                             const evt_selection *selection, evt_vector *out);

/* For Parquet and Arrow: find the flat array that holds the selected cells, and their positions in
 * it. */
evtok_status evt_piece_locate(evt_context *ctx, const evt_piece *piece, size_t input,
                              const evt_selection *selection, const struct ArrowArray **array,
                              int64_t *positions);

/* Normalize cells that were fetched, if the layout asks for that and they are text. */
evtok_status evt_piece_normalize(evt_context *ctx, evt_piece *piece, evt_vector *cells);

static inline uint64_t evt_piece_origin(const evt_piece *piece, size_t row) {
    const evt_file *file = piece->file;
    return evt_origin(file, piece->numbers[row], file->nested ? piece->unnester->ordinals[row] : 0);
}

/* Whether a `malformed` row stands for a list with no element. */
static inline bool evt_piece_is_empty_list(const evt_piece *piece, size_t row) {
    return piece->file->nested && piece->unnester->empty[row];
}

void evt_piece_free(evt_piece *piece);

#endif
