/* An encoder's programs, restated for a GPU. */
#include "scheme/kvt/encoder.h"

_Static_assert(EVT_SIGNS == EVT_COUNT_OF((evt_device_vocabulary){0}.signs), "an id for each sign");

static size_t count_codes(const evt_kvt_encoder *self, const evt_slot *slot) {
    return evt_dictionary_codes(&self->layouts->dictionaries[slot->dictionary]);
}

static evt_device_step restate(const evt_kvt_encoder *self, const evt_kvt_step *step) {
    const evt_kvt_model *model = self->model;
    evt_device_step out = {EVT_DEVICE_SKIP, .column = step->column};
    if (step->kind == EVT_KVT_CATEGORY) {
        out.kind = EVT_DEVICE_LOOK_UP;
        out.ids = step->ids_by_code;
        out.n_ids = out.ids == model->ids_by_code ? EVT_FIRST_CODE + (size_t)model->strings.count
                                                  : count_codes(self, step->slot);
    } else if (step->kind == EVT_KVT_SIGN) {
        out.kind = EVT_DEVICE_SIGN;
    } else if (step->kind == EVT_KVT_NUMBER || step->kind == EVT_KVT_MAGNITUDE) {
        out.kind = step->kind == EVT_KVT_NUMBER ? EVT_DEVICE_NUMBER : EVT_DEVICE_MAGNITUDE;
        out.cuts = (evt_sorted){step->cuts, step->cuts ? model->num_buckets - 1 : 0};
        if (!step->cuts_by_code) return out;
        out.group_column = step->slot->by->column;
        out.group_cuts = step->cuts_by_code;
        out.n_groups = count_codes(self, step->slot->by);
    }
    return out;
}

evtok_status evt_kvt_program_device(evt_context *ctx, evt_device_program *program, evt_arena *arena,
                                    const void *state) {
    const evt_kvt_encoder *self = state;
    const evt_kvt_model *model = self->model;
    program->vocabulary =
        (evt_device_vocabulary){model->num_buckets, model->first_bucket, model->hash_offset,
                                model->n_hashes, .missing_code = EVT_CODE_MISSING};
    memcpy(program->vocabulary.signs, self->signs, sizeof self->signs);

    const evtok_spec *spec = self->layouts->spec;
    for (size_t i = 0; i < spec->n_sources; i++) {
        const evt_kvt_program *own = &self->programs[i];
        evt_device_step *steps = evt_arena_alloc(ctx, arena, own->n_steps, sizeof *steps);
        if (!steps) return EVTOK_NO_MEMORY;
        for (size_t s = 0; s < own->n_steps; s++)
            steps[s] = restate(self, &own->steps[s]);
        program->sources[i].steps = steps;
        program->sources[i].n_steps = own->n_steps;
        /* The CPU places a profile's milestones, leaves out missing cells, and spells values. */
        program->sources[i].returns_fields =
            spec->sources[i].profile || own->skip_missing || spec->output.long_layout;
    }
    return EVTOK_OK;
}
