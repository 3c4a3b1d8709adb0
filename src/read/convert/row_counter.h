/* Counting the rows that are read and left out, and the cells that are faulty. Each worker has its
 * own counter, and they are added up at the end. */
#ifndef EVT_READ_CONVERT_ROW_COUNTER_H
#define EVT_READ_CONVERT_ROW_COUNTER_H

#include "read/convert/row_counts.h"
#include "read/inspect/file_set.h"
#include "store/serialize.h"

/* How often something happened, with the row (see `origin`) and the value of its first
 * occurrence. */
typedef struct {
    int64_t count;
    uint64_t origin;
    char example[88];
} evt_occurrences;

typedef struct {
    int64_t first, last;
    bool known;
} evt_time_span;

#define EVT_PLACEHOLDERS 10

/* The evidence that a source's rows may not mean what they seem to. */
typedef struct {
    evt_occurrences placeholders[EVT_PLACEHOLDERS]; /* Times at each of the usual ones. */
    evt_time_span other_times;

    evt_occurrences ties; /* Rows of one file that share an entity and a time. */
    /* In histories with ties: the moves to a later time within one file, and those of them that go
     * to earlier rows. */
    int64_t steps, steps_back;
    /* Rows that share an entity and a time with a row of an earlier file, and those of them that
     * equal one. */
    int64_t tied_across_files;
    evt_occurrences repeats;
    /* Of a profile: rows with no events. Of another source: entities with no profile. */
    evt_occurrences unmatched;
} evt_doubts;

typedef struct {
    int64_t read;
    evt_doubts doubts;
    evt_occurrences left_out[EVT_REASONS];
    evt_occurrences future;  /* Events that were kept, though they are after `eval_time`. */
    evt_occurrences *misses; /* For each lookup: the rows that have no match. */
    evt_occurrences (*cells)[EVT_CELL_EVENTS]; /* For each slot. */
} evt_source_counter;

typedef struct {
    const evt_layouts *layouts;
    evt_source_counter *sources;
    evt_arena arena;
} evt_row_counter;

/* `row_counter` starts zeroed, and is freed also after a failure. */
evtok_status evt_row_counter_make(evt_context *ctx, evt_row_counter *row_counter,
                                  const evt_layouts *layouts);
void evt_row_counter_free(evt_row_counter *row_counter);

void evt_occurrences_note(evt_occurrences *occurrences, uint64_t origin, evt_str example);
void evt_occurrences_add(evt_occurrences *total, const evt_occurrences *part);
void evt_time_span_add(evt_time_span *total, evt_time_span part);
void evt_doubts_add(evt_doubts *total, const evt_doubts *part);
void evt_row_counter_add(evt_row_counter *total, const evt_row_counter *part);

void evt_occurrences_save(evt_serializer *out, const evt_occurrences *occurrences, size_t count);
evtok_status evt_occurrences_add_saved(evt_context *ctx, evt_occurrences *occurrences, size_t count,
                                       evt_deserializer *in);
void evt_row_counter_save(evt_serializer *out, const evt_row_counter *row_counter);
evtok_status evt_row_counter_add_saved(evt_context *ctx, evt_row_counter *row_counter,
                                       evt_deserializer *in);

int64_t evt_source_counter_kept(const evt_source_counter *source);

/* Make the final counts, one for each source. They live as long as the counter. */
evtok_status evt_row_counter_close(evt_context *ctx, evt_row_counter *row_counter,
                                   evt_row_counts **all_counts);

/* Warn of losses that the spec did not ask for: rows with no entity or time, and bad numbers. */
void evt_row_counter_warn(const evt_row_counter *row_counter, const evt_file_set *file_set,
                          const evtok_options *options);

/* For errors: "rows read: 10; left out: 4 with no time, 6 after `until`". */
void evt_row_counter_describe(const evt_row_counter *row_counter, evt_text *text);

#endif
