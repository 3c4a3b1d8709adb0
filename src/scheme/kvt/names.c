#include "scheme/kvt/names.h"

#include <stdio.h>
#include <stdlib.h>

const char *evt_kvt_control(size_t id) {
    static const char *const controls[] = {"[PAD]", "[MASK]", "[UNK]", "[USR]", "[EVT]"};
    return controls[id];
}

evt_short_text evt_kvt_bucket(size_t bucket) {
    evt_short_text name;
    (void)snprintf(name.text, sizeof name.text, "<bucket_%zu>", bucket);
    return name;
}

evt_short_text evt_kvt_hash_bucket(size_t bucket) {
    evt_short_text name;
    (void)snprintf(name.text, sizeof name.text, "<hash_%zu>", bucket);
    return name;
}

const char *evt_kvt_sign_label(evt_sign sign) {
    static const char *const labels[] = {"negative", "zero", "positive", "unknown"};
    return labels[sign];
}

static bool is_bucket(evt_str text) {
    evt_str prefix = evt_str_of("<bucket_");
    if (text.size < prefix.size + 2 || text.data[text.size - 1] != '>') return false;
    for (size_t i = prefix.size; i < text.size - 1; i++) {
        if (!evt_is_digit(text.data[i])) return false;
    }
    return memcmp(text.data, prefix.data, prefix.size) == 0;
}

bool evt_kvt_reads_as_control(evt_str text) {
    while (text.size > 0 && text.data[0] == '\\')
        text = (evt_str){text.data + 1, text.size - 1};
    for (size_t id = 0; id < EVT_KVT_FIRST_KEY; id++) {
        if (evt_str_is(text, evt_kvt_control(id))) return true;
    }
    return is_bucket(text);
}

evt_str evt_kvt_unescape(evt_str spelling) {
    if (!evt_kvt_reads_as_control(spelling) || spelling.data[0] != '\\') return spelling;
    return (evt_str){spelling.data + 1, spelling.size - 1};
}

void evt_kvt_write_spelling(evt_json *json, void (*write)(evt_json *, evt_str), evt_str data) {
    if (!evt_kvt_reads_as_control(data)) {
        write(json, data);
        return;
    }
    evt_text escaped = {.ctx = json->text->ctx};
    evt_text_add(&escaped, evt_str_of("\\"));
    evt_text_add(&escaped, data);
    if (escaped.status != EVTOK_OK) json->text->status = escaped.status;
    write(json, evt_text_str(&escaped));
    evt_text_free(&escaped);
}

void evt_kvt_sort(evt_buffer *strings) {
    if (strings->size == 0) return;
    qsort(strings->data, strings->size / sizeof(evt_str), sizeof(evt_str), evt_str_order);
}

static evtok_status add_name(evt_context *ctx, evt_buffer *names, const char *name) {
    if (!name) return EVTOK_NO_MEMORY;
    evt_str text = evt_str_of(name);
    return evt_buffer_append(ctx, names, &text, sizeof text);
}

static evtok_status list_names(evt_context *ctx, evt_buffer *names, evt_arena *arena,
                               const evt_source *source) {
    for (size_t i = 0; i < source->n_declared; i++) {
        const char *column = source->declared[i].column.name;
        evt_role role = source->declared[i].role;
        EVT_TRY(add_name(ctx, names, role == EVT_MILESTONE ? EVT_KVT_MILESTONE_KEY : column));
        if (role != EVT_SIGNED) continue;
        EVT_TRY(
            add_name(ctx, names, evt_arena_printf(ctx, arena, "%s" EVT_KVT_SIGN_SUFFIX, column)));
    }
    return EVTOK_OK;
}

evtok_status evt_kvt_list_keys(evt_context *ctx, evt_table *keys, const evtok_spec *spec) {
    EVT_BUFFER_OF(evt_str) names = {0};
    evt_arena arena = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < spec->n_sources; i++)
        status = list_names(ctx, &names.bytes, &arena, &spec->sources[i]);
    evt_kvt_sort(&names.bytes);
    for (size_t i = 0; status == EVTOK_OK && i < EVT_N_ITEMS(names); i++) {
        uint32_t index;
        status = evt_table_add(ctx, keys, names.data[i], &index);
    }
    evt_buffer_free(&names.bytes);
    evt_arena_free(&arena);
    return status;
}
