#include "pipeline/cluster/catalog.h"

evt_serializer *evt_catalog_add(evt_catalog *catalog) {
    evt_serializer *out = &catalog->out;
    if (out->status != EVTOK_OK) return out;
    uint64_t offset = (uint64_t)evt_output_size(out->output);
    out->status = EVT_APPEND(out->ctx, catalog->offsets, offset);
    return out;
}

evtok_status evt_catalog_finish(evt_catalog *catalog, uint64_t *index, evtok_status status) {
    if (status == EVTOK_OK) status = evt_catalog_add(catalog)->status;
    if (status == EVTOK_OK) {
        *index = (uint64_t)evt_output_size(catalog->out.output);
        evt_serialize(&catalog->out, catalog->offsets.data, catalog->offsets.bytes.size);
    }
    evt_buffer_free(&catalog->offsets.bytes);
    return evt_serializer_finish(&catalog->out, status);
}

evtok_status evt_catalog_open(evt_context *ctx, evt_deserializer *in, const char *path,
                              uint64_t index, uint64_t item) {
    uint64_t bounds[2];
    EVT_TRY(evt_deserializer_open(ctx, in, path));
    EVT_TRY(evt_deserializer_seek(ctx, in, index + item * sizeof *bounds, sizeof bounds));
    EVT_TRY(evt_deserialize(ctx, in, bounds, sizeof bounds));
    if (bounds[0] > bounds[1] || bounds[1] > index) return evt_deserializer_refuse(ctx, in);
    return evt_deserializer_seek(ctx, in, bounds[0], bounds[1] - bounds[0]);
}
