#include "scheme/kvt/model.h"

#include <math.h>
#include <stdio.h>

#include "scheme/hash_buckets.h"
#include "scheme/unseen_text.h"

#define FIRST_BUCKET "<bucket_0>"

/* The place of an id among those that are in no gap, or -1. */
static int64_t place_of_id(int64_t id, const evt_kvt_gap *gaps) {
    for (size_t i = EVT_KVT_GAPS; i-- > 0;) {
        if (id < gaps[i].first) continue;
        if (id - gaps[i].first < gaps[i].size) return -1;
        id -= gaps[i].size;
    }
    return id;
}

static int32_t id_of_string(const evt_kvt_model *model, uint32_t index) {
    int32_t id = EVT_KVT_FIRST_VALUE + (int32_t)index;
    if (id >= model->first_bucket) id += (int32_t)model->num_buckets + 1;
    for (size_t i = 0; i < EVT_KVT_GAPS; i++) {
        if (id >= model->gaps[i].first) id += (int32_t)model->gaps[i].size;
    }
    return id;
}

int32_t evt_kvt_value_id(const evt_kvt_model *model, evt_str value) {
    uint32_t index = evt_table_find(&model->strings, value);
    return index == EVT_ABSENT ? EVT_KVT_UNK : id_of_string(model, index);
}

int32_t evt_kvt_cell_id(const evt_kvt_model *model, evt_str value) {
    int32_t id = evt_kvt_value_id(model, value);
    if (id != EVT_KVT_UNK || model->n_hashes == 0 || value.size == 0) return id;
    return model->hash_offset + (int32_t)evt_hash_bucket_of(value, (size_t)model->n_hashes);
}

bool evt_kvt_value_text(const evt_kvt_model *model, int32_t id, evt_str *text) {
    if (id >= model->n_values || evt_kvt_is_hash(model, id)) return false;
    if (evt_kvt_is_bpe(model, id)) {
        text->data = evtok_bpe_token(&text->size, model->bpe, id - model->bpe_offset);
        return text->data != NULL;
    }
    id = (int32_t)place_of_id(id, model->gaps);
    int32_t after_buckets = model->first_bucket + (int32_t)model->num_buckets + 1;
    if (id < EVT_KVT_FIRST_VALUE || (id >= model->first_bucket && id < after_buckets)) return false;
    if (id >= after_buckets) id -= after_buckets - model->first_bucket;
    *text = evt_table_key(&model->strings, (uint32_t)(id - EVT_KVT_FIRST_VALUE));
    return true;
}

static evtok_status refuse(evt_context *ctx, const evt_node *node, const char *fault) {
    return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: %s", node->line, fault);
}

static evtok_status check_fixed(evt_context *ctx, const evt_node *entry, const char *spelling) {
    if (evt_str_is(entry->key, spelling)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: this id belongs to \"%s\"", entry->line,
                    spelling);
}

static evtok_status add_data(evt_context *ctx, evt_table *table, const evt_node *entry) {
    uint32_t known = table->count, index;
    EVT_TRY(evt_table_add(ctx, table, evt_kvt_unescape(entry->key), &index));
    return index == known ? EVTOK_OK : refuse(ctx, entry, "a vocabulary repeats a string");
}

static evtok_status refuse_id(evt_context *ctx, const evt_node *entry) {
    return refuse(ctx, entry, "a vocabulary's ids must run from 0, each used once");
}

/* An entry's place in the order of the ids, or -1 if it can have none. */
static int64_t place_of(const evt_node *entry, const evt_kvt_gap *gaps) {
    int64_t id;
    return evt_node_int(entry, &id) ? place_of_id(id, gaps) : -1;
}

typedef struct {
    const evt_kvt_gap *gaps;
    bool in_order;
} order_check;

static evtok_status note_order(evt_context *ctx, void *state, const evt_node *entry, size_t index) {
    order_check *self = state;
    int64_t place = place_of(entry, self->gaps);
    self->in_order &= (uint64_t)place == index;
    return place < 0 ? refuse_id(ctx, entry) : EVTOK_OK;
}

/* A vocabulary with its entries in the order of their ids. evtok writes them so, and such a one
 * needs no tree. */
static evtok_status order_by_id(evt_context *ctx, evt_node *out, const evt_node *root,
                                const char *name, const evt_kvt_gap *gaps, evt_arena *arena) {
    const evt_node *map;
    order_check check = {gaps, true};
    EVT_TRY(evt_node_need(ctx, &map, root, name, EVT_MAP));
    EVT_TRY(evt_json_each(ctx, map, 0, note_order, &check));
    *out = *map;
    if (check.in_order) return EVTOK_OK;
    EVT_TRY(evt_json_expand(ctx, out, arena, EVT_ALL_LEVELS));
    evt_node *entries = evt_arena_alloc(ctx, arena, out->count, sizeof *entries);
    if (!entries) return EVTOK_NO_MEMORY;
    for (const evt_node *entry = out->items; entry < out->items + out->count; entry++) {
        uint64_t place = (uint64_t)place_of(entry, gaps);
        if (place >= out->count || entries[place].kind != EVT_NULL) return refuse_id(ctx, entry);
        entries[place] = *entry;
    }
    out->items = entries;
    return EVTOK_OK;
}

static evtok_status load_keys(evt_context *ctx, evt_kvt_model *model, const evt_node *keys) {
    if (keys->count < EVT_KVT_FIRST_KEY) return refuse(ctx, keys, "control keys are missing");
    for (size_t id = 0; id < keys->count; id++) {
        const evt_node *entry = &keys->items[id];
        EVT_TRY(id < EVT_KVT_FIRST_KEY ? check_fixed(ctx, entry, evt_kvt_control(id))
                                       : add_data(ctx, &model->keys, entry));
    }
    size_t count = model->keys.count;
    model->key_names = (const char **)evt_arena_alloc(ctx, &model->arena, count, sizeof(char *));
    model->key_facts = evt_arena_alloc(ctx, &model->arena, count, sizeof *model->key_facts);
    if (!model->key_names || !model->key_facts) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++) {
        model->key_names[i] = evt_arena_copy(ctx, &model->arena, evt_table_key(&model->keys, i));
        if (!model->key_names[i]) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

static evtok_status load_value(evt_context *ctx, void *state, const evt_node *entry, size_t id) {
    evt_kvt_model *model = state;
    if (id < EVT_KVT_FIRST_VALUE) return check_fixed(ctx, entry, evt_kvt_control(id));
    if (model->first_bucket == 0 && evt_str_is(entry->key, FIRST_BUCKET))
        model->first_bucket = (int32_t)id;
    size_t first_bucket = (size_t)model->first_bucket;
    if (first_bucket == 0 || id - first_bucket > model->num_buckets) {
        return add_data(ctx, &model->strings, entry);
    }
    return check_fixed(ctx, entry, evt_kvt_bucket(id - first_bucket).text);
}

static evtok_status load_values(evt_context *ctx, evt_kvt_model *model, const evt_node *values) {
    EVT_TRY(evt_json_each(ctx, values, 0, load_value, model));
    if (model->first_bucket == 0 ||
        (size_t)model->first_bucket + model->num_buckets >= (size_t)model->gaps[0].first)
        return refuse(ctx, values, "the values do not hold the buckets");

    size_t n_codes = EVT_FIRST_CODE + (size_t)model->strings.count;
    model->ids_by_code = evt_arena_alloc(ctx, &model->arena, n_codes, sizeof *model->ids_by_code);
    if (!model->ids_by_code) return EVTOK_NO_MEMORY;
    model->ids_by_code[EVT_CODE_MISSING] = evt_kvt_value_id(model, evt_str_of(""));
    model->ids_by_code[EVT_CODE_UNSEEN] = EVT_KVT_UNK;
    for (uint32_t i = 0; i < model->strings.count; i++)
        model->ids_by_code[EVT_FIRST_CODE + i] = id_of_string(model, i);
    return EVTOK_OK;
}

static evtok_status find_key(evt_context *ctx, evt_kvt_key **out, evt_kvt_model *model,
                             const evt_node *node, evt_str name) {
    uint32_t index = evt_table_find(&model->keys, name);
    if (index == EVT_ABSENT) return refuse(ctx, node, "this is not one of the keys");
    *out = &model->key_facts[index];
    return EVTOK_OK;
}

static evtok_status load_cuts(evt_context *ctx, const double **out, evt_kvt_model *model,
                              const evt_node *list, size_t fewest) {
    if (list->kind != EVT_LIST || list->count < fewest || list->count >= model->num_buckets)
        return refuse(ctx, list, "a key must have num_buckets - 1 cuts, and a group no more");
    double *cuts = evt_arena_alloc(ctx, &model->arena, list->count, sizeof *cuts);
    if (!cuts) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < list->count; i++) {
        bool good = evt_node_double(&list->items[i], &cuts[i]) && !isnan(cuts[i]);
        if (!good || (i > 0 && cuts[i] < cuts[i - 1])) {
            return refuse(ctx, list, "cuts must be numbers that never fall");
        }
    }
    *out = cuts;
    return EVTOK_OK;
}

typedef struct {
    evt_kvt_model *model;
    evt_kvt_key *key;
} group_loader;

static evtok_status load_group(evt_context *ctx, void *state, const evt_node *list, size_t index) {
    (void)index;
    const group_loader *self = state;
    uint32_t group;
    EVT_TRY(evt_table_add(ctx, &self->key->groups, list->key, &group));
    self->key->group_cuts[group].count = list->count;
    return load_cuts(ctx, &self->key->group_cuts[group].values, self->model, list, 0);
}

static evtok_status load_groups(evt_context *ctx, void *state, const evt_node *map, size_t index) {
    (void)index;
    evt_kvt_model *model = state;
    evt_kvt_key *key;
    EVT_TRY(find_key(ctx, &key, model, map, map->key));
    if (map->kind != EVT_MAP || key->group_cuts)
        return refuse(ctx, map, "a key must have one map of groups");
    key->group_cuts = evt_arena_alloc(ctx, &model->arena, map->count, sizeof *key->group_cuts);
    if (!key->group_cuts) return EVTOK_NO_MEMORY;
    return evt_json_each(ctx, map, EVT_ALL_LEVELS, load_group, &(group_loader){model, key});
}

static evtok_status load_key_facts(evt_context *ctx, evt_kvt_model *model, const evt_node *root) {
    const evt_node *cuts, *texts;
    EVT_TRY(evt_node_need(ctx, &cuts, root, "num_bounds", EVT_MAP));
    EVT_TRY(evt_node_need(ctx, &texts, root, "lowcard_text_keys", EVT_LIST));
    for (size_t i = 0; i < cuts->count; i++) {
        evt_kvt_key *key;
        EVT_TRY(find_key(ctx, &key, model, &cuts->items[i], cuts->items[i].key));
        EVT_TRY(load_cuts(ctx, &key->cuts, model, &cuts->items[i], model->num_buckets - 1));
    }
    const evt_node *groups = evt_node_get(root, "num_bounds_by");
    if (groups) EVT_TRY(evt_node_need(ctx, &groups, root, "num_bounds_by", EVT_MAP));
    if (groups) EVT_TRY(evt_json_each(ctx, groups, 0, load_groups, model));
    for (size_t i = 0; i < texts->count; i++) {
        evt_kvt_key *key;
        EVT_TRY(find_key(ctx, &key, model, &texts->items[i], texts->items[i].text));
        key->low_cardinality = true;
    }
    return EVTOK_OK;
}

static evtok_status load_vocabularies(evt_context *ctx, evt_kvt_model *model,
                                      const evt_node *root) {
    evt_arena arena = {0};
    evt_node keys, values;
    evtok_status status =
        order_by_id(ctx, &keys, root, "key_vocab", (evt_kvt_gap[EVT_KVT_GAPS]){0}, &arena);
    if (status == EVTOK_OK)
        status = order_by_id(ctx, &values, root, "val_vocab", model->gaps, &arena);
    if (status == EVTOK_OK) status = load_keys(ctx, model, &keys);
    if (status == EVTOK_OK) status = load_values(ctx, model, &values);
    evt_arena_free(&arena);
    return status;
}

static evtok_status load_bpe(evt_context *ctx, evt_kvt_model *model, const evt_node *root) {
    const evt_node *file = evt_node_get(root, "bpe"), *path = evt_node_get(root, "bpe_path");
    if (path && path->kind != EVT_NULL) {
        return refuse(ctx, path,
                      "its BPE model is in another file; put that file's text in \"bpe\"");
    }
    if (!file || file->kind == EVT_NULL) return EVTOK_OK;
    EVT_TRY(evt_node_need(ctx, &file, root, "bpe", EVT_STRING));
    EVT_TRY(evt_bpe_parse(ctx, &model->bpe, file->text, NULL));
    return evtok_bpe_size(model->bpe) > INT32_MAX / 2 ? refuse(ctx, file, "too many tokens")
                                                      : EVTOK_OK;
}

static evtok_status note_highest(evt_context *ctx, void *highest, const evt_node *entry,
                                 size_t index) {
    (void)index;
    int64_t id;
    if (!evt_node_int(entry, &id)) return refuse_id(ctx, entry);
    if (id > *(int64_t *)highest) *(int64_t *)highest = id;
    return EVTOK_OK;
}

/* The stored offset counts only where the values or the hash buckets leave BPE no other place.
 * Files of fastpragma may lack it. */
static evtok_status find_bpe_offset(evt_context *ctx, int64_t *out, const evt_node *root,
                                    const evt_node *values, bool has_hashes) {
    int64_t stored, highest = 0;
    *out = (int64_t)values->count;
    if (!evt_node_int(evt_node_get(root, "bpe_offset"), &stored) || stored == *out) return EVTOK_OK;
    if (!has_hashes) EVT_TRY(evt_json_each(ctx, values, 0, note_highest, &highest));
    if (has_hashes || highest >= *out) *out = stored;
    return EVTOK_OK;
}

static evtok_status place_gaps(evt_context *ctx, evt_kvt_model *model, const evt_node *root,
                               int64_t n_hashes) {
    const evt_node *values;
    EVT_TRY(evt_node_need(ctx, &values, root, "val_vocab", EVT_MAP));
    int64_t count = (int64_t)values->count;
    evt_kvt_gap bpe = {.size = model->bpe ? evtok_bpe_size(model->bpe) : 0},
                hashes = {.size = n_hashes};
    int64_t total = count + bpe.size + hashes.size;
    if (total >= INT32_MAX) return refuse(ctx, values, "too many values");
    bpe.first = hashes.first = total;
    if (model->bpe) EVT_TRY(find_bpe_offset(ctx, &bpe.first, root, values, n_hashes > 0));
    if (n_hashes > 0) EVT_TRY(evt_node_need_count(ctx, &hashes.first, root, "hash_offset"));
    evt_kvt_gap *gaps = model->gaps;
    gaps[0] = bpe.first < hashes.first ? bpe : hashes;
    gaps[1] = bpe.first < hashes.first ? hashes : bpe;
    if (gaps[0].first < 0 || gaps[1].first > total - gaps[1].size ||
        gaps[0].first > gaps[1].first - gaps[0].size)
        return refuse_id(ctx, values);
    model->bpe_offset = (int32_t)bpe.first;
    model->bpe_end = (int32_t)(bpe.first + bpe.size);
    model->hash_offset = (int32_t)hashes.first;
    model->n_hashes = (int32_t)n_hashes;
    model->n_values = (int32_t)total;
    return EVTOK_OK;
}

static void find_several(evt_kvt_model *model, const evtok_spec *spec) {
    for (const evt_source *at = spec->sources; at < spec->sources + spec->n_sources; at++) {
        for (size_t i = 0; i < at->n_declared; i++) {
            uint32_t key = evt_table_find(&model->keys, evt_str_of(at->declared[i].column.name));
            if (key != EVT_ABSENT) model->key_facts[key].has_several |= at->declared[i].several;
        }
    }
}

bool evt_kvt_describe_foreign(evt_json *json, const evt_node *root) {
    static const char *const options[] = {"num_buckets", "cardinality_threshold", "bpe_vocab_size"};
    if (!evt_node_get(root, "key_vocab")) return false;
    evt_json_open(json, '{');
    evt_json_put_string(json, "scheme", evt_kvt_scheme.rules.name);
    evt_json_key(json, "sources");
    evt_json_open(json, '[');
    evt_json_close(json, ']');
    evt_json_key(json, "tokenizer");
    evt_json_open(json, '{');
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        if (!evt_node_get(root, options[i])) continue;
        evt_json_key(json, options[i]);
        evt_json_node(json, evt_node_get(root, options[i]));
    }
    evt_json_key(json, "compat");
    evt_json_bool(json, true);
    evt_json_close(json, '}');
    evt_json_close(json, '}');
    return true;
}

static void write_headline(evtok_tokenizer *tokenizer, const evt_kvt_model *model) {
    char share[64] = "";
    if (model->bpe) {
        (void)snprintf(share, sizeof share, " (%s for BPE)",
                       evt_count(evtok_bpe_size(model->bpe)).text);
    }
    (void)snprintf(tokenizer->headline, sizeof tokenizer->headline,
                   "kvt, %.16s keys, %.16s values%s",
                   evt_count(EVT_KVT_FIRST_KEY + model->keys.count).text,
                   evt_count(model->n_values).text, share);
}

evtok_status evt_kvt_load(evt_context *ctx, evtok_tokenizer *tokenizer, const evt_node *root) {
    evt_kvt_model *model = evt_alloc_zeroed(ctx, 1, sizeof *model);
    if (!model) return EVTOK_NO_MEMORY;
    tokenizer->model = model;
    const evt_kvt_options *options = tokenizer->spec->options;
    model->num_buckets = (size_t)options->num_buckets;
    model->groups_fall_back = tokenizer->spec->floor.min_entities > 0;
    EVT_TRY(load_bpe(ctx, model, root));
    EVT_TRY(place_gaps(ctx, model, root, options->hash_buckets));
    EVT_TRY(load_vocabularies(ctx, model, root));
    EVT_TRY(load_key_facts(ctx, model, root));
    find_several(model, tokenizer->spec);
    EVT_TRY(evt_load_unseen(ctx, &model->unseen, &model->arena, root, model->bpe));

    tokenizer->fields = model->key_names;
    tokenizer->special_ids[EVTOK_PAD_TOKEN] = EVT_KVT_PAD;
    tokenizer->special_ids[EVTOK_UNKNOWN_TOKEN] = EVT_KVT_UNK;
    tokenizer->special_ids[EVTOK_MASK_TOKEN] = EVT_KVT_MASK;
    tokenizer->n_fields = model->keys.count;
    /* A hash needs the very values that a frozen dictionary would forget. */
    if (model->n_hashes == 0) tokenizer->categories = &model->strings;
    tokenizer->worker_size = model->bpe ? EVT_BPE_ENCODER_SIZE : 0;
    tokenizer->any_sources = options->compat;
    write_headline(tokenizer, model);
    return EVTOK_OK;
}

void evt_kvt_model_free(void *state) {
    evt_kvt_model *model = state;
    for (size_t i = 0; model->key_facts && i < model->keys.count; i++)
        evt_table_free(&model->key_facts[i].groups);
    evtok_bpe_free(model->bpe);
    evt_table_free(&model->keys);
    evt_table_free(&model->strings);
    evt_arena_free(&model->arena);
    evt_free(model);
}
