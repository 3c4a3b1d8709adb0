#include "spec/parse.h"

#include <inttypes.h>

#include "arrow/stored_ids.h"
#include "spec/keys.h"
#include "spec/tree.h"

/* ---- output: ---- */

static evtok_status read_output_format(evt_reading *reading, const evt_node *node) {
    static const char *const names[] = {[EVTOK_PARQUET] = "parquet", [EVTOK_ARROW] = "arrow"};
    size_t choice = 0;
    EVT_TRY(evt_take_choice(reading, &choice, node, names, EVT_COUNT_OF(names)));
    reading->spec->output.format = (evtok_table_format)choice;
    return EVTOK_OK;
}

static evtok_status read_layout(evt_reading *reading, const evt_node *node) {
    static const char *const names[] = {"history", "long"};
    size_t choice = 0;
    EVT_TRY(evt_take_choice(reading, &choice, node, names, EVT_COUNT_OF(names)));
    reading->spec->output.long_layout = choice == 1;
    if (choice == 1 && reading->spec->splits.kind != EVT_BY_ENTITY) {
        return EVT_REFUSE(reading, node,
                          "readers of the long layout would take a split's context for targets; "
                          "leave 'layout' out, or build once for each 'eval_time'");
    }
    return choice == 1 ? evt_need_key(reading, "layout: long", node->line) : EVTOK_OK;
}

static evtok_status read_eval_time(evt_reading *reading, const evt_node *node) {
    if (reading->spec->output.long_layout)
        return evt_take_cut_off(reading, &reading->spec->output.eval_time, node);
    return EVT_REFUSE(reading, node, "'eval_time' is for `layout: long`, which stores distances");
}

static evtok_status read_id_type(evt_reading *reading, const evt_node *node) {
    evt_output_spec *output = &reading->spec->output;
    if (!output->long_layout || output->format != EVTOK_PARQUET)
        return EVT_REFUSE(reading, node, "'id_type' is for `layout: long` in Parquet");
    const char *names[EVT_N_STORED_ID_TYPES];
    for (size_t i = 0; i < EVT_N_STORED_ID_TYPES; i++)
        names[i] = evt_stored_id_types[i].name;
    size_t choice = 0;
    EVT_TRY(evt_take_choice(reading, &choice, node, names, EVT_N_STORED_ID_TYPES));
    output->id_type = &evt_stored_id_types[choice];
    return EVTOK_OK;
}

static evtok_status read_shards(evt_reading *reading, const evt_node *node) {
    EVT_TRY(evt_check_refused(reading, "shards", node->line));
    return evt_take_int(reading, &reading->spec->output.shards, node, 1, EVT_MAX_SHARDS);
}

static const evt_key OUTPUT_KEYS[] = {
    {"format", read_output_format}, {"layout", read_layout}, {"eval_time", read_eval_time},
    {"id_type", read_id_type},      {"shards", read_shards},
};

static evtok_status read_output(evt_reading *reading, const evt_node *node) {
    return evt_take_keys(reading, node, "'output'", OUTPUT_KEYS, EVT_COUNT_OF(OUTPUT_KEYS));
}

/* ---- The top level ---- */

static evtok_status read_scheme(evt_reading *reading, const evt_node *node) {
    const evt_spec_setting *setting = reading->setting;
    const char **names = evt_alloc(reading->ctx, setting->n_schemes, sizeof *names);
    if (!names) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < setting->n_schemes; i++) {
        names[i] = setting->schemes[i]->name;
    }
    size_t choice = 0;
    evtok_status status = evt_take_choice(reading, &choice, node, names, setting->n_schemes);
    reading->spec->scheme = setting->schemes[choice];
    evt_free(names);
    return status;
}

static evtok_status read_entity(evt_reading *reading, const evt_node *node) {
    EVT_TRY(evt_check_refused(reading, "entity", node->line));
    return evt_take_name(reading, &reading->entity, node);
}

static evtok_status read_entity_type(evt_reading *reading, const evt_node *node) {
    static const char *const names[] = {"int64", "string"};
    EVT_TRY(evt_check_refused(reading, "entity_type", node->line));
    size_t choice = 0;
    EVT_TRY(evt_take_choice(reading, &choice, node, names, EVT_COUNT_OF(names)));
    reading->spec->id_type = choice == 0 ? EVT_ID_INT64 : EVT_ID_STRING;
    return EVTOK_OK;
}

static evtok_status read_normalize(evt_reading *reading, const evt_node *node) {
    EVT_TRY(evt_check_refused(reading, "normalize", node->line));
    return evt_take_bool(reading, &reading->spec->normalize, node);
}

/* A tokenizer that does not have the key was fitted on values as they are written. So are those of
 * the tools that the option `compat` follows. */
static bool normalizes_by_default(const evt_reading *reading) {
    const evtok_spec *spec = reading->spec;
    return !reading->kept && !evt_key_refusal(spec->scheme, "normalize") &&
           !evt_option_is_set(spec, "compat");
}

static evtok_status read_timezone(evt_reading *reading, const evt_node *node) {
    evtok_spec *spec = reading->spec;
    EVT_TRY(evt_take_zone(reading, &spec->zone, node));
    if (spec->zone) spec->zone_name = node->text.data;
    return EVTOK_OK;
}

static evtok_status read_seed(evt_reading *reading, const evt_node *node) {
    int64_t seed = 0;
    EVT_TRY(evt_take_int(reading, &seed, node, 0, INT64_MAX));
    reading->spec->seed = (uint64_t)seed;
    return EVTOK_OK;
}

static evtok_status read_until(evt_reading *reading, const evt_node *node) {
    return evt_take_cut_off(reading, &reading->spec->limits.until, node);
}

static evtok_status read_fit_until(evt_reading *reading, const evt_node *node) {
    return evt_take_cut_off(reading, &reading->spec->limits.fit_until, node);
}

static evtok_status read_min_events(evt_reading *reading, const evt_node *node) {
    return evt_take_int(reading, &reading->spec->limits.min_events, node, 0, INT64_MAX);
}

static evtok_status read_max_events(evt_reading *reading, const evt_node *node) {
    evtok_spec *spec = reading->spec;
    EVT_TRY(evt_take_int(reading, &spec->limits.max_events, node, 1, INT64_MAX));
    if (spec->limits.min_events <= spec->limits.max_events) return EVTOK_OK;
    return EVT_REFUSE(reading, node,
                      "'max_events' is %" PRId64 ", less than 'min_events', %" PRId64,
                      spec->limits.max_events, spec->limits.min_events);
}

static evtok_status read_allow(evt_reading *reading, const evt_node *node) {
    static const char *const names[EVT_ALLOWANCES] = {[EVT_ALLOW_OTHER_SPLITS] = "other_splits",
                                                      [EVT_ALLOW_REPEATS] = "repeats",
                                                      [EVT_ALLOW_LATE_ENTITIES] = "late_entities"};
    const evt_node *items = NULL;
    size_t count = 0, choice = 0;
    EVT_TRY(evt_take_list(reading, &items, &count, node));
    for (size_t i = 0; i < count; i++) {
        evt_node item = items[i];
        item.key = node->key;
        EVT_TRY(evt_take_choice(reading, &choice, &item, names, EVT_ALLOWANCES));
        reading->spec->allows[choice] = true;
    }
    return EVTOK_OK;
}

/* A key may rely on those above it. */
static const evt_key TOP_KEYS[] = {
    {"scheme", read_scheme},
    {"entity", read_entity},
    {"entity_type", read_entity_type},
    {"normalize", read_normalize},
    {"timezone", read_timezone},
    {"sources", evt_take_sources},
    {"splits", evt_take_splits},
    {"seed", read_seed},
    {"until", read_until},
    {"fit_until", read_fit_until},
    {"min_events", read_min_events},
    {"max_events", read_max_events},
    {"allow", read_allow},
    {"views", evt_leave_to_scheme},
    {"schema", evt_leave_to_scheme},
    {"metadata", evt_leave_to_scheme},
    {"tokenizer", NULL},
    {"output", read_output},
};

bool evt_is_spec_tree(const evt_node *root) {
    size_t known = 0;
    for (size_t i = 0; i < EVT_COUNT_OF(TOP_KEYS); i++)
        known += evt_node_get(root, TOP_KEYS[i].name) != NULL;
    return known > 0 && known == root->count;
}

static evtok_status read_root(evt_reading *reading) {
    evtok_spec *spec = reading->spec;
    const evt_node *root = spec->root;
    reading->entity = (evt_name){.name = "entity_id"};
    EVT_TRY(evt_take_keys(reading, root, "the spec", TOP_KEYS, EVT_COUNT_OF(TOP_KEYS)));
    if (!spec->sources) return EVT_REFUSE(reading, root, "the spec needs 'sources'");
    if (!evt_given(root, "splits")) EVT_TRY(evt_take_meds_splits(reading));
    EVT_TRY(evt_take_options(reading, evt_given(root, "tokenizer")));
    if (!evt_given(root, "normalize")) spec->normalize = normalizes_by_default(reading);
    spec->static_by_default = evt_option_is_set(spec, "compat");

    bool has_events = spec->n_sources > 1 || (spec->n_sources == 1 && !spec->sources[0].profile);
    if (!evt_given(root, "min_events")) spec->limits.min_events = has_events ? 1 : 0;
    return spec->scheme->check ? spec->scheme->check(reading->ctx, spec) : EVTOK_OK;
}

/* ---- Making a spec ---- */

/* A spec with the defaults. Even after a failure, the caller frees it. */
static evtok_status begin(evt_reading *reading) {
    const evt_spec_setting *setting = reading->setting;
    evtok_spec *spec = evt_alloc(reading->ctx, 1, sizeof *spec);
    if (!spec) return EVTOK_NO_MEMORY;
    reading->spec = spec;
    *spec = (evtok_spec){
        .scheme = setting->schemes[0],
        .zone_name = "UTC",
        .splits = {{{"train", 1}}, .count = 1},
        .limits = {.until = INT64_MAX, .fit_until = INT64_MAX, .max_events = INT64_MAX},
        .output = {.eval_time = INT64_MAX},
    };
    const char *origin = setting->origin ? setting->origin : "spec";
    spec->origin = evt_arena_copy(reading->ctx, &spec->arena, evt_str_of(origin));
    if (!spec->origin) return EVTOK_NO_MEMORY;
    if (!setting->folder) return EVTOK_OK;
    spec->folder = evt_arena_copy(reading->ctx, &spec->arena, evt_str_of(setting->folder));
    return spec->folder ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* Read the keys, if `status` says that there is a tree, and hand the spec over. */
static evtok_status finish(evt_reading *reading, evtok_spec **out, evtok_status status) {
    evt_context *ctx = reading->ctx;
    if (status == EVTOK_INVALID && reading->spec) {
        status = EVT_FAIL(ctx, EVTOK_USAGE, "%s, %s", reading->spec->origin, ctx->error.message);
    }
    if (status == EVTOK_OK) status = read_root(reading);
    *out = status == EVTOK_OK ? reading->spec : NULL;
    if (status != EVTOK_OK) evtok_spec_free(reading->spec);
    return status;
}

evtok_status evt_spec_from_text(evt_context *ctx, evtok_spec **out, evt_str text,
                                const evt_spec_setting *setting) {
    evt_reading reading = {.ctx = ctx, .setting = setting};
    evtok_status status = begin(&reading);
    if (status == EVTOK_OK) {
        status = evt_tree_parse(ctx, &reading.spec->root, &reading.spec->arena, text);
    }
    if (status == EVTOK_OK) {
        reading.spec->text = (evt_str){evt_arena_copy(ctx, &reading.spec->arena, text), text.size};
        if (!reading.spec->text.data) status = EVTOK_NO_MEMORY;
    }
    return finish(&reading, out, status);
}

evtok_status evt_tokenizer_spec_read(evt_context *ctx, evtok_spec **out, const evt_node *node,
                                     const evt_spec_setting *setting) {
    evt_reading reading = {.ctx = ctx, .setting = setting, .kept = true};
    evtok_status status = begin(&reading);
    if (status == EVTOK_OK) {
        status = evt_tree_copy(ctx, &reading.spec->root, &reading.spec->arena, node);
    }
    status = finish(&reading, out, status);
    return status == EVTOK_USAGE ? EVTOK_INVALID : status;
}
