#include "store/path.h"

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_in_scheme(char c) {
    return is_letter(c) || evt_is_digit(c) || c == '+' || c == '-' || c == '.';
}

/* The size of "scheme://", or 0 for a local path. */
static size_t scheme_size(evt_str path) {
    size_t size = 0;
    if (path.size == 0 || !is_letter(path.data[0])) return 0;
    while (size < path.size && is_in_scheme(path.data[size])) {
        size++;
    }
    return path.size - size >= 3 && memcmp(path.data + size, "://", 3) == 0 ? size + 3 : 0;
}

bool evt_path_is_uri(const char *path) {
    return scheme_size(evt_str_of(path)) > 0;
}

/* A bucket has no entries named "." and "..", so they are worked out in the text. */
static char *without_dots(char *path) {
    if (!path || !evt_path_is_uri(path)) return path;
    char *top = path + scheme_size(evt_str_of(path));
    top += strcspn(top, "/");
    char *end = top;
    for (const char *at = top; *at;) {
        evt_str step = {at, 1 + strcspn(at + 1, "/")};
        at += step.size;
        if (evt_str_is(step, "/..")) {
            while (end > top && end[-1] != '/') {
                end--;
            }
            if (end > top) end--;
        } else if (!evt_str_is(step, "/.")) {
            memmove(end, step.data, step.size);
            end += step.size;
        }
    }
    *end = '\0';
    return path;
}

char *evt_path_join(evt_context *ctx, evt_arena *arena, const char *folder, const char *path) {
    if (!folder || !*folder || *path == '/' || evt_path_is_uri(path)) {
        return without_dots(evt_arena_copy(ctx, arena, evt_str_of(path)));
    }
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    return without_dots(evt_arena_printf(ctx, arena, "%s%s%s", folder, slash, path));
}

evt_str evt_path_trim(evt_str path) {
    size_t least = evt_max(1, scheme_size(path));
    while (path.size > least && path.data[path.size - 1] == '/') {
        path.size--;
    }
    return path;
}

char *evt_path_parent(evt_context *ctx, evt_arena *arena, const char *path) {
    evt_str parent = evt_path_trim(evt_str_of(path));
    while (parent.size > 0 && path[parent.size - 1] != '/') {
        parent.size--;
    }
    return evt_arena_copy(ctx, arena, parent.size > 0 ? evt_path_trim(parent) : evt_str_of("."));
}

const char *evt_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *evt_path_hidden(evt_context *ctx, evt_arena *arena, const char *path, const char *suffix) {
    const char *name = evt_path_name(path);
    return evt_arena_printf(ctx, arena, "%.*s.%s%s", (int)(name - path), path, name, suffix);
}
