#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory_pool.h"

/* Large blocks are mapped directly. malloc keeps freed memory in each thread's own pool, where it
 * would count towards the process's size but not towards the cap. Sanitizers only see malloc. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(EVT_MALLOC_ONLY)
#define MAP_FROM SIZE_MAX
#else
#define MAP_FROM (256 * EVT_KIB)
#endif

#define LARGEST_IN_REGION (8 * EVT_KIB)
#define HUGE_PAGE (2 * EVT_MIB)
#define MAX_SIZE (SIZE_MAX / 4)

typedef struct {
    _Alignas(16) size_t size; /* With the header. 0: it is part of a region. */
    evt_memory *memory;
} header;

_Static_assert(sizeof(header) == EVT_ALLOC_OVERHEAD, "the overhead is the header");

/* Faults on small pages take a sixth of a build's time, and more in a virtual machine. */
static void ask_for_huge_pages(void *start, size_t size) {
#ifdef MADV_HUGEPAGE
    if (size >= HUGE_PAGE) (void)madvise(start, size, MADV_HUGEPAGE); /* Only advice. */
#else
    (void)start;
    (void)size;
#endif
}

static bool is_pooled(const evt_memory *memory, size_t size) {
    return memory && memory->pool && size <= EVT_LARGEST_POOLED;
}

static void *map_pages(const evt_memory *memory, size_t size, bool zeroed) {
    void *start = is_pooled(memory, size) ? evt_memory_pool_take(memory->pool, size) : NULL;
    if (start) return zeroed ? memset(start, 0, size) : start;
    start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return NULL;
    ask_for_huge_pages(start, size);
    return start;
}

static void unmap_pages(const evt_memory *memory, void *start, size_t size) {
    if (is_pooled(memory, size)) {
        evt_memory_pool_give(memory->pool, start, size);
    } else {
        munmap(start, size);
    }
}

/* What a block really takes. Mapped ones are whole pages of any size that systems use. */
static size_t footprint(size_t size) {
    const size_t page = 64 * EVT_KIB;
    return size < MAP_FROM ? size : (size + page - 1) / page * page;
}

evtok_status evt_memory_reserve(evt_context *ctx, size_t size) {
    evt_memory *memory = ctx->memory;
    if (!memory) return EVTOK_OK;
    size_t used = atomic_load(&memory->used);
    do {
        if (memory->cap > 0 && used + size > memory->cap) {
            evt_set_error(ctx, "the memory cap of %s is too small for this data; raise --memory",
                          evt_size(memory->cap).text);
            ctx->cause = EVT_CAUSE_CAP_REACHED;
            return EVTOK_NO_MEMORY;
        }
    } while (!atomic_compare_exchange_weak(&memory->used, &used, used + size));
    /* The pool may hold only what the cap has to spare. */
    if (memory->pool) evt_memory_pool_trim(memory->pool, evt_memory_left(ctx));
    return EVTOK_OK;
}

void evt_memory_release(evt_context *ctx, size_t size) {
    if (ctx->memory) atomic_fetch_sub(&ctx->memory->used, size);
}

size_t evt_memory_left(const evt_context *ctx) {
    if (!ctx->memory || ctx->memory->cap == 0) return SIZE_MAX;
    return ctx->memory->cap - atomic_load(&ctx->memory->used);
}

static void *out_of_memory(evt_context *ctx) {
    evt_set_error(ctx, "the machine is out of memory; set a lower cap with --memory");
    return NULL;
}

static bool is_made_to_fail(evt_memory *memory) {
    return memory && atomic_fetch_add(&memory->allocations, 1) + 1 == memory->fail_at;
}

/* NULL if the block is not for the region. Sanitizers would not see its bounds. */
static void *cut_from(evt_region *region, size_t size) {
    size_t total = (size + 2 * sizeof(header) - 1) / sizeof(header) * sizeof(header);
    if (MAP_FROM == SIZE_MAX || total > evt_min(region->left, LARGEST_IN_REGION)) return NULL;
    header *block = (header *)(void *)region->next;
    region->next += total;
    region->left -= total;
    *block = (header){0};
    return block + 1;
}

static void *allocate(evt_context *ctx, size_t count, size_t size, bool zeroed) {
    if (size > 0 && count > MAX_SIZE / size) return out_of_memory(ctx);
    if (is_made_to_fail(ctx->memory)) return out_of_memory(ctx);
    void *cut = ctx->region ? cut_from(ctx->region, count * size) : NULL;
    if (cut) return zeroed ? memset(cut, 0, count * size) : cut;

    size_t total = footprint(count * size + sizeof(header));
    if (evt_memory_reserve(ctx, total) != EVTOK_OK) return NULL;
    header *block = total >= MAP_FROM ? map_pages(ctx->memory, total, zeroed) : malloc(total);
    if (!block) {
        evt_memory_release(ctx, total);
        return out_of_memory(ctx);
    }
    if (zeroed && total < MAP_FROM) memset(block, 0, total);
    *block = (header){total, ctx->memory};
    return block + 1;
}

void *evt_alloc(evt_context *ctx, size_t count, size_t size) {
    return allocate(ctx, count, size, false);
}

void *evt_alloc_zeroed(evt_context *ctx, size_t count, size_t size) {
    return allocate(ctx, count, size, true);
}

#ifdef MREMAP_MAYMOVE
/* Moving pages copies nothing, and never holds the old block and the new one at once. */
static void *remap(evt_context *ctx, header *block, size_t size) {
    if (size > MAX_SIZE || is_made_to_fail(ctx->memory)) return out_of_memory(ctx);
    size_t total = footprint(size + sizeof(header)), added = total - block->size;
    if (evt_memory_reserve(ctx, added) != EVTOK_OK) return NULL;
    header *moved = mremap(block, block->size, total, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) {
        evt_memory_release(ctx, added);
        return out_of_memory(ctx);
    }
    ask_for_huge_pages(moved, total);
    moved->size = total;
    return moved + 1;
}
#endif

void *evt_enlarge(evt_context *ctx, void *data, size_t used, size_t size) {
    if (!data) return evt_alloc(ctx, size, 1);
#ifdef MREMAP_MAYMOVE
    header *block = (header *)data - 1;
    /* A copy into pooled pages is quicker than faults on new ones, but needs room for both. */
    bool copy = is_pooled(ctx->memory, size) && evt_memory_left(ctx) > 2 * EVT_LARGEST_POOLED;
    if (block->size >= MAP_FROM && block->memory == ctx->memory && !copy)
        return remap(ctx, block, size);
#endif
    void *moved = evt_alloc(ctx, size, 1);
    if (!moved) return NULL;
    memcpy(moved, data, used);
    evt_free(data);
    return moved;
}

void evt_free(void *data) {
    if (!data) return;
    header *block = (header *)data - 1;
    header facts = *block;
    if (facts.size == 0) return;
    if (facts.size >= MAP_FROM) {
        unmap_pages(facts.memory, block, facts.size);
    } else {
        free(block);
    }
    if (facts.memory) atomic_fetch_sub(&facts.memory->used, facts.size);
}

void evtok_text_free(char *text) {
    evt_free(text);
}

evt_short_text evt_size(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    unsigned power = 0;
    while (power < 4 && bytes >> (10 * (power + 1)) > 0)
        power++;
    /* In tenths, since "%.1f" would follow the locale. */
    uint64_t tenths = (uint64_t)((double)bytes * 10 / (double)(UINT64_C(1) << (10 * power)) + 0.5);
    evt_short_text out;
    if (tenths % 10 == 0) {
        (void)snprintf(out.text, sizeof out.text, "%" PRIu64 " %s", tenths / 10, units[power]);
    } else {
        (void)snprintf(out.text, sizeof out.text, "%" PRIu64 ".%d %s", tenths / 10,
                       (int)(tenths % 10), units[power]);
    }
    return out;
}
