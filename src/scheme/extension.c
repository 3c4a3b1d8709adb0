#include "scheme/extension.h"

#include "scheme/scheme.h"
#include "spec/keys.h"

#define LIMIT_OPTION "max_values_per_key"

/* A higher limit changes no old token, and is the only way on for a field that is full. */
static void raise_limit(char *options, const evtok_spec *spec) {
    if (!evt_given(evt_given(spec->root, "tokenizer"), LIMIT_OPTION)) return;
    for (size_t i = 0; i < spec->scheme->n_options; i++) {
        const evt_option *option = &spec->scheme->options[i];
        if (strcmp(option->name, LIMIT_OPTION) != 0) continue;
        int64_t *limit = (int64_t *)(options + option->offset);
        int64_t wanted = *(const int64_t *)((const char *)spec->options + option->offset);
        if (wanted > *limit) *limit = wanted;
    }
}

static evtok_status check_spec(evt_context *ctx, const evtok_spec *spec,
                               const evtok_tokenizer *parent) {
    const evtok_spec *kept = parent->spec;
    if (spec->frozen) {
        return evt_spec_fail(ctx, spec, evt_node_get(spec->root, "schema")->line,
                             "'schema' fixes the vocabulary; leave it out to extend a tokenizer");
    }
    /* Another tool's tokenizer declares no source, and does not know its zone. */
    if (kept->n_sources > 0 && strcmp(spec->zone_name, kept->zone_name) != 0) {
        const evt_node *given = evt_given(spec->root, "timezone");
        return evt_spec_fail(ctx, spec, given ? given->line : 0,
                             "the time zone is %s, but the tokenizer's is %s; set `timezone: %s`",
                             spec->zone_name, kept->zone_name, kept->zone_name);
    }
    return parent->any_sources ? EVTOK_OK : evt_spec_check_growth(ctx, spec, kept);
}

evtok_status evt_extending_spec(evt_context *ctx, evtok_spec *out, evt_arena *arena,
                                const evtok_spec *spec, const evtok_tokenizer *parent) {
    evtok_spec kept = *parent->spec;
    size_t size = kept.scheme->options_size;
    kept.options = evt_arena_alloc(ctx, arena, 1, size);
    if (!kept.options) return EVTOK_NO_MEMORY;
    memcpy(kept.options, parent->spec->options, size);
    if (spec->scheme == kept.scheme) raise_limit(kept.options, spec);
    EVT_TRY(evt_spec_check_options(ctx, spec, &kept));
    EVT_TRY(check_spec(ctx, spec, parent));

    *out = *spec;
    EVT_TRY(evt_inherit_static(ctx, out, arena, parent->spec));
    out->options = kept.options;
    out->normalize = kept.normalize;
    /* The parent may have had no floor for want of entities, or by its age, and new data with a
     * single entity must not lower it either. */
    if (kept.floor.min_entities > out->floor.min_entities) out->floor = kept.floor;
    out->floor.is_default = false;
    return EVTOK_OK;
}

evtok_status evt_extended_spec(evt_context *ctx, evtok_spec *spec, evt_arena *arena,
                               const evtok_tokenizer *parent) {
    const evtok_spec *kept = parent->spec;
    spec->floor = kept->floor; /* It is what holds for old and new entries alike. */
    if (parent->any_sources) return EVTOK_OK;

    /* Rows name their source by its position, so the old ones keep theirs. */
    evt_source *sources =
        evt_arena_alloc(ctx, arena, kept->n_sources + spec->n_sources, sizeof *sources);
    if (!sources) return EVTOK_NO_MEMORY;
    size_t count = 0;
    for (; count < kept->n_sources; count++) {
        const evt_source *again = evt_spec_source(spec, kept->sources[count].name);
        sources[count] = again ? *again : kept->sources[count];
    }
    for (size_t i = 0; i < spec->n_sources; i++) {
        if (!evt_spec_source(kept, spec->sources[i].name)) sources[count++] = spec->sources[i];
    }
    spec->sources = sources;
    spec->n_sources = count;
    return EVTOK_OK;
}

void evt_store_lineage(evt_json *json, const evtok_tokenizer *parent) {
    evt_schema schema;
    evt_tokenizer_schema(parent, EVT_ID_STRING, &schema);
    int64_t n_values = 0;
    evt_json_key(json, EVT_FIRST_NEW_IDS_KEY);
    evt_json_open_inline(json, '{');
    for (const evt_field *field = schema.fields; field < schema.fields + schema.count; field++) {
        if (field->n_ids > 0) evt_json_put_int(json, field->name, field->n_ids);
        if (field->token_ids) n_values = field->n_ids;
    }
    const evt_scheme_loading *loading = parent->scheme->loading;
    if (loading->write_sizes) loading->write_sizes(json, parent);
    evt_json_close(json, '}');

    const evt_named_sizes *older = &parent->lineage.ancestors;
    evt_json_key(json, EVT_ANCESTORS_KEY);
    evt_json_open(json, '{');
    for (uint32_t i = 0; i < older->names.count; i++) {
        evt_json_key_str(json, evt_table_key(&older->names, i));
        evt_json_int(json, older->sizes.data[i]);
    }
    evt_json_put_int(json, parent->lineage.identity.text, n_values);
    evt_json_close(json, '}');
}

int evtok_tokenizer_descends_from(const evtok_tokenizer *tokenizer,
                                  const evtok_tokenizer *ancestor) {
    evt_str wanted = evt_str_of(ancestor->lineage.identity.text);
    return evt_str_is(wanted, tokenizer->lineage.identity.text) ||
           evt_table_find(&tokenizer->lineage.ancestors.names, wanted) != EVT_ABSENT;
}

bool evt_parent_lists(const evtok_tokenizer *parent, evt_str field, int32_t id) {
    const evt_field_ids *ids = &parent->field_ids;
    if (ids->fields.count == 0) return true;
    uint32_t index = evt_table_find(&ids->fields, field);
    return index != EVT_ABSENT && evt_field_has_id(ids, index, id);
}

void evt_warn_if_full(const evtok_options *options, evt_str field, const evt_commonest *list) {
    if (list->most > 0 && list->n_eligible <= list->most) return;
    evt_warn(options,
             "'%.*s' has reached `" LIMIT_OPTION "`, so further values stay unknown; the spec may "
             "raise that",
             evt_str_shown(field), field.data);
}
