/* A row in readable tokens: two visitors, for text and for JSON. */
#include <math.h>
#include <stdio.h>

#include "scheme/kvt/visit.h"

typedef struct {
    evt_token_visitor visitor; /* First, so that a callback can reach the rest. */
    const evt_kvt_model *model;
    const int64_t *times;
    const evtok_tokenizer *tokenizer;
    evt_text *text;
    evt_json *json;
} printer;

static evt_short_text time_text(const printer *self, int64_t time) {
    return evt_shown_time(&self->tokenizer->times, self->tokenizer->spec, time);
}

/* The spelling of a value that is not data. */
static evt_short_text control_name(const evt_kvt_model *model, int32_t id) {
    if (evt_kvt_is_hash(model, id)) return evt_kvt_hash_bucket((size_t)(id - model->hash_offset));
    if (id >= EVT_KVT_FIRST_VALUE) return evt_kvt_bucket((size_t)(id - model->first_bucket));
    evt_short_text name;
    (void)snprintf(name.text, sizeof name.text, "%s", evt_kvt_control((size_t)id));
    return name;
}

/* ---- Text ---- */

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

static void begin_line(evt_token_visitor *visitor, size_t event, evt_str source) {
    const printer *self = (printer *)visitor;
    if (event == EVT_VISIT_PROFILE) {
        evt_text_put(self->text, "profile");
        return;
    }
    evt_text_printf(self->text, "%-20s  ", time_text(self, self->times[event]).text);
    evt_text_add_shown(self->text, source);
}

static evtok_status add_field(evt_context *ctx, evt_token_visitor *visitor,
                              const evt_token_info *info) {
    (void)ctx;
    const printer *self = (printer *)visitor;
    const evt_kvt_field *field = info->detail;
    evt_text *text = self->text;
    if (!field) return EVTOK_OK;
    evt_text_put(text, "  ");
    evt_text_add_shown(text, info->field);
    evt_text_put(text, "=");
    if (field->is_data) {
        add_data(text, info->spelling);
        if (info->n_tokens > 1) evt_text_printf(text, "(%zu tokens)", info->n_tokens);
    } else {
        evt_text_put(text, control_name(self->model, field->values[0]).text);
        if (field->has_range) add_range(text, info->low, info->high);
    }
    if (field->time) evt_text_printf(text, "@%s", time_text(self, *field->time).text);
    return text->status;
}

static void end_line(evt_token_visitor *visitor, size_t event) {
    (void)event;
    evt_text_put(((printer *)visitor)->text, "\n");
}

evtok_status evt_kvt_show_text(const evt_shown *history, evt_text *text) {
    size_t count;
    printer self = {{begin_line, add_field, end_line, SIZE_MAX},
                    history->tokenizer->model,
                    evt_rows_cell(history->rows, EVT_KVT_TIMES, history->row, &count),
                    .tokenizer = history->tokenizer,
                    .text = text};
    return evt_kvt_visit(text->ctx, history, &self.visitor);
}

/* ---- JSON ---- */

static void turn_to_events(evt_json *json) {
    evt_json_close(json, ']');
    evt_json_key(json, "events");
    evt_json_open(json, '[');
}

static void open_event(evt_token_visitor *visitor, size_t event, evt_str source) {
    const printer *self = (printer *)visitor;
    evt_json *json = self->json;
    if (event == EVT_VISIT_PROFILE) return;
    if (event == 0) turn_to_events(json);
    evt_json_open(json, '{');
    evt_json_key(json, "time");
    evt_json_time(json, self->times[event]);
    evt_json_key(json, "source");
    evt_json_string(json, source);
    evt_json_key(json, "fields");
    evt_json_open(json, '[');
}

static evtok_status write_field(evt_context *ctx, evt_token_visitor *visitor,
                                const evt_token_info *info) {
    (void)ctx;
    const printer *self = (printer *)visitor;
    const evt_kvt_field *field = info->detail;
    evt_json *json = self->json;
    if (!field) return EVTOK_OK;
    evt_json_open_inline(json, '{');
    evt_json_key(json, "key");
    evt_json_string(json, info->field);
    if (field->is_data) {
        evt_json_key(json, "value");
        evt_kvt_write_spelling(json, evt_json_string, info->spelling);
    } else {
        evt_json_put_string(json, "value", control_name(self->model, field->values[0]).text);
    }
    evt_json_put_int(json, "key_id", field->key);
    evt_json_key(json, "val_ids");
    evt_json_open(json, '[');
    for (size_t i = 0; i < info->n_tokens; i++)
        evt_json_int(json, field->values[i]);
    evt_json_close(json, ']');
    if (field->has_range) {
        evt_json_key(json, "range");
        evt_json_open(json, '[');
        evt_json_double(json, info->low);
        evt_json_double(json, info->high);
        evt_json_close(json, ']');
    }
    if (field->time) {
        evt_json_key(json, "time");
        evt_json_time(json, *field->time);
    }
    evt_json_close(json, '}');
    return json->text->status;
}

static void close_event(evt_token_visitor *visitor, size_t event) {
    if (event == EVT_VISIT_PROFILE) return;
    evt_json_close(((printer *)visitor)->json, ']');
    evt_json_close(((printer *)visitor)->json, '}');
}

evtok_status evt_kvt_show_json(const evt_shown *history, evt_json *json) {
    size_t count;
    printer self = {{open_event, write_field, close_event, SIZE_MAX},
                    history->tokenizer->model,
                    evt_rows_cell(history->rows, EVT_KVT_TIMES, history->row, &count),
                    .json = json};
    evt_json_key(json, "profile");
    evt_json_open(json, '[');
    EVT_TRY(evt_kvt_visit(json->text->ctx, history, &self.visitor));
    if (count == 0) turn_to_events(json);
    evt_json_close(json, ']');
    return EVTOK_OK;
}
