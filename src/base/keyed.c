#include "base/keyed.h"

#define FEW 16

static void insertion_sort(evt_keyed *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        evt_keyed moving = items[i];
        size_t at = i;
        for (; at > 0 && moving.key < items[at - 1].key; at--)
            items[at] = items[at - 1];
        items[at] = moving;
    }
}

static void merge_sort(evt_keyed *items, size_t count, evt_keyed *spare) {
    if (count <= FEW) {
        insertion_sort(items, count);
        return;
    }
    size_t half = count / 2;
    merge_sort(items, half, spare);
    merge_sort(items + half, count - half, spare);
    if (items[half - 1].key <= items[half].key) return;

    memcpy(spare, items, half * sizeof *items);
    size_t left = 0, right = half, out = 0;
    while (left < half && right < count) {
        bool later = items[right].key < spare[left].key;
        items[out++] = later ? items[right] : spare[left];
        right += later;
        left += !later;
    }
    memcpy(items + out, spare + left, (half - left) * sizeof *items);
}

evtok_status evt_sort_keyed(evt_context *ctx, evt_keyed *items, size_t count, evt_buffer *spare) {
    if (count > FEW && !evt_buffer_reuse(ctx, spare, count / 2 * sizeof *items))
        return EVTOK_NO_MEMORY;
    merge_sort(items, count, spare->data);
    return EVTOK_OK;
}

size_t evt_search_keyed(const evt_keyed *items, size_t count, uint64_t key) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (items[middle].key < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}
