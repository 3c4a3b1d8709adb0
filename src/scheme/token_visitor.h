/* Reading a stored row back. Each scheme has one walk over a row, which hands every value to a
 * visitor. The report's visitors work for any scheme; those of `show` and `decode` are its own. */
#ifndef EVT_SCHEME_TOKEN_VISITOR_H
#define EVT_SCHEME_TOKEN_VISITOR_H

#include "scheme/tokenizer.h"

/* What a code stands for within its run. */
typedef struct {
    int64_t code;
    evt_str kind, value;
} evt_coded_entity;

/* One row to spell out, which has passed the checks of its schema. */
typedef struct {
    const evtok_tokenizer *tokenizer;
    const evt_rows *rows;
    size_t row;
    const evt_coded_entity *entities; /* Of its run, by code, where they are known. */
    size_t n_entities;
} evt_shown;

typedef enum {
    EVT_VISIT_DATA,    /* A category or a text. */
    EVT_VISIT_CONTROL, /* A token in place of a value, such as the unknown one. */
    EVT_VISIT_BIN,
    EVT_VISIT_NUMBER,
    EVT_VISIT_MARK /* Nothing to count: syntax, or a code that holds only within its run. */
} evt_visit_kind;

/* Its strings last only for the call. */
typedef struct {
    evt_visit_kind kind;
    evt_str field; /* The scheme's own fields are in parentheses. Empty for syntax. */
    /* A subgroup of the field that is counted separately, such as one kind of lab test. */
    evt_str within;
    evt_str spelling; /* May be empty for a bin or a number. */
    size_t n_tokens;  /* 0: the value has no token of its own, and is only counted. */
    bool names_field; /* The spelling, or a token before it, says which field it is. */
    bool missing;     /* It stands for a cell that had no value. */
    bool lost_part;   /* It is a text with an unknown part. */
    bool sorts_event; /* It says which kind of event this is, and so which fields to expect. */
    int64_t bin;
    /* A bin's edges, or NaN if they are not known. For a number, both are the number. */
    double low, high;
    const void *detail; /* For the scheme's own visitors. */
} evt_token_info;

#define EVT_VISIT_PROFILE SIZE_MAX

typedef struct evt_token_visitor {
    /* Optional. An event begins, or with EVT_VISIT_PROFILE the profile. `source` may be empty. */
    void (*event)(struct evt_token_visitor *self, size_t index, evt_str source);
    evtok_status (*value)(evt_context *ctx, struct evt_token_visitor *self,
                          const evt_token_info *info);
    /* Optional. That event or profile has no more values. */
    void (*end_event)(struct evt_token_visitor *self, size_t index);
    size_t max_events; /* The walk stops after this many. */
} evt_token_visitor;

static inline void evt_visit_event(evt_token_visitor *visitor, size_t index, evt_str source) {
    if (visitor->event) visitor->event(visitor, index, source);
}

static inline void evt_visit_end(evt_token_visitor *visitor, size_t index) {
    if (visitor->end_event) visitor->end_event(visitor, index);
}

typedef struct evt_token_list evt_token_list; /* See token_list.h. */

/* What a scheme does to spell out its rows. */
typedef struct {
    /* Optional: without it there is no report. Hand the row's values to the visitor in order, each
     * event's between evt_visit_event() and evt_visit_end(). */
    evtok_status (*visit)(evt_context *ctx, const evt_shown *history, evt_token_visitor *visitor);

    /* As text: lines for the profile and the events. As JSON: further entries of a map that the
     * caller has opened. A failure to write may be left in the text's status. */
    evtok_status (*show_text)(const evt_shown *history, evt_text *text);
    evtok_status (*show_json)(const evt_shown *history, evt_json *json);

    /* Optional. List the vocabulary of that name, or with NULL that of the values. Set *found to
     * false if there is none, and the tokenizer's `field_ids` are tried instead. */
    evtok_status (*list_tokens)(evt_context *ctx, evt_token_list *list,
                                const evtok_tokenizer *tokenizer, const char *name, bool *found);

    /* The manifest's fields are those that `visit` names. */
    bool counts_visited_fields;

    /* Optional. What the report calls one of the manifest's fields, whose name may be terse. */
    const char *(*label_field)(const char *name);
} evt_scheme_display;

#endif
