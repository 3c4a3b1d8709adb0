#include "base/utf8.h"

#include <stdio.h>

size_t evt_utf8_decode(evt_str text, uint32_t *code_point) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text.size == 0) return 0;
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (bytes[0] < 0x80) {
        *code_point = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4) return 0;
    size_t size = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (size > text.size) return 0;

    uint32_t value = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < smallest[size] || value > 0x10ffff || surrogate) return 0;
    *code_point = value;
    return size;
}

/* With one test for eight words, the compiler makes vector code of it. */
static size_t skip_ascii_blocks(evt_str text) {
    uint64_t words[8];
    size_t at = 0, step = sizeof words;
    for (; text.size - at >= step; at += step) {
        memcpy(words, text.data + at, step);
        uint64_t bits = (words[0] | words[1]) | (words[2] | words[3]) | (words[4] | words[5]) |
                        (words[6] | words[7]);
        if (!evt_is_ascii_word(bits)) break;
    }
    return at;
}

size_t evt_utf8_valid_size(evt_str text) {
    if (text.size <= 64 && evt_is_ascii(text)) return text.size;
    size_t at = skip_ascii_blocks(text);
    while (at < text.size) {
        while (text.size - at >= 8 && evt_is_ascii_word(evt_load_word(text.data + at)))
            at += 8;
        while (at < text.size && (uint8_t)text.data[at] < 0x80)
            at++;
        if (at == text.size) break;
        uint32_t ignored;
        size_t size = evt_utf8_decode((evt_str){text.data + at, text.size - at}, &ignored);
        if (size == 0) break;
        at += size;
    }
    return at;
}

size_t evt_utf8_encode(char *out, uint32_t code_point) {
    static const uint8_t first_bits[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = 1 + (size_t)(code_point >= 0x80) + (size_t)(code_point >= 0x800) +
                  (size_t)(code_point >= 0x10000);
    for (size_t i = size - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (code_point & 0x3f));
        code_point >>= 6;
    }
    out[0] = (char)(first_bits[size] | code_point);
    return size;
}

size_t evt_utf8_show(char *out, evt_str *text) {
    uint32_t c = 0;
    size_t taken = evt_utf8_decode(*text, &c);
    size_t size = taken;
    if (taken == 0) {
        taken = 1;
        size = (size_t)snprintf(out, EVT_SHOWN_SIZE, "\\x%02x", (uint8_t)text->data[0]);
    } else if (c == '\n' || c == '\r' || c == '\t') {
        static const char letters[] = {['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
        out[0] = '\\';
        out[1] = letters[c];
        size = 2;
    } else if (evt_is_control(c)) {
        size = (size_t)snprintf(out, EVT_SHOWN_SIZE, "\\u%04x", c);
    } else {
        memcpy(out, text->data, size);
    }
    *text = (evt_str){text->data + taken, text->size - taken};
    return size;
}
