#include "pipeline/update/accounts.h"

#include "pipeline/update/new_inputs.h"
#include "pipeline/update/refusals.h"

/* Fewer than these may well be chance. */
#define MANY_TIES 100

/* ---- Fields ---- */

/* An extended tokenizer may have more, so they go by name. */
static evtok_status add_fields(evt_context *ctx, evt_manifest *manifest, evt_rewrite *rewrite,
                               const evt_encode_result *result, evt_table *names) {
    const evtok_tokenizer *tokenizer = result->tokenizer;
    size_t count = tokenizer->n_fields;
    uint32_t index;
    for (size_t i = 0; i < count; i++)
        EVT_TRY(evt_table_add(ctx, names, evt_str_of(tokenizer->fields[i]), &index));
    evt_field_counts_add(rewrite->field_counts, result->field_counts, result->n_counted_fields);
    for (size_t split = 0; split < manifest->n_splits; split++) {
        evt_field_counts *total = rewrite->field_counts + split * count;
        for (size_t i = 0; i < manifest->n_fields; i++) {
            index = evt_table_find(names, evt_str_of(manifest->fields[i]));
            if (index != EVT_ABSENT)
                evt_field_counts_add(&total[index], &manifest->splits[split].field_counts[i], 1);
        }
        /* What a merge takes back for a replaced profile is an estimate. */
        for (evt_field_counts *field = total; field < total + count; field++) {
            if (field->cells < 0) field->cells = 0;
            if (field->unknown < 0) field->unknown = 0;
            if (field->unknown > field->cells) field->unknown = field->cells;
        }
        manifest->splits[split].field_counts = total;
    }
    manifest->fields = tokenizer->fields;
    manifest->n_fields = count;
    return EVTOK_OK;
}

/* ---- Rows ---- */

/* It is added if the manifest lacks it, for which there is room. */
static evt_row_counts *source_named(evt_manifest *manifest, const char *name) {
    for (size_t i = 0; i < manifest->n_sources; i++) {
        if (strcmp(manifest->sources[i].name, name) == 0) return &manifest->sources[i];
    }
    manifest->sources[manifest->n_sources] = (evt_row_counts){.name = name};
    return &manifest->sources[manifest->n_sources++];
}

static evtok_status add_rows(evt_context *ctx, evt_row_counts *total, evt_arena *arena,
                             const evt_row_counts *part) {
    total->read += part->read;
    total->kept += part->kept;
    for (size_t reason = 0; reason < EVT_REASONS; reason++)
        total->left_out[reason] += part->left_out[reason];
    evt_cell_count *cells =
        evt_arena_alloc(ctx, arena, (size_t)(total->n_cells + part->n_cells), sizeof *cells);
    if (!cells) return EVTOK_NO_MEMORY;
    for (int64_t i = 0; i < total->n_cells; i++)
        cells[i] = total->cells[i];
    total->cells = cells;
    for (const evt_cell_count *cell = part->cells; cell < part->cells + part->n_cells; cell++) {
        int64_t at = 0;
        while (at < total->n_cells &&
               (cells[at].event != cell->event || strcmp(cells[at].column, cell->column) != 0))
            at++;
        if (at == total->n_cells)
            cells[total->n_cells++] = (evt_cell_count){cell->column, cell->event, 0};
        cells[at].count += cell->count;
    }
    return EVTOK_OK;
}

/* A profile counts as kept if a history has it. So this many more are, which had been left out, or
 * with a negative count that many fewer. */
static void keep_profiles(evt_row_counts *profile, int64_t count) {
    static const evt_reason waiting[] = {EVT_LEFT_MIN_EVENTS, EVT_LEFT_NO_SPLIT, EVT_LEFT_REPLACED,
                                         EVT_LEFT_ERASED};
    profile->kept += count;
    for (size_t i = 0; count > 0 && i < EVT_COUNT_OF(waiting); i++) {
        int64_t *left_out = &profile->left_out[waiting[i]];
        int64_t some = count < *left_out ? count : *left_out;
        *left_out -= some;
        count -= some;
    }
    if (count < 0) profile->left_out[EVT_LEFT_REPLACED] -= count;
    if (count > 0) profile->read += count; /* An earlier count took them for kept. */
}

/* Known profiles that were read beside new ones have been counted again, mostly as replaced. If
 * they are all that `earlier` counts, that can be undone. */
static void uncount_known(evt_row_counts *profile, const evt_row_counts *earlier,
                          const evt_update *update) {
    const evt_provenance *stored = &update->stored->manifest.provenance;
    size_t n_inputs = 0;
    for (size_t i = 0; i < stored->n_inputs; i++)
        n_inputs += strcmp(stored->inputs[i].source, profile->name) == 0;
    if (n_inputs != update->n_known_profiles) return;
    int64_t rest = earlier->read;
    for (size_t reason = 0; reason < EVT_REASONS; reason++) {
        if (reason == EVT_LEFT_REPLACED ||
            profile->left_out[reason] < 2 * earlier->left_out[reason])
            continue;
        profile->left_out[reason] -= earlier->left_out[reason];
        rest -= earlier->left_out[reason];
    }
    int64_t *replaced = &profile->left_out[EVT_LEFT_REPLACED];
    int64_t some = rest < *replaced ? rest : *replaced;
    *replaced -= some;
    profile->read -= earlier->read - rest + some;
    for (int64_t i = 0; i < earlier->n_cells; i++) {
        int64_t *count = &profile->cells[i].count;
        if (*count >= 2 * earlier->cells[i].count) *count -= earlier->cells[i].count;
        if (*count > profile->read) *count = profile->read;
    }
}

static evt_job_outcome sum_outcomes(const evt_rewrite *rewrite) {
    evt_job_outcome sum = {0};
    for (size_t i = 0; i < EVT_N_ITEMS(rewrite->jobs); i++) {
        const evt_job_outcome *outcome = &rewrite->outcomes[i];
        sum.without_profile += outcome->without_profile;
        if (!evt_split_accounts(&rewrite->stored->manifest, rewrite->jobs.data[i].split)) continue;
        sum.profiles_gained += outcome->profiles_gained;
        sum.known_gained += outcome->known_gained;
        sum.overlap.met += outcome->overlap.met;
        sum.overlap.tied += outcome->overlap.tied;
    }
    return sum;
}

/* The profile of an entity with no event is not stored. So when its first events come, that row
 * must be read again: from an input that the dataset knows, or from a newer version of the whole
 * table. */
static evtok_status check_profiles_given(evt_context *ctx, const evt_update *update,
                                         const evt_inputs *inputs, int64_t without_profile) {
    const evt_manifest *stored = &update->stored->manifest;
    if (without_profile == 0 || update->n_known_profiles > 0) return EVTOK_OK;
    for (const evt_row_counts *rows = stored->sources; rows < stored->sources + stored->n_sources;
         rows++) {
        const evt_source *kept = evt_spec_source(update->stored->tokenizer->spec, rows->name);
        const evt_source *given = evt_spec_source(inputs->spec, rows->name);
        if (!kept || !kept->profile) continue;
        if (rows->left_out[EVT_LEFT_MIN_EVENTS] == 0 && stored->split_kind == EVT_BY_ENTITY)
            continue;
        if (given && inputs->row_counter.sources[given - inputs->spec->sources].read > rows->kept)
            continue;
        evt_set_error(ctx,
                      "new entities come with no profile, and theirs may be among the rows of '%s' "
                      "that had no event before, which were not stored; list that source in the "
                      "spec, with its earlier files too",
                      rows->name);
        return evt_refuse_append(ctx, EVTOK_USAGE, update->path);
    }
    return EVTOK_OK;
}

/* An export whose values have all changed repeats no stored event. And `allow: repeats` is meant
 * for a few, not for an edited file that comes again. */
static void warn_of_ties(const evt_update *update, evt_overlap overlap) {
    if (overlap.tied < MANY_TIES || 10 * overlap.tied < 9 * overlap.met) return;
    evt_warn(&update->options,
             "the new rows come at the times of %s stored events; if the new files are earlier "
             "ones that were edited, those events are now there twice",
             evt_count(overlap.tied).text);
}

static evtok_status add_sources(evt_context *ctx, evt_manifest *manifest, evt_update *update,
                                evt_inputs *inputs, const evt_job_outcome *sum) {
    const evtok_spec *spec = inputs->spec;
    evt_rewrite *rewrite = &update->rewrite;
    evt_row_counts *parts,
        *sources = evt_arena_alloc(ctx, &rewrite->arena, manifest->n_sources + spec->n_sources + 1,
                                   sizeof *sources);
    if (!sources) return EVTOK_NO_MEMORY;
    manifest->sources = memcpy(sources, manifest->sources, manifest->n_sources * sizeof *sources);
    EVT_TRY(evt_row_counter_close(ctx, &inputs->row_counter, &parts));
    for (size_t i = 0; i < spec->n_sources; i++) {
        evt_row_counts *total = source_named(manifest, parts[i].name);
        bool profile = spec->sources[i].profile, counts = !profile || update->has_new_profiles;
        const evt_row_counts earlier = *total;
        if (counts) EVT_TRY(add_rows(ctx, total, &rewrite->arena, &parts[i]));
        if (!profile) continue;
        keep_profiles(total, sum->known_gained);
        keep_profiles(total,
                      sum->profiles_gained - sum->known_gained - (counts ? parts[i].kept : 0));
        if (counts) uncount_known(total, &earlier, update);
    }
    for (size_t i = 0; i < manifest->n_sources; i++) {
        const evt_source *kept = evt_spec_source(rewrite->tokenizer->spec, sources[i].name);
        if (!kept || kept->profile) continue;
        int64_t trimmed =
            rewrite->dropped[evt_event_source_index(rewrite->tokenizer->spec, kept->name)];
        sources[i].kept -= trimmed;
        sources[i].left_out[EVT_LEFT_MAX_EVENTS] += trimmed;
    }
    return EVTOK_OK;
}

evtok_status evt_add_accounts(evt_context *ctx, evt_manifest *manifest, evt_update *update,
                              const evt_encode_result *result) {
    evt_inputs *inputs = result->inputs;
    evt_rewrite *rewrite = &update->rewrite;
    evt_job_outcome sum = sum_outcomes(rewrite);
    EVT_TRY(check_profiles_given(ctx, update, inputs, sum.without_profile));
    warn_of_ties(update, sum.overlap);
    EVT_TRY(add_sources(ctx, manifest, update, inputs, &sum));
    EVT_TRY(evt_inputs_record(ctx, &manifest->provenance, &rewrite->arena, inputs));
    evt_mark_superseded(&manifest->provenance, update);
    evt_table names = {0};
    evtok_status status = add_fields(ctx, manifest, rewrite, result, &names);
    evt_table_free(&names);
    return status;
}

/* ---- An erasure ---- */

/* Returns how many rows it has moved. */
static int64_t count_as_erased(evt_row_counts *source, int64_t count) {
    if (count > source->kept) count = source->kept;
    source->kept -= count;
    source->left_out[EVT_LEFT_ERASED] += count;
    return count;
}

static void move_end(evt_erasures *erased, int64_t last_time) {
    if (last_time == EVT_NO_TIME) return;
    int64_t hour = 3600 * EVT_SECOND, end = last_time - evt_floor_mod(last_time, hour) + hour;
    if (!evt_time_in_range(end)) end--; /* The year 9999 has no next hour. */
    if (!erased->has_end || end > erased->end) erased->end = end;
    erased->has_end = true;
}

evtok_status evt_account_for_erasure(evt_context *ctx, evt_manifest *manifest,
                                     evt_rewrite *rewrite) {
    const evt_manifest *stored = &rewrite->stored->manifest;
    const evtok_spec *spec = rewrite->tokenizer->spec;
    evt_counts_add(&manifest->erased.counts,
                   evt_counts_less(evt_manifest_counts(stored), evt_manifest_counts(manifest)));
    int64_t profiles = 0, events = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(rewrite->jobs); i++) {
        if (!rewrite->outcomes[i].changed) continue;
        profiles += rewrite->outcomes[i].profiles_erased;
        if (manifest->provenance.zone_name && !manifest->long_entity)
            move_end(&manifest->erased, rewrite->outcomes[i].last_time);
    }
    for (size_t i = 0; i < manifest->n_splits; i++) {
        if (evt_split_accounts(stored, i))
            events += stored->splits[i].counts.events - manifest->splits[i].counts.events;
    }

    manifest->sources =
        evt_arena_alloc(ctx, &rewrite->arena, stored->n_sources, sizeof *manifest->sources);
    if (!manifest->sources) return EVTOK_NO_MEMORY;
    int64_t moved = 0;
    for (size_t i = 0; i < manifest->n_sources; i++) {
        manifest->sources[i] = stored->sources[i];
        const evt_source *source = evt_spec_source(spec, stored->sources[i].name);
        int64_t count = 0;
        if (manifest->views) {
            count = manifest->n_sources == 1 ? events : 0;
        } else if (source) {
            count = source->profile ? profiles
                                    : rewrite->dropped[evt_event_source_index(spec, source->name)];
        }
        moved += count_as_erased(&manifest->sources[i], count);
    }
    /* Where a profile is no event, it adds to what was moved but not to `events`. */
    if (events > moved) manifest->erased.unattributed += events - moved;
    return EVTOK_OK;
}
