/* Settling what the two sides are, and putting the comparison together. */
#include "tools/compare/compare.h"

#include <math.h>
#include <stdlib.h>

#include "scheme/scheme.h"
#include "tools/compare/drift.h"
#include "tools/report/html.h"

typedef struct {
    evtok_comparison *out;
    evtok_compare_options asked;
    evt_side_source sources[EVT_SIDES];
    size_t splits[EVT_SIDES]; /* Each may be EVT_ALL_SPLITS. */
    evt_tally_table table;
} comparer;

static const char SIDE_NAMES[] = "AB";

/* ---- The sides ---- */

static evtok_status read_time(evt_context *ctx, int64_t *out, evt_str text,
                              const evtok_spec *spec) {
    if (evt_parse_cutoff(ctx, out, text, spec)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE, "'%.*s' cannot bound a period; give " EVT_CUTOFF_FORM,
                    evt_str_shown(text), text.data);
}

static evtok_status read_period(evt_context *ctx, evt_side *side, const char *text,
                                const evtok_spec *spec) {
    const char *dots = strstr(text, "..");
    if (!dots) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the period '%.80s' must be FROM..TO, as in 2025-01-01..2025-02-01; either "
                        "end may be left out",
                        text);
    }
    if (dots > text)
        EVT_TRY(read_time(ctx, &side->from, (evt_str){text, (size_t)(dots - text)}, spec));
    if (dots[2]) EVT_TRY(read_time(ctx, &side->to, evt_str_of(dots + 2), spec));
    if (side->from < side->to) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE, "the period '%.80s' is empty, since it ends just before TO",
                    text);
}

static evtok_status settle_period(evt_context *ctx, const comparer *self, size_t index) {
    const evtok_spec *spec = self->sources[index].dataset->tokenizer->spec;
    const char *period = index == 0 ? self->asked.period_a : self->asked.period_b;
    evt_side *side = self->sources[index].side;
    side->from = INT64_MIN;
    side->to = INT64_MAX;
    if (period) return read_period(ctx, side, period, spec);
    if (!self->asked.at) return EVTOK_OK;
    return read_time(ctx, index == 0 ? &side->to : &side->from, evt_str_of(self->asked.at), spec);
}

static evtok_status settle_split(evt_context *ctx, comparer *self, size_t index) {
    const evt_manifest *manifest = &self->sources[index].dataset->manifest;
    self->splits[index] = EVT_ALL_SPLITS;
    if (!self->asked.split) return EVTOK_OK;
    for (size_t i = 0; i < manifest->n_splits; i++) {
        if (strcmp(manifest->splits[i].name, self->asked.split) == 0) self->splits[index] = i;
    }
    if (self->splits[index] != EVT_ALL_SPLITS) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "dataset %c has no split '%.80s'; `evtok info` lists its splits",
                    SIDE_NAMES[index], self->asked.split);
}

/* A view of chunks has each event once. */
static const char *default_view(const evt_manifest *manifest) {
    for (size_t i = 0; i < manifest->n_views; i++) {
        if (manifest->views[i].view.chunk > 0) return manifest->views[i].view.name;
    }
    return manifest->n_views > 0 ? manifest->views[0].view.name : NULL;
}

static evtok_status settle_side(evt_context *ctx, comparer *self, size_t index) {
    evt_side_source *source = &self->sources[index];
    const evt_manifest *manifest = &source->dataset->manifest;
    size_t view = 0;
    source->side = &self->out->sides[index];
    source->backend = source->dataset->backend ? source->dataset->backend : ctx->backend;
    EVT_TRY(settle_period(ctx, self, index));
    EVT_TRY(settle_split(ctx, self, index));
    if (self->asked.view) EVT_TRY(evt_dataset_view(ctx, &view, source->dataset, self->asked.view));
    EVT_TRY(evt_pick_groups(ctx, &source->picks, manifest, view, self->splits[index],
                            self->asked.sample > 0 ? self->asked.sample : INT64_MAX));
    source->all_splits = self->splits[index] == EVT_ALL_SPLITS;
    source->side->checksum = evt_manifest_checksum(manifest);
    source->side->groups_read = (int64_t)(EVT_N_ITEMS(source->picks.groups));
    source->side->n_groups = source->picks.n_offered;
    return EVTOK_OK;
}

static evtok_status check_request(evt_context *ctx, const evtok_compare_options *asked,
                                  const evtok_dataset *a, const evtok_dataset *b) {
    const evt_scheme *scheme = a->tokenizer->scheme;
    if (asked->sample < 0) return EVT_FAIL(ctx, EVTOK_USAGE, "`sample` cannot be negative");
    if (!(asked->threshold >= 0 && asked->threshold < INFINITY))
        return EVT_FAIL(ctx, EVTOK_USAGE, "the threshold must be a number above 0, such as 0.25");
    if (asked->at && (asked->period_a || asked->period_b))
        return EVT_FAIL(ctx, EVTOK_USAGE, "give a time to compare at, or periods, but not both");
    if (!b && !asked->at && !asked->period_a && !asked->period_b)
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "give a second dataset, a time to compare at, or periods");
    if (b && b->tokenizer->scheme != scheme) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "A has the scheme '%s' and B has '%s'; build both with one",
                        scheme->rules.name, b->tokenizer->scheme->rules.name);
    }
    if (!scheme->display->visit || !scheme->sampling)
        return EVT_FAIL(ctx, EVTOK_USAGE, "the scheme '%s' cannot be compared", scheme->rules.name);
    return asked->output ? evt_check_overwrite(ctx, asked->output, &evt_page_file) : EVTOK_OK;
}

/* ---- The fields ---- */

static evtok_status copy_text(evt_context *ctx, evt_str *out, evt_arena *arena, evt_str text) {
    *out = (evt_str){evt_arena_copy(ctx, arena, text), text.size};
    return out->data ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* The manifests count what tokens cannot show, such as a missing cell that became unknown. But
 * they count whole splits, under splits in time their context too, and entities that were erased.
 */
static bool manifests_apply(const comparer *self) {
    for (const evt_side_source *at = self->sources; at < self->sources + EVT_SIDES; at++) {
        const evt_manifest *manifest = &at->dataset->manifest;
        if (evt_side_has_period(at->side) || at->side->groups_read < at->side->n_groups ||
            manifest->split_kind != EVT_BY_ENTITY || manifest->foreign || manifest->long_entity ||
            manifest->erased.counts.tokens > 0)
            return false;
    }
    return true;
}

/* They stay as they are if the manifest has no cell of the field. */
static void take_counts(evt_field_counts *out, const comparer *self, size_t side, evt_str name) {
    const evt_manifest *manifest = &self->sources[side].dataset->manifest;
    evt_field_counts sum = {0};
    size_t field = 0;
    while (field < manifest->n_fields && !evt_str_is(name, manifest->fields[field]))
        field++;
    for (size_t split = 0; field < manifest->n_fields && split < manifest->n_splits; split++) {
        if (self->splits[side] == EVT_ALL_SPLITS || self->splits[side] == split)
            evt_field_counts_add(&sum, &manifest->splits[split].field_counts[field], 1);
    }
    if (sum.cells > 0) *out = sum;
}

/* Tokens alone may not tell a missing cell from an unknown one. But if the manifest counts no
 * unknown cell of the field at any time, all such cells are missing. */
static void correct_counts(evt_field_counts *counts, const comparer *self, size_t side,
                           evt_str name) {
    evt_field_counts whole = {0};
    take_counts(&whole, self, side, name);
    if (whole.cells == 0 || whole.unknown > 0) return;
    counts->missing += counts->unknown;
    counts->unknown = 0;
}

static int64_t count_known(evt_field_counts counts) {
    return counts.cells - counts.missing - counts.unknown;
}

/* After an append, a manifest still counts the cells of replaced profiles and of dropped events.
 * They would make up a bin of their own, and so a drift. */
static void take_current_counts(evt_field_counts *counts, const comparer *self, size_t side,
                                evt_str name) {
    evt_field_counts stated = *counts;
    take_counts(&stated, self, side, name);
    if (count_known(stated) <= count_known(*counts)) *counts = stated;
}

/* Where the manifest's fields are kinds of cell, list those with any unknown, for their rates. */
static evtok_status add_counted_fields(evt_context *ctx, const comparer *self) {
    evtok_comparison *out = self->out;
    const evtok_dataset *dataset = self->sources[1].dataset;
    const char *(*label)(const char *) = dataset->tokenizer->scheme->display->label_field;
    for (size_t i = 0; i < dataset->manifest.n_fields; i++) {
        const char *name = dataset->manifest.fields[i];
        evt_field_drift field = {.psi = NAN};
        for (size_t side = 0; side < EVT_SIDES; side++)
            take_counts(&field.counts[side], self, side, evt_str_of(name));
        if (field.counts[0].unknown == 0 && field.counts[1].unknown == 0) continue;
        const char *shown =
            evt_arena_printf(ctx, &out->arena, "(all cells: %s)", label ? label(name) : name);
        if (!shown) return EVTOK_NO_MEMORY;
        field.name = evt_str_of(shown);
        out->fields[out->n_fields++] = field;
    }
    return EVTOK_OK;
}

static int compare_fields(const void *first, const void *second) {
    const evt_field_drift *a = first, *b = second;
    if (a->significant != b->significant) return a->significant ? -1 : 1;
    double index_a = isnan(a->psi) ? -1 : a->psi, index_b = isnan(b->psi) ? -1 : b->psi;
    /* A small subgroup has a large index by chance, and there may be thousands of those. */
    bool whole_a = a->within.size == 0, whole_b = b->within.size == 0;
    if (a->drifted != b->drifted) return a->drifted ? -1 : 1;
    if (whole_a != whole_b) return whole_a ? -1 : 1;
    if (index_a != index_b) return index_a > index_b ? -1 : 1;
    int order = evt_str_compare(a->name, b->name);
    return order != 0 ? order : evt_str_compare(a->within, b->within);
}

static evtok_status list_fields(evt_context *ctx, comparer *self) {
    evtok_comparison *out = self->out;
    const evt_value_counts *keys = &self->table.keys;
    const evtok_dataset *b = self->sources[1].dataset;
    bool exact = manifests_apply(self),
         same_fields = b->tokenizer->scheme->display->counts_visited_fields;
    out->n_fields = EVT_N_ITEMS(self->table.fields);
    out->fields = evt_arena_alloc(ctx, &out->arena, out->n_fields + b->manifest.n_fields,
                                  sizeof *out->fields);
    if (!out->fields) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < out->n_fields; i++) {
        const evt_counted_field *key = (const evt_counted_field *)keys->fields.data + i;
        evt_field_drift *field = &out->fields[i];
        *field = (evt_field_drift){.psi = NAN, .unlisted = key->unlisted};
        EVT_TRY(copy_text(ctx, &field->name, &out->arena, evt_table_key(&keys->names, key->name)));
        if (key->within != EVT_ABSENT)
            EVT_TRY(copy_text(ctx, &field->within, &out->arena,
                              evt_table_key(&keys->names, key->within)));
        for (size_t side = 0; side < EVT_SIDES; side++) {
            field->counts[side] = self->table.fields.data[i].counts[side];
            if (same_fields) correct_counts(&field->counts[side], self, side, field->name);
            if (exact && same_fields)
                take_current_counts(&field->counts[side], self, side, field->name);
        }
    }
    out->uncounted = keys->uncounted;
    EVT_TRY(evt_measure_drift(ctx, out, &self->table));
    if (exact && !same_fields) EVT_TRY(add_counted_fields(ctx, self));
    qsort(out->fields, out->n_fields, sizeof *out->fields, compare_fields);
    return EVTOK_OK;
}

/* ---- The whole ---- */

static evtok_status keep_name(evt_context *ctx, const char **out, evt_arena *arena,
                              const char *name) {
    if (name) *out = evt_arena_copy(ctx, arena, evt_str_of(name));
    return !name || *out ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status save_page(evt_context *ctx, const evtok_comparison *comparison,
                              const char *path) {
    evt_text page = {.ctx = ctx};
    evt_comparison_write_page(&page, comparison);
    evtok_status status = page.status;
    if (status == EVTOK_OK) status = evt_file_save(ctx, path, &evt_page_file, evt_text_str(&page));
    evt_text_free(&page);
    return status;
}

static evtok_status compare(evt_context *ctx, comparer *self, const evtok_options *options,
                            evt_memory *working) {
    evtok_comparison *out = self->out = evt_alloc_zeroed(ctx, 1, sizeof *out);
    if (!out) return EVTOK_NO_MEMORY;
    const evtok_tokenizer *a = self->sources[0].dataset->tokenizer,
                          *b = self->sources[1].dataset->tokenizer;
    if (!self->asked.view) self->asked.view = default_view(&self->sources[0].dataset->manifest);
    out->scheme = a->scheme->rules.name;
    out->related = evtok_tokenizer_descends_from(a, b) || evtok_tokenizer_descends_from(b, a);
    out->threshold = self->asked.threshold;
    EVT_TRY(keep_name(ctx, &out->view, &out->arena, self->asked.view));
    EVT_TRY(keep_name(ctx, &out->split, &out->arena, self->asked.split));
    for (size_t side = 0; side < EVT_SIDES; side++)
        EVT_TRY(settle_side(ctx, self, side));

    evt_memory *lasting = ctx->memory;
    ctx->memory = working;
    evtok_status status = evt_tally_sides(ctx, &self->table, self->sources, options);
    ctx->memory = lasting;
    EVT_TRY(status);
    for (size_t side = 0; side < EVT_SIDES; side++) {
        if (out->sides[side].histories > 0) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID, "there is nothing to compare: %c has no event%s",
                        SIDE_NAMES[side],
                        evt_side_has_period(&out->sides[side]) ? " in its period" : "");
    }
    return list_fields(ctx, self);
}

evtok_status evt_dataset_compare(evt_context *ctx, evtok_comparison **out, const evtok_dataset *a,
                                 const evtok_dataset *b, const evtok_compare_options *given,
                                 const evtok_options *options, evt_memory *working) {
    *out = NULL;
    comparer self = {.sources = {{.dataset = a}, {.dataset = b ? b : a}}};
    EVT_TRY(
        evt_take_struct(ctx, &self.asked, sizeof self.asked, given, "EVTOK_COMPARE_OPTIONS_INIT"));
    EVT_TRY(check_request(ctx, &self.asked, a, b));
    evtok_status status = compare(ctx, &self, options, working);
    if (status == EVTOK_OK && self.asked.output)
        status = save_page(ctx, self.out, self.asked.output);
    evt_tally_table_free(&self.table);
    for (size_t side = 0; side < EVT_SIDES; side++)
        evt_buffer_free(&self.sources[side].picks.groups.bytes);
    if (status == EVTOK_OK) {
        *out = self.out;
    } else {
        evtok_comparison_free(self.out);
    }
    return status;
}

evtok_status evtok_dataset_compare(evtok_comparison **out, const evtok_dataset *a,
                                   const evtok_dataset *b,
                                   const evtok_compare_options *compare_options,
                                   const evtok_options *options, evtok_error *error) {
    *out = NULL;
    evt_context ctx;
    evtok_options settled = {0};
    evtok_status status = evt_context_begin(&ctx, &settled, options);
    evt_memory working = {.cap = (size_t)settled.memory}; /* The comparison outlives this cap. */
    if (status == EVTOK_OK)
        status = evt_dataset_compare(&ctx, out, a, b, compare_options, &settled, &working);
    return evt_context_end(&ctx, status, error);
}

int64_t evtok_comparison_drifted(const evtok_comparison *comparison) {
    return comparison->n_drifted;
}

void evtok_comparison_free(evtok_comparison *comparison) {
    if (!comparison) return;
    evt_arena_free(&comparison->arena);
    evt_free(comparison);
}
