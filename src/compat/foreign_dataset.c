/* evtok_dataset_open(), which also opens a dataset of runs that another tool wrote.
 *
 * Such a dataset has no manifest and no fixed layout. Its views and splits are guessed from the
 * names of folders and files, and everything else is read from its rows. */
#include <stdlib.h>

#include "base/table.h"
#include "compat/measured_sizes.h"
#include "dataset/history.h"
#include "scheme/scheme.h"
#include "store/listing.h"
#include "store/object_store.h"
#include "store/path.h"

typedef struct {
    evt_context *ctx;
    evtok_dataset *dataset;
    evt_manifest *manifest;
    const evt_node *runs; /* From runs to their splits. May be NULL. */
    EVT_BUFFER_OF(evt_file_info) files;
    evt_buffer text;
    evt_shard shard;
    evt_rows ids;
    EVT_BUFFER_OF(evt_shard_entry) entries; /* One for each run of each file. */
    size_t first_entry;                     /* That of the open file. */
    evt_table file_runs;                    /* The open file's, numbered as its entries are. */
    evt_rows stretch;                       /* Neighbours in `ids` that are of one run. */
} inspector;

static evtok_status stat_below(evt_context *ctx, evt_file_info *out, const char *folder,
                               const char *name) {
    evt_arena arena = {0};
    const char *path = evt_path_join(ctx, &arena, folder, name);
    evtok_status status = path ? evt_file_stat(ctx, out, path) : EVTOK_NO_MEMORY;
    evt_arena_free(&arena);
    return status;
}

/* Whether a folder with no manifest has the files of another tool's dataset. */
static evtok_status is_foreign(evt_context *ctx, bool *out, const char *path) {
    evt_file_info metadata, tokenizer, staging;
    *out = false;
    EVT_TRY(stat_below(ctx, &metadata, path, EVT_METADATA_FOLDER));
    if (metadata.kind != EVT_FOLDER) return EVTOK_OK;
    /* With either of these it is one of evtok's that lacks its manifest, and may not be whole. */
    EVT_TRY(stat_below(ctx, &tokenizer, path, EVT_TOKENIZER_FILE));
    EVT_TRY(stat_below(ctx, &staging, path, EVT_STAGING_FOLDER));
    *out = tokenizer.kind == EVT_NOTHING && staging.kind == EVT_NOTHING;
    return EVTOK_OK;
}

/* ---- Paths ---- */

/* "train", or "train-00000-of-00002.parquet". NULL if the name starts with no usual split's. */
static const char *split_in(evt_str name) {
    static const char *const names[] = {"train", "validation", "test", "valid",
                                        "val",   "dev",        "eval"};
    size_t size = 0;
    while (size < name.size && name.data[size] != '-' && name.data[size] != '.')
        size++;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (evt_str_is((evt_str){name.data, size}, names[i])) return names[i];
    }
    return NULL;
}

typedef struct {
    evt_str view, split;
} hints;

/* The view is the first folder that is neither a split nor the run. One that follows it, and is not
 * the run either, is a split of another name. */
static hints read_path(const char *path, const char *run) {
    hints found = {0};
    evt_str other = {0};
    for (bool last = false; !last; path += strcspn(path, "/") + !last) {
        evt_str part = {path, strcspn(path, "/")};
        last = path[part.size] == '\0';
        const char *equals = memchr(part.data, '=', part.size);
        if (equals) part = (evt_str){equals + 1, part.size - (size_t)(equals + 1 - part.data)};
        if (evt_str_is(part, run) && !split_in(part)) continue;
        if (split_in(part) && !found.split.data) {
            found.split = evt_str_of(split_in(part));
        } else if (!last && !evt_str_is(part, EVT_DEFAULT_VIEW)) {
            *(found.view.data ? &other : &found.view) = part;
        }
    }
    if (!found.split.data) found.split = other;
    return found;
}

static evtok_status place_in_view(const inspector *self, evt_shard_entry *entry, evt_str name) {
    evt_manifest *manifest = self->manifest;
    while (entry->view_index < manifest->n_views &&
           !evt_str_is(name, manifest->views[entry->view_index].view.name))
        entry->view_index++;
    if (entry->view_index == EVT_MAX_VIEWS)
        return EVT_FAIL(self->ctx, EVTOK_INVALID, "'%s' has more than %d views",
                        self->dataset->path, EVT_MAX_VIEWS);
    evt_view *view = &manifest->views[entry->view_index].view;
    if (entry->view_index == manifest->n_views)
        view->name = evt_arena_copy(self->ctx, &self->dataset->arena, name);
    if (!view->name) return EVTOK_NO_MEMORY;
    manifest->n_views = evt_max(manifest->n_views, entry->view_index + 1);
    entry->view = view->name;
    return EVTOK_OK;
}

static evtok_status place_in_split(const inspector *self, evt_shard_entry *entry, evt_str name) {
    evt_manifest *manifest = self->manifest;
    while (entry->split < manifest->n_splits &&
           !evt_str_is(name, manifest->splits[entry->split].name))
        entry->split++;
    if (entry->split < manifest->n_splits) return EVTOK_OK;
    if (entry->split == EVT_MAX_SPLITS)
        return EVT_FAIL(self->ctx, EVTOK_INVALID, "'%s' has more than %d splits",
                        self->dataset->path, EVT_MAX_SPLITS);
    manifest->splits[entry->split].name = evt_arena_copy(self->ctx, &self->dataset->arena, name);
    return manifest->splits[manifest->n_splits++].name ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status place(const inspector *self, evt_shard_entry *entry) {
    hints found = read_path(entry->path, entry->run);
    const evt_node *recorded = evt_node_get(self->runs, entry->run);
    if (!found.split.data)
        found.split =
            recorded && recorded->kind == EVT_STRING ? recorded->text : evt_str_of("train");
    EVT_TRY(
        place_in_view(self, entry, found.view.data ? found.view : evt_str_of(EVT_DEFAULT_VIEW)));
    return place_in_split(self, entry, found.split);
}

/* ---- Shards ---- */

static evtok_status check_lengths(evt_context *ctx, const evt_rows *ids) {
    for (size_t row = 0; row < ids->count; row++) {
        int64_t length = evt_history_int(ids, EVT_LENGTH, row);
        if (length < 0 || length > INT32_MAX)
            return evt_history_fail(ctx, EVTOK_INVALID, evt_history_entity(ids, row),
                                    "has an impossible 'length'");
    }
    return EVTOK_OK;
}

/* The open file's entry for a run, which is made when the run is first met. */
static evtok_status entry_for(inspector *self, evt_shard_entry **out, evt_str run) {
    uint32_t known = self->file_runs.count, index;
    EVT_TRY(evt_table_add(self->ctx, &self->file_runs, run, &index));
    if (index == known) {
        evt_arena *arena = &self->dataset->arena;
        evt_shard_entry entry = *self->shard.entry;
        entry.run = evt_arena_copy(self->ctx, arena, run);
        entry.n_groups = (size_t)self->shard.table.n_groups;
        entry.groups = evt_arena_alloc(self->ctx, arena, entry.n_groups, sizeof *entry.groups);
        if (!entry.run || !entry.groups) return EVTOK_NO_MEMORY;
        EVT_TRY(place(self, &entry));
        EVT_TRY(EVT_APPEND(self->ctx, self->entries, entry));
    }
    *out = &self->entries.data[self->first_entry + index];
    return EVTOK_OK;
}

static evtok_status count_stretch(inspector *self, size_t group) {
    const evt_rows *rows = &self->stretch;
    evt_shard_entry *entry;
    EVT_TRY(entry_for(self, &entry, evt_history_run(rows, 0)));
    evt_group_entry part, *whole = &entry->groups[group];
    evt_group_entry_of(&part, rows);
    if (whole->counts.entities == 0) whole->first_hash = part.first_hash;
    whole->last_hash = part.last_hash;
    evt_counts_add(&whole->counts, part.counts);
    evt_split_entry_add(&self->manifest->views[entry->view_index].splits[entry->split], rows);
    return EVTOK_OK;
}

static evtok_status inspect_group(inspector *self, size_t group) {
    const evt_rows *ids = &self->ids;
    EVT_TRY(evt_shard_read_ids(self->ctx, &self->ids, &self->shard, group));
    EVT_TRY(evt_shard_locate(self->ctx, check_lengths(self->ctx, ids), &self->shard, group));
    for (size_t row = 0; row < ids->count;) {
        evt_str run = evt_history_run(ids, row);
        EVT_TRY(evt_rows_begin(self->ctx, &self->stretch, ids->schema));
        for (; row < ids->count && evt_str_equal(evt_history_run(ids, row), run); row++)
            EVT_TRY(evt_rows_copy_row(self->ctx, &self->stretch, ids, row));
        EVT_TRY(count_stretch(self, group));
    }
    return EVTOK_OK;
}

/* A file with no rows gets no entry. */
static evtok_status inspect_shard(inspector *self, const char *path, int64_t size) {
    evt_shard_entry *whole = self->manifest->shards; /* With no run, it reads every row. */
    *whole = (evt_shard_entry){
        .path = evt_arena_copy(self->ctx, &self->dataset->arena, evt_str_of(path)), .size = size};
    if (!whole->path) return EVTOK_NO_MEMORY;
    self->first_entry = EVT_N_ITEMS(self->entries);
    evt_table_free(&self->file_runs);
    EVT_TRY(evt_shard_open(self->ctx, &self->shard, self->dataset, 0));
    for (size_t group = 0; group < (size_t)self->shard.table.n_groups; group++)
        EVT_TRY(inspect_group(self, group));
    evt_shard_close(self->ctx, &self->shard);
    return EVTOK_OK;
}

static bool is_shard(const char *path) {
    if (strncmp(path, EVT_METADATA_FOLDER "/", sizeof EVT_METADATA_FOLDER) == 0) return false;
    return evt_table_format_matches(EVTOK_PARQUET, path);
}

/* Read the runs' splits. A file that is not JSON is ignored, since the folders may name them. */
static evtok_status load_runs(inspector *self, const char *path) {
    const evt_node *root;
    EVT_TRY(evt_file_read(self->ctx, &self->text, path));
    evtok_status status = evt_json_parse(self->ctx, &root, &self->dataset->arena,
                                         (evt_str){self->text.data, self->text.size});
    if (status == EVTOK_OK)
        self->runs = evt_node_get(root, "runs") ? evt_node_get(root, "runs") : root;
    return status == EVTOK_INVALID ? EVTOK_OK : status;
}

static int compare_shards(const void *a, const void *b) {
    const evt_shard_entry *first = a, *second = b;
    if (first->view_index != second->view_index)
        return first->view_index < second->view_index ? -1 : 1;
    int order = strcmp(first->path, second->path);
    return order != 0 ? order : strcmp(first->run, second->run);
}

/* A split's events are taken from its fullest view. An exact count would have to read every
 * `source_seq`. */
static evtok_status finish(const inspector *self) {
    evt_manifest *manifest = self->manifest;
    size_t count = EVT_N_ITEMS(self->entries);
    if (count == 0)
        return EVT_FAIL(self->ctx, EVTOK_NOT_FOUND,
                        "'%s' is not a dataset: it has no %s, and no Parquet file with rows",
                        self->dataset->path, EVT_MANIFEST_FILE);
    manifest->shards =
        evt_arena_alloc(self->ctx, &self->dataset->arena, count, sizeof *manifest->shards);
    if (!manifest->shards) return EVTOK_NO_MEMORY;
    memcpy(manifest->shards, self->entries.data, self->entries.bytes.size);
    manifest->n_shards = count;
    qsort(manifest->shards, manifest->n_shards, sizeof *manifest->shards, compare_shards);
    for (size_t split = 0; split < manifest->n_splits; split++) {
        for (size_t view = 0; view < manifest->n_views; view++) {
            int64_t events = manifest->views[view].splits[split].counts.events;
            if (events > manifest->splits[split].counts.events)
                manifest->splits[split].counts.events = events;
        }
    }
    evt_manifest_sum_views(manifest);
    return EVTOK_OK;
}

/* Make up a manifest from the ids and lengths in the shards. */
static evtok_status inspect_all(inspector *self) {
    evt_arena *arena = &self->dataset->arena;
    size_t prefix;
    EVT_TRY(evt_list_below(self->ctx, &self->files.bytes, &prefix, arena, self->dataset->path));
    const evt_file_info *files = self->files.data;
    size_t count = EVT_N_ITEMS(self->files);
    self->manifest->shards = evt_arena_alloc(self->ctx, arena, 1, sizeof(evt_shard_entry));
    self->manifest->views =
        evt_arena_alloc(self->ctx, arena, EVT_MAX_VIEWS, sizeof(evt_view_entry));
    self->manifest->splits =
        evt_arena_alloc(self->ctx, arena, EVT_MAX_SPLITS, sizeof(evt_split_entry));
    if (!self->manifest->shards || !self->manifest->views || !self->manifest->splits)
        return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(files[i].path + prefix, EVT_SPLITS_FILE) == 0)
            EVT_TRY(load_runs(self, files[i].path));
    }
    for (size_t i = 0; i < count; i++) {
        if (is_shard(files[i].path + prefix))
            EVT_TRY(inspect_shard(self, files[i].path + prefix, files[i].size));
    }
    return finish(self);
}

/* ---- Opening ---- */

static evtok_status load_foreign(evt_context *ctx, evtok_dataset *dataset) {
    EVT_TRY(evt_tokenizer_from_metadata(ctx, &dataset->tokenizer, dataset->path));
    dataset->manifest = (evt_manifest){.scheme = dataset->tokenizer->spec->scheme->name,
                                       .id_type = EVT_ID_STRING,
                                       .until = INT64_MAX,
                                       .fit_until = INT64_MAX,
                                       .tokenizer_checksum = dataset->tokenizer->checksum,
                                       .foreign = true};
    EVT_TRY(evt_dataset_set_schemas(ctx, dataset));
    inspector self = {ctx, dataset, .manifest = &dataset->manifest};
    evtok_status status = inspect_all(&self);
    evt_shard_close(ctx, &self.shard);
    evt_rows_free(&self.ids);
    evt_rows_free(&self.stretch);
    evt_table_free(&self.file_runs);
    evt_buffer_free(&self.entries.bytes);
    evt_buffer_free(&self.files.bytes);
    evt_buffer_free(&self.text);
    return status;
}

static evtok_status complete(evt_context *ctx, evtok_dataset *dataset,
                             const evtok_options *options) {
    EVT_TRY(evt_measure_sizes(ctx, dataset, options));
    evt_text text = {.ctx = ctx};
    evt_manifest_write(&text, &dataset->manifest);
    dataset->stored = text.buffer;
    return text.status;
}

static evtok_status open_any(evt_context *ctx, evtok_dataset **out, const char *path,
                             const evtok_options *options) {
    evtok_status status = evt_dataset_open(ctx, out, path);
    if (status != EVTOK_NOT_FOUND) return status;
    evt_context copy = *ctx; /* So that the message stays if the folder is no dataset at all. */
    bool foreign = false;
    if (is_foreign(&copy, &foreign, path) != EVTOK_OK || !foreign) return status;
    EVT_TRY(evt_dataset_new(ctx, out, path, load_foreign));
    status = complete(ctx, *out, options);
    if (status == EVTOK_OK) return status;
    evtok_dataset_free(*out);
    *out = NULL;
    return status;
}

evtok_status evtok_dataset_open(evtok_dataset **out, const char *path, const evtok_options *options,
                                evtok_error *error) {
    evt_context ctx;
    evtok_options settled;
    *out = NULL;
    evtok_status status = evt_context_begin(&ctx, &settled, options);
    if (status == EVTOK_OK) status = open_any(&ctx, out, path, &settled);
    return evt_context_end(&ctx, status, error);
}
