/* What a tokenizer of any scheme records of how its training files wrote dates and numbers. */
#ifndef EVT_SCHEME_FITTED_FORMATS_H
#define EVT_SCHEME_FITTED_FORMATS_H

#include "read/plan/layout.h"

typedef struct {
    const char *source, *column;
    evt_fitted_format format;
} evt_formatted_column;

typedef struct {
    evt_formatted_column *columns;
    size_t n_columns;
    evt_arena arena;
} evt_fitted_formats;

/* Write one entry of a stored tokenizer, unless it would be empty. `old` is NULL, or has those of
 * the tokenizer that is being extended, which stay for the sources that were not read. */
void evt_store_fitted_formats(evt_json *json, const evt_layouts *layouts,
                              const evt_fitted_formats *old);

/* `root` is the whole stored tokenizer. The caller frees the arena, also after a failure. */
evtok_status evt_load_fitted_formats(evt_context *ctx, evt_fitted_formats *out,
                                     const evt_node *root);

/* Give each use what was recorded for its column, before the files are inspected. */
void evt_recall_formats(evt_layouts *layouts, const evt_fitted_formats *formats);

#endif
