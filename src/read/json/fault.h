/* Saying what is wrong with a record. */
#ifndef EVT_READ_JSON_FAULT_H
#define EVT_READ_JSON_FAULT_H

#include "read/json/walk.h"

/* The error for the walk's fault, which is in `text` or at its end. `place` names the file and the
 * line. `skippable` says whether `on_invalid: skip` would get past it. */
evtok_status evt_json_refuse(evt_context *ctx, const evt_json_walk *walk, evt_str text,
                             const char *place, bool skippable);

#endif
