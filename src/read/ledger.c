#include "read/ledger.h"

evtok_status evt_ledger_make(evt_context *ctx, evt_ledger *ledger, const evt_layouts *layouts) {
    size_t n_sources = layouts->spec->n_sources;
    ledger->layouts = layouts;
    ledger->sources = evt_arena_alloc(ctx, &ledger->arena, n_sources, sizeof *ledger->sources);
    if (!ledger->sources) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_sources; i++) {
        evt_source_ledger *source = &ledger->sources[i];
        source->cells = evt_arena_alloc(ctx, &ledger->arena, layouts->sources[i].n_slots,
                                        sizeof *source->cells);
        source->misses = evt_arena_alloc(ctx, &ledger->arena, layouts->spec->sources[i].n_lookups,
                                         sizeof *source->misses);
        if (!source->cells || !source->misses) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

void evt_ledger_free(evt_ledger *ledger) {
    evt_arena_free(&ledger->arena);
    *ledger = (evt_ledger){0};
}

void evt_incident_note(evt_incident *incident, uint64_t origin, evt_str example) {
    if (incident->count++ > 0 && incident->origin <= origin) return;
    size_t size = (size_t)evt_str_shown(example);
    if (size > 0) memcpy(incident->example, example.data, size);
    incident->example[size] = '\0';
    incident->origin = origin;
}

void evt_incident_add(evt_incident *total, const evt_incident *part) {
    if (part->count == 0) return;
    int64_t count = total->count + part->count;
    if (total->count == 0 || part->origin < total->origin) *total = *part;
    total->count = count;
}

void evt_ledger_add(evt_ledger *total, const evt_ledger *part) {
    for (size_t i = 0; i < total->layouts->spec->n_sources; i++) {
        evt_source_ledger *to = &total->sources[i];
        const evt_source_ledger *from = &part->sources[i];
        to->read += from->read;
        evt_incident_add(&to->future, &from->future);
        for (size_t lookup = 0; lookup < total->layouts->spec->sources[i].n_lookups; lookup++)
            evt_incident_add(&to->misses[lookup], &from->misses[lookup]);
        for (size_t reason = 0; reason < EVT_REASONS; reason++)
            evt_incident_add(&to->left_out[reason], &from->left_out[reason]);
        for (size_t slot = 0; slot < total->layouts->sources[i].n_slots; slot++) {
            for (size_t event = 0; event < EVT_CELL_EVENTS; event++)
                evt_incident_add(&to->cells[slot][event], &from->cells[slot][event]);
        }
    }
}

int64_t evt_source_ledger_kept(const evt_source_ledger *source) {
    int64_t kept = source->read;
    for (size_t reason = 0; reason < EVT_REASONS; reason++)
        kept -= source->left_out[reason].count;
    return kept;
}

static evtok_status close_source(evt_context *ctx, evt_ledger *ledger, size_t index,
                                 evt_account *account) {
    const evt_layout *layout = &ledger->layouts->sources[index];
    const evt_source_ledger *source = &ledger->sources[index];
    account->name = layout->source->name;
    account->read = source->read;
    account->kept = evt_source_ledger_kept(source);
    for (size_t reason = 0; reason < EVT_REASONS; reason++)
        account->left_out[reason] = source->left_out[reason].count;

    account->cells = evt_arena_alloc(
        ctx, &ledger->arena, layout->n_slots * EVT_CELL_EVENTS + layout->source->n_lookups + 1,
        sizeof *account->cells);
    if (!account->cells) return EVTOK_NO_MEMORY;
    evt_cell_count future = {layout->source->time.name, EVT_CELL_FUTURE, source->future.count};
    if (future.count > 0) account->cells[account->n_cells++] = future;
    for (size_t i = 0; i < layout->source->n_lookups; i++) {
        evt_cell_count misses = {layout->source->lookups[i].table->name, EVT_CELL_NO_MATCH,
                                 source->misses[i].count};
        if (misses.count > 0) account->cells[account->n_cells++] = misses;
    }
    for (size_t slot = 0; slot < layout->n_slots; slot++) {
        for (evt_cell_event event = 0; event < EVT_CELL_EVENTS; event++) {
            evt_cell_count cell = {layout->slots[slot].declared->column.name, event,
                                   source->cells[slot][event].count};
            if (cell.count > 0) account->cells[account->n_cells++] = cell;
        }
    }
    return EVTOK_OK;
}

evtok_status evt_ledger_close(evt_context *ctx, evt_ledger *ledger, evt_account **accounts) {
    size_t n_sources = ledger->layouts->spec->n_sources;
    *accounts = evt_arena_alloc(ctx, &ledger->arena, n_sources, sizeof **accounts);
    if (!*accounts) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_sources; i++)
        EVT_TRY(close_source(ctx, ledger, i, &(*accounts)[i]));
    return EVTOK_OK;
}

static void warn_of_left_out(const evt_source_ledger *source, const evt_layout *layout, bool by_run,
                             const evt_survey *survey, const evtok_options *options) {
    static const evt_reason unasked[] = {EVT_LEFT_INVALID, EVT_LEFT_NO_ENTITY, EVT_LEFT_NO_TIME};
    for (size_t i = 0; i < sizeof unasked / sizeof *unasked; i++) {
        const evt_incident *rows = &source->left_out[unasked[i]];
        if (rows->count == 0) continue;
        bool of_run = unasked[i] == EVT_LEFT_NO_ENTITY && by_run;
        const char *column = rows->example; /* Only an invalid cell has one. */
        evt_warn(options, "source '%s': left out %s %s %s; the first is in %s%s%s%s%s",
                 layout->source->name, evt_count(rows->count).text,
                 rows->count == 1 ? "row" : "rows",
                 of_run ? "with no run" : evt_reason_wording(unasked[i])->phrase,
                 evt_survey_place(survey, rows->origin).text, *column ? ", column '" : "", column,
                 *column ? "'" : "",
                 unasked[i] == EVT_LEFT_INVALID ? " (without `on_invalid: skip`, an error says why)"
                                                : "");
    }
}

static void warn_of_bad_numbers(const evt_source_ledger *source, const evt_layout *layout,
                                const evt_survey *survey, const evtok_options *options) {
    for (size_t slot = 0; slot < layout->n_slots; slot++) {
        const evt_incident *cells = &source->cells[slot][EVT_CELL_BAD_NUMBER];
        if (cells->count == 0) continue;
        evt_warn(options, "source '%s', column '%s': %s %s %s; the first is '%s' in %s",
                 layout->source->name, layout->slots[slot].declared->column.name,
                 evt_count(cells->count).text, cells->count == 1 ? "cell is" : "cells are",
                 evt_cell_event_wording(EVT_CELL_BAD_NUMBER)->phrase, cells->example,
                 evt_survey_place(survey, cells->origin).text);
    }
}

/* When serving, a source that the caller leaves out has none. */
static bool has_files(const evt_survey *survey, const evt_layout *layout) {
    for (size_t i = 0; i < survey->n_files; i++) {
        if (survey->files[i].layout->index == layout->index) return true;
    }
    return false;
}

static void warn_of_source(const evt_source_ledger *source, const evt_layout *layout, bool by_run,
                           const evt_survey *survey, const evtok_options *options) {
    if (source->read == 0 && has_files(survey, layout))
        evt_warn(options, "source '%s' has no rows", layout->source->name);
    warn_of_left_out(source, layout, by_run, survey, options);
    for (size_t i = 0; i < layout->source->n_lookups; i++) {
        const evt_incident *rows = &source->misses[i];
        if (rows->count == 0) continue;
        evt_warn(options, "source '%s': %s %s no match in the lookup '%s'; the first is in %s",
                 layout->source->name, evt_count(rows->count).text,
                 rows->count == 1 ? "row has" : "rows have", layout->source->lookups[i].table->name,
                 evt_survey_place(survey, rows->origin).text);
    }
    if (source->future.count > 0) {
        evt_warn(options,
                 "source '%s': kept %s %s after `eval_time`, which shows a model the "
                 "future; set `until` to leave such events out",
                 layout->source->name, evt_count(source->future.count).text,
                 source->future.count == 1 ? "event" : "events");
    }
    warn_of_bad_numbers(source, layout, survey, options);
}

void evt_ledger_warn(const evt_ledger *ledger, const evt_survey *survey,
                     const evtok_options *options) {
    for (size_t i = 0; i < ledger->layouts->spec->n_sources; i++)
        warn_of_source(&ledger->sources[i], &ledger->layouts->sources[i],
                       ledger->layouts->spec->scheme->by_run, survey, options);
}

void evt_ledger_describe(const evt_ledger *ledger, evt_text *text) {
    int64_t read = 0, left_out[EVT_REASONS] = {0};
    for (size_t i = 0; i < ledger->layouts->spec->n_sources; i++) {
        read += ledger->sources[i].read;
        for (size_t reason = 0; reason < EVT_REASONS; reason++)
            left_out[reason] += ledger->sources[i].left_out[reason].count;
    }
    evt_text_printf(text, "rows read: %s", evt_count(read).text);
    const char *joint = "; left out: ";
    for (evt_reason reason = 0; reason < EVT_REASONS; reason++) {
        if (left_out[reason] == 0) continue;
        evt_text_printf(text, "%s%s %s", joint, evt_count(left_out[reason]).text,
                        evt_reason_wording(reason)->phrase);
        joint = ", ";
    }
}
