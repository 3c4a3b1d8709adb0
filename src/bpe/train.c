/* Learning merges. The sequences lie end to end as linked lists of tokens, and each pair knows
 * where it occurs, so that a merge costs no more than the places that it changes.
 *
 * A merge never spells a token that exists: wherever those bytes stood between two boundaries, they
 * were merged the same way. So all occurrences of a pair arise in the one step that makes the newer
 * of its tokens, and its count, like its entities, can only fall afterwards. */
#include "bpe/train.h"

#include "bpe/heap.h"
#include "bpe/split.h"

#define NONE EVT_ABSENT

static const char *const specials[] = {"[UNK]", "[PAD]", "[MASK]"};
#define N_SPECIALS (sizeof specials / sizeof *specials)

typedef struct {
    uint32_t previous, next;
    uint32_t pair; /* Of this token and the next. NONE for the last, and once merged away. */
    uint32_t sequence;
} node;

typedef struct {
    evt_pair ids;
    int64_t count;
    uint32_t first_place, n_places; /* In `places`, rising. Some may be out of date. */
} candidate;

/* The latest pairs of a token with the newest one, on either side. */
typedef struct {
    uint32_t as_left, as_right;
} neighbour;

typedef struct {
    evt_learning *learning;
    const evt_entity_counter *sequences;
    uint32_t *tokens;
    evt_entity_sets entities; /* Those of the pair that is being decided on. */
    node *links;
    EVT_BUFFER_OF(candidate) candidates;
    uint32_t n_settled;                  /* The candidates from before this step. */
    EVT_BUFFER_OF(neighbour) neighbours; /* By id. */
    EVT_BUFFER_OF(uint32_t) changed;     /* The links that got a new pair in this step, rising. */
    EVT_BUFFER_OF(uint32_t) places;
    evt_buffer heap; /* The counts in it may be too high. */
    evt_buffer spelling;
} trainer;

static candidate *candidate_at(const trainer *self, uint32_t pair) {
    return self->candidates.data + pair;
}

static uint32_t n_candidates(const trainer *self) {
    return (uint32_t)(EVT_N_ITEMS(self->candidates));
}

static evtok_status add_byte(evt_context *ctx, evtok_bpe *bpe, int value) {
    uint8_t byte = (uint8_t)value;
    evt_token token = {.bytes = {(const char *)&byte, 1}};
    return evt_bpe_add_token(ctx, bpe, evt_bpe_n_ids(bpe), token);
}

evtok_status evt_bpe_begin(evt_context *ctx, evtok_bpe **out, const evtok_bpe_options *rules) {
    EVT_TRY(evt_bpe_new(ctx, out, (evtok_bpe_kind)rules->kind, rules->pattern));
    evtok_bpe *bpe = *out;
    if (bpe->kind == EVTOK_BPE_TIKTOKEN) {
        for (int byte = 0; byte < 256; byte++)
            EVT_TRY(add_byte(ctx, bpe, byte));
        return EVTOK_OK;
    }
    for (uint32_t id = 0; id < N_SPECIALS; id++)
        EVT_TRY(evt_bpe_add_token(ctx, bpe, id, (evt_token){evt_str_of(specials[id]), true}));
    bpe->unknown_id = 0;
    for (uint32_t point = 0; point < EVT_BYTE_CHARACTERS; point++) {
        int byte = evt_character_to_byte(point);
        if (byte >= 0) EVT_TRY(add_byte(ctx, bpe, byte));
    }
    return EVTOK_OK;
}

/* Count `ids` at a link. *known remembers the pair's number within a step. */
static evtok_status set_pair(evt_context *ctx, trainer *self, uint32_t at, evt_pair ids,
                             uint32_t *known) {
    if (*known == NONE || *known < self->n_settled) {
        *known = n_candidates(self);
        candidate added = {.ids = ids};
        EVT_TRY(EVT_APPEND(ctx, self->candidates, added));
    }
    self->links[at].pair = *known;
    candidate *pair = candidate_at(self, *known);
    pair->count += evt_counter_count(&self->sequences->cells, self->links[at].sequence);
    pair->n_places++;

    uint32_t *changed = self->changed.data;
    size_t n_changed = EVT_N_ITEMS(self->changed);
    if (n_changed > 0 && changed[n_changed - 1] == at) return EVTOK_OK;
    changed = evt_buffer_extend(ctx, &self->changed.bytes, sizeof at);
    if (!changed) return EVTOK_NO_MEMORY;
    *changed = at;
    return EVTOK_OK;
}

/* Take a link's pair out of the counts, and return its ids. */
static evt_pair clear_pair(trainer *self, uint32_t at) {
    candidate *pair = candidate_at(self, self->links[at].pair);
    pair->count -= evt_counter_count(&self->sequences->cells, self->links[at].sequence);
    self->links[at].pair = NONE;
    return pair->ids;
}

static evtok_status enqueue(evt_context *ctx, trainer *self, uint32_t number) {
    const candidate *pair = candidate_at(self, number);
    if (pair->count < self->learning->min_count) return EVTOK_OK;
    uint64_t ids = (uint64_t)pair->ids.left << 32 | pair->ids.right;
    return evt_heap_push(ctx, &self->heap, (evt_heap_entry){~(uint64_t)pair->count, ids, number});
}

/* End a step: queue its new pairs, and file the places of those that may yet be merged. */
static evtok_status settle(evt_context *ctx, trainer *self) {
    for (; self->n_settled < n_candidates(self); self->n_settled++) {
        candidate *pair = candidate_at(self, self->n_settled);
        if (pair->count < self->learning->min_count) continue;
        pair->first_place = (uint32_t)(EVT_N_ITEMS(self->places));
        size_t size = pair->n_places * sizeof(uint32_t);
        if (!evt_buffer_extend(ctx, &self->places.bytes, size)) return EVTOK_NO_MEMORY;
        pair->n_places = 0;
        EVT_TRY(enqueue(ctx, self, self->n_settled));
    }
    const uint32_t *changed = self->changed.data;
    uint32_t *places = self->places.data;
    for (size_t i = 0; i < EVT_N_ITEMS(self->changed); i++) {
        EVT_TRY(evt_check_cancel_at(ctx, i));
        candidate *pair = candidate_at(self, self->links[changed[i]].pair);
        if (pair->count < self->learning->min_count) continue;
        places[pair->first_place + pair->n_places++] = changed[i];
    }
    self->changed.bytes.size = 0;
    return EVTOK_OK;
}

/* `pairs` numbers the pairs as the candidates are numbered. */
static evtok_status link_sequences(evt_context *ctx, trainer *self, evt_table *pairs) {
    const evt_table *sequences = &self->sequences->cells.strings;
    uint32_t at = 0;
    for (uint32_t sequence = 0; sequence < sequences->count; sequence++) {
        size_t size = evt_table_key(sequences, sequence).size / sizeof(uint32_t);
        for (size_t i = 0; i < size; i++, at++) {
            EVT_TRY(evt_check_cancel_at(ctx, at));
            bool last = i + 1 == size;
            self->links[at] = (node){i == 0 ? NONE : at - 1, last ? NONE : at + 1, NONE, sequence};
            if (last) continue;
            evt_pair ids = {self->tokens[at], self->tokens[at + 1] & ~EVT_BARRIER};
            uint32_t known;
            EVT_TRY(evt_table_add(ctx, pairs, (evt_str){(const char *)&ids, sizeof ids}, &known));
            if (known == n_candidates(self)) known = NONE;
            EVT_TRY(set_pair(ctx, self, at, ids, &known));
        }
    }
    return EVTOK_OK;
}

static evtok_status begin(evt_context *ctx, trainer *self) {
    size_t n_tokens = self->sequences->cells.strings.bytes.size / sizeof(uint32_t);
    if (n_tokens > EVT_MAX_TRAINED_TOKENS) {
        return EVT_FAIL(ctx, EVTOK_NO_MEMORY,
                        "the distinct words of the texts exceed 1 GiB; train on a sample");
    }
    self->links = evt_alloc(ctx, n_tokens, sizeof *self->links);
    if (!self->links) return EVTOK_NO_MEMORY;
    evt_table pairs = {0};
    evtok_status status = link_sequences(ctx, self, &pairs);
    evt_table_free(&pairs);
    if (status == EVTOK_OK) status = settle(ctx, self);
    evt_buffer_free(&self->changed.bytes);
    return status;
}

/* Join the token at a link and the next one into `id`. */
static evtok_status merge_at(evt_context *ctx, trainer *self, uint32_t at, uint32_t id) {
    node *links = self->links;
    neighbour *neighbours = self->neighbours.data;
    uint32_t before = links[at].previous, gone = links[at].next, after = links[gone].next;
    clear_pair(self, at);
    links[at].next = after;
    self->tokens[at] = id | (self->tokens[gone] & EVT_BARRIER);
    self->tokens[gone] = EVT_MERGED_AWAY;
    if (before != NONE) {
        uint32_t left = clear_pair(self, before).left;
        EVT_TRY(set_pair(ctx, self, before, (evt_pair){left, id}, &neighbours[left].as_left));
    }
    if (after != NONE) {
        links[after].previous = at;
        uint32_t right = clear_pair(self, gone).right;
        EVT_TRY(set_pair(ctx, self, at, (evt_pair){id, right}, &neighbours[right].as_right));
    }
    return EVTOK_OK;
}

static evtok_status merge_everywhere(evt_context *ctx, trainer *self, uint32_t pair, uint32_t id) {
    neighbour none = {NONE, NONE};
    while (EVT_N_ITEMS(self->neighbours) <= id)
        EVT_TRY(EVT_APPEND(ctx, self->neighbours, none));
    candidate chosen = *candidate_at(self, pair);
    const uint32_t *places = self->places.data + chosen.first_place;
    for (size_t i = 0; i < chosen.n_places; i++) {
        EVT_TRY(evt_check_cancel_at(ctx, i));
        if (self->links[places[i]].pair == pair) EVT_TRY(merge_at(ctx, self, places[i], id));
    }
    return settle(ctx, self);
}

/* Whether as many entities as the floor have the pair. It stops counting there. */
static evtok_status reaches_floor(evt_context *ctx, bool *out, trainer *self, uint32_t pair) {
    const candidate *chosen = candidate_at(self, pair);
    const uint32_t *places = self->places.data + chosen->first_place;
    evt_entity_sets_clear(&self->entities);
    *out = false;
    for (size_t i = 0; !*out && i < chosen->n_places; i++) {
        const node *link = &self->links[places[i]];
        if (link->pair != pair) continue;
        EVT_TRY(evt_entity_set_merge(ctx, &self->entities, 0, &self->sequences->entities,
                                     link->sequence));
        *out = evt_entity_set_is_full(&self->entities, 0);
    }
    return EVTOK_OK;
}

/* Any pair that later forms in its places would have no more entities, so those get barriers. */
static void refuse_pair(trainer *self, uint32_t pair) {
    evt_learning *learning = self->learning;
    learning->n_held += evt_bpe_n_ids(learning->bpe) + learning->n_held < learning->vocab_size;
    learning->n_refused++;
    const candidate *chosen = candidate_at(self, pair);
    const uint32_t *places = self->places.data + chosen->first_place;
    for (size_t i = 0; i < chosen->n_places; i++) {
        node *link = &self->links[places[i]];
        if (link->pair != pair) continue;
        clear_pair(self, places[i]);
        self->tokens[places[i]] |= EVT_BARRIER;
        self->links[link->next].previous = NONE;
        link->next = NONE;
    }
}

/* A custom pattern lets merges spell such a name, and a file could not tell the two apart. */
static bool names_a_special(const evtok_bpe *bpe, evt_str bytes) {
    for (size_t i = 0; bpe->kind == EVTOK_BPE_BYTE_LEVEL && i < N_SPECIALS; i++) {
        if (evt_str_is(bytes, specials[i])) return true;
    }
    return false;
}

static evtok_status learn_pair(evt_context *ctx, trainer *self, uint32_t pair) {
    bool allowed;
    EVT_TRY(reaches_floor(ctx, &allowed, self, pair));
    if (!allowed) {
        refuse_pair(self, pair);
        return EVTOK_OK;
    }
    evtok_bpe *bpe = self->learning->bpe;
    evt_pair ids = candidate_at(self, pair)->ids;
    evt_str left = evt_bpe_token_at(bpe, ids.left).bytes;
    evt_str right = evt_bpe_token_at(bpe, ids.right).bytes;
    self->spelling.size = 0;
    EVT_TRY(evt_buffer_append(ctx, &self->spelling, left.data, left.size));
    EVT_TRY(evt_buffer_append(ctx, &self->spelling, right.data, right.size));
    evt_token token = {.bytes = {self->spelling.data, self->spelling.size}};
    if (names_a_special(bpe, token.bytes)) return EVTOK_OK;

    uint32_t id = evt_bpe_n_ids(bpe);
    EVT_TRY(evt_bpe_add_token(ctx, bpe, id, token));
    if (bpe->kind == EVTOK_BPE_BYTE_LEVEL) EVT_TRY(evt_bpe_add_merge(ctx, bpe, ids, id));
    return merge_everywhere(ctx, self, pair, id);
}

/* Whether the buffers could still grow as much as merging a pair may make them. */
static bool has_room(const evt_context *ctx, const trainer *self, uint32_t pair) {
    size_t held =
        self->candidates.bytes.capacity + self->places.bytes.capacity + self->heap.capacity;
    return evt_memory_left(ctx) > held / 2 + (size_t)candidate_at(self, pair)->n_places * 24;
}

static evtok_status learn(evt_context *ctx, trainer *self) {
    evt_learning *learning = self->learning;
    uint32_t first_id = evt_bpe_n_ids(learning->bpe);
    EVT_TRY(begin(ctx, self));
    while (self->heap.size > 0 && evt_bpe_n_ids(learning->bpe) < learning->vocab_size) {
        EVT_TRY(evt_check_cancel(ctx));
        evt_heap_entry best = evt_heap_pop(&self->heap);
        learning->paused =
            evt_bpe_n_ids(learning->bpe) > first_id && !has_room(ctx, self, best.item);
        if (learning->paused) break;
        bool current = ~best.major == (uint64_t)candidate_at(self, best.item)->count;
        EVT_TRY(current ? learn_pair(ctx, self, best.item) : enqueue(ctx, self, best.item));
    }
    return EVTOK_OK;
}

evtok_status evt_bpe_learn(evt_context *ctx, evt_learning *learning,
                           const evt_entity_counter *sequences, uint32_t *tokens) {
    trainer self = {
        .learning = learning, .sequences = sequences, .entities.floor = sequences->entities.floor};
    self.tokens = tokens;
    learning->paused = false;
    evtok_status status = learn(ctx, &self);

    evt_entity_sets_free(&self.entities);
    evt_free(self.links);
    evt_buffer_free(&self.candidates.bytes);
    evt_buffer_free(&self.neighbours.bytes);
    evt_buffer_free(&self.changed.bytes);
    evt_buffer_free(&self.places.bytes);
    evt_buffer_free(&self.heap);
    evt_buffer_free(&self.spelling);
    return status;
}
