#include "tools/report/timeline.h"

#include <math.h>
#include <stdio.h>

#include "text/calendar.h"

#define DAY 86400

/* Each unit is a multiple of the one before, so that bins can be merged. The last covers all
 * times. */
static const struct {
    const char *name;
    int64_t seconds, months;
    size_t label_size; /* The prefix of "2024-01-02 03:04:05" to show. */
} UNITS[] = {
    {"second", 1, 0, 19},       {"10 seconds", 10, 0, 19}, {"minute", 60, 0, 16},
    {"10 minutes", 600, 0, 16}, {"hour", 3600, 0, 16},     {"6 hours", 21600, 0, 16},
    {"day", DAY, 0, 10},        {"month", 0, 1, 7},        {"quarter", 0, 3, 7},
    {"year", 0, 12, 4},         {"decade", 0, 120, 4},     {"century", 0, 1200, 4},
};

static int64_t period_of(size_t unit, int64_t second) {
    if (UNITS[unit].months == 0) return evt_floor_div(second, UNITS[unit].seconds);
    evt_date date = evt_date_from_days(evt_floor_div(second, DAY));
    return ((int64_t)date.year * 12 + date.month - 1) / UNITS[unit].months;
}

static int64_t start_of(size_t unit, int64_t period) {
    if (UNITS[unit].months == 0) return period * UNITS[unit].seconds;
    int64_t month = period * UNITS[unit].months;
    return evt_date_to_days((evt_date){(int32_t)(month / 12), (int32_t)(month % 12) + 1, 1}) * DAY;
}

static size_t bin_of(int64_t period) {
    return (size_t)evt_floor_mod(period, EVT_TIMELINE_BINS);
}

static void coarsen(evt_timeline *self) {
    const evt_timeline old = *self;
    memset(self->bins, 0, sizeof self->bins);
    self->unit++;
    for (int64_t period = period_of(old.unit, old.first); period <= period_of(old.unit, old.last);
         period++) {
        int64_t *to = self->bins[bin_of(period_of(self->unit, start_of(old.unit, period)))];
        for (size_t split = 0; split < EVT_MAX_SPLITS; split++)
            to[split] += old.bins[bin_of(period)][split];
    }
}

static void add_second(evt_timeline *self, int64_t second, size_t split) {
    if (self->events++ == 0) self->first = self->last = second;
    if (second < self->first || second > self->last) {
        int64_t first = second < self->first ? second : self->first;
        int64_t last = second > self->last ? second : self->last;
        while (period_of(self->unit, last) - period_of(self->unit, first) >= EVT_TIMELINE_BINS)
            coarsen(self);
        self->first = first;
        self->last = last;
    }
    self->bins[bin_of(period_of(self->unit, second))][split]++;
}

static int64_t time_at(const evt_outline *outline, size_t event) {
    if (outline->times) return outline->times[event];
    double second = floor(outline->seconds[event]);
    return fabs(second) < 1e12 ? (int64_t)second * EVT_SECOND : EVT_NO_TIME;
}

void evt_timeline_add(evt_timeline *timeline, const evt_outline *outline, size_t first,
                      size_t split) {
    if (!outline->times) timeline->may_be_relative = true;
    for (size_t i = first; i < outline->n_events; i++) {
        int64_t time = time_at(outline, i);
        if (evt_time_in_range(time)) {
            add_second(timeline, evt_floor_div(time, EVT_SECOND), split);
        } else {
            timeline->out_of_range++;
        }
    }
}

static bool is_relative(const evt_timeline *self) {
    return self->may_be_relative && self->first >= 0 && self->last < EVT_RELATIVE_LIMIT;
}

static evt_short_text label_of(const evt_timeline *self, int64_t second, size_t size) {
    evt_short_text label = {{0}};
    if (is_relative(self)) {
        (void)snprintf(label.text, sizeof label.text, "%.20s s", evt_count(second).text);
        return label;
    }
    char whole[EVT_TIME_SIZE];
    memcpy(label.text, whole, evt_min(evt_format_datetime(whole, second, 0, 0), size));
    return label;
}

static evtok_status write_chart(evt_context *ctx, evt_text *page, const evt_timeline *self,
                                const evt_manifest *manifest) {
    int64_t first = period_of(self->unit, self->first);
    size_t count = (size_t)(period_of(self->unit, self->last) - first) + 1;
    evt_chart_column *columns = evt_alloc(ctx, count, sizeof *columns);
    if (!columns) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        int64_t period = first + (int64_t)i;
        columns[i].label =
            label_of(self, start_of(self->unit, period), UNITS[self->unit].label_size);
        columns[i].tick = columns[i].label;
        memcpy(columns[i].counts, self->bins[bin_of(period)], sizeof columns[i].counts);
    }
    size_t size = evt_max(UNITS[self->unit].label_size, strlen("2024-01-02"));
    evt_text_printf(page, "<p>For each %s, from %s to %s%s.</p>\n", UNITS[self->unit].name,
                    label_of(self, self->first, size).text, label_of(self, self->last, size).text,
                    is_relative(self) ? "" : ", in UTC");
    evt_chart_write(page, manifest, "Events over time", columns, count);
    evt_free(columns);
    return EVTOK_OK;
}

evtok_status evt_timeline_write(evt_context *ctx, evt_text *page, const evt_timeline *timeline,
                                const evt_manifest *manifest) {
    evt_html(page, "<section class=timeline><h3>Events over time</h3>\n");
    if (timeline->events > 0) EVT_TRY(write_chart(ctx, page, timeline, manifest));
    if (timeline->events + timeline->out_of_range == 0)
        evt_html(page, "<p>No event has a time.</p>\n");
    if (timeline->out_of_range > 0) {
        evt_text_printf(page, "<p>Not drawn, being outside the years 0 to 9999: %s.</p>\n",
                        evt_count(timeline->out_of_range).text);
    }
    evt_html(page, "</section>\n");
    return EVTOK_OK;
}
