/* Reading the options that are lists and maps. */
#include "scheme/stream/options.h"

#include "bpe/bpe.h"
#include "spec/keys.h"
#include "text/normalize.h"
#include "text/number.h"

typedef struct {
    evt_reading reading;
    evt_stream_options *options;
    EVT_BUFFER_OF(evt_stream_rule) rules;
} reader;

static bool is_value(const evt_node *node) {
    return node && node->kind != EVT_LIST && node->kind != EVT_MAP && node->kind != EVT_NULL;
}

/* Numbers go by their text, since a tokenizer keeps one such as .5 or 02 as a string. */
static bool read_number(const evt_node *node, double *out) {
    return is_value(node) && evt_parse_double(node->text, out);
}

static bool read_whole(const evt_node *node, int64_t *out) {
    return is_value(node) && evt_parse_whole(node->text, out);
}

/* A value alone is a list of one. */
static const evt_node *items_of(const evt_node *node, size_t *count) {
    *count = node->kind == EVT_LIST ? node->count : node->kind != EVT_NULL;
    return node->kind == EVT_LIST ? node->items : node;
}

static evtok_status need_map(reader *self, const evt_node *node, const char *wanted) {
    return !node || node->kind == EVT_MAP ? EVTOK_OK
                                          : evt_refuse_value(&self->reading, node, wanted);
}

static evtok_status add_rule(reader *self, evt_stream_rule rule) {
    rule.order = self->rules.bytes.size;
    EVT_TRY(EVT_APPEND(self->reading.ctx, self->rules, rule));
    if (!rule.text.data) return EVTOK_OK;
    return add_rule(self, (evt_stream_rule){.class_name = rule.class_name, .has_texts = true});
}

/* A map with `class` and perhaps `text`. With three keys, it may have `mode` too. */
static evtok_status read_subject(reader *self, evt_stream_rule *rule, const evt_node *node,
                                 const char *what, size_t n_keys) {
    static const evt_key keys[] = {{"class", NULL}, {"text", NULL}, {"mode", NULL}};
    EVT_TRY(evt_take_keys(&self->reading, node, what, keys, n_keys));
    const evt_node *name = evt_given(node, "class"), *text = evt_given(node, "text");
    if (!is_value(name) || (text && !is_value(text)))
        return EVT_REFUSE(&self->reading, node, "%s needs one 'class', and may have one 'text'",
                          what);
    rule->class_name = name->text;
    if (text) rule->text = text->text;
    evtok_spec *spec = self->reading.spec;
    return spec->normalize ? evt_normalize_one(self->reading.ctx, &rule->text, &spec->arena)
                           : EVTOK_OK;
}

static evtok_status read_override(reader *self, const evt_node *node, bool by_key) {
    evt_stream_rule rule = {.class_name = node->key};
    if (!by_key) EVT_TRY(read_subject(self, &rule, node, "an override", 3));
    const evt_node *mode = by_key ? node : evt_given(node, "mode");
    if (!mode)
        return EVT_REFUSE(&self->reading, node, "this override needs a 'mode': bpe or concept");
    size_t choice = 0;
    EVT_TRY(
        evt_take_choice(&self->reading, &choice, mode, evt_stream_mode_names + EVT_MODE_BPE, 2));
    rule.mode = (evt_text_mode)(EVT_MODE_BPE + choice);
    self->options->has_bpe_texts |= rule.text.data && rule.mode == EVT_MODE_BPE;
    return add_rule(self, rule);
}

static evtok_status read_overrides(reader *self, const evt_node *node) {
    if (is_value(node))
        return evt_refuse_value(&self->reading, node, "a list of {class, text, mode}");
    for (size_t i = 0; node && i < node->count; i++)
        EVT_TRY(read_override(self, &node->items[i], node->kind == EVT_MAP));
    return EVTOK_OK;
}

static evtok_status refuse_splitter(reader *self, const evt_node *node) {
    return EVT_REFUSE(&self->reading, node,
                      "the splitter of '%s' must be a non-empty delimiter, or positive widths and "
                      "then null, as in [3, 2, null]",
                      node->key.data);
}

static evtok_status read_splitter(reader *self, const evt_node *node) {
    evt_stream_rule rule = {.class_name = node->key, .splits = true};
    if (node->kind == EVT_STRING && node->text.size > 0) {
        rule.delimiter = node->text;
        return add_rule(self, rule);
    }
    if (node->kind != EVT_LIST || node->count < 2 || node->items[node->count - 1].kind != EVT_NULL)
        return refuse_splitter(self, node);
    rule.n_widths = node->count - 1;
    int64_t *widths = evt_spec_alloc(&self->reading, rule.n_widths, sizeof *widths);
    if (!widths) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < rule.n_widths; i++) {
        if (!read_whole(&node->items[i], &widths[i]) || widths[i] < 1)
            return refuse_splitter(self, node);
    }
    rule.widths = widths;
    return add_rule(self, rule);
}

/* Pieces are counted for each class, so each of these needs one. A code's prefix can give it. */
static evtok_status read_splitters_by_prefix(reader *self, const evt_node *list) {
    evt_code_splitters *all = &self->options->by_prefix;
    EVT_TRY(evt_take_code_splitters(&self->reading, all, list));
    for (size_t i = 0; i < all->count; i++) {
        evt_code_splitter *splitter = &all->items[i];
        evt_str name = evt_class_of_code(splitter->prefix);
        if (!splitter->class_name.data && name.size == splitter->prefix.size) {
            return EVT_REFUSE(&self->reading, &list->items[i],
                              "this splitter needs a 'class', or a 'prefix' that starts with one, "
                              "as LAB// does");
        }
        if (!splitter->class_name.data) splitter->class_name = name;
        EVT_TRY(
            add_rule(self, (evt_stream_rule){.class_name = splitter->class_name, .splits = true}));
    }
    return EVTOK_OK;
}

static evtok_status read_distribution(reader *self, const evt_node *node) {
    const char *names[EVT_DISTRIBUTIONS];
    evtok_distribution found = EVTOK_IDENTITY;
    for (evtok_distribution each = EVTOK_NORMAL; each < EVT_DISTRIBUTIONS; each++) {
        names[each] = evt_distribution_names(each)[0];
        if (evt_str_is(node->key, names[each])) found = each;
    }
    if (found == EVTOK_IDENTITY) {
        return evt_refuse_unknown(&self->reading, node, "key", node->key, "'distributions'",
                                  names + EVTOK_NORMAL, EVT_DISTRIBUTIONS - EVTOK_NORMAL);
    }
    size_t count;
    const evt_node *items = items_of(node, &count);
    for (size_t i = 0; i < count; i++) {
        evt_stream_rule rule = {.class_name = items[i].text, .distribution = found};
        if (!is_value(&items[i])) EVT_TRY(read_subject(self, &rule, &items[i], "a group", 2));
        EVT_TRY(add_rule(self, rule));
    }
    return EVTOK_OK;
}

static evtok_status read_period(reader *self, evt_period *out, const evt_node *node) {
    static const char *const names[EVT_PERIODS] = {"none", "week", "month", "daily", "12hr", "8hr"};
    size_t choice = EVT_EVERY_NONE;
    if (node) EVT_TRY(evt_take_choice(&self->reading, &choice, node, names, EVT_PERIODS));
    *out = (evt_period)choice;
    return EVTOK_OK;
}

static evtok_status check_period(reader *self, const evt_node *node) {
    const evt_stream_options *options = self->options;
    evt_period ignored;
    evt_node named = *node; /* A message should name the option, and not the state. */
    named.key = evt_str_of("milestone_per_state");
    EVT_TRY(read_period(self, &ignored, &named));
    bool reached = evt_str_is(node->key, options->initial_state) ||
                   evt_node_get(options->transitions, node->key.data);
    if (reached || options->compat) return EVTOK_OK;
    return EVT_REFUSE(&self->reading, node,
                      "no history is ever in the state '%s'; make it the 'initial_state', which is "
                      "'%s', or list it under 'state_transitions'",
                      node->key.data, options->initial_state);
}

static evtok_status read_state(reader *self, const evt_node *node) {
    evt_stream_rule rule = {.changes_state = true};
    EVT_TRY(read_period(self, &rule.period, evt_given(self->options->milestones, node->key.data)));
    size_t count;
    const evt_node *items = items_of(node, &count);
    for (size_t i = 0; i < count; i++) {
        if (!is_value(&items[i]))
            return evt_refuse_value(&self->reading, node, "a list of classes");
        rule.class_name = items[i].text;
        EVT_TRY(add_rule(self, rule));
    }
    return EVTOK_OK;
}

static evtok_status read_each(reader *self, const evt_node *map, const char *wanted,
                              evtok_status (*read)(reader *, const evt_node *)) {
    EVT_TRY(need_map(self, map, wanted));
    for (size_t i = 0; map && i < map->count; i++)
        EVT_TRY(read(self, &map->items[i]));
    return EVTOK_OK;
}

static evtok_status read_rules(reader *self) {
    evt_stream_options *options = self->options;
    EVT_TRY(read_overrides(self, options->overrides));
    if (options->splitters && options->splitters->kind == EVT_LIST) {
        EVT_TRY(read_splitters_by_prefix(self, options->splitters));
    } else {
        EVT_TRY(read_each(self, options->splitters, "a map from classes to splitters, or a list",
                          read_splitter));
    }
    EVT_TRY(read_each(self, options->distributions, "a map from distributions to classes",
                      read_distribution));
    EVT_TRY(read_each(self, options->milestones, "a map from states to periods", check_period));
    EVT_TRY(read_each(self, options->transitions, "a map from states to classes", read_state));
    EVT_TRY(read_period(self, &options->initial_period,
                        evt_given(options->milestones, options->initial_state)));

    options->n_rules = evt_stream_merge_rules(self->rules.data, EVT_N_ITEMS(self->rules));
    options->rules = evt_spec_alloc(&self->reading, options->n_rules, sizeof *options->rules);
    if (!options->rules) return EVTOK_NO_MEMORY;
    if (options->n_rules > 0)
        memcpy(options->rules, self->rules.data, options->n_rules * sizeof *options->rules);
    return EVTOK_OK;
}

static evtok_status read_band_limits(reader *self, const evt_node *node) {
    size_t count = 0;
    const evt_node *items = node ? items_of(node, &count) : NULL;
    double *limits = self->options->band_limits =
        evt_spec_alloc(&self->reading, count, sizeof *limits);
    if (!limits) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (count < EVT_MAX_BANDS && read_number(&items[i], &limits[i]) && limits[i] > 0 &&
            (i == 0 || limits[i] >= limits[i - 1])) {
            continue;
        }
        return EVT_REFUSE(&self->reading, node,
                          "'time_scales' must be a sorted list of at most %d positive numbers of "
                          "seconds",
                          EVT_MAX_BANDS - 1);
    }
    self->options->n_bands = count + 1;
    return EVTOK_OK;
}

static evtok_status read_band_names(reader *self, const evt_node *node) {
    evt_reading *reading = &self->reading;
    size_t count = self->options->n_bands;
    const evt_node *items = NULL;
    if (node) EVT_TRY(evt_take_list(reading, &items, &count, node));
    if (node && count != self->options->n_bands) {
        return EVT_REFUSE(reading, node,
                          "'time_scale_names' must have length %zu, one more than 'time_scales', "
                          "not %zu",
                          self->options->n_bands, count);
    }
    const char **names = self->options->band_names =
        (const char **)evt_spec_alloc(&self->reading, count, sizeof *names);
    if (!names) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        names[i] = items ? items[i].text.data
                         : evt_arena_printf(reading->ctx, &reading->spec->arena, "%zu", i);
        if (!names[i]) return EVTOK_NO_MEMORY;
        for (size_t j = 0; items && j < i; j++) {
            if (strcmp(names[i], names[j]) == 0)
                return EVT_REFUSE(reading, node, "two time scales are called '%s'", names[i]);
        }
    }
    return EVTOK_OK;
}

static evt_short_text spell_limit(double seconds) {
    evt_short_text out;
    size_t size = evt_format_double(out.text, seconds);
    if (memcmp(out.text + size - 2, ".0", 2) == 0) size -= 2;
    out.text[size] = '\0';
    return out;
}

/* Empty for the only band. NULL means EVTOK_NO_MEMORY. */
static const char *spell_range(const reader *self, size_t band) {
    evt_context *ctx = self->reading.ctx;
    evt_arena *arena = &self->reading.spec->arena;
    const double *limits = self->options->band_limits;
    size_t last = self->options->n_bands - 1;
    if (last == 0) return "";
    if (band == 0) return evt_arena_printf(ctx, arena, "up to %s", spell_limit(limits[0]).text);
    evt_short_text low = spell_limit(limits[band - 1]);
    if (band == last) return evt_arena_printf(ctx, arena, "over %s", low.text);
    return evt_arena_printf(ctx, arena, "%s to %s", low.text, spell_limit(limits[band]).text);
}

static evtok_status label_bands(const reader *self) {
    evt_stream_options *options = self->options;
    const char **labels = options->band_labels =
        (const char **)evt_spec_alloc(&self->reading, options->n_bands, sizeof *labels);
    if (!labels) return EVTOK_NO_MEMORY;
    for (size_t band = 0; band < options->n_bands; band++) {
        labels[band] =
            options->time_scale_names ? options->band_names[band] : spell_range(self, band);
        if (!labels[band]) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

static evtok_status read_bands(reader *self) {
    evt_stream_options *options = self->options;
    if (options->gap_edges) return evt_read_gap_edges(&self->reading, options);
    options->most_gap_tokens = 2;
    EVT_TRY(read_band_limits(self, options->time_scales));
    EVT_TRY(read_band_names(self, options->time_scale_names));
    return label_bands(self);
}

/* 1 is one text, and 1.0 is all of them. */
static evtok_status read_bpe_sample(reader *self, const evt_node *node) {
    evt_stream_options *options = self->options;
    options->bpe_count = (uint64_t)options->sample_size;
    options->bpe_share = 1;
    if (!node) return EVTOK_OK;
    int64_t count = 0;
    if (!evt_str_is(node->text, "1") && read_number(node, &options->bpe_share) &&
        options->bpe_share > 0 && options->bpe_share <= 1) {
        return EVTOK_OK;
    }
    if (!read_whole(node, &count) || count < 1)
        return evt_refuse_value(&self->reading, node, "a number of texts, or a share such as 0.1");
    options->bpe_count = (uint64_t)count;
    options->bpe_share = 1;
    return EVTOK_OK;
}

static evtok_status check_values(reader *self) {
    const evt_stream_options *options = self->options;
    const evt_node *node = evt_given(self->reading.spec->root, "tokenizer");
    if (options->bin_clip_min > options->bin_clip_max)
        return EVT_REFUSE(&self->reading, node, "'bin_clip_min' is above 'bin_clip_max'");
    if (options->continuous_clip_min > options->continuous_clip_max)
        return EVT_REFUSE(&self->reading, node,
                          "'continuous_clip_min' is above 'continuous_clip_max'");
    if (options->compat && options->hash_buckets > 0)
        return EVT_REFUSE(&self->reading, node,
                          "dbtoken has no 'hash_buckets'; leave 'compat' out");
    if (!options->split_pattern) return EVTOK_OK;
    evt_splitter *splitter = NULL;
    evtok_status status =
        evt_splitter_new(self->reading.ctx, &splitter, EVTOK_BPE_TIKTOKEN, options->split_pattern);
    evt_splitter_free(splitter);
    return evt_at_node(&self->reading, evt_given(node, "split_pattern"), status);
}

evtok_status evt_stream_complete_options(evt_context *ctx, evtok_spec *spec) {
    reader self = {.reading = {.ctx = ctx, .spec = spec}, .options = spec->options};
    evtok_status status = read_rules(&self);
    evt_buffer_free(&self.rules.bytes);
    EVT_TRY(status);
    EVT_TRY(read_bands(&self));
    EVT_TRY(read_bpe_sample(&self, self.options->bpe_sample));
    EVT_TRY(evt_stream_take_parents(&self.reading, self.options));
    EVT_TRY(evt_stream_take_tie_order(&self.reading, self.options));
    return check_values(&self);
}
