#include "pipeline/balance.h"

#include "store/varint.h"

#define TEXT_BYTES_PER_TOKEN 4

/* By chance alone, a partition seldom has more than this many times the tokens of a usual one. */
#define USUAL_SPREAD 4

/* Rows come in no order, so their partitions' weights are fetched this many rows early. */
#define LOOK_AHEAD 16

/* ---- Weighing ---- */

static evtok_status need_table(evt_context *ctx, evt_weights *weights) {
    if (!weights->of) weights->of = evt_alloc_zeroed(ctx, EVT_PARTITIONS, sizeof *weights->of);
    return weights->of ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* But for its texts. */
static uint64_t weight_of_row(const evt_layout *layout) {
    uint64_t tokens = layout->n_slots;
    for (size_t i = 0; i < layout->n_slots; i++)
        tokens += layout->slots[i].declared->role == EVT_SIGNED;
    return evt_max(tokens, 1);
}

evtok_status evt_weights_add_block(evt_context *ctx, evt_weights *weights,
                                   const evt_layouts *layouts, const evt_block *block) {
    if (block->count == 0) return EVTOK_OK;
    EVT_TRY(need_table(ctx, weights));
    const evt_layout *layout = &layouts->sources[block->shape->source];
    const uint64_t *restrict hashes = block->columns[EVT_HASH_COLUMN];
    uint64_t *restrict of = weights->of, each = weight_of_row(layout);
    for (size_t i = 0; i < block->count; i++) {
        if (i + LOOK_AHEAD < block->count)
            __builtin_prefetch(&of[evt_partition_of(hashes[i + LOOK_AHEAD])], 1);
        of[evt_partition_of(hashes[i])] += each;
    }
    for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_slots; slot++) {
        /* A text that may be `coded` is one token, however this read holds it. */
        if (slot->declared->role != EVT_TEXTUAL || slot->declared->coded) continue;
        if (block->shape->kinds[slot->column] != EVT_TEXTS) continue;
        const evt_str *texts = block->columns[slot->column];
        for (size_t i = 0; i < block->count; i++)
            of[evt_partition_of(hashes[i])] += texts[i].size / TEXT_BYTES_PER_TOKEN;
    }
    return EVTOK_OK;
}

void evt_weights_move(evt_weights *total, evt_weights *part) {
    if (!total->of) {
        *total = *part;
        part->of = NULL;
    }
    for (size_t i = 0; part->of && i < EVT_PARTITIONS; i++)
        total->of[i] += part->of[i];
    evt_weights_free(part);
}

uint64_t evt_weights_sum(const evt_weights *weights, evt_range range) {
    uint64_t sum = 0;
    for (uint32_t i = range.first; weights->of && i < range.end; i++)
        sum += weights->of[i];
    return sum;
}

void evt_weights_free(evt_weights *weights) {
    evt_free(weights->of);
    weights->of = NULL;
}

/* Each weight that is not 0 follows the number of zeros before it. */
evtok_status evt_weights_save(evt_context *ctx, evt_serializer *out, const evt_weights *weights) {
    evt_buffer packed = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0, next = 0; status == EVTOK_OK && weights->of && i < EVT_PARTITIONS; i++) {
        if (weights->of[i] == 0) continue;
        status = evt_varint_append(ctx, &packed, i - next);
        if (status == EVTOK_OK) status = evt_varint_append(ctx, &packed, weights->of[i]);
        next = i + 1;
    }
    evt_serialize_buffer(out, &packed);
    evt_buffer_free(&packed);
    return status;
}

evtok_status evt_weights_add_saved(evt_context *ctx, evt_weights *weights, evt_deserializer *in) {
    evt_str packed;
    EVT_TRY(need_table(ctx, weights));
    EVT_TRY(evt_deserialize_str(ctx, in, &packed));
    for (uint64_t next = 0, zeros, weight; packed.size > 0; next += zeros + 1) {
        if (!evt_varint_take(&packed, &zeros) || !evt_varint_take(&packed, &weight) ||
            zeros >= EVT_PARTITIONS - next)
            return evt_deserializer_refuse(ctx, in);
        weights->of[next + zeros] += weight;
    }
    return EVTOK_OK;
}

/* ---- Cutting ---- */

static void lower_to(uint64_t *weights, uint64_t most) {
    for (size_t i = 0; i < EVT_PARTITIONS; i++)
        weights[i] = evt_min(weights[i], most);
}

/* The power of two that half of the weights are below. */
static uint64_t about_the_median(const uint64_t *weights) {
    size_t by_bits[65] = {0}, bits = 0;
    for (size_t i = 0; i < EVT_PARTITIONS; i++)
        by_bits[weights[i] == 0 ? 0 : 64 - __builtin_clzll(weights[i])]++;
    for (size_t below = by_bits[0]; below < EVT_PARTITIONS / 2;)
        below += by_bits[++bits];
    return UINT64_C(1) << evt_min(bits, 60);
}

/* What sets a partition far apart from the others is one long history, which will be trimmed. */
static void allow_for_trimming(uint64_t *weights, const evt_inputs *inputs) {
    if (inputs->rules.max_events > INT32_MAX) return;
    uint64_t each = 0;
    for (size_t i = 0; i < inputs->spec->n_sources; i++)
        each = evt_max(each, weight_of_row(&inputs->layouts.sources[i]));
    uint64_t kept = each * (uint64_t)inputs->rules.max_events;
    lower_to(weights, USUAL_SPREAD * about_the_median(weights) + kept);
}

/* A partition that outweighs a shard gets one, and the other shards share the rest. Lower such
 * partitions to the weight of those, and return the sum of all. */
static uint64_t level_giants(uint64_t *weights, size_t count) {
    for (uint64_t level = UINT64_MAX;;) {
        uint64_t rest = 0;
        size_t giants = 0;
        for (size_t i = 0; i < EVT_PARTITIONS; i++) {
            giants += weights[i] > level;
            rest += weights[i] > level ? 0 : weights[i];
        }
        uint64_t lower = giants < count ? evt_max(rest / (count - giants), 1) : level;
        if (lower >= level) {
            lower_to(weights, level);
            return rest + giants * level;
        }
        level = lower;
    }
}

evtok_status evt_balance(evt_context *ctx, evt_shards *shards, evt_weights *weights,
                         const evt_inputs *inputs, size_t count) {
    if (!weights->of || count == 1) return evt_shards_by_hash(ctx, shards, count);
    uint32_t *starts = EVT_EXTEND(ctx, shards->starts, count + 1);
    if (!starts) return EVTOK_NO_MEMORY;
    allow_for_trimming(weights->of, inputs);
    uint64_t left = level_giants(weights->of, count);
    uint32_t next = 0;
    for (size_t shard = 0; shard < count; shard++) {
        starts[shard] = next;
        uint64_t target = left / (count - shard), size = 0;
        /* A partition goes to this shard if that leaves the shard nearer to its target. */
        while (next < EVT_PARTITIONS && (size == 0 || 2 * size + weights->of[next] <= 2 * target))
            size += weights->of[next++];
        left -= size;
    }
    starts[count] = EVT_PARTITIONS;
    return EVTOK_OK;
}
