/* A scheme: how histories become tokens. Nothing outside this folder asks which one is running. */
#ifndef EVT_SCHEME_SCHEME_H
#define EVT_SCHEME_SCHEME_H

#include "group/history.h"
#include "scheme/tokenizer.h"
#include "store/scratch.h"

typedef struct {
    const evt_layouts *layouts; /* With their dictionaries complete. */
    evt_scratch *scratch;
    size_t n_workers;
    size_t memory; /* What statistics may hold before they spill. */
    const evtok_options *options;
} evt_fit_setting;

typedef struct evt_scheme {
    evt_scheme_rules rules; /* First, so that a spec's rules lead to its scheme. */

    /* Fitting. Workers observe training histories at the same time, in any order. `finish` adds up
     * what they saw, and writes the scheme's entries of the stored tokenizer. */
    evtok_status (*fit_new)(evt_context *ctx, void **fit, const evt_fit_setting *setting);
    evtok_status (*observe)(evt_context *ctx, void *fit, size_t worker,
                            const evt_history *histories, size_t count);
    evtok_status (*finish)(evt_context *ctx, void *fit, evt_json *json);
    void (*fit_free)(void *fit);

    /* Set the tokenizer's model and what it says of it. The model is freed also after a failure. */
    evtok_status (*load)(evt_context *ctx, evtok_tokenizer *tokenizer, const evt_node *root);
    void (*model_free)(void *model);

    /* Add the columns that follow the common ones. */
    void (*add_columns)(const evtok_tokenizer *tokenizer, evt_schema *schema);

    /* Encoding. An encoder joins a tokenizer to the records of one read. Workers share it, and each
     * appends a history to those columns of its own rows. */
    evtok_status (*encoder_new)(evt_context *ctx, void **encoder, const evtok_tokenizer *tokenizer,
                                const evt_layouts *layouts, size_t n_workers);
    evtok_status (*encode)(evt_context *ctx, void *encoder, size_t worker,
                           const evt_history *history, evt_rows *rows, evt_tally *tallies);
    void (*encoder_free)(void *encoder);

    /* The most bytes of rows that a byte of records turns into. */
    size_t (*expansion)(const evtok_tokenizer *tokenizer, const evt_layouts *layouts);

    void (*show_text)(const evtok_tokenizer *tokenizer, const evt_rows *rows, size_t row,
                      evt_text *text);
    void (*show_json)(const evtok_tokenizer *tokenizer, const evt_rows *rows, size_t row,
                      evt_json *json);
} evt_scheme;

static inline const evt_scheme *evt_scheme_of(const evtok_spec *spec) {
    return (const evt_scheme *)spec->scheme;
}

/* A setting for reading specs, which knows every scheme. */
evt_spec_setting evt_known_schemes(const char *origin, const char *folder);

/* Finish a fit, and make the tokenizer from its stored text. */
evtok_status evt_tokenizer_from_fit(evt_context *ctx, evtok_tokenizer **out, const evtok_spec *spec,
                                    void *fit);

/* Add a history to `rows` as one row. Building and serving both come here. */
evtok_status evt_encode_history(evt_context *ctx, const evt_scheme *scheme, void *encoder,
                                size_t worker, const evt_history *history, evt_rows *rows,
                                evt_tally *tallies);

#endif
