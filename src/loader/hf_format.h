/* A batch as the keywords of a Hugging Face model. */
#ifndef EVT_LOADER_HF_FORMAT_H
#define EVT_LOADER_HF_FORMAT_H

#include "scheme/samples.h"

/* The arrays that only this format has. */
typedef struct {
    bool *use_cache;
    int64_t *n_items;
} evt_hf_arrays;

/* Before the scheme fills the batch, and after. Only the keywords are then left in its list. */
void evt_hf_declare(evt_hf_arrays *out, const evt_filling *batch);
void evt_hf_finish(const evt_hf_arrays *arrays, const evt_filling *batch);

#endif
