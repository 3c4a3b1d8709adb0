/* What the options say of a class, or of one of its texts. */
#include <stdlib.h>

#include "scheme/stream/options.h"

const char *const evt_stream_mode_names[] = {"auto", "bpe", "concept", NULL};

static int compare_subjects(const void *a, const void *b) {
    const evt_stream_rule *first = a, *second = b;
    int order = evt_str_compare(first->class_name, second->class_name);
    if (order == 0) order = (first->text.data != NULL) - (second->text.data != NULL);
    return order != 0 ? order : evt_str_compare(first->text, second->text);
}

static int compare_rules(const void *a, const void *b) {
    size_t first = ((const evt_stream_rule *)a)->order,
           second = ((const evt_stream_rule *)b)->order;
    int order = compare_subjects(a, b);
    return order != 0 ? order : (first > second) - (first < second);
}

/* Of several distributions the first counts, and of several modes or states the last. */
static void fold(evt_stream_rule *rule, const evt_stream_rule *later) {
    if (later->mode != EVT_MODE_AUTO) rule->mode = later->mode;
    if (rule->distribution == EVTOK_IDENTITY) rule->distribution = later->distribution;
    rule->has_texts |= later->has_texts;
    if (later->changes_state) {
        rule->changes_state = true;
        rule->period = later->period;
    }
    if (!later->splits) return;
    rule->splits = true;
    rule->delimiter = later->delimiter;
    rule->widths = later->widths;
    rule->n_widths = later->n_widths;
}

size_t evt_stream_merge_rules(evt_stream_rule *rules, size_t count) {
    if (count > 1) qsort(rules, count, sizeof *rules, compare_rules);
    size_t merged = 0;
    for (size_t i = 0; i < count; i++) {
        if (merged > 0 && compare_subjects(&rules[merged - 1], &rules[i]) == 0) {
            fold(&rules[merged - 1], &rules[i]);
        } else {
            rules[merged++] = rules[i];
        }
    }
    return merged;
}

const evt_stream_rule *evt_stream_rule_for(const evt_stream_options *options, evt_str class_name,
                                           evt_str text) {
    static const evt_stream_rule none = {0};
    if (options->n_rules == 0) return &none;
    evt_stream_rule wanted = {.class_name = class_name, .text = text};
    const evt_stream_rule *found =
        bsearch(&wanted, options->rules, options->n_rules, sizeof wanted, compare_subjects);
    return found ? found : &none;
}

evt_text_mode evt_stream_class_mode(const evt_stream_options *options,
                                    const evt_stream_rule *rule) {
    if (rule->mode != EVT_MODE_AUTO) return rule->mode;
    return rule->splits ? EVT_MODE_CONCEPT : (evt_text_mode)options->default_mode;
}

evt_text_mode evt_stream_text_mode(const evt_stream_options *options, const evt_stream_rule *rule,
                                   evt_text_mode class_mode, evt_str text, bool declared) {
    if (rule->has_texts && text.data) {
        evt_text_mode own = evt_stream_rule_for(options, rule->class_name, text)->mode;
        if (own != EVT_MODE_AUTO) return own;
    }
    return declared && rule->mode == EVT_MODE_AUTO ? EVT_MODE_CONCEPT : class_mode;
}

evt_clip evt_stream_clip(const evt_stream_options *options) {
    if (!options->continuous)
        return (evt_clip){options->bin_clip_min / 100, options->bin_clip_max / 100};
    return (evt_clip){options->continuous_clip_min / 100, options->continuous_clip_max / 100};
}
