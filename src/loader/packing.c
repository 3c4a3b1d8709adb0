/* A bin takes items in input order until it is nearly full, and then the pair of items that fits
 * its gap best. Pairs are needed when the items are of similar sizes: the best single item would
 * leave a gap that is too small for any other. */
#include "loader/packing.h"

#include "base/keyed.h"

#define NONE SIZE_MAX
#define PAIRS_TRIED 24

typedef struct {
    const uint32_t *sizes;
    size_t count;
    evt_keyed *by_size;
    size_t *places; /* Each item's index in `by_size`. */
    /* Union-find links that skip the items already taken. `later` leads to the next free item in
     * input order. `smaller` leads to the next smaller free item, and is indexed by place + 1. */
    size_t *later, *smaller;
    size_t *order, n_placed;
    size_t gap;
} packer;

static size_t skip_taken(size_t *links, size_t at) {
    while (links[at] != at) {
        links[at] = links[links[at]];
        at = links[at];
    }
    return at;
}

static void take(packer *self, size_t item) {
    self->later[item] = item + 1;
    self->smaller[self->places[item] + 1] = self->places[item];
    self->order[self->n_placed++] = item;
    self->gap -= self->sizes[item];
}

/* The largest free item that fits, other than `excluded`; or NONE. */
static size_t best_fit(packer *self, size_t gap, size_t excluded) {
    size_t low = 0, high = self->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (self->by_size[middle].key <= gap) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    size_t above = skip_taken(self->smaller, low);
    if (above > 0 && self->by_size[above - 1].value == excluded)
        above = skip_taken(self->smaller, above - 1);
    return above > 0 ? (size_t)self->by_size[above - 1].value : NONE;
}

static size_t size_of(const packer *self, size_t item) {
    return item == NONE ? 0 : self->sizes[item];
}

/* The first item of the pair that fills the gap best; or NONE if nothing fits. */
static size_t best_opener(packer *self) {
    size_t best = best_fit(self, self->gap, NONE), most = size_of(self, best);
    size_t item = skip_taken(self->later, 0);
    for (size_t tried = 0;
         best != NONE && most < self->gap && item < self->count && tried < PAIRS_TRIED; tried++) {
        size_t size = self->sizes[item];
        size_t filled =
            size <= self->gap ? size + size_of(self, best_fit(self, self->gap - size, item)) : 0;
        if (filled > most) {
            best = item;
            most = filled;
        }
        item = skip_taken(self->later, item + 1);
    }
    return best;
}

static void fill_bin(packer *self, size_t reserve) {
    take(self, skip_taken(self->later, 0));
    for (size_t item = skip_taken(self->later, 0);
         item < self->count && self->sizes[item] + reserve <= self->gap;
         item = skip_taken(self->later, 0))
        take(self, item);
    for (size_t item = best_opener(self); item != NONE; item = best_opener(self))
        take(self, item);
}

static evtok_status pack(evt_context *ctx, packer *self, evt_buffer *ends, evt_buffer *spare,
                         size_t capacity) {
    for (size_t i = 0; i < self->count; i++)
        self->by_size[i] = (evt_keyed){self->sizes[i], i};
    EVT_TRY(evt_sort_keyed(ctx, self->by_size, self->count, spare));
    for (size_t i = 0; i < self->count; i++)
        self->places[self->by_size[i].value] = i;
    for (size_t i = 0; i <= self->count; i++)
        self->later[i] = self->smaller[i] = i;
    /* With 1.5 median items in reserve, the gap that remains holds about two. */
    size_t reserve = self->count > 0 ? 3 * (size_t)self->by_size[self->count / 2].key / 2 : 0;
    while (self->n_placed < self->count) {
        self->gap = capacity;
        fill_bin(self, reserve);
        EVT_TRY(evt_buffer_append(ctx, ends, &self->n_placed, sizeof self->n_placed));
    }
    return EVTOK_OK;
}

evtok_status evt_pack(evt_context *ctx, size_t *order, evt_buffer *ends, const uint32_t *sizes,
                      size_t count, size_t capacity) {
    packer self = {sizes, count, evt_alloc(ctx, count, sizeof(evt_keyed)), .order = order};
    size_t *links = evt_alloc(ctx, 3 * (count + 1), sizeof *links);
    evt_buffer spare = {0};
    evtok_status status = EVTOK_NO_MEMORY;
    if (self.by_size && links) {
        self.places = links;
        self.later = links + count + 1;
        self.smaller = self.later + count + 1;
        status = pack(ctx, &self, ends, &spare, capacity);
    }
    evt_buffer_free(&spare);
    evt_free(links);
    evt_free(self.by_size);
    return status;
}

/* `latest` has the last free item of each size, and `before` the one before each item. `smaller`
 * has union-find links from a size to the largest that has a free item, or to 0. */
static evtok_status take_largest(evt_context *ctx, size_t *order, evt_buffer *ends, size_t *latest,
                                 size_t *smaller, const size_t *before, size_t capacity) {
    for (size_t placed = 0; skip_taken(smaller, capacity) > 0;) {
        for (size_t gap = capacity, size; (size = skip_taken(smaller, gap)) > 0; gap -= size) {
            if (order) order[placed] = latest[size];
            placed++;
            latest[size] = before[latest[size]];
            if (latest[size] == NONE) smaller[size] = size - 1;
        }
        EVT_TRY(evt_buffer_append(ctx, ends, &placed, sizeof placed));
    }
    return EVTOK_OK;
}

evtok_status evt_pack_largest_first(evt_context *ctx, size_t *order, evt_buffer *ends,
                                    const uint32_t *sizes, size_t count, size_t capacity) {
    size_t *latest = evt_alloc(ctx, 2 * (capacity + 1) + count, sizeof *latest);
    if (!latest) return EVTOK_NO_MEMORY;
    size_t *smaller = latest + capacity + 1, *before = smaller + capacity + 1;
    for (size_t size = 0; size <= capacity; size++)
        latest[size] = NONE;
    for (size_t i = 0; i < count; i++) {
        before[i] = latest[sizes[i]];
        latest[sizes[i]] = i;
    }
    smaller[0] = 0;
    for (size_t size = 1; size <= capacity; size++)
        smaller[size] = latest[size] == NONE ? smaller[size - 1] : size;
    evtok_status status = take_largest(ctx, order, ends, latest, smaller, before, capacity);
    evt_free(latest);
    return status;
}
