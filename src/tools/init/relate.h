/* Measures of how two columns relate, over the rows of a sample. */
#ifndef EVT_TOOLS_INIT_RELATE_H
#define EVT_TOOLS_INIT_RELATE_H

#include "tools/init/draft.h"

/* How far the values of one column settle those of another, in the rows that have both. */
typedef struct {
    int64_t values, settled;              /* Those that occur; those with just one partner. */
    int64_t recurring, recurring_settled; /* The same, of those that occur more than once. */
} evt_dependence;

evt_dependence evt_dependence_of(const evt_draft *draft, const evt_draft_column *from,
                                 const evt_draft_column *to);

/* Whether nearly every value of `from` that recurs, of at least `least`, has just one partner. */
bool evt_settles(const evt_draft *draft, const evt_draft_column *from, const evt_draft_column *to,
                 int64_t least);

/* The rows in which both are filled. */
int64_t evt_filled_together(const evt_draft_column *a, const evt_draft_column *b);

/* How many of a column's distinct values another column has, which may be of another table. Each
 * is taken without its first `skipped` bytes. */
int64_t evt_values_shared(const evt_draft_column *own, size_t skipped,
                          const evt_draft_column *other);

/* Counts of the rows that have both of two times. */
typedef struct {
    int64_t both, later, earlier; /* `later`: the first is later than the second. */
    int64_t same_day, near;       /* `near`: under two days apart. */
    int64_t far;                  /* Over three months apart. */
} evt_time_comparison;

evt_time_comparison evt_compare_times(const evt_draft_column *a, const evt_draft_column *b);

/* How a time changes from each row to its entity's next one in the same file. */
typedef struct {
    int64_t rises, falls, ties;
    bool some_file_rises; /* In one of the files, it mostly rises. */
} evt_time_steps;

evt_time_steps evt_time_steps_of(const evt_draft *draft, const evt_draft_table *table,
                                 const evt_draft_column *time);

/* How often a value comes again within its file, and first in a later file. */
typedef struct {
    int64_t within, across;
} evt_repeats;

evt_repeats evt_repeats_of(const evt_draft *draft, const evt_draft_table *table,
                           const evt_draft_column *column);

/* The share of a table's entities for which its `time` is on a later day than their first event in
 * any other source, of those that have both. Negative if none has. */
double evt_share_after_first_event(const evt_draft *draft, const evt_draft_table *table,
                                   const evt_draft_column *time);

#endif
