/* Finding what each source stands for: files, or a table that the caller gives. */
#ifndef EVT_READ_SOURCES_H
#define EVT_READ_SOURCES_H

#include "read/file.h"

/* Append an evt_file for each, by source and then by name. What they point to lives in `arena`.
 * With `given_only`, paths are ignored, and a source that is given no table has no file. */
evtok_status evt_list_sources(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                              const evt_layouts *layouts, const evtok_options *options,
                              bool given_only);

#endif
