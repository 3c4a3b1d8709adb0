/* Columns that follow one pattern through a whole dataset, as the keys do where all events have the
 * same fields. They can be most of a shard's entries, and rewriting it need not decode them. */
#ifndef EVT_DATASET_PATTERNS_H
#define EVT_DATASET_PATTERNS_H

#include "arrow/rows.h"
#include "base/arena.h"
#include "store/serialize.h"

/* It is of a column of lists of int32. Each list has a whole number of a cycle's rounds. */
typedef struct {
    const char *column;
    evt_form form; /* EVT_CYCLE or EVT_STEPS. */
    const int32_t *values;
    size_t count;
} evt_pattern;

/* Zeroed means that no row has been seen. What it points to is its maker's. */
typedef struct {
    evt_pattern list[EVT_MAX_FIELDS];
    size_t count;
    bool has_rows;
} evt_patterns;

/* Keep those that `other` has too. Before any rows, take a copy of them in `arena`. */
evtok_status evt_patterns_meet(evt_context *ctx, evt_patterns *patterns, evt_arena *arena,
                               const evt_patterns *other);

/* Those that an encoder has declared for some rows, from which they borrow. */
void evt_patterns_of(evt_patterns *out, const evt_rows *rows);

/* A bit for each column of the schema that has one. */
uint32_t evt_patterns_columns(const evt_patterns *patterns, const evt_schema *schema);

/* Fill those columns, in rows that were read without them. */
evtok_status evt_patterns_lay_out(evt_context *ctx, const evt_patterns *patterns, evt_rows *rows);

/* The reverse, for rows that are about to be written. */
evtok_status evt_patterns_declare(evt_context *ctx, const evt_patterns *patterns, evt_rows *rows);

/* EVTOK_INVALID unless rows that were decoded whole follow them. */
evtok_status evt_patterns_check(evt_context *ctx, const evt_patterns *patterns,
                                const evt_rows *rows);

/* On their way to another process, which meets them with its own. */
void evt_patterns_save(evt_serializer *out, const evt_patterns *patterns);
evtok_status evt_patterns_meet_saved(evt_context *ctx, evt_patterns *patterns, evt_arena *arena,
                                     evt_deserializer *in);

#endif
