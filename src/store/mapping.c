#include "store/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/local.h"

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
