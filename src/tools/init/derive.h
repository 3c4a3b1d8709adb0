/* Adding the columns that a spec can compute to a sample, so that they are judged like any other.
 */
#ifndef EVT_TOOLS_INIT_DERIVE_H
#define EVT_TOOLS_INIT_DERIVE_H

#include "tools/init/draft.h"

#define EVT_MAX_OPERANDS 12

/* A column, or else a constant. */
typedef struct {
    evt_draft_column *column;
    const char *constant;
} evt_operand;

typedef struct {
    evt_expression_kind kind; /* EVT_CONCAT or EVT_FIRST_OF. */
    const char *name;         /* It gets a number if the table has it already. */
    evt_name_hints hints;
    const char *time_format; /* NULL: it is detected. */
    evt_operand operands[EVT_MAX_OPERANDS];
    size_t count;
} evt_derivation;

static inline void evt_derivation_add(evt_derivation *self, evt_draft_column *column,
                                      const char *constant) {
    self->operands[self->count++] = (evt_operand){column, constant};
}

evtok_status evt_derive(evt_context *ctx, evt_draft_column **out, evt_draft *draft,
                        evt_draft_table *table, const evt_derivation *derivation);

/* Derive a time. If it is one in at least `least` rows, it takes the place of its operands.
 * Otherwise *out is NULL. */
evtok_status evt_derive_time(evt_context *ctx, evt_draft_column **out, evt_draft *draft,
                             evt_draft_table *table, const evt_derivation *derivation,
                             int64_t least);

/* Add the name of each row's file, without its suffixes. */
evtok_status evt_derive_file_name(evt_context *ctx, evt_draft_column **out, evt_draft *draft,
                                  evt_draft_table *table);

/* `name`, or that with a number, so that no column or field of the table has it. NULL means
 * EVTOK_NO_MEMORY. */
const char *evt_unused_name(evt_context *ctx, evt_arena *arena, const evt_draft_table *table,
                            const char *name);

#endif
