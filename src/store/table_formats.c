#include "store/table_formats.h"

#include <sys/stat.h>

#include "store/callbacks.h"
#include "store/glob.h"
#include "store/path.h"

#define SNAPSHOT_SIZE 8192

typedef struct {
    const char *name;
    const char *log_folder;
    bool (*is_log_file)(evt_str name); /* NULL where the folder's name is proof enough. */
    bool readable;                     /* By a backend that has `list_lake`. */
    evtok_lake_format lake;
} table_format;

/* Many things have a folder named metadata. Iceberg's holds v3.metadata.json or
 * 00003-UUID.metadata.json, perhaps with .gz before or after the suffix. */
static bool is_iceberg_metadata(evt_str name) {
    return evt_glob_match(evt_str_of("v[0-9]*.metadata.json*"), name) ||
           evt_glob_match(evt_str_of("[0-9]*-*.metadata.json*"), name);
}

/* Delta and Hudi tables may also publish Iceberg's metadata, so that comes last. */
static const table_format formats[] = {
    {"a Delta", "_delta_log", NULL, true, EVTOK_DELTA},
    {"a Hudi", ".hoodie", .readable = false},
    {"an Iceberg", "metadata", is_iceberg_metadata, true, EVTOK_ICEBERG},
};

typedef struct {
    evt_table *checked;
    const evt_snapshot *snapshot;
    evt_arena arena;
} checker;

/* `snapshot` holds all that is below `log`, or is NULL for the local disk. */
static evtok_status find_log(evt_context *ctx, bool *found, evt_arena *arena,
                             const table_format *format, const evt_snapshot *snapshot,
                             const char *log) {
    evt_local_entry folder = {0};
    if (snapshot) {
        folder = evt_snapshot_stat(snapshot, log);
    } else {
        EVT_TRY(evt_local_stat(ctx, &folder, log));
    }
    if (folder.kind != EVT_LOCAL_FOLDER) return EVTOK_OK;
    *found = !format->is_log_file;
    if (*found) return EVTOK_OK;

    EVT_BUFFER_OF(evt_local_entry) list = {0};
    evtok_status status = snapshot ? evt_snapshot_list(ctx, &list.bytes, arena, snapshot, log)
                                   : evt_local_list(ctx, &list.bytes, arena, log);
    const evt_local_entry *entries = list.data;
    for (size_t i = 0; !*found && i < EVT_N_ITEMS(list); i++)
        *found = format->is_log_file(evt_str_of(evt_path_name(entries[i].path)));
    evt_buffer_free(&list.bytes);
    return status;
}

static evtok_status has_format(evt_context *ctx, bool *found, checker *self, const char *folder,
                               const table_format *format) {
    const char *log = evt_path_join(ctx, &self->arena, folder, format->log_folder);
    if (!log) return EVTOK_NO_MEMORY;
    const evt_snapshot *snapshot = self->snapshot;
    evt_snapshot own = {0};
    evtok_status status = EVTOK_OK;
    if (evt_path_is_uri(folder) && (!snapshot || strlen(folder) < strlen(snapshot->root))) {
        status = evt_snapshot_take(ctx, &own, log);
        snapshot = &own;
    }
    if (status == EVTOK_OK) status = find_log(ctx, found, &self->arena, format, snapshot, log);
    evt_snapshot_free(&own);
    /* A user may well have the right to read the data, and none to look at what is above it. */
    return status == EVTOK_NO_MEMORY || status == EVTOK_CANCELLED ? status : EVTOK_OK;
}

/* NULL if the folder is no table. */
static evtok_status find_format(evt_context *ctx, const table_format **out, checker *self,
                                const char *folder) {
    *out = NULL;
    for (size_t i = 0; !*out && i < EVT_COUNT_OF(formats); i++) {
        bool found = false;
        EVT_TRY(has_format(ctx, &found, self, folder, &formats[i]));
        if (found) *out = &formats[i];
    }
    return EVTOK_OK;
}

static bool reads_lakes(evtok_backend backend) {
    return backend.list_lake && backend.open_lake_file;
}

static evtok_status check_folder(evt_context *ctx, checker *self, const char *folder) {
    const table_format *format;
    EVT_TRY(find_format(ctx, &format, self, folder));
    if (!format) return EVTOK_OK;
    const char *advice = "export the table to plain Parquet outside that folder, or in Python "
                         "pass it as a table in memory";
    if (format->readable && reads_lakes(evt_backend_of(ctx))) {
        advice = "give the table's own folder as a source's `path`, with any filter under "
                 "`where`, or pass it as a table in memory";
    } else if (format->readable) {
        advice = "read it with the command that pip installs, with the extra `delta` or "
                 "`iceberg`, or export it to plain Parquet outside that folder";
    }
    return EVT_FAIL(
        ctx, EVTOK_INVALID,
        "'%s' is %s table, whose files also hold rows that were replaced or deleted; %s", folder,
        format->name, advice);
}

/* Whether taking the last name off `path` gives the folder that holds it. */
static bool names_its_folder(const char *path) {
    evt_str name = evt_str_of(evt_path_name(path));
    return name.size > 0 && !evt_str_is(name, ".") && !evt_str_is(name, "..");
}

/* Check `folder` and those above it, both as they are written and as links lead to them. */
static evtok_status check_upwards(evt_context *ctx, checker *self, const char *folder) {
    if (!folder) return EVTOK_NO_MEMORY;
    bool is_uri = evt_path_is_uri(folder);
    if (is_uri && !*evt_path_name(folder)) return EVTOK_OK; /* Only the scheme is left. */
    uint32_t known = self->checked->count, index;
    EVT_TRY(evt_table_add(ctx, self->checked, evt_str_of(folder), &index));
    if (index < known) return EVTOK_OK;

    EVT_TRY(check_folder(ctx, self, folder));
    if (names_its_folder(folder))
        EVT_TRY(check_upwards(ctx, self, evt_path_parent(ctx, &self->arena, folder)));
    if (is_uri) return EVTOK_OK;
    const char *resolved = NULL;
    EVT_TRY(evt_local_resolve(ctx, &resolved, &self->arena, folder));
    return check_upwards(ctx, self, resolved);
}

/* Workflow tools often stage a job's inputs as one link for each file. */
static evtok_status check_file(evt_context *ctx, checker *self, const char *file) {
    EVT_TRY(check_upwards(ctx, self, evt_path_parent(ctx, &self->arena, file)));
    struct stat facts;
    if (evt_path_is_uri(file) || lstat(file, &facts) != 0 || !S_ISLNK(facts.st_mode))
        return EVTOK_OK;
    EVT_TRY(evt_local_resolve(ctx, &file, &self->arena, file));
    return check_upwards(ctx, self, evt_path_parent(ctx, &self->arena, file));
}

evtok_status evt_refuse_table_formats(evt_context *ctx, evt_table *checked,
                                      const evt_snapshot *snapshot, const char *file) {
    checker self = {.checked = checked, .snapshot = snapshot};
    evtok_status status = check_file(ctx, &self, file);
    evt_arena_free(&self.arena);
    return status;
}

/* ---- Listing the live files ---- */

typedef struct {
    evt_context *ctx;
    evt_buffer *files;
    evt_arena *arena;
    const char *snapshot;
    evtok_status status; /* Of the visits, whose message the backend's must not replace. */
} collector;

static evtok_status add_live_file(void *visitor, const char *path, int64_t size) {
    collector *self = visitor;
    evt_file_info info = {evt_arena_copy(self->ctx, self->arena, evt_str_of(path)), EVT_FILE, size,
                          self->snapshot};
    self->status =
        info.path ? evt_buffer_append(self->ctx, self->files, &info, sizeof info) : EVTOK_NO_MEMORY;
    return self->status;
}

static evtok_status list_lake(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                              evtok_backend backend, const char *path, const table_format *format) {
    char *snapshot = evt_arena_alloc(ctx, arena, SNAPSHOT_SIZE, 1);
    if (!snapshot) return EVTOK_NO_MEMORY;
    collector self = {ctx, files, arena, snapshot, EVTOK_OK};
    evtok_error error = {{0}};
    evtok_status status = backend.list_lake(backend.state, snapshot, SNAPSHOT_SIZE - 1, path,
                                            format->lake, add_live_file, &self, &error);
    EVT_TRY(self.status);
    if (status == EVTOK_OK) return EVTOK_OK;
    return EVT_FAIL(ctx, status, "'%s' is %s table, which cannot be read: %s", path, format->name,
                    evt_backend_cause(&error));
}

evtok_status evt_list_lake_folder(evt_context *ctx, bool *found, evt_buffer *files,
                                  evt_arena *arena, const evt_snapshot *snapshot,
                                  const char *folder) {
    *found = false;
    evtok_backend backend = evt_backend_of(ctx);
    if (!reads_lakes(backend)) return EVTOK_OK;
    checker self = {.snapshot = snapshot};
    const table_format *format;
    evtok_status status = find_format(ctx, &format, &self, folder);
    evt_arena_free(&self.arena);
    *found = status == EVTOK_OK && format && format->readable;
    return *found ? list_lake(ctx, files, arena, backend, folder, format) : status;
}

evtok_status evt_list_lake_version(evt_context *ctx, bool *found, evt_buffer *files,
                                   evt_arena *arena, const char *file) {
    const table_format *iceberg = &formats[EVT_COUNT_OF(formats) - 1];
    evtok_backend backend = evt_backend_of(ctx);
    *found = reads_lakes(backend) && iceberg->is_log_file(evt_str_of(evt_path_name(file)));
    return *found ? list_lake(ctx, files, arena, backend, file, iceberg) : EVTOK_OK;
}
