/* A row in readable tokens. */
#include <math.h>

#include "scheme/stream/row.h"
#include "scheme/stream/static_times.h"
#include "text/number.h"

static evt_str spelling_of(const evt_stream_model *model, int32_t id) {
    if (id < model->first_listed) return evt_stream_token_of(model, id).piece;
    return model->spellings[id - model->first_listed];
}

typedef struct {
    evt_token_visitor visitor; /* First, so that a callback can reach the rest. */
    const evtok_tokenizer *tokenizer;
    const int64_t *times;
    size_t n_static;
    evt_text *text;
} printer;

static void begin_line(evt_token_visitor *visitor, size_t event, evt_str source) {
    (void)source;
    const printer *self = (printer *)visitor;
    const evtok_tokenizer *tokenizer = self->tokenizer;
    evt_short_text time = evt_shown_time(&tokenizer->times, tokenizer->spec, self->times[event]);
    evt_text_printf(self->text, "%-21s", event < self->n_static ? "static" : time.text);
}

/* Data with tokens of its own is a text that BPE spelled. The detail is a token's scaled number. */
static evtok_status add_token(evt_context *ctx, evt_token_visitor *visitor,
                              const evt_token_info *info) {
    (void)ctx;
    evt_text *text = ((printer *)visitor)->text;
    const char *quote = info->kind == EVT_VISIT_DATA ? "\"" : "";
    const double *value = info->detail;
    if (info->n_tokens == 0) return EVTOK_OK;
    evt_text_printf(text, " %s", quote);
    evt_text_add_shown(text, info->spelling);
    evt_text_put(text, quote);
    if (value && !isnan(*value)) {
        char digits[EVT_NUMBER_SIZE];
        int size = (int)evt_format_double(digits, round(*value * 1000) / 1000);
        evt_text_printf(text, "(%.*s)", size, digits);
    }
    return text->status;
}

static void end_line(evt_token_visitor *visitor, size_t event) {
    (void)event;
    evt_text_put(((printer *)visitor)->text, "\n");
}

evtok_status evt_stream_show_text(const evt_shown *history, evt_text *text) {
    evt_stream_row all = evt_stream_row_of(history->tokenizer->model, history->rows, history->row);
    printer self = {{begin_line, add_token, end_line, SIZE_MAX},
                    history->tokenizer,
                    all.times,
                    evt_count_static_events(all.model, all.times, all.length),
                    text};
    return evt_stream_visit(text->ctx, history, &self.visitor);
}

/* The JSON lists the stored tokens one by one, and so needs no walk to interpret them. */
static void write_event(evt_json *json, const evt_stream_row *all, size_t i, bool is_static) {
    int32_t start = all->offsets[i], end = all->offsets[i + 1];
    evt_json_open_inline(json, '{');
    evt_json_key(json, "time");
    evt_json_time(json, is_static ? EVT_NO_TIME : all->times[i]);
    evt_json_key(json, "tokens");
    evt_json_open(json, '[');
    for (int32_t at = start; at < end; at++)
        evt_json_string(json, spelling_of(all->model, all->ids[at]));
    evt_json_close(json, ']');
    evt_json_key(json, "ids");
    evt_json_open(json, '[');
    for (int32_t at = start; at < end; at++)
        evt_json_int(json, all->ids[at]);
    evt_json_close(json, ']');
    if (all->values) {
        evt_json_key(json, "values");
        evt_json_open(json, '[');
        for (int32_t at = start; at < end; at++)
            evt_json_double(json, all->values[at]);
        evt_json_close(json, ']');
    }
    evt_json_close(json, '}');
}

evtok_status evt_stream_show_json(const evt_shown *history, evt_json *json) {
    evt_stream_row all = evt_stream_row_of(history->tokenizer->model, history->rows, history->row);
    evt_json_key(json, "events");
    evt_json_open(json, '[');
    size_t n_static = evt_count_static_events(all.model, all.times, all.length);
    for (size_t i = 0; i < all.length; i++)
        write_event(json, &all, i, i < n_static);
    evt_json_close(json, ']');
    return EVTOK_OK;
}
