#include "pipeline/split_leaks.h"

#include "dataset/history.h"
#include "spec/keys.h"
#include "text/number.h"

#define IF_MEANT "If that is meant, as for other entities, set `allow: other_splits`"

static bool has_train(const evt_splits *splits) {
    return strcmp(splits->list[0].name, "train") == 0;
}

static bool is_allowed(const evt_inputs *inputs) {
    return inputs->spec->allows[EVT_ALLOW_OTHER_SPLITS];
}

/* ---- Messages ---- */

/* It follows "fitted with". NULL means EVTOK_NO_MEMORY. */
static const char *describe(evt_context *ctx, evt_arena *arena, const evt_split_rule *rule) {
    if (rule->by == EVT_RULE_SHARE) {
        char share[EVT_NUMBER_SIZE];
        int size = (int)evt_format_float(share, (float)rule->share);
        return evt_arena_printf(ctx, arena, "a `train` share of %.*s and `seed: %lld`", size, share,
                                (long long)rule->seed);
    }
    if (rule->by == EVT_RULE_TABLE) {
        return evt_arena_printf(ctx, arena, "a table of splits that had %s rows",
                                evt_count(rule->table.rows).text);
    }
    if (rule->by == EVT_RULE_LAST) {
        return evt_arena_printf(ctx, arena, "`by: last`, holding out %s of each history's events",
                                evt_count(rule->last).text);
    }
    if (rule->until == INT64_MAX) return "no data held out";
    return evt_arena_printf(ctx, arena,
                            rule->by == EVT_RULE_TIME ? "splits by time, up to %s"
                                                      : "`fit_until: %s` and no other splits",
                            evt_time_text(rule->until).text);
}

static evtok_status refuse(evt_context *ctx, const evt_inputs *inputs, const evt_split_rule *rule,
                           const char *complaint) {
    evt_arena arena = {0};
    const evt_node *splits = evt_given(inputs->spec->root, "splits");
    const char *fitted = describe(ctx, &arena, rule);
    evtok_status status =
        fitted ? evt_spec_fail(ctx, inputs->spec, splits ? splits->line : 0,
                               "the tokenizer was fitted with %s, %s. " IF_MEANT, fitted, complaint)
               : EVTOK_NO_MEMORY;
    evt_arena_free(&arena);
    return status;
}

/* ---- Comparing rules ---- */

/* Whether the spec's table starts with the ids that the tokenizer's had. */
static bool has_earlier_ids(const evt_splits *splits, const evt_split_rule *old) {
    return splits->table && splits->table->earlier.rows == old->table.rows &&
           splits->table->earlier.ids == old->table.ids;
}

/* For two rules of one kind, other than by time: whether all that the old one put in "train" is
 * still there. */
static bool keeps_training(const evt_splits *splits, const evt_split_rule *old,
                           const evt_split_rule *now) {
    if (old->by == EVT_RULE_TABLE)
        return has_earlier_ids(splits, old) &&
               splits->table->earlier.training == old->table.training;
    return now->seed == old->seed && now->share >= old->share && now->last <= old->last;
}

/* For splits by time: whether the tokenizer was fitted on nothing after the end of "train". */
static bool stops_in_train(const evt_inputs *inputs, const evtok_tokenizer *tokenizer) {
    int64_t end = inputs->splits.list[0].period.until;
    return end >= inputs->spec->limits.until || tokenizer->split_rule.until <= end ||
           tokenizer->times.fitted_until <= end;
}

/* ---- Extending ---- */

evtok_status evt_check_splits_to_extend(evt_context *ctx, const evt_inputs *inputs) {
    const evtok_spec *spec = inputs->spec;
    const evt_split_rule *old = &inputs->parent->split_rule;
    const evt_split_rule now = evt_split_rule_of(&inputs->splits, spec);
    if (is_allowed(inputs)) return EVTOK_OK;
    if (old->by == EVT_RULE_UNKNOWN) {
        if (evt_given(spec->root, "splits") || inputs->splits.table) return EVTOK_OK;
        return evt_spec_fail(
            ctx, spec, 0,
            "the tokenizer does not record what was held out from it, and with no "
            "`splits` the extension would learn from everything; give the `splits` "
            "and `seed` that it was fitted with, or `splits: {train: 1}`");
    }
    bool same = now.by == old->by && now.share == old->share && now.last == old->last &&
                keeps_training(&inputs->splits, old, &now);
    if (!same && old->by != EVT_RULE_NONE) {
        return refuse(ctx, inputs, old,
                      old->by == EVT_RULE_TABLE
                          ? "and the spec has no table that starts with those, so an extension "
                            "could learn from held-out entities; keep those rows as they were, "
                            "and add new ones after them"
                          : "and under the spec's other splits, training and held-out data would "
                            "mix; extend it with the same splits");
    }
    if (old->until == INT64_MAX || evt_fitting_cut_off(spec) != INT64_MAX) return EVTOK_OK;
    return evt_spec_fail(ctx, spec, 0,
                         "the tokenizer was fitted up to %s, and with no cut-off the extension "
                         "would learn from all that was held out after it; give a `fit_until`, "
                         "which may be later. " IF_MEANT,
                         evt_time_text(old->until).text);
}

/* ---- Building ---- */

evtok_status evt_check_splits_to_build(evt_context *ctx, const evt_inputs *inputs,
                                       const evtok_tokenizer *tokenizer) {
    const evt_splits *splits = &inputs->splits;
    const evt_split_rule *old = &tokenizer->split_rule;
    /* Data for testing alone is taken to be new, and a tokenizer that held nothing out to be from
     * other data, as a pretrained model's is. */
    if (is_allowed(inputs) || splits->count == 1 || !has_train(splits) ||
        (old->by <= EVT_RULE_NONE && old->until == INT64_MAX))
        return EVTOK_OK;
    const evt_split_rule now = evt_split_rule_of(splits, inputs->spec);
    bool comparable = now.by == old->by && (!splits->table || has_earlier_ids(splits, old));
    if (now.by == EVT_RULE_TIME) {
        if (stops_in_train(inputs, tokenizer)) return EVTOK_OK;
        comparable = old->until != INT64_MAX;
    } else if (now.by == EVT_RULE_NONE || old->by == EVT_RULE_NONE ||
               (comparable && keeps_training(splits, old, &now))) {
        return EVTOK_OK;
    }
    if (comparable) {
        return refuse(ctx, inputs, old,
                      "and the spec's splits would hold out data that it learned from; build with "
                      "the tokenizer's splits, or fit again");
    }
    evt_warn(
        inputs->options,
        "the tokenizer was fitted under other splits, so if the entities are the same, it has "
        "learned from data that is now held out; `allow: other_splits` says that this is meant");
    return EVTOK_OK;
}

/* ---- Appending ---- */

typedef struct {
    const evt_splits *splits;
    const evtok_dataset *dataset;
    evt_split_cursor cursor;
    evt_shard file;
    evt_rows ids;
} id_check;

static evtok_status check_held_out(evt_context *ctx, id_check *self, const evt_shard_entry *shard,
                                   evt_entity entity) {
    if (evt_next_split(self->splits, &self->cursor, entity) != 0) return EVTOK_OK;
    evt_short_text room;
    evt_str id = evt_entity_spell(entity, &room);
    return EVT_FAIL(
        ctx, EVTOK_USAGE,
        "it has '%.*s' in the split '%s', but the spec's splits put that in 'train', so "
        "the extended tokenizer may have learned from it; extend and append with the "
        "dataset's splits. If that is meant, set `allow: other_splits`",
        evt_str_shown(id), id.data, self->dataset->manifest.splits[shard->split].name);
}

static evtok_status check_shard(evt_context *ctx, id_check *self, size_t index) {
    const evt_shard_entry *shard = &self->dataset->manifest.shards[index];
    evt_split_cursor_begin(&self->cursor);
    if (shard->run)
        return check_held_out(ctx, self, shard, evt_entity_of_text(evt_str_of(shard->run)));
    EVT_TRY(evt_shard_open(ctx, &self->file, self->dataset, index));
    for (size_t group = 0; group < shard->n_groups; group++) {
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_shard_read_ids(ctx, &self->ids, &self->file, group));
        for (size_t row = 0; row < self->ids.count; row++)
            EVT_TRY(check_held_out(ctx, self, shard, evt_history_entity(&self->ids, row)));
    }
    return EVTOK_OK;
}

/* A stored entity stays in its split whatever the spec says, so the rules alone do not settle it.
 */
static evtok_status check_stored_entities(evt_context *ctx, const evt_splits *splits,
                                          const evtok_dataset *dataset) {
    id_check self = {splits, .dataset = dataset};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < dataset->manifest.n_shards; i++) {
        if (dataset->manifest.shards[i].split > 0) status = check_shard(ctx, &self, i);
        evt_shard_close(ctx, &self.file);
    }
    evt_rows_free(&self.ids);
    return status;
}

evtok_status evt_check_splits_to_append(evt_context *ctx, const evt_inputs *inputs,
                                        const evtok_tokenizer *tokenizer,
                                        const evtok_dataset *dataset) {
    const evt_splits *splits = &inputs->splits;
    if (is_allowed(inputs) || splits->count == 1 || !has_train(splits) ||
        evtok_tokenizer_descends_from(dataset->tokenizer, tokenizer))
        return EVTOK_OK;
    const evt_split_rule *old = &tokenizer->split_rule;
    const evt_split_rule now = evt_split_rule_of(splits, inputs->spec);
    bool by_time = now.by == EVT_RULE_TIME;
    if (by_time ? !stops_in_train(inputs, tokenizer)
                : now.by != old->by || !keeps_training(splits, old, &now)) {
        return refuse(ctx, inputs, old,
                      "so it may have learned from what the dataset holds out; extend the "
                      "dataset's tokenizer with the dataset's splits, or build again");
    }
    return by_time ? EVTOK_OK : check_stored_entities(ctx, splits, dataset);
}
