#include "scheme/stream/back_off.h"

/* The size of an ancestor without its last piece, which is 0 if it has only one. */
static size_t without_last_piece(evt_piece_cursor pieces, evt_ancestor of) {
    size_t size = 0;
    if (pieces.rule->splits) {
        pieces.rest = of.whole;
        for (evt_stream_token token; evt_next_piece(&pieces, &token);) {
            size_t end = (size_t)(token.piece.data - of.whole.data) + token.piece.size;
            if (end >= of.text.size) break;
            size = end;
        }
        return size;
    }
    const evt_code_splitter *splitter =
        evt_code_splitter_for(&pieces.options->back_off.splitters, pieces.class_name, of.whole);
    for (size_t end; (end = evt_piece_end(splitter, of.whole, size)) < of.text.size;)
        size = end;
    return size;
}

static bool is_full(const evt_ancestry *ancestry) {
    return ancestry->count == EVT_COUNT_OF(ancestry->items);
}

static void add_if_new(evt_ancestry *ancestry, evt_ancestor ancestor) {
    for (size_t i = 0; i < ancestry->count; i++) {
        if (evt_str_equal(ancestry->items[i].text, ancestor.text)) return;
    }
    if (!is_full(ancestry)) ancestry->items[ancestry->count++] = ancestor;
}

/* Breadth first. At one distance, the table's parents come before the shorter code. */
void evt_trace_ancestry(evt_ancestry *out, evt_piece_cursor concept, const evt_hierarchy *parents) {
    out->items[0] = (evt_ancestor){concept.rest, concept.rest};
    out->count = 1;
    for (size_t next = 0; next < out->count && !is_full(out); next++) {
        evt_ancestor child = out->items[next];
        for (size_t i = 0; parents && !is_full(out); i++) {
            const evt_parent_link *link = evt_hierarchy_parent(parents, child.text, i);
            if (!link) break;
            add_if_new(out, (evt_ancestor){link->parent, link->parent});
        }
        if (!concept.options->back_off.by_pieces) continue;
        evt_str shorter = {child.whole.data, without_last_piece(concept, child)};
        /* The first piece of a MEDS code is its class, which has a token of its own. */
        if (shorter.size > 0 && !evt_str_equal(shorter, concept.class_name))
            add_if_new(out, (evt_ancestor){shorter, child.whole});
    }
}

/* ---- Stored ---- */

void evt_store_parents(evt_json *json, const evt_hierarchy *parents) {
    const evt_parent_link *links = parents->links.data;
    evt_json_key(json, EVT_STREAM_PARENTS);
    evt_json_open(json, '{');
    for (size_t i = 0, count = EVT_N_ITEMS(parents->links); i < count;) {
        evt_str child = links[i].child;
        evt_json_key_str(json, child);
        evt_json_open_inline(json, '[');
        for (; i < count && evt_str_equal(links[i].child, child); i++)
            evt_json_string(json, links[i].parent);
        evt_json_close(json, ']');
    }
    evt_json_close(json, '}');
}

static evtok_status load_code(evt_context *ctx, void *parents, const evt_node *entry,
                              size_t index) {
    (void)index;
    bool sound = entry->kind == EVT_LIST;
    for (size_t i = 0; sound && i < entry->count; i++) {
        const evt_node *parent = &entry->items[i];
        sound = parent->kind == EVT_STRING;
        if (sound)
            EVT_TRY(evt_hierarchy_add(ctx, parents, (evt_parent_link){entry->key, parent->text}));
    }
    if (sound) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: a code's parents must be a list of strings",
                    entry->line);
}

evtok_status evt_load_parents(evt_context *ctx, evt_hierarchy *parents, const evt_node *root) {
    const evt_node *map;
    EVT_TRY(evt_node_need(ctx, &map, root, EVT_STREAM_PARENTS, EVT_MAP));
    EVT_TRY(evt_json_each(ctx, map, EVT_ALL_LEVELS, load_code, parents));
    return evt_hierarchy_seal(ctx, parents);
}
