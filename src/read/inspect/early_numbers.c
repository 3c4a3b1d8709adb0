#include "read/inspect/early_numbers.h"

#include "read/inspect/probe.h"

static bool has_unclear_cells(const evt_number_probe *probe) {
    return probe->unclear_points + probe->unclear_commas > 0;
}

static bool leaves_doubt(const evt_file *files, size_t count) {
    bool doubt = false;
    for (const evt_file *file = files; file < files + count; file++) {
        if (!evt_file_is_delimited(file)) return false;
        for (size_t use = 0; use < file->layout->n_uses; use++) {
            const evt_number_probe *probe = file->column_formats[use].number_probe;
            doubt |= probe && (has_unclear_cells(probe) || (probe->points && probe->commas));
        }
    }
    return doubt;
}

/* `marks` gets the mark that all rows gave to each use. */
static evtok_status probe_again(evt_context *ctx, const evt_file *file, char *marks,
                                int64_t until) {
    for (size_t use = 0; use < file->layout->n_uses; use++) {
        evt_column_format *format = &file->column_formats[use];
        format->time_probe = NULL;
        marks[use] = format->decimal;
        if (!format->number_probe) continue;
        *format->number_probe = (evt_number_probe){0};
        format->decimal = 0;
    }
    return evt_file_is_empty(file) ? EVTOK_OK : evt_probe_file(ctx, file, NULL, until);
}

static evtok_status compare_marks(evt_context *ctx, const evt_file *file, const char *marks) {
    for (size_t use = 0; use < file->layout->n_uses; use++) {
        evt_column_format *format = &file->column_formats[use];
        const evt_number_probe *early = format->number_probe;
        if (!early || early->points + early->commas > 0) continue;
        bool assumed = format->decimal == EVT_ASSUMED_POINT;
        if (has_unclear_cells(early) && assumed && marks[use] == ',') {
            return EVT_FAIL(
                ctx, EVTOK_USAGE,
                "'%s', column '%s': only rows after the cut-off show whether numbers "
                "such as '%s' have a fraction or thousands; set `csv: {decimal: \".\"}` "
                "or `csv: {decimal: \",\"}` to name the decimal mark",
                file->path, file->layout->uses[use].column.name, early->example);
        }
        /* The early cells read alike either way, and the later ones need their mark. */
        if (assumed || !has_unclear_cells(early)) format->decimal = marks[use];
    }
    return EVTOK_OK;
}

static evtok_status settle_again(evt_context *ctx, evt_file *files, size_t count, char *marks,
                                 int64_t until) {
    size_t n_uses = files->layout->n_uses;
    for (size_t i = 0; i < count; i++)
        EVT_TRY(probe_again(ctx, &files[i], marks + i * n_uses, until));
    EVT_TRY(evt_settle_numbers(ctx, files, count));
    for (size_t i = 0; i < count; i++)
        EVT_TRY(compare_marks(ctx, &files[i], marks + i * n_uses));
    return EVTOK_OK;
}

evtok_status evt_settle_early_numbers(evt_context *ctx, evt_file *files, size_t count,
                                      int64_t until) {
    if (until == INT64_MAX || !files->layout->source->time.name || !leaves_doubt(files, count))
        return EVTOK_OK;
    char *marks = evt_alloc(ctx, count, files->layout->n_uses);
    evtok_status status = marks ? settle_again(ctx, files, count, marks, until) : EVTOK_NO_MEMORY;
    evt_free(marks);
    return status;
}
