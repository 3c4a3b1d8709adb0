/* The scheme's table and its columns. */
#include "scheme/features/model.h"

/* Files of another tool may name no id at all, in a form that is known. */
static int64_t limit_of(const evt_id_map *map) {
    return map->names.count > 0 ? map->limit : INT32_MAX;
}

static void add_event_columns(evt_field *fields, const evt_features_model *model) {
    fields[EVT_FEATURES_RUN] = (evt_field){"run_id", EVT_UTF8, .doc = "The run, or world."};
    fields[EVT_FEATURES_CODE] = (evt_field){
        "entity_code", EVT_INT64, .doc = "The entity's code within its run; -1 for a chunk."};
    fields[EVT_FEATURES_TYPES] = (evt_field){"event_types",
                                             EVT_INT32,
                                             EVT_PER_EVENT,
                                             .tokens = true,
                                             .token_ids = true,
                                             .limit = limit_of(&model->types),
                                             .n_ids = model->types.limit,
                                             .doc = "Ids from `metadata/" EVT_VOCAB_FILE "`."};
    fields[EVT_FEATURES_TIMES] =
        (evt_field){"timestamps", EVT_FLOAT64, EVT_PER_EVENT, .rising = true, .doc = "In seconds."};
    fields[EVT_FEATURES_SEQ] =
        (evt_field){"source_seq", EVT_INT64, EVT_PER_EVENT, .limit = EVT_NOT_NEGATIVE,
                    .doc = "Each event's own identifier within its run."};
    fields[EVT_FEATURES_INDEX] =
        (evt_field){"source_index", EVT_INT64, EVT_PER_EVENT, .limit = EVT_NOT_NEGATIVE,
                    .doc = "Its position among the run's events, as they were read."};
    fields[EVT_FEATURES_CAUSE] = (evt_field){"causation_seq", EVT_INT64, EVT_PER_EVENT,
                                             .doc = "The `source_seq` of its cause, or -1."};
}

static void add_group(evt_field *fields, const evt_features_model *model, evt_feature_group group) {
    static const struct {
        const char *offsets, *fields, *values;
        evt_value_type type;
        const char *doc;
    } groups[EVT_FEATURE_GROUPS] = {
        {"reference_offsets", "reference_types", "reference_codes", EVT_INT64,
         "Codes from the run's `entity_lookup.jsonl`."},
        {"categorical_offsets", "categorical_fields", "categorical_values", EVT_INT32,
         "Ids of categories, each within its field."},
        {"integer_offsets", "integer_fields", "integer_values", EVT_INT64, "Exact integers."},
        {"float_offsets", "float_fields", "float_values", EVT_FLOAT64, "Other numbers."},
    };
    int number = (int)group + 1;
    fields[evt_offsets_column(group)] = (evt_field){
        groups[group].offsets, EVT_INT64, EVT_OFFSETS, number,
        .doc = "Where each event's entries of the next two columns start, and the last end."};
    fields[evt_fields_column(group)] =
        (evt_field){groups[group].fields,
                    EVT_INT32,
                    EVT_IN_GROUP,
                    number,
                    .limit = limit_of(&model->fields[group]),
                    .n_ids = model->fields[group].limit,
                    .doc = "Ids from `metadata/" EVT_SCHEMA_FILE "`."};
    fields[evt_values_column(group)] = (evt_field){groups[group].values, groups[group].type,
                                                   EVT_IN_GROUP, number, .doc = groups[group].doc};
}

static void add_columns(const evtok_tokenizer *tokenizer, evt_schema *schema) {
    static const size_t leading[] = {EVT_FEATURES_RUN, EVT_ENTITY_ID, EVT_FEATURES_CODE};
    schema->fields[EVT_ENTITY_ID].type = EVT_UTF8;
    schema->fields[EVT_N_TOKENS].copy_of = EVT_LENGTH; /* An event is one token. */
    add_event_columns(schema->fields, tokenizer->model);
    for (evt_feature_group group = 0; group < EVT_FEATURE_GROUPS; group++)
        add_group(schema->fields, tokenizer->model, group);
    schema->count = evt_offsets_column(EVT_FEATURE_GROUPS);
    schema->run_column = EVT_FEATURES_RUN;
    schema->code_column = EVT_FEATURES_CODE;
    schema->references_column = evt_values_column(EVT_REFERENCES);
    schema->seq_column = EVT_FEATURES_SEQ;
    schema->leading = leading;
    schema->n_leading = EVT_COUNT_OF(leading);
    schema->lenient = true;

    const evt_features_model *model = tokenizer->model;
    int64_t *n_categories = &schema->fields[evt_values_column(EVT_CATEGORIES)].n_ids;
    for (int32_t field = 0; field < model->fields[EVT_CATEGORIES].limit; field++) {
        if (model->categories[field].limit > *n_categories)
            *n_categories = model->categories[field].limit;
    }
    for (evt_field *field = schema->fields; field < schema->fields + schema->count; field++) {
        if (field->n_ids == 0) continue;
        if (model->guessed_ids) field->limit = INT32_MAX;
        int64_t measured;
        if (evt_node_int(evt_node_get(&model->measured_sizes, field->name), &measured) &&
            measured > field->n_ids)
            field->n_ids = measured;
    }
}

/* The limits on events are for the histories of the views, and not for whole runs. */
static void adjust_rules(evt_history_rules *rules) {
    rules->min_events = 0;
    rules->max_events = INT64_MAX;
    if (rules->layouts->spec->splits.by_entity) rules->splits = NULL;
}

/* A run's events are held once more, encoded, with its entities. Rows leave as they are made. */
static size_t expansion(const evtok_tokenizer *tokenizer, const evt_layouts *layouts) {
    (void)tokenizer;
    (void)layouts;
    return 2;
}

static const char *label_field(const char *name) {
    return strcmp(name, EVT_COUNTED_VIEWS_NAME) == 0 ? "events in no entity's history" : name;
}

static const evt_scheme_unit runs = {
    .noun = "run",
    .plural = "runs",
    .names_folders = true,
    .split_advice = "give it a larger share, change `seed`, or give a table of splits",
};

static const char *const extra_keys[] = {"views", "schema", "metadata", NULL};

static const evt_refused_key refused_keys[] = {
    {"entity",
     "events name their entities under 'references', and 'views' say whose the histories are"},
    {"entity_type", "its 'views' say whose the histories are"},
    {"profile", "every row is an event, which names its entities under 'references'"},
    {"normalize", "it keeps every value exactly"},
    {"by", "it puts no number in a bin"},
    {"shards", "each run has files of its own"},
    {"by: time", "a run's codes and its look-up cover all of its time; split by run, or build once "
                 "for each `until`"},
    {"by: last", "an event is in several histories, and is the last of only some; split by run"},
    {0},
};

/* Whatever key a field is listed under, it is one more attribute. */
static const evt_role_rule roles[EVT_ROLES] = {
    [EVT_CATEGORICAL] = {EVT_AS_LEAVES, "attributes"},
    [EVT_NUMERIC] = {EVT_AS_LEAVES, "attributes"},
    [EVT_SIGNED] = {EVT_AS_LEAVES, "attributes"},
    [EVT_TEXTUAL] = {EVT_AS_LEAVES, "attributes"},
    [EVT_RUN] = {EVT_AS_CATEGORY, "run"},
    [EVT_SECONDS] = {EVT_AS_SECONDS, NULL},
    [EVT_TYPE] = {EVT_AS_CATEGORY, "type"},
    [EVT_SEQ] = {EVT_AS_INDEX, NULL},
    [EVT_CAUSE] = {EVT_AS_INDEX, NULL},
    [EVT_REFERENCE] = {EVT_AS_LEAVES, "references"},
    [EVT_ATTRIBUTE] = {EVT_AS_LEAVES, "attributes"},
};

static const evt_scheme_fitting fitting = {
    .create = evt_features_fit_new,
    .destroy = evt_features_fit_free,
    .observe_rows = evt_features_observe,
    .end_pass = evt_features_end_pass,
    .finish = evt_features_finish,
    .save = evt_features_fit_save,
    .add_saved = evt_features_fit_add,
};

static const evt_scheme_encoding encoding = {
    .create = evt_features_encoder_new,
    .destroy = evt_features_encoder_free,
    .encode = evt_features_encode,
    .encode_large = evt_features_encode_large,
    .expansion = expansion,
    .adjust_rules = adjust_rules,
    .warn = evt_features_warn,
    .losses = evt_features_losses,
};

static const evt_scheme_loading loading = {
    .load = evt_features_load,
    .model_free = evt_features_model_free,
    .write_sizes = evt_features_write_sizes,
    .large_entries = {"event_vocab", "feature_schema"},
    .freeze = evt_features_freeze,
    .foreign_dataset_spec =
        "{scheme: features, schema: metadata, sources: [{name: events, time: timestamp}]}",
};

static const evt_scheme_columns columns = {
    .add_columns = add_columns,
};

static const evt_scheme_display display = {
    .visit = evt_features_visit,
    .list_tokens = evt_features_list_tokens,
    .show_text = evt_features_show_text,
    .show_json = evt_features_show_json,
    .label_field = label_field,
};

const evt_scheme evt_features_scheme = {
    .rules = {.name = "features",
              .unit = &runs,
              .roles = roles,
              .extra_keys = extra_keys,
              .refused_keys = refused_keys,
              .check = evt_features_read_spec},
    .fitting = &fitting,
    .encoding = &encoding,
    .loading = &loading,
    .columns = &columns,
    .display = &display,
    .sampling = &evt_features_sampling,
};
