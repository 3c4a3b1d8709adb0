/* The features scheme: typed attributes and references, in several views. See
 * docs/reference/features.md. */
#ifndef EVT_SCHEME_FEATURES_FEATURES_H
#define EVT_SCHEME_FEATURES_FEATURES_H

#include "scheme/scheme.h"

extern const evt_scheme evt_features_scheme;
extern const evt_sampling evt_features_sampling;

#define EVT_VOCAB_FILE "event_vocab.json"
#define EVT_SCHEMA_FILE "feature_schema.json"

/* The four lists that an event has entries in. */
typedef enum {
    EVT_REFERENCES,
    EVT_CATEGORIES,
    EVT_INTEGERS,
    EVT_FLOATS,
    EVT_FEATURE_GROUPS
} evt_feature_group;

/* The columns after the common ones. Each group then has three. */
enum {
    EVT_FEATURES_RUN = EVT_COMMON_FIELDS,
    EVT_FEATURES_CODE,
    EVT_FEATURES_TYPES,
    EVT_FEATURES_TIMES,
    EVT_FEATURES_SEQ,
    EVT_FEATURES_INDEX,
    EVT_FEATURES_CAUSE,
    EVT_FEATURES_GROUPS
};

static inline size_t evt_offsets_column(evt_feature_group group) {
    return EVT_FEATURES_GROUPS + 3 * (size_t)group;
}

/* References have their codes before their types. */
static inline size_t evt_fields_column(evt_feature_group group) {
    return evt_offsets_column(group) + (group == EVT_REFERENCES ? 2 : 1);
}

static inline size_t evt_values_column(evt_feature_group group) {
    return evt_offsets_column(group) + (group == EVT_REFERENCES ? 1 : 2);
}

/* The fields whose cells are counted during encoding. */
enum {
    EVT_COUNTED_TYPES,
    EVT_COUNTED_ATTRIBUTES, /* Unknown: the schema has no field that can hold it. */
    EVT_COUNTED_REFERENCES, /* Unknown: the schema lacks its kind. */
    EVT_COUNTED_CAUSES,     /* Unknown: no event of its run has that `seq`. */
    EVT_COUNTED_VIEWS,      /* Unknown: the event is in no entity's history. */
    EVT_COUNTED_CATEGORIES  /* One for each categorical field, from here on. */
};

#define EVT_COUNTED_VIEWS_NAME "entity view"

/* The entries of the scheme's table, by the file that has them. */

evtok_status evt_features_read_spec(evt_context *ctx, evtok_spec *spec);

evtok_status evt_features_fit_new(evt_context *ctx, void **out, const evt_fit_setting *setting);
evtok_status evt_features_observe(evt_context *ctx, void *state, size_t worker,
                                  const evt_training_rows *rows);
evtok_status evt_features_end_pass(evt_context *ctx, void *state, bool *again);
evtok_status evt_features_fit_save(evt_context *ctx, void *state, evt_serializer *out);
evtok_status evt_features_fit_add(evt_context *ctx, void *state, evt_deserializer *in);
void evt_features_fit_free(void *state);

evtok_status evt_features_finish(evt_context *ctx, void *state, evt_json *json);

evtok_status evt_features_freeze(evt_context *ctx, const evtok_spec *spec, evt_json *json);

evtok_status evt_features_load(evt_context *ctx, evtok_tokenizer *tokenizer, const evt_node *root);
void evt_features_write_sizes(evt_json *json, const evtok_tokenizer *tokenizer);
void evt_features_model_free(void *state);

evtok_status evt_features_encoder_new(evt_context *ctx, void **out,
                                      const evt_encoder_setting *setting);
evt_occurrences *evt_features_losses(const void *state, size_t worker, size_t *count);
void evt_features_warn(const void *state, const evt_field_counts *field_counts,
                       const evtok_options *options);
void evt_features_encoder_free(void *state);

evtok_status evt_features_encode(evt_context *ctx, void *state, const evt_history *runs,
                                 size_t count, evt_writer *writer);
evtok_status evt_features_encode_large(evt_context *ctx, void *state, const evt_shared_work *work);

evtok_status evt_features_show_text(const evt_shown *history, evt_text *text);
evtok_status evt_features_show_json(const evt_shown *history, evt_json *json);
evtok_status evt_features_visit(evt_context *ctx, const evt_shown *history,
                                evt_token_visitor *visitor);
evtok_status evt_features_list_tokens(evt_context *ctx, evt_token_list *list,
                                      const evtok_tokenizer *tokenizer, const char *name,
                                      bool *found);

#endif
