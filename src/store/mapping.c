#include "store/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/file.h"
#include "store/local.h"

/* A wheel is built with the headers of an older Linux than it mostly runs on. */
#if defined(__linux__) && !defined(MADV_POPULATE_READ)
#define MADV_POPULATE_READ 22
#endif

evtok_status evt_map_file(evt_context *ctx, evt_mapping *out, const char *path) {
    *out = (evt_mapping){0};
    int file = evt_local_open(path, O_RDONLY);
    if (file < 0) return evt_local_fail(ctx, errno, "open", path);
    struct stat facts;
    void *data = fstat(file, &facts) == 0
                     ? mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_SHARED, file, 0)
                     : MAP_FAILED;
    int fault = errno;
    close(file);
    if (data == MAP_FAILED) return evt_local_fail(ctx, fault, "map", path);
    *out = (evt_mapping){data, (size_t)facts.st_size};
    return EVTOK_OK;
}

evtok_status evt_map_ranges(evt_context *ctx, evt_mapping *out, const char *uri, int64_t size,
                            const int64_t *ranges) {
    *out = (evt_mapping){0};
    char *data = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) return evt_local_fail(ctx, errno, "map", uri);
    *out = (evt_mapping){data, (size_t)size};
    evt_input *input = NULL;
    evtok_status status = evt_input_open(ctx, &input, uri, EVTOK_CODEC_NONE);
    for (const int64_t *range = ranges; status == EVTOK_OK && range < ranges + 4; range += 2) {
        size_t got = 0;
        status = evt_input_seek(ctx, input, range[0]);
        if (status == EVTOK_OK)
            status =
                evt_input_read(ctx, input, data + range[0], (size_t)(range[1] - range[0]), &got);
    }
    evt_input_close(input);
    return status;
}

void evt_mapping_expect(evt_mapping mapping, size_t start, size_t size) {
    size_t skipped = start % (size_t)sysconf(_SC_PAGESIZE);
    void *first = (void *)(mapping.data + start - skipped);
#ifdef MADV_POPULATE_READ
    if (madvise(first, size + skipped, MADV_POPULATE_READ) == 0) return;
#endif
    (void)posix_madvise(first, size + skipped, POSIX_MADV_WILLNEED);
}

void evt_unmap(evt_mapping *mapping) {
    if (mapping->data) munmap((void *)mapping->data, mapping->size);
    *mapping = (evt_mapping){0};
}
