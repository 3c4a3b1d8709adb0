#include "text/json_walk.h"

#include "base/utf8.h"
#include "text/json_text.h"

/* The place of a value that no declared path leads to or through. */
#define UNDECLARED UINT32_MAX

/* A function call would cost as much as scanning a typical token. */
#define INLINED inline __attribute__((always_inline))

static const char *fail(evt_json_walk *walk, const char *at, evt_json_fault fault) {
    walk->fault = fault;
    walk->fault_at = at;
    return NULL;
}

/* ---- Scalars ---- */

static bool is_hex(char c) {
    return evt_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f');
}

/* 0 if it is not a valid escape. */
static size_t escape_size(const char *at) {
    if (at[1] != 'u') return at[1] != '\0' && strchr("\"\\/bfnrt", at[1]) ? 2 : 0;
    return is_hex(at[2]) && is_hex(at[3]) && is_hex(at[4]) && is_hex(at[5]) ? 6 : 0;
}

static const char *finish_string(evt_json_walk *walk, const char *at) {
    while (*at != '"') {
        uint32_t ignored;
        size_t size;
        if (*at == '\\') {
            walk->escapes = true;
            size = escape_size(at);
            if (size == 0) return fail(walk, at, EVT_JSON_BAD_ESCAPE);
        } else {
            if ((uint8_t)*at < ' ') return fail(walk, at, EVT_JSON_CONTROL);
            size = evt_utf8_decode((evt_str){at, 4}, &ignored);
            if (size == 0) return fail(walk, at, EVT_JSON_NOT_UTF8);
        }
        at = evt_json_find_special(at + size);
    }
    return at + 1;
}

static INLINED const char *skip_digits(const char *at) {
    while (evt_is_digit(*at))
        at++;
    return at;
}

static const char *walk_word(evt_json_walk *walk, const char *at) {
    if (memcmp(at, "null", 4) == 0 || memcmp(at, "true", 4) == 0) return at + 4;
    if (memcmp(at, "false", 5) == 0) return at + 5;
    if (memcmp(at, "NaN", 3) == 0) return at + 3;
    const char *letters = at + (*at == '-');
    if (memcmp(letters, "Infinity", 8) == 0) return letters + 8;
    return fail(walk, at, EVT_JSON_NO_VALUE);
}

static INLINED const char *walk_bare(evt_json_walk *walk, const char *start) {
    const char *digits = start + (*start == '-'), *at = skip_digits(digits);
    if (at == digits) return walk_word(walk, start);
    if (*digits == '0' && at > digits + 1) return fail(walk, digits + 1, EVT_JSON_BAD_NUMBER);
    if (*at == '.') {
        digits = at + 1;
        at = skip_digits(digits);
    }
    if (at > digits && (*at | 0x20) == 'e') {
        digits = at + 1 + (at[1] == '+' || at[1] == '-');
        at = skip_digits(digits);
    }
    return at > digits ? at : fail(walk, at, EVT_JSON_BAD_NUMBER);
}

/* ---- Objects and lists ---- */

static const char *walk_object(evt_json_walk *walk, const char *at, uint32_t place, int depth);
static const char *walk_list(evt_json_walk *walk, const char *at, uint32_t place, int depth);

static INLINED const char *walk_value(evt_json_walk *walk, const char *at, uint32_t place,
                                      int depth) {
    if (*at == '"') {
        at = evt_json_find_special(at + 1);
        return *at == '"' ? at + 1 : finish_string(walk, at);
    }
    if (*at != '{' && *at != '[') return walk_bare(walk, at);
    if (depth == EVT_JSON_MAX_DEPTH) return fail(walk, at, EVT_JSON_TOO_DEEP);
    if (place != UNDECLARED && walk->paths->places[place].n_steps == 0) place = UNDECLARED;
    return *at == '{' ? walk_object(walk, at, place, depth + 1)
                      : walk_list(walk, at, place, depth + 1);
}

static const char *skip_quoted_blanks(const char *at) {
    while (*at == ' ' || (*at == '\\' && strchr("nrt", at[1])))
        at += *at == ' ' ? 1 : 2;
    return at;
}

/* Whether a valid string starts like the object or the list that a path from `place` looks for.
 * Texts such as "[redacted]" and "{user} left" do not. Python's quotes count, to be refused. */
static bool quotes_container(const evt_json_paths *paths, const evt_json_place *place,
                             const char *string) {
    const char *at = skip_quoted_blanks(string + 1);
    if (*at != '{' && *at != '[') return false;
    const char *next = skip_quoted_blanks(at + 1);
    bool quote = *next == '\'' || (*next == '\\' && next[1] == '"');
    /* The steps by key are sorted before those to an element. */
    const evt_json_step *steps = (const evt_json_step *)paths->steps.data + place->first_step;
    if (*at == '{') return steps[0].key.size != EVT_JSON_ELEMENT && quote;
    bool word = strncmp(at + 1, "true", 4) == 0 || strncmp(at + 1, "false", 5) == 0 ||
                strncmp(at + 1, "null", 4) == 0;
    return steps[place->n_steps - 1].key.size == EVT_JSON_ELEMENT &&
           (quote || word || evt_is_digit(*next) || strchr("{[-", *next));
}

static INLINED const char *walk_entry(evt_json_walk *walk, const char *at, uint32_t place,
                                      int depth) {
    const char *end = walk_value(walk, at, place, depth);
    if (place == UNDECLARED || !end) return end;
    walk->revisited |= walk->visits[place] == walk->visit;
    walk->visits[place] = walk->visit;
    const evt_json_place *own = &walk->paths->places[place];
    if (own->n_steps > 0 && *at == '"') walk->met_quoted |= quotes_container(walk->paths, own, at);
    size_t input = own->input;
    if (input != EVT_ABSENT) walk->cells[input * walk->stride] = (evt_str){at, (size_t)(end - at)};
    return end;
}

static INLINED uint32_t take_step(const evt_json_walk *walk, evt_json_step step) {
    uint32_t place = evt_json_slot(walk->paths, step)->to;
    return place == 0 ? UNDECLARED : place;
}

static uint32_t take_unusual_key(const evt_json_walk *walk, uint32_t from, evt_str inside) {
    if (inside.size > evt_json_key_room(walk->paths) - EVT_JSON_PADDING) return UNDECLARED;
    evt_str key = {walk->key, evt_json_unescape(walk->key, inside)};
    return take_step(walk, evt_json_key_step(from, key));
}

/* Move `place` on to where the key leads. */
static INLINED const char *walk_key(evt_json_walk *walk, const char *at, uint32_t *place) {
    if (*at != '"') return fail(walk, at, EVT_JSON_NO_KEY);
    const char *start = at + 1;
    at = evt_json_find_special(start);
    if (*at == '"') {
        evt_str key = {start, (size_t)(at - start)};
        if (*place != UNDECLARED) *place = take_step(walk, evt_json_key_step(*place, key));
        return at + 1;
    }
    at = finish_string(walk, at);
    if (at && *place != UNDECLARED)
        *place = take_unusual_key(walk, *place, (evt_str){start, (size_t)(at - 1 - start)});
    return at;
}

static const char *walk_object(evt_json_walk *walk, const char *at, uint32_t place, int depth) {
    const uint64_t blanks = walk->blanks;
    at = evt_json_skip_blanks(at + 1, blanks);
    if (*at == '}') return at + 1;
    for (;; at = evt_json_skip_blanks(at + 1, blanks)) {
        uint32_t inner = place;
        at = walk_key(walk, at, &inner);
        if (!at) return NULL;
        if (*at != ':') at = evt_json_skip_blanks(at, blanks);
        if (*at != ':') return fail(walk, at, EVT_JSON_NO_COLON);
        at = walk_entry(walk, evt_json_skip_blanks(at + 1, blanks), inner, depth);
        if (!at) return NULL;
        if (*at != ',') at = evt_json_skip_blanks(at, blanks);
        if (*at != ',') return *at == '}' ? at + 1 : fail(walk, at, EVT_JSON_OPEN_OBJECT);
    }
}

static const char *walk_list(evt_json_walk *walk, const char *at, uint32_t place, int depth) {
    const uint64_t blanks = walk->blanks;
    at = evt_json_skip_blanks(at + 1, blanks);
    if (*at == ']') return at + 1;
    for (uint64_t i = 0;; i++, at = evt_json_skip_blanks(at + 1, blanks)) {
        uint32_t inner =
            place == UNDECLARED ? UNDECLARED : take_step(walk, evt_json_element_step(place, i));
        at = walk_entry(walk, at, inner, depth);
        if (!at) return NULL;
        at = evt_json_skip_blanks(at, blanks);
        if (*at != ',') return *at == ']' ? at + 1 : fail(walk, at, EVT_JSON_OPEN_LIST);
    }
}

const char *evt_json_check(evt_json_walk *walk, const char *at) {
    return walk_value(walk, at, UNDECLARED, 0);
}

const char *evt_json_note(evt_json_walk *walk, const char *at) {
    return walk_value(walk, at, 0, 0);
}
