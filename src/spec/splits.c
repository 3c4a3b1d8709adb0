/* `splits:`, as names and shares, or as a table. */
#include "spec/keys.h"

#include <math.h>
#include <stdlib.h>

#include "text/number.h"

#define MAX_NAME 64

/* A little over 1e-6, so that three times 0.333333 passes whatever the rounding. */
#define SUM_TOLERANCE 1.000001e-6

/* Hugging Face `datasets` must accept it too. */
evtok_status evt_check_folder_name(evt_context *ctx, evt_str name, const char *noun) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (name.size == 0 || name.size > MAX_NAME || name.data[0] == '_' ||
        strspn(name.data, allowed) != name.size) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "'%.*s' cannot name a %s; use up to %d ASCII letters, digits and "
                        "underscores, and start with a letter or a digit",
                        evt_str_shown(name), name.data, noun, MAX_NAME);
    }
    return EVTOK_OK;
}

static evtok_status check_name(evt_context *ctx, const evt_split *splits, size_t count,
                               evt_str name) {
    EVT_TRY(evt_check_folder_name(ctx, name, "split"));
    if (evt_str_equal_folded(name, evt_str_of("all"))) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "'%s' cannot name a split, since Hugging Face reserves it", name.data);
    }
    for (size_t i = 0; i < count; i++) {
        const char *other = splits[i].name;
        if (!evt_str_equal_folded(name, evt_str_of(other))) continue;
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the splits '%s' and '%s' would share a folder on a disk that ignores case",
                        other, name.data);
    }
    return EVTOK_OK;
}

static int compare_splits(const void *a, const void *b) {
    const char *first = ((const evt_split *)a)->name;
    const char *second = ((const evt_split *)b)->name;
    int by_train = (strcmp(second, "train") == 0) - (strcmp(first, "train") == 0);
    return by_train != 0 ? by_train : strcmp(first, second);
}

evtok_status evt_add_split(evt_context *ctx, evt_split *splits, size_t *count, evt_str name,
                           double share) {
    if (*count == EVT_MAX_SPLITS)
        return EVT_FAIL(ctx, EVTOK_USAGE, "there can be at most %d splits", EVT_MAX_SPLITS);
    EVT_TRY(check_name(ctx, splits, *count, name));
    splits[(*count)++] = (evt_split){name.data, .share = share};
    qsort(splits, *count, sizeof *splits, compare_splits);
    return EVTOK_OK;
}

static evtok_status add_share(evt_reading *reading, const evt_node *entry, double *sum) {
    evtok_spec *spec = reading->spec;
    double share = 0;
    if (!evt_node_double(entry, &share)) {
        return evt_refuse_value(reading, entry,
                                "a share from 0 to 1, such as 0.8, or with `by: time` a time");
    }
    if (!(share >= 0 && share <= 1))
        return evt_refuse_value(reading, entry, "a share from 0 to 1, such as 0.8");
    *sum += share;
    return evt_at_node(
        reading, entry,
        evt_add_split(reading->ctx, spec->splits.list, &spec->splits.count, entry->key, share));
}

static bool names_a_table(const evt_node *node) {
    const evt_node *path = evt_given(node, "path"), *name = evt_given(node, "name");
    return (path && path->kind != EVT_NUMBER) || (name && name->kind != EVT_NUMBER);
}

evtok_status evt_take_splits(evt_reading *reading, const evt_node *node) {
    evtok_spec *spec = reading->spec;
    if (node->kind != EVT_MAP) {
        return evt_refuse_value(reading, node,
                                "a map such as {train: 0.9, test: 0.1}, or {path: folds.csv}");
    }
    const evt_node *by = evt_given(node, "by");
    if (by && by->kind != EVT_NUMBER) return evt_take_periods(reading, node);
    if (names_a_table(node)) return evt_take_split_table(reading, node);
    double sum = 0;
    spec->splits.count = 0;
    for (size_t i = 0; i < node->count; i++)
        EVT_TRY(add_share(reading, &node->items[i], &sum));
    if (fabs(sum - 1) > SUM_TOLERANCE) {
        char shown[EVT_NUMBER_SIZE];
        int size = (int)evt_format_float(shown, (float)sum);
        return EVT_REFUSE(reading, node, "the shares of the splits must add up to 1, not %.*s",
                          size, shown);
    }
    return EVTOK_OK;
}
