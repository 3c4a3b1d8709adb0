#include "read/inspect/agreement.h"

#include "read/plan/term_type.h"

/* Timestamps have no order of parts, and so no say. */
static uint8_t agreed_order(const evt_file *files, size_t count, size_t use) {
    const evt_use *used = &files->layout->uses[use];
    if (files->layout->source->time_format) return 0; /* The tokenizer's spec has it. */
    uint8_t agreed = used->fitted.date_order;
    for (const evt_file *file = files; file < files + count; file++) {
        if (evt_file_is_empty(file) || evt_kind_is_temporal(evt_term_origin(&used->term, file)))
            continue;
        uint8_t order = evt_date_order_of(file->column_formats[use].time_format.pattern);
        if (!order || (agreed && order != agreed)) return 0;
        agreed = order;
    }
    return agreed;
}

/* Real numbers have no say, and a point that was only assumed yields to any other file's mark. */
static char agreed_mark(const evt_file *files, size_t count, size_t use) {
    const evt_use *used = &files->layout->uses[use];
    bool comma = used->fitted.decimal == ',', point = used->fitted.decimal == '.', assumed = false;
    for (const evt_file *file = files; file < files + count; file++) {
        if (evt_file_is_empty(file)) continue;
        char decimal = file->column_formats[use].decimal;
        bool plain_text = !decimal && !evt_file_is_json(file) &&
                          evt_term_origin(&used->term, file) == EVT_KIND_TEXT;
        comma |= decimal == ',';
        point |= decimal == '.' || plain_text;
        assumed |= decimal == EVT_ASSUMED_POINT;
    }
    if (comma) return point ? '\0' : ',';
    return point || assumed ? '.' : '\0';
}

static void agree_on_source(evt_layout *layout, const evt_file *files, size_t count, bool is_new) {
    bool has_comma = false;
    for (size_t use = 0; use < layout->n_uses; use++) {
        evt_use *used = &layout->uses[use];
        if (used->purpose == EVT_AS_TIME && (is_new || used->fitted.date_order))
            used->fitted.date_order = agreed_order(files, count, use);
        if (used->purpose == EVT_AS_NUMBER && (is_new || used->fitted.decimal))
            used->fitted.decimal = agreed_mark(files, count, use);
        has_comma |= used->fitted.decimal == ',';
    }
    /* A point is the default. It is worth recording only to keep another column's comma off. */
    for (size_t use = 0; !has_comma && use < layout->n_uses; use++)
        layout->uses[use].fitted.decimal = 0;
}

void evt_agree_on_formats(evt_layouts *layouts, const evt_file_set *file_set,
                          const evtok_spec *parent) {
    for (size_t start = 0, end; start < file_set->n_files; start = end) {
        const evt_file *first = &file_set->files[start];
        end = evt_file_set_source_end(file_set, start);
        bool is_new = !parent || !evt_spec_source(parent, first->layout->source->name);
        agree_on_source(&layouts->sources[first->layout->index], first, end - start, is_new);
    }
}
