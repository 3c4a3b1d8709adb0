#include "store/glob.h"

#include "base/utf8.h"

/* Past every code point, so that a stray byte in a name equals only itself. */
#define STRAY_BYTE 0x110000U

bool evt_glob_is_pattern(evt_str text) {
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '*' || text.data[i] == '?' || text.data[i] == '[') return true;
    }
    return false;
}

static void skip(evt_str *text, size_t size) {
    text->data += size;
    text->size -= size;
}

static bool starts_with(evt_str text, char c) {
    return text.size > 0 && text.data[0] == c;
}

/* `text` is not empty. */
static uint32_t take_character(evt_str *text) {
    uint32_t character = 0;
    size_t size = evt_utf8_decode(*text, &character);
    if (size == 0) {
        character = STRAY_BYTE + (unsigned char)text->data[0];
        size = 1;
    }
    skip(text, size);
    return character;
}

/* Take a set, from after its [. False, with nothing taken, if it is never closed. */
static bool take_set(evt_str *pattern, uint32_t character, bool *matches) {
    evt_str rest = *pattern;
    bool negated = starts_with(rest, '!') || starts_with(rest, '^');
    if (negated) skip(&rest, 1);

    bool inside = false;
    while (rest.size > 0) {
        uint32_t low = take_character(&rest); /* A ] in first place is a member. */
        uint32_t high = low;
        if (rest.size > 1 && rest.data[0] == '-' && rest.data[1] != ']') {
            skip(&rest, 1);
            high = take_character(&rest);
        }
        if (character >= low && character <= high) inside = true;
        if (starts_with(rest, ']')) {
            skip(&rest, 1);
            *pattern = rest;
            *matches = inside != negated;
            return true;
        }
    }
    return false;
}

/* Take one item of the pattern and one character of the name, and say whether they agree. */
static bool take_pair(evt_str *pattern, evt_str *name) {
    if (pattern->size == 0) return false;
    uint32_t character = take_character(name);
    uint32_t item = take_character(pattern);
    bool matches = false;
    if (item == '[' && take_set(pattern, character, &matches)) return matches;
    return item == '?' || item == character;
}

bool evt_glob_match(evt_str pattern, evt_str name) {
    /* After a mismatch only the latest star need take more, which keeps this quadratic. */
    evt_str after_star = {0};
    evt_str name_at_star = {0};
    while (name.size > 0) {
        if (starts_with(pattern, '*')) {
            skip(&pattern, 1);
            after_star = pattern;
            name_at_star = name;
        } else if (!take_pair(&pattern, &name)) {
            if (!after_star.data) return false;
            take_character(&name_at_star);
            pattern = after_star;
            name = name_at_star;
        }
    }
    while (starts_with(pattern, '*')) {
        skip(&pattern, 1);
    }
    return pattern.size == 0;
}
