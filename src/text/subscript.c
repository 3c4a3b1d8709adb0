#include "text/subscript.h"

#include "text/number.h"

/* Following a path recurses once for each subscript within another. */
#define MAX_BRACKET_DEPTH 4

/* Where the '=' or ']' is that belongs to the bracket at the start; or the path's size. */
static size_t find_field_end(evt_str path) {
    size_t at = 1;
    for (size_t depth = 1; at < path.size && depth <= MAX_BRACKET_DEPTH; at++) {
        char c = path.data[at];
        if (depth == 1 && (c == '=' || c == ']')) return at;
        depth += c == '[';
        depth -= c == ']';
    }
    return path.size;
}

/* Read the value that starts `rest`, and return the bracket that closes it, or NULL. Within quotes
 * a value may hold a bracket. */
static const char *read_value(evt_str *out, evt_str rest) {
    rest = evt_str_trim(rest);
    const char *end = rest.data + rest.size, *from = rest.data, *quote = NULL;
    if (rest.size > 1 && (*from == '"' || *from == '\''))
        quote = memchr(from + 1, *from, rest.size - 1);
    if (quote) from = quote + 1;
    const char *close = memchr(from, ']', (size_t)(end - from));
    if (!close) return NULL;
    *out = evt_str_trim((evt_str){from, (size_t)(close - from)});
    if (!quote) return close;
    if (out->size > 0) return NULL;
    *out = (evt_str){rest.data + 1, (size_t)(quote - rest.data) - 1};
    return close;
}

bool evt_take_subscript(evt_subscript *out, evt_str *path) {
    if (path->size == 0 || path->data[0] != '[') return false;
    size_t at = find_field_end(*path);
    if (at == path->size || at == 1) return false;
    evt_str inside = {path->data + 1, at - 1};
    const char *close = path->data + at;
    if (*close == '=') {
        *out = (evt_subscript){EVT_BY_KEY, .field = evt_str_trim(inside)};
        close = read_value(&out->value, (evt_str){close + 1, path->size - at - 1});
        if (!close || out->field.size == 0 || out->value.size == 0) return false;
    } else if (evt_str_is((evt_str){path->data, at + 1}, EVT_EACH_ELEMENT)) {
        *out = (evt_subscript){.kind = EVT_BY_EACH};
    } else {
        *out = (evt_subscript){.kind = EVT_BY_INDEX};
        if (!evt_is_digit(inside.data[0]) || !evt_parse_int64(inside, &out->index)) return false;
    }
    *path = (evt_str){close + 1, path->size - (size_t)(close + 1 - path->data)};
    return true;
}
