#include "bpe/scan.h"

#include "base/utf8.h"
#include "bpe/unicode_tables.h"

/* The first four are the values in the tables. */
typedef enum { OTHER = 0, LETTER, NUMBER, SPACE, END } character_class;

typedef struct {
    character_class class;
    size_t end;
} character;

static character wide_character_at(evt_str text, size_t at) {
    uint32_t point;
    size_t size = evt_utf8_decode((evt_str){text.data + at, text.size - at}, &point);
    if (size == 0) return (character){OTHER, at + 1};
    if (point / 256 >= sizeof block_numbers) return (character){OTHER, at + size};
    uint64_t word = block_words[block_numbers[point / 256] * 8U + point % 256 / 32];
    return (character){(character_class)(word >> (point % 32 * 2) & 3), at + size};
}

static inline character character_at(evt_str text, size_t at) {
    if (at == text.size) return (character){END, at};
    uint8_t byte = (uint8_t)text.data[at];
    if (byte >= sizeof ascii_classes) return wide_character_at(text, at);
    return (character){(character_class)ascii_classes[byte], at + 1};
}

static inline size_t run_end(evt_str text, size_t at, character_class class) {
    for (;;) {
        character next = character_at(text, at);
        if (next.class != class) return at;
        at = next.end;
    }
}

static bool is_line_break(char c) {
    return c == '\r' || c == '\n';
}

/* The size of "'s", "'ll" and the like at the start; 0 if there is none. */
static size_t contraction_size(evt_str text, bool any_case) {
    static const char *const endings[] = {"s", "t", "m", "d", "re", "ve", "ll"};
    if (text.data[0] != '\'') return 0;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        evt_str ending = evt_str_of(endings[i]);
        if (ending.size >= text.size) continue;
        evt_str found = {text.data + 1, ending.size};
        bool same = any_case ? evt_str_equal_folded(found, ending) : evt_str_equal(found, ending);
        if (same) return 1 + ending.size;
    }
    /* The long s, U+017F, is the one other character that folds to any of these letters. */
    return any_case && text.size >= 3 && memcmp(text.data + 1, "\xc5\xbf", 2) == 0 ? 3 : 0;
}

/* Of the white space up to `end`, the last character is left to lead what follows. */
static size_t space_size(evt_str text, size_t end) {
    if (end == text.size) return end;
    size_t last = end - 1;
    while (((uint8_t)text.data[last] & 0xc0) == 0x80)
        last--;
    return last > 0 ? last : end;
}

size_t evt_scan_gpt2(evt_str text) {
    size_t contraction = contraction_size(text, false);
    if (contraction > 0) return contraction;
    character first = character_at(text, text.data[0] == ' ' && text.size > 1 ? 1 : 0);
    size_t end = run_end(text, first.end, first.class);
    return first.class == SPACE ? space_size(text, end) : end;
}

size_t evt_scan_gpt4(evt_str text) {
    size_t contraction = contraction_size(text, true);
    if (contraction > 0) return contraction;
    character first = character_at(text, 0);
    if (first.class == LETTER) return run_end(text, first.end, LETTER);

    character second = character_at(text, first.end);
    if (first.class == NUMBER) {
        if (second.class != NUMBER) return first.end;
        character third = character_at(text, second.end);
        return third.class == NUMBER ? third.end : second.end;
    }
    if (second.class == LETTER && !is_line_break(text.data[0])) {
        return run_end(text, second.end, LETTER);
    }
    if (first.class == OTHER || (text.data[0] == ' ' && second.class == OTHER)) {
        size_t end = run_end(text, first.end, OTHER);
        while (end < text.size && is_line_break(text.data[end]))
            end++;
        return end;
    }
    size_t end = run_end(text, first.end, SPACE);
    for (size_t at = end; at > 0; at--) {
        if (is_line_break(text.data[at - 1])) return at;
    }
    return space_size(text, end);
}
