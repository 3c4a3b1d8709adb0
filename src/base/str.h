/* Borrowed byte strings. */
#ifndef EVT_BASE_STR_H
#define EVT_BASE_STR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/word.h"

typedef struct {
    const char *data; /* Need not end in a NUL. May be NULL when `size` is 0. */
    size_t size;
} evt_str;

static inline evt_str evt_str_of(const char *text) {
    return (evt_str){text, strlen(text)};
}

/* Whether the first `width` bytes are equal, and the last. */
static inline bool evt_ends_equal(evt_str a, const char *b, size_t width) {
    size_t last = a.size - width;
    return memcmp(a.data, b, width) == 0 && memcmp(a.data + last, b + last, width) == 0;
}

/* Short strings take comparisons of a fixed size instead of a call. */
static inline bool evt_str_equal(evt_str a, evt_str b) {
    if (a.size != b.size) return false;
    if (a.size > 16) return memcmp(a.data, b.data, a.size) == 0;
    if (a.size >= 8) return evt_ends_equal(a, b.data, 8);
    if (a.size >= 4) return evt_ends_equal(a, b.data, 4);
    if (a.size >= 2) return evt_ends_equal(a, b.data, 2);
    return a.size == 0 || a.data[0] == b.data[0];
}

/* A string of at most 8 bytes as one word, with its first byte lowest and zeros after its end. */
static inline uint64_t evt_str_word(evt_str text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t size = text.size;
    if (size >= 4) {
        uint32_t head, tail;
        memcpy(&head, bytes, sizeof head);
        memcpy(&tail, bytes + size - 4, sizeof tail);
        return head | (uint64_t)tail << 8 * (size - 4);
    }
    if (size == 0) return 0;
    return bytes[0] | (uint64_t)bytes[size / 2] << 8 * (size / 2) |
           (uint64_t)bytes[size - 1] << 8 * (size - 1);
}

static inline bool evt_str_is(evt_str a, const char *text) {
    return a.size == strlen(text) && (a.size == 0 || memcmp(a.data, text, a.size) == 0);
}

/* memcpy, but short strings take two overlapping copies of a fixed size instead of a call. */
static inline void evt_str_copy(char *to, evt_str text) {
    if (text.size > 32) {
        memcpy(to, text.data, text.size);
    } else if (text.size > 16) {
        memcpy(to, text.data, 16);
        memcpy(to + text.size - 16, text.data + text.size - 16, 16);
    } else if (text.size >= 8) {
        memcpy(to, text.data, 8);
        memcpy(to + text.size - 8, text.data + text.size - 8, 8);
    } else if (text.size >= 4) {
        memcpy(to, text.data, 4);
        memcpy(to + text.size - 4, text.data + text.size - 4, 4);
    } else if (text.size > 0) {
        to[0] = text.data[0];
        to[text.size / 2] = text.data[text.size / 2];
        to[text.size - 1] = text.data[text.size - 1];
    }
}

static inline bool evt_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* The bytes of the tab or space that starts `text`: plain, no-break, thin or narrow. Else 0. */
static inline size_t evt_blank_size(evt_str text) {
    if (text.size == 0) return 0;
    if (text.data[0] == ' ' || text.data[0] == '\t') return 1;
    if (text.size >= 2 && memcmp(text.data, "\xc2\xa0", 2) == 0) return 2;
    if (text.size < 3 || memcmp(text.data, "\xe2\x80", 2) != 0) return 0;
    return text.data[2] == '\x89' || text.data[2] == '\xaf' ? 3 : 0;
}

static inline bool evt_str_starts_with(evt_str text, evt_str prefix) {
    return text.size >= prefix.size && evt_str_equal((evt_str){text.data, prefix.size}, prefix);
}

/* Where `part`, which is not empty, first occurs in the text; or else the text's size. */
size_t evt_str_find(evt_str text, evt_str part);

/* Order by bytes, which for UTF-8 is the order of code points. */
int evt_str_compare(evt_str a, evt_str b);

/* The same, for qsort() and bsearch(). */
int evt_str_order(const void *a, const void *b);

/* Whether the two differ at most in the case of ASCII letters. */
bool evt_str_equal_folded(evt_str a, evt_str b);

/* Without leading and trailing spaces and tabs. */
evt_str evt_str_trim(evt_str text);

/* The precision for quoting a user's value with "%.*s": at most 80 bytes. */
int evt_str_shown(evt_str text);

/* The edits that turn one name into the other, ignoring ASCII case, for "did you mean". */
size_t evt_str_distance(evt_str a, evt_str b);

#endif
