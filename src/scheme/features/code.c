#include "scheme/features/code.h"

#include <inttypes.h>
#include <math.h>

#include "text/number.h"

#define GROUP_SHIFT 32

typedef struct {
    evt_context *ctx;
    const evt_features_encoder *encoder;
    evt_features_worker *out;
    const evt_row *row;
    evt_field_counts *field_counts; /* Of its split. */
} coder;

static evt_place place_of(const coder *self, const evt_row *row) {
    return evt_file_set_place(self->encoder->file_set, evt_row_origin(row));
}

static evtok_status add_entry(const coder *self, evt_feature_group group, int32_t field,
                              uint64_t value) {
    evt_keyed *entry = EVT_EXTEND(self->ctx, self->out->entries, 1);
    if (!entry) return EVTOK_NO_MEMORY;
    *entry = (evt_keyed){(uint64_t)group << GROUP_SHIFT | (uint32_t)field, value};
    return EVTOK_OK;
}

static evtok_status add_reference(const coder *self, evt_leaf leaf) {
    int32_t kind = self->encoder->kinds[leaf.name];
    self->field_counts[EVT_COUNTED_REFERENCES].cells++;
    if (kind == EVT_NO_FEATURE) {
        self->field_counts[EVT_COUNTED_REFERENCES].unknown++;
        evt_occurrences_note(&self->out->lost_references[leaf.name], evt_row_origin(self->row),
                             leaf.bytes);
        return EVTOK_OK;
    }
    char *packed =
        evt_buffer_extend(self->ctx, &self->out->references, EVT_LEAF_HEAD + leaf.bytes.size);
    if (!packed) return EVTOK_NO_MEMORY;
    evt_leaf_pack(packed, leaf);
    /* References are an event's first entries, so this is the leaf's position among them. */
    return add_entry(self, EVT_REFERENCES, kind, EVT_N_ITEMS(self->out->entries));
}

/* ---- Attributes ---- */

static evtok_status add_category(const coder *self, evt_leaf leaf, evt_str text) {
    const evt_field_binding *field = &self->encoder->fields[leaf.name];
    int32_t id = field->ids[EVT_CATEGORIES];
    if (id != EVT_NO_FEATURE) {
        const evt_id_map *categories = &self->encoder->model->categories[id];
        int32_t value = evt_id_of(categories, text);
        self->field_counts[field->counts].cells++;
        self->field_counts[field->counts].unknown += value == EVT_NO_FEATURE;
        if (value == EVT_NO_FEATURE) value = categories->unknown;
        if (value != EVT_NO_FEATURE) return add_entry(self, EVT_CATEGORIES, id, (uint64_t)value);
    }
    self->field_counts[EVT_COUNTED_ATTRIBUTES].unknown++;
    evt_occurrences_note(&self->out->lost_attributes[leaf.name], evt_row_origin(self->row), text);
    return EVTOK_OK;
}

static evtok_status add_double(const coder *self, int32_t field, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return add_entry(self, EVT_FLOATS, field, bits);
}

static evtok_status add_integer(const coder *self, evt_leaf leaf, int64_t value) {
    const int32_t *ids = self->encoder->fields[leaf.name].ids;
    if (ids[EVT_INTEGERS] != EVT_NO_FEATURE)
        return add_entry(self, EVT_INTEGERS, ids[EVT_INTEGERS], (uint64_t)value);
    if (ids[EVT_FLOATS] == EVT_NO_FEATURE) {
        char room[EVT_NUMBER_SIZE];
        return add_category(self, leaf, (evt_str){room, evt_format_int64(room, value)});
    }
    double near = (double)value;
    if (near < 0x1p63 && (int64_t)near == value) return add_double(self, ids[EVT_FLOATS], near);
    evt_str name = evt_dictionary_value(self->encoder->layouts->shared[EVT_ATTRIBUTE], leaf.name);
    return EVT_FAIL(
        self->ctx, EVTOK_INVALID,
        "%s: '%.*s' is a float field, which cannot hold %" PRId64
        " exactly; give its integers a name of their own, or list it under `numeric` to round them",
        place_of(self, self->row).text, evt_str_shown(name), name.data, value);
}

/* From 2^53 on, a whole float may have been rounded from another integer. */
static evtok_status add_float(const coder *self, evt_leaf leaf, double value) {
    const evt_field_binding *field = &self->encoder->fields[leaf.name];
    const int32_t *ids = field->ids;
    if (ids[EVT_INTEGERS] != EVT_NO_FEATURE &&
        (ids[EVT_FLOATS] == EVT_NO_FEATURE || field->widened) && fabs(value) < 0x1p53 &&
        value == floor(value))
        return add_entry(self, EVT_INTEGERS, ids[EVT_INTEGERS], (uint64_t)(int64_t)value);
    if (ids[EVT_FLOATS] != EVT_NO_FEATURE) return add_double(self, ids[EVT_FLOATS], value);
    char room[EVT_NUMBER_SIZE];
    return add_category(
        self, leaf,
        leaf.kind == EVT_LEAF_FLOAT ? (evt_str){room, evt_format_double(room, value)} : leaf.bytes);
}

static evtok_status add_attribute(const coder *self, evt_leaf leaf) {
    int64_t integer = 0;
    double number = 0;
    self->field_counts[EVT_COUNTED_ATTRIBUTES].cells++;
    switch (leaf.kind) {
    case EVT_LEAF_INTEGER:
        memcpy(&integer, leaf.bytes.data, sizeof integer);
        return add_integer(self, leaf, integer);
    case EVT_LEAF_PLAIN_INTEGER:
        /* "-0" is the one such cell that its value would not spell again. */
        if (evt_str_is(leaf.bytes, "-0")) return add_float(self, leaf, -0.0);
        evt_parse_int64(leaf.bytes, &integer);
        return add_integer(self, leaf, integer);
    case EVT_LEAF_FLOAT:
        memcpy(&number, leaf.bytes.data, sizeof number);
        return add_float(self, leaf, number);
    case EVT_LEAF_PLAIN_FLOAT:
        evt_parse_double(leaf.bytes, &number);
        return add_float(self, leaf, number);
    default:
        return add_category(self, leaf, leaf.bytes);
    }
}

/* ---- Events ---- */

static evtok_status code_type(const coder *self, int32_t *out) {
    const evt_features_encoder *encoder = self->encoder;
    uint32_t slot = encoder->plans[evt_row_source(self->row)].type;
    uint32_t code = slot ? evt_row_code(self->row, slot) : 0;
    *out = slot ? encoder->types[code] : encoder->source_types[evt_row_source(self->row)];
    self->field_counts[EVT_COUNTED_TYPES].cells++;
    if (*out != EVT_NO_FEATURE) return EVTOK_OK;
    self->field_counts[EVT_COUNTED_TYPES].unknown++;
    *out = encoder->model->types.unknown;
    if (*out != EVT_NO_FEATURE) return EVTOK_OK;
    evt_str name =
        slot ? evt_dictionary_value(encoder->layouts->shared[EVT_TYPE], code)
             : evt_str_of(encoder->layouts->spec->sources[evt_row_source(self->row)].name);
    return EVT_FAIL(self->ctx, EVTOK_INVALID,
                    "%s: the vocabulary has neither the type '%.*s' nor " EVT_UNKNOWN_NAME
                    "; add one of them to " EVT_VOCAB_FILE,
                    place_of(self, self->row).text, evt_str_shown(name), name.data);
}

/* Add an event with the entries so far, ordered by group and field. */
static evtok_status add_event(const coder *self, evt_coded_event head, evt_coded_event **out) {
    evt_segment *segment = &self->out->segment;
    evt_keyed *entries = self->out->entries.data;
    size_t count = EVT_N_ITEMS(self->out->entries), size = evt_event_size_with(count);
    EVT_TRY(evt_sort_keyed(self->ctx, entries, count, &segment->spare));
    evt_coded_event *event = *out = evt_buffer_extend(self->ctx, &segment->records, size);
    if (!event) return EVTOK_NO_MEMORY;
    memset((char *)event + size - 8, 0, 8); /* Its padding may go to a file. */
    *event = head;
    int32_t *fields = (int32_t *)(event->values + count);
    for (size_t i = 0; i < count; i++) {
        event->bounds[(entries[i].key >> GROUP_SHIFT) + 1]++;
        fields[i] = (int32_t)(uint32_t)entries[i].key;
        event->values[i] = entries[i].value;
    }
    for (size_t group = 0; group < EVT_FEATURE_GROUPS; group++)
        event->bounds[group + 1] += event->bounds[group];
    return EVTOK_OK;
}

static size_t counted_split(const evt_run_worker *run, const evt_row *row) {
    const evt_features_encoder *encoder = run->encoder;
    if (!encoder->entity_splits) return run->split;
    size_t split = evt_split_of_event(
        encoder->entity_splits, evt_references_of(encoder->plans, row), encoder->view_kinds[0]);
    return split == EVT_NO_SPLIT ? 0 : split;
}

evtok_status evt_code_event(evt_context *ctx, const evt_run_worker *run, const evt_row *row,
                            uint32_t index, evt_coded_event **out) {
    const evt_event_plan *plans = run->encoder->plans, *plan = &plans[evt_row_source(row)];
    evt_coded_event head = {.seconds = evt_row_number(row, plan->seconds),
                            .seq = plan->seq ? evt_row_int(row, plan->seq) : index,
                            .cause = plan->cause ? evt_row_int(row, plan->cause) : -1,
                            .index = index,
                            .source = (uint16_t)evt_row_source(row),
                            .counted_split = (uint8_t)counted_split(run, row),
                            .fate = EVT_UNPLACED};
    const coder *self =
        &(coder){ctx, run->encoder, run->own, row, evt_counts_in(run, head.counted_split)};
    self->field_counts[EVT_COUNTED_CAUSES].cells++;
    self->field_counts[EVT_COUNTED_CAUSES].missing += head.cause < 0;
    EVT_TRY(code_type(self, &head.type));

    self->out->entries.bytes.size = self->out->references.size = 0;
    evt_leaf leaf;
    for (evt_leaf_walk walk = evt_references_of(plans, row); evt_leaf_walk_next(&walk, &leaf);)
        EVT_TRY(add_reference(self, leaf));
    for (evt_leaf_walk walk = evt_attributes_of(plans, row); evt_leaf_walk_next(&walk, &leaf);)
        EVT_TRY(add_attribute(self, leaf));
    return add_event(self, head, out);
}

evtok_status evt_refuse_repeated_seq(evt_context *ctx, const evt_features_encoder *encoder,
                                     int64_t seq, uint64_t first_origin, uint64_t second_origin) {
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "two events of one run have the `seq` %" PRId64
                    ": in %s and in %s; number them apart, or tell their runs apart with `run`",
                    seq, evt_file_set_place(encoder->file_set, first_origin).text,
                    evt_file_set_place(encoder->file_set, second_origin).text);
}
