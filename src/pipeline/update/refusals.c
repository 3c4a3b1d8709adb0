#include "pipeline/update/refusals.h"

#include "pipeline/times.h"
#include "read/shape/split_table.h"

#define REFUSE(...) EVT_FAIL(ctx, EVTOK_USAGE, __VA_ARGS__)

evtok_status evt_refuse_append(evt_context *ctx, evtok_status status, const char *path) {
    if (status != EVTOK_USAGE) return status;
    return EVT_FAIL(ctx, status, "cannot append to '%s': %s", path, ctx->error.message);
}

static evtok_status refuse_difference(evt_context *ctx, const char *key) {
    return REFUSE(
        "the spec's `%s` is not the one that it was built with; give that, or build again", key);
}

/* ---- The tokenizer ---- */

/* Rows number their events' sources as the tokenizer does, and ties go by that number. */
static evtok_status check_source_order(evt_context *ctx, const evtok_dataset *dataset,
                                       const evtok_spec *spec, const evtok_spec *kept) {
    const evt_manifest *manifest = &dataset->manifest;
    const evt_source *source;
    bool same = true;
    for (size_t i = 0; (source = evt_event_source_at(dataset->tokenizer->spec, i)); i++) {
        const evt_source *now = evt_event_source_at(kept, i);
        same &= now && strcmp(now->name, source->name) == 0;
    }
    for (size_t list = 0; list < 2; list++) {
        int32_t last = -1;
        for (size_t i = 0; i < (list == 0 ? manifest->n_sources : spec->n_sources); i++) {
            const char *name = list == 0 ? manifest->sources[i].name : spec->sources[i].name;
            source = evt_spec_source(kept, name);
            same &= source != NULL;
            if (!source || source->profile) continue;
            same &= evt_event_source_index(kept, name) > last;
            last = evt_event_source_index(kept, name);
        }
    }
    if (same) return EVTOK_OK;
    return REFUSE("its sources, the spec's and the tokenizer's are not all in one order, which "
                  "decides between events that share a time; list them alike, with new ones last");
}

static evtok_status check_tokenizer(evt_context *ctx, const evtok_dataset *dataset,
                                    const evtok_spec *spec, const evtok_tokenizer *tokenizer) {
    if (!evtok_tokenizer_descends_from(tokenizer, dataset->tokenizer)) {
        if (evtok_tokenizer_descends_from(dataset->tokenizer, tokenizer)) {
            return REFUSE("its tokenizer has been extended since the given one, which lacks the "
                          "newer ids; give no tokenizer, and the dataset's own is used");
        }
        return REFUSE("the tokenizer is not the dataset's, and was not extended from it, so its "
                      "ids mean other things; make one with `fit --extend`");
    }
    if (dataset->manifest.views) return evt_spec_check_options(ctx, spec, tokenizer->spec);
    /* Also one that takes any sources: under a new name, a known file would be added again. */
    EVT_TRY(evt_spec_check_compatible(ctx, spec, tokenizer->spec));
    const evt_scheme_merging *merging = tokenizer->scheme->merging;
    if (!merging) return REFUSE("the scheme '%s' cannot merge rows", spec->scheme->name);
    if (merging->check) EVT_TRY(merging->check(ctx, dataset->tokenizer));
    return check_source_order(ctx, dataset, spec, tokenizer->spec);
}

/* ---- Rows that are not stored ---- */

static bool has_rows_after_until(const evt_manifest *manifest) {
    for (const evt_row_counts *source = manifest->sources;
         source < manifest->sources + manifest->n_sources; source++) {
        if (source->left_out[EVT_LEFT_UNTIL] > 0) return true;
        for (int64_t i = 0; i < source->n_cells; i++) {
            if (source->cells[i].event == EVT_CELL_UNTIL) return true;
        }
    }
    return false;
}

/* A cut-off may move on, as long as it has cut nothing off. */
static evtok_status check_until(evt_context *ctx, const evt_manifest *manifest, int64_t until) {
    if (until == manifest->until) return EVTOK_OK;
    if (until < manifest->until || until == INT64_MAX) return refuse_difference(ctx, "until");
    if (!has_rows_after_until(manifest)) return EVTOK_OK;
    return REFUSE("it has left out what was after %s, so a later `until` would leave a hole; "
                  "build again",
                  evt_time_text(manifest->until).text);
}

static evtok_status check_histories(evt_context *ctx, const evtok_dataset *dataset,
                                    const evtok_spec *spec) {
    const evt_manifest *manifest = &dataset->manifest;
    const evt_limits *limits = &spec->limits;
    if (evt_spec_has_unique(spec)) {
        return REFUSE("rows do not store the keys of `unique`, so a repeat of a stored event could "
                      "not be told; take the repeats out of the new files, and `unique` out of the "
                      "spec");
    }
    if (manifest->split_kind == EVT_BY_TIME &&
        (limits->min_events > 1 || limits->max_events != INT64_MAX)) {
        return REFUSE("under splits in time, `min_events` and `max_events` depend on events that a "
                      "split has left out; build again");
    }
    for (size_t i = 0; i < manifest->n_sources; i++) {
        const evt_source *source =
            evt_spec_source(dataset->tokenizer->spec, manifest->sources[i].name);
        int64_t count = manifest->sources[i].left_out[EVT_LEFT_MIN_EVENTS];
        if (count == 0 || (source && source->profile)) continue;
        return REFUSE("`min_events` has left out %s %s of '%s', which an entity that now has "
                      "enough would lack; build again without `min_events`",
                      evt_count(count).text, count == 1 ? "event" : "events",
                      manifest->sources[i].name);
    }
    return EVTOK_OK;
}

/* ---- The spec ---- */

static bool has_same_views(const evt_manifest *manifest, const evtok_spec *spec) {
    bool same = manifest->n_views == spec->n_views;
    for (size_t i = 0; same && i < spec->n_views; i++) {
        const evt_view *own = &spec->views[i], *stored = &manifest->views[i].view;
        same = strcmp(own->name, stored->name) == 0 && !own->kind == !stored->kind &&
               (own->kind ? strcmp(own->kind, stored->kind) == 0 : own->chunk == stored->chunk);
    }
    return same;
}

static evtok_status check_all(evt_context *ctx, const evtok_dataset *dataset,
                              const evtok_spec *spec, const evtok_tokenizer *tokenizer) {
    const evt_manifest *manifest = &dataset->manifest;
    const evt_provenance *built = &manifest->provenance;
    if (!built->zone_name) {
        return REFUSE("it is of format 1, which does not say what inputs it has; build it again, "
                      "with `--tokenizer` to keep its ids");
    }
    if (manifest->long_entity || spec->output.long_layout) {
        return REFUSE("the long layout keeps only whole seconds, and measures each event from its "
                      "history's last; use `layout: history`, or build again");
    }
    if (manifest->split_kind == EVT_BY_LAST || spec->splits.kind == EVT_BY_LAST) {
        return REFUSE("under `splits: {by: last}`, new events would move held-out ones into "
                      "training; build again");
    }
    if (manifest->split_by_entity || spec->splits.by_entity)
        return REFUSE("only new runs can be added, and it is all one; give its sources a `run`");
    EVT_TRY(check_tokenizer(ctx, dataset, spec, tokenizer));
    if (spec->splits.kind != manifest->split_kind) return refuse_difference(ctx, "splits");
    if (spec->seed != manifest->seed) return refuse_difference(ctx, "seed");
    if (strcmp(spec->zone_name, built->zone_name) != 0) return refuse_difference(ctx, "timezone");
    if (spec->limits.min_events != built->min_events) return refuse_difference(ctx, "min_events");
    if (spec->limits.max_events != built->max_events) return refuse_difference(ctx, "max_events");
    if (!has_same_views(manifest, spec)) return refuse_difference(ctx, "views");
    evtok_spec settled = *spec;
    evt_settle_cut_offs(&settled, tokenizer, false);
    EVT_TRY(check_until(ctx, manifest, settled.limits.until));
    return manifest->views ? EVTOK_OK : check_histories(ctx, dataset, spec);
}

evtok_status evt_check_appendable(evt_context *ctx, const evtok_dataset *dataset,
                                  const evtok_spec *spec, const evtok_tokenizer *tokenizer) {
    return evt_refuse_append(ctx, check_all(ctx, dataset, spec, tokenizer), dataset->path);
}

/* ---- Splits ---- */

static size_t find_split(const evt_manifest *manifest, const char *name) {
    size_t split = 0;
    while (split < manifest->n_splits && strcmp(manifest->splits[split].name, name) != 0)
        split++;
    return split;
}

/* The latest split's end is the dataset's `until`, which has been checked. */
static bool is_same_period(const evt_manifest *manifest, size_t split, evt_split_period own) {
    evt_split_period stored = manifest->splits[split].period;
    return manifest->split_kind == EVT_BY_ENTITY ||
           (own.after == stored.after &&
            (own.until == stored.until || stored.until == manifest->until));
}

static evtok_status match_splits(evt_context *ctx, const evt_manifest *manifest,
                                 evt_splits *splits) {
    size_t places[EVT_MAX_SPLITS] = {0};
    bool same = splits->table || splits->count == manifest->n_splits;
    for (size_t i = 0; same && i < splits->count; i++) {
        places[i] = find_split(manifest, splits->list[i].name);
        same = places[i] < manifest->n_splits &&
               is_same_period(manifest, places[i], splits->list[i].period);
    }
    if (!same) return refuse_difference(ctx, "splits");
    if (!splits->table) return EVTOK_OK;
    for (size_t i = 0; i < splits->table->n_names; i++)
        splits->table->positions[i] = (uint8_t)places[splits->table->positions[i]];
    for (splits->count = 0; splits->count < manifest->n_splits; splits->count++)
        splits->list[splits->count] = (evt_split){.name = manifest->splits[splits->count].name};
    return EVTOK_OK;
}

evtok_status evt_match_splits(evt_context *ctx, const evtok_dataset *dataset, evt_inputs *inputs) {
    return evt_refuse_append(ctx, match_splits(ctx, &dataset->manifest, &inputs->splits),
                             dataset->path);
}
