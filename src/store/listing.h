/* Finding files. Results are appended to `files` as evt_file_info, sorted by the bytes of their
 * paths, which live in `arena`. */
#ifndef EVT_STORE_LISTING_H
#define EVT_STORE_LISTING_H

#include "base/arena.h"
#include "store/file.h"

/* Every file below `folder`, hidden or not. What is neither a file nor a folder to go into (a
 * broken or looping link, a pipe) is listed as a file of size 0. What a build has staged in a
 * bucket is left out. */
evtok_status evt_list_folder(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                             const char *folder);

/* The same without what is hidden below it. Past `prefix` bytes, a path is the one within `folder`.
 */
evtok_status evt_list_below(evt_context *ctx, evt_buffer *files, size_t *prefix, evt_arena *arena,
                            const char *folder);

/* The data files that `path`, relative to `folder`, stands for. A file stands for itself. A folder
 * stands for the files below it, less those with a name on the way that Spark passes over: one that
 * starts with ".", starts with "_" and has no "=", or ends in "._COPYING_".
 * A glob has *, ?, [a-z] and **, and only `path` can hold them. A name that exists as it is written
 * is no pattern. Links are followed, except back to a folder on the way. What evtok has written is
 * passed over, unless it is named. No match is EVTOK_NOT_FOUND. The folder of a Delta or Iceberg
 * table stands for its live files, if the backend can list them; open those with their `snapshot`.
 * Any other way to a file of such a table, or of Hudi's, is EVTOK_INVALID. */
evtok_status evt_list_matches(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                              const char *folder, const char *path);

/* The same for one path after another, with fewer looks at the folders above them. */
evtok_status evt_list_paths(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                            const char *folder, const char *const *paths, size_t n_paths);

#endif
