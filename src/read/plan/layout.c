#include "read/plan/layout.h"

#include "arrow/stream.h"
#include "read/plan/key.h"
#include "spec/keys.h"
#include "text/normalize.h"

/* A declared column takes one slot, and may need one each for `as_text` and `by`. */
#define SLOTS_PER_COLUMN 3

typedef struct {
    evt_context *ctx;
    evt_layouts *layouts;
    const evt_layout_setting *setting;
    evt_layout *layout;
    evt_resolver resolver;
} planner;

const evtok_data *evt_find_given(const evtok_options *options, const char *name) {
    for (int64_t i = 0; i < options->n_data; i++) {
        if (options->data[i].source && strcmp(options->data[i].source, name) == 0)
            return &options->data[i];
    }
    return NULL;
}

static void *make(const planner *self, size_t count, size_t size) {
    return evt_arena_alloc(self->ctx, &self->layouts->arena, count, size);
}

static evtok_status add_use(planner *self, size_t *index, evt_name column, evt_purpose purpose) {
    *index = self->layout->n_uses++;
    evt_use *use = &self->layout->uses[*index];
    *use = (evt_use){.column = column, .purpose = purpose};
    return evt_resolve(self->ctx, &use->term, &self->resolver, column);
}

/* ---- Shaping ---- */

static bool is_missing_value(const evt_source *source, evt_str value) {
    for (size_t i = 0; i < source->n_missing; i++) {
        if (evt_str_equal(evt_str_trim(source->missing[i]), evt_str_trim(value))) return true;
    }
    return value.size == 0;
}

static evtok_status plan_filter(planner *self, evt_filter *filter, const evt_condition *condition) {
    const evt_source *source = self->layout->source;
    filter->negated = condition->negated;
    filter->of_ids = evt_is_entity_column(source, condition->column.name);
    for (size_t i = 0; i < condition->n_values; i++) {
        evt_str value = condition->values[i];
        bool missing = !filter->of_ids && is_missing_value(source, value);
        if (self->layout->normalize)
            EVT_TRY(evt_normalize_one(self->ctx, &value, &self->layouts->arena));
        if (missing || value.size == 0) {
            filter->lists_missing = true;
            continue;
        }
        evt_str key = {0};
        uint32_t index;
        EVT_TRY(evt_key_extend(self->ctx, &key, evt_entity_of_text(value), &self->layouts->arena));
        EVT_TRY(evt_table_add(self->ctx, &filter->keys, key, &index));
    }
    return evt_resolve(self->ctx, &filter->term, &self->resolver, condition->column);
}

static evtok_status begin_layout(planner *self, const evt_source *source, size_t n_uses) {
    evt_layout *layout = self->layout;
    layout->source = source;
    layout->row_bits = EVT_ROW_BITS;
    layout->normalize = self->setting->normalize;
    self->resolver =
        (evt_resolver){.spec = self->layouts->spec,
                       .source = source,
                       .arena = &self->layouts->arena,
                       .in_memory = evt_find_given(self->setting->options, source->name) != NULL};
    layout->uses = make(self, n_uses, sizeof *layout->uses);
    layout->joins = make(self, source->n_lookups, sizeof *layout->joins);
    layout->filters = make(self, source->n_conditions, sizeof *layout->filters);
    return layout->uses && layout->joins && layout->filters ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* Plan the conditions of `where`, and then store the list of inputs, which is complete only now. */
static evtok_status end_layout(planner *self) {
    evt_layout *layout = self->layout;
    for (size_t i = 0; i < layout->source->n_conditions; i++)
        EVT_TRY(plan_filter(self, &layout->filters[i], &layout->source->conditions[i]));
    for (size_t i = 0; i < layout->source->n_lists; i++)
        EVT_TRY(EVT_APPEND(self->ctx, self->resolver.inputs, layout->source->lists[i].name));
    const evt_buffer *inputs = &self->resolver.inputs.bytes;
    if (inputs->size == 0) {
        return evt_spec_fail(self->ctx, self->layouts->spec, layout->source->node->line,
                             "the source '%s' reads no column", layout->source->name);
    }
    void *kept = make(self, inputs->size, 1);
    if (!kept) return EVTOK_NO_MEMORY;
    layout->inputs = memcpy(kept, inputs->data, inputs->size);
    layout->n_inputs = inputs->size / sizeof(evt_name);
    return EVTOK_OK;
}

const evt_exploded *evt_list_around(const evt_layout *layout, size_t input) {
    const evt_source *source = layout->source;
    if (!evt_is_list_input(layout, input))
        return evt_list_behind(source, layout->inputs[input].name);
    return source->lists[input - evt_list_input(layout, source->lists)].outer;
}

static evtok_status plan_table_uses(planner *self, const evt_lookup *lookup) {
    size_t use;
    EVT_TRY(begin_layout(self, lookup->table, lookup->n_keys + lookup->n_takes));
    for (size_t i = 0; i < lookup->n_keys; i++)
        EVT_TRY(add_use(self, &use, lookup->keys[i].there, EVT_AS_ID));
    for (size_t i = 0; i < lookup->n_takes; i++) {
        bool several = lookup == self->layouts->spec->parents && i > 0;
        EVT_TRY(add_use(self, &use, lookup->takes[i].there, several ? EVT_AS_VALUES : EVT_AS_TEXT));
    }
    return end_layout(self);
}

static evtok_status plan_table(const planner *owner, evt_join *join, const evt_lookup *lookup) {
    planner self = {owner->ctx, owner->layouts, owner->setting,
                    .layout = make(owner, 1, sizeof(evt_layout))};
    join->kinds = make(owner, lookup->n_takes, sizeof *join->kinds);
    if (!self.layout || !join->kinds) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < lookup->n_takes; i++)
        join->kinds[i] = EVT_KIND_NULL;
    join->lookup = lookup;
    join->table = self.layout;
    evtok_status status = plan_table_uses(&self, lookup);
    evt_buffer_free(&self.resolver.inputs.bytes);
    return status;
}

static bool has_column(const struct ArrowSchema *schema, const char *name) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        const char *other = schema->children[i]->name;
        if (other && strcmp(other, name) == 0) return true;
    }
    return false;
}

/* A build always joins. Serving joins only if it is given both tables and the source's table lacks
 * a column that the lookup takes. Having the lookup's table is not enough, since that may have been
 * given as a source of its own. */
static evtok_status decide_join(const planner *self, bool *needed, const evt_lookup *lookup) {
    const evtok_options *options = self->setting->options;
    *needed = !self->setting->given_only;
    if (*needed || !evt_find_given(options, lookup->table->name)) return EVTOK_OK;
    const evtok_data *data = evt_find_given(options, self->layout->source->name);
    if (!data || !data->stream || !data->stream->release) return EVTOK_OK;
    struct ArrowSchema schema;
    EVT_TRY(evt_stream_schema(self->ctx, data->stream, &schema, data->source));
    for (size_t i = 0; i < lookup->n_takes; i++)
        *needed |= !has_column(&schema, lookup->takes[i].here.name);
    evt_schema_release(&schema);
    return EVTOK_OK;
}

const evt_source *evt_absent_lookup(const evt_layout *layout, const char *column) {
    for (size_t i = 0; i < layout->source->n_lookups; i++) {
        const evt_lookup *lookup = &layout->source->lookups[i];
        for (size_t take = 0; !layout->joins[i].lookup && take < lookup->n_takes; take++) {
            if (strcmp(lookup->takes[take].here.name, column) == 0) return lookup->table;
        }
    }
    return NULL;
}

/* A lookup's keys can name what the lookups before it take. */
static evtok_status plan_joins(planner *self) {
    const evt_source *source = self->layout->source;
    for (size_t i = 0; i < source->n_lookups; i++) {
        const evt_lookup *lookup = &source->lookups[i];
        evt_join *join = &self->layout->joins[i];
        bool needed;
        EVT_TRY(decide_join(self, &needed, lookup));
        if (!needed) continue;
        EVT_TRY(plan_table(self, join, lookup));
        join->keys = make(self, lookup->n_keys, sizeof *join->keys);
        if (!join->keys) return EVTOK_NO_MEMORY;
        for (size_t key = 0; key < lookup->n_keys; key++)
            EVT_TRY(
                evt_resolve(self->ctx, &join->keys[key], &self->resolver, lookup->keys[key].here));
        self->resolver.lookups |= UINT64_C(1) << i;
    }
    return EVTOK_OK;
}

/* ---- Slots ---- */

static size_t find_or_add_dictionary(const planner *self, const char *name, bool groups,
                                     bool may_fill) {
    evt_layouts *layouts = self->layouts;
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        const evt_dictionary *known = &layouts->dictionaries[i];
        if (known->groups == groups && known->may_fill == may_fill &&
            strcmp(known->name, name) == 0)
            return i;
    }
    const evt_table *frozen =
        groups || layouts->spec->output.long_layout ? NULL : self->setting->frozen;
    layouts->dictionaries[layouts->n_dictionaries] =
        (evt_dictionary){.name = name,
                         .groups = groups,
                         .may_fill = may_fill,
                         .frozen = frozen,
                         .lock = PTHREAD_RWLOCK_INITIALIZER};
    return layouts->n_dictionaries++;
}

static size_t dictionary_for(const planner *self, const evt_declared *declared) {
    const evt_role_rule *rule = &self->layouts->spec->scheme->roles[declared->role];
    if (rule->dictionary)
        return find_or_add_dictionary(self, rule->dictionary, false, rule->may_be_carried);
    return find_or_add_dictionary(self, declared->column.name, declared->by.name != NULL,
                                  rule->may_be_carried);
}

static evtok_status add_slot(planner *self, const evt_slot **out, const evt_declared *declared,
                             evt_name column, evt_purpose purpose) {
    evt_slot *slot = &self->layout->slots[self->layout->n_stored++];
    bool coded = declared->coded && !self->setting->plain_texts;
    *slot = (evt_slot){.declared = declared, .purpose = coded ? EVT_AS_CATEGORY : purpose};
    /* Several values never enter their dictionary, which only says under whose name they count. */
    if (slot->purpose == EVT_AS_CATEGORY || purpose == EVT_AS_LEAVES || purpose == EVT_AS_VALUES) {
        slot->dictionary = dictionary_for(self, declared);
        self->layouts->dictionaries[slot->dictionary].names |= declared->role == EVT_PART_CLASS;
    }
    *out = slot;
    slot->use = self->layout->time_use;
    if (purpose == EVT_AS_SECONDS || declared->role == EVT_RUN) return EVTOK_OK;
    bool number = declared->role == EVT_NUMERIC || declared->role == EVT_SIGNED;
    EVT_TRY(add_use(self, &slot->use, column,
                    purpose == EVT_AS_LEAVES && number ? EVT_AS_NUMBER : purpose));
    /* A long source's `value` keeps "<0.01" whole, as a word. */
    self->layout->uses[slot->use].takes_marks =
        self->layout->normalize && purpose == EVT_AS_NUMBER && declared->role != EVT_PART_VALUE;
    return EVTOK_OK;
}

static evt_cell_kind cell_kind_of(evt_purpose purpose) {
    if (purpose == EVT_AS_CATEGORY) return EVT_CODES;
    return evt_purpose_is_text(purpose) || purpose == EVT_AS_LEAVES ? EVT_TEXTS : EVT_WORDS;
}

static bool may_be_carried(const planner *self, const evt_slot *slot) {
    const evt_dictionary *dictionary = &self->layouts->dictionaries[slot->dictionary];
    return slot->purpose == EVT_AS_CATEGORY && !dictionary->frozen && dictionary->may_fill &&
           !self->setting->given_only;
}

static evtok_status shape_blocks(const planner *self) {
    evt_layout *layout = self->layout;
    size_t n_columns = EVT_FIRST_FIELD + layout->n_stored;
    if (layout->source->seq.name) layout->seq_column = (uint32_t)n_columns++;
    if (layout->source->n_unique > 0) layout->key_column = (uint32_t)n_columns;
    n_columns += layout->key_column ? 2 : 0;
    evt_cell_kind *kinds = make(self, n_columns + layout->n_stored, sizeof *kinds);
    if (!kinds) return EVTOK_NO_MEMORY;
    for (size_t column = EVT_FIRST_FIELD + layout->n_stored; column < n_columns; column++)
        kinds[column] = EVT_WORDS;
    for (uint32_t i = 0; i < layout->n_stored; i++) {
        layout->slots[i].column = EVT_FIRST_FIELD + i;
        kinds[EVT_FIRST_FIELD + i] = cell_kind_of(layout->slots[i].purpose);
    }
    evt_block_shape *shape = &self->layouts->shapes[layout->index];
    *shape = evt_block_shape_of(layout->index, kinds, n_columns);
    layout->shape = shape;
    for (evt_slot *slot = layout->slots; slot < layout->slots + layout->n_stored; slot++) {
        if (!may_be_carried(self, slot)) continue;
        slot->carried = evt_block_shape_carry(shape, kinds);
        self->layouts->dictionaries[slot->dictionary].shared_size =
            &self->layouts->dictionaries_size;
    }
    return EVTOK_OK;
}

static evtok_status plan_slots(planner *self) {
    evt_layout *layout = self->layout;
    const evt_declared *declared = layout->source->declared;
    layout->n_slots = layout->source->n_declared;
    layout->slots = make(self, SLOTS_PER_COLUMN * layout->n_slots, sizeof *layout->slots);
    if (!layout->slots) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < layout->n_slots; i++) {
        const evt_slot *slot;
        evt_purpose purpose = self->layouts->spec->scheme->roles[declared[i].role].purpose;
        if (declared[i].several) purpose = EVT_AS_VALUES;
        EVT_TRY(add_slot(self, &slot, &declared[i], declared[i].column, purpose));
    }
    for (size_t i = 0; i < layout->n_slots; i++) {
        evt_slot *slot = &layout->slots[i];
        if (declared[i].by.name)
            EVT_TRY(add_slot(self, &slot->by, &declared[i], declared[i].by, EVT_AS_CATEGORY));
        /* The long layout writes a number as its file wrote it, so the text must be kept too. */
        bool spelled = self->layouts->spec->output.long_layout && declared[i].role == EVT_NUMERIC;
        if (!spelled && declared[i].role != EVT_PART_VALUE) continue;
        EVT_TRY(add_slot(self, &slot->as_text, &declared[i], declared[i].column, EVT_AS_TEXT));
    }
    return shape_blocks(self);
}

static evtok_status plan_order(planner *self, const evt_source *source) {
    evt_layout *layout = self->layout;
    if (source->seq.name) EVT_TRY(add_use(self, &layout->seq_use, source->seq, EVT_AS_INDEX));
    layout->unique = make(self, source->n_unique, sizeof *layout->unique);
    if (!layout->unique) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < source->n_unique; i++)
        EVT_TRY(evt_resolve(self->ctx, &layout->unique[i], &self->resolver, source->unique[i]));
    return EVTOK_OK;
}

static evtok_status plan_static(planner *self, const evt_source *source) {
    evt_layout *layout = self->layout;
    evt_static_rule rule = evt_static_rule_for(source, self->layouts->spec, self->setting->kept);
    layout->all_static = rule.all;
    if (rule.n_names == 0) return EVTOK_OK;
    /* Slots are in the order of their roles, so a class or a code comes before a text. */
    evt_role first = layout->n_slots > 0 ? layout->slots[0].declared->role : EVT_ROLES;
    if (first <= EVT_PART_TEXT) layout->static_slot = layout->slots;
    for (size_t i = 0; i < rule.n_names; i++) {
        evt_str name = rule.names[i].text;
        uint32_t index;
        /* With no column of classes, the source's name is the class of every row. */
        layout->all_static |= first >= EVT_PART_TEXT && evt_str_is(name, source->name);
        if (layout->normalize) EVT_TRY(evt_normalize_one(self->ctx, &name, &self->layouts->arena));
        EVT_TRY(evt_table_add(self->ctx, &layout->static_names, name, &index));
    }
    return EVTOK_OK;
}

static evtok_status plan_source(planner *self, const evt_source *source) {
    evt_layout *layout = self->layout;
    EVT_TRY(begin_layout(self, source, SLOTS_PER_COLUMN * source->n_declared + 3));
    layout->exact_times = evt_takes_role(self->layouts->spec->scheme, EVT_SECONDS);
    layout->takes_lists = self->layouts->spec->scheme->roles[EVT_CATEGORICAL].may_be_several;
    EVT_TRY(plan_joins(self));
    EVT_TRY(add_use(self, &layout->entity_use, source->entity, EVT_AS_ID));
    if (source->time.name) EVT_TRY(add_use(self, &layout->time_use, source->time, EVT_AS_TIME));
    EVT_TRY(plan_order(self, source));
    EVT_TRY(plan_slots(self));
    EVT_TRY(plan_static(self, source));
    return end_layout(self);
}

static evtok_status plan_parents(const planner *self) {
    const evt_lookup *lookup = self->layouts->spec->parents;
    if (!lookup) return EVTOK_OK;
    if (self->setting->given_only && !evt_find_given(self->setting->options, lookup->table->name))
        return EVTOK_OK;
    evt_join *join = &self->layouts->parents;
    join->hierarchy = make(self, 1, sizeof *join->hierarchy);
    return join->hierarchy ? plan_table(self, join, lookup) : EVTOK_NO_MEMORY;
}

evtok_status evt_layouts_make(evt_context *ctx, evt_layouts *layouts,
                              const evt_layout_setting *setting) {
    const evtok_spec *spec = setting->spec;
    size_t declared = 0;
    for (size_t i = 0; i < spec->n_sources; i++)
        declared += spec->sources[i].n_declared;
    layouts->spec = spec;
    planner self = {.ctx = ctx, .layouts = layouts, .setting = setting};
    layouts->sources = make(&self, spec->n_sources, sizeof(evt_layout));
    layouts->dictionaries = make(&self, declared + EVT_ROLES, sizeof(evt_dictionary));
    layouts->shapes = make(&self, spec->n_sources, sizeof(evt_block_shape));
    if (!layouts->sources || !layouts->dictionaries || !layouts->shapes) return EVTOK_NO_MEMORY;
    for (evt_role role = 0; role < EVT_ROLES; role++) {
        const char *name = spec->scheme->roles[role].dictionary;
        if (!name) continue;
        layouts->shared[role] =
            &layouts->dictionaries[find_or_add_dictionary(&self, name, false, false)];
        layouts->shared[role]->names = true;
    }
    for (size_t i = 0; i < spec->n_sources; i++) {
        self.layout = &layouts->sources[i];
        self.layout->index = (uint16_t)i;
        evtok_status status = plan_source(&self, &spec->sources[i]);
        evt_buffer_free(&self.resolver.inputs.bytes);
        EVT_TRY(status);
    }
    for (size_t i = 0; i < layouts->n_dictionaries; i++)
        layouts->dictionaries[i].n_sharing = layouts->n_dictionaries;
    EVT_TRY(plan_parents(&self));
    if (!spec->splits.table || setting->given_only) return EVTOK_OK;
    return plan_table(&self, &layouts->splits, spec->splits.table);
}

bool evt_layouts_have_texts(const evt_layouts *layouts) {
    const evtok_spec *spec = layouts->spec;
    return evt_spec_has_role(spec, EVT_TEXTUAL) || evt_spec_has_role(spec, EVT_PART_TEXT) ||
           evt_spec_has_role(spec, EVT_PART_WORD) || evt_spec_has_role(spec, EVT_PART_VALUE);
}

bool evt_may_list_values(const evt_layout *layout, const char *column) {
    for (size_t i = 0; layout->takes_lists && i < layout->source->n_declared; i++) {
        const evt_declared *declared = &layout->source->declared[i];
        if (strcmp(declared->column.name, column) == 0)
            return declared->role == EVT_CATEGORICAL && !declared->several;
    }
    return false;
}

static void free_layout(evt_layout *layout);

static void free_join(evt_join *join) {
    if (join->table) free_layout(join->table);
    if (join->hierarchy) evt_hierarchy_free(join->hierarchy);
    evt_table_free(&join->rows);
    evt_buffer_free(&join->cells);
    evt_arena_free(&join->texts);
}

static void free_layout(evt_layout *layout) {
    for (size_t i = 0; layout->joins && i < layout->source->n_lookups; i++)
        free_join(&layout->joins[i]);
    for (size_t i = 0; layout->filters && i < layout->source->n_conditions; i++)
        evt_table_free(&layout->filters[i].keys);
    evt_table_free(&layout->static_names);
}

void evt_layouts_free(evt_layouts *layouts) {
    for (size_t i = 0; layouts->sources && i < layouts->spec->n_sources; i++)
        free_layout(&layouts->sources[i]);
    free_join(&layouts->splits);
    free_join(&layouts->parents);
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        evt_table_free(&layouts->dictionaries[i].values);
        pthread_rwlock_destroy(&layouts->dictionaries[i].lock);
    }
    evt_arena_free(&layouts->arena);
    *layouts = (evt_layouts){0};
}
