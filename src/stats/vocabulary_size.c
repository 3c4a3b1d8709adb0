#include "stats/vocabulary_size.h"

#include "base/advised_cap.h"
#include "text/builder.h"

/* A value is in two lists, a table and the stored text at once, each with some room to spare. */
#define SIZE_OF_EACH 200
#define COPIES_OF_EACH 5

void evt_vocabulary_size_add(evt_vocabulary_size *size, evt_str name, size_t count, size_t bytes,
                             const char *advice) {
    size_t memory = count * SIZE_OF_EACH + COPIES_OF_EACH * bytes;
    size->memory += memory;
    size->values += count;
    if (memory <= size->largest.memory) return;
    name.size = (size_t)evt_str_shown(name);
    evt_str_copy(size->largest.name, name);
    size->largest.name[name.size] = '\0';
    size->largest.memory = memory;
    size->largest.values = count;
    size->advice = advice;
}

void evt_vocabulary_size_add_commonest(evt_vocabulary_size *size, evt_str name,
                                       const evt_commonest *values) {
    if (values->n_eligible == 0) return;
    size_t count = evt_min(values->n_eligible, values->most);
    size_t each = values->eligible_bytes / values->n_eligible + 1;
    evt_vocabulary_size_add(size, name, count, count * each,
                            "keep fewer with `max_values_per_key` or `min_freq`");
}

bool evt_blame_vocabulary(evt_context *ctx, const evt_vocabulary_size *size) {
    if (ctx->cause != EVT_CAUSE_CAP_REACHED || size->memory < evt_memory_cap(ctx) / 4) return false;
    /* Statistics and dictionaries keep up to a third of any cap. */
    size_t advised = (size->memory + 32 * EVT_MIB) / 2 * 3;
    evt_set_error(
        ctx,
        "the vocabulary would have %s values, %s of them of '%s', too many for the memory "
        "cap of %s; %s, or pass --memory %s",
        evt_count((int64_t)size->values).text, evt_count((int64_t)size->largest.values).text,
        size->largest.name, evt_size(evt_memory_cap(ctx)).text, size->advice,
        evt_advised_cap(ctx, advised).text);
    return true;
}
