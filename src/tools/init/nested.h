/* What the files that unfold a table's nested values share. */
#ifndef EVT_TOOLS_INIT_NESTED_H
#define EVT_TOOLS_INIT_NESTED_H

#include "tools/init/draft.h"

/* json_cells.c: add a column for each path within cells that hold JSON. */
evtok_status evt_open_json_cells(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                 bool *changed);

/* keyed_lists.c: if the `elements` of a list are pairs of a key and a value, give the table a
 * column for each key in place of the list's. */
evtok_status evt_pick_by_keys(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                              const char *list, const evt_draft_table *elements, bool *changed);

#endif
