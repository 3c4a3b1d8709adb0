#include "scheme/stream/choice.h"

#include <stdlib.h>

#include "scheme/extension.h"

/* Codes with no `//` are each a class, so classes need a limit too. A low `max_values_per_key` is
 * meant for concepts, though, and must not cost a wide source its columns. */
#define LEAST_CLASS_LIMIT 100000

static int compare_values(const void *a, const void *b) {
    return evt_str_compare(((const evt_value_count *)a)->value,
                           ((const evt_value_count *)b)->value);
}

static evtok_status settle(evt_context *ctx, evt_commonest *list) {
    EVT_TRY(evt_commonest_finish(ctx, list));
    size_t count = EVT_N_ITEMS(list->values);
    if (count > 1) qsort(list->values.data, count, sizeof(evt_value_count), compare_values);
    return EVTOK_OK;
}

/* ---- Classes ---- */

static bool is_old_class(const evt_choice *self, evt_str name) {
    return evt_old_class_named(self->fit->setting.parent, name).index != EVT_ABSENT;
}

static evtok_status offer_class(evt_context *ctx, void *state, uint32_t field,
                                evt_value_count count) {
    (void)field;
    evt_choice *self = state;
    const evt_stream_options *options = self->fit->options;
    count.value = evt_subject_of_key(count.value).class_name;
    const evt_stream_rule *rule = evt_stream_rule_for(options, count.value, (evt_str){0});
    if (rule->class_name.data) self->rules_seen[rule - options->rules] = true;
    /* The floor holds nothing back of a class that has its token already. */
    if (is_old_class(self, count.value) && count.entities < self->names.min_entities)
        return EVTOK_OK;
    return evt_commonest_offer(ctx, &self->names, count);
}

static void settle_mode(const evt_stream_fit *fit, evt_chosen_class *chosen) {
    bool has_texts = chosen->index != EVT_ABSENT && fit->seen->classes[chosen->index].has_texts;
    evt_text_mode mode =
        has_texts ? evt_stream_seen_mode(fit, fit->seen, chosen->index) : chosen->rule->mode;
    chosen->mode = mode == EVT_MODE_AUTO ? EVT_MODE_CONCEPT : mode;
    chosen->concept_kind = has_texts && mode == EVT_MODE_AUTO ? EVT_OF_OPEN_TEXT : EVT_OF_CONCEPT;
}

static evt_chosen_class class_named(const evt_stream_fit *fit, evt_str name) {
    evt_commonest empty = {evt_min_freq(fit->options->min_freq, *fit->setting.floor),
                           evt_stream_floor(fit), .most = (size_t)fit->options->max_values};
    evt_chosen_class chosen = {name,
                               evt_table_find(&fit->reader.classes, name),
                               evt_stream_rule_for(fit->options, name, (evt_str){0}),
                               .concepts = empty,
                               .pieces = empty,
                               .groups = empty};
    chosen.groups.min_cells = 1;
    settle_mode(fit, &chosen);
    chosen.old = evt_old_class_named(fit->setting.parent, name);
    if (chosen.old.index != EVT_ABSENT) chosen.mode = evt_old_mode(&chosen.old);
    return chosen;
}

/* The list that gives a class its tokens. */
static evt_commonest *tokens_of(evt_chosen_class *chosen) {
    return chosen->rule->splits ? &chosen->pieces : &chosen->concepts;
}

static void leave_room_for_parent(evt_choice *self) {
    const evt_stream_model *parent = self->fit->parent;
    for (evt_chosen_class *at = self->classes; at < self->classes + self->places.count; at++)
        evt_leave_room(tokens_of(at), evt_count_old_concepts(&at->old));
    for (uint32_t i = 0; i < parent->group_keys.count; i++) {
        evt_str key = evt_table_key(&parent->group_keys, i);
        uint32_t place =
            evt_table_find(&self->places, evt_table_key(&parent->classes, evt_fact_key_class(key)));
        if (place != EVT_ABSENT && evt_fact_key_text(key).data)
            evt_leave_room(&self->classes[place].groups, 1);
    }
}

static evtok_status choose_classes(evt_context *ctx, evt_choice *self) {
    const evt_stream_fit *fit = self->fit;
    self->rules_seen = evt_alloc_zeroed(ctx, fit->options->n_rules, sizeof *self->rules_seen);
    if (!self->rules_seen) return EVTOK_NO_MEMORY;
    self->names =
        (evt_commonest){1, evt_stream_floor(fit),
                        .most = evt_max((size_t)fit->options->max_values, LEAST_CLASS_LIMIT)};
    EVT_TRY(evt_spilling_counts_visit(ctx, fit->class_counts, offer_class, self));
    EVT_TRY(settle(ctx, &self->names));
    size_t count = EVT_N_ITEMS(self->names.values);
    self->classes = evt_alloc_zeroed(ctx, count, sizeof *self->classes);
    if (!self->classes) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0, place; i < count; i++) {
        self->classes[i] = class_named(fit, self->names.values.data[i].value);
        EVT_TRY(evt_table_add(ctx, &self->places, self->classes[i].name, &place));
    }
    return EVTOK_OK;
}

/* ---- Concepts and groups ---- */

static evtok_status offer_group(evt_context *ctx, evt_choice *self, evt_chosen_class *chosen,
                                evt_str text, evt_value_count count) {
    bool is_old;
    EVT_TRY(evt_has_old_coding(ctx, &is_old, &chosen->old, &self->room, text));
    if (is_old) return EVTOK_OK;
    chosen->n_groups++;
    if (text.data) return evt_commonest_offer(ctx, &chosen->groups, count);
    chosen->has_bare_group = count.entities >= chosen->groups.min_entities;
    chosen->held.of[EVT_HELD_GROUPS] += !chosen->has_bare_group;
    return EVTOK_OK;
}

/* Whether the subject is one token, which the parent has given to its class. */
static evtok_status is_old_token(evt_context *ctx, bool *out, evt_choice *self,
                                 const evt_chosen_class *chosen, evt_subject subject) {
    const evt_stream_options *options = self->fit->options;
    bool is_piece = subject.kind == EVT_OF_PIECE || subject.kind == EVT_OF_FUSED_PIECE;
    bool with_class = is_piece ? subject.kind == EVT_OF_FUSED_PIECE : options->fuse_class;
    *out = false;
    if (is_piece != chosen->rule->splits) return EVTOK_OK;
    return evt_has_old_token(ctx, out, &chosen->old, &self->room,
                             evt_piece_token(options, chosen->name, subject.text, with_class));
}

static evtok_status offer(evt_context *ctx, void *state, uint32_t field, evt_value_count count) {
    (void)field;
    evt_choice *self = state;
    evt_subject subject = evt_subject_of_key(count.value);
    uint32_t place = evt_table_find(&self->places, subject.class_name);
    if (place == EVT_ABSENT) {
        self->held.of[EVT_HELD_GROUPS] += subject.kind == EVT_OF_GROUP &&
                                          count.entities < evt_stream_floor(self->fit) &&
                                          !is_old_class(self, subject.class_name);
        return EVTOK_OK;
    }
    evt_chosen_class *chosen = &self->classes[place];
    if (subject.kind == EVT_OF_GROUP) return offer_group(ctx, self, chosen, subject.text, count);
    bool is_old;
    EVT_TRY(is_old_token(ctx, &is_old, self, chosen, subject));
    if (is_old) return EVTOK_OK;
    if (subject.kind == EVT_OF_PIECE || subject.kind == EVT_OF_FUSED_PIECE)
        return evt_commonest_offer(ctx, &chosen->pieces, count);
    if (subject.kind != chosen->concept_kind) return EVTOK_OK;
    return evt_commonest_offer(ctx, &chosen->concepts, count);
}

evtok_status evt_choose(evt_context *ctx, evt_choice *choice) {
    EVT_TRY(choose_classes(ctx, choice));
    if (choice->fit->parent) leave_room_for_parent(choice);
    choice->held.of[EVT_HELD_VALUES] = choice->names.too_few_entities;
    EVT_TRY(evt_spilling_counts_visit(ctx, choice->fit->counts, offer, choice));
    for (uint32_t i = 0; i < choice->places.count; i++) {
        const evt_chosen_class *chosen = &choice->classes[i];
        const evt_commonest *lists[] = {&chosen->concepts, &chosen->pieces, &chosen->groups};
        for (size_t j = 0; j < EVT_COUNT_OF(lists); j++) {
            evt_vocabulary_size_add_commonest(choice->fit->setting.vocabulary, chosen->name,
                                              lists[j]);
        }
    }
    for (uint32_t i = 0; i < choice->places.count; i++) {
        evt_chosen_class *chosen = &choice->classes[i];
        EVT_TRY(settle(ctx, &chosen->concepts));
        EVT_TRY(settle(ctx, &chosen->pieces));
        EVT_TRY(settle(ctx, &chosen->groups));
        if (choice->fit->parent)
            evt_warn_if_full(choice->fit->setting.options, chosen->name, tokens_of(chosen));
        chosen->held.of[EVT_HELD_VALUES] = tokens_of(chosen)->too_few_entities;
        chosen->held.of[EVT_HELD_GROUPS] += chosen->groups.too_few_entities;
    }
    return EVTOK_OK;
}

/* ---- Tokens ---- */

static evtok_status find_in(evt_context *ctx, evt_choice *self, bool *found,
                            const evt_commonest *list, evt_subject subject) {
    evt_value_count wanted;
    size_t count = EVT_N_ITEMS(list->values);
    EVT_TRY(evt_subject_key(ctx, &wanted.value, &self->room, subject));
    *found = count > 0 && bsearch(&wanted, list->values.data, count, sizeof wanted, compare_values);
    return EVTOK_OK;
}

static evt_subject subject_at(const evt_commonest *list, size_t index) {
    return evt_subject_of_key(list->values.data[index].value);
}

static evtok_status list_pieces_of(evt_choice *self, evt_vocabulary *tokens,
                                   const evt_chosen_class *chosen, evt_str text) {
    evt_piece_cursor pieces = {tokens->options, chosen->rule, chosen->name, .rest = text};
    for (evt_stream_token token; evt_next_piece(&pieces, &token);) {
        bool kept = true;
        evt_subject piece = {evt_kind_of_piece(token), chosen->name, token.piece};
        if (chosen->rule->splits)
            EVT_TRY(find_in(tokens->ctx, self, &kept, &chosen->pieces, piece));
        if (kept) EVT_TRY(evt_vocabulary_add_concept(tokens, chosen->name, token));
    }
    return EVTOK_OK;
}

/* Pieces come in the order of their concepts, as in dbtoken. Those that only rare concepts have
 * follow, so that no id tells of a rare concept. */
static evtok_status list_class(evt_choice *self, evt_vocabulary *tokens,
                               const evt_chosen_class *chosen) {
    for (size_t i = 0; i < EVT_N_ITEMS(chosen->concepts.values); i++)
        EVT_TRY(list_pieces_of(self, tokens, chosen, subject_at(&chosen->concepts, i).text));
    for (size_t i = 0; i < EVT_N_ITEMS(chosen->pieces.values); i++) {
        evt_subject piece = subject_at(&chosen->pieces, i);
        EVT_TRY(
            evt_vocabulary_add_concept(tokens, chosen->name,
                                       evt_piece_token(tokens->options, chosen->name, piece.text,
                                                       piece.kind == EVT_OF_FUSED_PIECE)));
    }
    return EVTOK_OK;
}

evtok_status evt_choice_list_concepts(evt_choice *choice, evt_vocabulary *tokens) {
    for (uint32_t i = 0; i < choice->places.count; i++)
        EVT_TRY(list_class(choice, tokens, &choice->classes[i]));
    return EVTOK_OK;
}

evtok_status evt_choice_spelling(evt_choice *choice, evt_spelling *out, evt_vocabulary *tokens,
                                 const evt_chosen_class *chosen, evt_str text) {
    bool listed;
    evt_subject subject = {chosen->concept_kind, chosen->name, text};
    EVT_TRY(find_in(tokens->ctx, choice, &listed, &chosen->concepts, subject));
    if (!listed) EVT_TRY(is_old_token(tokens->ctx, &listed, choice, chosen, subject));
    evt_piece_cursor pieces = {tokens->options, chosen->rule, chosen->name, .rest = text};
    for (evt_stream_token token; listed && evt_next_piece(&pieces, &token);)
        EVT_TRY(evt_vocabulary_has(tokens, &listed, token));
    evt_text_mode mode =
        evt_stream_text_mode(tokens->options, chosen->rule, chosen->mode, text, false);
    *out = listed                 ? EVT_SPELLED_AS_CONCEPT
           : mode == EVT_MODE_BPE ? EVT_SPELLED_BY_BPE
                                  : EVT_NOT_SPELLED;
    return EVTOK_OK;
}

void evt_choice_free(evt_choice *choice) {
    for (uint32_t i = 0; i < choice->places.count; i++) {
        evt_commonest_free(&choice->classes[i].concepts);
        evt_commonest_free(&choice->classes[i].pieces);
        evt_commonest_free(&choice->classes[i].groups);
    }
    evt_free(choice->classes);
    evt_free(choice->rules_seen);
    evt_commonest_free(&choice->names);
    evt_table_free(&choice->places);
    evt_buffer_free(&choice->room);
}
