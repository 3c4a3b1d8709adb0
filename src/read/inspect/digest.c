#include "read/inspect/digest.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "store/file.h"
#include "store/path.h"
#include "store/version.h"

#define SMALL_FILE ((int64_t)EVT_MIB)
#define SPAN_SIZE ((int64_t)(8 * EVT_MIB))
#define BLOCK_SIZE ((int64_t)(64 * EVT_KIB))
#define N_BLOCKS 8
#define HASHER_SIZE (2 * EVT_MIB) /* What one thread needs. */

/* Equal files in the folders of two days, or of two runs, hold different rows. */
static uint64_t with_path_cells(uint64_t hash, const evt_file *file) {
    for (size_t i = 0; i < file->layout->n_inputs; i++) {
        const evt_input_binding *input = &file->inputs[i];
        if (input->column == EVT_IN_PATH)
            hash = evt_hash(input->value.data, input->value.size, hash);
    }
    return hash;
}

static evtok_status hash_start(evt_context *ctx, uint64_t *out, const evt_file *file,
                               int64_t size) {
    const int64_t span[] = {0, size < BLOCK_SIZE ? size : BLOCK_SIZE};
    EVT_TRY(evt_file_hash(ctx, out, file->path, span, 1));
    *out = with_path_cells(*out, file);
    return EVTOK_OK;
}

/* Fetching all of an object just to hash it could take longer than the build, which may need only a
 * few of its columns. The store's tag stands for the content, and a sample guards against a tag
 * that two objects share. *out is left alone if the store has no tags. */
static evtok_status hash_by_tag(evt_context *ctx, uint64_t *out, const evt_file *file) {
    evt_file_version version;
    EVT_TRY(evt_file_version_of(ctx, &version, file->path));
    if (version.tag == 0) return EVTOK_OK;
    int64_t spans[2 * N_BLOCKS];
    for (int64_t i = 0; i < N_BLOCKS; i++) {
        spans[2 * i] = (file->size - BLOCK_SIZE) * i / (N_BLOCKS - 1);
        spans[2 * i + 1] = spans[2 * i] + BLOCK_SIZE;
    }
    EVT_TRY(evt_file_hash(ctx, out, file->path, spans, N_BLOCKS));
    *out = evt_hash(&version.tag, sizeof version.tag, *out);
    return EVTOK_OK;
}

/* The checksum stays 0 if the file is to be hashed in spans. */
static evtok_status digest_file(evt_context *ctx, evt_input_digest *out, const evt_file *file) {
    const evt_source *source = file->layout->source;
    *out = (evt_input_digest){.source = source->name};
    if (file->given || evt_file_is_empty(file)) return EVTOK_OK;
    out->size = file->size;
    if (file->snapshot) { /* A table's log never gives two files one name. */
        const char *name = evt_path_name(file->path);
        out->checksum = evt_hash(name, strlen(name), 0);
        return EVTOK_OK;
    }
    if (file->size <= SMALL_FILE) {
        EVT_TRY(evt_file_hash(ctx, &out->checksum, file->path, (int64_t[]){0, file->size}, 1));
    } else if (evt_path_is_uri(file->path) && !source->profile) {
        EVT_TRY(hash_by_tag(ctx, &out->checksum, file));
    }
    if (out->checksum != 0) out->checksum = with_path_cells(out->checksum, file);
    if (source->profile || !evt_file_is_text(file)) return EVTOK_OK;
    out->head = out->checksum;
    return file->size > BLOCK_SIZE ? hash_start(ctx, &out->head, file, file->size) : EVTOK_OK;
}

typedef struct {
    evt_input_digest *digests;
    const evt_file *files;
} digesting;

static evtok_status run_task(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    const digesting *self = state;
    return digest_file(ctx, &self->digests[task], &self->files[task]);
}

static evtok_status list_spans(evt_context *ctx, evt_hashed_spans *spans, const evt_file *file,
                               size_t index) {
    /* A backend that cannot seek would read its way to each span. */
    int64_t step = evt_file_can_seek(ctx, file->path) ? SPAN_SIZE : file->size;
    for (int64_t start = 0; start < file->size; start += step) {
        int64_t end = file->size - start > step ? start + step : file->size;
        evt_hashed_span span = {index, file->path, .bounds = {start, end}};
        EVT_TRY(EVT_APPEND(ctx, *spans, span));
    }
    return EVTOK_OK;
}

evtok_status evt_digests_begin(evt_context *ctx, evt_input_digest *out, evt_hashed_spans *spans,
                               const evt_file_set *file_set) {
    digesting self = {out, file_set->files};
    evt_job job = {file_set->n_files, file_set->n_arenas, run_task, .state = &self};
    EVT_TRY(evt_job_run(ctx, &job));
    for (size_t i = 0; i < file_set->n_files; i++) {
        if (out[i].size == 0 || out[i].checksum != 0) continue;
        out[i].checksum = with_path_cells(0, &file_set->files[i]);
        EVT_TRY(list_spans(ctx, spans, &file_set->files[i], i));
    }
    return EVTOK_OK;
}

typedef struct {
    evt_hashed_span *spans;
    evt_meter meter;
} hashing;

static evtok_status hash_span(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    hashing *self = state;
    evt_hashed_span *span = &self->spans[task];
    self->meter.done++;
    return evt_file_hash(ctx, &span->hash, span->path, span->bounds, 1);
}

evtok_status evt_hash_spans(evt_context *ctx, const evt_hashed_spans *spans,
                            const evtok_options *options) {
    size_t count = EVT_N_ITEMS(*spans), room = evt_memory_left(ctx) / 2 / HASHER_SIZE;
    hashing self = {spans->data, {.step = "open", .total = (int64_t)count}};
    size_t n_workers = evt_max(evt_min(evt_min((size_t)options->threads, count), room), 1);
    return evt_job_run(ctx, &(evt_job){count, n_workers, hash_span, &self, .meter = &self.meter,
                                       .options = options});
}

void evt_digests_finish(evt_input_digest *digests, const evt_hashed_spans *spans) {
    for (size_t i = 0; i < EVT_N_ITEMS(*spans); i++) {
        uint64_t *checksum = &digests[spans->data[i].file].checksum;
        *checksum = evt_hash(&spans->data[i].hash, sizeof(uint64_t), *checksum);
    }
}

evtok_status evt_file_starts_like(evt_context *ctx, bool *out, const evt_file *file,
                                  const evt_input_digest *own, const evt_input_digest *earlier) {
    *out = own->head != 0 && own->head == earlier->head;
    if (own->head == 0 || earlier->head == 0 || earlier->size >= BLOCK_SIZE ||
        earlier->size >= own->size || file->codec != EVTOK_CODEC_NONE)
        return EVTOK_OK;
    /* Every file starts like one that had only a header, or only a bracket. */
    if (earlier->size <= (int64_t)file->csv.data_start + (int64_t)strlen("\xef\xbb\xbf\r\n"))
        return EVTOK_OK;
    uint64_t head;
    EVT_TRY(hash_start(ctx, &head, file, earlier->size));
    *out = head == earlier->head;
    return EVTOK_OK;
}
