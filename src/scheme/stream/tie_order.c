/* The option `tie_order`: sorting the rows of one instant by their facts.
 *
 * The rule is compare_rows(). Classes and coded texts are ranked once, so that most rows are sorted
 * by a number, and only those that it cannot tell apart are compared. */
#include <math.h>
#include <stdlib.h>

#include "base/keyed.h"
#include "scheme/stream/facts.h"
#include "scheme/stream/stream.h"

/* The key of a row whose class or text has no rank. */
#define UNRANKED UINT64_MAX

typedef struct sorter sorter;

/* These two are for qsort(), which passes no state. */
typedef struct {
    const sorter *sorter;
    evt_row row;
    size_t position;
} tied_row;

typedef struct {
    size_t place; /* Of a class, in the option's list. 0 for a text. */
    evt_str name;
    uint32_t *rank;
} ranked_name;

struct sorter {
    const evt_stream_options *options;
    evt_fact_reader reader;
    evt_table listed; /* The option's classes. */
    evt_arena arena;
    uint32_t *class_ranks; /* From 1, like the next. */
    uint32_t **text_ranks; /* For each dictionary, for each code. NULL unless codes count. */
    /* For each source that is long with a `code`: that column, and the key of each of its codes.
     * The key is 0 until a row has shown it. */
    struct coded_keys {
        uint32_t column;
        uint64_t *keys;
    } *by_code;
    evt_buffer keys, spare, rows, tied;
};

/* ---- The rule ---- */

static int order_of(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static size_t place_of(const sorter *self, evt_str class_name) {
    uint32_t place = evt_table_find(&self->listed, class_name);
    return place == EVT_ABSENT ? self->options->ties.others : place;
}

/* No number comes before any. */
static uint64_t key_of_number(double number) {
    return isnan(number) ? 0 : evt_key_of_double(number);
}

/* Going through the facts of a row. Set the first three fields. */
typedef struct {
    const evt_fact_reader *reader;
    const evt_row *row;
    evt_fact *facts; /* Room for EVT_FACTS_AT_ONCE. */
    size_t next, at, count;
} fact_cursor;

/* NULL after the last. A profile has its place already, and so has none here. */
static const evt_fact *next_fact(fact_cursor *self) {
    if (self->reader->layouts->sources[evt_row_source(self->row)].source->profile) return NULL;
    if (self->at == self->count) {
        self->count = evt_read_facts(self->reader, self->row, &self->next, self->facts);
        self->at = 0;
    }
    return self->at < self->count ? &self->facts[self->at++] : NULL;
}

static int compare_facts(const sorter *self, const evt_row *row_a, const evt_fact *a,
                         const evt_row *row_b, const evt_fact *b) {
    evt_fact_names first = evt_fact_names_of(&self->reader, row_a, a),
                   second = evt_fact_names_of(&self->reader, row_b, b);
    if (!evt_str_equal(first.class_name, second.class_name)) {
        int order = order_of(place_of(self, first.class_name), place_of(self, second.class_name));
        return order != 0 ? order : evt_str_compare(first.class_name, second.class_name);
    }
    if (!self->options->ties.codes) return 0;
    int order = order_of(first.text.data != NULL, second.text.data != NULL);
    if (order == 0) order = evt_str_compare(first.text, second.text);
    if (order == 0) order = order_of(key_of_number(a->number), key_of_number(b->number));
    return order != 0 ? order : evt_str_compare(a->word, b->word);
}

/* Without `codes`, only the class of the first fact counts. */
static int compare_rows(const void *a, const void *b) {
    const tied_row *first = a, *second = b;
    const sorter *self = first->sorter;
    evt_fact room[2][EVT_FACTS_AT_ONCE];
    fact_cursor left = {&self->reader, &first->row, .facts = room[0]},
                right = {&self->reader, &second->row, .facts = room[1]};
    int order = 0;
    for (bool more = true; more && order == 0;) {
        const evt_fact *ours = next_fact(&left), *theirs = next_fact(&right);
        order = ours && theirs ? compare_facts(self, left.row, ours, right.row, theirs)
                               : order_of(ours != NULL, theirs != NULL);
        more = ours && self->options->ties.codes;
    }
    return order != 0 ? order : order_of(first->position, second->position);
}

static evtok_status sort_by_rule(evt_context *ctx, sorter *self, evt_row *rows, size_t count) {
    tied_row *tied = evt_buffer_reuse(ctx, &self->tied, count * sizeof *tied);
    if (!tied) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        tied[i] = (tied_row){self, rows[i], i};
    qsort(tied, count, sizeof *tied, compare_rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = tied[i].row;
    return EVTOK_OK;
}

/* ---- Ranks ---- */

static int compare_names(const void *a, const void *b) {
    const ranked_name *first = a, *second = b;
    int order = order_of(first->place, second->place);
    return order != 0 ? order : evt_str_compare(first->name, second->name);
}

/* Equal names, which several dictionaries can have, get one rank. */
static void give_ranks(ranked_name *names, size_t count) {
    qsort(names, count, sizeof *names, compare_names);
    for (uint32_t i = 0, rank = 0; i < count; i++) {
        rank += i == 0 || compare_names(&names[i - 1], &names[i]) != 0;
        *names[i].rank = rank;
    }
}

static evtok_status rank_classes(evt_context *ctx, sorter *self) {
    const evt_table *classes = &self->reader.classes;
    self->class_ranks = evt_arena_alloc(ctx, &self->arena, classes->count, sizeof(uint32_t));
    ranked_name *names = evt_buffer_reuse(ctx, &self->spare, classes->count * sizeof *names);
    if (!self->class_ranks || !names) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < classes->count; i++) {
        evt_str name = evt_table_key(classes, i);
        names[i] = (ranked_name){place_of(self, name), name, &self->class_ranks[i]};
    }
    give_ranks(names, classes->count);
    return EVTOK_OK;
}

static evtok_status rank_texts(evt_context *ctx, sorter *self) {
    const evt_layouts *layouts = self->reader.layouts;
    self->text_ranks =
        (uint32_t **)evt_arena_alloc(ctx, &self->arena, layouts->n_dictionaries, sizeof(void *));
    if (!self->text_ranks || !evt_buffer_reuse(ctx, &self->spare, 0)) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        size_t n_codes = evt_dictionary_codes(&layouts->dictionaries[i]);
        uint32_t *ranks = self->text_ranks[i] =
            evt_arena_alloc(ctx, &self->arena, n_codes, sizeof *ranks);
        if (!ranks) return EVTOK_NO_MEMORY;
        for (size_t code = EVT_FIRST_CODE; code < n_codes; code++) {
            ranked_name name = {0, evt_dictionary_value(&layouts->dictionaries[i], code),
                                &ranks[code]};
            EVT_TRY(evt_buffer_append(ctx, &self->spare, &name, sizeof name));
        }
    }
    give_ranks(self->spare.data, self->spare.size / sizeof(ranked_name));
    return EVTOK_OK;
}

/* The ranks of the class and the text of a row's first fact. */
static uint64_t key_of_row(const sorter *self, const evt_row *row) {
    evt_fact room[EVT_FACTS_AT_ONCE];
    const evt_fact *fact = next_fact(&(fact_cursor){&self->reader, row, .facts = room});
    if (!fact) return 0;
    if (fact->class_index == EVT_ABSENT) return UNRANKED;
    uint64_t key = (uint64_t)self->class_ranks[fact->class_index] << 32;
    const evt_slot *slot = fact->text_slot;
    if (!self->text_ranks || !slot) return key;
    if (fact->code == 0) return UNRANKED;
    return key | self->text_ranks[slot->dictionary][evt_row_code(row, slot->column)];
}

static uint64_t remembered_key(const sorter *self, const evt_row *row) {
    const struct coded_keys *coded = &self->by_code[evt_row_source(row)];
    uint32_t code = coded->keys ? evt_row_code(row, coded->column) : EVT_CODE_UNSEEN;
    if (code == EVT_CODE_UNSEEN) return key_of_row(self, row);
    if (coded->keys[code] == 0) coded->keys[code] = key_of_row(self, row);
    return coded->keys[code];
}

static evtok_status make_room_for_keys(evt_context *ctx, sorter *self) {
    const evt_layouts *layouts = self->reader.layouts;
    size_t n_sources = layouts->spec->n_sources;
    self->by_code = evt_arena_alloc(ctx, &self->arena, n_sources, sizeof *self->by_code);
    if (!self->by_code) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_slots; slot++) {
            if (slot->declared->role != EVT_PART_CODE) continue;
            size_t n_codes = evt_dictionary_codes(&layouts->dictionaries[slot->dictionary]);
            self->by_code[i] = (struct coded_keys){
                slot->column, evt_arena_alloc(ctx, &self->arena, n_codes, sizeof(uint64_t))};
            if (!self->by_code[i].keys) return EVTOK_NO_MEMORY;
        }
    }
    return EVTOK_OK;
}

/* ---- The scheme's part in grouping ---- */

static evtok_status sort(evt_context *ctx, void *state, evt_row *rows, size_t count) {
    sorter *self = state;
    evt_keyed *keys = evt_buffer_reuse(ctx, &self->keys, count * sizeof *keys);
    evt_row *given = evt_buffer_reuse(ctx, &self->rows, count * sizeof *given);
    if (!keys || !given) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        keys[i] = (evt_keyed){remembered_key(self, &rows[i]), i};
        if (keys[i].key == UNRANKED) return sort_by_rule(ctx, self, rows, count);
        given[i] = rows[i];
    }
    EVT_TRY(evt_sort_keyed(ctx, keys, count, &self->spare));
    for (size_t i = 0; i < count; i++)
        rows[i] = given[keys[i].value];
    for (size_t start = 0, end = 1; self->text_ranks && start < count; start = end++) {
        while (end < count && keys[end].key == keys[start].key)
            end++;
        if (end - start > 1) EVT_TRY(sort_by_rule(ctx, self, rows + start, end - start));
    }
    return EVTOK_OK;
}

static evtok_status create(evt_context *ctx, void **out, const evt_layouts *layouts,
                           const void *options) {
    sorter *self = *out = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->options = options;
    EVT_TRY(evt_fact_reader_make(ctx, &self->reader, layouts, self->options));
    for (uint32_t i = 0, place; i < self->options->ties.n_classes; i++)
        EVT_TRY(evt_table_add(ctx, &self->listed, self->options->ties.classes[i].text, &place));
    EVT_TRY(rank_classes(ctx, self));
    if (self->options->ties.codes) EVT_TRY(rank_texts(ctx, self));
    evt_buffer_free(&self->spare);
    return make_room_for_keys(ctx, self);
}

static void destroy(void *state) {
    sorter *self = state;
    evt_fact_reader_free(&self->reader);
    evt_table_free(&self->listed);
    evt_arena_free(&self->arena);
    evt_buffer_free(&self->keys);
    evt_buffer_free(&self->spare);
    evt_buffer_free(&self->rows);
    evt_buffer_free(&self->tied);
    evt_free(self);
}

const evt_tie_order evt_stream_tie_order = {create, destroy, sort};
