/* What an extension takes from its parent, and what that leaves it to choose. */
#ifndef EVT_SCHEME_STREAM_PARENT_H
#define EVT_SCHEME_STREAM_PARENT_H

#include "scheme/stream/model.h"
#include "scheme/stream/stored.h"

/* What the parent has of one class. */
typedef struct {
    const evtok_tokenizer *tokenizer; /* NULL if there is no parent. */
    evt_str name;
    uint32_t index; /* Among its classes. EVT_ABSENT if it lacks this one, or there is none. */
} evt_old_class;

evt_old_class evt_old_class_named(const evtok_tokenizer *parent, evt_str name);

/* EVT_MODE_AUTO if the class is new. */
evt_text_mode evt_old_mode(const evt_old_class *of);

bool evt_has_old_fallback(const evt_old_class *of);

/* How many concepts or pieces the class has. */
size_t evt_count_old_concepts(const evt_old_class *of);

/* Whether the class has this token already. `room` is working space. */
evtok_status evt_has_old_token(evt_context *ctx, bool *out, const evt_old_class *of,
                               evt_buffer *room, evt_stream_token token);

/* Whether the parent settles how the numbers of a text are coded. It does if it has their group.
 * It also does if its rows spell the text beside the bins of the class's fallback, since bins of
 * their own would give those tokens a second meaning. */
evtok_status evt_has_old_coding(evt_context *ctx, bool *out, const evt_old_class *of,
                                evt_buffer *room, evt_str text);

/* Fill an empty table with the parent's public one, and with the codes that only `given` has
 * parents for. That may be NULL. */
evtok_status evt_inherit_hierarchy(evt_context *ctx, evt_hierarchy *out,
                                   const evt_stream_model *parent, const evt_hierarchy *given);

/* Begin an empty vocabulary with the parent's tokens. */
evtok_status evt_inherit_tokens(evt_vocabulary *tokens, const evt_stream_model *parent);

/* Put the parent's classes, groups and fallbacks before the new ones, and take its gaps and its BPE
 * model if it has any. The result borrows from the parent. */
evtok_status evt_inherit_entries(evt_context *ctx, evt_stream_stored *stored, evt_arena *arena,
                                 const evt_stream_model *parent);

#endif
