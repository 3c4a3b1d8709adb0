/* The kvt scheme: a key, a value and a time for every field. See docs/reference/schemes.md. */
#ifndef EVT_SCHEME_KVT_KVT_H
#define EVT_SCHEME_KVT_KVT_H

#include "scheme/scheme.h"

extern const evt_scheme evt_kvt_scheme;
extern const evt_sampling evt_kvt_sampling;

typedef struct {
    int64_t num_buckets;
    int64_t cardinality_threshold;
    int64_t min_freq;
    int64_t max_values_per_key;
    int64_t sample_size;
    int64_t bpe_vocab_size;
    int64_t hash_buckets;
    bool compat;
} evt_kvt_options;

/* The columns after the common ones. The three of the profile are in the order of the events'. */
enum {
    EVT_KVT_TIMES = EVT_COMMON_FIELDS,
    EVT_KVT_SOURCES,
    EVT_KVT_EVENT_OFFSETS,
    EVT_KVT_KEY_IDS,
    EVT_KVT_VAL_IDS,
    EVT_KVT_VAL_POS,
    EVT_KVT_PROFILE_KEY_IDS,
    EVT_KVT_PROFILE_VAL_IDS,
    EVT_KVT_PROFILE_VAL_POS,
    EVT_KVT_PROFILE_TIMES
};

/* The entries of the scheme's table, by the file that has them. */

evtok_status evt_kvt_fit_new(evt_context *ctx, void **out, const evt_fit_setting *setting);
evtok_status evt_kvt_observe(evt_context *ctx, void *state, size_t worker,
                             const evt_training_rows *rows);
evtok_status evt_kvt_end_pass(evt_context *ctx, void *state, bool *again);
evtok_status evt_kvt_fit_save(evt_context *ctx, void *state, evt_serializer *out);
evtok_status evt_kvt_fit_add(evt_context *ctx, void *state, evt_deserializer *in);
void evt_kvt_fit_free(void *state);

evtok_status evt_kvt_finish(evt_context *ctx, void *state, evt_json *json);

evtok_status evt_kvt_load(evt_context *ctx, evtok_tokenizer *tokenizer, const evt_node *root);
void evt_kvt_model_free(void *state);
bool evt_kvt_describe_foreign(evt_json *json, const evt_node *root);

evtok_status evt_kvt_encoder_new(evt_context *ctx, void **out, const evt_encoder_setting *setting);
void evt_kvt_encoder_free(void *state);
size_t evt_kvt_expansion(const evtok_tokenizer *tokenizer, const evt_layouts *layouts);

extern const evt_scheme_merging evt_kvt_merging;

evtok_status evt_kvt_program_device(evt_context *ctx, evt_device_program *program, evt_arena *arena,
                                    const void *state);

evtok_status evt_kvt_show_text(const evt_shown *history, evt_text *text);
evtok_status evt_kvt_show_json(const evt_shown *history, evt_json *json);
evtok_status evt_kvt_visit(evt_context *ctx, const evt_shown *history, evt_token_visitor *visitor);
evtok_status evt_kvt_list_tokens(evt_context *ctx, evt_token_list *list,
                                 const evtok_tokenizer *tokenizer, const char *name, bool *found);

#endif
