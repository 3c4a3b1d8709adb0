/* The name of a source that the spec leaves unnamed. */
#include "spec/keys.h"

#include "store/glob.h"
#include "store/path.h"

static evt_str without_suffix(evt_str name, const char *const *suffixes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        evt_str suffix = evt_str_of(suffixes[i]);
        if (name.size <= suffix.size) continue;
        size_t size = name.size - suffix.size;
        if (evt_str_equal_folded((evt_str){name.data + size, suffix.size}, suffix)) {
            return (evt_str){name.data, size};
        }
    }
    return name;
}

static evt_str without_codec(evt_str name) {
    static const char *const codecs[] = {".gz", ".gzip", ".zst", ".zstd", ".bz2"};
    return without_suffix(name, codecs, EVT_COUNT_OF(codecs));
}

/* Other suffixes stay, since they can be all that tells two files apart: u.data, u.user. */
static evt_str stem(evt_str name) {
    static const char *const formats[] = {".csv",     ".tsv",   ".txt",    ".parquet",
                                          ".pq",      ".arrow", ".arrows", ".ipc",
                                          ".feather", ".json",  ".jsonl",  ".ndjson"};
    return without_suffix(without_codec(name), formats, EVT_COUNT_OF(formats));
}

bool evt_is_named_like_a_table(const char *path) {
    static const char *const also_of_specs[] = {".json", ".txt"};
    evt_str name = evt_str_of(evt_path_name(path));
    return stem(name).size <
           without_suffix(without_codec(name), also_of_specs, EVT_COUNT_OF(also_of_specs)).size;
}

/* Take the last part off `path`. */
static evt_str take_last(evt_str *path) {
    size_t end = evt_path_trim(*path).size;
    size_t start = end;
    while (start > 0 && path->data[start - 1] != '/') {
        start--;
    }
    path->size = start > 0 ? start - 1 : 0;
    return (evt_str){path->data + start, end - start};
}

evt_str evt_file_stem(const char *path) {
    evt_str rest = evt_str_of(path);
    return stem(take_last(&rest));
}

evt_str evt_path_cell(const char *path, evt_path_part part) {
    evt_str rest = evt_str_of(path), name = take_last(&rest);
    if (part != EVT_PATH_FOLDER) return part == EVT_PATH_STEM ? stem(name) : name;
    evt_str folder = take_last(&rest);
    return evt_str_is(folder, ".") || evt_str_is(folder, "..") ? evt_str_of("") : folder;
}

evt_str evt_source_name_from(const char *path) {
    evt_str rest = evt_str_of(path);
    if (evt_glob_is_pattern(rest)) take_last(&rest);
    while (rest.size > 0) {
        evt_str part = take_last(&rest);
        if (evt_str_is(part, ".") || evt_str_is(part, "..")) continue;
        if (!evt_glob_is_pattern(part)) return stem(part);
    }
    return rest;
}
