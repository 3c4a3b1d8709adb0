/* A scheme: how histories become tokens. Nothing outside this folder asks which one is running. */
#ifndef EVT_SCHEME_SCHEME_H
#define EVT_SCHEME_SCHEME_H

#include "scheme/encoding.h"
#include "scheme/fitting.h"
#include "scheme/merging.h"
#include "scheme/samples.h"
#include "scheme/token_visitor.h"

/* A part for each of those who use a scheme, in the order in which data meets them. Here and
 * within the parts, a function or a table may be NULL only where its comment says so. */
typedef struct evt_scheme {
    evt_scheme_rules rules;              /* First, so that a spec's rules lead to its scheme. */
    const evt_scheme_fitting *fitting;   /* Training data to the entries of tokenizer.json. */
    const evt_scheme_loading *loading;   /* Those entries to a model: see tokenizer.h. */
    const evt_scheme_columns *columns;   /* The model to the schema of a row: see tokenizer.h. */
    const evt_scheme_encoding *encoding; /* Histories to rows. */
    const evt_scheme_merging *merging;   /* Optional. Stored rows and new ones to one, to append. */
    const evt_scheme_display *display;   /* Rows to text: see token_visitor.h. */
    const evt_sampling *sampling;        /* Optional. Rows to batches. The report needs it too. */
} evt_scheme;

static inline const evt_scheme *evt_scheme_of(const evtok_spec *spec) {
    return (const evt_scheme *)spec->scheme;
}

/* A setting for reading specs, which knows every scheme. */
evt_spec_setting evt_known_schemes(const char *origin, const char *folder);

/* That of a spec which names none. */
const evt_scheme_rules *evt_default_scheme(void);

/* The tokenizer of a dataset that another tool wrote, from the vocabulary files in `folder`. Where
 * those are not in a known form, or `folder` is NULL, it has no names, and shows ids as they are.
 * An entry EVT_MEASURED_SIZES_ENTRY in its text, from columns to numbers, raises their sizes. */
#define EVT_MEASURED_SIZES_ENTRY "measured_sizes"
evtok_status evt_tokenizer_from_metadata(evt_context *ctx, evtok_tokenizer **out,
                                         const char *folder);

#endif
