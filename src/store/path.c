#include "store/path.h"

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool evt_path_is_uri(const char *path) {
    if (!is_letter(*path)) return false;
    while (is_letter(*path) || evt_is_digit(*path) || (*path && strchr("+-.", *path))) {
        path++;
    }
    return strncmp(path, "://", 3) == 0;
}

char *evt_path_join(evt_context *ctx, evt_arena *arena, const char *folder, const char *path) {
    if (!folder || !*folder || *path == '/' || evt_path_is_uri(path)) {
        return evt_arena_copy(ctx, arena, evt_str_of(path));
    }
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    return evt_arena_printf(ctx, arena, "%s%s%s", folder, slash, path);
}

evt_str evt_path_trim(evt_str path) {
    while (path.size > 1 && path.data[path.size - 1] == '/') {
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
