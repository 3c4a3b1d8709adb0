#include "loader/hf_format.h"

void evt_hf_declare(evt_hf_arrays *out, const evt_filling *batch) {
    evt_tensor_declare(batch->tensors, (void *)&out->use_cache, "use_cache", EVTOK_BOOL,
                       EVT_SCALAR);
    evt_tensor_declare(batch->tensors, (void *)&out->n_items, "num_items_in_batch", EVTOK_INT64,
                       EVT_SCALAR);
}

/* The model shifts its labels by itself, so each goes back to the place of its own token. No row's
 * last token has a target, so none moves into the next row. */
static void to_labels(evtok_tensor *targets) {
    int64_t *labels = targets->data;
    memmove(labels + 1, labels,
            (size_t)(targets->shape[0] * targets->shape[1] - 1) * sizeof *labels);
    labels[0] = EVT_NO_TARGET;
    targets->name = "labels";
}

static bool is_keyword(const char *name, const evt_filling *batch) {
    /* A model keeps packed samples apart by their positions, but only with no mask and no cache. */
    if (strcmp(name, "use_cache") == 0) return batch->packed;
    /* With no target, a mean over the targets would be NaN. The loss is divided by this instead. */
    if (strcmp(name, "num_items_in_batch") == 0)
        return batch->targets == EVTOK_TARGETS_NEXT && batch->n_targets == 0;
    static const char *const others[] = {"input_ids", "attention_mask", "position_ids", "labels",
                                         "label_rows"};
    for (size_t i = 0; i < EVT_COUNT_OF(others); i++) {
        if (strcmp(name, others[i]) == 0) return true;
    }
    return false;
}

void evt_hf_finish(const evt_hf_arrays *arrays, const evt_filling *batch) {
    evt_tensors *tensors = batch->tensors;
    *arrays->use_cache = false;
    *arrays->n_items = 1;
    size_t kept = 0;
    for (evtok_tensor *tensor = tensors->list; tensor < tensors->list + tensors->count; tensor++) {
        if (strcmp(tensor->name, "targets") == 0) to_labels(tensor);
        if (is_keyword(tensor->name, batch)) tensors->list[kept++] = *tensor;
    }
    tensors->count = kept;
}
