/* Handing what inspection has settled to the tasks of a cluster, which inspect nothing themselves.
 *
 * A file's structs travel as they lie in memory, so a new field of evt_file or of a binding needs
 * no code here unless it is a pointer. */
#ifndef EVT_READ_INSPECT_FILE_SERIALIZE_H
#define EVT_READ_INSPECT_FILE_SERIALIZE_H

#include "read/plan/file.h"
#include "store/serialize.h"

/* What is taken lives in `arena`. `table` is the layout of a lookup's file; with NULL, the file is
 * of one of the sources. */
void evt_inspected_save(evt_serializer *out, const evt_file *file);
evtok_status evt_inspected_take(evt_context *ctx, evt_file *file, const evt_layouts *layouts,
                                const evt_layout *table, evt_arena *arena, evt_deserializer *in);

/* The same for just enough of a source's file to name a place in it. */
void evt_inspected_save_name(evt_serializer *out, const evt_file *file);
evtok_status evt_inspected_take_name(evt_context *ctx, evt_file *file, const evt_layouts *layouts,
                                     evt_arena *arena, evt_deserializer *in);

#endif
