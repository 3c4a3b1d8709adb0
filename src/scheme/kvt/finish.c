/* Turning the statistics into vocabularies, and writing the stored tokenizer. */
#include "scheme/extension.h"
#include "scheme/kvt/cuts.h"
#include "scheme/text_training.h"
#include "stats/commonest.h"

typedef struct {
    evt_kvt_fit *fit;
    evt_kvt_seen *total;
    evt_commonest *retained;        /* For each field of the carried counts. */
    EVT_BUFFER_OF(evt_str) strings; /* To be sorted and written. */
    evt_table written;              /* Those of the parent are not in it. */
    int64_t next_id;
    evtok_bpe *trained;
    const evtok_bpe *bpe; /* That, or the parent's. */
    int64_t bpe_offset;
    evt_buffer unseen; /* Among its ids. */
    evt_held_back held;
    evt_field_ids field_ids;
    int64_t first_bucket;
} finisher;

static evtok_status add_string(evt_context *ctx, finisher *self, evt_str string) {
    return EVT_APPEND(ctx, self->strings, string);
}

static uint32_t count_fields(const evt_kvt_fit *fit) {
    return evt_kvt_text_field(fit, fit->keys.count);
}

static evt_str name_of_field(const evt_kvt_fit *fit, uint32_t field) {
    uint32_t first_text = evt_kvt_text_field(fit, 0);
    return field < first_text ? evt_str_of(fit->setting.layouts->dictionaries[field].name)
                              : evt_table_key(&fit->keys, field - first_text);
}

/* EVT_KVT_UNK if there is no parent, or it lacks the value. */
static int32_t old_id_of(const finisher *self, evt_str value) {
    return self->fit->parent ? evt_kvt_value_id(self->fit->parent, value) : EVT_KVT_UNK;
}

static evtok_status offer_value(evt_context *ctx, void *state, uint32_t field,
                                evt_value_count count) {
    finisher *self = state;
    int32_t id = old_id_of(self, count.value);
    if (id != EVT_KVT_UNK &&
        evt_parent_lists(self->fit->setting.parent, name_of_field(self->fit, field), id))
        return EVTOK_OK;
    return evt_commonest_offer(ctx, &self->retained[field], count);
}

/* On a cluster, one task may have coded a value that another carried. So once any value was
 * carried, all are counted together. */
static evtok_status offer_coded(evt_context *ctx, finisher *self, uint32_t index) {
    const evt_dictionary *dictionary = &self->fit->setting.layouts->dictionaries[index];
    const evt_kvt_code_counts *counts = &self->total->counts[index];
    bool together = !evt_spilling_counts_are_empty(self->fit->carried);
    for (size_t code = 0; !dictionary->groups && code < evt_dictionary_codes(dictionary); code++) {
        evt_value_count count = {evt_dictionary_value(dictionary, code), counts->cells.data[code],
                                 evt_entity_set_size(&counts->entities, code)};
        /* The dictionary also has the values of other splits. */
        if (count.cells == 0) continue;
        EVT_TRY(together
                    ? evt_spilling_counts_add_counted(ctx, self->fit->carried, index, count.value,
                                                      count.cells, &counts->entities, code)
                    : offer_value(ctx, self, index, count));
    }
    return evt_check_cancel(ctx);
}

static bool is_string(const void *model, int32_t id) {
    return evt_kvt_value_text(model, id, &(evt_str){0}) && !evt_kvt_is_bpe(model, id);
}

static evtok_status offer_all(evt_context *ctx, finisher *self) {
    const evt_kvt_fit *fit = self->fit;
    self->retained = evt_alloc_zeroed(ctx, count_fields(fit), sizeof *self->retained);
    if (!self->retained) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < count_fields(fit); i++) {
        bool is_category = i < evt_kvt_text_field(fit, 0);
        self->retained[i] =
            (evt_commonest){is_category ? fit->options->min_freq : 1, evt_kvt_floor(fit),
                            .most = (size_t)fit->options->max_values_per_key};
        if (fit->parent) {
            evt_leave_room(&self->retained[i],
                           evt_field_ids_count(&fit->setting.parent->field_ids,
                                               name_of_field(fit, i), is_string, fit->parent));
        }
        if (is_category) EVT_TRY(offer_coded(ctx, self, i));
    }
    return evt_spilling_counts_visit(ctx, fit->carried, offer_value, self);
}

/* Whether a list is for values at all: a dictionary may be of groups, and a key of numbers. */
static bool takes_values(const evt_kvt_fit *fit, uint32_t field) {
    uint32_t first_text = evt_kvt_text_field(fit, 0);
    return field < first_text ? !fit->setting.layouts->dictionaries[field].groups
                              : fit->text_rules[field - first_text] == EVT_KVT_TEXT_LOOKED_UP;
}

static evtok_status retain_categories(evt_context *ctx, finisher *self) {
    const evt_kvt_fit *fit = self->fit;
    EVT_TRY(offer_all(ctx, self));
    for (uint32_t i = 0; i < count_fields(fit); i++) {
        if (!takes_values(fit, i)) continue;
        evt_vocabulary_size_add_commonest(fit->setting.vocabulary, name_of_field(fit, i),
                                          &self->retained[i]);
        if (fit->parent)
            evt_warn_if_full(fit->setting.options, name_of_field(fit, i), &self->retained[i]);
    }
    for (uint32_t i = 0; i < count_fields(fit); i++) {
        evt_commonest *retained = &self->retained[i];
        EVT_TRY(evt_commonest_finish(ctx, retained));
        for (size_t j = 0; j < EVT_N_ITEMS(retained->values); j++)
            EVT_TRY(add_string(ctx, self, retained->values.data[j].value));
        EVT_TRY(evt_hold_back(ctx, &self->held, name_of_field(fit, i), EVT_HELD_VALUES,
                              retained->too_few_entities));
    }
    return EVTOK_OK;
}

/* Add the values that a source's declarations bring. */
static evtok_status add_declared(evt_context *ctx, finisher *self, const evt_source *source) {
    for (size_t i = 0; i < source->n_declared; i++) {
        evt_role role = source->declared[i].role;
        evt_str name = evt_str_of(source->declared[i].column.name);

        if (role == EVT_MILESTONE) EVT_TRY(add_string(ctx, self, name));
        for (evt_sign sign = 0; role == EVT_SIGNED && sign < EVT_SIGNS; sign++)
            EVT_TRY(add_string(ctx, self, evt_str_of(evt_kvt_sign_label(sign))));
    }
    return EVTOK_OK;
}

static void write_data(finisher *self, evt_json *json, evt_str data) {
    evt_kvt_write_spelling(json, evt_json_key_str, data);
    evt_json_int(json, self->next_id++);
}

/* Write the gathered strings in order, less those that have an id already. */
static evtok_status write_strings(evt_context *ctx, finisher *self, evt_json *json) {
    evt_kvt_sort(&self->strings.bytes);
    const evt_str *strings = self->strings.data;
    for (size_t i = 0; i < EVT_N_ITEMS(self->strings); i++) {
        if (old_id_of(self, strings[i]) != EVT_KVT_UNK) continue;
        uint32_t known = self->written.count, index;
        EVT_TRY(evt_table_add(ctx, &self->written, strings[i], &index));
        if (index == known) write_data(self, json, strings[i]);
    }
    self->strings.bytes.size = 0;
    return json->text->status;
}

static evtok_status write_categories(evt_context *ctx, finisher *self, evt_json *json) {
    const evt_layouts *layouts = self->fit->setting.layouts;
    EVT_TRY(retain_categories(ctx, self));
    for (size_t i = 0; i < layouts->spec->n_sources; i++)
        EVT_TRY(add_declared(ctx, self, &layouts->spec->sources[i]));
    return write_strings(ctx, self, json);
}

static bool is_text_key(const finisher *self, uint32_t key) {
    const evtok_spec *spec = self->fit->setting.layouts->spec;
    for (const evt_source *at = spec->sources; at < spec->sources + spec->n_sources; at++) {
        for (size_t i = 0; i < at->n_declared; i++) {
            if (at->declared[i].role == EVT_TEXTUAL &&
                evt_str_is(evt_table_key(&self->fit->keys, key), at->declared[i].column.name))
                return true;
        }
    }
    return false;
}

/* A text that training never had a value for is looked up too, so that its values are unknown.
 * fastpragma sends them through the BPE model of the other texts. */
static bool is_looked_up(const finisher *self, uint32_t key) {
    evt_kvt_text_rule rule = self->fit->text_rules[key];
    if (rule != EVT_KVT_TEXT_OPEN) return rule == EVT_KVT_TEXT_LOOKED_UP;
    if (self->total->texts[key].cells.strings.count == 0)
        return self->bpe && !self->fit->options->compat && is_text_key(self, key);
    return !evt_kvt_needs_bpe(self->fit, self->total, key);
}

static evtok_status write_texts(evt_context *ctx, finisher *self, evt_json *json) {
    for (uint32_t key = 0; key < self->fit->keys.count; key++) {
        const evt_entity_counter *texts = &self->total->texts[key];
        if (!is_looked_up(self, key)) continue;
        int64_t too_rare = 0;
        for (uint32_t i = 0; i < texts->cells.strings.count; i++) {
            evt_value_count text = evt_entity_counter_get(texts, i);
            too_rare += text.entities < evt_kvt_floor(self->fit);
            if (text.entities >= evt_kvt_floor(self->fit))
                EVT_TRY(add_string(ctx, self, text.value));
        }
        EVT_TRY(evt_hold_back(ctx, &self->held, evt_table_key(&self->fit->keys, key),
                              EVT_HELD_VALUES, too_rare));
    }
    return write_strings(ctx, self, json);
}

static void open_vocabulary(finisher *self, evt_json *json, const char *name, size_t n_controls) {
    evt_json_key(json, name);
    evt_json_open(json, '{');
    self->next_id = 0;
    for (size_t id = 0; id < n_controls; id++)
        evt_json_put_int(json, evt_kvt_control(id), self->next_id++);
}

static void write_old_values(finisher *self, evt_json *json) {
    const evt_kvt_model *parent = self->fit->parent;
    self->first_bucket = parent->first_bucket;
    while (self->next_id < parent->n_values) {
        evt_str data;
        if (evt_kvt_is_bpe(parent, (int32_t)self->next_id)) {
            self->next_id = parent->bpe_end;
        } else if (evt_kvt_is_hash(parent, (int32_t)self->next_id)) {
            self->next_id += parent->n_hashes;
        } else if (evt_kvt_value_text(parent, (int32_t)self->next_id, &data)) {
            write_data(self, json, data);
        } else {
            evt_short_text bucket = evt_kvt_bucket((size_t)(self->next_id - self->first_bucket));
            evt_json_put_int(json, bucket.text, self->next_id++);
        }
    }
}

static void write_buckets(finisher *self, evt_json *json) {
    self->first_bucket = self->next_id;
    for (size_t bucket = 0; bucket <= (size_t)self->fit->options->num_buckets; bucket++)
        evt_json_put_int(json, evt_kvt_bucket(bucket).text, self->next_id++);
}

static evtok_status write_vocabularies(evt_context *ctx, finisher *self, evt_json *json) {
    evt_json_put_int(json, "version", 1); /* Of fastpragma's format, which this one extends. */
    open_vocabulary(self, json, "key_vocab", EVT_KVT_FIRST_KEY);
    for (uint32_t key = 0; key < self->fit->keys.count; key++)
        write_data(self, json, evt_table_key(&self->fit->keys, key));
    evt_json_close(json, '}');

    open_vocabulary(self, json, "val_vocab", EVT_KVT_FIRST_VALUE);
    const evt_kvt_model *parent = self->fit->parent;
    if (parent) write_old_values(self, json);
    EVT_TRY(write_categories(ctx, self, json));
    if (!parent) write_buckets(self, json);
    EVT_TRY(write_texts(ctx, self, json));
    self->bpe_offset = parent && parent->bpe ? parent->bpe_offset : self->next_id;
    evt_json_close(json, '}');
    return EVTOK_OK;
}

/* ---- The ids of each field ---- */

static int64_t id_of(const finisher *self, evt_str value) {
    uint32_t index = evt_table_find(&self->written, value);
    if (index == EVT_ABSENT) return old_id_of(self, value);
    if (self->fit->parent) return self->fit->parent->n_values + (int64_t)index;
    int64_t id = EVT_KVT_FIRST_VALUE + (int64_t)index;
    return id < self->first_bucket ? id : id + self->fit->options->num_buckets + 1;
}

/* Nothing, if the value is not in the vocabulary. */
static evtok_status add_field_value(evt_context *ctx, finisher *self, evt_str key, evt_str value) {
    int64_t id = id_of(self, value);
    return id == EVT_KVT_UNK ? EVTOK_OK : evt_field_ids_add(ctx, &self->field_ids, key, id, id + 1);
}

static evtok_status add_retained_ids(evt_context *ctx, finisher *self, evt_str key, size_t field) {
    const evt_commonest *retained = &self->retained[field];
    for (size_t i = 0; i < EVT_N_ITEMS(retained->values); i++)
        EVT_TRY(add_field_value(ctx, self, key, retained->values.data[i].value));
    return EVTOK_OK;
}

static int64_t first_hash_id(const finisher *self) {
    if (self->fit->parent) return self->fit->parent->hash_offset;
    return self->bpe_offset + (self->bpe ? evtok_bpe_size(self->bpe) : 0);
}

static evtok_status add_hash_ids(evt_context *ctx, finisher *self, evt_str name) {
    return evt_field_ids_add(ctx, &self->field_ids, name, first_hash_id(self),
                             first_hash_id(self) + self->fit->options->hash_buckets);
}

static evtok_status add_text_ids(evt_context *ctx, finisher *self, evt_str name) {
    uint32_t key = evt_table_find(&self->fit->keys, name);
    if (self->bpe && !is_looked_up(self, key)) {
        return evt_field_ids_add(ctx, &self->field_ids, name, self->bpe_offset,
                                 self->bpe_offset + evtok_bpe_size(self->bpe));
    }
    EVT_TRY(add_retained_ids(ctx, self, name, evt_kvt_text_field(self->fit, key)));
    for (uint32_t i = 0; i < self->total->texts[key].cells.strings.count; i++) {
        evt_value_count text = evt_entity_counter_get(&self->total->texts[key], i);
        if (text.entities >= evt_kvt_floor(self->fit))
            EVT_TRY(add_field_value(ctx, self, name, text.value));
    }
    return is_looked_up(self, key) ? add_hash_ids(ctx, self, name) : EVTOK_OK;
}

static evtok_status add_slot_ids(evt_context *ctx, finisher *self, const evt_slot *slot) {
    evt_str name = evt_str_of(slot->declared->column.name);
    if (slot->purpose == EVT_AS_TEXT) return add_text_ids(ctx, self, name);
    if (slot->purpose == EVT_AS_TIME)
        return add_field_value(ctx, self, evt_str_of(EVT_KVT_MILESTONE_KEY), name);
    if (slot->declared->role == EVT_CATEGORICAL) {
        EVT_TRY(add_retained_ids(ctx, self, name, slot->dictionary));
        return add_hash_ids(ctx, self, name);
    }
    EVT_TRY(evt_field_ids_add(ctx, &self->field_ids, name, self->first_bucket,
                              self->first_bucket + self->fit->options->num_buckets + 1));
    if (slot->declared->role != EVT_SIGNED) return EVTOK_OK;
    const char *key = evt_arena_printf(ctx, &self->fit->arena, "%s" EVT_KVT_SIGN_SUFFIX, name.data);
    if (!key) return EVTOK_NO_MEMORY;
    for (evt_sign sign = 0; sign < EVT_SIGNS; sign++)
        EVT_TRY(add_field_value(ctx, self, evt_str_of(key), evt_str_of(evt_kvt_sign_label(sign))));
    return EVTOK_OK;
}

static evtok_status write_field_ids(evt_context *ctx, finisher *self, evt_json *json) {
    const evtok_tokenizer *parent = self->fit->setting.parent;
    if (parent && parent->field_ids.fields.count == 0) return EVTOK_OK;
    if (parent) EVT_TRY(evt_field_ids_add_all(ctx, &self->field_ids, &parent->field_ids));
    const evt_layouts *layouts = self->fit->setting.layouts;
    for (uint32_t key = 0; key < self->fit->keys.count; key++)
        EVT_TRY(
            evt_field_ids_add(ctx, &self->field_ids, evt_table_key(&self->fit->keys, key), 0, 0));
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        for (size_t s = 0; s < layouts->sources[i].n_slots; s++)
            EVT_TRY(add_slot_ids(ctx, self, &layouts->sources[i].slots[s]));
    }
    return evt_store_field_ids(ctx, json, &self->field_ids);
}

/* ---- The other entries ---- */

static evtok_status write_bpe(const finisher *self, evt_json *json) {
    const evt_kvt_options *options = self->fit->options;
    evt_json_put_int(json, "num_buckets", options->num_buckets);
    evt_json_put_int(json, "cardinality_threshold", options->cardinality_threshold);
    evt_json_put_int(json, "bpe_vocab_size", options->bpe_vocab_size);
    evt_json_put_int(json, "bpe_offset", self->bpe_offset);
    if (options->hash_buckets > 0) evt_json_put_int(json, "hash_offset", first_hash_id(self));
    evt_store_unseen(json, &self->unseen);
    return evt_store_bpe(json, self->bpe);
}

static void write_looked_up(const finisher *self, evt_json *json) {
    const evt_table *keys = &self->fit->keys;
    evt_json_key(json, "lowcard_text_keys");
    evt_json_open_inline(json, '[');
    for (uint32_t key = 0; key < keys->count; key++) {
        if (is_looked_up(self, key)) evt_json_string(json, evt_table_key(keys, key));
    }
    evt_json_close(json, ']');
}

static evtok_status write_entries(evt_context *ctx, finisher *self, evt_json *json) {
    EVT_TRY(evt_kvt_train(ctx, &self->trained, &self->unseen, &self->held, self->fit, self->total));
    self->bpe = self->fit->parent && !self->trained ? self->fit->parent->bpe : self->trained;
    EVT_TRY(write_vocabularies(ctx, self, json));
    EVT_TRY(evt_kvt_write_cuts(ctx, json, self->fit, &self->held));
    write_looked_up(self, json);
    EVT_TRY(evt_kvt_write_group_cuts(ctx, json, self->fit, &self->held));
    EVT_TRY(write_field_ids(ctx, self, json));
    evt_store_held_back(json, &self->held);
    return write_bpe(self, json);
}

evtok_status evt_kvt_finish(evt_context *ctx, void *state, evt_json *json) {
    evt_kvt_fit *fit = state;
    finisher self = {.fit = fit, .total = fit->seen};
    evtok_status status = write_entries(ctx, &self, json);
    for (size_t i = 0; self.retained && i < count_fields(fit); i++)
        evt_commonest_free(&self.retained[i]);
    evt_free(self.retained);
    evt_buffer_free(&self.strings.bytes);
    evt_table_free(&self.written);
    evtok_bpe_free(self.trained);
    evt_buffer_free(&self.unseen);
    evt_field_ids_free(&self.field_ids);
    evt_held_back_free(&self.held);
    return status;
}
