#include "read/shape/split_table.h"

#include "base/utf8.h"
#include "read/plan/key.h"
#include "read/shape/evaluate.h"
#include "read/shape/table_rows.h"

evtok_status evt_split_table_new(evt_context *ctx, evt_split_table **out, const evt_lookup *lookup,
                                 evt_scratch *scratch) {
    *out = evt_alloc_zeroed(ctx, 1, sizeof **out);
    if (!*out) return EVTOK_NO_MEMORY;
    (*out)->lookup = lookup;
    return evt_split_index_new(ctx, &(*out)->index, scratch);
}

void evt_split_table_free(evt_split_table *table) {
    if (!table) return;
    evt_split_index_free(table->index);
    evt_buffer_free(&table->files.bytes);
    evt_arena_free(&table->arena);
    evt_free(table);
}

static evtok_status number_split(evt_context *ctx, evt_split_table *self,
                                 const evt_table_rows *rows, size_t i, uint8_t *number) {
    evt_str name = rows->cells.texts[i];
    for (*number = 0; *number < self->n_names; ++*number) {
        if (evt_str_equal(self->names[*number], name)) return EVTOK_OK;
    }
    if (evt_utf8_valid_size(name) < name.size)
        return evt_table_rows_refuse(ctx, rows, i, 0, "is not UTF-8 text");
    name.data = evt_arena_copy(ctx, &self->arena, name);
    if (!name.data) return EVTOK_NO_MEMORY;
    if (evt_add_split(ctx, self->sorted, &self->n_names, name, 1) != EVTOK_OK) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "the table '%s', column '%s': %s",
                        self->lookup->table->name, self->lookup->takes->there.name,
                        ctx->error.message);
    }
    self->names[*number] = name;
    return EVTOK_OK;
}

static void digest_row(evt_split_table *self, evt_entity entity, evt_str split) {
    /* Unlike an integer's own hash, this one cannot simply be run backwards. */
    uint64_t hash = evt_mix(entity.hash) + entity.hash;
    self->all.ids += hash;
    if (evt_str_is(split, "train")) self->all.training += hash;
    if (++self->all.rows == self->earlier_rows) self->earlier = self->all;
}

static evtok_status add_rows(evt_context *ctx, void *state, evt_table_rows *rows) {
    evt_split_table *self = state;
    uint64_t file = (uint64_t)(EVT_N_ITEMS(self->files) - 1) << EVT_ROW_BITS;
    EVT_TRY(evt_table_rows_take(ctx, rows, 0));
    EVT_TRY(evt_piece_normalize(ctx, &rows->piece, &rows->cells));
    for (size_t i = 0; i < rows->kept.count; i++) {
        uint8_t number = EVT_NOT_INDEXED;
        if (rows->cells.texts[i].size > 0) EVT_TRY(number_split(ctx, self, rows, i, &number));
        evt_entity entity = evt_key_first_cell(rows->keys[i]);
        digest_row(self, entity, rows->cells.texts[i]);
        EVT_TRY(evt_split_index_add(ctx, self->index, entity, number,
                                    file | (uint64_t)rows->piece.numbers[rows->kept.rows[i]]));
    }
    return EVTOK_OK;
}

evtok_status evt_split_table_load(evt_context *ctx, evt_split_table *table, const evt_file *file) {
    evt_file kept = {evt_arena_copy(ctx, &table->arena, evt_str_of(file->path)),
                     .format = file->format, .json = file->json};
    if (!kept.path) return EVTOK_NO_MEMORY;
    EVT_TRY(EVT_APPEND(ctx, table->files, kept));
    return evt_visit_table(ctx, table->lookup, file, add_rows, table);
}

static const char *name_of(const evt_split_table *self, uint8_t number) {
    return number == EVT_NOT_INDEXED ? "" : self->names[number].data;
}

evtok_status evt_split_table_seal(evt_context *ctx, evt_split_table *table) {
    evt_split_conflict conflict;
    EVT_TRY(evt_split_index_seal(ctx, table->index, &conflict));
    if (conflict.origin != UINT64_MAX) {
        const evt_file *file = &table->files.data[conflict.origin >> EVT_ROW_BITS];
        int64_t row = (int64_t)(conflict.origin & ((UINT64_C(1) << EVT_ROW_BITS) - 1));
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "%s, column '%s': '%s' differs from '%s' in an earlier row with the key "
                        "'%s'; an entity can be in only one split",
                        evt_file_place(file, row).text, table->lookup->takes->there.name,
                        name_of(table, conflict.split), name_of(table, conflict.earlier),
                        conflict.id);
    }
    for (size_t number = 0; number < table->n_names; number++) {
        while (table->sorted[table->positions[number]].name != table->names[number].data)
            table->positions[number]++;
    }
    if (table->n_names > 0) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "the table '%s' puts no entity in a split",
                    table->lookup->table->name);
}
