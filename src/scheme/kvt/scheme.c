/* The scheme's table, its options, its rules for specs and its columns. */
#include "scheme/hash_buckets.h"
#include "scheme/kvt/encode.h"
#include "scheme/kvt/long.h"
#include "scheme/kvt/model.h"

static const evt_option options[] = {
    {"num_buckets", EVT_OPTION_INT, offsetof(evt_kvt_options, num_buckets), 100, 1, 1000000, NULL},
    {"cardinality_threshold", EVT_OPTION_INT, offsetof(evt_kvt_options, cardinality_threshold), 100,
     0, 1000000000, NULL},
    {"min_freq", EVT_OPTION_INT, offsetof(evt_kvt_options, min_freq), 2, 0, INT64_MAX, NULL},
    EVT_FLOOR_OPTION,
    {"max_values_per_key", EVT_OPTION_INT, offsetof(evt_kvt_options, max_values_per_key), 100000, 0,
     INT64_MAX, NULL},
    {"sample_size", EVT_OPTION_INT, offsetof(evt_kvt_options, sample_size), 1000000, 1, INT64_MAX,
     NULL},
    {"bpe_vocab_size", EVT_OPTION_INT, offsetof(evt_kvt_options, bpe_vocab_size), 4096, 1, 10000000,
     NULL},
    EVT_HASH_BUCKETS_OPTION(offsetof(evt_kvt_options, hash_buckets)),
    {"compat", EVT_OPTION_BOOL, offsetof(evt_kvt_options, compat), false, 0, 1, NULL},
};

/* Whether `name` is the key that the scheme makes for a declared column, beside its own. */
static bool is_made_for(const evt_declared *declared, const char *name) {
    if (declared->role == EVT_MILESTONE) return strcmp(name, EVT_KVT_MILESTONE_KEY) == 0;
    size_t size = strlen(declared->column.name);
    return declared->role == EVT_SIGNED && strncmp(name, declared->column.name, size) == 0 &&
           strcmp(name + size, EVT_KVT_SIGN_SUFFIX) == 0;
}

static evtok_status check_clashes(evt_context *ctx, const evtok_spec *spec,
                                  const evt_declared *maker) {
    for (size_t i = 0; i < spec->n_sources; i++) {
        for (size_t j = 0; j < spec->sources[i].n_declared; j++) {
            const evt_declared *other = &spec->sources[i].declared[j];
            if (other->role == EVT_MILESTONE || !is_made_for(maker, other->column.name)) continue;
            return evt_spec_fail(ctx, spec, other->column.line,
                                 "the column '%s' would share its key with the %s '%s'; rename it",
                                 other->column.name,
                                 maker->role == EVT_SIGNED ? "sign of" : "milestone",
                                 maker->column.name);
        }
    }
    return EVTOK_OK;
}

static evtok_status check_long_entity(evt_context *ctx, const evtok_spec *spec) {
    evt_name entity = spec->sources[0].entity;
    evt_schema schema = {.count = 1};
    evt_kvt_add_long_columns(&schema);
    for (size_t i = 1; i < schema.count; i++) {
        if (strcmp(schema.fields[i].name, entity.name) != 0) continue;
        return evt_spec_fail(ctx, spec, entity.line,
                             "the long layout has a column '%s' of its own; rename the entity's",
                             entity.name);
    }
    return EVTOK_OK;
}

static evtok_status check(evt_context *ctx, evtok_spec *spec) {
    const evt_kvt_options *chosen = spec->options;
    if (chosen->min_freq <= 1 || chosen->compat) evt_lower_default_floor(&spec->floor);
    if (chosen->compat && chosen->hash_buckets > 0) {
        return evt_spec_fail(ctx, spec, evt_node_get(spec->root, "tokenizer")->line,
                             "fastpragma has no 'hash_buckets'; leave 'compat' out");
    }
    if (spec->n_sources == 0) return EVTOK_OK; /* Another tool's tokenizer declares none. */
    if (spec->output.long_layout) EVT_TRY(check_long_entity(ctx, spec));
    size_t declared = 0;
    for (size_t i = 0; i < spec->n_sources; i++) {
        const evt_source *source = &spec->sources[i];
        declared += source->n_declared;
        for (size_t j = 0; j < source->n_declared; j++) {
            evt_role role = source->declared[j].role;
            if (role != EVT_SIGNED && role != EVT_MILESTONE) continue;
            EVT_TRY(check_clashes(ctx, spec, &source->declared[j]));
        }
    }
    if (declared > 0) return EVTOK_OK;
    if (spec->sources[0].meds) {
        return evt_spec_fail(ctx, spec, spec->sources[0].node->line,
                             "set `scheme: stream` for a MEDS dataset, or give its columns roles");
    }
    return evt_spec_fail(ctx, spec, spec->sources[0].node->line,
                         "no source has a field to tokenize; list columns under `categorical`, "
                         "`numeric`, `signed` or `text`");
}

static void add_column(evt_schema *schema, evt_field field) {
    schema->fields[schema->count++] = field;
}

static void add_token_columns(evt_schema *schema, const evt_kvt_model *model, int group,
                              const char *const *names) {
    evt_field field = {.type = EVT_INT32, .shape = EVT_IN_GROUP, .group = group};
    evt_field *added = &schema->fields[schema->count];
    for (size_t i = 0; i < 3; i++) {
        field.name = names[i];
        add_column(schema, field);
    }
    added[0].tokens = true;
    added[0].limit = added[0].n_ids = EVT_KVT_FIRST_KEY + model->keys.count;
    added[0].doc = "Each token's key: which field it is.";
    added[1].token_ids = true;
    added[1].limit = added[1].n_ids = model->n_values;
    added[1].doc = "Each token's value: a category, a bucket or a piece of text.";
    added[2].limit = INT32_MAX;
    added[2].doc = "Each token's position within its field, from 0.";
}

static void add_columns(const evtok_tokenizer *tokenizer, evt_schema *schema) {
    static const char *const of_events[] = {"key_ids", "val_ids", "val_pos"};
    static const char *const of_profile[] = {"profile_key_ids", "profile_val_ids",
                                             "profile_val_pos"};
    int64_t event_sources = 0;
    for (size_t i = 0; i < tokenizer->spec->n_sources; i++)
        event_sources += !tokenizer->spec->sources[i].profile;

    add_column(schema, (evt_field){"times", EVT_TIMESTAMP, EVT_PER_EVENT, .rising = true,
                                   .doc = "Each event's time."});
    add_column(schema, (evt_field){"sources", EVT_INT32, EVT_PER_EVENT,
                                   .limit = event_sources > 0 ? event_sources : 1,
                                   .doc = "Each event's source, counting event sources from 0."});
    add_column(schema, (evt_field){"event_offsets", EVT_INT32, EVT_OFFSETS, .group = 1,
                                   .doc = "Where each event's tokens start, and the last end."});
    add_token_columns(schema, tokenizer->model, 1, of_events);
    add_token_columns(schema, tokenizer->model, 2, of_profile);
    add_column(schema, (evt_field){"profile_times", EVT_TIMESTAMP, EVT_IN_GROUP, .group = 2,
                                   .doc = "A milestone's time; 0 for other profile tokens."});
}

static evtok_status encode(evt_context *ctx, void *state, const evt_history *histories,
                           size_t count, evt_writer *writer) {
    const evt_kvt_encoder *encoder = state;
    evt_kvt_worker worker = {encoder, &encoder->workspaces[writer->worker],
                             writer->field_counts + histories->split * encoder->n_counted_fields,
                             writer->device};
    evt_encoded *out;
    EVT_TRY(writer->rows_for(ctx, writer, &out, (evt_destination){.split = histories->split}));
    evtok_status status = encoder->layouts->spec->output.long_layout
                              ? evt_kvt_add_tokens(ctx, &worker, histories, count, out)
                              : evt_kvt_add_histories(ctx, &worker, histories, count, &out->rows);
    if (writer->low_memory) evt_kvt_workspace_release(worker.space);
    return status;
}

static const char *const extra_keys[] = {"layout: long", NULL};

static const evt_role_rule roles[EVT_ROLES] = {
    [EVT_CATEGORICAL] = {EVT_AS_CATEGORY, .may_be_carried = true, .may_be_several = true},
    [EVT_NUMERIC] = {EVT_AS_NUMBER},
    [EVT_SIGNED] = {EVT_AS_NUMBER},
    [EVT_TEXTUAL] = {EVT_AS_TEXT},
    [EVT_MILESTONE] = {EVT_AS_TIME},
};

static const evt_scheme_fitting fitting = {
    .create = evt_kvt_fit_new,
    .destroy = evt_kvt_fit_free,
    .observe_rows = evt_kvt_observe,
    .end_pass = evt_kvt_end_pass,
    .finish = evt_kvt_finish,
    .save = evt_kvt_fit_save,
    .add_saved = evt_kvt_fit_add,
};

static const evt_scheme_encoding encoding = {
    .create = evt_kvt_encoder_new,
    .destroy = evt_kvt_encoder_free,
    .encode = encode,
    .program_device = evt_kvt_program_device,
    .expansion = evt_kvt_expansion,
};

static const evt_scheme_loading loading = {
    .load = evt_kvt_load,
    .model_free = evt_kvt_model_free,
    .large_entries = {"val_vocab", "num_bounds_by"},
    .describe_foreign = evt_kvt_describe_foreign,
};

static const evt_scheme_columns columns = {
    .add_columns = add_columns,
    .add_long_columns = evt_kvt_add_long_columns,
    .gather = evt_kvt_gather,
};

static const evt_scheme_display display = {
    .visit = evt_kvt_visit,
    .counts_visited_fields = true,
    .list_tokens = evt_kvt_list_tokens,
    .show_text = evt_kvt_show_text,
    .show_json = evt_kvt_show_json,
};

const evt_scheme evt_kvt_scheme = {
    .rules = {"kvt", options, sizeof options / sizeof *options, sizeof(evt_kvt_options), check,
              .unit = &evt_entities, .roles = roles, .extra_keys = extra_keys,
              .milestone_key = EVT_KVT_MILESTONE_KEY, .sign_suffix = EVT_KVT_SIGN_SUFFIX},
    .fitting = &fitting,
    .encoding = &encoding,
    .merging = &evt_kvt_merging,
    .loading = &loading,
    .columns = &columns,
    .display = &display,
    .sampling = &evt_kvt_sampling,
};
