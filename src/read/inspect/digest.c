#include "read/inspect/digest.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "store/file.h"
#include "store/path.h"

#define HASHED_WHOLE ((int64_t)EVT_MIB)
#define BLOCK_SIZE ((int64_t)(64 * EVT_KIB))
#define N_BLOCKS 8

/* Of a table in memory, the first rows and then one in so many. */
#define FIRST_ROWS 4096
#define ROW_STEP 64

/* ---- Files ---- */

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
    bool whole = source->profile || file->size <= HASHED_WHOLE;
    int64_t spans[2 * N_BLOCKS] = {0, file->size};
    for (int64_t i = 0; !whole && i < N_BLOCKS; i++) {
        spans[2 * i] = (file->size - BLOCK_SIZE) * i / (N_BLOCKS - 1);
        spans[2 * i + 1] = spans[2 * i] + BLOCK_SIZE;
    }
    EVT_TRY(evt_file_hash(ctx, &out->checksum, file->path, spans, whole ? 1 : N_BLOCKS));
    out->checksum = with_path_cells(out->checksum, file);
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

evtok_status evt_digest_files(evt_context *ctx, evt_input_digest *out,
                              const evt_file_set *file_set) {
    digesting self = {out, file_set->files};
    evt_job job = {file_set->n_files, file_set->n_arenas, run_task, .state = &self};
    return evt_watch_check(ctx, file_set->watch, evt_job_run(ctx, &job));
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

/* ---- Tables in memory ---- */

static uint64_t hash_cell(const evt_vector *cells, size_t i, uint64_t seed) {
    if (!cells->present[i]) return evt_mix(seed);
    if (evt_kind_has_bytes(cells->type.kind))
        return evt_hash(cells->texts[i].data, cells->texts[i].size, seed);
    bool real = cells->type.kind == EVT_KIND_FLOAT;
    return evt_mix(evt_mix(seed) ^
                   (real ? evt_load_word(&cells->floats[i]) : (uint64_t)cells->ints[i]));
}

/* It is a sum over rows, so that neither the table's batches nor the threads matter. */
evtok_status evt_digest_rows(evt_context *ctx, evt_piece *piece, evt_vector *cells) {
    const evt_file *file = piece->file;
    evt_selection sampled = {0};
    uint64_t hashes[EVT_VECTOR], sum = piece->count;
    for (size_t i = 0; i < piece->count; i++) {
        int64_t number = piece->numbers[i];
        if (number > FIRST_ROWS && number % ROW_STEP != 0 && !file->layout->source->profile)
            continue;
        if (piece->n_malformed > 0 && piece->malformed[i]) continue;
        hashes[sampled.count] = (uint64_t)number;
        sampled.rows[sampled.count++] = (uint16_t)i;
    }
    for (size_t input = 0; sampled.count > 0 && input < file->layout->n_inputs; input++) {
        const evt_input_binding *bound = &file->inputs[input];
        if (evt_input_is_typed(file, bound) && bound->type.kind == EVT_KIND_OTHER) continue;
        EVT_TRY(evt_piece_input(ctx, piece, input, &sampled, cells));
        for (size_t i = 0; i < sampled.count; i++)
            hashes[i] = hash_cell(cells, i, hashes[i]);
    }
    for (size_t i = 0; i < sampled.count; i++)
        sum += hashes[i];
    file->given->digest += sum;
    return EVTOK_OK;
}
