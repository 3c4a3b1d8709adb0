#include "pipeline/update/summary.h"

typedef struct {
    const evt_update *update;
    evt_counts change; /* What was added, or what was taken away. */
    int64_t n_written, n_kept;
    int64_t n_found;
} facts;

static void write_json(evt_text *text, const facts *self) {
    const evt_update *update = self->update;
    const evt_rewrite *rewrite = &update->rewrite;
    evt_json json = {.text = text};
    evt_json_open(&json, '{');
    if (update->erasure) {
        evt_json_put_int(&json, "erased", self->n_found);
        evt_json_key(&json, "not_found");
        evt_json_open(&json, '[');
        for (uint32_t i = 0; i < rewrite->ids.count; i++) {
            if (!rewrite->found[i]) evt_json_string(&json, evt_table_key(&rewrite->ids, i));
        }
        evt_json_close(&json, ']');
    } else {
        evt_json_put_unsigned(&json, "new_inputs", update->n_new);
        evt_json_put_unsigned(&json, "known_inputs", update->n_known);
    }
    evt_put_counts(&json, self->change);
    evt_json_put_int(&json, "files_written", self->n_written);
    evt_json_put_int(&json, "files_kept", self->n_kept);
    evt_json_close(&json, '}');
}

static void write_erased(evt_text *text, const facts *self) {
    const evt_rewrite *rewrite = &self->update->rewrite;
    evt_text_put(text, "Erased:    ");
    evt_text_add_counted(text, self->n_found, "entity, with ", "entities, with ");
    evt_text_add_counted(text, self->change.events, "event\n", "events\n");
    for (uint32_t i = 0; i < rewrite->ids.count; i++) {
        if (rewrite->found[i]) continue;
        evt_text_put(text, "Not found: ");
        evt_text_add_shown(text, evt_table_key(&rewrite->ids, i));
        evt_text_put(text, "\n");
    }
}

static void write_added(evt_text *text, const facts *self) {
    const evt_update *update = self->update;
    evt_text_printf(text, "Inputs:    %s new, %s that the dataset had already\n",
                    evt_count((int64_t)update->n_new).text,
                    evt_count((int64_t)update->n_known).text);
    evt_text_put(text, "Added:     ");
    evt_text_add_counted(text, self->change.entities, "history and ", "histories and ");
    evt_text_add_counted(text, self->change.events, "event\n", "events\n");
}

evtok_status evt_summarize_update(evt_context *ctx, evt_update *update,
                                  const evt_manifest *manifest, size_t n_kept) {
    evt_counts before = evt_manifest_counts(&update->stored->manifest);
    evt_counts after = evt_manifest_counts(manifest);
    facts self = {update,
                  update->erasure ? evt_counts_less(before, after) : evt_counts_less(after, before),
                  (int64_t)(manifest->n_shards - n_kept), (int64_t)n_kept, 0};
    for (uint32_t i = 0; i < update->rewrite.ids.count; i++)
        self.n_found += update->rewrite.found[i];

    evt_memory *memory = ctx->memory;
    ctx->memory = NULL; /* The summary outlives the call's cap. */
    evt_text text = {.ctx = ctx};
    if (update->style == EVTOK_JSON) {
        write_json(&text, &self);
    } else {
        (update->erasure ? write_erased : write_added)(&text, &self);
        evt_text_printf(&text, "Shards:    %s written, %s left as they were\n",
                        evt_count(self.n_written).text, evt_count(self.n_kept).text);
    }
    evtok_status status = evt_text_finish(&text, EVTOK_OK, &update->summary);
    ctx->memory = memory;
    return status;
}
