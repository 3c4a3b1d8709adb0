#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "base/number.h"
#include "base/parallel.h"

/* The number in the given word of a control group's file; 0 if there is none, as for "max". */
static size_t read_limit(const char *path, int word) {
    char text[64] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    if (size <= 0) return 0;

    const char *start = text;
    for (; word > 0; word--) {
        start += strcspn(start, " ");
        start += strspn(start, " ");
    }
    int64_t limit;
    if (!evt_parse_int64((evt_str){start, strcspn(start, " \n")}, &limit)) return 0;
    return limit > 0 ? (size_t)limit : 0;
}

size_t evt_machine_cores(void) {
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    size_t cores = online > 0 ? (size_t)online : 1;
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = (size_t)CPU_COUNT(&allowed);
#endif
    size_t quota = read_limit("/sys/fs/cgroup/cpu.max", 0);
    size_t period = read_limit("/sys/fs/cgroup/cpu.max", 1);
    if (quota > 0 && period > 0) cores = evt_min(cores, (quota + period - 1) / period);
    return evt_max(cores, 1);
}

size_t evt_machine_memory(void) {
    static const char *const limits[] = {"/sys/fs/cgroup/memory.max",
                                         "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    long pages = sysconf(_SC_PHYS_PAGES), page_size = sysconf(_SC_PAGESIZE);
    size_t memory = pages > 0 && page_size > 0 ? (size_t)pages * (size_t)page_size : 2048 * EVT_MIB;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        size_t limit = read_limit(limits[i], 0);
        if (limit > 0) memory = evt_min(memory, limit);
    }
    return memory;
}
