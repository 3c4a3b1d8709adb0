/* A loaded vocabulary and schema. Files from elsewhere may number their names in any way. */
#ifndef EVT_SCHEME_FEATURES_MODEL_H
#define EVT_SCHEME_FEATURES_MODEL_H

#include "scheme/features/features.h"

#define EVT_NO_FEATURE (-1)

/* In a tokenizer whose names came from files of another form than evtok's. */
#define EVT_GUESSED_IDS_ENTRY "guessed_ids"

#define EVT_PAD_NAME "[PAD]"
#define EVT_UNKNOWN_NAME "[UNK]"

/* Names and their ids. */
typedef struct {
    evt_table names;      /* As data spells them: without the two control names, or an escape. */
    int32_t *ids;         /* For each of those. */
    uint32_t *by_id;      /* The position in `names` plus 1, or 0. */
    int32_t limit;        /* Above every id, and at least 1. */
    int32_t pad, unknown; /* The ids of [PAD] and [UNK], or EVT_NO_FEATURE. */
} evt_id_map;

/* EVT_NO_FEATURE if the name is not there. */
static inline int32_t evt_id_of(const evt_id_map *map, evt_str name) {
    uint32_t index = evt_table_find(&map->names, name);
    return index == EVT_ABSENT ? EVT_NO_FEATURE : map->ids[index];
}

/* For any id. NULL data for a control id, or one that is not there. */
static inline evt_str evt_name_of(const evt_id_map *map, int64_t id) {
    bool known = id >= 0 && id < map->limit && map->by_id[id] > 0;
    return known ? evt_table_key(&map->names, map->by_id[id] - 1) : (evt_str){0};
}

/* Whether data that is spelled so gets a backslash in front, as a type or a category in a file. */
bool evt_needs_escape(evt_str name);

/* What training showed of a field or a kind beyond its entries, so that decoding can restore it. */
typedef enum {
    EVT_TRAIT_LIST,    /* A field with its values in a list. */
    EVT_TRAIT_BOOLEAN, /* A field whose categories are just JSON's true and false. */
    EVT_TRAIT_REFERENCE_LIST,
    EVT_TRAIT_REFERENCE_INTEGER,
    /* An integer field that an extension made a float field too. Whole numbers stay integers. */
    EVT_TRAIT_WIDENED,
    EVT_TRAITS
} evt_trait;

/* Their keys in the schema's file. */
const char *evt_group_key(evt_feature_group group);
const char *evt_trait_key(evt_trait trait);

typedef struct {
    evt_arena arena;
    evt_id_map types;
    evt_id_map
        fields[EVT_FEATURE_GROUPS]; /* Of references, the kinds. One name can be in several. */
    evt_id_map *categories;         /* For each id below the limit of categorical fields. */
    evt_table traits[EVT_TRAITS];   /* The names that have each. */
    evt_named_text files[2];
    bool guessed_ids;
    evt_node measured_sizes; /* A map from columns to counts. Its items lie in `arena`. */
} evt_features_model;

#endif
