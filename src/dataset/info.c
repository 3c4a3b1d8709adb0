/* A dataset described for people, from its manifest alone. */
#include <inttypes.h>

#include "dataset/dataset.h"
#include "dataset/info_tables.h"

#define WORST_FIELDS 3

static void add_name(evt_text *text, const char *name) {
    evt_text_add_shown(text, evt_str_of(name));
}

static void write_totals(evt_text *text, const evt_manifest *manifest) {
    evt_counts counts = evt_manifest_counts(manifest);
    uint64_t size;
    int64_t files = evt_manifest_count_files(manifest, &size);

    if (manifest->n_views > 0) {
        evt_text_add_counted(text, counts.entities, "history of ", "histories of ");
        evt_text_add_counted(text, counts.events, "event", "events");
    } else {
        evt_text_add_counted(text, counts.entities, "history, ", "histories, ");
        evt_text_add_counted(text, counts.events, "event and ", "events and ");
        evt_text_add_counted(text, counts.tokens, "token", "tokens");
    }
    evt_text_printf(text, " in %s %s %s (%s)\n", evt_count(files).text,
                    manifest->format == EVTOK_ARROW ? "Arrow" : "Parquet",
                    files == 1 ? "file" : "files", evt_size(size).text);
}

static void write_tokenizer(evt_text *text, const evtok_tokenizer *tokenizer) {
    evt_text_put(text, "Tokenizer: ");
    add_name(text, tokenizer->headline);
    evt_text_put(text, "\n");
}

static void write_floor(evt_text *text, const evtok_tokenizer *tokenizer) {
    if (tokenizer->spec->floor.min_entities == 0) return;
    evt_text_put(text, "Floor:     ");
    evt_describe_floor(text, tokenizer->spec->floor.min_entities, &tokenizer->held_back);
    evt_text_put(text, "\n");
}

/* ---- A few lines ---- */

static void write_splits_line(evt_text *text, const evt_manifest *manifest) {
    for (size_t i = 0; i < manifest->n_splits; i++) {
        evt_text_put(text, i == 0 ? "Splits:    " : ", ");
        add_name(text, manifest->splits[i].name);
        evt_text_printf(text, " %s", evt_count(manifest->splits[i].counts.entities).text);
        if (manifest->split_kind == EVT_BY_ENTITY) continue;
        evt_text_put(text, " (");
        evt_text_add_counted(text, manifest->splits[i].own_events, "own event)", "own events)");
    }
    evt_text_put(text, "\n");
}

static void write_views_line(evt_text *text, const evt_manifest *manifest) {
    for (size_t i = 0; i < manifest->n_views; i++) {
        evt_text_put(text, i == 0 ? "Views:     " : ", ");
        add_name(text, manifest->views[i].view.name);
        evt_text_printf(text, " %s", evt_count(evt_view_counts(&manifest->views[i]).entities).text);
    }
    evt_text_put(text, "\n");
}

static void write_rows_line(evt_text *text, const evt_manifest *manifest) {
    evt_row_counts sum = {0};
    for (size_t i = 0; i < manifest->n_sources; i++) {
        const evt_row_counts *source = &manifest->sources[i];
        sum.read += source->read;
        sum.kept += source->kept;
        for (int j = 0; j < EVT_REASONS; j++)
            sum.left_out[j] += source->left_out[j];
    }
    evt_text_printf(text, "Rows:      %s read, %s kept", evt_count(sum.read).text,
                    evt_count(sum.kept).text);
    const char *lead = "; left out:";
    for (int reason = 0; reason < EVT_REASONS; reason++) {
        if (sum.left_out[reason] == 0) continue;
        evt_text_printf(text, "%s %s %s", lead, evt_count(sum.left_out[reason]).text,
                        evt_reason_wording((evt_reason)reason)->phrase);
        lead = ",";
    }
    evt_text_put(text, "\n");
}

static void write_erased_line(evt_text *text, const evt_manifest *manifest) {
    const evt_erasures *erased = &manifest->erased;
    if (erased->counts.entities == 0 && erased->counts.events == 0) return;
    evt_text_put(text, "Erased:    ");
    evt_text_add_counted(text, erased->counts.entities, "history and ", "histories and ");
    evt_text_add_counted(text, erased->counts.events, "event", "events");
    evt_text_put(text, ", which still count among the fields' cells");
    if (erased->unattributed > 0)
        evt_text_printf(text, " and as %s of the rows kept", evt_count(erased->unattributed).text);
    evt_text_put(text, "\n");
}

/* The fields with the highest unknown rates, worst first. Returns how many there are. */
static size_t find_worst(size_t worst[WORST_FIELDS], const evt_field_counts *field_counts,
                         size_t n_fields) {
    size_t count = 0;
    for (size_t field = 0; field < n_fields; field++) {
        if (field_counts[field].unknown == 0) continue;
        size_t at = count;
        while (at > 0 && evt_unknown_rate(&field_counts[worst[at - 1]]) <
                             evt_unknown_rate(&field_counts[field])) {
            if (at < WORST_FIELDS) worst[at] = worst[at - 1];
            at--;
        }
        if (at < WORST_FIELDS) worst[at] = field;
        if (count < WORST_FIELDS) count++;
    }
    return count;
}

static void write_unknown_line(evt_text *text, const evt_manifest *manifest,
                               const evt_split_entry *split) {
    size_t worst[WORST_FIELDS] = {0};
    size_t count = find_worst(worst, split->field_counts, manifest->n_fields);
    if (count == 0) return;

    double cells = 0;
    double unknown = 0;
    for (size_t i = 0; i < manifest->n_fields; i++) {
        cells += (double)split->field_counts[i].cells;
        unknown += (double)split->field_counts[i].unknown;
    }
    evt_text_printf(text, "Unknown:   %s of cells in ", evt_percent(unknown / cells).text);
    add_name(text, split->name);
    for (size_t i = 0; i < count; i++) {
        evt_text_put(text, i == 0 ? " (" : ", ");
        add_name(text, manifest->fields[worst[i]]);
        evt_text_printf(text, " %s",
                        evt_percent(evt_unknown_rate(&split->field_counts[worst[i]])).text);
    }
    evt_text_put(text, ")\n");
}

static void write_unseen_line(evt_text *text, const evt_manifest *manifest) {
    size_t listed = 0;
    for (size_t i = 0; i < manifest->n_splits; i++) {
        const evt_split_entry *split = &manifest->splits[i];
        if (split->unseen_tokens == 0) continue;
        evt_text_put(text, listed++ == 0 ? "Unseen:    train lacks " : ", ");
        evt_text_printf(text, "%s of the tokens in ", evt_percent(evt_unseen_share(split)).text);
        add_name(text, split->name);
    }
    if (listed > 0) evt_text_put(text, "\n");
}

static void write_brief(evt_text *text, const evtok_dataset *dataset) {
    const evt_manifest *manifest = &dataset->manifest;
    write_totals(text, manifest);
    if (manifest->n_views > 0) write_views_line(text, manifest);
    write_splits_line(text, manifest);
    write_tokenizer(text, dataset->tokenizer);
    if (dataset->tokenizer->held_back.fields.count > 0) write_floor(text, dataset->tokenizer);
    if (!manifest->foreign) write_rows_line(text, manifest);
    write_erased_line(text, manifest);
    for (size_t i = 0; i < manifest->n_splits; i++) {
        write_unknown_line(text, manifest, &manifest->splits[i]);
    }
    write_unseen_line(text, manifest);
}

/* ---- The full page ---- */

static void write_settings(evt_text *text, const evt_manifest *manifest) {
    evt_text_printf(text, "Checksum:  %s\nSeed:      %" PRIu64 "\n",
                    evt_hex(evt_manifest_checksum(manifest)).text, manifest->seed);
    if (manifest->until != INT64_MAX) {
        evt_text_printf(text, "Until:     %s\n", evt_time_text(manifest->until).text);
    }
    if (manifest->fit_until != INT64_MAX) {
        evt_text_printf(text, "Fit until: %s\n", evt_time_text(manifest->fit_until).text);
    }
}

static void write_page(evt_text *text, const evtok_dataset *dataset) {
    const evt_manifest *manifest = &dataset->manifest;
    write_totals(text, manifest);
    write_tokenizer(text, dataset->tokenizer);
    write_floor(text, dataset->tokenizer);
    if (!manifest->foreign) write_settings(text, manifest);
    write_erased_line(text, manifest);
    evt_info_write_tables(text, manifest);
    evt_info_write_held_back(text, dataset->tokenizer);
}

evtok_status evtok_dataset_info(char **text, const evtok_dataset *dataset, evtok_style style,
                                evtok_error *error) {
    evt_context ctx = {0};
    evt_text page = {.ctx = &ctx};
    *text = NULL;
    if (style == EVTOK_JSON) {
        evt_text_add(&page, (evt_str){dataset->stored.data, dataset->stored.size});
    } else if (style == EVTOK_BRIEF) {
        write_brief(&page, dataset);
    } else {
        write_page(&page, dataset);
    }
    return evt_context_end(&ctx, evt_text_finish(&page, EVTOK_OK, text), error);
}
