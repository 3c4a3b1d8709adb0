#include "pipeline/inputs.h"

#include "pipeline/times.h"
#include "read/inspect/agreement.h"
#include "read/inspect/midnights.h"
#include "read/plan/footprint.h"
#include "read/shape/join.h"

/* What one thread needs to inspect a file. */
#define INSPECTOR_SIZE (16 * EVT_MIB)

size_t evt_count_workers(const evt_context *ctx, const evtok_options *options, size_t each) {
    size_t fitting = evt_memory_left(ctx) / 2 / evt_max(each, 1);
    return evt_max(evt_min((size_t)options->threads, fitting), 1);
}

static void set_rules(evt_inputs *self, const evtok_tokenizer *tokenizer) {
    const evtok_spec *spec = self->spec;
    self->rules =
        (evt_history_rules){.layouts = &self->layouts,
                            .file_set = &self->file_set,
                            .min_events = spec->limits.min_events,
                            .max_events = spec->limits.max_events,
                            .matches_profiles = !self->serving && evt_spec_has_profile(spec),
                            .ends_at_last_event = evt_ends_at_last_event(spec, tokenizer),
                            .splits = self->serving ? NULL : &self->splits,
                            .options = tokenizer ? tokenizer->spec->options : spec->options};
    const evt_scheme_encoding *encoding = evt_scheme_of(spec)->encoding;
    if (encoding->adjust_rules) encoding->adjust_rules(&self->rules);
}

static evtok_status settle_parents(evt_context *ctx, const evt_inputs *self,
                                   const evtok_tokenizer *tokenizer) {
    const evt_join *parents = &self->layouts.parents;
    if (parents->lookup) return evt_hierarchy_seal(ctx, parents->hierarchy);
    if (!tokenizer || !tokenizer->needs_parents) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "the tokenizer backs off by the table '%s', which it does not hold; %s, or fit "
                    "with `public: true` under `parents` if the table tells nothing of the data",
                    tokenizer->spec->parents->table->name,
                    self->serving ? "give that table beside the events"
                                  : "give `parents` under `tokenizer`, as in fitting");
}

evtok_status evt_inputs_open(evt_context *ctx, evt_inputs *inputs, const evtok_tokenizer *tokenizer,
                             evt_scratch *scratch) {
    inputs->settled = *inputs->spec;
    inputs->settled.of_request = inputs->serving;
    evt_settle_cut_offs(&inputs->settled, tokenizer, inputs->serving);
    const evtok_spec *spec = inputs->spec = &inputs->settled;
    bool beyond_training = tokenizer || spec->splits.count > 1;
    evt_layout_setting setting = {spec,
                                  tokenizer ? tokenizer->categories : NULL,
                                  inputs->options,
                                  inputs->serving,
                                  .plain_texts = beyond_training && !inputs->serving,
                                  .normalize = (tokenizer ? tokenizer->spec : spec)->normalize,
                                  .kept = tokenizer ? tokenizer->spec : NULL};
    EVT_TRY(evt_layouts_make(ctx, &inputs->layouts, &setting));
    EVT_TRY(evt_row_counter_make(ctx, &inputs->row_counter, &inputs->layouts));
    const evtok_tokenizer *saved = tokenizer ? tokenizer : inputs->parent;
    if (!inputs->serving) {
        EVT_TRY(evt_splits_begin(ctx, &inputs->splits, &inputs->layouts, scratch,
                                 saved ? saved->split_rule.table.rows : 0));
    }
    if (inputs->handover) {
        EVT_TRY(evt_file_set_take(ctx, &inputs->file_set, &inputs->layouts, inputs->handover));
    } else {
        if (saved) evt_recall_formats(&inputs->layouts, &saved->formats);
        EVT_TRY(evt_file_set_make(ctx, &inputs->file_set, &inputs->layouts, &setting,
                                  evt_count_workers(ctx, inputs->options, INSPECTOR_SIZE)));
        if (!tokenizer)
            evt_agree_on_formats(&inputs->layouts, &inputs->file_set, saved ? saved->spec : NULL);
    }
    EVT_TRY(evt_check_joins(ctx, &inputs->layouts));
    EVT_TRY(settle_parents(ctx, inputs, saved));
    set_rules(inputs, tokenizer);
    if (inputs->serving) return EVTOK_OK;
    if (spec->splits.table && !inputs->layouts.splits.lookup) {
        evt_warn(inputs->options,
                 "there is no '%s', so all is in 'train'; set `splits` to say otherwise",
                 spec->splits.table->table->paths[0]);
    }
    return evt_splits_make(ctx, &inputs->splits, &inputs->layouts);
}

static bool has_unsettled_dates(const evt_layout *layout) {
    for (size_t use = 0; use < layout->n_uses; use++) {
        if (layout->uses[use].date_rule == EVT_MOVE_UNSETTLED) return true;
    }
    return false;
}

evtok_status evt_inputs_probe_dates(evt_context *ctx, evt_inputs *inputs) {
    size_t each = INSPECTOR_SIZE;
    for (size_t i = 0; i < inputs->file_set.n_files; i++) {
        const evt_file *file = &inputs->file_set.files[i];
        if (!has_unsettled_dates(file->layout)) continue;
        EVT_TRY(evt_check_room_to_read(ctx, file, evt_backend_size(ctx, file)));
        each = evt_max(each, evt_backend_size(ctx, file));
    }
    return evt_probe_midnights(ctx, &inputs->layouts, &inputs->file_set, &inputs->splits,
                               evt_count_workers(ctx, inputs->options, each));
}

evtok_status evt_inputs_digest(evt_context *ctx, evt_inputs *inputs) {
    inputs->digests = evt_alloc(ctx, inputs->file_set.n_files, sizeof *inputs->digests);
    if (!inputs->digests) return EVTOK_NO_MEMORY;
    return evt_digests_begin(ctx, inputs->digests, &inputs->spans, &inputs->file_set);
}

evtok_status evt_inputs_record(evt_context *ctx, evt_provenance *provenance, evt_arena *arena,
                               const evt_inputs *inputs) {
    const evtok_spec *spec = inputs->spec;
    size_t count = provenance->n_inputs;
    evt_input_digest *all =
        evt_arena_alloc(ctx, arena, count + inputs->file_set.n_files, sizeof *all);
    if (!all) return EVTOK_NO_MEMORY;
    if (count > 0) memcpy(all, provenance->inputs, count * sizeof *all);
    for (size_t i = 0; i < inputs->file_set.n_files; i++) {
        if (!evt_digest_is_empty(&inputs->digests[i])) all[count++] = inputs->digests[i];
    }
    *provenance = (evt_provenance){spec->zone_name, spec->limits.min_events,
                                   spec->limits.max_events, all, count};
    return EVTOK_OK;
}

void evt_inputs_free(evt_inputs *inputs) {
    evt_free(inputs->digests);
    evt_buffer_free(&inputs->spans.bytes);
    evt_splits_free(&inputs->splits);
    evt_row_counter_free(&inputs->row_counter);
    evt_file_set_free(&inputs->file_set);
    evt_layouts_free(&inputs->layouts);
}

/* A dictionary that may fill up is never the cause, since it keeps to its share of the cap. */
static void blame_dictionary(evt_context *ctx, const evt_layouts *layouts) {
    const evt_dictionary *largest = NULL;
    size_t largest_size = 0, total = 0;
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        if (layouts->dictionaries[i].may_fill) continue;
        size_t size = evt_table_footprint(&layouts->dictionaries[i].values);
        if (size > largest_size) largest = &layouts->dictionaries[i];
        largest_size = evt_max(largest_size, size);
        total += size;
    }
    if (!largest || !ctx->memory || ctx->memory->cap == 0) return;
    /* A vocabulary that keeps every value takes many times what their dictionary does. */
    if (total < ctx->memory->cap / (ctx->cause == EVT_CAUSE_CAP_REACHED ? 32 : 6)) return;
    evt_set_error(ctx,
                  "the %s '%s' has at least %s distinct values, too many to count under the "
                  "memory cap of %s; leave it out, or raise --memory",
                  largest->groups ? "`by` of" : "category", largest->name,
                  evt_count(largest->values.count).text, evt_size(ctx->memory->cap).text);
}

void evt_blame_inputs(evt_context *ctx, const evt_inputs *inputs) {
    if (inputs->blamed) return;
    blame_dictionary(ctx, &inputs->layouts);
    evt_explain_large_joins(ctx, &inputs->layouts);
}

evtok_status evt_fail_empty(evt_context *ctx, const evt_row_counter *row_counter,
                            const char *purpose, const char *cause) {
    evt_text rows = {.ctx = ctx};
    evt_row_counter_describe(row_counter, &rows);
    evt_str words = evt_text_str(&rows);
    evtok_status status = rows.status;
    if (status == EVTOK_OK) {
        status = EVT_FAIL(ctx, EVTOK_INVALID, "there is nothing to %s: %s (%.*s)", purpose, cause,
                          (int)words.size, words.data);
    }
    evt_text_free(&rows);
    return status;
}
