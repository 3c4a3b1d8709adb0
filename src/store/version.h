/* Detecting whether a file has been written to since it was last looked at. */
#ifndef EVT_STORE_VERSION_H
#define EVT_STORE_VERSION_H

#include "base/context.h"

typedef struct {
    int64_t size; /* -1 if there is no such file. */
    /* A hash of a local file's times, or of what a backend says of a URI; 0 if it says nothing. */
    uint64_t tag;
} evt_file_version;

evtok_status evt_file_version_of(evt_context *ctx, evt_file_version *out, const char *path);

#endif
