/* The lists that a source explodes, and which of them a column's name reaches into. */
#ifndef EVT_SPEC_EXPLODE_H
#define EVT_SPEC_EXPLODE_H

#include "base/arena.h"
#include "spec/source.h"

/* Given only the names of the source's lists, sort them and fill in the rest. */
evtok_status evt_arrange_lists(evt_context *ctx, evt_source *source, evt_arena *arena);

/* The innermost list whose elements the name means, or is a part of; or NULL. */
const evt_exploded *evt_list_behind(const evt_source *source, const char *name);

/* The name with EVT_EACH_ELEMENT after each exploded list in it. `list` is the innermost of those,
 * and may be NULL. A NULL result means EVTOK_NO_MEMORY. */
const char *evt_path_through(evt_context *ctx, evt_arena *arena, const evt_exploded *list,
                             const char *name);

#endif
