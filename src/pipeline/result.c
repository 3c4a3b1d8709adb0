#include "pipeline/result.h"

#include <stdlib.h>

#include "dataset/entities.h"
#include "group/periods.h"

static evtok_status refuse_stored_runs(evt_context *ctx, evt_encode_result *self) {
    const evt_manifest *stored = self->inputs->stored;
    for (size_t i = 0; i < stored->n_files; i++) {
        evt_str run = evt_lookup_run(stored->files[i].path);
        if (!run.data || !bsearch(&run, self->runs, self->n_runs, sizeof run, evt_str_order))
            continue;
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "cannot append to the run '%.*s', which the dataset has: its codes and "
                        "chunks cover all of its events; give the new ones a run of their own, or "
                        "build again. If its file was only edited, as after an erasure, leave that "
                        "out of the spec",
                        evt_str_shown(run), run.data);
    }
    self->first_run = evt_next_shard_number(stored->shards, stored->n_shards);
    return EVTOK_OK;
}

static evtok_status list_runs(evt_context *ctx, evt_encode_result *self) {
    const evt_splits *splits = self->inputs->rules.splits;
    const evt_table *names = &self->inputs->layouts.shared[EVT_RUN]->values;
    self->runs = evt_arena_alloc(ctx, &self->arena, names->count, sizeof *self->runs);
    if (!self->runs) return EVTOK_NO_MEMORY;
    /* An append that has met only known tables has their names, but takes none of their rows. */
    for (uint32_t i = 0; !self->inputs->all_known && i < names->count; i++) {
        evt_str name = evt_table_key(names, i);
        if (splits && evt_split_of(splits, evt_entity_of_text(name)) == EVT_NO_SPLIT) continue;
        self->runs[self->n_runs++] = name;
    }
    qsort(self->runs, self->n_runs, sizeof *self->runs, evt_str_order);
    return self->inputs->stored ? refuse_stored_runs(ctx, self) : EVTOK_OK;
}

size_t evt_result_run_number(const evt_encode_result *result, evt_str run) {
    const evt_str *listed = bsearch(&run, result->runs, result->n_runs, sizeof run, evt_str_order);
    return result->first_run + (size_t)(listed - result->runs);
}

void evt_add_profile_columns(evt_schema *schema) {
    schema->fields[schema->count++] = (evt_field){.name = "added_profile", .type = EVT_INT64};
    schema->fields[schema->count++] = (evt_field){.name = "added_birth", .type = EVT_INT64};
}

/* Called while the schema is still that of histories. */
static evtok_status prepare_manifest(evt_context *ctx, evt_encode_result *self) {
    const evt_inputs *inputs = self->inputs;
    self->splits = evt_arena_alloc(ctx, &self->arena, self->n_splits, sizeof *self->splits);
    self->leaders =
        evt_arena_alloc(ctx, &self->arena, 2 * evt_result_floor(self), sizeof(evt_draw));
    if (!self->splits || !self->leaders) return EVTOK_NO_MEMORY;
    evt_leaders_clear(self->leaders, 2 * evt_result_floor(self));
    self->counted[0] = self->splits;
    EVT_TRY(evt_unseen_tokens_make(ctx, &self->unseen, &self->arena, &self->schema,
                                   inputs->splits.list, self->n_splits));
    if (!evt_units_have_files(inputs)) return EVTOK_OK;
    self->views = evt_arena_alloc(ctx, &self->arena, inputs->spec->n_views, sizeof *self->views);
    if (!self->views) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < inputs->spec->n_views; i++) {
        self->views[i].view = inputs->spec->views[i];
        self->counted[i] = self->views[i].splits;
    }
    return list_runs(ctx, self);
}

static evtok_status use_long_layout(evt_context *ctx, evt_encode_result *self) {
    const evtok_spec *spec = self->inputs->spec;
    self->heads = evt_arena_alloc(ctx, &self->arena, 1, sizeof *self->heads);
    if (!self->heads) return EVTOK_NO_MEMORY;
    *self->heads = self->schema;
    self->heads->count = EVT_COMMON_FIELDS;
    if (!evt_tokenizer_long_schema(self->tokenizer, self->inputs->file_set.id_type,
                                   spec->sources[0].entity.name, &self->schema))
        return EVT_FAIL(ctx, EVTOK_USAGE, "the scheme '%s' has no long layout", spec->scheme->name);
    self->schema.fields[EVT_ENTITY_ID].stored_as = spec->output.id_type;
    return EVTOK_OK;
}

evtok_status evt_result_make(evt_context *ctx, evt_encode_result *result, evt_inputs *inputs,
                             const evtok_tokenizer *tokenizer, size_t n_shards) {
    result->inputs = inputs;
    result->tokenizer = tokenizer;
    result->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    result->n_workers = evt_max((size_t)inputs->options->threads, 1);
    result->n_splits = inputs->serving ? 1 : inputs->splits.count;
    result->n_counted_fields = result->n_splits * tokenizer->n_fields;
    result->field_counts =
        evt_arena_alloc(ctx, &result->arena, result->n_counted_fields, sizeof(evt_field_counts));
    if (!result->field_counts) return EVTOK_NO_MEMORY;

    evt_tokenizer_schema(tokenizer, inputs->file_set.id_type, &result->schema);
    if (!inputs->serving) EVT_TRY(prepare_manifest(ctx, result));
    if (evt_rows_await_merging(inputs)) evt_add_profile_columns(&result->schema);
    if (inputs->spec->output.long_layout) EVT_TRY(use_long_layout(ctx, result));

    evt_encoder_setting setting = {.tokenizer = tokenizer,
                                   .layouts = &inputs->layouts,
                                   .file_set = &inputs->file_set,
                                   .row_counter = &inputs->row_counter,
                                   .splits = inputs->serving ? NULL : &inputs->splits,
                                   .n_shards = n_shards,
                                   .n_workers = result->n_workers};
    return tokenizer->scheme->encoding->create(ctx, &result->encoder, &setting);
}

void evt_result_free(evt_encode_result *result) {
    if (!result->tokenizer) return;
    if (result->encoder) result->tokenizer->scheme->encoding->destroy(result->encoder);
    pthread_mutex_destroy(&result->lock);
    evt_buffer_free(&result->shards.bytes);
    evt_buffer_free(&result->files.bytes);
    evt_arena_free(&result->arena);
}

void evt_result_add_histories(evt_encode_result *result, evt_destination destination,
                              const evt_rows *histories) {
    evt_split_entry added = {0};
    evt_split_entry_add(&added, histories);
    pthread_mutex_lock(&result->lock);
    evt_split_entry_merge(&result->counted[destination.view][destination.split], &added);
    pthread_mutex_unlock(&result->lock);
}

static evt_time_span span_of(const evt_history *history) {
    size_t first = 0, end = history->n_events;
    while (first < end && !evt_time_in_range(evt_row_time(&history->events[first])))
        first++;
    while (first < end && !evt_time_in_range(evt_row_time(&history->events[end - 1])))
        end--;
    if (first == end) return (evt_time_span){0};
    return (evt_time_span){evt_row_time(&history->events[first]),
                           evt_row_time(&history->events[end - 1]), true};
}

static void offer_leaders(evt_encode_result *result, const evt_history *history) {
    size_t floor = evt_result_floor(result);
    evt_fingerprint entity = evt_fingerprint_of(history->entity.hash);
    evt_time_span span = span_of(history);
    if (!span.known) return;
    evt_leaders_offer(result->leaders, floor, entity, -(double)span.first);
    evt_leaders_offer(result->leaders + floor, floor, entity, (double)span.last);
}

evt_time_span evt_result_shared_span(const evt_encode_result *result) {
    size_t floor = evt_result_floor(result);
    if (floor == 1) return result->span;
    evt_reach reach = {-result->leaders[floor - 1].value, result->leaders[2 * floor - 1].value};
    if (evt_reach_is_empty(reach)) return (evt_time_span){0};
    /* A double may round a time up past the very last. */
    int64_t last =
        (int64_t)reach.high < result->span.last ? (int64_t)reach.high : result->span.last;
    return (evt_time_span){(int64_t)reach.low < last ? (int64_t)reach.low : last, last, true};
}

/* The histories are all of one split. */
void evt_result_add_times(evt_encode_result *result, const evt_history *histories, size_t count) {
    const evt_splits *splits = &result->inputs->splits;
    evt_time_span span = {0};
    size_t own_events = 0;
    for (const evt_history *history = histories; history < histories + count; history++) {
        evt_time_span_add(&span, span_of(history));
        if (splits->kind != EVT_BY_ENTITY)
            own_events += evt_count_own_events(&splits->list[history->split].period, history);
    }
    pthread_mutex_lock(&result->lock);
    evt_time_span_add(&result->span, span);
    for (size_t i = 0; evt_result_floor(result) > 1 && i < count; i++)
        offer_leaders(result, &histories[i]);
    result->splits[histories->split].own_events += (int64_t)own_events;
    pthread_mutex_unlock(&result->lock);
}

evtok_status evt_result_add_patterns(evt_context *ctx, evt_encode_result *result,
                                     const evt_rows *rows) {
    evt_patterns declared;
    evt_patterns_of(&declared, rows);
    pthread_mutex_lock(&result->lock);
    evtok_status status = evt_patterns_meet(ctx, &result->patterns, &result->arena, &declared);
    pthread_mutex_unlock(&result->lock);
    return status;
}

static evtok_status copy_shard(evt_context *ctx, evt_encode_result *self, evt_shard_entry shard) {
    evt_arena *arena = &self->arena;
    EVT_TRY(evt_shard_entry_own(ctx, &shard, arena));
    if (shard.run) {
        shard.run = evt_arena_copy(ctx, arena, evt_str_of(shard.run));
        if (!shard.run) return EVTOK_NO_MEMORY;
    }
    return EVT_APPEND(ctx, self->shards, shard);
}

evtok_status evt_result_add_shard(evt_context *ctx, evt_encode_result *result,
                                  evt_shard_entry shard) {
    pthread_mutex_lock(&result->lock);
    evtok_status status = copy_shard(ctx, result, shard);
    pthread_mutex_unlock(&result->lock);
    return status;
}

evtok_status evt_result_add_file(evt_context *ctx, evt_encode_result *result, evt_file_entry file) {
    pthread_mutex_lock(&result->lock);
    file.path = evt_arena_copy(ctx, &result->arena, evt_str_of(file.path));
    evtok_status status = file.path ? EVT_APPEND(ctx, result->files, file) : EVTOK_NO_MEMORY;
    pthread_mutex_unlock(&result->lock);
    return status;
}

evtok_status evt_result_warn(evt_context *ctx, const evt_encode_result *result) {
    const evt_scheme_encoding *encoding = result->tokenizer->scheme->encoding;
    if (!encoding->warn) return EVTOK_OK;
    size_t n_fields = result->tokenizer->n_fields;
    evt_field_counts *total = evt_alloc_zeroed(ctx, n_fields, sizeof *total);
    if (!total) return EVTOK_NO_MEMORY;
    for (size_t split = 0; split < result->n_splits; split++)
        evt_field_counts_add(total, result->field_counts + split * n_fields, n_fields);
    encoding->warn(result->encoder, total, result->inputs->options);
    evt_free(total);
    return EVTOK_OK;
}
