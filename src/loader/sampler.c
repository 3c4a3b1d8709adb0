#include "loader/sampler.h"

evtok_status evt_batch_context(evt_context *ctx, evtok_options *options, const evtok_options *given,
                               const evtok_dataset *dataset) {
    EVT_TRY(evt_context_begin(ctx, options, given));
    if (!ctx->backend) ctx->backend = dataset->backend;
    return EVTOK_OK;
}

uint64_t evtok_sampler_checksum(const evtok_sampler *sampler) {
    return sampler->checksum;
}

evtok_match evtok_sampler_match(const evtok_sampler *sampler, uint64_t checksum) {
    if (checksum == sampler->checksum) return EVTOK_SAME_BATCHES;
    return checksum == sampler->first_checksum ? EVTOK_OTHER_PLAN : EVTOK_OTHER_BATCHES;
}

void evtok_sampler_free(evtok_sampler *sampler) {
    if (!sampler) return;
    evt_buffer_free(&sampler->groups.bytes);
    evt_buffer_free(&sampler->labels.bytes);
    evt_buffer_free(&sampler->parts.bytes);
    evt_free((void *)sampler->census);
    evt_group_cache_free(sampler->cache);
    evt_free(sampler);
}
