/* Recognizing Delta, Iceberg and Hudi tables, and listing the first two. For src/store alone.
 *
 * Such a table keeps replaced and deleted rows in its folder, and only its log says which files are
 * live. Reading the files as they lie would repeat rows and bring deleted ones back. */
#ifndef EVT_STORE_TABLE_FORMATS_H
#define EVT_STORE_TABLE_FORMATS_H

#include "base/table.h"
#include "store/snapshot.h"

/* Fail with EVTOK_INVALID if any folder above `file` is such a table. `checked` remembers folders
 * from one call to the next. `snapshot` is the listing that found the file, or NULL. */
evtok_status evt_refuse_table_formats(evt_context *ctx, evt_table *checked,
                                      const evt_snapshot *snapshot, const char *file);

/* If the backend reads such tables and `folder` is one, append its live files to `files`, as
 * evt_file_info whose strings live in `arena`, and set `found`. */
evtok_status evt_list_lake_folder(evt_context *ctx, bool *found, evt_buffer *files,
                                  evt_arena *arena, const evt_snapshot *snapshot,
                                  const char *folder);

/* The same if `file` is one of Iceberg's metadata files, each of which is a version of its table.
 */
evtok_status evt_list_lake_version(evt_context *ctx, bool *found, evt_buffer *files,
                                   evt_arena *arena, const char *file);

#endif
