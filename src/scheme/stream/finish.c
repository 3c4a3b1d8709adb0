/* From what the workers saw to the entries of the stored tokenizer. */
#include "scheme/stream/back_off.h"
#include "scheme/stream/choice.h"
#include "scheme/stream/gap_edges.h"
#include "scheme/stream/numbers.h"
#include "scheme/stream/stored.h"
#include "scheme/text_training.h"

/* Among what the floor held back, the fields that are not classes. The report calls them so too. */
#define CLASS_FIELD "(class)"
#define GAP_FIELD "(seconds between events)"

/* A group that will be stored unless the floor leaves it no number. */
typedef struct {
    evt_chosen_class *of;
    evt_str text;
    bool is_concept;
} candidate;

typedef struct {
    evt_stream_fit *fit;
    evt_arena arena;
    evt_choice choice; /* Its classes are in the order of the stored ones. */
    evt_vocabulary tokens;
    evt_number_fitter numbers;
    evt_stream_stored stored; /* Until the end, without what the parent has. */
    evtok_bpe *trained;
    evt_buffer room;

    EVT_BUFFER_OF(candidate) candidates;
    /* The bands come first, since they are the largest; then one for each candidate. */
    EVT_BUFFER_OF(evt_number_fit) fits;
    /* For each class: how many groups it keeps, and where all its numbers are, or EVT_ABSENT. */
    int64_t *n_kept;
    uint32_t *class_numbers;

    evt_held_counts held_gaps;
    evt_held_back held;
    bool had_gaps;
    uint64_t n_texts; /* That go to BPE. */
} finisher;

static void *make(evt_context *ctx, finisher *self, size_t count, size_t size) {
    return evt_arena_alloc(ctx, &self->arena, count, size);
}

static evtok_status list_classes(evt_context *ctx, finisher *self) {
    size_t count = self->stored.n_classes = self->choice.places.count;
    self->stored.classes = make(ctx, self, count, sizeof *self->stored.classes);
    self->n_kept = make(ctx, self, count, sizeof *self->n_kept);
    self->class_numbers = make(ctx, self, count, sizeof *self->class_numbers);
    if (!self->stored.classes || !self->n_kept || !self->class_numbers) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const evt_chosen_class *chosen = &self->choice.classes[i];
        self->stored.classes[i] = (evt_stored_class){chosen->name, chosen->mode};
    }
    return EVTOK_OK;
}

/* ---- Numbers ---- */

static evtok_status keep_group(evt_context *ctx, finisher *self, uint32_t *group,
                               evt_subject subject) {
    evt_str key;
    EVT_TRY(evt_subject_key(ctx, &key, &self->room, subject));
    return evt_groups_keep(ctx, group, &self->fit->groups, key);
}

static evtok_status add_candidate(evt_context *ctx, finisher *self, candidate group) {
    evt_number_fit task = {.distribution = group.of->rule->distribution, .may_have_levels = true};
    evtok_distribution own =
        evt_stream_rule_for(self->fit->options, group.of->name, group.text)->distribution;
    if (own != EVTOK_IDENTITY) task.distribution = own;
    EVT_TRY(keep_group(ctx, self, &task.group,
                       (evt_subject){EVT_OF_GROUP, group.of->name, group.text}));
    EVT_TRY(EVT_APPEND(ctx, self->fits, task));
    return EVT_APPEND(ctx, self->candidates, group);
}

static evtok_status add_candidates(evt_context *ctx, finisher *self, size_t place) {
    evt_chosen_class *chosen = &self->choice.classes[place];
    if (chosen->has_bare_group) EVT_TRY(add_candidate(ctx, self, (candidate){.of = chosen}));
    for (size_t i = 0; i < EVT_N_ITEMS(chosen->groups.values); i++) {
        evt_str text = evt_subject_of_key(chosen->groups.values.data[i].value).text;
        evt_spelling spelling;
        EVT_TRY(evt_choice_spelling(&self->choice, &spelling, &self->tokens, chosen, text));
        if (spelling == EVT_NOT_SPELLED) continue;
        EVT_TRY(add_candidate(ctx, self,
                              (candidate){chosen, text, spelling == EVT_SPELLED_AS_CONCEPT}));
    }
    self->class_numbers[place] = EVT_ABSENT;
    if (chosen->n_groups == 0) return EVTOK_OK;
    return keep_group(ctx, self, &self->class_numbers[place],
                      (evt_subject){EVT_OF_CLASS_NUMBERS, .class_name = chosen->name});
}

static void warn_if_unsound(const finisher *self, const evt_number_fit *task, evt_str class_name) {
    if (task->sound) return;
    evt_warn(self->fit->setting.options,
             "a parameter of the class '%.*s' could not be computed, and is 1",
             evt_str_shown(class_name), class_name.data);
}

static evtok_status store_groups(evt_context *ctx, finisher *self) {
    evt_stream_stored *stored = &self->stored;
    stored->groups = make(ctx, self, EVT_N_ITEMS(self->candidates), sizeof *stored->groups);
    if (!stored->groups) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < EVT_N_ITEMS(self->candidates); i++) {
        const candidate *group = &self->candidates.data[i];
        const evt_number_fit *task = &self->fits.data[self->fit->options->n_bands + i];
        evt_str name = group->of->name;
        group->of->held.of[EVT_HELD_GROUPS] += !task->fitted;
        if (!task->fitted) continue;
        group->of->held.of[EVT_HELD_CUTS] += task->n_held;
        self->n_kept[group->of - self->choice.classes]++;
        stored->groups[stored->n_groups++] = (evt_stored_group){name, group->text, task->coding};
        warn_if_unsound(self, task, name);
        if (group->is_concept)
            EVT_TRY(evt_vocabulary_add_fused(&self->tokens, name, group->text, &task->coding));
    }
    return EVTOK_OK;
}

/* Only a class that lost a group has a fallback, so that training shows a model what it means. */
static bool needs_fallback(const finisher *self, size_t place) {
    return self->n_kept[place] < self->choice.classes[place].n_groups &&
           !evt_has_old_fallback(&self->choice.classes[place].old) &&
           evt_reservoirs_seen(self->fit->groups.samples, self->class_numbers[place]) > 0;
}

static evtok_status fit_fallbacks(evt_context *ctx, finisher *self) {
    evt_stream_stored *stored = &self->stored;
    self->fits.bytes.size = 0;
    for (size_t i = 0; i < stored->n_classes; i++) {
        evt_number_fit task = {self->class_numbers[i],
                               .distribution = self->choice.classes[i].rule->distribution};
        if (needs_fallback(self, i)) EVT_TRY(EVT_APPEND(ctx, self->fits, task));
    }
    EVT_TRY(evt_fit_numbers(ctx, &self->numbers, self->fits.data, EVT_N_ITEMS(self->fits)));
    stored->fallbacks = make(ctx, self, EVT_N_ITEMS(self->fits), sizeof *stored->fallbacks);
    if (!stored->fallbacks) return EVTOK_NO_MEMORY;
    for (size_t i = 0, next = 0; i < stored->n_classes; i++) {
        if (!needs_fallback(self, i)) continue;
        const evt_number_fit *task = &self->fits.data[next++];
        evt_chosen_class *chosen = &self->choice.classes[i];
        if (!task->fitted) continue;
        chosen->held.of[EVT_HELD_CUTS] += task->n_held;
        stored->fallbacks[stored->n_fallbacks++] =
            (evt_stored_group){chosen->name, .coding = task->coding};
        warn_if_unsound(self, task, chosen->name);
    }
    return EVTOK_OK;
}

/* A band with too few gaps, or too few entities, takes the fit of all gaps. */
static evtok_status store_gaps(evt_context *ctx, finisher *self) {
    size_t n_bands = self->fit->options->n_bands;
    const evt_reservoirs *samples = self->fit->groups.samples;
    evt_coding *gaps = self->stored.gaps = make(ctx, self, n_bands, sizeof *gaps);
    if (!gaps) return EVTOK_NO_MEMORY;
    self->had_gaps = evt_reservoirs_seen(samples, n_bands > 1 ? n_bands : 0) > 0;
    evt_number_fit all = {(uint32_t)n_bands, .distribution = EVTOK_LOGNORMAL};
    for (size_t band = 0; self->had_gaps && band < n_bands; band++) {
        const evt_number_fit *own = &self->fits.data[band];
        uint64_t seen = evt_reservoirs_seen(samples, band);
        bool sparse = n_bands > 1 && (seen < 2 || !own->fitted);
        self->held_gaps.of[EVT_HELD_GROUPS] += seen > 0 && !own->fitted;
        if (sparse && !all.fitted) EVT_TRY(evt_fit_numbers(ctx, &self->numbers, &all, 1));
        if (sparse) own = &all;
        if (!own->fitted) return EVTOK_OK;
        self->held_gaps.of[EVT_HELD_CUTS] += own->n_held;
        gaps[band] = own->coding;
    }
    self->stored.n_gaps = self->had_gaps ? n_bands : 0;
    return EVTOK_OK;
}

/* An interval stands for the mean of its gaps, so that over a history the errors cancel out. */
static evtok_status store_gap_lengths(evt_context *ctx, finisher *self) {
    const evt_stream_options *options = self->fit->options;
    double *lengths = make(ctx, self, options->n_bands, sizeof *lengths);
    if (!lengths) return EVTOK_NO_MEMORY;
    self->stored.gap_lengths = lengths;
    self->stored.n_gap_lengths = options->n_bands;
    for (size_t band = 0; band < options->n_bands; band++) {
        const evt_number_fit *own = &self->fits.data[band];
        lengths[band] = own->fitted ? own->mean : evt_default_gap_length(options, band);
        self->held_gaps.of[EVT_HELD_GROUPS] +=
            !own->fitted && evt_reservoirs_seen(self->fit->groups.samples, band) > 0;
    }
    return EVTOK_OK;
}

static evtok_status fit_numbers(evt_context *ctx, finisher *self) {
    bool by_edges = self->fit->options->n_intervals > 0;
    for (uint32_t band = 0; band < self->fit->options->n_bands; band++) {
        evt_number_fit task = {band, .distribution = EVTOK_LOGNORMAL, .only_mean = by_edges};
        EVT_TRY(EVT_APPEND(ctx, self->fits, task));
    }
    for (size_t i = 0; i < self->stored.n_classes; i++)
        EVT_TRY(add_candidates(ctx, self, i));
    EVT_TRY(evt_groups_collect(ctx, &self->fit->groups));
    EVT_TRY(evt_fit_numbers(ctx, &self->numbers, self->fits.data, EVT_N_ITEMS(self->fits)));
    const evt_stream_model *parent = self->fit->parent;
    if (!parent || !(parent->gaps || parent->gap_lengths))
        EVT_TRY(by_edges ? store_gap_lengths(ctx, self) : store_gaps(ctx, self));
    EVT_TRY(store_groups(ctx, self));
    return fit_fallbacks(ctx, self);
}

/* ---- BPE ---- */

/* With `compat` no token stands for an unknown word, so any source of words calls for bytes. */
static bool needs_bpe(const finisher *self) {
    if (self->fit->parent && self->fit->parent->bpe) return true;
    const evtok_spec *spec = self->fit->setting.layouts->spec;
    for (size_t i = 0; i < self->stored.n_classes; i++) {
        if (self->stored.classes[i].mode == EVT_MODE_BPE) return true;
    }
    if (self->fit->options->has_bpe_texts) return true;
    if (!self->fit->options->compat)
        return evt_text_reservoirs_seen(self->fit->texts, EVT_SURE_TEXTS) > 0;
    return evt_spec_has_role(spec, EVT_PART_WORD) || evt_spec_has_role(spec, EVT_PART_VALUE);
}

/* The sample of texts that stands at that position, or SIZE_MAX if it is one of concepts. */
static size_t text_sample_at(const finisher *self, size_t position) {
    if (position == 0) return EVT_SURE_TEXTS;
    const evt_chosen_class *chosen = &self->choice.classes[position - 1];
    if (chosen->mode != EVT_MODE_BPE || chosen->index == EVT_ABSENT) return SIZE_MAX;
    return EVT_FIRST_OPEN_TEXTS + chosen->index;
}

/* Each sample gives in proportion to its texts. Rounding is carried on, so the sum is exact.
 * Returns whether all texts are taken. */
static bool share_out(finisher *self, uint64_t *quotas) {
    const evt_stream_options *options = self->fit->options;
    uint64_t total = 0, passed = 0, given = 0;
    for (size_t i = 0; i <= self->stored.n_classes; i++)
        total += evt_text_reservoirs_seen(self->fit->texts, text_sample_at(self, i));
    self->n_texts = total;
    uint64_t wanted =
        evt_min(options->bpe_count, (uint64_t)((double)total * options->bpe_share + 0.5));
    for (size_t i = 0; total > 0 && i <= self->stored.n_classes; i++) {
        size_t sample = text_sample_at(self, i);
        if (sample == SIZE_MAX) continue;
        passed += evt_text_reservoirs_seen(self->fit->texts, sample);
        quotas[sample] =
            (uint64_t)((double)wanted * ((double)passed / (double)total) + 0.5) - given;
        given += quotas[sample];
    }
    return wanted == total;
}

/* A tokenizer of format 1 has no such token, and encodes without it also once it is extended. */
static bool has_unknown_text(const evt_stream_fit *fit) {
    return fit->parent ? evt_stream_has_unknown_text(fit->parent) : !fit->options->compat;
}

static evtok_status train_bpe(evt_context *ctx, finisher *self, size_t n_tokens) {
    const evt_stream_fit *fit = self->fit;
    size_t n_samples = EVT_FIRST_OPEN_TEXTS + fit->reader.classes.count;
    uint64_t *quotas = make(ctx, self, n_samples, sizeof *quotas);
    if (!quotas) return EVTOK_NO_MEMORY;
    bool finds_unseen = share_out(self, quotas) && has_unknown_text(fit);
    evt_text_training training = {fit->texts,         quotas,
                                  n_samples,          EVTOK_BPE_OPTIONS_INIT,
                                  &fit->setting,      finds_unseen ? &self->stored.unseen : NULL,
                                  .held = &self->held};
    if (fit->parent && fit->parent->bpe)
        return evt_extend_unseen(ctx, &self->stored.unseen, fit->parent->bpe, fit->parent->unseen,
                                 &training);
    int64_t room = fit->options->final_vocab_size - (int64_t)n_tokens;
    training.rules.kind = EVTOK_BPE_TIKTOKEN;
    training.rules.vocab_size = room > 256 ? room : 256;
    training.rules.pattern = fit->options->split_pattern;
    evtok_status status = evt_train_on_texts(ctx, &self->trained, &training);
    self->stored.bpe = self->trained;
    if (fit->parent) self->stored.bpe_offset = (int64_t)n_tokens;
    if (status != EVTOK_NO_MEMORY) return status;
    return EVT_FAIL(ctx, status, "training BPE: %s, or lower `bpe_training_sample`",
                    ctx->error.message);
}

/* ---- Warnings ---- */

static void warn_of_classes(const finisher *self, size_t n_tokens) {
    const evtok_options *to = self->fit->setting.options;
    const evt_stream_options *options = self->fit->options;
    for (size_t i = 0; options->fused && i < self->stored.n_classes; i++) {
        evt_str name = self->stored.classes[i].name;
        if (self->stored.classes[i].mode != EVT_MODE_BPE) continue;
        evt_warn(to, "num_seq is fused, but the numbers of BPE classes such as '%.*s' are factored",
                 evt_str_shown(name), name.data);
        break;
    }
    if (self->trained && self->n_texts > 0 &&
        (int64_t)n_tokens + 256 >= options->final_vocab_size && !options->compat) {
        evt_warn(to,
                 "%s other tokens leave BPE no merge, so each byte of text is a token; raise "
                 "`final_vocab_size`",
                 evt_count((int64_t)n_tokens).text);
    }
}

static void warn_of_rules(const finisher *self) {
    const evt_stream_options *options = self->fit->options;
    for (size_t i = 0; !options->compat && i < options->n_rules; i++) {
        evt_str name = options->rules[i].class_name;
        if (options->rules[i].text.data || self->choice.rules_seen[i]) continue;
        if (evt_old_class_named(self->fit->setting.parent, name).index != EVT_ABSENT) continue;
        evt_warn(self->fit->setting.options,
                 "the options name the class '%.*s', which training never saw", evt_str_shown(name),
                 name.data);
    }
}

/* An extension keeps these options as they were fitted, so it has nothing to mend. */
static void warn_of_idle_options(const finisher *self) {
    const evt_stream_fit *fit = self->fit;
    if (fit->parent) return;
    for (size_t i = 0; i < fit->options->ties.n_classes; i++) {
        evt_str name = fit->options->ties.classes[i].text;
        if (i == fit->options->ties.others || evt_str_is(name, EVT_MEDS_BIRTH)) continue;
        if (evt_table_find(&self->choice.places, name) != EVT_ABSENT) continue;
        evt_warn(fit->setting.options,
                 "`tie_order` names the class '%.*s', which training never saw, or too seldom "
                 "for a token",
                 evt_str_shown(name), name.data);
    }
    if (!fit->options->parents || fit->seen->has_ancestors) return;
    evt_warn(fit->setting.options,
             "`parents` gives no concept in training an ancestor; a table must spell whole codes "
             "as the events do, and `pieces` must have their delimiter or prefix; for codes with "
             "no delimiter, give `widths`, such as [3]");
}

static void warn_of_gaps(const finisher *self) {
    if (self->stored.n_gaps > 0 || self->stored.n_gap_lengths > 0) return;
    evt_warn(self->fit->setting.options, "%s, so gaps will have no value",
             self->had_gaps ? "too few entities in training have time deltas for `min_entities`"
                            : "no positive time deltas in training");
}

/* ---- The whole ---- */

static evtok_status hold_back(evt_context *ctx, finisher *self, evt_str field,
                              evt_held_counts counts) {
    for (evt_held_kind kind = 0; kind < EVT_HELD_KINDS; kind++)
        EVT_TRY(evt_hold_back(ctx, &self->held, field, kind, counts.of[kind]));
    return EVTOK_OK;
}

static evtok_status list_held_back(evt_context *ctx, finisher *self) {
    EVT_TRY(hold_back(ctx, self, evt_str_of(CLASS_FIELD), self->choice.held));
    for (size_t i = 0; i < self->stored.n_classes; i++)
        EVT_TRY(hold_back(ctx, self, self->choice.classes[i].name, self->choice.classes[i].held));
    return hold_back(ctx, self, evt_str_of(GAP_FIELD), self->held_gaps);
}

/* The ids of BPE come before those of the listed tokens, unless an extension brought them. */
static evtok_status store_field_ids(evt_context *ctx, finisher *self, evt_json *json) {
    const evtok_tokenizer *parent = self->fit->setting.parent;
    evt_field_ids *ids = &self->tokens.of_classes;
    int64_t first = self->stored.bpe_offset,
            n_bpe = self->stored.bpe ? evtok_bpe_size(self->stored.bpe) : 0;
    if (parent && parent->field_ids.fields.count == 0) return EVTOK_OK;
    if (first == 0) evt_field_ids_shift(ids, n_bpe);
    if (parent) EVT_TRY(evt_field_ids_add_all(ctx, ids, &parent->field_ids));
    for (size_t i = 0; i < self->stored.n_classes; i++) {
        const evt_stored_class *each = &self->stored.classes[i];
        EVT_TRY(evt_field_ids_add(ctx, ids, each->name, first,
                                  first + (each->mode == EVT_MODE_BPE ? n_bpe : 0)));
    }
    return evt_store_field_ids(ctx, json, ids);
}

static void store_rule(evt_json *json, const char *key, bool holds) {
    if (!holds) return;
    evt_json_key(json, key);
    evt_json_bool(json, true);
}

static evtok_status finish(evt_context *ctx, finisher *self, evt_json *json) {
    evt_vocabulary *tokens = &self->tokens;
    const evt_stream_model *parent = self->fit->parent;
    if (parent) EVT_TRY(evt_inherit_tokens(tokens, parent));
    EVT_TRY(evt_stream_add_up(ctx, self->fit));
    EVT_TRY(evt_choose(ctx, &self->choice));
    EVT_TRY(list_classes(ctx, self));
    EVT_TRY(evt_stream_list_fixed(tokens, &self->stored));
    EVT_TRY(evt_choice_list_concepts(&self->choice, tokens));
    EVT_TRY(fit_numbers(ctx, self));
    EVT_TRY(evt_vocabulary_add_fallbacks(tokens));
    if (has_unknown_text(self->fit))
        EVT_TRY(evt_vocabulary_add(tokens, (evt_stream_token){.kind = EVT_TOKEN_UNKNOWN_TEXT}));
    EVT_TRY(list_held_back(ctx, self));
    if (needs_bpe(self)) EVT_TRY(train_bpe(ctx, self, tokens->keys.count));
    warn_of_classes(self, tokens->keys.count);
    warn_of_rules(self);
    warn_of_idle_options(self);
    if (parent) EVT_TRY(evt_inherit_entries(ctx, &self->stored, &self->arena, parent));
    warn_of_gaps(self);
    store_rule(json, EVT_STREAM_STATIC_IN_1900, !parent || parent->static_in_1900);
    store_rule(json, EVT_STREAM_STATIC_BY_KEY, !parent || parent->static_by_key);
    store_rule(json, EVT_STREAM_OPEN_AT_UNTIL, !parent || parent->open_at_until);
    EVT_TRY(store_field_ids(ctx, self, json));
    evt_store_held_back(json, &self->held);
    if (self->fit->options->back_off.is_public)
        evt_store_parents(json, evt_stream_hierarchy(self->fit));
    EVT_TRY(evt_stream_write_stored(json, &self->stored));
    return evt_vocabulary_write(tokens, json);
}

evtok_status evt_stream_finish(evt_context *ctx, void *state, evt_json *json) {
    evt_stream_fit *fit = state;
    finisher self = {fit, .choice.fit = fit, .tokens = {.ctx = ctx, .options = fit->options},
                     .numbers.fit = fit};
    evtok_status status = finish(ctx, &self, json);
    evt_vocabulary_free(&self.tokens);
    evt_choice_free(&self.choice);
    evt_number_fitter_free(&self.numbers);
    evt_held_back_free(&self.held);
    evtok_bpe_free(self.trained);
    evt_buffer_free(&self.stored.unseen);
    evt_buffer_free(&self.room);
    evt_buffer_free(&self.candidates.bytes);
    evt_buffer_free(&self.fits.bytes);
    evt_arena_free(&self.arena);
    return status;
}
