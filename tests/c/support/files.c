#include "files.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

typedef struct kept_text {
    struct kept_text *next;
    char text[];
} kept_text;

struct sandbox {
    const char *root;
    kept_text *texts;
};

static void *allocate(size_t size) {
    void *data = calloc(1, size);
    if (!data) abort();
    return data;
}

/* Zeroed room for `size` bytes and a NUL. */
static char *keep(sandbox *box, size_t size) {
    kept_text *kept = allocate(sizeof *kept + size + 1);
    kept->next = box->texts;
    box->texts = kept;
    return kept->text;
}

static char *join(sandbox *box, const char *first, char between, const char *second) {
    size_t size = strlen(first) + 1 + strlen(second);
    char *text = keep(box, size);
    assert_int_equal(snprintf(text, size + 1, "%s%c%s", first, between, second), size);
    return text;
}

sandbox *sandbox_new(void) {
    sandbox *box = allocate(sizeof *box);
    const char *parent = getenv("TMPDIR");
    box->root = mkdtemp(join(box, parent && *parent ? parent : "/tmp", '/', "evtok-test-XXXXXX"));
    assert_non_null(box->root);
    return box;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *at) {
    (void)status;
    (void)type;
    (void)at;
    return remove(path);
}

void sandbox_free(sandbox *box) {
    int removed = nftw(box->root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    while (box->texts) {
        kept_text *next = box->texts->next;
        free(box->texts);
        box->texts = next;
    }
    free(box);
    assert_int_equal(removed, 0);
}

int sandbox_setup(void **state) {
    *state = sandbox_new();
    return 0;
}

int sandbox_teardown(void **state) {
    sandbox_free(*state);
    return 0;
}

const char *sandbox_root(const sandbox *box) {
    return box->root;
}

const char *sandbox_path(sandbox *box, const char *name) {
    return join(box, box->root, '/', name);
}

static void make_folder(const char *path) {
    assert_true(mkdir(path, 0777) == 0 || errno == EEXIST);
}

static const char *make_room(sandbox *box, const char *name) {
    char *path = join(box, box->root, '/', name);
    for (char *at = path + strlen(box->root); *at; at++) {
        if (*at != '/') continue;
        *at = '\0';
        make_folder(path);
        *at = '/';
    }
    return path;
}

const char *sandbox_write_bytes(sandbox *box, const char *name, const void *data, size_t size) {
    const char *path = make_room(box, name);
    FILE *file = fopen(path, "wb");
    if (!file) abort();
    if (size > 0) assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *sandbox_write(sandbox *box, const char *name, const char *text) {
    return sandbox_write_bytes(box, name, text, strlen(text));
}

const char *sandbox_folder(sandbox *box, const char *name) {
    const char *path = make_room(box, name);
    make_folder(path);
    return path;
}

const char *sandbox_link(sandbox *box, const char *name, const char *target) {
    const char *path = make_room(box, name);
    assert_int_equal(symlink(target, path), 0);
    return path;
}

const char *sandbox_read(sandbox *box, const char *name, size_t *size) {
    const char *path = sandbox_path(box, name);
    struct stat status = {0};
    if (stat(path, &status) != 0) fail_msg("there is no file '%s'", path);
    char *contents = keep(box, (size_t)status.st_size);
    FILE *file = fopen(path, "rb");
    if (!file) abort();
    assert_int_equal(fread(contents, 1, (size_t)status.st_size, file), status.st_size);
    assert_int_equal(fclose(file), 0);
    if (size) *size = (size_t)status.st_size;
    return contents;
}

bool sandbox_has(sandbox *box, const char *name) {
    struct stat status;
    return lstat(sandbox_path(box, name), &status) == 0;
}

const char *sandbox_names(sandbox *box, const char *name) {
    struct dirent **entries = NULL;
    int count = scandir(sandbox_path(box, name), &entries, NULL, alphasort);
    assert_true(count >= 0);
    const char *names = "";
    for (int i = 0; i < count; i++) {
        const char *entry = entries[i]->d_name;
        if (strcmp(entry, ".") != 0 && strcmp(entry, "..") != 0) {
            names = join(box, names, ' ', entry);
        }
        free(entries[i]);
    }
    free((void *)entries);
    return *names ? names + 1 : names;
}
