#include <stdlib.h>

#include "cli.h"
#include "evtok_arrow.h"

int main(int argc, char **argv) {
    /* Arrow takes a little from its default pool whichever one it is given, and that pool reserves
     * a GiB of address space, which counts against `ulimit -v`. */
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has started.
    (void)setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 0);
    int status = evtok_cli_main(argc, argv, evtok_arrow_backend(), NULL);
    evtok_arrow_finish();
    return status;
}
