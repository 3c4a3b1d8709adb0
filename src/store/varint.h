/* Numbers in as few bytes as they need: seven bits in each, the lowest first, and the top bit set
 * in all but the last. */
#ifndef EVT_STORE_VARINT_H
#define EVT_STORE_VARINT_H

#include "base/buffer.h"
#include "base/str.h"

#define EVT_VARINT_SIZE 10

/* Write at most EVT_VARINT_SIZE bytes, and return their end. */
static inline uint8_t *evt_put_varint(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out = (uint8_t)value;
    return out + 1;
}

static inline evtok_status evt_varint_append(evt_context *ctx, evt_buffer *out, uint64_t number) {
    EVT_TRY(evt_buffer_reserve(ctx, out, EVT_VARINT_SIZE));
    uint8_t *start = out->data;
    out->size = (size_t)(evt_put_varint(start + out->size, number) - start);
    return EVTOK_OK;
}

/* Take one off the front of `bytes`. False if there is no whole one. */
static inline bool evt_varint_take(evt_str *bytes, uint64_t *number) {
    *number = 0;
    for (size_t i = 0; i < evt_min(bytes->size, EVT_VARINT_SIZE); i++) {
        uint8_t byte = (uint8_t)bytes->data[i];
        *number |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte & 0x80) continue;
        *bytes = (evt_str){bytes->data + i + 1, bytes->size - i - 1};
        return true;
    }
    return false;
}

/* The same two for a string, which follows its size. */
static inline evtok_status evt_varint_append_str(evt_context *ctx, evt_buffer *out, evt_str text) {
    EVT_TRY(evt_varint_append(ctx, out, text.size));
    return evt_buffer_append(ctx, out, text.data, text.size);
}

static inline bool evt_varint_take_str(evt_str *bytes, evt_str *text) {
    uint64_t size;
    if (!evt_varint_take(bytes, &size) || size > bytes->size) return false;
    *text = (evt_str){bytes->data, size};
    *bytes = (evt_str){bytes->data + size, bytes->size - size};
    return true;
}

#endif
