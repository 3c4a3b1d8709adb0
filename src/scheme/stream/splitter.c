#include "scheme/stream/splitter.h"

#include "text/number.h"

static evtok_status take_optional(evt_reading *reading, evt_str *out, const evt_node *map,
                                  const char *key) {
    const char *text;
    if (!evt_given(map, key)) return EVTOK_OK;
    EVT_TRY(evt_take_text(reading, &text, evt_given(map, key)));
    *out = evt_str_of(text);
    return EVTOK_OK;
}

/* They may end in null, as the widths of a class's own splitter must. */
static evtok_status take_widths(evt_reading *reading, evt_code_splitter *out,
                                const evt_node *node) {
    const evt_node *items = node->kind == EVT_LIST ? node->items : node;
    size_t count = node->kind == EVT_LIST ? node->count : 1;
    if (count > 0 && items[count - 1].kind == EVT_NULL) count--;
    int64_t *widths = evt_spec_alloc(reading, count, sizeof *widths);
    if (!widths) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (evt_is_scalar(&items[i]) && evt_parse_whole(items[i].text, &widths[i]) && widths[i] > 0)
            continue;
        return evt_refuse_value(reading, node, "positive numbers of characters, as in [3, 1]");
    }
    out->widths = widths;
    out->n_widths = count;
    return EVTOK_OK;
}

static evtok_status take_splitter(evt_reading *reading, evt_code_splitter *out,
                                  const evt_node *node) {
    static const evt_key keys[] = {
        {"class", NULL}, {"prefix", NULL}, {"delimiter", NULL}, {"widths", NULL}};
    EVT_TRY(evt_take_keys(reading, node, "a splitter", keys, EVT_COUNT_OF(keys)));
    EVT_TRY(take_optional(reading, &out->class_name, node, "class"));
    EVT_TRY(take_optional(reading, &out->prefix, node, "prefix"));
    EVT_TRY(take_optional(reading, &out->delimiter, node, "delimiter"));
    if (evt_given(node, "widths")) EVT_TRY(take_widths(reading, out, evt_given(node, "widths")));
    if (out->delimiter.size > 0 || out->n_widths > 0) return EVTOK_OK;
    return EVT_REFUSE(reading, node, "this splitter needs a 'delimiter', 'widths', or both");
}

evtok_status evt_take_code_splitters(evt_reading *reading, evt_code_splitters *out,
                                     const evt_node *node) {
    const evt_node *items = node->kind == EVT_LIST ? node->items : node;
    out->count = node->kind == EVT_LIST ? node->count : 1;
    out->items = evt_spec_alloc(reading, out->count, sizeof *out->items);
    if (!out->items) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < out->count; i++) {
        const evt_code_splitter *added = &out->items[i];
        EVT_TRY(take_splitter(reading, &out->items[i], &items[i]));
        for (const evt_code_splitter *other = out->items; other < added; other++) {
            if (evt_str_equal(other->class_name, added->class_name) &&
                evt_str_equal(other->prefix, added->prefix))
                return EVT_REFUSE(reading, &items[i],
                                  "an earlier splitter has this class and prefix; join the two");
        }
    }
    return EVTOK_OK;
}

static size_t precedence_of(const evt_code_splitter *splitter) {
    return 2 * splitter->prefix.size + (splitter->class_name.data != NULL);
}

const evt_code_splitter *evt_code_splitter_for(const evt_code_splitters *splitters,
                                               evt_str class_name, evt_str code) {
    const evt_code_splitter *best = NULL;
    for (size_t i = 0; i < splitters->count; i++) {
        const evt_code_splitter *each = &splitters->items[i];
        if (each->class_name.data && !evt_str_equal(each->class_name, class_name)) continue;
        if (!evt_str_starts_with(code, each->prefix)) continue;
        if (!best || precedence_of(each) > precedence_of(best)) best = each;
    }
    return best;
}

size_t evt_size_of_characters(evt_str text, int64_t count) {
    size_t at = 0;
    for (; at < text.size; at++) {
        bool starts_character = (text.data[at] & 0xc0) != 0x80;
        if (starts_character && count-- == 0) break;
    }
    return at;
}

static evt_str text_from(evt_str text, size_t start) {
    return (evt_str){text.data + start, text.size - start};
}

static size_t find_from(evt_str text, size_t start, evt_str delimiter) {
    return start + evt_str_find(text_from(text, start), delimiter);
}

static size_t start_of_last_part(evt_str code, evt_str delimiter) {
    size_t start = 0;
    for (size_t at; (at = find_from(code, start, delimiter)) < code.size;)
        start = at + delimiter.size;
    return start;
}

size_t evt_piece_end(const evt_code_splitter *splitter, evt_str code, size_t start) {
    if (!splitter) return code.size;
    evt_str delimiter = splitter->delimiter;
    size_t end = splitter->prefix.size;
    if (delimiter.size > 0) {
        size_t own = evt_str_starts_with(text_from(code, start), delimiter) ? delimiter.size : 0;
        size_t next = find_from(code, start + own, delimiter);
        if (next < code.size) return next;
        end = evt_max(end, start_of_last_part(code, delimiter));
    } else if (start < end) {
        return end;
    }
    for (size_t i = 0; i < splitter->n_widths; i++) {
        end += evt_size_of_characters(text_from(code, end), splitter->widths[i]);
        if (end > start) return end;
    }
    return code.size;
}
