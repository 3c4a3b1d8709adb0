/* The list of schemes, and the public calls that read a spec, which need it. */
#include "scheme/features/features.h"
#include "scheme/kvt/kvt.h"
#include "scheme/stream/stream.h"
#include "scheme/tokenizer_file.h"
#include "spec/keys.h"
#include "spec/parse.h"
#include "spec/tree.h"
#include "store/file.h"
#include "store/path.h"

/* A new scheme goes last: the first is the default, and advice names the first that takes a key. */
static const evt_scheme_rules *const schemes[] = {&evt_kvt_scheme.rules, &evt_stream_scheme.rules,
                                                  &evt_features_scheme.rules};

evt_spec_setting evt_known_schemes(const char *origin, const char *folder) {
    return (evt_spec_setting){schemes, EVT_COUNT_OF(schemes), origin, folder};
}

const evt_scheme_rules *evt_default_scheme(void) {
    return schemes[0];
}

static evtok_status load_spec(evt_context *ctx, evtok_spec **out, const char *path,
                              evt_buffer *text, evt_arena *arena) {
    /* A byte too many is enough to refuse a file of data that was named by mistake. */
    evtok_status status = evt_file_read_start(ctx, text, path, EVT_MAX_SPEC_BYTES + 1);
    if (status != EVTOK_OK) return status == EVTOK_NO_MEMORY ? status : EVTOK_USAGE;
    const char *folder = evt_path_parent(ctx, arena, path);
    if (!folder) return EVTOK_NO_MEMORY;
    evt_spec_setting setting = evt_known_schemes(path, strcmp(folder, ".") == 0 ? NULL : folder);
    status = evt_spec_from_text(ctx, out, (evt_str){text->data, text->size}, &setting);
    if (status != EVTOK_USAGE || !evt_is_named_like_a_table(path)) return status;
    return EVT_FAIL(ctx, status,
                    "'%s' looks like a table, where a spec is needed; `evtok init` drafts one",
                    path);
}

evtok_status evtok_spec_load(evtok_spec **out, const char *path, const evtok_options *options,
                             evtok_error *error) {
    *out = NULL;
    evt_context ctx;
    evtok_options chosen;
    evt_buffer text = {0};
    evt_arena arena = {0};
    evtok_status status = evt_context_begin(&ctx, &chosen, options);
    if (status == EVTOK_OK) status = load_spec(&ctx, out, path, &text, &arena);
    evt_buffer_free(&text);
    evt_arena_free(&arena);
    return evt_context_end(&ctx, status, error);
}

evtok_status evtok_spec_parse(evtok_spec **out, const char *text, const char *folder,
                              evtok_error *error) {
    evt_context ctx = {0};
    evt_spec_setting setting = evt_known_schemes("spec", folder);
    return evt_context_end(&ctx, evt_spec_from_text(&ctx, out, evt_str_of(text), &setting), error);
}

static evtok_status make_nameless(evt_context *ctx, evtok_tokenizer **out, const evtok_spec *spec) {
    evtok_spec bare = *spec;
    bare.frozen = NULL;
    return evt_tokenizer_from_fit(ctx, out, &bare, NULL);
}

evtok_status evt_tokenizer_from_metadata(evt_context *ctx, evtok_tokenizer **out,
                                         const char *folder) {
    const char *text = NULL;
    for (size_t i = 0; !text && i < EVT_COUNT_OF(schemes); i++)
        text = ((const evt_scheme *)schemes[i])->loading->foreign_dataset_spec;
    if (!text) return EVT_FAIL(ctx, EVTOK_INVALID, "no scheme reads another tool's datasets");
    evt_spec_setting setting = evt_known_schemes("spec", folder);
    evtok_spec *spec = NULL;
    EVT_TRY(evt_spec_from_text(ctx, &spec, evt_str_of(text), &setting));
    evtok_status status = folder ? evt_tokenizer_from_fit(ctx, out, spec, NULL) : EVTOK_NOT_FOUND;
    if (status == EVTOK_INVALID || status == EVTOK_NOT_FOUND)
        status = make_nameless(ctx, out, spec);
    evtok_spec_free(spec);
    return status;
}
