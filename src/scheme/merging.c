#include "scheme/merging.h"

#include <stdlib.h>

#include "chunk/block.h"
#include "text/calendar.h"

int32_t evt_event_source_index(const evtok_spec *kept, const char *name) {
    int32_t position = 0;
    for (size_t i = 0; i < kept->n_sources && strcmp(kept->sources[i].name, name) != 0; i++)
        position += !kept->sources[i].profile;
    return position;
}

const evt_source *evt_event_source_at(const evtok_spec *kept, size_t index) {
    for (size_t i = 0; i < kept->n_sources; i++) {
        if (!kept->sources[i].profile && index-- == 0) return &kept->sources[i];
    }
    return NULL;
}

static int32_t source_of(const evt_row_events *line) {
    return line->sources ? line->sources[line->first] : 0;
}

static int64_t count_unpinned(const evt_row_events *line) {
    size_t count = line->end - line->first;
    for (size_t i = line->first; line->pinned && i < line->end; i++)
        count -= line->pinned[i];
    return (int64_t)count;
}

/* A stored row does not have the cells that would order the two. */
static evtok_status check_tie(evt_context *ctx, evt_row_merge *merge, const evt_row_events *added) {
    merge->overlap->tied++;
    const evt_source *kept = evt_event_source_at(merge->tokenizer->spec, (size_t)source_of(added));
    const evt_source *source = kept ? evt_spec_source(merge->spec, kept->name) : NULL;
    if (!source || !source->seq.name) return EVTOK_OK;
    int64_t time = added->times[added->first];
    return EVT_FAIL(
        ctx, EVTOK_INVALID,
        "gets an event of the source '%s' at the time of a stored one (%s), whose `seq` "
        "was not kept; leave `seq` out to put the new one last, or build again",
        source->name, time == EVT_NO_TIME ? "static" : evt_time_text(time).text);
}

static evtok_status added_is_next(evt_context *ctx, bool *out, evt_row_merge *merge,
                                  const evt_row_events *stored, const evt_row_events *added) {
    *out = stored->first == stored->end;
    if (*out || added->first == added->end) return EVTOK_OK;
    int64_t old_time = stored->times[stored->first], new_time = added->times[added->first];
    *out = new_time != old_time ? new_time < old_time : source_of(added) < source_of(stored);
    bool tied = new_time == old_time && source_of(added) == source_of(stored);
    return tied ? check_tie(ctx, merge, added) : EVTOK_OK;
}

/* ---- Repeats ---- */

/* Take the events that have this time and source off the line's start, and return them. */
static evt_row_events take_instant(evt_row_events *line, int64_t time, int32_t source) {
    evt_row_events instant = *line;
    while (line->first < line->end && line->times[line->first] == time && source_of(line) == source)
        line->first++;
    instant.end = line->first;
    return instant;
}

static evtok_status share_tokens(evt_context *ctx, bool *out, evt_row_merge *merge,
                                 evt_row_events stored, evt_row_events added) {
    size_t count = stored.end - stored.first;
    uint64_t *hashes = evt_buffer_reuse(ctx, &merge->hashes.bytes, count * sizeof *hashes);
    if (!hashes) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        hashes[i] = stored.hash_tokens(stored.row, stored.first + i);
    qsort(hashes, count, sizeof *hashes, evt_origin_order);
    *out = false;
    for (size_t i = added.first; !*out && i < added.end; i++) {
        uint64_t hash = added.hash_tokens(added.row, i);
        bool pinned = added.pinned && added.pinned[i];
        *out = !pinned && bsearch(&hash, hashes, count, sizeof hash, evt_origin_order);
    }
    return EVTOK_OK;
}

/* Both lines have some events, all of one time and source. */
static evtok_status check_instant(evt_context *ctx, evt_row_merge *merge, evt_row_events stored,
                                  evt_row_events added) {
    /* Each export may state an entity's birth and its static facts again. */
    if (count_unpinned(&added) == 0 || count_unpinned(&stored) == 0) return EVTOK_OK;
    bool equal;
    EVT_TRY(share_tokens(ctx, &equal, merge, stored, added));
    /* An ancestor may have given the very same event other tokens. */
    if (!equal && merge->tokenizer->lineage.ancestors.names.count == 0) return EVTOK_OK;
    return EVT_FAIL(
        ctx, EVTOK_INVALID,
        "gets an event at %s that %s, and it would be there twice. If exports overlap, give only "
        "the new rows. If a file that was added has been corrected, compressed or rid of erased "
        "entities, leave it out of the spec. Set `allow: repeats` only if such events do happen "
        "twice",
        evt_time_text(added.times[added.first]).text,
        equal ? "is stored already" : "may be stored already, with older tokens");
}

static evtok_status check_repeats(evt_context *ctx, evt_row_merge *merge, evt_row_events stored,
                                  evt_row_events added) {
    while (stored.first < stored.end && added.first < added.end) {
        int64_t time = added.times[added.first];
        int32_t source = source_of(&added);
        while (stored.first < stored.end &&
               (stored.times[stored.first] != time ? stored.times[stored.first] < time
                                                   : source_of(&stored) < source))
            stored.first++;
        evt_row_events old = take_instant(&stored, time, source);
        evt_row_events fresh = take_instant(&added, time, source);
        if (old.first < old.end) EVT_TRY(check_instant(ctx, merge, old, fresh));
    }
    return EVTOK_OK;
}

/* ---- Merging ---- */

evtok_status evt_merge_events(evt_context *ctx, evt_row_merge *merge, evt_row_events stored,
                              evt_row_events added) {
    int64_t excess =
        count_unpinned(&stored) + count_unpinned(&added) - merge->spec->limits.max_events;
    evt_event_span *last = NULL;
    merge->spans.bytes.size = 0;
    merge->overlap->met += (int64_t)(stored.end - stored.first);
    if (!merge->spec->allows[EVT_ALLOW_REPEATS]) EVT_TRY(check_repeats(ctx, merge, stored, added));
    while (stored.first < stored.end || added.first < added.end) {
        bool is_added;
        EVT_TRY(added_is_next(ctx, &is_added, merge, &stored, &added));
        evt_row_events *line = is_added ? &added : &stored;
        if (excess > 0 && !(line->pinned && line->pinned[line->first])) {
            merge->trimmed[source_of(line)]++;
            excess--;
        } else if (last && last->added == is_added && last->end == line->first) {
            last->end++;
        } else {
            last = EVT_EXTEND(ctx, merge->spans, 1);
            if (!last) return EVTOK_NO_MEMORY;
            *last = (evt_event_span){is_added, line->first, line->first + 1};
        }
        line->first++;
    }
    return EVTOK_OK;
}

void evt_row_merge_free(evt_row_merge *merge) {
    evt_buffer_free(&merge->spans.bytes);
    evt_buffer_free(&merge->hashes.bytes);
    for (size_t i = 0; i < sizeof merge->rooms / sizeof *merge->rooms; i++)
        evt_buffer_free(&merge->rooms[i]);
}
