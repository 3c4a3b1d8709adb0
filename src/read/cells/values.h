/* Turning a vector of cells of any type into ids, times or numbers.
 *
 * A bad cell is not an error here. It is marked in the evt_cell_states, and the caller decides what
 * to do about it. */
#ifndef EVT_READ_CELLS_VALUES_H
#define EVT_READ_CELLS_VALUES_H

#include "arrow/vector.h"
#include "read/plan/entity.h"
#include "text/dates.h"
#include "text/normalize.h"
#include "text/time_parse.h"

typedef enum {
    EVT_GOOD = 0,
    EVT_MISSING,
    EVT_BAD,
    EVT_BOUND /* A good number that was written as a limit, as in <0.01. */
} evt_cell_state;

/* An evt_cell_state for each cell of a vector. */
typedef struct {
    uint8_t of[EVT_VECTOR];
    bool all_good;
} evt_cell_states;

/* An id is bad if it is a float that is too large to be exact. `cells` may be changed, and the ids'
 * texts borrow from it or from `arena`. */
evtok_status evt_to_entities(evt_context *ctx, evt_entity *out, evt_cell_states *states,
                             evt_vector *cells, evt_arena *arena);

/* Normalize cells that are text, and leave any others. One of only blanks is then absent. */
evtok_status evt_normalize_cells(evt_context *ctx, evt_normalizer *normalizer, evt_vector *cells,
                                 evt_arena *arena);

/* Of the ids that evt_to_entities() gave, mark those that spell a null as missing, and those that a
 * spreadsheet rounded as bad. */
void evt_check_text_ids(const evt_entity *ids, evt_cell_states *states, size_t count);

typedef struct {
    const evt_time_format *format; /* For cells that are text or numbers. */
    const evt_zone *zone;          /* For cells that have no UTC offset of their own. */
    evt_date_rule date_rule;
} evt_time_rules;

/* A missing or bad cell gives EVT_NO_TIME. */
void evt_to_times(int64_t *out, evt_cell_states *states, const evt_vector *cells,
                  const evt_time_rules *rules);

/* One cell's time as it is written, before any zone or rule applies. False if it has none. */
bool evt_cell_time(evt_parsed_time *out, const evt_vector *cells, size_t i,
                   const evt_time_format *format);

/* A missing or bad cell gives NaN, but only bad ones are marked. With a `decimal` mark, text may be
 * in any of the styles of text/number_style.h. */
void evt_to_numbers(double *out, evt_cell_states *states, const evt_vector *cells, char decimal);

/* After that, read the bad cells again as numbers with the marks of text/number_marks.h. */
void evt_to_marked_numbers(double *out, evt_cell_states *states, const evt_vector *cells,
                           char decimal);

/* The value of an Arrow decimal. */
double evt_decimal_number(evt_str bytes, int scale);

/* A date or a timestamp in microseconds, whatever its zone; EVT_NO_TIME if it is out of range. */
int64_t evt_typed_time(const evt_vector *cells, size_t i);

/* Floats of this type hold every integer below this exactly. A larger one may have been rounded. */
static inline double evt_exact_floats_end(evt_type type) {
    return type.width == 8 ? 0x1p53 : type.width == 4 ? 0x1p24 : 0x1p11;
}

#endif
