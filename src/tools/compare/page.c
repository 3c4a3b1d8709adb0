/* A comparison as one HTML page, in the report's style. */
#include <math.h>

#include "tools/compare/comparison.h"
#include "tools/report/html.h"

#define MOST_FIELDS 240
#define OPEN_CARDS 18
#define CARD_CHANGES 5

/* The index that fills its bar. */
#define FULL_INDEX 0.5

static void write_scope(evt_text *page, const char *noun, const char *name) {
    if (!name) return;
    evt_text_printf(page, " &middot; %s ", noun);
    evt_html_text(page, evt_str_of(name));
}

static void write_header(evt_text *page, const evtok_comparison *self) {
    evt_text_printf(page, "<h1>Comparison</h1>\n<p>Scheme %s", self->scheme);
    write_scope(page, "split", self->split);
    write_scope(page, "view", self->view);
    evt_html(page, "</p>\n");
    for (size_t side = 0; side < EVT_SIDES; side++) {
        evt_text_printf(page, "<p class=side><span class=\"split c%zu\">%c</span>: ", side,
                        "AB"[side]);
        evt_describe_side(page, &self->sides[side]);
        evt_text_printf(page, " &middot; checksum <code>%s</code></p>\n",
                        evt_hex(self->sides[side].checksum).text);
    }
    if (!self->related) evt_html(page, "<p class=note>" EVT_UNRELATED_NOTE "</p>\n");
}

static void write_tiles(evt_text *page, const evtok_comparison *self) {
    int64_t came = 0, went = 0;
    for (size_t i = 0; i < self->n_fields; i++) {
        came += self->fields[i].changes[EVT_CAME].total;
        went += self->fields[i].changes[EVT_WENT].total;
    }
    evt_html(page, "<div class=tiles>\n");
    evt_html_tile(page, evt_count(self->sides[0].events), "events in A");
    evt_html_tile(page, evt_count(self->sides[1].events), "events in B");
    evt_html_tile(page, evt_count(came), "values came");
    evt_html_tile(page, evt_count(went), "values went");
    if (self->threshold > 0) evt_html_tile(page, evt_count(self->n_drifted), "fields drifted");
    evt_html(page, "</div>\n");
}

static void write_name(evt_text *page, const evt_field_drift *field) {
    evt_html_text(page, field->name);
    if (field->within.size == 0) return;
    evt_html(page, " &middot; ");
    evt_html_text(page, field->within);
}

static void write_row(evt_text *page, const evt_field_drift *field) {
    evt_html(page, "<tr><td>");
    write_name(page, field);
    evt_text_printf(page, "</td><td class=n>%s</td><td%s>", evt_index_text(field).text,
                    field->drifted       ? " class=c4"
                    : field->significant ? " class=c3"
                                         : "");
    if (!isnan(field->psi)) evt_html_bar(page, field->psi / FULL_INDEX);
    evt_html(page, "</td>");
    for (size_t side = 0; side < EVT_SIDES; side++)
        evt_html_count_cell(page, field->counts[side].cells);
    for (size_t side = 0; side < EVT_SIDES; side++)
        evt_html_rate_cell(page, evt_unknown_rate(&field->counts[side]));
    for (size_t side = 0; side < EVT_SIDES; side++)
        evt_html_rate_cell(page, evt_missing_rate(&field->counts[side]));
    evt_text_printf(page, "<td class=\"n %s\">%s</td></tr>\n", field->drifted ? "drifted" : "dim",
                    evt_remark_on(field));
}

static void write_table(evt_text *page, const evtok_comparison *self) {
    evt_html(page, "<section class=indices><h3>Fields</h3>\n<p class=verdict>");
    evt_describe_verdict(page, self);
    evt_html(page, " By custom, a population stability index (PSI) under 0.1 is little change, and "
                   "one over 0.25 is much.</p>\n"
                   "<table><tr><th>field</th><th class=n>PSI</th><th></th><th class=n>cells A</th>"
                   "<th class=n>B</th><th class=n>unknown A</th><th class=n>B</th>"
                   "<th class=n>missing A</th><th class=n>B</th><th></th></tr>\n");
    for (size_t i = 0; i < evt_min(self->n_fields, MOST_FIELDS); i++)
        write_row(page, &self->fields[i]);
    evt_html(page, "</table>\n");
    if (self->n_fields > MOST_FIELDS) {
        evt_text_printf(page, "<p>Not shown: %s%s more.</p>\n", self->uncounted > 0 ? "over " : "",
                        evt_count((int64_t)(self->n_fields - MOST_FIELDS)).text);
    }
    evt_html(page, "</section>\n");
}

/* ---- A card for each field ---- */

static double largest_share(const evt_field_drift *field, const evt_changes *list) {
    double most = 0;
    for (size_t i = 0; i < list->count; i++) {
        for (size_t side = 0; side < EVT_SIDES; side++)
            most = fmax(most, evt_change_share(field, &list->items[i], side));
    }
    return most;
}

/* `most` is the share that fills a bar. */
static void write_list(evt_text *page, const evt_field_drift *field, const char *title,
                       const evt_changes *list, size_t count, double most) {
    if (list->count == 0) return;
    evt_text_printf(page, "<tr><th>%s %s</th><th class=n>A</th><th class=n>B</th></tr>\n",
                    evt_count(list->total).text, title);
    for (size_t i = 0; i < evt_min(list->count, count); i++) {
        double a = evt_change_share(field, &list->items[i], 0),
               b = evt_change_share(field, &list->items[i], 1);
        evt_text_printf(page, "<tr><td style=\"--a:%d%%;--b:%d%%\">", (int)ceil(100 * a / most),
                        (int)ceil(100 * b / most));
        evt_html_text(page, list->items[i].label);
        evt_html(page, "</td>");
        evt_html_rate_cell(page, a);
        evt_html_rate_cell(page, b);
        evt_html(page, "</tr>\n");
    }
}

/* Numbers read best in their order, so a field of only those lists its ranges and no changes. */
static void write_card(evt_text *page, const evt_field_drift *field) {
    double most = largest_share(field, &field->ranges);
    for (evt_direction direction = 0; direction < EVT_DIRECTIONS; direction++)
        most = fmax(most, largest_share(field, &field->changes[direction]));
    evt_text_printf(page, "<div class=\"card shift%s\"><h4>", field->drifted ? " c4" : "");
    write_name(page, field);
    evt_text_printf(page, "</h4><small>PSI %s", evt_index_text(field).text);
    if (field->unlisted > 0)
        evt_text_printf(page, "; the values of %s cells were not told apart",
                        evt_count(field->unlisted).text);
    evt_html(page, "</small><table>\n");
    write_list(page, field, field->ranges.count == 1 ? "range" : "ranges", &field->ranges, SIZE_MAX,
               most);
    for (evt_direction direction = 0; field->n_values > 0 && direction < EVT_DIRECTIONS;
         direction++)
        write_list(page, field, evt_direction_names[direction], &field->changes[direction],
                   CARD_CHANGES, most);
    evt_html(page, "</table></div>\n");
}

static void write_cards(evt_text *page, const evtok_comparison *self) {
    size_t written = 0;
    evt_html(page,
             "<section class=fields><h3>What changed</h3>\n<p>Each value's share of its field's "
             "cells, the largest changes first.</p>\n<div class=cards>\n");
    for (size_t i = 0; i < evt_min(self->n_fields, MOST_FIELDS); i++) {
        if (!evt_has_changes(&self->fields[i])) continue;
        if (written++ == OPEN_CARDS)
            evt_html(page, "</div>\n<details><summary>More</summary>\n<div class=cards>\n");
        write_card(page, &self->fields[i]);
    }
    evt_html(page, written > OPEN_CARDS ? "</div>\n</details>\n" : "</div>\n");
    if (written == 0) evt_html(page, "<p class=note>No value's share changed.</p>\n");
    evt_html(page, "</section>\n");
}

void evt_comparison_write_page(evt_text *page, const evtok_comparison *comparison) {
    evt_html_begin(page, "comparison");
    write_header(page, comparison);
    write_tiles(page, comparison);
    write_table(page, comparison);
    write_cards(page, comparison);
    evt_html(page, "</body>\n</html>\n");
}

evtok_status evtok_comparison_page(char **html, const evtok_comparison *comparison,
                                   evtok_error *error) {
    evt_context ctx = {0};
    evt_text page = {.ctx = &ctx};
    *html = NULL;
    evt_comparison_write_page(&page, comparison);
    return evt_context_end(&ctx, evt_text_finish(&page, EVTOK_OK, html), error);
}
