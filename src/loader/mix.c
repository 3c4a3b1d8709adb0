/* Making one sampler of several. sequence.c has how their units then take turns. */
#include <math.h>

#include "base/hash.h"
#include "dataset/overlap.h"
#include "loader/sampler.h"
#include "store/path.h"

/* The first option in which two samplers would make unlike batches; or NULL. */
static const char *unlike_option(const evtok_sampler *a, const evtok_sampler *b) {
    const struct {
        const char *name;
        bool differs;
    } options[] = {
        {"buckets", a->bucketing != b->bucketing || a->min_length != b->min_length},
        {"max_tokens", a->mode != b->mode || a->budget != b->budget},
        {"batch_size", a->rows != b->rows},
        {"max_length", a->mode == EVT_BUCKETED && a->windows.length != b->windows.length},
        {"crops", a->windows.crops != b->windows.crops},
        {"targets", a->targets != b->targets},
        {"masking", a->masking.token != b->masking.token || a->masking.event != b->masking.event ||
                        a->masking.key != b->masking.key ||
                        a->masking.unknown != b->masking.unknown},
        {"labels", a->labelled != b->labelled || (a->labelled && a->has_at != b->has_at)},
        {"format", a->format != b->format},
        {"padding_side", a->pads_left != b->pads_left},
        {"event_dropout", a->event_dropout != b->event_dropout},
        {"event_timestamps", a->event_timestamps != b->event_timestamps},
        {"shuffle", a->shuffled != b->shuffled},
    };
    for (size_t i = 0; i < EVT_COUNT_OF(options); i++) {
        if (options[i].differs) return options[i].name;
    }
    return NULL;
}

static evtok_status check_part(evt_context *ctx, const evtok_sampler *youngest, evt_mix_part part,
                               size_t index) {
    const evtok_dataset *dataset = part.sampler->dataset;
    if (!(part.weight > 0 && isfinite(part.weight)))
        return EVT_FAIL(ctx, EVTOK_USAGE, "the weight of '%s' must be a number above 0",
                        dataset->path);
    if (part.sampler->parts.data)
        return EVT_FAIL(ctx, EVTOK_USAGE, "sampler %zu is a mix itself; list its parts", index);
    if (!evtok_tokenizer_descends_from(youngest->dataset->tokenizer, dataset->tokenizer))
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the ids of '%s' and '%s' mean different things; build them with one "
                        "tokenizer, or one with an extension of the other's",
                        youngest->dataset->path, dataset->path);
    const char *option = unlike_option(youngest, part.sampler);
    if (!option) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE, "the samplers of a mix must agree in `%s`", option);
}

/* ---- Data that one dataset holds out, and another trains on ---- */

static const evt_split_entry *entry_of(evt_dataset_split of) {
    return &of.dataset->manifest.splits[of.split];
}

static evtok_status check_apart(evt_context *ctx, evt_dataset_split train, evt_dataset_split held) {
    evt_arena arena = {0};
    const char *shared;
    evtok_status status = evt_find_shared(ctx, &shared, &arena, train, held);
    const evt_manifest *manifest = &held.dataset->manifest;
    if (status == EVTOK_OK && shared && manifest->split_kind == EVT_BY_TIME) {
        status =
            EVT_FAIL(ctx, EVTOK_USAGE,
                     "the split '%s' of '%s' starts after %s, but 'train' of '%s' goes on "
                     "beyond that, and both have '%.80s'; evaluate on the later dataset alone",
                     entry_of(held)->name, held.dataset->path,
                     evt_time_text(entry_of(held)->period.after).text, train.dataset->path, shared);
    } else if (status == EVTOK_OK && shared) {
        status =
            EVT_FAIL(ctx, EVTOK_USAGE,
                     "the %s '%.80s' is in the split '%s' of '%s' but in 'train' of '%s', so a "
                     "model would be trained on held-out data; build both with the same "
                     "`splits` and `seed`. If they only share a name, rename one",
                     manifest->n_views > 0 ? "run" : "entity", shared, entry_of(held)->name,
                     held.dataset->path, train.dataset->path);
    }
    evt_arena_free(&arena);
    return status;
}

/* Under splits by time, a later dataset rightly trains on what an earlier one held out. So that is
 * refused only where the mix would evaluate on it. */
static bool must_be_apart(const evtok_sampler *holder, evt_dataset_split held,
                          evt_dataset_split train) {
    evt_split_kind kind = held.dataset->manifest.split_kind;
    if (kind == EVT_BY_ENTITY) return holder->split == 0 || holder->split == held.split;
    return kind == EVT_BY_TIME && train.dataset->manifest.split_kind == EVT_BY_TIME &&
           holder->split == held.split &&
           entry_of(train)->period.until > entry_of(held)->period.after;
}

static evtok_status check_held_out(evt_context *ctx, const evtok_sampler *holder,
                                   const evtok_dataset *other) {
    evt_dataset_split train = {other, 0}, held = {holder->dataset, 0};
    if (holder->all_splits || held.dataset == other || strcmp(entry_of(train)->name, "train") != 0)
        return EVTOK_OK;
    for (; held.split < held.dataset->manifest.n_splits; held.split++) {
        if (strcmp(entry_of(held)->name, "train") != 0 && must_be_apart(holder, held, train))
            EVT_TRY(check_apart(ctx, train, held));
    }
    return EVTOK_OK;
}

/* ---- The mix ---- */

static const evtok_sampler *youngest_of(const evtok_sampler *const *samplers, size_t count) {
    const evtok_sampler *youngest = samplers[0];
    for (size_t i = 1; i < count; i++) {
        const evtok_tokenizer *tokenizer = samplers[i]->dataset->tokenizer;
        if (!evtok_tokenizer_descends_from(youngest->dataset->tokenizer, tokenizer) &&
            evtok_tokenizer_descends_from(tokenizer, youngest->dataset->tokenizer))
            youngest = samplers[i];
    }
    return youngest;
}

/* A mix has the options and the tokenizer of its youngest part, and none of its data. */
static evtok_status mix(evt_context *ctx, evtok_sampler *self, const evtok_sampler *const *samplers,
                        const double *weights, size_t count) {
    const evtok_sampler *youngest = youngest_of(samplers, count);
    *self = *youngest;
    self->groups.bytes = self->labels.bytes = self->parts.bytes = (evt_buffer){0};
    self->census = NULL;
    self->cache = NULL;
    self->checksum = 0;
    double heaviest = 0;
    for (size_t i = 0; i < count; i++) {
        EVT_TRY(check_part(ctx, youngest, (evt_mix_part){samplers[i], weights[i]}, i));
        heaviest = fmax(heaviest, weights[i]);
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t other = 0; other < count; other++)
            EVT_TRY(check_held_out(ctx, samplers[i], samplers[other]->dataset));
        evt_mix_part part = {samplers[i], weights[i] / heaviest}; /* So that no sum overflows. */
        EVT_TRY(EVT_APPEND(ctx, self->parts, part));
        self->checksum = evt_hash(&part.weight, sizeof part.weight,
                                  evt_mix(self->checksum) ^ samplers[i]->checksum);
        /* Where any ids are texts, all are given as texts. */
        if (samplers[i]->whole.fields[EVT_ENTITY_ID].type == EVT_UTF8)
            self->whole.fields[EVT_ENTITY_ID].type = EVT_UTF8;
    }
    self->first_checksum = self->checksum;
    return EVTOK_OK;
}

evtok_status evt_sampler_mix(evt_context *ctx, evtok_sampler **out,
                             const evtok_sampler *const *samplers, const double *weights,
                             int64_t count) {
    *out = NULL;
    if (count < 1) return EVT_FAIL(ctx, EVTOK_USAGE, "a mix needs at least one dataset");
    evtok_sampler *self = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    evtok_status status = mix(ctx, self, samplers, weights, (size_t)count);
    if (status == EVTOK_OK) {
        *out = self;
    } else {
        evtok_sampler_free(self);
    }
    return status;
}

evtok_status evtok_sampler_mix(evtok_sampler **out, const evtok_sampler *const *samplers,
                               const double *weights, int64_t count, evtok_error *error) {
    evt_context ctx = {0};
    /* Any backend reads local files, so that of the first dataset in a store reads all. */
    for (int64_t i = count; i-- > 0;) {
        const evtok_dataset *dataset = samplers[i]->dataset;
        if (!ctx.backend || (dataset->backend && evt_path_is_uri(dataset->path)))
            ctx.backend = dataset->backend;
    }
    return evt_context_end(&ctx, evt_sampler_mix(&ctx, out, samplers, weights, count), error);
}
