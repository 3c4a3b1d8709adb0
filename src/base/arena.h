/* Many small allocations that are freed together. Zeroed means empty. */
#ifndef EVT_BASE_ARENA_H
#define EVT_BASE_ARENA_H

#include "base/memory.h"
#include "base/str.h"

typedef struct {
    struct evt_arena_page *page;
} evt_arena;

/* All three return NULL for EVTOK_NO_MEMORY. Items are zeroed and aligned to 8 bytes. */
void *evt_arena_alloc(evt_context *ctx, evt_arena *arena, size_t count, size_t size);
char *evt_arena_copy(evt_context *ctx, evt_arena *arena, evt_str text); /* Adds a NUL. */
char *evt_arena_printf(evt_context *ctx, evt_arena *arena, const char *format, ...)
    EVT_PRINTF(3, 4);

/* Forget everything, but keep a page for what comes next. */
void evt_arena_reset(evt_arena *arena);
void evt_arena_free(evt_arena *arena);

#endif
