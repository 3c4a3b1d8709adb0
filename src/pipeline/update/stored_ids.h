/* Finding which split of a dataset has an entity, from the ids of its row groups. */
#ifndef EVT_PIPELINE_UPDATE_STORED_IDS_H
#define EVT_PIPELINE_UPDATE_STORED_IDS_H

#include "dataset/dataset.h"

typedef struct evt_stored_ids evt_stored_ids;

/* *out is freed also after a failure. Each worker holds one row group's ids for each split. */
evtok_status evt_stored_ids_new(evt_context *ctx, evt_stored_ids **out,
                                const evtok_dataset *dataset, size_t n_workers);
void evt_stored_ids_free(const evt_context *ctx, evt_stored_ids *ids);

/* The `find` of evt_stored_histories. */
evtok_status evt_stored_ids_find(evt_context *ctx, size_t *split, void *ids, size_t worker,
                                 evt_entity entity, size_t period);

#endif
