#include "scheme/stream/token_sets.h"

#include "scheme/stream/facts.h"

/* ---- UTF-8 ---- */

static evt_utf8_state after_first_byte(uint8_t byte) {
    if (byte < 0x80) return EVT_UTF8_WHOLE;
    if (byte < 0xc2 || byte > 0xf4) return EVT_UTF8_BROKEN;
    if (byte == 0xe0) return EVT_UTF8_AFTER_E0;
    if (byte == 0xed) return EVT_UTF8_AFTER_ED;
    if (byte == 0xf0) return EVT_UTF8_AFTER_F0;
    if (byte == 0xf4) return EVT_UTF8_AFTER_F4;
    return byte < 0xe0 ? EVT_UTF8_LACKS_1 : byte < 0xf0 ? EVT_UTF8_LACKS_2 : EVT_UTF8_LACKS_3;
}

evt_utf8_state evt_utf8_after(evt_utf8_state state, evt_str bytes) {
    static const struct {
        uint8_t low, high;
        evt_utf8_state next;
    } within[EVT_UTF8_BROKEN] = {
        [EVT_UTF8_LACKS_1] = {0x80, 0xbf, EVT_UTF8_WHOLE},
        [EVT_UTF8_LACKS_2] = {0x80, 0xbf, EVT_UTF8_LACKS_1},
        [EVT_UTF8_LACKS_3] = {0x80, 0xbf, EVT_UTF8_LACKS_2},
        [EVT_UTF8_AFTER_E0] = {0xa0, 0xbf, EVT_UTF8_LACKS_1},
        [EVT_UTF8_AFTER_ED] = {0x80, 0x9f, EVT_UTF8_LACKS_1},
        [EVT_UTF8_AFTER_F0] = {0x90, 0xbf, EVT_UTF8_LACKS_2},
        [EVT_UTF8_AFTER_F4] = {0x80, 0x8f, EVT_UTF8_LACKS_2},
        [EVT_UTF8_AFTER_UNKNOWN] = {0x80, 0xbf, EVT_UTF8_AFTER_UNKNOWN},
    };
    for (size_t i = 0; i < bytes.size && state != EVT_UTF8_BROKEN; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        if (state != EVT_UTF8_WHOLE && byte >= within[state].low && byte <= within[state].high) {
            state = within[state].next;
        } else {
            bool may_start = state == EVT_UTF8_WHOLE || state == EVT_UTF8_AFTER_UNKNOWN;
            state = may_start ? after_first_byte(byte) : EVT_UTF8_BROKEN;
        }
    }
    return state;
}

/* ---- What the spec can give ---- */

static void note_column(evt_token_sets *self, const evt_declared *column) {
    bool of_concepts = column->role == EVT_CATEGORICAL || column->by.name;
    uint32_t index = evt_table_find(&self->model->classes, evt_str_of(column->column.name));
    if (of_concepts && index != EVT_ABSENT) self->declared[index] = true;
    self->has_words |= column->role == EVT_PART_WORD || column->role == EVT_PART_VALUE;
    self->has_ages |= column->role == EVT_BIRTH;
}

static void note_spec(evt_token_sets *self, const evtok_spec *spec) {
    const evt_stream_options *options = self->model->options;
    self->only_codes = true;
    for (const evt_source *source = spec->sources; source < spec->sources + spec->n_sources;
         source++) {
        bool has_code = false;
        for (size_t i = 0; i < source->n_declared; i++) {
            note_column(self, &source->declared[i]);
            has_code |= source->declared[i].role == EVT_PART_CODE;
        }
        for (uint32_t i = 0; has_code && i < self->model->classes.count; i++)
            self->declared[i] = true;
        self->only_codes &= has_code;
        self->has_ages |= source->is_long;
    }
    self->periods = 1U << options->initial_period;
    for (size_t i = 0; i < options->n_rules; i++) {
        self->periods |= 1U << options->rules[i].period;
        self->has_splitters |= options->rules[i].splits;
    }
}

/* ---- Sorting the tokens ---- */

/* The key of a list of `lists`. It is empty for EVTOK_NO_MEMORY. */
static evt_str key_of(evt_token_sets *self, uint32_t class_index, bool fused, evt_str start) {
    return evt_fact_key(self->ctx, &self->room, class_index, fused, start);
}

static evtok_status add_to_list(evt_token_sets *self, evt_str key, int32_t id) {
    if (key.size == 0) return EVTOK_NO_MEMORY;
    return evt_field_ids_add(self->ctx, &self->lists, key, id, (int64_t)id + 1);
}

static evtok_status sort_concept(evt_token_sets *self, evt_stream_token token, int32_t id) {
    uint32_t owner = EVT_ABSENT;
    if (token.name.data || self->only_codes) {
        evt_str name = token.name.data ? token.name : evt_class_of_code(token.piece);
        owner = evt_table_find(&self->model->classes, name);
    }
    if (!token.name.data)
        self->sets[id] = EVT_SET_CONCEPTS | (owner == EVT_ABSENT ? EVT_SET_CLASSLESS_CONCEPTS : 0);
    if (owner == EVT_ABSENT) return EVTOK_OK;
    return add_to_list(self, key_of(self, owner, false, (evt_str){0}), id);
}

static evtok_status sort_token(evt_token_sets *self, int32_t id) {
    const evt_stream_model *model = self->model;
    evt_stream_token token = evt_stream_token_of(model, id);
    if (token.kind == EVT_TOKEN_CONCEPT) return sort_concept(self, token, id);
    if (token.kind == EVT_TOKEN_BPE && !evt_stream_is_unseen(model, id)) {
        for (evt_utf8_state state = 0; state < EVT_UTF8_BROKEN; state++) {
            if (evt_utf8_after(state, token.piece) != EVT_UTF8_BROKEN)
                self->sets[id] |= (uint16_t)(1U << state);
        }
    }
    /* Hash buckets take the place of <|unk|>. */
    if (token.kind == EVT_TOKEN_UNKNOWN_CONCEPT &&
        evt_is_hash_token(token) == (model->options->hash_buckets > 0)) {
        self->sets[id] = EVT_SET_UNKNOWN_CONCEPTS;
    }
    /* A vocabulary lists some bins that no group has, so fused tokens are found by their groups. */
    if (evt_token_opens_fact(token.kind) && !evt_token_has_bin(token.kind) &&
        !evt_token_has_level(token.kind)) {
        self->sets[id] = EVT_SET_OPENERS;
    }
    return EVTOK_OK;
}

/* A text without its last piece, as a walk joins the others. NULL data if it has just one. */
static evt_str start_of(const evt_stream_options *options, evt_str class_name, evt_str text) {
    const evt_stream_rule *rule = evt_stream_rule_for(options, class_name, (evt_str){0});
    evt_piece_cursor pieces = {options, rule, class_name, .rest = text};
    evt_stream_token last = {0};
    while (evt_next_piece(&pieces, &last))
        continue;
    if (pieces.taken == 1) return (evt_str){0};
    return (evt_str){text.data, text.size - last.piece.size - rule->delimiter.size};
}

static evtok_status sort_fused(evt_token_sets *self, uint32_t index) {
    const evt_stream_model *model = self->model;
    const evt_stream_group *group = &model->groups[index];
    if (!group->fused_ids) return EVTOK_OK;
    evt_str subject = evt_table_key(&model->group_keys, index);
    uint32_t owner = evt_fact_key_class(subject);
    evt_str start =
        start_of(model->options, evt_table_key(&model->classes, owner), evt_fact_key_text(subject));
    evt_str key = key_of(self, owner, true, start);
    for (size_t i = 0; i < evt_coding_size(&group->coding); i++) {
        int32_t id = group->fused_ids[i];
        if (evt_token_opens_fact(evt_stream_token_of(model, id).kind)) {
            self->sets[id] = EVT_SET_OPENERS;
        } else {
            EVT_TRY(add_to_list(self, key, id));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_token_sets_make(evt_token_sets *self, const evtok_spec *spec) {
    const evt_stream_model *model = self->model;
    self->sets = evt_alloc_zeroed(self->ctx, (size_t)model->n_ids, sizeof *self->sets);
    self->declared = evt_alloc_zeroed(self->ctx, model->classes.count, sizeof *self->declared);
    if (!self->sets || !self->declared) return EVTOK_NO_MEMORY;
    note_spec(self, spec);
    for (int32_t id = 0; id < model->n_ids; id++)
        EVT_TRY(sort_token(self, id));
    for (uint32_t i = 0; i < model->group_keys.count; i++)
        EVT_TRY(sort_fused(self, i));
    if (model->options->compat)
        self->sets[model->single_ids[EVT_TOKEN_ROW]] = EVT_SET_OPENERS | EVT_SET_UNKNOWN_CONCEPTS;
    return evt_field_ids_join(self->ctx, &self->lists);
}

void evt_token_sets_free(evt_token_sets *self) {
    evt_free(self->sets);
    evt_free(self->declared);
    evt_field_ids_free(&self->lists);
    evt_buffer_free(&self->unions.bytes);
    evt_buffer_free(&self->masks);
    evt_buffer_free(&self->room);
}

/* ---- Masks ---- */

/* The grammar asks for few different unions, so each is made once and then copied. */
evtok_status evt_mask_of_sets(evt_token_sets *self, uint8_t *mask, unsigned sets) {
    size_t size = (size_t)self->model->n_ids, place = 0;
    while (place < EVT_N_ITEMS(self->unions) && self->unions.data[place] != sets)
        place++;
    if (place == EVT_N_ITEMS(self->unions)) {
        EVT_TRY(evt_buffer_pad(self->ctx, &self->masks, (place + 1) * size));
        EVT_TRY(EVT_APPEND(self->ctx, self->unions, sets));
        uint8_t *made = (uint8_t *)self->masks.data + place * size;
        for (size_t id = 0; id < size; id++)
            made[id] = (self->sets[id] & sets) != 0;
    }
    memcpy(mask, (const uint8_t *)self->masks.data + place * size, size);
    return EVTOK_OK;
}

static evtok_status add_list(const evt_token_sets *self, uint8_t *mask, evt_str key) {
    if (key.size == 0) return EVTOK_NO_MEMORY;
    uint32_t list = evt_table_find(&self->lists.fields, key);
    if (list != EVT_ABSENT) evt_field_mark_ids(&self->lists, list, mask);
    return EVTOK_OK;
}

evtok_status evt_mask_add_concepts(evt_token_sets *self, uint8_t *mask, uint32_t class_index) {
    return add_list(self, mask, key_of(self, class_index, false, (evt_str){0}));
}

evtok_status evt_mask_add_fused(evt_token_sets *self, uint8_t *mask, uint32_t class_index,
                                evt_str start) {
    if (start.size > self->model->longest_text) return EVTOK_OK;
    return add_list(self, mask, key_of(self, class_index, true, start));
}
