/* Paths, and the JSON in cells that they reach into.
 * The first line is a path, such as `.a[key=b].c`. The rest is read as one cell, and then as a CSV
 * file whose cells are exploded. */
#include "read/json/follow.h"
#include "support/mutate.h"
#include "support/reading.h"
#include "text/json_text.h"
#include "text/subscript.h"

#define SPEC(keys) "{entity: id, sources: [{name: s, format: csv, time: at, " keys "}]}"

static const char *const spec_texts[] = {
    SPEC("explode: [l, l.a, at], categorical: [l.a, 'l.p[k=v].v', m.x], numeric: l.n"),
    SPEC("on_invalid: skip, missing: NA, explode: [m.l, m.l], seq: m.n, unique: m.l, text: m.l"),
};

/* A subscript's parts lie within what it takes off the path. */
static void check_subscripts(evt_str path) {
    for (size_t at = 0; at < path.size; at++) {
        evt_subscript found;
        evt_str rest = {path.data + at, path.size - at};
        if (!evt_take_subscript(&found, &rest)) {
            REQUIRE(rest.data == path.data + at);
            continue;
        }
        REQUIRE(rest.data + rest.size == path.data + path.size && rest.data[-1] == ']');
        if (found.kind != EVT_BY_KEY) continue;
        REQUIRE(found.field.data > path.data + at &&
                found.field.data + found.field.size < found.value.data);
        REQUIRE(found.value.size > 0 && found.value.data + found.value.size < rest.data);
    }
}

/* Whatever a path leads to is one whole value. */
static void check_following(evt_str path, evt_str cell) {
    evt_context ctx = {0};
    evt_json_follower follower = {0};
    evt_str value;
    REQUIRE_OK(&ctx.error, evt_json_open_text(&ctx, &follower, &value, cell));
    REQUIRE(value.size == 0 || !follower.fault.data);
    REQUIRE_OK(&ctx.error, evt_json_follow(&ctx, &follower, &value, path));
    REQUIRE(value.size == 0 ||
            (is_utf8(value) && evt_json_value_end(value.data) == value.data + value.size));
    evt_arena_free(&follower.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static evtok_spec *specs[COUNT_OF(spec_texts)];
    const uint8_t *line_end = size > 0 ? memchr(data, '\n', size) : NULL;
    if (!line_end) return 0;
    evt_str path = {(const char *)data, (size_t)(line_end - data)};
    evt_str rest = {path.data + path.size + 1, size - path.size - 1};
    check_subscripts(path);
    check_following(path, rest);
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        check_reading(&specs[i], spec_texts[i], rest);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_values(data, size, room, seed);
}
