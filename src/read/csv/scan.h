/* Cutting delimited text into records and cells.
 *
 * A quote opens a cell only as its first character, and is doubled inside one. Anywhere else it is
 * an ordinary character. A record ends at the dialect's newline; a CR before an LF is dropped. */
#ifndef EVT_READ_CSV_SCAN_H
#define EVT_READ_CSV_SCAN_H

#include <stdint.h>

#include "base/str.h"
#include "read/plan/csv_dialect.h"

/* The scanner loads this many bytes at a time, so they must be readable past the text's end. */
#define EVT_CSV_PADDING 64

typedef struct {
    evt_dialect dialect;
    char *at, *end;       /* The text ends in a newline. Quoted cells are unquoted in place. */
    int64_t line;         /* Of `at`. */
    const char *encoding; /* The file's encoding, for messages. */
} evt_csv_scanner;

typedef enum {
    EVT_CSV_RECORD,
    EVT_CSV_END,
    EVT_CSV_OPEN_QUOTE /* A quote is not closed where it should be. */
} evt_csv_result;

typedef struct {
    evt_str *cells; /* The first `capacity` cells go here. */
    size_t capacity;
    size_t count;   /* How many there were. */
    int64_t line;   /* Where the record starts. */
    bool overflows; /* Some cell past `capacity` is not empty. */
} evt_csv_record;

/* Scan the next record, skipping lines that have only blanks and empty cells. In an aligned table,
 * a record ends early where its text runs across the boundary of two columns. */
evt_csv_result evt_csv_scan(evt_csv_scanner *scanner, evt_csv_record *record);
evt_csv_result evt_csv_scan_portably(evt_csv_scanner *scanner, evt_csv_record *record);

/* The size of the whole records at the start of `text`. This agrees with the scanner on any input,
 * so that the text can be cut there and the pieces scanned in parallel. */
size_t evt_csv_whole_size(evt_dialect dialect, evt_str text);

int64_t evt_count_lines(evt_str text, char newline);

#endif
