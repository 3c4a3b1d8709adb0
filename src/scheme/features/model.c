#include "scheme/features/model.h"

#include <stdio.h>

/* Ids may have gaps, but not so wide that a small file could claim much memory. */
#define MOST_GAPS 65536

const char *evt_group_key(evt_feature_group group) {
    static const char *const keys[EVT_FEATURE_GROUPS] = {"reference_types", "categorical_fields",
                                                         "integer_fields", "float_fields"};
    return keys[group];
}

const char *evt_trait_key(evt_trait trait) {
    static const char *const keys[EVT_TRAITS] = {"list_fields", "boolean_fields", "list_references",
                                                 "integer_references", "widened_fields"};
    return keys[trait];
}

bool evt_needs_escape(evt_str name) {
    while (name.size > 0 && name.data[0] == '\\')
        name = (evt_str){name.data + 1, name.size - 1};
    return evt_str_is(name, EVT_PAD_NAME) || evt_str_is(name, EVT_UNKNOWN_NAME);
}

typedef struct {
    evt_context *ctx;
    evt_features_model *model;
    const char *part; /* The entry that is being read, which is also a frozen file's stem. */
    int64_t gaps;     /* Ids that were passed over so far. */
} loader;

static evtok_status refuse(const loader *self, const evt_node *node, const char *fault) {
    return EVT_FAIL(self->ctx, EVTOK_INVALID, "in %s, \"%.*s\" %s", self->part,
                    evt_str_shown(node->key), node->key.data, fault);
}

typedef struct {
    const loader *loader;
    evt_id_map *out;
    bool controls;
} map_loader;

static evtok_status raise_limit(evt_context *ctx, void *state, const evt_node *entry, size_t at) {
    (void)ctx;
    (void)at;
    const map_loader *self = state;
    int64_t id;
    if (!evt_node_int(entry, &id) || id < 0 || id >= INT32_MAX)
        return refuse(self->loader, entry, "must have an id from 0 to 2^31 - 2");
    if (id >= self->out->limit) self->out->limit = (int32_t)id + 1;
    return EVTOK_OK;
}

static evtok_status find_limit(loader *self, evt_id_map *out, const evt_node *map) {
    *out = (evt_id_map){.limit = 1, .pad = EVT_NO_FEATURE, .unknown = EVT_NO_FEATURE};
    if (map->kind != EVT_MAP) return refuse(self, map, "must be an object from names to ids");
    EVT_TRY(evt_json_each(self->ctx, map, 0, raise_limit, &(map_loader){self, out, false}));
    int64_t spare = out->limit - 2 * (int64_t)map->count - 2;
    self->gaps += spare > 0 ? spare : 0;
    return self->gaps <= MOST_GAPS ? EVTOK_OK
                                   : refuse(self, map, "must have ids without wide gaps");
}

static evtok_status add_name(evt_context *ctx, void *state, const evt_node *entry, size_t at) {
    (void)at;
    const map_loader *self = state;
    evt_id_map *out = self->out;
    int64_t id = 0;
    evt_node_int(entry, &id);
    evt_str name = entry->key;
    if (self->controls && evt_str_is(name, EVT_PAD_NAME)) out->pad = (int32_t)id;
    if (self->controls && evt_str_is(name, EVT_UNKNOWN_NAME)) out->unknown = (int32_t)id;
    if (self->controls && evt_needs_escape(name)) {
        if (name.data[0] != '\\') return EVTOK_OK;
        name = (evt_str){name.data + 1, name.size - 1};
    }
    uint32_t known = out->names.count, index;
    EVT_TRY(evt_table_add(ctx, &out->names, name, &index));
    if (index < known || out->by_id[id] > 0)
        return refuse(self->loader, entry, "or its id is listed twice");
    out->ids[index] = (int32_t)id;
    out->by_id[id] = index + 1;
    return EVTOK_OK;
}

/* An absent map is empty. Only types and categories have `controls`. */
static evtok_status load_map(loader *self, evt_id_map *out, const evt_node *map, bool controls) {
    static const evt_node empty = {.kind = EVT_MAP};
    if (!map) map = &empty;
    EVT_TRY(find_limit(self, out, map));
    out->ids = evt_arena_alloc(self->ctx, &self->model->arena, map->count, sizeof *out->ids);
    out->by_id =
        evt_arena_alloc(self->ctx, &self->model->arena, (size_t)out->limit, sizeof *out->by_id);
    if (!out->ids || !out->by_id) return EVTOK_NO_MEMORY;
    return evt_json_each(self->ctx, map, 0, add_name, &(map_loader){self, out, controls});
}

static evtok_status load_categories(loader *self, const evt_node *map) {
    evt_features_model *model = self->model;
    const evt_id_map *fields = &model->fields[EVT_CATEGORIES];
    model->categories =
        evt_arena_alloc(self->ctx, &model->arena, (size_t)fields->limit, sizeof *model->categories);
    if (!model->categories) return EVTOK_NO_MEMORY;
    if (map && map->kind != EVT_MAP)
        return refuse(self, map, "must be an object from fields to objects");
    for (size_t i = 0; map && i < map->count; i++) {
        int32_t id = evt_id_of(fields, map->items[i].key);
        if (id == EVT_NO_FEATURE || model->categories[id].limit > 0)
            return refuse(self, &map->items[i],
                          "must be one of the categorical fields, listed once");
        EVT_TRY(load_map(self, &model->categories[id], &map->items[i], true));
    }
    for (int32_t id = 0; id < fields->limit; id++) {
        if (model->categories[id].limit == 0)
            EVT_TRY(load_map(self, &model->categories[id], NULL, true));
    }
    return EVTOK_OK;
}

static evtok_status load_schema(loader *self, const evt_node *schema) {
    evt_features_model *model = self->model;
    for (evt_feature_group group = 0; group < EVT_FEATURE_GROUPS; group++)
        EVT_TRY(load_map(self, &model->fields[group], evt_node_get(schema, evt_group_key(group)),
                         false));
    for (evt_trait trait = 0; trait < EVT_TRAITS; trait++) {
        const evt_node *list = evt_node_get(schema, evt_trait_key(trait));
        for (size_t i = 0; list && i < list->count; i++) {
            uint32_t index;
            EVT_TRY(evt_table_add(self->ctx, &model->traits[trait], list->items[i].text, &index));
        }
    }
    return load_categories(self, evt_node_get(schema, "categories"));
}

static evtok_status keep_file(const loader *self, evt_named_text *out, const char *name,
                              const evt_node *node) {
    evt_text text = {.ctx = self->ctx};
    evt_json_node(&(evt_json){.text = &text}, node);
    evtok_status status = text.status;
    if (status == EVTOK_OK) {
        *out = (evt_named_text){name, evt_text_str(&text)};
        out->text.data = evt_arena_copy(self->ctx, &self->model->arena, out->text);
        if (!out->text.data) status = EVTOK_NO_MEMORY;
    }
    evt_text_free(&text);
    return status;
}

static const char *name_counts(const loader *self, evt_str field) {
    evt_text text = {.ctx = self->ctx};
    evt_text_printf(&text, "category ");
    evt_text_add_shown(&text, field);
    const char *name = text.status == EVTOK_OK
                           ? evt_arena_copy(self->ctx, &self->model->arena, evt_text_str(&text))
                           : NULL;
    evt_text_free(&text);
    return name;
}

static evtok_status name_field_counts(const loader *self, evtok_tokenizer *tokenizer) {
    static const char *const fixed[EVT_COUNTED_CATEGORIES] = {"type", "attribute", "reference",
                                                              "cause", EVT_COUNTED_VIEWS_NAME};
    const evt_table *fields = &self->model->fields[EVT_CATEGORIES].names;
    tokenizer->n_fields = EVT_COUNTED_CATEGORIES + fields->count;
    const char **names = (const char **)evt_arena_alloc(self->ctx, &self->model->arena,
                                                        tokenizer->n_fields, sizeof *names);
    if (!names) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < tokenizer->n_fields; i++) {
        names[i] = i < EVT_COUNTED_CATEGORIES
                       ? fixed[i]
                       : name_counts(self, evt_table_key(fields, i - EVT_COUNTED_CATEGORIES));
        if (!names[i]) return EVTOK_NO_MEMORY;
    }
    tokenizer->fields = names;
    return EVTOK_OK;
}

static void describe(evtok_tokenizer *tokenizer, const evt_features_model *model) {
    tokenizer->files = model->files;
    tokenizer->special_ids[EVTOK_PAD_TOKEN] = 0;
    tokenizer->special_ids[EVTOK_UNKNOWN_TOKEN] = model->types.unknown;
    tokenizer->n_files = sizeof model->files / sizeof *model->files;
    tokenizer->any_sources = true; /* It knows fields, and not columns. */
    int64_t attributes = 0;
    for (evt_feature_group group = EVT_CATEGORIES; group < EVT_FEATURE_GROUPS; group++)
        attributes += model->fields[group].names.count;
    int64_t types = model->types.names.count, kinds = model->fields[EVT_REFERENCES].names.count;
    (void)snprintf(tokenizer->headline, sizeof tokenizer->headline,
                   "features, %.14s event type%s, %.14s kind%s of reference, %.14s field%s",
                   evt_count(types).text, types == 1 ? "" : "s", evt_count(kinds).text,
                   kinds == 1 ? "" : "s", evt_count(attributes).text, attributes == 1 ? "" : "s");
}

static evtok_status load_measured(const loader *self, const evt_node *map) {
    if (!map || map->kind != EVT_MAP) return EVTOK_OK;
    evt_arena *arena = &self->model->arena;
    evt_node *items = evt_arena_alloc(self->ctx, arena, map->count, sizeof *items);
    if (!items) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < map->count; i++) {
        const evt_node *entry = &map->items[i];
        int64_t size;
        if (!evt_node_int(entry, &size) || size < 1 || size > INT32_MAX)
            return refuse(self, entry, "must have a size from 1 to 2^31 - 1");
        items[i] = *entry;
        items[i].key.data = evt_arena_copy(self->ctx, arena, entry->key);
        items[i].text.data = evt_arena_copy(self->ctx, arena, entry->text);
        if (!items[i].key.data || !items[i].text.data) return EVTOK_NO_MEMORY;
    }
    self->model->measured_sizes = (evt_node){EVT_MAP, .items = items, .count = map->count};
    return EVTOK_OK;
}

evtok_status evt_features_load(evt_context *ctx, evtok_tokenizer *tokenizer, const evt_node *root) {
    evt_features_model *model = evt_alloc_zeroed(ctx, 1, sizeof *model);
    if (!model) return EVTOK_NO_MEMORY;
    tokenizer->model = model;
    loader self = {.ctx = ctx, .model = model, .part = "event_vocab"};
    const evt_node *vocab, *schema;
    EVT_TRY(evt_node_need(ctx, &vocab, root, "event_vocab", EVT_MAP));
    EVT_TRY(evt_node_need(ctx, &schema, root, "feature_schema", EVT_MAP));
    EVT_TRY(load_map(&self, &model->types, vocab, true));
    self.part = "feature_schema";
    /* Two levels reach the names of the fields, and stop short of their categories. */
    evt_node outline = *schema;
    EVT_TRY(evt_json_expand(ctx, &outline, &model->arena, 2));
    EVT_TRY(load_schema(&self, &outline));
    EVT_TRY(keep_file(&self, &model->files[0], EVT_VOCAB_FILE, vocab));
    EVT_TRY(keep_file(&self, &model->files[1], EVT_SCHEMA_FILE, schema));
    evt_node_bool(evt_node_get(root, EVT_GUESSED_IDS_ENTRY), &model->guessed_ids);
    self.part = EVT_MEASURED_SIZES_ENTRY;
    EVT_TRY(load_measured(&self, evt_node_get(root, self.part)));
    describe(tokenizer, model);
    return name_field_counts(&self, tokenizer);
}

void evt_features_write_sizes(evt_json *json, const evtok_tokenizer *tokenizer) {
    const evt_features_model *model = tokenizer->model;
    const evt_id_map *fields = &model->fields[EVT_CATEGORIES];
    for (uint32_t i = 0; i < fields->names.count; i++) {
        evt_str name = evt_table_key(&fields->names, i);
        const char *column;
        int64_t size, index = 0;
        do { /* Where a field is called like a column of ids, the name means the column. */
            column = evtok_tokenizer_vocabulary(&size, tokenizer, index++);
        } while (column && !evt_str_is(name, column));
        if (column) continue;
        evt_json_key_str(json, name);
        evt_json_int(json, model->categories[fields->ids[i]].limit);
    }
}

void evt_features_model_free(void *state) {
    evt_features_model *model = state;
    for (int32_t id = 0; model->categories && id < model->fields[EVT_CATEGORIES].limit; id++)
        evt_table_free(&model->categories[id].names);
    for (size_t i = 0; i < EVT_FEATURE_GROUPS; i++)
        evt_table_free(&model->fields[i].names);
    for (size_t i = 0; i < EVT_TRAITS; i++)
        evt_table_free(&model->traits[i]);
    evt_table_free(&model->types.names);
    evt_arena_free(&model->arena);
    evt_free(model);
}
