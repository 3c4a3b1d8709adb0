/* Checking a dataset's files against the sizes and checksums in its manifest. */
#include "base/hash.h"
#include "dataset/dataset.h"
#include "store/file.h"

/* A span of a file that has a checksum of its own. */
typedef struct {
    int64_t start, end;
    uint64_t checksum;
    const char *name; /* Of the checksum, for a message. */
} byte_range;

evtok_status evt_check_file_size(evt_context *ctx, const char *noun, const char *path,
                                 int64_t size) {
    evt_file_info info;
    EVT_TRY(evt_file_stat(ctx, &info, path));
    if (info.kind != EVT_FILE)
        return EVT_FAIL(ctx, EVTOK_INVALID, "the %s '%s' is missing", noun, path);
    if (info.size == size) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "the %s '%s' was %s or replaced: it has %s bytes, but the manifest has %s",
                    noun, path, info.size < size ? "truncated" : "altered",
                    evt_count(info.size).text, evt_count(size).text);
}

static evtok_status check_range(evt_context *ctx, const char *noun, const char *path,
                                evt_mapping file, byte_range range) {
    uint64_t found = 0;
    if (file.data) {
        /* The file may have shrunk between the check of its size and its mapping. */
        size_t end = evt_min((size_t)range.end, file.size);
        size_t start = evt_min((size_t)range.start, end);
        found = evt_hash(file.data + start, end - start, 0);
    } else {
        EVT_TRY(evt_file_hash(ctx, &found, path, (int64_t[]){range.start, range.end}, 1));
    }
    if (found == range.checksum) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "the %s '%s' was altered or replaced: %s is %s, but the manifest has %s", noun,
                    path, range.name, evt_hex(found).text, evt_hex(range.checksum).text);
}

evtok_status evt_dataset_check_file(evt_context *ctx, const evtok_dataset *dataset,
                                    const evt_file_entry *file) {
    evt_arena arena = {0};
    const char *path = NULL;
    const byte_range whole = {0, file->size, file->checksum, "its checksum"};
    evtok_status status = evt_dataset_file_path(ctx, &path, &arena, dataset, file->path);
    if (status == EVTOK_OK) status = evt_check_file_size(ctx, "file", path, file->size);
    if (status == EVTOK_OK) status = check_range(ctx, "file", path, (evt_mapping){0}, whole);
    evt_arena_free(&arena);
    return status;
}

evtok_status evt_shard_check_footer(evt_context *ctx, const evt_shard *shard) {
    const evt_shard_entry *entry = shard->entry;
    int64_t start = entry->groups[entry->n_groups - 1].end;
    const byte_range footer = {start, entry->size, entry->checksum,
                               start > 0 ? "its footer's checksum" : "its checksum"};
    return check_range(ctx, "shard", shard->path, shard->bytes, footer);
}

evtok_status evt_shard_check_bytes(evt_context *ctx, const evt_shard *shard, size_t group) {
    if (!evt_shard_has_byte_checksums(shard->entry)) return EVTOK_OK;
    const evt_group_entry *entry = &shard->entry->groups[group];
    const byte_range bytes = {group > 0 ? entry[-1].end : 0, entry->end, entry->checksum,
                              "a row group's checksum"};
    return check_range(ctx, "shard", shard->path, shard->bytes, bytes);
}
