/* What a tokenizer records of the data that was held out from its fit. It names no entity. */
#ifndef EVT_SCHEME_SPLIT_RULE_H
#define EVT_SCHEME_SPLIT_RULE_H

#include "read/shape/split_table.h"
#include "read/shape/splits.h"

typedef enum {
    EVT_RULE_UNKNOWN = 0, /* In a tokenizer of format 1 or of another tool, or a frozen one. */
    EVT_RULE_NONE,        /* Every entity is in "train". */
    EVT_RULE_SHARE,
    EVT_RULE_TABLE,
    EVT_RULE_TIME,
    EVT_RULE_LAST,
    EVT_RULE_KINDS
} evt_split_rule_kind;

/* The fields of the other kinds are zero. How the held-out data is divided plays no part. */
typedef struct {
    evt_split_rule_kind by;
    int64_t until; /* Of any kind: `fit_until` or the end of "train". INT64_MAX: neither. */
    int64_t seed;
    double share; /* That of "train". */
    evt_split_digest table;
    int64_t last; /* The events that are held out of each history. */
} evt_split_rule;

/* For splits whose first is "train", and their spec with its cut-offs settled. */
evt_split_rule evt_split_rule_of(const evt_splits *splits, const evtok_spec *spec);

/* Write one entry of a stored tokenizer. */
void evt_store_split_rule(evt_json *json, const evt_split_rule *rule);

/* `root` is the whole stored tokenizer. */
evtok_status evt_load_split_rule(evt_context *ctx, evt_split_rule *out, const evt_node *root);

#endif
