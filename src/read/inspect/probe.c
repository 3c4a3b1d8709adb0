#include "read/inspect/probe.h"

#include "read/cells/cursor.h"
#include "read/cells/values.h"
#include "read/plan/term_type.h"
#include "read/shape/evaluate.h"
#include "text/number_marks.h"

#define PROBE_PIECE_SIZE (64 * EVT_KIB)

typedef struct {
    evt_cursor *cursor;
    evt_piece piece;
    evt_selection kept;
    evt_vector cells;
    int64_t until; /* Later rows show nothing. INT64_MAX: no row is later. */
} prober;

/* The delimiter of the text file that a use's cells come from, or 0 if they come from none. */
static char delimiter_behind(const evt_file *file, const evt_term *term) {
    if (term->kind == EVT_TERM_TAKEN) return file->layout->joins[term->index].delimiter;
    bool json = term->kind == EVT_TERM_INPUT && file->inputs[term->index].inner.data;
    if (json || !evt_file_is_delimited(file)) return 0;
    return file->csv.dialect.delimiter;
}

static evtok_status prepare_time(evt_context *ctx, evt_column_format *column_format,
                                 const evt_file *file, const evt_term *term, evt_arena *arena) {
    evt_kind kind = evt_term_origin(term, file);
    if (evt_kind_is_temporal(kind)) return EVTOK_OK;
    const evt_time_format *given = file->layout->source->time_format;
    if (given) {
        column_format->time_format = *given;
        return EVTOK_OK;
    }
    column_format->time_probe = evt_arena_alloc(ctx, arena, 1, sizeof *column_format->time_probe);
    if (!column_format->time_probe) return EVTOK_NO_MEMORY;
    if (file->layout->exact_times) evt_time_probe_only_seconds(column_format->time_probe);
    return EVTOK_OK;
}

/* Whether all of a term's cells are strings of a table in memory. A real number, or one in JSON,
 * is spelled with a point whatever the training files had. */
static bool is_given_text(const evt_file *file, const evt_term *term) {
    for (size_t i = 0; i < term->n_parts; i++) {
        if (!is_given_text(file, &term->parts[i])) return false;
    }
    if (term->kind == EVT_TERM_INPUT && (!file->given || file->inputs[term->index].inner.data))
        return false;
    if (term->kind == EVT_TERM_TAKEN && file->layout->source->lookups[term->index].table->n_paths)
        return false;
    evt_kind kind = evt_term_origin(term, file);
    return kind == EVT_KIND_TEXT || kind == EVT_KIND_NULL;
}

static evtok_status prepare_number(evt_context *ctx, evt_column_format *column_format,
                                   const evt_file *file, const evt_use *use, evt_arena *arena) {
    const evt_term *term = &use->term;
    bool styled =
        delimiter_behind(file, term) || (use->fitted.decimal == ',' && is_given_text(file, term));
    if (term->kind == EVT_TERM_CONSTANT || !styled) return EVTOK_OK;
    const evt_source *source = file->layout->source;
    if (term->kind == EVT_TERM_TAKEN) source = source->lookups[term->index].table;
    column_format->decimal = source->csv.decimal;
    if (column_format->decimal) return EVTOK_OK;
    column_format->number_probe =
        evt_arena_alloc(ctx, arena, 1, sizeof *column_format->number_probe);
    return column_format->number_probe ? EVTOK_OK : EVTOK_NO_MEMORY;
}

evtok_status evt_prepare_probes(evt_context *ctx, evt_file *file, evt_arena *arena) {
    for (size_t i = 0; i < file->layout->n_uses; i++) {
        const evt_use *use = &file->layout->uses[i];
        if (use->purpose == EVT_AS_TIME)
            EVT_TRY(prepare_time(ctx, &file->column_formats[i], file, &use->term, arena));
        if (use->purpose == EVT_AS_NUMBER)
            EVT_TRY(prepare_number(ctx, &file->column_formats[i], file, use, arena));
    }
    return EVTOK_OK;
}

static bool shows_a_decimal_mark(const evt_file *file) {
    for (size_t use = 0; use < file->layout->n_uses; use++) {
        const evt_number_probe *probe = file->column_formats[use].number_probe;
        if (probe && probe->points + probe->commas > 0) return true;
    }
    return false;
}

/* Whether to keep probing until a decimal mark is seen. Usually not: a decimal comma that turns up
 * later stops the read with advice. But it is likely in a file with semicolons, and under
 * `on_invalid: skip` its row would be skipped instead. */
static bool awaits_decimal_mark(const evt_file *file, size_t use) {
    bool likely = delimiter_behind(file, &file->layout->uses[use].term) == ';';
    return (likely || file->layout->source->skip_invalid) && !shows_a_decimal_mark(file);
}

static bool needs_cells(const evt_file *file, size_t use) {
    const evt_column_format *column_format = &file->column_formats[use];
    if (column_format->time_probe) return !evt_time_probe_done(column_format->time_probe);
    if (!column_format->number_probe) return false;
    return !evt_number_probe_done(column_format->number_probe) || awaits_decimal_mark(file, use);
}

static bool any_needs_cells(const evt_file *file) {
    for (size_t use = 0; use < file->layout->n_uses; use++) {
        if (needs_cells(file, use)) return true;
    }
    return false;
}

/* Missing numbers count as cells, so that an empty column is not read to its end. */
static void probe_cells(const evt_column_format *column_format, const evt_vector *cells) {
    for (size_t i = 0; i < cells->count; i++) {
        evt_str cell = cells->present[i] ? cells->texts[i] : (evt_str){0};
        if (column_format->number_probe) evt_number_probe_add(column_format->number_probe, cell);
        if (column_format->time_probe && cell.size > 0)
            evt_time_probe_add(column_format->time_probe, cell);
    }
}

/* A later row counts as an empty cell, so that a file of only later rows is not read to its end. */
static evtok_status pass_over_later_rows(evt_context *ctx, prober *self, const evt_file *file) {
    const evt_layout *layout = file->layout;
    const evt_time_format *format = &file->column_formats[layout->time_use].time_format;
    evt_date_rule rule =
        layout->source->date_at == EVT_DATE_AT_START ? EVT_MOVE_NONE : EVT_MOVE_MIDNIGHTS;
    EVT_TRY(evt_piece_fetch(ctx, &self->piece, layout->time_use, &self->kept, &self->cells));
    size_t count = 0;
    for (size_t i = 0; i < self->kept.count; i++) {
        evt_parsed_time time;
        if (!evt_cell_time(&time, &self->cells, i, format) ||
            evt_instant_of(time, layout->source->zone, rule) <= self->until)
            self->kept.rows[count++] = self->kept.rows[i];
    }
    for (size_t use = 0; use < layout->n_uses; use++) {
        evt_number_probe *probe = file->column_formats[use].number_probe;
        if (probe) probe->cells += (int64_t)(self->kept.count - count);
    }
    self->kept.count = count;
    return EVTOK_OK;
}

static evtok_status probe_rows(evt_context *ctx, prober *self, const evt_file *file) {
    EVT_TRY(evt_piece_shape(ctx, &self->piece, &self->kept));
    if (self->until != INT64_MAX) EVT_TRY(pass_over_later_rows(ctx, self, file));
    for (size_t use = 0; use < file->layout->n_uses; use++) {
        if (!needs_cells(file, use)) continue;
        EVT_TRY(evt_piece_fetch(ctx, &self->piece, use, &self->kept, &self->cells));
        EVT_TRY(evt_vector_spell(ctx, &self->cells, &self->piece.texts));
        for (size_t i = 0; file->layout->uses[use].takes_marks && i < self->cells.count; i++)
            self->cells.texts[i] = evt_take_number_marks(self->cells.texts[i]).number;
        probe_cells(&file->column_formats[use], &self->cells);
    }
    return EVTOK_OK;
}

static evtok_status probe_pieces(evt_context *ctx, prober *self, const evt_file *file,
                                 const evtok_table *table) {
    evt_part whole = {file, 0, file->n_groups, .first_row = 1};
    EVT_TRY(evt_cursor_open_wide(ctx, &self->cursor, &whole, table, PROBE_PIECE_SIZE,
                                 (evt_wide_reading){.probing = true}));
    while (any_needs_cells(file)) {
        bool found;
        EVT_TRY(evt_piece_next(ctx, self->cursor, &self->piece, &found));
        if (!found) break;
        EVT_TRY(probe_rows(ctx, self, file));
    }
    return EVTOK_OK;
}

evtok_status evt_probe_file(evt_context *ctx, const evt_file *file, const evtok_table *table,
                            int64_t until) {
    if (!any_needs_cells(file)) return EVTOK_OK;
    prober *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->until = until;
    evtok_status status = probe_pieces(ctx, self, file, table);
    evt_piece_free(&self->piece);
    evt_cursor_close(self->cursor);
    evt_free(self);
    return status;
}

static evtok_status locate_failure(evt_context *ctx, evtok_status status, const evt_file *file,
                                   size_t use) {
    return EVT_FAIL(ctx, status, "'%s', column '%s': %s", file->path,
                    file->layout->uses[use].column.name, ctx->error.message);
}

static const evt_time_probe *probe_of(const evt_file *file, size_t use) {
    return file->column_formats[use].time_probe;
}

/* Choose the time format of a file whose own probe is not conclusive. A few small numbers suit any
 * unit, so the format of the pooled files wins. But numbers that look like dates, among files of
 * Unix seconds, could be either, and are refused. */
static evtok_status settle_time(evt_context *ctx, evt_time_format *format,
                                const evt_time_probe *own, const evt_time_probe *pooled) {
    evt_time_format shared;
    bool agreed = evt_time_probe_settle(ctx, &shared, pooled) == EVTOK_OK;
    evtok_status status = evt_time_probe_settle(ctx, format, own);
    if (!agreed) return status;
    if (status == EVTOK_OK && format->style == EVT_TIME_COMPACT &&
        shared.style == EVT_TIME_SECONDS) {
        return EVT_FAIL(
            ctx, EVTOK_USAGE,
            "times such as '%s' look like dates, but the other files have Unix seconds; "
            "set `time_format: s`, or make this file a source of its own",
            own->example);
    }
    *format = shared;
    return EVTOK_OK;
}

/* Pool the probes that agree with `own`. A file in an incompatible format is left out, so that it
 * cannot cancel the evidence of the rest. */
static evt_time_probe pool_times(const evt_time_probe *own, const evt_file *files, size_t count,
                                 size_t use) {
    evt_time_probe pooled = {0};
    for (size_t i = 0; i < count; i++) {
        const evt_time_probe *other = probe_of(&files[i], use);
        if (other && evt_time_probes_agree(own, other)) evt_time_probe_merge(&pooled, other);
    }
    return pooled;
}

static evtok_status settle_times(evt_context *ctx, evt_file *files, size_t count, size_t use) {
    evt_time_probe pooled = {0};
    const evt_time_probe *pooled_for = NULL;
    for (size_t i = 0; i < count; i++) {
        const evt_time_probe *own = probe_of(&files[i], use);
        evt_time_format *format = &files[i].column_formats[use].time_format;
        if (!own) continue;
        if (evt_time_probe_done(own) && evt_time_probe_settle(ctx, format, own) == EVTOK_OK)
            continue;
        if (!pooled_for || pooled_for->excluded != own->excluded) {
            pooled = pool_times(own, files, count, use);
            evt_time_probe_assume(&pooled, files->layout->uses[use].fitted.date_order);
            pooled_for = own;
        }
        evtok_status status = settle_time(ctx, format, own, &pooled);
        if (status != EVTOK_OK) return locate_failure(ctx, status, &files[i], use);
    }
    return EVTOK_OK;
}

/* The files of a source that share a delimiter. A file with another delimiter probably comes from
 * another program or country, so it says nothing about the decimal mark of these. */
typedef struct {
    evt_file *files;
    size_t count;
    char delimiter;
} delimiter_group;

static const evt_number_probe *number_probe_in(delimiter_group group, const evt_file *file,
                                               size_t use) {
    const evt_number_probe *probe = file->column_formats[use].number_probe;
    if (!probe) return NULL;
    return delimiter_behind(file, &file->layout->uses[use].term) == group.delimiter ? probe : NULL;
}

static void pool_numbers(evt_number_probe *pooled, delimiter_group group, size_t use) {
    for (size_t i = 0; i < group.count; i++) {
        const evt_number_probe *probe = number_probe_in(group, &group.files[i], use);
        if (probe) evt_number_probe_merge(pooled, probe);
    }
}

/* What the columns that were fitted with one mark show now. They say nothing about a column that
 * was fitted with the other. The fitted comma counts only if no cell of theirs tells. */
static evt_number_probe pool_fitted_with(delimiter_group group, char decimal) {
    const evt_layout *layout = group.files->layout;
    evt_number_probe pooled = {0};
    for (size_t use = 0; use < layout->n_uses; use++) {
        if (layout->uses[use].fitted.decimal == decimal) pool_numbers(&pooled, group, use);
    }
    if (decimal == ',' && pooled.points + pooled.commas == 0) pooled.commas = 1;
    return pooled;
}

static evtok_status settle_column(evt_context *ctx, delimiter_group group, size_t use,
                                  const evt_number_probe *kindred_columns) {
    evt_number_probe wider[2] = {[1] = *kindred_columns};
    pool_numbers(&wider[0], group, use);
    bool shown = evt_number_probe_mark(&wider[0]) || evt_number_probe_mark(&wider[1]);
    for (evt_file *file = group.files; file < group.files + group.count; file++) {
        const evt_number_probe *own = number_probe_in(group, file, use);
        if (!own) continue;
        char *decimal = &file->column_formats[use].decimal;
        /* Where commas were fitted and the cells now show both marks, "1.234" is as doubtful as
         * it is in a file with semicolons. */
        char delimiter =
            file->layout->uses[use].fitted.decimal == ',' ? (char)';' : group.delimiter;
        evtok_status status = evt_number_probe_settle(ctx, decimal, own, wider, 2, delimiter);
        if (status != EVTOK_OK) return locate_failure(ctx, status, file, use);
        if (!shown && own->points + own->commas == 0) *decimal = EVT_ASSUMED_POINT;
    }
    return EVTOK_OK;
}

static evtok_status settle_group(evt_context *ctx, delimiter_group group) {
    size_t n_uses = group.files->layout->n_uses;
    evt_number_probe all_columns = {0};
    for (size_t use = 0; use < n_uses; use++)
        pool_numbers(&all_columns, group, use);
    evt_number_probe commas = pool_fitted_with(group, ','), points = pool_fitted_with(group, '.');
    for (size_t use = 0; use < n_uses; use++) {
        char fitted = group.files->layout->uses[use].fitted.decimal;
        const evt_number_probe *kindred = fitted == ',' ? &commas : &points;
        EVT_TRY(settle_column(ctx, group, use, fitted ? kindred : &all_columns));
    }
    return EVTOK_OK;
}

evtok_status evt_settle_numbers(evt_context *ctx, evt_file *files, size_t count) {
    for (const evt_file *file = files; file < files + count; file++) {
        for (size_t use = 0; use < file->layout->n_uses; use++) {
            if (!file->column_formats[use].number_probe || file->column_formats[use].decimal)
                continue;
            char delimiter = delimiter_behind(file, &file->layout->uses[use].term);
            EVT_TRY(settle_group(ctx, (delimiter_group){files, count, delimiter}));
        }
    }
    return EVTOK_OK;
}

/* pandas writes integers as floats in just those files where their column has a null. If another
 * file has integers, read 5.0 as 5. */
static void settle_whole_numbers(evt_file *files, size_t count, size_t input) {
    bool integers = false;
    for (size_t i = 0; i < count; i++)
        integers |= evt_kind_is_integer(files[i].inputs[input].type.kind);
    for (size_t i = 0; integers && i < count; i++)
        files[i].inputs[input].whole_as_int = files[i].inputs[input].type.kind == EVT_KIND_FLOAT;
}

evtok_status evt_settle_formats(evt_context *ctx, evt_file *files, size_t count) {
    if (count == 0) return EVTOK_OK;
    const evt_layout *layout = files->layout;
    for (size_t input = 0; input < layout->n_inputs; input++)
        settle_whole_numbers(files, count, input);
    for (size_t use = 0; use < layout->n_uses; use++)
        EVT_TRY(settle_times(ctx, files, count, use));
    return evt_settle_numbers(ctx, files, count);
}
