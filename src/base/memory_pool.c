#include "base/memory_pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/context.h"

#define MOST_BYTES (64 * EVT_MIB)
#define MOST_MAPPINGS 128

typedef struct {
    void *start;
    size_t size;
} mapping;

struct evtok_memory_pool {
    pthread_mutex_t lock;
    atomic_size_t bytes;
    size_t count;
    mapping kept[MOST_MAPPINGS]; /* The oldest first. */
};

static mapping remove_at(evtok_memory_pool *pool, size_t index) {
    mapping removed = pool->kept[index];
    pool->bytes -= removed.size;
    memmove(&pool->kept[index], &pool->kept[index + 1], (--pool->count - index) * sizeof(mapping));
    return removed;
}

static void unmap_oldest(evtok_memory_pool *pool) {
    mapping oldest = remove_at(pool, 0);
    munmap(oldest.start, oldest.size);
}

void *evt_memory_pool_take(evtok_memory_pool *pool, size_t size) {
    void *start = NULL;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = pool->count; i > 0 && !start; i--) {
        if (pool->kept[i - 1].size == size) start = remove_at(pool, i - 1).start;
    }
    pthread_mutex_unlock(&pool->lock);
    return start;
}

void evt_memory_pool_give(evtok_memory_pool *pool, void *start, size_t size) {
    pthread_mutex_lock(&pool->lock);
    while (pool->count == MOST_MAPPINGS || pool->bytes + size > MOST_BYTES)
        unmap_oldest(pool);
    pool->kept[pool->count++] = (mapping){start, size};
    pool->bytes += size;
    pthread_mutex_unlock(&pool->lock);
}

void evt_memory_pool_trim(evtok_memory_pool *pool, size_t most) {
    if (pool->bytes <= most) return; /* Every allocation asks, so this takes no lock. */
    pthread_mutex_lock(&pool->lock);
    while (pool->bytes > most)
        unmap_oldest(pool);
    pthread_mutex_unlock(&pool->lock);
}

evtok_status evtok_memory_pool_new(evtok_memory_pool **out, evtok_error *error) {
    evt_context ctx = {0};
    *out = calloc(1, sizeof **out);
    if (*out && pthread_mutex_init(&(*out)->lock, NULL) == 0) return EVTOK_OK;
    free(*out);
    *out = NULL;
    return evt_context_end(&ctx, EVT_FAIL(&ctx, EVTOK_NO_MEMORY, "the machine is out of memory"),
                           error);
}

void evtok_memory_pool_free(evtok_memory_pool *pool) {
    if (!pool) return;
    evt_memory_pool_trim(pool, 0);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
