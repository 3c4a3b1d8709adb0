/* Reading the keys of a spec, for src/spec and for the options of schemes.
 *
 * Each kind of map has a table of its keys, so a new key is a row there and a function. Every
 * fault is EVTOK_USAGE and names its line. */
#ifndef EVT_SPEC_KEYS_H
#define EVT_SPEC_KEYS_H

#include "spec/spec.h"

typedef struct {
    evt_context *ctx;
    evtok_spec *spec;
    const evt_spec_setting *setting;
    bool kept;          /* The spec comes from a tokenizer, so its sources have no paths. */
    evt_name entity;    /* For sources that name none. */
    evt_source *source; /* The one that is being read. */
} evt_reading;

typedef struct {
    const char *name;
    evtok_status (*read)(evt_reading *reading, const evt_node *node); /* NULL: the caller does. */
} evt_key;

/* Fail at the line of `node`. A macro, so that analysers can see that it fails. */
#define EVT_REFUSE(reading, node, ...) \
    (evt_spec_fail((reading)->ctx, (reading)->spec, (node)->line, __VA_ARGS__), EVTOK_USAGE)

/* Zeroed room that lasts as long as the spec. NULL means EVTOK_NO_MEMORY. */
static inline void *evt_spec_alloc(const evt_reading *reading, size_t count, size_t size) {
    return evt_arena_alloc(reading->ctx, &reading->spec->arena, count, size);
}

/* ---- Values ---- */

static inline bool evt_is_scalar(const evt_node *node) {
    return node->kind != EVT_LIST && node->kind != EVT_MAP;
}

/* The entry, or NULL if it is absent or null: a key that is null keeps its default. */
const evt_node *evt_given(const evt_node *map, const char *key);

/* Refuse unknown keys, then read those that are given, in the table's order. `what` names the map,
 * as in "a source". */
evtok_status evt_take_keys(evt_reading *reading, const evt_node *map, const char *what,
                           const evt_key *keys, size_t n_keys);

/* Fail with "unknown NOUN 'WRONG' in WHAT", and the nearest name or else all of them. */
evtok_status evt_refuse_unknown(evt_reading *reading, const evt_node *node, const char *noun,
                                evt_str wrong, const char *what, const char *const *names,
                                size_t count);

/* Fail with "'KEY' must be WANTED, not ...". */
evtok_status evt_refuse_value(evt_reading *reading, const evt_node *node, const char *wanted);

/* Put the line of `node` in front of the message of a call that gave EVTOK_USAGE. */
evtok_status evt_at_node(evt_reading *reading, const evt_node *node, evtok_status status);

/* Any scalar that is not empty, as it was written. */
evtok_status evt_take_text(evt_reading *reading, const char **out, const evt_node *node);
evtok_status evt_take_name(evt_reading *reading, evt_name *out, const evt_node *node);

/* A list of such scalars, or one alone. Gives their nodes. */
evtok_status evt_take_list(evt_reading *reading, const evt_node **items, size_t *count,
                           const evt_node *node);

evtok_status evt_take_bool(evt_reading *reading, bool *out, const evt_node *node);
evtok_status evt_take_int(evt_reading *reading, int64_t *out, const evt_node *node, int64_t min,
                          int64_t max);

evtok_status evt_take_cut_off(evt_reading *reading, int64_t *out, const evt_node *node);

/* The position of the value among `names`. */
evtok_status evt_take_choice(evt_reading *reading, size_t *out, const evt_node *node,
                             const char *const *names, size_t count);

/* ---- Keys that depend on the scheme ---- */

/* Fail if `key` is one of the scheme's `refused_keys`. */
evtok_status evt_check_refused(evt_reading *reading, const char *key, uint32_t line);

/* Fail unless `key` is that of one of the scheme's roles, or one of its `extra_keys`. */
evtok_status evt_need_key(evt_reading *reading, const char *key, uint32_t line);

/* The reader of such a key, where the scheme's `check` reads the value. */
evtok_status evt_leave_to_scheme(evt_reading *reading, const evt_node *node);

/* ---- Parts of a spec ---- */

evtok_status evt_take_sources(evt_reading *reading, const evt_node *node);
evtok_status evt_take_splits(evt_reading *reading, const evt_node *node);

/* Serving is given tables by name, so a name stands for one table throughout a spec. */
evtok_status evt_check_lookup_names(evt_reading *reading, const evt_source *source);

/* `splits` with `by: time` or `by: last`. */
evtok_status evt_take_periods(evt_reading *reading, const evt_node *node);

evtok_status evt_take_split_table(evt_reading *reading, const evt_node *node);

/* The map under a scheme's option `parents`. If it names a table, that becomes the spec's. Its keys
 * `pieces` and `public` are left to the scheme. */
evtok_status evt_take_parents(evt_reading *reading, const evt_node *node);

/* Keys of the source that is being read, which may be a lookup's table. */
evtok_status evt_take_source_name(evt_reading *reading, const evt_node *node);
evtok_status evt_take_paths(evt_reading *reading, const evt_node *node);
evtok_status evt_take_format(evt_reading *reading, const evt_node *node);
evtok_status evt_take_csv(evt_reading *reading, const evt_node *node);
evtok_status evt_take_seq(evt_reading *reading, const evt_node *node);
evtok_status evt_take_row_order(evt_reading *reading, const evt_node *node);
evtok_status evt_take_unique(evt_reading *reading, const evt_node *node);
evtok_status evt_take_explode(evt_reading *reading, const evt_node *node);
evtok_status evt_take_columns(evt_reading *reading, const evt_node *node);
evtok_status evt_take_where(evt_reading *reading, const evt_node *node);
evtok_status evt_take_lookups(evt_reading *reading, const evt_node *node);
evtok_status evt_take_missing(evt_reading *reading, const evt_node *node);
evtok_status evt_take_skip_missing(evt_reading *reading, const evt_node *node);
evtok_status evt_take_on_invalid(evt_reading *reading, const evt_node *node);
evtok_status evt_take_date_at(evt_reading *reading, const evt_node *node);

evtok_status evt_take_zone(evt_reading *reading, const evt_zone **out, const evt_node *node);

/* Name that source after its path if it has no name, and `otherwise` if that suggests none. */
evtok_status evt_settle_source_name(evt_reading *reading, const char *otherwise);

/* Gather the declared columns of the source that is being read. */
evtok_status evt_take_roles(evt_reading *reading);

/* The same for a long source. It has no declared column afterwards if it is not one. */
evtok_status evt_take_long(evt_reading *reading);

/* The key `static`, once it is known whether the source is long. */
evtok_status evt_take_static(evt_reading *reading);

/* The rule by which a source of `spec` is read. `kept` is a saved tokenizer's spec, or NULL. */
evt_static_rule evt_static_rule_for(const evt_source *source, const evtok_spec *spec,
                                    const evtok_spec *kept);

/* Give a copy of a spec the rules of `kept` wherever it states none. */
evtok_status evt_inherit_static(evt_context *ctx, evtok_spec *spec, evt_arena *arena,
                                const evtok_spec *kept);

/* Give a source of the format `meds` its files and the standard's columns, unless it names others.
 */
evtok_status evt_settle_meds(evt_reading *reading);

bool evt_is_optional_in_meds(const evt_source *source, const char *name);

/* The tables of splits of such sources, as one. */
evtok_status evt_take_meds_splits(evt_reading *reading);

/* The name of a split or a view, which becomes a folder's. A bad one is EVTOK_USAGE. */
evtok_status evt_check_folder_name(evt_context *ctx, evt_str name, const char *noun);

/* Whether a column is the entity's, or is made from it. */
bool evt_shows_entity(const evt_source *source, const char *name);

/* Whether it does that, or is a column that the entity's is made from. */
bool evt_holds_ids(const evt_source *source, const char *name);

/* Refuse a column, in the source that is being read, that cannot have its role. */
evtok_status evt_check_declared(evt_reading *reading, const evt_declared *item);

/* Fill in the scheme's options. `node` may be NULL. */
evtok_status evt_take_options(evt_reading *reading, const evt_node *node);

/* Whether the scheme has a boolean option of that name, and it is true. */
bool evt_option_is_set(const evtok_spec *spec, const char *name);

/* Whether it is one of the added kinds, and is not given. */
bool evt_option_is_absent(const evtok_spec *spec, const evt_option *option);

void evt_write_option(evt_json *json, const evtok_spec *spec, const evt_option *option);

/* The name of a file, without the suffixes of its codec and format. */
evt_str evt_file_stem(const char *path);

/* Whether the file's suffix is that of a format which holds tables and never a spec. */
bool evt_is_named_like_a_table(const char *path);

/* The name that a path gives a source. It is empty if the path suggests none. */
evt_str evt_source_name_from(const char *path);

#endif
