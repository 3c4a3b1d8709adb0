/* How much padding some ways of batching would have, from the loader's own plans for the first
 * epoch. */
#include "loader/census.h"
#include "tools/report/sections.h"

#define ROWS 32
#define PACKED_ROWS 8
#define SHORTEST_LIMIT_BIN 6
#define LONGEST_LIMIT_BIN 13

typedef struct {
    const char *name;
    evtok_batching batching;
} choice;

typedef struct {
    int64_t units, tokens, places, events, cut_events;
    int64_t in_batch, longest; /* For the current batch, if it is padded to its longest sample. */
} epoch_cost;

/* The power of two that 95% of the histories fit in, within what models usually take. */
static int64_t length_limit(const evt_view_scan *scan) {
    int64_t fitting = 0;
    size_t bin = 0;
    for (; bin < LONGEST_LIMIT_BIN; bin++) {
        fitting += scan->sizes[bin];
        if (bin >= SHORTEST_LIMIT_BIN && evt_share(fitting, scan->picks.counts.entities) >= 0.95)
            break;
    }
    return INT64_C(1) << bin;
}

static size_t largest_split(const evt_view_scan *scan) {
    size_t best = 0;
    for (size_t i = 1; i < scan->dataset->manifest.n_splits; i++) {
        if (scan->splits[i].counts.entities > scan->splits[best].counts.entities) best = i;
    }
    return best;
}

/* Restrict the sampler to the row groups that the report read. Both lists are in the manifest's
 * order. */
static void keep_picked(evtok_sampler *sampler, const evt_view_scan *scan) {
    evt_group_place *groups = sampler->groups.data;
    const evt_picked *picked = scan->picks.groups.data;
    size_t kept = 0, at = 0, count = evt_sampler_groups(sampler);
    for (size_t i = 0; i < EVT_N_ITEMS(scan->picks.groups); i++) {
        if (scan->dataset->manifest.shards[picked[i].shard].split != sampler->split) continue;
        while (at < count &&
               (groups[at].shard != picked[i].shard || groups[at].group != picked[i].group))
            at++;
        if (at < count) groups[kept++] = groups[at++];
    }
    sampler->groups.bytes.size = kept * sizeof *groups;
}

static void close_batch(epoch_cost *self) {
    self->places += self->in_batch * self->longest;
    self->in_batch = self->longest = 0;
}

static void add_plan(epoch_cost *self, const evtok_sampler *sampler, const evt_plan *plan) {
    const evt_planned *samples = plan->samples.data;
    const evt_unit *units = plan->units.data;
    for (size_t i = 0; i < EVT_N_ITEMS(plan->samples); i++) {
        self->tokens += samples[i].size;
        self->events += samples[i].window.end - samples[i].window.first;
        self->cut_events += samples[i].cut_events;
        if (sampler->mode != EVT_FIXED) continue;
        if (samples[i].size > self->longest) self->longest = samples[i].size;
        if (++self->in_batch == (int64_t)sampler->rows) close_batch(self);
    }
    for (size_t i = 0; i < evt_plan_units(plan); i++)
        self->places += (int64_t)(units[i].rows * units[i].length);
    self->units += (int64_t)evt_plan_units(plan);
}

static evtok_status plan_epoch(evt_context *ctx, epoch_cost *out, const evtok_sampler *sampler) {
    evt_epoch epoch;
    evtok_status status = evt_epoch_make(ctx, &epoch, sampler, 0);
    for (size_t block = 0; status == EVTOK_OK && block < evt_sampler_blocks(sampler); block++) {
        evt_plan plan = {0};
        status = evt_plan_from_outlines(ctx, &plan, evt_shuffle_block_at(&epoch, block));
        if (status == EVTOK_OK) add_plan(out, sampler, &plan);
        evt_plan_free(&plan);
    }
    close_batch(out);
    evt_epoch_free(&epoch);
    return status;
}

/* As the keywords of Dataset.batches(). */
static void write_options(evt_text *page, const evtok_batching *batching) {
    evt_html(page, "<td><code>");
    if (batching->max_tokens > 0)
        evt_text_printf(page, "max_tokens=%d, ", (int)batching->max_tokens);
    if (batching->batch_size > 0)
        evt_text_printf(page, "batch_size=%d, ", (int)batching->batch_size);
    if (batching->buckets != EVTOK_NO_BUCKETS)
        evt_text_printf(page, "buckets=\"%s\", ",
                        batching->buckets == EVTOK_POWER_BUCKETS ? "power" : "two_bit");
    evt_text_printf(page, "max_length=%d</code></td>", (int)batching->max_length);
}

static void write_cost(evt_text *page, const choice *chosen, const evtok_sampler *sampler,
                       epoch_cost found) {
    int64_t per_batch = (int64_t)evt_units_per_batch(sampler);
    int64_t batches = (found.units + per_batch - 1) / per_batch;
    if (sampler->mode == EVT_PACKED) found.places = batches * per_batch * (int64_t)sampler->budget;
    double padding = evt_share(found.places - found.tokens, found.places);
    evt_text_printf(page, "<tr><td>%s</td>", chosen->name);
    write_options(page, &chosen->batching);
    evt_html_count_cell(page, batches);
    evt_html_rate_cell(page, evt_share(found.cut_events, found.events + found.cut_events));
    evt_html_rate_cell(page, padding);
    evt_html(page, "<td class=c1>");
    evt_html_bar(page, padding);
    evt_html(page, "</td></tr>\n");
}

static evtok_status try_choice(evt_context *ctx, evt_text *page, const evt_view_scan *scan,
                               choice chosen, const evtok_options *options) {
    const evt_manifest *manifest = &scan->dataset->manifest;
    chosen.batching.struct_size = sizeof chosen.batching;
    chosen.batching.split = manifest->splits[largest_split(scan)].name;
    chosen.batching.view = manifest->n_views > 0 ? manifest->views[scan->view].view.name : NULL;
    chosen.batching.max_length = length_limit(scan);
    evtok_sampler *sampler = NULL;
    EVT_TRY(evt_sampler_new(ctx, &sampler, scan->dataset, &chosen.batching, options));
    keep_picked(sampler, scan);
    epoch_cost found = {0};
    evtok_status status = plan_epoch(ctx, &found, sampler);
    if (status == EVTOK_OK) write_cost(page, &chosen, sampler, found);
    evtok_sampler_free(sampler);
    return status;
}

static evtok_status write_table(evt_context *ctx, evt_text *page, const evt_view_scan *scan,
                                const evtok_options *options) {
    int64_t budget = PACKED_ROWS * length_limit(scan);
    const choice choices[] = {
        {"Padded to the longest", {.batch_size = ROWS}},
        {"Buckets by powers of two", {.max_tokens = budget, .buckets = EVTOK_POWER_BUCKETS}},
        {"Finer buckets", {.max_tokens = budget, .buckets = EVTOK_TWO_BIT_BUCKETS}},
        {"Packed rows", {.max_tokens = budget, .batch_size = PACKED_ROWS}},
    };
    evt_html(page, "<section class=padding><h3>Padding by batching choice</h3>\n"
                   "<p>The loader's plan for an epoch of ");
    evt_html_text(page, evt_str_of(scan->dataset->manifest.splits[largest_split(scan)].name));
    evt_html(
        page,
        ". Padding is the share of a batch, laid out in rows, that holds no token.</p>\n"
        "<table><tr><th>choice</th><th>options</th><th class=n>batches</th>"
        "<th class=n>events cut</th><th class=n>padding</th><th style=\"width:14%\"></th></tr>\n");
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        EVT_TRY(try_choice(ctx, page, scan, choices[i], options));
    evt_html(page, "</table></section>\n");
    return EVTOK_OK;
}

evtok_status evt_padding_write(evt_context *ctx, evt_text *page, const evt_view_scan *scan,
                               const evtok_options *options) {
    size_t before = page->buffer.size;
    evtok_status status = write_table(ctx, page, scan, options);
    if (status != EVTOK_INVALID || !scan->dataset->manifest.foreign) return status;
    /* The loader needs events in time order, and another tool may not have kept that. */
    page->buffer.size = before;
    evt_html(page,
             "<p class=note>The loader refuses this view, so its padding is not known.</p>\n");
    return EVTOK_OK;
}
