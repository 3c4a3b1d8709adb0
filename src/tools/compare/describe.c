/* A comparison as text and as JSON. */
#include <math.h>
#include <stdio.h>

#include "text/grid.h"
#include "tools/compare/comparison.h"

/* The text is for a terminal or a mail. The JSON has everything. */
#define TABLED_FIELDS 40
#define DETAILED_FIELDS 8
#define DETAILED_CHANGES 3

const char *const evt_direction_names[EVT_DIRECTIONS] = {"rose", "fell", "came", "went"};

/* In whole numbers, because the caller's locale may spell the decimal point its own way. */
evt_short_text evt_index_text(const evt_field_drift *field) {
    evt_short_text out = {"-"};
    if (isnan(field->psi)) return out;
    int thousandths = (int)lround(field->psi * 1000);
    (void)snprintf(out.text, sizeof out.text, "%s%d.%03d", field->at_least ? ">=" : "",
                   thousandths / 1000, thousandths % 1000);
    return out;
}

void evt_describe_side(evt_text *text, const evt_side *side) {
    evt_text_add_counted(text, side->histories, "history, ", "histories, ");
    evt_text_add_counted(text, side->events, "event", "events");
    if (side->from != INT64_MIN) evt_text_printf(text, ", from %s", evt_time_text(side->from).text);
    if (side->to != INT64_MAX) evt_text_printf(text, ", before %s", evt_time_text(side->to).text);
    if (side->groups_read == side->n_groups) return;
    evt_text_printf(text, ", in a sample of %s of %s row groups", evt_count(side->groups_read).text,
                    evt_count(side->n_groups).text);
}

void evt_describe_verdict(evt_text *text, const evtok_comparison *comparison) {
    int64_t measured = 0, significant = 0;
    for (size_t i = 0; i < comparison->n_fields; i++) {
        measured += !isnan(comparison->fields[i].psi);
        significant += comparison->fields[i].significant;
    }
    bool judged = comparison->threshold > 0;
    int64_t count = judged ? comparison->n_drifted : significant;
    evt_text_printf(text, "%s of ", evt_count(count).text);
    evt_text_add_counted(text, measured, "field", "fields");
    if (judged) {
        evt_text_put(text, " drifted past the threshold of ");
        evt_text_add_rounded(text, comparison->threshold);
    } else {
        evt_text_put(text, " changed by more than chance explains");
    }
    evt_text_put(text, ".");
}

/* ---- Text ---- */

static void add_name(evt_text *text, const evt_field_drift *field) {
    evt_text_add_shown(text, field->name);
    if (field->within.size == 0) return;
    evt_text_put(text, " / ");
    evt_text_add_shown(text, field->within);
}

static void add_row(evt_grid *grid, evt_text *room, const evt_field_drift *field) {
    room->buffer.size = 0;
    add_name(room, field);
    evt_grid_text(grid, evt_text_str(room));
    evt_grid_number(grid, evt_index_text(field).text);
    for (size_t side = 0; side < EVT_SIDES; side++)
        evt_grid_count(grid, field->counts[side].cells);
    for (size_t side = 0; side < EVT_SIDES; side++)
        evt_grid_number(grid, evt_percent(evt_unknown_rate(&field->counts[side])).text);
    for (size_t side = 0; side < EVT_SIDES; side++)
        evt_grid_number(grid, evt_percent(evt_missing_rate(&field->counts[side])).text);
    evt_grid_text(grid, evt_str_of(evt_remark_on(field)));
}

static void write_table(evt_text *text, const evtok_comparison *self) {
    static const char *const titles[] = {"field", "PSI",       "cells A", "B", "unknown A",
                                         "B",     "missing A", "B",       ""};
    evt_grid grid = {.ctx = text->ctx, .n_columns = EVT_COUNT_OF(titles)};
    evt_text room = {.ctx = text->ctx};
    evt_grid_titles(&grid, titles);
    for (size_t i = 0; i < evt_min(self->n_fields, TABLED_FIELDS); i++)
        add_row(&grid, &room, &self->fields[i]);
    evt_grid_write(&grid, text);
    if (text->status == EVTOK_OK) text->status = room.status;
    evt_text_free(&room);
    if (self->n_fields > TABLED_FIELDS)
        evt_text_printf(text, "and %s more, which the JSON has\n",
                        evt_count((int64_t)(self->n_fields - TABLED_FIELDS)).text);
}

static void write_changes(evt_text *text, const evt_field_drift *field) {
    evt_text_put(text, "\n");
    add_name(text, field);
    evt_text_put(text, "\n");
    evt_grid grid = {.ctx = text->ctx, .n_columns = 6, .indent = 2};
    for (evt_direction direction = 0; direction < EVT_DIRECTIONS; direction++) {
        const evt_changes *list = &field->changes[direction];
        for (size_t i = 0; i < evt_min(list->count, DETAILED_CHANGES); i++) {
            evt_grid_text(&grid, evt_str_of(i == 0 ? evt_direction_names[direction] : ""));
            evt_grid_number(&grid, i == 0 ? evt_count(list->total).text : "");
            evt_grid_text(&grid, list->items[i].label);
            evt_grid_number(&grid, evt_percent(evt_change_share(field, &list->items[i], 0)).text);
            evt_grid_text(&grid, evt_str_of("to"));
            evt_grid_number(&grid, evt_percent(evt_change_share(field, &list->items[i], 1)).text);
        }
    }
    evt_grid_write(&grid, text);
}

static void write_scope(evt_text *text, const char *noun, const char *name) {
    if (!name) return;
    evt_text_printf(text, "Only the %s ", noun);
    evt_text_add_shown(text, evt_str_of(name));
    evt_text_put(text, ".\n");
}

static void write_text(evt_text *text, const evtok_comparison *self) {
    for (size_t side = 0; side < EVT_SIDES; side++) {
        evt_text_put(text, side == 0 ? "A: " : "B: ");
        evt_describe_side(text, &self->sides[side]);
        evt_text_put(text, "\n");
    }
    write_scope(text, "split", self->split);
    write_scope(text, "view", self->view);
    if (!self->related) evt_text_put(text, EVT_UNRELATED_NOTE "\n");
    evt_text_put(text, "\n");
    write_table(text, self);
    for (size_t i = 0, written = 0; i < self->n_fields && written < DETAILED_FIELDS; i++) {
        if (!evt_has_changes(&self->fields[i])) continue;
        write_changes(text, &self->fields[i]);
        written++;
    }
    evt_text_put(text, "\n");
}

/* ---- JSON ---- */

static void put_double(evt_json *json, const char *key, double value) {
    evt_json_key(json, key);
    evt_json_double(json, value);
}

static void put_bool(evt_json *json, const char *key, bool value) {
    evt_json_key(json, key);
    evt_json_bool(json, value);
}

static void put_side(evt_json *json, const char *key, const evt_side *side) {
    evt_json_key(json, key);
    evt_json_open_inline(json, '{');
    evt_json_put_string(json, "checksum", evt_hex(side->checksum).text);
    evt_json_key(json, "from");
    evt_json_time(json, side->from == INT64_MIN ? EVT_NO_TIME : side->from);
    evt_json_key(json, "to");
    evt_json_time(json, side->to == INT64_MAX ? EVT_NO_TIME : side->to);
    evt_json_put_int(json, "histories", side->histories);
    evt_json_put_int(json, "events", side->events);
    put_bool(json, "sampled", side->groups_read < side->n_groups);
    evt_json_close(json, '}');
}

static void put_counts(evt_json *json, const char *key, const evt_field_counts *counts) {
    evt_json_key(json, key);
    evt_json_open_inline(json, '{');
    evt_json_put_int(json, "cells", counts->cells);
    put_double(json, "unknown_rate", evt_unknown_rate(counts));
    put_double(json, "missing_rate", evt_missing_rate(counts));
    evt_json_close(json, '}');
}

static void put_changes(evt_json *json, const char *key, const evt_changes *list) {
    evt_json_key(json, key);
    evt_json_open(json, '[');
    for (const evt_change *at = list->items; list->count > 0 && at < list->items + list->count;
         at++) {
        evt_json_open_inline(json, '{');
        evt_json_key(json, "value");
        evt_json_string(json, at->label);
        evt_json_put_int(json, "a", at->counts[0]);
        evt_json_put_int(json, "b", at->counts[1]);
        evt_json_close(json, '}');
    }
    evt_json_close(json, ']');
}

static void write_field(evt_json *json, const evt_field_drift *field) {
    evt_json_open(json, '{');
    evt_json_key(json, "name");
    evt_json_string(json, field->name);
    evt_json_put_string(json, "within", field->within.data);
    put_double(json, "psi", field->psi);
    put_bool(json, "at_least", field->at_least);
    put_bool(json, "significant", field->significant);
    put_bool(json, "drifted", field->drifted);
    put_counts(json, "a", &field->counts[0]);
    put_counts(json, "b", &field->counts[1]);
    evt_json_put_int(json, "unlisted", field->unlisted);
    put_changes(json, "ranges", &field->ranges);
    for (evt_direction direction = 0; direction < EVT_DIRECTIONS; direction++)
        put_changes(json, evt_direction_names[direction], &field->changes[direction]);
    evt_json_key(json, "totals");
    evt_json_open_inline(json, '{');
    for (evt_direction direction = 0; direction < EVT_DIRECTIONS; direction++)
        evt_json_put_int(json, evt_direction_names[direction], field->changes[direction].total);
    evt_json_close(json, '}');
    evt_json_close(json, '}');
}

static void write_json(evt_json *json, const evtok_comparison *self) {
    evt_json_open(json, '{');
    evt_json_put_string(json, "scheme", self->scheme);
    evt_json_put_string(json, "split", self->split);
    evt_json_put_string(json, "view", self->view);
    put_side(json, "a", &self->sides[0]);
    put_side(json, "b", &self->sides[1]);
    put_bool(json, "related_tokenizers", self->related);
    put_double(json, "threshold", self->threshold > 0 ? self->threshold : NAN);
    evt_json_put_int(json, "drifted", self->n_drifted);
    evt_json_put_int(json, "uncounted", self->uncounted);
    evt_json_key(json, "fields");
    evt_json_open(json, '[');
    for (size_t i = 0; i < self->n_fields; i++)
        write_field(json, &self->fields[i]);
    evt_json_close(json, ']');
    evt_json_close(json, '}');
}

evtok_status evtok_comparison_describe(char **text, const evtok_comparison *comparison,
                                       evtok_style style, evtok_error *error) {
    evt_context ctx = {0};
    evt_text out = {.ctx = &ctx};
    *text = NULL;
    if (style == EVTOK_JSON) {
        write_json(&(evt_json){.text = &out}, comparison);
    } else {
        if (style == EVTOK_TEXT) write_text(&out, comparison);
        evt_describe_verdict(&out, comparison);
        evt_text_put(&out, "\n");
    }
    return evt_context_end(&ctx, evt_text_finish(&out, EVTOK_OK, text), error);
}
