#include "scheme/text_training.h"

#include "base/parallel.h"

#define TEXTS_PER_TASK 16384

/* In "held_back", in place of a field. They all share the model. */
#define ALL_TEXTS "(BPE)"

typedef struct {
    const evt_text_training *training;
    evtok_bpe **out;
    evt_corpus *corpus;
    EVT_BUFFER_OF(double) places; /* Of the current group's sample. */
    int64_t n_held;
    evt_meter meter;
} trainer;

typedef struct {
    evt_corpus *corpus;
    size_t worker;
} adder;

static evtok_status add_text(evt_context *ctx, void *state, evt_str text, evt_fingerprint entity) {
    const adder *self = state;
    return evt_corpus_add(ctx, self->corpus, self->worker, text, entity);
}

static evtok_status count_texts(evt_context *ctx, void *state, size_t task, size_t worker) {
    trainer *self = state;
    size_t first = task * TEXTS_PER_TASK;
    size_t count = evt_min(TEXTS_PER_TASK, EVT_N_ITEMS(self->places) - first);
    self->meter.rows += (int64_t)count;
    return evt_text_reservoirs_visit(ctx, self->training->texts, self->places.data + first, count,
                                     add_text, &(adder){self->corpus, worker});
}

static evtok_status count_group(evt_context *ctx, trainer *self, size_t group) {
    const evt_text_training *training = self->training;
    EVT_TRY(evt_text_reservoirs_finish(ctx, training->texts, group, training->quotas[group],
                                       &self->places.bytes));
    size_t n_texts = EVT_N_ITEMS(self->places);
    if (n_texts == 0) return EVTOK_OK;
    evt_job job = {.n_tasks = (n_texts + TEXTS_PER_TASK - 1) / TEXTS_PER_TASK,
                   .n_workers = training->setting->n_workers,
                   .run = count_texts,
                   .state = self,
                   .meter = &self->meter,
                   .options = training->setting->options};
    return evt_job_run(ctx, &job);
}

static evtok_status train_on_pieces(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)task;
    (void)worker;
    trainer *self = state;
    return evt_bpe_train(ctx, self->out, self->corpus, self->training->unseen, &self->n_held);
}

static evtok_status train(evt_context *ctx, trainer *self) {
    const evt_text_training *training = self->training;
    const evt_fit_setting *fit = training->setting;
    evt_corpus_setting setting = {training->rules, fit->n_workers,
                                  evt_max((size_t)fit->floor->min_entities, 1),
                                  evt_memory_left(ctx), fit->scratch};
    EVT_TRY(evt_corpus_new(ctx, &self->corpus, &setting));
    for (size_t group = 0; group < training->n_groups; group++)
        EVT_TRY(count_group(ctx, self, group));
    evt_buffer_free(&self->places.bytes);
    /* As a job, so that the caller is told of progress, and can cancel, meanwhile. */
    evt_job job = {
        1, 1, train_on_pieces, self, .meter = &self->meter, .options = training->setting->options};
    EVT_TRY(evt_job_run(ctx, &job));
    if (!training->held) return EVTOK_OK;
    return evt_hold_back(ctx, training->held, evt_str_of(ALL_TEXTS), EVT_HELD_MERGES, self->n_held);
}

evtok_status evt_train_on_texts(evt_context *ctx, evtok_bpe **out,
                                const evt_text_training *training) {
    *out = NULL;
    trainer self = {.training = training, .out = out, .meter = {.step = "merge"}};
    evtok_status status = train(ctx, &self);
    evt_corpus_free(self.corpus);
    evt_buffer_free(&self.places.bytes);
    return status;
}

typedef struct {
    const evtok_bpe *bpe;
    const bool *unseen;
    evt_bpe_encoder *encoder;
    evt_entity_sets losers; /* For each id. */
    evt_buffer ids;
    EVT_BUFFER_OF(double) places;
} loss_counter;

static evtok_status note_losses(evt_context *ctx, void *state, evt_str text,
                                evt_fingerprint entity) {
    loss_counter *self = state;
    self->ids.size = 0;
    EVT_TRY(evt_check_cancel(ctx));
    EVT_TRY(evt_bpe_encode(ctx, self->encoder, text, &self->ids));
    return evt_bpe_note_lost(ctx, &self->losers, &self->ids, self->bpe, self->unseen, entity);
}

/* A merge that is done without stays so, since its text already has tokens: those of its bytes. */
static evtok_status list_still_unseen(evt_context *ctx, evt_buffer *out, loss_counter *self,
                                      const evt_text_training *training) {
    EVT_TRY(evt_bpe_encoder_new(ctx, &self->encoder, self->bpe));
    for (size_t group = 0; group < training->n_groups; group++) {
        EVT_TRY(evt_text_reservoirs_finish(ctx, training->texts, group, training->quotas[group],
                                           &self->places.bytes));
        if (EVT_N_ITEMS(self->places) == 0) continue;
        EVT_TRY(evt_text_reservoirs_visit(ctx, training->texts, self->places.data,
                                          EVT_N_ITEMS(self->places), note_losses, self));
    }
    for (int32_t id = 0; id < evtok_bpe_size(self->bpe); id++) {
        if (self->unseen[id] && !evt_entity_set_is_full(&self->losers, (size_t)id))
            EVT_TRY(evt_buffer_append(ctx, out, &id, sizeof id));
    }
    return EVTOK_OK;
}

evtok_status evt_extend_unseen(evt_context *ctx, evt_buffer *out, const evtok_bpe *bpe,
                               const bool *unseen, const evt_text_training *training) {
    if (!unseen) return EVTOK_OK;
    loss_counter self = {bpe, unseen,
                         .losers.floor = (size_t)training->setting->floor->min_entities};
    evtok_status status = list_still_unseen(ctx, out, &self, training);
    evt_bpe_encoder_free(self.encoder);
    evt_entity_sets_free(&self.losers);
    evt_buffer_free(&self.ids);
    evt_buffer_free(&self.places.bytes);
    return status;
}

evtok_status evt_store_bpe(evt_json *json, const evtok_bpe *bpe) {
    evt_json_key(json, "bpe");
    if (!bpe) {
        evt_json_null(json);
        return EVTOK_OK;
    }
    evt_text file = {.ctx = json->text->ctx};
    evt_bpe_write(&file, bpe);
    evt_json_string(json, evt_text_str(&file));
    evtok_status status = file.status;
    evt_text_free(&file);
    return status;
}
