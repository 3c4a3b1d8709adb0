/* Loading a tokenizer of any scheme, or fastpragma's or dbtoken's, and then using it.
 * The input is its file. Whatever follows a line "--" is the .bpe file beside it. */
#include "scheme/stream/model.h"
#include "support/mutate.h"
#include "support/sequence.h"
#include "support/serving.h"

#define MAX_TABLES 4

/* For fastpragma's files, which declare no source. */
static const evtok_spec *spare_spec(void) {
    static const char text[] = "{entity: id, sources: [{name: events, time: time, categorical: "
                               "class, signed: numeric_value, text: [text_value, note]}]}";
    static evtok_spec *spec;
    evtok_error error;
    if (!spec) REQUIRE_OK(&error, evtok_spec_parse(&spec, text, NULL, &error));
    return spec;
}

/* Serving opens no file, whatever the spec names. */
static void check_serving(const evtok_tokenizer *tokenizer) {
    const evtok_spec *spec = tokenizer->spec->n_sources == 0 ? spare_spec() : NULL;
    const evtok_spec *declared = spec ? spec : tokenizer->spec;
    sample_table tables[MAX_TABLES];
    evtok_data data[MAX_TABLES];
    evtok_options options = EVTOK_OPTIONS_INIT;
    options.data = data;
    for (size_t i = 0; i < evt_min(declared->n_sources, MAX_TABLES); i++, options.n_data++) {
        sample_table_open(&tables[i]);
        data[i] = (evtok_data){declared->sources[i].name, &tables[i].stream};
    }
    evtok_error error;
    struct ArrowSchema schema;
    struct ArrowArray rows;
    if (!accepted(&error,
                  evtok_tokenizer_encode(&schema, &rows, tokenizer, spec, &options, &error)))
        return;
    check_showing(tokenizer, &schema, &rows);
    schema.release(&schema);
    rows.release(&rows);
}

/* The last ids are the learned ones. Stepping over them by a prime mixes their kinds. */
static void check_last_ids(const evtok_tokenizer *tokenizer) {
    enum { N_IDS = 128, N_LAST = 32 };
    const evt_stream_model *model = tokenizer->model;
    int64_t ids[N_IDS];
    double values[N_IDS];
    for (int i = 0; i < N_IDS; i++) {
        ids[i] = i % 3 == 2 ? model->first_listed + i % 13 : model->n_ids - 1 - i * 7 % N_LAST;
        values[i] = (i - 64) / 16.0;
    }
    check_sequence(tokenizer, &(evtok_sequence){ids, values, N_IDS}, 0);
}

/* What it would save loads again. Only another tool's file is saved as other than it was read. */
static void check_saving(const evtok_tokenizer *tokenizer, evt_str file) {
    const char *text = evtok_tokenizer_text(tokenizer);
    if (evt_str_is(file, text)) return;
    evtok_error error;
    evtok_tokenizer *copy;
    REQUIRE_OK(&error, evtok_tokenizer_parse(&copy, text, &error));
    REQUIRE_SAME(evt_str_of(evtok_tokenizer_text(copy)), evt_str_of(text));
    REQUIRE(strcmp(evtok_tokenizer_headline(copy), evtok_tokenizer_headline(tokenizer)) == 0);
    evtok_tokenizer_free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    evt_str input = {(const char *)data, size}, file = take_until(&input, "\n--\n");
    const char *path = put_file("tokenizer.json", file);
    put_file("tokenizer.bpe", input);
    evtok_options options = {.struct_size = sizeof options, .threads = 1, .memory = INT64_MAX};
    evtok_error error;
    evtok_tokenizer *tokenizer;
    if (!accepted(&error, evtok_tokenizer_load(&tokenizer, path, &options, &error))) return 0;
    check_saving(tokenizer, file);
    check_serving(tokenizer);
    if (tokenizer->scheme == &evt_stream_scheme) check_last_ids(tokenizer);
    evtok_tokenizer_free(tokenizer);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_values(data, size, room, seed);
}
