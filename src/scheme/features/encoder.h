/* A model joined to the rows of one read. */
#ifndef EVT_SCHEME_FEATURES_ENCODER_H
#define EVT_SCHEME_FEATURES_ENCODER_H

#include "scheme/features/event.h"
#include "scheme/features/model.h"
#include "scheme/features/segment.h"

/* What the model has for an attribute's name. */
typedef struct {
    int32_t ids[EVT_FEATURE_GROUPS]; /* EVT_NO_FEATURE where it is no field of that group. */
    size_t counts;                   /* Of its categories. */
    bool widened;                    /* See EVT_TRAIT_WIDENED. */
} evt_field_binding;

/* What one worker has. It keeps its memory from one run to the next. */
typedef struct {
    evt_segment segment;
    EVT_BUFFER_OF(evt_keyed) entries; /* Those of the current event, by group and field. */
    evt_buffer references;            /* Its leaves of those, packed in the order of reading. */
    EVT_BUFFER_OF(evt_keyed) rows;    /* Their values say where each event is in a grouped run. */
    /* By the codes of their names, over all runs. The second array follows the first. */
    evt_occurrences *lost_attributes, *lost_references;
} evt_features_worker;

typedef struct {
    const evt_features_model *model;
    const evt_layouts *layouts;
    const evt_file_set *file_set;
    /* If set, it places each entity; otherwise the run's split counts. */
    const evt_splits *entity_splits;
    size_t n_counted_fields;
    evt_arena arena;
    evt_event_plan *plans;
    int32_t *source_types, *types, *kinds; /* Ids: by source, or by code. */
    evt_field_binding *fields;             /* By code. */
    uint32_t view_kinds[EVT_MAX_VIEWS];    /* For each view of entities, the code of its kind. */
    uint8_t *kind_views;                   /* By code: the first view of it, or EVT_NO_VIEW. */
    evt_features_worker *workers;
    size_t n_workers;
} evt_features_encoder;

/* Let go of all but the counts of what was lost. */
void evt_features_worker_release(evt_features_worker *worker);

#endif
