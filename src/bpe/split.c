#include "bpe/split.h"

#include "base/utf8.h"
#include "bpe/regex.h"
#include "bpe/scan.h"

struct evt_splitter {
    size_t (*scan)(evt_str text); /* NULL where there is a regex. */
    evt_regex *regex;
    bool keeps_gaps;
    bool custom;
    char pattern[];
};

evtok_status evt_splitter_new(evt_context *ctx, evt_splitter **out, evtok_bpe_kind kind,
                              const char *pattern) {
    *out = NULL;
    const char *own = kind == EVTOK_BPE_BYTE_LEVEL ? EVT_GPT2_PATTERN : EVT_GPT4_PATTERN;
    if (!pattern) pattern = own;
    size_t size = strlen(pattern) + 1;
    if (size == 1) return EVT_FAIL(ctx, EVTOK_USAGE, "the split pattern is empty");
    evt_splitter *splitter = evt_alloc_zeroed(ctx, 1, sizeof *splitter + size);
    if (!splitter) return EVTOK_NO_MEMORY;
    memcpy(splitter->pattern, pattern, size);
    splitter->custom = strcmp(pattern, own) != 0;
    splitter->keeps_gaps = kind == EVTOK_BPE_BYTE_LEVEL;
    if (strcmp(pattern, EVT_GPT2_PATTERN) == 0) splitter->scan = evt_scan_gpt2;
    if (strcmp(pattern, EVT_GPT4_PATTERN) == 0) splitter->scan = evt_scan_gpt4;

    evtok_status status = splitter->scan ? EVTOK_OK : evt_regex_new(ctx, &splitter->regex, pattern);
    if (status == EVTOK_OK) {
        *out = splitter;
    } else {
        evt_splitter_free(splitter);
    }
    return status;
}

void evt_splitter_free(evt_splitter *splitter) {
    if (splitter) evt_regex_free(splitter->regex);
    evt_free(splitter);
}

const char *evt_splitter_pattern(const evt_splitter *splitter) {
    return splitter->custom ? splitter->pattern : NULL;
}

static evtok_status split_by_regex(evt_context *ctx, const evt_splitter *splitter, evt_str text,
                                   evt_matcher **matcher, evt_piece_visitor visit, void *state) {
    size_t done = 0, from = 0;
    for (size_t step = 0; done < text.size; step++) {
        EVT_TRY(evt_check_cancel_at(ctx, step));
        evt_match match;
        EVT_TRY(evt_regex_find(ctx, &match, matcher, splitter->regex, text, from));
        if (splitter->keeps_gaps && match.start > done) {
            EVT_TRY(visit(ctx, state, (evt_str){text.data + done, match.start - done}));
        }
        evt_str piece = {text.data + match.start, match.end - match.start};
        if (piece.size > 0) EVT_TRY(visit(ctx, state, piece));
        done = from = match.end;
        /* After an empty match, the search moves on by one character. */
        uint32_t point;
        evt_str rest = {text.data + done, text.size - done};
        if (piece.size == 0) from += evt_max(evt_utf8_decode(rest, &point), 1);
    }
    return EVTOK_OK;
}

evtok_status evt_split(evt_context *ctx, const evt_splitter *splitter, evt_str text,
                       evt_piece_visitor visit, void *state) {
    if (!splitter->scan) {
        evt_matcher *matcher = NULL;
        evtok_status status = split_by_regex(ctx, splitter, text, &matcher, visit, state);
        evt_matcher_free(matcher);
        return status;
    }
    for (size_t step = 0; text.size > 0; step++) {
        EVT_TRY(evt_check_cancel_at(ctx, step));
        size_t size = splitter->scan(text);
        EVT_TRY(visit(ctx, state, (evt_str){text.data, size}));
        text = (evt_str){text.data + size, text.size - size};
    }
    return EVTOK_OK;
}
