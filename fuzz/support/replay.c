/* In place of libFuzzer: TARGET FOLDER gives the target each file of the folder, once. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"
#include "store/listing.h"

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

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    evt_context ctx = {0};
    evt_arena arena = {0};
    evt_buffer found = {0};
    REQUIRE_OK(&ctx.error, evt_list_matches(&ctx, &found, &arena, NULL, argv[1]));
    const evt_file_info *files = found.data;
    for (size_t i = 0; i < found.size / sizeof *files; i++)
        replay(&ctx, files[i].path);
    evt_buffer_free(&found);
    evt_arena_free(&arena);
    return 0;
}
