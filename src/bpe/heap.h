/* A binary heap in a buffer. The smallest entry comes first: by `major`, then by `minor`. */
#ifndef EVT_BPE_HEAP_H
#define EVT_BPE_HEAP_H

#include "base/buffer.h"

typedef struct {
    uint64_t major, minor;
    uint32_t item;
} evt_heap_entry;

static inline bool evt_heap_precedes(const evt_heap_entry *a, const evt_heap_entry *b) {
    return a->major != b->major ? a->major < b->major : a->minor < b->minor;
}

static inline evtok_status evt_heap_push(evt_context *ctx, evt_buffer *heap, evt_heap_entry entry) {
    size_t at = heap->size / sizeof entry;
    if (!evt_buffer_extend(ctx, heap, sizeof entry)) return EVTOK_NO_MEMORY;
    evt_heap_entry *entries = heap->data;
    for (; at > 0 && evt_heap_precedes(&entry, &entries[(at - 1) / 2]); at = (at - 1) / 2)
        entries[at] = entries[(at - 1) / 2];
    entries[at] = entry;
    return EVTOK_OK;
}

/* The heap is not empty. */
static inline evt_heap_entry evt_heap_pop(evt_buffer *heap) {
    evt_heap_entry *entries = heap->data;
    heap->size -= sizeof *entries;
    size_t count = heap->size / sizeof *entries, at = 0;
    evt_heap_entry first = entries[0], last = entries[count];
    for (size_t child = 1; child < count; child = 2 * at + 1) {
        if (child + 1 < count && evt_heap_precedes(&entries[child + 1], &entries[child])) child++;
        if (!evt_heap_precedes(&entries[child], &last)) break;
        entries[at] = entries[child];
        at = child;
    }
    entries[at] = last;
    return first;
}

#endif
