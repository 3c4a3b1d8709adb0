/* The walk over a row: each key is a field. */
#include "scheme/kvt/visit.h"

#include <math.h>

#include "scheme/kvt/triples.h"

typedef struct {
    const evtok_spec *spec;
    const evt_kvt_model *model;
    evt_token_visitor *visitor;
    evt_kvt_tokens tokens;          /* Of the profile, or of all events. */
    const int64_t *milestone_times; /* For each of those tokens. NULL among the events. */
    evt_text joined;
} row_walk;

static const char *source_name(const evtok_spec *spec, int32_t position) {
    for (size_t i = 0; i < spec->n_sources; i++) {
        if (!spec->sources[i].profile && position-- == 0) return spec->sources[i].name;
    }
    return "";
}

/* Join the bytes of a field's tokens, since a character can span two. An unknown part of a long
 * text reads [UNK]. False if the field is a control token or a bucket. */
static bool join_data(row_walk *self, const int32_t *values, size_t count) {
    self->joined.buffer.size = 0;
    for (size_t i = 0; i < count; i++) {
        evt_str piece = evt_str_of(evt_kvt_control(EVT_KVT_UNK));
        bool unknown_part = count > 1 && values[i] == EVT_KVT_UNK;
        if (!unknown_part && !evt_kvt_value_text(self->model, values[i], &piece)) return false;
        evt_text_add(&self->joined, piece);
    }
    return true;
}

/* The numbers that a bucket stands for: above `low`, and up to `high`. */
static bool find_range(evt_token_info *info, const evt_kvt_model *model, int32_t key, int32_t id) {
    int32_t bucket = id - model->first_bucket;
    info->low = info->high = bucket == 0 ? 0 : NAN;
    if (bucket < 0 || (size_t)bucket > model->num_buckets || key < EVT_KVT_FIRST_KEY) return false;
    if (bucket == 0) return true;
    const evt_kvt_key *facts = &model->key_facts[key - EVT_KVT_FIRST_KEY];
    const double *cuts = facts->cuts;
    if (!cuts || facts->groups.count > 0) return false; /* A token does not tell its group. */
    info->low = bucket > 1 ? cuts[bucket - 2] : -INFINITY;
    info->high = (size_t)bucket < model->num_buckets ? cuts[bucket - 1] : INFINITY;
    return true;
}

static bool has_role(const row_walk *self, evt_str column, evt_role role) {
    for (const evt_source *at = self->spec->sources;
         at < self->spec->sources + self->spec->n_sources; at++) {
        for (size_t i = 0; i < at->n_declared; i++) {
            if (at->declared[i].role == role && evt_str_is(column, at->declared[i].column.name))
                return true;
        }
    }
    return false;
}

static bool is_sign(const row_walk *self, evt_str key) {
    size_t suffix = strlen(EVT_KVT_SIGN_SUFFIX);
    return key.size > suffix &&
           memcmp(key.data + key.size - suffix, EVT_KVT_SIGN_SUFFIX, suffix) == 0 &&
           has_role(self, (evt_str){key.data, key.size - suffix}, EVT_SIGNED);
}

/* As far as the tokens tell: a missing category or short text may be [UNK], like an unknown one. */
static bool is_missing(const row_walk *self, const evt_token_info *info,
                       const evt_kvt_field *field) {
    if (field->key < EVT_KVT_FIRST_KEY || info->n_tokens > 1) return false;
    if (field->is_data && info->spelling.size == 0) return true;
    if (field->is_data)
        return evt_str_is(info->spelling, evt_kvt_sign_label(EVT_NO_SIGN)) &&
               is_sign(self, info->field);
    if (field->values[0] != EVT_KVT_UNK) return false;
    const evt_kvt_key *facts = &self->model->key_facts[field->key - EVT_KVT_FIRST_KEY];
    return facts->cuts || (self->model->bpe && !facts->low_cardinality &&
                           has_role(self, info->field, EVT_TEXTUAL));
}

static evtok_status visit_field(row_walk *self, size_t at, size_t count) {
    const evt_kvt_model *model = self->model;
    int32_t key = self->tokens.keys[at], id = self->tokens.values[at];
    const char *name = key < EVT_KVT_FIRST_KEY ? evt_kvt_control((size_t)key)
                                               : model->key_names[key - EVT_KVT_FIRST_KEY];
    evt_kvt_field field = {.key = key, .values = &self->tokens.values[at]};
    evt_token_info info = {.field = evt_str_of(name), .n_tokens = count, .detail = &field};
    field.is_data = join_data(self, field.values, count);
    field.has_range = find_range(&info, model, key, id);
    /* Where no milestone is declared, a column may have that name. */
    if (self->milestone_times && strcmp(name, EVT_KVT_MILESTONE_KEY) == 0 &&
        evt_spec_has_role(self->spec, EVT_MILESTONE))
        field.time = &self->milestone_times[at];

    evt_short_text hash;
    if (field.is_data) {
        info.spelling = evt_text_str(&self->joined);
    } else if (evt_kvt_is_hash(model, id)) {
        hash = evt_kvt_hash_bucket((size_t)(id - model->hash_offset));
        info.kind = EVT_VISIT_CONTROL;
        info.spelling = evt_str_of(hash.text);
    } else if (id < model->first_bucket) {
        info.kind = EVT_VISIT_CONTROL;
        info.spelling =
            evt_str_of(evt_kvt_control((size_t)(id < EVT_KVT_FIRST_VALUE ? id : EVT_KVT_UNK)));
    } else if (id == model->first_bucket) {
        info.spelling = evt_str_of("0"); /* Zero has a bucket of its own. */
    } else {
        info.kind = EVT_VISIT_BIN;
        info.bin = id - model->first_bucket;
    }
    info.missing = is_missing(self, &info, &field);
    for (size_t i = 0; count > 1 && i < count; i++)
        info.lost_part |= field.values[i] == EVT_KVT_UNK;
    EVT_TRY(self->joined.status);
    return self->visitor->value(self->joined.ctx, self->visitor, &info);
}

/* Whether a token goes on with the text before it, and is not one of several values. */
static bool continues_text(const row_walk *self, size_t at) {
    int32_t key = self->tokens.keys[at] - EVT_KVT_FIRST_KEY, id = self->tokens.values[at];
    if (self->tokens.positions[at] == 0) return false;
    const evt_kvt_model *model = self->model;
    /* One name can be a text in one source, and have several values in another. */
    return evt_kvt_is_bpe(model, id) || key < 0 || !model->key_facts[key].has_several;
}

static evtok_status visit_fields(row_walk *self, size_t event, size_t at, size_t end) {
    while (at < end) {
        size_t next = at + 1;
        while (next < self->tokens.count && continues_text(self, next))
            next++;
        EVT_TRY(visit_field(self, at, next - at));
        at = next;
    }
    evt_visit_end(self->visitor, event);
    return EVTOK_OK;
}

static evtok_status visit_row(row_walk *self, const evt_rows *rows, size_t row) {
    size_t count;
    self->tokens = evt_kvt_tokens_of(rows, row, EVT_KVT_PROFILE_KEY_IDS);
    self->milestone_times = evt_rows_cell(rows, EVT_KVT_PROFILE_TIMES, row, &count);
    if (count > 0) {
        evt_visit_event(self->visitor, EVT_VISIT_PROFILE, (evt_str){0});
        EVT_TRY(visit_fields(self, EVT_VISIT_PROFILE, 0, count));
    }
    self->tokens = evt_kvt_tokens_of(rows, row, EVT_KVT_KEY_IDS);
    self->milestone_times = NULL;
    const int32_t *offsets = evt_rows_cell(rows, EVT_KVT_EVENT_OFFSETS, row, &count);
    const int32_t *sources = evt_rows_cell(rows, EVT_KVT_SOURCES, row, &count);
    for (size_t i = 0; i < evt_min(count, self->visitor->max_events); i++) {
        evt_token_info source = {.field = evt_str_of("(source)"),
                                 .spelling = evt_str_of(source_name(self->spec, sources[i])),
                                 .sorts_event = true};
        evt_visit_event(self->visitor, i, source.spelling);
        EVT_TRY(self->visitor->value(self->joined.ctx, self->visitor, &source));
        EVT_TRY(visit_fields(self, i, (size_t)offsets[i], (size_t)offsets[i + 1]));
    }
    return EVTOK_OK;
}

evtok_status evt_kvt_visit(evt_context *ctx, const evt_shown *history, evt_token_visitor *visitor) {
    row_walk self = {history->tokenizer->spec, history->tokenizer->model, visitor,
                     .joined = {.ctx = ctx}};
    evtok_status status = visit_row(&self, history->rows, history->row);
    evt_text_free(&self.joined);
    return status;
}
