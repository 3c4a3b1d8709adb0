/* The public calls that train, load, save and encode. */
#include "arrow/export.h"
#include "bpe/model.h"
#include "bpe/split.h"
#include "bpe/texts.h"
#include "store/own_files.h"

static evtok_status copy_rules(evt_context *ctx, evtok_bpe_options *rules,
                               const evtok_bpe_options *given) {
    EVT_TRY(evt_take_struct(ctx, rules, sizeof *rules, given, "EVTOK_BPE_OPTIONS_INIT"));
    if (rules->kind != EVTOK_BPE_BYTE_LEVEL && rules->kind != EVTOK_BPE_TIKTOKEN) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "there is no BPE kind %lld", (long long)rules->kind);
    }
    if (rules->vocab_size < 0) return EVT_FAIL(ctx, EVTOK_USAGE, "vocab_size is negative");
    if (rules->min_frequency < 0) return EVT_FAIL(ctx, EVTOK_USAGE, "min_frequency is negative");
    return EVTOK_OK;
}

static evtok_status add_text(evt_context *ctx, void *corpus, evt_str text, size_t slice,
                             size_t worker) {
    (void)slice;
    return evt_corpus_add(ctx, corpus, worker, text, 0);
}

static evtok_status train(evt_context *ctx, evtok_bpe **out, struct ArrowArrayStream *texts,
                          const evtok_bpe_options *rules, size_t threads) {
    evt_corpus *corpus;
    evt_corpus_setting setting = {*rules, threads, .min_entities = 1, evt_memory_left(ctx)};
    evtok_status status = evt_corpus_new(ctx, &corpus, &setting);
    evt_text_job job = {.visit = add_text, .state = corpus};
    if (status == EVTOK_OK) status = evt_texts_run(ctx, texts, threads, &job);
    if (status == EVTOK_OK) status = evt_bpe_train(ctx, out, corpus, NULL, NULL);
    evt_corpus_free(corpus);
    return status;
}

/* Make a model anew from its file, in the memory of `ctx`. */
static evtok_status copy_model(evt_context *ctx, evtok_bpe **out, const evtok_bpe *bpe) {
    evt_text text = {.ctx = ctx};
    evt_bpe_write(&text, bpe);
    const char *pattern =
        bpe->kind == EVTOK_BPE_TIKTOKEN ? evt_splitter_pattern(bpe->splitter) : NULL;
    evtok_status status = text.status;
    if (status == EVTOK_OK) status = evt_bpe_parse(ctx, out, evt_text_str(&text), pattern);
    evt_text_free(&text);
    return status;
}

evtok_status evtok_bpe_train(evtok_bpe **out, struct ArrowArrayStream *texts,
                             const evtok_bpe_options *rules, const evtok_options *options,
                             evtok_error *error) {
    *out = NULL;
    evt_context ctx;
    evtok_options settings;
    evtok_bpe_options checked;
    evtok_status status = evt_context_begin(&ctx, &settings, options);
    if (status == EVTOK_OK) status = copy_rules(&ctx, &checked, rules);
    if (status != EVTOK_OK) return evt_context_end(&ctx, status, error);

    evt_memory memory = {.cap = (size_t)settings.memory};
    evtok_bpe *counted = NULL;
    ctx.memory = &memory;
    status = train(&ctx, &counted, texts, &checked, (size_t)settings.threads);
    /* The caller's model outlives this call's memory cap. */
    ctx.memory = NULL;
    if (status == EVTOK_OK) status = copy_model(&ctx, out, counted);
    evtok_bpe_free(counted);
    return evt_context_end(&ctx, status, error);
}

evtok_status evtok_bpe_parse(evtok_bpe **out, const char *text, const char *pattern,
                             evtok_error *error) {
    evt_context ctx = {0};
    return evt_context_end(&ctx, evt_bpe_parse(&ctx, out, evt_str_of(text), pattern), error);
}

evtok_status evtok_bpe_write(char **text, const evtok_bpe *bpe, evtok_error *error) {
    *text = NULL;
    evt_context ctx = {0};
    evt_text written = {.ctx = &ctx};
    evt_bpe_write(&written, bpe);
    return evt_context_end(&ctx, evt_text_finish(&written, EVTOK_OK, text), error);
}

static evtok_status recognize(evt_context *ctx, evt_arena *arena, evt_str text) {
    (void)arena;
    evtok_bpe *bpe = NULL;
    evtok_status status = evt_bpe_parse(ctx, &bpe, text, NULL);
    evtok_bpe_free(bpe);
    return status == EVTOK_OK || status == EVTOK_NO_MEMORY ? status : EVTOK_INVALID;
}

evtok_status evtok_bpe_save(const evtok_bpe *bpe, const char *path, const evtok_options *options,
                            evtok_error *error) {
    static const evt_file_type type = {"a BPE file that evtok reads", EVT_OWN_BPE, recognize};
    evt_context ctx;
    evtok_options chosen;
    evt_text text = {.ctx = &ctx};
    evtok_status status = evt_context_begin(&ctx, &chosen, options);
    if (status == EVTOK_OK) {
        evt_bpe_write(&text, bpe);
        status = text.status;
    }
    if (status == EVTOK_OK) status = evt_file_save(&ctx, path, &type, evt_text_str(&text));
    evt_text_free(&text);
    return evt_context_end(&ctx, status, error);
}

/* The results of one slice. The padding keeps threads off each other's cache lines. */
typedef struct {
    evt_buffer ids;
    EVT_BUFFER_OF(size_t) ends; /* For each text, where its bytes end in `ids`. */
    char padding[80];
} encoded;

typedef struct {
    const evtok_bpe *bpe;
    evt_rows rows;
    encoded slices[EVT_MAX_SLICES];
    evt_bpe_encoder *encoders[]; /* For each worker, made when first needed. */
} encoding;

static evtok_status encode_text(evt_context *ctx, void *state, evt_str text, size_t slice,
                                size_t worker) {
    encoding *self = state;
    evt_bpe_encoder **encoder = &self->encoders[worker];
    if (!*encoder) EVT_TRY(evt_bpe_encoder_new(ctx, encoder, self->bpe));
    encoded *out = &self->slices[slice];
    EVT_TRY(evt_bpe_encode(ctx, *encoder, text, &out->ids));
    return evt_buffer_append(ctx, &out->ends.bytes, &out->ids.size, sizeof(size_t));
}

static evtok_status append_slice(evt_context *ctx, evt_rows *rows, encoded *slice) {
    evt_values *column = &rows->columns[0];
    size_t before = column->values.size, count = EVT_N_ITEMS(slice->ends);
    if ((before + slice->ids.size) / sizeof(int32_t) > INT32_MAX) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "the texts have over 2^31 tokens; encode fewer at once");
    }
    EVT_TRY(evt_buffer_append(ctx, &column->values, slice->ids.data, slice->ids.size));
    int32_t *offsets = evt_buffer_extend(ctx, &column->offsets, count * sizeof *offsets);
    if (!offsets) return EVTOK_NO_MEMORY;
    const size_t *ends = slice->ends.data;
    for (size_t i = 0; i < count; i++)
        offsets[i] = (int32_t)((before + ends[i]) / sizeof(int32_t));
    rows->count += count;
    slice->ids.size = slice->ends.bytes.size = 0;
    return EVTOK_OK;
}

static evtok_status append_slices(evt_context *ctx, void *state, size_t n_slices) {
    encoding *self = state;
    for (size_t i = 0; i < n_slices; i++)
        EVT_TRY(append_slice(ctx, &self->rows, &self->slices[i]));
    return EVTOK_OK;
}

static evtok_status encode(evt_context *ctx, struct ArrowSchema *schema, struct ArrowArray *ids,
                           const evtok_bpe *bpe, struct ArrowArrayStream *texts, size_t threads) {
    static const evt_schema columns = {
        .fields = {{.name = "ids", .type = EVT_INT32, .shape = EVT_IN_GROUP, .group = 1}},
        .count = 1};
    encoding *self = evt_alloc_zeroed(ctx, 1, sizeof *self + threads * sizeof(evt_bpe_encoder *));
    if (!self) return EVTOK_NO_MEMORY;
    self->bpe = bpe;
    evt_text_job job = {encode_text, append_slices, self};
    evtok_status status = evt_rows_begin(ctx, &self->rows, &columns);
    if (status == EVTOK_OK) status = evt_texts_run(ctx, texts, threads, &job);
    if (status == EVTOK_OK) status = evt_export_rows(ctx, schema, ids, &self->rows);

    for (size_t i = 0; i < threads; i++)
        evt_bpe_encoder_free(self->encoders[i]);
    for (size_t i = 0; i < EVT_MAX_SLICES; i++) {
        evt_buffer_free(&self->slices[i].ids);
        evt_buffer_free(&self->slices[i].ends.bytes);
    }
    evt_rows_free(&self->rows);
    evt_free(self);
    return status;
}

evtok_status evtok_bpe_encode(struct ArrowSchema *schema, struct ArrowArray *ids,
                              const evtok_bpe *bpe, struct ArrowArrayStream *texts,
                              const evtok_options *options, evtok_error *error) {
    *schema = (struct ArrowSchema){0};
    *ids = (struct ArrowArray){0};
    evt_context ctx;
    evtok_options settings;
    evtok_status status = evt_context_begin(&ctx, &settings, options);
    if (status == EVTOK_OK)
        status = encode(&ctx, schema, ids, bpe, texts, (size_t)settings.threads);
    return evt_context_end(&ctx, status, error);
}
