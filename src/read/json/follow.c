#include "read/json/follow.h"

#include "text/json_text.h"
#include "text/json_walk.h"
#include "text/subscript.h"

static bool starts_container(evt_str text) {
    size_t at = 0;
    while (at < text.size && (uint8_t)text.data[at] <= ' ')
        at++;
    return at < text.size && (text.data[at] == '{' || text.data[at] == '[');
}

/* The arena's zeros are the control character and the padding that a walk needs after a text. */
static char *padded_room(evt_context *ctx, evt_json_follower *self, size_t size) {
    return evt_arena_alloc(ctx, &self->arena, size + 1 + EVT_JSON_PADDING, 1);
}

static evt_str validate(evt_json_follower *self, evt_str padded) {
    evt_json_walk walk = {.blanks = EVT_JSON_ACROSS_LINES};
    const char *start = evt_json_skip_blanks(padded.data, walk.blanks);
    const char *end = evt_json_check(&walk, start), *last = padded.data + padded.size;
    const char *stop = end ? evt_json_skip_blanks(end, walk.blanks) : walk.fault_at;
    if (end && stop == last) return (evt_str){start, (size_t)(end - start)};
    self->fault = (evt_str){stop, stop < last ? (size_t)(last - stop) : 0};
    return (evt_str){0};
}

evtok_status evt_json_open_text(evt_context *ctx, evt_json_follower *follower, evt_str *out,
                                evt_str text) {
    *out = (evt_str){0};
    if (!starts_container(text)) return EVTOK_OK;
    char *copy = padded_room(ctx, follower, text.size);
    if (!copy) return EVTOK_NO_MEMORY;
    *out = validate(follower, (evt_str){memcpy(copy, text.data, text.size), text.size});
    return EVTOK_OK;
}

evtok_status evt_json_open_string(evt_context *ctx, evt_json_follower *follower, evt_str *value) {
    if (value->size == 0 || value->data[0] != '"') return EVTOK_OK;
    evt_str inside = evt_json_inside(*value);
    char *copy = padded_room(ctx, follower, inside.size);
    if (!copy) return EVTOK_NO_MEMORY;
    evt_str text = {copy, evt_json_unescape(copy, inside)};
    if (starts_container(text)) *value = validate(follower, text);
    return EVTOK_OK;
}

/* The size of the part of `path` that is this key, or SIZE_MAX. */
static size_t match_key(evt_str key, evt_str path) {
    if (!memchr(key.data, '\\', key.size)) {
        bool same =
            evt_path_part_ends(path, key.size) && memcmp(key.data, path.data, key.size) == 0;
        return same ? key.size : SIZE_MAX;
    }
    for (size_t size = 0; size <= evt_min(path.size, key.size); size++) {
        if (evt_path_part_ends(path, size) &&
            evt_json_string_equals(key, (evt_str){path.data, size}))
            return size;
    }
    return SIZE_MAX;
}

/* Take a key off the front of `path`, and return its value. */
static evt_str enter_object(evt_str object, evt_str *path) {
    evt_str found = {0};
    size_t longest = 0;
    for (evt_json_entries entries = evt_json_entries_of(object);
         entries.keyed && evt_json_next_entry(&entries);) {
        size_t size = match_key(entries.key, *path);
        if (size == SIZE_MAX || size < longest) continue;
        longest = size;
        found = entries.value;
    }
    *path = (evt_str){path->data + longest, path->size - longest};
    return found;
}

static evtok_status has_key(evt_context *ctx, evt_json_follower *self, bool *out, evt_str element,
                            const evt_subscript *wanted) {
    EVT_TRY(evt_json_follow_name(ctx, self, &element, wanted->field));
    if (element.size > 0 && element.data[0] == '"') {
        *out = evt_json_string_equals(evt_json_inside(element), wanted->value);
    } else {
        *out = !evt_str_is(element, "null") && evt_str_equal(element, wanted->value);
    }
    return EVTOK_OK;
}

static evtok_status enter_list(evt_context *ctx, evt_json_follower *self, evt_str *value,
                               evt_str *path) {
    evt_json_entries entries = evt_json_entries_of(*value);
    evt_subscript wanted;
    *value = (evt_str){0};
    if (entries.keyed || !evt_take_subscript(&wanted, path)) return EVTOK_OK;
    for (int64_t i = 0; value->size == 0 && evt_json_next_entry(&entries); i++) {
        bool found = wanted.kind == EVT_BY_INDEX && i == wanted.index;
        if (wanted.kind == EVT_BY_KEY) EVT_TRY(has_key(ctx, self, &found, entries.value, &wanted));
        if (found) *value = entries.value;
    }
    return EVTOK_OK;
}

evtok_status evt_json_follow(evt_context *ctx, evt_json_follower *follower, evt_str *value,
                             evt_str path) {
    while (value->size > 0 && path.size > 0) {
        EVT_TRY(evt_json_open_string(ctx, follower, value));
        if (!evt_json_is_container(*value)) {
            *value = (evt_str){0};
        } else if (path.data[0] == '.') {
            path = (evt_str){path.data + 1, path.size - 1};
            *value = enter_object(*value, &path);
        } else {
            EVT_TRY(enter_list(ctx, follower, value, &path));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_json_follow_name(evt_context *ctx, evt_json_follower *follower, evt_str *value,
                                  evt_str name) {
    if (name.data[0] != '[') {
        EVT_TRY(evt_json_open_string(ctx, follower, value));
        *value = evt_json_is_container(*value) ? enter_object(*value, &name) : (evt_str){0};
    }
    return evt_json_follow(ctx, follower, value, name);
}

static bool is_python_literal(evt_str fault) {
    static const char *const starts[] = {"'", "None", "True", "False", "nan", "np."};
    for (size_t i = 0; i < EVT_COUNT_OF(starts); i++) {
        size_t size = strlen(starts[i]);
        if (fault.size >= size && memcmp(fault.data, starts[i], size) == 0) return true;
    }
    return false;
}

evtok_status evt_json_refuse_cell(evt_context *ctx, const char *place, const char *column,
                                  evt_str fault) {
    if (is_python_literal(fault)) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "%s, column '%s': the cell is a Python literal, not JSON; write it with "
                        "json.dumps(), or save the table as Parquet",
                        place, column);
    }
    return EVT_FAIL(
        ctx, EVTOK_INVALID,
        "%s, column '%s': the cell's JSON %s%.*s%s; correct it, or set `on_invalid: skip`", place,
        column, fault.size > 0 ? "is invalid at '" : "ends too early", evt_str_shown(fault),
        fault.data, fault.size > 0 ? "'" : "");
}
