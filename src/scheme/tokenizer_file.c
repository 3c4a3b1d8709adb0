#include "scheme/tokenizer_file.h"

#include <inttypes.h>

#include "scheme/extension.h"
#include "scheme/scheme.h"
#include "spec/keys.h"
#include "spec/parse.h"
#include "store/object_store.h"
#include "store/path.h"

#define FORMAT_NAME "evtok-tokenizer"
#define WRAPPED_ENTRY "evtok"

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

static void write_head(evt_json *json, const evtok_spec *spec, int64_t version) {
    evt_json_open(json, '{');
    evt_json_put_string(json, "format", FORMAT_NAME);
    evt_json_put_int(json, "format_version", version);
    evt_json_key(json, "spec");
    evt_tokenizer_spec_write(json, spec);
}

/* Write the tokenizer at `root` again, with another spec, and with the date rules of `layouts`
 * unless that is NULL. `original` is NULL for another tool's. */
static evtok_status restate(evt_text *text, const evt_node *root, const evtok_spec *spec,
                            const evt_layouts *layouts, const evtok_tokenizer *original) {
    evt_json json = {.text = text};
    write_head(&json, spec, EVT_FORMAT_VERSION);
    if (original) evt_json_put_string(&json, EVT_COPY_OF_KEY, original->lineage.identity.text);
    for (size_t i = 0; i < root->count; i++) {
        evt_str key = root->items[i].key;
        if (evt_str_is(key, "format") || evt_str_is(key, "format_version") ||
            evt_str_is(key, "spec") || evt_str_is(key, EVT_COPY_OF_KEY)) {
            continue;
        }
        if (layouts && evt_str_is(key, EVT_DATE_RULES_KEY)) {
            evt_store_date_rules(&json, layouts);
            continue;
        }
        evt_json_key_str(&json, key);
        evt_json_node(&json, &root->items[i]);
    }
    evt_json_close(&json, '}');
    return text->status;
}

static evtok_status read_spec(evt_context *ctx, evtok_spec **out, const evt_node *node) {
    evt_spec_setting setting = evt_known_schemes("its spec", NULL);
    return evt_tokenizer_spec_read(ctx, out, node, &setting);
}

static bool describe_foreign(evt_text *text, const evt_node *root) {
    evt_spec_setting known = evt_known_schemes(NULL, NULL);
    for (size_t i = 0; !evt_node_get(root, "format") && i < known.n_schemes; i++) {
        const evt_scheme *scheme = (const evt_scheme *)known.schemes[i];
        evt_json json = {.text = text};
        if (scheme->loading->describe_foreign && scheme->loading->describe_foreign(&json, root))
            return true;
    }
    return false;
}

static evtok_status import(evt_text *text, const evt_node *root, const evtok_spec *spec,
                           const char *path) {
    const evt_scheme *scheme = evt_scheme_of(spec);
    if (!scheme->loading->import) return restate(text, root, spec, NULL, NULL);
    evt_json json = {.text = text};
    write_head(&json, spec, EVT_FORMAT_VERSION);
    EVT_TRY(scheme->loading->import(text->ctx, &json, spec, root, path));
    evt_json_close(&json, '}');
    return text->status;
}

/* Give another tool's tokenizer the spec in `text`, and store it as one of ours. *root becomes that
 * of the new text. */
static evtok_status take_foreign(evtok_tokenizer *tokenizer, const evt_node **root, evt_text *text,
                                 const char *path, evt_arena *arena) {
    const evt_node *kept;
    EVT_TRY(text->status);
    EVT_TRY(evt_json_parse(text->ctx, &kept, arena, evt_text_str(text)));
    EVT_TRY(read_spec(text->ctx, &tokenizer->spec, kept));
    text->buffer.size = 0;
    EVT_TRY(import(text, *root, tokenizer->spec, path));
    if (evt_scheme_of(tokenizer->spec)->loading->import)
        EVT_TRY(evt_json_parse(text->ctx, root, arena, evt_text_str(text)));
    EVT_TRY(evt_buffer_append(text->ctx, &text->buffer, "", 1));
    text->buffer.size--;
    evt_buffer_free(&tokenizer->stored);
    tokenizer->stored = text->buffer;
    tokenizer->version = EVT_FORMAT_VERSION;
    text->buffer = (evt_buffer){0};
    return EVTOK_OK;
}

static bool is_large_entry(const evt_scheme_loading *loading, evt_str key) {
    for (size_t i = 0; i < EVT_COUNT_OF(loading->large_entries); i++) {
        if (loading->large_entries[i] && evt_str_is(key, loading->large_entries[i])) return true;
    }
    return evt_str_is(key, EVT_FIELD_IDS_ENTRY);
}

/* Make *root a map whose entries are all parsed, but for those that the scheme calls large. Without
 * a scheme there are none. */
static evtok_status expand_entries(evt_context *ctx, const evt_node **root, evt_arena *arena,
                                   const evt_scheme *scheme) {
    size_t count = (*root)->count;
    evt_node *nodes = evt_arena_alloc(ctx, arena, 1 + count, sizeof *nodes);
    if (!nodes) return EVTOK_NO_MEMORY;
    nodes[0] = **root;
    nodes[0].items = nodes + 1;
    for (size_t i = 0; i < count; i++) {
        evt_node *entry = &nodes[1 + i];
        *entry = (*root)->items[i];
        if (!scheme || !is_large_entry(scheme->loading, entry->key))
            EVT_TRY(evt_json_expand(ctx, entry, arena, EVT_ALL_LEVELS));
    }
    *root = nodes;
    return EVTOK_OK;
}

/* Parse the top level of a file of ours, and all of another tool's. That text is replaced by one
 * of ours, so no node may point into it. */
static evtok_status parse_top(evt_context *ctx, const evt_node **root, evt_arena *arena,
                              evt_buffer *text) {
    EVT_TRY(evt_json_parse_levels(ctx, root, arena, text, 1));
    return evt_node_get(*root, "format") ? EVTOK_OK : expand_entries(ctx, root, arena, NULL);
}

static evtok_status take_own(evt_context *ctx, evtok_tokenizer *tokenizer, const evt_node **root,
                             evt_arena *arena) {
    const evt_node *kept;
    EVT_TRY(evt_check_stored_format(ctx, *root, FORMAT_NAME));
    EVT_TRY(evt_node_need_count(ctx, &tokenizer->version, *root, "format_version"));
    EVT_TRY(evt_node_need(ctx, &kept, *root, "spec", EVT_MAP));
    evt_node spec = *kept;
    EVT_TRY(evt_json_expand(ctx, &spec, arena, EVT_ALL_LEVELS));
    EVT_TRY(read_spec(ctx, &tokenizer->spec, &spec));
    return expand_entries(ctx, root, arena, evt_scheme_of(tokenizer->spec));
}

static evt_str stored_text(const evtok_tokenizer *tokenizer) {
    return (evt_str){tokenizer->stored.data, tokenizer->stored.size};
}

/* A file that was saved for another tool holds the text of evtok's own, which says more. That text
 * becomes the stored one. */
static evtok_status unwrap(evt_context *ctx, evtok_tokenizer *tokenizer, const evt_node **root,
                           evt_arena *arena) {
    const evt_node *own = evt_node_get(*root, WRAPPED_ENTRY);
    if (evt_node_get(*root, "format") || !own || own->kind != EVT_STRING) return EVTOK_OK;
    evt_buffer text = {0};
    EVT_TRY(evt_buffer_append(ctx, &text, own->text.data, own->text.size));
    evt_buffer_free(&tokenizer->stored);
    tokenizer->stored = text;
    return parse_top(ctx, root, arena, &tokenizer->stored);
}

static evtok_status read_stored(evt_context *ctx, evtok_tokenizer *tokenizer, const char *path,
                                evt_arena *arena) {
    const evt_node *root;
    EVT_TRY(parse_top(ctx, &root, arena, &tokenizer->stored));
    EVT_TRY(unwrap(ctx, tokenizer, &root, arena));
    evt_text text = {.ctx = ctx};
    evtok_status status = describe_foreign(&text, root)
                              ? take_foreign(tokenizer, &root, &text, path, arena)
                              : take_own(ctx, tokenizer, &root, arena);
    evt_text_free(&text);
    EVT_TRY(status);

    tokenizer->checksum = evt_hash(tokenizer->stored.data, tokenizer->stored.size, 0);
    tokenizer->scheme = evt_scheme_of(tokenizer->spec);
    memset(tokenizer->special_ids, -1, sizeof tokenizer->special_ids);
    EVT_TRY(evt_load_lineage(ctx, &tokenizer->lineage, root, tokenizer->checksum));
    EVT_TRY(evt_load_field_ids(ctx, &tokenizer->field_ids, root));
    EVT_TRY(evt_load_held_back(ctx, &tokenizer->held_back, root));
    EVT_TRY(evt_load_fitted_times(ctx, &tokenizer->times, root));
    EVT_TRY(evt_load_fitted_formats(ctx, &tokenizer->formats, root));
    EVT_TRY(evt_load_split_rule(ctx, &tokenizer->split_rule, root));
    return tokenizer->scheme->loading->load(ctx, tokenizer, root);
}

/* Takes `stored`, also if it fails. `origin` names it, and may be the path of its file. */
static evtok_status adopt(evt_context *ctx, evtok_tokenizer **out, evt_buffer *stored,
                          const char *origin, bool from_file) {
    evtok_tokenizer *tokenizer = evt_alloc_zeroed(ctx, 1, sizeof *tokenizer);
    if (!tokenizer) {
        evt_buffer_free(stored);
        return EVTOK_NO_MEMORY;
    }
    tokenizer->stored = *stored;
    *stored = (evt_buffer){0};
    evt_arena arena = {0};
    evtok_status status = read_stored(ctx, tokenizer, from_file ? origin : NULL, &arena);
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
    return adopt(ctx, out, &stored, origin, false);
}

evtok_status evt_tokenizer_read(evt_context *ctx, evtok_tokenizer **out, const char *path) {
    *out = NULL;
    evt_buffer stored = {0};
    evtok_status status = evt_file_read(ctx, &stored, path);
    if (status == EVTOK_OK) status = adopt(ctx, out, &stored, path, true);
    evt_buffer_free(&stored);
    return status;
}

/* All that comes before the scheme's entries. */
static evtok_status write_common(evt_context *ctx, evt_json *json, const evtok_spec *spec,
                                 const evt_finished_fit *fit) {
    if (!fit || !fit->parent) {
        write_head(json, spec, EVT_FORMAT_VERSION);
        evt_store_date_rules(json, fit ? fit->layouts : NULL);
        if (fit) evt_store_fitted_until(json, fit->last_event, spec->zone);
        return EVTOK_OK;
    }
    evt_arena arena = {0};
    evtok_spec extended = *spec;
    evtok_status status = evt_extended_spec(ctx, &extended, &arena, fit->parent);
    if (status == EVTOK_OK) {
        write_head(json, &extended, EVT_FORMAT_VERSION);
        evt_store_lineage(json, fit->parent);
        evt_store_extended_times(json, &fit->parent->times, &extended, fit->layouts,
                                 fit->last_event);
    }
    evt_arena_free(&arena);
    return status;
}

evtok_status evt_tokenizer_from_fit(evt_context *ctx, evtok_tokenizer **out, const evtok_spec *spec,
                                    const evt_finished_fit *fit) {
    *out = NULL;
    evt_text text = {.ctx = ctx};
    evt_json json = {.text = &text};
    const evt_scheme *scheme = evt_scheme_of(spec);
    evtok_status status = write_common(ctx, &json, spec, fit);
    if (status == EVTOK_OK && fit) {
        evt_store_fitted_formats(&json, fit->layouts, fit->parent ? &fit->parent->formats : NULL);
        evt_store_split_rule(&json, &fit->split_rule);
    }
    if (status == EVTOK_OK) {
        status = fit ? scheme->fitting->finish(ctx, fit->state, &json)
                     : scheme->loading->freeze(ctx, spec, &json);
    }
    if (status == EVTOK_OK) evt_json_close(&json, '}');
    if (status == EVTOK_OK) status = text.status;
    const char *origin = !fit && spec->frozen ? spec->frozen : EVT_TOKENIZER_FILE;
    if (status == EVTOK_OK) status = adopt(ctx, out, &text.buffer, origin, false);
    evt_text_free(&text);
    return status;
}

static evtok_status restated_copy(evt_context *ctx, evtok_tokenizer **out,
                                  const evtok_tokenizer *tokenizer, const evtok_spec *spec,
                                  const evt_layouts *layouts) {
    evt_text text = {.ctx = ctx};
    evt_buffer copy = {0};
    evt_arena arena = {0};
    const evt_node *root;
    evtok_status status =
        evt_buffer_append(ctx, &copy, tokenizer->stored.data, tokenizer->stored.size);
    if (status == EVTOK_OK) status = parse_top(ctx, &root, &arena, &copy);
    if (status == EVTOK_OK) status = restate(&text, root, spec, layouts, tokenizer);
    evt_buffer_free(&copy);
    evt_arena_free(&arena);
    if (status == EVTOK_OK) status = adopt(ctx, out, &text.buffer, EVT_TOKENIZER_FILE, false);
    evt_text_free(&text);
    return status;
}

evtok_status evt_tokenizer_with_date_rules(evt_context *ctx, evtok_tokenizer **out,
                                           const evtok_tokenizer *tokenizer,
                                           const evt_layouts *layouts) {
    return restated_copy(ctx, out, tokenizer, tokenizer->spec, layouts);
}

static evtok_status redeclare(evt_context *ctx, evtok_tokenizer **out,
                              const evtok_tokenizer *tokenizer, const evtok_spec *spec,
                              evt_text *text, evt_arena *arena) {
    evtok_spec declared = *spec;
    EVT_TRY(evt_inherit_static(ctx, &declared, arena, tokenizer->spec));
    declared.options = tokenizer->spec->options;
    declared.floor = tokenizer->spec->floor;
    declared.normalize = tokenizer->spec->normalize;
    write_head(&(evt_json){.text = text}, &declared, tokenizer->version);
    EVT_TRY(text->status);
    evt_str head = evt_text_str(text), stored = stored_text(tokenizer);
    if (head.size < stored.size && memcmp(head.data, stored.data, head.size) == 0) return EVTOK_OK;
    return restated_copy(ctx, out, tokenizer, &declared, NULL);
}

evtok_status evt_tokenizer_adapt(evt_context *ctx, const evtok_tokenizer **tokenizer,
                                 evtok_tokenizer **owned, const evtok_spec *spec) {
    *owned = NULL;
    if (!(*tokenizer)->any_sources) return evt_spec_check_compatible(ctx, spec, (*tokenizer)->spec);
    EVT_TRY(evt_spec_check_options(ctx, spec, (*tokenizer)->spec));
    evt_text text = {.ctx = ctx};
    evt_arena arena = {0};
    evtok_status status = redeclare(ctx, owned, *tokenizer, spec, &text, &arena);
    evt_arena_free(&arena);
    if (*owned) *tokenizer = *owned;
    evt_text_free(&text);
    return status;
}

evtok_status evtok_tokenizer_parse(evtok_tokenizer **out, const char *text, evtok_error *error) {
    evt_context ctx = {0};
    return evt_context_end(&ctx, evt_tokenizer_parse(&ctx, out, evt_str_of(text), "text"), error);
}

const char *evtok_tokenizer_text(const evtok_tokenizer *tokenizer) {
    return tokenizer->stored.data;
}

static evtok_status load(evt_context *ctx, evtok_tokenizer **out, const char *path,
                         evt_arena *arena) {
    evt_file_info info;
    EVT_TRY(evt_file_stat(ctx, &info, path));
    if (info.kind == EVT_FOLDER) {
        EVT_TRY(evt_current_path(ctx, &path, arena, path, EVT_TOKENIZER_FILE));
    } else if (evt_path_is_uri(path) && strcmp(evt_path_name(path), EVT_TOKENIZER_FILE) == 0) {
        const char *folder = evt_path_parent(ctx, arena, path);
        if (!folder) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_current_path(ctx, &path, arena, folder, EVT_TOKENIZER_FILE));
    }
    return evt_tokenizer_read(ctx, out, path);
}

evtok_status evtok_tokenizer_load(evtok_tokenizer **out, const char *path,
                                  const evtok_options *options, evtok_error *error) {
    *out = NULL;
    evt_context ctx;
    evtok_options chosen;
    evt_arena arena = {0};
    evtok_status status = evt_context_begin(&ctx, &chosen, options);
    if (status == EVTOK_OK) status = load(&ctx, out, path, &arena);
    evt_arena_free(&arena);
    return evt_context_end(&ctx, status, error);
}

static evtok_status recognize(evt_context *ctx, evt_arena *arena, evt_str text) {
    const evt_node *root;
    evt_buffer copy = {0};
    evt_text spec = {.ctx = ctx};
    evtok_status status = evt_buffer_append(ctx, &copy, text.data, text.size);
    if (status == EVTOK_OK) status = parse_top(ctx, &root, arena, &copy);
    if (status == EVTOK_OK && !describe_foreign(&spec, root))
        status = evt_check_stored_format(ctx, root, FORMAT_NAME);
    evt_text_free(&spec);
    evt_buffer_free(&copy);
    return status;
}

static const evt_file_type FILE_TYPE = {"a tokenizer", EVT_OWN_TOKENIZER, recognize};

evtok_status evtok_tokenizer_check_save(const char *path, const evtok_options *options,
                                        evtok_error *error) {
    evt_context ctx;
    evtok_options chosen;
    evtok_status status = evt_context_begin(&ctx, &chosen, options);
    if (status == EVTOK_OK) status = evt_check_overwrite(&ctx, path, &FILE_TYPE);
    return evt_context_end(&ctx, status, error);
}

evtok_status evtok_tokenizer_save(const evtok_tokenizer *tokenizer, const char *path,
                                  const evtok_options *options, evtok_error *error) {
    evt_context ctx;
    evtok_options chosen;
    evtok_status status = evt_context_begin(&ctx, &chosen, options);
    if (status == EVTOK_OK) status = evt_file_save(&ctx, path, &FILE_TYPE, stored_text(tokenizer));
    return evt_context_end(&ctx, status, error);
}

const char *evtok_tokenizer_headline(const evtok_tokenizer *tokenizer) {
    return tokenizer->headline;
}

void evtok_tokenizer_free(evtok_tokenizer *tokenizer) {
    if (!tokenizer) return;
    if (tokenizer->model) tokenizer->scheme->loading->model_free(tokenizer->model);
    evtok_spec_free(tokenizer->spec);
    evt_field_ids_free(&tokenizer->field_ids);
    evt_held_back_free(&tokenizer->held_back);
    evt_lineage_free(&tokenizer->lineage);
    evt_arena_free(&tokenizer->times.arena);
    evt_arena_free(&tokenizer->formats.arena);
    evt_buffer_free(&tokenizer->stored);
    evt_free(tokenizer);
}
