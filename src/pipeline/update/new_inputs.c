#include "pipeline/update/new_inputs.h"

#include <stdlib.h>

#include "base/keyed.h"
#include "pipeline/update/refusals.h"

#define UNKNOWN SIZE_MAX

/* The dataset's inputs. */
typedef struct {
    const evt_provenance *provenance;
    evt_keyed *by_checksum; /* Its values are their indices. */
    size_t *times_listed;   /* The update's. */
    evt_buffer spare;
} known_inputs;

static evtok_status known_make(evt_context *ctx, known_inputs *self, evt_update *update) {
    const evt_provenance *provenance = &update->stored->manifest.provenance;
    if (!update->times_listed)
        update->times_listed = evt_alloc_zeroed(ctx, provenance->n_inputs, sizeof(size_t));
    *self = (known_inputs){provenance, .times_listed = update->times_listed};
    self->by_checksum = evt_alloc(ctx, provenance->n_inputs, sizeof *self->by_checksum);
    if (!self->by_checksum || !self->times_listed) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < provenance->n_inputs; i++)
        self->by_checksum[i] = (evt_keyed){provenance->inputs[i].checksum, i};
    return evt_sort_keyed(ctx, self->by_checksum, provenance->n_inputs, &self->spare);
}

static void known_free(known_inputs *self) {
    evt_free(self->by_checksum);
    evt_buffer_free(&self->spare);
}

typedef struct {
    size_t index; /* Of the dataset's latest input with the digest, or UNKNOWN. */
    bool extra;   /* The spec has now listed it more often than it was added. */
} match;

/* Call this once for each input of the spec. */
static match meet(const known_inputs *self, const evt_input_digest *digest) {
    size_t count = self->provenance->n_inputs, found = UNKNOWN, times_added = 0;
    for (size_t at = evt_search_keyed(self->by_checksum, count, digest->checksum);
         at < count && self->by_checksum[at].key == digest->checksum; at++) {
        size_t index = self->by_checksum[at].value;
        const evt_input_digest *known = &self->provenance->inputs[index];
        if (known->size != digest->size || strcmp(known->source, digest->source) != 0) continue;
        self->times_listed[index]++;
        times_added++;
        if (found == UNKNOWN || index > found) found = index;
    }
    return (match){found, found != UNKNOWN && self->times_listed[found] > times_added};
}

/* ---- Profiles that go back to an earlier version ---- */

/* Once all have been met: whether a known input of profiles is back in the place of one that had
 * superseded it. One that has stayed listed beside later ones is only their base. */
static bool is_restored(const known_inputs *self, size_t index) {
    const evt_input_digest *inputs = self->provenance->inputs;
    if (index == UNKNOWN || !inputs[index].superseded) return false;
    for (size_t later = index + 1; later < self->provenance->n_inputs; later++) {
        if (!inputs[later].superseded && self->times_listed[later] == 0 &&
            strcmp(inputs[later].source, inputs[index].source) == 0)
            return true;
    }
    return false;
}

static bool is_of_profiles(const evt_update *update, const evt_input_digest *input) {
    const evt_source *source = evt_spec_source(update->stored->tokenizer->spec, input->source);
    return source && source->profile;
}

/* An old job that runs again has earlier profiles too, and must not undo the later ones. It shows
 * by its events: the dataset has them all, and has had others since. */
static evtok_status refuse_old_job(evt_context *ctx, const evt_update *update) {
    const evt_provenance *stored = &update->stored->manifest.provenance;
    if (!update->restored || update->has_new_events) return EVTOK_OK;
    bool lists_any = false, lists_latest = false;
    for (size_t i = 0; i < stored->n_inputs; i++) {
        if (is_of_profiles(update, &stored->inputs[i])) continue;
        lists_latest = update->times_listed[i] > 0;
        lists_any |= lists_latest;
    }
    if (!lists_any || lists_latest) return EVTOK_OK;
    return EVT_FAIL(
        ctx, EVTOK_USAGE,
        "'%s' has profiles that later ones have replaced, and the spec's events are old "
        "too, as when an earlier job runs again; to go back to those profiles, list "
        "the latest events with them",
        update->restored);
}

void evt_mark_superseded(evt_provenance *provenance, const evt_update *update) {
    for (size_t i = 0; i < update->stored->manifest.provenance.n_inputs; i++) {
        evt_input_digest *input = &provenance->inputs[i];
        if (update->times_listed[i] > 0) {
            input->superseded = false;
        } else if (update->has_new_profiles && is_of_profiles(update, input)) {
            input->superseded = true;
        }
    }
}

/* ---- Files ---- */

/* A new file may hold the rows of a known one that is no longer there. */
static evtok_status refuse_changed(evt_context *ctx, const known_inputs *self, const evt_file *file,
                                   const evt_input_digest *digest) {
    for (size_t i = 0; !file->layout->source->profile && i < self->provenance->n_inputs; i++) {
        const evt_input_digest *earlier = &self->provenance->inputs[i];
        if (self->times_listed[i] > 0 || strcmp(earlier->source, digest->source) != 0) continue;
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
                        "would be added twice; leave it out of the spec, and put the new rows in a "
                        "file of their own",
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

static void count_new(evt_update *update, const evt_file *file) {
    update->n_new++;
    update->has_new_profiles |= file->layout->source->profile;
    update->has_new_events |= !file->layout->source->profile;
}

static evtok_status choose(evt_context *ctx, evt_update *update, evt_inputs *inputs,
                           const known_inputs *known, input *all) {
    evt_file_set *set = &inputs->file_set;
    size_t count = set->n_files;
    for (size_t i = 0, latest = 0; i < count; i++) {
        match found = meet(known, &inputs->digests[i]);
        all[i] = (input){set->files[i], inputs->digests[i], found.index};
        if (found.index == UNKNOWN || !set->files[i].layout->source->profile) continue;
        /* A further copy of some profiles, listed after those that replaced them, goes back. */
        if (found.extra && found.index < latest) all[i].known = UNKNOWN;
        latest = evt_max(latest, found.index);
    }
    for (input *next = all; next < all + count; next++) {
        if (!is_restored(known, next->known)) continue;
        next->known = UNKNOWN;
        update->restored = next->file.path;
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
            count_new(update, &next->file);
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

/* ---- Tables in memory ---- */

static evtok_status forget_read(evt_context *ctx, evt_inputs *inputs) {
    inputs->all_known = true;
    evt_row_counter_free(&inputs->row_counter);
    return evt_row_counter_make(ctx, &inputs->row_counter, &inputs->layouts);
}

static evtok_status check_tables(evt_context *ctx, evt_update *update, evt_inputs *inputs,
                                 const known_inputs *known) {
    const char *repeated = NULL;
    for (size_t i = 0; i < inputs->file_set.n_files; i++) {
        const evt_file *file = &inputs->file_set.files[i];
        evt_input_digest *digest = &inputs->digests[i];
        if (!file->given || evt_digest_is_empty(digest)) continue;
        bool profile = file->layout->source->profile;
        size_t index = meet(known, digest).index;
        if (index == UNKNOWN || is_restored(known, index)) {
            if (index != UNKNOWN) update->restored = file->path;
            count_new(update, file);
            continue;
        }
        update->n_known++;
        digest->checksum = 0;
        update->n_known_profiles += profile;
        if (profile) update->histories.first_new_profile = (i + 1) << file->layout->row_bits;
        if (!profile) repeated = digest->source;
    }
    if (update->n_new == 0) return forget_read(ctx, inputs);
    EVT_TRY(refuse_old_job(ctx, update));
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
