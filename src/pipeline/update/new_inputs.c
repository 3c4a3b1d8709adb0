#include "pipeline/update/new_inputs.h"

#include <stdlib.h>

#include "base/keyed.h"
#include "pipeline/update/refusals.h"

#define UNKNOWN SIZE_MAX

/* Fewer than these may well be chance. */
#define MANY_REPEATS 20
#define MANY_TIES 100

/* The dataset's inputs. */
typedef struct {
    const evt_provenance *provenance;
    evt_keyed *by_checksum; /* Its values are their indices. */
    bool *met;              /* For each: whether the spec names it again. */
    evt_buffer spare;
} known_inputs;

static evtok_status known_make(evt_context *ctx, known_inputs *self, const evt_update *update) {
    const evt_provenance *provenance = &update->stored->manifest.provenance;
    *self = (known_inputs){.provenance = provenance};
    self->by_checksum = evt_alloc(ctx, provenance->n_inputs, sizeof *self->by_checksum);
    self->met = evt_alloc_zeroed(ctx, provenance->n_inputs, sizeof *self->met);
    if (!self->by_checksum || !self->met) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < provenance->n_inputs; i++)
        self->by_checksum[i] = (evt_keyed){provenance->inputs[i].checksum, i};
    return evt_sort_keyed(ctx, self->by_checksum, provenance->n_inputs, &self->spare);
}

static void known_free(known_inputs *self) {
    evt_free(self->by_checksum);
    evt_free(self->met);
    evt_buffer_free(&self->spare);
}

/* The index of the dataset's latest input with this digest, or UNKNOWN. */
static size_t meet(const known_inputs *self, const evt_input_digest *digest) {
    size_t count = self->provenance->n_inputs, found = UNKNOWN;
    for (size_t at = evt_search_keyed(self->by_checksum, count, digest->checksum);
         at < count && self->by_checksum[at].key == digest->checksum; at++) {
        const evt_input_digest *known = &self->provenance->inputs[self->by_checksum[at].value];
        if (known->size != digest->size || strcmp(known->source, digest->source) != 0) continue;
        size_t index = self->by_checksum[at].value;
        self->met[index] = true;
        if (found == UNKNOWN || index > found) found = index;
    }
    return found;
}

/* Whether a table of profiles has gone back to a version that the dataset knows: it is its source's
 * only input, and another has replaced it since. A much smaller one had only some changes. */
static bool is_restored(const known_inputs *self, const evt_file_set *set, const evt_file *file,
                        size_t known) {
    if (known == UNKNOWN || !file->layout->source->profile) return false;
    if ((file > set->files && file[-1].layout == file->layout) ||
        (file + 1 < set->files + set->n_files && file[1].layout == file->layout))
        return false;
    const evt_input_digest *own = &self->provenance->inputs[known],
                           *end = self->provenance->inputs + self->provenance->n_inputs;
    for (const evt_input_digest *later = own + 1; later < end; later++) {
        if (strcmp(later->source, own->source) == 0 && later->size >= own->size / 2) return true;
    }
    return false;
}

/* A new file may hold the rows of a known one that is no longer there. */
static evtok_status refuse_changed(evt_context *ctx, const known_inputs *self, const evt_file *file,
                                   const evt_input_digest *digest) {
    for (size_t i = 0; !file->layout->source->profile && i < self->provenance->n_inputs; i++) {
        const evt_input_digest *earlier = &self->provenance->inputs[i];
        if (self->met[i] || strcmp(earlier->source, digest->source) != 0) continue;
        if (file->snapshot && earlier->size > 0) {
            return EVT_FAIL(ctx, EVTOK_USAGE,
                            "the table of the source '%s' has lost a file that was added, as after "
                            "a compaction, so its new files may hold the same rows; build again",
                            digest->source);
        }
        bool alike;
        EVT_TRY(evt_file_starts_like(ctx, &alike, file, digest, earlier));
        if (!alike) continue;
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "'%s' starts like a file that was added, but has %s since, so those rows "
                        "would be added twice; put the new rows in a file of their own",
                        file->path, digest->size > earlier->size ? "grown" : "changed");
    }
    return EVTOK_OK;
}

/* An input, and the index that it has in the dataset. */
typedef struct {
    evt_file file;
    evt_input_digest digest;
    size_t known;
} input;

static int compare_inputs(const void *a, const void *b) {
    const input *first = a, *second = b;
    if (first->file.layout != second->file.layout)
        return first->file.layout < second->file.layout ? -1 : 1;
    if (first->known != second->known) return first->known < second->known ? -1 : 1;
    return (first->file.index > second->file.index) - (first->file.index < second->file.index);
}

static evtok_status choose(evt_context *ctx, evt_update *update, evt_inputs *inputs,
                           const known_inputs *known, input *all) {
    evt_file_set *set = &inputs->file_set;
    size_t count = set->n_files;
    bool may_add = set->n_given > 0;
    for (size_t i = 0; i < count; i++) {
        all[i] = (input){set->files[i], inputs->digests[i], meet(known, &inputs->digests[i])};
        may_add |= all[i].known == UNKNOWN && !evt_digest_is_empty(&all[i].digest);
    }
    /* With nothing new beside it, an earlier version is more likely an old job's retry. */
    for (size_t i = 0; may_add && i < count; i++) {
        if (is_restored(known, set, &set->files[i], all[i].known)) all[i].known = UNKNOWN;
    }
    qsort(all, count, sizeof *all, compare_inputs);
    set->n_files = 0;
    for (input *next = all; next < all + count; next++) {
        bool profile = next->file.layout->source->profile;
        if (next->known != UNKNOWN) {
            update->n_known++;
            if (!profile) continue;
            next->digest.checksum = 0;
            update->n_known_profiles++;
            update->histories.first_new_profile = (set->n_files + 1) << next->file.layout->row_bits;
        } else if (!evt_digest_is_empty(&next->digest)) {
            EVT_TRY(refuse_changed(ctx, known, &next->file, &next->digest));
            update->n_new++;
            update->has_new_profiles |= profile;
        }
        next->file.index = set->n_files;
        inputs->digests[set->n_files] = next->digest;
        set->files[set->n_files++] = next->file;
    }
    return EVTOK_OK;
}

evtok_status evt_choose_new_files(evt_context *ctx, evt_update *update, evt_inputs *inputs) {
    known_inputs known;
    input *all = NULL;
    evtok_status status = known_make(ctx, &known, update);
    if (status == EVTOK_OK) {
        all = evt_alloc(ctx, inputs->file_set.n_files, sizeof *all);
        status = all ? choose(ctx, update, inputs, &known, all) : EVTOK_NO_MEMORY;
    }
    inputs->all_known = update->n_new == 0 && inputs->file_set.n_given == 0;
    evt_free(all);
    known_free(&known);
    return evt_refuse_append(ctx, status, update->path);
}

static evtok_status forget_read(evt_context *ctx, evt_inputs *inputs) {
    inputs->all_known = true;
    evt_row_counter_free(&inputs->row_counter);
    return evt_row_counter_make(ctx, &inputs->row_counter, &inputs->layouts);
}

static evtok_status check_tables(evt_context *ctx, evt_update *update, evt_inputs *inputs,
                                 const known_inputs *known) {
    const char *repeated = NULL;
    bool adds = update->n_new > 0;
    for (size_t i = 0; i < inputs->file_set.n_files; i++) {
        const evt_input_digest *digest = &inputs->digests[i];
        adds |= !evt_digest_is_empty(digest) && meet(known, digest) == UNKNOWN;
    }
    for (size_t i = 0; i < inputs->file_set.n_files; i++) {
        const evt_file *file = &inputs->file_set.files[i];
        evt_input_digest *digest = &inputs->digests[i];
        if (!file->given || evt_digest_is_empty(digest)) continue;
        bool profile = file->layout->source->profile;
        size_t index = meet(known, digest);
        if (index == UNKNOWN || (adds && is_restored(known, &inputs->file_set, file, index))) {
            update->n_new++;
            update->has_new_profiles |= profile;
            continue;
        }
        update->n_known++;
        digest->checksum = 0;
        update->n_known_profiles += profile;
        if (profile) update->histories.first_new_profile = (i + 1) << file->layout->row_bits;
        if (!profile) repeated = digest->source;
    }
    if (update->n_new == 0) return forget_read(ctx, inputs);
    if (!repeated) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "it has the table of the source '%s' already, but not the other inputs; leave "
                    "that source out of the spec",
                    repeated);
}

evtok_status evt_check_new_tables(evt_context *ctx, evt_update *update, evt_inputs *inputs) {
    known_inputs known;
    evtok_status status = known_make(ctx, &known, update);
    if (status == EVTOK_OK) status = check_tables(ctx, update, inputs, &known);
    known_free(&known);
    return evt_refuse_append(ctx, status, update->path);
}

/* Whether the spec names every input of events that the dataset has. */
static bool lists_all_known(const evt_update *update) {
    const evt_provenance *stored = &update->stored->manifest.provenance;
    size_t count = 0;
    for (size_t i = 0; i < stored->n_inputs; i++) {
        const evt_source *source =
            evt_spec_source(update->stored->tokenizer->spec, stored->inputs[i].source);
        count += !source || !source->profile;
    }
    return update->n_known - update->n_known_profiles >= count;
}

evtok_status evt_check_overlap(evt_context *ctx, const evt_update *update, evt_overlap overlap) {
    bool repeats = overlap.repeated >= MANY_REPEATS && 2 * overlap.repeated >= overlap.late;
    /* If the earlier inputs are still there, one build would have the events twice too. */
    if (repeats && !lists_all_known(update)) {
        evt_set_error(ctx,
                      "%s of the new events are stored already, as when a file was corrected, "
                      "compressed or exported again, and would be there twice; give only new rows, "
                      "or build again. If they did happen twice, list all earlier files too",
                      evt_count(overlap.repeated).text);
        return evt_refuse_append(ctx, EVTOK_USAGE, update->path);
    }
    if (repeats || (overlap.tied >= MANY_TIES && 10 * overlap.tied >= 9 * overlap.met)) {
        evt_warn(&update->options,
                 "the new rows come at the times of %s stored events; if the new files repeat the "
                 "earlier ones, those events are now there twice",
                 evt_count(overlap.tied).text);
    }
    return EVTOK_OK;
}
