/* Reading Hugging Face's tokenizer.json. A setting that would change the ids, and that we do not
 * apply, is refused. */
#include "base/utf8.h"
#include "bpe/model.h"
#include "text/json.h"

typedef struct {
    evtok_bpe *bpe;
    size_t n_entries;
    evt_table specials;                  /* Their names, */
    EVT_BUFFER_OF(uint32_t) special_ids; /* and an id for each. */
    evt_buffer bytes;
} reader;

static evtok_status unsupported(evt_context *ctx, const char *what) {
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "the Hugging Face file uses %s, which evtok cannot apply; it reads plain "
                    "byte-level BPE",
                    what);
}

/* Whether a setting is there, and is not null, false, zero or empty. */
static bool is_set(const evt_node *map, const char *key) {
    const evt_node *node = evt_node_get(map, key);
    bool flag;
    double number;
    if (!node || node->kind == EVT_NULL) return false;
    if (evt_node_bool(node, &flag)) return flag;
    if (evt_node_double(node, &number)) return number != 0;
    return node->kind != EVT_STRING || node->text.size > 0;
}

static bool says(const evt_node *map, const char *key, const char *value) {
    const evt_node *node = evt_node_get(map, key);
    return node && node->kind == EVT_STRING && evt_str_is(node->text, value);
}

static evtok_status check_settings(evt_context *ctx, const evt_node *root, const evt_node *model) {
    if (evt_node_get(model, "type") && !says(model, "type", "BPE")) {
        return unsupported(ctx, "a model other than BPE");
    }
    if (is_set(root, "normalizer")) return unsupported(ctx, "a normalizer");
    if (is_set(root, "piece_normalizer")) return unsupported(ctx, "a piece_normalizer");
    if (is_set(root, "truncation")) return unsupported(ctx, "truncation");
    if (is_set(root, "padding")) return unsupported(ctx, "padding");
    if (is_set(root, "post_processor") &&
        !says(evt_node_get(root, "post_processor"), "type", "ByteLevel")) {
        return unsupported(ctx, "a post_processor other than ByteLevel");
    }
    static const char *const refused[] = {"dropout", "continuing_subword_prefix",
                                          "end_of_word_suffix"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        if (is_set(model, refused[i])) return unsupported(ctx, refused[i]);
    }
    return EVTOK_OK;
}

/* The pattern of a Split that keeps matches and gaps as pieces; NULL for any other step. Files of
 * version 2.0 leave the default behavior out, and wrap the pattern to name its syntax. */
static const char *split_pattern(const evt_node *step) {
    const evt_node *regex = evt_node_get(evt_node_get(step, "pattern"), "Regex");
    if (regex && regex->kind == EVT_MAP) regex = evt_node_get(regex, "pattern");
    if (!says(step, "type", "Split")) return NULL;
    if (evt_node_get(step, "behavior") && !says(step, "behavior", "Isolated")) return NULL;
    if (is_set(step, "invert") || !regex || regex->kind != EVT_STRING) return NULL;
    return strlen(regex->text.data) == regex->text.size ? regex->text.data : NULL;
}

/* In version 2.0 the model itself works on bytes, and the pre-tokenizer only splits. */
static evtok_status read_lone_split(evt_context *ctx, const char **pattern, const evt_node *root) {
    const evt_node *step = evt_node_get(root, "pre_tokenizer");
    const evt_node *steps = evt_node_get(step, "pretokenizers");
    if (says(step, "type", "Sequence") && steps && steps->kind == EVT_LIST && steps->count == 1)
        step = &steps->items[0];
    *pattern = split_pattern(step);
    return *pattern ? EVTOK_OK : unsupported(ctx, "a pre_tokenizer other than one Split");
}

/* Either ByteLevel does the splitting, or one Split before it does. */
static evtok_status read_pattern(evt_context *ctx, const char **pattern, const evt_node *root) {
    const evt_node *last = evt_node_get(root, "pre_tokenizer");
    const evt_node *steps = evt_node_get(last, "pretokenizers");
    *pattern = NULL;
    if (says(last, "type", "Sequence") && steps && steps->kind == EVT_LIST) {
        if (steps->count == 2) *pattern = split_pattern(&steps->items[0]);
        if (steps->count == 1 || *pattern) last = &steps->items[steps->count - 1];
    }
    bool splits = !evt_node_get(last, "use_regex") || is_set(last, "use_regex");
    if (!says(last, "type", "ByteLevel") || splits == (*pattern != NULL)) {
        return unsupported(ctx, "a pre_tokenizer other than ByteLevel, alone or after one Split");
    }
    return is_set(last, "add_prefix_space") ? unsupported(ctx, "add_prefix_space") : EVTOK_OK;
}

static evtok_status read_id(evt_context *ctx, uint32_t *out, const reader *self,
                            const evt_node *node, evt_str name) {
    int64_t id;
    if (!evt_node_int(node, &id) || !evt_bpe_id_fits(id, self->n_entries)) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "the id of the token '%.*s' is missing or out of range",
                        evt_str_shown(name), name.data);
    }
    *out = (uint32_t)id;
    return EVTOK_OK;
}

/* A special token may be named in `added_tokens`, as `unk_token` and in `vocab`. */
static evtok_status add_special(evt_context *ctx, reader *self, evt_str name, uint32_t id) {
    uint32_t known = self->specials.count, index;
    EVT_TRY(evt_table_add(ctx, &self->specials, name, &index));
    if (index == known) {
        EVT_TRY(EVT_APPEND(ctx, self->special_ids, id));
        return evt_bpe_add_token(ctx, self->bpe, id, (evt_token){name, true});
    }
    if (self->special_ids.data[index] == id) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "the token '%.*s' has two ids", evt_str_shown(name),
                    name.data);
}

static bool is_special(const reader *self, evt_str name) {
    return evt_table_find(&self->specials, name) != EVT_ABSENT;
}

static evtok_status read_added(evt_context *ctx, reader *self, const evt_node *added) {
    for (size_t i = 0; added && i < added->count; i++) {
        const evt_node *entry = &added->items[i], *content;
        uint32_t id = 0;
        EVT_TRY(evt_node_need(ctx, &content, entry, "content", EVT_STRING));
        if (!is_set(entry, "special"))
            return unsupported(ctx, "an added token that is not special");
        EVT_TRY(read_id(ctx, &id, self, evt_node_get(entry, "id"), content->text));
        EVT_TRY(add_special(ctx, self, content->text, id));
    }
    return EVTOK_OK;
}

static evtok_status read_unknown(evt_context *ctx, reader *self, const evt_node *model,
                                 const evt_node *vocab) {
    if (!is_set(model, "unk_token")) return EVTOK_OK;
    const evt_node *name;
    EVT_TRY(evt_node_need(ctx, &name, model, "unk_token", EVT_STRING));
    const evt_node *id = evt_node_get(vocab, name->text.data);
    /* Hugging Face fails only on meeting an unknown byte, as we then do. */
    if (!id) return EVTOK_OK;
    EVT_TRY(read_id(ctx, &self->bpe->unknown_id, self, id, name->text));
    return add_special(ctx, self, name->text, self->bpe->unknown_id);
}

/* Append the bytes that a token's name stands for. */
static evtok_status unspell(evt_context *ctx, evt_buffer *bytes, evt_str name) {
    EVT_TRY(evt_buffer_reserve(ctx, bytes, name.size));
    for (size_t at = 0, size; at < name.size; at += size) {
        uint32_t point;
        size = evt_utf8_decode((evt_str){name.data + at, name.size - at}, &point);
        int byte = size > 0 ? evt_character_to_byte(point) : -1;
        if (byte < 0) {
            return EVT_FAIL(ctx, EVTOK_INVALID, "the token '%.*s' is not in ByteLevel's alphabet",
                            evt_str_shown(name), name.data);
        }
        ((uint8_t *)bytes->data)[bytes->size++] = (uint8_t)byte;
    }
    return EVTOK_OK;
}

static evtok_status read_token(evt_context *ctx, reader *self, const evt_node *entry) {
    uint32_t id = 0;
    EVT_TRY(read_id(ctx, &id, self, entry, entry->key));
    if (is_special(self, entry->key)) return add_special(ctx, self, entry->key, id);
    self->bytes.size = 0;
    EVT_TRY(unspell(ctx, &self->bytes, entry->key));
    evt_token token = {.bytes = {self->bytes.data, self->bytes.size}};
    return evt_bpe_add_token(ctx, self->bpe, id, token);
}

/* A merge is a pair of names or, in older files, one string with a space between them. */
static bool merge_names(const evt_node *merge, evt_str *left, evt_str *right) {
    if (merge->kind == EVT_LIST && merge->count == 2) {
        *left = merge->items[0].text;
        *right = merge->items[1].text;
        return merge->items[0].kind == EVT_STRING && merge->items[1].kind == EVT_STRING;
    }
    if (merge->kind != EVT_STRING) return false;
    const char *space = memchr(merge->text.data, ' ', merge->text.size);
    if (!space) return false;
    *left = (evt_str){merge->text.data, (size_t)(space - merge->text.data)};
    *right = (evt_str){space + 1, merge->text.size - left->size - 1};
    return true;
}

static evtok_status read_merge(evt_context *ctx, reader *self, const evt_node *merge) {
    evt_str left, right;
    if (!merge_names(merge, &left, &right)) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "a merge must name two tokens");
    }
    self->bytes.size = 0;
    EVT_TRY(evt_buffer_append(ctx, &self->bytes, left.data, left.size));
    EVT_TRY(evt_buffer_append(ctx, &self->bytes, right.data, right.size));
    /* Text never spells a special token, so a merge to or from one is left out. */
    evt_str joined = {self->bytes.data, self->bytes.size};
    if (is_special(self, left) || is_special(self, right) || is_special(self, joined)) {
        return EVTOK_OK;
    }
    self->bytes.size = 0;
    EVT_TRY(unspell(ctx, &self->bytes, left));
    size_t cut = self->bytes.size;
    EVT_TRY(unspell(ctx, &self->bytes, right));
    joined = (evt_str){self->bytes.data, self->bytes.size};
    evt_pair pair = {evt_bpe_find(self->bpe, (evt_str){joined.data, cut}),
                     evt_bpe_find(self->bpe, (evt_str){joined.data + cut, joined.size - cut})};
    uint32_t id = evt_bpe_find(self->bpe, joined);
    if (pair.left == EVT_ABSENT || pair.right == EVT_ABSENT || id == EVT_ABSENT) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "the merge of '%.*s' and '%.*s' needs a token that 'vocab' lacks",
                        evt_str_shown(left), left.data, evt_str_shown(right), right.data);
    }
    return evt_bpe_add_merge(ctx, self->bpe, pair, id);
}

/* With every byte in the alphabet there is nothing to fall back from, so the setting is idle. */
static evtok_status check_fallback(evt_context *ctx, const reader *self, const evt_node *model) {
    if (!is_set(model, "byte_fallback")) return EVTOK_OK;
    for (size_t byte = 0; byte < 256; byte++) {
        if (self->bpe->byte_ids[byte] != EVT_ABSENT) continue;
        return unsupported(ctx, "byte_fallback with an alphabet of under 256 bytes");
    }
    return EVTOK_OK;
}

static evtok_status read_model(evt_context *ctx, reader *self, const evt_node *root) {
    const evt_node *model, *vocab, *merges, *added = NULL;
    const char *pattern;
    EVT_TRY(evt_node_need(ctx, &model, root, "model", EVT_MAP));
    EVT_TRY(check_settings(ctx, root, model));
    EVT_TRY(is_set(model, "byte_level") ? read_lone_split(ctx, &pattern, root)
                                        : read_pattern(ctx, &pattern, root));
    EVT_TRY(evt_node_need(ctx, &vocab, model, "vocab", EVT_MAP));
    EVT_TRY(evt_node_need(ctx, &merges, model, "merges", EVT_LIST));
    if (is_set(root, "added_tokens")) {
        EVT_TRY(evt_node_need(ctx, &added, root, "added_tokens", EVT_LIST));
    }
    if (vocab->count == 0) return EVT_FAIL(ctx, EVTOK_INVALID, "'vocab' is empty");
    self->n_entries = vocab->count + (added ? added->count : 0);

    EVT_TRY(evt_bpe_new(ctx, &self->bpe, EVTOK_BPE_BYTE_LEVEL, pattern));
    self->bpe->whole_pieces = is_set(model, "ignore_merges");
    self->bpe->fuses_unknown = is_set(model, "fuse_unk");
    EVT_TRY(read_added(ctx, self, added));
    EVT_TRY(read_unknown(ctx, self, model, vocab));
    for (size_t i = 0; i < vocab->count; i++)
        EVT_TRY(read_token(ctx, self, &vocab->items[i]));
    for (size_t i = 0; i < merges->count; i++)
        EVT_TRY(read_merge(ctx, self, &merges->items[i]));
    return check_fallback(ctx, self, model);
}

evtok_status evt_hf_parse(evt_context *ctx, evtok_bpe **out, evt_str text) {
    evt_arena arena = {0};
    reader self = {0};
    const evt_node *root;
    evtok_status status = evt_json_parse(ctx, &root, &arena, text);
    if (status == EVTOK_OK) status = read_model(ctx, &self, root);
    *out = self.bpe;
    evt_table_free(&self.specials);
    evt_buffer_free(&self.special_ids.bytes);
    evt_buffer_free(&self.bytes);
    evt_arena_free(&arena);
    /* Here a pattern that cannot be used is the file's fault, not the caller's. */
    return status == EVTOK_USAGE ? EVTOK_INVALID : status;
}
