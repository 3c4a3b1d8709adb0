/* What the scanners of delimited text take and give. */
#ifndef EVT_READ_CSV_RECORD_H
#define EVT_READ_CSV_RECORD_H

#include <stdint.h>

#include "base/str.h"
#include "read/plan/csv_dialect.h"

typedef struct {
    evt_dialect dialect;
    char *at, *end;       /* The text ends in a newline. Quoted cells are unquoted in place. */
    int64_t line;         /* Of `at`. */
    const char *encoding; /* The file's encoding, for messages. */
} evt_csv_scanner;

typedef enum {
    EVT_CSV_RECORD,
    EVT_CSV_END,
    EVT_CSV_OPEN_QUOTE, /* A quote is not closed where it should be. */
    /* A backslash seems to escape a quote, and the spec has not said whether one can. */
    EVT_CSV_BACKSLASH
} evt_csv_result;

typedef struct {
    evt_str *cells; /* The first `capacity` cells go here. */
    size_t capacity;
    size_t count;   /* How many there were. */
    int64_t line;   /* Where the record starts. */
    bool overflows; /* Some cell past `capacity` is not empty. */
} evt_csv_record;

/* The text from `start` up to `end`, where a cell ends, without the CR of a CRLF. A CRLF that was
 * written in text mode on Windows has two. */
static inline evt_str evt_csv_cell_between(const char *start, const char *end) {
    if (*end == '\n') {
        while (end > start && end[-1] == '\r')
            end--;
    } else if (*end == '\r' && end > start && end[-1] == '\n') {
        end--; /* An editor ended a file of CR lines with an LF. */
    }
    return (evt_str){start, (size_t)(end - start)};
}

static inline void evt_csv_put_cell(evt_csv_record *record, size_t index, evt_str cell) {
    if (index < record->capacity) {
        record->cells[index] = cell;
        return;
    }
    for (size_t i = 0; i < cell.size; i++)
        record->overflows = record->overflows || cell.data[i] != ' ';
}

int64_t evt_count_lines(evt_str text, char newline);

#endif
