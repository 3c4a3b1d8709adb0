#include "read/convert/row_counter.h"

evtok_status evt_row_counter_make(evt_context *ctx, evt_row_counter *row_counter,
                                  const evt_layouts *layouts) {
    size_t n_sources = layouts->spec->n_sources;
    row_counter->layouts = layouts;
    row_counter->sources =
        evt_arena_alloc(ctx, &row_counter->arena, n_sources, sizeof *row_counter->sources);
    if (!row_counter->sources) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_sources; i++) {
        evt_source_counter *source = &row_counter->sources[i];
        source->cells = evt_arena_alloc(ctx, &row_counter->arena, layouts->sources[i].n_slots,
                                        sizeof *source->cells);
        source->misses = evt_arena_alloc(
            ctx, &row_counter->arena, layouts->spec->sources[i].n_lookups, sizeof *source->misses);
        if (!source->cells || !source->misses) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

void evt_row_counter_free(evt_row_counter *row_counter) {
    evt_arena_free(&row_counter->arena);
    *row_counter = (evt_row_counter){0};
}

void evt_occurrences_note(evt_occurrences *occurrences, uint64_t origin, evt_str example) {
    if (occurrences->count++ > 0 && occurrences->origin <= origin) return;
    size_t size = (size_t)evt_str_shown(example);
    if (size > 0) memcpy(occurrences->example, example.data, size);
    occurrences->example[size] = '\0';
    occurrences->origin = origin;
}

void evt_occurrences_add(evt_occurrences *total, const evt_occurrences *part) {
    if (part->count == 0) return;
    int64_t count = total->count + part->count;
    if (total->count == 0 || part->origin < total->origin) *total = *part;
    total->count = count;
}

void evt_time_span_add(evt_time_span *total, evt_time_span part) {
    if (!part.known) return;
    if (!total->known || part.first < total->first) total->first = part.first;
    if (!total->known || part.last > total->last) total->last = part.last;
    total->known = true;
}

void evt_doubts_add(evt_doubts *total, const evt_doubts *part) {
    for (size_t i = 0; i < EVT_PLACEHOLDERS; i++)
        evt_occurrences_add(&total->placeholders[i], &part->placeholders[i]);
    evt_time_span_add(&total->other_times, part->other_times);
    evt_occurrences_add(&total->ties, &part->ties);
    total->steps += part->steps;
    total->steps_back += part->steps_back;
    total->tied_across_files += part->tied_across_files;
    evt_occurrences_add(&total->repeats, &part->repeats);
    evt_occurrences_add(&total->unmatched, &part->unmatched);
}

void evt_row_counter_add(evt_row_counter *total, const evt_row_counter *part) {
    for (size_t i = 0; i < total->layouts->spec->n_sources; i++) {
        evt_source_counter *to = &total->sources[i];
        const evt_source_counter *from = &part->sources[i];
        to->read += from->read;
        evt_doubts_add(&to->doubts, &from->doubts);
        evt_occurrences_add(&to->future, &from->future);
        for (size_t lookup = 0; lookup < total->layouts->spec->sources[i].n_lookups; lookup++)
            evt_occurrences_add(&to->misses[lookup], &from->misses[lookup]);
        for (size_t reason = 0; reason < EVT_REASONS; reason++)
            evt_occurrences_add(&to->left_out[reason], &from->left_out[reason]);
        for (size_t slot = 0; slot < total->layouts->sources[i].n_slots; slot++) {
            for (size_t event = 0; event < EVT_CELL_EVENTS; event++)
                evt_occurrences_add(&to->cells[slot][event], &from->cells[slot][event]);
        }
    }
}

int64_t evt_source_counter_kept(const evt_source_counter *source) {
    int64_t kept = source->read;
    for (size_t reason = 0; reason < EVT_REASONS; reason++)
        kept -= source->left_out[reason].count;
    return kept;
}

static evtok_status close_source(evt_context *ctx, evt_row_counter *row_counter, size_t index,
                                 evt_row_counts *row_counts) {
    const evt_layout *layout = &row_counter->layouts->sources[index];
    const evt_source_counter *source = &row_counter->sources[index];
    row_counts->name = layout->source->name;
    row_counts->read = source->read;
    row_counts->kept = evt_source_counter_kept(source);
    for (size_t reason = 0; reason < EVT_REASONS; reason++)
        row_counts->left_out[reason] = source->left_out[reason].count;

    row_counts->cells = evt_arena_alloc(
        ctx, &row_counter->arena, layout->n_slots * EVT_CELL_EVENTS + layout->source->n_lookups + 1,
        sizeof *row_counts->cells);
    if (!row_counts->cells) return EVTOK_NO_MEMORY;
    evt_cell_count future = {layout->source->time.name, EVT_CELL_FUTURE, source->future.count};
    if (future.count > 0) row_counts->cells[row_counts->n_cells++] = future;
    for (size_t i = 0; i < layout->source->n_lookups; i++) {
        evt_cell_count misses = {layout->source->lookups[i].table->name, EVT_CELL_NO_MATCH,
                                 source->misses[i].count};
        if (misses.count > 0) row_counts->cells[row_counts->n_cells++] = misses;
    }
    for (size_t slot = 0; slot < layout->n_slots; slot++) {
        for (evt_cell_event event = 0; event < EVT_CELL_EVENTS; event++) {
            evt_cell_count cell = {layout->slots[slot].declared->column.name, event,
                                   source->cells[slot][event].count};
            if (cell.count > 0) row_counts->cells[row_counts->n_cells++] = cell;
        }
    }
    return EVTOK_OK;
}

evtok_status evt_row_counter_close(evt_context *ctx, evt_row_counter *row_counter,
                                   evt_row_counts **all_counts) {
    size_t n_sources = row_counter->layouts->spec->n_sources;
    *all_counts = evt_arena_alloc(ctx, &row_counter->arena, n_sources, sizeof **all_counts);
    if (!*all_counts) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_sources; i++)
        EVT_TRY(close_source(ctx, row_counter, i, &(*all_counts)[i]));
    return EVTOK_OK;
}

static const char *advice_for(evt_reason reason, const evt_source *source) {
    if (reason == EVT_LEFT_INVALID) return " (without `on_invalid: skip`, an error says why)";
    if (reason != EVT_LEFT_NO_TIME || !source->is_long) return "";
    return " (to keep facts that hold from the start, name their classes, as in `static: [sex]`)";
}

static void warn_of_left_out(const evt_source_counter *source, const evt_layout *layout,
                             const evt_scheme_unit *unit, const evt_file_set *file_set,
                             const evtok_options *options) {
    static const evt_reason unasked[] = {EVT_LEFT_INVALID, EVT_LEFT_NO_ENTITY, EVT_LEFT_NO_TIME};
    for (size_t i = 0; i < sizeof unasked / sizeof *unasked; i++) {
        const evt_occurrences *rows = &source->left_out[unasked[i]];
        if (rows->count == 0) continue;
        bool no_id = unasked[i] == EVT_LEFT_NO_ENTITY;
        const char *column = rows->example; /* Set only for an invalid cell. */
        evt_warn(options, "source '%s': left out %s %s %s%s; the first is in %s%s%s%s%s",
                 layout->source->name, evt_count(rows->count).text,
                 rows->count == 1 ? "row" : "rows", no_id ? "with no " : "",
                 no_id ? unit->noun : evt_reason_wording(unasked[i])->phrase,
                 evt_file_set_place(file_set, rows->origin).text, *column ? ", column '" : "",
                 column, *column ? "'" : "", advice_for(unasked[i], layout->source));
    }
}

static void warn_of_bad_numbers(const evt_source_counter *source, const evt_layout *layout,
                                const evt_file_set *file_set, const evtok_options *options) {
    for (size_t slot = 0; slot < layout->n_slots; slot++) {
        const evt_occurrences *cells = &source->cells[slot][EVT_CELL_BAD_NUMBER];
        if (cells->count == 0) continue;
        evt_warn(options, "source '%s', column '%s': %s %s %s; the first is '%s' in %s",
                 layout->source->name, layout->slots[slot].declared->column.name,
                 evt_count(cells->count).text, cells->count == 1 ? "cell is" : "cells are",
                 evt_cell_event_wording(EVT_CELL_BAD_NUMBER)->phrase, cells->example,
                 evt_file_set_place(file_set, cells->origin).text);
    }
}

/* When serving, a source that the caller gives no table for has no files. */
static bool has_files(const evt_file_set *file_set, const evt_layout *layout) {
    for (size_t i = 0; i < file_set->n_files; i++) {
        if (file_set->files[i].layout->index == layout->index) return true;
    }
    return false;
}

static void warn_of_source(const evt_source_counter *source, const evt_layout *layout,
                           const evt_scheme_unit *unit, const evt_file_set *file_set,
                           const evtok_options *options) {
    if (source->read == 0 && has_files(file_set, layout))
        evt_warn(options, "source '%s' has no rows", layout->source->name);
    warn_of_left_out(source, layout, unit, file_set, options);
    for (size_t i = 0; i < layout->source->n_lookups; i++) {
        const evt_occurrences *rows = &source->misses[i];
        if (rows->count == 0) continue;
        evt_warn(options, "source '%s': %s %s no match in the lookup '%s'; the first is in %s",
                 layout->source->name, evt_count(rows->count).text,
                 rows->count == 1 ? "row has" : "rows have", layout->source->lookups[i].table->name,
                 evt_file_set_place(file_set, rows->origin).text);
    }
    if (source->future.count > 0) {
        evt_warn(options,
                 "source '%s': kept %s %s after `eval_time`, which shows a model the "
                 "future; set `until` to leave such events out",
                 layout->source->name, evt_count(source->future.count).text,
                 source->future.count == 1 ? "event" : "events");
    }
    warn_of_bad_numbers(source, layout, file_set, options);
}

void evt_row_counter_warn(const evt_row_counter *row_counter, const evt_file_set *file_set,
                          const evtok_options *options) {
    for (size_t i = 0; i < row_counter->layouts->spec->n_sources; i++)
        warn_of_source(&row_counter->sources[i], &row_counter->layouts->sources[i],
                       row_counter->layouts->spec->scheme->unit, file_set, options);
}

void evt_row_counter_describe(const evt_row_counter *row_counter, evt_text *text) {
    int64_t read = 0, left_out[EVT_REASONS] = {0};
    for (size_t i = 0; i < row_counter->layouts->spec->n_sources; i++) {
        read += row_counter->sources[i].read;
        for (size_t reason = 0; reason < EVT_REASONS; reason++)
            left_out[reason] += row_counter->sources[i].left_out[reason].count;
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
