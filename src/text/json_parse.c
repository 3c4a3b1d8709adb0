/* JSON text to a tree. The text is first validated by the same walk that reads JSON sources, so the
 * code that builds the tree can take the grammar for granted. */
#include "text/json.h"

#include <inttypes.h>
#include <stdio.h>

#include "text/json_fault.h"
#include "text/json_text.h"

typedef struct {
    evt_context *ctx;
    evt_arena *arena;
    const char *at;
    uint32_t line;
    int levels; /* Containers at this depth are left unparsed. */
} builder;

static evtok_status fail(const builder *self, const char *fault) {
    return EVT_FAIL(self->ctx, EVTOK_INVALID, "line %" PRIu32 ": invalid JSON: %s", self->line,
                    fault);
}

static void skip_separators(builder *self) {
    for (; (uint8_t)*self->at <= ' ' || *self->at == ',' || *self->at == ':'; self->at++)
        self->line += *self->at == '\n';
}

static evt_str take_scalar(builder *self) {
    evt_str text = {self->at, (size_t)(evt_json_value_end(self->at) - self->at)};
    self->at += text.size;
    return text;
}

static evtok_status take_string(builder *self, evt_str *out) {
    evt_str inside = evt_json_inside(take_scalar(self));
    if (evt_json_has_half_pair(inside)) return fail(self, "a string has half of a surrogate pair");
    char *copy = evt_arena_alloc(self->ctx, self->arena, inside.size + 1, 1);
    if (!copy) return EVTOK_NO_MEMORY;
    *out = (evt_str){copy, evt_json_unescape(copy, inside)};
    return EVTOK_OK;
}

static uint32_t count_lines(const char *at, const char *end) {
    uint32_t count = 0;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

static evtok_status take_value(builder *self, evt_node *node, int depth);

static evtok_status take_entry(builder *self, evt_node *entry, bool keyed, int depth) {
    skip_separators(self);
    *entry = (evt_node){.line = self->line};
    if (keyed) EVT_TRY(take_string(self, &entry->key));
    return take_value(self, entry, depth);
}

/* `start` is on the node's line, and only separators lie between it and the opening bracket. */
static evtok_status take_container(builder *self, evt_node *node, const char *start, int depth) {
    if (depth == EVT_MAX_DEPTH) return fail(self, "it is nested too deeply");
    evt_json_entries entries = evt_json_entries_of((evt_str){self->at++, 1});
    node->kind = entries.keyed ? EVT_MAP : EVT_LIST;
    for (node->count = 0; evt_json_next_entry(&entries);)
        node->count++;
    if (node->count > 0 && depth == self->levels) {
        self->line += count_lines(self->at, entries.at);
        self->at = entries.at + 1;
        node->text = (evt_str){start, (size_t)(self->at - start)};
        return EVTOK_OK;
    }
    evt_node *items = NULL;
    if (node->count > 0) {
        node->items = items = evt_arena_alloc(self->ctx, self->arena, node->count, sizeof *items);
        if (!items) return EVTOK_NO_MEMORY;
    }
    for (size_t i = 0; i < node->count; i++)
        EVT_TRY(take_entry(self, &items[i], entries.keyed, depth + 1));
    skip_separators(self);
    self->at++; /* The closing bracket. */
    return EVTOK_OK;
}

static evtok_status take_value(builder *self, evt_node *node, int depth) {
    const char *start = self->at;
    skip_separators(self);
    char first = *self->at;
    if (first == '{' || first == '[') return take_container(self, node, start, depth);
    if (first == '"') {
        node->kind = EVT_STRING;
        return take_string(self, &node->text);
    }
    node->kind = first == 't' || first == 'f' ? EVT_BOOL : first == 'n' ? EVT_NULL : EVT_NUMBER;
    node->text = take_scalar(self);
    node->text.data = evt_arena_copy(self->ctx, self->arena, node->text);
    return node->text.data ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status validate(evt_context *ctx, evt_str text) {
    evt_json_walk walk = {.blanks = EVT_JSON_ACROSS_LINES};
    const char *end = evt_json_check(&walk, evt_json_skip_blanks(text.data, walk.blanks));
    if (end) {
        walk.fault = EVT_JSON_MORE_TEXT;
        walk.fault_at = evt_json_skip_blanks(end, walk.blanks);
        if (walk.fault_at == text.data + text.size) return EVTOK_OK;
    }
    size_t line = 1 + (size_t)count_lines(text.data, walk.fault_at);
    char place[32];
    (void)snprintf(place, sizeof place, "line %zu", line);
    return evt_json_refuse(ctx, &walk, text, place, EVT_JSON_DOCUMENT);
}

/* The walk needs a control character after the text, and padding. A buffer's own way of growing
 * would add a quarter to what may be a very large text. */
static evtok_status pad(evt_context *ctx, evt_buffer *text) {
    size_t size = text->size + 1 + EVT_JSON_PADDING;
    if (size > text->capacity) {
        void *data = evt_enlarge(ctx, text->data, text->size, size);
        if (!data) return EVTOK_NO_MEMORY;
        *text = (evt_buffer){data, text->size, size};
    }
    memset((char *)text->data + text->size, 0, size - text->size);
    return EVTOK_OK;
}

evtok_status evt_json_parse_levels(evt_context *ctx, const evt_node **out, evt_arena *arena,
                                   evt_buffer *buffer, int levels) {
    *out = NULL;
    EVT_TRY(pad(ctx, buffer));
    evt_str text = {buffer->data, buffer->size};
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = (evt_str){text.data + 3, text.size - 3};
    evt_node *root = evt_arena_alloc(ctx, arena, 1, sizeof *root);
    if (!root) return EVTOK_NO_MEMORY;
    EVT_TRY(validate(ctx, text));
    builder self = {ctx, arena, text.data, 1, levels};
    EVT_TRY(take_entry(&self, root, false, 0));
    *out = root;
    return EVTOK_OK;
}

evtok_status evt_json_parse(evt_context *ctx, const evt_node **out, evt_arena *arena,
                            evt_str text) {
    *out = NULL;
    evt_buffer copy = {0};
    evtok_status status = evt_buffer_reserve(ctx, &copy, text.size + 1 + EVT_JSON_PADDING);
    if (status == EVTOK_OK) status = evt_buffer_append(ctx, &copy, text.data, text.size);
    if (status == EVTOK_OK) status = evt_json_parse_levels(ctx, out, arena, &copy, EVT_ALL_LEVELS);
    evt_buffer_free(&copy);
    return status;
}

static bool is_unparsed(const evt_node *node) {
    return node->count > 0 && !node->items;
}

evtok_status evt_json_expand(evt_context *ctx, evt_node *node, evt_arena *arena, int levels) {
    if (!is_unparsed(node)) return EVTOK_OK;
    builder self = {ctx, arena, node->text.data, node->line, levels};
    node->text = (evt_str){0};
    return take_value(&self, node, 0);
}

evtok_status evt_json_each(evt_context *ctx, const evt_node *container, int levels,
                           evt_entry_visitor visit, void *state) {
    if (!is_unparsed(container)) {
        for (size_t i = 0; i < container->count; i++)
            EVT_TRY(visit(ctx, state, &container->items[i], i));
        return EVTOK_OK;
    }
    evt_arena arena = {0};
    builder self = {ctx, &arena, container->text.data, container->line, levels};
    skip_separators(&self);
    self.at++; /* The opening bracket. */
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < container->count; i++) {
        evt_node entry;
        evt_arena_reset(&arena);
        status = take_entry(&self, &entry, container->kind == EVT_MAP, 0);
        if (status == EVTOK_OK) status = visit(ctx, state, &entry, i);
    }
    evt_arena_free(&arena);
    return status;
}

static size_t skip_digits(evt_str text, size_t at) {
    while (at < text.size && evt_is_digit(text.data[at]))
        at++;
    return at;
}

static bool has_at(evt_str text, size_t at, char one, char other) {
    return at < text.size && (text.data[at] == one || text.data[at] == other);
}

size_t evt_json_number_size(evt_str text) {
    size_t start = text.size > 0 && text.data[0] == '-';
    size_t end = skip_digits(text, start);
    if (end == start || (end > start + 1 && text.data[start] == '0')) return 0;
    if (end < text.size && text.data[end] == '.') {
        start = end + 1;
        end = skip_digits(text, start);
        if (end == start) return 0;
    }
    if (has_at(text, end, 'e', 'E')) {
        start = end + 1 + has_at(text, end + 1, '+', '-');
        end = skip_digits(text, start);
        if (end == start) return 0;
    }
    return end;
}
