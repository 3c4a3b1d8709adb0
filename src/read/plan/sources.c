#include "read/plan/sources.h"

#include <stdlib.h>

#include "spec/nearest.h"
#include "store/listing.h"
#include "store/path.h"

/* Refuse a file that is listed twice, even under different paths. */
static evtok_status refuse_repeats(evt_context *ctx, const evt_file_info *infos, size_t count,
                                   const evtok_spec *spec, const evt_source *source) {
    evt_arena arena = {0};
    evt_table seen = {0};
    evtok_status status = EVTOK_OK;
    for (uint32_t i = 0, first = 0; status == EVTOK_OK && i < count; i++) {
        const char *path;
        status = evt_file_canonical(ctx, &path, &arena, infos[i].path);
        if (status == EVTOK_OK) status = evt_table_add(ctx, &seen, evt_str_of(path), &first);
        if (status != EVTOK_OK || first == i) continue;
        status = evt_spec_fail(ctx, spec, source->node->line,
                               "source '%s' lists '%s' twice, which would double its rows",
                               source->name, infos[i].path);
    }
    evt_table_free(&seen);
    evt_arena_free(&arena);
    return status;
}

static evtok_status list_source(evt_context *ctx, evt_buffer *found, evt_arena *arena,
                                const evtok_spec *spec, const evt_source *source) {
    found->size = 0;
    evtok_status status =
        evt_list_paths(ctx, found, arena, spec->folder, source->paths, source->n_paths);
    if (status != EVTOK_OK) {
        if (status == EVTOK_NOT_FOUND && source->meds)
            evt_set_error(ctx, "%s; give the folder that holds data/", ctx->error.message);
        return EVT_FAIL(ctx, status, "%s '%s': %s", source->entity.name ? "source" : "table",
                        source->name, ctx->error.message);
    }
    evt_file_info *infos = found->data;
    size_t count = found->size / sizeof *infos;
    if (count > 1) qsort(infos, count, sizeof *infos, evt_file_order);
    return source->n_paths > 1 ? refuse_repeats(ctx, infos, count, spec, source) : EVTOK_OK;
}

static evtok_status add_file(evt_context *ctx, evt_buffer *files, evt_file file) {
    file.index = files->size / sizeof file;
    if (file.index < EVT_MAX_FILES) return evt_buffer_append(ctx, files, &file, sizeof file);
    return EVT_FAIL(ctx, EVTOK_USAGE, "more than %zu files", EVT_MAX_FILES);
}

static evtok_status refuse_plain(evt_context *ctx, const evtok_spec *spec, const evt_file *file) {
    const evt_source *source = file->layout->source;
    return evt_spec_fail(ctx, spec, source->node->line,
                         "the format is %s, but '%s' is in no such table; give the folder that "
                         "holds its log",
                         source->lake, file->path);
}

static evtok_status add_files(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                              const evtok_spec *spec, const evt_layout *layout) {
    if (layout->source->n_paths == 0) {
        return evt_spec_fail(ctx, spec, layout->source->node->line, "'%s' needs a 'path'",
                             layout->source->name);
    }
    EVT_BUFFER_OF(evt_file_info) found = {0};
    evtok_status status = list_source(ctx, &found.bytes, arena, spec, layout->source);
    const evt_file_info *infos = found.data;
    for (size_t i = 0; status == EVTOK_OK && i < EVT_N_ITEMS(found); i++) {
        evt_file file = {.path = infos[i].path,
                         .snapshot = infos[i].snapshot,
                         .size = infos[i].size,
                         .layout = layout};
        status = layout->source->lake && !file.snapshot ? refuse_plain(ctx, spec, &file)
                                                        : add_file(ctx, files, file);
    }
    evt_buffer_free(&found.bytes);
    return status;
}

evtok_status evt_find_files(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                            const evt_finder *finder, const evt_layout *layout) {
    const evtok_data *data = evt_find_given(finder->options, layout->source->name);
    /* A lookup that has paths reads them, even if a source's table in memory has its name. */
    if (!finder->given_only && layout->source->n_paths > 0 && !layout->source->entity.name)
        data = NULL;
    if (!data)
        return finder->given_only ? EVTOK_OK : add_files(ctx, files, arena, finder->spec, layout);
    evt_file file = {.path = layout->source->name, .layout = layout, .format = EVT_FORMAT_ARROW};
    file.given = &finder->given[data - finder->options->data];
    return add_file(ctx, files, file);
}

evtok_status evt_lacks_files(evt_context *ctx, bool *out, evt_arena *arena, const evtok_spec *spec,
                             const evt_source *source) {
    *out = true;
    for (size_t i = 0; *out && i < source->n_paths; i++) {
        evt_file_info info;
        const char *path = evt_path_join(ctx, arena, spec->folder, source->paths[i]);
        if (!path) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_file_stat(ctx, &info, path));
        *out = info.kind == EVT_NOTHING;
    }
    return EVTOK_OK;
}

static bool is_table(const evt_lookup *lookup, const char *name, bool pathless) {
    return strcmp(lookup->table->name, name) == 0 && (!pathless || lookup->table->n_paths == 0);
}

static bool is_looked_up(const evtok_spec *spec, const char *name, bool pathless) {
    if (spec->splits.table && is_table(spec->splits.table, name, pathless)) return true;
    if (spec->parents && is_table(spec->parents, name, pathless)) return true;
    for (const evt_source *source = spec->sources; source < spec->sources + spec->n_sources;
         source++) {
        for (size_t i = 0; i < source->n_lookups; i++) {
            if (is_table(&source->lookups[i], name, pathless)) return true;
        }
    }
    return false;
}

static evtok_status refuse_name(evt_context *ctx, const evtok_spec *spec, const char *name) {
    if (spec->n_sources == 0)
        return EVT_FAIL(ctx, EVTOK_USAGE, "the tokenizer declares no source; give a spec too");
    const char *names[EVT_MAX_SOURCES];
    for (size_t i = 0; i < spec->n_sources; i++)
        names[i] = spec->sources[i].name;
    const char *nearest = evt_nearest_name(evt_str_of(name), names, spec->n_sources);
    if (nearest)
        return EVT_FAIL(ctx, EVTOK_USAGE, "there is no source '%s'; did you mean '%s'?", name,
                        nearest);
    return EVT_FAIL(ctx, EVTOK_USAGE, "there is no source '%s'; the first of %zu is '%s'", name,
                    spec->n_sources, names[0]);
}

static evtok_status check_given(evt_context *ctx, const evt_finder *finder,
                                const evtok_data *data) {
    const evtok_spec *spec = finder->spec;
    if (!data->source || !data->stream || !data->stream->release) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "a table is given with no name, or no live stream");
    }
    if (evt_find_given(finder->options, data->source) != data) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "two tables are given for the source '%s'", data->source);
    }
    const evt_source *source = evt_spec_source(spec, data->source);
    if (source && source->n_paths > 0 && !finder->given_only &&
        is_looked_up(spec, data->source, true)) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "a source of files and a table in memory are both called '%s'; give one "
                        "its own 'name'",
                        data->source);
    }
    if (source || is_looked_up(spec, data->source, false)) return EVTOK_OK;
    return refuse_name(ctx, spec, data->source);
}

evtok_status evt_open_given(evt_context *ctx, const evt_finder *finder) {
    for (int64_t i = 0; i < finder->options->n_data; i++) {
        const evtok_data *data = &finder->options->data[i];
        EVT_TRY(check_given(ctx, finder, data));
        finder->given[i].pieces =
            (evt_pieces){.stream = data->stream, .name = data->source, .keeping = true};
    }
    return EVTOK_OK;
}
