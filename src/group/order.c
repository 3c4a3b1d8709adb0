/* One stable counting pass over the hash leaves most bins with a single entity. Where the input was
 * in time order, or nearly so, one more pass finishes such a bin. The rest take a merge sort. */
#include "group/order.h"

#define SHORT_RUN 12
#define MOVES_EACH 4
#define MAX_BINS ((size_t)1 << 16)

typedef const evt_record *item;

static inline bool is_earlier(item a, item b) {
    return a->time != b->time ? a->time < b->time : a->origin < b->origin;
}

/* `layouts` is NULL if the two are known to be of one entity. */
static inline bool comes_before(item a, item b, const evt_layouts *layouts) {
    if (!layouts) return is_earlier(a, b);
    if (a->hash != b->hash) return a->hash < b->hash;
    if (!evt_same_entity(a, b, layouts))
        return evt_entity_compare(evt_record_entity(a, layouts), evt_record_entity(b, layouts)) < 0;
    return is_earlier(a, b);
}

static void insertion_sort(item *items, size_t count, const evt_layouts *layouts) {
    for (size_t i = 1; i < count; i++) {
        item moving = items[i];
        size_t at = i;
        for (; at > 0 && comes_before(moving, items[at - 1], layouts); at--)
            items[at] = items[at - 1];
        items[at] = moving;
    }
}

/* Merge the sorted items before `middle` with those from it on. */
static void merge(item *items, size_t middle, size_t count, item *spare,
                  const evt_layouts *layouts) {
    if (!comes_before(items[middle], items[middle - 1], layouts)) return;
    memcpy((void *)spare, (const void *)items, middle * sizeof(item));
    size_t left = 0, right = middle, out = 0;
    while (left < middle && right < count) {
        bool from_right = comes_before(items[right], spare[left], layouts);
        items[out++] = from_right ? items[right++] : spare[left++];
    }
    memcpy((void *)(items + out), (const void *)(spare + left), (middle - left) * sizeof(item));
}

static bool is_one_entity(const item *items, size_t count, const evt_layouts *layouts) {
    for (size_t i = 1; i < count; i++) {
        if (!evt_same_entity(items[0], items[i], layouts)) return false;
    }
    return true;
}

/* Sort one entity's records by insertion. False if they turn out to be far from their places. */
static bool settle(item *items, size_t count) {
    size_t moves = 0;
    int64_t latest = items[0]->time;
    for (size_t i = 1; i < count; i++) {
        item moving = items[i];
        if (moving->time > latest) {
            latest = moving->time;
            continue;
        }
        size_t at = i;
        for (; at > 0 && is_earlier(moving, items[at - 1]); at--)
            items[at] = items[at - 1];
        items[at] = moving;
        moves += i - at;
        if (moves > MOVES_EACH * (i + SHORT_RUN)) return false;
    }
    return true;
}

static evtok_status merge_sort(evt_context *ctx, item *items, size_t count, item *spare,
                               const evt_layouts *layouts) {
    if (is_one_entity(items, count, layouts)) {
        if (settle(items, count)) return EVTOK_OK;
        layouts = NULL;
    }
    for (size_t start = 0; start < count; start += SHORT_RUN)
        insertion_sort(items + start, evt_min(SHORT_RUN, count - start), layouts);
    for (size_t width = SHORT_RUN; width < count; width *= 2) {
        if (count > MAX_BINS) EVT_TRY(evt_check_cancel(ctx));
        for (size_t start = 0; start + width < count; start += 2 * width)
            merge(items + start, width, evt_min(2 * width, count - start), spare, layouts);
    }
    return EVTOK_OK;
}

evtok_status evt_sort_records(evt_context *ctx, evt_sorter *sorter, evt_buffer *records,
                              uint64_t first_hash, uint64_t last_hash, const evt_layouts *layouts) {
    size_t count = records->size / sizeof(item);
    if (count < 2) return EVTOK_OK;
    int shift = 0;
    while ((last_hash - first_hash) >> shift >= evt_min(count / 2 + 1, MAX_BINS))
        shift++;
    size_t n_bins = (size_t)((last_hash - first_hash) >> shift) + 1;

    item *from = (item *)records->data;
    item *to = (item *)evt_buffer_reuse(ctx, &sorter->spare, records->size);
    size_t *ends = evt_buffer_reuse(ctx, &sorter->bins, (n_bins + 1) * sizeof *ends);
    if (!to || !ends) return EVTOK_NO_MEMORY;
    memset(ends, 0, sorter->bins.size);
    for (size_t i = 0; i < count; i++)
        ends[((from[i]->hash - first_hash) >> shift) + 1]++;
    /* A giant's records outgrow the cache, so that one more pass over them is worth saving. */
    if (ends[((from[0]->hash - first_hash) >> shift) + 1] == count)
        return merge_sort(ctx, from, count, to, layouts);
    for (size_t bin = 0; bin < n_bins; bin++)
        ends[bin + 1] += ends[bin];
    for (size_t i = 0; i < count; i++)
        to[ends[(from[i]->hash - first_hash) >> shift]++] = from[i];

    for (size_t bin = 0, start = 0; bin < n_bins; start = ends[bin++]) {
        if (ends[bin] - start < 2) continue;
        EVT_TRY(merge_sort(ctx, to + start, ends[bin] - start, from, layouts));
    }
    evt_buffer sorted = sorter->spare;
    sorter->spare = *records;
    *records = sorted;
    return EVTOK_OK;
}

void evt_sorter_free(evt_sorter *sorter) {
    evt_buffer_free(&sorter->spare);
    evt_buffer_free(&sorter->bins);
}
