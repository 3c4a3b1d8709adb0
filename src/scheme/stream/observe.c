/* Gathering statistics from training histories. */
#include <math.h>

#include "scheme/stream/back_off.h"
#include "scheme/stream/fit.h"

/* A flush takes a lock, and looks at every large sample, so it waits for this many facts. */
#define FLUSH_AFTER 32768

/* One worker in one history. */
typedef struct {
    evt_context *ctx;
    evt_stream_fit *fit;
    evt_stream_seen *seen;
    size_t worker;
    uint64_t entity;  /* Its hash. */
    uint64_t place;   /* That, plus the facts so far. */
    int64_t previous; /* The time of the last fact that had one. */
    const evt_row *row;
} observer;

/* What a value is sampled by. Under `tie_order` the rows of one instant come in any order, so the
 * time and the value stand in for the place. */
static uint64_t seed_of(const observer *self, uint64_t value) {
    if (!self->fit->options->tie_order) return evt_mix(self->place);
    return evt_mix(evt_mix(self->entity + (uint64_t)self->previous) ^ value);
}

static evt_draw draw_of(const observer *self, double number, uint64_t salt) {
    return evt_draw_of(evt_mix(seed_of(self, evt_load_word(&number)) ^ salt),
                       evt_fingerprint_of(self->entity), number);
}

static evtok_status sample_text(const observer *self, size_t group, evt_str text, uint64_t salt) {
    uint64_t seed = evt_mix((uint64_t)self->fit->options->bpe_seed);
    uint64_t value = self->fit->options->tie_order ? evt_hash(text.data, text.size, 0) : 0;
    return evt_text_reservoirs_add(self->ctx, self->fit->texts, self->worker, group,
                                   evt_mix(seed_of(self, value) ^ (seed + salt)), text,
                                   evt_fingerprint_of(self->entity));
}

/* ---- A pair that is new to the worker ---- */

static evtok_status find_tally(const observer *self, uint32_t *index, evt_subject subject) {
    evt_str key;
    EVT_TRY(evt_subject_key(self->ctx, &key, &self->seen->room, subject));
    return evt_tallies_find(self->ctx, index, &self->seen->tallies, key);
}

static evtok_status link_tally(const observer *self, evt_subject_kind kind, evt_str class_name,
                               evt_str text) {
    uint32_t index;
    EVT_TRY(find_tally(self, &index, (evt_subject){kind, class_name, text}));
    return EVT_APPEND(self->ctx, self->seen->links, index);
}

static evtok_status link_concept(const observer *self, const evt_fact_names *names) {
    EVT_TRY(link_tally(self, EVT_OF_CONCEPT, names->class_name, names->text));
    if (!names->rule->splits) return EVTOK_OK;
    evt_piece_cursor pieces = {self->fit->options, names->rule, names->class_name,
                               .rest = names->text};
    for (evt_stream_token token; evt_next_piece(&pieces, &token);)
        EVT_TRY(link_tally(self, evt_kind_of_piece(token), names->class_name, token.piece));
    return EVTOK_OK;
}

/* A fact counts once for a piece that its concept and an ancestor share. */
static void drop_repeated_links(evt_stream_seen *seen, size_t first, size_t added) {
    uint32_t *links = seen->links.data;
    size_t kept = added;
    for (size_t i = added; i < EVT_N_ITEMS(seen->links); i++) {
        size_t same = first;
        while (same < kept && links[same] != links[i])
            same++;
        if (same == kept) links[kept++] = links[i];
    }
    seen->links.bytes.size = kept * sizeof *links;
}

static evtok_status link_text(const observer *self, evt_subject_kind kind,
                              const evt_fact_names *names) {
    return kind == EVT_OF_CONCEPT ? link_concept(self, names)
                                  : link_tally(self, kind, names->class_name, names->text);
}

/* A fact counts for each of its text's ancestors too, which are then chosen as any concept is. */
static evtok_status link_ancestry(const observer *self, evt_subject_kind kind,
                                  const evt_fact_names *names) {
    const evt_stream_fit *fit = self->fit;
    size_t first = EVT_N_ITEMS(self->seen->links);
    EVT_TRY(link_text(self, kind, names));
    if (!fit->options->parents) return EVTOK_OK;
    size_t added = EVT_N_ITEMS(self->seen->links);
    evt_ancestry ancestry;
    evt_piece_cursor concept = {fit->options, names->rule, names->class_name, .rest = names->text};
    evt_trace_ancestry(&ancestry, concept, evt_stream_hierarchy(fit));
    self->seen->has_ancestors |= ancestry.count > 1;
    for (size_t i = 1; i < ancestry.count; i++) {
        /* Under a splitter, the first pieces of a code have been counted with it. */
        if (names->rule->splits && !evt_is_whole(ancestry.items[i])) continue;
        evt_fact_names ancestor = {names->class_name, ancestry.items[i].text, names->rule};
        EVT_TRY(link_text(self, kind, &ancestor));
    }
    drop_repeated_links(self->seen, first, added);
    return EVTOK_OK;
}

/* Whether the class's number of texts decides its mode, and they are still few. */
static bool is_open(const observer *self, uint32_t class_index) {
    return class_index != EVT_ABSENT && self->fit->reader.traits[class_index] & EVT_MAY_HAVE_FREE &&
           evt_stream_seen_mode(self->fit, self->seen, class_index) == EVT_MODE_AUTO;
}

/* `mode` is that of the text as far as the options settle it. */
static evtok_status add_pair(const observer *self, const evt_fact *fact,
                             const evt_fact_names *names, evt_text_mode mode) {
    evt_stream_seen *seen = self->seen;
    evt_seen_pair pair = {(uint32_t)EVT_N_ITEMS(seen->links), .own.tally = EVT_ABSENT,
                          .of_class.tally = EVT_ABSENT};
    EVT_TRY(link_tally(self, EVT_OF_CLASS, names->class_name, (evt_str){0}));
    if (names->text.data && mode == EVT_MODE_CONCEPT)
        EVT_TRY(link_ancestry(self, EVT_OF_CONCEPT, names));
    if (names->text.data && mode != EVT_MODE_BPE && is_open(self, fact->class_index))
        EVT_TRY(link_ancestry(self, EVT_OF_OPEN_TEXT, names));
    pair.count = (uint32_t)EVT_N_ITEMS(seen->links) - pair.first;
    return EVT_APPEND(self->ctx, seen->pairs, pair);
}

static evtok_status find_pair(const observer *self, uint32_t *index, const evt_fact *fact,
                              const evt_fact_names *names, evt_text_mode mode) {
    evt_stream_seen *seen = self->seen;
    evt_str key =
        evt_fact_key(self->ctx, &seen->room, fact->class_index, fact->declared, names->text);
    if (key.size == 0) return EVTOK_NO_MEMORY;
    uint32_t known = seen->keys.count;
    EVT_TRY(evt_table_add(self->ctx, &seen->keys, key, index));
    if (*index < known) return EVTOK_OK;
    if (!fact->declared) {
        seen->classes[fact->class_index].has_texts = true;
        EVT_TRY(evt_stream_note_open_text(self->ctx, self->fit, seen, key));
    }
    return add_pair(self, fact, names, mode);
}

/* For a fact that the cache does not know: sample its text, and give the index of its pair. */
static evtok_status observe_text(const observer *self, uint32_t *index, const evt_fact *fact) {
    const evt_stream_options *options = self->fit->options;
    evt_fact_names names = evt_fact_names_of(&self->fit->reader, self->row, fact);
    evt_text_mode mode =
        evt_stream_text_mode(options, names.rule, evt_stream_class_mode(options, names.rule),
                             names.text, fact->declared);
    /* That depends on the options alone, and not on what this worker has seen. */
    bool sampled = names.text.size > 0 && mode != EVT_MODE_CONCEPT;
    if (sampled) {
        size_t sample =
            mode == EVT_MODE_BPE ? EVT_SURE_TEXTS : EVT_FIRST_OPEN_TEXTS + fact->class_index;
        EVT_TRY(sample_text(self, sample, names.text, 0));
    }
    /* Free text with no number counts only for its class, as no text would. */
    if (sampled && isnan(fact->number) && fact->class_index != EVT_ABSENT &&
        !is_open(self, fact->class_index))
        names.text = (evt_str){0};
    EVT_TRY(find_pair(self, index, fact, &names, mode));
    if (!sampled) evt_fact_cache_put(&self->seen->cache, fact, *index);
    return EVTOK_OK;
}

/* ---- Numbers ---- */

static evtok_status open_sink(const observer *self, evt_number_sink *sink, evt_subject subject) {
    EVT_TRY(find_tally(self, &sink->tally, subject));
    return evt_groups_place(self->ctx, &sink->group, &self->fit->groups,
                            evt_table_key(&self->seen->tallies.keys, sink->tally));
}

/* Where a class has no texts, its one group would only fall back to the same numbers. */
static evtok_status open_sinks(const observer *self, evt_seen_pair *pair, const evt_fact *fact) {
    const evt_fact_reader *reader = &self->fit->reader;
    evt_fact_names names = evt_fact_names_of(reader, self->row, fact);
    EVT_TRY(open_sink(self, &pair->own, (evt_subject){EVT_OF_GROUP, names.class_name, names.text}));
    if (self->fit->keeps_all || (fact->class_index != EVT_ABSENT &&
                                 !(reader->traits[fact->class_index] & EVT_MAY_HAVE_TEXTS)))
        return EVTOK_OK;
    return open_sink(self, &pair->of_class,
                     (evt_subject){EVT_OF_CLASS_NUMBERS, .class_name = names.class_name});
}

static evtok_status add_number(const observer *self, evt_number_sink sink, evt_draw draw) {
    evt_groups *groups = &self->fit->groups;
    if (sink.group != EVT_ABSENT)
        return evt_groups_add(self->ctx, groups, self->worker, sink.group, self->entity, draw);
    evt_str key = evt_table_key(&self->seen->tallies.keys, sink.tally);
    return evt_groups_add_loose(self->ctx, groups, self->worker, key, self->entity, draw);
}

static evtok_status observe_number(const observer *self, evt_seen_pair *pair,
                                   const evt_fact *fact) {
    if (pair->own.tally == EVT_ABSENT) EVT_TRY(open_sinks(self, pair, fact));
    evt_tally_add(&self->seen->tallies.counts.data[pair->own.tally], self->entity);
    /* Whichever sign of zero came first would otherwise be stored. */
    evt_draw draw = draw_of(self, fact->number == 0 ? 0 : fact->number, 0);
    EVT_TRY(add_number(self, pair->own, draw));
    return pair->of_class.tally == EVT_ABSENT ? EVTOK_OK : add_number(self, pair->of_class, draw);
}

static evtok_status observe_gap(const observer *self, int64_t gap) {
    const evt_stream_options *options = self->fit->options;
    if (options->compat) gap -= gap % EVT_SECOND; /* dbtoken fits on whole seconds. */
    /* Only what the units leave of a gap is fitted. */
    while (options->n_intervals > 0 && gap >= options->band_starts[options->n_intervals])
        gap %= options->band_starts[evt_gap_band_of(options, gap)];
    if (gap == 0) return EVTOK_OK;
    evt_draw draw = draw_of(self, (double)gap / EVT_SECOND, 1);
    if (options->n_intervals > 0) {
        evt_number_sink interval = {.group = (uint32_t)evt_gap_band_of(options, gap)};
        return add_number(self, interval, draw);
    }
    evt_number_sink band = {.group = (uint32_t)evt_stream_band_of(options, draw.value)};
    EVT_TRY(add_number(self, band, draw));
    if (options->n_bands == 1) return EVTOK_OK;
    return add_number(self, (evt_number_sink){.group = (uint32_t)options->n_bands}, draw);
}

/* ---- Histories ---- */

static evtok_status observe_fact(const observer *self, const evt_fact *fact) {
    evt_stream_seen *seen = self->seen;
    if (fact->word.size > 0) EVT_TRY(sample_text(self, EVT_SURE_TEXTS, fact->word, 1));
    uint32_t index = evt_fact_cache_get(&seen->cache, fact);
    if (index == EVT_ABSENT) EVT_TRY(observe_text(self, &index, fact));
    evt_seen_pair *pair = seen->pairs.data + index;
    const uint32_t *links = seen->links.data + pair->first;
    for (uint32_t i = 0; i < pair->count; i++)
        evt_tally_add(&seen->tallies.counts.data[links[i]], self->entity);
    return isnan(fact->number) ? EVTOK_OK : observe_number(self, pair, fact);
}

static evtok_status flush(const observer *self) {
    self->seen->unflushed = 0;
    EVT_TRY(evt_check_cancel(self->ctx));
    EVT_TRY(evt_text_reservoirs_flush(self->ctx, self->fit->texts, self->worker));
    return evt_reservoirs_flush(self->ctx, self->fit->groups.samples, self->worker);
}

static evtok_status observe_row(observer *self, const evt_row *row) {
    const evt_fact_reader *reader = &self->fit->reader;
    evt_fact facts[EVT_FACTS_AT_ONCE];
    size_t next = 0, count = evt_read_facts(reader, row, &next, facts);
    if (count == 0) return EVTOK_OK;
    if (self->previous != EVT_NO_TIME && self->previous != evt_row_time(row))
        EVT_TRY(observe_gap(self, evt_row_time(row) - self->previous));
    self->previous = evt_row_time(row);
    self->row = row;
    for (; count > 0; count = evt_read_facts(reader, row, &next, facts)) {
        for (size_t i = 0; i < count; i++, self->place++)
            EVT_TRY(observe_fact(self, &facts[i]));
        self->seen->unflushed += count;
    }
    return self->seen->unflushed < FLUSH_AFTER ? EVTOK_OK : flush(self);
}

/* What the pairs and the tallies hold, with the slots of their two tables. */
static size_t size_of_pairs(const evt_stream_seen *seen) {
    const size_t entry = 32;
    return seen->keys.bytes.size + seen->tallies.keys.bytes.size + seen->links.bytes.size +
           seen->keys.count * (entry + sizeof(evt_seen_pair)) +
           seen->tallies.keys.count * (entry + sizeof(evt_tally));
}

evtok_status evt_stream_observe(evt_context *ctx, void *state, size_t worker,
                                const evt_history *histories, size_t count) {
    evt_stream_fit *fit = state;
    for (const evt_history *history = histories; history < histories + count; history++) {
        uint64_t entity = history->entity.hash;
        observer self = {ctx, fit, &fit->seen[worker], worker, entity, entity, EVT_NO_TIME, NULL};
        if (history->profile) EVT_TRY(observe_row(&self, history->profile));
        for (size_t i = 0; i < history->n_events; i++)
            EVT_TRY(observe_row(&self, &history->events[i]));
        if (size_of_pairs(self.seen) > fit->tally_memory)
            EVT_TRY(evt_stream_pass_tallies_on(ctx, fit, worker));
    }
    return EVTOK_OK;
}
