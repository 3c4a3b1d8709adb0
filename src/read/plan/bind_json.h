/* Dividing the paths of a JSON file's inputs between the scanner, which finds a plain path in the
 * one pass that validates a record, and the unnester, which follows the rest. */
#ifndef EVT_READ_PLAN_BIND_JSON_H
#define EVT_READ_PLAN_BIND_JSON_H

#include "read/plan/file.h"

/* Bind each input to its path, and mark the file as `nested` if any needs the unnester. */
evtok_status evt_divide_json_paths(evt_context *ctx, evt_file *file, evt_arena *arena);

/* Bind an input to the elements of an exploded list, if it is in one that is written as JSON. The
 * list must be bound already. */
bool evt_bind_in_json_list(evt_file *file, size_t input);

#endif
