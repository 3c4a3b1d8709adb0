#include "arrow/tensors.h"

#include <stdint.h>

#define ALIGNMENT 64

/* Far above any real batch, and low enough that sums cannot overflow. */
#define LARGEST ((double)(SIZE_MAX >> 8))

void evt_tensor_declare(evt_tensors *tensors, void *pointer, const char *name, evtok_element type,
                        evt_dimensions shape) {
    evtok_tensor *tensor = &tensors->list[tensors->count];
    *tensor = (evtok_tensor){name, type, .rank = shape.rank};
    for (int i = 0; i < shape.rank; i++)
        tensor->shape[i] = (int64_t)shape.sizes[i];
    tensors->pointers[tensors->count++] = pointer;
}

static size_t padded_size(const evtok_tensor *tensor) {
    static const size_t widths[] = {[EVTOK_BOOL] = 1,    [EVTOK_INT32] = 4,
                                    [EVTOK_INT64] = 8,   [EVTOK_FLOAT32] = 4,
                                    [EVTOK_FLOAT64] = 8, [EVTOK_STRING] = sizeof(char *)};
    double size = (double)widths[tensor->type];
    for (int i = 0; i < tensor->rank; i++)
        size *= (double)tensor->shape[i];
    return ((size_t)(size < LARGEST ? size : LARGEST) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

evtok_status evt_tensors_allocate(evt_context *ctx, evt_tensors *tensors) {
    size_t total = ALIGNMENT + tensors->spare;
    for (size_t i = 0; i < tensors->count; i++)
        total += padded_size(&tensors->list[i]);
    char *at = evt_buffer_reuse(ctx, &tensors->memory, total);
    if (!at) return EVTOK_NO_MEMORY;
    at += -(uintptr_t)at % ALIGNMENT;
    for (size_t i = 0; i < tensors->count; i++) {
        tensors->list[i].data = at;
        memcpy(tensors->pointers[i], (const void *)&at, sizeof at);
        at += padded_size(&tensors->list[i]);
    }
    return EVTOK_OK;
}
