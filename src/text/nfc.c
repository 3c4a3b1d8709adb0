#include "text/nfc.h"

#include <utf8proc.h>

/* A character never decomposes into more code points than this for each of its bytes. */
#define MAX_EXPANSION 2

evtok_status evt_nfc(evt_context *ctx, evt_buffer *out, evt_str text) {
    const utf8proc_option_t form = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    /* utf8proc_map() would do both steps, but allocates outside the memory cap. */
    size_t room = MAX_EXPANSION * text.size;
    utf8proc_int32_t *points = evt_buffer_reuse(ctx, out, (room + 1) * sizeof *points);
    if (!points) return EVTOK_NO_MEMORY;
    utf8proc_ssize_t size =
        utf8proc_decompose((const utf8proc_uint8_t *)text.data, (utf8proc_ssize_t)text.size, points,
                           (utf8proc_ssize_t)room, form);
    if (size > (utf8proc_ssize_t)room) size = UTF8PROC_ERROR_OVERFLOW;
    if (size >= 0) size = utf8proc_reencode(points, size, form);
    if (size < 0) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "cannot normalize '%.*s': %s", evt_str_shown(text),
                        text.data, utf8proc_errmsg(size));
    }
    out->size = (size_t)size;
    return EVTOK_OK;
}
