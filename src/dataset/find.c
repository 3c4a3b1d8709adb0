/* Finding a history by its view, run and entity. */
#include "dataset/dataset.h"
#include "dataset/history.h"
#include "dataset/periods.h"
#include "dataset/picker.h"
#include "text/normalize.h"

typedef struct {
    const evtok_dataset *dataset;
    const evtok_key *key;
    evt_entity entity;
    evt_rows ids;
    evt_shard file;
    evt_row_place place;
    bool found;
    evt_picker picker; /* Open if it has found the history. */
} search;

evtok_status evt_dataset_view(evt_context *ctx, size_t *out, const evtok_dataset *dataset,
                              const char *name) {
    const evt_manifest *manifest = &dataset->manifest;
    *out = 0;
    if (manifest->n_views == 0 && strcmp(name, EVT_DEFAULT_VIEW) == 0) return EVTOK_OK;
    for (; *out < manifest->n_views; ++*out) {
        if (strcmp(manifest->views[*out].view.name, name) == 0) return EVTOK_OK;
    }
    evt_set_error(ctx, "there is no view '%s'; the dataset has '%s'", name,
                  manifest->n_views > 0 ? manifest->views[0].view.name : EVT_DEFAULT_VIEW);
    for (size_t i = 1; i < manifest->n_views; i++)
        evt_set_error(ctx, "%s, '%s'", ctx->error.message, manifest->views[i].view.name);
    return EVTOK_USAGE;
}

static evtok_status refuse_second(evt_context *ctx, const search *self,
                                  const evt_shard_entry *second) {
    const evt_shard_entry *first = &self->dataset->manifest.shards[self->place.shard];
    if (first->view_index != second->view_index) {
        evt_set_error(ctx, "is in the views '%s' and '%s'; name the view", first->view,
                      second->view);
    } else if (strcmp(first->run, second->run) != 0) {
        evt_set_error(ctx, "is in the runs '%s' and '%s'; name the run", first->run, second->run);
    } else {
        return evt_history_fail(ctx, EVTOK_INVALID, self->entity, "occurs twice");
    }
    return evt_history_fail(ctx, EVTOK_USAGE, self->entity, ctx->error.message);
}

static evtok_status try_picking(evt_context *ctx, search *self, bool *usable, evt_row_place place) {
    evt_picker picker = {0};
    evtok_status status =
        evt_picker_open(ctx, &picker, usable, self->dataset, place.shard, place.group);
    bool found = false;
    if (status == EVTOK_OK && *usable)
        status = evt_picker_find(ctx, &picker, &found, &place.row, self->entity);
    if (status != EVTOK_OK || !found) {
        evt_picker_close(ctx, &picker);
        return status;
    }
    evt_picker_close(ctx, &self->picker);
    self->picker = picker;
    self->place = place;
    self->found = true;
    return EVTOK_OK;
}

static evtok_status search_group(evt_context *ctx, search *self, size_t shard, size_t group) {
    bool picked = false;
    EVT_TRY(try_picking(ctx, self, &picked, (evt_row_place){shard, group, 0}));
    if (picked) return EVTOK_OK;
    if (!self->file.entry) EVT_TRY(evt_shard_open(ctx, &self->file, self->dataset, shard));
    EVT_TRY(evt_shard_read_ids(ctx, &self->ids, &self->file, group));
    for (size_t row = 0; row < self->ids.count; row++) {
        if (evt_entity_compare(evt_history_entity(&self->ids, row), self->entity) != 0) continue;
        if (self->found) return refuse_second(ctx, self, self->file.entry);
        evt_picker_close(ctx, &self->picker);
        self->place = (evt_row_place){shard, group, row};
        self->found = true;
        break;
    }
    return EVTOK_OK;
}

/* Runs are in no order of ids, and an id may be in several, so all are searched. */
static evtok_status search_shard(evt_context *ctx, search *self, size_t shard) {
    const evt_shard_entry *entry = &self->dataset->manifest.shards[shard];
    for (size_t group = 0; group < entry->n_groups; group++) {
        const evt_group_entry *extent = &entry->groups[group];
        if (self->found && (!entry->run || !self->key->entity)) break;
        if (extent->counts.entities == 0) continue;
        if (!self->key->entity) {
            self->place = (evt_row_place){shard, group, 0};
            self->found = true;
        } else if (entry->run || (self->entity.hash >= extent->first_hash &&
                                  self->entity.hash <= extent->last_hash)) {
            EVT_TRY(search_group(ctx, self, shard, group));
        }
    }
    evt_shard_close(ctx, &self->file);
    return EVTOK_OK;
}

static evtok_status refuse_absent(evt_context *ctx, const search *self) {
    const evtok_key *key = self->key;
    evt_set_error(ctx, "the dataset '%s'", self->dataset->path);
    if (key->view) evt_set_error(ctx, "the view '%s' of %s", key->view, ctx->error.message);
    if (key->run) evt_set_error(ctx, "the run '%s' of %s", key->run, ctx->error.message);
    if (!key->entity)
        return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "%s has no history", ctx->error.message);
    evt_set_error(ctx, "is not in %s", ctx->error.message);
    return evt_history_fail(ctx, EVTOK_NOT_FOUND, self->entity, ctx->error.message);
}

/* Splits in time share their entities, and the latest has the most of a history. */
static bool could_have_more(const search *self, size_t shard) {
    const evt_manifest *manifest = &self->dataset->manifest;
    return self->found && self->key->entity &&
           evt_period_ends_later(
               evt_period_of(manifest, manifest->shards[shard].split),
               evt_period_of(manifest, manifest->shards[self->place.shard].split));
}

static evtok_status search_all(evt_context *ctx, search *self) {
    const evt_manifest *manifest = &self->dataset->manifest;
    const evtok_key *key = self->key;
    size_t view = 0;
    if (key->view) EVT_TRY(evt_dataset_view(ctx, &view, self->dataset, key->view));
    if (key->run && manifest->n_views == 0)
        return EVT_FAIL(ctx, EVTOK_USAGE, "the scheme '%s' has no runs", manifest->scheme);
    for (size_t i = 0; i < manifest->n_shards; i++) {
        if (key->view && manifest->shards[i].view_index != view) continue;
        if (key->run && strcmp(manifest->shards[i].run, key->run) != 0) continue;
        bool found_before = could_have_more(self, i);
        if (found_before) self->found = false;
        EVT_TRY(search_shard(ctx, self, i));
        self->found |= found_before;
    }
    return self->found ? EVTOK_OK : refuse_absent(ctx, self);
}

static evtok_status read_id(evt_context *ctx, search *self, evt_arena *arena) {
    evt_str id = evt_str_of(self->key->entity);
    if (self->dataset->tokenizer->spec->normalize) EVT_TRY(evt_normalize_one(ctx, &id, arena));
    if (id.size == 0) return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "no entity has an empty id");
    self->entity = evt_entity_of_text(id);
    return EVTOK_OK;
}

static evtok_status read_found(evt_context *ctx, evt_rows *rows, search *self) {
    evt_row_place place = self->place;
    if (!self->picker.shard.entry)
        return evt_dataset_read_group(ctx, rows, self->dataset, place.shard, place.group);
    self->place.row = 0;
    return evt_picker_read(ctx, rows, &self->picker, place.row);
}

evtok_status evt_dataset_fetch(evt_context *ctx, evt_rows *rows, evt_row_place *out,
                               const evtok_dataset *dataset, const evtok_key *key) {
    search self = {dataset, key, .found = false};
    evt_arena arena = {0};
    evtok_status status = key->entity ? read_id(ctx, &self, &arena) : EVTOK_OK;
    if (status == EVTOK_OK) status = search_all(ctx, &self);
    evt_arena_free(&arena);
    evt_rows_free(&self.ids);
    evt_shard_close(ctx, &self.file);
    if (status == EVTOK_OK && rows) status = read_found(ctx, rows, &self);
    *out = self.place;
    evt_picker_close(ctx, &self.picker);
    return status;
}

evtok_status evt_dataset_find(evt_context *ctx, evt_row_place *out, const evtok_dataset *dataset,
                              const evtok_key *key) {
    return evt_dataset_fetch(ctx, NULL, out, dataset, key);
}
