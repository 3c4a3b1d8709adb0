/* The way from the rows of a batch to the cells of one column.
 *
 * Each step on the way (into a struct or a list, through a dictionary or runs) only maps positions
 * to positions, so the code that reads values sees flat arrays alone. */
#ifndef EVT_ARROW_ACCESS_H
#define EVT_ARROW_ACCESS_H

#include "arrow/vector.h"

#define EVT_MAX_STEPS 20
#define EVT_MAX_EACH_STEPS 4

typedef enum {
    EVT_STEP_CHILD,
    EVT_STEP_ELEMENT,
    EVT_STEP_EACH,  /* To an element that the caller names for each row. */
    EVT_STEP_MATCH, /* To the first element whose key, `index` steps on, has the wanted value. */
    EVT_STEP_KEY,   /* Ends the steps to a key. The value is `list_size` bytes at path[index]. */
    EVT_STEP_DICTIONARY,
    EVT_STEP_RUNS
} evt_step_kind;

typedef struct {
    evt_step_kind kind;
    int32_t index; /* Of the child or the element; or how many EVT_STEP_EACH come before. */
    evt_type
        index_type;    /* Of a dictionary's indices, a list's offsets, a key or the ends of runs. */
    int32_t list_size; /* Of a list with no offsets. */
    bool views;        /* A list whose sizes are in a buffer of their own. */
} evt_access_step;

typedef struct {
    evt_access_step steps[EVT_MAX_STEPS];
    size_t n_steps;
    evt_type type;                    /* Of the cells. */
    const struct ArrowSchema *schema; /* Theirs, while that of the batches lives. */
    const char *path;
    size_t n_each;
    bool by_key;
    /* The rest of the path, if it goes on from a column of strings, which may hold JSON; or NULL.
     */
    const char *beyond;
    bool other_case; /* Some field on the way has its name only in another case. */
} evt_access;

/* The way to top-level column `column` of batches with this schema, and on from there along `path`,
 * which is empty or like ".items[0].price" (see text/subscript.h), and must outlive `out`. A map is
 * a list of `key` and `value`, and its keys are also its fields. False if the path leads nowhere.
 */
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

/* The same for a path through exploded lists. `elements` has EVT_MAX_EACH_STEPS indices for each
 * position, outermost first. */
const struct ArrowArray *evt_access_follow_each(const evt_access *access,
                                                const struct ArrowArray *batch, int64_t *positions,
                                                size_t count, const uint32_t *elements);

/* One cell of any type, past dictionaries and runs. A NULL array means that the batch is damaged.
 */
typedef struct {
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    int64_t position; /* In the array's buffers, or EVT_NOWHERE. */
} evt_nested_cell;

/* A list of any kind, or a map. */
bool evt_is_list_type(const struct ArrowSchema *schema);
int64_t evt_list_size(evt_nested_cell cell);

/* The fields of a struct or the elements of a list, which is not null. Negative for another type.
 */
int64_t evt_nested_count(evt_nested_cell cell);
evt_nested_cell evt_nested_part(evt_nested_cell cell, int64_t index);

static inline bool evt_nested_is_struct(evt_nested_cell cell) {
    return cell.schema->format[0] == '+' && cell.schema->format[1] == 's';
}

#endif
