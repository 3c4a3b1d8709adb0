/* A row in readable tokens. */
#include <math.h>
#include <stdio.h>

#include "scheme/kvt/row.h"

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

static bool is_milestone(const evt_kvt_fields *from, size_t at, const evtok_spec *kept) {
    /* Where no milestone is declared, a column may have that name. */
    return strcmp(evt_kvt_key_name(from, at), EVT_KVT_MILESTONE_KEY) == 0 &&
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

static void add_field(evt_text *text, const evt_kvt_fields *from, size_t at) {
    evt_text_printf(text, "  ");
    evt_text_add_shown(text, evt_str_of(evt_kvt_key_name(from, at)));
    evt_text_printf(text, "=");
    evt_text joined = {.ctx = text->ctx};
    double low, high;
    if (evt_kvt_join_field(&joined, from, at)) {
        add_data(text, evt_text_str(&joined));
        size_t count = evt_kvt_field_end(from, at) - at;
        if (count > 1) evt_text_printf(text, "(%zu tokens)", count);
    } else {
        evt_text_printf(text, "%s", control_name(from->model, from->ids.values[at]).text);
        if (evt_kvt_find_range(from, at, &low, &high)) add_range(text, low, high);
    }
    finish_joined(&joined, text);
}

void evt_kvt_show_text(const evt_shown *history, evt_text *text) {
    evt_kvt_fields profile = evt_kvt_profile_of(history);
    const int64_t *times =
        evt_rows_cell(history->rows, EVT_KVT_PROFILE_TIMES, history->row, &profile.ids.count);
    if (profile.ids.count > 0) evt_text_printf(text, "profile");
    for (size_t at = 0; at < profile.ids.count; at = evt_kvt_field_end(&profile, at)) {
        add_field(text, &profile, at);
        if (!is_milestone(&profile, at, history->tokenizer->spec)) continue;
        evt_text_printf(text, "@%s", evt_time_text(times[at]).text);
    }
    if (profile.ids.count > 0) evt_text_printf(text, "\n");

    evt_kvt_events all = evt_kvt_events_of(history);
    for (size_t i = 0; i < all.count; i++) {
        evt_text_printf(text, "%s  ", evt_time_text(all.times[i]).text);
        evt_text_add_shown(
            text, evt_str_of(evt_kvt_source_name(history->tokenizer->spec, all.sources[i])));
        for (size_t at = (size_t)all.offsets[i]; at < (size_t)all.offsets[i + 1];
             at = evt_kvt_field_end(&all.fields, at))
            add_field(text, &all.fields, at);
        evt_text_printf(text, "\n");
    }
}

/* Leaves the field's map open. */
static void open_field(evt_json *json, const evt_kvt_fields *from, size_t at) {
    evt_json_open_inline(json, '{');
    evt_json_put_string(json, "key", evt_kvt_key_name(from, at));
    evt_text joined = {.ctx = json->text->ctx};
    if (evt_kvt_join_field(&joined, from, at)) {
        evt_json_key(json, "value");
        evt_kvt_write_spelling(json, evt_json_string, evt_text_str(&joined));
    } else {
        evt_json_put_string(json, "value", control_name(from->model, from->ids.values[at]).text);
    }
    finish_joined(&joined, json->text);
    evt_json_put_int(json, "key_id", from->ids.keys[at]);
    evt_json_key(json, "val_ids");
    evt_json_open(json, '[');
    for (size_t i = at, end = evt_kvt_field_end(from, at); i < end; i++)
        evt_json_int(json, from->ids.values[i]);
    evt_json_close(json, ']');

    double low, high;
    if (!evt_kvt_find_range(from, at, &low, &high)) return;
    evt_json_key(json, "range");
    evt_json_open(json, '[');
    evt_json_double(json, low);
    evt_json_double(json, high);
    evt_json_close(json, ']');
}

static void write_event(evt_json *json, const evtok_spec *kept, const evt_kvt_events *all,
                        size_t i) {
    evt_json_open(json, '{');
    evt_json_key(json, "time");
    evt_json_time(json, all->times[i]);
    evt_json_put_string(json, "source", evt_kvt_source_name(kept, all->sources[i]));
    evt_json_key(json, "fields");
    evt_json_open(json, '[');
    size_t end = (size_t)all->offsets[i + 1];
    for (size_t at = (size_t)all->offsets[i]; at < end; at = evt_kvt_field_end(&all->fields, at)) {
        open_field(json, &all->fields, at);
        evt_json_close(json, '}');
    }
    evt_json_close(json, ']');
    evt_json_close(json, '}');
}

void evt_kvt_show_json(const evt_shown *history, evt_json *json) {
    evt_kvt_fields profile = evt_kvt_profile_of(history);
    const int64_t *times =
        evt_rows_cell(history->rows, EVT_KVT_PROFILE_TIMES, history->row, &profile.ids.count);
    evt_json_key(json, "profile");
    evt_json_open(json, '[');
    for (size_t at = 0; at < profile.ids.count; at = evt_kvt_field_end(&profile, at)) {
        open_field(json, &profile, at);
        if (is_milestone(&profile, at, history->tokenizer->spec)) {
            evt_json_key(json, "time");
            evt_json_time(json, times[at]);
        }
        evt_json_close(json, '}');
    }
    evt_json_close(json, ']');

    evt_kvt_events all = evt_kvt_events_of(history);
    evt_json_key(json, "events");
    evt_json_open(json, '[');
    for (size_t i = 0; i < all.count; i++)
        write_event(json, history->tokenizer->spec, &all, i);
    evt_json_close(json, ']');
}
