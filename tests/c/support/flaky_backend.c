/* Workers call these too, and cmocka's checks are for the main thread, so a surprise aborts. */
#include "support/flaky_backend.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "dataset/ipc/borrow.h"
#include "pipeline/result.h"
#include "store/listing.h"
#include "store/local.h"
#include "support/arrow_view.h"
#include "support/sample_rows.h"

static void require(bool condition) {
    if (!condition) abort();
}

static bool should_fail(flaky_backend *self) {
    return ++self->calls == self->fail_at;
}

static evtok_status answer(flaky_backend *self, evtok_error *error) {
    if (!should_fail(self)) return EVTOK_OK;
    (void)snprintf(error->message, sizeof error->message, FLAKY_MESSAGE);
    return EVTOK_IO;
}

static const char *local(const char *path) {
    size_t size = strlen(FLAKY_BUCKET);
    return strncmp(path, FLAKY_BUCKET, size) == 0 ? path + size : path;
}

/* ---- Files ---- */

static evtok_status open_input(void *state, void **input, const char *path, evtok_codec codec,
                               evtok_error *error) {
    flaky_backend *self = state;
    EVT_TRY(answer(self, error));
    *input = fopen(local(path), "rb");
    if (!*input) return EVTOK_NOT_FOUND;
    self->open_handles++;
    if (codec != EVTOK_CODEC_NONE)
        require(fseek(*input, sizeof FLAKY_GZIP_MARK - 1, SEEK_SET) == 0);
    return EVTOK_OK;
}

static evtok_status read_input(void *state, void *input, void *buffer, size_t size, size_t *got,
                               evtok_error *error) {
    *got = fread(buffer, 1, size, input);
    return answer(state, error);
}

static evtok_status seek_input(void *state, void *input, int64_t offset, evtok_error *error) {
    require(fseek(input, (long)offset, SEEK_SET) == 0);
    return answer(state, error);
}

void flaky_backend_allow_seeking(flaky_backend *self) {
    self->backend.seek_input = seek_input;
}

static void close_file(void *state, void *file) {
    flaky_backend *self = state;
    self->open_handles--;
    require(fclose(file) == 0);
}

static evtok_status open_output(void *state, void **output, const char *uri, evtok_error *error) {
    flaky_backend *self = state;
    EVT_TRY(answer(self, error));
    require(evt_local_make_parents(&(evt_context){0}, local(uri)) == EVTOK_OK);
    *output = fopen(local(uri), "wb");
    require(*output != NULL);
    self->open_handles++;
    return EVTOK_OK;
}

static evtok_status write_output(void *state, void *output, const void *data, size_t size,
                                 evtok_error *error) {
    evtok_status status = answer(state, error);
    size_t part = status == EVTOK_OK ? size : size / 2;
    require(fwrite(data, 1, part, output) == part);
    return status;
}

static evtok_status close_output(void *state, void *output, evtok_error *error) {
    close_file(state, output);
    return answer(state, error);
}

static evtok_status compress(void *state, void *out, size_t capacity, size_t *written,
                             const void *data, size_t size, evtok_error *error) {
    EVT_TRY(answer(state, error));
    return storing_backend.compress(NULL, out, capacity, written, data, size, error);
}

/* ---- Folders ---- */

static evtok_status visit_files(const char *folder, evtok_file_visitor visit, void *visitor) {
    evt_context ctx = {0};
    evt_local_entry entry;
    EVT_TRY(evt_local_stat(&ctx, &entry, folder));
    if (entry.kind != EVT_LOCAL_FOLDER) return EVTOK_OK;
    evt_buffer found = {0};
    evt_arena arena = {0};
    evtok_status status = evt_list_folder(&ctx, &found, &arena, folder);
    const evt_file_info *files = found.data;
    for (size_t i = 0; status == EVTOK_OK && i < found.size / sizeof *files; i++)
        status = visit(visitor, files[i].path + strlen(folder) + 1, files[i].size);
    evt_buffer_free(&found);
    evt_arena_free(&arena);
    return status;
}

static evtok_status list(void *state, const char *uri, evtok_file_visitor visit, void *visitor,
                         evtok_error *error) {
    EVT_TRY(answer(state, error));
    return visit_files(local(uri), visit, visitor);
}

static evtok_status note_folder(void *kind, const char *name, int64_t size) {
    (void)name;
    (void)size;
    *(evtok_entry_kind *)kind = EVTOK_FOLDER;
    return EVTOK_OK;
}

static evtok_status stat_file(void *state, evtok_entry_kind *kind, int64_t *size, const char *uri,
                              evtok_error *error) {
    EVT_TRY(answer(state, error));
    evt_local_entry entry;
    EVT_TRY(evt_local_stat(&(evt_context){0}, &entry, local(uri)));
    *kind = entry.kind == EVT_LOCAL_FILE ? EVTOK_FILE : EVTOK_NOTHING;
    *size = entry.size;
    return visit_files(local(uri), note_folder, kind);
}

static evtok_status move(void *state, const char *from, const char *to, evtok_error *error) {
    EVT_TRY(answer(state, error));
    EVT_TRY(evt_local_make_parents(&(evt_context){0}, local(to)));
    return rename(local(from), local(to)) == 0 ? EVTOK_OK : EVTOK_NOT_FOUND;
}

static evtok_status remove_file(void *state, const char *uri, evtok_error *error) {
    EVT_TRY(answer(state, error));
    evtok_entry_kind below = EVTOK_NOTHING;
    EVT_TRY(visit_files(local(uri), note_folder, &below));
    require(below == EVTOK_FOLDER || evt_local_remove_tree(local(uri)) == 0);
    return EVTOK_OK;
}

/* ---- Tables ---- */

/* A table, or a stream of some of its columns. */
typedef struct {
    flaky_backend *backend;
    evt_mapping mapping;
    evt_schema schema;
    evt_rows rows;
    arrow_view view;
    bool served;
    int users; /* Arrow lets a schema outlive its stream, so each of them counts as one. */
} table_handle;

static table_handle *new_handle(flaky_backend *self) {
    table_handle *handle = calloc(1, sizeof *handle);
    if (!handle) abort();
    handle->backend = self;
    handle->users = 1;
    self->open_handles++;
    return handle;
}

static void close_table(void *state, void *table) {
    flaky_backend *self = state;
    table_handle *handle = table;
    if (--handle->users > 0) return;
    self->open_handles--;
    evt_unmap(&handle->mapping);
    free(handle);
}

static void map_shard(table_handle *handle, const char *path) {
    evt_schema schema = *handle->backend->shard_schema;
    if (strstr(path, "aside")) evt_add_profile_columns(&schema); /* An append's new rows. */
    evt_context ctx = {0};
    evt_rows inside;
    require(evt_map_file(&ctx, &handle->mapping, path) == EVTOK_OK);
    require(evt_ipc_borrow(&ctx, &inside, &schema, handle->mapping, 0) == EVTOK_OK);
    evt_schema_outside(&handle->schema, &schema);
    evt_rows_outside(&handle->rows, &handle->schema, &inside);
}

static evtok_status open_table(void *state, evtok_table *table, const char *path,
                               evtok_table_format format, evtok_error *error) {
    flaky_backend *self = state;
    EVT_TRY(answer(self, error));
    table_handle *handle = new_handle(self);
    if (format == EVTOK_ARROW) {
        map_shard(handle, local(path));
    } else {
        handle->rows = *self->table;
    }
    arrow_view_of(&handle->view, &handle->rows, handle->rows.schema->count);
    *table = (evtok_table){handle, &handle->view.layout, 1, NULL, NULL};
    return EVTOK_OK;
}

static void release_schema(struct ArrowSchema *schema) {
    table_handle *handle = schema->private_data;
    close_table(handle->backend, handle);
    schema->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    table_handle *handle = stream->private_data;
    if (should_fail(handle->backend)) return EIO;
    *out = handle->view.layout;
    out->private_data = handle;
    out->release = release_schema;
    handle->users++;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    table_handle *handle = stream->private_data;
    if (should_fail(handle->backend)) return EIO;
    *out = handle->served ? (struct ArrowArray){0} : handle->view.batch;
    handle->served = true;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return FLAKY_MESSAGE;
}

static void release_stream(struct ArrowArrayStream *stream) {
    table_handle *handle = stream->private_data;
    close_table(handle->backend, handle);
    stream->release = NULL;
}

static struct ArrowArrayStream stream_of(table_handle *handle, size_t n_columns) {
    arrow_view_of(&handle->view, &handle->rows, n_columns);
    return (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, handle};
}

void flaky_stream(struct ArrowArrayStream *stream, flaky_backend *self, const evt_rows *rows) {
    table_handle *handle = new_handle(self);
    handle->rows = *rows;
    *stream = stream_of(handle, rows->schema->count);
}

static evtok_status read_table(void *state, struct ArrowArrayStream *stream, void *table,
                               const evtok_table_request *request, evtok_error *error) {
    EVT_TRY(answer(state, error));
    const evt_rows *all = &((const table_handle *)table)->rows;
    table_handle *handle = new_handle(state);
    handle->rows = (evt_rows){&handle->schema, .count = all->count};
    for (int64_t i = 0; i < request->n_columns; i++) {
        handle->schema.fields[i] = all->schema->fields[request->columns[i]];
        handle->rows.columns[i] = all->columns[request->columns[i]];
    }
    *stream = stream_of(handle, (size_t)request->n_columns);
    return EVTOK_OK;
}

void flaky_backend_init(flaky_backend *self) {
    *self = (flaky_backend){0};
    self->backend = (evtok_backend){.struct_size = sizeof(evtok_backend),
                                    .state = self,
                                    .open_input = open_input,
                                    .read_input = read_input,
                                    .close_input = close_file,
                                    .open_table = open_table,
                                    .read_table = read_table,
                                    .close_table = close_table,
                                    .compress = compress,
                                    .stat = stat_file,
                                    .list = list,
                                    .open_output = open_output,
                                    .write_output = write_output,
                                    .close_output = close_output,
                                    .move = move,
                                    .remove = remove_file};
}
