#include "bpe/regex.h"

#ifdef EVT_HAVE_PCRE2

#include "bpe/pcre2_abi.h"

struct evt_regex {
    pcre2_code_8 *code;
};

struct evt_matcher {
    pcre2_match_context_8 *context;
    pcre2_match_data_8 *data;
};

static void *allocate(size_t size, void *ctx) {
    return evt_alloc(ctx, 1, size);
}

/* It ignores the context, which a regex outlives. */
static void release(void *data, void *ctx) {
    (void)ctx;
    evt_free(data);
}

static evtok_status compile(evt_context *ctx, pcre2_code_8 **out, const char *pattern) {
    pcre2_general_context_8 *memory = pcre2_general_context_create_8(allocate, release, ctx);
    if (!memory) return EVTOK_NO_MEMORY;
    pcre2_compile_context_8 *context = pcre2_compile_context_create_8(memory);
    pcre2_general_context_free_8(memory);
    if (!context) return EVTOK_NO_MEMORY;

    int code;
    size_t offset;
    uint32_t flags = EVT_PCRE2_UTF | EVT_PCRE2_UCP | EVT_PCRE2_NEVER_BACKSLASH_C;
    *out =
        pcre2_compile_8((const uint8_t *)pattern, strlen(pattern), flags, &code, &offset, context);
    pcre2_compile_context_free_8(context);
    if (*out) return EVTOK_OK;
    if (code == EVT_PCRE2_ERROR_HEAP_FAILED) return EVTOK_NO_MEMORY;
    uint8_t reason[256];
    pcre2_get_error_message_8(code, reason, sizeof reason);
    return EVT_FAIL(ctx, EVTOK_USAGE, "the split pattern is wrong at byte %zu: %s", offset,
                    (const char *)reason);
}

evtok_status evt_regex_new(evt_context *ctx, evt_regex **out, const char *pattern) {
    *out = NULL;
    pcre2_code_8 *code = NULL;
    EVT_TRY(compile(ctx, &code, pattern));
    *out = evt_alloc(ctx, 1, sizeof **out);
    if (!*out) {
        pcre2_code_free_8(code);
        return EVTOK_NO_MEMORY;
    }
    (*out)->code = code;
    /* Where this fails, the interpreter finds the same matches. */
    pcre2_jit_compile_8(code, EVT_PCRE2_JIT_COMPLETE);
    return EVTOK_OK;
}

void evt_regex_free(evt_regex *regex) {
    if (regex) pcre2_code_free_8(regex->code);
    evt_free(regex);
}

static evtok_status make_matcher(evt_context *ctx, evt_matcher **out) {
    evt_matcher *matcher = *out = evt_alloc_zeroed(ctx, 1, sizeof *matcher);
    if (!matcher) return EVTOK_NO_MEMORY;
    pcre2_general_context_8 *memory = pcre2_general_context_create_8(allocate, release, ctx);
    if (!memory) return EVTOK_NO_MEMORY;
    matcher->context = pcre2_match_context_create_8(memory);
    matcher->data = pcre2_match_data_create_8(1, memory);
    pcre2_general_context_free_8(memory);
    return matcher->context && matcher->data ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static int match(evt_matcher *matcher, const evt_regex *regex, evt_str text, size_t from,
                 uint32_t flags) {
    return pcre2_match_8(regex->code, (const uint8_t *)text.data, text.size, from,
                         flags | EVT_PCRE2_NO_UTF_CHECK, matcher->data, matcher->context);
}

evtok_status evt_regex_find(evt_context *ctx, evt_match *out, evt_matcher **matcher,
                            const evt_regex *regex, evt_str text, size_t from) {
    *out = (evt_match){text.size, text.size};
    if (!*matcher) EVT_TRY(make_matcher(ctx, matcher));
    int code = match(*matcher, regex, text, from, 0);
    /* The interpreter backtracks on the heap, so it can go deeper. */
    if (code == EVT_PCRE2_ERROR_JIT_STACKLIMIT)
        code = match(*matcher, regex, text, from, EVT_PCRE2_NO_JIT);
    if (code == EVT_PCRE2_ERROR_NOMATCH) return EVTOK_OK;
    if (code == EVT_PCRE2_ERROR_NOMEMORY) return EVTOK_NO_MEMORY;
    if (code < 0) {
        uint8_t reason[256];
        pcre2_get_error_message_8(code, reason, sizeof reason);
        return EVT_FAIL(ctx, EVTOK_INVALID, "the split pattern fails on '%.*s': %s; simplify it",
                        evt_str_shown(text), text.data, (const char *)reason);
    }
    /* With \K in a lookaround, a match can claim to start outside what it consumed. */
    const size_t *found = pcre2_get_ovector_pointer_8((*matcher)->data);
    *out = (evt_match){evt_min(evt_max(found[0], from), found[1]), found[1]};
    return EVTOK_OK;
}

void evt_matcher_free(evt_matcher *matcher) {
    if (!matcher) return;
    pcre2_match_data_free_8(matcher->data);
    pcre2_match_context_free_8(matcher->context);
    evt_free(matcher);
}

#else

static evtok_status refuse(evt_context *ctx) {
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "a custom split pattern needs PCRE2, which this build of evtok lacks; install "
                    "it (libpcre2-dev on Debian) and build evtok again");
}

evtok_status evt_regex_new(evt_context *ctx, evt_regex **out, const char *pattern) {
    (void)pattern;
    *out = NULL;
    return refuse(ctx);
}

void evt_regex_free(evt_regex *regex) {
    (void)regex;
}

evtok_status evt_regex_find(evt_context *ctx, evt_match *out, evt_matcher **matcher,
                            const evt_regex *regex, evt_str text, size_t from) {
    (void)out, (void)matcher, (void)regex, (void)text, (void)from;
    return refuse(ctx);
}

void evt_matcher_free(evt_matcher *matcher) {
    (void)matcher;
}

#endif
