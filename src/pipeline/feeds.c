#include "pipeline/feeds.h"

#include "store/backend.h"

/* A second worker pays off only at a part that has several pieces. */
#define SHARED_FROM_BYTES (256 * EVT_KIB)

/* How much larger text is taken to be once it is unpacked, for the progress alone. */
#define PACKING 5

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
} feed;

struct evt_feeds {
    size_t piece_size;
    open_file *files;
    size_t n_files;
    evt_buffer feeds; /* feed[] */
    evt_buffer tasks; /* size_t[]: the index of each one's feed. */
};

static evtok_status add_feed(evt_context *ctx, evt_feeds *self, evt_part part, int64_t rows,
                             int64_t size) {
    feed next = {part, size, size, rows, .lock = PTHREAD_MUTEX_INITIALIZER};
    return evt_buffer_append(ctx, &self->feeds, &next, sizeof next);
}

static evtok_status add_feeds(evt_context *ctx, evt_feeds *self, const evt_file *file) {
    if (evt_file_is_empty(file)) return EVTOK_OK;
    if (!file->group_rows) {
        return add_feed(ctx, self, (evt_part){file, 0, file->n_groups, 1}, 0, file->size);
    }
    int64_t first_row = 1;
    for (int64_t group = 0; group < file->n_groups; first_row += file->group_rows[group++]) {
        if (file->group_rows[group] == 0) continue;
        EVT_TRY(add_feed(ctx, self, (evt_part){file, group, 1, first_row}, file->group_rows[group],
                         file->size / file->n_groups));
    }
    return EVTOK_OK;
}

static uint64_t weight_of(const feed *own) {
    return (uint64_t)own->size / EVT_KIB + 1;
}

/* A part is in the share in which its middle lies. */
static void keep_share(evt_feeds *self, evt_portion share) {
    feed *feeds = self->feeds.data;
    size_t count = self->feeds.size / sizeof *feeds, kept = 0;
    uint64_t total = 0, before = 0;
    for (size_t i = 0; i < count; i++)
        total += weight_of(&feeds[i]);
    for (size_t i = 0; i < count; i++) {
        uint64_t middle = before + weight_of(&feeds[i]) / 2;
        before += weight_of(&feeds[i]);
        if (middle * share.count / evt_max(total, 1) != share.index) continue;
        self->files[feeds[i].part.file->index].parts_left++;
        feeds[kept++] = feeds[i];
    }
    self->feeds.size = kept * sizeof *feeds;
}

static evtok_status plan(evt_context *ctx, evt_feeds *self, const evt_survey *survey,
                         evt_portion share, size_t n_workers) {
    self->files = evt_alloc(ctx, survey->n_files, sizeof *self->files);
    if (!self->files) return EVTOK_NO_MEMORY;
    for (; self->n_files < survey->n_files; self->n_files++)
        self->files[self->n_files] = (open_file){.lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < survey->n_files; i++)
        EVT_TRY(add_feeds(ctx, self, &survey->files[i]));
    keep_share(self, share);

    const feed *feeds = self->feeds.data;
    for (size_t turn = 0; turn < n_workers; turn++) {
        for (size_t i = 0; i < self->feeds.size / sizeof *feeds; i++) {
            bool small =
                !feeds[i].part.file->given && (size_t)feeds[i].size < turn * SHARED_FROM_BYTES;
            if (small) continue;
            EVT_TRY(evt_buffer_append(ctx, &self->tasks, &i, sizeof i));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_feeds_new(evt_context *ctx, evt_feeds **out, const evt_survey *survey,
                           evt_portion share, size_t n_workers, size_t piece_size) {
    *out = NULL;
    evt_feeds *self = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    *self = (evt_feeds){.piece_size = piece_size};
    evtok_status status = plan(ctx, self, survey, share, n_workers);
    if (status == EVTOK_OK) {
        *out = self;
    } else {
        evt_feeds_free(ctx, self);
    }
    return status;
}

void evt_feeds_free(const evt_context *ctx, evt_feeds *feeds) {
    if (!feeds) return;
    feed *all = feeds->feeds.data;
    for (size_t i = 0; i < feeds->feeds.size / sizeof *all; i++) {
        evt_cursor_close(all[i].cursor);
        pthread_mutex_destroy(&all[i].lock);
    }
    for (size_t i = 0; i < feeds->n_files; i++) {
        evt_backend_close_table(ctx, &feeds->files[i].table);
        pthread_mutex_destroy(&feeds->files[i].lock);
    }
    evt_buffer_free(&feeds->feeds);
    evt_buffer_free(&feeds->tasks);
    evt_free(feeds->files);
    evt_free(feeds);
}

size_t evt_feeds_tasks(const evt_feeds *feeds) {
    return feeds->tasks.size / sizeof(size_t);
}

static feed *feed_of(const evt_feeds *feeds, size_t task) {
    return (feed *)feeds->feeds.data + ((const size_t *)feeds->tasks.data)[task];
}

void evt_feeds_join(evt_feeds *feeds, size_t task) {
    feed *own = feed_of(feeds, task);
    pthread_mutex_lock(&own->lock);
    own->users++;
    pthread_mutex_unlock(&own->lock);
}

static evtok_status open_table(evt_context *ctx, evtok_table *table, const evt_file *file) {
    EVT_TRY(evt_backend_open_table(ctx, table, file->path, evt_file_table_format(file)));
    if (table->n_groups == file->n_groups && (size_t)table->schema->n_children == file->n_columns) {
        return EVTOK_OK;
    }
    evt_backend_close_table(ctx, table);
    return EVT_FAIL(ctx, EVTOK_IO, "'%s' changed while it was being read", file->path);
}

static evtok_status open_cursor(evt_context *ctx, const evt_feeds *feeds, feed *own) {
    const evt_file *file = own->part.file;
    open_file *shared = &feeds->files[file->index];
    evtok_status status = EVTOK_OK;
    pthread_mutex_lock(&shared->lock);
    if (evt_file_is_stored_table(file) && !shared->table.schema)
        status = open_table(ctx, &shared->table, file);
    pthread_mutex_unlock(&shared->lock);
    EVT_TRY(status);
    return evt_cursor_open(ctx, &own->cursor, &own->part, &shared->table, feeds->piece_size);
}

static void close_cursor(const evt_context *ctx, const evt_feeds *feeds, feed *own) {
    evt_cursor_close(own->cursor);
    own->cursor = NULL;
    open_file *shared = &feeds->files[own->part.file->index];
    pthread_mutex_lock(&shared->lock);
    if (--shared->parts_left == 0) evt_backend_close_table(ctx, &shared->table);
    pthread_mutex_unlock(&shared->lock);
}

static int64_t take_progress(feed *own, const evt_batch *batch) {
    const evt_file *file = own->part.file;
    int64_t size = 0;
    if (own->ended) {
        size = own->unreported;
    } else if (evt_file_is_text(file)) {
        size = (int64_t)batch->text.size / (file->codec == EVTOK_CODEC_NONE ? 1 : PACKING);
    } else if (own->rows > 0) {
        size = (int64_t)((double)own->size * (double)batch->array.length / (double)own->rows);
    }
    size = size < own->unreported ? size : own->unreported;
    own->unreported -= size;
    return size;
}

evtok_status evt_feeds_next(evt_context *ctx, evt_feeds *feeds, size_t task, evt_batch *batch,
                            bool *found, int64_t *progress) {
    feed *own = feed_of(feeds, task);
    evt_batch_begin(batch, own->part.file);
    *found = false;
    evtok_status status = EVTOK_OK;
    pthread_mutex_lock(&own->lock);
    if (!own->ended && !own->cursor) status = open_cursor(ctx, feeds, own);
    if (!own->ended && status == EVTOK_OK) status = evt_cursor_next(ctx, own->cursor, batch, found);
    own->ended = !*found;
    *progress = take_progress(own, batch);
    if (own->ended && --own->users == 0 && own->cursor) close_cursor(ctx, feeds, own);
    pthread_mutex_unlock(&own->lock);
    return status;
}
