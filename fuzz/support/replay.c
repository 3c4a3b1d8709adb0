/* In place of libFuzzer: TARGET FOLDER gives the target each file of the folder, once. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"
#include "store/file.h"

/* From a copy of just that size, so that a sanitizer sees a read past its end. */
static void replay(evt_context *ctx, const char *path) {
    evt_buffer file = {0};
    fprintf(stderr, "%s\n", path);
    REQUIRE_OK(&ctx->error, evt_file_read(ctx, &file, path));
    uint8_t *copy = malloc(evt_max(file.size, 1));
    REQUIRE(copy);
    if (file.size > 0) memcpy(copy, file.data, file.size);
    LLVMFuzzerTestOneInput(copy, file.size);
    free(copy);
    evt_buffer_free(&file);
}

/* The library's own listing would pass over tokenizers and specs, since they are no data. */
int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    evt_context ctx = {0};
    char pattern[4096];
    glob_t found;
    REQUIRE((size_t)snprintf(pattern, sizeof pattern, "%s/*", argv[1]) < sizeof pattern);
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        replay(&ctx, found.gl_pathv[i]);
    globfree(&found);
    return 0;
}
