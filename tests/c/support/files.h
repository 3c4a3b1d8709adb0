/* Temporary folders and files for tests. A call that goes wrong fails the running test.
 *
 *     static void test_it(void **state) {
 *         const char *path = sandbox_write(*state, "in/a.csv", "id\n1\n");
 *         ...
 *     }
 *     const struct CMUnitTest tests[] = {SANDBOX_TEST(test_it)};
 *
 * Names are relative to the sandbox, which owns every string that it returns. */
#ifndef TESTS_SUPPORT_FILES_H
#define TESTS_SUPPORT_FILES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct sandbox sandbox;

/* An empty folder under $TMPDIR, or else /tmp. Freeing it removes all that it holds. */
sandbox *sandbox_new(void);
void sandbox_free(sandbox *box);

/* The same as cmocka fixtures, with the sandbox in *state. */
int sandbox_setup(void **state);
int sandbox_teardown(void **state);
#define SANDBOX_TEST(test) cmocka_unit_test_setup_teardown(test, sandbox_setup, sandbox_teardown)

const char *sandbox_root(const sandbox *box);
const char *sandbox_path(sandbox *box, const char *name);

/* These create the folders above `name` too, and return its path. */
const char *sandbox_write(sandbox *box, const char *name, const char *text);
const char *sandbox_write_bytes(sandbox *box, const char *name, const void *data, size_t size);
const char *sandbox_folder(sandbox *box, const char *name);
const char *sandbox_link(sandbox *box, const char *name, const char *target);

/* The contents, and then a NUL. `size` may be NULL. */
const char *sandbox_read(sandbox *box, const char *name, size_t *size);

bool sandbox_has(sandbox *box, const char *name);

/* The names in a folder, hidden ones too, sorted and joined by spaces. */
const char *sandbox_names(sandbox *box, const char *name);

#endif
