/* The one allocator. It counts against the cap, and can be made to fail in tests.
 *
 * A function that returns NULL has set the context's message; its caller returns EVTOK_NO_MEMORY.
 * Memory is aligned to 16 bytes, and must be freed before its evt_memory goes away. */
#ifndef EVT_BASE_MEMORY_H
#define EVT_BASE_MEMORY_H

#include <stdatomic.h>

#include "base/context.h"
#include "base/sizes.h"

/* What each allocation takes beyond its size. Ask for this much less to fill whole pages. */
#define EVT_ALLOC_OVERHEAD 16

struct evt_memory {
    size_t cap; /* 0: none. */
    atomic_size_t used;
    atomic_size_t allocations; /* How many have been asked for. */
    size_t fail_at;            /* For tests: the allocation with this number, from 1, fails. */
    evtok_memory_pool *pool;   /* May be NULL. */
};

/* Room for `count` items of `size` bytes, zeroed or not. A count of 0 is fine. */
void *evt_alloc(evt_context *ctx, size_t count, size_t size);
void *evt_alloc_zeroed(evt_context *ctx, size_t count, size_t size);

/* Grow a block to `size` bytes, keeping its first `used`. `data` may be NULL. After a failure it is
 * unchanged, and still the caller's. */
void *evt_enlarge(evt_context *ctx, void *data, size_t used, size_t size);

void evt_free(void *data);

/* Count memory that something else allocates, such as a backend's reader. */
evtok_status evt_memory_reserve(evt_context *ctx, size_t size);
void evt_memory_release(evt_context *ctx, size_t size);

/* SIZE_MAX if there is none. */
static inline size_t evt_memory_cap(const evt_context *ctx) {
    return ctx->memory && ctx->memory->cap > 0 ? ctx->memory->cap : SIZE_MAX;
}

/* What is left under the cap; SIZE_MAX without one. */
size_t evt_memory_left(const evt_context *ctx);

/* A short string that is returned by value, for use as a printf argument. */
typedef struct {
    char text[32];
} evt_short_text;

/* A size for people, such as "1.5 GiB". */
evt_short_text evt_size(uint64_t bytes);

#endif
