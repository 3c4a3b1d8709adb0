#include "pipeline/update/row_cursor.h"

#include "dataset/history.h"

static evtok_status hold(evt_context *ctx, evt_row_cursor *self, const evt_shard_entry *shard) {
    if (self->held == &shard->groups[self->group]) return EVTOK_OK;
    if (self->file.entry != shard) {
        evt_shard_close(ctx, &self->file);
        EVT_TRY(evt_shard_open(ctx, &self->file, self->dataset, self->shard));
    }
    EVT_TRY(evt_shard_read_to_copy(ctx, &self->rows, &self->flat, &self->file, self->group));
    self->held = &shard->groups[self->group];
    return EVTOK_OK;
}

/* Stop at the first row that is within the bounds, from the current one on. */
static evtok_status settle(evt_context *ctx, evt_row_cursor *self) {
    for (; self->shard < self->end_shard; self->shard++, self->group = 0) {
        const evt_shard_entry *shard = &self->dataset->manifest.shards[self->shard];
        for (; self->group < shard->n_groups; self->group++, self->at.row = self->flat_row = 0) {
            const evt_group_entry *entry = &shard->groups[self->group];
            if (entry->last_hash < self->lowest || entry->first_hash > self->highest) continue;
            EVT_TRY(hold(ctx, self, shard));
            for (; self->at.row < self->rows.count; self->at.row++) {
                self->key = evt_history_key(&self->rows, self->at.row);
                if (self->key.hash >= self->lowest && self->key.hash <= self->highest)
                    return EVTOK_OK;
            }
        }
    }
    self->at.rows = NULL;
    return EVTOK_OK;
}

evtok_status evt_row_cursor_rewind(evt_context *ctx, evt_row_cursor *cursor) {
    cursor->shard = cursor->first_shard;
    cursor->group = cursor->flat_row = 0;
    cursor->at = (evt_row_at){&cursor->rows, 0};
    return settle(ctx, cursor);
}

evtok_status evt_row_cursor_next(evt_context *ctx, evt_row_cursor *cursor) {
    cursor->flat_row += (size_t)evt_history_int(&cursor->rows, EVT_N_TOKENS, cursor->at.row++);
    return settle(ctx, cursor);
}

void evt_row_cursor_close(const evt_context *ctx, evt_row_cursor *cursor) {
    evt_shard_close(ctx, &cursor->file);
    evt_rows_free(&cursor->rows);
    evt_rows_free(&cursor->flat);
}
