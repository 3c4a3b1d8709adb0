/* Numbering what training has shown, as the entries of the stored tokenizer. */
#include <stdlib.h>

#include "scheme/features/fit.h"
#include "text/number_style.h"

/* A name, and for a category the field that it is in. */
typedef struct {
    evt_str field, name;
} entry;

typedef struct {
    evt_context *ctx;
    const evt_features_fit *fit;
    evt_json *json;
    EVT_BUFFER_OF(entry) entries;
    evt_text escaped;
} writer;

typedef bool (*mark_test)(unsigned marks);

static bool is_seen(unsigned marks) {
    return marks != 0;
}

static bool is_categorical(unsigned marks) {
    return marks & EVT_MARKS_WORD;
}

static bool is_float(unsigned marks) {
    return (marks & (EVT_MARK(EVT_LEAF_FLOAT) | EVT_MARK(EVT_LEAF_PLAIN_FLOAT))) &&
           !evt_numbers_are_words(marks);
}

static bool is_integer(unsigned marks) {
    unsigned integers = EVT_MARK(EVT_LEAF_INTEGER) | EVT_MARK(EVT_LEAF_PLAIN_INTEGER);
    return (marks & integers) && !is_float(marks) && !evt_numbers_are_words(marks);
}

static bool is_list(unsigned marks) {
    return marks & EVT_MARK_LIST;
}

static bool is_boolean(unsigned marks) {
    return (marks & EVT_MARKS_WORD) == EVT_MARK(EVT_LEAF_BOOLEAN);
}

static bool is_integer_reference(unsigned marks) {
    return (marks & ~EVT_MARK_LIST) == EVT_MARK(EVT_LEAF_PLAIN_INTEGER);
}

static evtok_status add(writer *self, evt_str field, evt_str name) {
    return evt_buffer_append(self->ctx, &self->entries.bytes, &(entry){field, name}, sizeof(entry));
}

static evtok_status collect(writer *self, const evt_dictionary *names, const evt_buffer *marks,
                            mark_test wanted) {
    for (size_t code = EVT_FIRST_CODE; code < evt_dictionary_codes(names); code++) {
        if (wanted(evt_marks_of(marks, code)))
            EVT_TRY(add(self, (evt_str){0}, evt_dictionary_value(names, code)));
    }
    return EVTOK_OK;
}

static int compare_entries(const void *a, const void *b) {
    const entry *first = a, *second = b;
    int order = evt_str_compare(first->field, second->field);
    return order != 0 ? order : evt_str_compare(first->name, second->name);
}

/* Sort the entries that were added, drop repeats, and leave room for the next lot. */
static size_t settle(writer *self) {
    entry *entries = self->entries.data;
    size_t count = EVT_N_ITEMS(self->entries), kept = 0;
    if (count > 0) qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || compare_entries(&entries[kept - 1], &entries[i]) != 0)
            entries[kept++] = entries[i];
    }
    self->entries.bytes.size = 0;
    return kept;
}

/* Only types and categories have `controls`, which data must not spell. */
static void write_name(writer *self, evt_str name, int64_t id, bool controls) {
    self->escaped.buffer.size = 0;
    if (controls && evt_needs_escape(name)) evt_text_add(&self->escaped, evt_str_of("\\"));
    evt_text_add(&self->escaped, name);
    evt_json_key_str(self->json, evt_text_str(&self->escaped));
    evt_json_int(self->json, id);
}

/* Write the parent's map, `old`, which may be NULL, and then the entries that it lacks. */
static void write_map(writer *self, const evt_id_map *old, size_t start, size_t end,
                      bool controls) {
    static const evt_id_map of_values = {.limit = 2, .pad = 0, .unknown = 1};
    static const evt_id_map of_names = {
        .limit = 1, .pad = EVT_NO_FEATURE, .unknown = EVT_NO_FEATURE};
    if (!old) old = controls ? &of_values : &of_names;
    evt_json_open(self->json, '{');
    if (old->pad != EVT_NO_FEATURE) evt_json_put_int(self->json, EVT_PAD_NAME, old->pad);
    if (old->unknown != EVT_NO_FEATURE)
        evt_json_put_int(self->json, EVT_UNKNOWN_NAME, old->unknown);
    for (uint32_t i = 0; i < old->names.count; i++)
        write_name(self, evt_table_key(&old->names, i), old->ids[i], controls);
    int64_t next_id = old->limit;
    for (size_t i = start; i < end; i++) {
        evt_str name = self->entries.data[i].name;
        if (evt_table_find(&old->names, name) == EVT_ABSENT)
            write_name(self, name, next_id++, controls);
    }
    evt_json_close(self->json, '}');
}

static void write_ids(writer *self, evt_feature_group group) {
    const evt_features_model *parent = self->fit->parent;
    evt_json_key(self->json, evt_group_key(group));
    write_map(self, parent ? &parent->fields[group] : NULL, 0, settle(self), false);
}

static evtok_status write_types(writer *self) {
    const evt_layouts *layouts = self->fit->setting.layouts;
    EVT_TRY(collect(self, layouts->shared[EVT_TYPE], &self->fit->all.types, is_seen));
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        if (self->fit->all.sources[i])
            EVT_TRY(add(self, (evt_str){0}, evt_str_of(layouts->spec->sources[i].name)));
    }
    evt_json_key(self->json, "event_vocab");
    write_map(self, self->fit->parent ? &self->fit->parent->types : NULL, 0, settle(self), true);
    return EVTOK_OK;
}

/* What the spec names is no secret of another split, so it gets an id even if training lacks it. */
static evtok_status write_kinds(writer *self) {
    const evtok_spec *spec = self->fit->setting.layouts->spec;
    EVT_TRY(collect(self, self->fit->setting.layouts->shared[EVT_REFERENCE], &self->fit->all.kinds,
                    is_seen));
    for (size_t i = 0; i < spec->n_views; i++) {
        if (spec->views[i].kind) EVT_TRY(add(self, (evt_str){0}, evt_str_of(spec->views[i].kind)));
    }
    for (const evt_source *source = spec->sources; source < spec->sources + spec->n_sources;
         source++) {
        for (size_t i = 0; i < source->n_declared; i++) {
            if (source->declared[i].kind)
                EVT_TRY(add(self, (evt_str){0}, evt_str_of(source->declared[i].kind)));
        }
    }
    write_ids(self, EVT_REFERENCES);
    return EVTOK_OK;
}

static evtok_status write_fields(writer *self) {
    static const mark_test tests[EVT_FEATURE_GROUPS] = {
        [EVT_CATEGORIES] = is_categorical, [EVT_INTEGERS] = is_integer, [EVT_FLOATS] = is_float};
    for (evt_feature_group group = EVT_CATEGORIES; group < EVT_FEATURE_GROUPS; group++) {
        EVT_TRY(collect(self, self->fit->setting.layouts->shared[EVT_ATTRIBUTE],
                        &self->fit->all.attributes, tests[group]));
        write_ids(self, group);
    }
    return EVTOK_OK;
}

static bool is_old_field(const evt_features_fit *fit, evt_str name) {
    return evt_parent_has(fit, EVT_CATEGORIES, name) || evt_parent_has(fit, EVT_INTEGERS, name) ||
           evt_parent_has(fit, EVT_FLOATS, name);
}

/* One stray cell makes categories of a text file's numbers, and so does a decimal comma. */
static void warn_of_numbers(const writer *self, const entry *entries, size_t count) {
    const evt_dictionary *names = self->fit->setting.layouts->shared[EVT_ATTRIBUTE];
    evt_str field = entries->field, odd = {0};
    unsigned marks = evt_marks_of(&self->fit->all.attributes, evt_dictionary_code(names, field));
    if (!(marks & EVT_MARK(EVT_LEAF_PLAIN_WORD)) || is_old_field(self->fit, field)) return;
    size_t numbers = 0;
    for (size_t i = 0; i < count; i++) {
        evt_str cell = entries[i].name;
        double ignored;
        numbers += evt_parse_styled(cell, '.', &ignored) || evt_parse_styled(cell, ',', &ignored);
        if (!odd.data && evt_plain_leaf_kind(cell) == EVT_LEAF_PLAIN_WORD) odd = cell;
    }
    if (2 * numbers < count) return;
    evt_warn(self->fit->setting.options,
             "the attribute '%.*s' looks numeric, but is categorical because of cells such as "
             "'%.*s'; list it under `numeric` or `categorical` to say which is meant",
             evt_str_shown(field), field.data, evt_str_shown(odd), odd.data);
}

/* Where the sorted entries of the field at `start` end. */
static size_t end_of_field(const entry *entries, size_t start, size_t count) {
    size_t end = start + 1;
    while (end < count && evt_str_equal(entries[end].field, entries[start].field))
        end++;
    return end;
}

/* So that categories which outgrow the memory cap are refused by name. */
static void measure_categories(const writer *self, const entry *entries, size_t count) {
    for (size_t start = 0, end = 0; start < count; start = end) {
        end = end_of_field(entries, start, count);
        size_t bytes = 0;
        for (size_t i = start; i < end; i++)
            bytes += entries[i].name.size;
        evt_vocabulary_size_add(self->fit->setting.vocabulary, entries[start].field, end - start,
                                bytes, "leave that attribute out, make it a reference");
    }
}

/* NULL if it has none. */
static const evt_id_map *old_categories(const evt_features_fit *fit, evt_str field) {
    if (!evt_parent_has(fit, EVT_CATEGORIES, field)) return NULL;
    return &fit->parent->categories[evt_id_of(&fit->parent->fields[EVT_CATEGORIES], field)];
}

static int compare_fields(const void *a, const void *b) {
    return evt_str_compare(((const entry *)a)->field, ((const entry *)b)->field);
}

/* The parent's fields that have none of the `count` entries. */
static void write_absent_categories(writer *self, size_t count) {
    const evt_table *fields = &self->fit->parent->fields[EVT_CATEGORIES].names;
    for (uint32_t i = 0; i < fields->count; i++) {
        entry wanted = {.field = evt_table_key(fields, i)};
        if (count > 0 && bsearch(&wanted, self->entries.data, count, sizeof wanted, compare_fields))
            continue;
        evt_json_key_str(self->json, wanted.field);
        write_map(self, old_categories(self->fit, wanted.field), 0, 0, true);
    }
}

static evtok_status write_categories(writer *self) {
    const evt_features_fit *fit = self->fit;
    const evt_dictionary *names = fit->setting.layouts->shared[EVT_ATTRIBUTE];
    for (const evt_features_seen *own = fit->workers; own < fit->workers + fit->setting.n_workers;
         own++) {
        const evt_table *tables = own->categories.data;
        for (size_t code = 0; code < evt_seen_tables(own); code++) {
            for (uint32_t i = 0; i < tables[code].count; i++)
                EVT_TRY(
                    add(self, evt_dictionary_value(names, code), evt_table_key(&tables[code], i)));
        }
    }
    size_t count = settle(self);
    const entry *entries = self->entries.data;
    measure_categories(self, entries, count);
    evt_json_key(self->json, "categories");
    evt_json_open(self->json, '{');
    for (size_t start = 0, end = 0; start < count; start = end) {
        end = end_of_field(entries, start, count);
        evt_json_key_str(self->json, entries[start].field);
        write_map(self, old_categories(fit, entries[start].field), start, end, true);
        warn_of_numbers(self, entries + start, end - start);
    }
    if (fit->parent) write_absent_categories(self, count);
    evt_json_close(self->json, '}');
    return EVTOK_OK;
}

/* An old name keeps its traits, or old rows would decode otherwise. */
static bool may_gain(const evt_features_fit *fit, evt_trait trait, evt_str name) {
    if (trait == EVT_TRAIT_WIDENED)
        return evt_parent_has(fit, EVT_INTEGERS, name) && !evt_parent_has(fit, EVT_FLOATS, name);
    if (trait >= EVT_TRAIT_REFERENCE_LIST) return !evt_parent_has(fit, EVT_REFERENCES, name);
    return !is_old_field(fit, name);
}

static evtok_status write_trait(writer *self, evt_trait trait) {
    static const mark_test tests[EVT_TRAITS] = {is_list, is_boolean, is_list, is_integer_reference,
                                                is_float};
    const evt_features_fit *fit = self->fit;
    bool of_kinds = trait == EVT_TRAIT_REFERENCE_LIST || trait == EVT_TRAIT_REFERENCE_INTEGER;
    const evt_dictionary *names =
        fit->setting.layouts->shared[of_kinds ? EVT_REFERENCE : EVT_ATTRIBUTE];
    const evt_buffer *marks = of_kinds ? &fit->all.kinds : &fit->all.attributes;
    for (size_t code = EVT_FIRST_CODE; code < evt_dictionary_codes(names); code++) {
        evt_str name = evt_dictionary_value(names, code);
        if (tests[trait](evt_marks_of(marks, code)) && may_gain(fit, trait, name))
            EVT_TRY(add(self, (evt_str){0}, name));
    }
    for (uint32_t i = 0; fit->parent && i < fit->parent->traits[trait].count; i++)
        EVT_TRY(add(self, (evt_str){0}, evt_table_key(&fit->parent->traits[trait], i)));
    size_t count = settle(self);
    if (trait == EVT_TRAIT_WIDENED && count == 0) return EVTOK_OK;
    evt_json_key(self->json, evt_trait_key(trait));
    evt_json_open(self->json, '[');
    for (size_t i = 0; i < count; i++)
        evt_json_string(self->json, self->entries.data[i].name);
    evt_json_close(self->json, ']');
    return EVTOK_OK;
}

static evtok_status write_all(writer *self) {
    EVT_TRY(write_types(self));
    evt_json_key(self->json, "feature_schema");
    evt_json_open(self->json, '{');
    EVT_TRY(write_kinds(self));
    EVT_TRY(write_fields(self));
    EVT_TRY(write_categories(self));
    for (evt_trait trait = 0; trait < EVT_TRAITS; trait++)
        EVT_TRY(write_trait(self, trait));
    evt_json_close(self->json, '}');
    return self->escaped.status;
}

evtok_status evt_features_finish(evt_context *ctx, void *state, evt_json *json) {
    writer self = {ctx, state, json, .escaped = {.ctx = ctx}};
    evtok_status status = write_all(&self);
    evt_buffer_free(&self.entries.bytes);
    evt_text_free(&self.escaped);
    return status;
}
