#include "text/normalize.h"

#include "base/sizes.h"
#include "base/utf8.h"
#include "text/nfc.h"

/* The libraries take quadratic time to order a long run of accents. */
#define MAX_COMPOSED_SIZE 4096
#define MAX_REMEMBERED (256 * EVT_KIB)

typedef struct {
    uint32_t first, last;
} code_range;

static const code_range blanks[] = {
    {'\t', '\r'},     {' ', ' '},       {0xa0, 0xa0},     {0x2000, 0x200b},
    {0x202f, 0x202f}, {0x205f, 0x2060}, {0x3000, 0x3000}, {0xfeff, 0xfeff},
};

/* The digits and letters that East Asian keyboards type, each this far from ASCII's. */
static const code_range full_width[] = {{0xff10, 0xff19}, {0xff21, 0xff3a}, {0xff41, 0xff5a}};
#define FULL_WIDTH_OFFSET 0xfee0

/* Common characters that NFC neither replaces nor joins to the one before. Text that has no others
 * is in NFC already. The tests compare these with Unicode's own tables. */
static const code_range stable[] = {
    {0, 0x2ff},       {0x388, 0x482},   {0x48a, 0x590},   {0x5d0, 0x60f},   {0x61b, 0x64a},
    {0x660, 0x66f},   {0x671, 0x6d5},   {0x1e00, 0x1eff}, {0x2010, 0x20cf}, {0x2100, 0x2125},
    {0x3000, 0x3029}, {0x3041, 0x3096}, {0x309b, 0xd7ff}, {0xfe30, 0xffff}, {0x1f000, 0x2f7ff},
};

/* Unicode has added accents and compositions here since version 14, that of Python 3.11. A value
 * with one of these is left as it is, so that its token does not depend on a library's age. */
static const code_range unsettled[] = {{0x897, 0x897}, {0x1acf, 0x1aff}, {0x10000, 0x1efff}};

static bool is_among(uint32_t c, const code_range *ranges, size_t count) {
    for (size_t i = 0; i < count && c >= ranges[i].first; i++) {
        if (c <= ranges[i].last) return true;
    }
    return false;
}

/* ---- The ends of a value ---- */

static size_t leading_blank_size(evt_str text) {
    uint32_t c = 0;
    size_t size = evt_utf8_decode(text, &c);
    return is_among(c, blanks, EVT_COUNT_OF(blanks)) ? size : 0;
}

static size_t trailing_blank_size(evt_str text) {
    for (size_t size = 1; size <= evt_min(text.size, 3); size++) {
        evt_str last = {text.data + text.size - size, size};
        if ((last.data[0] & 0xc0) != 0x80) return leading_blank_size(last) == size ? size : 0;
    }
    return 0;
}

evt_str evt_strip_blanks(evt_str text) {
    for (size_t size; (size = leading_blank_size(text)) > 0;)
        text = (evt_str){text.data + size, text.size - size};
    for (size_t size; (size = trailing_blank_size(text)) > 0;)
        text.size -= size;
    return text;
}

evt_str evt_strip_guard(evt_str text) {
    text = evt_strip_blanks(text);
    if (text.size < 3 || memcmp(text.data, "=\"", 2) != 0) return text;
    evt_str inside = {text.data + 2, text.size - 3};
    /* With more quotes it is a formula, such as ="a"&"b". */
    bool guard = memchr(inside.data, '"', inside.size + 1) == inside.data + inside.size;
    return guard ? evt_strip_blanks(inside) : text;
}

/* Only as a float is printed. "007.0" and "250.00" stay, since codes are written so. */
static evt_str strip_zero_fraction(evt_str text) {
    if (text.size < 3 || memcmp(text.data + text.size - 2, ".0", 2) != 0) return text;
    size_t first = text.data[0] == '-', end = text.size - 2;
    if (first == end || (text.data[first] == '0' && end > 1)) return text;
    for (size_t i = first; i < end; i++) {
        if (!evt_is_digit(text.data[i])) return text;
    }
    return (evt_str){text.data, end};
}

/* ---- Unicode ---- */

/* The ASCII character that `c` is only another shape of, or 0. NFKC would do this too, but also
 * turns m² into m2, and ½ into three characters. */
static char plain_shape_of(uint32_t c) {
    if (c == 0xa0 || c == 0x2007 || c == 0x202f || c == 0x3000) return ' ';
    return is_among(c, full_width, EVT_COUNT_OF(full_width)) ? (char)(c - FULL_WIDTH_OFFSET)
                                                             : (char)0;
}

/* Write the text with plain shapes to `out`, unless that is NULL, and return its size. */
static size_t write_plain_shapes(char *out, evt_str text) {
    size_t written = 0;
    for (size_t at = 0; at < text.size; written++) {
        uint32_t c = 0;
        uint8_t first = (uint8_t)text.data[at];
        size_t size =
            first >= 0xc2 ? evt_utf8_decode((evt_str){text.data + at, text.size - at}, &c) : 0;
        char plain = size > 0 ? plain_shape_of(c) : (char)0;
        if (out) out[written] = plain ? plain : text.data[at];
        at += plain ? size : 1;
    }
    return written;
}

static evtok_status fold_shapes(evt_context *ctx, evt_str *text, evt_arena *arena) {
    size_t size = write_plain_shapes(NULL, *text);
    if (size == text->size) return EVTOK_OK;
    char *folded = evt_arena_alloc(ctx, arena, size, 1);
    if (!folded) return EVTOK_NO_MEMORY;
    *text = (evt_str){folded, write_plain_shapes(folded, *text)};
    return EVTOK_OK;
}

static bool needs_composing(evt_str text) {
    if (text.size > MAX_COMPOSED_SIZE) return false;
    bool needed = false;
    for (size_t at = 0, size; at < text.size; at += size) {
        uint32_t c = (uint8_t)text.data[at];
        size = c < 0x80 ? 1 : evt_utf8_decode((evt_str){text.data + at, text.size - at}, &c);
        if (size == 0 || is_among(c, unsettled, EVT_COUNT_OF(unsettled))) return false;
        needed |= !is_among(c, stable, EVT_COUNT_OF(stable));
    }
    return needed;
}

static evtok_status remember(evt_context *ctx, evt_normalizer *self, evt_str text,
                             uint32_t *index) {
    if (self->given.bytes.size > MAX_REMEMBERED) {
        evt_table_clear(&self->given);
        evt_table_clear(&self->composed);
        self->results.bytes.size = 0;
    }
    uint32_t result;
    EVT_TRY(evt_nfc(ctx, &self->scratch, text));
    evt_str composed = {self->scratch.data, self->scratch.size};
    EVT_TRY(evt_table_add(ctx, &self->composed, composed, &result));
    EVT_TRY(EVT_APPEND(ctx, self->results, result));
    return evt_table_add(ctx, &self->given, text, index);
}

static evtok_status compose(evt_context *ctx, evt_normalizer *self, evt_str *text,
                            evt_arena *arena) {
    uint32_t index = self->given.count > 0 ? evt_table_find(&self->given, *text) : EVT_ABSENT;
    if (index == EVT_ABSENT) EVT_TRY(remember(ctx, self, *text, &index));
    evt_str composed = evt_table_key(&self->composed, self->results.data[index]);
    if (evt_str_equal(composed, *text)) return EVTOK_OK;
    *text = (evt_str){evt_arena_copy(ctx, arena, composed), composed.size};
    return text->data ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* ---- Values ---- */

/* A quick test that nearly all values pass. */
static inline bool is_plainly_normal(evt_str text) {
    if (text.size == 0) return true;
    const char *last = text.data + text.size - 1;
    bool fraction = text.size > 2 && last[-1] == '.';
    return (uint8_t)text.data[0] > ' ' && (uint8_t)*last > '"' && !fraction && evt_is_ascii(text);
}

evtok_status evt_normalize(evt_context *ctx, evt_normalizer *normalizer, evt_str *value,
                           evt_arena *arena) {
    if (is_plainly_normal(*value)) return EVTOK_OK;
    *value = evt_strip_guard(*value);
    EVT_TRY(fold_shapes(ctx, value, arena));
    *value = strip_zero_fraction(*value);
    return needs_composing(*value) ? compose(ctx, normalizer, value, arena) : EVTOK_OK;
}

evtok_status evt_normalize_all(evt_context *ctx, evt_normalizer *normalizer, evt_str *values,
                               size_t count, evt_arena *arena) {
    for (evt_str *value = values; value < values + count; value++) {
        if (is_plainly_normal(*value)) continue;
        EVT_TRY(evt_normalize(ctx, normalizer, value, arena));
        if (value->size == 0) value->data = NULL;
    }
    return EVTOK_OK;
}

evtok_status evt_normalize_one(evt_context *ctx, evt_str *value, evt_arena *arena) {
    evt_normalizer normalizer = {0};
    evtok_status status = evt_normalize(ctx, &normalizer, value, arena);
    evt_normalizer_free(&normalizer);
    return status;
}

void evt_normalizer_free(evt_normalizer *normalizer) {
    evt_table_free(&normalizer->given);
    evt_table_free(&normalizer->composed);
    evt_buffer_free(&normalizer->results.bytes);
    evt_buffer_free(&normalizer->scratch);
}
