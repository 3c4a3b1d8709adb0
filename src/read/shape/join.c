#include "read/shape/join.h"

#include <stdio.h>

#include "base/advised_cap.h"
#include "base/utf8.h"
#include "read/plan/key.h"
#include "read/plan/term_type.h"
#include "read/shape/several.h"
#include "read/shape/split_table.h"
#include "read/shape/table_rows.h"
#include "text/packed_values.h"

/* What a row takes in the table of keys beside its key, just as that has grown. */
#define KEY_OVERHEAD 58

/* Beside the tables, a build needs about the smallest cap. */
#define ROOM_FOR_THE_REST (64 * EVT_MIB)

typedef struct {
    evt_join *join;
    uint32_t numbers[EVT_VECTOR];
    bool repeated[EVT_VECTOR];
} loader;

static evtok_status add_keys(evt_context *ctx, loader *self, const evt_table_rows *rows) {
    evt_join *join = self->join;
    size_t row_size = join->lookup->n_takes * sizeof(evt_str);
    for (size_t i = 0; i < rows->kept.count; i++) {
        uint32_t known = join->rows.count;
        EVT_TRY(evt_table_add(ctx, &join->rows, rows->keys[i], &self->numbers[i]));
        self->repeated[i] = self->numbers[i] < known;
        if (!self->repeated[i] && !evt_buffer_extend(ctx, &join->cells, row_size))
            return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

static evtok_status refuse_repeat(evt_context *ctx, const evt_table_rows *rows, size_t i,
                                  size_t take, evt_str earlier) {
    char fault[480];
    (void)snprintf(fault, sizeof fault,
                   "differs from '%.*s' in an earlier row with the key %s; a lookup needs one row "
                   "for each key, so add a column to its `key`, or give it a `where`",
                   evt_str_shown(earlier), earlier.data, evt_key_spell(rows->keys[i]).text);
    return evt_table_rows_refuse(ctx, rows, i, take, fault);
}

static evtok_status add_cells(evt_context *ctx, const loader *self, const evt_table_rows *rows,
                              size_t take) {
    evt_join *join = self->join;
    for (size_t i = 0; i < rows->kept.count; i++) {
        evt_str text = rows->cells.texts[i];
        evt_str *cell =
            (evt_str *)join->cells.data + self->numbers[i] * join->lookup->n_takes + take;
        if (self->repeated[i] && evt_str_equal(*cell, text)) continue;
        if (self->repeated[i]) return refuse_repeat(ctx, rows, i, take, *cell);
        if (evt_utf8_valid_size(text) < text.size)
            return evt_table_rows_refuse(ctx, rows, i, take, "is not UTF-8 text");
        *cell = (evt_str){evt_arena_copy(ctx, &join->texts, text), text.size};
        if (!cell->data) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

/* A table that reaches the cap is only measured from there on, to say which cap would do. */
static evtok_status drop_at_cap(evt_context *ctx, loader *self, evtok_status status) {
    if (status != EVTOK_NO_MEMORY || ctx->cause != EVT_CAUSE_CAP_REACHED) return status;
    evt_table_free(&self->join->rows);
    evt_buffer_free(&self->join->cells);
    evt_arena_free(&self->join->texts);
    self->join->dropped = true;
    return EVTOK_OK;
}

static evtok_status add_rows(evt_context *ctx, void *state, evt_table_rows *rows) {
    loader *self = state;
    evt_join *join = self->join;
    if (!join->dropped) EVT_TRY(drop_at_cap(ctx, self, add_keys(ctx, self, rows)));
    for (size_t take = 0; take < join->lookup->n_takes; take++) {
        EVT_TRY(evt_table_rows_take(ctx, rows, take));
        if (!join->dropped) EVT_TRY(drop_at_cap(ctx, self, add_cells(ctx, self, rows, take)));
        for (size_t i = 0; i < rows->kept.count; i++) {
            if (!join->dropped && self->repeated[i]) continue;
            join->size += (sizeof(evt_str) + rows->cells.texts[i].size + 8) / 4 * 5;
        }
    }
    for (size_t i = 0; i < rows->kept.count; i++) {
        if (!join->dropped && self->repeated[i]) continue;
        join->size += KEY_OVERHEAD + rows->keys[i].size / 4 * 5;
        join->n_rows++;
    }
    return EVTOK_OK;
}

static evtok_status add_parents(evt_context *ctx, void *hierarchy, evt_table_rows *rows) {
    evt_str parents[EVT_VECTOR];
    EVT_TRY(evt_piece_fetch_several(ctx, &rows->piece, rows->lookup->n_keys + 1, NULL, &rows->kept,
                                    &rows->cells, parents));
    EVT_TRY(evt_table_rows_take(ctx, rows, 0));
    EVT_TRY(evt_piece_normalize(ctx, &rows->piece, &rows->cells));
    for (size_t i = 0; i < rows->kept.count; i++) {
        evt_parent_link link = {.child = rows->cells.texts[i]};
        if (evt_utf8_valid_size(link.child) < link.child.size)
            return evt_table_rows_refuse(ctx, rows, i, 0, "is not UTF-8 text");
        while (link.child.size > 0 && evt_next_packed_value(&parents[i], &link.parent))
            EVT_TRY(evt_hierarchy_add(ctx, hierarchy, link));
    }
    return EVTOK_OK;
}

evtok_status evt_join_load(evt_context *ctx, evt_join *join, const evt_file *file) {
    if (evt_file_is_empty(file)) return EVTOK_OK;
    if (join->split_table) return evt_split_table_load(ctx, join->split_table, file);
    if (evt_file_is_delimited(file)) join->delimiter = file->csv.dialect.delimiter;
    const evt_lookup *lookup = join->lookup;
    for (size_t i = 0; i < lookup->n_takes; i++) {
        evt_kind kind = evt_term_type(&file->layout->uses[lookup->n_keys + i].term, file).kind;
        join->kinds[i] = evt_common_kind(join->kinds[i], kind);
    }
    loader self = {.join = join};
    evtok_status status = join->hierarchy
                              ? evt_visit_table(ctx, lookup, file, add_parents, join->hierarchy)
                              : evt_visit_table(ctx, lookup, file, add_rows, &self);
    if (status != EVTOK_NO_MEMORY) return status;
    return EVT_FAIL(ctx, status, "holding the table '%s' in memory: %s", file->path,
                    ctx->error.message);
}

typedef struct {
    const evt_join *largest;
    size_t total;
    bool dropped;
} join_sizes;

static join_sizes weigh_joins(const evt_layouts *layouts) {
    join_sizes sizes = {0};
    for (size_t i = 0; layouts->sources && i < layouts->spec->n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        for (size_t j = 0; layout->joins && j < layout->source->n_lookups; j++) {
            const evt_join *join = &layout->joins[j];
            if (join->size > (sizes.largest ? sizes.largest->size : 0)) sizes.largest = join;
            sizes.total += join->size;
            sizes.dropped |= join->dropped;
        }
    }
    return sizes;
}

static evtok_status refuse_joins(evt_context *ctx, join_sizes sizes) {
    const evt_source *table = sizes.largest->lookup->table;
    /* Statistics and buffers take a share of any cap. */
    size_t advised = (sizes.total + ROOM_FOR_THE_REST) / 2 * 3;
    return EVT_FAIL(ctx, EVTOK_NO_MEMORY,
                    "the table '%s' is held in memory, and its %s rows are too many for the memory "
                    "cap of %s; keep fewer with `where`, or pass --memory %s",
                    table->n_paths == 1 ? table->paths[0] : table->name,
                    evt_count(sizes.largest->n_rows).text, evt_size(evt_memory_cap(ctx)).text,
                    evt_advised_cap(ctx, advised).text);
}

evtok_status evt_check_joins(evt_context *ctx, const evt_layouts *layouts) {
    join_sizes sizes = weigh_joins(layouts);
    return sizes.largest && sizes.dropped ? refuse_joins(ctx, sizes) : EVTOK_OK;
}

void evt_explain_large_joins(evt_context *ctx, const evt_layouts *layouts) {
    join_sizes sizes = weigh_joins(layouts);
    if (sizes.largest && sizes.total >= evt_memory_cap(ctx) / 2) refuse_joins(ctx, sizes);
}
