#include "store/credentials.h"

#include "base/str.h"

static bool starts_with(const char *text, const char *start) {
    size_t size = strlen(start);
    return evt_str_equal_folded((evt_str){text, strnlen(text, size)}, evt_str_of(start));
}

/* `rest` follows a "://". */
static bool has_userinfo(const char *path, const char *rest) {
    size_t host = strcspn(rest, "/");
    /* A secret key may hold slashes, which put its @ past what looks like the host. */
    if (memchr(rest, ':', host) && strchr(rest, '@')) return true;
    /* Azure writes container@account. */
    bool azure = starts_with(path, "abfs") || starts_with(path, "wasb");
    return !azure && memchr(rest, '@', host);
}

/* Outside the web a ? is also a wildcard, and starts a query only before a name and an =. */
static bool has_query(const char *path, const char *rest) {
    for (const char *mark = strchr(rest, '?'); mark; mark = strchr(mark + 1, '?')) {
        if (starts_with(path, "http") || mark[strcspn(mark, "/=")] == '=') return true;
    }
    return false;
}

evtok_status evt_refuse_credentials(evt_context *ctx, const char *path) {
    for (const char *at = strstr(path, "://"); at; at = strstr(at + 1, "://")) {
        bool userinfo = has_userinfo(path, at + 3);
        if (!userinfo && !has_query(path, at + 3)) continue;
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "a URI has %s, and is not shown as that may be secret; give credentials "
                        "and settings in the environment (such as AWS_ACCESS_KEY_ID and "
                        "AWS_SECRET_ACCESS_KEY, or GOOGLE_APPLICATION_CREDENTIALS), or in Python "
                        "as storage_options",
                        userinfo ? "a user or a password" : "a query");
    }
    return EVTOK_OK;
}
