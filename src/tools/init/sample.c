/* Reading a table's rows into its columns, through the readers that a build uses. A table that is
 * too large for its budget is read at places that are spread over its files and within each. */
#include <math.h>

#include "read/cells/cursor.h"
#include "read/inspect/examine.h"
#include "read/shape/evaluate.h"
#include "store/backend.h"
#include "text/normalize.h"
#include "tools/init/draft.h"

#define PIECE_SIZE (128 * EVT_KIB)
#define MAX_ROWS 1000000
#define MAX_FILES 400
#define MAX_ROW_GROUPS 16

/* Text can only be read from its start. At most this much of a table is passed over. */
#define MAX_SKIPPED_BYTES (1024 * EVT_MIB)

/* What a distinct value takes beyond its text: its place in the table, its count and its number. */
#define VALUE_OVERHEAD 32

typedef struct {
    evt_draft_table *table;
    evt_meter *meter;
    const char *encoding;
    evt_source source;
    evt_layout layout;
    evt_arena arena, file_arena;

    /* The current file is read until the sample has this size, or this many rows. */
    size_t size_limit;
    int64_t row_limit;
    int64_t skip_limit; /* The most bytes of it that may be passed over. */
    evt_file file;
    evtok_table stored;
    evt_cursor *cursor;
    evt_piece piece;
    evt_selection rows;
    evt_vector cells;
    evt_normalizer normalizer;
} sampler;

size_t evt_draft_sample_size(const evt_draft_table *table) {
    size_t size = 0;
    EVT_EACH_COLUMN (column, table) {
        size += column->codes.bytes.size + column->values.bytes.size +
                (size_t)column->values.count * VALUE_OVERHEAD;
    }
    return size;
}

/* The layout of a source that has every column as text. */
static evtok_status plan(evt_context *ctx, sampler *self) {
    const evt_draft_table *table = self->table;
    size_t count = table->n_columns;
    evt_name *inputs =
        evt_arena_alloc(ctx, &self->arena, count + table->n_exploded, sizeof *inputs);
    evt_use *uses = evt_arena_alloc(ctx, &self->arena, count, sizeof *uses);
    const char **names = (const char **)evt_arena_alloc(ctx, &self->arena, count, sizeof *names);
    evt_exploded *lists = evt_arena_alloc(ctx, &self->arena, table->n_exploded, sizeof *lists);
    if (!inputs || !uses || !names || !lists) return EVTOK_NO_MEMORY;
    EVT_EACH_COLUMN (column, table) {
        size_t i = column->position;
        names[i] = inputs[i].name = column->name;
        uses[i] = (evt_use){inputs[i], EVT_AS_TEXT, .term = {.kind = EVT_TERM_INPUT, .index = i}};
    }
    self->source = (evt_source){.name = table->name,
                                .skip_invalid = true,
                                .meds = table->meds_root != NULL,
                                .lists = lists,
                                .n_lists = table->n_exploded};
    for (size_t i = 0; i < table->n_exploded; i++)
        lists[i].name.name = table->exploded[i];
    EVT_TRY(evt_arrange_lists(ctx, &self->source, &self->arena));
    for (size_t i = 0; i < table->n_exploded; i++)
        inputs[count + i] = lists[i].name;
    if (table->headerless)
        self->source.csv = (evt_csv_options){.columns = names, .n_columns = count};
    self->source.csv.encoding = self->encoding;
    self->layout = (evt_layout){.source = &self->source,
                                .inputs = inputs,
                                .n_inputs = count + table->n_exploded,
                                .uses = uses,
                                .n_uses = count};
    return EVTOK_OK;
}

static evtok_status take_cells(evt_context *ctx, sampler *self, evt_draft_column *column) {
    evt_vector *cells = &self->cells;
    evt_arena_reset(&self->piece.texts);
    EVT_TRY(evt_piece_fetch(ctx, &self->piece, column->position, &self->rows, cells));
    /* If files differ in the column's type, call it text, since text is what may need a format. */
    if (cells->type.kind != EVT_KIND_NULL && column->kind != EVT_KIND_TEXT)
        column->kind = cells->type.kind;
    /* Clear NaNs. As text they would look like a word to list under `missing`, which a build does
     * not need. */
    for (size_t i = 0; cells->type.kind == EVT_KIND_FLOAT && i < cells->count; i++) {
        if (cells->present[i] && isnan(cells->floats[i])) evt_vector_clear(cells, i);
    }
    EVT_TRY(evt_vector_spell(ctx, cells, &self->piece.texts));
    for (size_t i = 0; i < cells->count; i++) {
        evt_str cell = cells->present[i] ? cells->texts[i] : evt_str_of("");
        EVT_TRY(evt_normalize(ctx, &self->normalizer, &cell, &self->piece.texts));
        EVT_TRY(evt_column_append(ctx, column, cell));
    }
    return EVTOK_OK;
}

/* How much of what the current file may add has been used. From 1 on, the sample is full. */
static double fullness(const sampler *self) {
    return fmax((double)evt_draft_sample_size(self->table) / (double)self->size_limit,
                (double)self->table->rows / (double)self->row_limit);
}

/* Take the rows of the current piece, as long as the sample is less full than `limit`. */
static evtok_status take_piece(evt_context *ctx, sampler *self, double limit) {
    evt_draft_table *table = self->table;
    for (bool first = true;; first = false) {
        EVT_TRY(evt_piece_advance(ctx, &self->piece));
        if (self->piece.count == 0) return evt_check_cancel(ctx);
        if (!first && fullness(self) >= limit) break;
        EVT_TRY(evt_piece_shape(ctx, &self->piece, &self->rows));
        EVT_EACH_COLUMN (column, table) {
            EVT_TRY(take_cells(ctx, self, column));
        }
        table->rows += (int64_t)self->rows.count;
        for (size_t row = 0; self->piece.n_malformed > 0 && row < self->piece.count; row++)
            table->malformed +=
                self->piece.malformed[row] && !evt_piece_is_empty_list(&self->piece, row);
        self->meter->rows += (int64_t)self->rows.count;
    }
    table->sampled = true;
    return EVTOK_OK;
}

/* Read a part until the sample is as full as `limit`. Half of the room goes to the part's start.
 * If more text follows than fits the rest, pieces are passed over to keep pace with the text. */
static evtok_status read_part(evt_context *ctx, sampler *self, const evt_part *part, double limit) {
    EVT_TRY(evt_cursor_open(ctx, &self->cursor, part, &self->stored, PIECE_SIZE));
    double half = (fullness(self) + limit) / 2;
    bool paced = evt_file_is_text(&self->file) && self->file.codec == EVTOK_CODEC_NONE;
    double span = (double)evt_min((size_t)self->file.size, (size_t)self->skip_limit);
    double passed = 0, head = 0, last_cost = 0;
    for (bool first = true;; first = false) {
        bool found;
        EVT_TRY(evt_cursor_next(ctx, self->cursor, &self->piece, &found));
        if (!found) return EVTOK_OK;
        double before = fullness(self), size = (double)self->piece.text.size;
        if (!first && before >= limit) break;
        bool outgrows = paced && before + last_cost * (span - passed) > limit;
        if (before < half || !outgrows) head = passed + size;
        passed += size;
        if (passed > head && before > half + (limit - half) * (passed - head) / (span - head)) {
            self->table->sampled = true;
            EVT_TRY(evt_check_cancel(ctx));
            continue;
        }
        EVT_TRY(take_piece(ctx, self, limit));
        if (paced) last_cost = (fullness(self) - before) / size;
    }
    self->table->sampled = true;
    return EVTOK_OK;
}

static void close_part(sampler *self) {
    evt_piece_free(&self->piece);
    memset(&self->piece, 0, sizeof self->piece);
    evt_cursor_close(self->cursor);
    self->cursor = NULL;
}

/* A stored table's row groups are read in several runs, each with a share of the room by its
 * rows. */
static evtok_status read_groups(evt_context *ctx, sampler *self) {
    const evt_file *file = &self->file;
    int64_t n_runs =
        file->group_rows ? (int64_t)evt_min((size_t)file->n_groups, MAX_ROW_GROUPS) : 1;
    int64_t rows_left = 0;
    for (int64_t i = 0; file->group_rows && i < file->n_groups; i++)
        rows_left += file->group_rows[i];
    for (int64_t run = 0; run < n_runs; run++) {
        int64_t first = run * file->n_groups / n_runs, end = (run + 1) * file->n_groups / n_runs;
        int64_t rows = 0;
        for (int64_t i = first; file->group_rows && i < end; i++)
            rows += file->group_rows[i];
        double used = fullness(self), share = rows < rows_left ? evt_share(rows, rows_left) : 1;
        EVT_TRY(read_part(ctx, self, &(evt_part){file, first, end - first, .first_row = 1},
                          used + (1 - used) * share));
        close_part(self);
        rows_left -= rows;
    }
    return EVTOK_OK;
}

static evtok_status read_file(evt_context *ctx, sampler *self) {
    const evtok_spec spec = {.origin = "init"};
    evt_file *file = &self->file;
    EVT_TRY(evt_examine_file(ctx, file, &spec, &self->file_arena));
    if (evt_file_is_empty(file)) return EVTOK_OK;
    if (evt_file_is_text(file)) return read_part(ctx, self, &(evt_part){file, .first_row = 1}, 1);
    EVT_TRY(evt_file_open_table(ctx, &self->stored, file));
    return read_groups(ctx, self);
}

static void close_file(evt_context *ctx, sampler *self) {
    close_part(self);
    evt_backend_close_table(ctx, &self->stored);
    self->stored = (evtok_table){0};
    evt_arena_free(&self->file_arena);
}

/* Each file that is read gets a share of the room that is left, by its size. */
static evtok_status read_files(evt_context *ctx, sampler *self, size_t budget) {
    evt_draft_table *table = self->table;
    size_t count;
    evt_draft_file *files = evt_draft_files(table, &count);
    size_t stride = (count + MAX_FILES - 1) / MAX_FILES;
    int64_t all_bytes = 0;
    for (size_t i = 0; i < count; i += stride)
        all_bytes += files[i].info.size;
    table->sampled = stride > 1;

    int64_t bytes_left = all_bytes;
    for (size_t i = 0; i < count; i++) {
        files[i].end = table->rows;
        if (i % stride != 0) continue;
        int64_t size = files[i].info.size;
        double share = evt_share(size, bytes_left), used = (double)evt_draft_sample_size(table);
        self->size_limit = (size_t)(used + fmax((double)budget - used, 0) * share) + 1;
        self->row_limit =
            table->rows + (int64_t)(fmax((double)(MAX_ROWS - table->rows), 0) * share) + 1;
        self->skip_limit = (int64_t)((double)MAX_SKIPPED_BYTES * evt_share(size, all_bytes));
        self->file = (evt_file){.path = files[i].info.path,
                                .snapshot = files[i].info.snapshot,
                                .size = size,
                                .layout = &self->layout};
        evtok_status status = read_file(ctx, self);
        close_file(ctx, self);
        EVT_TRY(status);
        files[i].end = table->rows;
        bytes_left -= size;
    }
    return EVTOK_OK;
}

evtok_status evt_draft_sample(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                              size_t budget) {
    sampler *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->table = table;
    self->meter = &draft->meter;
    self->encoding = evt_draft_encoding(draft, table->misread);
    evt_table_drop_rows(table);
    evtok_status status = plan(ctx, self);
    if (status == EVTOK_OK) status = read_files(ctx, self, budget);
    evt_normalizer_free(&self->normalizer);
    evt_arena_free(&self->arena);
    evt_free(self);
    return status;
}
