#include "scheme/kvt/cuts.h"

#include "base/parallel.h"
#include "stats/quantile.h"

/* Groups are cut and written so many at a time, so that the cuts of all are never held. */
#define GROUPS_AT_ONCE 4096

typedef struct {
    double *cuts; /* NULL if it gets none. */
    size_t count;
    size_t moved;   /* The cuts that the floor moved in. */
    bool held_back; /* It would have cuts but for the floor. */
} cut_list;

/* `sample` is not empty, and may be changed. `out->cuts` has room for all buckets. */
typedef void (*cut_rule)(cut_list *out, double *sample, size_t size, evt_reach reach,
                         size_t n_buckets);

/* As percentiles, in this order of operations, to round just as NumPy does. */
static double share_below(size_t bucket, size_t n_buckets) {
    return (double)bucket * (100.0 / (double)n_buckets) / 100;
}

static void cut_column(cut_list *out, double *sample, size_t size, evt_reach reach,
                       size_t n_buckets) {
    for (; out->count + 1 < n_buckets; out->count++) {
        double cut = evt_quantile(sample, size, share_below(out->count + 1, n_buckets));
        out->cuts[out->count] = evt_keep_within(reach, cut);
        out->moved += out->cuts[out->count] != cut;
    }
}

/* Their middle, rounded to the fewest decimals that leave it between them. That is short to store,
 * and is nobody's own number. */
static double round_between(double low, double high) {
    double middle = low / 2 + high / 2;
    for (int64_t scale = 1; scale <= INT64_C(1000000000000000); scale *= 10) {
        double rounded = nearbyint(middle * (double)scale) / (double)scale;
        if (low < rounded && rounded < high) return rounded;
    }
    return low < middle && middle < high ? middle : low;
}

/* Every cut lies in a gap between two values, so a group with few values has few cuts. */
static void cut_group(cut_list *out, double *sample, size_t size, evt_reach reach,
                      size_t n_buckets) {
    bool varies = sample[0] != sample[size - 1];
    size_t n_gaps = 0, last_gap = 0;
    for (size_t i = 0; i < size; i++) {
        sample[i] = evt_keep_within(reach, sample[i]);
        if (i == 0 || sample[i] == sample[i - 1]) continue;
        n_gaps++;
        last_gap = i;
    }
    out->held_back = varies && n_gaps == 0;
    for (size_t i = 1; n_gaps < n_buckets && i < size; i++) {
        if (sample[i] != sample[i - 1])
            out->cuts[out->count++] = round_between(sample[i - 1], sample[i]);
    }
    while (n_gaps >= n_buckets && out->count + 1 < n_buckets) {
        size_t below = (size_t)((double)(size - 1) * share_below(out->count + 1, n_buckets));
        size_t gap = evt_min(evt_rank_through((evt_sorted){sample, size}, sample[below]), last_gap);
        out->cuts[out->count++] = round_between(sample[gap - 1], sample[gap]);
    }
    if (out->count > 0) return;
    evt_free(out->cuts);
    out->cuts = NULL;
}

/* Some groups of one set of samples, and the cuts of each. */
typedef struct {
    const evt_kvt_fit *fit;
    evt_reservoirs *samples;
    cut_rule rule;
    size_t count;
    uint32_t groups[GROUPS_AT_ONCE];
    evt_str names[GROUPS_AT_ONCE];
    cut_list lists[GROUPS_AT_ONCE];
} cutter;

static evtok_status cut_sample(evt_context *ctx, cutter *self, size_t task, evt_buffer *sample) {
    const evt_kvt_fit *fit = self->fit;
    cut_list *out = &self->lists[task];
    evt_reach reach;
    EVT_TRY(evt_reservoirs_finish_with_reach(ctx, self->samples, self->groups[task],
                                             evt_kvt_floor(fit), sample, &reach));
    if (evt_reach_is_empty(reach)) {
        out->held_back = sample->size > 0;
        return EVTOK_OK;
    }
    size_t size = sample->size / sizeof(double), n_buckets = (size_t)fit->options->num_buckets;
    out->cuts = evt_alloc(ctx, self->rule == cut_group ? evt_min(size, n_buckets) : n_buckets,
                          sizeof *out->cuts);
    if (!out->cuts) return EVTOK_NO_MEMORY;
    self->rule(out, sample->data, size, reach, n_buckets);
    return EVTOK_OK;
}

static evtok_status run_task(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    evt_buffer sample = {0};
    evtok_status status = cut_sample(ctx, state, task, &sample);
    evt_buffer_free(&sample);
    return status;
}

static size_t cost_of_task(const void *state, size_t task) {
    const cutter *self = state;
    return evt_reservoirs_cost(self->samples, self->groups[task]);
}

static void write_list(evt_json *json, evt_str name, evt_sorted cuts) {
    evt_json_key_str(json, name);
    evt_json_open_inline(json, '[');
    for (size_t i = 0; i < cuts.count; i++)
        evt_json_double(json, cuts.values[i]);
    evt_json_close(json, ']');
}

/* What the floor held back is counted for `field`, or with NULL for each group's own name. */
static evtok_status write_waiting(evt_context *ctx, cutter *self, evt_json *json,
                                  evt_held_back *held, const char *field) {
    const evtok_options *options = self->fit->setting.options;
    evt_meter meter = {.step = "merge"};
    evt_job job = {.n_tasks = self->count,
                   .n_workers = (size_t)options->threads,
                   .run = run_task,
                   .state = self,
                   .cost = cost_of_task,
                   .budget = evt_memory_left(ctx) / 2,
                   .meter = &meter,
                   .options = options};
    memset(self->lists, 0, self->count * sizeof *self->lists);
    evtok_status status = evt_job_run(ctx, &job);
    for (size_t i = 0; i < self->count; i++) {
        const cut_list *list = &self->lists[i];
        evt_str name = field ? evt_str_of(field) : self->names[i];
        if (status == EVTOK_OK && list->cuts)
            write_list(json, self->names[i], (evt_sorted){list->cuts, list->count});
        if (status == EVTOK_OK)
            status = evt_hold_back(ctx, held, name, EVT_HELD_GROUPS, list->held_back);
        if (status == EVTOK_OK)
            status = evt_hold_back(ctx, held, name, EVT_HELD_CUTS, (int64_t)list->moved);
        evt_free(list->cuts);
    }
    self->count = 0;
    return status == EVTOK_OK ? json->text->status : status;
}

/* Write the cuts of those keys, or with `dictionary` of those groups, as entries of a map. */
static evtok_status write_entries(evt_context *ctx, evt_json *json, const evt_kvt_fit *fit,
                                  evt_reservoirs *samples, const evt_dictionary *dictionary,
                                  const evt_buffer *names, evt_held_back *held) {
    cutter *self = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->fit = fit;
    self->samples = samples;
    self->rule = dictionary ? cut_group : cut_column;
    self->count = 0;
    evtok_status status = EVTOK_OK;
    for (size_t i = 0, end = names->size / sizeof(evt_str); status == EVTOK_OK && i < end; i++) {
        evt_str name = self->names[self->count] = ((const evt_str *)names->data)[i];
        self->groups[self->count++] =
            dictionary ? evt_dictionary_code(dictionary, name) : evt_table_find(&fit->keys, name);
        if (self->count == GROUPS_AT_ONCE || i + 1 == end)
            status = write_waiting(ctx, self, json, held, dictionary ? dictionary->name : NULL);
    }
    evt_free(self);
    return status;
}

evtok_status evt_kvt_write_cuts(evt_context *ctx, evt_json *json, const evt_kvt_fit *fit,
                                evt_held_back *held) {
    EVT_BUFFER_OF(evt_str) names = {0};
    if (!EVT_EXTEND(ctx, names, fit->keys.count)) return EVTOK_NO_MEMORY;
    evt_json_key(json, "num_bounds");
    evt_json_open(json, '{');
    size_t count = 0;
    for (uint32_t key = 0; key < fit->keys.count; key++) {
        evt_str name = evt_table_key(&fit->keys, key);
        const evt_kvt_key *old = evt_kvt_find_key(fit->parent, name);
        if (old && old->cuts) {
            write_list(json, name, (evt_sorted){old->cuts, fit->parent->num_buckets - 1});
        } else {
            names.data[count++] = name;
        }
    }
    names.bytes.size = count * sizeof(evt_str);
    evtok_status status =
        write_entries(ctx, json, fit, fit->samples[fit->n_samples - 1], NULL, &names.bytes, held);
    evt_json_close(json, '}');
    evt_buffer_free(&names.bytes);
    return status;
}

/* Whether the parent's rows hold the column that a dictionary of groups is for. */
static bool parent_shows_groups(const evt_kvt_fit *fit, size_t dictionary) {
    const evt_layouts *layouts = fit->setting.layouts;
    for (const evt_layout *at = layouts->sources; at < layouts->sources + layouts->spec->n_sources;
         at++) {
        for (const evt_slot *slot = at->slots; slot < at->slots + at->n_slots; slot++) {
            if (slot->by && slot->by->dictionary == dictionary &&
                evt_kvt_find_key(fit->parent, evt_str_of(slot->declared->by.name)))
                return true;
        }
    }
    return false;
}

static evtok_status write_new_groups(evt_context *ctx, evt_json *json, const evt_kvt_fit *fit,
                                     size_t index, evt_held_back *held) {
    const evt_dictionary *dictionary = &fit->setting.layouts->dictionaries[index];
    const evt_kvt_key *old = evt_kvt_find_key(fit->parent, evt_str_of(dictionary->name));
    /* Where old rows pair a value's id with the buckets of the whole column, that stays so: cuts of
     * its own would give those tokens a second meaning. */
    bool paired =
        old && old->cuts && fit->parent->groups_fall_back && parent_shows_groups(fit, index);
    EVT_BUFFER_OF(evt_str) names = {0};
    if (!EVT_EXTEND(ctx, names, evt_dictionary_codes(dictionary))) return EVTOK_NO_MEMORY;
    size_t count = 0;
    for (size_t code = 0; code < evt_dictionary_codes(dictionary); code++) {
        if (evt_reservoirs_seen(fit->samples[index], code) == 0) continue;
        evt_str name = evt_dictionary_value(dictionary, code);
        if (old && evt_table_find(&old->groups, name) != EVT_ABSENT) continue;
        if (!paired || evt_kvt_value_id(fit->parent, name) == EVT_KVT_UNK)
            names.data[count++] = name;
    }
    names.bytes.size = count * sizeof(evt_str);
    evt_kvt_sort(&names.bytes);
    evtok_status status =
        write_entries(ctx, json, fit, fit->samples[index], dictionary, &names.bytes, held);
    evt_buffer_free(&names.bytes);
    return status;
}

/* Open a key's map, and write the groups that the parent has. */
static void open_groups(evt_json *json, const evt_kvt_fit *fit, evt_str key, size_t *n_opened) {
    if ((*n_opened)++ == 0) {
        evt_json_key(json, "num_bounds_by");
        evt_json_open(json, '{');
    }
    evt_json_key_str(json, key);
    evt_json_open(json, '{');
    const evt_kvt_key *old = evt_kvt_find_key(fit->parent, key);
    for (uint32_t i = 0; old && i < old->groups.count; i++)
        write_list(json, evt_table_key(&old->groups, i), old->group_cuts[i]);
}

static bool samples_groups_of(const evt_kvt_fit *fit, evt_str key) {
    for (size_t i = 0; i + 1 < fit->n_samples; i++) {
        if (fit->samples[i] && evt_str_is(key, fit->setting.layouts->dictionaries[i].name))
            return true;
    }
    return false;
}

evtok_status evt_kvt_write_group_cuts(evt_context *ctx, evt_json *json, const evt_kvt_fit *fit,
                                      evt_held_back *held) {
    size_t n_opened = 0;
    for (uint32_t key = 0; fit->parent && key < fit->parent->keys.count; key++) {
        evt_str name = evt_table_key(&fit->keys, key);
        if (!fit->parent->key_facts[key].group_cuts || samples_groups_of(fit, name)) continue;
        open_groups(json, fit, name, &n_opened);
        evt_json_close(json, '}');
    }
    for (size_t i = 0; i + 1 < fit->n_samples; i++) {
        if (!fit->samples[i]) continue;
        open_groups(json, fit, evt_str_of(fit->setting.layouts->dictionaries[i].name), &n_opened);
        EVT_TRY(write_new_groups(ctx, json, fit, i, held));
        evt_json_close(json, '}');
    }
    if (n_opened > 0) evt_json_close(json, '}');
    return EVTOK_OK;
}
