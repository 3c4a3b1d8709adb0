#include "pipeline/cluster/result_serialize.h"

static void save_split(evt_serializer *out, const evt_split_entry *split) {
    evt_serialize(out, &split->counts, sizeof split->counts);
    evt_serialize(out, &split->lengths, sizeof split->lengths);
    evt_serialize(out, &split->own_events, sizeof split->own_events);
}

static evtok_status add_split(evt_context *ctx, evt_split_entry *total, evt_deserializer *in) {
    evt_split_entry part = {0};
    EVT_TRY(evt_deserialize(ctx, in, &part.counts, sizeof part.counts));
    EVT_TRY(evt_deserialize(ctx, in, &part.lengths, sizeof part.lengths));
    EVT_TRY(evt_deserialize(ctx, in, &part.own_events, sizeof part.own_events));
    /* With views, a split's own entry counts events but no histories, and merging would skip it. */
    if (part.counts.entities == 0) total->counts.events += part.counts.events;
    evt_split_entry_merge(total, &part);
    return EVTOK_OK;
}

static void save_file(evt_serializer *out, evt_file_entry file) {
    evt_serialize_str(out, evt_str_of(file.path));
    evt_serialize_number(out, (uint64_t)file.size);
    evt_serialize_number(out, file.checksum);
}

static evtok_status take_file(evt_context *ctx, evt_file_entry *file, evt_arena *arena,
                              evt_deserializer *in) {
    EVT_TRY(evt_deserialize_name(ctx, in, arena, &file->path));
    EVT_TRY(evt_deserialize(ctx, in, &file->size, sizeof file->size));
    return evt_deserialize_number(ctx, in, &file->checksum);
}

static void save_shard(evt_serializer *out, const evt_shard_entry *shard) {
    evt_shard_entry_save(out, shard);
    if (shard->run) evt_serialize_str(out, evt_str_of(shard->run));
}

static evtok_status add_shard(evt_context *ctx, evt_encode_result *self, evt_deserializer *in) {
    const evtok_spec *spec = self->inputs->spec;
    evt_shard_entry shard;
    EVT_TRY(evt_shard_entry_take(ctx, &shard, &self->arena, in));
    if (shard.view_index >= evt_max(spec->n_views, 1) || shard.split >= self->n_splits)
        return evt_deserializer_refuse(ctx, in);
    if (evt_units_have_files(self->inputs)) {
        shard.view = spec->views[shard.view_index].name;
        EVT_TRY(evt_deserialize_name(ctx, in, &self->arena, &shard.run));
    }
    return EVT_APPEND(ctx, self->shards, shard);
}

static void save_losses(evt_serializer *out, const evt_encode_result *self) {
    const evt_scheme_encoding *scheme = self->tokenizer->scheme->encoding;
    size_t n_workers = scheme->losses ? self->n_workers : 0;
    evt_serialize_number(out, n_workers);
    for (size_t worker = 0, count; worker < n_workers; worker++) {
        const evt_occurrences *losses = scheme->losses(self->encoder, worker, &count);
        evt_occurrences_save(out, losses, count);
    }
}

static evtok_status add_losses(evt_context *ctx, const evt_encode_result *self,
                               evt_deserializer *in) {
    const evt_scheme_encoding *scheme = self->tokenizer->scheme->encoding;
    uint64_t n_workers;
    EVT_TRY(evt_deserialize_number(ctx, in, &n_workers));
    for (size_t count; scheme->losses && n_workers > 0; n_workers--) {
        evt_occurrences *losses = scheme->losses(self->encoder, 0, &count);
        EVT_TRY(evt_occurrences_add_saved(ctx, losses, count, in));
    }
    return EVTOK_OK;
}

void evt_result_save(evt_serializer *out, const evt_encode_result *result) {
    evt_row_counter_save(out, &result->inputs->row_counter);
    int64_t span[] = {result->span.known, result->span.first, result->span.last};
    evt_serialize(out, span, sizeof span);
    evt_serialize(out, result->leaders, 2 * evt_result_floor(result) * sizeof *result->leaders);
    save_losses(out, result);
    evt_unseen_tokens_save(out, &result->unseen);
    evt_patterns_save(out, &result->patterns);
    evt_serialize(out, result->field_counts,
                  result->n_counted_fields * sizeof *result->field_counts);
    for (size_t split = 0; split < result->n_splits; split++) {
        save_split(out, &result->splits[split]);
        for (size_t view = 0; view < result->inputs->spec->n_views; view++)
            save_split(out, &result->views[view].splits[split]);
    }
    size_t n_shards = EVT_N_ITEMS(result->shards);
    evt_serialize_number(out, n_shards);
    for (size_t i = 0; i < n_shards; i++)
        save_shard(out, result->shards.data + i);
    size_t n_files = EVT_N_ITEMS(result->files);
    evt_serialize_number(out, n_files);
    for (size_t i = 0; i < n_files; i++)
        save_file(out, result->files.data[i]);
}

static evtok_status add_counts(evt_context *ctx, evt_encode_result *self, evt_deserializer *in) {
    for (size_t i = 0; i < self->n_counted_fields; i++) {
        evt_field_counts counts;
        EVT_TRY(evt_deserialize(ctx, in, &counts, sizeof counts));
        evt_field_counts_add(&self->field_counts[i], &counts, 1);
    }
    for (size_t split = 0; split < self->n_splits; split++) {
        EVT_TRY(add_split(ctx, &self->splits[split], in));
        for (size_t view = 0; view < self->inputs->spec->n_views; view++)
            EVT_TRY(add_split(ctx, &self->views[view].splits[split], in));
    }
    return EVTOK_OK;
}

evtok_status evt_result_add_saved(evt_context *ctx, evt_encode_result *result,
                                  evt_deserializer *in) {
    EVT_TRY(evt_row_counter_add_saved(ctx, &result->inputs->row_counter, in));
    int64_t span[3];
    EVT_TRY(evt_deserialize(ctx, in, span, sizeof span));
    evt_time_span_add(&result->span, (evt_time_span){span[1], span[2], span[0] != 0});
    for (size_t i = 0, floor = evt_result_floor(result); i < 2 * floor; i++) {
        evt_draw leader;
        EVT_TRY(evt_deserialize(ctx, in, &leader, sizeof leader));
        evt_leaders_offer(result->leaders + i / floor * floor, floor, evt_draw_entity(leader),
                          leader.value);
    }
    EVT_TRY(add_losses(ctx, result, in));
    EVT_TRY(evt_unseen_tokens_add_saved(ctx, &result->unseen, in));
    EVT_TRY(evt_patterns_meet_saved(ctx, &result->patterns, &result->arena, in));
    EVT_TRY(add_counts(ctx, result, in));
    uint64_t left;
    EVT_TRY(evt_deserialize_number(ctx, in, &left));
    for (; left > 0; left--)
        EVT_TRY(add_shard(ctx, result, in));
    EVT_TRY(evt_deserialize_number(ctx, in, &left));
    for (evt_file_entry file; left > 0; left--) {
        EVT_TRY(take_file(ctx, &file, &result->arena, in));
        EVT_TRY(EVT_APPEND(ctx, result->files, file));
    }
    return EVTOK_OK;
}
