/* The overview, and then each view. */
#include "tools/report/report.h"

#include "scheme/scheme.h"
#include "tools/report/sections.h"

#define DEFAULT_SAMPLE 10000000

static void write_contents(evt_text *page, const evt_manifest *manifest) {
    if (manifest->n_views < 2) return;
    for (size_t i = 0; i < manifest->n_views; i++) {
        evt_text_printf(page, "%s<a href=\"#view-%zu\">", i == 0 ? "<p>Views: " : " &middot; ", i);
        evt_html_text(page, evt_str_of(manifest->views[i].view.name));
        evt_html(page, "</a>");
    }
    evt_html(page, "</p>\n");
}

static void write_view_heading(evt_text *page, const evt_view_entry *entry) {
    evt_counts counts = evt_view_counts(entry);
    evt_html(page, "<h2>View ");
    evt_html_text(page, evt_str_of(entry->view.name));
    evt_html(page, "</h2>\n<p>");
    evt_text_add_counted(page, counts.entities, "history with ", "histories with ");
    evt_text_add_counted(page, counts.events, "event", "events");
    if (entry->view.kind) {
        evt_html(page, ", by ");
        evt_html_text(page, evt_str_of(entry->view.kind));
    }
    evt_html(page, ".</p>\n");
}

static void write_sample_note(evt_text *page, const evt_view_scan *scan) {
    int64_t picked = (int64_t)(EVT_N_ITEMS(scan->picks.groups));
    if (picked == scan->picks.n_offered) return;
    evt_text_printf(page,
                    "<p class=note>Times, fields and padding below are from a sample, and "
                    "are not scaled up: %s of %s row groups, which hold ",
                    evt_count(picked).text, evt_count(scan->picks.n_offered).text);
    evt_text_add_counted(page, scan->picks.counts.entities, "history", "histories");
    evt_html(page, ". Lengths are of all histories.");
    if (scan->dataset->schema.run_column)
        evt_html(page, " Row groups follow runs and time, so some periods may be missing.");
    evt_html(page, "</p>\n");
}

static evtok_status write_scan(evt_context *ctx, evt_text *page, evt_view_scan *scan,
                               const evtok_options *options) {
    if (scan->picks.counts.entities == 0) {
        evt_html(page, "<p class=note>There is no history.</p>\n");
        return EVTOK_OK;
    }
    write_sample_note(page, scan);
    evt_html(page, "<div class=pair>\n");
    evt_lengths_write(page, scan);
    EVT_TRY(evt_timeline_write(ctx, page, &scan->timeline, &scan->dataset->manifest));
    evt_html(page, "</div>\n");
    evt_fields_write(page, &scan->value_counts);
    EVT_TRY(evt_padding_write(ctx, page, scan, options));
    evt_html(page, "<section><h3>A few histories</h3>\n");
    evt_text_add(page, evt_text_str(&scan->histories));
    evt_html(page, "</section>\n");
    return EVTOK_OK;
}

static evtok_status write_page(evt_context *ctx, evt_text *page, const evtok_dataset *dataset,
                               int64_t sample, const evtok_options *options) {
    const evt_manifest *manifest = &dataset->manifest;
    size_t n_views = evt_max(manifest->n_views, 1);
    int64_t share = sample > (int64_t)n_views ? sample / (int64_t)n_views : 1;
    evt_html_begin(page, "dataset report");
    evt_overview_write(page, dataset);
    write_contents(page, manifest);
    for (size_t view = 0; view < n_views; view++) {
        evt_text_printf(page, "<article id=view-%zu>\n", view);
        if (manifest->n_views > 0) write_view_heading(page, &manifest->views[view]);
        evt_view_scan *scan = NULL;
        evtok_status status = evt_view_scan_run(ctx, &scan, dataset, view, share, options);
        if (status == EVTOK_OK) status = write_scan(ctx, page, scan, options);
        evt_view_scan_free(scan);
        EVT_TRY(status);
        evt_html(page, "</article>\n");
    }
    evt_html(page, "</body>\n</html>\n");
    return page->status;
}

evtok_status evt_dataset_report(evt_context *ctx, evt_text *page, const evtok_dataset *dataset,
                                const evtok_report_options *given, const evtok_options *options) {
    evtok_report_options report_options;
    EVT_TRY(evt_take_struct(ctx, &report_options, sizeof report_options, given,
                            "EVTOK_REPORT_OPTIONS_INIT"));
    if (report_options.sample < 0) return EVT_FAIL(ctx, EVTOK_USAGE, "`sample` cannot be negative");
    const evt_scheme *scheme = dataset->tokenizer->scheme;
    if (!scheme->display->visit || !scheme->sampling)
        return EVT_FAIL(ctx, EVTOK_USAGE, "the scheme '%s' has no report", scheme->rules.name);
    if (report_options.output)
        EVT_TRY(evt_check_overwrite(ctx, report_options.output, &evt_page_file));
    EVT_TRY(write_page(ctx, page, dataset,
                       report_options.sample > 0 ? report_options.sample : DEFAULT_SAMPLE,
                       options));
    EVT_TRY(evt_check_cancel(ctx));
    return report_options.output
               ? evt_file_save(ctx, report_options.output, &evt_page_file, evt_text_str(page))
               : EVTOK_OK;
}

evtok_status evtok_dataset_report(char **html, const evtok_dataset *dataset,
                                  const evtok_report_options *report_options,
                                  const evtok_options *options, evtok_error *error) {
    evt_context ctx;
    evtok_options settled;
    *html = NULL;
    evtok_status status = evt_context_begin(&ctx, &settled, options);
    if (status != EVTOK_OK) return evt_context_end(&ctx, status, error);

    evt_memory memory = {.cap = (size_t)settled.memory};
    ctx.memory = &memory;
    if (!ctx.backend) ctx.backend = dataset->backend;
    evt_text page = {.ctx = &ctx};
    status = evt_dataset_report(&ctx, &page, dataset, report_options, &settled);

    /* The caller's copy outlives this call's memory cap. */
    ctx.memory = NULL;
    evt_text copy = {.ctx = &ctx};
    if (status == EVTOK_OK) evt_text_add(&copy, evt_text_str(&page));
    evt_text_free(&page);
    return evt_context_end(&ctx, evt_text_finish(&copy, status, html), error);
}
