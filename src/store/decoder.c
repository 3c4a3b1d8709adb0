#include "store/decoder.h"

#include <errno.h>

#define START_SIZE 256
#define RAW_STEP (64 * EVT_KIB)
#define MAX_NAME_SIZE 64
#define MAX_HELD_SIZE 8
#define NEVER_UTF8 '\xff'

static const struct {
    evt_str bytes;
    const char *encoding;
} marks[] = {
    {{"\xef\xbb\xbf", 3}, "UTF-8"},    {{"\xff\xfe\0\0", 4}, "UTF-32LE"},
    {{"\0\0\xfe\xff", 4}, "UTF-32BE"}, {{"\xff\xfe", 2}, "UTF-16LE"},
    {{"\xfe\xff", 2}, "UTF-16BE"},
};

/* ---- Names ---- */

typedef struct {
    char text[MAX_NAME_SIZE];
} bare_name;

static bare_name without_dashes(const char *name) {
    bare_name bare = {""};
    for (size_t size = 0; *name && size + 1 < sizeof bare.text; name++) {
        if (*name != '-' && *name != '_') bare.text[size++] = *name;
    }
    return bare;
}

static bool is_named(const char *name, const char *bare) {
    return evt_str_equal_folded(evt_str_of(without_dashes(name).text), evt_str_of(bare));
}

static bool is_utf8(const char *name) {
    return is_named(name, "utf8") || is_named(name, "utf8sig");
}

/* Python spells some names with dashes that iconv does not know, as in latin-1. */
static bool open_converter(iconv_t *out, const char *name) {
    bare_name bare = without_dashes(name);
    /* To iconv, a name of only punctuation means the locale's, and a slash starts options. */
    bool has_word = (name[0] | 0x20) >= 'a' && (name[0] | 0x20) <= 'z';
    if ((!has_word && !evt_is_digit(name[0])) || strchr(name, '/')) return false;
    *out = iconv_open("UTF-8", name);
    if ((intptr_t)*out == -1) *out = iconv_open("UTF-8", bare.text);
    return (intptr_t)*out != -1;
}

bool evt_encoding_is_known(const char *name) {
    iconv_t converter;
    if (is_utf8(name)) return true;
    if (!open_converter(&converter, name)) return false;
    iconv_close(converter);
    return true;
}

/* ---- Reading ---- */

static evt_str pending(const evt_decoder *decoder) {
    return (evt_str){(char *)decoder->raw.data + decoder->taken,
                     decoder->raw.size - decoder->taken};
}

static evtok_status read_input(evt_context *ctx, evt_decoder *decoder, evt_buffer *out,
                               size_t size) {
    size_t got = 0;
    EVT_TRY(evt_buffer_reserve(ctx, out, size));
    EVT_TRY(evt_input_read(ctx, decoder->input, (char *)out->data + out->size,
                           evt_min(size, decoder->unread), &got));
    decoder->unread -= got;
    out->size += got;
    decoder->input_ended = got < size;
    return EVTOK_OK;
}

/* Have `size` bytes pending, unless the file ends first. */
static evtok_status fill(evt_context *ctx, evt_decoder *decoder, size_t size) {
    evt_buffer *raw = &decoder->raw;
    size_t left = raw->size - decoder->taken;
    if (left >= size || decoder->input_ended) return EVTOK_OK;
    if (left > 0) memmove(raw->data, pending(decoder).data, left);
    raw->size = left;
    decoder->taken = 0;
    return read_input(ctx, decoder, raw, size - left);
}

static evtok_status settle(evt_context *ctx, evt_decoder *decoder, const char *encoding) {
    decoder->encoding = encoding ? encoding : "UTF-8";
    if (is_utf8(decoder->encoding)) return EVTOK_OK;
    decoder->converts = open_converter(&decoder->converter, encoding);
    if (decoder->converts) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "this system cannot read %s; save '%s' as UTF-8", encoding,
                    decoder->path);
}

static evtok_status pass_on(evt_context *ctx, evt_decoder *decoder, evt_buffer *out, size_t size) {
    evt_str ready = pending(decoder);
    if (ready.size == 0) return read_input(ctx, decoder, out, size);
    ready.size = evt_min(size, ready.size);
    decoder->taken += ready.size;
    return evt_buffer_append(ctx, out, ready.data, ready.size);
}

/* A converter for Hebrew or Vietnamese holds a letter back, in case an accent follows it. */
static evtok_status flush(evt_context *ctx, evt_decoder *decoder, evt_buffer *out) {
    size_t room = MAX_HELD_SIZE;
    EVT_TRY(evt_buffer_reserve(ctx, out, room));
    char *to = (char *)out->data + out->size;
    (void)iconv(decoder->converter, NULL, NULL, &to, &room);
    out->size += MAX_HELD_SIZE - room;
    return EVTOK_OK;
}

static evtok_status convert(evt_context *ctx, evt_decoder *decoder, evt_buffer *out, size_t size) {
    if (pending(decoder).size < START_SIZE) EVT_TRY(fill(ctx, decoder, RAW_STEP));
    size_t room = size + EVT_DECODER_SLACK - 1, left = pending(decoder).size;
    EVT_TRY(evt_buffer_reserve(ctx, out, room + 1));
    char *from = (char *)decoder->raw.data + decoder->taken, *to = (char *)out->data + out->size;
    int fault = iconv(decoder->converter, &from, &left, &to, &room) == (size_t)-1 ? errno : 0;
    bool unfinished = fault == EINVAL && !decoder->input_ended && left < START_SIZE;
    if (fault != 0 && fault != E2BIG && !unfinished) {
        *to++ = NEVER_UTF8;
        size_t unit = strncmp(decoder->encoding, "UTF-16", strlen("UTF-16")) == 0 ? 2 : 1;
        left -= evt_min(left, unit);
    }
    decoder->taken = decoder->raw.size - left;
    out->size = (size_t)(to - (char *)out->data);
    return EVTOK_OK;
}

/* A zero byte is valid UTF-8, so a file in UTF-16 would only be said to lack its columns. */
static evtok_status refuse_zeros(evt_context *ctx, evt_str start, const char *path) {
    if (start.size == 0) return EVTOK_OK;
    evt_str line = {start.data, evt_min(start.size, 32)};
    const char *end = memchr(line.data, '\n', line.size);
    if (!memchr(line.data, '\0', end ? (size_t)(end - line.data) : line.size)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "'%s', line 1: it has zero bytes, as text in UTF-16 does; save it as "
                    "UTF-8, or name its encoding, as in `csv: {encoding: %s}`",
                    path, start.data[0] == '\0' ? "utf-16be" : "utf-16le");
}

evtok_status evt_decoder_open(evt_context *ctx, evt_decoder *decoder, const char *path,
                              evtok_codec codec, const char *encoding) {
    *decoder = (evt_decoder){.path = path, .unread = UINT64_MAX};
    EVT_TRY(evt_input_open(ctx, &decoder->input, path, codec));
    EVT_TRY(fill(ctx, decoder, START_SIZE));
    evt_str start = pending(decoder);
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        evt_str mark = marks[i].bytes;
        if (start.size < mark.size || memcmp(start.data, mark.data, mark.size) != 0) continue;
        decoder->taken = mark.size;
        return settle(ctx, decoder, marks[i].encoding);
    }
    if (!encoding) EVT_TRY(refuse_zeros(ctx, start, path));
    return settle(ctx, decoder, encoding);
}

bool evt_decoder_is_bytewise(const evt_decoder *decoder) {
    static const char *const families[] = {"windows125", "cp125", "iso8859", "latin", "koi8"};
    if (!decoder->converts) return true;
    bare_name bare = without_dashes(decoder->encoding);
    for (size_t i = 0; i < EVT_COUNT_OF(families); i++) {
        evt_str start = {bare.text, evt_min(strlen(bare.text), strlen(families[i]))};
        if (evt_str_equal_folded(start, evt_str_of(families[i]))) return true;
    }
    return false;
}

evtok_status evt_decoder_seek(evt_context *ctx, evt_decoder *decoder, int64_t offset,
                              int64_t size) {
    /* This drops any letter that the converter holds back. */
    if (decoder->converts) (void)iconv(decoder->converter, NULL, NULL, NULL, NULL);
    decoder->input_ended = false;
    decoder->raw.size = decoder->taken = 0;
    decoder->unread = (uint64_t)size;
    return evt_input_seek(ctx, decoder->input, offset);
}

evtok_status evt_decoder_read(evt_context *ctx, evt_decoder *decoder, evt_buffer *out,
                              size_t size) {
    size_t end = out->size + size;
    while (out->size < end && (!decoder->input_ended || pending(decoder).size > 0)) {
        EVT_TRY(decoder->converts ? convert(ctx, decoder, out, end - out->size)
                                  : pass_on(ctx, decoder, out, end - out->size));
    }
    return decoder->converts && out->size < end ? flush(ctx, decoder, out) : EVTOK_OK;
}

void evt_decoder_close(evt_decoder *decoder) {
    evt_input_close(decoder->input);
    if (decoder->converts) iconv_close(decoder->converter);
    evt_buffer_free(&decoder->raw);
    *decoder = (evt_decoder){0};
}
