#include "scheme/token_list.h"

#include "arrow/export.h"
#include "base/utf8.h"
#include "scheme/scheme.h"
#include "store/glob.h"

struct evt_token_list {
    const evt_field_ids *field_ids;
    uint32_t field; /* Among those. EVT_ABSENT: any. */
    evt_text glob;  /* Empty: any. */
    bool only_new;
    int64_t first_id;
    evt_table spelled;
    evt_text text;
    evt_rows rows;
};

/* A byte that is no part of a character is spelled as SentencePiece does it. */
static void spell(evt_text *text, size_t n_backslashes, evt_str bytes) {
    text->buffer.size = 0;
    for (size_t i = 0; i < n_backslashes; i++)
        evt_text_put(text, "\\");
    while (bytes.size > 0) {
        size_t valid = evt_utf8_valid_size(bytes);
        evt_text_add(text, (evt_str){bytes.data, valid});
        if (valid < bytes.size) evt_text_printf(text, "<0x%02X>", (uint8_t)bytes.data[valid++]);
        bytes = (evt_str){bytes.data + valid, bytes.size - valid};
    }
}

static bool is_wanted(const evt_token_list *list, int32_t id, evt_str spelling) {
    if (id < list->first_id) return false;
    if (list->field != EVT_ABSENT && !evt_field_has_id(list->field_ids, list->field, id))
        return false;
    return list->glob.buffer.size == 0 || evt_glob_match(evt_text_str(&list->glob), spelling);
}

evtok_status evt_list_token(evt_context *ctx, evt_token_list *list, int32_t id, evt_str bytes) {
    uint32_t known = list->spelled.count, index = EVT_ABSENT;
    for (size_t n_backslashes = 0; index != known; n_backslashes++) {
        spell(&list->text, n_backslashes, bytes);
        EVT_TRY(list->text.status);
        EVT_TRY(evt_table_add(ctx, &list->spelled, evt_text_str(&list->text), &index));
    }
    if (!is_wanted(list, id, evt_text_str(&list->text))) return EVTOK_OK;
    EVT_TRY(evt_buffer_append(ctx, &list->rows.columns[0].values, &id, sizeof id));
    EVT_TRY(evt_values_add_string(ctx, &list->rows.columns[1], evt_text_str(&list->text)));
    list->rows.count++;
    return EVTOK_OK;
}

static evtok_status refuse_field(evt_context *ctx, const evtok_tokenizer *tokenizer,
                                 const char *field, evt_text *names) {
    const char *name;
    for (int64_t i = 0, size; (name = evtok_tokenizer_vocabulary(&size, tokenizer, i)); i++)
        evt_text_printf(names, "%s%s", i > 0 ? ", " : "", name);
    for (uint32_t i = 0; i < tokenizer->field_ids.fields.count; i++) {
        evt_text_put(names, ", ");
        evt_text_add(names, evt_table_key(&tokenizer->field_ids.fields, i));
    }
    EVT_TRY(names->status);
    return EVT_FAIL(ctx, EVTOK_USAGE, "the tokenizer has no vocabulary '%.80s'; it has %.*s", field,
                    (int)evt_min(names->buffer.size, 400), evt_text_str(names).data);
}

/* Tokens such as [MASK] are full of brackets, so those stand for themselves. */
static evtok_status make_glob(evt_text *glob, const char *pattern) {
    if (pattern && !*pattern) return EVT_FAIL(glob->ctx, EVTOK_USAGE, "the pattern is empty");
    for (; pattern && *pattern; pattern++)
        evt_text_add(glob, *pattern == '[' ? evt_str_of("[[]") : (evt_str){pattern, 1});
    return glob->status;
}

static evtok_status list_tokens(evt_context *ctx, evt_token_list *list,
                                const evtok_tokenizer *tokenizer, const char *field) {
    static const evt_schema schema = {
        .fields = {{.name = "id", .type = EVT_INT32}, {.name = "token", .type = EVT_UTF8}},
        .count = 2};
    const evt_scheme_display *display = tokenizer->scheme->display;
    if (!display->list_tokens) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "the scheme '%s' does not list its tokens",
                        tokenizer->spec->scheme->name);
    }
    EVT_TRY(evt_rows_begin(ctx, &list->rows, &schema));
    bool found = true;
    if (list->only_new) list->first_id = evt_first_new_id(&tokenizer->lineage, field);
    EVT_TRY(display->list_tokens(ctx, list, tokenizer, field, &found));
    if (found || !field) return EVTOK_OK;
    list->field = evt_table_find(&list->field_ids->fields, evt_str_of(field));
    if (list->field == EVT_ABSENT) return refuse_field(ctx, tokenizer, field, &list->text);
    if (list->only_new) list->first_id = evt_first_new_id(&tokenizer->lineage, NULL);
    return display->list_tokens(ctx, list, tokenizer, NULL, &found);
}

static evtok_status export_tokens(struct ArrowSchema *schema, struct ArrowArray *tokens,
                                  const evtok_tokenizer *tokenizer, const char *field,
                                  const char *pattern, bool only_new, evtok_error *error) {
    *schema = (struct ArrowSchema){0};
    *tokens = (struct ArrowArray){0};
    evt_context ctx = {0};
    evt_token_list list = {
        &tokenizer->field_ids, EVT_ABSENT, {.ctx = &ctx}, only_new, .text = {.ctx = &ctx}};
    evtok_status status = make_glob(&list.glob, pattern);
    if (status == EVTOK_OK) status = list_tokens(&ctx, &list, tokenizer, field);
    if (status == EVTOK_OK) status = evt_export_rows(&ctx, schema, tokens, &list.rows);
    evt_rows_free(&list.rows);
    evt_table_free(&list.spelled);
    evt_text_free(&list.glob);
    evt_text_free(&list.text);
    return evt_context_end(&ctx, status, error);
}

evtok_status evtok_tokenizer_tokens(struct ArrowSchema *schema, struct ArrowArray *tokens,
                                    const evtok_tokenizer *tokenizer, const char *field,
                                    const char *pattern, evtok_error *error) {
    return export_tokens(schema, tokens, tokenizer, field, pattern, false, error);
}

evtok_status evtok_tokenizer_new_tokens(struct ArrowSchema *schema, struct ArrowArray *tokens,
                                        const evtok_tokenizer *tokenizer, const char *field,
                                        evtok_error *error) {
    return export_tokens(schema, tokens, tokenizer, field, NULL, true, error);
}

int64_t evtok_tokenizer_special_id(const evtok_tokenizer *tokenizer, evtok_special_token which) {
    return (size_t)which < EVT_SPECIAL_TOKENS ? tokenizer->special_ids[which] : -1;
}
