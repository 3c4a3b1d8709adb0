/* The scheme's table, its options and its columns. */
#include "scheme/hash_buckets.h"
#include "scheme/stream/back_off.h"
#include "scheme/stream/encoder.h"
#include "scheme/stream/row.h"
#include "spec/keys.h"

#define AT(field) offsetof(evt_stream_options, field)

static const char *const NUM_TYPES[] = {"discrete", "continuous", NULL};
static const char *const PLACEMENTS[] = {"factored", "fused", NULL};
static const char *const INITIAL_STATE[] = {"default", NULL};
static const char *const BIRTH_CLASS[] = {"demographic", NULL};
static const char *const BIRTH_TEXT[] = {"birth_date", NULL};

static const evt_option OPTIONS[] = {
    {"text_mode_default", EVT_OPTION_CHOICE, AT(default_mode), .names = evt_stream_mode_names},
    {"text_mode_overrides", EVT_OPTION_TREE, .offset = AT(overrides)},
    {"text_mode_threshold", EVT_OPTION_INT, AT(mode_threshold), 64, 0, 1000000000, NULL},
    {"concept_splitters", EVT_OPTION_TREE, .offset = AT(splitters)},
    {"parents", EVT_OPTION_ADDED_TREE, .offset = AT(parents)},
    EVT_HASH_BUCKETS_OPTION(AT(hash_buckets)),
    {"tie_order", EVT_OPTION_ADDED_TREE, .offset = AT(tie_order)},
    {"fuse_class_to_concept", EVT_OPTION_BOOL, AT(fuse_class), .fallback = false},
    {"namespace_concepts_by_class", EVT_OPTION_BOOL, AT(namespaced), .fallback = false},
    {"num_type", EVT_OPTION_CHOICE, AT(continuous), .names = NUM_TYPES},
    {"num_seq", EVT_OPTION_CHOICE, AT(fused), .names = PLACEMENTS},
    {"n_bins", EVT_OPTION_INT, AT(n_bins), 10, 1, 10000, NULL},
    {"level_threshold", EVT_OPTION_INT, AT(level_threshold), 10, 0, 10000, NULL},
    {"bin_clip_min", EVT_OPTION_NUMBER, AT(bin_clip_min), 1, 0, 100, NULL},
    {"bin_clip_max", EVT_OPTION_NUMBER, AT(bin_clip_max), 99, 0, 100, NULL},
    {"continuous_clip_min", EVT_OPTION_NUMBER, AT(continuous_clip_min), 1, 0, 100, NULL},
    {"continuous_clip_max", EVT_OPTION_NUMBER, AT(continuous_clip_max), 99, 0, 100, NULL},
    {"continuous_clip_values", EVT_OPTION_BOOL, AT(clip_values), .fallback = true},
    {"distributions", EVT_OPTION_TREE, .offset = AT(distributions)},
    {"final_vocab_size", EVT_OPTION_INT, AT(final_vocab_size), 4096, 1, 100000000, NULL},
    {"split_pattern", EVT_OPTION_TEXT, .offset = AT(split_pattern)},
    {"bpe_training_sample", EVT_OPTION_TREE, .offset = AT(bpe_sample)},
    {"bpe_training_seed", EVT_OPTION_INT, AT(bpe_seed), 42, 0, INT64_MAX, NULL},
    {"time_scales", EVT_OPTION_TREE, .offset = AT(time_scales)},
    {"time_scale_names", EVT_OPTION_TREE, .offset = AT(time_scale_names)},
    {"gap_edges", EVT_OPTION_ADDED_TREE, .offset = AT(gap_edges)},
    {"state_transitions", EVT_OPTION_TREE, .offset = AT(transitions)},
    {"initial_state", EVT_OPTION_TEXT, AT(initial_state), .names = INITIAL_STATE},
    {"milestone_per_state", EVT_OPTION_TREE, .offset = AT(milestones)},
    {"milestone_shift_start", EVT_OPTION_INT, AT(shift_start), 7, 0, 24, NULL},
    {"birth_date_class", EVT_OPTION_TEXT, AT(birth_class), .names = BIRTH_CLASS},
    {"birth_date_text_value", EVT_OPTION_TEXT, AT(birth_text), .names = BIRTH_TEXT},
    {"keep_birth", EVT_OPTION_BOOL, AT(keep_birth), .fallback = false},
    {"max_age", EVT_OPTION_ADDED_INT, AT(max_age), -1, 0, EVT_MAX_AGE, NULL},
    {"min_freq", EVT_OPTION_MIN_FREQ, AT(min_freq), .min = 0, INT64_MAX, NULL},
    EVT_FLOOR_OPTION,
    {"max_values_per_key", EVT_OPTION_LIMIT, AT(max_values), 100000, 0, INT64_MAX, NULL},
    {"sample_size", EVT_OPTION_INT, AT(sample_size), 1000000, 1, INT64_MAX, NULL},
    {"compat", EVT_OPTION_BOOL, AT(compat), .fallback = false},
};

/* Where every text is a concept, texts repeat as categories do, and a dictionary pays. */
static void code_concepts(const evtok_spec *spec) {
    const evt_stream_options *options = spec->options;
    bool all_concepts = options->default_mode == EVT_MODE_CONCEPT;
    for (size_t i = 0; i < options->n_rules; i++)
        all_concepts &= options->rules[i].mode != EVT_MODE_BPE;
    for (const evt_source *source = spec->sources; source < spec->sources + spec->n_sources;
         source++) {
        for (size_t i = 0; i < source->n_declared; i++)
            source->declared[i].coded = all_concepts && source->declared[i].role == EVT_PART_TEXT;
    }
}

/* dbtoken keeps every concept, and so does a spec that asks for those that occur once. */
static void lower_defaults(evtok_spec *spec) {
    evt_stream_options *options = spec->options;
    if (options->compat && options->min_freq < 0) options->min_freq = 1;
    if (options->compat && !evt_given(evt_given(spec->root, "tokenizer"), "max_values_per_key"))
        options->max_values = INT64_MAX;
    if (options->compat || evt_min_freq(options->min_freq, spec->floor) <= 1)
        evt_lower_default_floor(&spec->floor);
}

static evtok_status check(evt_context *ctx, evtok_spec *spec) {
    for (const evt_source *source = spec->sources; source < spec->sources + spec->n_sources;
         source++) {
        if (source->is_long || source->n_declared > 0) continue;
        return evt_spec_fail(ctx, spec, source->node->line,
                             "the source '%s' has nothing to tokenize; list columns under "
                             "`categorical`, `numeric` or `text`, or give it `long`",
                             source->name);
    }
    EVT_TRY(evt_stream_complete_options(ctx, spec));
    lower_defaults(spec);
    code_concepts(spec);
    return EVTOK_OK;
}

static bool is_pinned(const evt_row *row, const evt_layouts *layouts, const void *options) {
    return evt_row_time(row) == EVT_NO_TIME || evt_stream_is_birth(row, layouts, options);
}

static void adjust_rules(evt_history_rules *rules) {
    const evt_stream_options *options = rules->options;
    rules->is_pinned = is_pinned;
    if (options->tie_order) rules->tie_order = &evt_stream_tie_order;
}

static void add_columns(const evtok_tokenizer *tokenizer, evt_schema *schema) {
    const evt_stream_model *model = tokenizer->model;
    evt_field *fields = schema->fields;
    fields[EVT_STREAM_TIMES] = (evt_field){
        "times", EVT_TIMESTAMP, EVT_PER_EVENT, .rising = true,
        .doc = model->static_in_1900 ? "Each event's time; 1900-01-01 for static facts."
                                     : "Each event's time; 0001-01-01 for static facts."};
    fields[EVT_STREAM_EVENT_OFFSETS] =
        (evt_field){"event_offsets", EVT_INT32, EVT_OFFSETS, .group = 1,
                    .doc = "Where each event's tokens start, and the last end."};
    fields[EVT_STREAM_INPUT_IDS] = (evt_field){"input_ids",
                                               EVT_INT32,
                                               EVT_IN_GROUP,
                                               .group = 1,
                                               .tokens = true,
                                               .token_ids = true,
                                               .limit = model->n_ids,
                                               .n_ids = model->n_ids,
                                               .doc = "The sequence, from its start token on."};
    fields[EVT_STREAM_VALUES] =
        (evt_field){"values", EVT_FLOAT64, EVT_IN_GROUP, .group = 1,
                    .doc = "The scaled number that each token carries, or NaN."};
    schema->count = evt_stream_birth_column(model);
    if (model->options->keep_birth) {
        fields[schema->count++] = (evt_field){
            "birth",    EVT_TIMESTAMP,      EVT_IN_GROUP,
            .group = 2, .in_outline = true, .doc = "The date of birth, if it is known."};
    }
    if (!evt_stream_sources_column(tokenizer)) return;
    /* Decoding does not need it. */
    fields[schema->count++] =
        (evt_field){"sources", EVT_INT32, EVT_PER_EVENT, .optional = true,
                    .doc = "Each event's source among those of events, or -1 for the profile."};
}

static void warn_of_ages(const evt_stream_options *fitted, evt_field_counts ages,
                         const evtok_options *options) {
    if (ages.unknown == 0 || fitted->compat) return;
    evt_warn(options, "%s of %s %s %s an age out of range, which gives no token: %s",
             evt_count(ages.unknown).text, evt_count(ages.cells).text,
             ages.cells == 1 ? "history" : "histories", ages.unknown == 1 ? "has" : "have",
             fitted->max_age >= 0 ? "an event is before the birth; check the dates of birth"
                                  : "below 0, or above 120; check the dates of birth, or set "
                                    "`max_age` to give anyone older the top age");
}

static void warn(const void *encoder, const evt_field_counts *field_counts,
                 const evtok_options *options) {
    const evt_stream_model *model = ((const evt_stream_encoder *)encoder)->model;
    warn_of_ages(model->options, field_counts[EVT_STREAM_AGES], options);
    if (field_counts[EVT_STREAM_NUMBERS].unknown > 0) {
        bool needs_text = model->options->fused && model->options->compat;
        evt_warn(options,
                 "numbers that got no token: %s; their class and text (in a wide source, their "
                 "column and its `by` value) had no numbers in training, or from fewer than "
                 "`min_entities` entities%s; the rest of each fact is kept",
                 evt_count(field_counts[EVT_STREAM_NUMBERS].unknown).text,
                 needs_text ? ", or they have no text, which `num_seq: fused` needs with `compat`"
                            : "");
    }
    if (field_counts[EVT_STREAM_GAPS].unknown > 0) {
        evt_warn(
            options,
            "time gaps that got no value: %s; training saw no gap, or too few for `min_entities`",
            evt_count(field_counts[EVT_STREAM_GAPS].unknown).text);
    }
    if (field_counts[EVT_STREAM_WORDS].unknown > 0 && !evt_stream_has_unknown_text(model)) {
        evt_warn(options, "words that got no token: %s; the tokenizer has no BPE model",
                 evt_count(field_counts[EVT_STREAM_WORDS].unknown).text);
    }
}

static size_t expansion(const evtok_tokenizer *tokenizer, const evt_layouts *layouts) {
    const evt_stream_model *model = tokenizer->model;
    size_t token = sizeof(int32_t) + (model->options->continuous ? sizeof(double) : 0);
    /* A gap, a milestone and an age; then a class, a concept and a number for each field. */
    size_t most = model->bpe ? token / 2 : 1;
    size_t timing = model->gap_lengths ? 8 : 4; /* By edges, a long gap takes a few more. */
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        size_t bytes = sizeof(int64_t) + sizeof(int32_t) + token * (timing + 3 * layout->n_slots);
        /* Each of several values in a cell takes two bytes or more, and gives two tokens. */
        for (size_t s = 0; s < layout->n_slots; s++)
            most = evt_max(most, layout->slots[s].declared->several ? token : 0);
        most = evt_max(most, (bytes + layout->shape->row_size - 1) / layout->shape->row_size);
    }
    return most;
}

static const evt_role_rule roles[EVT_ROLES] = {
    [EVT_CATEGORICAL] = {EVT_AS_CATEGORY, .may_be_carried = true, .may_be_several = true},
    [EVT_NUMERIC] = {EVT_AS_NUMBER, .may_be_carried = true},
    [EVT_SIGNED] = {EVT_AS_NUMBER, .may_be_carried = true},
    [EVT_TEXTUAL] = {EVT_AS_TEXT, .may_be_token = true},
    [EVT_BIRTH] = {EVT_AS_TIME},
    [EVT_PART_CLASS] = {EVT_AS_CATEGORY},
    [EVT_PART_CODE] = {EVT_AS_CATEGORY, .may_be_carried = true},
    [EVT_PART_TEXT] = {EVT_AS_TEXT, .may_be_carried = true, .may_be_token = true},
    [EVT_PART_NUMBER] = {EVT_AS_NUMBER},
    [EVT_PART_WORD] = {EVT_AS_TEXT, .may_be_token = true},
    [EVT_PART_VALUE] = {EVT_AS_NUMBER, .may_be_token = true},
};

static const evt_scheme_fitting fitting = {
    .create = evt_stream_fit_new,
    .destroy = evt_stream_fit_free,
    .observe_histories = evt_stream_observe,
    .finish = evt_stream_finish,
    .save = evt_stream_fit_save,
    .add_saved = evt_stream_fit_add,
};

static const evt_scheme_encoding encoding = {
    .create = evt_stream_encoder_new,
    .destroy = evt_stream_encoder_free,
    .encode = evt_stream_encode,
    .expansion = expansion,
    .adjust_rules = adjust_rules,
    .warn = warn,
};

static const evt_scheme_loading loading = {
    .load = evt_stream_load,
    .model_free = evt_stream_model_free,
    .large_entries = {"tokens", "groups", EVT_STREAM_PARENTS},
    .describe_foreign = evt_stream_describe_foreign,
    .import = evt_stream_import,
};

static const evt_scheme_columns columns = {
    .add_columns = add_columns,
};

static const evt_scheme_display display = {
    .visit = evt_stream_visit,
    .list_tokens = evt_stream_list_tokens,
    .show_text = evt_stream_show_text,
    .show_json = evt_stream_show_json,
};

const evt_scheme evt_stream_scheme = {
    .rules = {"stream", OPTIONS, sizeof OPTIONS / sizeof *OPTIONS, sizeof(evt_stream_options),
              check, .unit = &evt_entities, .roles = roles},
    .fitting = &fitting,
    .encoding = &encoding,
    .merging = &evt_stream_merging,
    .loading = &loading,
    .columns = &columns,
    .display = &display,
    .sampling = &evt_stream_sampling,
};
