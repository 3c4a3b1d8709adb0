/* Training in rounds, so that the corpus need not fit in memory.
 *
 * A round takes a threshold, and cuts the pieces at every pair that occurs no more often than that.
 * Such a pair cannot be chosen while any other is above the threshold, and neither can a pair that
 * merges later form in its place, which is no commoner. So until then, the fragments between the
 * cuts give just the merges that the whole pieces would. They are short and repeat, so the distinct
 * ones take little room. The round ends by applying its merges to the corpus.
 *
 * The threshold is as low as memory allows. It decides how many rounds there are, and nothing about
 * the model. */
#include "bpe/corpus.h"

#define DEFAULT_VOCAB_SIZE 4096

/* What learning takes for the fragments, beside the table that holds them. */
#define TOKEN_COST 36
#define PAIR_COST 80

#define FEWEST_CELL_BITS 10
#define MOST_CELL_BITS 22

/* Pairs are counted in cells, by their hash. Those that share a cell then seem commoner than they
 * are, which only spares them a cut. */
typedef struct {
    int64_t *counts; /* NULL: pieces are cut only at barriers. */
    uint64_t *uncut; /* A bit for each cell that was above the threshold. */
    unsigned bits;
    size_t n_uncut;
    int64_t threshold;
} pair_cells;

typedef struct {
    evt_corpus *corpus;
    evt_learning learning;
    int64_t min_count;
    size_t budget; /* For the fragments, with what learning takes. */
    pair_cells cells;
    size_t wanted; /* How many cells to leave uncut. Ties may make them fewer. */
    evt_entity_counter fragments;
    uint32_t *merged; /* The fragments' tokens, end to end, after this round's merges. */

    /* The fragments of one block, each one's piece, and its number in the table. */
    EVT_BUFFER_OF(evt_str) found;
    EVT_BUFFER_OF(uint32_t) owners, numbers;
} rounds;

/* ---- Thresholds ---- */

static size_t cell_of(const pair_cells *cells, uint32_t left, uint32_t right) {
    uint64_t pair = (uint64_t)left << 32 | (right & ~EVT_BARRIER);
    uint64_t hash = pair * 0x9e3779b97f4a7c15U;
    return (size_t)((hash ^ hash >> 32) * 0x94d049bb133111ebU >> (64 - cells->bits));
}

static bool is_cut(const pair_cells *cells, uint32_t left, uint32_t right) {
    if (!cells->counts) return left & EVT_BARRIER;
    size_t cell = cell_of(cells, left, right);
    return (left >> 31 | ~cells->uncut[cell / 64] >> cell % 64) & 1;
}

static evtok_status count_pairs(evt_context *ctx, void *state, evt_piece *pieces, size_t count) {
    (void)ctx;
    const pair_cells cells = ((rounds *)state)->cells;
    for (const evt_piece *piece = pieces; piece < pieces + count; piece++) {
        const uint32_t *tokens = piece->tokens;
        for (size_t i = 1; i < piece->n_tokens; i++) {
            if (!(tokens[i - 1] & EVT_BARRIER))
                cells.counts[cell_of(&cells, tokens[i - 1], tokens[i])] += piece->count;
        }
    }
    return EVTOK_OK;
}

static size_t count_above(const pair_cells *cells, int64_t threshold) {
    size_t count = 0;
    for (size_t i = 0; i < (size_t)1 << cells->bits; i++)
        count += cells->counts[i] > threshold;
    return count;
}

/* The lowest threshold from `low` on with at most `most` cells above it, but never with none unless
 * `low` has none. */
static int64_t find_threshold(const pair_cells *cells, int64_t low, size_t most) {
    int64_t high = low;
    for (size_t i = 0; i < (size_t)1 << cells->bits; i++)
        high = cells->counts[i] - 1 > high ? cells->counts[i] - 1 : high;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (count_above(cells, middle) <= most) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static void set_threshold(pair_cells *cells, int64_t threshold) {
    size_t n_cells = (size_t)1 << cells->bits;
    memset(cells->uncut, 0, n_cells / 8);
    for (size_t i = 0; i < n_cells; i++)
        cells->uncut[i / 64] |= (uint64_t)(cells->counts[i] > threshold) << i % 64;
    cells->threshold = threshold;
    cells->n_uncut = count_above(cells, threshold);
}

/* ---- Fragments ---- */

/* List the fragments of two or more tokens, and look them up. */
static evtok_status find_fragments(evt_context *ctx, rounds *self, const evt_piece *pieces,
                                   size_t count) {
    size_t most = 1, n_found = 0;
    for (size_t i = 0; i < count; i++)
        most += pieces[i].n_tokens / 2;
    evt_str *found = evt_buffer_reuse(ctx, &self->found.bytes, most * sizeof *found);
    uint32_t *owners = evt_buffer_reuse(ctx, &self->owners.bytes, most * sizeof *owners);
    uint32_t *numbers = evt_buffer_reuse(ctx, &self->numbers.bytes, most * sizeof *numbers);
    if (!found || !owners || !numbers) return EVTOK_NO_MEMORY;
    const pair_cells cells = self->cells;
    for (uint32_t owner = 0; owner < count; owner++) {
        const uint32_t *tokens = pieces[owner].tokens;
        size_t size = pieces[owner].n_tokens, start = 0;
        /* No branch depends on a cut, which nothing could predict. */
        for (size_t end = 1; end <= size; end++) {
            bool cut = end == size || is_cut(&cells, tokens[end - 1], tokens[end]);
            found[n_found] =
                (evt_str){(const char *)(tokens + start), (end - start) * sizeof *tokens};
            owners[n_found] = owner;
            n_found += (size_t)cut & (end - start > 1);
            start = cut ? end : start;
        }
    }
    self->found.bytes.size = n_found * sizeof *found;
    evt_table_find_all(&self->fragments.cells.strings, numbers, found, n_found);
    return EVTOK_OK;
}

static evtok_status count_fragments(evt_context *ctx, rounds *self, const evt_piece *pieces,
                                    size_t count) {
    evt_entity_counter *fragments = &self->fragments;
    EVT_TRY(find_fragments(ctx, self, pieces, count));
    for (size_t i = 0; i < EVT_N_ITEMS(self->found); i++) {
        const evt_piece *piece = &pieces[self->owners.data[i]];
        uint32_t number = self->numbers.data[i];
        if (number == EVT_ABSENT) {
            EVT_TRY(
                evt_counter_add_indexed(ctx, &fragments->cells, self->found.data[i], 0, &number));
        }
        fragments->cells.counts.data[number] += piece->count;
        if (!evt_entity_set_is_full(&fragments->entities, number))
            EVT_TRY(evt_entity_set_unpack(ctx, &fragments->entities, number, piece->entities));
    }
    return EVTOK_OK;
}

static size_t count_tokens(const evt_entity_counter *fragments) {
    return fragments->cells.strings.bytes.size / sizeof(uint32_t);
}

static bool is_over_budget(const rounds *self) {
    size_t n_tokens = count_tokens(&self->fragments);
    size_t cost = evt_entity_counter_size(&self->fragments) + n_tokens * TOKEN_COST +
                  self->cells.n_uncut * PAIR_COST;
    return cost > self->budget || n_tokens > EVT_MAX_TRAINED_TOKENS / 2;
}

static void double_budget(rounds *self) {
    self->budget += evt_min(self->budget, SIZE_MAX - self->budget);
}

/* Cut the fragments that were found so far by a new threshold. */
static evtok_status cut_again(evt_context *ctx, rounds *self) {
    evt_entity_counter old = self->fragments;
    self->fragments = (evt_entity_counter){.entities.floor = old.entities.floor};
    const evt_table *table = &old.cells.strings;
    evt_buffer entities = {0};
    evtok_status status = evt_check_cancel(ctx);
    for (uint32_t i = 0; status == EVTOK_OK && i < table->count; i++) {
        entities.size = 0;
        status = evt_entity_set_pack(ctx, &entities, &old.entities, i);
        evt_piece piece = {(uint32_t *)((char *)table->bytes.data + table->starts.data[i]),
                           evt_table_key(table, i).size / sizeof(uint32_t),
                           evt_counter_count(&old.cells, i),
                           {entities.data, entities.size}};
        if (status == EVTOK_OK) status = count_fragments(ctx, self, &piece, 1);
    }
    evt_buffer_free(&entities);
    evt_entity_counter_free(&old);
    return status;
}

static evtok_status gather(evt_context *ctx, void *state, evt_piece *pieces, size_t count) {
    rounds *self = state;
    pair_cells *cells = &self->cells;
    EVT_TRY(count_fragments(ctx, self, pieces, count));
    while (cells->counts && is_over_budget(self)) {
        int64_t threshold = find_threshold(cells, cells->threshold, cells->n_uncut * 2 / 3);
        if (threshold == cells->threshold) {
            /* Only the commonest pair is left, so the cap itself must say whether that fits. */
            double_budget(self);
            break;
        }
        set_threshold(cells, threshold);
        self->wanted = cells->n_uncut;
        EVT_TRY(cut_again(ctx, self));
    }
    return EVTOK_OK;
}

/* Replace each fragment by what it was merged into. */
static evtok_status apply_merges(evt_context *ctx, void *state, evt_piece *pieces, size_t count) {
    rounds *self = state;
    EVT_TRY(find_fragments(ctx, self, pieces, count));
    const size_t *starts = self->fragments.cells.strings.starts.data;
    for (size_t i = 0; i < EVT_N_ITEMS(self->found); i++) {
        uint32_t *tokens = pieces[self->owners.data[i]].tokens;
        evt_str found = self->found.data[i];
        memcpy((char *)tokens + (found.data - (char *)tokens),
               (char *)self->merged + starts[self->numbers.data[i]], found.size);
    }
    for (evt_piece *piece = pieces; piece < pieces + count; piece++) {
        size_t kept = 0;
        for (size_t i = 0; i < piece->n_tokens; i++) {
            uint32_t token = piece->tokens[kept] = piece->tokens[i];
            kept += token != EVT_MERGED_AWAY;
        }
        piece->n_tokens = kept;
    }
    return self->cells.counts ? count_pairs(ctx, self, pieces, count) : EVTOK_OK;
}

/* ---- Rounds ---- */

/* Count the pairs, unless the whole corpus surely fits. */
static evtok_status begin(evt_context *ctx, rounds *self) {
    evt_corpus *corpus = self->corpus;
    size_t memory = evt_min(corpus->setting.memory, evt_memory_left(ctx));
    self->budget = memory / 4 * 3;
    pair_cells *cells = &self->cells;
    cells->threshold = self->min_count - 1;
    if (corpus->n_tokens < evt_min(self->budget / 256, EVT_MAX_TRAINED_TOKENS)) return EVTOK_OK;

    cells->bits = FEWEST_CELL_BITS;
    while (cells->bits < MOST_CELL_BITS && (size_t)256 << cells->bits <= memory)
        cells->bits++;
    size_t n_cells = (size_t)1 << cells->bits;
    cells->counts = evt_alloc_zeroed(ctx, n_cells, sizeof *cells->counts);
    cells->uncut = evt_alloc(ctx, n_cells / 64, sizeof *cells->uncut);
    if (!cells->counts || !cells->uncut) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_corpus_scan(ctx, corpus, false, count_pairs, self));
    set_threshold(cells, cells->threshold);
    self->wanted = n_cells;
    return EVTOK_OK;
}

static int64_t count_decisions(const evt_learning *learning) {
    return evt_bpe_n_ids(learning->bpe) + learning->n_refused;
}

static evtok_status learn_round(evt_context *ctx, rounds *self) {
    EVT_TRY(evt_corpus_scan(ctx, self->corpus, false, gather, self));
    const evt_buffer *tokens = &self->fragments.cells.strings.bytes;
    self->merged = evt_alloc(ctx, tokens->size, 1);
    if (!self->merged) return EVTOK_NO_MEMORY;
    if (tokens->size > 0) memcpy(self->merged, tokens->data, tokens->size);
    self->learning.min_count = self->cells.threshold + 1;
    int64_t before = count_decisions(&self->learning);
    EVT_TRY(evt_bpe_learn(ctx, &self->learning, &self->fragments, self->merged));
    /* Cells that only seemed common may have crowded out every pair that is. */
    if (count_decisions(&self->learning) == before) double_budget(self);
    return EVTOK_OK;
}

static void free_fragments(rounds *self) {
    evt_entity_counter_free(&self->fragments);
    evt_free(self->merged);
    self->merged = NULL;
}

static evtok_status end_round(evt_context *ctx, rounds *self) {
    pair_cells *cells = &self->cells;
    if (cells->counts) memset(cells->counts, 0, sizeof *cells->counts << cells->bits);
    EVT_TRY(evt_corpus_scan(ctx, self->corpus, true, apply_merges, self));
    free_fragments(self);
    if (!cells->counts) return EVTOK_OK;
    self->wanted = evt_min(2 * self->wanted, (size_t)1 << cells->bits);
    set_threshold(cells, find_threshold(cells, self->min_count - 1, self->wanted));
    return EVTOK_OK;
}

static evtok_status run(evt_context *ctx, rounds *self, evt_buffer *unused) {
    const evt_learning *learning = &self->learning;
    EVT_TRY(evt_corpus_seal(ctx, self->corpus));
    bool done = evt_bpe_n_ids(learning->bpe) >= learning->vocab_size;
    if (!done) EVT_TRY(begin(ctx, self));
    while (!done) {
        EVT_TRY(learn_round(ctx, self));
        done = evt_bpe_n_ids(learning->bpe) >= learning->vocab_size ||
               (learning->min_count == self->min_count && !learning->paused);
        if (!done || unused) EVT_TRY(end_round(ctx, self));
    }
    return unused ? evt_corpus_list_unused(ctx, unused, self->corpus) : EVTOK_OK;
}

evtok_status evt_bpe_train(evt_context *ctx, evtok_bpe **out, evt_corpus *corpus,
                           evt_buffer *unused, int64_t *n_held) {
    const evtok_bpe_options *rules = &corpus->setting.rules;
    rounds self = {
        .corpus = corpus,
        .learning = {corpus->bpe, rules->vocab_size ? rules->vocab_size : DEFAULT_VOCAB_SIZE},
        .min_count = rules->min_frequency,
        .fragments.entities.floor = corpus->setting.min_entities};
    if (self.min_count <= 0) self.min_count = rules->kind == EVTOK_BPE_BYTE_LEVEL ? 2 : 1;
    evtok_status status = run(ctx, &self, unused);
    if (n_held) *n_held = self.learning.n_held;

    free_fragments(&self);
    evt_free(self.cells.counts);
    evt_free(self.cells.uncut);
    evt_buffer_free(&self.found.bytes);
    evt_buffer_free(&self.owners.bytes);
    evt_buffer_free(&self.numbers.bytes);
    *out = status == EVTOK_OK ? corpus->bpe : NULL;
    if (*out) corpus->bpe = NULL;
    return status;
}
