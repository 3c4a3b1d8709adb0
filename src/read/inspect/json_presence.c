#include "read/inspect/json_presence.h"

#include "read/cells/cursor.h"
#include "read/json/names.h"
#include "read/json/reader.h"
#include "read/plan/absent.h"
#include "read/plan/bind.h"
#include "read/plan/bind_json.h"
#include "store/backend.h"

#define PIECE_SIZE (64 * EVT_KIB)
#define FIRST_RECORDS 1000

/* The limits on how much is read to suggest the name that was meant. */
#define ADVISING_RECORDS 100000
#define ADVISING_ELEMENTS 4

typedef struct {
    evt_file *file;
    const bool *wanted; /* For each input; NULL for all. */
    int64_t records_left;
    evtok_table table;
    evt_cursor *cursor;
    evt_piece piece;
} searcher;

/* Whether only the rows can show that the file has an input. A header or a schema shows the rest.
 */
static bool needs_search(const evt_file *file, size_t input) {
    return evt_file_is_json(file) || file->inputs[input].inner.size > 0 ||
           file->inputs[input].by_key;
}

static evtok_status note_input(evt_context *ctx, searcher *self, size_t input,
                               const evt_selection *rows) {
    const evt_piece *piece = &self->piece;
    evt_input_binding *bound = &self->file->inputs[input];
    if (bound->inner.data) {
        bound->seen = piece->unnester->inputs.data[input].seen;
        bound->met_no_json |= piece->unnester->inputs.data[input].met_no_json;
    } else if (evt_file_is_json(self->file)) {
        const evt_str *cells = piece->cells.data + input * EVT_VECTOR;
        for (size_t i = 0; !bound->seen && i < rows->count; i++)
            bound->seen = cells[rows->rows[i]].size > 0;
    } else {
        const struct ArrowArray *array;
        int64_t positions[EVT_VECTOR];
        EVT_TRY(evt_piece_locate(ctx, piece, input, rows, &array, positions));
        for (size_t i = 0; !bound->seen && i < rows->count; i++)
            bound->seen = positions[i] != EVT_NOWHERE;
    }
    return EVTOK_OK;
}

/* `more` says whether an input that is wanted has still not been seen. */
static evtok_status note_rows(evt_context *ctx, searcher *self, bool *more) {
    const evt_piece *piece = &self->piece;
    evt_file *file = self->file;
    evt_selection rows = {0};
    for (size_t i = 0; i < piece->count && self->records_left > 0; i++, self->records_left--) {
        bool good = piece->n_malformed == 0 || !piece->malformed[i];
        if (good) rows.rows[rows.count++] = (uint16_t)i;
        file->json.has_records |=
            evt_file_is_json(file) && (good || evt_piece_is_empty_list(piece, i));
    }
    file->has_rows |= rows.count > 0;
    if (evt_file_is_json(file)) file->n_columns = file->layout->n_inputs;
    *more = false;
    for (size_t input = 0; input < file->layout->n_inputs; input++) {
        if (file->inputs[input].seen || !needs_search(file, input)) continue;
        EVT_TRY(note_input(ctx, self, input, &rows));
        *more |= !file->inputs[input].seen && (!self->wanted || self->wanted[input]);
    }
    return EVTOK_OK;
}

static evtok_status read_rows(evt_context *ctx, searcher *self) {
    const evt_file *file = self->file;
    if (evt_file_is_stored_table(file)) EVT_TRY(evt_file_open_table(ctx, &self->table, file));
    EVT_TRY(evt_cursor_open(ctx, &self->cursor,
                            &(evt_part){file, 0, file->n_groups, .first_row = 1}, &self->table,
                            PIECE_SIZE));
    for (bool more = true; more && self->records_left > 0;) {
        EVT_TRY(evt_piece_next(ctx, self->cursor, &self->piece, &more));
        if (more) EVT_TRY(note_rows(ctx, self, &more));
    }
    return EVTOK_OK;
}

static evtok_status search(evt_context *ctx, evt_file *file, const bool *wanted,
                           int64_t max_records) {
    searcher *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->file = file;
    self->wanted = wanted;
    self->records_left = max_records;
    evtok_status status = read_rows(ctx, self);
    evt_piece_free(&self->piece);
    evt_cursor_close(self->cursor);
    evt_backend_close_table(ctx, &self->table);
    if (file->given) evt_pieces_rewind(&file->given->pieces);
    evt_free(self);
    return status;
}

/* ---- One file ---- */

static bool has_unseen_path(const evt_file *file) {
    for (size_t i = 0; i < file->layout->n_inputs; i++) {
        if (!file->inputs[i].seen && strpbrk(file->layout->inputs[i].name, ".[")) return true;
    }
    return false;
}

static evtok_status bind(evt_context *ctx, evt_file *file, const evtok_spec *spec, evt_arena *arena,
                         evt_json_names *names) {
    EVT_TRY(evt_json_detect_framing(ctx, file));
    EVT_TRY(evt_divide_json_paths(ctx, file, arena));
    EVT_TRY(search(ctx, file, NULL, FIRST_RECORDS));
    if (file->n_columns == 0) return EVTOK_OK;
    if (has_unseen_path(file) || file->layout->source->n_lookups > 0)
        EVT_TRY(evt_json_names_add(ctx, names, file, FIRST_RECORDS));
    return evt_bind_paths(ctx, file, spec, &names->names, arena);
}

evtok_status evt_json_bind(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                           evt_arena *arena) {
    evt_json_names names = {0};
    evtok_status status = bind(ctx, file, spec, arena, &names);
    evt_json_names_free(&names);
    return status;
}

evtok_status evt_search_given(evt_context *ctx, evt_file *file) {
    for (size_t i = 0; i < file->layout->n_inputs; i++) {
        if (needs_search(file, i)) return search(ctx, file, NULL, INT64_MAX);
    }
    return EVTOK_OK;
}

/* ---- A source ---- */

typedef struct {
    evt_file *files;
    size_t count;
    bool *absent; /* For each input. */
    evt_json_names names;
    evt_arena arena;
} checker;

/* Mark the inputs that this file has as present. Returns whether any input is still absent. */
static bool note_file(checker *self, const evt_file *file) {
    bool any = false;
    for (size_t i = 0; i < file->layout->n_inputs; i++) {
        bool has = !needs_search(file, i) || file->inputs[i].seen;
        if (has && file->n_columns > 0) self->absent[i] = false;
        any |= self->absent[i];
    }
    return any;
}

static evtok_status find_absent(evt_context *ctx, checker *self, bool *any) {
    const evt_layout *layout = self->files->layout;
    for (size_t i = 0; i < layout->n_inputs; i++)
        self->absent[i] = !evt_supplied_cell(layout->source, layout->inputs[i].name, "").data;
    for (size_t i = 0; i < self->count; i++)
        *any = note_file(self, &self->files[i]);
    for (evt_file *file = self->files; *any && file < self->files + self->count; file++) {
        if (evt_file_is_empty(file) || file->given) continue;
        EVT_TRY(search(ctx, file, self->absent, INT64_MAX));
        *any = note_file(self, file);
    }
    return EVTOK_OK;
}

static evtok_status list_names(evt_context *ctx, checker *self) {
    int64_t share = ADVISING_RECORDS / (int64_t)self->count + 1;
    for (const evt_file *file = self->files; file < self->files + self->count; file++) {
        if (file->json.has_records) EVT_TRY(evt_json_names_add(ctx, &self->names, file, share));
    }
    return EVTOK_OK;
}

/* The first file that could have had the input. If every line was malformed, or every list around
 * it empty, there is none: the count of the rows that are left out explains more. */
static const evt_file *find_witness(const checker *self, size_t input) {
    bool is_list = evt_is_list_input(self->files->layout, input);
    for (const evt_file *file = self->files; file < self->files + self->count; file++) {
        if (file->has_rows ||
            (is_list && self->names.records > 0 && !evt_list_around(file->layout, input)))
            return file;
    }
    return NULL;
}

static evtok_status check(evt_context *ctx, checker *self, const evtok_spec *spec,
                          const evtok_options *warnings) {
    const evt_layout *layout = self->files->layout;
    self->absent = evt_arena_alloc(ctx, &self->arena, layout->n_inputs, sizeof *self->absent);
    if (!self->absent) return EVTOK_NO_MEMORY;
    bool any = false;
    EVT_TRY(find_absent(ctx, self, &any));
    if (!any) return EVTOK_OK;
    EVT_TRY(list_names(ctx, self));
    const char **names = evt_json_names_list(ctx, &self->names, &self->arena);
    if (!names) return EVTOK_NO_MEMORY;
    for (size_t turn = 0; turn < layout->n_inputs; turn++) {
        size_t i = evt_input_to_bind(layout, turn);
        const evt_file *witness = self->absent[i] ? find_witness(self, i) : NULL;
        if (!witness) continue;
        /* The few rows that are served may well lack a key. */
        if (warnings && witness->given && !witness->inputs[i].met_no_json) continue;
        evtok_status status =
            evt_file_is_json(witness)
                ? evt_refuse_path(ctx, self->files, self->count, spec, layout->inputs[i], names,
                                  self->names.names.count)
                : evt_refuse_unseen(ctx, witness, spec, i);
        if (!warnings || status == EVTOK_NO_MEMORY) return status;
        evt_warn(warnings, "%s", ctx->error.message);
    }
    return EVTOK_OK;
}

evtok_status evt_json_check_paths(evt_context *ctx, evt_file *files, size_t count,
                                  const evtok_spec *spec, const evtok_options *warnings) {
    bool needed = false;
    for (size_t i = 0; i < count; i++) {
        for (size_t input = 0; !needed && input < files[i].layout->n_inputs; input++)
            needed = needs_search(&files[i], input);
    }
    if (!needed) return EVTOK_OK;
    checker self = {files, count, .names = {.max_elements = ADVISING_ELEMENTS}};
    evtok_status status = check(ctx, &self, spec, warnings);
    evt_json_names_free(&self.names);
    evt_arena_free(&self.arena);
    return status;
}
