/* Reading a view's row groups, one at a time. */
#include "base/parallel.h"
#include "dataset/history.h"
#include "dataset/periods.h"
#include "scheme/scheme.h"
#include "tools/report/sections.h"

#define SHOWN_HISTORIES 3

/* A shorter history makes a poor example. */
#define MIN_EXAMPLE_LENGTH 4

typedef struct {
    evt_view_scan *scan;
    evt_held_group held;
    evt_meter meter;
    size_t n_shown, shown[EVT_MAX_SPLITS];
    size_t quota; /* The most histories to show from one split. */
} reader;

static size_t bin_of(int64_t size) {
    size_t bin = 0;
    while (bin + 1 < EVT_LENGTH_BINS && size >> bin > 0)
        bin++;
    return bin;
}

static evtok_status count_history(evt_context *ctx, evt_view_scan *scan, const evt_shown *history,
                                  size_t split) {
    const evt_scheme *scheme = history->tokenizer->scheme;
    evt_outline outline =
        scheme->sampling->outline(history->tokenizer, history->rows, history->row);
    EVT_TRY(evt_check_cancel(ctx));
    evt_split_period period = evt_period_of(&scan->dataset->manifest, split);
    evt_timeline_add(&scan->timeline, &outline, evt_first_own_event(&period, &outline), split);
    scan->sizes[bin_of(evt_history_int(history->rows, EVT_N_TOKENS, history->row))]++;
    return scheme->display->visit(ctx, history, &scan->value_counts.visitor);
}

static evtok_status show_histories(evt_context *ctx, reader *self, evt_shown history, size_t split,
                                   bool long_ones) {
    for (history.row = 0; history.row < history.rows->count; history.row++) {
        if (self->shown[split] == self->quota || self->n_shown == SHOWN_HISTORIES) break;
        int64_t length = evt_history_int(history.rows, EVT_LENGTH, history.row);
        if ((length >= MIN_EXAMPLE_LENGTH) != long_ones) continue;
        EVT_TRY(evt_tokens_write(ctx, self->scan, &history, split));
        self->shown[split]++;
        self->n_shown++;
    }
    return EVTOK_OK;
}

static evtok_status read_group(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    reader *self = state;
    const evtok_dataset *dataset = self->scan->dataset;
    evt_picked place = self->scan->picks.groups.data[task];
    size_t split = dataset->manifest.shards[place.shard].split;
    EVT_TRY(evt_dataset_hold_group(ctx, &self->held, dataset, &dataset->schema, place.shard,
                                   place.group));
    evt_shown history = {dataset->tokenizer, .rows = &self->held.rows};
    for (; history.row < history.rows->count; history.row++)
        EVT_TRY(count_history(ctx, self->scan, &history, split));
    self->meter.done++;
    self->meter.rows += (int64_t)history.rows->count;
    EVT_TRY(show_histories(ctx, self, history, split, true));
    return show_histories(ctx, self, history, split, false);
}

/* Use one worker, so that the page does not depend on the timing of threads. */
static evtok_status read_groups(evt_context *ctx, evt_view_scan *scan,
                                const evtok_options *options) {
    size_t count = EVT_N_ITEMS(scan->picks.groups), n_splits = 0;
    for (size_t i = 0; i < scan->dataset->manifest.n_splits; i++)
        n_splits += scan->splits[i].counts.entities > 0;
    if (count == 0 || n_splits == 0) return EVTOK_OK;
    reader self = {scan, .meter = {.step = "report", .total = (int64_t)count},
                   .quota = (SHOWN_HISTORIES + n_splits - 1) / n_splits};
    evtok_status status = evt_job_run(
        ctx, &(evt_job){count, 1, read_group, &self, .meter = &self.meter, .options = options});
    evt_held_group_release(&self.held, false);
    return status;
}

evtok_status evt_view_scan_run(evt_context *ctx, evt_view_scan **out, const evtok_dataset *dataset,
                               size_t view, int64_t tokens, const evtok_options *options) {
    const evt_manifest *manifest = &dataset->manifest;
    evt_view_scan *self = *out = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->dataset = dataset;
    self->view = view;
    self->splits = manifest->n_views > 0 ? manifest->views[view].splits : manifest->splits;
    evt_value_counts_begin(&self->value_counts);
    EVT_TRY(evt_pick_groups(ctx, &self->picks, manifest, view, EVT_ALL_SPLITS, tokens));
    return read_groups(ctx, self, options);
}

void evt_view_scan_free(evt_view_scan *scan) {
    if (!scan) return;
    evt_buffer_free(&scan->picks.groups.bytes);
    evt_value_counts_free(&scan->value_counts);
    evt_text_free(&scan->histories);
    evt_free(scan);
}
