/* What became of each source's rows: rows read = rows kept + rows left out, by reason. */
#ifndef EVT_READ_CONVERT_ROW_COUNTS_H
#define EVT_READ_CONVERT_ROW_COUNTS_H

#include <stdint.h>

typedef enum {
    EVT_LEFT_INVALID,
    EVT_LEFT_EMPTY_LIST,
    EVT_LEFT_WHERE,
    EVT_LEFT_NO_ENTITY,
    EVT_LEFT_NO_TIME,
    EVT_LEFT_UNTIL,
    EVT_LEFT_REPEAT,
    EVT_LEFT_NO_SPLIT,
    EVT_LEFT_MIN_EVENTS,
    EVT_LEFT_MAX_EVENTS,
    EVT_LEFT_NO_VIEW,
    EVT_LEFT_REPLACED,
    EVT_LEFT_ERASED,
    EVT_REASONS
} evt_reason;

/* What can happen to a cell of a row that is kept. */
typedef enum {
    EVT_CELL_BAD_NUMBER,
    EVT_CELL_UNTIL,
    EVT_CELL_FUTURE,
    EVT_CELL_NO_MATCH,
    EVT_CELL_BOUND,
    EVT_CELL_EVENTS
} evt_cell_event;

typedef struct {
    const char *key;    /* In the manifest. */
    const char *phrase; /* For people, after a count of rows or cells. */
} evt_wording;

const evt_wording *evt_reason_wording(evt_reason reason);
const evt_wording *evt_cell_event_wording(evt_cell_event event);

typedef struct {
    const char *column;
    evt_cell_event event;
    int64_t count;
} evt_cell_count;

/* The counts of one source. */
typedef struct {
    const char *name;
    int64_t read, kept;
    int64_t left_out[EVT_REASONS];
    evt_cell_count *cells; /* Only counts above 0. */
    int64_t n_cells;
} evt_row_counts;

#endif
