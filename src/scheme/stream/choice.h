/* Choosing, from the counts, the classes, the concepts and the groups that the tokenizer keeps. */
#ifndef EVT_SCHEME_STREAM_CHOICE_H
#define EVT_SCHEME_STREAM_CHOICE_H

#include "scheme/stream/fit.h"
#include "scheme/stream/vocabulary.h"
#include "stats/commonest.h"

/* Its lists hold the keys of subjects, sorted. */
typedef struct {
    evt_str name;
    uint32_t index; /* The fact reader's. EVT_ABSENT if it has none. */
    const evt_stream_rule *rule;
    evt_text_mode mode;
    evt_subject_kind concept_kind; /* The counts by which its whole texts are chosen. */
    evt_commonest concepts, pieces, groups;
    bool has_bare_group; /* Of the numbers with no text. No limit applies to that one. */
    int64_t n_groups;    /* That training had. */
    evt_held_counts held;
    evt_old_class old; /* What that has is in none of the lists. */
} evt_chosen_class;

/* Set `fit`, and zero the rest. */
typedef struct {
    evt_stream_fit *fit;
    evt_commonest names;       /* Of the classes. */
    evt_table places;          /* The same, in order. */
    evt_chosen_class *classes; /* For each of those. */
    bool *rules_seen;          /* For each of the options' rules: whether training had its class. */
    evt_held_counts held;      /* Of what the classes that are left out had. */
    evt_buffer room;
} evt_choice;

/* After evt_stream_add_up(). */
evtok_status evt_choose(evt_context *ctx, evt_choice *choice);

/* Add the tokens of all chosen concepts and pieces. */
evtok_status evt_choice_list_concepts(evt_choice *choice, evt_vocabulary *tokens);

/* How the tokens spell a text of a class. Only a group whose text they spell can be found again
 * from them, and only such a text may be stored. */
typedef enum { EVT_NOT_SPELLED, EVT_SPELLED_AS_CONCEPT, EVT_SPELLED_BY_BPE } evt_spelling;
evtok_status evt_choice_spelling(evt_choice *choice, evt_spelling *out, evt_vocabulary *tokens,
                                 const evt_chosen_class *chosen, evt_str text);

void evt_choice_free(evt_choice *choice);

#endif
