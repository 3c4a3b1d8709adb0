#include "read/bind.h"

#include "spec/nearest.h"

#define LISTED_COLUMNS 12

static void list_names(evt_text *text, const char *const *names, size_t count) {
    evt_text_printf(text, "its columns are ");
    for (size_t i = 0; i < evt_min(count, LISTED_COLUMNS); i++) {
        evt_str name = evt_str_of(names[i]);
        evt_text_printf(text, "%s'%.*s'", i > 0 ? ", " : "", evt_str_shown(name), name.data);
    }
    if (count > LISTED_COLUMNS) evt_text_printf(text, " and %zu more", count - LISTED_COLUMNS);
}

static evtok_status refuse_absent(evt_context *ctx, const evt_file *file, const evtok_spec *spec,
                                  evt_name column, const char *const *names) {
    evt_text advice = {.ctx = ctx};
    const char *nearest = evt_nearest_name(evt_str_of(column.name), names, file->n_columns);
    if (nearest) {
        evt_text_printf(&advice, "did you mean '%s'?", nearest);
    } else {
        list_names(&advice, names, file->n_columns);
    }
    evt_str words = evt_text_str(&advice);
    evtok_status status = advice.status;
    if (status == EVTOK_OK) {
        status = evt_spec_fail(ctx, spec, column.line, "'%s' has no column '%s'; %.*s", file->path,
                               column.name, (int)words.size, words.data);
    }
    evt_text_free(&advice);
    return status;
}

evtok_status evt_bind_columns(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                              const char *const *names) {
    for (size_t use = 0; use < file->layout->n_uses; use++) {
        evt_name column = file->layout->uses[use].column;
        size_t matches = 0;
        for (size_t i = 0; i < file->n_columns; i++) {
            if (strcmp(names[i], column.name) != 0) continue;
            file->bindings[use].column = (int32_t)i;
            matches++;
        }
        if (matches == 0) return refuse_absent(ctx, file, spec, column, names);
        if (matches == 1) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID, "'%s' has %zu columns named '%s'; rename all but one",
                        file->path, matches, column.name);
    }
    return EVTOK_OK;
}

static bool can_serve(evt_kind kind, evt_purpose purpose) {
    switch (kind) {
    case EVT_KIND_OTHER:
        return false;
    case EVT_KIND_BOOL:
    case EVT_KIND_CLOCK:
        return purpose == EVT_AS_CATEGORY || purpose == EVT_AS_TEXT;
    case EVT_KIND_DATE:
    case EVT_KIND_TIMESTAMP:
        return purpose != EVT_AS_NUMBER;
    case EVT_KIND_DURATION:
        return purpose != EVT_AS_TIME && purpose != EVT_AS_ID;
    default:
        return true;
    }
}

evtok_status evt_check_type(evt_context *ctx, const evt_file *file, size_t use, evt_type type) {
    static const char *const purposes[] = {[EVT_AS_ID] = "an entity's id",
                                           [EVT_AS_TIME] = "a time",
                                           [EVT_AS_NUMBER] = "a number",
                                           [EVT_AS_CATEGORY] = "a category",
                                           [EVT_AS_TEXT] = "text"};
    const evt_use *used = &file->layout->uses[use];
    if (can_serve(type.kind, used->purpose)) return EVTOK_OK;
    return EVT_FAIL(
        ctx, EVTOK_USAGE, "column '%s' of '%s' holds %s, which cannot be read as %s; %s",
        used->column.name, file->path, evt_kind_name(type.kind), purposes[used->purpose],
        type.kind == EVT_KIND_OTHER ? "flatten it first" : "give it another role");
}
