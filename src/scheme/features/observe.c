/* Noting the types, kinds, fields and categories of training events. */
#include "scheme/features/fit.h"
#include "spec/nearest.h"

#define CANCEL_EVERY 65536

static evtok_status make_marks(evt_context *ctx, evt_features_fit *fit, evt_features_seen *out) {
    const evt_layouts *layouts = fit->setting.layouts;
    out->sources = evt_arena_alloc(ctx, &fit->arena, layouts->spec->n_sources, 1);
    out->types = evt_arena_alloc(ctx, &fit->arena, evt_dictionary_codes(layouts->types), 1);
    out->kinds = evt_arena_alloc(ctx, &fit->arena, evt_dictionary_codes(layouts->kinds), 1);
    out->attributes =
        evt_arena_alloc(ctx, &fit->arena, evt_dictionary_codes(layouts->attributes), 1);
    out->categories = evt_arena_alloc(ctx, &fit->arena, evt_dictionary_codes(layouts->attributes),
                                      sizeof(evt_table));
    return out->categories && out->sources && out->types && out->kinds && out->attributes
               ? EVTOK_OK
               : EVTOK_NO_MEMORY;
}

static evtok_status refuse_view(evt_context *ctx, evt_features_fit *fit, const evt_view *view) {
    const evtok_spec *spec = fit->setting.layouts->spec;
    const evt_table *kinds = &fit->setting.layouts->kinds->values;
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
    fit->plans = evt_plan_events(ctx, &fit->arena, setting->layouts);
    fit->workers = evt_arena_alloc(ctx, &fit->arena, setting->n_workers, sizeof *fit->workers);
    if (!fit->plans || !fit->workers) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < setting->n_workers; i++)
        EVT_TRY(make_marks(ctx, fit, &fit->workers[i]));

    const evtok_spec *spec = setting->layouts->spec;
    bool any_event = setting->layouts->runs->values.count > 0;
    for (const evt_view *view = spec->views; any_event && view < spec->views + spec->n_views;
         view++) {
        if (view->kind && evt_code_of_kind(setting->layouts, view->kind) == EVT_CODE_MISSING)
            return refuse_view(ctx, fit, view);
    }
    return make_marks(ctx, fit, &fit->all);
}

void evt_features_fit_free(void *state) {
    evt_features_fit *fit = state;
    if (!fit) return;
    for (size_t i = 0; fit->workers && i < fit->setting.n_workers; i++) {
        evt_table *tables = fit->workers[i].categories;
        for (size_t code = 0;
             tables && code < evt_dictionary_codes(fit->setting.layouts->attributes); code++)
            evt_table_free(&tables[code]);
    }
    evt_arena_free(&fit->arena);
    evt_free(fit);
}

/* Workers' marks may share a line of cache, so they are written only when they change. */
static void mark(uint8_t *marks, unsigned added) {
    if ((*marks & added) != added) *marks |= (uint8_t)added;
}

static unsigned marks_of(evt_leaf leaf) {
    return EVT_MARK(leaf.kind) | (leaf.in_list ? EVT_MARK_LIST : 0);
}

static evtok_status blame_categories(evt_context *ctx, const evt_features_fit *fit,
                                     const evt_table *tables) {
    const evt_dictionary *names = fit->setting.layouts->attributes;
    size_t largest = 0;
    for (size_t code = 0; code < evt_dictionary_codes(names); code++) {
        if (evt_table_footprint(&tables[code]) > evt_table_footprint(&tables[largest]))
            largest = code;
    }
    if (!ctx->memory || ctx->memory->cap == 0 || largest == 0) return EVTOK_NO_MEMORY;
    evt_str name = evt_dictionary_value(names, largest);
    return EVT_FAIL(ctx, EVTOK_NO_MEMORY,
                    "the attribute '%.*s' has at least %s distinct values, too many for the memory "
                    "cap of %s; leave it out, make it a reference, or raise --memory",
                    evt_str_shown(name), name.data, evt_count(tables[largest].count).text,
                    evt_size(ctx->memory->cap).text);
}

static evtok_status observe_event(evt_context *ctx, const evt_features_fit *fit,
                                  evt_features_seen *own, const evt_record *record) {
    uint32_t type = fit->plans[record->source].type, index;
    mark(type ? &own->types[evt_record_code(record, type)] : &own->sources[record->source], 1);
    evt_leaf leaf;
    for (evt_leaf_walk walk = evt_references_of(fit->plans, record);
         evt_leaf_walk_next(&walk, &leaf);)
        mark(&own->kinds[leaf.name], marks_of(leaf));
    for (evt_leaf_walk walk = evt_attributes_of(fit->plans, record);
         evt_leaf_walk_next(&walk, &leaf);) {
        mark(&own->attributes[leaf.name], marks_of(leaf));
        bool word = EVT_MARK(leaf.kind) & EVT_MARKS_WORD;
        if (!word && !(fit->again && evt_numbers_are_words(fit->all.attributes[leaf.name])))
            continue;
        if (evt_table_add(ctx, &own->categories[leaf.name], leaf.bytes, &index) != EVTOK_OK)
            return blame_categories(ctx, fit, own->categories);
    }
    return EVTOK_OK;
}

evtok_status evt_features_observe(evt_context *ctx, void *state, size_t worker,
                                  const evt_history *runs, size_t count) {
    const evt_features_fit *fit = state;
    const evtok_spec *spec = fit->setting.layouts->spec;
    uint32_t anchor =
        spec->split_by_entity ? evt_code_of_kind(fit->setting.layouts, spec->views[0].kind) : 0;
    for (const evt_history *run = runs; run < runs + count; run++) {
        for (size_t i = 0; i < run->n_events; i++) {
            const evt_record *record = run->events[i];
            if (i % CANCEL_EVERY == 0) EVT_TRY(evt_check_cancel(ctx));
            if (spec->split_by_entity &&
                evt_split_of_event(fit->setting.splits, evt_references_of(fit->plans, record),
                                   anchor) != 0)
                continue;
            EVT_TRY(observe_event(ctx, fit, &fit->workers[worker], record));
        }
    }
    return EVTOK_OK;
}

static void merge_marks(uint8_t *all, const uint8_t *own, size_t count) {
    for (size_t i = 0; i < count; i++)
        all[i] |= own[i];
}

bool evt_features_observes_again(void *state) {
    evt_features_fit *fit = state;
    const evt_layouts *layouts = fit->setting.layouts;
    if (fit->again) return false;
    for (const evt_features_seen *own = fit->workers; own < fit->workers + fit->setting.n_workers;
         own++) {
        merge_marks(fit->all.sources, own->sources, layouts->spec->n_sources);
        merge_marks(fit->all.types, own->types, evt_dictionary_codes(layouts->types));
        merge_marks(fit->all.kinds, own->kinds, evt_dictionary_codes(layouts->kinds));
        merge_marks(fit->all.attributes, own->attributes,
                    evt_dictionary_codes(layouts->attributes));
    }
    for (size_t code = 0; code < evt_dictionary_codes(layouts->attributes); code++) {
        unsigned marks = fit->all.attributes[code];
        fit->again |= (marks & EVT_MARKS_PLAIN_NUMBER) && evt_numbers_are_words(marks);
    }
    return fit->again;
}
