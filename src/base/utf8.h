/* UTF-8, strictly: no overlong forms, surrogates or code points past U+10FFFF. */
#ifndef EVT_BASE_UTF8_H
#define EVT_BASE_UTF8_H

#include <stdint.h>

#include "base/str.h"
#include "base/word.h"

static inline bool evt_is_ascii_word(uint64_t word) {
    return !(word & EVT_EACH_BYTE * 0x80);
}

/* Cells are short, so the last word overlaps the one before instead of going byte by byte. */
static inline bool evt_is_ascii(evt_str text) {
    if (text.size <= 8) return evt_is_ascii_word(evt_str_word(text));
    uint64_t bits = evt_load_word(text.data + text.size - 8);
    for (size_t at = 0; at + 8 < text.size; at += 8)
        bits |= evt_load_word(text.data + at);
    return evt_is_ascii_word(bits);
}

/* The size of the longest valid prefix. Fast on ASCII. */
size_t evt_utf8_valid_size(evt_str text);

/* Decode the first character and return its size; 0 if it is broken or `text` is empty. */
size_t evt_utf8_decode(evt_str text, uint32_t *code_point);

/* Write at most 4 bytes, and return how many. */
size_t evt_utf8_encode(char *out, uint32_t code_point);

/* C0 and C1 controls drive a terminal. The others break a line, or reorder what it shows. */
static inline bool evt_is_control(uint32_t c) {
    if (c < 0xa0) return c < 0x20 || c >= 0x7f;
    return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

/* Take the first character off `text`, which is not empty, and write it as a terminal may be shown
 * it: control characters and broken bytes become escapes. Returns the size written. */
#define EVT_SHOWN_SIZE 8
size_t evt_utf8_show(char *out, evt_str *text);

#endif
