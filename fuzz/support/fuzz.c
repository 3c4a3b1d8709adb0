#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "support/files.h"

#define MAX_FILES 8

void fuzz_fail(const char *file, int line, const char *what, const char *detail) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n%s\n", file, line, what, detail);
    abort();
}

static void print_text(const char *name, evt_str text) {
    fprintf(stderr, "---- %s ----\n", name);
    if (text.size > 0) fwrite(text.data, 1, text.size, stderr);
    fputc('\n', stderr);
}

void fuzz_require_same(evt_str a, evt_str b, const char *file, int line) {
    if (evt_str_equal(a, b)) return;
    print_text("one", a);
    print_text("the other", b);
    fuzz_fail(file, line, "the two are the same", "");
}

bool is_utf8(evt_str text) {
    return evt_utf8_valid_size(text) == text.size;
}

static bool is_readable(const char *message) {
    for (const char *at = message; *at; at++) {
        if (((uint8_t)*at < ' ' && *at != '\n') || *at == '\x7f') return false;
    }
    return message[0] != '\0' && is_utf8(evt_str_of(message));
}

bool accepted(const evtok_error *error, evtok_status status) {
    if (status == EVTOK_OK) return true;
    if ((status == EVTOK_INVALID || status == EVTOK_USAGE) && is_readable(error->message))
        return false;
    fuzz_fail(__FILE__, __LINE__, "a refusal blames the input, readably", error->message);
}

static void skip(evt_str *input, size_t size) {
    if (size > 0) *input = (evt_str){input->data + size, input->size - size};
}

uint64_t take_bits(evt_str *input, size_t n_bytes) {
    uint64_t bits = 0;
    n_bytes = evt_min(n_bytes, input->size);
    for (size_t i = 0; i < n_bytes; i++)
        bits |= (uint64_t)(uint8_t)input->data[i] << 8 * i;
    skip(input, n_bytes);
    return bits;
}

evt_str take_until(evt_str *input, const char *separator) {
    size_t size = strlen(separator);
    const char *end = input->size > 0 ? memmem(input->data, input->size, separator, size) : NULL;
    evt_str taken = {input->data, end ? (size_t)(end - input->data) : input->size};
    skip(input, end ? taken.size + size : taken.size);
    return taken;
}

static sandbox *box;

static void remove_folder(void) {
    sandbox_free(box);
}

const char *file_folder(void) {
    if (!box) {
        box = sandbox_new();
        REQUIRE(atexit(remove_folder) == 0);
    }
    return sandbox_root(box);
}

/* A sandbox keeps every path that it gives, which over millions of inputs is too many. */
static const char *path_of(const char *name) {
    static const char *paths[MAX_FILES];
    size_t start = strlen(file_folder()) + 1;
    for (size_t i = 0; i < MAX_FILES; i++) {
        if (!paths[i]) paths[i] = sandbox_path(box, name);
        if (strcmp(paths[i] + start, name) == 0) return paths[i];
    }
    fuzz_fail(__FILE__, __LINE__, "a target has few files", name);
}

const char *put_file(const char *name, evt_str contents) {
    const char *path = path_of(name);
    /* Some file systems flush a file that is truncated and written again. */
    (void)remove(path);
    FILE *file = fopen(path, "wb");
    REQUIRE(file);
    REQUIRE(contents.size == 0 || fwrite(contents.data, 1, contents.size, file) == contents.size);
    REQUIRE(fclose(file) == 0);
    return path;
}
