/* A batch's rows and cells, where its file is JSON. */
#ifndef EVT_READ_JSON_CELLS_H
#define EVT_READ_JSON_CELLS_H

#include "read/batch.h"

/* Scan the next rows of the piece into the batch's `cells`, as the text of their values. */
evtok_status evt_json_advance(evt_context *ctx, evt_batch *batch);

/* The selected values of an input as plain cells. An object or a list is an error. */
evtok_status evt_json_input(evt_context *ctx, const evt_batch *batch, size_t input,
                            const evt_selection *selection, evt_vector *out);

#endif
