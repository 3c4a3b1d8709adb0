/* A fitted tokenizer of any scheme. It is always made from its stored text, so the one that a
 * build encodes with is the one that it saves. */
#ifndef EVT_SCHEME_TOKENIZER_H
#define EVT_SCHEME_TOKENIZER_H

#include "arrow/rows.h"
#include "scheme/field_ids.h"
#include "scheme/fitted_formats.h"
#include "scheme/fitted_times.h"
#include "scheme/floor.h"
#include "scheme/lineage.h"
#include "scheme/split_rule.h"
#include "spec/spec.h"
#include "store/own_files.h"

#define EVT_FORMAT_VERSION 2

/* How one field's cells fared in encoding. */
typedef struct {
    int64_t cells;
    int64_t missing;
    int64_t unknown;    /* Present, but not known to the tokenizer. */
    int64_t backed_off; /* Not known itself, and given the token of an ancestor. */
} evt_field_counts;

static inline double evt_missing_rate(const evt_field_counts *counts) {
    return evt_share(counts->missing, counts->cells);
}

static inline double evt_unknown_rate(const evt_field_counts *counts) {
    return evt_share(counts->unknown, counts->cells);
}

static inline double evt_back_off_rate(const evt_field_counts *counts) {
    return evt_share(counts->backed_off, counts->cells);
}

static inline void evt_field_counts_add(evt_field_counts *total, const evt_field_counts *part,
                                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        total[i].cells += part[i].cells;
        total[i].missing += part[i].missing;
        total[i].unknown += part[i].unknown;
        total[i].backed_off += part[i].backed_off;
    }
}

typedef struct {
    const char *name;
    evt_str text;
} evt_named_text;

#define EVT_SPECIAL_TOKENS (EVTOK_MASK_TOKEN + 1)

struct evtok_tokenizer {
    const struct evt_scheme *scheme;
    evtok_spec *spec;  /* The part that a tokenizer keeps. */
    void *model;       /* The scheme's own. */
    evt_buffer stored; /* A NUL follows it. */
    uint64_t checksum; /* XXH64 of `stored`. */
    int64_t version;   /* The `format_version` of `stored`. */
    evt_held_back held_back;
    evt_field_ids field_ids;
    evt_fitted_times times;
    evt_fitted_formats formats;
    evt_split_rule split_rule;
    evt_lineage lineage;

    /* What the scheme says of its model. `load` sets the headline, and may leave the rest zero. */
    char headline[128];        /* For people, such as "307 values". */
    const char *const *fields; /* Those whose cells are counted during encoding. */
    size_t n_fields;
    /* All values of categories that the model knows. If it is set, a read with a saved tokenizer
     * keeps no others: its dictionaries are `frozen`, and a code is EVT_FIRST_CODE plus an index in
     * this table. The encoder must then not call evt_dictionary_value() on them. */
    const evt_table *categories;
    const evt_named_text *files; /* That a dataset has below metadata/. */
    size_t n_files;
    int32_t special_ids[EVT_SPECIAL_TOKENS]; /* By evtok_special_token. They start as -1. */
    bool only_ids;      /* A sample is one sequence of ids with no more to it, as a text is. */
    size_t worker_size; /* Bytes that each worker's encoder may hold. */
    bool any_sources;   /* It is not bound to those that it was fitted on. */
    bool needs_parents; /* It encodes by a table of parents, which it does not hold. */
    bool open_at_until; /* With an `until`, it leaves out the token that ends a history. */
};

/* What a scheme does to make its model from a stored file. */
typedef struct {
    /* Set the tokenizer's model and what it says of it. `root` is the whole file, and lasts only
     * for the call. The model is freed also after a failure, unless it is NULL. */
    evtok_status (*load)(evt_context *ctx, evtok_tokenizer *tokenizer, const evt_node *root);
    void (*model_free)(void *model);
    /* Optional. The file's entries that may be too large for a tree. `load` may get them unparsed,
     * and reads them with evt_json_each(). */
    const char *large_entries[3];
    /* Optional. Write the name and the size of each vocabulary that is not a whole column's. */
    void (*write_sizes)(evt_json *json, const evtok_tokenizer *tokenizer);

    /* Optional. If `root` is the file of a tool that the scheme replaces, write the spec that goes
     * with it and return true. `import` then writes the scheme's entries; without it, those of the
     * file are taken as they are. `path` is the file's, or NULL if there is only its text. */
    bool (*describe_foreign)(evt_json *json, const evt_node *root);
    evtok_status (*import)(evt_context *ctx, evt_json *json, const evtok_spec *spec,
                           const evt_node *root, const char *path);

    /* Optional. For a spec with frozen vocabulary files: write the scheme's entries from those, or
     * empty ones if it has none. */
    evtok_status (*freeze)(evt_context *ctx, const evtok_spec *spec, evt_json *json);
    /* Optional. The spec to assume for a dataset that another tool wrote, which has such files. */
    const char *foreign_dataset_spec;
} evt_scheme_loading;

/* What a scheme says of the columns of its rows. */
typedef struct {
    /* Add those that follow the common ones, each at `schema->fields[schema->count++]`. Writing,
     * reading and `verify` follow from these, and no column needs a particular name. */
    void (*add_columns)(const evtok_tokenizer *tokenizer, evt_schema *schema);

    /* Optional, as a pair, for a scheme with "layout: long" among its `extra_keys`. That layout's
     * columns after the entity's, and its rows as histories. */
    void (*add_long_columns)(evt_schema *schema);
    evtok_status (*gather)(evt_context *ctx, const evt_rows *flat, evt_rows *histories);
} evt_scheme_columns;

/* The columns of its rows. Their names live as long as the tokenizer. */
void evt_tokenizer_schema(const evtok_tokenizer *tokenizer, evt_id_type id_type, evt_schema *out);

/* The same for the long layout, whose first column is `entity`. False if the scheme has none. */
bool evt_tokenizer_long_schema(const evtok_tokenizer *tokenizer, evt_id_type id_type,
                               const char *entity, evt_schema *out);

/* Append the histories that rows of the long layout hold, to rows that have been begun. */
evtok_status evt_tokenizer_gather(evt_context *ctx, const evtok_tokenizer *tokenizer,
                                  const evt_rows *flat, evt_rows *histories);

#endif
