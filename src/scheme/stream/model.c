#include "scheme/stream/model.h"

#include <stdio.h>

#include "scheme/stream/back_off.h"
#include "scheme/stream/facts.h"
#include "scheme/stream/stored.h"
#include "scheme/unseen_text.h"

evtok_status evt_stream_find_id(evt_context *ctx, int32_t *id, const evt_stream_model *model,
                                evt_buffer *room, evt_stream_token token) {
    evt_str key;
    EVT_TRY(evt_token_key(ctx, &key, room, token));
    uint32_t index = evt_table_find(&model->tokens, key);
    *id = index == EVT_ABSENT ? EVT_NO_ID : model->first_listed + (int32_t)index;
    return EVTOK_OK;
}

evtok_status evt_stream_find_group(evt_context *ctx, const evt_stream_group **group,
                                   const evt_stream_model *model, evt_buffer *room,
                                   uint32_t class_index, evt_str text) {
    *group = NULL;
    if (class_index == EVT_ABSENT || text.size > model->longest_text) return EVTOK_OK;
    evt_str key = evt_fact_key(ctx, room, class_index, false, text);
    if (key.size == 0) return EVTOK_NO_MEMORY;
    uint32_t index = evt_table_find(&model->group_keys, key);
    if (index != EVT_ABSENT) *group = &model->groups[index];
    return EVTOK_OK;
}

evt_stream_token evt_stream_token_of(const evt_stream_model *model, int64_t id) {
    evt_stream_token token = {.kind = EVT_TOKEN_NONE};
    if (id < 0 || id >= model->n_ids) return token;
    if (id >= model->first_listed) {
        token =
            evt_token_of_key(evt_table_key(&model->tokens, (uint32_t)(id - model->first_listed)));
        if (token.kind != EVT_TOKEN_BPE) return token;
    }
    token.piece.data = evtok_bpe_token(&token.piece.size, model->bpe, id - model->bpe_offset);
    return token.piece.data ? (evt_stream_token){EVT_TOKEN_BPE, .piece = token.piece}
                            : (evt_stream_token){.kind = EVT_TOKEN_NONE};
}

evtok_status evt_stream_model_of(evt_context *ctx, const evt_stream_model **model,
                                 const evtok_tokenizer *tokenizer) {
    *model = tokenizer->model;
    if (tokenizer->scheme == &evt_stream_scheme) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE, "this needs a tokenizer of the scheme 'stream', not '%s'",
                    tokenizer->scheme->rules.name);
}

/* ---- Loading ---- */

typedef struct {
    evt_context *ctx;
    evt_stream_model *model;
    const evt_node *root;
    evt_buffer room;
    evt_vocabulary controls;
} loader;

static void *make(const loader *self, size_t count, size_t size) {
    return evt_arena_alloc(self->ctx, &self->model->arena, count, size);
}

static evtok_status refuse(const loader *self, const evt_node *node, const char *fault) {
    return EVT_FAIL(self->ctx, EVTOK_INVALID, "line %u: %s", node->line, fault);
}

static evtok_status add_once(const loader *self, evt_table *table, evt_str key,
                             const evt_node *node) {
    uint32_t known = table->count, index;
    EVT_TRY(evt_table_add(self->ctx, table, key, &index));
    return index == known ? EVTOK_OK : refuse(self, node, "this is listed twice");
}

static evtok_status load_bpe(const loader *self) {
    evt_stream_model *model = self->model;
    const evt_node *ranks = evt_node_get(self->root, "bpe");
    if (!ranks || ranks->kind == EVT_NULL) return EVTOK_OK;
    EVT_TRY(evt_node_need(self->ctx, &ranks, self->root, "bpe", EVT_STRING));
    EVT_TRY(evt_bpe_parse(self->ctx, &model->bpe, ranks->text, model->options->split_pattern));
    if (evtok_bpe_size(model->bpe) > INT32_MAX / 2) return refuse(self, ranks, "too many tokens");
    int64_t offset = 0;
    if (evt_node_get(self->root, EVT_STREAM_BPE_OFFSET))
        EVT_TRY(evt_node_need_count(self->ctx, &offset, self->root, EVT_STREAM_BPE_OFFSET));
    model->bpe_offset = (int32_t)evt_min((size_t)offset, INT32_MAX);
    if (offset == 0) model->first_listed = (int32_t)evtok_bpe_size(model->bpe);
    return EVTOK_OK;
}

static int32_t count_bpe_ids(const evt_stream_model *model) {
    return model->bpe ? (int32_t)evtok_bpe_size(model->bpe) : 0;
}

/* If the ids of BPE come next, give each a key, so that a token's place still follows its id. */
static evtok_status pass_late_bpe(loader *self) {
    evt_stream_model *model = self->model;
    if (model->bpe_offset == 0 || model->tokens.count != (uint32_t)model->bpe_offset)
        return EVTOK_OK;
    for (uint32_t i = 0, place; i < (uint32_t)count_bpe_ids(model); i++) {
        evt_str key;
        EVT_TRY(evt_token_key(self->ctx, &key, &self->room,
                              (evt_stream_token){EVT_TOKEN_BPE, .index = i}));
        EVT_TRY(evt_table_add(self->ctx, &model->tokens, key, &place));
        model->spellings[place] = evt_stream_token_of(model, place).piece;
    }
    return EVTOK_OK;
}

static evtok_status load_token(evt_context *ctx, void *state, const evt_node *entry, size_t index) {
    (void)index;
    loader *self = state;
    evt_stream_token token;
    evt_str key, *spelling = &self->model->spellings[self->model->tokens.count];
    EVT_TRY(evt_token_read(ctx, &token, spelling, entry));
    spelling->data = evt_arena_copy(ctx, &self->model->arena, *spelling);
    if (!spelling->data) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_token_key(ctx, &key, &self->room, token));
    EVT_TRY(add_once(self, &self->model->tokens, key, entry));
    return pass_late_bpe(self);
}

static evtok_status load_tokens(loader *self) {
    evt_stream_model *model = self->model;
    const evt_node *list;
    EVT_TRY(evt_node_need(self->ctx, &list, self->root, "tokens", EVT_LIST));
    if (list->count > INT32_MAX / 2) return refuse(self, list, "too many tokens");
    if ((size_t)model->bpe_offset > list->count)
        return refuse(self, list, "these end before the ids of BPE");
    model->n_ids = count_bpe_ids(model) + (int32_t)list->count;
    model->spellings =
        make(self, (size_t)(model->n_ids - model->first_listed), sizeof *model->spellings);
    if (!model->spellings) return EVTOK_NO_MEMORY;
    return evt_json_each(self->ctx, list, EVT_ALL_LEVELS, load_token, self);
}

/* Where encoding looks for a token that follows from the options. */
static int32_t *place_of(evt_stream_model *model, evt_stream_token token) {
    const evt_stream_options *options = model->options;
    if (evt_is_hash_token(token)) return &model->hash_ids[token.index];
    if (token.kind < EVT_TOKEN_BIN) return &model->single_ids[token.kind];
    if (token.kind == EVT_TOKEN_BIN) return &model->bin_ids[token.index];
    if (token.kind == EVT_TOKEN_LEVEL) return &model->level_ids[token.index];
    if (token.kind == EVT_TOKEN_AGE) return &model->age_ids[token.index];
    if (token.kind == EVT_TOKEN_MILESTONE) {
        evt_period period = EVT_EVERY_WEEK;
        while (!evt_str_is(token.name, evt_period_name(period)))
            period++;
        return &model->milestone_ids[period][token.index];
    }
    size_t band = 0;
    while (!evt_str_is(token.name, options->band_names[band]))
        band++;
    if (token.kind == EVT_TOKEN_GAP) return &model->gap_ids[band];
    return &model->gap_bin_ids[band * ((size_t)options->n_bins + 1) + token.index];
}

static evtok_status make_places(const loader *self) {
    evt_stream_model *model = self->model;
    const evt_stream_options *options = model->options;
    size_t n_bins = (size_t)options->n_bins + 1;
    model->bin_ids = make(self, n_bins, sizeof(int32_t));
    model->level_ids = make(self, (size_t)options->level_threshold + 1, sizeof(int32_t));
    model->gap_ids = make(self, options->n_bands, sizeof(int32_t));
    model->hash_ids = make(self, (size_t)options->hash_buckets, sizeof(int32_t));
    if (!model->hash_ids) return EVTOK_NO_MEMORY;
    if (!model->bin_ids || !model->level_ids || !model->gap_ids) return EVTOK_NO_MEMORY;
    if (!evt_fuses_gap_bins(options)) return EVTOK_OK;
    model->gap_bin_ids = make(self, options->n_bands * n_bins, sizeof(int32_t));
    return model->gap_bin_ids ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status find_controls(loader *self) {
    evt_stream_model *model = self->model;
    EVT_TRY(make_places(self));
    EVT_TRY(evt_vocabulary_add_controls(&self->controls));
    EVT_TRY(evt_vocabulary_add_fused_gaps(&self->controls));
    EVT_TRY(evt_vocabulary_add_fallbacks(&self->controls));
    for (uint32_t i = 0; i < self->controls.keys.count; i++) {
        evt_str key = evt_table_key(&self->controls.keys, i);
        uint32_t index = evt_table_find(&model->tokens, key);
        if (index == EVT_ABSENT) {
            return refuse(self, evt_node_get(self->root, "tokens"),
                          "a token that the options call for is missing");
        }
        *place_of(model, evt_token_of_key(key)) = model->first_listed + (int32_t)index;
    }
    for (int age = evt_top_age(model->options); age < EVT_MAX_AGE; age++)
        model->age_ids[age + 1] = model->age_ids[age];
    for (int kind = EVT_TOKEN_UNKNOWN_CLASS; model->options->compat && kind <= EVT_TOKEN_WORD;
         kind++)
        model->single_ids[kind] = model->single_ids[EVT_TOKEN_ROW];
    return EVTOK_OK;
}

static evtok_status load_classes(const loader *self) {
    evt_stream_model *model = self->model;
    evt_stream_stored stored = {0};
    EVT_TRY(evt_stream_read_classes(self->ctx, &stored, &model->arena, self->root, "classes"));
    const evt_node *map = evt_node_get(self->root, "classes");
    model->modes = make(self, stored.n_classes, sizeof *model->modes);
    if (!model->modes) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < stored.n_classes; i++) {
        EVT_TRY(add_once(self, &model->classes, stored.classes[i].name, &map->items[i]));
        model->modes[i] = stored.classes[i].mode;
        if (model->modes[i] == EVT_MODE_BPE && !model->bpe)
            return refuse(self, &map->items[i], "this class needs a BPE model, and there is none");
    }
    return EVTOK_OK;
}

/* A text that training saw only as BPE has no fused tokens. */
static evtok_status find_fused(loader *self, evt_stream_group *group, evt_str class_name,
                               evt_str text) {
    const evt_stream_options *options = self->model->options;
    const evt_coding *coding = &group->coding;
    if (!options->fused || !text.data || coding->kind == EVT_SCALING) return EVTOK_OK;
    size_t count = evt_coding_size(coding);
    int32_t *ids = make(self, count, sizeof *ids);
    if (!ids) return EVTOK_NO_MEMORY;
    evt_stream_token token = evt_fused_token(options, class_name, text, coding->kind, 0);
    for (; token.index < count; token.index++) {
        EVT_TRY(evt_stream_find_id(self->ctx, &ids[token.index], self->model, &self->room, token));
        if (ids[token.index] == EVT_NO_ID) return EVTOK_OK;
    }
    group->fused_ids = ids;
    return EVTOK_OK;
}

static evtok_status load_group(evt_context *ctx, void *state, const evt_node *map, size_t index) {
    loader *self = state;
    evt_stream_model *model = self->model;
    evt_stream_group *group = &model->groups[index];
    const evt_node *name, *given = evt_node_get(map, "text");
    EVT_TRY(evt_node_need(self->ctx, &name, map, "class", EVT_STRING));
    uint32_t class_index = evt_table_find(&model->classes, name->text);
    if (class_index == EVT_ABSENT) return refuse(self, map, "this is not one of the classes");
    evt_str text = given && given->kind == EVT_STRING ? given->text : (evt_str){0};
    evt_str key = evt_fact_key(self->ctx, &self->room, class_index, false, text);
    if (key.size == 0) return EVTOK_NO_MEMORY;
    EVT_TRY(add_once(self, &model->group_keys, key, map));
    model->longest_text = evt_max(model->longest_text, text.size);
    EVT_TRY(evt_coding_read(ctx, &group->coding, &model->arena, model->options, map));
    return find_fused(self, group, name->text, text);
}

static evtok_status load_groups(loader *self) {
    const evt_node *list;
    EVT_TRY(evt_node_need(self->ctx, &list, self->root, "groups", EVT_LIST));
    self->model->groups = make(self, list->count, sizeof(evt_stream_group));
    if (!self->model->groups) return EVTOK_NO_MEMORY;
    return evt_json_each(self->ctx, list, EVT_ALL_LEVELS, load_group, self);
}

static evtok_status load_fallbacks(const loader *self) {
    evt_stream_model *model = self->model;
    const evt_node *map = evt_node_get(self->root, EVT_STREAM_FALLBACKS);
    if (!map) return EVTOK_OK;
    EVT_TRY(evt_node_need(self->ctx, &map, self->root, EVT_STREAM_FALLBACKS, EVT_MAP));
    model->fallbacks = make(self, map->count, sizeof *model->fallbacks);
    model->fallback_places = make(self, model->classes.count, sizeof *model->fallback_places);
    if (!model->fallbacks || !model->fallback_places) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < map->count; i++) {
        const evt_node *entry = &map->items[i];
        uint32_t class_index = evt_table_find(&model->classes, entry->key);
        if (class_index == EVT_ABSENT) return refuse(self, entry, "this is not one of the classes");
        model->fallback_places[class_index] = i + 1;
        model->fallbacks[i].is_fallback = true;
        EVT_TRY(evt_coding_read(self->ctx, &model->fallbacks[i].coding, &model->arena,
                                model->options, entry));
    }
    return EVTOK_OK;
}

static evtok_status load_gap_lengths(const loader *self) {
    const evt_node *list;
    EVT_TRY(evt_node_need(self->ctx, &list, self->root, EVT_STREAM_GAP_LENGTHS, EVT_LIST));
    if (list->count != self->model->options->n_bands)
        return refuse(self, list, "each band needs one entry");
    double *lengths = make(self, list->count, sizeof *lengths);
    if (!lengths) return EVTOK_NO_MEMORY;
    self->model->gap_lengths = lengths;
    for (size_t i = 0; i < list->count; i++) {
        if (!evt_node_double(&list->items[i], &lengths[i]) || !(lengths[i] > 0))
            return refuse(self, list, "a gap's length must be a positive number");
    }
    return EVTOK_OK;
}

static evtok_status load_gaps(const loader *self) {
    evt_stream_model *model = self->model;
    if (model->options->n_intervals > 0) return load_gap_lengths(self);
    const evt_node *list;
    EVT_TRY(evt_node_need(self->ctx, &list, self->root, "gaps", EVT_LIST));
    if (list->count == 0) return EVTOK_OK;
    if (list->count != model->options->n_bands)
        return refuse(self, list, "each band needs one entry");
    model->gaps = make(self, list->count, sizeof *model->gaps);
    if (!model->gaps) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < list->count; i++) {
        EVT_TRY(evt_coding_read(self->ctx, &model->gaps[i], &model->arena, model->options,
                                &list->items[i]));
        if (model->gaps[i].kind == EVT_LEVELS) return refuse(self, list, "gaps have no levels");
    }
    return EVTOK_OK;
}

static evtok_status load_flag(loader *self, bool *out, const char *key) {
    const evt_node *flag = evt_node_get(self->root, key);
    if (!flag || evt_node_bool(flag, out)) return EVTOK_OK;
    return refuse(self, flag, "this must be true or false");
}

/* What a tokenizer of format 1 lacks, and so encodes without. */
static evtok_status load_later_rules(loader *self) {
    evt_stream_model *model = self->model;
    EVT_TRY(evt_stream_find_id(self->ctx, &model->single_ids[EVT_TOKEN_UNKNOWN_TEXT], model,
                               &self->room, (evt_stream_token){.kind = EVT_TOKEN_UNKNOWN_TEXT}));
    EVT_TRY(evt_load_unseen(self->ctx, &model->unseen, &model->arena, self->root, model->bpe));
    if (model->unseen && !evt_stream_has_unknown_text(model))
        return refuse(self, evt_node_get(self->root, "tokens"), "<|unk_text|> is missing");
    EVT_TRY(load_flag(self, &model->static_in_1900, EVT_STREAM_STATIC_IN_1900));
    EVT_TRY(load_flag(self, &model->static_by_key, EVT_STREAM_STATIC_BY_KEY));
    model->no_age_before_birth =
        evt_node_get(self->root, EVT_DATE_RULES_KEY) && !model->options->compat;
    return load_flag(self, &model->open_at_until, EVT_STREAM_OPEN_AT_UNTIL);
}

static evtok_status load(loader *self) {
    EVT_TRY(load_bpe(self));
    EVT_TRY(load_tokens(self));
    EVT_TRY(find_controls(self));
    EVT_TRY(load_later_rules(self));
    EVT_TRY(load_classes(self));
    EVT_TRY(load_groups(self));
    EVT_TRY(load_fallbacks(self));
    if (self->model->options->back_off.is_public)
        EVT_TRY(evt_load_parents(self->ctx, &self->model->parents, self->root));
    return load_gaps(self);
}

static void describe(evtok_tokenizer *tokenizer, const evt_stream_model *model) {
    static const char *const fields[EVT_STREAM_COUNTED_FIELDS] = {"class", "text", "number",
                                                                  "word",  "gap",  "age"};
    tokenizer->fields = fields;
    tokenizer->special_ids[EVTOK_PAD_TOKEN] = model->single_ids[EVT_TOKEN_PAD];
    tokenizer->special_ids[EVTOK_START_TOKEN] = model->single_ids[EVT_TOKEN_SOS];
    tokenizer->special_ids[EVTOK_END_TOKEN] = model->single_ids[EVT_TOKEN_EOS];
    if (!model->options->compat)
        tokenizer->special_ids[EVTOK_UNKNOWN_TOKEN] = model->single_ids[EVT_TOKEN_UNKNOWN_CONCEPT];
    tokenizer->only_ids = !model->options->continuous;
    tokenizer->n_fields = EVT_STREAM_COUNTED_FIELDS;
    tokenizer->needs_parents = tokenizer->spec->parents && !model->options->back_off.is_public;
    tokenizer->worker_size = 3 * evt_facts_to_cache(tokenizer->spec) * EVT_PHRASE_SIZE +
                             (model->bpe ? EVT_BPE_ENCODER_SIZE : 0);
    tokenizer->spec->static_by_default |= !model->static_by_key;
    tokenizer->any_sources = true; /* It knows classes, and not columns. */
    tokenizer->open_at_until = model->open_at_until;
    char share[32] = "";
    if (model->bpe)
        (void)snprintf(share, sizeof share, " (%.16s for BPE)",
                       evt_count(count_bpe_ids(model)).text);
    (void)snprintf(tokenizer->headline, sizeof tokenizer->headline,
                   "stream, %.16s tokens%.27s, %.16s classes, %.16s numeric groups",
                   evt_count(model->n_ids).text, share, evt_count(model->classes.count).text,
                   evt_count(model->group_keys.count).text);
}

evtok_status evt_stream_load(evt_context *ctx, evtok_tokenizer *tokenizer, const evt_node *root) {
    evt_stream_model *model = evt_alloc_zeroed(ctx, 1, sizeof *model);
    if (!model) return EVTOK_NO_MEMORY;
    tokenizer->model = model;
    model->options = tokenizer->spec->options;
    loader self = {ctx, model, root, .controls = {.ctx = ctx, .options = model->options}};
    evtok_status status = load(&self);
    evt_vocabulary_free(&self.controls);
    evt_buffer_free(&self.room);
    if (status == EVTOK_OK) describe(tokenizer, model);
    return status;
}

void evt_stream_model_free(void *state) {
    evt_stream_model *model = state;
    evtok_bpe_free(model->bpe);
    evt_hierarchy_free(&model->parents);
    evt_table_free(&model->tokens);
    evt_table_free(&model->classes);
    evt_table_free(&model->group_keys);
    evt_arena_free(&model->arena);
    evt_free(model);
}
