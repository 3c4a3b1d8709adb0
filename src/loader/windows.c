#include "loader/windows.h"

#include "base/hash.h"
#include "base/keyed.h"
#include "dataset/periods.h"
#include "scheme/scheme.h"

typedef struct {
    const evt_outline *outline;
    const evt_window_rules *rules;
    size_t low, high;           /* The range of events between `since` and `until`. */
    size_t own;                 /* The first of those that is in the split's own period. */
    size_t n_milestones;        /* The milestones up to the latest time of any window. */
    size_t profile, milestones; /* How many tokens of each a window has room for. */
    uint32_t event_tokens;
    size_t closing_gap; /* The tokens of the gap that closes the last window. */
    bool closing_age;
} cutter;

typedef struct {
    size_t first, end;
} span;

/* How many of the first `count` events are before `moment`, or with `inclusive`, not after it. */
static size_t count_before(const evt_outline *outline, size_t count, evt_moment moment,
                           bool inclusive) {
    const int64_t *times = outline->times;
    const double *seconds = outline->seconds;
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        bool before =
            times ? times[middle] < moment.microseconds : seconds[middle] < moment.seconds;
        bool at = times ? times[middle] == moment.microseconds : seconds[middle] == moment.seconds;
        if (before || (inclusive && at)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static size_t milestones_until(const evt_outline *outline, int64_t time) {
    size_t count = 0;
    while (count < outline->n_milestones && outline->milestones[count] <= time)
        count++;
    return count;
}

/* The time of a window. One that ends mid-history is as of its last event, whatever the cut-off. */
static int64_t time_of(const cutter *self, span events) {
    const evt_outline *outline = self->outline;
    if (events.end >= self->high && self->rules->now != EVT_NO_TIME) return self->rules->now;
    return outline->times && events.end > self->low ? outline->times[events.end - 1] : EVT_NO_TIME;
}

/* How many milestones a window may know of. Only a history with no event has no time. */
static size_t known_milestones(const cutter *self, span events) {
    if (self->n_milestones == 0) return 0;
    int64_t time = time_of(self, events);
    if (time == EVT_NO_TIME) return self->n_milestones;
    return evt_min(milestones_until(self->outline, time), self->n_milestones);
}

/* ---- Sizes ---- */

static bool closes(const cutter *self, span events) {
    return self->outline->ended && !self->rules->open_ended &&
           events.end == self->outline->n_events;
}

/* The tokens that say when the last window is asked for. */
static size_t closing_size(const cutter *self, span events) {
    return events.end == self->high ? self->closing_gap + self->closing_age : 0;
}

static evtok_status measure_closing(evt_context *ctx, cutter *self) {
    const evt_window_rules *rules = self->rules;
    const evt_outline *outline = self->outline;
    if (rules->close == EVTOK_CLOSE_NONE) return EVTOK_OK;
    int64_t last = evt_last_event_time(outline, self->low, self->high);
    const evt_closing *closing = rules->tokenizer->scheme->sampling->closing;
    self->closing_gap = closing->gap_size(rules->tokenizer, last, rules->now);
    /* A birth that is not known by the cut-off must not show, not even as a spare place. */
    self->closing_age = rules->close == EVTOK_CLOSE_GAP_AND_AGE && outline->birth &&
                        *outline->birth <= rules->until.microseconds &&
                        *outline->birth <= rules->now;
    size_t least = EVT_MIN_FRAMED_LENGTH - 1 + self->closing_gap + self->closing_age;
    if (least <= rules->length) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "with `close`, a sample needs room for %zu tokens; raise `max_length` or "
                    "`max_tokens`",
                    least);
}

/* The tokens of a window that are not its events': the profile, milestones, start, age and end. */
static size_t overhead(const cutter *self, span events) {
    size_t milestones = evt_min(self->milestones, known_milestones(self, events));
    size_t size = self->profile + milestones + closes(self, events) + closing_size(self, events);
    return self->outline->framed ? size + 1 + (events.first > self->outline->n_static) : size;
}

static size_t size_of(const cutter *self, span events) {
    return evt_events_size(self->outline, events.first, events.end, self->event_tokens);
}

static bool is_allowed(const cutter *self, span events, size_t size) {
    return events.end - events.first <= self->rules->events &&
           overhead(self, events) + size <= self->rules->length;
}

/* Add as many events as fit, backwards down to `bounds.first` or forwards up to `bounds.end`. */
static span extend(const cutter *self, span events, span bounds, bool backwards) {
    for (size_t size = size_of(self, events);
         backwards ? events.first > bounds.first : events.end < bounds.end;) {
        size_t added = backwards ? events.first - 1 : events.end;
        span more = {events.first - backwards, events.end + !backwards};
        size += size_of(self, (span){added, added + 1});
        if (!is_allowed(self, more, size)) break;
        events = more;
    }
    return events;
}

/* The most events that fit, forwards from `bounds.first` or backwards from `bounds.end`. After
 * make_room(), at least one always does. */
static span grow(const cutter *self, span bounds, bool backwards) {
    size_t start = backwards ? bounds.end : bounds.first;
    return extend(self, (span){start, start}, bounds, backwards);
}

/* In a later split in time, the room that is left goes to the events before. */
static span with_context(const cutter *self, span events) {
    if (!evt_period_has_context(&self->rules->period)) return events;
    return extend(self, events, (span){self->low, events.end}, true);
}

static bool fits_whole(const cutter *self, span events) {
    if (events.end - events.first > self->rules->events) return false;
    /* With a limit on each event's tokens, sizes must be added up one event at a time, and that is
     * repeated for every label of a history. So stop as soon as the sum is too long. */
    size_t size = 0, step = self->event_tokens == EVT_NO_LIMIT ? events.end - events.first : 1;
    for (size_t at = events.first; at < events.end && size <= self->rules->length; at += step)
        size += size_of(self, (span){at, at + step});
    return is_allowed(self, events, size);
}

/* For a history that is too long: limit the profile and milestones to half of a window, and each
 * event to the room that remains. */
static void make_room(cutter *self) {
    if (self->rules->length == EVT_NO_LIMIT) return;
    size_t room = self->rules->length - (self->outline->framed ? EVT_MIN_FRAMED_LENGTH - 1 : 0);
    /* The closing tokens take the place of the end token. */
    room -= evt_max(closing_size(self, (span){self->high, self->high}), 1) - 1;
    size_t most = self->low < self->high ? room / 2 : room;
    self->milestones =
        evt_min(self->milestones, evt_max(most / 2, most - evt_min(most, self->profile)));
    self->profile = evt_min(self->profile, most - self->milestones);
    self->event_tokens =
        (uint32_t)evt_min(self->event_tokens, room - self->profile - self->milestones);
}

/* ---- Windows ---- */

static evtok_status add(evt_context *ctx, evt_buffer *out, const cutter *self, evt_planned planned,
                        span events) {
    const evt_outline *outline = self->outline;
    size_t end_milestone = known_milestones(self, events);
    size_t milestones = evt_min(end_milestone, self->milestones), size = size_of(self, events);
    size_t uncut = evt_events_size(outline, events.first, events.end, EVT_NO_LIMIT);
    planned.window = (evt_window){
        .row = planned.window.row,
        .first = (uint32_t)events.first,
        .end = (uint32_t)events.end,
        .event_tokens = size == uncut ? EVT_NO_LIMIT : self->event_tokens,
        .profile_tokens = (uint32_t)self->profile,
        .first_milestone = (uint32_t)(end_milestone - milestones),
        .end_milestone = (uint32_t)end_milestone,
        .first_target = (uint32_t)evt_min(evt_max(events.first, self->own), events.end),
        .has_context = evt_period_has_context(&self->rules->period),
        .closes = closes(self, events),
        .close = events.end == self->high ? (uint8_t)self->rules->close : EVTOK_CLOSE_NONE,
        .knows_birth = self->closing_age,
        .now = time_of(self, events)};
    planned.size = (uint32_t)(overhead(self, events) + size);
    planned.cut_tokens = (uint32_t)(uncut - size + outline->profile_tokens - self->profile +
                                    end_milestone - milestones);
    return evt_buffer_append(ctx, out, &planned, sizeof planned);
}

/* About how many of these events a window holds. */
static size_t width_in(const cutter *self, span events) {
    size_t count = events.end - events.first, size = size_of(self, events);
    size_t room = self->rules->length - overhead(self, (span){events.end, events.end});
    size_t width = evt_min(self->rules->events, count);
    if (size <= room) return width;
    return evt_min(width, evt_max((size_t)((double)count * (double)room / (double)size), 1));
}

/* Draw a random window. It may overhang either end of the history, and is then clipped, so that
 * events near the ends are as likely to be included as any other. Under a limit on tokens that
 * holds only approximately. Of several windows, each is drawn from its own part of the places. */
static span draw_window(const cutter *self, size_t width, uint64_t key, size_t index,
                        size_t n_windows) {
    size_t count = self->high - self->own, places = count + width - 1;
    size_t end = 1 + (index * places + evt_mix(key) % places) / n_windows;
    span clipped = {self->own + end - evt_min(end, width), self->own + evt_min(end, count)};
    return with_context(self, grow(self, clipped, evt_mix(key + 1) & 1));
}

/* Draw a crop's length, and then its place. Even a history that fits a window has different ones.
 */
static span draw_crop(const cutter *self, span events, size_t width, uint64_t key) {
    size_t least = self->rules->min_crop_events;
    least = least > 0 ? evt_min(least, width) : (width + 1) / 2;
    size_t length = least + evt_mix(key + 2) % (width - least + 1);
    size_t first = events.first + evt_mix(key) % (events.end - events.first - length + 1);
    return grow(self, (span){first, first + length}, evt_mix(key + 1) & 1);
}

size_t evt_proportional_windows(const evt_window_rules *rules, size_t events, size_t tokens) {
    size_t by_events = (events + rules->events / 2) / rules->events;
    size_t by_tokens = (tokens + rules->length / 2) / rules->length;
    return evt_max(evt_min(evt_max(by_events, by_tokens), events), 1);
}

/* With no cut-off, these sizes are the history's `length` and `n_tokens`, as bounds.c needs. */
static size_t count_windows(const cutter *self) {
    const evt_outline *outline = self->outline;
    if (self->rules->crops > 0) return self->rules->crops;
    if (self->rules->kind != EVTOK_PROPORTIONAL) return 1;
    span own = {self->own, self->high};
    size_t tokens = outline->framed + outline->profile_tokens + size_of(self, own) +
                    milestones_until(outline, self->rules->until.microseconds) + closes(self, own);
    return evt_proportional_windows(self->rules, outline->n_static + own.end - own.first, tokens);
}

/* Give the first of a history's windows the events that none of them has. */
static evtok_status count_cut_events(evt_context *ctx, const cutter *self, evt_planned *windows,
                                     size_t count) {
    evt_keyed *spans = evt_alloc(ctx, count, sizeof *spans);
    if (!spans) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        spans[i] = (evt_keyed){windows[i].window.first, windows[i].window.end};
    evt_buffer spare = {0};
    evtok_status status = evt_sort_keyed(ctx, spans, count, &spare);
    size_t cut = 0, reached = self->low;
    for (size_t i = 0; i < count; i++) {
        cut += spans[i].key - evt_min(spans[i].key, reached);
        reached = evt_max(reached, spans[i].value);
    }
    windows->cut_events = (uint32_t)(cut + self->high - reached);
    evt_buffer_free(&spare);
    evt_free(spans);
    return status;
}

/* `events` are those to draw from. */
static evtok_status add_random(evt_context *ctx, evt_buffer *out, const cutter *self,
                               evt_planned planned, span events, uint64_t key) {
    size_t count = count_windows(self), width = width_in(self, events);
    for (; planned.draw < count; planned.draw++, key = evt_mix(~key)) {
        span drawn = events;
        if (width > 0)
            drawn = self->rules->crops > 0 ? draw_crop(self, events, width, key)
                                           : draw_window(self, width, key, planned.draw, count);
        EVT_TRY(add(ctx, out, self, planned, drawn));
    }
    return count_cut_events(ctx, self, (evt_planned *)((char *)out->data + out->size) - count,
                            count);
}

static evtok_status add_sliding(evt_context *ctx, evt_buffer *out, const cutter *self,
                                evt_planned planned) {
    for (size_t first = self->low; first < self->high;) {
        span events = grow(self, (span){first, self->high}, false);
        size_t next = self->rules->stride > 0 && events.end < self->high
                          ? first + self->rules->stride
                          : events.end;
        planned.cut_events =
            (uint32_t)(evt_max(evt_min(next, self->high), events.end) - events.end);
        EVT_TRY(add(ctx, out, self, planned, events));
        first = next;
    }
    return EVTOK_OK;
}

/* The targets of the next sliding window of a later split in time: `stride` events, or else those
 * that fill half of the room, so that none is short of context. */
static span next_targets(const cutter *self) {
    size_t stride = self->rules->stride;
    size_t end = stride > 0 ? evt_min(self->own + stride, self->high) : self->high;
    span most = grow(self, (span){self->own, end}, false), targets = {most.first, most.first + 1};
    if (stride > 0) return most;
    size_t room = self->rules->length - overhead(self, most), size = size_of(self, targets);
    for (; targets.end < most.end; targets.end++) {
        size += size_of(self, (span){targets.end, targets.end + 1});
        if (size > room / 2 || targets.end - targets.first >= self->rules->events / 2) break;
    }
    return targets;
}

/* Each event of the period is a target in just one of the windows. */
static evtok_status add_sliding_targets(evt_context *ctx, evt_buffer *out, cutter self,
                                        evt_planned planned) {
    while (self.own < self.high) {
        span targets = next_targets(&self);
        EVT_TRY(add(ctx, out, &self, planned, with_context(&self, targets)));
        self.own = targets.end;
    }
    return EVTOK_OK;
}

/* Whether a history with no event in time still gives a sample. That must not depend on whether it
 * has events after `until`. */
static bool stands_without_events(const cutter *self) {
    const evt_outline *outline = self->outline;
    return outline->n_events == outline->n_static ||
           (self->high == outline->n_static && outline->n_static >= self->rules->enough_static);
}

evtok_status evt_cut_windows(evt_context *ctx, evt_buffer *out, const evt_outline *outline,
                             const evt_window_rules *rules, evt_planned pattern, uint64_t key,
                             bool profile_suffices) {
    cutter self = {outline, rules, .event_tokens = rules->event_tokens};
    if (outline->n_events > 0) {
        self.high = evt_max(count_before(outline, outline->n_events, rules->until, true),
                            outline->n_static);
        self.low =
            evt_max(count_before(outline, self.high, rules->since, false), outline->n_static);
    }
    span all = {self.low, self.high};
    self.own = evt_min(evt_max(evt_first_own_event(&rules->period, outline), self.low), self.high);
    bool has_context = evt_period_has_context(&rules->period);
    if (has_context && self.own == self.high && !profile_suffices) return EVTOK_OK;
    self.n_milestones = milestones_until(outline, rules->until.microseconds);
    self.n_milestones = known_milestones(&self, all);
    self.profile = evt_min(outline->profile_tokens, rules->profile_tokens);
    self.milestones = evt_min(self.n_milestones, rules->milestones);
    if (all.first == all.end && (self.profile + self.milestones == 0 ||
                                 !(profile_suffices || stands_without_events(&self))))
        return EVTOK_OK;
    EVT_TRY(measure_closing(ctx, &self));
    if (rules->crops > 0) {
        /* A crop that starts late may need one token more than the whole history does. */
        if (overhead(&self, all) + size_of(&self, all) >= rules->length) make_room(&self);
        span events = {profile_suffices ? self.low : self.own, self.high};
        return add_random(ctx, out, &self, pattern, events, key);
    }
    if (fits_whole(&self, all) && count_windows(&self) == 1)
        return add(ctx, out, &self, pattern, all);

    span capped = {all.end - evt_min(all.end - all.first, rules->events), all.end};
    if (rules->kind == EVTOK_LATEST && fits_whole(&self, capped)) {
        pattern.cut_events = (uint32_t)(capped.first - all.first);
        return add(ctx, out, &self, pattern, capped);
    }
    make_room(&self);
    if (rules->kind == EVTOK_SLIDING && all.first < all.end)
        return has_context ? add_sliding_targets(ctx, out, self, pattern)
                           : add_sliding(ctx, out, &self, pattern);
    if (evt_windows_are_random(rules))
        return add_random(ctx, out, &self, pattern, (span){self.own, self.high}, key);
    span events = grow(&self, all, true);
    pattern.cut_events = (uint32_t)((all.end - all.first) - (events.end - events.first));
    return add(ctx, out, &self, pattern, events);
}
