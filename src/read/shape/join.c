#include "read/shape/join.h"

#include <stdio.h>

#include "base/utf8.h"
#include "read/cells/cursor.h"
#include "read/plan/key.h"
#include "read/plan/term_type.h"
#include "read/shape/evaluate.h"
#include "store/backend.h"

#define PIECE_SIZE EVT_MIB

typedef struct {
    evt_join *join;
    evtok_table table;
    evt_cursor *cursor;
    evt_piece piece;
    evt_selection kept;
    evt_term *key_terms;
    evt_str keys[EVT_VECTOR];
    uint32_t rows[EVT_VECTOR];
    bool repeated[EVT_VECTOR];
    evt_vector cells;
} loader;

static evtok_status add_keys(evt_context *ctx, loader *self) {
    evt_join *join = self->join;
    size_t row_size = join->lookup->n_takes * sizeof(evt_str);
    EVT_TRY(evt_piece_keys(ctx, &self->piece, self->key_terms, join->lookup->n_keys, &self->kept,
                           self->keys));
    size_t count = 0;
    for (size_t i = 0; i < self->kept.count; i++) {
        if (self->keys[i].size == 0) continue;
        uint32_t known = join->rows.count;
        EVT_TRY(evt_table_add(ctx, &join->rows, self->keys[i], &self->rows[count]));
        self->repeated[count] = self->rows[count] < known;
        if (!self->repeated[count] && !evt_buffer_extend(ctx, &join->cells, row_size))
            return EVTOK_NO_MEMORY;
        self->kept.rows[count++] = self->kept.rows[i];
    }
    self->kept.count = count;
    return EVTOK_OK;
}

static evtok_status refuse_cell(evt_context *ctx, const loader *self, size_t i, size_t take,
                                const char *fault) {
    evt_str text = self->cells.texts[i];
    return EVT_FAIL(ctx, EVTOK_INVALID, "%s, column '%s': '%.*s' %s",
                    evt_file_place(self->piece.file, self->piece.numbers[self->kept.rows[i]]).text,
                    self->join->lookup->takes[take].there.name, evt_str_shown(text), text.data,
                    fault);
}

static evtok_status refuse_repeat(evt_context *ctx, const loader *self, size_t i, size_t take,
                                  evt_str earlier) {
    char fault[480];
    (void)snprintf(fault, sizeof fault, "differs from '%.*s' in an earlier row with the key %s; %s",
                   evt_str_shown(earlier), earlier.data,
                   evt_key_spell(evt_table_key(&self->join->rows, self->rows[i])).text,
                   self->join->keys ? "a lookup needs one row for each key, so add a column to its "
                                      "`key`, or give it a `where`"
                                    : "an entity can be in only one split");
    return refuse_cell(ctx, self, i, take, fault);
}

static evtok_status add_cells(evt_context *ctx, loader *self, size_t take) {
    evt_join *join = self->join;
    EVT_TRY(
        evt_piece_fetch(ctx, &self->piece, join->lookup->n_keys + take, &self->kept, &self->cells));
    EVT_TRY(evt_vector_spell(ctx, &self->cells, &self->piece.texts));
    /* These are names of splits. What a lookup takes is normalized later, if its role asks. */
    if (!join->keys) EVT_TRY(evt_piece_normalize(ctx, &self->piece, &self->cells));
    for (size_t i = 0; i < self->kept.count; i++) {
        evt_str text = self->cells.texts[i];
        evt_str *cell = (evt_str *)join->cells.data + self->rows[i] * join->lookup->n_takes + take;
        if (self->repeated[i] && evt_str_equal(*cell, text)) continue;
        if (self->repeated[i]) return refuse_repeat(ctx, self, i, take, *cell);
        if (evt_utf8_valid_size(text) < text.size)
            return refuse_cell(ctx, self, i, take, "is not UTF-8 text");
        *cell = (evt_str){evt_arena_copy(ctx, &join->texts, text), text.size};
        if (!cell->data) return EVTOK_NO_MEMORY;
        join->text_size += text.size;
    }
    return EVTOK_OK;
}

static evtok_status load(evt_context *ctx, loader *self, const evt_file *file) {
    const evt_lookup *lookup = self->join->lookup;
    self->key_terms = evt_alloc(ctx, lookup->n_keys, sizeof *self->key_terms);
    if (!self->key_terms) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < lookup->n_keys; i++)
        self->key_terms[i] = file->layout->uses[i].term;
    for (size_t i = 0; i < lookup->n_takes; i++) {
        evt_kind kind = evt_term_type(&file->layout->uses[lookup->n_keys + i].term, file).kind;
        self->join->kinds[i] = evt_common_kind(self->join->kinds[i], kind);
    }
    if (evt_file_is_stored_table(file)) {
        EVT_TRY(evt_file_open_table(ctx, &self->table, file));
    }
    EVT_TRY(evt_cursor_open(ctx, &self->cursor,
                            &(evt_part){file, 0, file->n_groups, .first_row = 1}, &self->table,
                            PIECE_SIZE));
    for (;;) {
        bool found;
        EVT_TRY(evt_piece_next(ctx, self->cursor, &self->piece, &found));
        if (!found) return EVTOK_OK;
        EVT_TRY(evt_piece_shape(ctx, &self->piece, &self->kept));
        EVT_TRY(add_keys(ctx, self));
        for (size_t take = 0; take < lookup->n_takes; take++)
            EVT_TRY(add_cells(ctx, self, take));
    }
}

evtok_status evt_join_load(evt_context *ctx, evt_join *join, const evt_file *file) {
    if (evt_file_is_empty(file)) return EVTOK_OK;
    if (evt_file_is_delimited(file)) join->delimiter = file->csv.dialect.delimiter;
    loader *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->join = join;
    evtok_status status = load(ctx, self, file);
    evt_piece_free(&self->piece);
    evt_cursor_close(self->cursor);
    evt_backend_close_table(ctx, &self->table);
    evt_free(self->key_terms);
    evt_free(self);
    if (file->given) evt_pieces_rewind(&file->given->pieces);
    if (status != EVTOK_NO_MEMORY) return status;
    return EVT_FAIL(ctx, status, "holding the table '%s' in memory: %s", file->path,
                    ctx->error.message);
}

typedef struct {
    const evt_join *largest;
    size_t largest_size, total;
} join_sizes;

static void weigh(join_sizes *sizes, const evt_join *join) {
    size_t size = evt_table_footprint(&join->rows) + join->cells.capacity + join->text_size;
    if (size > sizes->largest_size) sizes->largest = join;
    sizes->largest_size = evt_max(sizes->largest_size, size);
    sizes->total += size;
}

void evt_explain_large_joins(evt_context *ctx, const evt_layouts *layouts) {
    if (!ctx->memory || ctx->memory->cap == 0 || !layouts->sources) return;
    join_sizes sizes = {0};
    weigh(&sizes, &layouts->splits);
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        for (size_t j = 0; layout->joins && j < layout->source->n_lookups; j++)
            weigh(&sizes, &layout->joins[j]);
    }
    if (!sizes.largest || sizes.total < ctx->memory->cap / 2) return;
    const evt_source *table = sizes.largest->lookup->table;
    evt_set_error(ctx,
                  "the table '%s' is held in memory, and its %s or more rows are too many for the "
                  "memory cap of %s; keep fewer with `where`, or raise --memory",
                  table->n_paths == 1 ? table->paths[0] : table->name,
                  evt_count(sizes.largest->rows.count).text, evt_size(ctx->memory->cap).text);
}
