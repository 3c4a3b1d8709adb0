/* The top of the page, from the manifest alone: totals, splits, rows, and the rates of fields. */
#include "scheme/scheme.h"
#include "text/calendar.h"
#include "tools/report/sections.h"

/* At most this many fields with no unknown value are listed. */
#define PLAIN_FIELDS 24
#define MAX_FIELDS 200

static void write_header(evt_text *page, const evtok_dataset *dataset) {
    const evt_manifest *manifest = &dataset->manifest;
    evt_html(page, "<h1>Dataset report</h1>\n<p>Tokenizer: ");
    evt_html_text(page, evt_str_of(dataset->tokenizer->headline));
    if (manifest->long_entity) evt_html(page, " &middot; long layout");
    if (manifest->until != INT64_MAX)
        evt_text_printf(page, " &middot; until %s", evt_time_text(manifest->until).text);
    if (manifest->fit_until != INT64_MAX)
        evt_text_printf(page, " &middot; fitted until %s", evt_time_text(manifest->fit_until).text);
    if (!manifest->foreign)
        evt_text_printf(page, " &middot; checksum <code>%s</code>",
                        evt_hex(evt_manifest_checksum(manifest)).text);
    evt_html(page, "</p>\n");
}

static void write_tiles(evt_text *page, const evt_manifest *manifest) {
    evt_counts counts = evt_manifest_counts(manifest);
    uint64_t size;
    int64_t files = evt_manifest_count_files(manifest, &size);
    evt_html(page, "<div class=tiles>\n");
    evt_html_tile(page, evt_count(counts.entities), "histories");
    evt_html_tile(page, evt_count(counts.events), "events");
    if (manifest->n_views > 0) {
        evt_html_tile(page, evt_count((int64_t)manifest->n_views), "views");
    } else {
        evt_html_tile(page, evt_count(counts.tokens), "tokens");
    }
    evt_html_tile(page, evt_count(files),
                  manifest->format == EVTOK_ARROW ? "Arrow files" : "Parquet files");
    evt_html_tile(page, evt_size(size), "in all");
    evt_html(page, "</div>\n");
}

static void write_splits(evt_text *page, const evt_manifest *manifest) {
    evt_html(page, "<table class=splits><tr><th>split</th><th class=n>histories</th>"
                   "<th class=n>events</th><th class=wide></th></tr>\n");
    int64_t events = evt_manifest_counts(manifest).events;
    for (size_t i = 0; i < manifest->n_splits; i++) {
        evt_html(page, "<tr><td>");
        evt_html_split(page, manifest, i);
        evt_html(page, "</td>");
        evt_html_count_cell(page, manifest->splits[i].counts.entities);
        evt_html_count_cell(page, manifest->splits[i].counts.events);
        evt_text_printf(page, "<td class=c%zu>", i % EVT_HTML_COLOURS);
        evt_html_bar(page, evt_share(manifest->splits[i].counts.events, events));
        evt_html(page, "</td></tr>\n");
    }
    evt_html(page, "</table>\n");
}

/* Write a phrase, turning `backticks` into <code>. */
static void write_phrase(evt_text *page, const char *phrase) {
    for (bool open = false; *phrase; phrase++) {
        if (*phrase == '`') {
            open = !open;
            evt_html(page, open ? "<code>" : "</code>");
        } else {
            evt_text_add(page, (evt_str){phrase, 1});
        }
    }
}

static void write_reasons(evt_text *page, const evt_row_counts *source) {
    for (int reason = 0; reason < EVT_REASONS; reason++) {
        if (source->left_out[reason] == 0) continue;
        evt_html(page, "<tr class=why><td colspan=5>");
        evt_text_add_counted(page, source->left_out[reason], "row ", "rows ");
        write_phrase(page, evt_reason_wording((evt_reason)reason)->phrase);
        evt_html(page, "</td></tr>\n");
    }
    for (int64_t i = 0; i < source->n_cells; i++) {
        evt_html(page, "<tr class=why><td colspan=5>");
        evt_text_add_counted(page, source->cells[i].count, "cell of ", "cells of ");
        evt_html_text(page, evt_str_of(source->cells[i].column));
        evt_html(page, ": ");
        write_phrase(page, evt_cell_event_wording(source->cells[i].event)->phrase);
        evt_html(page, "</td></tr>\n");
    }
}

static void write_row_counts(evt_text *page, const evt_manifest *manifest) {
    evt_html(page,
             "<table class=accounts><tr><th>source</th><th class=n>read</th><th class=n>kept</th>"
             "<th class=n>left out</th><th></th></tr>\n");
    for (size_t i = 0; i < manifest->n_sources; i++) {
        const evt_row_counts *source = &manifest->sources[i];
        evt_html(page, "<tr>");
        evt_html_name_cell(page, source->name);
        evt_html_count_cell(page, source->read);
        evt_html_count_cell(page, source->kept);
        evt_html_count_cell(page, source->read - source->kept);
        evt_html(page, "<td class=\"wide c2\">");
        evt_html_bar(page, evt_share(source->kept, source->read));
        evt_html(page, "</td></tr>\n");
        write_reasons(page, source);
    }
    evt_html(page, "</table>\n");
}

static bool has_unknown(const evt_manifest *manifest, size_t field) {
    for (size_t i = 0; i < manifest->n_splits; i++) {
        if (manifest->splits[i].field_counts[field].unknown > 0) return true;
    }
    return false;
}

static const char *label_of(const evtok_dataset *dataset, size_t field) {
    const evt_scheme *scheme = dataset->tokenizer->scheme;
    const char *name = dataset->manifest.fields[field];
    return scheme->display->label_field ? scheme->display->label_field(name) : name;
}

/* False if the field has no cell, and so no line. */
static bool write_rates_of(evt_text *page, const evtok_dataset *dataset, size_t field) {
    const evt_manifest *manifest = &dataset->manifest;
    double cells = 0, missing = 0;
    for (size_t i = 0; i < manifest->n_splits; i++) {
        cells += (double)manifest->splits[i].field_counts[field].cells;
        missing += (double)manifest->splits[i].field_counts[field].missing;
    }
    if (cells == 0) return false;
    evt_html(page, "<tr>");
    evt_html_name_cell(page, label_of(dataset, field));
    for (size_t i = 0; i < manifest->n_splits; i++) {
        const evt_field_counts *counts = &manifest->splits[i].field_counts[field];
        if (counts->cells > 0) {
            evt_html_rate_cell(page, evt_unknown_rate(counts));
        } else {
            evt_html(page, "<td class=\"n dim\">-</td>");
        }
    }
    evt_html_rate_cell(page, missing / cells);
    evt_html(page, "</tr>\n");
    return true;
}

static void write_more(evt_text *page, size_t count) {
    evt_text_printf(page, "<p><code>evtok info</code> lists %s more.</p>\n",
                    evt_count((int64_t)count).text);
}

static void write_rates(evt_text *page, const evtok_dataset *dataset) {
    const evt_manifest *manifest = &dataset->manifest;
    evt_html(page,
             "<section class=rates><h3>Unknown values by split</h3>\n<table><tr><th>field</th>");
    for (size_t i = 0; i < manifest->n_splits; i++) {
        evt_html(page, "<th class=n>");
        evt_html_split(page, manifest, i);
        evt_html(page, "</th>");
    }
    evt_html(page, "<th class=n>missing</th></tr>\n");
    size_t listed = 0, passed = 0;
    for (int unknown = 1; unknown >= 0; unknown--) {
        for (size_t field = 0; field < manifest->n_fields; field++) {
            if (has_unknown(manifest, field) != unknown) continue;
            if (listed < (unknown ? MAX_FIELDS : PLAIN_FIELDS)) {
                listed += write_rates_of(page, dataset, field);
            } else {
                passed++;
            }
        }
    }
    evt_html(page, "</table>\n");
    if (passed > 0) write_more(page, passed);
    evt_html(page, "</section>\n");
}

static void write_unseen(evt_text *page, const evt_manifest *manifest) {
    evt_html(page, "<h3>Tokens that train lacks</h3>\n<table class=unseen><tr><th>split</th>"
                   "<th class=n>tokens</th><th class=n>share</th></tr>\n");
    for (size_t i = 1; i < manifest->n_splits; i++) {
        evt_html(page, "<tr><td>");
        evt_html_split(page, manifest, i);
        evt_html(page, "</td>");
        evt_html_count_cell(page, manifest->splits[i].unseen_tokens);
        evt_html_rate_cell(page, evt_unseen_share(&manifest->splits[i]));
        evt_html(page, "</tr>\n");
    }
    evt_html(page, "</table>\n");
}

static void write_floor(evt_text *page, const evtok_tokenizer *tokenizer) {
    const evt_held_back *held = &tokenizer->held_back;
    evt_html(page, "<h3>The privacy floor</h3>\n<p>");
    evt_describe_floor(page, tokenizer->spec->floor.min_entities, held);
    evt_html(page, ". This page is not covered by it, and is as sensitive as the data.</p>\n");
    if (held->fields.count == 0) return;
    evt_html(page, "<table class=floor><tr><th>field</th>");
    for (evt_held_kind kind = 0; kind < EVT_HELD_KINDS; kind++)
        evt_text_printf(page, "<th class=n>%s</th>", evt_held_names[kind]);
    evt_html(page, "</tr>\n");
    for (uint32_t i = 0; i < evt_min(held->fields.count, MAX_FIELDS); i++) {
        evt_html(page, "<tr><td>");
        evt_html_text(page, evt_table_key(&held->fields, i));
        evt_html(page, "</td>");
        for (evt_held_kind kind = 0; kind < EVT_HELD_KINDS; kind++)
            evt_html_count_cell(page, held->counts.data[i].of[kind]);
        evt_html(page, "</tr>\n");
    }
    evt_html(page, "</table>\n");
    if (held->fields.count > MAX_FIELDS) write_more(page, held->fields.count - MAX_FIELDS);
}

void evt_overview_write(evt_text *page, const evtok_dataset *dataset) {
    const evt_manifest *manifest = &dataset->manifest;
    write_header(page, dataset);
    write_tiles(page, manifest);
    evt_html(page, "<div class=pair>\n<section><h3>What became of the rows</h3>\n");
    if (manifest->foreign) {
        evt_html(page,
                 "<p>Another tool wrote this dataset, and left no account of its input.</p>\n");
    } else {
        write_row_counts(page, manifest);
    }
    write_splits(page, manifest);
    if (manifest->counts_unseen) write_unseen(page, manifest);
    if (dataset->tokenizer->spec->floor.min_entities > 0) write_floor(page, dataset->tokenizer);
    evt_html(page, "</section>\n");
    if (manifest->n_fields > 0) write_rates(page, dataset);
    evt_html(page, "</div>\n");
}
