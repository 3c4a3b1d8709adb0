/* The errors for a name that a source's files lack, with advice on what was meant. */
#ifndef EVT_READ_PLAN_ABSENT_H
#define EVT_READ_PLAN_ABSENT_H

#include "read/plan/file.h"

/* `names` are those that the file does have, and `what` describes them, as in "its columns". */
evtok_status evt_refuse_column(evt_context *ctx, const evt_file *file, const evtok_spec *spec,
                               evt_name column, const char *const *names, size_t count,
                               const char *what);

/* For an input of a file that is not JSON, whose keys no cell has. */
evtok_status evt_refuse_unseen(evt_context *ctx, const evt_file *file, const evtok_spec *spec,
                               size_t input);

/* For a path that none of a source's JSON files has. `names` are those that they have. */
evtok_status evt_refuse_path(evt_context *ctx, const evt_file *files, size_t n_files,
                             const evtok_spec *spec, evt_name path, const char *const *names,
                             size_t count);

#endif
