/* Numbering what training has shown, as the entries of the stored tokenizer. */
#include <stdlib.h>

#include "scheme/features/fit.h"
#include "scheme/features/model.h"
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

static void write_vocabulary(writer *self, size_t start, size_t end) {
    const entry *entries = self->entries.data;
    evt_json_open(self->json, '{');
    evt_json_put_int(self->json, EVT_PAD_NAME, 0);
    evt_json_put_int(self->json, EVT_UNKNOWN_NAME, 1);
    for (size_t i = start; i < end; i++) {
        self->escaped.buffer.size = 0;
        if (evt_needs_escape(entries[i].name)) evt_text_add(&self->escaped, evt_str_of("\\"));
        evt_text_add(&self->escaped, entries[i].name);
        evt_json_key_str(self->json, evt_text_str(&self->escaped));
        evt_json_int(self->json, (int64_t)(i - start) + 2);
    }
    evt_json_close(self->json, '}');
}

static void write_ids(writer *self, evt_feature_group group) {
    evt_json_key(self->json, evt_group_key(group));
    evt_json_open(self->json, '{');
    for (size_t i = 0, count = settle(self); i < count; i++) {
        evt_json_key_str(self->json, self->entries.data[i].name);
        evt_json_int(self->json, (int64_t)i + 1);
    }
    evt_json_close(self->json, '}');
}

static evtok_status write_types(writer *self) {
    const evt_layouts *layouts = self->fit->setting.layouts;
    EVT_TRY(collect(self, layouts->shared[EVT_TYPE], &self->fit->all.types, is_seen));
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        if (self->fit->all.sources[i])
            EVT_TRY(add(self, (evt_str){0}, evt_str_of(layouts->spec->sources[i].name)));
    }
    evt_json_key(self->json, "event_vocab");
    write_vocabulary(self, 0, settle(self));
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

/* One stray cell makes categories of a text file's numbers, and so does a decimal comma. */
static void warn_of_numbers(const writer *self, const entry *entries, size_t count) {
    const evt_dictionary *names = self->fit->setting.layouts->shared[EVT_ATTRIBUTE];
    evt_str field = entries->field, odd = {0};
    unsigned marks = evt_marks_of(&self->fit->all.attributes, evt_dictionary_code(names, field));
    if (!(marks & EVT_MARK(EVT_LEAF_PLAIN_WORD))) return;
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
        write_vocabulary(self, start, end);
        warn_of_numbers(self, entries + start, end - start);
    }
    evt_json_close(self->json, '}');
    return EVTOK_OK;
}

static evtok_status write_trait(writer *self, evt_trait trait) {
    static const mark_test tests[EVT_TRAITS] = {is_list, is_boolean, is_list, is_integer_reference};
    const evt_layouts *layouts = self->fit->setting.layouts;
    bool of_kinds = trait >= EVT_TRAIT_REFERENCE_LIST;
    EVT_TRY(collect(self,
                    of_kinds ? layouts->shared[EVT_REFERENCE] : layouts->shared[EVT_ATTRIBUTE],
                    of_kinds ? &self->fit->all.kinds : &self->fit->all.attributes, tests[trait]));
    evt_json_key(self->json, evt_trait_key(trait));
    evt_json_open(self->json, '[');
    for (size_t i = 0, count = settle(self); i < count; i++)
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
