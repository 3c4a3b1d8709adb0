#include "compat/measured_sizes.h"

#include <inttypes.h>

#include "scheme/scheme.h"
#include "scheme/tokenizer_file.h"

/* For each column, one more than its highest id. */
typedef struct {
    int64_t of[EVT_MAX_FIELDS];
} sizes;

/* How the events' types fit their vocabulary. Any object of integers reads as one, even
 * {"version": 1, "size": 40}, so only the rows can tell whether it is. */
typedef struct {
    size_t column;
    bool *named; /* For each id below `n_ids`. */
    int64_t n_ids;
    int32_t stray; /* An id beyond those, or 0. Just one is more likely damage to the rows. */
    bool misfit;
} type_check;

static evtok_status begin_check(evt_context *ctx, type_check *out, const evtok_dataset *dataset) {
    const evt_field *fields = dataset->schema.fields;
    while (!fields[out->column].token_ids)
        out->column++;
    out->n_ids = fields[out->column].n_ids;
    out->named = evt_alloc_zeroed(ctx, (size_t)out->n_ids, sizeof *out->named);
    if (!out->named) return EVTOK_NO_MEMORY;
    struct ArrowSchema schema;
    struct ArrowArray tokens;
    EVT_TRY(evtok_tokenizer_tokens(&schema, &tokens, dataset->tokenizer, fields[out->column].name,
                                   NULL, &ctx->error));
    const int32_t *ids = tokens.children[0]->buffers[1];
    for (int64_t i = 0; i < tokens.length; i++)
        out->named[ids[i]] = true;
    tokens.release(&tokens);
    schema.release(&schema);
    return EVTOK_OK;
}

static void check_types(type_check *check, const evt_rows *rows) {
    for (size_t row = 0, count; row < rows->count; row++) {
        const int32_t *ids = evt_rows_cell(rows, check->column, row, &count);
        for (size_t i = 0; i < count; i++) {
            if (ids[i] >= check->n_ids && check->stray == 0) check->stray = ids[i];
            check->misfit |= ids[i] < check->n_ids ? !check->named[ids[i]] : ids[i] != check->stray;
        }
    }
}

static void add_rows(sizes *found, const evt_rows *rows) {
    for (size_t column = EVT_COMMON_FIELDS; column < rows->schema->count; column++) {
        if (rows->schema->fields[column].n_ids == 0 || evt_is_unread(rows->schema, column))
            continue;
        for (size_t row = 0, count; row < rows->count; row++) {
            const int32_t *ids = evt_rows_cell(rows, column, row, &count);
            for (size_t i = 0; i < count; i++) {
                if (ids[i] >= found->of[column]) found->of[column] = (int64_t)ids[i] + 1;
            }
        }
    }
}

/* With a `check`, the types and the columns in doubt are read. Without, every column of ids is. */
static evtok_status measure(evt_context *ctx, sizes *out, const evtok_dataset *dataset,
                            type_check *check) {
    evt_schema schema = dataset->schema;
    if (check) schema.fields[check->column].limit = INT32_MAX;
    for (size_t column = EVT_COMMON_FIELDS; column < schema.count; column++) {
        const evt_field *field = &schema.fields[column];
        bool wanted =
            field->n_ids > 0 && (!check || field->n_ids == 1 || field->limit == INT32_MAX);
        if (!wanted && field->shape != EVT_PER_ROW) schema.unread |= 1U << column;
    }
    evt_held_group held = {0};
    evtok_status status = EVTOK_OK;
    for (size_t shard = 0; shard < dataset->manifest.n_shards; shard++) {
        size_t n_groups = dataset->manifest.shards[shard].n_groups;
        for (size_t group = 0; status == EVTOK_OK && group < n_groups; group++) {
            status = evt_dataset_hold_group(ctx, &held, dataset, &schema, shard, group);
            if (status == EVTOK_OK) add_rows(out, &held.rows);
            if (status == EVTOK_OK && check) check_types(check, &held.rows);
        }
    }
    evt_held_group_release(&held, false);
    return status;
}

static evtok_status replace_tokenizer(evt_context *ctx, evtok_dataset *dataset,
                                      evtok_tokenizer *tokenizer) {
    evtok_tokenizer_free(dataset->tokenizer);
    dataset->tokenizer = tokenizer;
    dataset->manifest.tokenizer_checksum = tokenizer->checksum;
    return evt_dataset_set_schemas(ctx, dataset);
}

/* They go into the tokenizer's text, so that a saved or pickled copy has them too. */
static evtok_status record(evt_context *ctx, evtok_dataset *dataset, const sizes *found) {
    const evt_schema *schema = &dataset->schema;
    const char *stored = evtok_tokenizer_text(dataset->tokenizer);
    evt_text text = {.ctx = ctx};
    evt_text_add(&text, evt_str_trim((evt_str){stored, (size_t)(strrchr(stored, '}') - stored)}));
    evt_json json = {.text = &text, .depth = 1, .has_entries = true};
    evt_json_key(&json, EVT_MEASURED_SIZES_ENTRY);
    evt_json_open_inline(&json, '{');
    for (size_t column = 0; column < schema->count; column++) {
        if (found->of[column] > schema->fields[column].n_ids)
            evt_json_put_int(&json, schema->fields[column].name, found->of[column]);
    }
    evt_json_close(&json, '}');
    evt_json_close(&json, '}');
    evtok_tokenizer *tokenizer = NULL;
    evtok_status status = text.status;
    if (status == EVTOK_OK)
        status = evt_tokenizer_parse(ctx, &tokenizer, evt_text_str(&text), dataset->path);
    evt_text_free(&text);
    return status == EVTOK_OK ? replace_tokenizer(ctx, dataset, tokenizer) : status;
}

evtok_status evt_measure_sizes(evt_context *ctx, evtok_dataset *dataset,
                               const evtok_options *options) {
    sizes found = {0};
    type_check check = {0};
    evtok_status status = begin_check(ctx, &check, dataset);
    if (status == EVTOK_OK) status = measure(ctx, &found, dataset, &check);
    evt_free(check.named);
    EVT_TRY(status);
    const evt_schema *schema = &dataset->schema;
    bool exceeded = false, misread = false;
    for (size_t column = 0; column < schema->count; column++) {
        const evt_field *field = &schema->fields[column];
        bool misfit = column == check.column && check.misfit;
        if (found.of[column] <= field->n_ids && !misfit) continue;
        if (!misfit && field->n_ids > 1 && field->limit != INT32_MAX) {
            evt_warn(options,
                     "'%s' has the id %" PRId32 " in '%s', which its vocabulary lacks, so those "
                     "rows cannot be read; `evtok verify` names the file",
                     dataset->path, check.stray, field->name);
            found.of[column] = 0;
            continue;
        }
        exceeded = true;
        misread |= field->n_ids > 1;
        evt_warn(options,
                 "the metadata of '%s' does not name every id of '%s' in a form that evtok knows. "
                 "So ids are shown as numbers, and the size, %" PRId64 ", is taken from the rows",
                 dataset->path, field->name, found.of[column]);
    }
    if (misread) {
        /* A list whose ids do not start at 0, say. Each of its names would be another's. */
        evtok_tokenizer *nameless = NULL;
        EVT_TRY(evt_tokenizer_from_metadata(ctx, &nameless, NULL));
        EVT_TRY(replace_tokenizer(ctx, dataset, nameless));
        EVT_TRY(measure(ctx, &found, dataset, NULL));
    }
    return exceeded ? record(ctx, dataset, &found) : EVTOK_OK;
}
