#include "pipeline/partitions.h"

evtok_status evt_partitions_begin(evt_context *ctx, evt_partitions *partitions,
                                  const evt_inputs *inputs, size_t n_workers) {
    evt_store_setting setting = {inputs->layouts.shapes, inputs->spec->n_sources, n_workers,
                                 partitions->scratch, .measured = !evt_runs_on_caller(inputs)};
    return evt_chunk_store_new(ctx, &partitions->store, &setting);
}

size_t evt_count_shards(const evt_inputs *inputs) {
    const evtok_spec *spec = inputs->spec;
    if (spec->output.shards > 0) return (size_t)spec->output.shards;
    int64_t rows = 0;
    for (size_t i = 0; !inputs->serving && i < spec->n_sources; i++)
        rows += evt_source_counter_kept(&inputs->row_counter.sources[i]);
    return evt_default_shards(rows);
}

evtok_status evt_plan_shards(evt_context *ctx, evt_shards *shards, evt_weights *weights,
                             const evt_inputs *inputs) {
    size_t count = evt_count_shards(inputs);
    /* The long layout's rows name their shard, which follows from the entity alone. */
    if (inputs->serving || inputs->spec->output.long_layout)
        return evt_shards_by_hash(ctx, shards, count);
    return evt_balance(ctx, shards, weights, inputs, count);
}

evtok_status evt_partitions_end(evt_context *ctx, evt_partitions *partitions,
                                const evt_inputs *inputs) {
    EVT_TRY(evt_chunk_store_seal(ctx, partitions->store));
    partitions->n_shards = evt_count_shards(inputs);
    if (partitions->shards.starts.bytes.size == 0)
        EVT_TRY(evt_plan_shards(ctx, &partitions->shards, &partitions->weights, inputs));
    size_t range_size = inputs->spec->output.long_layout ? EVT_LONG_RANGE_SIZE : EVT_RANGE_SIZE;
    return evt_plan_ranges(ctx, &partitions->ranges.bytes, evt_chunk_store_sizes(partitions->store),
                           &partitions->shards, range_size);
}

void evt_partitions_clear(evt_partitions *partitions) {
    evt_chunk_store_free(partitions->store);
    partitions->store = NULL;
    evt_weights_free(&partitions->weights);
    evt_buffer_free(&partitions->shards.starts.bytes);
    evt_buffer_free(&partitions->ranges.bytes);
}
