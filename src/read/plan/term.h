/* Resolving a spec's column names to terms. A term is an expression tree: a column of the files, a
 * column that a lookup takes, or what `columns` computes from those. */
#ifndef EVT_READ_PLAN_TERM_H
#define EVT_READ_PLAN_TERM_H

#include "base/buffer.h"
#include "spec/spec.h"

typedef enum {
    EVT_TERM_INPUT,
    EVT_TERM_TAKEN,
    EVT_TERM_CONSTANT,
    EVT_TERM_PATH_PART,
    EVT_TERM_CONCAT,
    EVT_TERM_FIRST_OF
} evt_term_kind;

typedef struct evt_term {
    evt_term_kind kind;
    size_t index; /* Of the input, or of the lookup. */
    size_t take;
    evt_str constant;
    evt_path_part path_part;
    const struct evt_term *parts;
    size_t n_parts;
} evt_term;

/* Set the first five fields and zero the rest. */
typedef struct {
    const evtok_spec *spec;
    const evt_source *source;
    evt_arena *arena;
    uint64_t lookups; /* A bit for each of the source's lookups whose columns can be named. */
    bool in_memory;   /* The source's rows are a table that the caller gives, which has no path. */

    EVT_BUFFER_OF(evt_name) inputs; /* The distinct columns of the files that were named so far. */
    size_t n_terms;
    const evt_derived *open[EVT_MAX_TERM_DEPTH];
    size_t n_open;
} evt_resolver;

evtok_status evt_resolve(evt_context *ctx, evt_term *out, evt_resolver *resolver, evt_name name);

#endif
