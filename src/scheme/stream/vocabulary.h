/* Listing tokens in the order of their ids. One that is added again keeps its first place. */
#ifndef EVT_SCHEME_STREAM_VOCABULARY_H
#define EVT_SCHEME_STREAM_VOCABULARY_H

#include "scheme/field_ids.h"
#include "scheme/stream/token.h"

/* Set the first two fields and zero the rest. */
typedef struct {
    evt_context *ctx;
    const evt_stream_options *options;
    evt_table keys;
    evt_buffer room;
    evt_field_ids of_classes; /* The places among `keys` of each class's concepts. */
} evt_vocabulary;

evtok_status evt_vocabulary_add(evt_vocabulary *self, evt_stream_token token);
evtok_status evt_vocabulary_add_concept(evt_vocabulary *self, evt_str class_name,
                                        evt_stream_token token);
evtok_status evt_vocabulary_has(evt_vocabulary *self, bool *out, evt_stream_token token);

/* The three id ranges that follow from the options alone: the one before the classes, the one after
 * them, and the last of all. */
evtok_status evt_vocabulary_add_controls(evt_vocabulary *self);
evtok_status evt_vocabulary_add_fused_gaps(evt_vocabulary *self);
evtok_status evt_vocabulary_add_fallbacks(evt_vocabulary *self);

/* The concept's last piece with each level or bin, where the options fuse them. */
evtok_status evt_vocabulary_add_fused(evt_vocabulary *self, evt_str class_name, evt_str text,
                                      const evt_coding *coding);

/* Write the entry "tokens". A spelling that is taken gets backslashes in front. */
evtok_status evt_vocabulary_write(const evt_vocabulary *self, evt_json *json);

void evt_vocabulary_free(evt_vocabulary *self);

#endif
