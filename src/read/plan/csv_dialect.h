/* How a delimited file separates its cells and records. */
#ifndef EVT_READ_PLAN_CSV_DIALECT_H
#define EVT_READ_PLAN_CSV_DIALECT_H

#include <stdint.h>

#include "spec/source.h"

typedef enum {
    EVT_CSV_EXACT,  /* Every byte between delimiters is the cell's. */
    EVT_CSV_PADDED, /* Spaces around a cell are trimmed, as in `a, b`. */
    EVT_CSV_SPACED, /* Any run of spaces is one delimiter. */
    EVT_CSV_ALIGNED /* Cells have fixed places in a line. */
} evt_csv_style;

#define EVT_MAX_CUTS 63

typedef struct {
    char delimiter; /* Its first byte. */
    char newline;
    evt_csv_style style;
    /* For EVT_CSV_ALIGNED: the positions of the spaces between columns, in characters, rising. */
    uint16_t cuts[EVT_MAX_CUTS];
    uint8_t n_cuts;
    char delimiter_rest[EVT_MAX_DELIMITER_SIZE]; /* Its other bytes, and a NUL. */
    evt_csv_quoting quoting;
} evt_dialect;

typedef struct {
    char text[EVT_MAX_DELIMITER_SIZE + 1];
} evt_delimiter;

static inline evt_delimiter evt_delimiter_of(const evt_dialect *dialect) {
    evt_delimiter whole = {{dialect->delimiter}};
    memcpy(whole.text + 1, dialect->delimiter_rest, sizeof dialect->delimiter_rest);
    return whole;
}

/* `delimiter` is not empty, and has at most EVT_MAX_DELIMITER_SIZE bytes. */
static inline void evt_set_delimiter(evt_dialect *dialect, const char *delimiter) {
    dialect->delimiter = delimiter[0];
    memcpy(dialect->delimiter_rest, delimiter + 1, strlen(delimiter));
}

/* The character that quotes cells, if the dialect has one. */
static inline char evt_quote_of(const evt_dialect *dialect) {
    return dialect->quoting.quote ? dialect->quoting.quote : (char)'"';
}

/* Whether it has a delimiter of one byte, and double quotes that are escaped by doubling them. */
static inline bool evt_is_common_dialect(const evt_dialect *dialect) {
    return !dialect->delimiter_rest[0] && !dialect->quoting.unquoted && !dialect->quoting.escape &&
           evt_quote_of(dialect) == '"';
}

#endif
