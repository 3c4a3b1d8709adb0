#include "read/plan/file.h"

#include <inttypes.h>
#include <stdio.h>

#include "store/backend.h"

evtok_status evt_file_open_table(evt_context *ctx, evtok_table *table, const evt_file *file) {
    if (file->snapshot) return evt_backend_open_lake_file(ctx, table, file->path, file->snapshot);
    return evt_backend_open_table(ctx, table, file->path,
                                  file->format == EVT_FORMAT_PARQUET ? EVTOK_PARQUET : EVTOK_ARROW);
}

evt_place evt_file_place(const evt_file *file, int64_t row) {
    const char *unit = evt_file_is_text(file) ? "line" : "row";
    if (evt_file_is_json(file) && file->json.framing != EVT_JSON_LINES) unit = "record";
    evt_place place;
    (void)snprintf(place.text, sizeof place.text, "'%.470s', %s %" PRId64, file->path, unit, row);
    return place;
}

evtok_status evt_refuse_damaged_column(evt_context *ctx, const evt_file *file, size_t input) {
    return EVT_FAIL(ctx, EVTOK_INVALID, "'%s' is damaged: column '%s' points outside its data",
                    file->path, file->layout->inputs[input].name);
}
