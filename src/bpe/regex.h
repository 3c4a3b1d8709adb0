/* A user's own pattern, run by PCRE2 if the build has it. */
#ifndef EVT_BPE_REGEX_H
#define EVT_BPE_REGEX_H

#include "base/memory.h"
#include "base/str.h"

/* Threads may share a regex. A matcher is the working space of one, and is tied to its context. */
typedef struct evt_regex evt_regex;
typedef struct evt_matcher evt_matcher;

/* A bad pattern is EVTOK_USAGE, and so is any pattern in a build without PCRE2. */
evtok_status evt_regex_new(evt_context *ctx, evt_regex **out, const char *pattern);
void evt_regex_free(evt_regex *regex);

typedef struct {
    size_t start, end;
} evt_match;

/* The first match in valid UTF-8 at `from` or later, or else an empty one at the text's end.
 * A NULL *matcher is made here, and is the caller's to free even after a failure. */
evtok_status evt_regex_find(evt_context *ctx, evt_match *out, evt_matcher **matcher,
                            const evt_regex *regex, evt_str text, size_t from);
void evt_matcher_free(evt_matcher *matcher);

#endif
