#include "pipeline/part_queue.h"

#include "store/backend.h"

/* A part gets one more worker for each this many bytes. Smaller parts have too few pieces to
 * share. */
#define SHARED_FROM_BYTES (256 * EVT_KIB)

/* The assumed compression ratio of text files. It affects only the progress that is shown. */
#define COMPRESSION_RATIO 5

typedef struct {
    pthread_mutex_t lock;
    evtok_table table;
    size_t parts_left;
} open_file;

typedef struct {
    evt_part part;
    int64_t size, unreported; /* Its share of its file's bytes. */
    int64_t rows;             /* 0 where that is not known. */

    pthread_mutex_t lock;
    evt_cursor *cursor;
    size_t users;
    bool ended;
} entry;

struct evt_part_queue {
    size_t piece_size;
    const evt_scratch *scratch;
    const evt_file *first_file; /* Of the set. */
    open_file *files;
    size_t n_files;
    EVT_BUFFER_OF(entry) queue;
    EVT_BUFFER_OF(size_t) tasks; /* The index of each one's entry. */
};

evtok_status evt_list_parts(evt_context *ctx, evt_parts *parts, const evt_file *file) {
    if (evt_file_is_empty(file)) return EVTOK_OK;
    evt_sized_part next = {{file, 0, file->n_groups, .first_row = 1}, .size = file->size};
    if (!file->group_rows) return EVT_APPEND(ctx, *parts, next);
    int64_t first_row = 1;
    for (int64_t group = 0; group < file->n_groups; first_row += file->group_rows[group++]) {
        next = (evt_sized_part){{file, group, 1, .first_row = first_row},
                                file->size / file->n_groups,
                                file->group_rows[group]};
        if (next.rows > 0) EVT_TRY(EVT_APPEND(ctx, *parts, next));
    }
    return EVTOK_OK;
}

static open_file *file_of(const evt_part_queue *queue, const entry *own) {
    return &queue->files[own->part.file - queue->first_file];
}

static evtok_status add_entries(evt_context *ctx, evt_part_queue *self, const evt_parts *parts) {
    for (size_t i = 0; i < EVT_N_ITEMS(*parts); i++) {
        evt_sized_part sized = parts->data[i];
        entry next = {sized.part, sized.size, sized.size, sized.rows,
                      .lock = PTHREAD_MUTEX_INITIALIZER};
        EVT_TRY(EVT_APPEND(ctx, self->queue, next));
        file_of(self, &next)->parts_left++;
    }
    return EVTOK_OK;
}

static evtok_status add_all(evt_context *ctx, evt_part_queue *self, const evt_file_set *file_set) {
    evt_parts all = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < file_set->n_files; i++)
        status = evt_list_parts(ctx, &all, &file_set->files[i]);
    if (status == EVTOK_OK) status = add_entries(ctx, self, &all);
    evt_buffer_free(&all.bytes);
    return status;
}

static evtok_status plan(evt_context *ctx, evt_part_queue *self, const evt_file_set *file_set,
                         const evt_parts *parts, size_t n_workers) {
    self->first_file = file_set->files;
    self->files = evt_alloc(ctx, file_set->n_files, sizeof *self->files);
    if (!self->files) return EVTOK_NO_MEMORY;
    for (; self->n_files < file_set->n_files; self->n_files++)
        self->files[self->n_files] = (open_file){.lock = PTHREAD_MUTEX_INITIALIZER};
    EVT_TRY(parts ? add_entries(ctx, self, parts) : add_all(ctx, self, file_set));

    const entry *queue = self->queue.data;
    for (size_t turn = 0; turn < n_workers; turn++) {
        for (size_t i = 0; i < EVT_N_ITEMS(self->queue); i++) {
            bool small =
                !queue[i].part.file->given && (size_t)queue[i].size < turn * SHARED_FROM_BYTES;
            if (small) continue;
            EVT_TRY(EVT_APPEND(ctx, self->tasks, i));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_part_queue_new(evt_context *ctx, evt_part_queue **out,
                                const evt_file_set *file_set, const evt_parts *parts,
                                size_t n_workers, size_t piece_size, const evt_scratch *scratch) {
    *out = NULL;
    evt_part_queue *self = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    *self = (evt_part_queue){.piece_size = piece_size, .scratch = scratch};
    evtok_status status = plan(ctx, self, file_set, parts, n_workers);
    if (status == EVTOK_OK) {
        *out = self;
    } else {
        evt_part_queue_free(ctx, self);
    }
    return status;
}

void evt_part_queue_free(const evt_context *ctx, evt_part_queue *queue) {
    if (!queue) return;
    entry *all = queue->queue.data;
    for (size_t i = 0; i < EVT_N_ITEMS(queue->queue); i++) {
        evt_cursor_close(all[i].cursor);
        pthread_mutex_destroy(&all[i].lock);
    }
    for (size_t i = 0; i < queue->n_files; i++) {
        evt_backend_close_table(ctx, &queue->files[i].table);
        pthread_mutex_destroy(&queue->files[i].lock);
    }
    evt_buffer_free(&queue->queue.bytes);
    evt_buffer_free(&queue->tasks.bytes);
    evt_free(queue->files);
    evt_free(queue);
}

size_t evt_part_queue_tasks(const evt_part_queue *queue) {
    return EVT_N_ITEMS(queue->tasks);
}

static entry *entry_of(const evt_part_queue *queue, size_t task) {
    return queue->queue.data + queue->tasks.data[task];
}

void evt_part_queue_join(evt_part_queue *queue, size_t task) {
    entry *own = entry_of(queue, task);
    pthread_mutex_lock(&own->lock);
    own->users++;
    pthread_mutex_unlock(&own->lock);
}

static evtok_status open_table(evt_context *ctx, evtok_table *table, const evt_file *file) {
    EVT_TRY(evt_file_open_table(ctx, table, file));
    if (table->n_groups == file->n_groups && (size_t)table->schema->n_children == file->n_columns) {
        return EVTOK_OK;
    }
    evt_backend_close_table(ctx, table);
    return EVT_FAIL(ctx, EVTOK_IO, "'%s' changed while it was being read", file->path);
}

static evtok_status open_cursor(evt_context *ctx, const evt_part_queue *queue, entry *own) {
    const evt_file *file = own->part.file;
    open_file *shared = file_of(queue, own);
    evtok_status status = EVTOK_OK;
    pthread_mutex_lock(&shared->lock);
    if (evt_file_is_stored_table(file) && !shared->table.schema)
        status = open_table(ctx, &shared->table, file);
    pthread_mutex_unlock(&shared->lock);
    EVT_TRY(status);
    return evt_cursor_open_wide(ctx, &own->cursor, &own->part, &shared->table, queue->piece_size,
                                (evt_wide_reading){.scratch = queue->scratch});
}

static void close_cursor(const evt_context *ctx, const evt_part_queue *queue, entry *own) {
    evt_cursor_close(own->cursor);
    own->cursor = NULL;
    open_file *shared = file_of(queue, own);
    pthread_mutex_lock(&shared->lock);
    if (--shared->parts_left == 0) evt_backend_close_table(ctx, &shared->table);
    pthread_mutex_unlock(&shared->lock);
}

static int64_t take_progress(entry *own, const evt_piece *piece) {
    const evt_file *file = own->part.file;
    int64_t size = 0;
    if (own->ended) {
        size = own->unreported;
    } else if (evt_file_is_text(file)) {
        size =
            (int64_t)piece->text.size / (file->codec == EVTOK_CODEC_NONE ? 1 : COMPRESSION_RATIO);
    } else if (own->rows > 0) {
        size = (int64_t)((double)own->size * (double)piece->array.length / (double)own->rows);
    }
    size = size < own->unreported ? size : own->unreported;
    own->unreported -= size;
    return size;
}

evtok_status evt_part_queue_next(evt_context *ctx, evt_part_queue *queue, size_t task,
                                 evt_piece *piece, bool *found, int64_t *progress) {
    entry *own = entry_of(queue, task);
    evt_piece_begin(piece, own->part.file);
    *found = false;
    evtok_status status = EVTOK_OK;
    pthread_mutex_lock(&own->lock);
    if (!own->ended && !own->cursor) status = open_cursor(ctx, queue, own);
    if (!own->ended && status == EVTOK_OK) status = evt_cursor_next(ctx, own->cursor, piece, found);
    own->ended = !*found;
    *progress = take_progress(own, piece);
    if (own->ended && --own->users == 0 && own->cursor) close_cursor(ctx, queue, own);
    pthread_mutex_unlock(&own->lock);
    return status;
}
