/* Vocabulary files that stand in for a fit. */
#include "scheme/features/id_forms.h"
#include "scheme/features/model.h"
#include "store/object_store.h"
#include "store/path.h"

/* The folder holds the file, or is a dataset that has it below metadata/. */
static evtok_status read_frozen(evt_context *ctx, const evt_node **out, evt_arena *arena,
                                evt_buffer *text, const char *folder, const char *name) {
    const char *path = evt_path_join(ctx, arena, folder, name);
    const char *inner = evt_arena_printf(ctx, arena, EVT_METADATA_FOLDER "/%s", name);
    if (!path || !inner) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_current_path(ctx, &inner, arena, folder, inner));
    evt_file_info info;
    EVT_TRY(evt_file_stat(ctx, &info, inner));
    if (info.kind == EVT_FILE) path = inner;
    text->size = 0;
    EVT_TRY(evt_file_read(ctx, text, path));
    evtok_status status = evt_json_parse(ctx, out, arena, (evt_str){text->data, text->size});
    if (status != EVTOK_INVALID) return status;
    return EVT_FAIL(ctx, status, "cannot use '%s': %s", path, ctx->error.message);
}

static evtok_status check_folder(evt_context *ctx, const evtok_spec *spec, const char *folder) {
    evt_file_info info;
    EVT_TRY(evt_file_stat(ctx, &info, folder));
    if (info.kind == EVT_FOLDER) return EVTOK_OK;
    return evt_spec_fail(ctx, spec, evt_node_get(spec->root, "schema")->line,
                         "'schema' must be a folder with " EVT_VOCAB_FILE " and " EVT_SCHEMA_FILE
                         ", and there is none at '%s'",
                         folder);
}

static bool is_group_key(evt_str key) {
    for (evt_feature_group group = 0; group < EVT_FEATURE_GROUPS; group++) {
        if (evt_str_is(key, evt_group_key(group))) return true;
    }
    return false;
}

/* The schema, or with `of_categories` its entry of that name. Returns as evt_write_id_map(). */
static bool write_schema(evt_json *json, const evt_node *map, bool of_categories) {
    if (map->kind != EVT_MAP) {
        evt_json_node(json, map);
        return false;
    }
    bool changed = false;
    evt_json_open(json, '{');
    for (const evt_node *entry = map->items; entry < map->items + map->count; entry++) {
        evt_json_key_str(json, entry->key);
        if (of_categories || is_group_key(entry->key)) {
            changed |= evt_write_id_map(json, entry);
        } else if (evt_str_is(entry->key, "categories")) {
            changed |= write_schema(json, entry, true);
        } else {
            evt_json_node(json, entry);
        }
    }
    evt_json_close(json, '}');
    return changed;
}

static evtok_status freeze(evt_context *ctx, const evtok_spec *spec, evt_json *json,
                           evt_arena *arena, evt_buffer *text) {
    static const evt_node empty = {.kind = EVT_MAP};
    const char *folder = spec->frozen ? evt_path_join(ctx, arena, spec->folder, spec->frozen) : "";
    if (!folder) return EVTOK_NO_MEMORY;
    const evt_node *vocab = &empty, *schema = &empty;
    if (spec->frozen) {
        EVT_TRY(check_folder(ctx, spec, folder));
        EVT_TRY(read_frozen(ctx, &vocab, arena, text, folder, EVT_VOCAB_FILE));
        EVT_TRY(read_frozen(ctx, &schema, arena, text, folder, EVT_SCHEMA_FILE));
    }
    evt_json_key(json, "event_vocab");
    bool guessed = evt_write_id_map(json, vocab);
    evt_json_key(json, "feature_schema");
    guessed |= write_schema(json, schema, false);
    if (guessed) {
        evt_json_key(json, EVT_GUESSED_IDS_ENTRY);
        evt_json_bool(json, true);
    }
    return EVTOK_OK;
}

evtok_status evt_features_freeze(evt_context *ctx, const evtok_spec *spec, evt_json *json) {
    evt_arena arena = {0};
    evt_buffer text = {0};
    evtok_status status = freeze(ctx, spec, json, &arena, &text);
    evt_buffer_free(&text);
    evt_arena_free(&arena);
    return status;
}
