#include "base/str.h"

#define SHOWN_BYTES 80
#define COMPARED_BYTES 64

int evt_str_compare(evt_str a, evt_str b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    if (order != 0) return order;
    return (a.size > b.size) - (a.size < b.size);
}

static int fold(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

int evt_str_order(const void *a, const void *b) {
    return evt_str_compare(*(const evt_str *)a, *(const evt_str *)b);
}

bool evt_str_equal_folded(evt_str a, evt_str b) {
    if (a.size != b.size) return false;
    for (size_t i = 0; i < a.size; i++) {
        if (fold(a.data[i]) != fold(b.data[i])) return false;
    }
    return true;
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

evt_str evt_str_trim(evt_str text) {
    while (text.size > 0 && is_blank(text.data[text.size - 1]))
        text.size--;
    while (text.size > 0 && is_blank(text.data[0]))
        text = (evt_str){text.data + 1, text.size - 1};
    return text;
}

int evt_str_shown(evt_str text) {
    if (text.size <= SHOWN_BYTES) return (int)text.size;
    int size = SHOWN_BYTES;
    while (size > 0 && (text.data[size] & 0xc0) == 0x80) /* Do not cut a character. */
        size--;
    return size;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Edit distance in which swapping two neighbours, the commonest slip, is one edit. */
size_t evt_str_distance(evt_str a, evt_str b) {
    size_t n = least(a.size, COMPARED_BYTES), m = least(b.size, COMPARED_BYTES);
    size_t rows[3][COMPARED_BYTES + 1] = {{0}};
    for (size_t j = 0; j <= m; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= n; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= m; j++) {
            size_t replace = above[j - 1] + (fold(a.data[i - 1]) != fold(b.data[j - 1]));
            row[j] = least(replace, least(above[j], row[j - 1]) + 1);
            bool swapped = i > 1 && j > 1 && fold(a.data[i - 1]) == fold(b.data[j - 2]) &&
                           fold(a.data[i - 2]) == fold(b.data[j - 1]);
            if (swapped) row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[n % 3][m];
}

size_t evt_str_find(evt_str text, evt_str part) {
    for (size_t at = 0; at + part.size <= text.size; at++) {
        if (text.data[at] == part.data[0] && memcmp(text.data + at, part.data, part.size) == 0)
            return at;
    }
    return text.size;
}
