/* Mappings that one task has freed, kept for the next. The system clears each page that it hands
 * out, at a fault of its own, and for a small task that costs as much as all its work. */
#ifndef EVT_BASE_MEMORY_POOL_H
#define EVT_BASE_MEMORY_POOL_H

#include "base/sizes.h"
#include "evtok.h"

/* Larger mappings get huge pages, whose faults cost little. */
#define EVT_LARGEST_POOLED (8 * EVT_MIB)

/* A mapping of exactly that size, with whatever was left in it, or NULL. */
void *evt_memory_pool_take(evtok_memory_pool *pool, size_t size);

/* Keep a mapping of at most EVT_LARGEST_POOLED, in place of the oldest if the pool is full. */
void evt_memory_pool_give(evtok_memory_pool *pool, void *start, size_t size);

/* Unmap the oldest until the pool holds at most that many bytes. */
void evt_memory_pool_trim(evtok_memory_pool *pool, size_t most);

#endif
