/* Paths, as text. */
#ifndef EVT_STORE_PATH_H
#define EVT_STORE_PATH_H

#include "base/arena.h"

/* These return NULL for EVTOK_NO_MEMORY. */

/* `path` itself if it is absolute or a URI, or if `folder` is NULL or empty. A URI comes out
 * with its "." and ".." worked out. */
char *evt_path_join(evt_context *ctx, evt_arena *arena, const char *folder, const char *path);

/* The folder that holds `path`; "." for a bare name. */
char *evt_path_parent(evt_context *ctx, evt_arena *arena, const char *path);

/* A hidden sibling: "a/b" and ".x" give "a/.b.x". */
char *evt_path_hidden(evt_context *ctx, evt_arena *arena, const char *path, const char *suffix);

/* Without trailing slashes; "/" and "s3://" stay. */
evt_str evt_path_trim(evt_str path);

/* The part after the last slash. */
const char *evt_path_name(const char *path);

/* Whether it starts with a scheme and "://". */
bool evt_path_is_uri(const char *path);

#endif
