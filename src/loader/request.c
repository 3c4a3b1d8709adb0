#include "loader/request.h"

#include "loader/as_of.h"
#include "loader/assemble.h"

evtok_status evt_request_begin(evt_context *ctx, evt_request *request,
                               const evtok_tokenizer *tokenizer, int64_t until,
                               const evtok_batching *batching) {
    evtok_dataset *dataset = &request->dataset;
    evtok_sampler *sampler = &request->sampler;
    EVT_TRY(evt_take_struct(ctx, &request->batching, sizeof request->batching, batching,
                            "EVTOK_BATCHING_INIT"));
    request->batching.unshuffled = true;
    dataset->tokenizer = (evtok_tokenizer *)tokenizer; /* It is only read, and never freed. */
    dataset->manifest.scheme = tokenizer->spec->scheme->name;
    dataset->manifest.n_views = tokenizer->spec->n_views;
    dataset->manifest.until = until;
    sampler->dataset = dataset;
    EVT_TRY(evt_settle_batching(ctx, sampler, &request->batching));
    /* To give an entity's profile is to ask for its sample, whether or not it has events yet. */
    if (evt_is_as_of(&request->batching)) sampler->windows.enough_static = 0;
    return EVTOK_OK;
}

typedef struct {
    evt_held_group held; /* It borrows the rows. */
    evt_plan plan;
    evt_assembly assembly;
} answer;

static evtok_status check_size(evt_context *ctx, const evt_request *request, size_t n_units) {
    const evtok_sampler *sampler = &request->sampler;
    size_t most = evt_units_per_batch(sampler);
    if (n_units <= most || (sampler->mode == EVT_FIXED && request->batching.batch_size == 0))
        return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "these samples need %zu batches of that shape; ask for fewer, or leave out "
                    "`batch_size`, `max_tokens` and `buckets`",
                    (n_units + most - 1) / most);
}

static evtok_status make_batch(evt_context *ctx, evtok_batch **out, const evt_request *request,
                               answer *self) {
    const evtok_sampler *sampler = &request->sampler;
    const evt_held_group *held = &self->held;
    const evt_shuffle_block block = {sampler, evt_epoch_key(sampler, 0),
                                     .n_groups = evt_sampler_groups(sampler),
                                     .groups = &(size_t){0}, .held = &held};
    EVT_TRY(evt_plan_make(ctx, &self->plan, &block, NULL));
    EVT_TRY(check_size(ctx, request, evt_plan_units(&self->plan)));
    if (sampler->sampling->index)
        EVT_TRY(sampler->sampling->index(ctx, &self->held.index, sampler->dataset->tokenizer,
                                         &held->rows));
    for (size_t unit = 0; unit < evt_plan_units(&self->plan); unit++)
        EVT_TRY(evt_assembly_add(ctx, &self->assembly, &block, &self->plan, unit));
    ctx->region = NULL; /* The batch outlives the call. */
    return evt_assembly_finish(ctx, out, &self->assembly, &(evtok_position){0});
}

evtok_status evt_request_answer(evt_context *ctx, evtok_batch **out, evt_request *request,
                                const evt_rows *rows, int64_t until) {
    evtok_sampler *sampler = &request->sampler;
    request->dataset.manifest.until = until;
    sampler->whole = *rows->schema;
    EVT_TRY(EVT_APPEND(ctx, sampler->groups, (evt_group_place){0}));
    if (sampler->listed)
        EVT_TRY(evt_bind_labels_to_rows(ctx, sampler, evt_table_of(&request->batching), rows));
    answer self = {.held = {.rows = *rows}, .assembly = {.sampler = sampler}};
    evtok_status status = make_batch(ctx, out, request, &self);
    evt_assembly_free(&self.assembly);
    evt_plan_free(&self.plan);
    evt_buffer_free(&self.held.index);
    return status;
}

void evt_request_free(evt_request *request) {
    evt_buffer_free(&request->sampler.groups.bytes);
    evt_buffer_free(&request->sampler.labels.bytes);
}
