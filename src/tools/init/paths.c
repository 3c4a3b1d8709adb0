/* Naming a table, and describing exactly its files with as few paths or globs as possible. */
#include "base/utf8.h"
#include "spec/keys.h"
#include "store/listing.h"
#include "store/path.h"
#include "tools/init/draft.h"

/* Up to this many paths read better as a list than as a glob. */
#define LISTED_PATHS 3

/* Whether a folder, or a glob that ends in *, includes the spec's own folder. A build would then
 * read the spec, and probably its own output, as data. A spec that is printed is assumed to be
 * saved in the current folder. */
static evtok_status reaches_spec(evt_context *ctx, bool *out, evt_draft *draft,
                                 const char *argument) {
    evt_file_info info;
    evt_str path = evt_path_trim(evt_str_of(argument));
    *out = false;
    if (evt_path_is_uri(argument) && !draft->draft_options.output) return EVTOK_OK;
    bool any_name = path.size > 0 && path.data[path.size - 1] == '*';
    if (!any_name) EVT_TRY(evt_file_stat(ctx, &info, argument));
    if (!any_name && info.kind != EVT_FOLDER) return EVTOK_OK;

    /* Make up a file's name in that folder (for a glob, at its first wildcard), to get the folder's
     * canonical path. */
    int plain = (int)(any_name ? strcspn(argument, "*?[") : path.size);
    const char *spec, *inside = evt_arena_printf(ctx, &draft->arena, "%.*s%s", plain, argument,
                                                 any_name ? "x" : "/x");
    if (!inside) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_file_canonical(ctx, &inside, &draft->arena, inside));
    EVT_TRY(evt_file_canonical(ctx, &spec, &draft->arena,
                               draft->draft_options.output ? draft->draft_options.output
                                                           : "spec.yaml"));
    *out = strncmp(spec, inside, (size_t)(evt_path_name(inside) - inside)) == 0;
    return EVTOK_OK;
}

/* Keep an argument as it was written, if all its files belong to this table and it will not pick up
 * the spec. Otherwise list the files. */
static evtok_status list_paths(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    size_t count;
    const evt_draft_file *files = evt_draft_files(table, &count);
    table->paths = (const char **)evt_arena_alloc(ctx, &draft->arena, count, sizeof(char *));
    if (!table->paths) return EVTOK_NO_MEMORY;
    for (size_t start = 0, end = 0; start < count; start = end) {
        size_t argument = files[start].argument;
        while (end < count && files[end].argument == argument)
            end++;
        bool whole = end - start == draft->argument_files[argument], reaches = false;
        if (whole && !table->meds_root)
            EVT_TRY(reaches_spec(ctx, &reaches, draft, draft->arguments[argument]));
        if (whole && !reaches) {
            table->paths[table->n_paths++] = draft->arguments[argument];
            continue;
        }
        for (size_t i = start; i < end; i++)
            table->paths[table->n_paths++] = files[i].info.path;
    }
    return EVTOK_OK;
}

static evtok_status use_if_exact(evt_context *ctx, evt_draft_table *table, const char *glob) {
    if (!glob) return EVTOK_NO_MEMORY;
    EVT_BUFFER_OF(evt_file_info) found = {0};
    evt_arena arena = {0};
    evt_table matched = {0};
    evtok_status status = evt_list_matches(ctx, &found.bytes, &arena, NULL, glob);
    const evt_file_info *infos = found.data;
    for (uint32_t i = 0, index; status == EVTOK_OK && i < EVT_N_ITEMS(found); i++)
        status = evt_table_add(ctx, &matched, evt_str_of(infos[i].path), &index);

    size_t count;
    const evt_draft_file *files = evt_draft_files(table, &count);
    bool exact = status == EVTOK_OK && matched.count == count;
    for (size_t i = 0; exact && i < count; i++)
        exact = evt_table_find(&matched, evt_str_of(files[i].info.path)) != EVT_ABSENT;
    if (exact) {
        table->paths[0] = glob;
        table->n_paths = 1;
    }
    evt_table_free(&matched);
    evt_arena_free(&arena);
    evt_buffer_free(&found.bytes);
    return status == EVTOK_NO_MEMORY || status == EVTOK_CANCELLED ? status : EVTOK_OK;
}

static size_t shared_start(const evt_draft_table *table, size_t most) {
    for (size_t i = 1; i < table->n_paths; i++) {
        while (strncmp(table->paths[0], table->paths[i], most) != 0)
            most--;
    }
    return evt_utf8_valid_size((evt_str){table->paths[0], most});
}

/* A glob with a * for each level of `path` from `start` on, as for Hive partitions. NULL means
 * EVTOK_NO_MEMORY. */
static char *star_names(evt_context *ctx, evt_arena *arena, const char *path, size_t start,
                        const char *suffix) {
    char *glob = evt_arena_printf(ctx, arena, "%.*s*", (int)start, path);
    for (const char *at = path + start; glob && *at; at++) {
        if (*at == '/') glob = evt_arena_printf(ctx, arena, "%s/*", glob);
    }
    return glob ? evt_arena_printf(ctx, arena, "%s%s", glob, suffix) : NULL;
}

/* Try to undo the shell's expansion of a glob: first with the paths' folder and suffix, then with
 * their common prefix too. */
static evtok_status try_globs(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    const char *first = table->paths[0], *name = evt_path_name(first);
    const char *suffix = name + strcspn(name, ".");
    size_t starts[] = {(size_t)(name - first), shared_start(table, (size_t)(suffix - first))};
    for (size_t i = 0; i < EVT_COUNT_OF(starts) && table->n_paths > 1; i++) {
        EVT_TRY(use_if_exact(ctx, table, star_names(ctx, &draft->arena, first, starts[i], suffix)));
    }
    return EVTOK_OK;
}

static bool is_taken(const evt_draft *draft, const char *name) {
    EVT_EACH_TABLE (other, draft) {
        const char *const names[] = {other->name, other->end_name, other->lookup_name};
        for (size_t i = 0; i < EVT_COUNT_OF(names); i++) {
            if (names[i] && strcmp(names[i], name) == 0) return true;
        }
    }
    return false;
}

/* `stem` and `ending`, with a number if a table has that name. NULL means EVTOK_NO_MEMORY. */
static const char *new_name(evt_context *ctx, evt_draft *draft, evt_str stem, const char *ending) {
    const char *name =
        evt_arena_printf(ctx, &draft->arena, "%.*s%s", (int)stem.size, stem.data, ending);
    for (int number = 2; name && is_taken(draft, name); number++)
        name = evt_arena_printf(ctx, &draft->arena, "%.*s%s_%d", (int)stem.size, stem.data, ending,
                                number);
    return name;
}

/* The words that all of the paths' names start with, such as "loan" for "loan_test.csv" and
 * "loan_train.csv"; or else the first name. */
static evt_str shared_stem(const evt_draft_table *table) {
    evt_str first = evt_source_name_from(table->paths[0]), stem = first;
    for (size_t i = 1; i < table->n_paths; i++) {
        while (strncmp(stem.data, evt_path_name(table->paths[i]), stem.size) != 0)
            stem.size--;
    }
    while (stem.size > 0 && stem.size < first.size && !strchr("-_. ", stem.data[stem.size]))
        stem.size--;
    return stem.size > 0 ? stem : first;
}

/* The name that a glob suggests: "orders" for "orders-2024-*.csv". */
static evt_str glob_stem(const char *glob, evt_str otherwise) {
    const char *name = evt_path_name(glob);
    size_t size = strcspn(name, "*?[");
    if (name[size] != '*') return otherwise;
    while (size > 0 && strchr("0123456789-_. ", name[size - 1]))
        size--;
    return size > 0 ? (evt_str){name, size} : otherwise;
}

static evtok_status give_name(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    evt_str stem = glob_stem(table->paths[0], shared_stem(table));
    size_t digits = 0;
    while (digits < stem.size && strchr("0123456789-_", stem.data[digits]))
        digits++;
    if (digits == stem.size) stem = evt_str_of("table"); /* A number or a date says nothing. */
    return evt_draft_name_table(ctx, draft, table, stem);
}

evtok_status evt_draft_name_table(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                  evt_str stem) {
    table->name = new_name(ctx, draft, stem, "");
    table->end_name = new_name(ctx, draft, stem, "_end");
    table->lookup_name = new_name(ctx, draft, stem, "_lookup");
    return table->name && table->end_name && table->lookup_name ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* The path of `to` relative to the folder of the file `from`. Both are absolute. */
static char *path_between(evt_context *ctx, evt_arena *arena, const char *from, const char *to) {
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++) {
        if (from[i] == '/') shared = i + 1;
    }
    /* If they share only the root they are unlikely to be moved together, so the path stays
     * absolute. */
    char *path = evt_arena_copy(ctx, arena, evt_str_of(shared > 1 ? to + shared : to));
    for (const char *at = from + shared; path && shared > 1 && *at; at++) {
        if (*at == '/') path = evt_arena_printf(ctx, arena, "../%s", path);
    }
    return path;
}

/* Make a relative path relative to the spec's folder, as a build will read it. */
static evtok_status rebase(evt_context *ctx, evt_draft *draft, const char **path) {
    const char *spec, *here, *name = evt_path_name(draft->draft_options.output);
    if (**path == '/' || evt_path_is_uri(*path)) return EVTOK_OK;
    EVT_TRY(evt_file_canonical(ctx, &spec, &draft->arena, draft->draft_options.output));
    EVT_TRY(evt_file_canonical(ctx, &here, &draft->arena, name));
    if (strcmp(spec, here) == 0) return EVTOK_OK;
    int folder = (int)(evt_path_name(here) - here);
    *path = evt_arena_printf(ctx, &draft->arena, "%.*s%s", folder, here, *path);
    if (*path && !evt_path_is_uri(spec)) *path = path_between(ctx, &draft->arena, spec, *path);
    return *path ? EVTOK_OK : EVTOK_NO_MEMORY;
}

evtok_status evt_draft_locate(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    EVT_TRY(list_paths(ctx, draft, table));
    if (table->n_paths > LISTED_PATHS) EVT_TRY(try_globs(ctx, draft, table));
    EVT_TRY(give_name(ctx, draft, table));
    for (size_t i = 0; i < table->n_paths; i++) {
        if (draft->draft_options.output) EVT_TRY(rebase(ctx, draft, &table->paths[i]));
        evt_str path = evt_str_of(table->paths[i]);
        if (evt_utf8_valid_size(path) == path.size) continue;
        return EVT_FAIL(ctx, EVTOK_USAGE, "a spec cannot hold the path '%s', which is not UTF-8",
                        path.data);
    }
    return EVTOK_OK;
}
