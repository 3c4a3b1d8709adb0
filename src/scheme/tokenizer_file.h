/* A tokenizer's stored form: writing it after a fit, loading it, and saving it. */
#ifndef EVT_SCHEME_TOKENIZER_FILE_H
#define EVT_SCHEME_TOKENIZER_FILE_H

#include "scheme/tokenizer.h"

/* `origin` names the text in messages. */
evtok_status evt_tokenizer_parse(evt_context *ctx, evtok_tokenizer **out, evt_str text,
                                 const char *origin);

/* The same from a file, whose text is held only once. */
evtok_status evt_tokenizer_read(evt_context *ctx, evtok_tokenizer **out, const char *path);

typedef struct {
    void *state; /* The scheme's. */
    const evt_layouts *layouts;
    int64_t last_event;            /* EVT_NO_TIME if it saw none. */
    const evtok_tokenizer *parent; /* The one that it extends, or NULL. */
    evt_split_rule split_rule;
} evt_finished_fit;

/* Finish a fit, and make the tokenizer from its stored text. With no `fit`, the spec is frozen. */
evtok_status evt_tokenizer_from_fit(evt_context *ctx, evtok_tokenizer **out, const evtok_spec *spec,
                                    const evt_finished_fit *fit);

/* A copy of the tokenizer that records the date rules of `layouts`, in place of its own. */
evtok_status evt_tokenizer_with_date_rules(evt_context *ctx, evtok_tokenizer **out,
                                           const evtok_tokenizer *tokenizer,
                                           const evt_layouts *layouts);

/* Check that *tokenizer can encode `spec`. One that takes any sources may be replaced by a copy
 * that declares the spec's, which is also put in *owned for the caller to free. */
evtok_status evt_tokenizer_adapt(evt_context *ctx, const evtok_tokenizer **tokenizer,
                                 evtok_tokenizer **owned, const evtok_spec *spec);

/* Refuse a stored file that is not of `format`, or is of a newer version. */
evtok_status evt_check_stored_format(evt_context *ctx, const evt_node *root, const char *format);

#endif
