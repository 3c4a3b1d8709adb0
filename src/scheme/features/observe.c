/* Noting the types, kinds, fields and categories of training events. */
#include "scheme/features/fit.h"
#include "spec/nearest.h"
#include "text/number.h"

static evtok_status refuse_view(evt_context *ctx, evt_features_fit *fit, const evt_view *view) {
    const evtok_spec *spec = fit->setting.layouts->spec;
    const evt_table *kinds = &fit->setting.layouts->shared[EVT_REFERENCE]->values;
    const char **names =
        (const char **)evt_arena_alloc(ctx, &fit->arena, kinds->count, sizeof *names);
    if (!names) return EVTOK_NO_MEMORY;
    const char *nearest = NULL;
    for (uint32_t i = 0; i < kinds->count; i++) {
        names[i] = evt_arena_copy(ctx, &fit->arena, evt_table_key(kinds, i));
        if (!names[i]) return EVTOK_NO_MEMORY;
        const char *last = strrchr(names[i], '.');
        if (last && strcmp(last + 1, view->kind) == 0) nearest = names[i];
    }
    if (!nearest) nearest = evt_nearest_name(evt_str_of(view->kind), names, kinds->count);
    uint32_t line = evt_node_get(evt_node_get(spec->root, "views"), view->name)->line;
    return evt_spec_fail(
        ctx, spec, line,
        "the view '%s' needs references of the kind '%s', and no event has one; %s%s%s", view->name,
        view->kind, nearest ? "did you mean '" : "name a kind that a source's 'references' gives",
        nearest ? nearest : "", nearest ? "'?" : "");
}

evtok_status evt_features_fit_new(evt_context *ctx, void **out, const evt_fit_setting *setting) {
    evt_features_fit *fit = evt_alloc_zeroed(ctx, 1, sizeof *fit);
    *out = fit;
    if (!fit) return EVTOK_NO_MEMORY;
    fit->setting = *setting;
    fit->parent = setting->parent ? setting->parent->model : NULL;
    fit->plans = evt_plan_events(ctx, &fit->arena, setting->layouts);
    fit->workers = evt_arena_alloc(ctx, &fit->arena, setting->n_workers, sizeof *fit->workers);
    if (!fit->plans || !fit->workers) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i <= setting->n_workers; i++) {
        evt_features_seen *seen = i < setting->n_workers ? &fit->workers[i] : &fit->all;
        seen->sources = evt_arena_alloc(ctx, &fit->arena, setting->layouts->spec->n_sources, 1);
        if (!seen->sources) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

static void free_seen(evt_features_seen *seen) {
    for (size_t code = 0; code < evt_seen_tables(seen); code++)
        evt_table_free(seen->categories.data + code);
    evt_buffer_free(&seen->categories.bytes);
    evt_buffer_free(&seen->types);
    evt_buffer_free(&seen->kinds);
    evt_buffer_free(&seen->attributes);
}

void evt_features_fit_free(void *state) {
    evt_features_fit *fit = state;
    for (size_t i = 0; fit->workers && i < fit->setting.n_workers; i++)
        free_seen(&fit->workers[i]);
    free_seen(&fit->all);
    evt_arena_free(&fit->arena);
    evt_free(fit);
}

static unsigned marks_of(evt_leaf leaf) {
    return EVT_MARK(leaf.kind) | (leaf.in_list ? EVT_MARK_LIST : 0);
}

static evtok_status blame_categories(evt_context *ctx, const evt_features_fit *fit,
                                     const evt_features_seen *own) {
    const evt_table *tables = own->categories.data;
    size_t largest = 0;
    for (size_t code = 0; code < evt_seen_tables(own); code++) {
        if (evt_table_footprint(&tables[code]) > evt_table_footprint(&tables[largest]))
            largest = code;
    }
    if (evt_memory_cap(ctx) == SIZE_MAX || !tables || largest == 0) return EVTOK_NO_MEMORY;
    evt_dictionary *names = fit->setting.layouts->shared[EVT_ATTRIBUTE];
    pthread_rwlock_rdlock(&names->lock); /* Readers may be adding to it. */
    evt_str name = evt_dictionary_value(names, largest);
    evt_set_error(ctx,
                  "the attribute '%.*s' has at least %s distinct values, too many for the memory "
                  "cap of %s; leave it out, make it a reference, or raise --memory",
                  evt_str_shown(name), name.data, evt_count(tables[largest].count).text,
                  evt_size(evt_memory_cap(ctx)).text);
    pthread_rwlock_unlock(&names->lock);
    return EVTOK_NO_MEMORY;
}

/* The category that encoding makes of a leaf. A typed number is one only in a parent's field. */
static evt_str category_of(evt_leaf leaf, char *room) {
    int64_t integer;
    double number;
    if (leaf.kind == EVT_LEAF_INTEGER) {
        memcpy(&integer, leaf.bytes.data, sizeof integer);
        return (evt_str){room, evt_format_int64(room, integer)};
    }
    if (leaf.kind != EVT_LEAF_FLOAT) return leaf.bytes;
    memcpy(&number, leaf.bytes.data, sizeof number);
    return (evt_str){room, evt_format_double(room, number)};
}

static evtok_status observe_attribute(evt_context *ctx, const evt_features_fit *fit,
                                      evt_features_seen *own, evt_leaf leaf) {
    EVT_TRY(evt_add_marks(ctx, &own->attributes, leaf.name, marks_of(leaf)));
    bool word =
        (EVT_MARK(leaf.kind) & EVT_MARKS_WORD) ||
        (fit->again && evt_numbers_are_words(evt_marks_of(&fit->all.attributes, leaf.name)));
    if (!word) return EVTOK_OK;
    uint32_t index;
    char room[EVT_NUMBER_SIZE];
    evt_table *categories = evt_seen_table(ctx, own, leaf.name);
    if (categories && evt_table_add(ctx, categories, category_of(leaf, room), &index) == EVTOK_OK)
        return EVTOK_OK;
    return blame_categories(ctx, fit, own);
}

static evtok_status observe_event(evt_context *ctx, const evt_features_fit *fit,
                                  evt_features_seen *own, const evt_row *row) {
    uint32_t source = evt_row_source(row), type = fit->plans[source].type;
    if (type) EVT_TRY(evt_add_marks(ctx, &own->types, evt_row_code(row, type), 1));
    if (!type && !own->sources[source]) own->sources[source] = 1;
    evt_leaf leaf;
    for (evt_leaf_walk walk = evt_references_of(fit->plans, row); evt_leaf_walk_next(&walk, &leaf);)
        EVT_TRY(evt_add_marks(ctx, &own->kinds, leaf.name, marks_of(leaf)));
    for (evt_leaf_walk walk = evt_attributes_of(fit->plans, row); evt_leaf_walk_next(&walk, &leaf);)
        EVT_TRY(observe_attribute(ctx, fit, own, leaf));
    return EVTOK_OK;
}

evtok_status evt_features_observe(evt_context *ctx, void *state, size_t worker,
                                  const evt_training_rows *rows) {
    const evt_features_fit *fit = state;
    const evtok_spec *spec = fit->setting.layouts->spec;
    uint32_t anchor = 0;
    if (spec->splits.by_entity)
        anchor = evt_dictionary_peek(fit->setting.layouts->shared[EVT_REFERENCE],
                                     evt_str_of(spec->views[0].kind));
    for (size_t i = 0; i < rows->count; i++) {
        evt_row row = {rows->block, rows->rows[i]};
        if (spec->splits.by_entity &&
            evt_split_of_event(fit->setting.splits, evt_references_of(fit->plans, &row), anchor) !=
                0)
            continue;
        EVT_TRY(observe_event(ctx, fit, &fit->workers[worker], &row));
    }
    return EVTOK_OK;
}

static evtok_status merge_marks(evt_context *ctx, evt_buffer *all, const evt_buffer *own) {
    for (size_t code = 0; code < own->size; code++)
        EVT_TRY(evt_add_marks(ctx, all, code, evt_marks_of(own, code)));
    return EVTOK_OK;
}

/* The parent's fields stay what they are, whatever the new data alone looks like. */
static unsigned follow_parent(const evt_features_fit *fit, evt_str name, unsigned marks) {
    unsigned typed = EVT_MARK(EVT_LEAF_INTEGER) | EVT_MARK(EVT_LEAF_FLOAT);
    if (evt_parent_has(fit, EVT_FLOATS, name)) return marks | EVT_MARK(EVT_LEAF_FLOAT);
    if (evt_parent_has(fit, EVT_INTEGERS, name)) return marks | EVT_MARK(EVT_LEAF_INTEGER);
    if (!evt_parent_has(fit, EVT_CATEGORIES, name) || !(marks & (typed | EVT_MARKS_PLAIN_NUMBER)))
        return marks;
    return (marks & ~typed) | EVT_MARK(EVT_LEAF_PLAIN_WORD) | EVT_MARKS_PLAIN_NUMBER;
}

/* Whether a column of a text file is words is known only at its end. If it is, and has numbers too,
 * a second pass collects those as categories. */
evtok_status evt_features_end_pass(evt_context *ctx, void *state, bool *again) {
    evt_features_fit *fit = state;
    const evt_layouts *layouts = fit->setting.layouts;
    const evtok_spec *spec = layouts->spec;
    *again = false;
    if (fit->again) return EVTOK_OK;
    for (const evt_view *view = spec->views; view < spec->views + spec->n_views; view++) {
        if (view->kind && !evt_parent_has(fit, EVT_REFERENCES, evt_str_of(view->kind)) &&
            evt_dictionary_code(layouts->shared[EVT_REFERENCE], evt_str_of(view->kind)) ==
                EVT_CODE_UNSEEN)
            return refuse_view(ctx, fit, view);
    }
    for (const evt_features_seen *own = fit->workers; own < fit->workers + fit->setting.n_workers;
         own++) {
        for (size_t i = 0; i < spec->n_sources; i++)
            fit->all.sources[i] |= own->sources[i];
        EVT_TRY(merge_marks(ctx, &fit->all.types, &own->types));
        EVT_TRY(merge_marks(ctx, &fit->all.kinds, &own->kinds));
        EVT_TRY(merge_marks(ctx, &fit->all.attributes, &own->attributes));
    }
    for (size_t code = 0; code < fit->all.attributes.size; code++) {
        unsigned marks = evt_marks_of(&fit->all.attributes, code);
        if (marks != 0 && fit->parent) {
            marks = follow_parent(fit, evt_dictionary_value(layouts->shared[EVT_ATTRIBUTE], code),
                                  marks);
            ((uint8_t *)fit->all.attributes.data)[code] = (uint8_t)marks;
        }
        fit->again |= (marks & EVT_MARKS_PLAIN_NUMBER) && evt_numbers_are_words(marks);
    }
    *again = fit->again;
    return EVTOK_OK;
}
