#include "loader/label_files.h"

#include "read/cells/cursor.h"
#include "read/csv/header.h"
#include "read/inspect/detect.h"
#include "read/inspect/examine.h"
#include "read/inspect/probe.h"
#include "read/plan/column_name.h"
#include "read/shape/evaluate.h"
#include "scheme/tokenizer.h"

#define PIECE_SIZE (256 * EVT_KIB)

/* Three roles, and the five usual names of a label: a MEDS file has four, of which one is filled.
 */
#define MAX_USES 8

typedef struct {
    size_t path; /* Its index in the request. */
    EVT_BUFFER_OF(evt_str) cells[MAX_USES];
    EVT_BUFFER_OF(int64_t) lines;
} file_rows;

typedef struct {
    const evt_label_request *request;
    const evtok_options *options;
    evt_arena arena;
    evt_source source;
    evt_layout layout;
    evt_name inputs[MAX_USES];
    evt_use uses[MAX_USES];
    evt_label_role roles[MAX_USES];

    evt_file *files; /* Those that are not empty. */
    file_rows *rows;
    size_t n_files;

    evt_cursor *cursor;
    evt_piece piece;
    evt_selection selection;
    evt_vector vector;
} reader;

/* ---- Which columns ---- */

/* Have the layout ask for every name, so that any of them helps to find the header. */
static evtok_status expect_all_names(evt_context *ctx, reader *self, evt_layout *layout) {
    const evt_role_names *roles = self->request->roles;
    size_t count = 0;
    for (size_t role = 0; role < EVT_LABEL_ROLES; role++)
        count += roles[role].count;
    evt_name *names = evt_arena_alloc(ctx, &self->arena, count, sizeof *names);
    if (!names) return EVTOK_NO_MEMORY;
    *layout = (evt_layout){.source = &self->source, .inputs = names};
    for (size_t role = 0; role < EVT_LABEL_ROLES; role++) {
        for (size_t i = 0; i < roles[role].count; i++)
            names[layout->n_inputs++].name = roles[role].names[i];
    }
    return EVTOK_OK;
}

static void add_use(reader *self, const char *name, evt_label_role role) {
    size_t i = self->layout.n_uses++;
    self->layout.n_inputs++;
    self->inputs[i].name = name;
    self->roles[i] = role;
    evt_purpose purpose = role == EVT_LABEL_TIME    ? EVT_AS_TIME
                          : role == EVT_LABEL_VALUE ? EVT_AS_NUMBER
                                                    : EVT_AS_TEXT;
    self->uses[i] =
        (evt_use){self->inputs[i], purpose, .term = {.kind = EVT_TERM_INPUT, .index = i}};
}

static evtok_status refuse_role(evt_context *ctx, const reader *self, const evt_file *file,
                                const char *const *header, evt_label_role role) {
    static const char *const nouns[] = {[EVT_LABEL_ENTITY] = "entity",
                                        [EVT_LABEL_TIME] = "prediction time",
                                        [EVT_LABEL_VALUE] = "label"};
    const evt_role_names *roles = self->request->roles;
    evt_set_error(ctx, "'%s' has no column '%s'", file->path, roles[role].names[0]);
    for (size_t i = 1; i < roles[role].count; i++)
        evt_set_error(ctx, "%s or '%s'", ctx->error.message, roles[role].names[i]);
    evt_set_error(ctx, "%s for the %s%s; it has '%s'", ctx->error.message, nouns[role],
                  roles[EVT_LABEL_TIME].count ? ", so name the right ones with `label_columns`"
                                              : "",
                  header[0]);
    for (size_t i = 1; i < file->n_columns; i++)
        evt_set_error(ctx, "%s, '%s'", ctx->error.message, header[i]);
    return EVTOK_USAGE;
}

/* A list of entities may call its only column anything. But if it has no header, its first id must
 * not be lost as one. */
static evtok_status take_only_column(evt_context *ctx, reader *self, const evt_file *file,
                                     const char *name) {
    evt_str bare = evt_strip_blanks(evt_str_of(name));
    if (bare.size > 0 && evt_is_digit(bare.data[bare.size - 1])) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "'%s' starts with '%s', which may be an id or the header; make its first "
                        "line 'entity_id'",
                        file->path, name);
    }
    add_use(self, name, EVT_LABEL_ENTITY);
    return EVTOK_OK;
}

static bool has_column(const evt_file *file, const char *const *header, const char *name) {
    for (size_t i = 0; i < file->n_columns; i++) {
        if (evt_same_column_name(evt_str_of(header[i]), evt_str_of(name))) return true;
    }
    return false;
}

static evtok_status choose_columns(evt_context *ctx, reader *self, const evt_file *file,
                                   const char *const *header) {
    const evt_role_names *roles = self->request->roles;
    for (evt_label_role role = 0; role < EVT_LABEL_ROLES; role++) {
        size_t first = self->layout.n_uses, end = role == EVT_LABEL_VALUE ? MAX_USES : first + 1;
        for (size_t i = 0; i < roles[role].count && self->layout.n_uses < end; i++) {
            if (has_column(file, header, roles[role].names[i]))
                add_use(self, roles[role].names[i], role);
        }
        if (self->layout.n_uses > first || roles[role].count == 0 || role == EVT_LABEL_RUN)
            continue;
        if (file->n_columns == 1 && roles[EVT_LABEL_TIME].count == 0)
            return take_only_column(ctx, self, file, header[0]);
        return refuse_role(ctx, self, file, header, role);
    }
    return EVTOK_OK;
}

/* ---- Their cells ---- */

static evtok_status keep_cells(evt_context *ctx, reader *self, file_rows *rows) {
    EVT_TRY(evt_piece_shape(ctx, &self->piece, &self->selection));
    for (size_t i = 0; i < self->selection.count; i++)
        EVT_TRY(EVT_APPEND(ctx, rows->lines, self->piece.numbers[self->selection.rows[i]]));
    for (size_t use = 0; use < self->layout.n_uses; use++) {
        EVT_TRY(evt_piece_fetch(ctx, &self->piece, use, &self->selection, &self->vector));
        for (size_t i = 0; i < self->vector.count; i++) {
            evt_str cell = self->vector.present[i] ? self->vector.texts[i] : evt_str_of("");
            cell.data = evt_arena_copy(ctx, &self->arena, cell);
            if (!cell.data) return EVTOK_NO_MEMORY;
            EVT_TRY(EVT_APPEND(ctx, rows->cells[use], cell));
        }
    }
    return evt_check_cancel(ctx);
}

static void close_cursor(reader *self) {
    evt_piece_free(&self->piece);
    memset(&self->piece, 0, sizeof self->piece);
    evt_cursor_close(self->cursor);
    self->cursor = NULL;
}

static evtok_status read_rows(evt_context *ctx, reader *self, size_t path) {
    evt_file *file = &self->files[self->n_files];
    file_rows *rows = &self->rows[self->n_files++];
    *file = (evt_file){.path = self->request->paths[path], .layout = &self->layout};
    rows->path = path;
    EVT_TRY(evt_examine_file(ctx, file, &(evtok_spec){.origin = "the table"}, &self->arena));
    evt_part whole = {file, .first_row = 1};
    EVT_TRY(evt_cursor_open(ctx, &self->cursor, &whole, NULL, PIECE_SIZE));
    for (;;) {
        bool found;
        EVT_TRY(evt_piece_next(ctx, self->cursor, &self->piece, &found));
        if (!found) break;
        EVT_TRY(keep_cells(ctx, self, rows));
    }
    close_cursor(self);
    return EVTOK_OK;
}

/* The reader advises keys of a source, which these files do not have. */
static evtok_status without_spec(evt_context *ctx, evtok_status status) {
    if (status != EVTOK_INVALID) return status;
    return EVT_FAIL(ctx, status,
                    "%s. No key of a spec applies to this file, so mend it or pass it as a table "
                    "in memory",
                    ctx->error.message);
}

static evtok_status read_file(evt_context *ctx, reader *self, size_t path, const evt_layout *any) {
    evt_file file = {.path = self->request->paths[path], .layout = any};
    const char **header = NULL;
    EVT_TRY(without_spec(ctx, evt_file_detect(ctx, &file)));
    if (!evt_file_is_delimited(&file))
        return EVT_FAIL(ctx, EVTOK_INVALID, "cannot read '%s' as Parquet or CSV", file.path);
    EVT_TRY(without_spec(ctx, evt_csv_read_header(ctx, &file, &self->arena, &header)));
    if (file.n_columns == 0) return EVTOK_OK;
    if (self->n_files == 0) EVT_TRY(choose_columns(ctx, self, &file, header));
    return without_spec(ctx, read_rows(ctx, self, path));
}

static evt_label_cells cells_of(const reader *self, size_t file, size_t use) {
    const file_rows *rows = &self->rows[file];
    return (evt_label_cells){&self->files[file], use, rows->cells[use].data, rows->lines.data,
                             EVT_N_ITEMS(rows->lines)};
}

/* Of the columns that may be the label, the first that has a value in any file. */
static size_t filled_use(const reader *self, size_t first) {
    for (size_t use = first; use < self->layout.n_uses; use++) {
        for (size_t file = 0; file < self->n_files; file++) {
            evt_label_cells column = cells_of(self, file, use);
            for (size_t i = 0; i < column.count; i++) {
                if (column.cells[i].size > 0) return use;
            }
        }
    }
    return first;
}

/* ---- Their formats ---- */

/* Refuse the cell that a probe kept as its example. */
static evtok_status refuse_example(evt_context *ctx, evt_label_cells column, const char *example,
                                   const char *fault) {
    size_t row = 0;
    while (row < column.count &&
           !evt_str_starts_with(evt_strip_guard(column.cells[row]), evt_str_of(example)))
        row++;
    return evt_refuse_label_cell(ctx, column, row < column.count ? row : 0, fault);
}

/* All cells are at hand, so a decimal comma counts however late it comes. Words need no mark. */
static void probe_labels(const reader *self, size_t label_use) {
    for (size_t file = 0; file < self->n_files; file++) {
        for (size_t use = 0; use < self->layout.n_uses; use++) {
            evt_number_probe *probe = self->files[file].column_formats[use].number_probe;
            if (!probe) continue;
            *probe = (evt_number_probe){0};
            evt_label_cells column = cells_of(self, file, use);
            if (use != label_use || evt_type_of_labels(column) != EVT_CELLS_FLOATS) continue;
            for (size_t i = 0; i < column.count; i++)
                evt_number_probe_add(probe, evt_strip_guard(column.cells[i]));
        }
    }
}

static evtok_status settle_labels(evt_context *ctx, reader *self, size_t use) {
    probe_labels(self, use);
    evtok_status status = evt_settle_numbers(ctx, self->files, self->n_files);
    for (size_t i = 0; status != EVTOK_OK && i < self->n_files; i++) {
        const evt_file *file = &self->files[i];
        const evt_number_probe *probe = file->column_formats[use].number_probe;
        char mark;
        if (evt_number_probe_settle(ctx, &mark, probe, NULL, 0, file->csv.dialect.delimiter) ==
            EVTOK_OK)
            continue;
        return refuse_example(ctx, cells_of(self, i, use), probe->example,
                              "may have a fraction or thousands, and no cell shows which; write "
                              "thousands with no separator, or a fraction with a fourth digit");
    }
    return status;
}

static evtok_status settle_times(evt_context *ctx, reader *self) {
    evtok_status status = evt_settle_formats(ctx, self->files, self->n_files);
    for (size_t i = 0; status != EVTOK_OK && i < self->n_files; i++) {
        const evt_time_probe *probe = self->files[i].column_formats[EVT_LABEL_TIME].time_probe;
        const char *choices[EVT_TIME_CHOICES];
        evt_time_format format;
        if (!probe || evt_time_probe_settle(ctx, &format, probe) == EVTOK_OK) continue;
        size_t count = evt_time_probe_choices(probe, choices);
        evt_set_error(ctx, "can be read in more than one way");
        for (size_t j = 0; count > 1 && j < count; j++)
            evt_set_error(ctx, "%s%s %s", ctx->error.message, j ? " or" : ", as", choices[j]);
        evt_set_error(ctx,
                      "%s, and no cell shows which; write times as 2025-05-31 or 2025-05-31 14:30",
                      ctx->error.message);
        return refuse_example(ctx, cells_of(self, i, EVT_LABEL_TIME), probe->example,
                              ctx->error.message);
    }
    return status;
}

/* ---- The whole ---- */

static evtok_status take_column(evt_context *ctx, const reader *self, evt_label_column *out,
                                evt_label_cells column) {
    const evtok_spec *spec = self->request->tokenizer->spec;
    evt_label_role role = self->roles[column.use];
    out->name = role == EVT_LABEL_ENTITY ? self->request->roles[role].names[0] : NULL;
    for (size_t i = 0; i < self->request->roles[role].count; i++) {
        if (self->request->roles[role].names[i] == self->inputs[column.use].name)
            out->name = self->inputs[column.use].name;
    }
    if (role == EVT_LABEL_TIME) return evt_take_label_times(ctx, out, column, spec->zone);
    if (role != EVT_LABEL_VALUE) return evt_take_label_ids(ctx, out, column, spec->normalize);
    EVT_TRY(evt_take_label_values(ctx, out, column));
    if (out->type == EVT_CELLS_TEXT) evt_warn_of_stray_word(self->options, column);
    return EVTOK_OK;
}

static evtok_status read_files(evt_context *ctx, reader *self,
                               evt_label_column (*out)[EVT_LABEL_ROLES]) {
    const evt_label_request *request = self->request;
    self->files = evt_arena_alloc(ctx, &self->arena, request->n_paths, sizeof *self->files);
    self->rows = evt_arena_alloc(ctx, &self->arena, request->n_paths, sizeof *self->rows);
    if (!self->files || !self->rows) return EVTOK_NO_MEMORY;
    self->source.name = "labels";
    self->layout = (evt_layout){.source = &self->source,
                                .inputs = self->inputs,
                                .uses = self->uses,
                                .exact_times = request->tokenizer->spec->n_views > 0};
    evt_layout any;
    EVT_TRY(expect_all_names(ctx, self, &any));
    for (size_t path = 0; path < request->n_paths; path++)
        EVT_TRY(read_file(ctx, self, path, &any));

    size_t n_keys = 0;
    while (n_keys < self->layout.n_uses && self->roles[n_keys] != EVT_LABEL_VALUE)
        n_keys++;
    size_t label_use = filled_use(self, n_keys);
    EVT_TRY(settle_labels(ctx, self, label_use));
    EVT_TRY(settle_times(ctx, self));
    for (size_t file = 0; file < self->n_files; file++) {
        for (size_t use = 0; use < self->layout.n_uses; use++) {
            if (use >= n_keys && use != label_use) continue;
            EVT_TRY(take_column(ctx, self, &out[self->rows[file].path][self->roles[use]],
                                cells_of(self, file, use)));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_read_label_files(evt_label_column (*out)[EVT_LABEL_ROLES],
                                  const evt_label_request *request, const evtok_options *options,
                                  evtok_error *error) {
    evt_context ctx;
    evtok_options chosen;
    evtok_status status = evt_context_begin_alone(&ctx, &chosen, options);
    if (status != EVTOK_OK) return evt_context_end(&ctx, status, error);
    reader *self = evt_alloc_zeroed(&ctx, 1, sizeof *self);
    if (!self) return evt_context_end(&ctx, EVTOK_NO_MEMORY, error);
    self->request = request;
    self->options = &chosen;
    status = read_files(&ctx, self, out);
    close_cursor(self);
    for (size_t file = 0; file < self->n_files; file++) {
        evt_buffer_free(&self->rows[file].lines.bytes);
        for (size_t use = 0; use < MAX_USES; use++)
            evt_buffer_free(&self->rows[file].cells[use].bytes);
    }
    evt_arena_free(&self->arena);
    evt_free(self);
    return evt_context_end(&ctx, status, error);
}
