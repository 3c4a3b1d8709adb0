/* What a run's codes stand for. */
#ifndef EVT_DATASET_ENTITIES_H
#define EVT_DATASET_ENTITIES_H

#include "dataset/dataset.h"
#include "scheme/token_visitor.h"

/* Zeroed means none. */
typedef struct {
    const char *run;
    EVT_BUFFER_OF(evt_coded_entity) list; /* By code. */
    evt_arena arena;
} evt_run_entities;

/* The path of a run's lookup within a dataset. NULL means EVTOK_NO_MEMORY. */
char *evt_lookup_path(evt_context *ctx, evt_arena *arena, evt_str run);

/* The reverse: the run's name within such a path. NULL data for any other path. */
evt_str evt_lookup_run(const char *path);

/* One line of a lookup. Its texts live in `arena`. */
evtok_status evt_parse_lookup_line(evt_context *ctx, evt_coded_entity *out, evt_arena *arena,
                                   evt_str line);

/* Replace the contents, unless they are that run's already. Another tool's dataset may have no
 * lookup that can be read; the list is then empty. */
evtok_status evt_run_entities_load(evt_context *ctx, evt_run_entities *out,
                                   const evtok_dataset *dataset, evt_str run);
void evt_run_entities_free(evt_run_entities *entities);

#endif
