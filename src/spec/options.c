/* The scheme's options, under `tokenizer:`. */
#include <inttypes.h>
#include <stdio.h>

#include "spec/keys.h"

/* A number that JSON would spell otherwise, such as 007, may be a name, and is kept as its text.
 * So is `true`, except as the value of a key in an option that `has_flags`. */
static void write_tree(evt_json *json, const evt_node *node, bool has_flags) {
    if (node->kind == EVT_LIST || node->kind == EVT_MAP) {
        evt_json_open_inline(json, node->kind == EVT_MAP ? '{' : '[');
        for (size_t i = 0; i < node->count; i++) {
            if (node->kind == EVT_MAP) evt_json_key_str(json, node->items[i].key);
            write_tree(json, &node->items[i], has_flags);
        }
        evt_json_close(json, node->kind == EVT_MAP ? '}' : ']');
    } else if (has_flags && node->kind == EVT_BOOL && node->key.data) {
        bool flag = false;
        evt_json_bool(json, evt_node_bool(node, &flag) && flag);
    } else if (node->kind == EVT_NULL ||
               (node->kind == EVT_NUMBER && evt_json_number_size(node->text) == node->text.size)) {
        evt_json_node(json, node);
    } else {
        evt_json_string(json, node->text);
    }
}

bool evt_option_is_absent(const evtok_spec *spec, const evt_option *option) {
    const void *field = (const char *)spec->options + option->offset;
    if (option->kind == EVT_OPTION_ADDED_INT) return *(const int64_t *)field == option->fallback;
    return option->kind == EVT_OPTION_ADDED_TREE && !*(const evt_node *const *)field;
}

void evt_write_option(evt_json *json, const evtok_spec *spec, const evt_option *option) {
    const void *field = (const char *)spec->options + option->offset;
    if (evt_option_is_absent(spec, option)) {
        evt_json_null(json);
        return;
    }
    if (option->kind == EVT_OPTION_INT || option->kind == EVT_OPTION_ADDED_INT ||
        option->kind == EVT_OPTION_LIMIT) {
        evt_json_int(json, *(const int64_t *)field);
    } else if (option->kind == EVT_OPTION_MIN_FREQ) {
        evt_json_int(json, evt_min_freq(*(const int64_t *)field, spec->floor));
    } else if (option->kind == EVT_OPTION_FLOOR) {
        evt_json_int(json, spec->floor.min_entities > 0 ? spec->floor.min_entities : 1);
    } else if (option->kind == EVT_OPTION_BOOL) {
        evt_json_bool(json, *(const bool *)field);
    } else if (option->kind == EVT_OPTION_NUMBER) {
        evt_json_double(json, *(const double *)field);
    } else if (option->kind == EVT_OPTION_CHOICE) {
        evt_json_string(json, evt_str_of(option->names[*(const int64_t *)field]));
    } else if (option->kind == EVT_OPTION_TEXT && *(const char *const *)field) {
        evt_json_string(json, evt_str_of(*(const char *const *)field));
    } else if ((option->kind == EVT_OPTION_TREE || option->kind == EVT_OPTION_ADDED_TREE) &&
               *(const evt_node *const *)field) {
        write_tree(json, *(const evt_node *const *)field, option->kind == EVT_OPTION_ADDED_TREE);
    } else {
        evt_json_null(json);
    }
}

static evtok_status read_number(evt_reading *reading, double *out, const evt_option *option,
                                const evt_node *node) {
    if (evt_node_double(node, out) && *out >= (double)option->min && *out <= (double)option->max)
        return EVTOK_OK;
    char wanted[80];
    (void)snprintf(wanted, sizeof wanted, "a number from %" PRId64 " to %" PRId64, option->min,
                   option->max);
    return evt_refuse_value(reading, node, wanted);
}

static evtok_status read_choice(evt_reading *reading, int64_t *out, const evt_option *option,
                                const evt_node *node) {
    size_t count = 0, choice = 0;
    while (option->names[count])
        count++;
    EVT_TRY(evt_take_choice(reading, &choice, node, option->names, count));
    *out = (int64_t)choice;
    return EVTOK_OK;
}

static evtok_status read_floor(evt_reading *reading, const evt_option *option,
                               const evt_node *node) {
    evt_floor *floor = &reading->spec->floor;
    if (node) return evt_take_int(reading, &floor->min_entities, node, option->min, option->max);
    if (!reading->kept) *floor = (evt_floor){option->fallback, true};
    return EVTOK_OK;
}

/* `node` is NULL for the default. `field` starts zeroed. */
static evtok_status read_option(evt_reading *reading, void *field, const evt_option *option,
                                const evt_node *node) {
    switch (option->kind) {
    case EVT_OPTION_BOOL:
        *(bool *)field = option->fallback != 0;
        return node ? evt_take_bool(reading, field, node) : EVTOK_OK;
    case EVT_OPTION_NUMBER:
        *(double *)field = (double)option->fallback;
        return node ? read_number(reading, field, option, node) : EVTOK_OK;
    case EVT_OPTION_CHOICE:
        return node ? read_choice(reading, field, option, node) : EVTOK_OK;
    case EVT_OPTION_TEXT:
        *(const char **)field = option->names ? option->names[0] : NULL;
        return node ? evt_take_text(reading, (const char **)field, node) : EVTOK_OK;
    case EVT_OPTION_MIN_FREQ:
        *(int64_t *)field = -1;
        return node ? evt_take_int(reading, field, node, option->min, option->max) : EVTOK_OK;
    case EVT_OPTION_LIMIT:
        *(int64_t *)field = reading->kept ? INT64_MAX : option->fallback;
        return node ? evt_take_int(reading, field, node, option->min, option->max) : EVTOK_OK;
    case EVT_OPTION_FLOOR:
        return read_floor(reading, option, node);
    case EVT_OPTION_TREE:
    case EVT_OPTION_ADDED_TREE:
        *(const evt_node **)field = node;
        return EVTOK_OK;
    default:
        *(int64_t *)field = option->fallback;
        return node ? evt_take_int(reading, field, node, option->min, option->max) : EVTOK_OK;
    }
}

/* Each scheme keeps the names of the tool that it replaces, so some options have two. The nearest
 * spelling would mislead: to `num_buckets` it is `hash_buckets`. */
static const char *const COUNTERPARTS[][2] = {
    {"num_buckets", "n_bins"},
    {"cardinality_threshold", "text_mode_threshold"},
    {"bpe_vocab_size", "final_vocab_size"},
};

static const evt_option *find_option(const evt_scheme_rules *scheme, const char *name) {
    for (size_t i = 0; i < scheme->n_options; i++) {
        if (strcmp(scheme->options[i].name, name) == 0) return &scheme->options[i];
    }
    return NULL;
}

static evtok_status check_counterparts(evt_reading *reading, const evt_node *node) {
    const evt_scheme_rules *scheme = reading->spec->scheme;
    for (size_t i = 0; i < EVT_COUNT_OF(COUNTERPARTS); i++) {
        for (size_t side = 0; side < 2; side++) {
            const char *other = COUNTERPARTS[i][side], *own = COUNTERPARTS[i][1 - side];
            const evt_node *given = evt_given(node, other);
            if (given && !find_option(scheme, other) && find_option(scheme, own))
                return EVT_REFUSE(reading, given,
                                  "'%s' is an option of another scheme; '%s' has '%s' instead",
                                  other, scheme->name, own);
        }
    }
    return EVTOK_OK;
}

static evtok_status check_names(evt_reading *reading, const evt_node *node) {
    const evt_scheme_rules *scheme = reading->spec->scheme;
    if (node->kind == EVT_MAP) EVT_TRY(check_counterparts(reading, node));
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

bool evt_option_is_set(const evtok_spec *spec, const char *name) {
    const evt_option *option = find_option(spec->scheme, name);
    return option && option->kind == EVT_OPTION_BOOL &&
           *(const bool *)((const char *)spec->options + option->offset);
}
