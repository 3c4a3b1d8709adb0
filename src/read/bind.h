/* Matching the columns that a spec names with those that a file has. */
#ifndef EVT_READ_BIND_H
#define EVT_READ_BIND_H

#include "arrow/type.h"
#include "read/file.h"

/* Set the column of each binding. `names` has the file's `n_columns` names. */
evtok_status evt_bind_columns(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                              const char *const *names);

/* Refuse a column whose type cannot serve the use. */
evtok_status evt_check_type(evt_context *ctx, const evt_file *file, size_t use, evt_type type);

#endif
