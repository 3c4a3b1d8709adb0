#include "scheme/stream/token.h"

#include "text/number.h"

/* Beside the four that it lacks, these are dbtoken's names. */
static const char *const KIND_NAMES[EVT_TOKEN_BPE] = {
    [EVT_TOKEN_SOS] = "sos",
    [EVT_TOKEN_EOS] = "eos",
    [EVT_TOKEN_PAD] = "pad",
    [EVT_TOKEN_NUM] = "num_marker",
    [EVT_TOKEN_ROW] = "row",
    [EVT_TOKEN_UNKNOWN_CLASS] = "unknown_class",
    [EVT_TOKEN_UNKNOWN_CONCEPT] = "unknown_concept",
    [EVT_TOKEN_WORD] = "word_marker",
    [EVT_TOKEN_UNKNOWN_TEXT] = "unknown_text",
    [EVT_TOKEN_BIN] = "Q",
    [EVT_TOKEN_LEVEL] = "L",
    [EVT_TOKEN_AGE] = "age",
    [EVT_TOKEN_MILESTONE] = "milestone",
    [EVT_TOKEN_GAP] = "time_delta",
    [EVT_TOKEN_GAP_BIN] = "time_delta_fused",
    [EVT_TOKEN_CLASS] = "class",
    [EVT_TOKEN_CONCEPT] = "concept",
    [EVT_TOKEN_CONCEPT_BIN] = "fused_concept_Q",
    [EVT_TOKEN_CONCEPT_LEVEL] = "fused_concept_L",
    [EVT_TOKEN_CLASS_CONCEPT] = "class_concept",
    [EVT_TOKEN_CLASS_CONCEPT_BIN] = "class_concept_Q",
    [EVT_TOKEN_CLASS_CONCEPT_LEVEL] = "class_concept_L",
};

const char *evt_period_name(evt_period period) {
    static const char *const names[EVT_PERIODS] = {"none", "week", "month", "day", "12hr", "8hr"};
    return names[period];
}

/* Hashed as bytes, so it has no padding. */
typedef struct {
    uint32_t index, name_size;
    uint16_t kind;
    uint8_t has_name, has_piece;
} key_head;

evtok_status evt_token_key(evt_context *ctx, evt_str *key, evt_buffer *room,
                           evt_stream_token token) {
    key_head head = {token.index, (uint32_t)token.name.size, (uint16_t)token.kind,
                     token.name.data != NULL, token.piece.data != NULL};
    char *bytes = evt_buffer_reuse(ctx, room, sizeof head + token.name.size + token.piece.size);
    if (!bytes) return EVTOK_NO_MEMORY;
    memcpy(bytes, &head, sizeof head);
    if (token.name.data) evt_str_copy(bytes + sizeof head, token.name);
    if (token.piece.data) evt_str_copy(bytes + sizeof head + token.name.size, token.piece);
    *key = (evt_str){bytes, room->size};
    return EVTOK_OK;
}

evt_stream_token evt_token_of_key(evt_str key) {
    key_head head;
    memcpy(&head, key.data, sizeof head);
    evt_stream_token token = {.kind = (evt_token_kind)head.kind, .index = head.index};
    size_t piece_start = sizeof head + head.name_size;
    if (head.has_name) token.name = (evt_str){key.data + sizeof head, head.name_size};
    if (head.has_piece) token.piece = (evt_str){key.data + piece_start, key.size - piece_start};
    return token;
}

static void add_index(evt_text *text, const char *prefix, uint32_t index) {
    char digits[EVT_NUMBER_SIZE];
    evt_text_put(text, prefix);
    evt_text_add(text, (evt_str){digits, evt_format_uint64(digits, index)});
}

static void spell_piece(evt_text *text, evt_stream_token token) {
    bool with_class = evt_token_opens_fact(token.kind);
    if (with_class) evt_text_put(text, "<|");
    evt_text_add(text, token.name);
    if (token.name.data) evt_text_put(text, ":");
    evt_text_add(text, token.piece);
    if (with_class) evt_text_put(text, "|>");
    if (evt_token_has_bin(token.kind)) add_index(text, "::Q", token.index);
    if (evt_token_has_level(token.kind)) add_index(text, "::L", token.index);
}

void evt_token_spell(evt_text *text, evt_stream_token token) {
    static const struct {
        const char *before_name, *before_index;
    } forms[EVT_TOKEN_CONCEPT] = {
        [EVT_TOKEN_SOS] = {"sos", NULL},
        [EVT_TOKEN_EOS] = {"eos", NULL},
        [EVT_TOKEN_PAD] = {"pad", NULL},
        [EVT_TOKEN_NUM] = {"NUM", NULL},
        [EVT_TOKEN_ROW] = {"ROW", NULL},
        [EVT_TOKEN_UNKNOWN_CLASS] = {"unk_class", NULL},
        [EVT_TOKEN_UNKNOWN_CONCEPT] = {"unk", NULL},
        [EVT_TOKEN_WORD] = {"word", NULL},
        [EVT_TOKEN_UNKNOWN_TEXT] = {"unk_text", NULL},
        [EVT_TOKEN_BIN] = {"", "Q"},
        [EVT_TOKEN_LEVEL] = {"", "L"},
        [EVT_TOKEN_AGE] = {"", "age_"},
        [EVT_TOKEN_MILESTONE] = {"ms_", "_"},
        [EVT_TOKEN_GAP] = {"delta_time_", NULL},
        [EVT_TOKEN_GAP_BIN] = {"delta_time_", "_Q"},
        [EVT_TOKEN_CLASS] = {"", NULL},
    };
    if (evt_is_hash_token(token)) {
        add_index(text, "<|hash_", token.index);
        evt_text_put(text, "|>");
        return;
    }
    if (token.kind >= EVT_TOKEN_CONCEPT) {
        spell_piece(text, token);
        return;
    }
    evt_text_put(text, "<|");
    evt_text_put(text, forms[token.kind].before_name);
    evt_text_add(text, token.name);
    if (forms[token.kind].before_index)
        add_index(text, forms[token.kind].before_index, token.index);
    evt_text_put(text, "|>");
}

static bool has_index(evt_stream_token token) {
    evt_token_kind kind = token.kind;
    if (evt_is_hash_token(token)) return true;
    return evt_token_has_bin(kind) || evt_token_has_level(kind) || kind == EVT_TOKEN_AGE ||
           kind == EVT_TOKEN_MILESTONE;
}

static void put_text(evt_json *json, const char *key, evt_str text) {
    if (!text.data) return;
    evt_json_key(json, key);
    evt_json_string(json, text);
}

void evt_token_write(evt_json *json, evt_stream_token token, evt_str spelling) {
    evt_json_open_inline(json, '{');
    evt_json_key(json, "token");
    evt_json_string(json, spelling);
    evt_json_put_string(json, "kind", KIND_NAMES[token.kind]);
    put_text(json, "name", token.name);
    put_text(json, "piece", token.piece);
    if (has_index(token)) evt_json_put_int(json, "index", token.index);
    evt_json_close(json, '}');
}

static evtok_status read_text(evt_context *ctx, evt_str *out, const evt_node *map,
                              const char *key) {
    const evt_node *node;
    EVT_TRY(evt_node_need(ctx, &node, map, key, EVT_STRING));
    *out = node->text;
    return EVTOK_OK;
}

evtok_status evt_token_read(evt_context *ctx, evt_stream_token *token, evt_str *spelling,
                            const evt_node *map) {
    evt_str kind;
    int64_t index = 0;
    *token = (evt_stream_token){0};
    EVT_TRY(read_text(ctx, spelling, map, "token"));
    EVT_TRY(read_text(ctx, &kind, map, "kind"));
    while (token->kind < EVT_TOKEN_BPE && !evt_str_is(kind, KIND_NAMES[token->kind]))
        token->kind++;
    if (evt_node_get(map, "name")) EVT_TRY(read_text(ctx, &token->name, map, "name"));
    if (has_index(*token)) EVT_TRY(evt_node_need_count(ctx, &index, map, "index"));
    if (token->kind == EVT_TOKEN_BPE || index > INT32_MAX)
        return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: there is no such kind of token", map->line);
    token->index = (uint32_t)index;
    if (evt_token_has_piece(token->kind)) EVT_TRY(read_text(ctx, &token->piece, map, "piece"));
    return EVTOK_OK;
}

/* ---- Concepts ---- */

static evt_str take_piece_by_prefix(evt_piece_cursor *self) {
    evt_str code = {self->rest.data - self->used, self->used + self->rest.size};
    if (self->taken == 0)
        self->splitter = evt_code_splitter_for(&self->options->by_prefix, self->class_name, code);
    evt_str piece = {self->rest.data, evt_piece_end(self->splitter, code, self->used) - self->used};
    self->done = piece.size == self->rest.size;
    return piece;
}

static evt_str take_piece(evt_piece_cursor *self) {
    const evt_stream_rule *rule = self->rule;
    evt_str piece = self->rest;
    if (rule->splits && self->options->by_prefix.count > 0) {
        piece = take_piece_by_prefix(self);
    } else if (rule->delimiter.size > 0) {
        piece.size = evt_str_find(self->rest, rule->delimiter);
        self->done = piece.size == self->rest.size;
    } else if (self->taken < rule->n_widths) {
        piece.size = evt_size_of_characters(self->rest, rule->widths[self->taken]);
    } else {
        self->done = true;
    }
    size_t used = self->done ? piece.size : piece.size + rule->delimiter.size;
    self->rest = (evt_str){piece.data + used, self->rest.size - used};
    self->used += used;
    return piece;
}

evt_stream_token evt_piece_token(const evt_stream_options *options, evt_str class_name,
                                 evt_str piece, bool with_class) {
    evt_stream_token token = {with_class ? EVT_TOKEN_CLASS_CONCEPT : EVT_TOKEN_CONCEPT,
                              .piece = piece};
    if (with_class || options->namespaced) token.name = class_name;
    return token;
}

bool evt_next_piece(evt_piece_cursor *pieces, evt_stream_token *token) {
    if (pieces->done) return false;
    bool with_class = pieces->taken == 0 && pieces->options->fuse_class;
    *token = evt_piece_token(pieces->options, pieces->class_name, take_piece(pieces), with_class);
    pieces->taken++;
    return true;
}

evt_stream_token evt_fused_token(const evt_stream_options *options, evt_str class_name,
                                 evt_str text, evt_coding_kind kind, uint32_t index) {
    const evt_stream_rule *rule = evt_stream_rule_for(options, class_name, (evt_str){0});
    evt_piece_cursor pieces = {options, rule, class_name, .rest = text};
    evt_stream_token last = {0};
    while (evt_next_piece(&pieces, &last))
        continue;
    last.kind += kind == EVT_BINS ? EVT_TOKEN_CONCEPT_BIN - EVT_TOKEN_CONCEPT
                                  : EVT_TOKEN_CONCEPT_LEVEL - EVT_TOKEN_CONCEPT;
    last.index = index;
    return last;
}
