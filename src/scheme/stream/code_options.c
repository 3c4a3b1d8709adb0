/* Reading the options `parents` and `tie_order`. */
#include "scheme/stream/options.h"

#define BY_PIECES "pieces"
#define OTHER_CLASSES "*"

static evt_node entry_of(const char *key, evt_node_kind kind, const char *text, uint32_t line) {
    return (evt_node){kind, line, evt_str_of(key), .text = evt_str_of(text)};
}

/* A map with room for that many entries, and none yet. NULL means EVTOK_NO_MEMORY. */
static evt_node *new_map(const evt_reading *reading, const evt_node *like, size_t room) {
    evt_node *map = evt_spec_alloc(reading, 1 + room, sizeof *map);
    if (map) *map = (evt_node){EVT_MAP, like->line, like->key, .items = map + 1};
    return map;
}

static void add_entry(evt_node *map, evt_node entry) {
    map[1 + map->count++] = entry;
}

/* `parents: pieces` and `parents: PATH` are short for maps. */
static const evt_node *spell_out(const evt_reading *reading, const evt_node *node) {
    if (node->kind == EVT_MAP) return node;
    evt_node *map = new_map(reading, node, 1), paths = *node;
    if (!map) return NULL;
    paths.key = evt_str_of("path");
    bool by_pieces = evt_is_scalar(node) && evt_str_is(node->text, BY_PIECES);
    add_entry(map, by_pieces ? entry_of(BY_PIECES, EVT_STRING, "//", node->line) : paths);
    return map;
}

static evtok_status take_pieces(evt_reading *reading, evt_code_splitters *out,
                                const evt_node *node) {
    if (!evt_is_scalar(node)) return evt_take_code_splitters(reading, out, node);
    if (node->kind == EVT_BOOL || node->kind == EVT_NUMBER || node->text.size == 0)
        return evt_refuse_value(reading, node, "a delimiter, or splitters such as {widths: [3]}");
    *out = (evt_code_splitters){evt_spec_alloc(reading, 1, sizeof *out->items), 1};
    if (!out->items) return EVTOK_NO_MEMORY;
    out->items->delimiter = node->text;
    return EVTOK_OK;
}

/* What a tokenizer keeps of the option: nothing of where or how the table is stored. */
static evtok_status keep_parents(const evt_reading *reading, evt_stream_options *options,
                                 const evt_node *given) {
    const evt_lookup *table = reading->spec->parents;
    evt_node *kept = new_map(reading, given, 5);
    if (!kept) return EVTOK_NO_MEMORY;
    if (table) {
        add_entry(kept, entry_of("name", EVT_STRING, table->table->name, given->line));
        add_entry(kept, entry_of("code", EVT_STRING, table->takes[0].there.name, given->line));
        add_entry(kept, entry_of("parent", EVT_STRING, table->takes[1].there.name, given->line));
    }
    if (options->back_off.is_public) add_entry(kept, *evt_given(given, "public"));
    if (options->back_off.by_pieces) add_entry(kept, *evt_given(given, BY_PIECES));
    options->parents = kept;
    return EVTOK_OK;
}

evtok_status evt_stream_take_parents(evt_reading *reading, evt_stream_options *options) {
    if (!options->parents) return EVTOK_OK;
    if (options->parents->kind == EVT_BOOL)
        return evt_refuse_value(reading, options->parents, "a table's path, `pieces`, or a map");
    const evt_node *map = spell_out(reading, options->parents);
    if (!map) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_take_parents(reading, map));
    const evt_node *pieces = evt_given(map, BY_PIECES), *is_public = evt_given(map, "public");
    if (!pieces && !reading->spec->parents)
        return EVT_REFUSE(reading, map, "'parents' needs a table's 'path', 'pieces', or both");
    options->back_off.by_pieces = pieces != NULL;
    if (pieces) EVT_TRY(take_pieces(reading, &options->back_off.splitters, pieces));
    if (is_public) EVT_TRY(evt_take_bool(reading, &options->back_off.is_public, is_public));
    return keep_parents(reading, options, map);
}

static evtok_status take_tied_classes(evt_reading *reading, evt_stream_options *options,
                                      const evt_node *node) {
    EVT_TRY(evt_take_list(reading, &options->ties.classes, &options->ties.n_classes, node));
    const evt_node *classes = options->ties.classes;
    options->ties.others = options->ties.n_classes;
    for (size_t i = 0; i < options->ties.n_classes; i++) {
        if (evt_str_is(classes[i].text, OTHER_CLASSES)) options->ties.others = i;
        for (size_t j = 0; j < i; j++) {
            if (!evt_str_equal(classes[i].text, classes[j].text)) continue;
            return EVT_REFUSE(reading, &classes[i], "'tie_order' lists '%s' twice",
                              classes[i].text.data);
        }
    }
    return EVTOK_OK;
}

evtok_status evt_stream_take_tie_order(evt_reading *reading, evt_stream_options *options) {
    static const evt_key keys[] = {{"classes", NULL}, {"codes", NULL}};
    const evt_node *node = options->tie_order;
    if (!node) return EVTOK_OK;
    if (node->kind == EVT_LIST) return take_tied_classes(reading, options, node);
    if (node->kind != EVT_MAP)
        return evt_refuse_value(reading, node, "a list of classes, or a map such as {codes: true}");
    EVT_TRY(evt_take_keys(reading, node, "'tie_order'", keys, EVT_COUNT_OF(keys)));
    const evt_node *classes = evt_given(node, "classes"), *codes = evt_given(node, "codes");
    if (classes) EVT_TRY(take_tied_classes(reading, options, classes));
    return codes ? evt_take_bool(reading, &options->ties.codes, codes) : EVTOK_OK;
}
