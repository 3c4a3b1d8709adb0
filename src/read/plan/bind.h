/* Matching the columns that a spec names with those that a file has. */
#ifndef EVT_READ_PLAN_BIND_H
#define EVT_READ_PLAN_BIND_H

#include "read/plan/file.h"

/* Fill in the file's `inputs`, and check that each column's type suits its use. `names` has the
 * file's `n_columns` names, and `schema` their types (NULL for text). The bindings point into
 * `arena`. */
evtok_status evt_bind_columns(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                              const char *const *names, const struct ArrowSchema *schema,
                              evt_arena *arena);

/* The same for a JSON file, whose inputs are bound to their paths and have `seen` set. A Hive
 * folder supplies any that it can of those not seen. If the source has lookups, `known` lists the
 * paths of the first records. */
evtok_status evt_bind_paths(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                            const evt_table *known, evt_arena *arena);

#endif
