#include "pipeline/update/erased_ids.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "chunk/block.h"
#include "dataset/entities.h"
#include "store/lines.h"
#include "store/path.h"
#include "text/normalize.h"

/* ---- The request ---- */

typedef struct {
    evt_rewrite *rewrite;
    const char *path;
    evt_arena texts;
} id_reader;

static evtok_status add_id(evt_context *ctx, id_reader *self, evt_str id) {
    evt_arena_reset(&self->texts);
    if (self->rewrite->tokenizer->spec->normalize)
        EVT_TRY(evt_normalize_one(ctx, &id, &self->texts));
    if (id.size == 0) return EVTOK_OK;
    evt_short_text room;
    uint32_t index;
    return evt_table_add(ctx, &self->rewrite->ids, evt_entity_spell(evt_entity_of_text(id), &room),
                         &index);
}

static evtok_status add_line(evt_context *ctx, void *state, evt_str line, int64_t number) {
    id_reader *self = state;
    if (evt_utf8_valid_size(line) < line.size || memchr(line.data, '\0', line.size)) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "'%s', line %s: it is not UTF-8; save the ids as text in that encoding, "
                        "one on each line",
                        self->path, evt_count(number).text);
    }
    /* As in a CSV file of one column. */
    evt_str bare = evt_str_trim(line);
    if (bare.size >= 2 && bare.data[0] == '"' &&
        memchr(bare.data + 1, '"', bare.size - 1) == bare.data + bare.size - 1)
        line = (evt_str){bare.data + 1, bare.size - 2};
    return bare.size == 0 ? EVTOK_OK : add_id(ctx, self, line);
}

static evtok_status read_ids(evt_context *ctx, id_reader *self, const evtok_erasure *request) {
    const evt_manifest *manifest = &self->rewrite->stored->manifest;
    if (manifest->n_views == 0 && (request->kind || request->run)) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "the scheme '%s' has no runs and no kinds of entity",
                        manifest->scheme);
    }
    for (int64_t i = 0; i < request->n_ids; i++) {
        if (!request->ids || !request->ids[i] || !*request->ids[i])
            return EVT_FAIL(ctx, EVTOK_USAGE, "id %s is empty", evt_count(i + 1).text);
        EVT_TRY(add_id(ctx, self, evt_str_of(request->ids[i])));
    }
    return request->file ? evt_visit_lines(ctx, request->file, add_line, self) : EVTOK_OK;
}

evtok_status evt_read_erased_ids(evt_context *ctx, evt_rewrite *rewrite,
                                 const evtok_erasure *request) {
    id_reader self = {rewrite, .path = request->file};
    evtok_status status = read_ids(ctx, &self, request);
    evt_arena_free(&self.texts);
    return status;
}

/* ---- Lookups ---- */

typedef struct {
    evt_rewrite *rewrite;
    const evtok_erasure *request;
    evt_lookup_lines *lines;
    size_t file;
    const char **kinds; /* For each id: the one that it was found as. */
    evt_arena nodes;
} lookup_reader;

static evtok_status check_line(evt_context *ctx, void *state, evt_str line, int64_t number) {
    lookup_reader *self = state;
    evt_rewrite *rewrite = self->rewrite;
    evt_coded_entity entity;
    evt_arena_reset(&self->nodes);
    EVT_TRY(evt_parse_lookup_line(ctx, &entity, &self->nodes, line));
    evt_lookup_line found = {self->file, number, evt_table_find(&rewrite->ids, entity.value)};
    if (found.id == EVT_ABSENT) return EVTOK_OK;
    if (self->request->kind && !evt_str_is(entity.kind, self->request->kind)) return EVTOK_OK;
    const char **kind = &self->kinds[found.id];
    if (!*kind) *kind = evt_arena_copy(ctx, &rewrite->arena, entity.kind);
    if (!*kind) return EVTOK_NO_MEMORY;
    if (!evt_str_is(entity.kind, *kind)) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "'%.*s' is an id of the kinds '%s' and '%.*s', which may be different "
                        "entities; say which to erase with --kind",
                        evt_str_shown(entity.value), entity.value.data, *kind,
                        evt_str_shown(entity.kind), entity.kind.data);
    }
    uint64_t code = (uint64_t)entity.code;
    EVT_TRY(EVT_APPEND(ctx, rewrite->keys, code));
    return EVT_APPEND(ctx, *self->lines, found);
}

static evtok_status plan_run(evt_context *ctx, lookup_reader *self, evt_str run) {
    evt_rewrite *rewrite = self->rewrite;
    const evt_manifest *manifest = &rewrite->stored->manifest;
    const evt_file_entry *file = &manifest->files[self->file];
    const char *path;
    evt_shard_job job = {.first_key = EVT_N_ITEMS(rewrite->keys)};
    EVT_TRY(evt_dataset_check_file(ctx, rewrite->stored, file));
    EVT_TRY(evt_dataset_file_path(ctx, &path, &rewrite->arena, rewrite->stored, file->path));
    EVT_TRY(evt_visit_lines(ctx, path, check_line, self));
    job.n_keys = EVT_N_ITEMS(rewrite->keys) - job.first_key;
    if (job.n_keys == 0) return EVTOK_OK;
    qsort(rewrite->keys.data + job.first_key, job.n_keys, sizeof(uint64_t), evt_origin_order);
    for (; job.shard < manifest->n_shards; job.shard++) {
        job.split = manifest->shards[job.shard].split;
        if (evt_str_is(run, manifest->shards[job.shard].run))
            EVT_TRY(EVT_APPEND(ctx, rewrite->jobs, job));
    }
    return EVTOK_OK;
}

static evtok_status plan_runs(evt_context *ctx, lookup_reader *self) {
    const evtok_dataset *dataset = self->rewrite->stored;
    const char *wanted = self->request->run;
    bool has_run = !wanted;
    for (; self->file < dataset->manifest.n_files; self->file++) {
        evt_str run = evt_lookup_run(dataset->manifest.files[self->file].path);
        if (!run.data || (wanted && !evt_str_is(run, wanted))) continue;
        has_run = true;
        EVT_TRY(plan_run(ctx, self, run));
    }
    if (has_run) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE, "the dataset '%s' has no run '%s'", dataset->path, wanted);
}

evtok_status evt_plan_erasing_codes(evt_context *ctx, evt_lookup_lines *lines, evt_rewrite *rewrite,
                                    const evtok_erasure *request) {
    lookup_reader self = {rewrite, request, lines, .file = 0};
    self.kinds = (const char **)evt_alloc_zeroed(ctx, rewrite->ids.count, sizeof *self.kinds);
    evtok_status status = self.kinds ? plan_runs(ctx, &self) : EVTOK_NO_MEMORY;
    evt_free((void *)self.kinds);
    evt_arena_free(&self.nodes);
    return status;
}

typedef struct {
    const evt_lookup_line *next, *end;
    size_t file;
    evt_output *output;
    evt_arena paths;
} lookup_writer;

static evtok_status copy_line(evt_context *ctx, void *state, evt_str line, int64_t number) {
    lookup_writer *self = state;
    if (self->next < self->end && self->next->file == self->file && self->next->line == number) {
        self->next++;
        return EVTOK_OK;
    }
    EVT_TRY(evt_output_write(ctx, self->output, line.data, line.size));
    return evt_output_write(ctx, self->output, "\n", 1);
}

static evtok_status copy_lookup(evt_context *ctx, evt_file_entry *out, lookup_writer *self,
                                const evtok_dataset *dataset, const char *folder) {
    const char *name = dataset->manifest.files[self->file].path, *from;
    const char *to = evt_path_join(ctx, &self->paths, folder, name);
    if (!to) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_dataset_file_path(ctx, &from, &self->paths, dataset, name));
    EVT_TRY(evt_output_open(ctx, &self->output, to));
    EVT_TRY(evt_visit_lines(ctx, from, copy_line, self));
    EVT_TRY(evt_output_finish(ctx, self->output));
    *out = (evt_file_entry){name, evt_output_size(self->output), evt_output_checksum(self->output)};
    return EVTOK_OK;
}

evtok_status evt_write_lookup_without(evt_context *ctx, evt_file_entry *out,
                                      const evtok_dataset *dataset, const char *folder,
                                      const evt_lookup_line *lines, size_t count) {
    lookup_writer self = {lines, lines + count, .file = lines->file};
    evtok_status status = copy_lookup(ctx, out, &self, dataset, folder);
    evt_output_free(self.output);
    evt_arena_free(&self.paths);
    return status;
}

/* ---- Warnings ---- */

/* The first string of the tokenizer's file that is a found id. NULL data if there is none. */
static evt_str find_in_tokenizer(const evt_rewrite *rewrite) {
    const char *text = rewrite->tokenizer->stored.data;
    for (const char *at = strchr(text, '"'); at; at = strchr(at + 1, '"')) {
        const char *start = ++at;
        while (*at != '"')
            at += *at == '\\' ? 2 : 1;
        evt_str string = {start, (size_t)(at - start)};
        uint32_t id = evt_table_find(&rewrite->ids, string);
        if (id != EVT_ABSENT && rewrite->found[id]) return string;
    }
    return (evt_str){0};
}

void evt_warn_of_erased_ids(const evt_rewrite *rewrite, const evtok_options *options) {
    int64_t absent = 0;
    evt_str first = {0};
    for (uint32_t i = 0; i < rewrite->ids.count; i++) {
        if (!rewrite->found[i] && absent++ == 0) first = evt_table_key(&rewrite->ids, i);
    }
    if (absent > 0) {
        evt_warn(options, "%s %s not in the dataset%s '%.*s'", evt_count(absent).text,
                 absent == 1 ? "id is" : "ids are", absent == 1 ? ":" : "; the first is",
                 evt_str_shown(first), first.data);
    }
    evt_str value = find_in_tokenizer(rewrite);
    if (!value.data) return;
    evt_warn(options,
             "the tokenizer has '%.*s' as a value, which erasing does not change; if that is the "
             "erased entity, build again without it",
             evt_str_shown(value), value.data);
}
