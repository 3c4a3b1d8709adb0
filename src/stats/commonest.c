#include "stats/commonest.h"

#include <stdlib.h>

static int compare_counts(const void *a, const void *b) {
    const evt_value_count *first = a, *second = b;
    if (first->cells != second->cells) return first->cells > second->cells ? -1 : 1;
    return evt_str_compare(first->value, second->value);
}

evtok_status evt_commonest_finish(evt_context *ctx, evt_commonest *commonest) {
    /* More than the cap is refused, with the usual message and cause. */
    if (commonest->dropped) return evt_memory_reserve(ctx, evt_memory_cap(ctx) + 1);
    if (EVT_N_ITEMS(commonest->values) <= commonest->most) return EVTOK_OK;
    evt_value_count *values = commonest->values.data;
    qsort(values, EVT_N_ITEMS(commonest->values), sizeof *values, compare_counts);
    commonest->values.bytes.size = commonest->most * sizeof *values;
    commonest->is_full = true;

    evt_arena old = commonest->texts;
    commonest->texts = (evt_arena){0};
    bool copied = true;
    for (size_t i = 0; copied && i < commonest->most; i++) {
        values[i].value.data = evt_arena_copy(ctx, &commonest->texts, values[i].value);
        copied = values[i].value.data != NULL;
    }
    evt_arena_free(&old);
    return copied ? evt_check_cancel(ctx) : EVTOK_NO_MEMORY;
}

evtok_status evt_commonest_offer(evt_context *ctx, evt_commonest *commonest,
                                 evt_value_count count) {
    if (count.cells == 0 || count.cells < commonest->min_cells || commonest->most == 0)
        return EVTOK_OK;
    if (count.entities < commonest->min_entities) {
        commonest->too_few_entities++;
        return EVTOK_OK;
    }
    commonest->n_eligible++;
    commonest->eligible_bytes += count.value.size;
    /* With so little left, the vocabulary could not be written and loaded either. */
    size_t left = evt_memory_left(ctx);
    if (left < evt_memory_cap(ctx) / 4 &&
        commonest->values.bytes.size + EVT_N_ITEMS(commonest->values) * count.value.size > left) {
        evt_commonest_free(commonest);
        commonest->dropped = true;
    }
    if (commonest->dropped) return EVTOK_OK;
    if (commonest->is_full &&
        compare_counts(&count, &commonest->values.data[commonest->most - 1]) > 0)
        return EVTOK_OK;
    count.value.data = evt_arena_copy(ctx, &commonest->texts, count.value);
    if (!count.value.data) return EVTOK_NO_MEMORY;
    EVT_TRY(EVT_APPEND(ctx, commonest->values, count));
    return EVT_N_ITEMS(commonest->values) / 2 < commonest->most
               ? EVTOK_OK
               : evt_commonest_finish(ctx, commonest);
}

void evt_commonest_free(evt_commonest *commonest) {
    evt_buffer_free(&commonest->values.bytes);
    evt_arena_free(&commonest->texts);
}
