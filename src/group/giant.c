#include "group/giant.h"

#include "group/ranges.h"

typedef struct {
    const evt_layouts *layouts;
    uint64_t hash;
    int64_t lead; /* In bytes. */
    int64_t rows;
    uint64_t size;
    char id[88];
} ballot;

/* Boyer and Moore's vote: whoever has most of the bytes is in the lead at the end. */
static evtok_status vote(evt_context *ctx, void *state, evt_slice records) {
    ballot *self = state;
    for (const evt_record *at = records.start; at < records.end; at = evt_record_next(at)) {
        self->lead += at->hash == self->hash ? (int64_t)at->size : -(int64_t)at->size;
        if (self->lead >= 0) continue;
        self->lead = -self->lead;
        self->hash = at->hash;
    }
    return evt_check_cancel(ctx);
}

static evtok_status count_leader(evt_context *ctx, void *state, evt_slice records) {
    ballot *self = state;
    for (const evt_record *at = records.start; at < records.end; at = evt_record_next(at)) {
        if (at->hash != self->hash) continue;
        self->size += at->size;
        if (self->rows++ > 0) continue;
        evt_short_text room;
        evt_str id = evt_entity_spell(evt_record_entity(at, self->layouts), &room);
        memcpy(self->id, id.data, (size_t)evt_str_shown(id));
    }
    return evt_check_cancel(ctx);
}

void evt_blame_giant(evt_context *ctx, const evt_pile *pile, evt_range range,
                     const evt_layouts *layouts) {
    if (!ctx->memory || range.size <= EVT_RANGE_SIZE / 2) return;
    evt_context quiet = *ctx; /* A failure here leaves the first message as it is. */
    quiet.abandoned = NULL;
    ballot found = {.layouts = layouts};
    if (evt_pile_walk(&quiet, pile, range, vote, &found) != EVTOK_OK) return;
    if (evt_pile_walk(&quiet, pile, range, count_leader, &found) != EVTOK_OK) return;
    if (found.size <= range.size / 2) return;
    if (layouts->spec->scheme->by_run) {
        size_t cap = ctx->memory->cap;
        size_t advised = evt_max(4 * found.size + 64 * EVT_MIB, cap + cap / 2);
        evt_set_error(ctx,
                      "the run '%s' has %s events, too many for the memory cap of %s, as a run is "
                      "encoded in memory; divide it with `run`, or raise --memory to some %s",
                      found.id, evt_count(found.rows).text, evt_size(cap).text,
                      evt_size(advised).text);
        return;
    }
    evt_set_error(ctx,
                  "the history of entity '%s' has %s rows, too many for the memory cap of %s; keep "
                  "only its latest events with `max_events`, or raise --memory",
                  found.id, evt_count(found.rows).text, evt_size(ctx->memory->cap).text);
}
