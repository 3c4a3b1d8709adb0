/* Which files the caller's encoding is for. Most encodings accept any bytes, so reading a file in
 * UTF-8 with one would garble it without an error. */
#include "base/utf8.h"
#include "store/decoder.h"
#include "tools/init/draft.h"

#define START_SIZE 32
#define STEP (64 * EVT_KIB)
#define MAX_CHARACTER_SIZE 4

/* The file's first bytes, once it is decoded from `encoding`. */
static evtok_status read_start(evt_context *ctx, evt_buffer *out, const evt_file *file,
                               const char *encoding) {
    evt_decoder decoder;
    evtok_status status = evt_decoder_open(ctx, &decoder, file->path, file->codec, encoding);
    if (status == EVTOK_OK) status = evt_decoder_read(ctx, &decoder, out, START_SIZE);
    evt_decoder_close(&decoder);
    out->size = evt_min(out->size, START_SIZE);
    return status;
}

/* UTF-16 and ISO-2022 can pass for UTF-8, but for their zero bytes and their escapes. */
static bool has_foreign_bytes(evt_str text, bool first) {
    if (first && memchr(text.data, '\0', evt_min(text.size, START_SIZE))) return true;
    for (size_t i = 1; i < text.size; i++) {
        if (text.data[i - 1] == '\x1b' && text.data[i] == '$') return true;
    }
    return false;
}

/* Read until the file ends, or shows that it is not UTF-8. */
static evtok_status scan(evt_context *ctx, evt_misreadings *out, evt_decoder *decoder,
                         evt_buffer *buffer) {
    for (bool first = true;; first = false) {
        size_t kept = buffer->size;
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_decoder_read(ctx, decoder, buffer, STEP));
        if (buffer->size == 0) return EVTOK_OK;
        evt_str text = {buffer->data, buffer->size};
        size_t valid = evt_utf8_valid_size(text), rest = text.size - valid;
        /* A step may end within a character, which the next one completes. */
        if (rest >= MAX_CHARACTER_SIZE || text.size == kept || has_foreign_bytes(text, first)) {
            *out = (evt_misreadings){.utf8 = true};
            return EVTOK_OK;
        }
        for (size_t i = 0; i < valid && !out->requested; i++)
            out->requested = (uint8_t)text.data[i] >= 0x80;
        memmove(buffer->data, text.data + valid, rest);
        buffer->size = rest;
    }
}

static evtok_status scan_file(evt_context *ctx, evt_misreadings *out, const evt_file *file) {
    evt_decoder decoder;
    evt_buffer buffer = {0};
    evtok_status status = evt_decoder_open(ctx, &decoder, file->path, file->codec, "UTF-8");
    /* What has been taken by now is a byte order mark, which overrides any encoding. */
    if (status == EVTOK_OK && decoder.taken == 0) status = scan(ctx, out, &decoder, &buffer);
    evt_decoder_close(&decoder);
    evt_buffer_free(&buffer);
    return status;
}

evtok_status evt_draft_try_encodings(evt_context *ctx, const evt_draft *draft, const evt_file *file,
                                     evt_misreadings *out) {
    EVT_TRY(scan_file(ctx, out, file));
    if (out->utf8 || out->requested) return EVTOK_OK;
    /* Plain ASCII reads the same in most encodings, but not in all. */
    evt_buffer plain = {0}, decoded = {0};
    evtok_status status = read_start(ctx, &plain, file, "UTF-8");
    if (status == EVTOK_OK) status = read_start(ctx, &decoded, file, draft->draft_options.encoding);
    out->requested =
        !evt_str_equal((evt_str){plain.data, plain.size}, (evt_str){decoded.data, decoded.size});
    evt_buffer_free(&plain);
    evt_buffer_free(&decoded);
    return status;
}
