#include "read/plan/file.h"

#include <inttypes.h>
#include <stdio.h>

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
