/* Decoding any ids, such as a model's output, under tokenizers that have BPE models.
 * One byte picks the tokenizer, and one the start time. Then each token takes three: two for its
 * id and one for its value. */
#include <math.h>

#include "scheme/kvt/model.h"
#include "scheme/stream/model.h"
#include "support/arrow_view.h"
#include "support/sequence.h"
#include "support/serving.h"

#define STREAM(options)                                                                           \
    "{scheme: stream, entity: id, sources: [{name: s, time: time, long: {class: class, text: "    \
    "text_value, value: numeric_value}, static: true}], tokenizer: {n_bins: 3, level_threshold: " \
    "2, "                                                                                         \
    "final_vocab_size: 540, text_mode_overrides: {note: bpe}, concept_splitters: {drug: /}, "     \
    "milestone_per_state: {default: week}, " options "}}"

#define KVT                                                                                    \
    "{entity: id, sources: [{name: s, time: time, categorical: class, signed: numeric_value, " \
    "text: "                                                                                   \
    "[text_value, note]}], tokenizer: {num_buckets: 3, cardinality_threshold: 2, min_freq: 1}}"

static const char *const spec_texts[] = {
    STREAM("time_scales: [3600], num_seq: factored"),
    STREAM("time_scales: [3600], num_seq: fused, fuse_class_to_concept: true"),
    STREAM("time_scales: [3600], num_type: continuous, distributions: {gamma: [lab]}"),
    STREAM("time_scales: [3600], num_type: continuous, num_seq: fused, compat: true"),
    STREAM("time_scales: [3600], namespace_concepts_by_class: true, num_seq: fused"),
    KVT,
    STREAM("gap_edges: [1min, 1h]"),
};

static evtok_tokenizer *fit(const char *spec_text) {
    sample_table table;
    sample_table_open(&table);
    evtok_options options = EVTOK_OPTIONS_INIT;
    options.threads = 1;
    options.tmp = file_folder();
    options.data = &(evtok_data){"s", &table.stream};
    options.n_data = 1;
    evtok_error error;
    evtok_spec *spec;
    evtok_tokenizer *tokenizer;
    REQUIRE_OK(&error, evtok_spec_parse(&spec, spec_text, NULL, &error));
    REQUIRE_OK(&error, evtok_fit(&tokenizer, spec, &options, &error));
    evtok_spec_free(spec);
    return tokenizer;
}

static int64_t take_id(evt_str *input) {
    static const int64_t outside[] = {-1, INT64_MIN, INT64_MAX, INT64_C(1) << 32, INT32_MAX};
    uint64_t bits = take_bits(input, 2);
    return bits < 0xff00 ? (int64_t)(bits % 600) : outside[bits % COUNT_OF(outside)];
}

static double take_value(evt_str *input) {
    static const double odd[] = {NAN, INFINITY, -INFINITY, 1e300, -1e300, 1e-300, -40, 40, 1e9};
    uint64_t bits = take_bits(input, 1);
    return bits < COUNT_OF(odd) ? odd[bits] : ((double)bits - 128) / 32;
}

static void check_tokens(const evtok_bpe *bpe, const evtok_sequence *sequence) {
    REQUIRE(bpe);
    for (int64_t i = 0; i < sequence->count; i++) {
        int64_t id = sequence->ids[i];
        size_t size;
        const char *bytes = evtok_bpe_token(&size, bpe, id);
        REQUIRE((bytes && size > 0) == (id >= 0 && id < evtok_bpe_size(bpe)));
    }
}

/* ---- The same tokens as a row of a dataset, with two events and ids within the limits ---- */

static void append(evt_context *ctx, evt_values *column, evt_value_type type, int64_t integer,
                   double number) {
    int32_t narrow = (int32_t)(uint32_t)integer;
    float single = fabs(number) < 1e38 ? (float)number : NAN;
    const void *value = &integer;
    if (type == EVT_INT32) value = &narrow;
    if (type == EVT_FLOAT32) value = &single;
    if (type == EVT_FLOAT64) value = &number;
    REQUIRE_OK(&ctx->error, evt_buffer_append(ctx, &column->values, value, evt_value_width(type)));
}

static void fill_list(evt_context *ctx, evt_values *column, const evt_field *field,
                      const evtok_sequence *sequence, size_t shift) {
    for (int64_t i = 0; field->shape == EVT_PER_EVENT && i < 2; i++)
        append(ctx, column, field->type, 0, 0);
    for (int64_t i = 0; field->shape == EVT_OFFSETS && i <= 2; i++)
        append(ctx, column, field->type, sequence->count * i / 2, 0);
    for (int64_t i = 0; field->shape == EVT_IN_GROUP && i < sequence->count; i++) {
        int64_t id = sequence->ids[(i + (int64_t)shift) % sequence->count];
        if (field->limit > 0) id = evt_floor_mod(id, field->limit < INT32_MAX ? field->limit : 4);
        append(ctx, column, field->type, id, sequence->values ? sequence->values[i] : NAN);
    }
}

static void check_row(const evtok_tokenizer *tokenizer, const evtok_sequence *sequence) {
    evt_context ctx = {0};
    evt_schema schema;
    evt_rows rows = {0};
    evt_tokenizer_schema(tokenizer, EVT_ID_INT64, &schema);
    REQUIRE_OK(&ctx.error, evt_rows_begin(&ctx, &rows, &schema));
    int64_t common[EVT_COMMON_FIELDS] = {[EVT_LENGTH] = 2};
    for (size_t i = EVT_COMMON_FIELDS; i < schema.count; i++) {
        fill_list(&ctx, &rows.columns[i], &schema.fields[i], sequence, i);
        if (schema.fields[i].tokens) common[EVT_N_TOKENS] += sequence->count;
    }
    for (size_t i = 0; i < EVT_COMMON_FIELDS; i++)
        append(&ctx, &rows.columns[i], EVT_INT64, common[i], 0);
    REQUIRE_OK(&ctx.error, evt_rows_end_row(&ctx, &rows));
    arrow_view view;
    arrow_view_of(&view, &rows, schema.count);
    check_showing(tokenizer, &view.layout, &view.batch);
    evt_rows_free(&rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const int64_t starts[] = {0, -719528 * EVT_DAY, 2932897 * EVT_DAY - 1};
    static evtok_tokenizer *tokenizers[COUNT_OF(spec_texts)];
    evt_str input = {(const char *)data, size};
    size_t choice = take_bits(&input, 1) % COUNT_OF(tokenizers), start = take_bits(&input, 1);
    if (!tokenizers[choice]) tokenizers[choice] = fit(spec_texts[choice]);
    const evtok_tokenizer *tokenizer = tokenizers[choice];

    int64_t ids[MAX_IDS];
    double values[MAX_IDS];
    evtok_sequence sequence = {ids, start < 0xf0 ? values : NULL, 0};
    for (; sequence.count < MAX_IDS && input.size > 0; sequence.count++) {
        ids[sequence.count] = take_id(&input);
        values[sequence.count] = take_value(&input);
    }
    if (tokenizer->scheme == &evt_stream_scheme) {
        check_tokens(((const evt_stream_model *)tokenizer->model)->bpe, &sequence);
        check_sequence(tokenizer, &sequence, starts[start % COUNT_OF(starts)]);
    } else {
        check_tokens(((const evt_kvt_model *)tokenizer->model)->bpe, &sequence);
    }
    check_row(tokenizer, &sequence);
    return 0;
}
