#include "scheme/stream/parent.h"

#include "scheme/extension.h"
#include "scheme/stream/facts.h"

static const evt_stream_model *model_of(const evt_old_class *of) {
    return of->tokenizer->model;
}

evt_old_class evt_old_class_named(const evtok_tokenizer *parent, evt_str name) {
    evt_old_class old = {parent, name, EVT_ABSENT};
    if (parent) old.index = evt_table_find(&model_of(&old)->classes, name);
    return old;
}

evt_text_mode evt_old_mode(const evt_old_class *of) {
    return of->index == EVT_ABSENT ? EVT_MODE_AUTO : model_of(of)->modes[of->index];
}

bool evt_has_old_fallback(const evt_old_class *of) {
    return of->index != EVT_ABSENT && evt_stream_fallback_of(model_of(of), of->index);
}

static bool is_plain_concept(const void *model, int32_t id) {
    evt_token_kind kind = evt_stream_token_of(model, id).kind;
    return kind == EVT_TOKEN_CONCEPT || kind == EVT_TOKEN_CLASS_CONCEPT;
}

size_t evt_count_old_concepts(const evt_old_class *of) {
    if (of->index == EVT_ABSENT) return 0;
    return evt_field_ids_count(&of->tokenizer->field_ids, of->name, is_plain_concept, model_of(of));
}

evtok_status evt_has_old_token(evt_context *ctx, bool *out, const evt_old_class *of,
                               evt_buffer *room, evt_stream_token token) {
    int32_t id = EVT_NO_ID;
    if (of->index != EVT_ABSENT) EVT_TRY(evt_stream_find_id(ctx, &id, model_of(of), room, token));
    *out = id != EVT_NO_ID && evt_parent_lists(of->tokenizer, of->name, id);
    return EVTOK_OK;
}

static evtok_status spells(evt_context *ctx, bool *out, const evt_old_class *of, evt_buffer *room,
                           evt_str text) {
    const evt_stream_options *options = model_of(of)->options;
    const evt_stream_rule *rule = evt_stream_rule_for(options, of->name, (evt_str){0});
    *out = true;
    if (!text.data ||
        evt_stream_text_mode(options, rule, evt_old_mode(of), text, false) == EVT_MODE_BPE)
        return EVTOK_OK;
    evt_piece_cursor pieces = {options, rule, of->name, .rest = text};
    for (evt_stream_token token; *out && evt_next_piece(&pieces, &token);) {
        int32_t id;
        EVT_TRY(evt_stream_find_id(ctx, &id, model_of(of), room, token));
        *out = id != EVT_NO_ID;
    }
    return EVTOK_OK;
}

evtok_status evt_has_old_coding(evt_context *ctx, bool *out, const evt_old_class *of,
                                evt_buffer *room, evt_str text) {
    const evt_stream_group *group = NULL;
    if (of->index != EVT_ABSENT)
        EVT_TRY(evt_stream_find_group(ctx, &group, model_of(of), room, of->index, text));
    *out = group != NULL;
    return !group && evt_has_old_fallback(of) ? spells(ctx, out, of, room, text) : EVTOK_OK;
}

evtok_status evt_inherit_hierarchy(evt_context *ctx, evt_hierarchy *out,
                                   const evt_stream_model *parent, const evt_hierarchy *given) {
    const evt_hierarchy *old = &parent->parents;
    for (size_t i = 0; i < EVT_N_ITEMS(old->links); i++)
        EVT_TRY(evt_hierarchy_add(ctx, out, old->links.data[i]));
    for (size_t i = 0; given && i < EVT_N_ITEMS(given->links); i++) {
        if (!evt_hierarchy_parent(old, given->links.data[i].child, 0))
            EVT_TRY(evt_hierarchy_add(ctx, out, given->links.data[i]));
    }
    return evt_hierarchy_seal(ctx, out);
}

evtok_status evt_inherit_tokens(evt_vocabulary *tokens, const evt_stream_model *parent) {
    for (uint32_t i = 0; i < parent->tokens.count; i++)
        EVT_TRY(evt_vocabulary_add(tokens, evt_token_of_key(evt_table_key(&parent->tokens, i))));
    return EVTOK_OK;
}

static evtok_status inherit_classes(evt_context *ctx, evt_stream_stored *stored, evt_arena *arena,
                                    const evt_stream_model *parent) {
    size_t count = parent->classes.count;
    evt_stored_class *all = evt_arena_alloc(ctx, arena, count + stored->n_classes, sizeof *all);
    if (!all) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++)
        all[i] = (evt_stored_class){evt_table_key(&parent->classes, i), parent->modes[i]};
    for (size_t i = 0; i < stored->n_classes; i++) {
        if (evt_table_find(&parent->classes, stored->classes[i].name) == EVT_ABSENT)
            all[count++] = stored->classes[i];
    }
    stored->classes = all;
    stored->n_classes = count;
    return EVTOK_OK;
}

/* Move the groups up, to leave room for `n_old` before them. */
static evtok_status make_room(evt_context *ctx, evt_stored_group **groups, size_t *count,
                              size_t n_old, evt_arena *arena) {
    evt_stored_group *all = evt_arena_alloc(ctx, arena, n_old + *count, sizeof *all);
    if (!all) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < *count; i++)
        all[n_old + i] = (*groups)[i];
    *groups = all;
    *count += n_old;
    return EVTOK_OK;
}

static evtok_status inherit_groups(evt_context *ctx, evt_stream_stored *stored, evt_arena *arena,
                                   const evt_stream_model *parent) {
    EVT_TRY(make_room(ctx, &stored->groups, &stored->n_groups, parent->group_keys.count, arena));
    for (uint32_t i = 0; i < parent->group_keys.count; i++) {
        evt_str key = evt_table_key(&parent->group_keys, i);
        stored->groups[i] =
            (evt_stored_group){evt_table_key(&parent->classes, evt_fact_key_class(key)),
                               evt_fact_key_text(key), parent->groups[i].coding};
    }
    size_t n_old = 0;
    for (uint32_t i = 0; i < parent->classes.count; i++)
        n_old += evt_stream_fallback_of(parent, i) != NULL;
    EVT_TRY(make_room(ctx, &stored->fallbacks, &stored->n_fallbacks, n_old, arena));
    for (uint32_t i = 0, at = 0; i < parent->classes.count; i++) {
        const evt_stream_group *old = evt_stream_fallback_of(parent, i);
        if (old)
            stored->fallbacks[at++] =
                (evt_stored_group){evt_table_key(&parent->classes, i), .coding = old->coding};
    }
    return EVTOK_OK;
}

evtok_status evt_inherit_entries(evt_context *ctx, evt_stream_stored *stored, evt_arena *arena,
                                 const evt_stream_model *parent) {
    if (parent->gaps) {
        stored->gaps = parent->gaps;
        stored->n_gaps = parent->options->n_bands;
    }
    if (parent->gap_lengths) {
        stored->gap_lengths = parent->gap_lengths;
        stored->n_gap_lengths = parent->options->n_bands;
    }
    if (parent->bpe) {
        stored->bpe = parent->bpe;
        stored->bpe_offset = parent->bpe_offset;
    }
    EVT_TRY(inherit_classes(ctx, stored, arena, parent));
    return inherit_groups(ctx, stored, arena, parent);
}
