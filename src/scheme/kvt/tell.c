/* A row value by value: a key is a field. */
#include <math.h>

#include "scheme/kvt/row.h"

static evtok_status tell_field(evt_text *joined, evt_listener *listener, const evt_kvt_fields *from,
                               size_t at) {
    evt_told told = {.field = evt_str_of(evt_kvt_key_name(from, at)),
                     .n_tokens = evt_kvt_field_end(from, at) - at};
    int32_t id = from->ids.values[at];
    joined->buffer.size = 0;
    if (evt_kvt_join_field(joined, from, at)) {
        told.spelling = evt_text_str(joined);
    } else if (id < from->model->first_bucket) {
        told.kind = EVT_TOLD_CONTROL;
        told.spelling =
            evt_str_of(evt_kvt_control((size_t)(id < EVT_KVT_FIRST_VALUE ? id : EVT_KVT_UNK)));
    } else if (id == from->model->first_bucket) {
        told.spelling = evt_str_of("0"); /* Its bucket is not in the order of the others. */
    } else {
        told.kind = EVT_TOLD_BIN;
        told.bin = id - from->model->first_bucket;
        if (!evt_kvt_find_range(from, at, &told.low, &told.high)) told.low = told.high = NAN;
    }
    EVT_TRY(joined->status);
    return listener->value(joined->ctx, listener, &told);
}

static evtok_status tell_row(evt_text *joined, const evt_shown *history, evt_listener *listener) {
    evt_kvt_fields profile = evt_kvt_profile_of(history);
    if (profile.ids.count > 0) evt_tell_event(listener, EVT_TOLD_PROFILE, (evt_str){0});
    for (size_t at = 0; at < profile.ids.count; at = evt_kvt_field_end(&profile, at))
        EVT_TRY(tell_field(joined, listener, &profile, at));

    evt_kvt_events all = evt_kvt_events_of(history);
    for (size_t i = 0; i < evt_min(all.count, listener->max_events); i++) {
        evt_told source = {
            .field = evt_str_of("(source)"),
            .spelling = evt_str_of(evt_kvt_source_name(history->tokenizer->spec, all.sources[i]))};
        evt_tell_event(listener, i, source.spelling);
        EVT_TRY(listener->value(joined->ctx, listener, &source));
        for (size_t at = (size_t)all.offsets[i]; at < (size_t)all.offsets[i + 1];
             at = evt_kvt_field_end(&all.fields, at))
            EVT_TRY(tell_field(joined, listener, &all.fields, at));
    }
    return EVTOK_OK;
}

evtok_status evt_kvt_tell(evt_context *ctx, const evt_shown *history, evt_listener *listener) {
    evt_text joined = {.ctx = ctx};
    evtok_status status = tell_row(&joined, history, listener);
    evt_text_free(&joined);
    return status;
}
