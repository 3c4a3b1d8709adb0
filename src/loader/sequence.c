#include "loader/sequence.h"

#include <math.h>

#include "base/hash.h"
#include "text/number_wide.h"

/* Give each part its weight's share of the units. Rounding the running sum loses none. */
static void apportion(evt_sequence *self, const evtok_sampler *sampler) {
    double total = 0, sum = 0;
    for (size_t i = 0; i < self->n_parts; i++)
        total += evt_sampler_part(sampler, i).weight;
    for (size_t i = 0, given = 0; i < self->n_parts; i++) {
        sum += evt_sampler_part(sampler, i).weight;
        size_t end = evt_min((size_t)round(sum / total * (double)self->n_units), self->n_units);
        self->parts[i].count = (i + 1 < self->n_parts ? end : self->n_units) - given;
        given += self->parts[i].count;
    }
}

static evtok_status enter_epoch(evt_context *ctx, evt_part_walk *walk, int64_t number) {
    evt_epoch_free(&walk->epoch);
    walk->epoch_number = number;
    walk->place = 0;
    return evt_epoch_make(ctx, &walk->epoch, walk->sampler, number);
}

static void enter_block(evt_part_walk *walk) {
    evt_shuffle_block block = evt_shuffle_block_at(&walk->epoch, walk->place);
    walk->first_unit = walk->end_unit;
    walk->end_unit += evt_quota_of(&block).units;
}

static evtok_status begin_walk(evt_context *ctx, evt_part_walk *walk, int64_t epoch) {
    size_t own_units = evt_epoch_units(walk->sampler);
    if (own_units == 0)
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "'%s' has no sample in this split; leave it out of the mix",
                        walk->sampler->dataset->path);
    evt_uint128 before = (evt_uint128)(walk->sampler->shuffled ? epoch : 0) * walk->count;
    walk->first = (size_t)(before % own_units);
    EVT_TRY(enter_epoch(ctx, walk, (int64_t)(before / own_units % INT64_MAX)));
    enter_block(walk);
    return EVTOK_OK;
}

evtok_status evt_sequence_make(evt_context *ctx, evt_sequence *out, const evtok_sampler *sampler,
                               int64_t epoch) {
    size_t n_parts = evt_sampler_parts(sampler), per_batch = evt_units_per_batch(sampler);
    *out = (evt_sequence){.parts = evt_alloc_zeroed(ctx, n_parts, sizeof *out->parts),
                          .key = evt_mix(evt_epoch_key(sampler, sampler->shuffled ? epoch : 0))};
    if (!out->parts) return EVTOK_NO_MEMORY;
    for (; out->n_parts < n_parts; out->n_parts++) {
        out->parts[out->n_parts].sampler = evt_sampler_part(sampler, out->n_parts).sampler;
        out->n_units += evt_epoch_units(out->parts[out->n_parts].sampler);
    }
    out->n_batches = (out->n_units + per_batch - 1) / per_batch;
    apportion(out, sampler);
    for (size_t i = 0; out->n_units > 0 && i < n_parts; i++)
        EVT_TRY(begin_walk(ctx, &out->parts[i], epoch));
    return EVTOK_OK;
}

void evt_sequence_free(evt_sequence *sequence) {
    for (size_t i = 0; i < sequence->n_parts; i++)
        evt_epoch_free(&sequence->parts[i].epoch);
    evt_free(sequence->parts);
}

/* The first part's units lie among all, the second's among the rest, and so on. For that the places
 * are cut into as many equal strata as the part has units, and it takes one at random in each. So
 * any stretch of the epoch has the weights' shares, and there is no pattern for ranks to fall
 * into. */
evt_part_unit evt_sequence_at(const evt_sequence *sequence, size_t index) {
    size_t part = 0;
    for (size_t places = sequence->n_units; places > sequence->parts[part].count; part++) {
        size_t count = sequence->parts[part].count;
        if (count == 0) continue;
        size_t stratum = (size_t)((((evt_uint128)index + 1) * count - 1) / places);
        size_t start = (size_t)((evt_uint128)stratum * places / count);
        size_t end = (size_t)((evt_uint128)(stratum + 1) * places / count);
        size_t taken = start + evt_mix(evt_mix(sequence->key + part) + stratum) % (end - start);
        if (index == taken) return (evt_part_unit){part, sequence->parts[part].first + stratum};
        index -= stratum + (taken < index);
        places -= count;
    }
    return (evt_part_unit){part, sequence->parts[part].first + index};
}

evtok_status evt_part_walk_to(evt_context *ctx, evt_part_walk *walk, size_t unit) {
    while (unit >= walk->end_unit) {
        if (++walk->place == evt_sampler_blocks(walk->sampler))
            EVT_TRY(enter_epoch(ctx, walk, (walk->epoch_number + 1) % INT64_MAX));
        enter_block(walk);
    }
    return EVTOK_OK;
}
