#include "store/version.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "store/backend.h"
#include "store/local.h"
#include "store/path.h"
#include "store/remote.h"

#define MAX_TAG_SIZE 512

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

/* Tools such as `cp -p` put the time of modification back, but none can set the time of change.
 * The inode's number is left out, since FUSE and SMB mounts may give a file a new one at any time.
 */
static evtok_status local_version(evt_context *ctx, evt_file_version *out, const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0) {
        bool gone = errno == ENOENT || errno == ENOTDIR || errno == ESTALE;
        return gone ? EVTOK_OK : evt_local_fail(ctx, errno, "look at", path);
    }
    const int64_t times[] = {facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec, facts.st_ctim.tv_sec,
                             facts.st_ctim.tv_nsec};
    *out = (evt_file_version){facts.st_size, evt_hash(times, sizeof times, 0)};
    return EVTOK_OK;
}

static evtok_status remote_size(evt_context *ctx, evt_file_version *out, const char *uri) {
    evt_file_info info;
    EVT_TRY(evt_remote_stat(ctx, &info, uri));
    if (info.kind == EVT_FILE) out->size = info.size;
    return EVTOK_OK;
}

static evtok_status remote_version(evt_context *ctx, evt_file_version *out, const char *uri) {
    EVT_TRY(evt_remote_check(ctx, uri));
    evtok_backend backend = evt_backend_of(ctx);
    if (!backend.version) return remote_size(ctx, out, uri);

    char tag[MAX_TAG_SIZE] = "";
    int64_t size = 0;
    evtok_error error = {{0}};
    evtok_status status = backend.version(backend.state, &size, tag, sizeof tag, uri, &error);
    if (status == EVTOK_NOT_FOUND) return EVTOK_OK;
    if (status != EVTOK_OK) {
        return EVT_FAIL(ctx, status == EVTOK_INVALID ? EVTOK_IO : status, "cannot look at '%s': %s",
                        uri, evt_backend_cause(&error));
    }
    *out = (evt_file_version){size, *tag ? evt_hash(tag, strnlen(tag, sizeof tag), 0) : 0};
    return EVTOK_OK;
}

evtok_status evt_file_version_of(evt_context *ctx, evt_file_version *out, const char *path) {
    *out = (evt_file_version){.size = -1};
    return evt_path_is_uri(path) ? remote_version(ctx, out, path) : local_version(ctx, out, path);
}
