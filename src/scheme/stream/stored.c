#include "scheme/stream/stored.h"

#include "scheme/text_training.h"

evtok_status evt_stream_list_fixed(evt_vocabulary *tokens, const evt_stream_stored *stored) {
    EVT_TRY(evt_vocabulary_add_controls(tokens));
    for (size_t i = 0; i < stored->n_classes; i++) {
        evt_stream_token token = {EVT_TOKEN_CLASS, .name = stored->classes[i].name};
        EVT_TRY(evt_vocabulary_add(tokens, token));
    }
    return evt_vocabulary_add_fused_gaps(tokens);
}

static void write_classes(evt_json *json, const evt_stream_stored *stored) {
    evt_json_key(json, "classes");
    evt_json_open(json, '{');
    for (size_t i = 0; i < stored->n_classes; i++) {
        evt_json_key_str(json, stored->classes[i].name);
        evt_json_string(json, evt_str_of(evt_stream_mode_names[stored->classes[i].mode]));
    }
    evt_json_close(json, '}');
}

static void write_group(evt_json *json, const evt_stored_group *group) {
    evt_json_open_inline(json, '{');
    evt_json_key(json, "class");
    evt_json_string(json, group->class_name);
    evt_json_key(json, "text");
    if (group->text.data) {
        evt_json_string(json, group->text);
    } else {
        evt_json_null(json);
    }
    evt_coding_write(json, &group->coding);
    evt_json_close(json, '}');
}

static void write_numbers(evt_json *json, const evt_stream_stored *stored) {
    evt_json_key(json, "groups");
    evt_json_open(json, '[');
    for (size_t i = 0; i < stored->n_groups; i++)
        write_group(json, &stored->groups[i]);
    evt_json_close(json, ']');
    evt_json_key(json, "gaps");
    evt_json_open(json, '[');
    for (size_t i = 0; i < stored->n_gaps; i++) {
        evt_json_open_inline(json, '{');
        evt_coding_write(json, &stored->gaps[i]);
        evt_json_close(json, '}');
    }
    evt_json_close(json, ']');
}

static void write_gap_lengths(evt_json *json, const evt_stream_stored *stored) {
    if (stored->n_gap_lengths == 0) return;
    evt_json_key(json, EVT_STREAM_GAP_LENGTHS);
    evt_json_open_inline(json, '[');
    for (size_t i = 0; i < stored->n_gap_lengths; i++)
        evt_json_double(json, stored->gap_lengths[i]);
    evt_json_close(json, ']');
}

static void write_fallbacks(evt_json *json, const evt_stream_stored *stored) {
    if (stored->n_fallbacks == 0) return;
    evt_json_key(json, EVT_STREAM_FALLBACKS);
    evt_json_open(json, '{');
    for (size_t i = 0; i < stored->n_fallbacks; i++) {
        evt_json_key_str(json, stored->fallbacks[i].class_name);
        evt_json_open_inline(json, '{');
        evt_coding_write(json, &stored->fallbacks[i].coding);
        evt_json_close(json, '}');
    }
    evt_json_close(json, '}');
}

evtok_status evt_stream_write_stored(evt_json *json, const evt_stream_stored *stored) {
    write_classes(json, stored);
    write_numbers(json, stored);
    write_gap_lengths(json, stored);
    write_fallbacks(json, stored);
    if (stored->bpe_offset > 0) evt_json_put_int(json, EVT_STREAM_BPE_OFFSET, stored->bpe_offset);
    evt_store_unseen(json, &stored->unseen);
    return evt_store_bpe(json, stored->bpe);
}

evtok_status evt_stream_read_classes(evt_context *ctx, evt_stream_stored *stored, evt_arena *arena,
                                     const evt_node *root, const char *key) {
    const evt_node *map;
    EVT_TRY(evt_node_need(ctx, &map, root, key, EVT_MAP));
    stored->classes = evt_arena_alloc(ctx, arena, map->count, sizeof *stored->classes);
    if (!stored->classes) return EVTOK_NO_MEMORY;
    for (stored->n_classes = 0; stored->n_classes < map->count; stored->n_classes++) {
        const evt_node *entry = &map->items[stored->n_classes];
        bool bpe = evt_str_is(entry->text, evt_stream_mode_names[EVT_MODE_BPE]);
        if (!bpe && !evt_str_is(entry->text, evt_stream_mode_names[EVT_MODE_CONCEPT])) {
            return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: a class's mode must be bpe or concept",
                            entry->line);
        }
        stored->classes[stored->n_classes] =
            (evt_stored_class){entry->key, bpe ? EVT_MODE_BPE : EVT_MODE_CONCEPT};
    }
    return EVTOK_OK;
}
