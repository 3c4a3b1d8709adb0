#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

/* Small, since there may be an arena for each of very many fields. */
#define FIRST_PAGE 128
#define LARGEST_PAGE (128 * EVT_KIB)

/* To ASan a page is one block. For fuzzing, it is told which of the bytes were handed out. */
#ifdef EVT_GUARDED_ARENAS
#include <sanitizer/asan_interface.h>
#define GUARD_SIZE 8
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#define GUARD_SIZE 0
#endif

struct evt_arena_page {
    struct evt_arena_page *older;
    size_t used, size;
    char bytes[];
};

static evtok_status add_page(evt_context *ctx, evt_arena *arena, size_t needed) {
    size_t size = arena->page ? evt_min(2 * arena->page->size, LARGEST_PAGE) : FIRST_PAGE;
    size = evt_max(size, needed);
    struct evt_arena_page *page = evt_alloc(ctx, 1, sizeof *page + size);
    if (!page) return EVTOK_NO_MEMORY;
    *page = (struct evt_arena_page){.older = arena->page, .size = size};
    ASAN_POISON_MEMORY_REGION(page->bytes, size);
    arena->page = page;
    return EVTOK_OK;
}

static char *take(evt_context *ctx, evt_arena *arena, size_t wanted) {
    size_t size = (wanted + GUARD_SIZE + 7) & ~(size_t)7;
    bool fits = arena->page && size <= arena->page->size - arena->page->used;
    if (!fits && add_page(ctx, arena, size) != EVTOK_OK) return NULL;
    char *start = arena->page->bytes + arena->page->used;
    arena->page->used += size;
    ASAN_UNPOISON_MEMORY_REGION(start, wanted);
    return start;
}

void *evt_arena_alloc(evt_context *ctx, evt_arena *arena, size_t count, size_t size) {
    /* The allocator refuses a size this large, with its usual message. */
    size_t total = size > 0 && count > SIZE_MAX / 2 / size ? SIZE_MAX / 2 : count * size;
    char *items = take(ctx, arena, total);
    if (items) memset(items, 0, total);
    return items;
}

char *evt_arena_copy(evt_context *ctx, evt_arena *arena, evt_str text) {
    char *copy = take(ctx, arena, text.size + 1);
    if (!copy) return NULL;
    if (text.size > 0) memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

char *evt_arena_printf(evt_context *ctx, evt_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    size_t room = size < 0 ? SIZE_MAX : (size_t)size + 1;
    char *text = evt_arena_alloc(ctx, arena, room, 1);
    if (!text) return NULL;
    va_start(arguments, format);
    (void)vsnprintf(text, room, format, arguments);
    va_end(arguments);
    return text;
}

static void free_pages(struct evt_arena_page *page) {
    while (page) {
        struct evt_arena_page *older = page->older;
        evt_free(page);
        page = older;
    }
}

void evt_arena_reset(evt_arena *arena) {
    if (!arena->page) return;
    free_pages(arena->page->older);
    arena->page->older = NULL;
    arena->page->used = 0;
    ASAN_POISON_MEMORY_REGION(arena->page->bytes, arena->page->size);
}

void evt_arena_free(evt_arena *arena) {
    free_pages(arena->page);
    arena->page = NULL;
}
