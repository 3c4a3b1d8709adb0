#include "scheme/stream/grammar.h"

#include "text/duration.h"

/* ---- Following ---- */

/* What a gap, or the rest of one that is below `limit`, stays below if it starts with this unit. */
static int64_t limit_from(const evt_stream_options *options, size_t band, int64_t limit) {
    bool has_next = band + 1 < options->n_bands && options->band_starts[band + 1] < limit;
    return has_next ? options->band_starts[band + 1] : limit;
}

static int64_t gap_limit(const evt_grammar *self) {
    return self->place == EVT_AT_UNIT ? self->rest_below : EVT_LONGEST_DURATION + 1;
}

static void follow_gap(evt_grammar *self, const evt_step *step) {
    const evt_stream_options *options = self->walk.model->options;
    self->had_gap = true;
    if (step->fixed_band <= options->n_intervals) {
        self->place = self->walk.gap_is_open && step->coding ? EVT_AT_BAND : EVT_AT_GAP;
        return;
    }
    size_t band = step->fixed_band - 1;
    int64_t rest = limit_from(options, band, gap_limit(self)) - options->band_starts[band];
    self->rest_below = rest > 1 ? rest : 1;
    self->place = EVT_AT_UNIT;
}

static void open_fact(evt_grammar *self, evt_stream_token token) {
    self->place = EVT_AT_CLASS;
    self->n_pieces = 0;
    self->rule = NULL;
    if (!token.name.data) {
        self->knows_period = false;
        return;
    }
    self->rule = evt_stream_rule_for(self->walk.model->options, token.name, (evt_str){0});
    if (!self->rule->changes_state) return;
    self->knows_period = true;
    self->period = self->rule->period;
}

static void follow_text(evt_grammar *self, evt_stream_token token) {
    bool goes_on = self->place == EVT_AT_TEXT || self->place == EVT_AT_WORD;
    self->utf8 = token.kind == EVT_TOKEN_BPE
                     ? evt_utf8_after(goes_on ? self->utf8 : EVT_UTF8_WHOLE, token.piece)
                     : EVT_UTF8_AFTER_UNKNOWN;
    if (self->utf8 == EVT_UTF8_BROKEN) self->utf8 = EVT_UTF8_WHOLE;
    self->place = self->walk.in_word ? EVT_AT_WORD : EVT_AT_TEXT;
}

static void follow_fact(evt_grammar *self, evt_stream_token token) {
    evt_token_kind kind = token.kind;
    if (evt_token_opens_fact(kind)) open_fact(self, token);
    if (kind == EVT_TOKEN_ROW) {
        self->place = EVT_AT_ROW;
        self->knows_period = false;
        self->rule = NULL;
    } else if ((!self->walk.in_fact && !self->walk.model->options->compat) ||
               kind == EVT_TOKEN_NUM || evt_token_has_bin(kind) || evt_token_has_level(kind)) {
        self->place = EVT_AT_BOUNDARY;
    } else if (evt_token_has_piece(kind) || kind == EVT_TOKEN_UNKNOWN_CONCEPT) {
        if (self->place != EVT_AT_ROW || evt_token_opens_fact(kind)) self->place = EVT_AT_PIECE;
        self->n_pieces++;
    } else if (evt_token_spells_text(kind)) {
        follow_text(self, token);
    } else if (kind == EVT_TOKEN_WORD) {
        self->place = EVT_AT_WORD_MARKER;
    }
}

evtok_status evt_grammar_step(evt_grammar *self, evt_step *step, int64_t id) {
    evt_token_kind kind = evt_stream_token_of(self->walk.model, id).kind;
    *step = (evt_step){.token.kind = EVT_TOKEN_NONE};
    if (kind == EVT_TOKEN_PAD || kind == EVT_TOKEN_NONE) return EVTOK_OK;
    if (self->place == EVT_AT_END && kind != EVT_TOKEN_SOS) return EVTOK_OK;
    EVT_TRY(evt_walk_step(&self->walk, step, id));
    if (kind == EVT_TOKEN_SOS) {
        *self = (evt_grammar){self->walk, .place = EVT_AT_BOUNDARY};
    } else if (kind == EVT_TOKEN_EOS) {
        self->place = EVT_AT_END;
    } else if (step->of_gap) {
        follow_gap(self, step);
    } else if (kind == EVT_TOKEN_MILESTONE) {
        self->place = EVT_AT_MILESTONE;
    } else if (kind == EVT_TOKEN_AGE) {
        self->place = EVT_AT_AGE;
        self->next_age = step->token.index + 1;
    } else {
        follow_fact(self, step->token);
    }
    self->last_kind = kind;
    return EVTOK_OK;
}

/* ---- What may follow ---- */

/* A mask starts as the union of large sets, and so is made in two passes: one that only gathers
 * `sets`, and one that marks all other tokens. */
typedef struct {
    const evt_grammar *at;
    const evt_stream_model *model;
    const evt_stream_options *options;
    evt_token_sets *all;
    int64_t silence;
    unsigned sets;
    uint8_t *mask; /* NULL in the first pass. */
} choice;

static void allow(const choice *self, int32_t id) {
    if (self->mask && id != EVT_NO_ID) self->mask[id] = 1;
}

static void allow_single(const choice *self, evt_token_kind kind) {
    allow(self, self->model->single_ids[kind]);
}

/* ---- Time ---- */

static bool outlasts_silence(const choice *self, double seconds) {
    return seconds * EVT_SECOND > (double)self->silence;
}

/* The seconds that a gap decodes as. */
static double decoded_length(const evt_stream_model *model, int64_t gap) {
    const evt_stream_options *options = model->options;
    double seconds = 0;
    while (gap > 0) {
        size_t band = evt_gap_band_of(options, gap);
        seconds += model->gap_lengths[band];
        gap = band < options->n_intervals ? 0 : gap - options->band_starts[band];
    }
    return seconds;
}

/* In a silence, only the bands that can still lead past its end; or else the longest. */
static void allow_edges(const choice *self) {
    const evt_stream_options *options = self->options;
    int64_t limit = gap_limit(self->at);
    bool silent = self->silence != EVT_NO_SILENCE;
    if (limit <= 1 && !silent) return;
    size_t last = evt_gap_band_of(options, limit - 1);
    for (size_t band = 0; band <= last; band++) {
        int64_t longest = limit_from(options, band, limit) - 1;
        if (!silent || band == last || outlasts_silence(self, decoded_length(self->model, longest)))
            allow(self, self->model->gap_ids[band]);
    }
}

/* Allow those bins of a band that are long enough, and say whether any is. The longest gap that
 * there is always counts, so that no silence leaves a model without a way on. */
static bool allow_gap_bins(const choice *self, size_t band, const int32_t *ids) {
    const evt_coding *coding = &self->model->gaps[band];
    size_t count = evt_coding_size(coding);
    bool any = false;
    for (size_t bin = 0; bin < count; bin++) {
        bool longest = bin + 1 == count &&
                       (band + 1 == self->options->n_bands || self->at->place == EVT_AT_BAND);
        if (!longest && !outlasts_silence(self, coding->typical[bin])) continue;
        if (ids) allow(self, ids[bin]);
        any = true;
    }
    return any;
}

static void allow_gaps(const choice *self) {
    const evt_stream_model *model = self->model;
    const evt_stream_options *options = self->options;
    if (!self->mask || (!model->gaps && options->compat)) return;
    if (options->n_intervals > 0) {
        allow_edges(self);
        return;
    }
    for (size_t band = 0; band < options->n_bands; band++) {
        if (model->gaps && model->gap_bin_ids) {
            allow_gap_bins(self, band, model->gap_bin_ids + band * ((size_t)options->n_bins + 1));
        } else if (!model->gaps || options->continuous || allow_gap_bins(self, band, NULL)) {
            allow(self, model->gap_ids[band]);
        }
    }
}

static void allow_milestones(const choice *self) {
    unsigned periods = self->at->knows_period ? 1U << self->at->period : self->all->periods;
    for (evt_period period = EVT_EVERY_WEEK; self->mask && period < EVT_PERIODS; period++) {
        evt_index_range range = evt_milestones_of(period);
        for (uint32_t i = range.first; (periods >> period & 1) && i <= range.last; i++)
            allow(self, self->model->milestone_ids[period][i]);
    }
}

/* dbtoken counts an age by the wall clock, which can go back. */
static void allow_ages(const choice *self) {
    if (!self->mask || !self->all->has_ages) return;
    int64_t top = self->options->max_age >= 0 ? self->options->max_age : EVT_MAX_AGE;
    for (uint32_t age = self->options->compat ? 0 : self->at->next_age; age <= top; age++)
        allow(self, self->model->age_ids[age]);
}

static void allow_after_gap(choice *self) {
    allow_milestones(self);
    allow_ages(self);
    self->sets |= EVT_SET_OPENERS;
}

/* The first timed fact has no gap, but may state an age. With `compat`, later ones may have none.
 */
static void allow_next_fact(choice *self) {
    self->sets |= EVT_SET_OPENERS;
    allow_single(self, EVT_TOKEN_EOS);
    allow_gaps(self);
    if (self->options->compat || (!self->at->had_gap && self->at->next_age == 0)) allow_ages(self);
    if (self->options->compat && !self->model->gaps) allow_milestones(self);
}

/* ---- Within a fact ---- */

static void allow_coded(const choice *self, const evt_stream_group *group) {
    if (!group) return;
    const evt_coding *coding = &group->coding;
    if (coding->kind == EVT_SCALING) {
        allow_single(self, EVT_TOKEN_NUM);
        return;
    }
    const int32_t *ids = coding->kind == EVT_BINS ? self->model->bin_ids : self->model->level_ids;
    for (size_t i = 0; i < evt_coding_size(coding); i++)
        allow(self, ids[i]);
}

static evtok_status find_group(const choice *self, const evt_stream_group **group, evt_str text) {
    return evt_stream_find_group(self->all->ctx, group, self->model, &self->all->room,
                                 self->at->walk.class_index, text);
}

static evtok_status allow_numbers(const choice *self) {
    const evt_stream_group *group;
    if (!self->mask) return EVTOK_OK;
    EVT_TRY(find_group(self, &group, evt_walk_text(&self->at->walk)));
    /* A concept that was cut short for its ancestor has no fused token. */
    bool fused = self->options->fused && self->at->place == EVT_AT_PIECE && group &&
                 (group->fused_ids || group->coding.kind == EVT_SCALING) &&
                 !(self->options->parents && self->at->rule->splits);
    if (!group) group = evt_stream_fallback_of(self->model, self->at->walk.class_index);
    if (!fused) allow_coded(self, group);
    return EVTOK_OK;
}

static void allow_spelling(choice *self, evt_utf8_state state) {
    self->sets |= 1U << state;
    if (self->at->last_kind != EVT_TOKEN_UNKNOWN_TEXT) allow_single(self, EVT_TOKEN_UNKNOWN_TEXT);
}

static bool can_have_word(const choice *self) {
    return self->all->has_words && (self->model->bpe || evt_stream_has_unknown_text(self->model));
}

/* What can follow a fact's whole text. */
static evtok_status allow_after_text(choice *self) {
    allow_next_fact(self);
    if (can_have_word(self) && self->at->place == EVT_AT_PIECE) {
        allow_spelling(self, EVT_UTF8_WHOLE);
    } else if (can_have_word(self)) {
        allow_single(self, EVT_TOKEN_WORD);
    }
    return allow_numbers(self);
}

/* Concepts that classes share can follow any class, since a later history may pair them so. A code
 * is the exception: it begins with its own class. */
static evtok_status allow_piece(choice *self) {
    const evt_grammar *at = self->at;
    self->sets |= EVT_SET_UNKNOWN_CONCEPTS;
    if (at->place == EVT_AT_CLASS && self->options->fuse_class) return EVTOK_OK;
    bool splits = at->rule ? at->rule->splits : self->all->has_splitters;
    bool whole_codes = self->all->only_codes && !splits && !self->options->parents;
    if (!whole_codes) self->sets |= EVT_SET_CONCEPTS;
    if (!at->rule) self->sets |= EVT_SET_CLASSLESS_CONCEPTS;
    if (!self->mask || !at->rule) return EVTOK_OK;
    EVT_TRY(evt_mask_add_concepts(self->all, self->mask, at->walk.class_index));
    return evt_mask_add_fused(self->all, self->mask, at->walk.class_index,
                              evt_walk_text(&at->walk));
}

static evtok_status allow_after_class(choice *self) {
    const evt_stream_rule *rule = self->at->rule;
    uint32_t index = self->at->walk.class_index;
    bool is_free = index != EVT_ABSENT && self->model->modes[index] == EVT_MODE_BPE;
    if (!is_free || rule->has_texts || (self->all->declared[index] && rule->mode == EVT_MODE_AUTO))
        EVT_TRY(allow_piece(self));
    if (self->model->bpe &&
        (is_free || (self->options->has_bpe_texts && (!rule || rule->has_texts)))) {
        const evt_stream_group *of_empty; /* BPE has no token for an empty text. */
        allow_spelling(self, EVT_UTF8_WHOLE);
        EVT_TRY(find_group(self, &of_empty, evt_str_of("")));
        allow_coded(self, of_empty);
    }
    bool needs_text = self->all->only_codes && self->at->walk.class_name.size > 0;
    return needs_text ? EVTOK_OK : allow_after_text(self);
}

static evtok_status allow_after_piece(choice *self) {
    const evt_stream_rule *rule = self->at->rule;
    bool by_widths = rule && rule->n_widths > 0;
    bool lacks_pieces = by_widths && self->at->n_pieces <= rule->n_widths;
    if (by_widths ? lacks_pieces : rule ? rule->splits : self->all->has_splitters)
        EVT_TRY(allow_piece(self));
    return lacks_pieces && !self->options->parents ? EVTOK_OK : allow_after_text(self);
}

static evtok_status allow_after_spelling(choice *self) {
    evt_utf8_state state = self->at->utf8;
    allow_spelling(self, state);
    if (state != EVT_UTF8_WHOLE && state != EVT_UTF8_AFTER_UNKNOWN) return EVTOK_OK;
    if (self->at->place == EVT_AT_TEXT) return allow_after_text(self);
    allow_next_fact(self);
    return EVTOK_OK;
}

/* The tokens do not say what it stood for, nor so whose number or piece may come. */
static evtok_status allow_after_row(choice *self) {
    allow_next_fact(self);
    self->sets |= EVT_SET_CONCEPTS | 1U << EVT_UTF8_WHOLE;
    if (!self->mask) return EVTOK_OK;
    allow_coded(self, evt_stream_fallback_of(self->model, self->at->walk.class_index));
    return evt_mask_add_concepts(self->all, self->mask, self->at->walk.class_index);
}

static evtok_status allow_within_fact(choice *self) {
    switch (self->at->place) {
    case EVT_AT_CLASS:
        return allow_after_class(self);
    case EVT_AT_PIECE:
        return allow_after_piece(self);
    case EVT_AT_TEXT:
    case EVT_AT_WORD:
        return allow_after_spelling(self);
    case EVT_AT_ROW:
        return allow_after_row(self);
    case EVT_AT_WORD_MARKER:
        allow_spelling(self, EVT_UTF8_WHOLE);
        return EVTOK_OK;
    default:
        allow_next_fact(self);
        return EVTOK_OK;
    }
}

static evtok_status allow_all(choice *self) {
    const evt_grammar *at = self->at;
    bool silent = self->silence != EVT_NO_SILENCE;
    if (at->place == EVT_AT_NOTHING || at->place == EVT_AT_END) {
        allow_single(self, at->place == EVT_AT_END ? EVT_TOKEN_PAD : EVT_TOKEN_SOS);
    } else if (at->place == EVT_AT_BAND && self->options->continuous) {
        allow_single(self, EVT_TOKEN_NUM);
    } else if (at->place == EVT_AT_BAND) {
        allow_gap_bins(self, at->walk.band, self->model->bin_ids);
    } else if (at->place == EVT_AT_UNIT) {
        allow_edges(self);
        if (!silent) allow_after_gap(self);
    } else if (silent) {
        allow_gaps(self);
        allow_single(self, EVT_TOKEN_EOS);
    } else if (at->place == EVT_AT_GAP) {
        allow_after_gap(self);
    } else if (at->place == EVT_AT_MILESTONE) {
        allow_ages(self);
        self->sets |= EVT_SET_OPENERS;
    } else if (at->place == EVT_AT_AGE) {
        /* A window restates its age before its first gap. */
        if (!at->had_gap) allow_gaps(self);
        self->sets |= EVT_SET_OPENERS;
    } else {
        return allow_within_fact(self);
    }
    return EVTOK_OK;
}

evtok_status evt_grammar_allow(const evt_grammar *self, evt_token_sets *sets, int64_t silence,
                               uint8_t *mask) {
    choice next = {self, sets->model, sets->model->options, sets, .silence = silence};
    EVT_TRY(allow_all(&next));
    EVT_TRY(evt_mask_of_sets(sets, mask, next.sets));
    next.mask = mask;
    return allow_all(&next);
}
