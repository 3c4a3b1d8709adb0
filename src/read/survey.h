/* Looking at every file of a spec before any is read in earnest, so that a missing column or an
 * unclear format stops a build at once. */
#ifndef EVT_READ_SURVEY_H
#define EVT_READ_SURVEY_H

#include "read/file.h"

typedef struct {
    evt_file *files; /* By source, then by name. */
    size_t n_files;
    evt_id_type id_type; /* Never EVT_ID_DETECT. */
    evt_arena *arenas;   /* One for each worker. */
    size_t n_arenas;
} evt_survey;

/* `survey` starts zeroed, and is freed also after a failure. */
evtok_status evt_survey_make(evt_context *ctx, evt_survey *survey, const evt_layouts *layouts,
                             size_t n_workers, const evtok_options *options);

/* The same for just the tables that the options give, on the caller's thread. */
evtok_status evt_survey_given(evt_context *ctx, evt_survey *survey, const evt_layouts *layouts,
                              const evtok_options *options);
void evt_survey_free(evt_survey *survey);

/* Where the row with this origin is. */
evt_place evt_survey_place(const evt_survey *survey, uint64_t origin);

#endif
