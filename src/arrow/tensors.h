/* The arrays of a batch. They are declared first, and then share one block of memory. */
#ifndef EVT_ARROW_TENSORS_H
#define EVT_ARROW_TENSORS_H

#include "base/buffer.h"

#define EVT_MAX_TENSORS 48

typedef struct {
    evtok_tensor list[EVT_MAX_TENSORS];
    size_t count;
    void *pointers[EVT_MAX_TENSORS]; /* Where each one's address is to be put. */
    size_t spare;                    /* Further bytes that are wanted, for the texts of strings. */
    evt_buffer memory;               /* May have been used before. */
} evt_tensors;

typedef struct {
    int rank;
    size_t sizes[3];
} evt_dimensions;

#define EVT_SCALAR ((evt_dimensions){0, {0}})

static inline evt_dimensions evt_vector_of(size_t size) {
    return (evt_dimensions){1, {size}};
}

static inline evt_dimensions evt_matrix_of(size_t rows, size_t columns) {
    return (evt_dimensions){2, {rows, columns}};
}

/* `pointer` is the address of a pointer to its elements, which allocating sets. */
void evt_tensor_declare(evt_tensors *tensors, void *pointer, const char *name, evtok_element type,
                        evt_dimensions shape);

/* The elements are not set. The spare bytes are the last of `memory`. */
evtok_status evt_tensors_allocate(evt_context *ctx, evt_tensors *tensors);

#endif
