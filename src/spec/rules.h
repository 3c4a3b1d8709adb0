/* What a scheme declares about the specs that it accepts. The code that reads specs and files
 * follows these tables, and never asks which scheme they belong to. */
#ifndef EVT_SPEC_RULES_H
#define EVT_SPEC_RULES_H

#include "spec/source.h"

/* One of a scheme's options, under `tokenizer:`. */
typedef enum {
    EVT_OPTION_INT,    /* An int64_t. */
    EVT_OPTION_BOOL,   /* A bool. */
    EVT_OPTION_NUMBER, /* A double. */
    EVT_OPTION_CHOICE, /* An int64_t: the position among `names`, by default the first. */
    EVT_OPTION_TEXT,   /* A const char *: by default the first of `names`, or NULL. */
    EVT_OPTION_TREE,   /* A const evt_node *, or NULL, which the scheme reads itself. */
    /* A tokenizer stores these two only where they are given, so that older ones keep their text.
     * The `fallback` of the first stands for none. */
    EVT_OPTION_ADDED_INT,
    EVT_OPTION_ADDED_TREE,
    /* These came with the privacy floor, so a tokenizer that was fitted without one lacks them. */
    EVT_OPTION_MIN_FREQ, /* An int64_t, for evt_min_freq(). It is negative unless it is given. */
    EVT_OPTION_LIMIT,    /* An int64_t, which is INT64_MAX in such a tokenizer. */
    EVT_OPTION_FLOOR     /* Only for EVT_FLOOR_OPTION. */
} evt_option_kind;

typedef struct {
    const char *name;
    evt_option_kind kind;
    size_t offset; /* In the scheme's struct of options. */
    int64_t fallback, min, max;
    const char *const *names; /* They end in NULL. */
} evt_option;

/* The option of a scheme that keeps a privacy floor. It is read into the spec's `floor`. */
#define EVT_FLOOR_OPTION {"min_entities", EVT_OPTION_FLOOR, 0, 2, 1, 1000, NULL}

/* What a column's cells are converted to. */
typedef enum {
    EVT_UNUSED = 0,
    EVT_AS_ID,
    EVT_AS_TIME,
    EVT_AS_NUMBER,
    EVT_AS_CATEGORY,
    EVT_AS_TEXT,
    EVT_AS_VALUES, /* The categories that one cell lists, packed as in text/packed_values.h. */
    EVT_AS_LEAVES, /* All values within a cell that may be nested, packed as one text. */
    EVT_AS_INDEX,  /* An exact int64 that is not negative; -1 if it is missing. */
    EVT_AS_SECONDS /* The row's time as a double. Plain numbers are then always read as seconds. */
} evt_purpose;

/* Whether a row holds the cell's own bytes, and a missing cell has none. */
static inline bool evt_purpose_is_text(evt_purpose purpose) {
    return purpose == EVT_AS_TEXT || purpose == EVT_AS_VALUES;
}

typedef struct {
    evt_purpose purpose; /* EVT_UNUSED: a spec cannot give a column this role. */
    /* The name of a dictionary that all columns in the role share. NULL: only columns of the same
     * name share one. */
    const char *dictionary;
    /* The scheme copes with a full dictionary, by reading such cells with evt_row_category(). For
     * a number, that is said of its `by`. */
    bool may_be_carried;
    bool may_be_token;   /* For a text: a whole cell may be one token, so it is normalized. */
    bool may_be_several; /* For a category: the scheme copes with EVT_AS_VALUES. */
} evt_role_rule;

/* What rows are grouped by, and what goes into a split as a whole. */
typedef struct {
    const char *noun, *plural;
    bool names_folders;       /* Its ids become the names of folders. */
    const char *split_advice; /* What to do when a split gets none. */
} evt_scheme_unit;

/* The unit of a scheme that makes one history for each entity. */
extern const evt_scheme_unit evt_entities;

typedef struct {
    const char *key, *advice;
} evt_refused_key;

typedef struct {
    const char *name;
    const evt_option *options; /* NULL if it has none. */
    size_t n_options;
    size_t options_size; /* Of the struct that `spec->options` then points to. */
    /* Optional. It runs last, and may complete the spec and its options, in the spec's arena. A
     * fault is EVTOK_USAGE, by way of evt_spec_fail(). */
    evtok_status (*check)(evt_context *ctx, evtok_spec *spec);

    const evt_scheme_unit *unit; /* Usually &evt_entities. */
    const evt_role_rule *roles;  /* EVT_ROLES of them, by evt_role. Those left zero are refused. */
    /* Either list ends in NULL, or is NULL. The first has the keys that the scheme takes although
     * most do not: "views", "schema", "metadata" and "layout: long". The second has those that it
     * refuses although most take them: "entity", "entity_type", "normalize", "profile", "by" and
     * "shards". So a scheme that does not encode profiles must refuse them, or their rows give no
     * token. A setting of its own belongs among its `options`: these lists cannot add a key. */
    const char *const *extra_keys;
    const evt_refused_key *refused_keys;

    /* Names that the scheme takes for itself, so that no column can have them. NULL: none. */
    const char *milestone_key; /* That of all milestones. */
    const char *sign_suffix;   /* After a signed column's name, that of its sign. */
} evt_scheme_rules;

static inline bool evt_takes_role(const evt_scheme_rules *scheme, evt_role role) {
    return scheme->roles[role].purpose != EVT_UNUSED;
}

/* The scheme's advice if `key` is one of its `refused_keys`, and otherwise NULL. */
const char *evt_key_refusal(const evt_scheme_rules *scheme, const char *key);

#endif
