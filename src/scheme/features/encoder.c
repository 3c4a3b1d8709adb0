#include "scheme/features/encoder.h"

#define MOST_WARNINGS 5

static int32_t *bind_names(evt_context *ctx, evt_arena *arena, const evt_dictionary *names,
                           const evt_id_map *map) {
    int32_t *ids = evt_arena_alloc(ctx, arena, evt_dictionary_codes(names), sizeof *ids);
    for (size_t code = 0; ids && code < evt_dictionary_codes(names); code++)
        ids[code] = evt_id_of(map, evt_dictionary_value(names, code));
    return ids;
}

static evtok_status bind_fields(evt_context *ctx, evt_features_encoder *self) {
    const evt_dictionary *names = self->layouts->shared[EVT_ATTRIBUTE];
    self->fields =
        evt_arena_alloc(ctx, &self->arena, evt_dictionary_codes(names), sizeof *self->fields);
    if (!self->fields) return EVTOK_NO_MEMORY;
    for (size_t code = EVT_FIRST_CODE; code < evt_dictionary_codes(names); code++) {
        evt_str name = evt_dictionary_value(names, code);
        for (evt_feature_group group = EVT_CATEGORIES; group < EVT_FEATURE_GROUPS; group++)
            self->fields[code].ids[group] = evt_id_of(&self->model->fields[group], name);
        self->fields[code].widened =
            evt_table_find(&self->model->traits[EVT_TRAIT_WIDENED], name) != EVT_ABSENT;
        self->fields[code].counts =
            EVT_COUNTED_CATEGORIES +
            (size_t)evt_table_find(&self->model->fields[EVT_CATEGORIES].names, name);
    }
    return EVTOK_OK;
}

static evtok_status check_views(evt_context *ctx, const evt_features_encoder *self) {
    const evtok_spec *spec = self->layouts->spec;
    for (const evt_view *view = spec->views; view < spec->views + spec->n_views; view++) {
        if (!view->kind || evt_id_of(&self->model->fields[EVT_REFERENCES],
                                     evt_str_of(view->kind)) != EVT_NO_FEATURE)
            continue;
        return evt_spec_fail(
            ctx, spec, evt_node_get(evt_node_get(spec->root, "views"), view->name)->line,
            "the view '%s' needs the kind '%s', which is not among the schema's `reference_types`",
            view->name, view->kind);
    }
    return EVTOK_OK;
}

static evtok_status bind_views(evt_context *ctx, evt_features_encoder *self) {
    const evtok_spec *spec = self->layouts->spec;
    const evt_dictionary *kinds = self->layouts->shared[EVT_REFERENCE];
    self->kind_views = evt_arena_alloc(ctx, &self->arena, evt_dictionary_codes(kinds), 1);
    if (!self->kind_views) return EVTOK_NO_MEMORY;
    memset(self->kind_views, EVT_NO_VIEW, evt_dictionary_codes(kinds));
    for (size_t view = spec->n_views; view-- > 0;) {
        if (!spec->views[view].kind) continue;
        self->view_kinds[view] = evt_dictionary_code(kinds, evt_str_of(spec->views[view].kind));
        self->kind_views[self->view_kinds[view]] = (uint8_t)view;
    }
    return EVTOK_OK;
}

static size_t count_losses(const evt_features_encoder *self) {
    return evt_dictionary_codes(self->layouts->shared[EVT_ATTRIBUTE]) +
           evt_dictionary_codes(self->layouts->shared[EVT_REFERENCE]);
}

static evtok_status make_workers(evt_context *ctx, evt_features_encoder *self, size_t n_workers) {
    self->workers = evt_arena_alloc(ctx, &self->arena, n_workers, sizeof *self->workers);
    if (!self->workers) return EVTOK_NO_MEMORY;
    self->n_workers = n_workers;
    for (evt_features_worker *own = self->workers; own < self->workers + n_workers; own++) {
        own->lost_attributes =
            evt_arena_alloc(ctx, &self->arena, count_losses(self), sizeof(evt_occurrences));
        if (!own->lost_attributes) return EVTOK_NO_MEMORY;
        own->lost_references =
            own->lost_attributes + evt_dictionary_codes(self->layouts->shared[EVT_ATTRIBUTE]);
    }
    return EVTOK_OK;
}

evtok_status evt_features_encoder_new(evt_context *ctx, void **out,
                                      const evt_encoder_setting *setting) {
    const evt_layouts *layouts = setting->layouts;
    const evtok_spec *spec = layouts->spec;
    evt_features_encoder *self = evt_alloc(ctx, 1, sizeof *self);
    *out = self;
    if (!self) return EVTOK_NO_MEMORY;
    *self = (evt_features_encoder){setting->tokenizer->model, layouts, setting->file_set,
                                   spec->splits.by_entity ? setting->splits : NULL,
                                   .n_counted_fields = setting->tokenizer->n_fields};
    self->plans = evt_plan_events(ctx, &self->arena, layouts);
    self->types = bind_names(ctx, &self->arena, layouts->shared[EVT_TYPE], &self->model->types);
    self->kinds = bind_names(ctx, &self->arena, layouts->shared[EVT_REFERENCE],
                             &self->model->fields[EVT_REFERENCES]);
    self->source_types = evt_arena_alloc(ctx, &self->arena, spec->n_sources, sizeof(int32_t));
    if (!self->plans || !self->types || !self->kinds || !self->source_types) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < spec->n_sources; i++)
        self->source_types[i] = evt_id_of(&self->model->types, evt_str_of(spec->sources[i].name));
    EVT_TRY(bind_fields(ctx, self));
    EVT_TRY(check_views(ctx, self));
    EVT_TRY(bind_views(ctx, self));
    return make_workers(ctx, self, setting->n_workers);
}

void evt_features_worker_release(evt_features_worker *worker) {
    evt_segment_free(&worker->segment);
    evt_buffer_free(&worker->entries.bytes);
    evt_buffer_free(&worker->references);
    evt_buffer_free(&worker->rows.bytes);
}

void evt_features_encoder_free(void *state) {
    evt_features_encoder *self = state;
    for (size_t i = 0; i < self->n_workers; i++)
        evt_features_worker_release(&self->workers[i]);
    evt_arena_free(&self->arena);
    evt_free(self);
}

/* ---- What was lost ---- */

evt_occurrences *evt_features_losses(const void *state, size_t worker, size_t *count) {
    const evt_features_encoder *self = state;
    *count = count_losses(self);
    return self->workers[worker].lost_attributes;
}

static evt_occurrences losses_of(const evt_features_encoder *self, size_t code, bool references) {
    evt_occurrences total = {0};
    for (const evt_features_worker *own = self->workers; own < self->workers + self->n_workers;
         own++)
        evt_occurrences_add(&total,
                            references ? &own->lost_references[code] : &own->lost_attributes[code]);
    return total;
}

/* The first name after `previous` with a loss, or 0. Codes depend on the threads; names do not. */
static size_t next_lost(const evt_features_encoder *self, const evt_dictionary *names,
                        size_t previous) {
    size_t found = 0;
    for (size_t code = EVT_FIRST_CODE; code < evt_dictionary_codes(names); code++) {
        evt_str name = evt_dictionary_value(names, code);
        if (previous && evt_str_compare(name, evt_dictionary_value(names, previous)) <= 0) continue;
        if (found && evt_str_compare(name, evt_dictionary_value(names, found)) > 0) continue;
        if (losses_of(self, code, names == self->layouts->shared[EVT_REFERENCE]).count > 0)
            found = code;
    }
    return found;
}

static void warn_of(const evt_features_encoder *self, const evt_dictionary *names,
                    const evtok_options *options) {
    bool references = names == self->layouts->shared[EVT_REFERENCE];
    size_t code = next_lost(self, names, 0);
    for (size_t told = 0; code && told < MOST_WARNINGS;
         told++, code = next_lost(self, names, code)) {
        evt_occurrences lost = losses_of(self, code, references);
        evt_str name = evt_dictionary_value(names, code);
        evt_warn(
            options, "left out %s %s of '%.*s', as the schema has no %s; the first is '%s' in %s",
            evt_count(lost.count).text, lost.count == 1 ? "value" : "values", evt_str_shown(name),
            name.data, references ? "such kind of reference" : "field of that name and type",
            lost.example, evt_file_set_place(self->file_set, lost.origin).text);
    }
    if (code)
        evt_warn(options, "left out values of further %s too; the manifest counts all",
                 references ? "kinds" : "attributes");
}

void evt_features_warn(const void *state, const evt_field_counts *field_counts,
                       const evtok_options *options) {
    const evt_features_encoder *self = state;
    int64_t causes = field_counts[EVT_COUNTED_CAUSES].unknown;
    if (causes > 0) {
        evt_warn(options, "kept %s %s no event of %s run", evt_count(causes).text,
                 causes == 1 ? "cause that matches" : "causes that match",
                 causes == 1 ? "its" : "their");
    }
    warn_of(self, self->layouts->shared[EVT_REFERENCE], options);
    warn_of(self, self->layouts->shared[EVT_ATTRIBUTE], options);
}
