#include "arrow/pieces.h"

#include "arrow/stream.h"

typedef struct {
    struct ArrowArray array;
    atomic_size_t users;
} shared_batch;

static void let_go(shared_batch *batch) {
    if (!batch || --batch->users > 0) return;
    evt_array_release(&batch->array);
    evt_free(batch);
}

static void release_piece(struct ArrowArray *piece) {
    let_go(piece->private_data);
    piece->release = NULL;
}

static shared_batch **batches_of(const evt_pieces *pieces) {
    return (shared_batch **)pieces->batches.data;
}

static size_t count_batches(const evt_pieces *pieces) {
    return pieces->batches.size / sizeof(shared_batch *);
}

static evtok_status take_batch(evt_context *ctx, evt_pieces *pieces) {
    if (!pieces->keeping) pieces->batches.size = pieces->current = 0;
    EVT_TRY(evt_check_cancel(ctx));
    EVT_TRY(evt_buffer_reserve(ctx, &pieces->batches, sizeof(shared_batch *)));
    shared_batch *batch = evt_alloc(ctx, 1, sizeof *batch);
    if (!batch) return EVTOK_NO_MEMORY;
    atomic_init(&batch->users, 1);
    evtok_status status = evt_stream_next(ctx, pieces->stream, &batch->array, pieces->name);
    pieces->ended = !batch->array.release;
    if (!pieces->ended && batch->array.length > 0) {
        return evt_buffer_append(ctx, &pieces->batches, (void *)&batch, sizeof(shared_batch *));
    }
    let_go(batch);
    return status;
}

evtok_status evt_pieces_next(evt_context *ctx, evt_pieces *pieces, int64_t max_rows,
                             struct ArrowArray *out) {
    *out = (struct ArrowArray){0};
    while (pieces->current == count_batches(pieces)) {
        if (pieces->ended) return EVTOK_OK;
        EVT_TRY(take_batch(ctx, pieces));
    }
    shared_batch **batch = &batches_of(pieces)[pieces->current];
    int64_t left = (*batch)->array.length - pieces->start;
    *out = (*batch)->array;
    out->offset += pieces->start;
    out->length = left < max_rows ? left : max_rows;
    out->null_count = out->null_count == 0 ? 0 : -1;
    out->release = release_piece;
    out->private_data = *batch;
    (*batch)->users++;

    pieces->start += out->length;
    if (out->length < left) return EVTOK_OK;
    pieces->start = 0;
    pieces->current++;
    if (!pieces->keeping) {
        let_go(*batch);
        *batch = NULL;
    }
    return EVTOK_OK;
}

void evt_pieces_rewind(evt_pieces *pieces) {
    pieces->current = 0;
    pieces->start = 0;
}

void evt_pieces_free(evt_pieces *pieces) {
    for (size_t i = 0; i < count_batches(pieces); i++)
        let_go(batches_of(pieces)[i]);
    evt_buffer_free(&pieces->batches);
    pieces->current = 0;
}
