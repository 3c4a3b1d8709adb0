#include "scheme/kvt/encoder.h"

#include <stdlib.h>

/* Bytes of rows for each token, for each event, and for each history with its offsets. */
#define TOKEN_SIZE 12
#define EVENT_SIZE 16
#define HISTORY_SIZE 72

static evtok_status map_dictionaries(evt_context *ctx, evt_kvt_encoder *self,
                                     const evt_layouts *layouts) {
    self->ids_by_code = (const int32_t **)evt_arena_alloc(ctx, &self->arena,
                                                          layouts->n_dictionaries, sizeof(void *));
    if (!self->ids_by_code) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        const evt_dictionary *dictionary = &layouts->dictionaries[i];
        self->ids_by_code[i] = self->model->ids_by_code;
        if (dictionary->frozen) continue;
        size_t n_codes = evt_dictionary_codes(dictionary);
        int32_t *ids = evt_arena_alloc(ctx, &self->arena, n_codes, sizeof *ids);
        if (!ids) return EVTOK_NO_MEMORY;
        for (size_t code = 0; code < n_codes; code++)
            ids[code] = evt_kvt_value_id(self->model, evt_dictionary_value(dictionary, code));
        self->ids_by_code[i] = ids;
    }
    return EVTOK_OK;
}

static evtok_status find_key(evt_context *ctx, uint32_t *key, const evt_kvt_model *model,
                             const char *name) {
    if (!name) return EVTOK_NO_MEMORY;
    *key = evt_table_find(&model->keys, evt_str_of(name));
    if (*key != EVT_ABSENT) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "the tokenizer has no key '%s'; fit a new one", name);
}

static evtok_status add_milestone(evt_context *ctx, evt_kvt_encoder *self, evt_kvt_program *program,
                                  const evt_slot *slot) {
    evt_kvt_step *step = &program->milestones[program->n_milestones++];
    *step = (evt_kvt_step){.kind = EVT_KVT_MILESTONE, .offset = slot->offset};
    step->value = evt_kvt_value_id(self->model, evt_str_of(slot->declared->column.name));
    return find_key(ctx, &step->key, self->model, EVT_KVT_MILESTONE_KEY);
}

static evtok_status add_steps(evt_context *ctx, evt_kvt_encoder *self, evt_kvt_program *program,
                              const evt_slot *slot) {
    static const evt_kvt_step_kind kinds[] = {[EVT_CATEGORICAL] = EVT_KVT_CATEGORY,
                                              [EVT_NUMERIC] = EVT_KVT_NUMBER,
                                              [EVT_SIGNED] = EVT_KVT_MAGNITUDE,
                                              [EVT_TEXTUAL] = EVT_KVT_SHORT_TEXT};
    evt_role role = slot->declared->role;
    const char *name = slot->declared->column.name;
    if (role == EVT_MILESTONE) return add_milestone(ctx, self, program, slot);

    evt_kvt_step *step = &program->steps[program->n_steps++];
    *step = (evt_kvt_step){.kind = kinds[role], .offset = slot->offset};
    EVT_TRY(find_key(ctx, &step->key, self->model, name));
    step->cuts = self->model->key_facts[step->key].cuts;
    if (role == EVT_CATEGORICAL) step->ids_by_code = self->ids_by_code[slot->dictionary];
    if (role != EVT_SIGNED) return EVTOK_OK;

    step = &program->steps[program->n_steps++];
    *step = (evt_kvt_step){.kind = EVT_KVT_SIGN, .offset = slot->offset};
    const char *sign = evt_arena_printf(ctx, &self->arena, "%s" EVT_KVT_SIGN_SUFFIX, name);
    return find_key(ctx, &step->key, self->model, sign);
}

static int compare_steps(const void *a, const void *b) {
    uint32_t first = ((const evt_kvt_step *)a)->key, second = ((const evt_kvt_step *)b)->key;
    return (first > second) - (first < second);
}

/* By name, since the data may have fewer sources than the tokenizer, or in another order. */
static int32_t find_source(const evtok_spec *kept, const char *name) {
    int32_t position = 0;
    for (size_t i = 0; i < kept->n_sources && strcmp(kept->sources[i].name, name) != 0; i++)
        position += !kept->sources[i].profile;
    return position;
}

static evtok_status make_program(evt_context *ctx, evt_kvt_encoder *self, const evtok_spec *kept,
                                 const evt_layout *layout) {
    evt_kvt_program *program = &self->programs[layout->index];
    program->source = find_source(kept, layout->source->name);
    program->steps = evt_arena_alloc(ctx, &self->arena, 2 * layout->n_slots, sizeof(evt_kvt_step));
    program->milestones = evt_arena_alloc(ctx, &self->arena, layout->n_slots, sizeof(evt_kvt_step));
    if (!program->steps || !program->milestones) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < layout->n_slots; i++)
        EVT_TRY(add_steps(ctx, self, program, &layout->slots[i]));
    qsort(program->steps, program->n_steps, sizeof(evt_kvt_step), compare_steps);
    return EVTOK_OK;
}

static evtok_status set_up(evt_context *ctx, evt_kvt_encoder *self, const evtok_spec *kept,
                           const evt_layouts *layouts) {
    for (evt_sign sign = 0; sign < EVT_SIGNS; sign++)
        self->signs[sign] = evt_kvt_value_id(self->model, evt_str_of(evt_kvt_sign_label(sign)));
    EVT_TRY(map_dictionaries(ctx, self, layouts));
    size_t n_sources = layouts->spec->n_sources;
    self->programs = evt_arena_alloc(ctx, &self->arena, n_sources, sizeof *self->programs);
    if (!self->programs) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_sources; i++)
        EVT_TRY(make_program(ctx, self, kept, &layouts->sources[i]));
    return EVTOK_OK;
}

evtok_status evt_kvt_encoder_new(evt_context *ctx, void **out, const evtok_tokenizer *tokenizer,
                                 const evt_layouts *layouts, size_t n_workers) {
    (void)n_workers;
    *out = NULL;
    evt_kvt_encoder *self = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    *self = (evt_kvt_encoder){.model = tokenizer->model};
    evtok_status status = set_up(ctx, self, tokenizer->spec, layouts);
    if (status == EVTOK_OK) {
        *out = self;
    } else {
        evt_kvt_encoder_free(self);
    }
    return status;
}

void evt_kvt_encoder_free(void *state) {
    evt_kvt_encoder *self = state;
    if (!self) return;
    evt_arena_free(&self->arena);
    evt_free(self);
}

size_t evt_kvt_expansion(const evtok_tokenizer *tokenizer, const evt_layouts *layouts) {
    (void)tokenizer;
    size_t most = 1;
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        size_t tokens = layout->n_slots;
        for (size_t s = 0; s < layout->n_slots; s++)
            tokens += layout->slots[s].declared->role == EVT_SIGNED;
        size_t token_size = TOKEN_SIZE + (layout->source->profile ? sizeof(int64_t) : 0);
        size_t size = tokens * token_size + EVENT_SIZE + HISTORY_SIZE;
        most = evt_max(most, (size + layout->fixed_size - 1) / layout->fixed_size);
    }
    return most;
}
