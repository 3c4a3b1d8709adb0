#include "scheme/scheme.h"

#include <inttypes.h>

#include "store/file.h"
#include "store/path.h"

#define FORMAT_NAME "evtok-tokenizer"

evtok_status evt_check_stored_format(evt_context *ctx, const evt_node *root, const char *format) {
    const evt_node *name = evt_node_get(root, "format");
    if (!name || name->kind != EVT_STRING || !evt_str_is(name->text, format)) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "its \"format\" is not \"%s\"", format);
    }
    int64_t version;
    EVT_TRY(evt_node_need_count(ctx, &version, root, "format_version"));
    if (version >= 1 && version <= EVT_FORMAT_VERSION) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "it has format_version %" PRId64 ", and evtok %s reads up to %d; upgrade evtok",
                    version, EVTOK_VERSION, EVT_FORMAT_VERSION);
}

static evtok_status read_stored(evt_context *ctx, evtok_tokenizer *tokenizer, evt_arena *arena) {
    evt_str text = {tokenizer->stored.data, tokenizer->stored.size};
    tokenizer->checksum = evt_hash(text.data, text.size, 0);
    const evt_node *root, *kept;
    EVT_TRY(evt_json_parse(ctx, &root, arena, text));
    EVT_TRY(evt_check_stored_format(ctx, root, FORMAT_NAME));
    EVT_TRY(evt_node_need(ctx, &kept, root, "spec", EVT_MAP));
    evt_spec_setting setting = evt_known_schemes("its spec", NULL);
    EVT_TRY(evt_spec_from_kept(ctx, &tokenizer->spec, kept, &setting));
    tokenizer->scheme = evt_scheme_of(tokenizer->spec);
    return tokenizer->scheme->load(ctx, tokenizer, root);
}

/* Takes `stored`, also if it fails. */
static evtok_status adopt(evt_context *ctx, evtok_tokenizer **out, evt_buffer *stored,
                          const char *origin) {
    evtok_tokenizer *tokenizer = evt_alloc_zeroed(ctx, 1, sizeof *tokenizer);
    if (!tokenizer) {
        evt_buffer_free(stored);
        return EVTOK_NO_MEMORY;
    }
    tokenizer->stored = *stored;
    *stored = (evt_buffer){0};
    evt_arena arena = {0};
    evtok_status status = read_stored(ctx, tokenizer, &arena);
    evt_arena_free(&arena);
    if (status == EVTOK_OK) {
        *out = tokenizer;
        return EVTOK_OK;
    }
    evtok_tokenizer_free(tokenizer);
    if (status == EVTOK_NO_MEMORY) return status;
    return EVT_FAIL(ctx, EVTOK_INVALID, "cannot load the tokenizer '%s': %s", origin,
                    ctx->error.message);
}

evtok_status evt_tokenizer_parse(evt_context *ctx, evtok_tokenizer **out, evt_str text,
                                 const char *origin) {
    *out = NULL;
    evt_buffer stored = {0};
    EVT_TRY(evt_buffer_append(ctx, &stored, text.data, text.size));
    return adopt(ctx, out, &stored, origin);
}

evtok_status evt_tokenizer_from_fit(evt_context *ctx, evtok_tokenizer **out, const evtok_spec *spec,
                                    void *fit) {
    *out = NULL;
    evt_text text = {.ctx = ctx};
    evt_json json = {.text = &text};
    evt_json_open(&json, '{');
    evt_json_put_string(&json, "format", FORMAT_NAME);
    evt_json_put_int(&json, "format_version", EVT_FORMAT_VERSION);
    evt_json_key(&json, "spec");
    evt_spec_write_kept(&json, spec);
    evtok_status status = evt_scheme_of(spec)->finish(ctx, fit, &json);
    if (status == EVTOK_OK) evt_json_close(&json, '}');
    if (status == EVTOK_OK) status = text.status;
    if (status == EVTOK_OK) status = adopt(ctx, out, &text.buffer, EVT_TOKENIZER_FILE);
    evt_text_free(&text);
    return status;
}

static evtok_status load(evt_context *ctx, evtok_tokenizer **out, const char *path,
                         evt_buffer *stored, evt_arena *arena) {
    evt_file_info info;
    EVT_TRY(evt_file_stat(ctx, &info, path));
    if (info.kind == EVT_FOLDER) path = evt_path_join(ctx, arena, path, EVT_TOKENIZER_FILE);
    if (!path) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_file_read(ctx, stored, path));
    return adopt(ctx, out, stored, path);
}

evtok_status evtok_tokenizer_load(evtok_tokenizer **out, const char *path,
                                  const evtok_options *options, evtok_error *error) {
    *out = NULL;
    evt_context ctx;
    evtok_options chosen;
    evt_buffer stored = {0};
    evt_arena arena = {0};
    evtok_status status = evt_context_begin(&ctx, &chosen, options);
    if (status == EVTOK_OK) status = load(&ctx, out, path, &stored, &arena);
    evt_buffer_free(&stored);
    evt_arena_free(&arena);
    return evt_context_end(&ctx, status, error);
}

evtok_status evtok_tokenizer_save(const evtok_tokenizer *tokenizer, const char *path,
                                  const evtok_options *options, evtok_error *error) {
    evt_context ctx;
    evtok_options chosen;
    evt_str text = {tokenizer->stored.data, tokenizer->stored.size};
    evtok_status status = evt_context_begin(&ctx, &chosen, options);
    if (status == EVTOK_OK) status = evt_file_replace(&ctx, path, text);
    return evt_context_end(&ctx, status, error);
}

const char *evtok_tokenizer_headline(const evtok_tokenizer *tokenizer) {
    return tokenizer->headline;
}

void evtok_tokenizer_free(evtok_tokenizer *tokenizer) {
    if (!tokenizer) return;
    if (tokenizer->model) tokenizer->scheme->model_free(tokenizer->model);
    evtok_spec_free(tokenizer->spec);
    evt_buffer_free(&tokenizer->stored);
    evt_free(tokenizer);
}
