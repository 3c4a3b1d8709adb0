/* A row in readable tokens. */
#include <math.h>
#include <stdio.h>

#include "scheme/kvt/model.h"

/* The tokens of a row's events, or of its profile. */
typedef struct {
    const evt_kvt_model *model;
    const int32_t *keys, *values, *positions;
    size_t count;
} tokens;

typedef struct {
    tokens tokens;
    const int64_t *times;
    const int32_t *sources, *offsets;
    size_t count;
} events;

static tokens tokens_of(const evt_shown *history, size_t key_column) {
    tokens out = {.model = history->tokenizer->model};
    out.keys = evt_rows_cell(history->rows, key_column, history->row, &out.count);
    out.values = evt_rows_cell(history->rows, key_column + 1, history->row, &out.count);
    out.positions = evt_rows_cell(history->rows, key_column + 2, history->row, &out.count);
    return out;
}

static events events_of(const evt_shown *history) {
    events out = {.tokens = tokens_of(history, EVT_KVT_KEY_IDS)};
    out.offsets = evt_rows_cell(history->rows, EVT_KVT_EVENT_OFFSETS, history->row, &out.count);
    out.sources = evt_rows_cell(history->rows, EVT_KVT_SOURCES, history->row, &out.count);
    out.times = evt_rows_cell(history->rows, EVT_KVT_TIMES, history->row, &out.count);
    return out;
}

static const char *source_name(const evtok_spec *kept, int32_t position) {
    for (size_t i = 0; i < kept->n_sources; i++) {
        if (!kept->sources[i].profile && position-- == 0) return kept->sources[i].name;
    }
    return "";
}

static const char *key_name(const tokens *from, size_t at) {
    int32_t id = from->keys[at];
    if (id < EVT_KVT_FIRST_KEY) return evt_kvt_control((size_t)id);
    return from->model->key_names[id - EVT_KVT_FIRST_KEY];
}

/* Where the field that starts at a token ends. Only a long text has more than one. */
static size_t field_end(const tokens *from, size_t at) {
    size_t end = at + 1;
    while (end < from->count && from->positions[end] > 0)
        end++;
    return end;
}

/* Put the data of the field at a token in `joined`. Its bytes are joined before they are read as
 * text, since a character can span tokens. False if it is a control token or a bucket. */
static bool join_field(evt_text *joined, const tokens *from, size_t at) {
    for (size_t end = field_end(from, at); at < end; at++) {
        evt_str piece;
        if (!evt_kvt_value_text(from->model, from->values[at], &piece)) return false;
        evt_text_add(joined, piece);
    }
    return true;
}

static void finish_joined(evt_text *joined, evt_text *out) {
    if (joined->status != EVTOK_OK) out->status = joined->status;
    evt_text_free(joined);
}

/* The spelling of a value that is not data. */
static evt_short_text control_name(const evt_kvt_model *model, int32_t id) {
    if (id >= EVT_KVT_FIRST_VALUE) return evt_kvt_bucket((size_t)(id - model->first_bucket));
    evt_short_text name;
    (void)snprintf(name.text, sizeof name.text, "%s", evt_kvt_control((size_t)id));
    return name;
}

/* The numbers that a token stands for, if it is a bucket: above `low`, and up to `high`. */
static bool find_range(const tokens *from, size_t at, double *low, double *high) {
    const evt_kvt_model *model = from->model;
    int32_t bucket = from->values[at] - model->first_bucket, key = from->keys[at];
    if (bucket < 0 || (size_t)bucket > model->num_buckets || key < EVT_KVT_FIRST_KEY) return false;
    *low = *high = 0;
    if (bucket == 0) return true;
    const evt_kvt_key *facts = &model->key_facts[key - EVT_KVT_FIRST_KEY];
    const double *cuts = facts->cuts;
    if (!cuts || facts->groups.count > 0) return false; /* A token does not tell its group. */
    *low = bucket > 1 ? cuts[bucket - 2] : -INFINITY;
    *high = (size_t)bucket < model->num_buckets ? cuts[bucket - 1] : INFINITY;
    return true;
}

static bool is_milestone(const tokens *from, size_t at, const evtok_spec *kept) {
    /* Where no milestone is declared, a column may have that name. */
    return strcmp(key_name(from, at), EVT_KVT_MILESTONE_KEY) == 0 &&
           evt_spec_has_role(kept, EVT_MILESTONE);
}

static void add_range(evt_text *text, double low, double high) {
    if (low == high) {
        evt_text_printf(text, "(0)");
        return;
    }
    evt_text_printf(text, "(");
    if (isfinite(low)) evt_text_add_rounded(text, low);
    evt_text_printf(text, "..");
    if (isfinite(high)) evt_text_add_rounded(text, high);
    evt_text_printf(text, ")");
}

static void add_data(evt_text *text, evt_str data) {
    const char *quote = data.size == 0 || memchr(data.data, ' ', data.size) ? "\"" : "";
    evt_text_printf(text, "%s%s", quote, evt_kvt_reads_as_control(data) ? "\\" : "");
    evt_text_add_shown(text, data);
    evt_text_printf(text, "%s", quote);
}

static void add_field(evt_text *text, const tokens *from, size_t at) {
    evt_text_printf(text, "  ");
    evt_text_add_shown(text, evt_str_of(key_name(from, at)));
    evt_text_printf(text, "=");
    evt_text joined = {.ctx = text->ctx};
    double low, high;
    if (join_field(&joined, from, at)) {
        add_data(text, evt_text_str(&joined));
        size_t count = field_end(from, at) - at;
        if (count > 1) evt_text_printf(text, "(%zu tokens)", count);
    } else {
        evt_text_printf(text, "%s", control_name(from->model, from->values[at]).text);
        if (find_range(from, at, &low, &high)) add_range(text, low, high);
    }
    finish_joined(&joined, text);
}

void evt_kvt_show_text(const evt_shown *history, evt_text *text) {
    tokens profile = tokens_of(history, EVT_KVT_PROFILE_KEY_IDS);
    const int64_t *times =
        evt_rows_cell(history->rows, EVT_KVT_PROFILE_TIMES, history->row, &profile.count);
    if (profile.count > 0) evt_text_printf(text, "profile");
    for (size_t at = 0; at < profile.count; at = field_end(&profile, at)) {
        add_field(text, &profile, at);
        if (!is_milestone(&profile, at, history->tokenizer->spec)) continue;
        evt_text_printf(text, "@%s", evt_time_text(times[at]).text);
    }
    if (profile.count > 0) evt_text_printf(text, "\n");

    events all = events_of(history);
    for (size_t i = 0; i < all.count; i++) {
        evt_text_printf(text, "%s  ", evt_time_text(all.times[i]).text);
        evt_text_add_shown(text, evt_str_of(source_name(history->tokenizer->spec, all.sources[i])));
        for (size_t at = (size_t)all.offsets[i]; at < (size_t)all.offsets[i + 1];
             at = field_end(&all.tokens, at))
            add_field(text, &all.tokens, at);
        evt_text_printf(text, "\n");
    }
}

/* Leaves the field's map open. */
static void open_field(evt_json *json, const tokens *from, size_t at) {
    evt_json_open_inline(json, '{');
    evt_json_put_string(json, "key", key_name(from, at));
    evt_text joined = {.ctx = json->text->ctx};
    if (join_field(&joined, from, at)) {
        evt_json_key(json, "value");
        evt_kvt_write_spelling(json, evt_json_string, evt_text_str(&joined));
    } else {
        evt_json_put_string(json, "value", control_name(from->model, from->values[at]).text);
    }
    finish_joined(&joined, json->text);
    evt_json_put_int(json, "key_id", from->keys[at]);
    evt_json_key(json, "val_ids");
    evt_json_open(json, '[');
    for (size_t i = at, end = field_end(from, at); i < end; i++)
        evt_json_int(json, from->values[i]);
    evt_json_close(json, ']');

    double low, high;
    if (!find_range(from, at, &low, &high)) return;
    evt_json_key(json, "range");
    evt_json_open(json, '[');
    evt_json_double(json, low);
    evt_json_double(json, high);
    evt_json_close(json, ']');
}

static void write_event(evt_json *json, const evtok_spec *kept, const events *all, size_t i) {
    evt_json_open(json, '{');
    evt_json_key(json, "time");
    evt_json_time(json, all->times[i]);
    evt_json_put_string(json, "source", source_name(kept, all->sources[i]));
    evt_json_key(json, "fields");
    evt_json_open(json, '[');
    size_t end = (size_t)all->offsets[i + 1];
    for (size_t at = (size_t)all->offsets[i]; at < end; at = field_end(&all->tokens, at)) {
        open_field(json, &all->tokens, at);
        evt_json_close(json, '}');
    }
    evt_json_close(json, ']');
    evt_json_close(json, '}');
}

void evt_kvt_show_json(const evt_shown *history, evt_json *json) {
    tokens profile = tokens_of(history, EVT_KVT_PROFILE_KEY_IDS);
    const int64_t *times =
        evt_rows_cell(history->rows, EVT_KVT_PROFILE_TIMES, history->row, &profile.count);
    evt_json_key(json, "profile");
    evt_json_open(json, '[');
    for (size_t at = 0; at < profile.count; at = field_end(&profile, at)) {
        open_field(json, &profile, at);
        if (is_milestone(&profile, at, history->tokenizer->spec)) {
            evt_json_key(json, "time");
            evt_json_time(json, times[at]);
        }
        evt_json_close(json, '}');
    }
    evt_json_close(json, ']');

    events all = events_of(history);
    evt_json_key(json, "events");
    evt_json_open(json, '[');
    for (size_t i = 0; i < all.count; i++)
        write_event(json, history->tokenizer->spec, &all, i);
    evt_json_close(json, ']');
}

/* ---- Value by value ---- */

static evtok_status tell_field(evt_text *joined, evt_listener *listener, const tokens *from,
                               size_t at) {
    evt_told told = {.field = evt_str_of(key_name(from, at)), .n_tokens = field_end(from, at) - at};
    int32_t id = from->values[at];
    joined->buffer.size = 0;
    if (join_field(joined, from, at)) {
        told.spelling = evt_text_str(joined);
    } else if (id < from->model->first_bucket) {
        told.kind = EVT_TOLD_CONTROL;
        told.spelling =
            evt_str_of(evt_kvt_control((size_t)(id < EVT_KVT_FIRST_VALUE ? id : EVT_KVT_UNK)));
    } else if (id == from->model->first_bucket) {
        told.spelling = evt_str_of("0"); /* Its bucket is not in the order of the others. */
    } else {
        told.kind = EVT_TOLD_BIN;
        told.bin = id - from->model->first_bucket;
        if (!find_range(from, at, &told.low, &told.high)) told.low = told.high = NAN;
    }
    EVT_TRY(joined->status);
    return listener->value(joined->ctx, listener, &told);
}

static evtok_status tell_row(evt_text *joined, const evt_shown *history, evt_listener *listener) {
    tokens profile = tokens_of(history, EVT_KVT_PROFILE_KEY_IDS);
    if (profile.count > 0) evt_tell_event(listener, EVT_TOLD_PROFILE, (evt_str){0});
    for (size_t at = 0; at < profile.count; at = field_end(&profile, at))
        EVT_TRY(tell_field(joined, listener, &profile, at));

    events all = events_of(history);
    for (size_t i = 0; i < evt_min(all.count, listener->max_events); i++) {
        evt_told source = {.field = evt_str_of("(source)"),
                           .spelling =
                               evt_str_of(source_name(history->tokenizer->spec, all.sources[i]))};
        evt_tell_event(listener, i, source.spelling);
        EVT_TRY(listener->value(joined->ctx, listener, &source));
        for (size_t at = (size_t)all.offsets[i]; at < (size_t)all.offsets[i + 1];
             at = field_end(&all.tokens, at))
            EVT_TRY(tell_field(joined, listener, &all.tokens, at));
    }
    return EVTOK_OK;
}

evtok_status evt_kvt_tell(evt_context *ctx, const evt_shown *history, evt_listener *listener) {
    evt_text joined = {.ctx = ctx};
    evtok_status status = tell_row(&joined, history, listener);
    evt_text_free(&joined);
    return status;
}
