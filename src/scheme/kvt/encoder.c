#include "scheme/kvt/encoder.h"

#include <stdlib.h>

/* Bytes of rows for each token, for each event, and for each history with its offsets. */
#define TOKEN_SIZE 12
#define EVENT_SIZE 16
#define HISTORY_SIZE 72
#define LONG_ROW_SIZE 120

static evtok_status map_dictionaries(evt_context *ctx, evt_kvt_encoder *self,
                                     const evt_layouts *layouts) {
    self->ids_by_code = (const int32_t **)evt_arena_alloc(ctx, &self->arena,
                                                          layouts->n_dictionaries, sizeof(void *));
    if (!self->ids_by_code) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        const evt_dictionary *dictionary = &layouts->dictionaries[i];
        self->ids_by_code[i] = self->model->ids_by_code;
        if (dictionary->frozen || dictionary->groups) continue;
        size_t n_codes = evt_dictionary_codes(dictionary);
        int32_t *ids = evt_arena_alloc(ctx, &self->arena, n_codes, sizeof *ids);
        if (!ids) return EVTOK_NO_MEMORY;
        for (size_t code = 0; code < n_codes; code++)
            ids[code] = evt_kvt_cell_id(self->model, evt_dictionary_value(dictionary, code));
        ids[EVT_CODE_UNSEEN] = EVT_KVT_UNK;
        self->ids_by_code[i] = ids;
    }
    return EVTOK_OK;
}

static evtok_status start_step(evt_context *ctx, evt_kvt_step *step, const evt_kvt_encoder *self,
                               evt_kvt_step_kind kind, const evt_slot *slot, const char *name) {
    if (!name) return EVTOK_NO_MEMORY;
    *step = (evt_kvt_step){kind, slot->column, slot, evt_str_of(name), .key_id = EVT_KVT_UNK};
    step->key = evt_table_find(&self->model->keys, step->name);
    if (step->key != EVT_ABSENT) {
        step->key_id = EVT_KVT_FIRST_KEY + (int32_t)step->key;
        step->cuts = self->model->key_facts[step->key].cuts;
        step->listed = self->model->key_facts[step->key].low_cardinality;
    }
    if (step->key != EVT_ABSENT || self->compat) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "the tokenizer has no key '%s'; fit a new one", name);
}

static evtok_status add_milestone(evt_context *ctx, evt_kvt_encoder *self, evt_kvt_program *program,
                                  const evt_slot *slot) {
    evt_kvt_step *step = &program->milestones[program->n_milestones++];
    EVT_TRY(start_step(ctx, step, self, EVT_KVT_MILESTONE, slot, EVT_KVT_MILESTONE_KEY));
    step->value = evt_kvt_value_id(self->model, evt_str_of(slot->declared->column.name));
    return EVTOK_OK;
}

static evtok_status map_groups(evt_context *ctx, evt_kvt_encoder *self, evt_kvt_step *step) {
    const evt_dictionary *dictionary = &self->layouts->dictionaries[step->slot->by->dictionary];
    size_t n_codes = evt_dictionary_codes(dictionary);
    step->cuts_by_code = evt_arena_alloc(ctx, &self->arena, n_codes, sizeof *step->cuts_by_code);
    if (!step->cuts_by_code) return EVTOK_NO_MEMORY;
    for (size_t code = 0; step->key != EVT_ABSENT && code < n_codes; code++) {
        const evt_kvt_key *key = &self->model->key_facts[step->key];
        uint32_t group = evt_table_find(&key->groups, evt_dictionary_value(dictionary, code));
        if (group != EVT_ABSENT) step->cuts_by_code[code] = key->group_cuts[group];
    }
    if (!self->model->groups_fall_back) step->cuts = NULL;
    return EVTOK_OK;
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
    EVT_TRY(start_step(ctx, step, self, kinds[role], slot, name));
    if (role == EVT_CATEGORICAL) step->ids_by_code = self->ids_by_code[slot->dictionary];
    if (slot->by) EVT_TRY(map_groups(ctx, self, step));
    if (slot->declared->several || (role == EVT_TEXTUAL && !step->listed && self->model->bpe)) {
        step->kind = role == EVT_TEXTUAL ? EVT_KVT_LONG_TEXT : EVT_KVT_SEVERAL;
        program->varies = true;
        self->has_positions = true;
    }
    if (role != EVT_SIGNED) return EVTOK_OK;
    const char *sign = evt_arena_printf(ctx, &self->arena, "%s" EVT_KVT_SIGN_SUFFIX, name);
    return start_step(ctx, &program->steps[program->n_steps++], self, EVT_KVT_SIGN, slot, sign);
}

/* By name, which is also the order of the ids that a first fit gives. */
static int compare_steps(const void *a, const void *b) {
    return evt_str_compare(((const evt_kvt_step *)a)->name, ((const evt_kvt_step *)b)->name);
}

static evtok_status make_program(evt_context *ctx, evt_kvt_encoder *self, const evtok_spec *kept,
                                 const evt_layout *layout) {
    evt_kvt_program *program = &self->programs[layout->index];
    program->varies = program->skip_missing = layout->source->skip_missing;
    program->source = evt_event_source_index(kept, layout->source->name);
    program->steps = evt_arena_alloc(ctx, &self->arena, 2 * layout->n_slots, sizeof(evt_kvt_step));
    program->milestones = evt_arena_alloc(ctx, &self->arena, layout->n_slots, sizeof(evt_kvt_step));
    if (!program->steps || !program->milestones) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < layout->n_slots; i++)
        EVT_TRY(add_steps(ctx, self, program, &layout->slots[i]));
    qsort(program->steps, program->n_steps, sizeof(evt_kvt_step), compare_steps);
    program->key_ids = evt_arena_alloc(ctx, &self->arena, program->n_steps, sizeof(int32_t));
    if (!program->key_ids) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < program->n_steps; i++)
        program->key_ids[i] = program->steps[i].key_id;
    return EVTOK_OK;
}

static const evt_kvt_program *find_sole_program(const evt_kvt_encoder *self) {
    const evt_kvt_program *found = NULL;
    for (size_t i = 0; i < self->layouts->spec->n_sources; i++) {
        if (self->layouts->sources[i].source->profile) continue;
        if (found) return NULL;
        found = &self->programs[i];
    }
    return found && !found->varies && found->n_steps > 0 ? found : NULL;
}

/* fastpragma numbers events by their rows, which only a table in memory has whatever its files.
 * Each source goes on from the last, or its loader would fuse neighbours with one number. */
static evtok_status number_by_rows(evt_context *ctx, evt_kvt_encoder *self,
                                   const evt_encoder_setting *setting) {
    if (setting->file_set->n_given == 0) return EVTOK_OK;
    for (size_t i = 0; i < setting->file_set->n_files; i++) {
        const evt_file *file = &setting->file_set->files[i];
        if (!file->given || file->layout->source->n_lists > 0) return EVTOK_OK;
    }
    const evtok_spec *spec = self->layouts->spec;
    self->first_rows = evt_arena_alloc(ctx, &self->arena, spec->n_sources, sizeof(int64_t));
    if (!self->first_rows) return EVTOK_NO_MEMORY;
    int64_t rows = 0;
    for (size_t i = 0; i < spec->n_sources; i++) {
        self->first_rows[i] = rows;
        rows += spec->sources[i].profile ? 0 : setting->row_counter->sources[i].read;
    }
    return EVTOK_OK;
}

static evtok_status set_up_long_layout(evt_context *ctx, evt_kvt_encoder *self,
                                       const evt_encoder_setting *setting) {
    self->n_shards = setting->n_shards;
    for (size_t i = 1; i < self->layouts->spec->n_sources; i++) {
        const evt_kvt_program *last = &self->programs[i - 1];
        self->programs[i].first_field = last->first_field + last->n_steps + last->n_milestones;
    }
    self->history_schema = evt_arena_alloc(ctx, &self->arena, 1, sizeof *self->history_schema);
    if (!self->history_schema) return EVTOK_NO_MEMORY;
    evt_tokenizer_schema(setting->tokenizer, setting->file_set->id_type, self->history_schema);
    return self->compat ? number_by_rows(ctx, self, setting) : EVTOK_OK;
}

static evtok_status set_up(evt_context *ctx, evt_kvt_encoder *self, const evtok_spec *kept,
                           size_t n_workers) {
    const evt_layouts *layouts = self->layouts;
    self->workspaces = evt_arena_alloc(ctx, &self->arena, n_workers, sizeof *self->workspaces);
    if (!self->workspaces) return EVTOK_NO_MEMORY;
    self->n_workspaces = n_workers;
    for (evt_sign sign = 0; sign < EVT_SIGNS; sign++)
        self->signs[sign] = evt_kvt_value_id(self->model, evt_str_of(evt_kvt_sign_label(sign)));
    EVT_TRY(map_dictionaries(ctx, self, layouts));
    size_t n_sources = layouts->spec->n_sources;
    self->programs = evt_arena_alloc(ctx, &self->arena, n_sources, sizeof *self->programs);
    if (!self->programs) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_sources; i++)
        EVT_TRY(make_program(ctx, self, kept, &layouts->sources[i]));
    self->sole_program = find_sole_program(self);
    return EVTOK_OK;
}

evtok_status evt_kvt_encoder_new(evt_context *ctx, void **out, const evt_encoder_setting *setting) {
    const evtok_tokenizer *tokenizer = setting->tokenizer;
    evt_kvt_encoder *self = *out = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    *self = (evt_kvt_encoder){.model = tokenizer->model,
                              .layouts = setting->layouts,
                              .compat = tokenizer->any_sources,
                              .n_counted_fields = tokenizer->n_fields};
    EVT_TRY(set_up(ctx, self, tokenizer->spec, setting->n_workers));
    return self->layouts->spec->output.long_layout ? set_up_long_layout(ctx, self, setting)
                                                   : EVTOK_OK;
}

void evt_kvt_workspace_release(evt_kvt_workspace *space) {
    evt_buffer_free(&space->ids.bytes);
    evt_buffer_free(&space->sizes);
    evt_rows_free(&space->histories);
}

void evt_kvt_encoder_free(void *state) {
    evt_kvt_encoder *self = state;
    for (size_t i = 0; i < self->n_workspaces; i++) {
        evt_kvt_workspace *space = &self->workspaces[i];
        evt_kvt_workspace_release(space);
        evt_bpe_encoder_free(space->bpe);
        evt_buffer_free(&space->spans);
        evt_buffer_free(&space->pieces.bytes);
    }
    evt_arena_free(&self->arena);
    evt_free(self);
}

size_t evt_kvt_expansion(const evtok_tokenizer *tokenizer, const evt_layouts *layouts) {
    /* A trained model takes a token for every two bytes of text or fewer. */
    const evtok_bpe *bpe = ((const evt_kvt_model *)tokenizer->model)->bpe;
    size_t most = !bpe ? 1 : evtok_bpe_size(bpe) < 1024 ? TOKEN_SIZE : TOKEN_SIZE / 2;
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        size_t tokens = layout->n_slots;
        for (size_t s = 0; s < layout->n_slots; s++) {
            tokens += layout->slots[s].declared->role == EVT_SIGNED;
            /* Each of several values takes two bytes or more. */
            if (layout->slots[s].declared->several) most = evt_max(most, TOKEN_SIZE / 2);
        }
        size_t token_size = TOKEN_SIZE + (layout->source->profile ? sizeof(int64_t) : 0);
        size_t size = tokens * token_size + EVENT_SIZE + HISTORY_SIZE;
        most = evt_max(most, (size + layout->shape->row_size - 1) / layout->shape->row_size);
    }
    return layouts->spec->output.long_layout ? most * LONG_ROW_SIZE / TOKEN_SIZE : most;
}
