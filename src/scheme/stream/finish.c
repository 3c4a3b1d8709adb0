/* From what the workers saw to the entries of the stored tokenizer. */
#include <stdlib.h>

#include "base/parallel.h"
#include "scheme/stream/fit.h"
#include "scheme/stream/stored.h"
#include "scheme/text_training.h"

typedef struct {
    evt_stream_fit *fit;
    const evt_stream_seen *total;
    evt_arena arena;
    evt_stream_stored stored;

    /* In the order of the stored lists. */
    uint32_t *class_indices;
    struct pair *pairs;
    size_t n_pairs;
    struct pair **grouped; /* Those of the pairs that have numbers. */

    uint64_t n_texts;  /* That go to BPE. */
    evt_arena *arenas; /* For each worker. */
    evt_meter meter;
} finisher;

typedef struct pair {
    evt_str class_name, text;
    const evt_seen_pair *seen;
    bool is_concept, sound;
} pair;

static void *make(evt_context *ctx, finisher *self, size_t count, size_t size) {
    return evt_arena_alloc(ctx, &self->arena, count, size);
}

/* ---- Classes and pairs ---- */

static evt_text_mode mode_of(const finisher *self, uint32_t class_index) {
    bool overridden = self->fit->reader.rules[class_index]->mode != EVT_MODE_AUTO;
    if (!overridden && !self->total->classes[class_index].has_texts) return EVT_MODE_CONCEPT;
    evt_text_mode mode = evt_stream_seen_mode(self->fit, self->total, class_index);
    return mode == EVT_MODE_AUTO ? EVT_MODE_CONCEPT : mode;
}

static int compare_classes(const void *a, const void *b) {
    return evt_str_compare(((const evt_stored_class *)a)->name,
                           ((const evt_stored_class *)b)->name);
}

static evtok_status list_classes(evt_context *ctx, finisher *self) {
    const evt_table *names = &self->fit->reader.classes;
    evt_stored_class *classes = self->stored.classes =
        make(ctx, self, names->count, sizeof *classes);
    self->class_indices = make(ctx, self, names->count, sizeof *self->class_indices);
    if (!classes || !self->class_indices) return EVTOK_NO_MEMORY;
    size_t count = 0;
    for (uint32_t i = 0; i < names->count; i++) {
        if (self->total->classes[i].seen)
            classes[count++] = (evt_stored_class){evt_table_key(names, i), mode_of(self, i)};
    }
    qsort(classes, count, sizeof *classes, compare_classes);
    for (size_t i = 0; i < count; i++)
        self->class_indices[i] = evt_table_find(names, classes[i].name);
    self->stored.n_classes = count;
    return EVTOK_OK;
}

static bool is_concept(const finisher *self, evt_str key, const evt_seen_pair *seen) {
    uint32_t class_index = evt_fact_key_class(key);
    const evt_stream_options *options = self->fit->options;
    evt_str text = evt_fact_key_text(key);
    return text.data && evt_stream_text_mode(options, self->fit->reader.rules[class_index],
                                             mode_of(self, class_index), text,
                                             seen->declared) == EVT_MODE_CONCEPT;
}

static int compare_pairs(const void *a, const void *b) {
    const pair *first = a, *second = b;
    int order = evt_str_compare(first->class_name, second->class_name);
    if (order == 0) order = (first->text.data != NULL) - (second->text.data != NULL);
    return order != 0 ? order : evt_str_compare(first->text, second->text);
}

static evtok_status list_pairs(evt_context *ctx, finisher *self) {
    const evt_table *keys = &self->total->keys;
    size_t n_groups = self->fit->groups.count;
    self->pairs = make(ctx, self, keys->count, sizeof *self->pairs);
    self->grouped = (pair **)make(ctx, self, n_groups, sizeof(void *));
    self->stored.groups = make(ctx, self, n_groups, sizeof *self->stored.groups);
    if (!self->pairs || !self->grouped || !self->stored.groups) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < keys->count; i++) {
        evt_str key = evt_table_key(keys, i);
        const evt_seen_pair *seen = self->total->pairs.data + i;
        evt_str class_name = evt_table_key(&self->fit->reader.classes, evt_fact_key_class(key));
        self->pairs[self->n_pairs++] =
            (pair){class_name, evt_fact_key_text(key), seen, is_concept(self, key, seen), true};
    }
    qsort(self->pairs, self->n_pairs, sizeof *self->pairs, compare_pairs);
    for (pair *each = self->pairs; each < self->pairs + self->n_pairs; each++) {
        if (each->seen->group == EVT_ABSENT) continue;
        self->grouped[self->stored.n_groups] = each;
        self->stored.groups[self->stored.n_groups++] =
            (evt_stored_group){.class_name = each->class_name, .text = each->text};
    }
    return EVTOK_OK;
}

/* ---- Numbers ---- */

static evtok_status fit_sample(evt_context *ctx, const finisher *self, evt_coding *out, bool *sound,
                               size_t sample, evtok_distribution distribution, size_t worker) {
    EVT_BUFFER_OF(double) values = {0};
    evtok_status status = evt_reservoirs_finish(ctx, self->fit->samples, sample, &values.bytes);
    if (status == EVTOK_OK) {
        status = evt_coding_fit(ctx, out, sound, &self->arenas[worker], self->fit->options,
                                (evt_sorted){values.data, EVT_N_ITEMS(values)}, distribution);
    }
    evt_buffer_free(&values.bytes);
    return status;
}

static evtok_status fit_group(evt_context *ctx, finisher *self, size_t index, size_t worker) {
    const evt_stream_options *options = self->fit->options;
    pair *group = self->grouped[index];
    evt_coding *coding = &self->stored.groups[index].coding;
    evt_sorted levels = {group->seen->levels.data, EVT_N_ITEMS(group->seen->levels)};
    if (levels.count <= (size_t)options->level_threshold) {
        *coding = (evt_coding){EVT_LEVELS, .points = levels};
        return EVTOK_OK;
    }
    evtok_distribution wanted =
        evt_stream_rule_for(options, group->class_name, group->text)->distribution;
    if (wanted == EVTOK_IDENTITY)
        wanted = evt_stream_rule_for(options, group->class_name, (evt_str){0})->distribution;
    return fit_sample(ctx, self, coding, &group->sound, group->seen->group, wanted, worker);
}

/* The samples of gaps come first, since they are the largest. */
static size_t sample_of_task(const finisher *self, size_t task) {
    size_t n_gaps = self->fit->options->n_bands + 1;
    return task < n_gaps ? task : self->grouped[task - n_gaps]->seen->group;
}

static size_t task_cost(const void *state, size_t task) {
    const finisher *self = state;
    return evt_reservoirs_cost(self->fit->samples, sample_of_task(self, task));
}

static bool is_sparse(const evt_stream_fit *fit, size_t band) {
    return fit->options->n_bands > 1 && evt_reservoirs_seen(fit->samples, band) < 2;
}

static bool any_is_sparse(const evt_stream_fit *fit) {
    for (size_t band = 0; band < fit->options->n_bands; band++) {
        if (is_sparse(fit, band)) return true;
    }
    return false;
}

static evtok_status fit_task(evt_context *ctx, void *state, size_t task, size_t worker) {
    finisher *self = state;
    size_t n_bands = self->fit->options->n_bands;
    self->meter.done++;
    if (task > n_bands) return fit_group(ctx, self, task - n_bands - 1, worker);
    if (task == n_bands && !any_is_sparse(self->fit)) return EVTOK_OK;
    bool sound;
    return fit_sample(ctx, self, &self->stored.gaps[task], &sound, task, EVTOK_LOGNORMAL, worker);
}

static evtok_status fit_numbers(evt_context *ctx, finisher *self) {
    const evt_stream_fit *fit = self->fit;
    size_t n_bands = fit->options->n_bands;
    self->arenas = make(ctx, self, fit->setting.n_workers, sizeof *self->arenas);
    evt_coding *gaps = self->stored.gaps = make(ctx, self, n_bands + 1, sizeof *gaps);
    if (!self->arenas || !gaps) return EVTOK_NO_MEMORY;
    evt_job job = {.n_tasks = n_bands + 1 + self->stored.n_groups,
                   .n_workers = fit->setting.n_workers,
                   .run = fit_task,
                   .state = self,
                   .cost = task_cost,
                   .budget = evt_memory_left(ctx) / 2,
                   .meter = &self->meter,
                   .options = fit->setting.options};
    self->meter.total = (int64_t)job.n_tasks;
    EVT_TRY(evt_job_run(ctx, &job));
    for (size_t band = 0; band < n_bands; band++) {
        if (is_sparse(fit, band)) gaps[band] = gaps[n_bands];
    }
    bool has_gaps = evt_reservoirs_seen(fit->samples, n_bands > 1 ? n_bands : 0) > 0;
    self->stored.n_gaps = has_gaps ? n_bands : 0;
    return EVTOK_OK;
}

/* ---- Tokens ---- */

static evtok_status list_tokens(const finisher *self, evt_vocabulary *tokens) {
    EVT_TRY(evt_stream_list_fixed(tokens, &self->stored));
    for (const pair *each = self->pairs; each < self->pairs + self->n_pairs; each++) {
        if (each->is_concept)
            EVT_TRY(evt_vocabulary_add_concept(tokens, each->class_name, each->text));
    }
    for (size_t i = 0; i < self->stored.n_groups; i++) {
        const evt_stored_group *group = &self->stored.groups[i];
        if (self->grouped[i]->is_concept)
            EVT_TRY(
                evt_vocabulary_add_fused(tokens, group->class_name, group->text, &group->coding));
    }
    EVT_TRY(evt_vocabulary_add_fallbacks(tokens));
    if (self->fit->options->compat) return EVTOK_OK;
    return evt_vocabulary_add(tokens, (evt_stream_token){.kind = EVT_TOKEN_UNKNOWN_TEXT});
}

/* With `compat` no token stands for an unknown word, so any source of words calls for bytes. */
static bool needs_bpe(const finisher *self) {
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
    if (self->stored.classes[position - 1].mode != EVT_MODE_BPE) return SIZE_MAX;
    return EVT_FIRST_OPEN_TEXTS + self->class_indices[position - 1];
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

static evtok_status train_bpe(evt_context *ctx, finisher *self, size_t n_tokens) {
    const evt_stream_fit *fit = self->fit;
    size_t n_samples = EVT_FIRST_OPEN_TEXTS + fit->reader.classes.count;
    uint64_t *quotas = make(ctx, self, n_samples, sizeof *quotas);
    if (!quotas) return EVTOK_NO_MEMORY;
    bool finds_unseen = share_out(self, quotas) && !fit->options->compat;
    evt_text_training training = {fit->texts,    quotas,
                                  n_samples,     EVTOK_BPE_OPTIONS_INIT,
                                  &fit->setting, finds_unseen ? &self->stored.unseen : NULL,
                                  .held = NULL};
    int64_t room = fit->options->final_vocab_size - (int64_t)n_tokens;
    training.rules.kind = EVTOK_BPE_TIKTOKEN;
    training.rules.vocab_size = room > 256 ? room : 256;
    training.rules.pattern = fit->options->split_pattern;
    evtok_status status = evt_train_on_texts(ctx, &self->stored.bpe, &training);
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
    if (self->n_texts > 0 && (int64_t)n_tokens + 256 >= options->final_vocab_size &&
        !options->compat) {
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
        uint32_t index = evt_table_find(&self->fit->reader.classes, name);
        if (options->rules[i].text.data ||
            (index != EVT_ABSENT && self->total->classes[index].seen))
            continue;
        evt_warn(self->fit->setting.options,
                 "the options name the class '%.*s', which training never saw", evt_str_shown(name),
                 name.data);
    }
}

static void warn_of_numbers(const finisher *self) {
    const evtok_options *to = self->fit->setting.options;
    if (self->stored.n_gaps == 0)
        evt_warn(to, "no positive time deltas in training, so gaps will have no value");
    for (size_t i = 0; i < self->stored.n_groups; i++) {
        const pair *group = self->grouped[i];
        if (group->sound) continue;
        evt_warn(to, "a parameter of the class '%.*s' could not be computed, and is 1",
                 evt_str_shown(group->class_name), group->class_name.data);
    }
}

static evtok_status finish(evt_context *ctx, finisher *self, evt_vocabulary *tokens,
                           evt_json *json) {
    EVT_TRY(evt_stream_add_up(ctx, self->fit));
    EVT_TRY(list_classes(ctx, self));
    EVT_TRY(list_pairs(ctx, self));
    EVT_TRY(fit_numbers(ctx, self));
    EVT_TRY(list_tokens(self, tokens));
    if (needs_bpe(self)) EVT_TRY(train_bpe(ctx, self, tokens->keys.count));
    warn_of_classes(self, tokens->keys.count);
    warn_of_rules(self);
    warn_of_numbers(self);
    evt_json_key(json, EVT_STREAM_OPEN_AT_UNTIL);
    evt_json_bool(json, true);
    EVT_TRY(evt_stream_write_stored(json, &self->stored));
    return evt_vocabulary_write(tokens, json);
}

evtok_status evt_stream_finish(evt_context *ctx, void *state, evt_json *json) {
    evt_stream_fit *fit = state;
    finisher self = {.fit = fit, .total = fit->seen, .meter = {.step = "merge"}};
    evt_vocabulary tokens = {.ctx = ctx, .options = fit->options};
    evtok_status status = finish(ctx, &self, &tokens, json);
    evt_vocabulary_free(&tokens);
    evtok_bpe_free(self.stored.bpe);
    evt_buffer_free(&self.stored.unseen);
    for (size_t i = 0; self.arenas && i < fit->setting.n_workers; i++)
        evt_arena_free(&self.arenas[i]);
    evt_arena_free(&self.arena);
    return status;
}
