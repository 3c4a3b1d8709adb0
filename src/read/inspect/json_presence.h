/* Checking that JSON files, JSON in cells and lists of keys have the paths that the spec declares.
 * No header lists those, and any record may lack any key, so a typo would otherwise give a column
 * that is always missing. */
#ifndef EVT_READ_INSPECT_JSON_PRESENCE_H
#define EVT_READ_INSPECT_JSON_PRESENCE_H

#include "read/plan/file.h"

/* Settle the file's framing, and bind its inputs by what its first records have. */
evtok_status evt_json_bind(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                           evt_arena *arena);

/* Look for such paths in a table in memory now, while its stream can still be rewound. */
evtok_status evt_search_given(evt_context *ctx, evt_file *file);

/* Fail if a declared path is in no record of a source's files, which are read until it is found. If
 * `warnings` is given, warn instead; the caller must then be on the thread that began the call. */
evtok_status evt_json_check_paths(evt_context *ctx, evt_file *files, size_t count,
                                  const evtok_spec *spec, const evtok_options *warnings);

#endif
