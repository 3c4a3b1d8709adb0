/* The stream scheme: one flat sequence for each history. See docs/reference/stream.md. */
#ifndef EVT_SCHEME_STREAM_STREAM_H
#define EVT_SCHEME_STREAM_STREAM_H

#include "scheme/scheme.h"

extern const evt_scheme evt_stream_scheme;
extern const evt_sampling evt_stream_sampling;
extern const evt_scheme_merging evt_stream_merging;
extern const evt_tie_order evt_stream_tie_order;

/* The columns after the common ones. Only a continuous tokenizer has the last. */
enum {
    EVT_STREAM_TIMES = EVT_COMMON_FIELDS,
    EVT_STREAM_EVENT_OFFSETS,
    EVT_STREAM_INPUT_IDS,
    EVT_STREAM_VALUES
};

/* The fields whose cells are counted during encoding. */
enum {
    EVT_STREAM_CLASSES,
    EVT_STREAM_TEXTS,
    EVT_STREAM_NUMBERS,
    EVT_STREAM_WORDS,
    EVT_STREAM_GAPS,
    EVT_STREAM_AGES, /* A cell is a history, and is unknown if any age is out of range. */
    EVT_STREAM_COUNTED_FIELDS
};

/* The entries of the scheme's table, by the file that has them. */

evtok_status evt_stream_fit_new(evt_context *ctx, void **out, const evt_fit_setting *setting);
evtok_status evt_stream_observe(evt_context *ctx, void *state, size_t worker,
                                const evt_history *histories, size_t count);
evtok_status evt_stream_fit_save(evt_context *ctx, void *state, evt_serializer *out);
evtok_status evt_stream_fit_add(evt_context *ctx, void *state, evt_deserializer *in);
void evt_stream_fit_free(void *state);

evtok_status evt_stream_finish(evt_context *ctx, void *state, evt_json *json);

evtok_status evt_stream_load(evt_context *ctx, evtok_tokenizer *tokenizer, const evt_node *root);
void evt_stream_model_free(void *state);

bool evt_stream_describe_foreign(evt_json *json, const evt_node *root);
evtok_status evt_stream_import(evt_context *ctx, evt_json *json, const evtok_spec *spec,
                               const evt_node *root, const char *path);

evtok_status evt_stream_encoder_new(evt_context *ctx, void **out,
                                    const evt_encoder_setting *setting);
void evt_stream_encoder_free(void *state);

evtok_status evt_stream_encode(evt_context *ctx, void *state, const evt_history *histories,
                               size_t count, evt_writer *out);

evtok_status evt_stream_show_text(const evt_shown *history, evt_text *text);
evtok_status evt_stream_show_json(const evt_shown *history, evt_json *json);

evtok_status evt_stream_visit(evt_context *ctx, const evt_shown *history,
                              evt_token_visitor *visitor);
evtok_status evt_stream_list_tokens(evt_context *ctx, evt_token_list *list,
                                    const evtok_tokenizer *tokenizer, const char *name,
                                    bool *found);

#endif
