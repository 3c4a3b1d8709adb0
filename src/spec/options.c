/* The scheme's options, under `tokenizer:`. */
#include "spec/keys.h"

int64_t evt_option_value(const evtok_spec *spec, const evt_option *option) {
    const void *field = (const char *)spec->options + option->offset;
    return option->kind == EVT_OPTION_BOOL ? *(const bool *)field : *(const int64_t *)field;
}

/* `node` is NULL for the default. */
static evtok_status read_option(evt_reading *reading, void *field, const evt_option *option,
                                const evt_node *node) {
    if (option->kind == EVT_OPTION_BOOL) {
        *(bool *)field = option->fallback != 0;
        return node ? evt_take_bool(reading, field, node) : EVTOK_OK;
    }
    *(int64_t *)field = option->fallback;
    return node ? evt_take_int(reading, field, node, option->min, option->max) : EVTOK_OK;
}

static evtok_status check_names(evt_reading *reading, const evt_node *node) {
    const evt_scheme_rules *scheme = reading->spec->scheme;
    evt_key *keys = evt_alloc_zeroed(reading->ctx, scheme->n_options, sizeof *keys);
    if (!keys) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < scheme->n_options; i++) {
        keys[i].name = scheme->options[i].name;
    }
    evtok_status status = evt_take_keys(reading, node, "'tokenizer'", keys, scheme->n_options);
    evt_free(keys);
    return status;
}

evtok_status evt_take_options(evt_reading *reading, const evt_node *node) {
    evtok_spec *spec = reading->spec;
    if (node) EVT_TRY(check_names(reading, node));
    char *options = evt_arena_alloc(reading->ctx, &spec->arena, 1, spec->scheme->options_size);
    if (!options) return EVTOK_NO_MEMORY;
    spec->options = options;
    for (size_t i = 0; i < spec->scheme->n_options; i++) {
        const evt_option *option = &spec->scheme->options[i];
        const evt_node *given = evt_given(node, option->name);
        EVT_TRY(read_option(reading, options + option->offset, option, given));
    }
    return EVTOK_OK;
}
