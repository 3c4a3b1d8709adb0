/* The way from the rows of a batch to the cells of one column.
 *
 * Each step on the way (into a struct or a list, through a dictionary or runs) only maps positions
 * to positions, so the code that reads values sees flat arrays alone. */
#ifndef EVT_ARROW_ACCESS_H
#define EVT_ARROW_ACCESS_H

#include "arrow/vector.h"

#define EVT_MAX_STEPS 12

typedef enum { EVT_STEP_CHILD, EVT_STEP_ELEMENT, EVT_STEP_DICTIONARY, EVT_STEP_RUNS } evt_step_kind;

typedef struct {
    evt_step_kind kind;
    int32_t index;       /* Of the child, or of the element. */
    evt_type index_type; /* Of a dictionary's indices, a list's offsets or the ends of runs. */
    int32_t list_size;   /* Of a list with no offsets. */
    bool views;          /* A list whose sizes are in a buffer of their own. */
} evt_step;

typedef struct {
    evt_step steps[EVT_MAX_STEPS];
    size_t n_steps;
    evt_type type;                    /* Of the cells. */
    const struct ArrowSchema *schema; /* Theirs, while that of the batches lives. */
    bool other_case;                  /* Some field on the way has its name only in another case. */
} evt_access;

/* The way to top-level column `column` of batches with this schema, and on from there along `path`,
 * which is empty or like ".items[0].price". False if the path leads nowhere. */
bool evt_access_column(evt_access *out, const struct ArrowSchema *schema, int32_t column,
                       const char *path);

/* The same, but it returns the schema of the cells, or NULL. */
const struct ArrowSchema *evt_access_schema(evt_access *out, const struct ArrowSchema *schema,
                                            int32_t column, const char *path);

/* Whether the cells are the entries of a dictionary, so that positions repeat. */
bool evt_access_is_coded(const evt_access *access);

/* The short way, for a column of 8-byte values with no nulls: fetch `count` rows from `start` on.
 * False, with nothing done, for any other column. */
bool evt_access_copy(evt_vector *out, const evt_access *access, const struct ArrowArray *batch,
                     int64_t start, size_t count);

/* Replace row numbers by positions in the flat array that is returned, or by EVT_NOWHERE. NULL
 * means that the batch is damaged. */
const struct ArrowArray *evt_access_follow(const evt_access *access, const struct ArrowArray *batch,
                                           int64_t *positions, size_t count);

/* One cell of any type, past dictionaries and runs. A NULL array means that the batch is damaged.
 */
typedef struct {
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    int64_t position; /* In the array's buffers, or EVT_NOWHERE. */
} evt_nested_cell;

/* The fields of a struct or the elements of a list, which is not null. Negative for another type.
 */
int64_t evt_nested_count(evt_nested_cell cell);
evt_nested_cell evt_nested_part(evt_nested_cell cell, int64_t index);

static inline bool evt_nested_is_struct(evt_nested_cell cell) {
    return cell.schema->format[0] == '+' && cell.schema->format[1] == 's';
}

#endif
